"""Held-out residuals: each block of the training data, from a fit that did not see it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from .estimate import Estimate
from .experiment import FOLDS, LEAD_IN, Experiment
from .extrapolation import has_products, limited
from .finishing import Part
from .initial_state import restarted
from .noise import WILD
from .output_error import OutputError, iteration_work
from .refinement import refine
from .robust import without_outliers

_STATE_ITERATIONS = 4
_REFIT_ITERATIONS, _REFIT_WORK = 8, 0.06  # from the fit to all blocks; on long data one step is nearly exact
_DRAWS, _FEW_BLOCKS = 32, 10  # random initial states for each block, unless there are many blocks


def validated(part: Part, experiment: Experiment, window: int, robust: bool) -> Array:
    """Held-out residuals of a finished part, run as a user would: each block from the `window` outputs before it.

    If `robust`, outputs far from the part's own run are left out.
    """
    system, free = part.system, part.refitted or ()
    estimate = refine(Estimate.guessed(system, experiment, part.prior), ["states"], [_STATE_ITERATIONS])
    if robust:
        estimate = replace(estimate, experiment=(experiment := without_outliers(experiment, estimate)))
    if has_products(system):
        estimate = replace(estimate, system=system.with_limits(None))  # type: ignore[attr-defined]
    iterations = int(min(max(_REFIT_WORK / iteration_work(estimate), 1), _REFIT_ITERATIONS))
    residuals = np.full(experiment.y.shape, np.nan)
    draws = _DRAWS if sum(map(len, experiment.blocks)) <= _FEW_BLOCKS else 0
    records = list(
        zip(
            experiment.records,
            experiment.blocks,
            *map(experiment.split, (experiment.folds, residuals)),
            strict=True,
        )
    )
    for fold, fitted in enumerate(_refitted(estimate, free, iterations, part.margin)):
        for record, blocks, folds, own in records:
            for start, stop, _ in blocks:
                if (held_out := folds[start:stop] == fold).any():
                    first = max(start - window - system.delay, 0)
                    opening = replace(experiment, records=(record.part(slice(first, start)),))
                    state, levels = replace(part, system=fitted.system).start(opening, draws)
                    y = fitted.system.run(record.u[first:stop], state)[0][start - first :] + levels
                    own[start:stop][held_out] = (y - record.y[start:stop])[held_out]
    return residuals.clip(-WILD, WILD)


def refitted_residuals(estimate: Estimate, free: Collection[str], margin: float) -> Array:
    """Held-out residuals for groups that one step fits, in one run through each record."""
    experiment, residuals = estimate.experiment, np.full(estimate.experiment.y.shape, np.nan)
    for fold, fitted in enumerate(_refitted(estimate, free, 0, margin)):
        residuals[experiment.folds == fold] = restarted(fitted).residuals(experiment)[
            experiment.folds == fold
        ]
    return residuals.clip(-WILD, WILD)


def _refitted(
    estimate: Estimate, free: Collection[str], iterations: int, margin: float
) -> Iterator[Estimate]:
    """Without each fold in turn, and limited as a finished model is."""
    for fold in range(FOLDS):
        others = estimate.experiment.folds != fold
        fitted = replace(estimate, experiment=estimate.experiment.weighted(others))
        yield limited(
            refine(fitted, free, [iterations]) if fitted.experiment.samples else estimate, margin, others
        )


def _by_fold(folds: np.ndarray) -> list[tuple[int, Any]]:
    """Each fold in a stretch, with its samples."""
    if folds[0] == folds[min(1, len(folds) - 1)]:
        return [(folds[0], slice(None))]
    return [(fold, folds == fold) for fold in range(FOLDS)]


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
                for fold, own in _by_fold(folds[record][samples]):
                    part = rows.reshape(samples.stop - samples.start, -1)[own].reshape(-1, rows.shape[1])
                    grams[fold][place] += part.T @ part
        total, pull, steps = (
            grams.sum(axis=0),
            problem.penalty @ (x - problem.anchor),
            np.ones((FOLDS, len(x) + 1)),
        )
        for step, gram in zip(steps, total - grams[:FOLDS], strict=True):
            step[:-1] = -Cholesky(gram[:-1, :-1] + problem.penalty).solve(gram[:-1, -1] + pull)
        for record, ((_, y, weight), found) in enumerate(
            zip(experiment.records, experiment.split(residuals), strict=True)
        ):
            own_steps = steps[:, problem.columns(record)]
            for samples, rows in problem.derivatives(trial, record, problem.free, cuts[record]):
                for fold, own in (
                    _by_fold(folds[record][samples]) if folds[record][samples.start] != LEAD_IN else ()
                ):
                    part = rows[own]
                    outputs = (part.reshape(-1, part.shape[2]) @ own_steps[fold]).reshape(part.shape[:2])
                    errors = np.fmin(outputs - y[samples][own], WILD)
                    found[samples][own] = np.where(weight[samples][own] > 0, errors, np.nan)
    return residuals.clip(-WILD, WILD), total[:-1, :-1] + problem.penalty
