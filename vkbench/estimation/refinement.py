"""Improving an estimate: rounds of Levenberg-Marquardt on the free-run error, with the prior tuned between them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..marquardt import Point, inverse
from ..systems.system import System, spline_design
from .estimate import Estimate, Prior, StateSpread, roughness_matrix
from .experiment import FOLDS, LEAD_IN, Run
from .noise import Noise
from .output_error import GROUPS, OutputError

_MOST_STATE_PARAMETERS = 600
_TRACE_ROWS = 4000
_SHORTEST_OPENING = 20
_STRENGTHS = (1e-14, 1e10)


def prepared(estimate: Estimate, free: Collection[str] = GROUPS) -> OutputError:
    """The problem around `estimate`, with its noise, the spread of its states and the scale of z brought up to date."""
    residuals, trace = estimate.traces()
    system, sample = estimate.system, trace[:: max(len(trace) // _TRACE_ROWS, 1)]
    x = system.states(sample)
    covariance = x.T @ x / len(x)
    if "projection" in free:
        system = _normalised(system, covariance, trace)
    sections, rest = system.bank.present, system.bank.steady_state(estimate.experiment.rest)
    if system.feedback:
        starts = np.array([rest, *estimate.states])
    else:
        # The initial states are judged against the response to the inputs alone. Otherwise a pole could move to 1
        # and its state pass for a constant of each record, which no new record would share.
        starts = rest[None]
        if "states" in free and estimate.slow_poles(15):
            sample = Estimate.at_rest(system, estimate.experiment).traces()[1][
                :: max(len(trace) // _TRACE_ROWS, 1)
            ]
    spread = StateSpread.of(sample[:, :sections], starts[:, :sections])
    noise, prior = Noise.of(np.clip(residuals, -1e6, 1e6)), estimate.prior
    prior = replace(prior, noise=replace(prior.noise, variance=noise.variance) if prior.coloured else noise)
    estimate = replace(estimate, system=system, prior=prior)
    if spread.factor.shape[1] * len(estimate.states) > _MOST_STATE_PARAMETERS:
        spread = StateSpread(
            spread.mean, spread.factor[:, -max(_MOST_STATE_PARAMETERS // len(estimate.states), 1) :]
        )
    return OutputError(estimate, free, spread, covariance)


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


def restarted(estimate: Estimate) -> Estimate:
    """With initial states that only each record's first samples have set, as they will be on new data.

    States fitted to a whole record can excite long-lived modes that imitate a disturbance all along it.
    """
    experiment, first = estimate.experiment, estimate.first_sample
    ages = np.concatenate([np.arange(len(run.y)) for run in experiment.runs])
    opening = (experiment.folds == LEAD_IN) | (ages < first + _SHORTEST_OPENING)
    residuals = estimate.residuals()[~opening]
    from_rest = Estimate.at_rest(estimate.system, experiment).residuals()[~opening]
    if not np.nansum((from_rest - residuals) ** 2) > 0.02 * np.nansum(residuals**2):
        return estimate
    whole = prepared(estimate, ["states"])
    lengths = [int(part.sum()) for part in experiment.split(opening)]
    runs = tuple(
        Run(*(array[:length] for array in run)) for run, length in zip(experiment.runs, lengths, strict=True)
    )
    problem = OutputError(
        replace(whole.estimate, experiment=replace(experiment, runs=runs)), ["states"], whole.spread
    )
    return (
        replace(estimate, states=problem.unpack(problem.minimise(6, 1e-3).x).states)
        if problem.free
        else estimate
    )


def refitted_held_out(estimate: Estimate, free: Collection[str], iterations: int, margin: float) -> Array:
    """The free-run residuals on each fold after fitting again without it.

    As in a finished model, products see z clipped to the range in the other folds, widened by `margin` of it.
    """
    experiment = estimate.experiment
    residuals = np.full(experiment.length, np.nan)
    for fold in range(FOLDS):
        held_out = experiment.folds == fold
        fitted = restarted(
            refine(replace(estimate, experiment=experiment.weighted(~held_out)), free, [iterations])
        )
        z = fitted.system.variables(fitted.traces()[1])[~held_out[fitted.simulated]]
        if len(z):
            limits = np.array([z.min(axis=0), z.max(axis=0)]) + margin * np.ptp(z, axis=0) * [[-1], [1]]
            fitted = replace(fitted, system=replace(fitted.system, state_limits=limits))
        residuals[held_out] = fitted.residuals(experiment)[held_out]
    return np.clip(residuals, -1e6, 1e6)


def _normalised(system: System, covariance: Array, trace: Array) -> System:
    """The same system with each z of unit power and the spline spanning the range of z[0]."""
    if system.projection is None:
        return system
    scales = np.sqrt(((system.projection @ covariance) * system.projection).sum(axis=1).clip(1e-24))
    terms = len(system.monomials)
    coefficients = system.coefficients.copy()
    coefficients[:terms] *= np.exp(system.monomials.exponents @ np.log(scales))
    scaled = replace(system, projection=system.projection / scales[:, None], coefficients=coefficients)
    if not system.n_knots:
        return scaled
    stretched = (system.spline_range[0] / scales[0], system.spline_range[1] / scales[0])
    return with_knots(
        replace(scaled, spline_range=stretched), system.n_knots, spline_span(scaled.variables(trace))
    )


def spline_span(z: Array) -> tuple[float, float]:
    """The range of z[0] without its few most extreme samples, which could not fix a slope on their own."""
    lower, upper = np.quantile(z[:, 0], [2e-4, 1 - 2e-4])
    return float(lower), float(max(upper, lower + 1e-6))


def with_knots(system: System, count: int, span: tuple[float, float] | None = None) -> System:
    """The same spline, as nearly as `count` B-splines over `span` allow."""
    span, terms = span or system.spline_range, len(system.monomials)
    grid = np.linspace(*span, 2 * count)
    curve = spline_design(grid, *system.spline_range, system.n_knots) @ system.coefficients[terms:]
    design = spline_design(grid, *span, count)
    knots = np.linalg.solve(design.T @ design, design.T @ curve)
    return replace(system, coefficients=np.append(system.coefficients[:terms], knots), spline_range=span)


def _tuned(problem: OutputError, point: Point, estimate: Estimate) -> Prior:
    """MacKay's fixed-point update of the marginal likelihood of the linearised problem.

    Each degree has a strength of its own and so has the spline. In products, each variable has a relevance too.
    """
    system, own = estimate.system, problem.slices["coefficients"]
    prior = replace(estimate.prior, noise=Noise.of(np.clip(estimate.residuals(), -1e6, 1e6)))
    terms, bending = len(system.monomials), roughness_matrix(system.n_knots)
    hessian, gradient = point.normal_equations()
    if not np.abs(hessian).max() < 1e200:
        return prior
    old = estimate.prior.matrix(system.n_knots)
    # A term is never switched off so hard that it could not come back once the other parameters have moved.
    ceiling = 30 * (np.diag(hessian)[own] - np.diag(old))[:terms].clip(1e-6)
    for _ in range(6):
        change = np.zeros_like(hessian)
        change[own, own] = prior.matrix(system.n_knots) - old
        covariance = inverse(hessian + change)
        values, posterior = (point.x - covariance @ (gradient + change @ point.x))[own], covariance[own, own]
        determined = 1 - prior.penalties * np.diag(posterior)[:terms]
        penalties = _balanced(system, prior, determined.clip(1e-9), values[:terms])
        prior = replace(prior, penalties=np.minimum(penalties, ceiling))
        if system.n_knots:
            bends = system.n_knots - 2 - prior.roughness * (bending * posterior[terms:, terms:]).sum()
            roughness = (
                prior.level * max(bends, 1e-3) / max(float(values[terms:] @ bending @ values[terms:]), 1e-30)
            )
            prior = replace(prior, roughness=float(np.clip(roughness, *_STRENGTHS)))
    return prior


def _balanced(system: System, prior: Prior, determined: Array, values: Array) -> Array:
    """Penalties under which each group's coefficients are as large as the number that the data determines."""
    monomials, penalties = system.monomials, prior.penalties.copy()
    sizes = values**2 / prior.level + 1e-30
    # Shrinking the linear part of a feedback loop would move its poles.
    for degree in range(2 if system.feedback else 1, monomials.degree + 1):
        group = monomials.degrees == degree
        penalties[group] = penalties[group].clip(_STRENGTHS[0])
        penalties[group] *= determined[group].sum() / (penalties[group] @ sizes[group] + 1e-30)
    products = monomials.degrees > 1
    if products.sum() > 2 * monomials.n_variables > 2:
        for powers in monomials.exponents.T * products:
            # The half unit on either side keeps a variable about which little is known near the others.
            ratio = (powers @ determined + 0.5) / (powers @ (penalties * sizes) + 0.5)
            penalties *= np.clip(ratio, 0.1, 10) ** (
                powers / max(powers**2 @ determined / (powers @ determined + 1e-30), 1)
            )
    return np.where(penalties > 0, penalties.clip(*_STRENGTHS), 0.0)
