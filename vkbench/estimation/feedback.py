"""Signs in the data that an output was fed back to an input. docs/mathematics.md explains each test."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..data import Data, as_columns
from .examination import period_of
from .excerpts import excerpt_of

_SAMPLES, _RECORDS, _FEWEST_ROWS = 6000, 12, 80
_LAGS, _LAW_LAGS, _ROWS_A_WEIGHT = 16, 4, 10
_MOST_REFERENCES = 3  # the inputs that move most like a controller's output
_MOST_PAIRS = 16  # of an input and an output; a larger plant has only its closest pairs tested for a law
_REWEIGHTINGS = 15
_LAW, _SPIKY = 0.15, 4.0  # the share of a typical move that a law leaves, and its RMS over that
_GAP_LAW, _NEAR = 0.05, 10.0  # the same share given the set point; its distance, in spreads of the output
_EXACT = 1e-3  # of the input's moves, beyond the rounding of the log
_BEYOND_CHANCE = 30.0  # χ² on a few degrees of freedom: one in 100,000, since several tests are made
_FEWEST_SURPRISES = 2e-3  # of an input's variance; in a smoother one, any other signal helps to predict it
_LEAST_SHARE = 0.02  # of the innovations' variance, below which a loop biases little
_SHORT_LAW = 55.0  # χ² on the 26 further lags, which chance exceeds once in 1,000 times,
_NEARLY_SHORT = 0.06  # or this much for each sample, since the set point has a memory of its own
_SLOW_NOISE = -0.3  # the correlation between successive changes, which is -0.5 in white noise
_KURTOSIS = 5.0  # of an input's innovations: 3 for a disturbance, and far more for steps that someone made


class Sign(Enum):
    """The strongest first. The values say what was seen, and take the names of the input and the output."""

    REFERENCE = "{u} follows the gap between {y} and its reference"
    LAW = "between changes of set point, {u} follows {y} by a controller's law"
    EXACT = "{u} and {y} are tied by an exact relation"
    FORESEEN = "{u} follows the past of {y} by a law as short as a controller's"
    MIRROR = "{u} is as random as a disturbance, and mirrors {y} within the same sample"
    FORETOLD = "the past of {y} foretells {u}"


class Feedback(NamedTuple):
    """From column `output` to column `input`. `reference` is the input that is in truth a set point, if any."""

    sign: Sign
    input: int
    output: int
    reference: int | None = None

    @property
    def is_sure(self) -> bool:
        """Whether hardly any open loop could give it."""
        return self.sign in (Sign.LAW, Sign.REFERENCE, Sign.FORESEEN)

    def described(self, data: Data) -> str:
        return self.sign.value.format(u=data.input_names[self.input], y=data.output_names[self.output])


def feedback_in(data: Data) -> list[Feedback]:
    """The strongest sign for each input that shows one."""
    part = excerpt_of(data, _SAMPLES, _RECORDS)
    # A gap keeps the records apart.
    u, y = (np.vstack([np.insert(as_columns(r[k]), 0, np.nan, 0) for r in part.records]) for k in range(2))
    unit = max(np.nanmax(np.abs(u)), np.nanmax(np.abs(y)))
    u, y, found = u / unit, y / unit, list[Feedback]()
    repeats = period_of(max((record.u for record in part.records), key=len)) is not None
    # A sparse output has no two samples in a row, so the statistics of its changes are NaN, and show no sign.
    with np.errstate(all="ignore"):
        evidence, shares = _foresight(_standard(u), _standard(y)) * (not repeats)
        for column, output in _closest_pairs(u, y):
            found += _signs(u, y[:, output], column, output, repeats)
        found += [
            Feedback(
                Sign.FORESEEN if _has_short_law(*map(_standard, (u[:, i], y[:, k]))) else Sign.FORETOLD, i, k
            )
            for i, k in np.argwhere((evidence > _BEYOND_CHANCE) & (shares > _LEAST_SHARE)).tolist()
        ]
    ranked = sorted(found, key=lambda own: list(Sign).index(own.sign), reverse=True)
    strongest = {own.input: own for own in ranked}
    references = {own.reference for own in strongest.values()}
    return [own for column, own in sorted(strongest.items()) if column not in references]


def caution_for(data: Data, only_sure: bool = True) -> str | None:
    """For a free-run fit, if the data shows feedback."""
    for own in feedback_in(data):
        if own.is_sure or own.sign is Sign.EXACT or not only_sure:
            return (
                f"The data {'was' if own.is_sure else 'may have been'} logged in closed loop: {own.described(data)}. "
                "A free-run fit then tends to the controller's inverse. vk.identify allows for that."
            )
    return None


def _closest_pairs(u: Array, y: Array) -> list[tuple[int, int]]:
    moves = [np.nan_to_num(_standard(np.diff(signals, axis=0))) for signals in (u, y)]
    closeness = np.abs(moves[0].T @ moves[1])
    return sorted(product(range(u.shape[1]), range(y.shape[1])), key=lambda pair: -closeness[pair])[
        :_MOST_PAIRS
    ]


def _signs(inputs: Array, y: Array, column: int, output: int, repeats: bool) -> Iterator[Feedback]:
    """An input that `repeats` is no disturbance."""
    u = inputs[:, column]
    moves = np.diff(u)
    if np.count_nonzero(np.abs(moves) > 0) < 0.5 * np.count_nonzero(~np.isnan(moves)):
        return  # it is held, which no continuous controller does
    if is_law := _obeys_law(_standard(u), _standard(y)):
        yield Feedback(Sign.LAW, column, output)
    elif not repeats and _mirrors(_standard(inputs), column, _standard(y)):
        yield Feedback(Sign.EXACT if _is_unexcited(u, y) else Sign.MIRROR, column, output)
    # A set point is in the output's units, and lies near it.
    near = np.flatnonzero(np.nanstd(inputs - y[:, None], axis=0) < _NEAR * np.nanstd(y))
    near = near[near != column]
    for _, closest in _closest_pairs(u[:, None], inputs[:, near])[:_MOST_REFERENCES]:
        if _follows_gap(u, y - inputs[:, other := int(near[closest])]):
            # Two inputs of a static plant obey such a law too, but they do not move together.
            moves, target = _law(_standard(u), _standard(inputs[:, other]))
            if is_law or np.var(_misfit(moves, target)) < (1 - _BEYOND_CHANCE / len(target)) * np.var(target):
                yield Feedback(Sign.REFERENCE, column, output, other)


def _law(u: Array, y: Array) -> tuple[Array, Array]:
    """The regressors and the target of a PID law, in differences that leave out a set point which stands still."""
    rows = _complete(np.column_stack([_lagged(np.diff(y)[1:], _LAW_LAGS), np.diff(u, 2)]))
    return rows[:, :-1], rows[:, -1]


def _obeys_law(u: Array, y: Array) -> bool:
    """Whether the law holds closely at most samples, and far from it at a few. Reweighting ignores those few."""
    regressors, target = _law(u, y)
    if len(target) < _FEWEST_ROWS:
        return False
    misfit, typical = _misfit(regressors, target), np.median(np.abs(target))
    for _ in range(_REWEIGHTINGS):
        misfit = _misfit(regressors, target, 1 / (misfit**2 + np.median(misfit**2) / 4 + 1e-20 * typical**2))
    left, rms = np.median(np.abs(misfit)), np.sqrt(np.mean(misfit**2))
    # A jump of the set point moves the input alone. A sensor's spike or a kink of the plant shows in the output.
    jumps = np.abs(misfit) > rms
    is_input = np.sum((target - misfit)[jumps] ** 2) < np.sum(target[jumps] ** 2)
    return bool(left < _LAW * typical and rms > max(_SPIKY * left, _EXACT * typical) and is_input)


def _is_unexcited(u: Array, y: Array) -> bool:
    regressors, target = _law(u := _standard(u), y := _standard(y))
    if len(target) < _FEWEST_ROWS:
        return False
    rounding = sum(
        np.nanmin(np.diff(np.unique(own)), initial=np.inf) / np.nanstd(np.diff(own)) for own in (u, y)
    )
    return bool(np.std(_misfit(regressors, target)) < min(_EXACT + rounding, _LAW) * np.std(target))


def _follows_gap(u: Array, gap: Array) -> bool:
    regressors, target = _law(_standard(u), _standard(gap))
    return len(target) >= _FEWEST_ROWS and bool(
        np.median(np.abs(_misfit(regressors, target))) < _GAP_LAW * np.median(np.abs(target))
    )


def _mirrors(inputs: Array, column: int, y: Array) -> bool:
    """Whether the plant could be a controller's inverse: of a short law, at once, and under slow noise or none."""
    u, changes = inputs[:, column], np.diff(inputs, axis=0)
    past = _complete(_lagged(u, _LAGS))
    others = [_lagged(own, _LAW_LAGS) for index, own in enumerate(changes.T[:_LAGS]) if index != column]
    rows = _complete(np.column_stack([_lagged(changes[:, column], _LAGS), *others, np.diff(y)]))
    if len(rows) < max(_FEWEST_ROWS, 3 * rows.shape[1]):
        return False
    surprises = _misfit(past[:, 1:], past[:, 0])
    misfit, later = _misfit(rows[:, :-1], rows[:, -1]), _misfit(rows[:, 1:-1], rows[:, -1])
    is_disturbance = (
        _FEWEST_SURPRISES < np.var(surprises) < 1 - (_BEYOND_CHANCE + _LAGS) / len(past)
        and np.mean(surprises**4) < _KURTOSIS * np.mean(surprises**2) ** 2
    )
    is_instant = 1 - (misfit @ misfit) / (later @ later) > max(_LEAST_SHARE, _BEYOND_CHANCE / len(rows))
    is_slow = misfit[1:] @ misfit[:-1] > _SLOW_NOISE * misfit @ misfit
    return bool(is_disturbance and is_instant and (_is_unexcited(u, y) or (is_slow and _has_short_law(u, y))))


def _has_short_law(u: Array, y: Array) -> bool:
    """Whether a few lags predict the input as well as many. A plant's inverse seldom has so little memory."""
    rows = _complete(np.column_stack([np.ones(len(u)), _lagged(y, _LAGS), _lagged(u, _LAGS)[:, ::-1]]))
    if len(rows) < _FEWEST_ROWS:
        return False
    short = np.r_[:_LAW_LAGS, 1 - _LAW_LAGS : -1]
    misfits = [np.var(_misfit(own, rows[:, -1])) for own in (rows[:, short], rows[:, :-1])]
    return bool(np.log(misfits[0] / misfits[1]) < _SHORT_LAW / len(rows) + _NEARLY_SHORT)


def _foresight(u: Array, y: Array) -> Array:
    """Granger's test of what an output's past says of an input, beyond the past of all the inputs.

    It gives χ², and the share of the input's innovations that is foreseen, each of shape (inputs, outputs).
    """
    found = np.zeros((2, u.shape[1], y.shape[1]))
    lags = min(_LAGS, len(u) // (_ROWS_A_WEIGHT * u.shape[1]) - 3, 200 // u.shape[1])
    if lags < _LAW_LAGS:
        return found
    # A slow plant's output is itself a long average of the inputs.
    sums = np.cumsum(np.nan_to_num(u), axis=0)
    averages = [sums - np.pad(sums, ((span, 0), (0, 0)))[: len(u)] for span in (2 * lags, 4 * lags, 8 * lags)]
    past = np.column_stack([np.ones(len(u)), *averages, *(_lagged(column, lags) for column in u.T)])
    for output, column in enumerate(y.T):
        rows = _complete(np.hstack([past[:-1], _lagged(column, _LAW_LAGS)[:-1], u[1:]]))
        if len(rows) < _FEWEST_ROWS:
            continue
        news, surprises = np.hsplit(_misfit(*np.hsplit(rows, [past.shape[1]])), [_LAW_LAGS])
        for index, own in enumerate(surprises.T):
            if np.var(own) > _FEWEST_SURPRISES:
                found[:, index, output] = (
                    _chi_squared(news, own),
                    1 - np.var(_misfit(news, own)) / np.var(own),
                )
    return found


def _chi_squared(regressors: Array, target: Array) -> float:
    """The score test that they are unrelated, in the form that a few large moves cannot fool."""
    terms = regressors * target[:, None]
    total = terms.sum(axis=0)
    return float(total @ Cholesky(terms.T @ terms, 1e-9).solve(total))


def _misfit(regressors: Array, target: Array, weights: Array | None = None) -> Array:
    weighted = regressors if weights is None else regressors * weights[:, None]
    return target - regressors @ Cholesky(weighted.T @ regressors).solve(weighted.T @ target)


def _lagged(signal: Array, count: int) -> Array:
    """The signal and its earlier values, a column each; NaN before its start."""
    return sliding_window_view(np.append(np.full(count - 1, np.nan), signal), count)[:, ::-1]


def _complete(rows: Array) -> Array:
    return rows[np.isfinite(rows).all(axis=1)]


def _standard(signals: Array) -> Array:
    signals = signals / np.fmax.reduce(
        np.abs(signals), axis=0, initial=1e-300
    )  # so that no square underflows
    counts = np.count_nonzero(~np.isnan(signals), axis=0)
    centred = signals - np.nansum(signals, axis=0) / counts
    return centred / np.sqrt(np.nansum(centred**2, axis=0) / counts).clip(1e-300)
