"""A filter and then a curve; and a polynomial in a few filters' outputs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...estimation.estimate import Estimate
from ...estimation.reshaping import with_terms
from ...estimation.starts import block_start
from ...systems.channels import Channel
from ...systems.monomials import all_monomials, term_count
from ...systems.system import Structure, System
from .. import neighbours, settings
from ..candidate import Candidate
from ..family import Known, Stage, Start
from ..fitter import Fitter
from .blocks import BlockFamily, best_curve

_MOST_NEW_DIRECTIONS = 8


class Wiener(BlockFamily):
    name = "wiener"
    structures = (Structure.WIENER,)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        wants = known.choices.wants
        if stage is Stage.LINEAR and wants(self.name, "parallel wiener", "wiener-hammerstein"):
            options = [
                known.linear.system.channels,
                *known.scanned("wiener", "volterra"),
                *known.on_subspace_poles(settings.START_POLES),
            ]
            yield partial(wiener_start, options=options, degree=settings.START_DEGREE)
        if stage is Stage.FILTERS and wants(self.name) and known.feedforward_is_close:
            best = known.feedforward[0].system
            yield from [partial(wiener_start, options=[best.channels])] * (
                best.structure is Structure.VOLTERRA
            )

    def cost(self, system: System) -> float:
        return 2


class ParallelWiener(BlockFamily):
    name = "parallel wiener"
    structures = (Structure.PARALLEL_WIENER,)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        if stage is Stage.FILTERS and known.choices.wants(self.name) and known.feedforward_is_close:
            yield _parallel_start

    def cost(self, system: System) -> float:
        return 3


def wiener_start(
    fitter: Fitter, known: Known, options: Sequence[Sequence[Channel]], degree: int = settings.CURVE_DEGREE
) -> Candidate:
    degree = fitter.choices.degree or degree
    return best_curve(fitter, (block_start(known.experiment, channels, 1, degree) for channels in options))


def _parallel_start(fitter: Fitter, known: Known) -> Candidate | None:
    options = dict.fromkeys(
        c.system.inputs for c in (*known.feedforward, known.linear) if not c.system.output
    )
    wide = [channels for channels in options if sum(channel.size for channel in channels) > 2]
    if not wide and not fitter.choices.wants("volterra"):
        longer = (
            replace(c, basis=c.basis and c.basis.resized(c.size + 2)) for c in known.linear.system.inputs
        )
        wide = [tuple(map(fitter.choices.conformed, longer))]
    if not wide:
        return None
    degree = fitter.choices.degree or settings.START_DEGREE
    best = best_curve(fitter, (block_start(known.experiment, channels, 2, degree) for channels in wide[:2]))
    return fitter.improve(best, [_raise_rank])


def _raise_rank(candidate: Candidate) -> Iterator[Estimate]:
    estimate, system = candidate.estimate, candidate.system
    rank, degree = system.monomials.n_variables + 1, system.monomials.degree
    is_affordable = term_count([rank] * degree) <= neighbours.most_terms(estimate.experiment)
    if rank < system.n_functions and rank <= settings.HIGHEST_RANK and is_affordable:
        wider = with_terms(system, all_monomials(rank, degree))
        for direction in np.linalg.svd(system.mixing)[2][rank - 1 :][:_MOST_NEW_DIRECTIONS]:
            yield estimate.changed(wider.with_projection(np.vstack([system.mixing, direction])))
