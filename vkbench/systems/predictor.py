"""Predictions of one output from the measurements so far, in scaled units. docs/mathematics.md has the formulas.

A prediction is the model's free run, plus what an autoregression foresees of that run's error. Where the model is off,
as beyond its training range, a plain ARX model does better over a few steps. So the prediction leans towards that one,
as far as would have been best lately, and an offset that persists is taken off. An unstable model has no free run to
correct: its ARX model is the model itself.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled import kernel
from .form import require

FORGETTING = 0.98  # about 50 samples: enough to weigh two predictions, and short beside a change of regime
ARX_REACH = 50  # steps after a measurement; the ARX model's say fades over their second half
WILD_ERROR = 1e6  # a scaled error beyond this would swamp the running means for thousands of samples
_MOST_LAGS = 20_000
_LARGEST_GROWTH = 1e12  # of an unstable model's errors, past which a prediction is rounding noise


@dataclass(frozen=True)
class Predictor:
    """Attributes
    ----------
    reflections : the reflection coefficients of the free run's error.
    inputs : the columns that the ARX model reads.
    arx : its weights on those inputs and then the output, for each lag, the oldest first. The last weight, in the
        place of the present output, is the offset.
    share : the ARX model's part in a prediction, until measurements tell otherwise.
    """

    reflections: tuple[float, ...]
    inputs: tuple[int, ...] = ()
    arx: tuple[float, ...] = (0.0,)
    share: float = 0.0

    @property
    def lags(self) -> int:
        return len(self.arx) // (len(self.inputs) + 1) - 1

    @cached_property
    def autoregressions(self) -> Array:
        """Row n has the weights, the oldest first, of the best prediction of the error from its last n values."""
        table = np.zeros((len(self.reflections) + 1, max(len(self.reflections), 1)))
        for row, polynomial in zip(table, accumulate(self.reflections, raised, initial=[1.0]), strict=True):
            row[len(row) + 1 - len(polynomial) :] = np.negative(polynomial[:0:-1])
        return table

    def check(self, n_inputs: int) -> None:
        require(
            len(self.reflections) <= 100 and all(abs(own) < 1 for own in self.reflections),
            "A predictor's reflections must be few, and lie between -1 and 1",
        )
        require(all(0 <= column < n_inputs for column in self.inputs), "A predictor must read the inputs")
        require(
            0 <= self.lags <= _MOST_LAGS
            and len(self.arx) % (len(self.inputs) + 1) == 0
            and np.isfinite(self.arx).all(),
            "A predictor must have a finite weight for each signal and lag",
        )
        require(0 <= self.share <= 1, "A predictor's share must lie between 0 and 1")


def raised(polynomial: list[float], reflection: float) -> list[float]:
    """Levinson's step from the filter [1, a1, ...] to that of the next order."""
    padded = [*polynomial, 0.0]
    return [own + reflection * other for own, other in zip(padded, padded[::-1], strict=True)]


class Opinions(NamedTuple):
    """The corrected free run, the ARX model's prediction, and how much that may count: from 0 to 1."""

    corrected: Array
    plain: Array
    say: Array


class Observer:
    """A predictor at work on one record, which it takes a stretch at a time.

    Only the measurements within a stretch are carried further than one step.
    """

    def __init__(self, predictor: Predictor, is_unstable: bool) -> None:
        self.predictor, self.is_unstable = predictor, is_unstable
        self.arx = np.reshape(predictor.arx, (predictor.lags + 1, -1))
        self.inputs, self.outputs = (
            np.zeros((len(predictor.inputs), predictor.lags)),
            np.zeros(predictor.lags),
        )
        self.errors = np.zeros(predictor.autoregressions.shape[1])
        self.counts, self.sums = np.zeros(3, dtype=np.int64), np.zeros(4)

    def predictions(self, u: Array, y: Array, run: Array, steps: int = 1) -> Array:
        """From the free `run` and the outputs `y` up to `steps` earlier, in which NaN is no measurement."""
        corrected, plain, say = self.opinions(u, y := np.ascontiguousarray(y), run, steps)
        if self.is_unstable:
            return np.nan_to_num(plain)
        if steps < ARX_REACH:
            _lean(corrected, plain, say, y, np.zeros((steps, 3)), self.predictor.share, self.sums)
        return corrected

    def opinions(self, u: Array, y: Array, run: Array, steps: int = 1) -> Opinions:
        table, feedback = self.predictor.autoregressions, self.arx[None, :-1, -1].copy()
        drive, later = self._drive(u), min(steps - 1, len(y))
        arx_steps = steps if self.is_unstable or steps < ARX_REACH else 1
        response = self._response(arx_steps)
        errors, outputs = np.append(self.errors, y - run), np.append(self.outputs, y)
        # Entry t + later holds what follows from the measurements before t.
        corrected, plain, say = np.zeros((3, len(y) + later))
        _foresee_errors(table, _ahead(table, steps), errors, self.counts, corrected[later:])
        weights, reach = (
            (feedback[0], _ahead(feedback, arx_steps)[0]),
            np.inf if self.is_unstable else float(ARX_REACH),
        )
        _foresee_outputs(*weights, drive, steps, reach, outputs, self.counts, plain[later:], say[later:])
        self.errors, self.outputs = errors[len(y) :].copy(), outputs[len(y) :].copy()
        corrected, plain, say = corrected[: len(y)], plain[: len(y)], say[: len(y)]
        corrected += run
        if later and arx_steps > 1:
            plain += np.convolve(drive, response[:later])[: len(y)]
            plain[:later] = run[:later]
        return Opinions(corrected, plain, say)

    def _drive(self, u: Array) -> Array:
        """What the inputs and the offset add to each output of the ARX model."""
        inputs, drive = (
            np.hstack([self.inputs, u.T[list(self.predictor.inputs)]]),
            np.full(len(u), self.arx[-1, -1]),
        )
        for signal, weights in zip(inputs, self.arx.T, strict=False) if len(u) else ():
            drive += np.correlate(signal, weights.copy(), "valid")
        self.inputs = inputs[:, len(u) :].copy()
        return drive

    def _response(self, steps: int) -> Array:
        """The ARX model's outputs after one unit of drive."""
        lags, feedback = len(self.outputs), self.arx[:-1, -1]
        response = np.eye(1, lags + steps, lags)[0]
        for t in range(1, steps):
            response[lags + t] = feedback @ response[t : t + lags]
            if self.is_unstable and abs(response[lags + t]) > _LARGEST_GROWTH:
                raise ValueError(
                    f"The model is unstable: over {steps:,} steps its errors grow more than {_LARGEST_GROWTH:g} "
                    f"times. Predict at most {t:,} steps ahead."
                )
        return response[lags:]


def _ahead(table: Array, steps: int) -> Array:
    """For each row of weights on past values, those that give the value `steps` - 1 after the newest."""
    count = table.shape[1]
    if steps == 1 or not count:
        return np.tile(np.eye(1, count, count - 1), (len(table), 1))
    companions = np.tile(np.eye(count, k=1), (len(table), 1, 1))
    companions[:, -1] = table
    return np.ascontiguousarray(np.linalg.matrix_power(companions, steps - 1)[:, -1])


@kernel(allocates=False, inline=True)
def _weighted(weights: Array, values: Array, first: int) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * values[np.uint64(first + k)]
    return total


@kernel(allocates=False, inline=True)
def _foreseen(ahead: Array, values: Array, t: int, following: float) -> float:
    """The weights `ahead` on the values before `t` and the one `following` them, which also fills a gap there."""
    past = len(ahead)
    if values[past + t] != values[past + t]:
        values[past + t] = following
    return _weighted(ahead[:-1], values, t + 1) + ahead[past - 1] * following if past else following


@kernel(allocates=False)
def _foresee_errors(table: Array, ahead: Array, errors: Array, counts: np.ndarray, foreseen: Array) -> None:
    """`errors` begins with its past. The order grows with the samples since the first measurement, counts[0]."""
    past, highest, age = table.shape[1], len(table) - 1, counts[0]
    for t in range(len(foreseen)):
        is_measured = errors[past + t] == errors[past + t]
        following = _weighted(table[min(age, highest)], errors, t)
        foreseen[t] = _foreseen(ahead[min(age + 1, highest)], errors, t, following)
        age += age > 0 or is_measured
    counts[0] = age


@kernel(allocates=False)
def _foresee_outputs(
    feedback: Array,
    ahead: Array,
    drive: Array,
    steps: int,
    reach: float,
    outputs: Array,
    counts: np.ndarray,
    foreseen: Array,
    say: Array,
) -> None:
    """`outputs` begins with its past, and the last one stands in until the ARX model has all its lags.

    counts[1] is how many it has, and counts[2] the samples since a measurement; past `reach` it starts anew.
    """
    lags, known, gap = len(feedback), counts[1], counts[2]
    for t in range(len(foreseen)):
        is_measured = outputs[lags + t] == outputs[lags + t]
        following = drive[t] + _weighted(feedback, outputs, t) if known >= lags else outputs[lags + t - 1]
        foreseen[t] = _foreseen(ahead, outputs, t, following)
        say[t] = min(max(2 - 2 * (gap + steps) / reach, 0.0), 1.0) if known >= max(lags, 1) else 0.0
        gap = 0 if is_measured else gap + 1
        known = 0 if gap > reach else known + (known > 0 or is_measured)
    counts[1], counts[2] = known, gap


@kernel(allocates=False)
def _lean(
    corrected: Array, plain: Array, say: Array, y: Array, terms: Array, first: float, sums: Array
) -> None:
    """Moves `corrected` towards `plain` by the least-squares share, and then by the mean error if that stands out.

    `sums` holds the running means behind both, over the outputs known so far. `terms` has a row for each step, in
    which a sample's terms wait until its output is known.
    """
    shared, apart, mean, power = sums[0], sums[1], sums[2], sums[3]
    slot = 0
    for t in range(len(y)):
        gap, miss = plain[t] - corrected[t], y[t] - corrected[t]
        lean = gap * min(max(shared / apart if apart else first, 0.0), say[t]) if say[t] else 0.0
        corrected[t] += lean + (say[t] * mean * (mean * mean / power) if power else 0.0)
        counts = say[t] > 0 and abs(gap) + abs(miss) < WILD_ERROR
        terms[slot, 0], terms[slot, 1], terms[slot, 2] = (
            (gap, miss, miss - lean) if counts else (0.0, 0.0, 0.0)
        )
        slot = slot + 1 if slot + 1 < len(terms) else 0
        gap, miss, left = terms[slot, 0], terms[slot, 1], terms[slot, 2]
        shared, apart = _averaged(shared, gap * miss), _averaged(apart, gap * gap)
        mean, power = _averaged(mean, left), _averaged(power, left * left)
    sums[0], sums[1], sums[2], sums[3] = shared, apart, mean, power


@kernel(allocates=False, inline=True)
def _averaged(mean: float, newest: float) -> float:
    return FORGETTING * mean + (1 - FORGETTING) * newest
