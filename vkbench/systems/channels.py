"""The block of orthonormal sections: a signal, delayed and then filtered by a basis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import limits
from ..checks import Array
from ..compiled import kernel
from ..compiled.lanes import LANES, filled, load, store
from .bases import Basis
from .cascade import as_pair, entries, pair_matrices, section_matrix, section_step
from .form import LINK, OUT, OUTPUTS, VALUE, A, B, C, Kind, Machine, Signals, Wiring, require
from .weights import NUDGE

FEEDBACK = -1  # the system's own output
STATIC_MAP = -2  # the output of the nonlinearity


@dataclass(frozen=True)
class Channel:
    """`source` is an input's column, FEEDBACK or STATIC_MAP.

    With `feedthrough` the delayed signal itself is the first output. No fit moves the poles of a `pinned` channel.
    """

    source: int
    basis: Basis | None
    delay: int = 0
    feedthrough: bool = False
    pinned: bool = False

    @property
    def size(self) -> int:
        return self.feedthrough + (self.basis.size if self.basis else 0)

    @property
    def n_states(self) -> int:
        return 2 * len(self.basis.order) if self.basis else 0

    @property
    def values(self) -> Array:
        return np.array(
            [v for section in self.basis.sections for v in as_pair(section)] if self.basis else []
        )

    def with_values(self, values: Array) -> Channel:
        if not self.basis:
            return self
        pairs = zip(values.reshape(-1, 2).tolist(), self.basis.sections, strict=True)
        return replace(self, basis=self.basis.moved(tuple(pair[-len(old) :]) for pair, old in pairs))

    def wire_input(self, wiring: Wiring) -> int:
        """The delayed input. Its one value is an offset of zero, by which linearisation differentiates."""
        require(0 <= self.delay <= limits.MAX_DELAY, f"A delay must lie between 0 and {limits.MAX_DELAY:,}")
        out = wiring.new_signals(1)
        offset = wiring.store([0.0], "inputs")
        wiring.add(Kind.INPUT, out, (), offset, self.source, self.delay, wiring.n_delayed)
        wiring.n_delayed += self.delay
        return out[0]

    def outputs(self, entering: int, states: Signals) -> list[int]:
        require(self.size, "A channel needs a basis or feedthrough")
        return [entering] * self.feedthrough + [states[k] for k in (self.basis.slots if self.basis else ())]

    def wire_cascade(self, wiring: Wiring, entering: int, states: Signals) -> None:
        if not self.basis:
            return
        places = wiring.store(self.values, None, self)
        if not self.pinned:
            poles = wiring.groups.setdefault("poles", [])
            for index, section in enumerate(self.basis.sections):
                poles += places[2 * index : 2 * index + 2][-len(section) :]
        wiring.add(Kind.CASCADE, states, [entering], places, len(wiring.sections))
        wiring.sections += [places[2 * index] for index in self.basis.order]


class Bank:
    """Channels side by side, with two states for each section.

    `taps` picks the channels' outputs from those states followed by each channel's entering signal.
    """

    def __init__(self, channels: Sequence[Channel]) -> None:
        self.channels = tuple(channels)
        self.present = sum(channel.n_states for channel in channels)
        first, wiring, taps = 0, [], []
        for index, channel in enumerate(channels):
            last = first + channel.n_states // 2
            wiring.append((channel.source, first, last, channel.delay))
            taps += channel.outputs(self.present + index, range(2 * first, 2 * last))
            first = last
        self.wiring = np.array(wiring, dtype=np.int64)  # source, first section, end of its sections, delay
        self.taps = np.array(taps, dtype=np.uint32)

    @cached_property
    def matrices(self) -> Array:
        sections = [section for c in self.channels if c.basis for section in c.basis.cascade]
        return np.array([section_matrix(section) for section in sections]).reshape(-1, 3, 3)

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """Each output's place in its basis, from 1; a feedthrough has 0."""
        return tuple(
            level + (not channel.feedthrough) for channel in self.channels for level in range(channel.size)
        )

    def outputs_of(self, index: int) -> range:
        start = sum(channel.size for channel in self.channels[:index])
        return range(start, start + self.channels[index].size)


@kernel(allocates=False, inline=True)
def run_input(machine: Machine, op: np.ndarray, u: Array, t: int, is_first: bool) -> None:
    """The delay line holds the inputs before sample 0 of `u`, so a delay costs nothing."""
    out, earlier, queued = op[OUT], t - op[B], np.uint64(machine.lines + op[C] + t)
    machine.signals[out] = u[np.uint64(earlier), op[A]] if earlier >= 0 else machine.signals[queued]
    if machine.widths[out] and (earlier <= 0 or is_first):
        for column in range(0, machine.widths[out], LANES):
            store(
                machine.moves,
                out,
                column,
                load(machine.moves, queued, column) if earlier < 0 else filled(0.0),
            )
        if machine.columns[op[VALUE]] >= 0:
            machine.moves[out, machine.columns[op[VALUE]]] = 1.0


@kernel(allocates=False, inline=True)
def form_sections(machine: Machine) -> None:
    for s, place in enumerate(machine.sections):
        for k, matrix in enumerate(pair_matrices(machine.values[place], machine.values[place + 1])):
            for i in range(3):
                for j in range(3):
                    machine.matrices[3 * s + k, i, j] = matrix[i][j]


@kernel(allocates=False, inline=True)
def run_cascade(machine: Machine, op: np.ndarray) -> None:
    """The row of `moves` after the last signal's carries the sensitivities from one section to the next."""
    signals, moves, width = machine.signals, machine.moves, machine.widths[op[OUT]]
    source, carried = np.uint64(machine.links[op[LINK]]), np.uint64(len(moves) - 1)
    entering = signals[source]
    for k in range(op[OUTPUTS] // np.uint32(2)):
        s, a, b = np.uint32(3 * (op[A] + k)), np.uint32(op[OUT] + 2 * k), np.uint32(op[OUT] + 2 * k + 1)
        m, one, two = entries(machine.matrices, s), signals[a], signals[b]
        if width:
            for column in range(0, width, LANES):
                passed = load(moves, source, column) + filled(NUDGE)
                moved = section_step(m, load(moves, a, column), load(moves, b, column), passed)
                store(moves, a, column, moved[0])
                store(moves, b, column, moved[1])
                store(moves, carried, column, moved[2])
            source = carried
            for parameter in range(2):
                own = machine.columns[machine.sections[op[A] + k] + parameter]
                if own >= 0:
                    slopes = section_step(entries(machine.matrices, s + 1 + parameter), one, two, entering)
                    moves[a, own] += slopes[0]
                    moves[b, own] += slopes[1]
                    moves[carried, own] += slopes[2]
        signals[a], signals[b], entering = section_step(m, one, two, entering)
