"""Stamped rows in the order of time, one for each instant."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..checks import Array
from .local_time import without_clock_changes
from .sampling import Timed, is_steady, unrounded

_ROUNDED_REPEATS = 0.05  # a smaller share of repeated stamps is more likely repeated rows
_MOSTLY = 0.75  # of the repeated stamps; by chance, noise looks like a step at fewer than half
_JUMP = 10  # times the change before it, which is the noise on a signal that was at rest
_STRAY_REPEATS = 0.25  # of the rows; more are no extra rows at events, but stamps too coarse for the rate


def in_order(parts: list[Timed], resampling: bool) -> list[Timed]:
    """Turn a log that lists the newest row first, undo clock changes, merge repeated stamps, and refuse the rest."""
    for part in parts:
        if len(part.clock.seconds) == 1:
            raise part.clock.error("one row is too few to give a sampling period.")
    parts = without_clock_changes([_oldest_first(part) for part in parts])
    parts = [_rising(part, resampling) for part in parts]
    early = min((part.clock for part in parts), key=lambda clock: clock.seconds[-1])
    late = max((part.clock for part in parts), key=lambda clock: clock.seconds[0])
    if late.seconds[0] >= early.seconds[-1]:
        advice = "To pair them row by row, pass time=False and dt=."
        raise late.error(f"its times do not overlap those of {early.place_beside(late)}. {advice}")
    return parts


def _oldest_first(part: Timed) -> Timed:
    seconds = part.clock.seconds
    if seconds[-1] < seconds[0] and (np.diff(seconds) < 0).sum() > (np.diff(seconds) > 0).sum():
        return part.at(np.arange(len(seconds))[::-1])
    return part


def _rising(part: Timed, resampling: bool) -> Timed:
    signals, clock = part
    if (clock.seconds[1:] > clock.seconds[:-1]).all():
        return part
    steps = np.diff(clock.seconds)
    if steps.min() < 0:
        row = int(np.argmax(steps < 0))
        raise clock.error(f"the time goes back by {-steps[row]:.6g} s. {_remedy(clock.seconds)}", row + 1)
    repeats = np.flatnonzero(steps == 0)
    share = len(repeats) / len(steps)
    if share > _ROUNDED_REPEATS and (even := unrounded(clock.seconds)) is not None:
        return Timed(signals, clock._replace(seconds=even))
    are_stray = share < _STRAY_REPEATS
    are_pairs = share < 1 and (np.diff(repeats, append=-1) != 1).mean() > _MOSTLY
    if (resampling and are_stray) or (are_pairs and _are_steps_or_copies(signals, repeats)):
        merged = pd.DataFrame(np.column_stack(signals)).groupby(clock.seconds).last()
        return Timed(list(merged.to_numpy().T), clock.at(np.flatnonzero(np.append(steps, 1))))
    advice = "If the stamps are too coarse, pass time=False and dt=."
    if are_stray:
        advice += " To keep the last row of each time, pass resample=True."
    raise clock.error(f"the time repeats. {advice}", repeats[0] + 1)


def _are_steps_or_copies(signals: list[Array], repeats: np.ndarray) -> bool:
    """Loggers and simulators write the old value and the new one at a step. Other pairs must not conflict."""
    values = np.column_stack(signals)
    across = np.nan_to_num(np.abs(values[repeats + 1] - values[repeats]))
    before = np.abs(values[repeats] - values[repeats - 1])
    return bool(((across > _JUMP * before).any(axis=1) | ~across.any(axis=1)).mean() > _MOSTLY)


def _remedy(seconds: Array) -> str:
    """Sorting mends only shuffled rows. It would interleave two runs, or the hours of a clock that was set back."""
    ordered = np.sort(seconds)
    is_shuffled = (np.diff(seconds) < 0).mean() > _STRAY_REPEATS or is_steady(ordered, spare=0)
    if is_shuffled and np.diff(ordered).all():
        return "Sort the rows by time."
    return "If a new run starts here, put each in a file of its own. If the clock was set, pass time=False and dt=."
