"""Signals wired to bases, and where their states sit in the state vector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import Array
from .bases import Basis
from .cascade import section_matrix, settle

FEEDBACK = -1  # the model's own output
STATIC_MAP = -2  # the output of the nonlinearity


@dataclass(frozen=True)
class Channel:
    """A signal, delayed and then filtered by a basis. With `feedthrough` the signal itself comes first.

    `source` is an input's column, FEEDBACK or STATIC_MAP.
    """

    source: int
    basis: Basis | None
    delay: int = 0
    feedthrough: bool = False

    @property
    def size(self) -> int:
        return self.feedthrough + (self.basis.size if self.basis else 0)


class Bank:
    """Channels laid out for the kernels.

    The state vector has two entries for each section, then each channel's present value, then each
    channel's delay line, oldest sample first. `taps` picks the channels' outputs from it.
    """

    def __init__(self, channels: Sequence[Channel]) -> None:
        self.channels = tuple(channels)
        self.cascades = [channel.basis.cascade if channel.basis else [] for channel in channels]
        matrices = [section_matrix(section) for cascade in self.cascades for section in cascade]
        self.matrices = np.array(matrices).reshape(-1, 3, 3)
        self.present = 2 * len(matrices)
        first, line = 0, self.present + len(channels)
        wiring, taps = [], []
        for index, (channel, cascade) in enumerate(zip(channels, self.cascades, strict=True)):
            wiring.append((channel.source, first, first + len(cascade), channel.delay, line))
            taps += [self.present + index] * channel.feedthrough
            taps += [2 * first + slot for slot in channel.basis.slots] if channel.basis else []
            first, line = first + len(cascade), line + channel.delay
        # One row a channel: source, first section, end of its sections, delay, start of its delay line.
        self.wiring = np.array(wiring, dtype=np.int64)
        self.taps = np.array(taps, dtype=np.uint32)
        self.state_size = line

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """Each output's place in its basis, from 1; a feedthrough has 0."""
        return tuple(
            level + (not channel.feedthrough) for channel in self.channels for level in range(channel.size)
        )

    @cached_property
    def pole_columns(self) -> np.ndarray:
        """The number of each section's parameters among those of all bases; -1 where it has no second one."""
        columns, count = [], 0
        for basis in (channel.basis for channel in self.channels if channel.basis):
            own = []
            for section in basis.sections:
                own.append((count, count + 1 if len(section) == 2 else -1))
                count += len(section)
            columns += [own[index] for index in basis.order]
        return np.array(columns, dtype=np.int64).reshape(-1, 2)

    def outputs_of(self, index: int) -> range:
        start = sum(channel.size for channel in self.channels[:index])
        return range(start, start + self.channels[index].size)

    def steady_state(self, inputs: Array, output: float = 0.0) -> Array:
        """The state after the inputs and the fed-back output have been constant for ever."""
        state = np.zeros(self.state_size)
        for source, first, last, delay, line in self.wiring.tolist():
            if source >= 0:
                settle(self.matrices, first, last, inputs[source], state)
                state[line : line + delay] = inputs[source]
            elif source == FEEDBACK:
                settle(self.matrices, first, last, output, state)
        return state
