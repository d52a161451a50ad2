"""What the search needs to know of a family of models: its starting points, its neighbours and its cost."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar

from ..checks import Array
from ..estimation.experiment import Experiment
from ..estimation.extrapolation import trusted_margin
from ..estimation.validation import refitted_residuals
from ..systems.channels import Channel
from ..systems.series import Series
from ..systems.system import Structure, System
from . import settings
from .candidate import Candidate, Neighbours
from .choices import Choices
from .fitter import Fitter
from .scan import Scan


class Stage(Enum):
    """What starting points are made from, in the order of the search. The values are for the progress bar."""

    SCAN = "linear models"
    LINEAR = "trying each family"
    FILTERS = "trying more blocks"
    LEADERS = "simplifying"


@dataclass(frozen=True)
class Known:
    """What the search has found so far. `leaders` has the best of each line of search, in order."""

    experiment: Experiment
    choices: Choices
    scans: Sequence[Scan]
    baseline: Candidate | None = None
    leaders: Sequence[Candidate] = ()
    newest: Sequence[Candidate] = ()  # those of them that the last stage found

    @property
    def linear(self) -> Candidate:
        """The best linear series."""
        assert self.baseline
        return self.baseline

    def scanned(self, *kinds: str) -> list[tuple[Channel, ...]]:
        """The inputs' channels for each kind of scan, without repeats."""
        found = (tuple(self.choices.conformed(getattr(own, kind)) for own in self.scans) for kind in kinds)
        return list(dict.fromkeys(found))

    @property
    def feedforward(self) -> list[Candidate]:
        """The nonlinear series without feedback, if the best of them gains on the linear model."""
        found = [c for c in self.leaders if isinstance(c.system, Series) and not c.system.has_loop]
        is_worthwhile = found and (
            found[0].error < 0.99 * self.linear.error or not self.choices.wants("linear")
        )
        return found if is_worthwhile else []

    @property
    def feedforward_is_close(self) -> bool:
        """Whether work on richer filters could still catch up with the leader."""
        return (
            bool(self.feedforward) and self.feedforward[0].score - self.leaders[0].score <= 2 * settings.REACH
        )


Start = Callable[..., Candidate | None]  # takes `fitter` and `known`; it may itself look at a few neighbours


class Family(ABC):
    """`name` is its value of `structure=`, which allows the `structures`."""

    name: ClassVar[str]
    structures: ClassVar[tuple[Structure, ...]]

    @abstractmethod
    def starting_points(self, stage: Stage, known: Known) -> Iterable[Start]:
        """Each becomes a task of its own."""

    @abstractmethod
    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]: ...

    @abstractmethod
    def cost(self, system: System) -> float:
        """How many parameters its structure counts as in the criterion."""

    def holds(self, system: System) -> bool:
        return isinstance(system, Series) and system.structure in self.structures

    def refitted_residuals(self, fitter: Fitter, candidate: Candidate) -> Array:
        """A finalist's held-out residuals."""
        estimate = candidate.estimate
        return refitted_residuals(
            estimate, candidate.free, settings.REFIT_ITERATIONS, trusted_margin(estimate)
        )
