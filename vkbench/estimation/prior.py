"""What a fit knows beforehand: penalties on the coefficients, the noise, and the spread of the initial state."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from ..checks import Array
from ..systems.monomials import Monomials
from .noise import Noise

_LONGEST_MEMORY = 60.0  # samples that one independent sample of slow noise may stand for
_MOST_DIRECTIONS = 64  # of a state's spread
_START_WEIGHT = 0.1  # of the states that a spread must take in, beside those seen


@dataclass(frozen=True, eq=False)
class Prior:
    """What is added to the sum of squared residuals.

    `penalties` multiply the squares of the coefficients, except a spline's, whose squared second differences
    `roughness` multiplies. `noises` has one for each output. With `coloured`, they whiten the residuals first.
    """

    penalties: Array
    roughness: float = 1e-3
    noises: tuple[Noise, ...] = (Noise(),)
    coloured: bool = False

    @property
    def noise(self) -> Noise:
        """The first output's."""
        return self.noises[0]

    @cached_property
    def _levels(self) -> list[float]:
        return [
            noise.variance * (noise.innovation_share if self.coloured else min(noise.memory, _LONGEST_MEMORY))
            for noise in self.noises
        ]

    @cached_property
    def level(self) -> float:
        """The noise variance against which prior knowledge is weighed; of several outputs, the geometric mean."""
        return math.prod(level ** (1 / len(self.noises)) for level in self._levels)

    @cached_property
    def filters(self) -> Array:
        """For `Whitening`. The gains bring every output's noise to the same level."""
        return np.array(
            [
                (
                    math.sqrt(self.level / level) if level else 1.0,
                    *((n.a1, n.a2) if self.coloured else (0, 0)),
                    n.innovation_share**0.5,
                )
                for n, level in zip(self.noises, self._levels, strict=True)
            ]
        )

    def with_noise_of(self, residuals: Array, recolour: bool = True) -> Prior:
        """Without `recolour`, only the variances change."""
        noises = tuple(Noise.of(column) for column in residuals.T)
        if not recolour:
            noises = tuple(
                replace(old, variance=new.variance) for old, new in zip(self.noises, noises, strict=True)
            )
        return replace(self, noises=noises)

    def adapted(self, old: Monomials, new: Monomials) -> Prior:
        """For other monomials: a term keeps its penalty, and a new one gets the typical strength of its degree."""
        if new is old:
            return self
        strengths = [0.0]
        for degree in range(1, new.degree + 1):
            own = (self.penalties * old.multiplicities)[old.degrees == degree]
            fresh = max(min(strengths[-1], 10 * self.level), 1e-3 * self.level)
            strengths.append(float(np.sort(own)[len(own) // 2]) if len(own) else fresh)
        penalties = np.array(strengths)[new.degrees] / new.multiplicities
        known = (
            dict(zip(old.terms, self.penalties, strict=True)) if old.n_variables == new.n_variables else {}
        )
        return replace(
            self, penalties=np.array([known.get(*pair) for pair in zip(new.terms, penalties, strict=True)])
        )

    def matrix(self, count: int) -> Array:
        """For `count` coefficients; those past the penalties are a spline's."""
        terms, matrix = len(self.penalties), np.zeros((count, count))
        matrix.flat[: terms * (count + 1) : count + 1] = self.penalties
        if count > terms:
            matrix[terms:, terms:] = self.roughness * roughness_matrix(count - terms)
        return matrix


@cache
def roughness_matrix(n_knots: int) -> Array:
    differences = np.diff(np.eye(n_knots), 2, axis=0)
    return differences.T @ differences


@dataclass(frozen=True, eq=False)
class StateSpread:
    """States seen in training, as a Gaussian: mean + factor @ (standard normal numbers)."""

    mean: Array
    factor: Array

    def __post_init__(self) -> None:
        # As it comes back from a file, so that both give the same digits. There an empty list has no shape.
        factor = np.ascontiguousarray(self.factor) if len(self.factor) else np.empty((0, 0))
        object.__setattr__(self, "factor", factor)

    @classmethod
    def of(cls, states: Array, starts: Array) -> StateSpread:
        """From a sample of states, a row each, widened to take in the states in `starts`."""
        mean = np.ones(len(states)) @ states / len(states)
        rows = np.vstack(
            [(states - mean) / len(states) ** 0.5, (starts - mean) * (_START_WEIGHT / len(starts)) ** 0.5]
        )
        variances, directions = np.linalg.eigh(rows.T @ rows)
        kept = np.flatnonzero(variances > 1e-12 * variances.max(initial=0.0))[-_MOST_DIRECTIONS:]
        return cls(mean, directions[:, kept] * np.sqrt(variances[kept]))

    def coordinates(self, state: Array) -> Array:
        return (state - self.mean) @ self.factor / (self.factor**2).sum(axis=0)
