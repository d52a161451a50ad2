"""A model of one output and the disturbance model of `heavy_tails`, fitted together by turns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..systems.bases import no_slower_than
from ..systems.series import Series
from .conditioning import settling
from .estimate import Estimate
from .experiment import Experiment
from .heavy_tails import HeavyTails
from .noise import WILD
from .output_error import Admission, OutputError, Trial
from .refinement import prepared, refine

_TURNS, _ITERATIONS = 5, 5
_NO_GAIN = 0.02  # in the deviance of each sample, which ends the turns
_TREND_DEGREE = 4  # enough for an exponential
_SETTLING_RATE = 4.0  # times the drift rate; a slower mode looks like a trend


@dataclass(frozen=True)
class DisturbedFit:
    """`estimate` has so many `parameters` in its `free` groups, and `tails` describes what it leaves."""

    estimate: Estimate
    free: Sequence[str]
    parameters: float
    tails: HeavyTails

    @classmethod
    def of(cls, estimate: Estimate, free: Sequence[str], parameters: float, degree: int = 0) -> DisturbedFit:
        """Only its initial states are fitted yet."""
        estimate = refine(estimate, ["states"], [2])
        return cls(
            estimate, free, parameters, HeavyTails.of(_left(estimate), estimate.experiment.ages == 0, degree)
        )

    @classmethod
    def settling(cls, estimate: Estimate[Series], free: Sequence[str], parameters: float) -> DisturbedFit:
        """With a trend of the level in place of any slow mode."""
        rate = _SETTLING_RATE * estimate.experiment.drift_rate
        channels = tuple(
            replace(c, basis=c.basis.moved(no_slower_than(own, rate) for own in c.basis.sections))
            if c.basis
            else c
            for c in estimate.system.channels
        )
        hastened = Estimate.guessed(
            replace(estimate.system, channels=channels), estimate.experiment, estimate.prior
        )
        return cls.of(hastened, free, parameters, _TREND_DEGREE)

    @property
    def criterion(self) -> float:
        """Schwarz's."""
        return self.tails.deviance + (self.parameters + self.tails.degree) * math.log(self.tails.samples)

    def converged(self) -> DisturbedFit:
        fit = self
        for _ in range(_TURNS):
            before, fit = fit, fit._turned()
            if fit.criterion > before.criterion - _NO_GAIN * fit.tails.samples:
                return min(before, fit, key=lambda own: own.criterion)
        return fit

    def _turned(self) -> DisturbedFit:
        problem = _BesideDisturbance(prepared(self.estimate, self.free), self.tails)
        estimate = problem.unpack(problem.minimise(_ITERATIONS, 1e-3).x)
        # An event that is in place keeps one of another kind from taking it, so they are also sought afresh.
        kept = self.tails.on(_left(estimate)).settled()
        afresh = HeavyTails.of(kept.residuals, kept.opening, kept.degree)
        return replace(self, estimate=estimate, tails=min(kept, afresh, key=lambda own: own.deviance))


def carried_over(estimate: Estimate, experiment: Experiment) -> Estimate:
    """On other outputs. A record that begins as a fitted one does keeps its state, which no guess would match."""
    moved, known = (
        estimate.on(experiment),
        list(zip(estimate.experiment.records, estimate.states, strict=True)),
    )

    def begin_alike(one: Array, other: Array) -> bool:
        return np.allclose(one[: len(other)], other[: len(one)], atol=1e-6)

    states = (
        next((state for old, state in known if begin_alike(old.u, record.u)), guess)
        for record, guess in zip(experiment.records, moved.states, strict=True)
    )
    return replace(moved, states=tuple(states))


def _left(estimate: Estimate) -> Array:
    """The measurement less the model."""
    return -estimate.residuals()[:, 0].clip(-WILD, WILD)


class _BesideDisturbance(OutputError):
    """The same problem, with the residuals whitened by the disturbance model in place of the prior's noise."""

    _admission: Admission | None

    def __init__(self, problem: OutputError, tails: HeavyTails) -> None:
        vars(self).update(vars(problem))
        self._tails, system = tails, self.estimate.system
        if tails.degree and isinstance(system, Series) and "poles" in self.free:
            self._admission = settling(system, _SETTLING_RATE * self.estimate.experiment.drift_rate)

    def gram(self, trial: Trial, groups: tuple[str, ...]) -> Array:
        experiment = self.estimate.experiment
        rows = np.zeros((experiment.length, 1 + sum(self.counts[group] for group in groups)))
        for record, own in enumerate(experiment.split(rows)):
            columns = self.columns(record) if "states" in groups else slice(None)
            for samples, derivatives in self.derivatives(trial, record, groups):
                own[samples, columns] = derivatives[:, 0]
        rows[:, -1] -= np.nan_to_num(experiment.y[:, 0])
        return self.estimate.prior.level * self._tails.whitened_gram(np.fmin(rows, WILD**2).clip(-(WILD**2)))
