"""A fitted model that competes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ..estimation.estimate import Estimate
from ..estimation.output_error import iteration_work
from ..systems.system import Structure
from . import settings
from .criterion import Criterion, Error


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted estimate, the parameter groups that were `free`, and how it did on held-out blocks.

    `parameters` counts those that the data determines. Terms that were `selected` on all the data flatter the error.
    """

    estimate: Estimate[Any]
    free: tuple[str, ...]
    held_out: Error
    parameters: float
    criterion: Criterion
    selected: bool = False

    @property
    def system(self) -> Any:
        return self.estimate.system

    @property
    def error(self) -> float:
        return self.held_out.mean

    @property
    def score(self) -> float:
        return self.criterion.value

    @property
    def is_learned(self) -> bool:
        """Whether a learned prior fixed all but the coefficients."""
        return "states" not in self.free and self.system.structure is not Structure.CONSTANT

    def beats(self, other: Candidate) -> bool:
        is_simpler = self.parameters <= other.parameters - 0.5
        return self.criterion.lead_over(other.criterion) > (0 if is_simpler else settings.LEAST_GAIN)


Neighbours = Callable[[Candidate], Iterable[Estimate]]  # one kind of small change to a candidate


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: candidate.score)


def slowness(candidate: Candidate) -> float:
    """Tasks start in falling order of it, so that no core waits long for the last."""
    return iteration_work(candidate.estimate)


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    return reduce(
        lambda best, other: other if other.criterion.lead_over(best.criterion) > 0 else best,
        ranked(candidates),
    )
