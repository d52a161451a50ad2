"""Fitting a candidate and judging it by its free-run error on held-out blocks."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.extrapolation import limited, runaway, trusted_margin, variable_range
from ..estimation.noise import Noise
from ..estimation.output_error import GROUPS
from ..estimation.refinement import prepared, refined, refitted_held_out, restarted
from ..marquardt import damped_step, inverse
from ..model.summary import structure_name
from .choices import Choices

EXACT = 1e-11  # of the output's variance: errors below this are rounding, and all count as equal
_WORTHWHILE = 0.004  # the least fall in score for which a change is kept
_RICHNESS = {
    "constant": -2,
    "linear": 0,
    "static": 1,
    "ARX": 1,
    "Wiener": 2,
    "Hammerstein": 2,
    "Volterra": 3,
    "Wiener-Hammerstein": 3,
    "parallel Wiener": 3,
    "NARX": 3,
}


class Error(NamedTuple):
    """Held-out squared errors: their mean, and the geometric mean over short stretches, which is steadier."""

    mean: float
    typical: float

    @classmethod
    def of(cls, residuals: Array) -> Error:
        squares = np.clip(residuals[~np.isnan(residuals)], -1e6, 1e6) ** 2
        if not len(squares):
            return cls(1e12, 1e12)
        stretches = np.array(
            [part.mean() for part in np.array_split(squares, min(max(len(squares) // 30, 1), 16))]
        )
        # The floor keeps an idle stretch, which any model fits exactly, from deciding the figure.
        return cls(
            float(squares.mean()), math.exp(np.log(stretches + 0.05 * np.median(stretches) + EXACT).mean())
        )

    @property
    def log(self) -> float:
        return 0.5 * math.log((self.mean + EXACT) * self.typical)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted estimate, the parameter groups that were `free`, and its held-out error.

    `parameters` counts those that the data determines. `complexity` is what the candidate is charged for; it
    includes terms that were `selected` on all the data, which flatters the held-out error. Finalists also have the
    error after being `refitted` without each block, and a measure of `runaway`.
    """

    estimate: Estimate
    free: tuple[str, ...]
    held_out: Error
    parameters: float
    complexity: float
    selected: bool = False
    refitted: Error | None = None
    runaway: float = 0.0

    @property
    def error(self) -> float:
        return (self.refitted or self.held_out).mean

    @property
    def is_learned(self) -> bool:
        """Whether a learned prior fixed all but the coefficients."""
        return "states" not in self.free and not self.estimate.system.is_constant

    @cached_property
    def luck(self) -> float:
        return luck(self.estimate)

    @cached_property
    def _charges(self) -> tuple[float, float]:
        """The log of the error with the fixed charges, and the number of parameters that pay for luck."""
        estimate, system = self.estimate, self.estimate.system
        richness = _RICHNESS[structure_name(system)]
        share = 0.8 if self.selected else 0.5
        fixed = (1 - share) * self.held_out.log + share * (self.refitted or self.held_out).log
        fixed += math.log1p(self.runaway / (self.error + EXACT)) + 0.015 * richness
        # Held-out blocks cannot show where a mode goes that outlasts the record, be it a drift or an oscillation.
        fixed += 0.4 * int((1 - np.abs(system.poles) < 0.99 * estimate.experiment.drift_rate).sum())
        if system.feedback:  # a high power in a loop must earn the risk that it brings
            fixed += 0.04 * max(system.monomials.degree - 3, 0)
        return fixed, self.complexity + richness + 3 * estimate.slow_poles(4) + 3 * (len(system.inputs) - 1)

    @property
    def score(self) -> float:
        """The log of the error, plus charges that make the simpler of two equals win.

        A search through hundreds of candidates finds some that suit the held-out blocks by luck. The charge for
        a parameter is the size of that luck, and a richer kind of structure pays a little more.
        """
        return self._charges[0] + self.luck * self._charges[1]

    def lead_over(self, other: Candidate) -> float:
        """By how much the score is lower when both pay the same rate for luck."""
        error, parameters = np.subtract(other._charges, self._charges)
        return float(error + math.sqrt(self.luck * other.luck) * parameters)

    def beats(self, other: Candidate) -> bool:
        return self.lead_over(other) > _WORTHWHILE * (self.parameters > other.parameters - 0.5)


Move = Callable[[Candidate], Iterable[Estimate]]


class Stopped(Exception):
    """The time budget ran out, or the user interrupted."""


@dataclass
class Trail:
    """One line of search: it fits candidates, remembers them, and keeps count of the work done.

    Work is estimated from sizes, in seconds of a typical core, and never read from the clock: the search
    must take the same path on every machine.
    """

    choices: Choices
    allowance: float
    seed: int = 0
    deadline: float = math.inf
    patient: bool = False  # the deadline waits for a first model that the caller's choices allow
    interrupted: threading.Event | None = None
    candidates: list[Candidate] = field(default_factory=list)
    work: float = 0.0

    @property
    def all_groups(self) -> tuple[str, ...]:
        return GROUPS if self.choices.poles_are_free else GROUPS[1:]

    @property
    def exhausted(self) -> bool:
        return self.work > self.allowance

    def checkpoint(self) -> None:
        if self.interrupted and self.interrupted.is_set():
            raise Stopped
        if time.time() > self.deadline and (
            not self.patient
            or any(self.choices.allows(c.estimate.system) and c.parameters > 1 for c in self.candidates)
        ):
            raise Stopped

    def charge(self, estimate: Estimate, passes: float) -> None:
        self.checkpoint()
        self.work += passes * pass_cost(estimate)

    def assess(
        self,
        estimate: Estimate,
        free: Sequence[str] | None = None,
        rounds: Sequence[int] = (5, 12),
        selected: bool = False,
    ) -> Candidate:
        """Fit to all the blocks, then estimate each block's error by one Gauss-Newton step without it."""
        free = tuple(self.all_groups if free is None else free)
        self.charge(estimate, 4 + sum(rounds))
        problem, point = refined(estimate, free, rounds, 5e-4)
        residuals, hessian = problem.linearised_held_out(point.x)
        held = (inverse(hessian) * problem.penalty).sum(axis=1)
        determined = np.delete(1 - held, problem.slices["states"]).clip(0, 1).sum()
        estimate = problem.unpack(point.x)
        # A linearisation that promises less error than a fair run of the fit itself achieves is not to be believed.
        training = np.where(np.isnan(residuals), np.nan, restarted(estimate).residuals())
        error = max(Error.of(residuals), Error.of(training))
        # Luck grows only as the root of the number of parameters, but in step with the number of choices.
        complexity = min(determined, 8.0) + 2 * math.sqrt(8 * max(determined, 8.0)) - 16
        complexity += selected * int((estimate.system.monomials.degrees > 1).sum())
        self.candidates.append(Candidate(estimate, free, error, float(determined), complexity, selected))
        return self.candidates[-1]

    def reassess(self, candidate: Candidate, estimate: Estimate) -> Candidate:
        """Assess a changed `candidate` with the same parameter groups free."""
        if candidate.is_learned:
            return self.assess_learned(estimate)
        return self.assess(estimate, candidate.free, selected=candidate.selected)

    def assess_learned(self, estimate: Estimate) -> Candidate:
        """The prior pays for the coefficients; the charge is for its poles and main directions.

        Its high degrees would be misjudged without the clipping that they get in a finished model.
        """
        candidate = self.assess(estimate, ["coefficients"], [0])
        error = Error.of(
            refitted_held_out(candidate.estimate, candidate.free, 0, trusted_margin(candidate.estimate))
        )
        self.candidates[-1] = replace(
            candidate, held_out=error, complexity=3.0 * estimate.system.n_states + 2
        )
        return self.candidates[-1]

    def verify(self, candidate: Candidate, linear: Candidate) -> Candidate:
        """Fit again without each block in turn and run freely through it; and see whether a loop runs away."""
        self.charge(candidate.estimate, 40)
        margin = trusted_margin(candidate.estimate)
        estimate = limited(candidate.estimate, variable_range(candidate.estimate), margin)
        error = Error.of(refitted_held_out(candidate.estimate, candidate.free, 8, margin))
        self.candidates.append(
            replace(candidate, refitted=error, runaway=runaway(estimate, linear.estimate.system))
        )
        return self.candidates[-1]

    def most_promising(
        self, estimates: Iterable[Estimate], free: Sequence[str], count: int = 1
    ) -> list[Estimate]:
        """Those for which one Gauss-Newton step predicts the least error, with a charge for parameters."""
        estimates = list(estimates)
        if len(estimates) <= count:
            return estimates
        promises = []
        for estimate in estimates:
            self.charge(estimate, 1.2)
            problem = prepared(estimate, free)
            point = problem.evaluate(problem.start)
            hessian, gradient = point.normal_equations()
            predicted = point.cost + float(gradient @ damped_step(hessian, gradient, 1e-9))
            promises.append(
                math.log(max(predicted, 1e-12 * point.cost, 1e-300)) + 1.5 * luck(estimate) * len(gradient)
            )
        return [estimates[k] for k in np.argsort(promises, kind="stable")[:count]]

    def improve(self, best: Candidate, moves: Sequence[Move]) -> Candidate:
        """Take the moves in turn, keeping each change that helps, until none does or the allowance is spent."""
        failures, turn = 0, 0
        while failures < len(moves) and not self.exhausted:
            options = (e for e in moves[turn % len(moves)](best) if self.choices.fits(e.system))
            failures, turn = failures + 1, turn + 1
            for estimate in self.most_promising(options, best.free):
                challenger = self.reassess(best, estimate)
                if challenger.beats(best) and self.choices.allows(
                    challenger.estimate.system
                ) >= self.choices.allows(best.estimate.system):
                    best, failures = challenger, 0
        return best


def luck(estimate: Estimate) -> float:
    """How far one useless parameter may lower the log of the error. Slow residuals count as fewer samples."""
    noise = (
        Noise.of(np.clip(estimate.residuals(), -1e6, 1e6))
        if estimate.prior.coloured
        else estimate.prior.noise
    )
    shared = noise.correlation * estimate.experiment.correlation
    samples = estimate.experiment.samples
    return 0.45 * math.log(samples) * min(max((1 + shared) / (1 - shared), 1.0), 12.0) / samples


def best_of(candidates: Iterable[Candidate]) -> Candidate:
    ranked = sorted(candidates, key=lambda candidate: candidate.score)
    return reduce(lambda best, other: other if other.lead_over(best) > 0 else best, ranked)


def pass_cost(estimate: Estimate) -> float:
    """The work of one Levenberg-Marquardt iteration."""
    system, experiment = estimate.system, estimate.experiment
    columns = len(system.coefficients) + len(system.bank.taps) * (
        2 + (system.monomials.n_variables if system.is_low_rank else 0)
    )
    each = 100 + 6 * columns + 0.03 * columns**2 + 15 * len(system.bank.matrices)
    return 2e-4 * (1 + len(experiment.runs)) + 1e-9 * (experiment.length * each + 0.03 * columns**3)
