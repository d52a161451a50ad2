"""An output that wraps, like an angle or a counter, told from one that the input swings across its range."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..data import Data, as_columns

_LAGS = 4
_STANDARD_ERRORS = 3.0  # by which noise may carry the range past the period
_ROWS_A_WEIGHT = 3
_LOOKED_AT = 50_000  # samples, around the first jump


def require_unwrapped(data: Data) -> None:
    u, edges = as_columns(data.u), np.cumsum([len(record.y) for record in data.records])[:-1]
    for name, y in zip(data.output_names, as_columns(data.y).T, strict=True):
        half_span = np.fmax.reduce(y) / 2 - np.fmin.reduce(y) / 2
        steps = np.diff(y / 2 / half_span, prepend=np.nan)
        steps[edges] = np.nan
        if len(rows := np.flatnonzero(np.abs(steps) > 0.5)):
            near = slice(max(rows[0] - _LOOKED_AT // 2, 0), rows[0] + _LOOKED_AT // 2)
            if _wraps(u[near] / np.abs(u).max(axis=0).clip(1e-300), steps[near]):
                raise ValueError(
                    f"The output {name!r} jumps across its whole range of {2 * half_span:.4g}, first at row {rows[0]}, "
                    "like an angle or a counter that wraps. Unwrap it first, as with np.unwrap(y, period=360)."
                )


def _wraps(u: Array, steps: Array) -> bool:
    """`steps` are the output's, as shares of its range. An ARX model gets the first chance to explain the jumps.

    The size that it leaves to them is the period, which no range can exceed.
    """
    jumps = np.nan_to_num(np.round(steps))
    others = steps - jumps
    if len(steps) <= _LAGS:
        return False
    past = sliding_window_view(np.column_stack([u, others]), _LAGS + 1, axis=0).reshape(len(u) - _LAGS, -1)
    rows = np.column_stack([past[:, :-1], np.ones(len(past)), jumps[_LAGS:], steps[_LAGS:]])
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < _ROWS_A_WEIGHT * rows.shape[1]:
        return False
    terms, ridge = rows[:, :-1], np.append(np.zeros(rows.shape[1] - 2), 1e-6)
    weights = Cholesky(terms.T @ terms + 1e-12 * np.eye(len(ridge)), ridge).solve(terms.T @ rows[:, -1])
    error = np.std(rows[:, -1] - terms @ weights) + 1e-5
    # Unwrapping a relay's output would leave nothing but noise.
    is_signal = np.std(np.cumsum(rows[:, -1] - rows[:, -2])) > _STANDARD_ERRORS * error
    return bool(weights[-1] > 1 - _STANDARD_ERRORS * error > 0.5 and is_signal)
