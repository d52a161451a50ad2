"""The Volterra series on orthonormal bases, and its relatives.

    inputs ──▶ bases ──▶ x ──▶ z = W x ──▶ polynomial(z) + spline(z[0]) ──▶ output basis ──▶ limit ──┬──▶ y
               basis ──▶ ┘◀────────────────────────────── feedback ──────────────────────────────────┘

With only the bases and the polynomial this is the Volterra series. The other blocks make it a Wiener, Hammerstein,
Wiener-Hammerstein or NARX model.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from .cascade import settle
from .channels import FEEDBACK, STATIC_MAP, Bank, Channel
from .curves import Limit, Spline
from .form import ONE, Signals, Wiring, require
from .monomials import Monomials, all_monomials
from .polynomial import Polynomial
from .system import Structure, System
from .weights import Weights


@dataclass(frozen=True, eq=False)
class Series(System):
    """Attributes
    ----------
    channels : the inputs' channels, then the feedback channel and the output channel where there are any.
    projection : W; without it z is x.
    readout : the weights of the output channel's outputs, then an offset.
    """

    polynomial: Polynomial
    projection: Weights | None = None
    spline: Spline | None = None
    readout: Weights | None = None
    limit: Limit | None = None

    @classmethod
    def of(
        cls,
        channels: Sequence[Channel],
        monomials: Monomials,
        coefficients: Array | None = None,
        projection: Array | None = None,
    ) -> Series:
        polynomial = Polynomial(monomials, np.zeros(len(monomials)) if coefficients is None else coefficients)
        return cls(tuple(channels), polynomial, None if projection is None else Weights(projection))

    @classmethod
    def dense(cls, channels: Sequence[Channel], degree: int) -> Series:
        """Every product of the channels' outputs up to `degree`, with coefficients of zero."""
        return cls.of(channels, all_monomials(sum(channel.size for channel in channels), degree))

    def wire(self, wiring: Wiring) -> Signals:
        self._require_order()
        states = [wiring.new_states(channel.n_states) for channel in self.channels]
        entering = [channel.wire_input(wiring) for channel in self.inputs]
        before = zip(self.channels, [*entering, ONE], states, strict=False)
        x = [s for c, signal, own in before if c.source != STATIC_MAP for s in c.outputs(signal, own)]
        z = self.projection.wire(wiring, x, "projection") if self.projection else x
        y = v = self.polynomial.wire(wiring, z)
        if self.spline:
            self.spline.wire(wiring, z[0], onto=v)
        passed = self.output.outputs(v[0], states[-1]) if self.output else []
        if self.readout:
            y = self.readout.wire(wiring, [*passed, ONE], "output")
        if self.limit:
            y = self.limit.wire(wiring, y)
        entering += [*y] * bool(self.feedback) + [*v] * bool(self.output)
        for channel, signal, own in zip(self.channels, entering, states, strict=True):
            channel.wire_cascade(wiring, signal, own)
        wiring.name(x=x, z=z, v=v, filtered=passed)
        return y

    def _require_order(self) -> None:
        others = self.channels[len(self.inputs) :]
        require(
            self.inputs
            and [c.source for c in others] in ([], [FEEDBACK], [STATIC_MAP], [FEEDBACK, STATIC_MAP]),
            "The channels must be the inputs, then at most one feedback channel, then at most one output channel",
        )
        require(not any(c.delay for c in others), "Only an input's channel can have a delay")
        require(not (self.feedback and self.feedback.feedthrough), "The feedback cannot have feedthrough")
        require(bool(self.readout) == bool(self.output), "An output channel and a readout go together")
        require(not self.readout or len(self.readout.matrix) == 1, "The readout must have one row")

    def steady_state(self, inputs: Array, outputs: Array | None = None) -> Array:
        bank = self.bank
        state = np.concatenate([np.zeros(bank.present), self.delay_lines(inputs)])
        for source, first, last, _ in bank.wiring.tolist():
            if source == STATIC_MAP:
                level = self.signals("v", self.trace(np.array([inputs]), state))[0, 0]
            else:
                level = inputs[source] if source >= 0 else 0.0 if outputs is None else outputs[0]
            settle(bank.matrices, first, last, level, state)
        return state

    @cached_property
    def bank(self) -> Bank:
        return Bank(self.channels)

    @cached_property
    def feedback(self) -> Channel | None:
        return next((channel for channel in self.channels if channel.source == FEEDBACK), None)

    @property
    def output(self) -> Channel | None:
        return self.channels[-1] if self.channels[-1].source == STATIC_MAP else None

    @property
    def monomials(self) -> Monomials:
        return self.polynomial.monomials

    @cached_property
    def n_functions(self) -> int:
        """The length of x."""
        return sum(channel.size for channel in self.channels if channel.source != STATIC_MAP)

    @property
    def n_knots(self) -> int:
        return len(self.spline.coefficients) if self.spline else 0

    @property
    def mixing(self) -> Array:
        """W, written out."""
        return self.projection.matrix if self.projection else np.eye(self.n_functions)

    @property
    def rank(self) -> int:
        """How many of the z enter nonlinearly."""
        return max(
            len({v for term in self.monomials.terms if len(term) > 1 for v in term}), bool(self.spline)
        )

    @property
    def is_low_rank(self) -> bool:
        return self.projection is not None and len(self.mixing) < max(self.n_functions, 2)

    @property
    def saturates(self) -> bool:
        return bool(self.limit and self.limit.saturates)

    @property
    def degree(self) -> int:
        return 3 if self.spline else max(self.monomials.degree, 1)

    @property
    def is_linear(self) -> bool:
        return self.degree == 1 and not self.saturates

    @property
    def has_loop(self) -> bool:
        return self.feedback is not None

    @property
    def is_affine_in_coefficients(self) -> bool:
        return not self.feedback and not self.limit

    @cached_property
    def poles(self) -> np.ndarray:
        return np.array([pole for c in self.channels if c.basis for pole in c.basis.poles], dtype=complex)

    @cached_property
    def structure(self) -> Structure:
        filters_inputs = any(channel.basis for channel in self.inputs)
        if self.monomials.degree == 0 and not self.spline:
            return Structure.CONSTANT
        if self.feedback:
            return Structure.ARX if self.is_linear else Structure.NARX
        if self.is_linear:
            return Structure.LINEAR
        if self.output:
            return Structure.WIENER_HAMMERSTEIN if filters_inputs else Structure.HAMMERSTEIN
        if not filters_inputs:
            return Structure.STATIC
        if not self.is_low_rank:
            return Structure.VOLTERRA
        return Structure.WIENER if self.monomials.n_variables == 1 else Structure.PARALLEL_WIENER

    def with_limits(self, limits: Array | None) -> Series:
        return replace(self, polynomial=replace(self.polynomial, limits=limits))

    def with_projection(self, matrix: Array) -> Series:
        return replace(self, projection=Weights(matrix))

    def with_readout(self, weights: Array) -> Series:
        return replace(self, readout=Weights(weights[None]))

    def shifted(self, offset: float) -> Series:
        """With `offset` added to the output. A system with feedback keeps its constant, which the loop amplifies."""
        if self.feedback:
            return self
        if self.readout:
            weights = self.readout.values
            return self.with_readout(np.append(weights[:-1], weights[-1] + offset))
        if self.spline:  # B-splines sum to one
            return replace(self, spline=self.spline.with_values(self.spline.coefficients + offset))
        return self.with_coefficients(self.coefficients + offset * (self.monomials.degrees == 0))

    def static_map(self, z: Array) -> Array:
        """The nonlinearity alone, for z of shape (samples, variables)."""
        channels = tuple(Channel(column, None, feedthrough=True) for column in range(z.shape[1]))
        bare = Series(channels, self.polynomial, spline=self.spline)
        return bare.run(np.array(z, dtype=float, order="C"), np.empty(0))[0][:, 0]
