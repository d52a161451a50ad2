"""Error figures, in free run or some steps ahead."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import norm

from ..checks import Array
from ..data import Data, as_columns
from .contents import Contents
from .trust import excess


@dataclass(frozen=True, repr=False)
class Score:
    """The error over all records, in the output's units; `records` and `outputs` have each one's own.

    It is that of predictions so many `steps` ahead, or with None of a free run.
    `fit` is 100 (1 - |y - simulated| / |y - mean|), in percent: 100 is exact and 0 no better than the mean.
    `beyond_range` is the share of input samples outside the training range. Of several outputs, `fit` is the mean
    of theirs, and `rmse` pools them, which has a meaning only if they share a unit.
    """

    rmse: float
    fit: float
    samples: int
    beyond_range: float
    records: tuple[Score, ...] = ()
    outputs: dict[str, Score] = field(default_factory=dict, hash=False)
    steps: int | None = None

    @property
    def mse(self) -> float:
        return self.rmse * self.rmse

    @property
    def kind(self) -> str:
        """For a label: "free-run", "one-step" or such as "5-step"."""
        return kind_of(self.steps)

    def __repr__(self) -> str:
        if len(self.outputs) > 1:
            return "\n".join(f"{name}: {score!r}" for name, score in self.outputs.items())
        figures = f"RMSE {self.rmse:.4g}, MSE {self.mse:.4g}, fit {self.fit:.1f}%"
        beyond = f"; {100 * self.beyond_range:.2g}% of the input beyond the training range"
        return f"<{self.kind} {figures} on {self.samples:,} samples{beyond if self.beyond_range else ''}>"


def kind_of(steps: int | None) -> str:
    return "free-run" if steps is None else "one-step" if steps == 1 else f"{steps}-step"


def run_name(steps: int | None) -> str:
    return "free run" if steps is None else f"{kind_of(steps)} prediction"


def score_of(
    names: Sequence[str],
    measured: Sequence[Array],
    simulated: Sequence[Array],
    beyond: Sequence[float],
    steps: int | None = None,
) -> Score:
    """From the measured and the simulated outputs of each record."""
    measured, simulated = ([as_columns(y) for y in records] for records in (measured, simulated))
    if all(np.isnan(y).all() for y in measured):
        raise ValueError("No output is left to score: all are missing or inside the warmup.")
    records = [_pooled(names, *record, steps) for record in zip(measured, simulated, beyond, strict=True)]
    share = float(np.average(beyond, weights=[len(y) for y in measured]))
    whole = (
        records[0]
        if len(records) == 1
        else _pooled(names, np.vstack(measured), np.vstack(simulated), share, steps)
    )
    outputs = {
        n: replace(own, records=tuple(r.outputs[n] for r in records)) for n, own in whole.outputs.items()
    }
    return replace(whole, records=tuple(records), outputs=outputs)


def score_of_runs(
    model: Contents, data: Data, simulated: list[Array], warmup: int, steps: int | None
) -> Score:
    return score_of(
        model.output_names,
        [y[warmup:] for _, y in data.records],
        [y[warmup:] for y in simulated],
        [excess(model, u)[0] for u, _ in data.records],
        steps,
    )


def _pooled(
    names: Sequence[str], measured: Array, simulated: Array, beyond: float, steps: int | None
) -> Score:
    outputs = {
        name: _score(y, run, beyond, steps)
        for name, y, run in zip(names, measured.T, simulated.T, strict=True)
    }
    scored = [score for score in outputs.values() if score.samples]
    if len(scored) < 2:
        return replace(scored[0] if scored else outputs[names[0]], outputs=outputs)
    samples = sum(score.samples for score in scored)
    rmse = math.hypot(*(score.rmse * math.sqrt(score.samples / samples) for score in scored))
    return Score(
        rmse, sum(score.fit for score in scored) / len(scored), samples, beyond, outputs=outputs, steps=steps
    )


def _score(measured: Array, simulated: Array, beyond: float, steps: int | None) -> Score:
    known = ~np.isnan(measured)
    y = measured[known]
    if not len(y):
        return Score(math.nan, math.nan, 0, beyond, steps=steps)
    error, spread = (
        float(norm(values, check_finite=False)) for values in (y - simulated[known], y - y.mean())
    )
    return Score(
        error / math.sqrt(len(y)),
        100 * (1 - error / spread) if spread else math.nan,
        len(y),
        beyond,
        steps=steps,
    )
