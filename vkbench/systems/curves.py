"""The blocks that bend one signal at a time: a spline, saturating units and sharp limits."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..compiled import kernel
from ..compiled.cholesky import Cholesky
from .form import LINK, OUT, OUTPUTS, VALUE, VALUES, A, Kind, Machine, Signals, Wiring, require
from .weights import combine


@dataclass(frozen=True, eq=False)
class Spline:
    """Uniform cubic B-splines over `span`. Beyond it the curve goes on as a straight line."""

    coefficients: Array
    span: tuple[float, float]

    @property
    def values(self) -> Array:
        return self.coefficients

    def with_values(self, values: Array) -> Spline:
        return Spline(values, self.span)

    def wire(self, wiring: Wiring, z: int, onto: Signals) -> None:
        """Add the curve of `z` to a signal. The span follows the coefficients."""
        require(
            self.coefficients.ndim == 1 and len(self.coefficients) >= 4, "A spline needs four coefficients"
        )
        require(1e-300 < self.span[1] - self.span[0] < math.inf, "A spline's span must not be empty")
        wiring.add(Kind.SPLINE, onto, [z], wiring.store(self.coefficients, "coefficients", self))
        wiring.store(self.span)

    def resampled(self, count: int, span: tuple[float, float] | None = None) -> Spline:
        """The same curve, as nearly as `count` B-splines over `span` allow."""
        grid = Spline.grid(span or self.span, count)
        return Spline.through(
            grid, spline_design(grid, self.span, len(self.coefficients)) @ self.coefficients
        )

    @staticmethod
    def grid(span: tuple[float, float], count: int) -> Array:
        """Two points for each B-spline."""
        return np.linspace(*span, 2 * count)

    @staticmethod
    def through(grid: Array, curve: Array) -> Spline:
        span = float(grid[0]), float(grid[-1])
        design = spline_design(grid, span, len(grid) // 2)
        return Spline(Cholesky(design.T @ design).solve(design.T @ curve), span)


@dataclass(frozen=True, eq=False)
class Limit:
    """Clips a signal, and turns NaN into 0. One that `saturates` was seen in the data; another stops divergence."""

    lower: float
    upper: float
    saturates: bool = False

    def wire(self, wiring: Wiring, signals: Signals) -> Signals:
        require(is_interval(self.lower, self.upper), "A limit must run from low to high")
        out = wiring.new_signals(len(signals))
        wiring.add(Kind.LIMIT, out, signals, wiring.store([self.lower, self.upper]), self.saturates)
        return out


def is_interval(lower: Any, upper: Any) -> bool:
    return bool(np.all((lower <= upper) & (lower < math.inf) & (upper > -math.inf)))


def wire_units(wiring: Wiring, z: Signals) -> Signals:
    """w = z / √(1 + z²), which saturates smoothly at ±1."""
    out = wiring.new_signals(len(z))
    wiring.add(Kind.UNITS, out, z)
    return out


@kernel(allocates=False, inline=True)
def spline_weights(z: float, lower: float, upper: float, count: int, out: Array) -> int:
    """The four active B-splines at z, then their slopes; returns the first one's index."""
    scale = (count - 3) / (upper - lower)
    inside = min(max(z, lower), upper)
    position = (inside - lower) * scale
    index = min(int(position), count - 4) if position > 0 else 0
    f = position - index
    g = 1 - f
    out[4], out[5] = -0.5 * g * g * scale, (1.5 * f - 2) * f * scale
    out[6], out[7] = (2 - 1.5 * g) * g * scale, 0.5 * f * f * scale
    out[0], out[1] = g * g * g / 6, (0.5 * f - 1) * f * f + 2 / 3
    out[2], out[3] = (0.5 * g - 1) * g * g + 2 / 3, f * f * f / 6
    for k in range(4):
        out[k] += out[4 + k] * (z - inside)
    return index


def spline_design(z: Array, span: tuple[float, float], count: int) -> Array:
    """Every B-spline at each of a few points: shape (points, count)."""
    design = np.zeros((len(z), count))
    _fill_design(np.array(z, dtype=float), *map(float, span), np.empty(8), design)
    return design


@kernel(allocates=False)
def _fill_design(z: Array, lower: float, upper: float, active: Array, design: Array) -> None:
    for row in range(len(z)):
        first = spline_weights(z[row], lower, upper, design.shape[1], active)
        for k in range(4):
            design[row, first + k] = active[k]


@kernel(allocates=False, inline=True)
def run_spline(machine: Machine, op: np.ndarray) -> None:
    out, values, active, end = op[OUT], machine.values, machine.work[0], op[VALUE] + op[VALUES]
    z = machine.signals[machine.links[op[LINK]]]
    first = op[VALUE] + spline_weights(z, values[end], values[end + 1], np.int64(op[VALUES]), active)
    slope = 0.0
    for k in range(4):
        machine.signals[out] += values[first + k] * active[k]
        slope += values[first + k] * active[4 + k]
    if machine.widths[out]:
        active[4] = slope
        combine(machine, out, op[LINK], np.uint32(1), active, np.uint32(4), np.bool_(True))
        for k in range(4 if machine.columns[first] >= 0 else 0):
            machine.moves[out, machine.columns[first] + k] += active[k]


@kernel(allocates=False, inline=True)
def run_units(machine: Machine, op: np.ndarray) -> None:
    slope = machine.work[0]
    for k in range(op[OUTPUTS]):
        out, link = np.uint32(op[OUT] + k), np.uint32(op[LINK] + k)
        z = machine.signals[machine.links[link]]
        shrink = 1 / math.sqrt(1 + z * z)
        machine.signals[out], slope[0] = z * shrink, shrink * shrink * shrink
        combine(machine, out, link, np.uint32(1), slope, np.uint32(0), np.bool_(False))


@kernel(allocates=False, inline=True)
def run_limit(machine: Machine, op: np.ndarray) -> None:
    lower, upper, slope = machine.values[op[VALUE]], machine.values[op[VALUE] + 1], machine.work[0]
    for k in range(op[OUTPUTS]):
        out, link = np.uint32(op[OUT] + k), np.uint32(op[LINK] + k)
        value = machine.signals[machine.links[link]]
        machine.signals[out], slope[0] = 0.0 if math.isnan(value) else min(max(value, lower), upper), 1.0
        if machine.signals[out] != value and not op[A]:
            machine.hit_limit[0] = True
        combine(
            machine, out, link, np.uint32(machine.signals[out] == value), slope, np.uint32(0), np.bool_(False)
        )
