"""The global search over one section: a grid that grows finer where the error is low, then descents."""

import itertools

import numpy as np
import scipy  # which loads `spatial` on first use

from ..checks import Array
from ..marquardt import Settings
from ..systems.bases import pair_section
from .objective import Descent, Objective, Steps

_GRID = (20, 12)
_REFINEMENTS, _CELLS_REFINED = 3, 40
_BASINS, _PEAKS, _RESONANCES = 8, 10, 3
SCOUTING = Settings(iterations=20, damping=0.03, update="nielsen", improvement_tolerance=1e-3)


def descents_from_basins(objective: Objective, starts: list[Array]) -> Steps[list[Descent]]:
    """Short descents from `starts`, from the grid's best basins and from the output's resonances."""
    starts = [*starts, *(yield from basins_of(objective, _GRID, _REFINEMENTS))]
    if objective.problem.widths == [2]:
        starts += list((yield from _resonances(objective)))
    ends = []
    for x in starts:
        ends.append((yield from objective.descend(x, SCOUTING)))
    return ends


def grid(box: Array, shape: tuple[int, ...]) -> Array:
    """The centres of equal cells, a row each."""
    centres = itertools.product(*((np.arange(count) + 0.5) / count for count in shape))
    return box[:, 0] + np.array(list(centres)) * np.ptp(box, axis=1)


def basins_of(objective: Objective, cells: tuple[int, int], refinements: int) -> Steps[Array]:
    """The points that are lower than their neighbours, lowest first."""
    shape = objective.space.grid_shape(*cells)
    points, cell = grid(objective.box, shape), np.ptp(objective.box, axis=1) / shape
    points = np.random.default_rng(0).permutation(points)  # so that an early stop has looked everywhere
    values = yield from objective.values(points, "grid")
    widths, whole = np.ones(len(points)), np.ones(len(points), dtype=bool)
    corners = np.array(list(itertools.product((-0.25, 0.25), repeat=len(shape))))
    for _ in range(refinements):
        chosen = np.argsort(np.where(whole, values, np.inf))[:_CELLS_REFINED]
        parts = (points[chosen, None] + widths[chosen, None, None] * corners * cell).reshape(-1, len(shape))
        whole[chosen] = False
        points = np.vstack([points, parts])
        widths = np.append(widths, np.repeat(widths[chosen] / 2, len(corners)))
        values = np.append(values, (yield from objective.values(parts, "grid")))
        whole = np.append(whole, np.ones(len(parts), dtype=bool))
    neighbours = scipy.spatial.KDTree(points / cell).query(points / cell, 3 ** len(shape))[1]
    lowest = np.flatnonzero(values <= values[neighbours].min(axis=1))
    return points[lowest[np.argsort(values[lowest])[:_BASINS]]]


def _resonances(objective: Objective) -> Steps[Array]:
    """The best of the poles that the output's spectrum suggests: a sharp resonance slips through any grid."""
    y = max((record.y for record in objective.problem.data.records), key=len)
    angles = _spectral_peaks(y)
    # An even nonlinearity shows a resonance at twice its frequency, which may also be aliased.
    angles = np.concatenate([angles, angles / 2, np.pi - angles / 2])
    poles = np.exp(1j * angles[:, None] - np.array([3.0, 12.0, 50.0]) / np.clip(len(y), 100, 1e6))
    points = np.array([objective.space.coordinates(*pair_section(pole)) for pole in poles.ravel()])
    values = (yield from objective.values(points, "grid")).reshape(poles.shape)
    best = np.argsort(values.min(axis=1))[:_RESONANCES]
    return points.reshape(*poles.shape, 2)[best, values.argmin(axis=1)[best]]


def _spectral_peaks(y: Array) -> Array:
    """The frequencies of the highest separate peaks, in rad/sample."""
    present = ~np.isnan(y)
    spectrum = np.abs(
        np.fft.rfft(np.where(present, y - y[present].sum() / max(present.sum(), 1), 0.0), 2 * len(y))
    )
    peaks = []
    for _ in range(_PEAKS):
        peaks.append(peak := int(spectrum.argmax()))
        spectrum[max(int(0.95 * peak) - 6, 0) : int(1.05 * peak) + 7] = 0.0
    return np.pi * np.array(peaks) / len(y)
