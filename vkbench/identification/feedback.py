"""Candidates that feed their own output back: polynomial NARX models, on lags or on a basis.

Terms are first picked by one-step least squares. They are then refined, added and pruned on the free-run error,
whose Jacobian ranks every absent term at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import FOLDS, Experiment
from ..estimation.extrapolation import limited, trusted_margin, variable_range
from ..estimation.refinement import refine
from ..estimation.reshaping import linear_weights, trimmed, with_channel, with_spline, with_terms
from ..estimation.starts import feedback_limits, filtered, measured_feedback, one_step_target, regress
from ..systems.bases import Laguerre
from ..systems.channels import FEEDBACK, Channel
from ..systems.monomials import Monomials, all_monomials, term_count
from ..systems.system import System
from . import moves
from .candidate import Candidate, Error, Move, Trail, best_of
from .scan import Leads
from .terms import forward_selection, term_moves

FREE = ("states", "coefficients")
_TERM_COUNTS = (3, 5, 7, 10, 14, 20, 28, 40)


def open_narx(trail: Trail, linear: Candidate, leads: Sequence[Leads], on_basis: bool) -> Candidate | None:
    """Few terms out of many, on plain lags or on a Laguerre basis."""
    return _selection(trail, linear.estimate.experiment, _wirings(trail, linear, leads, on_basis), 5)


def _selection(
    trail: Trail, experiment: Experiment, wirings: Sequence[Sequence[Channel]], tries: int
) -> Candidate | None:
    y, starts = measured_feedback(experiment), []
    for channels in wirings:
        trail.checkpoint()
        starts += sorted(_one_step_path(experiment, channels, y, trail.choices.degree), key=_free_run_error)[
            :2
        ]
    starts = sorted(
        (estimate for estimate in starts if trail.choices.fits(estimate.system)), key=_free_run_error
    )
    tried = [trail.assess(estimate, FREE, (6, 10), selected=True) for estimate in starts[:tries]]
    return trail.improve(best_of(tried), term_moves(trail)) if tried else None


def verify_selection(trail: Trail, candidate: Candidate, linear: Candidate) -> Candidate:
    """Like `Trail.verify`, but the terms too are picked again without each block.

    On a short record, picking terms from hundreds flatters the held-out error more than any charge can foresee.
    """
    verified, experiment = trail.verify(candidate, linear), candidate.estimate.experiment
    if candidate.luck * candidate.complexity < 0.15:
        return verified
    residuals = np.full(experiment.length, np.nan)
    for fold in range(FOLDS):
        held_out, aside = experiment.folds == fold, replace(trail, candidates=[], work=0.0, allowance=0.3)
        others = experiment.with_output(np.where(held_out, np.nan, experiment.y))
        if not (again := _selection(aside, others, [candidate.estimate.system.channels], 2)):
            return verified
        estimate = limited(again.estimate, variable_range(again.estimate), trusted_margin(again.estimate))
        residuals[held_out] = estimate.residuals(experiment)[held_out]
    trail.candidates[-1] = replace(
        verified, refitted=max(Error.of(residuals), verified.refitted or verified.held_out)
    )
    return trail.candidates[-1]


def open_small_narx(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Candidate | None:
    """Few states with every product, grown from a linear loop; the prior stands in for the choice of terms."""
    tried: list[Candidate] = []
    for start in _linear_loops(trail, linear, leads):
        n = start.system.n_states
        own: list[Candidate] = []
        if len(start.system.inputs) > 1 and not trail.choices.degree:  # shared poles save parameters
            tried.append(trail.assess(start, FREE, [6]))
        free = FREE + ("poles",) * (bool(start.system.poles.any()) and trail.choices.poles_are_free)
        for degree in [trail.choices.degree] if trail.choices.degree else (2, 3, 4, 5):
            if term_count([n] * degree) > min(moves.most_terms(start), 130):
                break
            if (
                degree > 3
                and own
                and (own[-1] is not best_of(own) or own[-1].score > best_of(tried + own).score + 0.7)
            ):
                break
            start = start.changed(with_terms(start.system, all_monomials(n, degree)))
            # New terms come in gently, since the loop amplifies them.
            gentle = 1e3 * start.prior.level * (start.system.monomials.degrees == degree)
            start = replace(
                start, prior=replace(start.prior, penalties=np.maximum(start.prior.penalties, gentle))
            )
            own.append(trail.assess(start, free, (4, 8, 8, 12)))
            start = own[-1].estimate
        tried += own
    return best_of(tried) if tried else None


def open_curve_in_loop(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Candidate | None:
    """A linear loop and one static curve of a combination of its states, as with friction or a stiffening spring."""
    options = []
    for start in () if trail.choices.degree else _linear_loops(trail, linear, leads):
        system = start.system
        monomials = Monomials([(), (1,)], 2)
        for direction in system.mixing[:6]:
            projection = np.array([direction, linear_weights(system)])
            branched = replace(
                system,
                monomials=monomials,
                coefficients=np.array([system.coefficients[0], 1.0]),
                projection=projection,
            )
            changed = start.changed(with_spline(start.changed(branched), 9))
            options.append(replace(changed, prior=replace(changed.prior, roughness=100 * start.prior.level)))
    free = ("states", "projection", "coefficients")
    tried = [trail.assess(estimate, free, (6, 10, 10)) for estimate in trail.most_promising(options, free, 2)]
    return trail.improve(best_of(tried), [moves.more_knots]) if tried else None


def narx_moves(trail: Trail, candidate: Candidate) -> tuple[Move, ...]:
    common = (moves.saturate, moves.recolour)
    shifts = (moves.shift(-1), moves.shift(1))
    if candidate.estimate.system.n_knots:
        return (moves.more_knots, more_lags, *shifts, *common)
    if not candidate.selected:
        return (more_lags, *shifts, *common, *(() if trail.choices.degree else [moves.change_degree((1,))]))
    return (*term_moves(trail), more_lags, *shifts, *common)


def _lags(trail: Trail, source: int, delay: int, count: int, pole: float = 0.0) -> Channel:
    """`count` samples of an input, from the one before the delay's end."""
    direct = delay == 0
    return trail.choices.conformed(
        Channel(source, Laguerre(pole, max(count - direct, 1)), max(delay - 1, 0), direct)
    )


def _delays(linear: Candidate, leads: Sequence[Leads]) -> list[dict[int, int]]:
    """Distinct guesses at each input's delay. The last has none, and offers every input if there are few."""
    chosen = (linear.estimate.system.inputs, [own.volterra for own in leads])
    found = [{c.source: c.delay for c in channels} for channels in chosen]
    count = linear.estimate.experiment.n_inputs
    found.append(dict.fromkeys(range(count) if count <= 8 else found[1], 0))

    def alike(one: dict[int, int], other: dict[int, int]) -> bool:
        return one.keys() == other.keys() and all(abs(one[source] - other[source]) <= 1 for source in one)

    return [
        delays for k, delays in enumerate(found) if not any(alike(delays, earlier) for earlier in found[:k])
    ]


def _typical_pole(linear: Candidate) -> float:
    """Somewhat faster than the linear model's poles, since feedback supplies the slow ones."""
    poles = [
        abs(p) for channel in linear.estimate.system.inputs if channel.basis for p in channel.basis.poles
    ]
    return min(round(float(np.median(poles)) ** 3, 2), 0.98) if poles else 0.0


def _wirings(
    trail: Trail, linear: Candidate, leads: Sequence[Leads], on_basis: bool
) -> list[tuple[Channel, ...]]:
    pole = _typical_pole(linear)
    shapes = [(4, 3, pole)] * (pole > 0.3) if on_basis else [(3, 2, 0.0), (6, 5, 0.0), (11, 10, 0.0)]
    wirings = (
        (
            *(_lags(trail, source, delay, inputs, p) for source, delay in delays.items()),
            Channel(FEEDBACK, Laguerre(p, outputs)),
        )
        for delays in _delays(linear, leads)
        for inputs, outputs, p in shapes
    )
    return [
        w for w in dict.fromkeys(wirings) if 6 * sum(c.size for c in w) < linear.estimate.experiment.samples
    ]


def _bounded(experiment: Experiment, system: System) -> Estimate:
    system = replace(system, output_limits=feedback_limits(experiment))
    return Estimate.guessed(moves.saturated(system, experiment.y) or system, experiment)


def _linear_loops(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Iterator[Estimate]:
    """Low-order linear loops, in coordinates that are uncorrelated: the last output, its change, and so on."""
    experiment, y = linear.estimate.experiment, measured_feedback(linear.estimate.experiment)
    options, pole = _delays(linear, leads), _typical_pole(linear)
    shapes = [
        (delays, inputs, order, 0.0) for delays in options for inputs, order in ((2, 1), (2, 2), (3, 2))
    ]
    shapes += [(options[0], 4, 3, 0.0)] + [(options[-1], 3, 1, pole)] * (pole > 0.3)
    for delays, count, order, p in shapes:
        inputs = [
            _lags(trail, source, delay, count - (len(delays) > 2), p) for source, delay in delays.items()
        ]
        channels = (*inputs, Channel(FEEDBACK, Laguerre(0.0, order)))
        x = filtered(experiment, channels, y)
        n = len(x)
        ordering = np.roll(np.eye(n), order, axis=0)
        covariance = ordering @ x @ x.T @ ordering.T / x.shape[1]
        projection = solve_triangular(np.linalg.cholesky(covariance + 1e-5 * np.eye(n)), ordering, lower=True)
        coefficients = regress(
            np.vstack([np.ones(len(y)), projection @ x]), one_step_target(experiment, channels)
        )
        estimate = _bounded(experiment, System(channels, all_monomials(n, 1), coefficients, projection))
        trail.charge(estimate, 15)
        yield refine(estimate, FREE, [15])


def _one_step_path(
    experiment: Experiment, channels: Sequence[Channel], y: Array, degree: int | None
) -> list[Estimate]:
    """Models with more and more terms, picked by forward orthogonal regression on the measured past."""
    x, target = filtered(experiment, channels, y), one_step_target(experiment, channels)
    # A bridged output is made from the next measured one, so it must not help to predict that one.
    complete = np.convolve(np.isnan(experiment.y), np.ones(channels[-1].size + 1))[: len(target)] == 0
    target[~complete] = np.nan
    if np.count_nonzero(~np.isnan(target)) < 16:
        return []
    rows = np.flatnonzero(~np.isnan(target))[:: max(experiment.length // 3000, 1)]
    degrees = [
        d for d in ([degree] if degree else (2, 3)) if term_count([len(x)] * d) < min(4e6 / len(rows), 3000)
    ]
    path = []
    for monomials in (all_monomials(len(x), d) for d in degrees):
        features = monomials.workspace(np.ascontiguousarray(x[:, rows]))[: len(monomials)]
        order = forward_selection(features, target[rows], min(_TERM_COUNTS[-1], len(rows) // 8))
        for count in sorted({min(count, len(order)) for count in _TERM_COUNTS}):
            chosen = sorted(order[:count])
            terms = Monomials([monomials.terms[k] for k in chosen], len(x))
            path.append(
                _bounded(
                    experiment,
                    trimmed(System(tuple(channels), terms, regress(features[chosen], target[rows], 1e-12))),
                )
            )
    return path


def _free_run_error(estimate: Estimate) -> float:
    residuals = estimate.residuals()
    charge = 10 * len(estimate.system.coefficients) / estimate.experiment.samples
    return float(np.log(np.nanmean(residuals**2) + 1e-300) + charge)


def more_lags(candidate: Candidate) -> Iterator[Estimate]:
    """One or two more lags of one signal, entering linearly."""
    estimate, system = candidate.estimate, candidate.estimate.system
    for index, channel in enumerate(system.channels):
        for more in (1, 2) if channel.basis and channel.size < 12 else ():
            assert channel.basis
            longer = with_channel(
                system,
                index,
                replace(channel, basis=channel.basis.resized(channel.basis.size + more)),
                full=False,
            )
            if system.projection is not None and not system.is_low_rank:
                n = system.n_states
                fresh = np.eye(n + more)[~longer.mixing.any(axis=0)]
                terms = [*system.monomials.terms, *((v,) for v in range(n, n + len(fresh)))]
                longer = replace(
                    with_terms(longer, terms, n + len(fresh)), projection=np.vstack([longer.mixing, fresh])
                )
            yield estimate.changed(longer)
