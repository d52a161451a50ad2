"""The findings that take a run over the training data."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from .model import Model
from .prediction import predictor_for, steps_for
from .score import score_of_runs


def _middle_half(u: Array) -> tuple[float, ...]:
    """Each input's mean without its highest and lowest quarter: a start-up hardly moves that."""
    ordered = np.sort(u, axis=0)
    middle = ordered[len(u) // 4 : len(u) - len(u) // 4]
    return tuple((middle / len(middle)).sum(axis=0).tolist())


def scored_on(model: Model, train: Data, lazily: bool, **others: Any) -> Model:
    """With each output's training error, predictor and working point in its findings, now or when first asked for.

    `others` has a function for each further finding.
    """
    runs = cache(lambda: model.simulate_records(train))
    score = cache(
        lambda: score_of_runs(model, train, runs(), model.warmup_for(train), steps_for(model, None))
    )
    working_point = cache(lambda: _middle_half(as_columns(train.u)))
    targets = []
    for column, target in enumerate(model.targets):
        results: dict[str, Any] = others | {
            "training_rmse": lambda name=target.name: score().outputs[name].rmse,
            "working_point": working_point,
        }
        if not target.findings.unstable:
            results["predictor"] = lambda own=column: predictor_for(model, own, train, runs())
        results = results if lazily else {name: result() for name, result in results.items()}
        targets.append(replace(target, findings=replace(target.findings, **results)))
    return replace(model, targets=tuple(targets))
