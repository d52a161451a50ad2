"""Training data in scaled units, divided into the blocks of time that take turns being held out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import numpy as np

from ..checks import Array
from ..data import Data, as_columns, require_data
from .excerpts import excerpt
from .noise import Noise

FOLDS = 4
LEAD_IN = -1  # the fold of a record's first samples, which depend on its unknown initial state
LONGEST_LEAD_IN = 1000
_NEAR_ZERO = 0.02  # of the range: a random input never quite reaches its end
_HELD = 3  # samples
_LARGEST_SCALED = 1e100  # leaves room for any gain, so that a finite input gives a finite output


class Folding(Enum):
    """What takes turns being held out."""

    TIMES = auto()  # the same quarter of every record
    RECORDS = auto()
    SAMPLES = auto()  # every fourth, where any longer stretch holds something that no other shows


@dataclass(frozen=True, eq=False)
class Scaling:
    """scaled = (signal - offset) / scale, with an entry for each signal."""

    u_offset: Array
    u_scale: Array
    y_offset: Array
    y_scale: Array

    def inputs(self, u: Array) -> Array:
        return _scaled(u, self.u_offset, self.u_scale)

    def outputs(self, y: Array) -> Array:
        return _scaled(y, self.y_offset, self.y_scale)

    def unscaled_outputs(self, y: Array) -> Array:
        with np.errstate(over="ignore"):
            unscaled = y * self.y_scale
            unscaled += self.y_offset
        return unscaled.clip(-np.finfo(float).max, np.finfo(float).max, out=unscaled)

    def of_outputs(self, columns: list[int]) -> Scaling:
        return replace(self, y_offset=self.y_offset[columns], y_scale=self.y_scale[columns])


class WeightedRecord(NamedTuple):
    """`y` and `weight` are (samples, outputs). The weight multiplies a residual: 0 where y is missing or held out."""

    u: Array
    y: Array
    weight: Array

    @classmethod
    def of(cls, u: Array, y: Array) -> WeightedRecord:
        return cls(u, y, (~np.isnan(y)).astype(float))

    def part(self, samples: slice) -> WeightedRecord:
        return WeightedRecord(self.u[samples], self.y[samples], self.weight[samples])


@dataclass(frozen=True, eq=False)
class Experiment:
    """Scaled records, and the level `rest` at which the inputs are taken to lie before a record."""

    records: tuple[WeightedRecord, ...]
    scaling: Scaling
    rest: Array
    input_range: Array  # (2, inputs), in the user's units
    output_range: Array  # (2, outputs), scaled
    shortest_lead_in: int = 0
    folding: Folding = Folding.TIMES
    places: tuple[
        tuple[int, int, int], ...
    ] = ()  # of an excerpt: each stretch's record, start and stop in the whole

    def __reduce__(self) -> tuple[Any, ...]:
        """One that comes back from another process is the same object, so that candidates keep sharing it."""
        _travelled[passport := self._passport] = self
        return _arrived, (passport, [getattr(self, field.name) for field in fields(self)])

    @cached_property
    def _passport(self) -> UUID:
        return uuid4()

    @classmethod
    def of(cls, data: Data, *, plain: bool = False, centre: bool = True) -> Experiment:
        """Scale `data`. A plain experiment is only multiplied by powers of two, and rests at zero."""
        u, y = as_columns(require_data(data).u), as_columns(data.y)
        input_range, output_range = _ranges(u), _ranges(y)
        _require_signals(data, input_range, output_range)
        if plain:
            rest = np.zeros(data.n_inputs)
            u_scale, y_scale = (
                2.0 ** np.frexp(np.abs(ends).max(axis=0))[1] for ends in (input_range, output_range)
            )
            scaling = Scaling(rest, u_scale, np.zeros(data.n_outputs), y_scale)
        else:
            means, spreads = _means_and_spreads(u)
            rest = _rest_levels(data, input_range, means)
            scaling = Scaling(means if centre else rest, spreads, *_means_and_spreads(y))
        return cls(
            scaled_records(data, scaling),
            scaling,
            scaling.inputs(rest),
            input_range,
            scaling.outputs(output_range),
        )

    @classmethod
    def bare(cls, records: Sequence[WeightedRecord], rest: Array) -> Experiment:
        """Of records that are scaled already."""
        u, y = (np.concatenate([record[k] for record in records]) for k in range(2))
        scaling = Scaling(0 * rest, np.ones(len(rest)), np.zeros(y.shape[1]), np.ones(y.shape[1]))
        return cls(tuple(records), scaling, rest, _ranges(u), _ranges(y))

    @cached_property
    def samples(self) -> int:
        """How many output values count."""
        return sum(int(np.count_nonzero(record.weight)) for record in self.records)

    @cached_property
    def scored_samples(self) -> int:
        """How many output values count after the lead-ins."""
        return sum(
            int(np.count_nonzero(record.weight[start:stop]))
            for record, blocks in zip(self.records, self.blocks, strict=True)
            for start, stop, fold in blocks
            if fold != LEAD_IN
        )

    @cached_property
    def length(self) -> int:
        return sum(len(record.y) for record in self.records)

    @cached_property
    def drift_rate(self) -> float:
        """A mode whose pole is nearer to 1 than this does not settle within the longest record."""
        return 3 / max(len(record.y) for record in self.records)

    @property
    def n_inputs(self) -> int:
        return len(self.rest)

    @property
    def n_outputs(self) -> int:
        return len(self.scaling.y_scale)

    @cached_property
    def blocks(self) -> list[list[tuple[int, int, int]]]:
        """(start, stop, fold) along each record. Folds have equally many outputs."""
        blocks = [self._blocks(record) for record in self.records]
        if self.folding is Folding.TIMES:
            return blocks
        scored = ([block for block in own if block[2] != LEAD_IN] for own in blocks)
        return [
            [block for block in own if block[2] == LEAD_IN]
            + ([(rest[0][0], rest[-1][1], k % FOLDS)] if rest else [])
            for k, (own, rest) in enumerate(zip(blocks, scored, strict=True))
        ]

    def _blocks(self, record: WeightedRecord) -> list[tuple[int, int, int]]:
        length, missing = len(record.y), np.isnan(record.y)
        known = np.flatnonzero(~missing.all(axis=1)) if missing.any() else range(length)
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
        blocks = [block for own in self.blocks for block in own]
        folds = np.repeat([fold for _, _, fold in blocks], [stop - start for start, stop, _ in blocks])
        return (
            np.where(folds == LEAD_IN, folds, self.ages % FOLDS) if self.folding is Folding.SAMPLES else folds
        )

    @cached_property
    def ages(self) -> np.ndarray:
        """Each sample's number within its record."""
        return np.concatenate([np.arange(len(record.y)) for record in self.records])

    @cached_property
    def y(self) -> Array:
        """(samples, outputs), records end to end."""
        return self.records[0].y if len(self.records) == 1 else np.concatenate([r.y for r in self.records])

    @cached_property
    def correlation(self) -> float:
        """Between neighbouring samples of the first output."""
        return Noise.of(self.y[:, 0]).correlation

    @cached_property
    def u(self) -> Array:
        """(inputs, samples), records end to end."""
        return np.ascontiguousarray(np.concatenate([record.u for record in self.records]).T)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Values for all samples, cut into records."""
        if len(self.records) == 1:
            return [values]
        return np.split(values, np.cumsum([len(record.y) for record in self.records])[:-1])

    def weighted(self, factors: np.ndarray) -> Experiment:
        """With a factor on the weights of each sample, or of each sample and output."""
        parts = zip(self.records, self.split(as_columns(factors)), strict=True)
        return replace(self, records=tuple(r._replace(weight=r.weight * part) for r, part in parts))

    def with_output(self, y: Array) -> Experiment:
        parts = zip(self.records, self.split(as_columns(y)), strict=True)
        return replace(self, records=tuple(WeightedRecord.of(record.u, part) for record, part in parts))

    def of_outputs(self, columns: list[int]) -> Experiment:
        """It is made once, since a copy of long records for each candidate would fill the memory."""
        if columns == list(range(self.n_outputs)):
            return self
        if (key := tuple(columns)) not in self._by_outputs:
            records = (WeightedRecord(u, y.take(columns, 1), w.take(columns, 1)) for u, y, w in self.records)
            self._by_outputs[key] = replace(
                self,
                records=tuple(records),
                scaling=self.scaling.of_outputs(columns),
                output_range=self.output_range[:, columns],
            )
        return self._by_outputs[key]

    @cached_property
    def _by_outputs(self) -> dict[tuple[int, ...], Experiment]:
        return {}

    def part(self, samples: int, records: int = 12) -> Experiment:
        """An excerpt of about `samples` samples in at most `records` stretches; itself if it is no longer."""
        places = excerpt(self.records, samples, records, self.shortest_lead_in)
        if sum(part.stop - part.start for _, part in places) == self.length:
            return self
        stretches = tuple(self.records[k].part(part) for k, part in places)
        return replace(
            self, records=stretches, places=tuple((k, part.start, part.stop) for k, part in places)
        )


_travelled: WeakValueDictionary[UUID, Experiment] = WeakValueDictionary()


def _arrived(passport: UUID, values: list[Any]) -> Experiment:
    experiment = Experiment(*values)
    experiment.__dict__["_passport"] = passport
    return _travelled.setdefault(passport, experiment)


def _rest_levels(data: Data, input_range: Array, means: Array) -> Array:
    """Zero if the data saw it; else the level at which the input was held as the records began; else its mean."""
    reach = _NEAR_ZERO * (input_range[1] - input_range[0])
    if (holds_zero := (input_range[0] - reach <= 0) & (input_range[1] + reach >= 0)).all():
        return np.zeros(len(means))
    starts = np.array([np.where((u[:_HELD] == u[0]).all(axis=0), u[0], means) for u, _ in data.records])
    return np.where(holds_zero, 0.0, np.sort(starts, axis=0)[len(starts) // 2])


def scaled_records(data: Data, scaling: Scaling) -> tuple[WeightedRecord, ...]:
    return tuple(
        WeightedRecord.of(scaling.inputs(u), scaling.outputs(as_columns(y)))
        for u, y in data.records
        if not np.isnan(y).all()
    )


def _scaled(values: Array, offset: Array, scale: Array) -> Array:
    with np.errstate(over="ignore"):
        scaled = values - offset
        scaled /= scale
    return scaled.clip(-_LARGEST_SCALED, _LARGEST_SCALED, out=scaled)


def _ranges(signals: Array) -> Array:
    """The lowest and the highest known value of each column."""
    return np.array(
        [
            [np.fmin.reduce(column, initial=np.nan), np.fmax.reduce(column, initial=np.nan)]
            for column in signals.T
        ]
    ).T


def _means_and_spreads(signals: Array) -> Array:
    found = []
    for column in signals.T:
        values = column[~np.isnan(column)]
        peak = float(np.abs(values).max()) or 1.0  # dividing by it keeps the squares from overflowing
        values /= peak
        found.append((peak * float(values.mean()), peak * (float(values.std()) or 1.0)))
    return np.array(found).T.copy()


def _require_signals(data: Data, input_range: Array, output_range: Array) -> None:
    for name, low, high in zip(data.input_names, *input_range, strict=True):
        if low == high:
            raise ValueError(
                f"The input {name!r} is constant ({low:g}), so its effect cannot be identified. "
                "Use data in which it varies, or leave it out."
            )
    for name, low in zip(data.output_names, output_range[0], strict=True):
        if np.isnan(low):
            raise ValueError(f"Every value of the output {name!r} is missing (NaN).")
