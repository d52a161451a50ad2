"""The linear blocks that are not sections: dense matrices and exact integrators."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Array
from ..compiled import kernel
from ..compiled.lanes import LANES, filled, load, store
from .form import LINK, OUT, OUTPUTS, SOURCES, VALUE, A, Kind, Machine, Signals, Wiring, require

# Added to sensitivities, it keeps decaying ones away from denormal numbers, on which many processors crawl.
NUDGE = 1e-100


@dataclass(frozen=True, eq=False)
class Weights:
    """A matrix with a row for each weighted sum."""

    matrix: Array

    @property
    def values(self) -> Array:
        return self.matrix.ravel()

    def with_values(self, values: Array) -> Weights:
        return Weights(values.reshape(self.matrix.shape))

    def wire(
        self,
        wiring: Wiring,
        sources: Signals,
        group: str | None,
        onto: Signals | None = None,
        into: Signals | None = None,
    ) -> Signals:
        """The sums of `sources`, as new signals, or written `into` given ones, or added `onto` them."""
        out = into if onto is None else onto
        shape, rows = self.matrix.shape, len(np.atleast_1d(self.matrix) if out is None else out)
        require(
            rows and shape == (rows, len(sources)),
            f"The {group or 'fixed'} weights have shape {shape}, but must be {rows or 1} × {len(sources)}",
        )
        out = wiring.new_signals(rows) if out is None else out
        wiring.add(Kind.WEIGHTS, out, sources, wiring.store(self.values, group, self), onto is not None)
        return out


@dataclass(frozen=True)
class Integrator:
    """y(t) = y(t-1) + gain v(t), applied `order` times. It is exact, and no fit moves it."""

    order: int
    gain: float = 1.0

    def wire(self, wiring: Wiring, v: Signals, end: Callable[[Signals], Signals]) -> Signals:
        """`end` acts on the last sum before it is kept, as an overflow or an end stop does."""
        require(
            0 <= self.order <= 2 and 0 < self.gain < np.inf,
            "An integrator has order 0 to 2 and a positive gain",
        )
        for stage in range(1, self.order + 1):
            kept = wiring.new_states(1)
            v = Weights(np.array([[1.0, self.gain ** (1 / self.order)]])).wire(wiring, [*kept, *v], None)
            v = end(v) if stage == self.order else v
            wiring.add(Kind.ADVANCE, kept, v)
            wiring.name(integrators=kept)
        return v if self.order else end(v)


@kernel(allocates=False, inline=True)
def combine(machine: Machine, out: int, link: int, count: int, slopes: Array, first: int, adds: bool) -> None:
    """The chain rule: the sensitivities of `out` from those of `count` linked signals and slopes[first:]."""
    moves, links, reach = machine.moves, machine.links[link:], np.uint32(0)
    for k in range(count):
        reach = max(reach, machine.widths[links[k]])
    column = 0
    while column + 3 * LANES < reach:  # four sums at once, which share the work of finding each source
        a, b, c, d = column, column + LANES, column + 2 * LANES, column + 3 * LANES
        one, two = _begun(moves, out, a, adds), _begun(moves, out, b, adds)
        three, four = _begun(moves, out, c, adds), _begun(moves, out, d, adds)
        for k in range(count):
            slope, source = slopes[np.uint32(first + k)], links[k]
            one, two = one + slope * load(moves, source, a), two + slope * load(moves, source, b)
            three, four = three + slope * load(moves, source, c), four + slope * load(moves, source, d)
        store(moves, out, a, one)
        store(moves, out, b, two)
        store(moves, out, c, three)
        store(moves, out, d, four)
        column += 4 * LANES
    while column < (reach if adds else machine.widths[out]):
        total = _begun(moves, out, column, adds)
        for k in range(count if column < reach else np.uint32(0)):
            total = total + slopes[np.uint32(first + k)] * load(moves, links[k], column)
        store(moves, out, column, total)
        column += LANES


@kernel(allocates=False, inline=True)
def _begun(moves: Array, out: int, column: int, adds: bool) -> Any:
    return load(moves, out, column) if adds else filled(NUDGE)


@kernel(allocates=False, inline=True)
def run_weights(machine: Machine, op: np.ndarray) -> None:
    signals, links, count, adds = machine.signals, machine.links, op[SOURCES], op[A] > 0
    for row in range(op[OUTPUTS]):
        out, first = np.uint32(op[OUT] + row), np.uint32(op[VALUE] + row * count)
        total = signals[out] if adds else 0.0
        for k in range(count):
            total += machine.values[first + k] * signals[links[op[LINK] + k]]
        signals[out] = total
        if machine.widths[out]:
            combine(machine, out, op[LINK], count, machine.values, first, adds)
            column = machine.columns[first]
            for k in range(count if column >= 0 else np.uint32(0)):
                machine.moves[out, np.uint32(column) + k] += signals[links[op[LINK] + k]]


@kernel(allocates=False, inline=True)
def run_advance(machine: Machine, op: np.ndarray) -> None:
    for k in range(op[OUTPUTS]):
        state, source = op[OUT] + k, machine.links[op[LINK] + k]
        machine.signals[state] = machine.signals[source]
        for column in range(0, machine.widths[state], LANES):
            store(machine.moves, state, column, load(machine.moves, source, column))
