"""A model's outputs as predicted from the measurements some steps earlier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import limits
from ..checks import Array, whole_number
from ..data import Data, as_columns
from ..estimation.prediction import fitted_predictor
from ..systems.predictor import Observer, Predictor
from .contents import Contents


def require_steps(steps: int) -> int:
    return whole_number("steps", steps, 1, limits.MAX_STEPS)


def steps_for(model: Contents, steps: int | None) -> int | None:
    """How far ahead a score looks: by default None, for a free run, but one step if that would diverge."""
    return require_steps(steps) if steps is not None else 1 if model.is_unstable else None


def predictors(model: Contents) -> list[Predictor]:
    """One for each output. A model that has stored none has only its leader's noise model to go by."""
    noises = (model.parts[t.votes[0].part].prior.noises[t.votes[0].row] for t in model.targets)
    return [
        target.findings.predictor or Predictor((-noise.correlation, noise.a2))
        for target, noise in zip(model.targets, noises, strict=True)
    ]


def observers(model: Contents, **changes: Any) -> list[Observer]:
    pairs = zip(predictors(model), model.targets, strict=True)
    return [Observer(replace(predictor, **changes), target.findings.unstable) for predictor, target in pairs]


def predictor_for(model: Contents, column: int, train: Data, runs: Sequence[Array]) -> Predictor:
    """That of one output, from the model's free `runs` over the training records."""
    scaling, target = model.scaling.of_outputs([column]), model.targets[column]
    records = [
        (scaling.inputs(u), *(scaling.outputs(as_columns(own)[:, column]) for own in (y, run)))
        for (u, y), run in zip(train.records, runs, strict=True)
    ]
    inputs = model.outputs[target.name].used_columns
    return fitted_predictor(records, inputs, is_direct=not target.findings.closed_loop)  # type: ignore[arg-type]


def corrected(own: Sequence[Observer], u: Array, y: Array, run: Array, steps: int) -> Array:
    """The free `run` as the measurements `y` correct it; all are scaled, with a column for each signal."""
    return np.column_stack(
        [observer.predictions(u, y[:, k], run[:, k], steps) for k, observer in enumerate(own)]
    )
