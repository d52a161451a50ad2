"""From stamped rows to evenly sampled runs."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..data.filtering import require_enough_left, thinned
from ..names import SECONDS_IN
from .time_columns import SAME_PERIOD
from .times import GAP, Clock

_EXTRA_ROW = 0.25  # usual steps; a shorter step leads to a row off the grid, as loggers add at an event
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


class Timed(NamedTuple):
    """Signals that share a column of times."""

    signals: list[Array]
    clock: Clock

    def at(self, rows: np.ndarray) -> Timed:
        return Timed([signal[rows] for signal in self.signals], self.clock.at(rows))


def unrounded(stamps: Array) -> Array | None:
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


def is_steady(seconds: Array, spare: float = 5) -> bool:
    """Whether the steps are alike, but for `spare` percent of the shortest and of the longest."""
    short, long = np.percentile(np.diff(seconds), [spare, 100 - spare])
    return bool(long < GAP * short)


def even_runs(signals: list[Array], clock: Clock) -> tuple[list[Run], float]:
    """The runs between gaps, and their sampling period."""
    steps = np.diff(clock.seconds)
    usual = usual_step(clock.seconds)
    gaps, within, least, most = np.empty(0, dtype=int), steps, float(steps.min()), float(steps.max())
    if most > GAP * usual or least < _EXTRA_ROW * usual:
        gaps = np.flatnonzero((steps > GAP * usual) | (steps < _EXTRA_ROW * usual))
        within = np.delete(steps, gaps)
        least, most = float(within.min()), float(within.max())
    if len(gaps) > max(2, 0.05 * len(steps)) or not _is_even(
        within, float(within.mean()), least, most - least
    ):
        raise clock.error(
            f"the sampling is irregular, with steps from {steps.min():.6g} to {steps.max():.6g} s. "
            "Pass resample=True, or a period in seconds, to put the signals on an even grid. "
            "If only the stamps are uneven, pass time=False and dt=."
        )
    whole = Run(signals, clock.seconds)
    return [whole.part(slice(*ends)) for ends in pairwise([0, *(gaps + 1), None])], period_of(
        within, len(gaps)
    )


def period_of(steps: Array, breaks: int) -> float:
    """Their mean, as round as their jitter allows. Each of the `breaks` between them adds to the doubt."""
    dt, spread = float(steps.mean()), float(np.ptp(steps))
    doubt = spread * (breaks + 1) / len(steps)
    for unit in (SECONDS_IN["day"], SECONDS_IN["hour"], SECONDS_IN["minute"]):
        if abs((whole := unit * round(dt / unit)) - dt) <= min(doubt, SAME_PERIOD * dt):
            return whole
    nominal = float(f"{dt:.1g}")
    return nominal if abs(nominal - dt) <= min(spread, _CRYSTAL * dt) else _roundest(dt, doubt)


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


def decimated(runs: list[Run], factor: int) -> list[Run]:
    """Every `factor`-th sample, after the same low-pass on every signal."""
    if factor == 1:
        return runs
    require_enough_left(factor, max(len(run.signals[0]) for run in runs))
    return [
        Run([thinned(values, factor) for values in run.signals], run.part(np.s_[::factor]).times)
        for run in runs
    ]
