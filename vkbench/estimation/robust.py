"""Minimum error entropy for models, and telling outliers from the rest."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from ..checks import Array
from .error_entropy import error_centre, huber_weights, kernel_width, reweighted, robust_scale
from .estimate import Estimate
from .experiment import Experiment
from .refinement import refine

OUTLIER_SCALES = 5.0  # a Gaussian error passes this once in two million samples
_HUBER_STEPS, _ENTROPY_STEPS = 6, 12


def minimum_entropy(estimate: Estimate, free: Collection[str], centred: bool = True) -> Estimate:
    """Refit by minimum error entropy, from Huber's fit. The result's experiment lacks the outliers.

    Each step is weighted least squares on a shifted target, whose fixed point is that of the entropy.
    The entropy does not see the intercept, which is set last so that most errors lie around zero.
    """
    experiment = estimate.experiment
    estimate = replace(
        estimate, prior=replace(estimate.prior, coloured=False)
    )  # whitening would smear outliers
    for step in range(_HUBER_STEPS + _ENTROPY_STEPS):
        errors = -estimate.residuals(experiment)
        known = ~np.isnan(errors)
        weights, shift, width = np.zeros(len(errors)), np.zeros(len(errors)), kernel_width(errors[known])
        if width < 1e-9:
            break
        if step < _HUBER_STEPS:
            weights[known] = huber_weights(errors[known])
        else:
            weights[known], shift[known] = reweighted(errors[known], width)
            shift[known] -= error_centre(errors[known])
        weighted = experiment.with_output(experiment.y - shift).weighted(np.sqrt(weights * (weights > 1e-4)))
        estimate = refine(
            replace(estimate, experiment=weighted), free, [1, 2] if centred and step % 3 == 0 else [2]
        )
        if step > _HUBER_STEPS and np.nanstd(errors + estimate.residuals(experiment)) < 1e-3 * width:
            break
    if centred:
        errors = -estimate.residuals(experiment)
        estimate = replace(estimate, system=estimate.system.shifted(error_centre(errors[~np.isnan(errors)])))
    return replace(estimate, experiment=without_outliers(experiment, estimate))


def without_outliers(experiment: Experiment, estimate: Estimate) -> Experiment:
    """The experiment with the outputs that lie far from the estimate's simulation marked as missing."""
    return _without(experiment, estimate.residuals(experiment), OUTLIER_SCALES)


def without_spikes(experiment: Experiment) -> Experiment:
    """A first cleaning that needs no model: outputs far from their neighbours' median are marked as missing."""
    y = np.nan_to_num(experiment.y, nan=float(np.nanmedian(experiment.y)))
    local = experiment.y - median_filter(y, 7, mode="mirror")
    # On a smooth signal most samples are their own median, so the scale gets a floor.
    return _without(experiment, local, 4.0, floor=0.2 * robust_scale(y))


def _without(experiment: Experiment, errors: Array, scales: float, floor: float = 1e-6) -> Experiment:
    known = errors[~np.isnan(errors)]
    far = np.abs(errors - np.median(known)) > scales * max(robust_scale(known), floor)
    y = np.where(far, np.nan, experiment.y)
    return replace(experiment.with_output(y), output_range=(float(np.nanmin(y)), float(np.nanmax(y))))
