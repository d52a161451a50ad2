"""From a linear model that was fitted by prediction error to a finalist, or to a model that is unstable."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..data import Data, as_columns
from ..estimation.autoregression import chosen_stages
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.finishing import Part
from ..estimation.noise import Noise
from ..estimation.prediction_error import Polynomials
from ..estimation.prior import Prior, StateSpread
from ..estimation.refinement import refine
from ..model import Model
from ..model.findings import Findings
from ..model.training import scored_on
from ..systems.channels import Channel
from ..systems.predictor import Predictor
from ..systems.state_space import StateSpace
from ..systems.system import Structure
from ..systems.weights import Integrator
from . import settings
from .candidate import Candidate
from .choices import Choices
from .fitter import Fitter
from .orders import Linear

_WIDE = 3.0  # the spread of an unstable model's states, which are about as large as its scaled output


def state_space(model: Polynomials, choices: Choices) -> StateSpace:
    """In the observer form, whose first state is the output, or its change if it integrates."""
    orders, (f, b, offset, *_) = model.orders, model.parts
    size = max(orders.poles, orders.taps)
    a, drive = np.eye(size, k=1), np.zeros((size, len(orders.lags) + 1))
    a[: len(f), 0], drive[: orders.taps, :-1], drive[0, -1] = -f, b.reshape(-1, orders.taps).T, offset[0]
    channels = tuple(Channel(source, None, lag - 1) for source, lag in enumerate(orders.lags))
    return replace(
        StateSpace.linear(channels, [a], drive, np.eye(1, size + 1)),
        integrators=(Integrator(int(orders.integrates)),),
        kind=Structure.LINEAR if choices.wants("linear") else Structure.STATE_SPACE,
    )


def candidate_of(fitter: Fitter, model: Polynomials, experiment: Experiment) -> Candidate:
    """Only its initial states are fitted, since a free run would draw the rest towards the controller's inverse."""
    estimate = Estimate.guessed(state_space(model, fitter.choices), experiment)
    estimate = refine(estimate, ["states"], settings.STATE_ROUNDS)
    prior = replace(estimate.prior.with_noise_of(estimate.residuals()), coloured=True)
    return replace(
        fitter.assess(replace(estimate, prior=prior), ["states"], settings.STATE_ROUNDS),
        parameters=len(model.x),
    )


def unstable_model(data: Data, linear: Linear, choices: Choices) -> Model:
    """Of the one output of `data`."""
    model, whole = linear.model, Experiment.of(data)
    if not choices.allows(system := state_space(model, choices)):
        raise ValueError(
            f"{data.output_name} is unstable without its controller, and only a linear model of identify's own choice "
            "can be. Leave out structure, basis, size and degree."
        )
    rest, states = system.steady_state(whole.rest), np.eye(system.form.state_size, len(system.form.states))
    prior = Prior(np.empty(0), noises=(Noise(model.variance),))
    y = as_columns(data.y)
    findings = Findings(
        data.label,
        whole.samples,
        "identify",
        notes=("The model is unstable, so it is judged by prediction: its errors are one step ahead.",),
        output_range=(float(np.nanmin(y)), float(np.nanmax(y))),
        searched=True,
        closed_loop=True,
        unstable=True,
        predictor=_predictor(linear),
    )
    part = Part(system, rest, StateSpread(rest, _WIDE * states), prior, ())
    unstable = scored_on(Model.of(part, whole, data, findings), data, lazily=False)
    error, spread = unstable.validate(data).rmse, float(whole.scaling.y_scale[0])
    return unstable.with_findings(held_out_rmse=error, linear_held_out_rmse=error, mean_held_out_rmse=spread)


def _predictor(linear: Linear) -> Predictor:
    """The model's equation, filtered by the autoregression that whitens what it leaves."""
    model, stages = linear.model, chosen_stages(linear.problem.equation_errors(linear.model))[0]
    whitening = np.array(stages[-1].polynomial if stages else [1.0])
    feedback = np.zeros(model.numerators.shape[1])
    feedback[: len(model.denominator)] = -model.denominator
    weights = np.array([np.convolve(whitening, row) for row in (*model.numerators, feedback)]).T
    weights[0, -1] = model.offset * whitening.sum()
    return Predictor((), tuple(range(len(model.numerators))), tuple(weights[::-1].ravel().tolist()), 1.0)
