"""The findings that take a run over the training data."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from ..estimation.noise import WILD
from .coverage import Coverage
from .model import Model
from .prediction import predictor_for, steps_for
from .score import score_of_runs

_EFFECT_SAMPLES = 5000


def _middle_half(u: Array) -> tuple[float, ...]:
    """Each input's mean without its highest and lowest quarter: a start-up hardly moves that."""
    ordered = np.sort(u, axis=0)
    middle = ordered[len(u) // 4 : len(u) - len(u) // 4]
    return tuple((middle / len(middle)).sum(axis=0).tolist())


def _coverages(model: Model, train: Data) -> list[tuple[Coverage, ...]]:
    """For each output and input. An input's effect is what holding it at its mean changes, as a share of all."""
    u = model.scaling.inputs(as_columns(train.u))
    effects = np.zeros((u.shape[1], len(model.targets)))
    if len(model.used_columns) == 1:
        effects[model.used_columns] = 1.0
    else:
        part = u[:_EFFECT_SAMPLES]
        whole = model.ensemble.run(part, model.rest_state)[0]
        for column in model.used_columns:
            held = np.where(np.arange(u.shape[1]) == column, part.mean(axis=0), part)
            effects[column] = (
                (model.ensemble.run(held, model.rest_state)[0] - whole).clip(-WILD, WILD).std(axis=0)
            )
        effects /= np.linalg.norm(effects, axis=0).clip(1e-300)
    found = [Coverage.of(column, 0.0) for column in u.T]
    return [
        tuple(replace(c, effect=e) for c, e in zip(found, own, strict=True)) for own in effects.T.tolist()
    ]


def scored_on(model: Model, train: Data, lazily: bool, **others: Any) -> Model:
    """With the training error, predictor, working point and coverage in its findings, now or when first asked for.

    `others` has a function for each further finding.
    """
    runs = cache(lambda: model.simulate_records(train))
    score = cache(
        lambda: score_of_runs(model, train, runs(), model.warmup_for(train), steps_for(model, None))
    )
    working_point = cache(lambda: _middle_half(as_columns(train.u)))
    coverages = cache(lambda: _coverages(model, train))
    targets = []
    for column, target in enumerate(model.targets):
        results: dict[str, Any] = others | {
            "training_rmse": lambda name=target.name: score().outputs[name].rmse,
            "working_point": working_point,
        }
        if not target.findings.unstable:
            results["coverage"] = lambda own=column: coverages()[own]
            results["predictor"] = lambda own=column: predictor_for(model, own, train, runs())
        results = results if lazily else {name: result() for name, result in results.items()}
        targets.append(replace(target, findings=replace(target.findings, **results)))
    return replace(model, targets=tuple(targets))
