"""A system fitted to an experiment, with its initial states and its prior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from ..checks import Array
from ..systems.series import Series
from ..systems.simulation import Simulation
from ..systems.system import System
from .experiment import Experiment
from .noise import Noise, mean_square
from .prior import Prior

Kind = TypeVar("Kind", bound=System, covariant=True)
_SLIGHT_PENALTY = 1e-6  # before a prior is tuned
_GUESSED_FROM = 50  # samples


@dataclass(frozen=True, eq=False)
class Estimate(Generic[Kind]):
    """`states` has each record's state at the first sample whose delayed inputs are all known: `system.delay`."""

    system: Kind
    experiment: Experiment
    states: tuple[Array, ...]
    prior: Prior

    @classmethod
    def at_rest(cls, system: Any, experiment: Experiment, prior: Prior | None = None) -> Estimate:
        if prior is None:
            shrunk = (
                system.monomials.degrees > 0
                if isinstance(system, Series)
                else np.ones(len(system.coefficients))
            )
            prior = Prior(np.where(shrunk, _SLIGHT_PENALTY, 0.0), noises=(Noise(),) * experiment.n_outputs)
        return cls(
            system, experiment, (system.steady_state(experiment.rest),) * len(experiment.records), prior
        )

    @classmethod
    def guessed(cls, system: Any, experiment: Experiment, prior: Prior | None = None) -> Estimate:
        """Each record starts at rest or in the steady state of its first samples, whichever fits better."""
        estimate, first, states = cls.at_rest(system, experiment, prior), system.delay, []
        for record, rest in zip(experiment.records, estimate.states, strict=True):
            u, y = record.u[: first + _GUESSED_FROM], record.y[first : first + _GUESSED_FROM]
            levels = np.array([next((v for v in column if v == v), 0.0) for column in y.T.tolist()])
            options = [rest, system.steady_state(u[0], levels)]
            options += [system.steady_state(experiment.rest, levels)] if system.has_loop else []
            runs = (
                Simulation(system.form, state).outputs(u, min(first, len(u)), len(u)) for state in options
            )
            states.append(options[int(np.argmin([np.nansum(np.abs(run - y)) for run in runs]))])
        return replace(estimate, states=tuple(states))

    def on(self, experiment: Experiment) -> Estimate[Kind]:
        """The same system on other records, with a first guess at their initial states."""
        return (
            self if experiment is self.experiment else Estimate.guessed(self.system, experiment, self.prior)
        )

    def slow_poles(self, factor: float = 1.0) -> int:
        """How many poles are nearer to 1 than `factor` times the experiment's drift rate."""
        return int((np.abs(1 - self.system.poles) < 0.99 * factor * self.experiment.drift_rate).sum())

    @property
    def simulated(self) -> np.ndarray:
        """Which samples a trace has rows for."""
        return self.experiment.ages >= self.system.delay

    def trace(self, step: int = 1) -> Array:
        """All the signals, a row for every `step`th simulated sample."""
        pairs = zip(self.experiment.records, self.states, strict=True)
        traces = [self.system.trace(r.u, state, min(self.system.delay, len(r.u)), step) for r, state in pairs]
        return traces[0] if len(traces) == 1 else np.concatenate(traces)

    def signals(self, name: str) -> Array:
        return self.system.signals(name, self.trace())

    def residuals(self, experiment: Experiment | None = None, trace: Array | None = None) -> Array:
        """Model minus measurement, (samples, outputs); NaN where it does not count.

        `experiment` may weight the same samples in another way. A `trace` saves the run.
        """
        experiment, form, row = experiment or self.experiment, self.system.form, 0
        residuals = np.full((experiment.length, experiment.n_outputs), np.nan)
        for (u, y, weight), state, own in zip(
            experiment.records, self.states, experiment.split(residuals), strict=True
        ):
            first = min(self.system.delay, len(y))
            if trace is None:
                simulated = Simulation(form, state).outputs(u, first, len(y))
            else:
                simulated, row = (
                    np.nan_to_num(trace[row : row + len(y) - first, form.outputs]),
                    row + len(y) - first,
                )
            np.subtract(simulated, y[first:], out=own[first:], where=weight[first:] > 0)
        return residuals

    def error(self) -> float:
        """The mean squared residual."""
        return mean_square(self.residuals())

    def changed(self: Estimate[Series], system: Series) -> Estimate[Series]:
        """With a system of another shape, keeping the prior and the states of the sections that it shares."""
        old, rest = _spans(self.system), system.steady_state(self.experiment.rest)
        states = [rest.copy() for _ in self.states]
        for channel, new in _spans(system).items():
            shared = old.get(channel, range(0))[: len(new)]
            for state, before in zip(states, self.states, strict=True):
                state[new.start :][: len(shared)] = before[shared.start : shared.stop]
        prior = self.prior.adapted(self.system.monomials, system.monomials)
        return Estimate(system, self.experiment, tuple(states), prior)


def _spans(system: Series) -> dict[tuple[int, int], range]:
    """Each channel's part of the state, by its source and its place among the channels of that source."""
    spans: dict[tuple[int, int], range] = {}
    for source, first, last, _ in system.bank.wiring.tolist():
        spans[source, sum(other == source for other, _ in spans)] = range(2 * first, 2 * last)
    return spans
