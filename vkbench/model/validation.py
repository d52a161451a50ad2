"""A model's error on the parts of its training data that were held out in turn."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compiled import spread
from ..data import Data, as_columns
from ..estimation.arrangement import Validation, arranged
from ..estimation.disturbance import undisturbed
from ..estimation.experiment import LEAD_IN, Experiment, scaled_records
from ..estimation.finishing import Part
from ..estimation.prediction import held_out_errors
from ..estimation.regression import Regression
from ..estimation.validation import validated
from ..systems.ensemble import blended
from ..systems.series import Series
from .contents import Contents
from .prediction import predictors
from .score import Score, score_of

_SAMPLES = 24_000  # of a model that `identify` did not make


def validation_score(model: Contents, data: Data) -> Score:
    data, plan = undisturbed(data, [t.findings.disturbance for t in model.targets]), model.findings.validation
    if model.is_unstable:
        return _one_step_score(model, data)
    output_range = model.scaling.outputs(np.array([f.reduce(as_columns(data.y)) for f in (np.fmin, np.fmax)]))
    experiment = Experiment(
        scaled_records(data, model.scaling), model.scaling, model.rest, model.input_range, output_range
    )
    if all(part.refitted is None for part in model.parts):
        experiment = replace(experiment, shortest_lead_in=model.ensemble.delay)
    else:
        plan = plan or Validation(_SAMPLES, model.warmup, model.warmup - model.ensemble.delay)
        experiment = plan.of(arranged(experiment))
    owners = {
        vote.part: (column, vote.row) for column, target in enumerate(model.targets) for vote in target.votes
    }

    def residuals_of(index: int) -> Array:
        part, (column, row) = model.parts[index], owners[index]
        if part.refitted is None or not plan:
            return _regression_residuals(part, experiment.of_outputs([column]))
        return validated(
            part,
            seen_by(part, experiment, column, row),
            plan.window,
            model.findings.robust,
        )

    found = spread(residuals_of, range(len(model.parts)))
    columns = [
        blended(
            np.column_stack([found[vote.part][:, vote.row] for vote in target.votes]),
            [v.weight for v in target.votes],
        )
        for target in model.targets
    ]
    return _scored(model, experiment, np.column_stack(columns))


def _one_step_score(model: Contents, data: Data) -> Score:
    """An unstable model has no free run, so the ARX models of its predictors take its place."""
    experiment = Experiment.bare(scaled_records(data, model.scaling), model.rest)
    pairs = enumerate(predictors(model))
    return _scored(
        model,
        experiment,
        np.column_stack([held_out_errors(p, experiment.of_outputs([k])) for k, p in pairs]),
        1,
    )


def _scored(model: Contents, experiment: Experiment, residuals: Array, steps: int | None = None) -> Score:
    measured = model.scaling.unscaled_outputs(np.where(np.isnan(residuals), np.nan, experiment.y))
    records = experiment.split(measured), experiment.split(measured + residuals * model.scaling.y_scale)
    return score_of(model.output_names, *records, [0.0] * len(experiment.records), steps)


def seen_by(part: Part, experiment: Experiment, column: int, row: int) -> Experiment:
    """The outputs that a part has rows for. If the model has only one of them, the others are missing."""
    rows = len(part.prior.noises)
    if rows == experiment.n_outputs:
        return experiment
    own = experiment.of_outputs([column] * rows)
    return own if rows == 1 else own.with_output(np.where(np.arange(rows) == row, own.y, np.nan))


def _regression_residuals(part: Part, experiment: Experiment) -> Array:
    assert isinstance(system := part.system, Series)
    regression = Regression(experiment, system.channels, system.monomials, plain=False)
    residuals = np.full(experiment.y.shape, np.nan)
    residuals[experiment.folds != LEAD_IN, 0] = regression.held_out_residuals(regression.tuned_strength()[0])
    return np.where(np.isnan(experiment.y), np.nan, residuals)
