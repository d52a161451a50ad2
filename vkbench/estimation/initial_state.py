"""Where a simulation starts: at rest, or in the state that explains its first measured outputs."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..marquardt import Point, Settings, minimise
from ..systems.simulation import Simulation, Tangent
from ..systems.steady import settled
from ..systems.system import System
from .estimate import Estimate
from .experiment import LEAD_IN, Experiment
from .noise import WILD, Whitening, mean_square
from .output_error import OutputError
from .prior import Prior, StateSpread
from .refinement import prepared

DRAWS, _DRAWS_A_START = 96, 16  # random states tried for a nonlinear system, of which the best are refined
_SPREAD_RECORDS, _SPREAD_SAMPLES = 20, 2000
_SEEN_DELAY = 100  # samples of a delay line
_WARMUPS = (10, 20, 30, 50, 100, 200)
_SCORED_AFTER, _LEFT_OF_TRANSIENT = 300, 0.25  # over so many samples, its share of the noise's variance
_LEAST_VARIANCE = 1e-6
_SHORTEST_OPENING = 20  # samples
_NEGLIGIBLE_START = 0.02  # of the squared error


def rest_state(system: System, experiment: Experiment) -> Array:
    """The state after the inputs have long been at their rest level."""
    y, integrates = experiment.y, len(system.integrator_states)
    first_outputs = np.nan_to_num(y[np.argmax(~np.isnan(y), axis=0)].diagonal()) if integrates else None
    guess = system.steady_state(experiment.rest, first_outputs)
    if not system.has_loop:
        return guess
    state, outputs = settled(system, experiment.rest, guess)
    # A loop that drifts or oscillates has no rest; it starts at the training data's mean output.
    is_near = np.abs(outputs) < 2 * np.abs(experiment.output_range).max(axis=0)
    return state if is_near.all() else guess


def state_spread(estimate: Estimate, rest: Array) -> StateSpread:
    """The distribution of the whole state, delay lines included, over the training records.

    A window of outputs says nothing of the far end of a long line, which is left at its input's mean.
    """
    system, first, dynamic = estimate.system, estimate.system.delay, len(estimate.system.form.states)
    is_seen = np.concatenate(
        [np.ones(dynamic, bool), *(np.arange(c.delay) < _SEEN_DELAY for c in system.inputs)]
    )
    longest = (
        first
        + max(estimate.experiment.length // 50, _SPREAD_SAMPLES)
        + 10 * _SPREAD_SAMPLES * system.has_loop
    )
    samples = [rest[None, is_seen]]
    for record, state in list(zip(estimate.experiment.records, estimate.states, strict=True))[
        :_SPREAD_RECORDS
    ]:
        trace = system.trace(record.u[:longest], state, min(first, len(record.y)))
        times = np.arange(0, len(trace), max(len(trace) // _SPREAD_SAMPLES, 1))
        lines = [
            record.u[times[:, None] + first + np.arange(-c.delay, 0)[:_SEEN_DELAY], c.source]
            for c in system.inputs
        ]
        samples.append(np.hstack([trace[times][:, system.form.states], *lines]))
    states = np.nan_to_num(np.vstack(samples)).clip(-WILD, WILD)
    seen = StateSpread.of(states, states[:1])
    mean, factor = np.zeros(len(rest)), np.zeros((len(rest), seen.factor.shape[1]))
    mean[dynamic:] = system.delay_lines(estimate.experiment.u.mean(axis=1))
    mean[is_seen], factor[is_seen] = seen.mean, seen.factor
    return StateSpread(mean, factor)


class Start(NamedTuple):
    state: Array
    levels: Array
    chi_squared: float


def likeliest_start(
    system: System, prior: Prior, spread: StateSpread, guess: Array, window: Experiment, draws: int = DRAWS
) -> Start:
    """The most probable state given the outputs in `window`, and the level by which each output has drifted.

    A nonlinear system is also tried from the best of so many random `draws`. The levels enter linearly, so they are
    projected out.
    """
    prior, (_, y, weight) = replace(prior, coloured=True), window.records[0]
    problem = OutputError(Estimate(system, window, (guess,), prior), ["states"], spread, start=0)
    levels = Whitening(prior.filters, 1)(np.ones((*y.shape, 1)), np.zeros(y.shape), weight).reshape(y.shape)
    drifts = np.array([noise.drift for noise in prior.noises])
    gains = drifts / (drifts * (levels**2).sum(axis=0) + prior.level)

    def gram(x: Array, groups: tuple[str, ...]) -> tuple[Array, Array]:
        rows = np.concatenate([rows for _, rows in problem.rows(problem.at(x), 0, groups)]).clip(
            -1e100, 1e100
        )
        if not drifts.any():
            return rows.T @ rows, drifts
        shared = np.einsum("to,tok->ok", levels, rows.reshape(*y.shape, -1))
        return rows.T @ rows - shared.T * gains @ shared, -gains * shared[:, -1]

    def evaluate(x: Array) -> Point:
        def normal_equations() -> tuple[Array, Array]:
            products = gram(x, problem.free)[0]
            return products[:-1, :-1] + problem.penalty, products[:-1, -1] + prior.level * x

        return Point(x, float(gram(x, ())[0][0, 0] + prior.level * x @ x), normal_equations)

    starts = [problem.start]
    if not system.is_linear:
        starts.append(np.zeros(len(problem.start)))
        drawn = np.random.default_rng(0).standard_normal((draws, len(problem.start)))
        starts += sorted(drawn, key=lambda draw: evaluate(draw).cost)[: draws // _DRAWS_A_START]
    settings = Settings(25, update="nielsen", improvement_tolerance=1e-5)
    best = min((minimise(evaluate, start, settings) for start in starts), key=lambda point: point.cost)
    return Start(problem.at(best.x).states[0], gram(best.x, ())[1], best.cost / (prior.level or 1.0))


def needed_warmup(system: System, prior: Prior, spread: StateSpread) -> int:
    """How many outputs find the state so well that what is left of its transient is small beside the noise.

    It is the linear estimate's covariance, along the run from the mean state. A delay adds its length.
    """
    form, dynamic = system.form, len(system.form.states)
    if not dynamic or not spread.factor.size:
        return system.delay
    u, tangent = (
        np.zeros((system.delay + _WARMUPS[-1] + _SCORED_AFTER, 1 + max(c.source for c in system.inputs))),
        Tangent.of(form, np.empty(0, int), spread.factor),
    )
    rows = Simulation(form, spread.mean, tangent).rows(u, 0, len(u))[system.delay :, :, :-1]
    rows = (
        np.nan_to_num(rows).clip(-WILD, WILD)
        / np.sqrt([max(n.variance, _LEAST_VARIANCE) for n in prior.noises])[:, None]
    )
    # A nonlinear system has several states that explain a few outputs.
    fewest = (1 if system.is_linear else 2) * min(spread.factor.shape[1], dynamic) / len(form.outputs)
    for warmup in (own for own in _WARMUPS[:-1] if own >= fewest):
        seen, later = (
            part.reshape(-1, rows.shape[2]) for part in (rows[:warmup], rows[warmup:][:_SCORED_AFTER])
        )
        left = Cholesky(seen.T @ seen + np.eye(rows.shape[2])).solve(later.T @ later).trace()
        if left < _LEFT_OF_TRANSIENT * len(later):
            return system.delay + warmup
    return system.delay + _WARMUPS[-1]


def restarted(estimate: Estimate) -> Estimate:
    """With initial states that only each record's first samples have set, as they will be on new data.

    States fitted to a whole record can excite long-lived modes that imitate a disturbance all along it.
    """
    experiment = estimate.experiment
    opening = (experiment.folds == LEAD_IN) | (experiment.ages < estimate.system.delay + _SHORTEST_OPENING)
    residuals = estimate.residuals()[~opening]
    from_rest = Estimate.at_rest(estimate.system, experiment, estimate.prior).residuals()[~opening]
    if not mean_square(from_rest - residuals) > _NEGLIGIBLE_START * mean_square(residuals):
        return estimate
    whole = prepared(estimate, ["states"])
    pairs = zip(experiment.records, experiment.split(opening), strict=True)
    openings = replace(experiment, records=tuple(record.part(slice(int(own.sum()))) for record, own in pairs))
    problem = OutputError(replace(whole.estimate, experiment=openings), ["states"], whole.spread)
    return replace(estimate, states=tuple(problem.at(problem.minimise(6, 1e-3).x).states))
