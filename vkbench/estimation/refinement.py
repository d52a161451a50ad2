"""Improving an estimate: rounds of Levenberg-Marquardt on the free-run error, with the prior tuned between them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..marquardt import Point
from .conditioning import STRENGTHS, balanced, conditioned
from .estimate import Estimate
from .noise import WILD
from .output_error import GROUPS, OutputError
from .prior import Prior, StateSpread, roughness_matrix

_MOST_STATE_PARAMETERS = 600  # of all records together
_SPREAD_SAMPLES = 1000
_TRACED_SAMPLES = (
    150_000  # enough to show scales and ranges; every signal of a long record would fill the memory
)
_SLOWISH = 15  # times the drift rate: such a pole remembers the initial state for a good part of the record
_TUNING_STEPS = 6
_HARDEST_SHRINKING = (
    30  # times a term's own curvature; any more, and it could not come back once the others move
)


def prepared(estimate: Estimate, free: Collection[str] = GROUPS) -> OutputError:
    """The problem around `estimate`, with its noise, its states' spread and its scales brought up to date."""
    step = _trace_step(estimate)
    trace, prior = estimate.trace(step), estimate.prior
    trace.clip(-WILD, WILD, out=trace)
    trace[np.isnan(trace)] = 0.0
    residuals = estimate.residuals(trace=trace if step == 1 else None)
    prior = prior.with_noise_of(residuals, recolour=not prior.coloured)
    estimate = replace(estimate, prior=prior)
    system, holds, admission = conditioned(estimate.system, estimate, free, trace)
    spread = _spread(estimate, trace) if "states" in free else StateSpread(np.empty(0), np.empty((0, 0)))
    return OutputError(replace(estimate, system=system), free, spread, holds, admission)


def _trace_step(estimate: Estimate) -> int:
    return estimate.experiment.length // _TRACED_SAMPLES + 1


def _spread(estimate: Estimate, trace: Array) -> StateSpread:
    """The prior of the initial states, without the delay lines, which the records fill."""
    system, states = estimate.system, estimate.system.form.states
    starts = [system.steady_state(estimate.experiment.rest), *(estimate.states if system.has_loop else ())]
    if not system.has_loop and estimate.slow_poles(_SLOWISH):
        # The initial states are judged against the response to the inputs alone. Otherwise a pole could move to 1
        # and its state pass for a constant of each record, which no new record would share.
        trace = replace(estimate, states=(starts[0],) * len(estimate.states)).trace(_trace_step(estimate))
    sample = trace[:: len(trace) // _SPREAD_SAMPLES + 1, states]
    spread = StateSpread.of(sample, np.array(starts)[:, : len(states)])
    return StateSpread(
        spread.mean, spread.factor[:, -max(_MOST_STATE_PARAMETERS // len(estimate.states), 1) :]
    )


def refined(
    estimate: Estimate, free: Collection[str], rounds: Sequence[int], tolerance: float = 1e-3
) -> tuple[OutputError, Point]:
    """The last problem and its best point, after `rounds` of so many iterations each."""
    problem = prepared(estimate, free)
    point = problem.minimise(rounds[0], tolerance)
    for iterations in rounds[1:]:
        estimate = problem.unpack(point.x)
        problem = prepared(replace(estimate, prior=_tuned(problem, point, estimate)), free)
        point = problem.minimise(iterations, tolerance)
    return problem, point


def refine(
    estimate: Estimate, free: Collection[str], rounds: Sequence[int], tolerance: float = 1e-3
) -> Estimate:
    problem, point = refined(estimate, free, rounds, tolerance)
    return problem.unpack(point.x)


def _tuned(problem: OutputError, point: Point, estimate: Estimate) -> Prior:
    """MacKay's fixed-point update of the marginal likelihood of the linearised problem."""
    own, count = problem.slices["coefficients"], problem.counts["coefficients"]
    prior, terms = estimate.prior.with_noise_of(estimate.residuals()), len(estimate.prior.penalties)
    if not count:
        return prior
    hessian, gradient = point.normal_equations()
    if not hessian.trace() < 1e200:
        return prior
    # The other parameters are eliminated once, which leaves the equations of the coefficients alone.
    others = np.r_[: own.start, own.stop : len(gradient)]
    cross = hessian[others, own]
    taken_up = Cholesky(hessian[np.ix_(others, others)]).solve(cross).T
    old, bending = estimate.prior.matrix(count), roughness_matrix(count - terms)
    information = hessian[own, own] - taken_up @ cross
    evidence = information @ point.x[own] - gradient[own] + taken_up @ gradient[others]
    ceiling = _HARDEST_SHRINKING * (hessian.diagonal()[own] - old.diagonal())[:terms].clip(1e-6)
    information += np.diag(1e-13 * hessian.diagonal()[own]) - old
    for _ in range(_TUNING_STEPS):
        posterior = Cholesky(information + prior.matrix(count)).inverse()
        values, roughness = posterior @ evidence, prior.roughness
        determined = np.maximum(1 - prior.penalties * posterior.diagonal()[:terms], 1e-9)
        penalties = balanced(estimate.system, prior, determined, values[:terms])
        penalties = np.minimum(penalties.clip(*STRENGTHS), ceiling) * (penalties > 0)
        if count > terms:
            bends = count - terms - 2 - roughness * (bending * posterior[terms:, terms:]).sum()
            roughness = (
                prior.level * max(bends, 1e-3) / max(float(values[terms:] @ bending @ values[terms:]), 1e-30)
            )
        prior = replace(
            prior, penalties=penalties, roughness=float(min(max(roughness, STRENGTHS[0]), STRENGTHS[1]))
        )
    return prior
