"""Starting points: a scan of one input over a grid of poles and over every delay at once."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..estimation import stopping
from ..estimation.autoregression import burg
from ..estimation.experiment import Experiment
from ..estimation.starts import bridged
from ..systems.bases import Basis, Kautz, Laguerre, no_slower_than, pair_section, section_with
from ..systems.cascade import Section
from ..systems.channels import Channel
from ..systems.monomials import all_monomials
from . import settings

_PEAK_ORDER, _PEAK_SAMPLES = 24, 20_000  # of the autoregression that finds resonances
_LEAST_RESONANT = 0.6  # a pole's radius
_SECTIONS_AT_ONCE = 6  # enough features for an efficient product with the targets, few enough for the cache
# Rows of a quadratic's workspace in four variables: the terms of the first two, and then the others.
_FIRST_TWO_THEN_ALL = [5, 6, 9, 1, 2, 3, 4, 7, 8, 10, 11, 12, 13, 14]


class Scan(NamedTuple):
    """The best channel for each of several small models, and the share of the target that the best explains."""

    first_order: Channel
    second_order: Channel
    fourth_order: Channel
    wiener: Channel  # a quadratic of two functions
    volterra: Channel  # a quadratic of four
    hammerstein: Channel  # the input's square and cube, filtered like the input
    explained: float

    @property
    def longest_delay(self) -> int:
        return max(
            channel.delay
            for channel in (
                self.first_order,
                self.second_order,
                self.fourth_order,
                self.wiener,
                self.volterra,
                self.hammerstein,
            )
        )

    @property
    def earliest(self) -> Channel:
        """Of the linear models' channels, the one with the shortest delay."""
        return min(self.first_order, self.second_order, self.fourth_order, key=lambda channel: channel.delay)


def mode(frequency: float, damping: float) -> Section:
    """The section of a continuous-time mode; `frequency` is in rad/sample."""
    return section_with(
        [cmath.exp(frequency * (-damping + sign * cmath.sqrt(damping**2 - 1))) for sign in (1, -1)]
    )


def resonances(signal: Array, count: int = 3) -> list[Section]:
    """The sharpest strong peaks in a signal's spectrum, from an autoregression."""
    order = min(len(signal) // 12, _PEAK_ORDER)
    if order < 2:
        return []
    *_, (_, _, polynomial) = burg(signal[:_PEAK_SAMPLES], order)
    poles = [p for p in np.roots(polynomial) if p.imag > 0 and abs(p) > _LEAST_RESONANT]
    poles.sort(key=lambda p: abs(np.polyval(polynomial, p / abs(p))) ** 2 / max(1 - abs(p), 1e-3))
    return [pair_section(p * min(1.0, 0.999 / abs(p))) for p in poles[:count]]


def slowest_frequency(experiment: Experiment) -> float:
    return min(max(1.1 * experiment.drift_rate, 5e-4), 0.2)


def scan(
    experiment: Experiment, source: int, target: Array, delay: int | None = None, near: int | None = None
) -> Scan:
    """Regress `target`, shifted by each delay, on the filtered input; one Gram matrix serves all delays.

    It tries only `delay` if that is given, else those just below `near`, or else the short ones.
    """
    length = max(len(record.y) for record in experiment.records)
    if delay is not None:
        shortest = longest = delay
    elif near:
        shortest, longest = max(near - settings.LONGEST_DELAY, 0), near
    else:
        shortest, longest = 0, min(length // 5, settings.LONGEST_DELAY)
    # One sample earlier than the shortest delay stands for a feedthrough.
    delays = np.arange(shortest - 1, longest + 1)
    step = max(experiment.length // settings.SCAN_SAMPLES, 1)
    inputs, shifted = [], []
    for record, y in zip(experiment.records, map(bridged, experiment.split(target)), strict=True):
        times = np.arange(min(len(y) // 20, 200) + 1, len(y) - int(delays[-1]), step)
        inputs.append(({power: record.u[:, source] ** power for power in (1, 2, 3)}, times))
        shifted.append(y[times[:, None] + delays])
    targets = np.concatenate(shifted)
    targets -= targets.mean(axis=0)
    total = (targets**2).sum(axis=0) + 1e-200

    def filtered(basis: Basis, power: int = 1) -> Array:
        return np.concatenate([basis.filter(u[power]).T.take(times, 1) for u, times in inputs], axis=1)

    def unexplained(groups: list[Array], counts: list[int]) -> Array:
        """By the first so many features of each group: (groups, counts, delays). One product serves all."""
        features = np.array(groups)
        features -= features.mean(axis=2, keepdims=True)
        crossed = (features.reshape(-1, len(targets)) @ targets).reshape(*features.shape[:2], -1)
        unit = np.eye(features.shape[1])
        whitening = [Cholesky(gram + 1e-12 * unit, 1e-9).whitened(unit) for gram in features @ features.mT]
        explained = np.tri(len(unit))[np.array(counts) - 1] @ (whitening @ crossed) ** 2
        lateness = settings.LATE_PRICE * np.abs(delays) / (delays[-1] + 1)
        return np.maximum(1 - explained / total, 1e-9) * (1 + lateness)

    frequencies = np.geomspace(
        slowest_frequency(experiment), settings.FASTEST_FREQUENCY, settings.SCAN_FREQUENCIES
    )
    sections = [mode(w, z) for w in frequencies for z in settings.SCAN_DAMPINGS] + resonances(target)
    sections = [no_slower_than(section, experiment.drift_rate) for section in sections]
    poles = [math.exp(-w) for w in frequencies] + [-0.5]
    linear = unexplained([filtered(Laguerre(pole, 1)) for pole in poles], [1])
    scores = []
    for start in range(0, len(sections), _SECTIONS_AT_ONCE):
        stopping.checkpoint.get()()
        powers, products = [], []
        for b, c in sections[start : start + _SECTIONS_AT_ONCE]:
            x, short = filtered(Kautz(b, c, 4)), Kautz(b, c, 2)
            products.append(all_monomials(4, 2).workspace(x)[_FIRST_TWO_THEN_ALL])
            powers.append(np.vstack([x, filtered(short, 2), filtered(short, 3)]))
        scores.append(np.hstack([unexplained(powers, [2, 4, 8]), unexplained(products, [5, 14])]))

    def best(values: Array, bases: list[Basis]) -> Channel:
        index, lag = np.unravel_index(values.argmin(), values.shape)
        return Channel(source, bases[index], int(delays[max(int(lag), 1)]), feedthrough=bool(lag == 0))

    table = np.vstack(scores).transpose(1, 0, 2)
    second, fourth, hammerstein, wiener, volterra = (
        best(values, [Kautz(section[0], section[1], size) for section in sections])
        for values, size in zip(table, (2, 4, 2, 2, 4), strict=True)
    )
    first = best(linear[:, 0], [Laguerre(pole, 1) for pole in poles])
    return Scan(first, second, fourth, wiener, volterra, hammerstein, float(1 - table.min()))
