"""A filter, a curve and a filter. The hard part is which poles lie on which side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from ...estimation.estimate import Estimate
from ...estimation.output_error import GROUPS
from ...estimation.refinement import refine
from ...estimation.starts import block_start, block_starts
from ...systems.bases import GOBF, Basis, section_poles
from ...systems.cascade import Section
from ...systems.channels import STATIC_MAP, Channel
from ...systems.system import Structure, System
from .. import neighbours, settings
from ..candidate import Candidate, best_of
from ..family import Known, Stage, Start
from ..fitter import Fitter
from .blocks import BlockFamily, finer_curves

_ROUNDS = (10, 15)  # longer than other starts', since filters on both sides converge slowly


class WienerHammerstein(BlockFamily):
    name = "wiener-hammerstein"
    structures = (Structure.WIENER_HAMMERSTEIN,)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        if stage is Stage.FILTERS and known.choices.wants(self.name) and known.feedforward:
            yield partial(_start, divided=[known.linear, known.feedforward[0]], extended=known.feedforward)

    def cost(self, system: System) -> float:
        return 3


def _start(
    fitter: Fitter, known: Known, divided: Sequence[Candidate], extended: Sequence[Candidate]
) -> Candidate | None:
    """From each division of the poles of some candidates, and by a second filter on Wiener and Hammerstein models."""
    best = _best_divisions(fitter, known, [c.system.inputs for c in divided if not c.system.output])
    tried = [fitter.assess(estimate.on(known.experiment), rounds=_ROUNDS) for estimate in best]
    for other in (other for other in extended if other.system.is_low_rank):
        options = (neighbours.lengthen([0]) if other.system.output else neighbours.add_output_filter)(other)
        tried += [fitter.assess(e, rounds=_ROUNDS) for e in fitter.most_promising(options, other.free, 2)]
    return fitter.improve(best_of(tried), finer_curves(fitter)) if tried else None


def _best_divisions(fitter: Fitter, known: Known, inputs: Sequence[tuple[Channel, ...]]) -> list[Estimate]:
    """Each is fitted briefly to an excerpt."""
    part, quick = known.experiment.part(settings.DIVISION_SAMPLES), []
    degree = fitter.choices.degree or settings.CURVE_DEGREE
    for whole, *more in dict.fromkeys(inputs):
        for front, back in _divisions(whole.basis, fitter.seed) if whole.basis and not more else ():
            if fitter.exhausted:
                break
            channel = fitter.choices.conformed(replace(whole, basis=front, feedthrough=False))
            estimate = block_start(part, [channel, Channel(STATIC_MAP, back, feedthrough=True)], 1, degree)
            fitter.charge(estimate, _ROUNDS[0])
            quick.append(refine(estimate, GROUPS, _ROUNDS[:1]))
    fitter.work = 0.0
    if quick:  # the best division again, from other first guesses at its output filter
        for estimate in block_starts(part, min(quick, key=Estimate.error).system.channels, 1, degree)[1:]:
            fitter.charge(estimate, _ROUNDS[1])
            quick.append(refine(estimate, GROUPS, _ROUNDS[1:]))
    return sorted(quick, key=Estimate.error)[: settings.DIVISIONS_KEPT]


def _divisions(basis: Basis, seed: int) -> list[tuple[Basis, Basis]]:
    """Ways to deal the poles between the two sides; a seeded sample of them where there are many."""
    units: list[Section] = []
    for section in basis.cascade:
        poles = section_poles(section)
        units += [section] if poles[0].imag else [(pole.real,) for pole in poles]
    if 2 ** len(units) - 2 > settings.MOST_DIVISIONS:
        sides = np.random.default_rng(seed).integers(2, size=(settings.MOST_DIVISIONS, len(units))).tolist()
    else:
        sides = list(product((0, 1), repeat=len(units)))
    dealt = (
        tuple(tuple(u for u, s in zip(units, side, strict=True) if s == k) for k in (0, 1)) for side in sides
    )
    return [(GOBF.from_sections(a), GOBF.from_sections(b)) for a, b in dict.fromkeys(dealt) if a and b]
