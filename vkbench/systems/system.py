"""The one model structure, in scaled units.

    inputs ──▶ bases ──▶ x ──▶ z = W x ──▶ polynomial(z) + spline(z[0]) ──▶ output basis ──┬──▶ y
               basis ──▶ ┘◀────────────────────────── feedback ─────────────────────────────┘

With no W, spline, output basis or feedback this is the Volterra series. The other choices make it a
Wiener, Hammerstein, Wiener-Hammerstein or NARX model.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from .cascade import section_slopes
from .channels import FEEDBACK, STATIC_MAP, Bank, Channel
from .monomials import Monomials
from .simulation import Program, Tangent, free_run, spline_weights

_NO_ROWS = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class System:
    """Channels, a static map and limits.

    Attributes
    ----------
    channels
        The inputs' channels, then the feedback channel and the output channel where there are any.
    monomials, coefficients
        The polynomial in z. Coefficients past the polynomial's belong to the spline.
    projection
        W, of shape (len(z), len(x)); None where z is x.
    spline_range
        The interval of z[0] that the uniform cubic B-splines span.
    output_weights
        The weights of the output channel's outputs, then an offset.
    state_limits
        (2, len(z)): products of two or more variables see z clipped to these. None for no limits.
    output_limits
        The output, and so the feedback, is clipped to these.
    saturates
        Whether an output limit is a saturation seen in the data, rather than a guard against divergence.
    """

    channels: tuple[Channel, ...]
    monomials: Monomials
    coefficients: Array
    projection: Array | None = None
    spline_range: tuple[float, float] = (-1.0, 1.0)
    output_weights: Array = field(default_factory=lambda: np.empty(0))
    state_limits: Array | None = None
    output_limits: tuple[float, float] = (-np.inf, np.inf)
    saturates: bool = False

    @cached_property
    def bank(self) -> Bank:
        return Bank(self.channels)

    @property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.source >= 0)

    @property
    def feedback(self) -> Channel | None:
        return next((channel for channel in self.channels if channel.source == FEEDBACK), None)

    @property
    def output(self) -> Channel | None:
        return self.channels[-1] if self.channels[-1].source == STATIC_MAP else None

    @property
    def n_states(self) -> int:
        """The length of x."""
        return sum(channel.size for channel in self.channels if channel.source != STATIC_MAP)

    @property
    def n_knots(self) -> int:
        return len(self.coefficients) - len(self.monomials)

    @property
    def is_constant(self) -> bool:
        return self.monomials.degree == 0 and not self.n_knots

    @property
    def is_linear(self) -> bool:
        return self.monomials.degree < 2 and not self.n_knots and not self.saturates

    @property
    def rank(self) -> int:
        """How many of the z enter nonlinearly."""
        return max(
            len({v for term in self.monomials.terms if len(term) > 1 for v in term}), min(self.n_knots, 1)
        )

    @property
    def is_low_rank(self) -> bool:
        return self.projection is not None and len(self.projection) < max(self.n_states, 2)

    @property
    def poles(self) -> np.ndarray:
        """The poles of all bases."""
        return np.concatenate([[0j], *(channel.basis.poles for channel in self.channels if channel.basis)])[
            1:
        ]

    @property
    def mixing(self) -> Array:
        """W, written out."""
        return np.eye(self.n_states) if self.projection is None else self.projection

    @cached_property
    def program(self) -> Program:
        unlimited = np.repeat([[-np.inf], [np.inf]], self.monomials.n_variables, axis=1)
        return Program(
            self.bank.matrices,
            self.bank.wiring,
            self.bank.taps,
            _NO_ROWS if self.projection is None else _plain(self.projection),
            unlimited if self.state_limits is None else _plain(self.state_limits),
            _plain(self.monomials.steps, np.uint32),
            len(self.monomials),
            _plain(self.coefficients),
            _plain(self.spline_range),
            _plain(self.output_weights),
            _plain(self.output_limits),
        )

    @cached_property
    def slopes(self) -> Array:
        """The derivatives of the section matrices by the artanh of their parameters."""
        return np.array([section_slopes(s) for cascade in self.bank.cascades for s in cascade]).reshape(
            -1, 2, 3, 3
        )

    def with_coefficients(self, coefficients: Array) -> System:
        system = replace(self, coefficients=coefficients)
        system.__dict__["bank"] = self.bank  # the same wiring; rebuilding it would dominate short fits
        return system

    def shifted(self, offset: float) -> System:
        """With `offset` added to the output. A system with feedback keeps its constant, which the loop amplifies."""
        if self.feedback:
            return self
        if self.output:
            return replace(
                self, output_weights=np.append(self.output_weights[:-1], self.output_weights[-1] + offset)
            )
        constant = np.ones(self.n_knots) if self.n_knots else np.zeros(0)  # B-splines sum to one
        return self.with_coefficients(
            self.coefficients
            + offset * np.append((self.monomials.degrees == 0) * (not self.n_knots), constant)
        )

    def fixed_tangent(self, columns: int = 0) -> Tangent:
        """A tangent in which every parameter is fixed; callers replace the parts that they free."""
        sections = len(self.bank.matrices)
        moves = np.zeros((self.bank.state_size, columns))
        return Tangent(np.zeros((sections, 2, 3, 3)), np.full((sections, 2), -1), 0, -1, -1, -1, moves)

    def run(self, u: Array, state: Array, start: int = 0) -> tuple[Array, Array]:
        """The output for `u`, of shape (samples, inputs), from sample `start` on; and the state after it."""
        y, state = np.empty(len(u) - start), state.copy()
        free_run(self.program, u, start, state, self._scratch(), y, _NO_ROWS, self.fixed_tangent(), _NO_ROWS)
        for source, _, _, delay, line in self.bank.wiring.tolist():
            if delay:
                state[line : line + delay] = np.append(state[line : line + delay], u[-delay:, source])[
                    -delay:
                ]
        return y, state

    def trace(self, u: Array, state: Array, start: int = 0) -> tuple[Array, Array]:
        """The output and, a row for each sample, the state without its delay lines."""
        y, trace = (
            np.empty(len(u) - start),
            np.empty((len(u) - start, self.bank.present + len(self.channels))),
        )
        free_run(
            self.program, u, start, state.copy(), self._scratch(), y, trace, self.fixed_tangent(), _NO_ROWS
        )
        return y, trace

    def sensitivities(
        self, u: Array, state: Array, tangent: Tangent, edges: Sequence[int]
    ) -> Iterator[tuple[slice, Array]]:
        """For each stretch between `edges`, a row for each sample: dy/dparameters, then y."""
        state, columns = state.copy(), tangent.state.shape[1]
        scratch = self._scratch(columns)
        for start, stop in zip(edges[:-1], edges[1:], strict=True):
            y, rows = np.empty(stop - start), np.empty((stop - start, columns + 1))
            free_run(self.program, u, start, state, scratch, y, _NO_ROWS, tangent, rows)
            rows[:, -1] = y
            yield slice(start, stop), rows

    def states(self, trace: Array) -> Array:
        """x, a row for each row of a trace."""
        return trace[:, self.bank.taps[: self.n_states]]

    def variables(self, trace: Array) -> Array:
        """z, a row for each row of a trace."""
        return self.states(trace) if self.projection is None else self.states(trace) @ self.projection.T

    def static_map(self, z: Array) -> Array:
        """The nonlinearity alone, for z of shape (samples, variables)."""
        channels = tuple(Channel(column, None, feedthrough=True) for column in range(z.shape[1]))
        bare = replace(
            self,
            channels=channels,
            projection=None,
            output_weights=np.empty(0),
            output_limits=(-np.inf, np.inf),
        )
        return bare.run(_plain(z), np.zeros(len(channels)))[0]

    def _scratch(self, columns: int = 0) -> Array:
        return np.zeros((6, max(self.monomials.rows, len(self.bank.taps), columns, 8)))


def spline_design(z: Array, lower: float, upper: float, count: int) -> Array:
    """Every B-spline at each of a few points: shape (points, count)."""
    design, active = np.zeros((len(z), count)), np.empty(8)
    for row, value in enumerate(z.tolist()):
        first = spline_weights(value, lower, upper, count, active)
        design[row, first : first + 4] = active[:4]
    return design


def _plain(values: object, dtype: type = np.float64) -> np.ndarray:
    """A writable, contiguous array: any other kind would make numba compile the kernel again."""
    return np.require(np.asarray(values), dtype, ["C", "W"])
