"""The regions of (b, c) that a search may visit, in coordinates that make each of them a box.

All start from β = atanh(b) and γ = atanh(-c), which spread out the poles near 1 and near the unit circle:
β follows the logarithm of a resonance's frequency, and γ that of its bandwidth. A region has coordinates
for sampling, and a `chart` for descending.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..checks import Array

_REACH = 14.0  # tanh(14) is 1 - 1e-12
_MARGIN = 1e-4  # inside the edge, so that rounding never makes the poles real


class StableSquare:
    """Every stable pair of poles, real ones too, as (atanh(b), atanh(c))."""

    area = 2  # relative: a grid needs this many times the points
    limits = np.array([[-1.0, 1.0], [-0.5, 0.5]]) * _REACH

    @property
    def chart(self) -> "StableSquare":
        return self

    def box(self, samples: int) -> Array:
        """The part worth sampling: time constants up to about half the record."""
        return self.limits * _reach(samples) / _REACH

    def parameters(self, x: Array) -> Array:
        """(b, c) along the last axis."""
        return np.tanh(x)

    def coordinates(self, b: float, c: float) -> Array:
        """The inverse of `parameters`. A point outside the region moves to its edge."""
        return np.clip(np.arctanh([b, c]), *self.limits.T)

    def jacobian(self, x: Array) -> Array:
        """The derivatives of b and of c, a row each."""
        return np.diag(1 - np.tanh(x) ** 2)

    def on_real_edge(self, b: float, c: float) -> bool:
        return False


class FrequencyAndDamping:
    """Complex poles as (β, δ), where δ = γ - log(cosh β) / 2 grows as the damping falls.

    The poles meet at δ = 0, so the curved edge is a bound on one coordinate, which a descent slides along.
    """

    limits = np.array([[-_REACH, _REACH], [_MARGIN, _REACH / 2]])

    def parameters(self, x: Array) -> Array:
        return np.tanh([x[0], -x[1] - math.log(math.cosh(x[0])) / 2])

    def coordinates(self, b: float, c: float) -> Array:
        beta = np.clip(math.atanh(b), *self.limits[0])
        return np.array([beta, np.clip(-math.atanh(c) - math.log(math.cosh(beta)) / 2, *self.limits[1])])

    def jacobian(self, x: Array) -> Array:
        b, c = self.parameters(x)
        return np.array([[1 - b * b, 0.0], [(c * c - 1) * b / 2, c * c - 1]])


class ComplexPoles:
    """b²(1 - c)² + 4c <= 0. For poles of radius r this reads |β| <= ρ, with ρ = 2 atanh(r).

    In the coordinates (β / ρ, ρ) the poles up to a given radius fill a box. They are singular at the
    origin, where a descent would stall.
    """

    area = 1
    chart = FrequencyAndDamping()

    def box(self, samples: int) -> Array:
        return np.array([[-1 + _MARGIN, 1 - _MARGIN], [_MARGIN, _reach(samples)]])

    def parameters(self, x: Array) -> Array:
        return np.stack([np.tanh(x[..., 0] * x[..., 1]), -(np.tanh(x[..., 1] / 2) ** 2)], axis=-1)

    def coordinates(self, b: float, c: float) -> Array:
        b, c = self.chart.parameters(self.chart.coordinates(b, c))
        rho = 2 * math.atanh(math.sqrt(-c))
        return np.array([math.atanh(b) / rho, rho])

    def on_real_edge(self, b: float, c: float) -> bool:
        return bool(self.chart.coordinates(b, c)[1] < 10 * _MARGIN)


class RealPole:
    """One real pole, as its atanh."""

    area = 1
    limits = np.array([[-0.5, 0.5]]) * _REACH

    @property
    def chart(self) -> "RealPole":
        return self

    def box(self, samples: int) -> Array:
        return self.limits * _reach(samples) / _REACH

    def parameters(self, x: Array) -> Array:
        return np.tanh(x)

    def coordinates(self, pole: float) -> Array:
        return np.clip(np.arctanh([pole]), *self.limits.T)

    def jacobian(self, x: Array) -> Array:
        return np.diag(1 - np.tanh(x) ** 2)

    def on_real_edge(self, pole: float) -> bool:
        return False


REGIONS: dict[str, ComplexPoles | StableSquare] = {"complex": ComplexPoles(), "stable": StableSquare()}


class Product:
    """The regions, or the charts, of several sections side by side. `widths` counts each one's parameters."""

    def __init__(self, parts: Sequence[Any], widths: Sequence[int]) -> None:
        ends = np.cumsum(widths).tolist()
        self._parts, self._widths = parts, widths
        self._places = [
            (part, slice(end - width, end)) for part, width, end in zip(parts, widths, ends, strict=True)
        ]

    @classmethod
    def of(cls, region: str, widths: Sequence[int]) -> "Product":
        return cls([REGIONS[region] if width == 2 else RealPole() for width in widths], widths)

    @property
    def chart(self) -> "Product":
        return Product([part.chart for part in self._parts], self._widths)

    @property
    def limits(self) -> Array:
        return np.vstack([part.limits for part in self._parts])

    def grid_shape(self, across: int, up: int) -> tuple[int, ...]:
        """The cells along each axis of one section. A line can afford more of them than a square's side."""
        return (across, up * self._parts[0].area) if self._widths[0] == 2 else (3 * across,)

    def box(self, samples: int) -> Array:
        return np.vstack([part.box(samples) for part in self._parts])

    def parameters(self, x: Array) -> Array:
        return np.concatenate([part.parameters(x[..., own]) for part, own in self._places], axis=-1)

    def coordinates(self, *parameters: float) -> Array:
        return np.concatenate([part.coordinates(*parameters[own]) for part, own in self._places])

    def jacobian(self, x: Array) -> Array:
        return block_diag(*(part.jacobian(x[own]) for part, own in self._places))

    def on_real_edge(self, *parameters: float) -> bool:
        return any(part.on_real_edge(*parameters[own]) for part, own in self._places)


def _reach(samples: int) -> float:
    return min(math.log(max(samples, 20)), _REACH)
