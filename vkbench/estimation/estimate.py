"""A system fitted to an experiment: its initial states, its prior and its noise."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..checks import Array
from ..systems.monomials import Monomials
from ..systems.system import System
from .experiment import Experiment, Run
from .noise import Noise


@dataclass(frozen=True, eq=False)
class Prior:
    """What is added to the sum of squared residuals.

    `penalties` multiply the squares of the polynomial's coefficients, and `roughness` the squared second
    differences of the spline's. With `coloured`, the residuals are first whitened by `noise`.
    """

    penalties: Array
    roughness: float = 1e-3
    noise: Noise = field(default_factory=Noise)
    coloured: bool = False

    @property
    def level(self) -> float:
        """The noise variance against which prior knowledge is weighed."""
        noise = self.noise
        return noise.variance * (noise.innovation_share if self.coloured else min(noise.memory, 60.0))

    def adapted(self, old: Monomials, new: Monomials) -> Prior:
        """For other monomials: a term keeps its penalty, and a new one gets the typical strength of its degree."""
        if new is old:
            return self
        strengths = [0.0]
        for degree in range(1, new.degree + 1):
            own = (self.penalties * old.multiplicities)[old.degrees == degree]
            fresh = max(min(strengths[-1], 10 * self.level), 1e-3 * self.level)
            strengths.append(float(np.median(own)) if len(own) else fresh)
        penalties = np.array(strengths)[new.degrees] / new.multiplicities
        known = (
            dict(zip(old.terms, self.penalties, strict=True)) if old.n_variables == new.n_variables else {}
        )
        return replace(
            self, penalties=np.array([known.get(*pair) for pair in zip(new.terms, penalties, strict=True)])
        )

    def matrix(self, n_knots: int) -> Array:
        terms = len(self.penalties)
        matrix = np.diag(np.append(self.penalties, np.zeros(n_knots)))
        matrix[terms:, terms:] = self.roughness * roughness_matrix(n_knots)
        return matrix


def roughness_matrix(n_knots: int) -> Array:
    differences = np.diff(np.eye(n_knots), 2, axis=0)
    return differences.T @ differences


@dataclass(frozen=True, eq=False)
class StateSpread:
    """States seen in training, as a Gaussian: mean + factor @ (standard normal numbers)."""

    mean: Array
    factor: Array

    @classmethod
    def of(cls, states: Array, starts: Array) -> StateSpread:
        """From a sample of states, a row each, widened to take in the states in `starts`."""
        mean = states.mean(axis=0)
        seen, wanted = states - mean, starts - mean
        variances, directions = np.linalg.eigh(
            seen.T @ seen / len(seen) + 0.1 * wanted.T @ wanted / len(wanted)
        )
        kept = np.flatnonzero(variances > 1e-12 * variances.max(initial=0.0))[-64:]
        return cls(mean, directions[:, kept] * np.sqrt(variances[kept]))

    def coordinates(self, state: Array) -> Array:
        return (state - self.mean) @ self.factor / (self.factor**2).sum(axis=0)


@dataclass(frozen=True, eq=False)
class Estimate:
    """`states` has each record's state at sample `first_sample`, the first whose delayed inputs are all known."""

    system: System
    experiment: Experiment
    states: tuple[Array, ...]
    prior: Prior

    @classmethod
    def at_rest(cls, system: System, experiment: Experiment, prior: Prior | None = None) -> Estimate:
        prior = prior or Prior(1e-6 * np.minimum(system.monomials.degrees, 1))
        return cls(
            system, experiment, (system.bank.steady_state(experiment.rest),) * len(experiment.runs), prior
        )

    @property
    def first_sample(self) -> int:
        return max(channel.delay for channel in self.system.channels)

    def slow_poles(self, factor: float = 1.0) -> int:
        """How many poles are nearer to 1 than `factor` times the experiment's drift rate."""
        return int((np.abs(1 - self.system.poles) < 0.99 * factor * self.experiment.drift_rate).sum())

    @property
    def simulated(self) -> np.ndarray:
        """Which samples a trace has rows for."""
        return np.concatenate([np.arange(len(run.y)) >= self.first_sample for run in self.experiment.runs])

    def traces(self) -> tuple[Array, Array]:
        """The residual (model minus measurement; NaN where it does not count) and the trace of every sample."""
        residuals, traces = [], []
        for run, state in zip(self.experiment.runs, self.states, strict=True):
            y, trace = self.system.trace(run.u, state, min(self.first_sample, len(run.y)))
            residuals.append(_residual(run, y))
            traces.append(trace)
        return np.concatenate(residuals), np.concatenate(traces)

    def residuals(self, experiment: Experiment | None = None) -> Array:
        """As in `traces`; `experiment` may weight the same samples in another way."""
        residuals = []
        for run, state in zip((experiment or self.experiment).runs, self.states, strict=True):
            y, _ = self.system.run(run.u, state, min(self.first_sample, len(run.y)))
            residuals.append(_residual(run, y))
        return np.concatenate(residuals)

    def changed(self, system: System) -> Estimate:
        """With a system of another shape, keeping the prior and the states of the sections that it shares."""
        old, new = self.system.bank, system.bank
        spans = {source: (first, last) for source, first, last, _, _ in old.wiring.tolist()}
        states = [new.steady_state(self.experiment.rest) for _ in self.states]
        for source, first, last, _, _ in new.wiring.tolist():
            begin, end = spans.get(source, (0, 0))
            shared = 2 * min(last - first, end - begin)
            for state, before in zip(states, self.states, strict=True):
                state[2 * first : 2 * first + shared] = before[2 * begin : 2 * begin + shared]
        prior = self.prior.adapted(self.system.monomials, system.monomials)
        return Estimate(system, self.experiment, tuple(states), prior)

    def on(self, experiment: Experiment) -> Estimate:
        """The same system on other records, with a first guess at their initial states."""
        return (
            self if experiment is self.experiment else Estimate.guessed(self.system, experiment, self.prior)
        )

    @classmethod
    def guessed(cls, system: System, experiment: Experiment, prior: Prior | None = None) -> Estimate:
        """Each record starts at rest or in the steady state of its first samples, whichever fits better."""
        estimate = cls.at_rest(system, experiment, prior)
        first, states = estimate.first_sample, []
        for run, rest in zip(experiment.runs, estimate.states, strict=True):
            u, y = run.u[: first + 50], run.y[first : first + 50]
            level = next((value for value in y if not np.isnan(value)), 0.0)
            options = [
                rest,
                system.bank.steady_state(u[0], level),
                system.bank.steady_state(experiment.rest, level),
            ]
            errors = [np.nansum(np.abs(system.run(u, state, min(first, len(u)))[0] - y)) for state in options]
            states.append(options[int(np.argmin(errors))])
        return replace(estimate, states=tuple(states))


def _residual(run: Run, y: Array) -> Array:
    """`y` simulates the last samples of the record; the result is NaN before them and where the weight is 0."""
    residual, first = np.full(len(run.y), np.nan), len(run.y) - len(y)
    residual[first:] = np.where(run.weight[first:] > 0, y - run.y[first:], np.nan)
    return residual
