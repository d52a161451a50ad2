"""Linear series, and the mean. They are the baselines, and lend their filters to the other families."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ...estimation.estimate import Estimate
from ...estimation.experiment import Experiment
from ...systems.channels import Channel
from ...systems.monomials import Monomials
from ...systems.series import Series
from ...systems.system import Structure, System
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family, Known, Stage, Start
from ..fitter import Fitter


class Linear(Family):
    name = "linear"
    structures = (Structure.LINEAR, Structure.CONSTANT)
    confirming_share = 0.25

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        if stage is Stage.SCAN:
            yield partial(_best, options=known.scanned("first_order", "second_order"))
            yield partial(
                _best, options=known.scanned("fourth_order") + known.on_subspace_poles(settings.START_POLES)
            )

    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        return *neighbours.of_filters(neighbours.lengthen()), neighbours.recolour, neighbours.drop_input

    def cost(self, system: System) -> float:
        return -2 if system.structure is Structure.CONSTANT else 0


def mean_only(fitter: Fitter, experiment: Experiment) -> Candidate:
    system = Series.of([Channel(0, None, feedthrough=True)], Monomials([()], 1))
    return fitter.assess(Estimate.at_rest(system, experiment), ["coefficients"], [0])


def _best(fitter: Fitter, known: Known, options: Sequence[Sequence[Channel]]) -> Candidate:
    return best_of(fitter.assess(Estimate.at_rest(Series.dense(own, 1), known.experiment)) for own in options)
