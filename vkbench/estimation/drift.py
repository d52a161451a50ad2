"""A slow change of an output's level that no input explains, such as a sensor's drift.

Left in the data, a slow mode would imitate it and spoil the gain. The signals are averaged over short stretches, so
that all fast dynamics shrink to a few lags. The output is then regressed on those lags, on the inputs' slow responses
and on a polynomial in time. It drifts if that explains much, and slow responses add little to it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..systems.bases import Laguerre

_POINTS, _FEWEST_POINTS = 250, 40  # averages in all; and in a record that can show a drift
_LAGS, _DEGREE = 8, 4
_SLOW_SHARES = (0.04, 0.12, 0.4, 10.0)  # time constants, as shares of the record; the last integrates
_POINTS_A_TERM = 4
_SWEEP_PARTS, _SWEEP = 5, 4.0  # five parts are in order by chance once in 60 times; the factor between them
_EXPLAINS, _ADDS = 2.0, 1.25  # factors on the residual variance


def drift_of(inputs: Sequence[Array], outputs: Sequence[Array]) -> Array:
    """For the records of one output, the drift at every sample, ending at zero; or all zeros."""
    total, none = sum(map(len, outputs)), np.zeros(sum(map(len, outputs)))
    stretch = max(total // (_POINTS * min(len(outputs), 4)), 1)
    long = [k for k, y in enumerate(outputs) if len(y) // stretch >= _FEWEST_POINTS]
    if not long or len(long) < len(outputs) / 2 or any(_sweeps(inputs[k]) for k in long):
        return none
    everything, unit = np.concatenate(inputs), np.nanmax(np.abs(np.concatenate(outputs)))
    middle, reach = (
        everything.max(axis=0) / 2 + everything.min(axis=0) / 2,
        np.ptp(everything / 2, axis=0).clip(1e-300),
    )
    parts = [_regressors((inputs[k] - middle) / reach, outputs[k] / unit, stretch) for k in long]
    y, fast, slow = (np.concatenate([part[k] for part in parts]) for k in range(3))
    trend, known = block_diag(*(part[3] for part in parts)), ~np.isnan(y)
    if known.sum() < _POINTS_A_TERM * (fast.shape[1] + trend.shape[1]) + slow.shape[1]:
        return none

    def fitted(*groups: Array) -> tuple[float, Array]:
        terms = np.hstack(groups)[known]
        weights = Cholesky(terms.T @ terms, 1e-10).solve(terms.T @ y[known])
        return float(np.sum((y[known] - terms @ weights) ** 2) / (len(terms) - len(weights))) + 1e-8 * y[
            known
        ].var(), weights

    with_trend, weights = fitted(trend, fast)
    if fitted(fast)[0] < _EXPLAINS * with_trend or with_trend > _ADDS * fitted(trend, fast, slow)[0]:
        return none
    drifts = [np.zeros(len(y)) for y in outputs]
    for k, own in zip(long, weights[: trend.shape[1]].reshape(len(long), -1), strict=True):
        drifts[k] = unit * _trend(np.arange(len(outputs[k])), len(outputs[k])) @ own
    return np.concatenate(drifts)


def _sweeps(u: Array) -> bool:
    """Whether an input grows steadily livelier or calmer. A nonlinear plant's mean output then follows it."""
    moves = np.diff(u / np.abs(u).max(axis=0).clip(1e-300), axis=0)
    activity = np.array([np.mean(part**2, axis=0) for part in np.array_split(moves, _SWEEP_PARTS)])
    is_steady = np.abs(np.sign(np.diff(activity, axis=0)).sum(axis=0)) == _SWEEP_PARTS - 1
    return bool((is_steady & (activity.max(axis=0) > _SWEEP * activity.min(axis=0))).any())


def _regressors(u: Array, y: Array, stretch: int) -> tuple[Array, Array, Array, Array]:
    count = len(y) // stretch

    def averaged(values: Array) -> Array:
        return values[: count * stretch].reshape(count, stretch, -1).mean(axis=1)

    known = averaged(~np.isnan(y))[:, 0]
    outputs = np.where(known > 0.8, averaged(np.nan_to_num(y))[:, 0] / known.clip(0.1), np.nan)
    powers = averaged(np.hstack([u, u * u]) if u.shape[1] < 3 else u)
    lags = [powers[_LAGS - 1 - lag : count - lag] for lag in range(_LAGS)]
    bases = [Laguerre(float(np.exp(-1 / (share * count))), 1) for share in _SLOW_SHARES]
    slow = np.hstack([basis.filter(column - column.mean()) for basis in bases for column in powers.T])
    trend = _trend((np.arange(count) + 0.5) * stretch - 0.5, len(y))
    return (
        outputs[_LAGS - 1 :],
        np.hstack([*lags, np.ones((len(lags[0]), 1))]),
        slow[_LAGS - 1 :],
        trend[_LAGS - 1 :],
    )


def _trend(times: np.ndarray, length: int) -> Array:
    """Powers of the time that is left."""
    return ((times[:, None] + 1) / length - 1) ** np.arange(1, _DEGREE + 1)
