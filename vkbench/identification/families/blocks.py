"""What the block-oriented families share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...estimation.estimate import Estimate
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family
from ..fitter import Fitter


class BlockFamily(Family):
    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        filtered = [k for k, channel in enumerate(candidate.system.channels) if channel.basis]
        groups = [filtered] if len(filtered) > 2 else [[k] for k in filtered]
        return (
            *finer_curves(fitter),
            *neighbours.of_filters(*map(neighbours.lengthen, groups)),
            *(() if fitter.choices.degree else [neighbours.change_degree(-1)]),
            neighbours.recolour,
            neighbours.drop_input,
        )


def finer_curves(fitter: Fitter) -> tuple[Neighbours, ...]:
    return () if fitter.choices.degree else (neighbours.change_degree(1, 2), neighbours.more_knots)


def best_curve(fitter: Fitter, estimates: Iterable[Estimate]) -> Candidate:
    """The best of some starts, with its curve refined: a coarse one would hide what the family can do."""
    best = best_of(fitter.assess(estimate, rounds=settings.START_ROUNDS) for estimate in estimates)
    return fitter.improve(best, finer_curves(fitter))
