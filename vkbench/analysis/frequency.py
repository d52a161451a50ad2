"""The Fourier transforms of the first two kernels, from the bases' own frequency responses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array
from ..model import Model
from ..systems.channels import FEEDBACK, Channel
from ..systems.system import System
from .operating_point import Input, OperatingPoint
from .result import Parts, Result, frequency_unit
from .series import require_kernels, symmetric_tensor, why_no_kernels


def channel_response(channel: Channel, omega: Array) -> np.ndarray:
    """Shape (frequencies, the channel's outputs), for `omega` in rad/sample."""
    direct = np.exp(-1j * omega * (channel.source == FEEDBACK))
    filtered = channel.basis.frequency_response(omega) if channel.basis else np.empty((len(omega), 0))
    delay = np.exp(-1j * omega * channel.delay)[:, None]
    return delay * np.column_stack([direct] * channel.feedthrough + [filtered])


def variable_response(system: System, source: int, omega: Array) -> np.ndarray:
    """From one scaled input, or the feedback, to each z: shape (frequencies, variables)."""
    channels = system.channels[: len(system.channels) - bool(system.output)]
    return np.hstack([channel_response(c, omega) * (c.source == source) for c in channels]) @ system.mixing.T


def output_response(system: System, omega: Array) -> np.ndarray:
    if system.output is None:
        return np.ones(len(omega))
    return channel_response(system.output, omega) @ system.output_weights[:-1]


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
        system, omega = linear.system, self.frequencies * (linear.dt or 1.0)
        forward, loop = (
            variable_response(system, source, omega) @ system.coefficients * output_response(system, omega)
            for source in (column, FEEDBACK)
        )
        return forward / (1 - loop) * linear.scaling.y_scale / linear.scaling.u_scale[column]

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
            variable_response(model.system, self.point.column, w)[:, variables] for w in (one, two)
        )
        after = output_response(model.system, np.add.outer(one, two).ravel()).reshape(len(one), len(two))
        gain = model.scaling.y_scale / model.scaling.u_scale[self.point.column] ** 2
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
