"""Scaled data arranged for a search: in one order and precision, and such that held-out parts are a fair test."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from .examination import are_simple_tests, period_of
from .experiment import FOLDS, Experiment, Folding, WeightedRecord

_ROUNDING = 2.0**-24  # of each signal's spread
_EARLY_MOVES = (
    0.25  # the share of a record's input changes in its lead-in, from which it counts as a step test
)
_FLAT = 5.0  # noise levels within which an output is at rest
_FEWEST_DISTINCT = 2000  # samples: a shorter period is kept several times, to average the noise
_LARGEST_RECORD = 0.4  # the share of the data that one record may hold, if whole records are to be held out
MOST_RECORDS = 24  # each adds an initial state to fit


@dataclass(frozen=True)
class Validation:
    """How held-out errors were measured: on an excerpt of `samples`, with each block started from `window` outputs."""

    samples: int
    lead_in: int
    window: int

    def of(self, arranged: Experiment) -> Experiment:
        return distinct_part(arranged, self.samples, self.lead_in)


def arranged(experiment: Experiment) -> Experiment:
    """Rounded and sorted, so that units, offsets and the order of records leave the very same numbers."""
    records = [
        _from_rest(WeightedRecord(_rounded(u), _rounded(y), weight)) for u, y, weight in experiment.records
    ]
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


def _rounded(values: Array) -> Array:
    return np.rint(values / _ROUNDING) * _ROUNDING + 0.0


def _from_rest(record: WeightedRecord) -> WeightedRecord:
    """A step test that starts just before its step gets the spell of rest that came before it.

    Otherwise the step would fall in the lead-in, and the initial state could stand in for the plant's response.
    """
    u, y, _ = record
    changes, lead = np.square(np.diff(u, axis=0)).sum(axis=1), len(y) // 10 + 10
    if not changes[:lead].sum() > _EARLY_MOVES * changes.sum():
        return record
    # A measured input carries noise, so the step is the first change that is of the size of the largest.
    before = int(np.argmax(changes > 0.1 * changes.max())) + 1
    if (
        np.isnan(y[:before]).all(axis=0).any()
        or np.count_nonzero(changes > 0.01 * changes.max()) > len(y) / 10
    ):
        return record
    noise = np.nan_to_num(np.nanmedian(np.abs(np.diff(y, 2, axis=0)), axis=0)) if len(y) > 2 else 0.0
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
