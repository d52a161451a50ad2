"""Minimum error entropy for models, and telling outliers from the rest."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import count

import numpy as np
import scipy

from ..checks import Array
from .error_entropy import error_centre, huber_then_entropy, robust_scale
from .estimate import Estimate
from .experiment import Experiment
from .refinement import refine

OUTLIER_SCALES = 5.0  # a Gaussian error passes this once in two million samples
_STEPS, _TOLERANCE = 6, 3e-3  # of each pass; a step is a nonlinear fit, so they are few
_SPIKE_SCALES, _SPIKE_WINDOW = 4.0, 7


def minimum_entropy(estimate: Estimate, free: Collection[str], centred: bool = True) -> Estimate:
    """Refit one output by minimum error entropy. The result's experiment lacks the outliers.

    The entropy does not see the intercept, which is set last so that most errors lie around zero.
    """
    experiment = estimate.experiment
    estimate = replace(
        estimate, prior=replace(estimate.prior, coloured=False)
    )  # whitening would smear outliers
    known, turns = ~np.isnan(estimate.residuals()), count()

    def errors_of(fit: Estimate) -> Array:
        return -fit.residuals(experiment)[known]

    def refit(fit: Estimate, weights: Array, shifts: Array) -> Estimate:
        factors, y = np.zeros(known.shape), experiment.y.copy()
        factors[known] = np.sqrt(weights)
        y[known] -= shifts - error_centre(errors_of(fit)) * shifts.any()
        retunes = centred and next(turns) % 3 == 0
        return refine(
            replace(fit, experiment=experiment.with_output(y).weighted(factors)),
            free,
            [1, 2] if retunes else [2],
        )

    estimate = huber_then_entropy(estimate, errors_of, refit, _STEPS, _TOLERANCE)
    if centred:
        estimate = replace(estimate, system=estimate.system.shifted(error_centre(errors_of(estimate))))
    return replace(estimate, experiment=without_outliers(experiment, estimate))


def without_outliers(experiment: Experiment, estimate: Estimate) -> Experiment:
    """The experiment with the outputs that lie far from the estimate's simulation marked as missing."""
    return _without(experiment, estimate.residuals(experiment), OUTLIER_SCALES)


def without_spikes(experiment: Experiment) -> Experiment:
    """A first cleaning that needs no model: outputs far from their neighbours' median are marked as missing."""
    y = np.nan_to_num(experiment.y[:, 0], nan=float(np.nanmedian(experiment.y)))
    local = experiment.y - scipy.ndimage.median_filter(y, _SPIKE_WINDOW, mode="mirror")[:, None]
    # On a smooth signal most samples are their own median, so the scale gets a floor.
    return _without(experiment, local, _SPIKE_SCALES, floor=0.2 * robust_scale(y))


def _without(experiment: Experiment, errors: Array, scales: float, floor: float = 1e-6) -> Experiment:
    known = errors[~np.isnan(errors)]
    far = np.abs(errors - np.median(known)) > scales * max(robust_scale(known), floor)
    y = np.where(far, np.nan, experiment.y)
    return replace(experiment.with_output(y), output_range=np.array([[np.nanmin(y)], [np.nanmax(y)]]))
