"""One line of search: it fits and judges candidates, remembers them, and keeps count of the work done."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..compiled.cholesky import Cholesky
from ..estimation.estimate import Estimate
from ..estimation.extrapolation import trusted_margin
from ..estimation.initial_state import restarted
from ..estimation.output_error import GROUPS, iteration_work
from ..estimation.refinement import prepared, refined
from ..estimation.validation import linearised_residuals, refitted_residuals
from ..systems.system import System
from . import settings
from .candidate import Candidate, Neighbours
from .choices import Choices
from .criterion import Criterion, Error, price_for, priced_parameters


class Stopped(Exception):
    """The time budget ran out, or the user interrupted."""


@dataclass
class Fitter:
    """`cost` gives a system's cost in its family. `allowance` is the work after which it stops improving."""

    choices: Choices
    cost: Callable[[System], float]
    allowance: float
    seed: int = 0
    deadline: float = math.inf
    patient: bool = False  # the deadline waits for a first model that the caller's choices allow
    interrupted: threading.Event | None = None
    candidates: list[Candidate] = field(default_factory=list)
    work: float = 0.0

    @property
    def exhausted(self) -> bool:
        return self.work > self.allowance

    def checkpoint(self) -> None:
        if self.interrupted and self.interrupted.is_set():
            raise Stopped
        if time.time() > self.deadline and (
            not self.patient
            or any(self.choices.allows(c.system) and c.parameters > 1 for c in self.candidates)
        ):
            raise Stopped

    def charge(self, estimate: Estimate, iterations: float) -> None:
        self.checkpoint()
        self.work += iterations * iteration_work(estimate)

    @staticmethod
    def affordable(
        estimate: Estimate, rounds: Sequence[int], work: float = settings.ASSESSING_WORK
    ) -> list[int]:
        """The rounds, shortened to so much work."""
        share = min(work / (max(sum(rounds), 1) * iteration_work(estimate)), 1.0)
        return [max(round(share * count), min(count, 2)) for count in rounds]

    def assess(
        self,
        estimate: Estimate,
        free: Sequence[str] = GROUPS,
        rounds: Sequence[int] = settings.ROUNDS,
        selected: bool = False,
    ) -> Candidate:
        """Fit to all the blocks, then estimate each block's error by one Gauss-Newton step without it."""
        rounds = self.affordable(estimate, rounds)
        self.charge(estimate, 4 + sum(rounds))
        problem, point = refined(estimate, free, rounds, settings.TOLERANCE)
        residuals, hessian = linearised_residuals(problem, point.x)
        determined = (1 - (Cholesky(hessian).inverse() * problem.penalty).sum(axis=1)).clip(0, 1)
        parameters = float(determined.sum() - determined[problem.slices["states"]].sum())
        estimate = problem.unpack(point.x)
        # A linearisation that promises less error than a fair run of the fit itself achieves is not to be believed.
        training = np.where(np.isnan(residuals), np.nan, restarted(estimate).residuals())
        error = max(Error.of(residuals), Error.of(training))
        # Each product that was picked from many costs a whole parameter more.
        picked = int((estimate.system.monomials.degrees > 1).sum()) if selected else 0
        criterion = Criterion.of(
            estimate, error, priced_parameters(parameters) + picked, self.cost(estimate.system)
        )
        self.candidates.append(Candidate(estimate, tuple(free), error, parameters, criterion, selected))
        return self.candidates[-1]

    def assess_learned(self, estimate: Estimate) -> Candidate:
        """A learned prior pays for the coefficients, so only its poles and main directions are priced.

        Its high degrees would be misjudged without the clipping that they get in a finished model.
        """
        candidate = self.assess(estimate, ["coefficients"], [0])
        estimate, system = candidate.estimate, candidate.system
        error = Error.of(refitted_residuals(estimate, candidate.free, trusted_margin(estimate)))
        criterion = Criterion.of(
            estimate, error, settings.CHOICE_PARAMETERS * system.n_functions + 2, self.cost(system)
        )
        self.candidates[-1] = replace(candidate, held_out=error, criterion=criterion)
        return self.candidates[-1]

    def reassess(self, candidate: Candidate, estimate: Estimate) -> Candidate:
        """Assess a changed `candidate` with the same parameter groups free."""
        if candidate.is_learned:
            return self.assess_learned(estimate)
        return self.assess(estimate, candidate.free, selected=candidate.selected)

    def most_promising(
        self, estimates: Iterable[Estimate], free: Sequence[str], count: int = 1
    ) -> list[Estimate]:
        """Those that the caller's choices fit and for which one Gauss-Newton step predicts the lowest criterion."""
        options = [estimate for estimate in estimates if self.choices.fits(estimate.system)]
        if len(options) <= count:
            return options
        promises = []
        for estimate in options:
            self.charge(estimate, 1.2)
            problem = prepared(estimate, free)
            point = problem.evaluate(problem.start)
            hessian, gradient = point.normal_equations()
            predicted = point.cost - float(gradient @ Cholesky(hessian, 1e-9).solve(gradient))
            price = settings.SCREENING_PRICE * price_for(estimate)
            promises.append(math.log(max(predicted, 1e-12 * point.cost, 1e-300)) + price * len(gradient))
        return [options[k] for k in np.argsort(promises, kind="stable")[:count]]

    def improve(self, best: Candidate, kinds: Sequence[Neighbours]) -> Candidate:
        """Try each kind of neighbour in turn, keeping each that helps, until none does or the allowance is spent."""
        failures, turn, allows = 0, 0, self.choices.allows
        while failures < len(kinds) and not self.exhausted:
            neighbours, failures, turn = kinds[turn % len(kinds)](best), failures + 1, turn + 1
            for estimate in self.most_promising(neighbours, best.free):
                challenger = self.reassess(best, estimate)
                if challenger.beats(best) and allows(challenger.system) >= allows(best.system):
                    best, failures = challenger, 0
        return best
