"""Dense Volterra series: of a low degree under a tuned prior, and of high degrees under a learned one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ... import limits
from ...checks import Array
from ...estimation.estimate import Estimate
from ...estimation.learned_prior import learn_prior
from ...estimation.output_error import GROUPS, iteration_work
from ...estimation.refinement import refine
from ...systems.monomials import all_monomials, term_count
from ...systems.series import Series
from ...systems.system import Structure, System
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family, Known, Stage, Start
from ..fitter import Fitter

_FAST_POLE = (0.5,)


class Volterra(Family):
    name = "volterra"
    structures = (Structure.VOLTERRA,)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        # Its filters also start the block-oriented families.
        if stage is Stage.LINEAR and known.choices.wants(
            self.name, "wiener", "parallel wiener", "wiener-hammerstein"
        ):
            yield _low_degree
        if stage is Stage.FILTERS and known.choices.wants(self.name) and known.feedforward_is_close:
            yield _high_degree

    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        higher, lower = (
            ([], [])
            if fitter.choices.degree
            else ([neighbours.change_degree(1, 2)], [neighbours.change_degree(-1)])
        )
        return (
            *higher,
            *neighbours.of_filters(neighbours.lengthen()),
            *lower,
            neighbours.recolour,
            neighbours.drop_input,
        )

    def cost(self, system: System) -> float:
        return 3


def _low_degree(fitter: Fitter, known: Known) -> Candidate | None:
    fixed, linear = fitter.choices.degree, known.linear.system.channels
    # A start may only show its worth with a cubic kernel, or with one more pole than the linear model needs.
    longer = tuple(
        fitter.choices.conformed(replace(c, basis=neighbours.extended(c.basis, _FAST_POLE))) for c in linear
    )
    options = dict.fromkeys(
        [
            linear,
            *known.scanned("wiener", "volterra", "first_order"),
            longer,
            *known.on_subspace_poles(settings.START_POLES // len(linear)),
        ]
    )
    shapes = [(channels, degree) for channels in options for degree in ([fixed] if fixed else (2, 3))]
    counts = [term_count([sum(channel.size for channel in channels)] * degree) for channels, degree in shapes]
    most = min(neighbours.most_terms(known.experiment), settings.MOST_START_TERMS)
    if fixed or any(fitter.choices.sizes):  # the caller's choice stands, however many terms it has
        most = min(max(most, min(counts)), limits.MAX_TERMS)
    tried = [
        fitter.assess(
            Estimate.at_rest(Series.dense(*shape), known.experiment), rounds=(0, *settings.START_ROUNDS)
        )
        for shape, count in zip(shapes, counts, strict=True)
        if count <= most
    ]
    fitter.work = 0.0
    higher = [] if fixed else [neighbours.change_degree(1, 2)]
    return fitter.improve(best_of(tried), [neighbours.untie, *higher]) if tried else None


def _high_degree(fitter: Fitter, known: Known) -> Candidate | None:
    """On the best filters so far."""
    usable = [
        c
        for c in known.feedforward
        if not c.system.output and 1 < c.system.n_functions <= settings.LEARNED_FUNCTIONS
    ]
    if not usable:
        return None
    fixed, functions = fitter.choices.degree, usable[0].system.n_functions
    is_small = term_count([functions] * settings.START_DEGREE) <= settings.MOST_START_TERMS
    best = _learned(fitter, usable[0].estimate, fixed or (settings.START_DEGREE if is_small else 2))
    if best is None or best.held_out.typical > settings.LEARNED_REACH * known.feedforward[0].held_out.typical:
        return best
    best = _pared(fitter, best)
    for degree, rank, colour in () if fixed else settings.LEARNED_DEGREES:
        challenger = _learned(fitter, best.estimate, degree, _main_directions(best.estimate, rank), colour)
        # The evidence shows whether the top degrees are in use; held-out error says whether they did harm.
        if (
            not challenger
            or challenger.held_out.typical > settings.LEARNED_HARM * best.held_out.typical
            or not _top_degrees_matter(challenger.estimate)
        ):
            break
        # The evidence has overruled the lower degrees, which would only dilute this one.
        best, fitter.candidates[:] = challenger, [challenger]
    return best


def _pared(fitter: Fitter, best: Candidate) -> Candidate:
    """Fewer filters and less delay, as long as the innovations hardly grow.

    A spare filter is a danger at high degrees. A delay that is too short costs little, and one too long loses
    what no degree recovers.
    """
    level, degree = best.estimate.prior.level, best.system.monomials.degree
    for kind in (neighbours.toggle_feedthrough, neighbours.shorten, neighbours.shift(-1, (1,))):
        for _ in range(4):
            options = (e for e in kind(best) if 1 < e.system.n_functions <= best.system.n_functions)
            smaller = fitter.most_promising(options, ["poles", "coefficients"])
            challenger = (
                _learned(fitter, refine(smaller[0], ["coefficients"], [0]), degree) if smaller else None
            )
            if not challenger or challenger.estimate.prior.level > settings.PARING_HARM * level:
                break
            best = challenger
    return best


def _learned(
    fitter: Fitter, start: Estimate, degree: int, projection: Array | None = None, colour: float = 0.995
) -> Candidate | None:
    """None if it has too many terms or would take too long."""
    variables = start.system.n_functions if projection is None else len(projection)
    if term_count([variables] * degree) > min(2 * start.experiment.samples, settings.LEARNED_TERMS):
        return None
    monomials, (fewest, most) = all_monomials(variables, degree), settings.LEARNED_ITERATIONS
    sized = replace(start, system=Series.of(start.system.channels, monomials, projection=projection))
    iterations = int(min(most, (settings.LEARNED_WORK - fitter.work) / iteration_work(sized)))
    if iterations < fewest:
        return None
    fitter.charge(sized, 0.7 * iterations)
    return fitter.assess_learned(learn_prior(start, monomials, GROUPS, projection, colour, iterations))


def _main_directions(estimate: Estimate, most: int) -> Array:
    """The directions of W to which the prior gives most weight."""
    _, sizes, directions = np.linalg.svd(estimate.signals("z"), full_matrices=False)
    return (directions @ estimate.system.mixing / np.sqrt(sizes.clip(1e-300))[:, None])[:most]


def _top_degrees_matter(estimate: Estimate) -> bool:
    """Whether the error doubles without the three highest."""
    system = estimate.system
    lower = system.with_coefficients(
        system.coefficients * (system.monomials.degrees < system.monomials.degree - 2)
    )
    return replace(estimate, system=lower).error() > 2 * estimate.error()
