"""The Fourier transforms of the first two kernels, from the bases' own frequency responses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import schur

from ..checks import Array, real_array
from ..model import Model
from ..model.equilibrium import About
from ..systems.channels import Channel
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.system import System
from .integrators import integrator_words
from .operating_point import OperatingPoint, require_steady
from .result import Parts, Result, frequency_unit
from .series import MAP_POINTS, require_kernels, symmetric_tensor, why_no_kernels
from .subject import Input, Output, leader_lines, leader_mark

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_PAIRS = 4_000_000  # of frequencies, for H2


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
    gains = readout[:n] @ axes @ x + readout[n:-1] @ entering[[c.feedthrough for c in system.channels]]
    integrator = system.integrators[0]
    return gains * integrator.gain / (1 - 1 / z) ** integrator.order if integrator.order else gains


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

    @cached_property
    def H1(self) -> np.ndarray:
        """The complex small-signal gain at each frequency; every operating point has one."""
        linear, column = self.point.linearised, self.point.column
        gains = transfer_function(linear.system, self.frequencies * (linear.dt or 1.0), column)
        return gains * linear.scaling.y_scale[0] / linear.scaling.u_scale[column]

    @property
    def has_H2(self) -> bool:
        return not why_no_kernels(self.point.model) and self.point.model.degree > 1

    def H2(self, first: ArrayLike, second: ArrayLike) -> np.ndarray:
        """The transform of the second kernel; of a committee, its leader's.

        Parameters
        ----------
        first, second : list
            Frequencies of either sign.

        Returns
        -------
        complex array
            A row for each of `first` and a column for each of `second`.

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
        >>> vk.analysis.frequency_response(model).H2([5, 10], [-5, 5, 10]).shape
        (2, 3)
        """
        require_kernels(self.point.model)
        point, model = self.point.leader, self.point.model
        one, two = (np.ravel(real_array("frequencies", w)) * (model.dt or 1.0) for w in (first, second))
        if len(one) * len(two) > _MOST_PAIRS:
            raise ValueError(f"H2 is limited to {_MOST_PAIRS:,} pairs of frequencies. Ask for fewer.")
        if model.degree == 1:
            return np.zeros((len(one), len(two)), dtype=complex)
        variables, tensor = self._quadratic
        left, right = (variable_response(point.system, point.column, w)[:, variables] for w in (one, two))
        after = output_response(point.system, np.add.outer(one, two).ravel()).reshape(len(one), len(two))
        gain = model.scaling.y_scale[0] / model.scaling.u_scale[point.column] ** 2
        return gain * after * (left @ tensor @ right.T)

    @cached_property
    def _quadratic(self) -> tuple[list[int], Array]:
        return symmetric_tensor(self.point.leader.series(2), 2)

    def plot(self) -> go.Figure:
        return frequency_panels(self)

    def _parts(self) -> Parts:
        model, gain = self.point.model, np.abs(self.H1)
        unit, peak = frequency_unit(model.dt), int(gain.argmax())
        lines = [
            f"For small signals about {self.point.described()}, the gain is {gain[0]:.4g} at "
            f"{self.frequencies[0]:.3g} {unit}"
            + (f" and peaks at {gain[peak]:.4g} at {self.frequencies[peak]:.4g} {unit}." if peak else ".")
        ]
        if self.point.integrators:
            lines.append(
                f"{integrator_words(model)}, so towards frequency 0 the gain rises by "
                f"{20 * self.point.integrators} dB a decade, without end."
            )
        if self.has_H2:
            lines.append(
                "H2 shows how strongly two frequencies mix into their sum (negative: their difference)."
            )
            lines += leader_lines(model, "H1 is the whole committee's, and H2 is that")
        return f"Frequency response {self.point.route()}", lines, []


def frequency_response(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    frequencies: ArrayLike | None = None,
) -> FrequencyResponse:
    """The small-signal frequency response H1, and H2 where the model has kernels.

    Parameters
    ----------
    model : Model
    input, output : str or int, optional
        The input to move and the output to watch. They default to the first in use.
    about : float, list or dict, optional
        The operating point, as in `operating_point`. One number is the level of the moved input.
    frequencies : list, optional
        In rad/s, or rad/sample without dt; by default 500, up to the Nyquist frequency.

    Returns
    -------
    FrequencyResponse
        With `frequencies`, the complex gains `H1`, and `H2(first, second)`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> gains = np.abs(vk.analysis.frequency_response(model, about=1.0, frequencies=[1, 10, 100]).H1)
    """
    point = OperatingPoint.of(model, input, about, output)
    require_steady(point.equilibrium)
    if frequencies is None:
        frequencies = np.geomspace(lowest_frequency(point), np.pi, 500) / (model.dt or 1.0)
    frequencies = require_frequencies(frequencies, model.dt, 100_000)
    if point.integrators and not frequencies.all():
        raise ValueError(
            f"The gain at frequency 0 is infinite, since {integrator_words(point.model)}. Leave that frequency out."
        )
    return FrequencyResponse(point, frequencies)


def frequency_panels(response: FrequencyResponse) -> go.Figure:
    """H1 as a Bode plot and, where there is one, the gain of H2 as a map.

    Parameters
    ----------
    response : FrequencyResponse

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.frequency_panels(vk.analysis.frequency_response(model, about=1.0))
    """
    from ..drawing.panels import Panels, decibels
    from ..drawing.style import text

    point, unit = response.point, frequency_unit(response.point.model.dt)
    headings = ["H1: gain", "H1: phase", f"H2: gain{leader_mark(point.model)}"]
    panels = Panels(headings[: 2 + response.has_H2], 3, 0.09)
    panels.bode([0, 1], response.frequencies, response.H1, unit)
    if response.has_H2:
        # The map ends where its strongest row has fallen by 15 dB.
        probes = np.geomspace(1e-3, 1, 60) * response.frequencies.max()
        rows = decibels(response.H2(probes, np.append(-probes, probes))).max(axis=1)
        axis = np.linspace(-1, 1, MAP_POINTS + 1) * probes[rows >= rows.max() - 15].max()
        gain = decibels(response.H2(axis, axis), 50)
        panels.map(2, axis, axis, gain, "dB", colorscale="Viridis")
        panels.axes(2, f"first frequency ({unit})", f"second frequency ({unit})")
    return panels.done(text(f"Small-signal frequency response {point.route()}, about {point.described()}"))
