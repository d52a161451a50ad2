"""The Fourier transforms of the first two kernels, from the bases' own frequency responses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import schur

from ..checks import Array, real_array
from ..model import Model
from ..systems.channels import Channel
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.system import System
from .operating_point import Input, OperatingPoint
from .result import Parts, Result, frequency_unit
from .series import require_kernels, symmetric_tensor, why_no_kernels


def channel_response(channel: Channel, omega: Array) -> np.ndarray:
    """Shape (frequencies, the channel's outputs), for `omega` in rad/sample."""
    filtered = channel.basis.frequency_response(omega) if channel.basis else np.empty((len(omega), 0))
    delay = np.exp(-1j * omega * channel.delay)[:, None]
    return delay * np.column_stack([np.ones(len(omega))] * channel.feedthrough + [filtered])


def variable_response(system: Series, source: int, omega: Array) -> np.ndarray:
    """From one scaled input, or the feedback, to each z: shape (frequencies, variables)."""
    channels = system.channels[: len(system.channels) - bool(system.output)]
    return np.hstack([channel_response(c, omega) * (c.source == source) for c in channels]) @ system.mixing.T


def output_response(system: Series, omega: Array) -> np.ndarray:
    if not system.output or not system.readout:
        return np.ones(len(omega))
    return channel_response(system.output, omega) @ system.readout.values[:-1]


def transfer_function(system: System, omega: Array, source: int) -> np.ndarray:
    """C (zI - A)⁻¹ B + D of a linearised system's first output, from one input and through its delays."""
    assert isinstance(system, StateSpace)
    n, z, readout = system.order, np.exp(1j * omega), system.readout.matrix[0]
    entering = np.array([(c.source == source) * np.exp(-1j * omega * c.delay) for c in system.channels])
    triangle, axes = schur(system.a, output="complex") if n else (system.a, system.a)
    x = axes.conj().T @ system.b[:, :-1] @ entering
    for row in reversed(range(n)):  # back substitution, at all frequencies at once
        x[row] = (x[row] + triangle[row, row + 1 :] @ x[row + 1 :]) / (z - triangle[row, row])
    return readout[:n] @ axes @ x + readout[n:-1] @ entering[[c.feedthrough for c in system.channels]]


def lowest_frequency(point: OperatingPoint) -> float:
    """In rad/sample: below it, the model's dynamics hardly show."""
    return min(0.5 / point.memory, 0.03)


def require_frequencies(frequencies: ArrayLike, dt: float | None, most: int) -> Array:
    values, nyquist = np.atleast_1d(real_array("frequencies", frequencies)), np.pi / (dt or 1.0)
    if values.ndim != 1 or not 0 < len(values) <= most:
        raise ValueError(f"frequencies must be a list of 1 to {most:,} numbers.")
    if not ((values >= 0) & (values <= nyquist * (1 + 1e-9))).all():
        raise ValueError(
            f"frequencies must lie from 0 to the Nyquist frequency, {nyquist:.6g} {frequency_unit(dt)}."
        )
    return values


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyResponse(Result):
    """`frequencies` are in rad/s, or in rad/sample for a model without dt."""

    point: OperatingPoint
    frequencies: Array
    picture = "frequency_panels"

    @cached_property
    def H1(self) -> np.ndarray:
        """The complex small-signal gain at each frequency; every model that comes to rest has one."""
        linear, column = self.point.linearised, self.point.column
        gains = transfer_function(linear.system, self.frequencies * (linear.dt or 1.0), column)
        return gains * linear.scaling.y_scale[0] / linear.scaling.u_scale[column]

    @property
    def has_H2(self) -> bool:
        return not why_no_kernels(self.point.model) and self.point.model.degree > 1

    def H2(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """A row for each of the frequencies `first` and a column for each of `second`, of either sign."""
        model = self.point.model
        require_kernels(model)
        one, two = (np.ravel(real_array("frequencies", w)) * (model.dt or 1.0) for w in (first, second))
        if len(one) * len(two) > 4_000_000:
            raise ValueError("H2 is limited to 4,000,000 pairs of frequencies. Ask for fewer.")
        variables, tensor = self._quadratic
        left, right = (
            variable_response(self.point.system, self.point.column, w)[:, variables] for w in (one, two)
        )
        after = output_response(self.point.system, np.add.outer(one, two).ravel()).reshape(len(one), len(two))
        gain = model.scaling.y_scale[0] / model.scaling.u_scale[self.point.column] ** 2
        return gain * after * (left @ tensor @ right.T)

    @cached_property
    def _quadratic(self) -> tuple[list[int], Array]:
        return symmetric_tensor(self.point.series(2), 2)

    def parts(self) -> Parts:
        model, gain = self.point.model, np.abs(self.H1)
        unit, peak = frequency_unit(model.dt), int(gain.argmax())
        lines = [
            f"For small signals about {self.point.described()}, the gain is {gain[0]:.4g} at "
            f"{self.frequencies[0]:.3g} {unit}"
            + (f" and peaks at {gain[peak]:.4g} at {self.frequencies[peak]:.4g} {unit}." if peak else ".")
        ]
        if self.has_H2:
            lines.append(
                "H2 shows how strongly two frequencies mix into their sum (negative: their difference)."
            )
        return f"Frequency response from {self.point.name} to {model.output_name}", lines, []


def frequency_response(
    model: Model, input: Input = None, *, about: ArrayLike | None = None, frequencies: ArrayLike | None = None
) -> FrequencyResponse:
    """H1 about the levels `about`, and H2 where the model has kernels."""
    point = OperatingPoint.of(model, input, about).require_rest()
    if frequencies is None:
        frequencies = np.geomspace(lowest_frequency(point), np.pi, 500) / (model.dt or 1.0)
    return FrequencyResponse(point, require_frequencies(frequencies, model.dt, 100_000))
