"""A model's predictor, from its free run over the training records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import qr, solve_triangular

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..systems.predictor import Observer, Predictor
from .autoregression import chosen_stages
from .experiment import FOLDS, LEAD_IN, Experiment

_MOST_LAGS = 10  # a longer ARX model would still be filling its lags when a score begins
_MOST_SAMPLES = 30_000
_ROWS_A_WEIGHT, _MOST_WEIGHTS = 4, 220
_RIDGE = 1e-10  # of a scaled signal


def fitted_predictor(
    records: Sequence[tuple[Array, Array, Array]], inputs: Sequence[int], is_direct: bool
) -> Predictor:
    """From the scaled (u, y, free run) of each record. Only if `is_direct` may u(t) help to predict y(t)."""
    each = max(_MOST_SAMPLES // len(records), 100 * _MOST_LAGS)
    # A gap keeps the records apart.
    u, y, run = (
        np.concatenate([np.insert(record[k][:each], 0, gap, axis=0) for record in records])[
            : 2 * _MOST_SAMPLES
        ]
        for k, gap in enumerate((0.0, np.nan, 0.0))
    )
    reflections = tuple(stage.reflection for stage in chosen_stages(y - run)[0])
    arx = least_squares_arx(np.column_stack([u[:, inputs], y]), is_direct)
    predictor = Predictor(reflections, tuple(inputs), tuple(arx.ravel().tolist()))
    corrected, plain, say = Observer(predictor, is_unstable=False).opinions(u, y, run)
    gap = np.where(np.isnan(y), 0.0, say * (plain - corrected))
    share = float(gap @ np.nan_to_num(y - corrected)) / (float(gap @ gap) or 1.0)
    return replace(predictor, share=min(max(share, 0.0), 1.0) if math.isfinite(share) else 0.0)


def least_squares_arx(signals: Array, is_direct: bool) -> Array:
    """The weights of `Predictor.arx` for the last of `signals`, with as many lags as Akaike's criterion picks."""
    width, known = signals.shape[1], ~np.isnan(signals[:, -1])
    for lags in range(min(_MOST_LAGS, _MOST_WEIGHTS // width, len(signals) - 1), -1, -1):
        usable = np.convolve(known, np.ones(lags + 1), "valid") > lags
        if usable.sum() >= _ROWS_A_WEIGHT * (lags + 1) * width:
            break
    # The newest first, so that each order's regression is a leading block.
    rows = sliding_window_view(signals[::-1].ravel(), (lags + 1) * width)[::width][usable[::-1]]
    y, rows[:, width - 1] = rows[:, width - 1].copy(), 1.0
    rows[:, : width - 1] *= is_direct
    # An oversampled signal's lags are too nearly alike for a Gram matrix.
    ridge = _RIDGE * np.sqrt(len(y) + 1) * np.eye(rows.shape[1] + 1)
    factor = qr(np.vstack([np.column_stack([rows, y]), ridge]), mode="r")[0][: len(ridge)]
    misfits, counts = np.cumsum(factor[::-1, -1] ** 2)[::-1], np.arange(width, rows.shape[1] + 1, width)
    count = counts[np.argmin(len(y) * np.log(misfits[counts]) + 2 * counts)]
    return solve_triangular(factor[:count, :count], factor[:count, -1]).reshape(-1, width)[::-1]


def held_out_errors(predictor: Predictor, experiment: Experiment) -> Array:
    """One step ahead, in each block, of the ARX model with its weights fitted again to the other blocks."""
    signals, arx = (
        np.column_stack([experiment.u[list(predictor.inputs)].T, experiment.y]),
        np.array(predictor.arx),
    )
    padded = np.append(np.zeros(len(arx) - signals.shape[1]), signals)
    windows = sliding_window_view(padded, len(arx))[:: signals.shape[1]]
    places = np.flatnonzero((experiment.ages >= predictor.lags) & (experiment.folds != LEAD_IN))
    places = places[:: len(places) // _MOST_SAMPLES + 1]
    rows = np.column_stack(
        [windows[places][:, np.flatnonzero(arx[:-1])], np.ones(len(places)), signals[places, -1]]
    )
    is_known, errors = np.isfinite(rows).all(axis=1), np.full(len(signals), np.nan)
    for fold in range(FOLDS):
        is_held_out = experiment.folds[places] == fold
        gram = (others := rows[is_known & ~is_held_out]).T @ others
        weights = np.append(Cholesky(gram[:-1, :-1]).solve(gram[:-1, -1]), -1.0)
        errors[places[is_held_out]] = rows[is_held_out] @ weights
    return errors
