"""Signals with any times on one even grid. Steps stay steps, and an output exists only where it was measured."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import limits
from ..checks import Array, whole_number
from .gaps import is_sparse
from .sampling import Run, Timed, decimated, is_steady, period_of, usual_step
from .time_columns import SAME_PERIOD
from .times import GAP

_LONG_GAP = 10  # usual steps; a logger that is silent for longer was stopped
_ENOUGH = 10  # readings; fewer show neither a rate nor a shape
# So many steps in a row, within this ratio, show a rate that the logger was set to. Random times give one such
# run in 10,000 steps, so the rate must also have this share of the rows.
_RUN_STEPS, _RUN_RATIO, _RUN_SHARE = 4, 1.1, 1e-3
_FINE_SAMPLES = 2_000_000  # a grid that is only there to be filtered is held to this, or to the file's length


class Readings(NamedTuple):
    seconds: Array
    values: Array
    is_input: bool
    is_sparse: bool


class Log(NamedTuple):
    """Signals that share their rows."""

    source: str
    rows: Array
    signals: list[Readings]

    @property
    def clocks(self) -> list[Array]:
        """The times that show a rate. Those of the rows do not, where each signal has rows of its own."""
        own = [signal.seconds for signal in self.signals if len(signal.seconds) >= _ENOUGH]
        return [self.rows] if is_steady(self.rows) or not own else own

    @property
    def step(self) -> float:
        return min(map(usual_step, self.clocks))


def resampled(parts: list[Timed], inputs: int, period: float | None) -> tuple[list[Run], float]:
    """Over the time that all parts share, at `period` or else at the fastest rate that they were logged at."""
    place, logs = count(), []
    for signals, clock in parts:
        readings = [_readings(clock.seconds, values, next(place) < inputs) for values in signals]
        logs.append(Log(clock.table.source, clock.seconds, readings))
    clocks = [seconds for log in logs for seconds in log.clocks]
    clocks = [seconds for seconds in clocks if len(seconds) >= _ENOUGH] or clocks
    periods = [_shortest_period(seconds) for seconds in clocks]
    lead = next(k for k, own in enumerate(periods) if own <= (1 + SAME_PERIOD) * min(periods))
    dt, spans = period or periods[lead], _shared_spans(logs)
    if not spans:
        raise parts[0].clock.error("the signals are never logged at the same time.")
    samples = int(min(sum(stop - start for start, stop in spans) / dt + 1e-3, 1e18)) + len(spans)
    whole_number("the number of resampled samples", samples, 2, limits.MAX_SAMPLES)
    # A coarser grid needs the low-pass filter of decimation.
    finer = max(1, min(round(dt / periods[lead]), round(max(_FINE_SAMPLES, len(clocks[lead])) / samples)))
    grids = [_grid(*span, dt / finer, clocks[lead]) for span in spans]
    pieces = [_on_grids(signal, grids, dt / finer) for log in logs for signal in log.signals]
    runs = [Run([own[k] for own in pieces], grid) for k, grid in enumerate(grids)]
    return decimated(runs, finer), dt


def _readings(seconds: Array, values: Array, is_input: bool) -> Readings:
    """An input that is logged on every row keeps its lost values, which end a record."""
    sparse = is_sparse(values)
    rows = slice(None) if is_input and not sparse else ~np.isnan(values)
    return Readings(seconds[rows], values[rows], is_input, sparse)


def _set_steps(seconds: Array) -> Array:
    """The steps that a logger kept for several rows."""
    if len(seconds) <= _RUN_STEPS:
        return np.empty(0)
    runs = sliding_window_view(np.diff(seconds), len(seconds) - _RUN_STEPS)
    return runs[0][runs.max(axis=0) < _RUN_RATIO * runs.min(axis=0)]


def _shortest_period(seconds: Array) -> float:
    step, steps, kept = usual_step(seconds), np.diff(seconds), _set_steps(seconds)
    while len(faster := kept[kept < step / GAP]) > _RUN_SHARE * len(steps):
        step = np.quantile(faster, 0.5, method="lower")
    # An extra row cuts a step in two, and the longer part is no true step either.
    is_cut = np.convolve(steps <= step / 2, [1, 1, 1])[1:-1] > 0
    alike = steps[((steps < 1.5 * step) & ~is_cut) | (steps == step)]
    return period_of(alike, breaks=len(steps) - len(alike))


def _shared_spans(logs: list[Log]) -> list[tuple[float, float]]:
    """Where every input is known, within the times of the outputs."""
    spans = [(-np.inf, np.inf)]
    for log in logs:
        own = [(log.rows[0], log.rows[-1])]
        if log.signals[0].is_input:
            own = _running_spans(log, logs)
        spans = [(max(a, c), min(b, d)) for a, b in spans for c, d in own if max(a, c) <= min(b, d)]
    return spans


def _running_spans(log: Log, logs: list[Log]) -> list[tuple[float, float]]:
    """An input that is logged on change is silent for long. Other signals then show that the logger ran."""
    same_file = [other for other in logs if other.source == log.source]
    is_slow, is_uneven = log.step > GAP * min(other.step for other in logs), not is_steady(log.rows)
    witnesses = [log]
    if is_slow and is_uneven:
        witnesses = logs
    elif is_slow or is_uneven:
        witnesses = same_file
    t = np.unique(np.concatenate([other.rows for other in witnesses]))
    t = t[(t >= log.rows[0]) & (t <= max(other.rows[-1] for other in same_file))]
    longest = max(_LONG_GAP * min(other.step for other in witnesses), GAP * _set_steps(t).max(initial=0))
    gaps = np.flatnonzero(np.diff(t) > longest)
    return list(zip(t[np.r_[0, gaps + 1]], t[np.r_[gaps, -1]], strict=True))


def _grid(start: float, stop: float, step: float, lead: Array) -> Array:
    """It passes through a time of the fastest signal, which so stays as it is if it was even."""
    anchor = lead[min(int(np.searchsorted(lead, start)), len(lead) - 1)]
    first = anchor - step * np.floor((anchor - start) / step + 0.499)
    return first + step * np.arange(max(int((stop - first) / step + 1e-3), 0) + 1)


def _on_grids(signal: Readings, grids: list[Array], step: float) -> list[Array]:
    run_of_reading = np.searchsorted([grid[0] - step for grid in grids], signal.seconds)
    changes = np.where(np.diff(run_of_reading) == 0, np.diff(signal.values), np.nan)
    # Its slope says more of the next reading than its level does. Steps and noise fail this by a factor of two.
    is_smooth = np.nansum(np.diff(changes) ** 2) < np.nansum(changes**2)
    found = _on_grid(signal, np.concatenate(grids), step, is_smooth and not signal.is_sparse)
    return np.split(found, np.cumsum([len(grid) for grid in grids[:-1]], dtype=int))


def _on_grid(signal: Readings, grid: Array, step: float, is_smooth: bool) -> Array:
    """A reading counts from the nearest point of the grid. Lines join those of outputs and smooth inputs only."""
    t, values = signal.seconds, signal.values
    so_far = np.searchsorted(t, grid + step / 2)
    held = np.append(np.nan, values)[so_far]
    line = np.interp(grid, t, values)
    is_between_close = np.diff(t, prepend=-np.inf, append=np.inf)[np.searchsorted(t, grid)] < GAP * step
    if signal.is_input:
        if not is_smooth:
            return held
        is_slowly_sampled = len(t) >= _ENOUGH and is_steady(t) and not _moves_by_its_resolution(values)
        return np.where((is_between_close | is_slowly_sampled) & ~np.isnan(line), line, held)
    if not _moves_by_its_resolution(values) or is_steady(t):  # it was not logged on change
        is_new = np.diff(so_far, prepend=0) > 0
        held[~is_new | (t[so_far - 1] < grid - step)] = np.nan
    return np.where(is_between_close, line, held)


def _moves_by_its_resolution(values: Array) -> bool:
    """As a signal that is logged on change does: never by nothing, mostly by one unit, and always by whole ones."""
    changes = np.abs(np.diff(values))
    if len(values) < _ENOUGH or not changes.min() > 0:
        return False
    units = changes / changes.min()
    return bool(np.median(units) < 1.5 and np.allclose(units, units.round(), rtol=0, atol=1e-3))
