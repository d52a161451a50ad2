"""Linear and dense Volterra candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import limits
from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.learned_prior import learn_prior
from ..estimation.refinement import refine
from ..systems.bases import GOBF
from ..systems.channels import Channel
from ..systems.monomials import Monomials, all_monomials, term_count
from ..systems.system import System
from . import moves
from .candidate import Candidate, Trail, best_of, pass_cost
from .scan import Leads

LINEAR_STARTS = (("first_order", "second_order"), ("fourth_order",))
# Degrees, each with a bound on the rank and on the noise's colour. A plant that calls for the highest leaves
# residuals that are misfit more than noise; whitening those in full would excuse slow errors that a free run shows.
_HIGHER_DEGREES = ((5, 4, 0.995), (7, 3, 0.3), (10, 3, 0.3))


def dense(experiment: Experiment, channels: Sequence[Channel], degree: int) -> Estimate:
    monomials = all_monomials(sum(channel.size for channel in channels), degree)
    return Estimate.at_rest(System(tuple(channels), monomials, np.zeros(len(monomials))), experiment)


def mean_only(trail: Trail, experiment: Experiment) -> Candidate:
    system = System((Channel(0, None, feedthrough=True),), Monomials([()], 1), np.zeros(1))
    return trail.assess(Estimate.at_rest(system, experiment), ["coefficients"], [0])


def starts(trail: Trail, leads: Sequence[Leads], *kinds: str) -> list[tuple[Channel, ...]]:
    """The inputs' channels for each kind of lead, without repeats."""
    return list(
        dict.fromkeys(tuple(trail.choices.conformed(getattr(own, kind)) for own in leads) for kind in kinds)
    )


def linear(trail: Trail, experiment: Experiment, leads: Sequence[Leads], kinds: Sequence[str]) -> Candidate:
    best = best_of(trail.assess(dense(experiment, channels, 1)) for channels in starts(trail, leads, *kinds))
    return trail.improve(best, (*moves.FILTER_MOVES, moves.recolour, moves.drop_input))


def open_volterra(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Candidate | None:
    experiment, fixed = linear.estimate.experiment, trail.choices.degree
    options = [linear.estimate.system.channels, *starts(trail, leads, "wiener", "volterra", "first_order")]
    # A start may only show its worth with a cubic kernel, or with one more pole than the linear model needs.
    options += [tuple(trail.choices.conformed(_with_fast_pole(c)) for c in options[0])]
    shapes = [
        (channels, degree) for channels in dict.fromkeys(options) for degree in ([fixed] if fixed else (2, 3))
    ]
    counts = [term_count([sum(channel.size for channel in channels)] * degree) for channels, degree in shapes]
    most = min(moves.most_terms(linear.estimate), 130)
    if fixed or any(trail.choices.sizes):  # the caller's choice stands, however many terms it has
        most = min(max(most, min(counts)), limits.MAX_TERMS)
    fitting = (shape for shape, count in zip(shapes, counts, strict=True) if count <= most)
    tried = [trail.assess(dense(experiment, *shape), rounds=(0, 8, 10)) for shape in fitting]
    trail.work = 0.0
    return trail.improve(best_of(tried), [moves.untie, *volterra_moves(trail)[:1]]) if tried else None


def _with_fast_pole(channel: Channel) -> Channel:
    return replace(
        channel, basis=GOBF.from_sections([*(channel.basis.cascade if channel.basis else []), (0.5,)])
    )


def volterra_moves(trail: Trail) -> tuple:
    degrees = () if trail.choices.degree else (moves.change_degree((1, 2)), moves.change_degree((-1,)))
    return (*degrees[:1], *moves.FILTER_MOVES, *degrees[1:], moves.recolour)


def open_learned_prior(trail: Trail, linear: Candidate, others: Sequence[Candidate]) -> Candidate | None:
    """High degrees on the best filters so far, which only a learned prior can afford."""
    usable = [
        c.estimate for c in others if not c.estimate.system.output and 1 < c.estimate.system.n_states <= 12
    ]
    if not usable:
        return None
    fixed, n = trail.choices.degree, usable[0].system.n_states
    best = _learned(trail, usable[0], fixed or (3 if n < 8 else 2))
    if best is None or best.held_out.typical > 6 * others[0].held_out.typical:
        return best
    best = _pared(trail, best)
    for degree, rank, colour in () if fixed else _HIGHER_DEGREES:
        challenger = _learned(trail, best.estimate, degree, _main_directions(best.estimate, rank), colour)
        # The evidence shows whether the top degrees are in use; held-out error says whether they did harm.
        if (
            not challenger
            or challenger.held_out.typical > 1.3 * best.held_out.typical
            or not _top_degrees_matter(challenger.estimate)
        ):
            break
        best = challenger
    return best


def _pared(trail: Trail, best: Candidate) -> Candidate:
    """Fewer filters and less delay, as long as the innovations hardly grow.

    A spare filter is a danger at high degrees. A delay that is too short costs little, and one too long loses
    what no degree recovers.
    """
    level, degree = best.estimate.prior.level, best.estimate.system.monomials.degree
    for move in (moves.toggle_feedthrough, moves.shorten, moves.shift(-1, (1,))):
        for _ in range(4):
            states = best.estimate.system.n_states
            options = (
                e for e in move(best) if trail.choices.fits(e.system) and 1 < e.system.n_states <= states
            )
            smaller = trail.most_promising(options, ["poles", "coefficients"])
            challenger = (
                _learned(trail, refine(smaller[0], ["coefficients"], [0]), degree) if smaller else None
            )
            if not challenger or challenger.estimate.prior.level > 1.08 * level:
                break
            best = challenger
    return best


def _learned(
    trail: Trail, start: Estimate, degree: int, projection: Array | None = None, colour: float = 0.995
) -> Candidate | None:
    """None if it has too many terms or would take too long."""
    variables = start.system.n_states if projection is None else len(projection)
    if term_count([variables] * degree) > min(2 * start.experiment.samples, 500):
        return None
    monomials = all_monomials(variables, degree)
    sized = replace(start, system=System(start.system.channels, monomials, np.zeros(len(monomials))))
    iterations = int(min(80, (3 * trail.allowance - trail.work) / pass_cost(sized)))
    if iterations < 25:
        return None
    trail.charge(sized, 0.7 * iterations)
    return trail.assess_learned(
        learn_prior(start, monomials, trail.all_groups, projection, colour, iterations, trail.checkpoint)
    )


def _main_directions(estimate: Estimate, most: int) -> Array:
    """The directions of W to which the prior gives most weight."""
    system = estimate.system
    _, sizes, directions = np.linalg.svd(system.variables(estimate.traces()[1]), full_matrices=False)
    return (directions @ system.mixing / np.sqrt(sizes.clip(1e-300))[:, None])[:most]


def _top_degrees_matter(estimate: Estimate) -> bool:
    system = estimate.system
    lower = system.with_coefficients(
        system.coefficients * (system.monomials.degrees < system.monomials.degree - 2)
    )
    return bool(
        np.nanmean(replace(estimate, system=lower).residuals() ** 2)
        > 2 * np.nanmean(estimate.residuals() ** 2)
    )
