"""A linear state-space model with a few saturating units fed back:

    x(t+1) = A x + B u + b + Bw w        z = Cz x + Dz u + cz        w = f(z)        v = C x + D u + c + Dw w

Each output is its v, or the running sum of it, within its limit. No unit sees an integrator's state.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from ..checks import Array
from .channels import Channel
from .curves import Limit, wire_units
from .form import ONE, Kind, Signals, Wiring, require
from .system import Structure, System
from .weights import Integrator, Weights

_SHARP_UNIT = Limit(-1.0, 1.0, saturates=True)


@dataclass(frozen=True, eq=False)
class StateSpace(System):
    """Attributes
    ----------
    channels : the inputs' delays. They have no basis, and only those with feedthrough enter D.
    modes : [A B b] for each diagonal block of A.
    readout : [C D c].
    integrators, limits : one for each output.
    projection, feedback, bypass : [Cz Dz cz], Bw and Dw, where there are units.
    sharp : how many of the units, the last ones, clip z to ±1 instead of saturating smoothly.
    kind : a linear one may go by the name "linear".
    """

    modes: tuple[Weights, ...]
    readout: Weights
    integrators: tuple[Integrator, ...]
    limits: tuple[Limit | None, ...]
    projection: Weights | None = None
    feedback: Weights | None = None
    bypass: Weights | None = None
    sharp: int = 0
    kind: Structure = Structure.STATE_SPACE

    @classmethod
    def linear(
        cls, channels: tuple[Channel, ...], blocks: list[Array], b: Array, readout: Array
    ) -> StateSpace:
        """From the diagonal `blocks` of A, from [B b] and from [C D c]."""
        rows = np.split(b, np.cumsum([len(block) for block in blocks], dtype=int))
        modes = tuple(Weights(np.hstack(pair)) for pair in zip(blocks, rows, strict=False))
        return cls(channels, modes, Weights(readout), (Integrator(0),) * len(readout), (None,) * len(readout))

    def wire(self, wiring: Wiring) -> Signals:
        require(self.channels and self.inputs == self.channels, "The channels must all be inputs")
        require(
            not any(channel.basis for channel in self.channels),
            "A state-space model's channels have no basis",
        )
        require(all(mode.matrix.ndim == 2 for mode in self.modes), "Each mode must be a matrix")
        x, u = wiring.new_states(self.order), [channel.wire_input(wiring) for channel in self.channels]
        following, first = wiring.new_signals(self.order), 0
        for mode in self.modes:
            own, first = slice(first, first + len(mode.matrix)), first + len(mode.matrix)
            mode.wire(wiring, [*x[own], *u, ONE], "dynamics", into=following[own])
        direct = [signal for signal, channel in zip(u, self.channels, strict=True) if channel.feedthrough]
        v = self.readout.wire(wiring, [*x, *direct, ONE], "output")
        if self.projection:
            z = self.projection.wire(wiring, [*x, *u, ONE], "projection")
            require(0 <= self.sharp <= len(z), "There are more sharp units than units")
            smooth, sharp = z[: len(z) - self.sharp], z[len(z) - self.sharp :]
            w = [*(smooth and wire_units(wiring, smooth)), *(sharp and _SHARP_UNIT.wire(wiring, sharp))]
            for weights, onto in ((self.feedback, following), (self.bypass, v)):
                if weights:
                    weights.wire(wiring, w, "coefficients", onto)
            wiring.name(z=z, w=w)
        if x:
            wiring.add(Kind.ADVANCE, x, following)
        wiring.name(x=x, u=u, following=following, v=v)
        require(
            len(self.integrators) == len(self.limits) == len(v), "Each output needs an integrator and a limit"
        )
        return [
            integrator.wire(wiring, [signal], partial(limit.wire, wiring) if limit else list)[0]
            for signal, integrator, limit in zip(v, self.integrators, self.limits, strict=True)
        ]

    def steady_state(self, inputs: Array, outputs: Array | None = None) -> Array:
        """That of the linear part, with each integrator standing still at its output."""
        driven = self.b @ [*(inputs[channel.source] for channel in self.channels), 1.0]
        x = np.linalg.lstsq(np.eye(self.order) - self.a, driven, 1e-12)[0]
        sums = [
            0.0 if outputs is None or stage < integrator.order else outputs[output]
            for output, integrator in enumerate(self.integrators)
            for stage in range(1, integrator.order + 1)
        ]
        return np.concatenate([x, sums, self.delay_lines(inputs)])

    @cached_property
    def order(self) -> int:
        """The number of states, without the integrators'."""
        return sum(len(mode.matrix) for mode in self.modes)

    @property
    def n_units(self) -> int:
        return len(self.projection.matrix) if self.projection else 0

    @cached_property
    def a(self) -> Array:
        return block_diag(np.empty((0, 0)), *(mode.matrix[:, : len(mode.matrix)] for mode in self.modes))

    @cached_property
    def b(self) -> Array:
        """[B b]."""
        rows = (mode.matrix[:, len(mode.matrix) :] for mode in self.modes)
        return np.vstack([np.empty((0, len(self.channels) + 1)), *rows])

    @property
    def structure(self) -> Structure:
        return self.kind if self.is_linear else Structure.STATE_SPACE

    @property
    def degree(self) -> int:
        """Like a spline, the units count as cubic."""
        return 3 if self.projection else 1

    @property
    def is_linear(self) -> bool:
        return not self.projection and not any(self.limits)

    @property
    def has_loop(self) -> bool:
        return bool(self.feedback) or any(integrator.order for integrator in self.integrators)

    @cached_property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.a).astype(complex)
