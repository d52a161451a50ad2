"""What the search needs to know of a family of models: its starting points, its neighbours and its cost."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import ClassVar

from ..estimation.experiment import Experiment
from ..systems.bases import GOBF
from ..systems.channels import Channel
from ..systems.series import Series
from ..systems.system import Structure, System
from . import settings
from .candidate import Candidate, Neighbours
from .choices import Choices
from .fitter import Fitter
from .realisations import Realisations
from .scan import Scan


class Stage(Enum):
    """What starting points are made from, in the order of the search. The values are for the progress bar."""

    SCAN = "linear models"
    LINEAR = "trying each family"
    FILTERS = "trying more blocks"


@dataclass(frozen=True)
class Known:
    """What the search has found so far. `leaders` has the best of each line of search, in order."""

    experiment: Experiment
    choices: Choices
    scans: Sequence[Scan]
    realisations: Realisations
    baseline: Candidate | None = None
    leaders: Sequence[Candidate] = ()

    @property
    def linear(self) -> Candidate:
        """The best linear series."""
        assert self.baseline
        return self.baseline

    def scanned(self, *kinds: str) -> list[tuple[Channel, ...]]:
        """The inputs' channels for each kind of scan, without repeats."""
        found = (tuple(self.choices.conformed(getattr(own, kind)) for own in self.scans) for kind in kinds)
        return list(dict.fromkeys(found))

    def on_subspace_poles(self, most: int) -> list[tuple[Channel, ...]]:
        """The inputs' channels with the poles of the best state-space model of at most that order, if there is one."""
        linear = self.realisations.best_up_to(most)
        if linear is None:
            return []
        basis = GOBF([pole for pole in linear.poles.tolist() if pole.imag >= 0])
        return [tuple(self.choices.conformed(replace(channel, basis=basis)) for channel in linear.channels)]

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
        return bool(self.feedforward) and self.feedforward[0].score - self.leaders[0].score <= settings.REACH


Start = Callable[..., Candidate | None]  # takes `fitter` and `known`; it may itself look at a few neighbours


class Family(ABC):
    """`name` is its value of `structure=`, which allows the `structures`."""

    name: ClassVar[str]
    structures: ClassVar[tuple[Structure, ...]]
    shares_states: ClassVar[bool] = False  # whether one of its models can have several outputs
    most_improved: ClassVar[int] = settings.MOST_IMPROVED  # of its starting points in one stage
    confirming_share: ClassVar[float] = 1.0  # of the work on more data that its neighbours can use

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

    def kind(self, candidate: Candidate) -> Hashable:
        """Of candidates of one kind, only the best is a finalist, so that a committee's members differ."""
        return candidate.system.structure, candidate.is_learned, bool(candidate.system.spline)
