"""A linear state-space model with a few saturating units fed back:

    x(t+1) = A x + B u + b + Bw w        z = Cz x + Dz u + cz        w = f(z)        v = C x + D u + c + Dw w

Each output is its v, or the running sum of it, within its limit. No unit sees an integrator's state.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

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
    modes, drive : the diagonal blocks of A, and [B b]; neither where there are no states.
    readout : [C D c].
    integrators, limits : one for each output.
    projection, feedback, bypass : [Cz Dz cz], Bw and Dw, where there are units.
    sharp : how many of the units, the last ones, clip z to ±1 instead of saturating smoothly.
    kind : a linear one may go by the name "linear".
    """

    modes: tuple[Weights, ...]
    drive: Weights | None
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
        modes, drive = tuple(map(Weights, blocks)), Weights(b) if blocks else None
        return cls(
            channels, modes, drive, Weights(readout), (Integrator(0),) * len(readout), (None,) * len(readout)
        )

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
            mode.wire(wiring, x[own], "dynamics", into=following[own])
        if self.drive:
            self.drive.wire(wiring, [*u, ONE], "input", onto=following)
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
        return block_diag(np.empty((0, 0)), *(mode.matrix for mode in self.modes))

    @cached_property
    def b(self) -> Array:
        """[B b]."""
        return self.drive.matrix if self.drive else np.empty((0, len(self.channels) + 1))

    def transformed(self, forward: Array) -> StateSpace:
        """In the states `forward` @ x. That matrix must have the same diagonal blocks as A."""
        back, n = np.linalg.inv(forward), self.order
        a, edges = forward @ self.a @ back, np.cumsum([0, *(len(mode.matrix) for mode in self.modes)])

        def reading(weights: Weights) -> Weights:
            return Weights(np.hstack([weights.matrix[:, :n] @ back, weights.matrix[:, n:]]))

        return replace(
            self,
            modes=tuple(Weights(a[first:last, first:last].copy()) for first, last in pairwise(edges)),
            drive=self.drive and Weights(forward @ self.b),
            readout=reading(self.readout),
            projection=self.projection and reading(self.projection),
            feedback=self.feedback and Weights(forward @ self.feedback.matrix),
        )

    def shifted(self, offset: float) -> StateSpace:
        if len(self.limits) > 1 or self.integrators[0].order:
            return self
        return replace(
            self, readout=Weights(self.readout.matrix + offset * np.eye(self.readout.values.size)[-1])
        )

    def without_input(self, index: int) -> StateSpace:
        """Without one of its channels, as if that scaled input were zero."""

        def without(weights: Weights, column: int) -> Weights:
            return Weights(np.delete(weights.matrix, column, axis=1))

        direct = self.order + sum(channel.feedthrough for channel in self.channels[:index])
        return replace(
            self,
            channels=self.channels[:index] + self.channels[index + 1 :],
            drive=self.drive and without(self.drive, index),
            readout=without(self.readout, direct) if self.channels[index].feedthrough else self.readout,
            projection=self.projection and without(self.projection, self.order + index),
        )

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
