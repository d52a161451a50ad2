"""The one form of every model:

    x(t+1) = A x + B u + Bw w        z = Cz x + Dz u        w = f(z)        y = C x + D u + Dw w

Its matrices are mostly zeros, so it is kept as the list of operations that its blocks contribute. They read and write
one vector of signals, which holds the number one, u, x, z, w and y. Each sample runs the list once: first the
operations that give y, in an order in which a later z may use an earlier w, and then those that advance x.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ..checks import Array

Signals = Sequence[int]  # places in the vector of signals
ONE = 0  # the signal that is always 1; a weight on it is an offset


class Kind(IntEnum):
    INPUT = 0  # an input, through its delay line
    WEIGHTS = 1  # a dense matrix
    POLYNOMIAL = 2
    SPLINE = 3
    UNITS = 4
    LIMIT = 5
    BLEND = 6  # of a committee's outputs
    OUTPUT = 7  # y is complete; what follows advances the state
    CASCADE = 8  # orthonormal sections
    ADVANCE = 9  # states take the values that were computed for them


class Operation(NamedTuple):
    """A step of the form. What `a`, `b` and `c` hold is up to its kind.

    It reads the signals links[link:][:sources] and values[value:][:values], and writes `outputs` signals from `out` on.
    """

    kind: int
    out: int
    outputs: int
    link: int
    sources: int
    value: int
    values: int
    a: int = 0
    b: int = 0
    c: int = 0


KIND, OUT, OUTPUTS, LINK, SOURCES, VALUE, VALUES, A, B, C = range(len(Operation._fields))


class Block(Protocol):
    """A part of a system. Its dataclass fields are what the model file stores, and `values` what a fit may change."""

    @property
    def values(self) -> Array: ...

    def with_values(self, values: Array) -> Self: ...


@dataclass(frozen=True, eq=False)
class Form:
    """Attributes
    ----------
    code : a row for each Operation.
    links, values : the whole numbers and the real numbers that operations read.
    groups : for each named group of parameters, their places in `values`.
    slots : each block, with its part of `values`.
    sections : for each section of each cascade, the place of its (b, c) in `values`.
    states : the signals that are x. A state vector holds these and then the delay lines, oldest sample first.
    named : signals that fits and analyses look at.
    """

    code: np.ndarray
    links: np.ndarray
    values: Array
    groups: dict[str, np.ndarray]
    slots: tuple[tuple[Block, slice], ...]
    sections: np.ndarray
    states: np.ndarray
    outputs: np.ndarray
    named: dict[str, np.ndarray]
    n_signals: int
    n_delayed: int
    workspace: int

    @property
    def state_size(self) -> int:
        return len(self.states) + self.n_delayed

    def operations(self, kind: Kind | None = None) -> list[Operation]:
        return [Operation(*row) for row in self.code.tolist() if kind is None or row[KIND] == kind]

    def observing(self, *names: str) -> Form:
        """The same form with the signals under `names` as its outputs."""
        code, signals = self.code.copy(), np.concatenate([self.named[name] for name in names])
        code[code[:, KIND] == Kind.OUTPUT, LINK : SOURCES + 1] = len(self.links), len(signals)
        return replace(
            self, code=code, links=np.append(self.links, signals.astype(np.uint32)), outputs=signals
        )


@dataclass
class Wiring:
    """A form under construction. Blocks add their operations, and get back the signals that those write."""

    n_signals: int = ONE + 1
    n_delayed: int = 0
    n_values: int = 0
    workspace: int = 8
    present: list[Operation] = field(default_factory=list)
    advancing: list[Operation] = field(default_factory=list)
    links: list[int] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    groups: dict[str, list[int]] = field(default_factory=dict)
    slots: list[tuple[Block, slice]] = field(default_factory=list)
    sections: list[int] = field(default_factory=list)
    states: list[int] = field(default_factory=list)
    named: dict[str, list[int]] = field(default_factory=dict)

    def new_signals(self, count: int) -> range:
        self.n_signals += count
        return range(self.n_signals - count, self.n_signals)

    def new_states(self, count: int) -> range:
        self.states += (signals := self.new_signals(count))
        return signals

    def name(self, **signals: Signals) -> None:
        for name, own in signals.items():
            self.named.setdefault(name, []).extend(own)

    def store(self, values: Any, group: str | None = None, block: Block | None = None) -> range:
        """The places of `values`, which are parameters if they have a `group`."""
        places = range(self.n_values, self.n_values + len(values))
        self.values.append(values)
        self.n_values = places.stop
        if group:
            self.groups.setdefault(group, []).extend(places)
        if block is not None:
            self.slots.append((block, slice(places.start, places.stop)))
        return places

    def add(
        self, kind: Kind, out: Signals, sources: Signals, values: range = range(0), *details: int
    ) -> None:
        operation = Operation(
            kind, out[0], len(out), len(self.links), len(sources), values.start, len(values), *details
        )
        (self.advancing if kind > Kind.OUTPUT else self.present).append(operation)
        self.links += sources

    def form(self, outputs: Signals) -> Form:
        output = Operation(Kind.OUTPUT, ONE, 0, len(self.links), len(outputs), 0, 0)
        return Form(
            np.array([*self.present, output, *self.advancing], dtype=np.uint32),
            np.array([*self.links, *outputs], dtype=np.uint32),
            np.concatenate(self.values, dtype=float),
            {name: np.array(places, dtype=np.intp) for name, places in self.groups.items()},
            tuple(self.slots),
            np.array(self.sections, dtype=np.uint32),
            np.array(self.states, dtype=np.intp),
            np.array(outputs, dtype=np.intp),
            {name: np.array(signals, dtype=np.intp) for name, signals in self.named.items()},
            self.n_signals,
            self.n_delayed,
            self.workspace,
        )


class Machine(NamedTuple):
    """A form in motion, as the kernels see it.

    `moves` has a row for each signal: its derivatives by whatever the caller has given a column.
    """

    code: np.ndarray
    links: np.ndarray
    values: Array
    sections: np.ndarray
    matrices: Array  # three for each section: its matrix and the two derivatives
    signals: Array  # then the delay lines, from `lines` on
    lines: int
    work: Array  # (2, workspace)
    columns: np.ndarray  # the column of each value, or -1
    moves: Array
    hit_limit: np.ndarray  # one flag: whether a guard against divergence has held a signal back
    widths: np.ndarray  # for each signal, the columns of `moves` that can be other than zero


def require(condition: Any, fault: str) -> None:
    """The kernels check no bounds, so a block checks its shapes as it is wired."""
    if not condition:
        raise ValueError(f"{fault}.")
