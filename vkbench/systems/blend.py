"""The block that makes one output of a committee's: the weighted mean of their middle half.

Sorted by value, the members take up the interval from 0 to 1 by their weights. Each counts by its overlap with the
middle half of it, so a member with less than a quarter of the weight has no say while it is the highest or the lowest.
A heavier one counts as no further than `reach` from the weighted median.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..compiled import kernel
from .form import LINK, OUT, SOURCES, VALUE, Kind, Machine, Signals, Wiring
from .weights import combine

REACH = 0.25  # of the output's standard deviation in training
_FARTHEST = 10.0  # the same, for the disagreement: a member that has run away says no more by running further


def wire_blend(wiring: Wiring, members: Signals, weights: Sequence[float]) -> Signals:
    """The blend, and the members' weighted RMS distance from it."""
    out = wiring.new_signals(2)
    wiring.add(Kind.BLEND, out, members, wiring.store([*np.divide(weights, sum(weights)), REACH]))
    wiring.workspace = max(wiring.workspace, len(members))
    return out


@kernel(allocates=False, inline=True)
def run_blend(machine: Machine, op: np.ndarray) -> None:
    count, weights, y, shares = (
        np.int64(op[SOURCES]),
        machine.values[op[VALUE] :],
        machine.work[0],
        machine.work[1],
    )
    for i in range(count):
        value = machine.signals[machine.links[op[LINK] + i]]
        y[i] = min(max(value, -1e100), 1e100) if value == value else 0.0
    median = 0
    for i in range(count):
        below = 0.0
        for j in range(count):
            below += weights[j] if y[j] < y[i] or (y[j] == y[i] and j < i) else 0.0
        shares[i] = 2 * max(min(below + weights[i], 0.75) - max(below, 0.25), 0.0)
        median = i if below <= 0.5 + 1e-9 < below + weights[i] else median
    blend, reach = 0.0, weights[count]
    for i in range(count):
        blend += shares[i] * min(max(y[i], y[median] - reach), y[median] + reach)
    variance, held = 0.0, 0.0
    for i in range(count):
        variance += weights[i] * min(abs(y[i] - blend), _FARTHEST) ** 2
        if abs(y[i] - y[median]) > reach:  # it moves with the median
            held, shares[i] = held + shares[i], 0.0
    shares[median] += held
    machine.signals[op[OUT]], machine.signals[op[OUT] + 1] = blend, math.sqrt(variance)
    if machine.widths[op[OUT]]:
        combine(machine, op[OUT], op[LINK], op[SOURCES], shares, np.uint32(0), np.bool_(False))
