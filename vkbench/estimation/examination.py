"""What shows in an experiment before any model is fitted: weak excitation, and values that no fit could hold."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import scipy

from ..checks import Array
from ..data import Data, as_columns
from .disturbance import Disturbance

_ERROR_CODE = (
    1e6  # times the distance from the median of every other value, which would vanish in its rounding
)
_MOST_WILD = 0.05  # of the samples
_REPEATS = 0.98  # the correlation between an input and itself a period later
_COLLINEAR = 0.98  # the share of an input's variance that the others explain
_FEW_MOVES = 4
_FEW_TESTS, _LONGEST_TRAVEL, _TRAVEL_POINTS = 8, 2.5, 50  # records; the ranges that one may cover; points
_LOOKED_AT = 200_000  # samples


def error_codes(data: Data) -> list[Disturbance]:
    """For each output, the rows with an instrument's error code. One in an input raises ValueError."""
    for name, column in zip(data.input_names, as_columns(data.u).T, strict=True):
        if len(rows := _wild_rows(column)):
            raise ValueError(
                f"The input {name!r} has the wild value {column[rows[0]]:.3g} at row {rows[0]}, like an instrument's "
                "error code. Correct it, or set it to NaN."
            )
    found = []
    for name, column in zip(data.output_names, as_columns(data.y).T, strict=True):
        found.append(Disturbance(len(column), spikes=tuple(_wild_rows(column).tolist())))
        require_varying(name, found[-1].taken_off(column))
    return found


def are_simple_tests(inputs: Sequence[Array]) -> bool:
    """Whether each record's input is a step, a pulse or a ramp, and there are only a few of them."""
    if len(inputs) > _FEW_TESTS:
        return False
    span = np.ptp(np.concatenate([u[:_LOOKED_AT] / 2 for u in inputs]), axis=0).clip(1e-300)
    # Taken at a few points, the travel hardly counts a measured input's noise.
    travels = (np.abs(np.diff(u[:: len(u) // _TRAVEL_POINTS + 1] / 2 / span, axis=0)).sum() for u in inputs)
    return max(travels) < _LONGEST_TRAVEL and all(
        np.var(np.diff(u / 2 / span, axis=0)) < 3 / len(u) for u in inputs if len(u) > 1
    )


def require_varying(name: str, y: Array) -> None:
    if (low := np.fmin.reduce(y)) == np.fmax.reduce(y):
        raise ValueError(
            f"The output {name!r} is constant ({low:g}), so it shows nothing of the plant. Leave it out."
        )


def _wild_rows(values: Array) -> np.ndarray:
    known = values[~np.isnan(values)]
    count = max(int(_MOST_WILD * len(known)), 1)
    if len(known) <= count + 1:
        return np.empty(0, dtype=int)
    distance = np.abs(values / 2 - np.median(known) / 2)
    largest = np.sort(np.partition(np.nan_to_num(distance), -count - 1)[-count - 1 :])
    gaps = (largest[:-1] > 0) & (largest[1:] / _ERROR_CODE > largest[:-1])
    return np.flatnonzero(distance > largest[:-1][gaps].min(initial=np.inf))


def correlations(cause: Array, effect: Array) -> Array:
    """Between `cause` and `effect` at each lag from 0 up, as a share of the largest possible."""
    cause, effect = cause[:_LOOKED_AT], effect[:_LOOKED_AT]
    size = scipy.fft.next_fast_len(2 * len(cause), real=True)
    products = scipy.fft.irfft(scipy.fft.rfft(effect, size) * scipy.fft.rfft(cause, size).conj(), size)[
        : len(cause)
    ]
    return products / (math.sqrt((cause @ cause) * (effect @ effect)) or 1.0)


def period_of(u: Array) -> int | None:
    """The samples after which all the inputs of a record repeat, if they do so at least twice."""
    u = u[:_LOOKED_AT] / np.abs(u).max(axis=0).clip(1e-300)
    u, half = (u - u.mean(axis=0))[:, np.ptp(u, axis=0) > 0], len(u) // 2 + 1
    if not u.size:
        return None
    alike = np.ones(half)
    for column in u.T:
        energy = np.cumsum(column**2)
        overlap = np.sqrt(energy[::-1][:half] * (energy[-1] - np.append(0.0, energy[: half - 1])).clip(0))
        alike = np.minimum(
            alike, correlations(column, column)[:half] * energy[-1] / overlap.clip(1e-9 * energy[-1])
        )
    parted = np.maximum.accumulate(alike < 0.5)  # a slow input is like itself a little later, too
    if not len(again := np.flatnonzero(parted & (alike > _REPEATS))):
        return None
    return int(again[0] + alike[again[0] : again[0] * 3 // 2].argmax())


def input_notes(data: Data) -> list[str]:
    """On the weaknesses of the excitation."""
    u, notes = as_columns(data.u)[:_LOOKED_AT], []
    is_simple = len(data.records) == 1 and are_simple_tests([u])
    for name, column in zip(data.input_names, u.T, strict=True):
        moves = np.count_nonzero(np.diff(column))
        if 0 < moves < _FEW_MOVES:
            notes.append(
                f"Too little excitation: {name} changes only {'once' if moves == 1 else f'{moves} times'}. "
                "Other sizes and speeds of change are untested."
            )
        elif is_simple and moves:
            notes.append(
                f"Too little excitation: {name} is only a step, a pulse or a ramp. Other sizes and speeds of change "
                "are untested."
            )
        elif len(np.unique(column)) == 2:
            notes.append(
                f"Too little excitation for a curve: {name} has only two levels, and those between are untested."
            )
        elif moves and (bands := _bands(column)) < _FEW_MOVES:
            notes.append(
                f"Too little excitation: nearly all of the power of {name} is at "
                f"{bands} frequenc{'y' if bands == 1 else 'ies'}."
            )
    if period := period_of(max((record.u for record in data.records), key=len)):
        notes.append(
            f"The input repeats every {period:,} samples, so only one period's worth of it is new to the plant."
        )
    if data.n_inputs > 1 and np.ptp(u, axis=0).all():
        unit = np.corrcoef((u / np.abs(u).max(axis=0)).T) + 1e-12 * np.eye(data.n_inputs)
        if len(tied := np.flatnonzero(1 - 1 / np.linalg.inv(unit).diagonal() > _COLLINEAR)):
            names = ", ".join(data.input_names[column] for column in tied)
            notes.append(
                f"Collinear inputs: {names} move together, so the data cannot tell their effects apart."
            )
    return notes


def _bands(u: Array) -> int:
    """How many peaks of the spectrum hold nearly all of its power."""
    u = u / np.abs(u).max()
    power = np.abs(scipy.fft.rfft((u - u.mean()) * np.hanning(len(u)))) ** 2
    rest = 1e-3 * power.sum()
    for count in range(1, _FEW_MOVES):
        peak = int(power.argmax())
        power[max(peak - 3, 0) : peak + 4] = 0.0  # the window's main lobe
        if power.sum() < rest:
            return count
    return _FEW_MOVES
