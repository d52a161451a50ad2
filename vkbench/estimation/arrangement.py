"""Scaled data arranged for a search: in one order and precision, and such that held-out parts are a fair test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from .examination import are_simple_tests, period_of
from .experiment import FOLDS, Experiment, Folding, WeightedRecord

_ROUNDING = 2.0**-24  # of each signal's spread
_FLAT = 5.0  # noise levels within which an output is at rest
_FEWEST_DISTINCT = 2000  # samples: a shorter period is kept several times, to average the noise
_LARGEST_RECORD = 0.4  # the share of the data that one record may hold, if whole records are to be held out
_SHORTEST_SPARE = 1000  # samples, for a stretch between those that the search used to judge on
MOST_RECORDS = 24  # each adds an initial state to fit


@dataclass(frozen=True)
class Validation:
    """How held-out errors were measured: on an excerpt of `samples`, with each block started from `window` outputs.

    The excerpt avoids the `searched` stretches, each a record with a start and a stop.
    """

    samples: int
    lead_in: int
    window: int
    searched: tuple[tuple[int, int, int], ...] = ()

    def of(self, arranged: Experiment) -> Experiment:
        if spare := _between(arranged, self.searched, _SHORTEST_SPARE + self.lead_in):
            arranged = replace(arranged, records=spare)
        return distinct_part(arranged, self.samples, self.lead_in)


def arranged(experiment: Experiment) -> Experiment:
    """Rounded and sorted, so that units, offsets and the order of records leave the very same numbers."""
    records = [WeightedRecord(_rounded(u), _rounded(y), weight) for u, y, weight in experiment.records]
    if are_simple_tests([record.u for record in records]):
        records = list(map(_from_rest, records))
    records.sort(key=lambda r: (-len(r.y), r.u[:1000].tolist(), np.nan_to_num(r.y[:1000]).tolist()))
    rest, output_range = _rounded(experiment.rest), _rounded(experiment.output_range)
    return replace(experiment, records=tuple(records), rest=rest, output_range=output_range)


def distinct_part(experiment: Experiment, samples: int, lead_in: int, most: int = MOST_RECORDS) -> Experiment:
    """An excerpt in which no held-out stretch has a twin: of a repeating input it keeps one period.

    Whole records take turns being held out where there are enough of them.
    """
    records = []
    for record in experiment.records:
        period = period_of(record.u) if len(record.y) > _FEWEST_DISTINCT else None
        kept = period * -(-_FEWEST_DISTINCT // len(experiment.records) // period) if period else len(record.y)
        records.append(record.part(slice(kept + max(lead_in, kept // 10))))
    part = replace(experiment, records=tuple(records), shortest_lead_in=lead_in).part(samples, most)
    if are_simple_tests([record.u for record in experiment.records]):
        return replace(part, folding=Folding.SAMPLES)
    lengths = [len(record.y) for record in part.records]
    are_many = len(lengths) >= FOLDS and max(lengths) <= _LARGEST_RECORD * sum(lengths)
    return replace(part, folding=Folding.RECORDS if are_many else Folding.TIMES)


def _between(
    experiment: Experiment, places: Sequence[tuple[int, int, int]], shortest: int
) -> tuple[WeightedRecord, ...]:
    """The stretches that lie outside the `places`; none where there are no places, or an input repeats."""
    if not places or period_of(experiment.records[0].u):
        return ()
    stretches = []
    for number, record in enumerate(experiment.records):
        is_spare = np.ones(len(record.y), dtype=int)
        for _, start, stop in (place for place in places if place[0] == number):
            is_spare[start:stop] = 0
        edges = np.flatnonzero(np.diff(is_spare, prepend=0, append=0)).reshape(-1, 2).tolist()
        stretches += [record.part(slice(*pair)) for pair in edges if pair[1] - pair[0] >= shortest]
    return tuple(stretches)


def _rounded(values: Array) -> Array:
    return np.rint(values / _ROUNDING) * _ROUNDING + 0.0


def _from_rest(record: WeightedRecord) -> WeightedRecord:
    """A step test that starts just before its step gets the spell of rest that came before it.

    Otherwise the step would fall in the lead-in, and the initial state could stand in for the plant's response.
    """
    u, y, _ = record
    changes = np.square(np.diff(u, axis=0)).sum(axis=1)
    # A measured input carries noise, so the step is the first change that is of the size of the largest.
    before = int(np.argmax(changes > 0.1 * changes.max())) + 1 if len(changes) else len(y)
    if before > len(y) // 10 + 10 or len(y) < 3 or np.isnan(y[:before]).all(axis=0).any():
        return record
    noise = np.nan_to_num(np.nanmedian(np.abs(np.diff(y, 2, axis=0)), axis=0))
    level, spread = np.nanmean(y[:before], axis=0), np.nanmax(y, axis=0) - np.nanmin(y, axis=0)
    if (np.abs(y[:before] - level) > _FLAT * noise + 0.01 * spread).any():
        return record
    # The level fills exactly the new lead-in, so that it is never scored. Before it, there is room for a delay.
    unknown, flat = (
        np.full((len(y) // 4 + 20, len(level)), np.nan),
        np.tile(level, (np.isfinite(y[:, 0]).sum() // 9, 1)),
    )
    inputs = np.vstack([np.tile(u[:before].mean(axis=0), (len(unknown) + len(flat), 1)), u])
    return WeightedRecord.of(inputs, np.vstack([unknown, flat, y]))
