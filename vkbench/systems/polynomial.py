"""The block of monomials."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..checks import Array, Bounds
from ..compiled import kernel
from .curves import is_interval
from .form import LINK, OUT, SOURCES, VALUE, VALUES, A, B, Kind, Machine, Signals, Wiring, require
from .monomials import Monomials
from .weights import combine


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Products of two or more variables see them clipped to `limits`, of shape (2, variables); None for no limits."""

    monomials: Monomials
    coefficients: Array
    limits: Bounds | None = None

    @property
    def values(self) -> Array:
        return self.coefficients

    def with_values(self, values: Array) -> Polynomial:
        return Polynomial(self.monomials, values, self.limits)

    @property
    def bounds(self) -> Array:
        """`limits`, written out."""
        count = self.monomials.n_variables
        return np.array([[-np.inf] * count, [np.inf] * count]) if self.limits is None else self.limits

    def wire(self, wiring: Wiring, z: Signals) -> Signals:
        """Its coefficients are followed by the lower and the upper limits, and its sources by the monomials' steps."""
        monomials, bounds = self.monomials, self.bounds
        require(monomials.n_variables == len(z), f"The terms must have {len(z)} variables")
        require(self.coefficients.shape == (len(monomials),), "The coefficients must be one for each term")
        require(
            bounds.shape == (2, len(z)), f"The limits have shape {bounds.shape}, but must be 2 × {len(z)}"
        )
        require(self.limits is None or is_interval(*bounds), "The limits must run from low to high")
        out, places = wiring.new_signals(1), wiring.store(self.coefficients, "coefficients", self)
        wiring.store(bounds.ravel())
        wiring.add(Kind.POLYNOMIAL, out, z, places, len(wiring.links) + len(z), len(monomials.steps))
        wiring.links += monomials.flat_steps
        wiring.workspace = max(wiring.workspace, monomials.rows)
        return out


@kernel(allocates=False, inline=True)
def run_polynomial(machine: Machine, op: np.ndarray) -> None:
    """Works in the layout of `Monomials`. The slopes come from the same steps, taken backwards."""
    out, terms, count = op[OUT], op[VALUES], op[SOURCES]
    work, adjoint, steps = machine.work[0], machine.work[1], machine.links[op[A] :]
    coefficients, bounds = machine.values[op[VALUE] :], machine.values[op[VALUE] + terms :]
    plain, clipped = np.uint32(terms + 2), np.uint32(terms + 2 + count)
    work[terms + 1], moving = 1.0, False
    for k in range(count):
        source = machine.links[op[LINK] + k]
        z = machine.signals[source]
        work[plain + k], work[clipped + k] = z, min(max(z, bounds[k]), bounds[count + k])
        if work[clipped + k] != z:
            machine.hit_limit[0] = True
        moving |= machine.widths[source] > 0
    for step in range(op[B]):
        at = np.uint32(3) * step
        work[steps[at]] = work[steps[at + np.uint32(1)]] * work[steps[at + np.uint32(2)]]
    total = 0.0
    for k in range(terms):
        total += coefficients[k] * work[k]
    machine.signals[out] = total
    if not machine.widths[out]:
        return
    if moving:
        for k in range(len(adjoint)):
            adjoint[k] = coefficients[k] if k < terms else 0.0
        for back in range(op[B]):
            at = np.uint32(3 * (op[B] - back - 1))
            row, left, right = steps[at], steps[at + np.uint32(1)], steps[at + np.uint32(2)]
            adjoint[left] += adjoint[row] * work[right]
            adjoint[right] += adjoint[row] * work[left]
        for k in range(count):
            adjoint[plain + k] += adjoint[clipped + k] if work[clipped + k] == work[plain + k] else 0.0
    combine(machine, out, op[LINK], count if moving else np.uint32(0), adjoint, plain, np.bool_(False))
    if terms and machine.columns[op[VALUE]] >= 0:
        own = machine.moves[out, machine.columns[op[VALUE]] :]
        for k in range(terms):
            own[k] += work[k]
