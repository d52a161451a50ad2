"""First estimates of the models that are not linear in all their parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..systems.channels import STATIC_MAP, Channel
from ..systems.curves import Limit
from ..systems.monomials import Monomials, all_monomials
from ..systems.series import Series
from ..systems.simulation import run
from .estimate import Estimate
from .experiment import Experiment
from .output_error import GROUPS
from .refinement import refine
from .reshaping import with_channels

_MOST_QUADRATIC_STATES = 20
FEEDBACK_MARGIN = 0.5  # of the output's range, on either side


def filtered(experiment: Experiment, channels: Sequence[Channel], y: Array | None = None) -> Array:
    """x for every sample, shape (functions, samples). A feedback channel filters `y` rather than a model's output."""
    direct = [
        replace(c, source=c.source % (experiment.n_inputs + 1)) for c in channels if c.source != STATIC_MAP
    ]
    bank, parts = Series.of(direct, Monomials([], sum(channel.size for channel in direct))), []
    outputs = experiment.split(np.zeros(experiment.length) if y is None else y)
    for record, output in zip(experiment.records, outputs, strict=True):
        signals = np.column_stack([record.u, output])
        parts.append(run(bank.form.observing("x"), signals, bank.steady_state(signals[0]))[0])
    return np.ascontiguousarray(np.concatenate(parts).T)


def regress(features: Array, y: Array, ridge: float = 1e-8) -> Array:
    """Least squares on features of shape (terms, samples), leaving out samples where `y` is NaN."""
    known = features[:, ~np.isnan(y)]
    return Cholesky(known @ known.T, ridge).solve(known @ y[~np.isnan(y)])


def block_start(
    experiment: Experiment, channels: Sequence[Channel], rank: int | None, degree: int
) -> Estimate:
    """A polynomial in `rank` combinations of the states, followed by the output channel if there is one."""
    x = filtered(experiment, channels)
    dense, rank = rank is None, rank or len(x)
    y = np.where(experiment.folds < 0, np.nan, experiment.y[:, 0])
    monomials = all_monomials(rank, degree)
    system = Series.of(channels, monomials, np.eye(len(monomials))[1])
    if channels[-1].source != STATIC_MAP:
        return Estimate.at_rest(system.with_projection(_steepest_directions(x, y, rank)), experiment)
    # Each basis's last function is nearest to the filter with its poles and no zeros.
    directions = np.eye(len(x))[-rank:] if rank < len(x) else np.eye(len(x))
    if rank < len(x) and len(channels) == 2 and channels[0].basis:
        directions[-1] = _all_pole_weights(channels[0])
    powers = all_monomials(rank, min(degree, 3 if rank < 4 else 2))
    terms = powers.workspace(directions @ x / (directions @ x).std(axis=1, keepdims=True).clip(1e-12))[
        1 : len(powers)
    ]
    passed = [filtered(experiment, [replace(channels[-1], source=-1)], term) for term in terms]
    solution = regress(np.vstack([*passed, np.ones(len(y))]), y, 1e-6)[:-1].reshape(len(terms), -1)
    weights = np.linalg.svd(solution * terms.std(axis=1, keepdims=True))[2][0]
    system = (system if dense else system.with_projection(directions)).with_readout(np.append(weights, 0.0))
    return refine(Estimate.at_rest(system, experiment), ["coefficients"], [0])


def loop_start(
    experiment: Experiment, channels: Sequence[Channel], rank: int | None, degree: int
) -> Estimate:
    """A polynomial with feedback, from one-step least squares. With a `rank`, a linear branch runs beside it."""
    x, target = (
        filtered(experiment, channels, measured_feedback(experiment)),
        one_step_target(experiment, channels),
    )
    monomials, projection = all_monomials(rank or len(x), degree), None
    if rank:
        linear = np.vstack([np.ones(len(target)), x])
        weights = regress(linear, target)
        projection = np.vstack([_steepest_directions(x, target - weights @ linear, rank), weights[1:]])
        monomials, x = Monomials([*monomials.terms, (rank,)], rank + 1), projection @ x
    features, options = monomials.workspace(np.ascontiguousarray(x))[: len(monomials)], []
    # The one-step fit can diverge in free run; its linear part alone seldom does.
    for used in (monomials.degrees <= degree, monomials.degrees <= 1):
        system = Series.of(channels, monomials, regress(features * used[:, None], target), projection)
        options.append(Estimate.guessed(replace(system, limit=feedback_limit(experiment)), experiment))
    return min(options, key=Estimate.error)


def block_starts(
    experiment: Experiment, channels: Sequence[Channel], rank: int | None, degree: int
) -> list[Estimate]:
    """Filters on both sides of a curve leave local minima, so the output filter has further starts."""
    first = block_start(experiment, channels, rank, degree)
    if not first.system.output or not any(channel.basis for channel in first.system.inputs):
        return [first]
    line = first.system.with_coefficients(np.eye(1, len(first.system.coefficients), 1)[0])
    singles = [line.with_readout(weights) for weights in np.eye(line.readout.values.size)[1:-1][:2]]
    # The output filter's direct path can pass for a delay, with the other blocks bent to suit; so also start without.
    strict = [*channels[:-1], replace(channels[-1], feedthrough=False)]
    delayed = refine(block_start(experiment, strict, rank, degree), GROUPS[1:], [10])
    delayed = delayed.changed(with_channels(delayed.system, channels))
    return [first, delayed, *(Estimate.at_rest(system, experiment) for system in singles)]


def loop_starts(
    experiment: Experiment, channels: Sequence[Channel], rank: int | None, degree: int
) -> list[Estimate]:
    """Interpolated outputs give the one-step fit its own target, so a linear model also stands in for them."""
    starts = [loop_start(experiment, channels, rank, degree)]
    if (missing := np.isnan(experiment.y)).any():
        linear = refine(block_start(experiment, channels[:-1], 1, 1), ["coefficients"], [0])
        simulated = linear.residuals(experiment.with_output(np.zeros(experiment.length)))
        filled = experiment.with_output(np.where(missing, simulated, experiment.y))
        starts.append(loop_start(filled, channels, rank, degree).on(experiment))
    return starts


def _all_pole_weights(channel: Channel) -> Array:
    """The combination of a channel's outputs whose impulse response starts latest."""
    assert channel.basis
    early = channel.basis.impulse_response(channel.basis.size + 1)[:-1]
    return np.append(np.zeros(int(channel.feedthrough)), np.linalg.svd(early)[2][-1])


def _steepest_directions(x: Array, y: Array, rank: int) -> Array:
    """The combinations of x along which a quadratic fit to y changes most."""
    centred = x - x.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / x.shape[1])
    whitening = (axes / np.sqrt(variances.clip(0) + 1e-4 * variances.mean() + 1e-300)).T
    white, n = whitening @ centred, len(x)
    quadratic = n <= _MOST_QUADRATIC_STATES and n * n < np.count_nonzero(~np.isnan(y))
    monomials = all_monomials(n, 2 if quadratic else 1)
    coefficients = regress(monomials.workspace(white)[: len(monomials)], y, 1e-3)
    slope, curvature = coefficients[1 : n + 1], np.zeros((n, n))
    if quadratic:
        curvature[np.triu_indices(n)] = coefficients[n + 1 :]
    curvature += curvature.T
    return np.linalg.eigh(np.outer(slope, slope) + 0.5 * curvature @ curvature)[1].T[::-1][:rank] @ whitening


def measured_feedback(experiment: Experiment) -> Array:
    """The output with its gaps bridged, to stand in for the model's own in a first one-step fit."""
    return np.concatenate([bridged(record.y[:, 0]) for record in experiment.records])


def bridged(y: Array) -> Array:
    known = np.flatnonzero(~np.isnan(y))
    return np.interp(np.arange(len(y)), known, y[known]) if 0 < len(known) < len(y) else np.nan_to_num(y)


def feedback_limit(experiment: Experiment) -> Limit:
    low, high = experiment.output_range[:, 0].tolist()
    return Limit(low - FEEDBACK_MARGIN * (high - low), high + FEEDBACK_MARGIN * (high - low))


def one_step_target(experiment: Experiment, channels: Sequence[Channel]) -> Array:
    """The output, NaN at each record's first samples, whose lags are not known."""
    unknown, ages = max(channel.delay + channel.size for channel in channels), experiment.ages
    return np.where(ages < min(unknown, ages.max() // 2), np.nan, experiment.y[:, 0])
