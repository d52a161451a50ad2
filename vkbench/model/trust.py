"""How wrong a free run is likely to be, sample by sample. docs/mathematics.md has the formula."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..estimation.experiment import FOLDS
from ..systems.form import Form, Kind
from ..systems.simulation import Simulation
from .contents import Contents
from .equilibrium import integrator_order

_EXTRAPOLATED_SHARE = 0.3  # of what lies beyond the training range, in the input's effect and in the output
_DOUBTFUL_SHARE = 0.8
_DISSENT_FACTOR = 1.5  # the finalists share errors that their distances do not show
_FARTHEST = (
    10.0  # standard deviations of the output: a polynomial that has run away says no more by running further
)
_LARGEST_MISS = 4.0  # the same, for how far the plant is taken to follow it
_LONGEST_VALIDATION = 12_000  # samples
_LARGEST_EXPONENT = 200.0
_WELL_PAST = 3.0  # times the held-out error
_NEGLIGIBLE = 0.02  # of the output's standard deviation: no error below this is worth a warning


class ExtrapolationWarning(UserWarning):
    """The output is likely to be much further off than the model's held-out error says."""


class Panel(NamedTuple):
    """The finalists that have a say in one output's expected error: their weights, and their scaled `outputs`."""

    weights: Array
    outputs: Array


class Run(NamedTuple):
    """A free run in scaled units. `disagreement` is that of a committee's members, and zero for one model."""

    u: Array
    start: Array
    y: Array
    disagreement: Array
    hit_limit: bool
    state: Array

    @classmethod
    def of(cls, model: Contents, u: Array, start: Array) -> Run:
        form = model.ensemble.watched
        simulation, count = Simulation(form, start), len(model.targets)
        signals = simulation.outputs(u, 0, len(u))
        disagreement = signals[:, count:] if signals.shape[1] > count else np.zeros((1, count))
        return cls(
            u, start, signals[:, :count], disagreement, simulation.hit_limit, simulation.state_after(u)
        )


def expected_error(model: Contents, run: Run, panels: Sequence[Panel | None]) -> Array:
    """In scaled units, of shape (samples, outputs). An output without a panel has only its members to disagree."""
    floors = _floors(
        model, [t.findings.training_rmse if not t.findings.held_out_rmse else None for t in model.targets]
    )
    variance = floors**2 * _accumulation(model, len(run.y)) + np.zeros(run.y.shape)
    outside = np.hypot(_held_back(model, run), _beyond(model, run))
    for column, (target, panel) in enumerate(zip(model.targets, panels, strict=True)):
        if panel:  # finalists part where they extrapolate, which must not count twice
            variance[:, column] += np.maximum(outside[:, column], _dissent(panel, run.y[:, column])) ** 2
        else:
            variance[:, column] += outside[:, column] ** 2 + run.disagreement[:, column] ** 2
        for coverage, u in zip(target.findings.coverage, run.u.T, strict=False):
            if coverage.effect and len(u):
                variance[:, column] += coverage.variance(u, floors[column] ** 2 / target.findings.samples)
    return np.sqrt(variance)


def _dissent(panel: Panel, y: Array) -> Array:
    """From the weighted mean of the middle third of the finalists' distances, so that no wild one decides."""
    distances = np.fmin(np.abs(panel.outputs - y[:, None]), _FARTHEST)
    order = np.argsort(distances, axis=1)
    ends = np.cumsum(panel.weights[order] / panel.weights.sum(), axis=1).clip(1 / 3, 2 / 3)
    shares = 3 * np.diff(ends, axis=1, prepend=1 / 3)
    return _DISSENT_FACTOR * (shares * np.take_along_axis(distances, order, axis=1)).sum(axis=1)


def _beyond(model: Contents, run: Run) -> Array:
    """A share of what lies beyond the training range, in the input's effect or in the output."""
    inside = run.u.clip(*model.scaling.inputs(model.input_range))
    by_input = np.zeros(run.y.shape)
    if (inside != run.u)[:, model.used_columns].any():
        by_input = np.abs(run.y - Simulation(model.ensemble.form, run.start).outputs(inside, 0, len(inside)))
    ends = np.array([target.findings.output_range or (-np.inf, np.inf) for target in model.targets]).T
    by_output = np.abs(run.y - run.y.clip(*model.scaling.outputs(ends)))
    # Under feedback an integrator may well be a slow lag, which would stay near the range.
    are_doubtful = [t.findings.closed_loop and integrator_order(model, t) > 0 for t in model.targets]
    shares = np.where(are_doubtful, _DOUBTFUL_SHARE, _EXTRAPOLATED_SHARE)
    return np.maximum(_EXTRAPOLATED_SHARE * by_input, shares * by_output).clip(0, 1e100)


def _accumulation(model: Contents, samples: int) -> Array:
    """The factor by which the squared error grows: an unstable mode's, or an integrator's beyond a held-out block."""
    factors = np.ones((1, len(model.targets)))
    for column, target in enumerate(model.targets):
        part, row = model.parts[target.votes[0].part], target.votes[0].row
        own = np.eye(len(model.targets))[column]
        if target.findings.unstable:
            rate = 2 * np.log(np.abs(part.system.poles).max())
            factors = factors + np.outer(
                np.exp(np.minimum(rate * np.arange(samples), _LARGEST_EXPONENT)).cumsum(), own
            )
        elif len(part.system.integrator_states):
            block = min(target.findings.samples, _LONGEST_VALIDATION) / FOLDS or 1.0
            slow_share = 1 - part.prior.noises[row].innovation_share  # a sensor's white noise does not add up
            factors = factors + np.outer(slow_share * np.arange(samples) / block, own)
    return factors


def _floors(model: Contents, training: list[float | None]) -> Array:
    """The error on data like the training data: the best figure that is known of it."""
    floors = []
    for target, scale, own in zip(model.targets, model.scaling.y_scale.tolist(), training, strict=True):
        noise = model.parts[target.votes[0].part].prior.noises[target.votes[0].row]
        known = target.findings.expected_rmse or target.findings.held_out_rmse or own
        floors.append(known / scale if known else (noise.variance + noise.drift) ** 0.5)
    return np.array(floors)


def _held_back(model: Contents, run: Run) -> Array:
    """How far the limits against divergence keep the output from where the model's equations would take it."""
    if not run.hit_limit:
        return np.zeros((1, run.y.shape[1]))
    free = Simulation(_unlimited(model.ensemble.form), run.start).outputs(run.u, 0, len(run.u))
    return np.fmin(np.abs(free - run.y), _LARGEST_MISS)


def _unlimited(form: Form) -> Form:
    values = form.values.copy()
    for op in form.operations():
        if op.kind == Kind.POLYNOMIAL:
            values[op.value + op.values :][: 2 * op.sources] = np.repeat([-np.inf, np.inf], op.sources)
        elif op.kind == Kind.LIMIT and not op.a:
            values[op.value : op.value + 2] += -_FARTHEST, _FARTHEST
    return replace(form, values=values)


def excess(model: Contents, inputs: Array) -> tuple[float, float]:
    """The share of samples beyond the training range, and the furthest distance as a share of that range."""
    beyond, furthest = np.zeros(len(inputs), dtype=bool), 0.0
    for column in model.used_columns if len(inputs) else ():
        values, (low, high) = inputs[:, column], model.input_range[:, column].tolist()
        if (distance := max(low - float(values.min()), float(values.max()) - high)) > 0:
            beyond |= (values < low) | (values > high)
            furthest = max(furthest, distance / (high - low))
    return int(np.count_nonzero(beyond)) / max(len(inputs), 1), furthest


def warn_if_doubtful(model: Contents, inputs: Array, run: Run, stacklevel: int) -> None:
    if model.is_unstable:
        warnings.warn(_divergence(model), ExtrapolationWarning, stacklevel=stacklevel + 1)
    elif doubt := _new_amplitudes(model, inputs) or _large_error(model, run):
        warnings.warn(f"{doubt} See model.expected_error.", ExtrapolationWarning, stacklevel=stacklevel + 1)


def warn_if_far_beyond(model: Contents, inputs: Array) -> None:
    """For an export that steps a sample at a time. The text never changes, so it is shown once."""
    if _new_amplitudes(model, inputs):
        warnings.warn(
            "An input lies beyond the training range, so the output is an extrapolation.",
            ExtrapolationWarning,
            stacklevel=2,
        )


def _divergence(model: Contents) -> str:
    radius = float(np.abs(model.ensemble.poles).max())
    return (
        f"This free run diverges, since the model is unstable: it has a pole of size {radius:.4g}, so any error "
        f"doubles every {np.log(2) / np.log(radius):.3g} samples. Only a controller holds such a plant. Use "
        "model.predict, or close the loop around model.to_control()."
    )


def _new_amplitudes(model: Contents, inputs: Array) -> str | None:
    share, furthest = excess(model, inputs)
    # Fresh data of the same kind strays a little past the range, which is no cause for alarm.
    if furthest > 0.5 or (share > 0.05 and furthest > 0.1):
        return (
            f"{100 * share:.3g}% of the input samples lie beyond the training range, by up to "
            f"{100 * furthest:.3g}% of that range. The output there is an extrapolation."
        )
    return None


def _large_error(model: Contents, run: Run) -> str | None:
    if not len(run.y) or not (run.hit_limit or run.disagreement.any()):
        return None
    bearable = np.maximum(_WELL_PAST * _floors(model, [None] * len(model.targets)), _NEGLIGIBLE)
    causes = {
        "the committee's members disagree": run.disagreement,
        "the model is held at the limits of what it saw in training": _held_back(model, run),
    }
    for cause, errors in causes.items():
        rms = np.sqrt(np.einsum("to,to->o", errors, errors) / len(errors))
        if (rms > bearable).any():
            worst = int((rms / bearable).argmax())
            error = rms[worst] * model.scaling.y_scale[worst]
            return f"On this input {cause}: {model.output_names[worst]} may be off by about {error:.2g}."
    return None
