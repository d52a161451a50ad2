"""Held-out residuals: each block of the training data, from a fit that did not see it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..cholesky import Cholesky
from .estimate import Estimate
from .experiment import FOLDS, LEAD_IN, Experiment
from .extrapolation import limited
from .initial_state import restarted
from .noise import WILD
from .output_error import OutputError
from .refinement import refine


def held_out_residuals(experiment: Experiment, fitted_without: Callable[[np.ndarray], Estimate]) -> Array:
    """The free-run residuals on each fold of the estimate that was `fitted_without` those samples."""
    residuals = np.full(experiment.y.shape, np.nan)
    for fold in range(FOLDS):
        held_out = experiment.folds == fold
        residuals[held_out] = fitted_without(held_out).residuals(experiment)[held_out]
    return residuals.clip(-WILD, WILD)


def refitted_residuals(estimate: Estimate, free: Collection[str], iterations: int, margin: float) -> Array:
    """With the `free` groups fitted again for each fold, and limited as a finished model is."""

    def fitted_without(held_out: np.ndarray) -> Estimate:
        others = replace(estimate, experiment=estimate.experiment.weighted(~held_out))
        return limited(restarted(refine(others, free, [iterations])), margin, ~held_out)

    return held_out_residuals(estimate.experiment, fitted_without)


def linearised_residuals(problem: OutputError, x: Array) -> tuple[Array, Array]:
    """The same to first order, for one Gauss-Newton step on the other folds; and J'J with the prior.

    It costs two passes over the data, where fitting again costs dozens.
    """
    trial, experiment = problem.at(x), problem.estimate.experiment
    folds, residuals = experiment.split(experiment.folds), np.full(experiment.y.shape, np.nan)
    cuts = [[stop for _, stop, _ in blocks] for blocks in experiment.blocks]
    grams = np.zeros((FOLDS + 1, len(x) + 1, len(x) + 1))
    with np.errstate(all="ignore"):
        for record in range(len(folds)):
            place = np.ix_(*[problem.columns(record)] * 2) if len(folds) > 1 else ...
            for samples, rows in problem.rows(trial, record, problem.free, cuts[record]):
                grams[folds[record][samples.start]][place] += rows.T @ rows
        total, pull, steps = (
            grams.sum(axis=0),
            problem.penalty @ (x - problem.anchor),
            np.ones((FOLDS, len(x) + 1)),
        )
        for step, gram in zip(steps, total - grams[:FOLDS], strict=True):
            step[:-1] = -Cholesky(gram[:-1, :-1] + problem.penalty).solve(gram[:-1, -1] + pull)
        for record, ((_, y, weight), own) in enumerate(
            zip(experiment.records, experiment.split(residuals), strict=True)
        ):
            own_steps = steps[:, problem.columns(record)]
            for samples, rows in problem.derivatives(trial, record, problem.free, cuts[record]):
                if (fold := folds[record][samples.start]) != LEAD_IN:
                    outputs = (rows.reshape(-1, rows.shape[2]) @ own_steps[fold]).reshape(len(rows), -1)
                    np.fmin(outputs - y[samples], WILD, out=own[samples], where=weight[samples] > 0)
    return residuals.clip(-WILD, WILD), total[:-1, :-1] + problem.penalty
