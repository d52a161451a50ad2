"""From stamped rows to evenly sampled runs."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import limits
from ..checks import Array, whole_number
from ..data.filtering import require_enough_left, thinned
from .times import GAP, Clock

_EXTRA_ROW = 0.25  # usual steps; a shorter step leads to a row off the grid, as loggers add at an event
_ROUNDED_REPEATS = 0.05  # a smaller share of repeated stamps is more likely repeated rows
_LONG_GAP = 10  # usual steps; resampling does not bridge more
_CRYSTAL = 1e-4  # how far a clock may be off its nominal rate
_JITTER = 0.15  # the standard deviation of the steps, over their mean
_WANDER = 0.05  # how far the mean of 32 steps may be from the mean of all


class Run(NamedTuple):
    """Evenly sampled signals, with their times in seconds if the file has them."""

    signals: list[Array]
    times: Array | None

    def part(self, rows: slice) -> Run:
        return Run(
            [signal[rows] for signal in self.signals], None if self.times is None else self.times[rows]
        )


def forwards(signals: list[Array], clock: Clock) -> tuple[list[Array], Clock]:
    """Turn a file that lists the newest row first, and refuse any other disorder."""
    if len(clock.seconds) == 1:
        raise clock.error("one row is too few to give a sampling period.")
    if (clock.seconds[1:] > clock.seconds[:-1]).all():
        return signals, clock
    steps = np.diff(clock.seconds)
    if steps.max() < 0:
        return [signal[::-1] for signal in signals], clock._replace(seconds=clock.seconds[::-1])
    if (
        steps.min() == 0
        and (steps == 0).mean() > _ROUNDED_REPEATS
        and (even := _unrounded(clock.seconds)) is not None
    ):
        return signals, clock._replace(seconds=even)
    row = int(np.argmax(steps <= 0))
    if steps[row] == 0:
        advice = "Remove the repeated row or, if the stamps are too coarse, pass time=False and dt=."
        raise clock.error(f"the time repeats. {advice}", row + 1)
    advice = "Sort the rows, put each run in a file of its own, or pass time=False and dt=."
    raise clock.error(f"the time goes back by {-steps[row]:.6g} s. {advice}", row + 1)


def _unrounded(stamps: Array) -> Array | None:
    """The even times that give these stamps when printed to a few significant digits, if there are any."""
    sizes = np.abs(stamps)
    if stamps[0] == stamps[-1]:
        return None
    decades = 10 ** np.floor(np.log10(np.maximum(sizes, sizes[sizes > 0].min())) + 1e-9)
    for ticks in (decades / 10**decimals for decimals in range(1, 10)):
        if np.allclose(stamps / ticks, np.round(stamps / ticks), rtol=0, atol=1e-5):
            rows = np.arange(len(stamps))
            step, start = np.polyfit(rows, stamps, 1, w=1 / ticks)
            # Rounding moves a stamp by half a tick, and the fit by a little more.
            if (np.abs(start + step * rows - stamps) <= 0.75 * ticks).all():
                return start + _roundest(step, ticks.max() / len(rows) / 2) * rows
            break
    return None


def usual_step(seconds: Array) -> float:
    """The median step, from some thousands of them."""
    stride = len(seconds) // 5000 | 1
    steps = seconds[1::stride] - seconds[:-1:stride]
    return float(np.partition(steps, (len(steps) - 1) // 2)[(len(steps) - 1) // 2])


def even_runs(signals: list[Array], clock: Clock) -> tuple[list[Run], float]:
    """The runs between gaps, and their sampling period."""
    steps = np.diff(clock.seconds)
    usual = usual_step(clock.seconds)
    gaps, within, least, most = np.empty(0, dtype=int), steps, float(steps.min()), float(steps.max())
    if most > GAP * usual or least < _EXTRA_ROW * usual:
        gaps = np.flatnonzero((steps > GAP * usual) | (steps < _EXTRA_ROW * usual))
        within = np.delete(steps, gaps)
        least, most = float(within.min()), float(within.max())
    dt, spread = float(within.mean()), most - least
    if len(gaps) > max(2, 0.05 * len(steps)) or not _is_even(within, dt, least, spread):
        raise clock.error(
            f"the sampling is irregular, with steps from {steps.min():.6g} to {steps.max():.6g} s. "
            "Pass resample=True, or a period in seconds, to interpolate onto an even grid. "
            "If only the stamps are uneven, pass time=False and dt=."
        )
    whole = Run(signals, clock.seconds)
    runs = [whole.part(slice(*ends)) for ends in pairwise([0, *(gaps + 1), None])]
    nominal = float(f"{dt:.1g}")
    if abs(nominal - dt) <= min(spread, _CRYSTAL * dt):
        return runs, nominal
    return runs, _roundest(dt, spread * (len(gaps) + 1) / len(within))


def _is_even(steps: Array, dt: float, least: float, spread: float) -> bool:
    if spread < _WANDER * dt:
        return True
    blocks = steps[: len(steps) // 32 * 32].reshape(-1, 32).mean(axis=1)
    if (np.abs(blocks / dt - 1) > _WANDER).any():
        return False
    # Rounded stamps leave two steps only, one tick of the clock apart.
    ticks = steps / spread
    rounded = np.abs(ticks - np.round(ticks)).max() < 1e-3
    return bool(rounded or (steps.std() <= _JITTER * dt and least > _EXTRA_ROW * dt))


def _roundest(value: float, doubt: float) -> float:
    """The shortest decimal within `doubt` of `value`: 0.02, not 0.019999999999."""
    doubt = min(doubt, 0.01 * value) + 1e-12 * value
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(short for short in shortened if abs(short - value) <= doubt)


def resampled(parts: list[tuple[list[Array], Clock]], period: float | None) -> tuple[list[Run], float]:
    """All parts on one grid, by linear interpolation, over the time that they share."""
    usual = min(usual_step(clock.seconds) for _, clock in parts)
    dt = period or _roundest(usual, 0.01 * usual)
    finer = max(1, round(dt / usual))  # a coarser grid needs the low-pass filter of decimation
    start, stop = max(c.seconds[0] for _, c in parts), min(c.seconds[-1] for _, c in parts)
    if stop <= start:
        raise parts[-1][1].error(f"its times do not overlap those of {parts[0][1].table.source}.")
    spans = [(start, stop)]
    for _, clock in parts:
        t = clock.seconds
        gaps = np.flatnonzero(np.diff(t) > _LONG_GAP * usual_step(t))
        own = list(zip(t[np.r_[0, gaps + 1]], t[np.r_[gaps, -1]], strict=True))
        spans = [(max(a, c), min(b, d)) for a, b in spans for c, d in own if max(a, c) <= min(b, d)]
    counts = [int(min((b - a) * finer / dt + 1e-3, 1e18)) + 1 for a, b in spans]
    whole_number("the number of resampled samples", sum(counts), 2, limits.MAX_SAMPLES)
    runs = []
    for (first, _), count in zip(spans, counts, strict=True):
        grid = first + dt / finer * np.arange(count)
        runs.append(
            Run([_interpolated(one, c.seconds, grid) for signals, c in parts for one in signals], grid)
        )
    return decimated(runs, finer), dt


def _interpolated(values: Array, seconds: Array, grid: Array) -> Array:
    """Where a neighbour is missing, a value stands at the nearest point of the grid."""
    found = np.interp(grid, seconds, values)
    if len(lost := np.flatnonzero(np.isnan(found))):
        nearest = np.interp(grid[lost], seconds, np.arange(len(seconds))).round().astype(int)
        found[lost] = values[nearest]
    return found


def decimated(runs: list[Run], factor: int) -> list[Run]:
    """Every `factor`-th sample, after the same zero-phase low-pass on every signal."""
    if factor == 1:
        return runs
    require_enough_left(factor, max(len(run.signals[0]) for run in runs))
    return [
        Run([thinned(values, factor) for values in run.signals], run.part(np.s_[::factor]).times)
        for run in runs
    ]
