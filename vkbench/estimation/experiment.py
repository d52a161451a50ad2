"""Training data in scaled units, divided into the blocks of time that take turns being held out."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..data import Data, one_output
from .noise import Noise

FOLDS = 4
LEAD_IN = -1  # the fold of a record's first samples, which depend on its unknown initial state
LONGEST_LEAD_IN = 1000


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (signal - offset) / scale."""

    u_offset: Array
    u_scale: Array
    y_offset: float
    y_scale: float

    def inputs(self, u: Array) -> Array:
        # The bound leaves room for any gain, so that a finite input gives a finite output.
        with np.errstate(over="ignore"):
            scaled = (u - self.u_offset) / self.u_scale
        return np.clip(scaled, -1e100, 1e100, out=scaled)

    def output(self, y: Array) -> Array:
        return (y - self.y_offset) / self.y_scale

    def unscaled_output(self, y: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.nan_to_num(y * self.y_scale + self.y_offset, copy=False)


class Run(NamedTuple):
    """One record. `weight` multiplies each residual; it is 0 where y is missing or held out."""

    u: Array
    y: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Experiment:
    """Scaled records, and the level `rest` at which the inputs are taken to lie before a record."""

    runs: tuple[Run, ...]
    scaling: Scaling
    rest: Array
    input_range: Array  # (2, inputs), in the user's units
    output_range: tuple[float, float] = (0.0, 0.0)  # scaled
    shortest_lead_in: int = 0

    @classmethod
    def of(cls, data: Data, *, plain: bool = False, centre: bool = True) -> Experiment:
        """Scale `data`. A plain experiment is only multiplied by powers of two, and rests at zero."""
        input_range = _require_excitation(data)
        u, y = data.u.reshape(len(data), -1), data.y
        peaks = np.abs(input_range).max(axis=0)
        if plain:
            rest = np.zeros(data.n_inputs)
            scaling = Scaling(
                rest, 2.0 ** np.frexp(peaks)[1], 0.0, 2.0 ** math.frexp(np.nanmax(np.abs(y)))[1]
            )
        else:
            means, spreads = np.array([_mean_and_spread(column) for column in u.T]).T
            reach = 0.25 * (input_range[1] - input_range[0])
            rest = np.where((input_range[0] - reach <= 0) & (input_range[1] + reach >= 0), 0.0, means)
            scaling = Scaling(means if centre else rest, spreads, *_mean_and_spread(y[~np.isnan(y)]))
        low, high = scaling.output(np.array([np.nanmin(y), np.nanmax(y)])).tolist()
        return cls(scaled_runs(data, scaling), scaling, scaling.inputs(rest), input_range, (low, high))

    @cached_property
    def samples(self) -> int:
        """How many outputs count."""
        return sum(int(np.count_nonzero(run.weight)) for run in self.runs)

    @cached_property
    def scored_samples(self) -> int:
        """How many outputs count after the lead-ins."""
        blocks = ((run, block) for run in self.runs for block in self.blocks(run))
        return sum(int(np.count_nonzero(run.weight[a:b])) for run, (a, b, fold) in blocks if fold != LEAD_IN)

    @property
    def length(self) -> int:
        return sum(len(run.y) for run in self.runs)

    @property
    def drift_rate(self) -> float:
        """A mode whose pole is nearer to 1 than this does not settle within the longest record."""
        return 3 / max(len(run.y) for run in self.runs)

    @property
    def n_inputs(self) -> int:
        return len(self.rest)

    def blocks(self, run: Run) -> list[tuple[int, int, int]]:
        """(start, stop, fold) along a record. Folds have equally many outputs; like records hold out the same times."""
        length, missing = len(run.y), np.isnan(run.y)
        known = np.flatnonzero(~missing) if missing.any() else range(length)
        count = len(known)
        lead = max(min(count // 10, LONGEST_LEAD_IN), bisect_left(known, self.shortest_lead_in))
        cuts = [lead + (count - lead) * k // FOLDS for k in range(FOLDS + 1)]
        edges = [0, *(int(known[cut]) if cut < count else length for cut in cuts)]
        return [
            (a, b, fold) for fold, (a, b) in enumerate(zip(edges, edges[1:], strict=False), LEAD_IN) if b > a
        ]

    @cached_property
    def folds(self) -> np.ndarray:
        """The fold of every sample, records end to end."""
        blocks = [block for run in self.runs for block in self.blocks(run)]
        return np.repeat([fold for _, _, fold in blocks], [stop - start for start, stop, _ in blocks])

    @cached_property
    def y(self) -> Array:
        return self.runs[0].y if len(self.runs) == 1 else np.concatenate([run.y for run in self.runs])

    @cached_property
    def correlation(self) -> float:
        """Between neighbouring samples of the output."""
        return Noise.of(self.y).correlation

    @cached_property
    def u(self) -> Array:
        """(inputs, samples), records end to end."""
        return np.ascontiguousarray(np.concatenate([run.u for run in self.runs]).T)

    def split(self, values: Array) -> list[Array]:
        """Values for all samples, cut into records."""
        return np.split(values, np.cumsum([len(run.y) for run in self.runs])[:-1])

    def weighted(self, factors: Array) -> Experiment:
        parts = zip(self.runs, self.split(factors), strict=True)
        return replace(self, runs=tuple(run._replace(weight=run.weight * part) for run, part in parts))

    def with_output(self, y: Array) -> Experiment:
        parts = zip(self.runs, self.split(y), strict=True)
        return replace(self, runs=tuple(_run(run.u, part) for run, part in parts))

    def part(self, samples: int, records: int = 12) -> Experiment:
        """About `samples` samples in at most `records` stretches, from the longest records or across one."""
        if self.length <= samples and len(self.runs) <= records:
            return self
        runs = sorted(self.runs, key=lambda run: -len(run.y))
        needed = int(np.searchsorted(np.cumsum([len(run.y) for run in runs]), samples)) + 1
        runs = runs[: min(max(needed, 4), records)]
        share = samples / sum(len(run.y) for run in runs)
        pieces = 1 if share > 0.6 else max(3 // len(runs), 1)
        return replace(self, runs=tuple(piece for run in runs for piece in _stretches(run, share, pieces)))


def scaled_runs(data: Data, scaling: Scaling) -> tuple[Run, ...]:
    return tuple(_run(scaling.inputs(u), scaling.output(y)) for u, y in data.records if not np.isnan(y).all())


def _run(u: Array, y: Array) -> Run:
    return Run(u, y, (~np.isnan(y)).astype(float))


def _stretches(run: Run, share: float, pieces: int) -> Sequence[Run]:
    """The most varied stretch of each of `pieces` equal parts, so that idle times are passed over."""
    if share >= 1:
        return [run]
    length, region = max(int(share * len(run.y) / pieces), 1), len(run.y) // pieces
    chosen = []
    for first in range(0, pieces * region, region):
        starts = np.linspace(first, first + region - length, 6).astype(int)
        start = max(
            starts, key=lambda s: run.u[s : s + length].std(axis=0).sum() * run.weight[s : s + length].sum()
        )
        chosen.append(Run(*(array[start : start + length] for array in run)))
    return chosen


def _mean_and_spread(values: Array) -> tuple[float, float]:
    peak = float(np.abs(values).max()) or 1.0  # dividing by it keeps the squares from overflowing
    unit = values / peak
    return peak * float(unit.mean()), peak * (float(unit.std()) or 1.0)


def _require_excitation(data: Data) -> Array:
    u = one_output(data, None, "A fit").u.reshape(len(data), -1)
    input_range = np.array([[column.min(), column.max()] for column in u.T]).T
    for name, low, high in zip(data.input_names, *input_range, strict=True):
        if low == high:
            raise ValueError(
                f"The input {name!r} is constant ({low:g}), so its effect cannot be identified. "
                "Use data in which it varies, or leave it out."
            )
    if np.isnan(data.y).all():
        raise ValueError(f"Every value of the output {data.output_name!r} is missing (NaN).")
    return input_range
