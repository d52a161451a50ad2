"""The one criterion by which candidates compete; lower is better. docs/mathematics.md derives it.

    criterion = log(held-out error) + risk + price × parameters

A search through hundreds of candidates finds some that suit the held-out blocks by chance. `price` is how far one
useless parameter may lower the logarithm of the error in that way. `risk` is for what held-out blocks cannot show.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.noise import WILD, Noise
from . import settings


class Error(NamedTuple):
    """Held-out squared errors: their mean, and the geometric mean over short stretches, which is steadier."""

    mean: float
    typical: float

    @classmethod
    def of(cls, residuals: Array) -> Error:
        """Of several outputs, the geometric mean of theirs."""
        errors = [cls._of_output(column) for column in residuals.T]
        return (
            errors[0]
            if len(errors) == 1
            else cls(*np.exp(np.log(np.add(errors, 1e-300)).mean(axis=0)).tolist())
        )

    @classmethod
    def _of_output(cls, residuals: Array) -> Error:
        squares = residuals[residuals == residuals].clip(-WILD, WILD) ** 2
        if not len(squares):
            return cls(WILD**2, WILD**2)
        count = min(max(len(squares) // settings.STRETCH, 1), settings.MOST_STRETCHES)
        edges = np.arange(count + 1) * len(squares) // count
        stretches = np.add.reduceat(squares, edges[:-1]) / np.diff(edges)
        floor = settings.IDLE_FLOOR * np.sort(stretches)[count // 2] + settings.EXACT
        return cls(float(squares.mean()), math.exp(np.log(stretches + floor).mean()))

    @property
    def log(self) -> float:
        return 0.5 * math.log((self.mean + settings.EXACT) * self.typical)


class Criterion(NamedTuple):
    log_error: float
    risk: float
    price: float
    parameters: float

    @classmethod
    def of(cls, estimate: Estimate, error: Error, parameters: float, cost: float) -> Criterion:
        """For a candidate with so many `parameters`, whose family gives its structure this `cost`."""
        system = estimate.system
        unsettled = int((1 - np.abs(system.poles) < 0.99 * estimate.experiment.drift_rate).sum())
        choices = estimate.slow_poles(settings.SLOW_POLE) + len(system.inputs) - 1
        return cls(
            error.log,
            settings.STRUCTURE_PRICE * cost + settings.UNSETTLED_PRICE * unsettled,
            price_for(estimate),
            parameters + cost + settings.CHOICE_PARAMETERS * choices,
        )

    @property
    def value(self) -> float:
        return self.log_error + self.risk + self.price * self.parameters

    def lead_over(self, other: Criterion) -> float:
        """By how much this one is lower when both pay the same price for a parameter."""
        gap = other.log_error + other.risk - self.log_error - self.risk
        return gap + math.sqrt(self.price * other.price) * (other.parameters - self.parameters)


def price_for(estimate: Estimate) -> float:
    prior = estimate.prior
    noise = Noise.of(estimate.residuals()[:, 0]) if prior.coloured else prior.noise
    return parameter_price(noise, estimate.experiment)


def parameter_price(noise: Noise, experiment: Experiment) -> float:
    """A share of BIC's log(N) / N, in which slow residuals count as fewer samples."""
    shared = noise.correlation * experiment.correlation
    memory = min(max((1 + shared) / (1 - shared), 1.0), settings.LONGEST_MEMORY)
    return settings.PARAMETER_PRICE * math.log(experiment.samples) * memory / experiment.samples


def priced_parameters(determined: float) -> float:
    """The count itself up to k = FULL_PRICE_PARAMETERS, and then 2 √(k count) - k, which joins it smoothly."""
    full = settings.FULL_PRICE_PARAMETERS
    return determined if determined <= full else 2 * math.sqrt(full * determined) - full
