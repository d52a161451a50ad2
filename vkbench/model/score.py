"""Free-run error figures."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import norm

from ..checks import Array


@dataclass(frozen=True, repr=False)
class Score:
    """The free-run error over all records, in the output's units; `records` has each one's own.

    `fit` is 100 (1 - |y - simulated| / |y - mean|), in percent: 100 is exact and 0 no better than the mean.
    `beyond_range` is the share of input samples outside the training range.
    """

    rmse: float
    fit: float
    samples: int
    beyond_range: float
    records: tuple[Score, ...] = ()

    @property
    def mse(self) -> float:
        return self.rmse * self.rmse

    def __repr__(self) -> str:
        figures = f"RMSE {self.rmse:.4g}, MSE {self.mse:.4g}, fit {self.fit:.1f}%"
        beyond = f"; {100 * self.beyond_range:.2g}% of the input beyond the training range"
        return f"<free-run {figures} on {self.samples:,} samples{beyond if self.beyond_range else ''}>"


def score_of(measured: Sequence[Array], simulated: Sequence[Array], beyond: Sequence[float]) -> Score:
    records = tuple(map(_score, measured, simulated, beyond))
    if not any(record.samples for record in records):
        raise ValueError("No output is left to score: all are missing or inside the warmup.")
    share = float(np.average(beyond, weights=[len(y) for y in measured]))
    return replace(_score(np.concatenate(measured), np.concatenate(simulated), share), records=records)


def _score(measured: Array, simulated: Array, beyond: float) -> Score:
    known = ~np.isnan(measured)
    y = measured[known]
    if not len(y):
        return Score(math.nan, math.nan, 0, beyond)
    error, spread = (
        float(norm(values, check_finite=False)) for values in (y - simulated[known], y - y.mean())
    )
    return Score(
        error / math.sqrt(len(y)), 100 * (1 - error / spread) if spread else math.nan, len(y), beyond
    )
