"""The model's steady answers to sines, and the harmonics in them."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..model import Model
from ..model.equilibrium import About
from .frequency import lowest_frequency, require_frequencies
from .integrators import difference_gain, has_end_stops, integrator_words
from .operating_point import OperatingPoint
from .result import MOST_CURVES, Parts, Result, frequency_unit, number_list
from .subject import Input, Output

if TYPE_CHECKING:
    import plotly.graph_objects as go

HARMONICS = 5
_SWEEP_OPERATIONS = 3e8  # samples × weights of a default sweep


@dataclass(frozen=True, eq=False, repr=False)
class Distortion(Result):
    """The steady answer to a sine of each amplitude (rows) and frequency (columns).

    `harmonics[..., k]` is the amplitude at k times the frequency; k = 0 gives the mean output, or an integrator's
    mean rate. `thd` is the root of the power at all other frequencies over that of the fundamental. Harmonics past
    the Nyquist frequency fold back, as they do in the sampled output.
    """

    point: OperatingPoint
    amplitudes: Array
    frequencies: Array
    harmonics: Array
    thd: Array

    def plot(self) -> go.Figure:
        return distortion_panels(self)

    def _parts(self) -> Parts:
        unit, rows = frequency_unit(self.point.model.dt), []
        for amplitude, thd in zip(self.amplitudes, 100 * self.thd, strict=True):
            worst = f"{_percent(thd.max())} at {self.frequencies[thd.argmax()]:.3g} {unit}"
            rows.append([f"{amplitude:.4g}", _percent(np.median(thd)), worst])
        lines = [
            f"Sines about {self.point.described()}. Total harmonic distortion (THD) compares all the "
            "harmonics with the fundamental, so it passes 100% where they are the larger."
        ]
        if self.point.integrators:
            left_out = (
                "its drift and its end stops are" if has_end_stops(self.point.model) else "its drift is"
            )
            lines.append(f"{integrator_words(self.point.model)}; {left_out} left out.")
        table = ("THD over the frequencies", ["amplitude", "median", "largest"], rows)
        return f"Harmonic distortion {self.point.route()}", lines, [table]


def _percent(value: float) -> str:
    return f"{value:,.0f}%" if 100 <= value < 1e6 else f"{value:.3g}%"


def distortion(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    amplitudes: ArrayLike | None = None,
    frequencies: ArrayLike | None = None,
) -> Distortion:
    """Sines of one input, and the harmonics that the model makes of them.

    Parameters
    ----------
    model : Model
    input, output : str or int, optional
        The input to move and the output to watch. They default to the first in use.
    about : float, list or dict, optional
        The operating point, as in `operating_point`. One number is the level of the moved input.
    amplitudes : list, optional
        By default four, inside the training range.
    frequencies : list, optional
        In rad/s, or rad/sample without dt. Each moves slightly, so that whole cycles fit whole samples.

    Returns
    -------
    Distortion
        With `amplitudes`, `frequencies`, and `thd` and `harmonics` for each pair of them.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.distortion(model, amplitudes=[0.5, 1], frequencies=[5, 10, 20]).thd.shape
    (2, 3)
    """
    point = OperatingPoint.of(model, input, about, output).require_rest()
    model, dt = point.model, point.model.dt or 1.0
    if amplitudes is None:
        room = np.abs(model.input_range[:, point.column] - point.level).min()
        amplitudes = room * np.array([0.1, 0.25, 0.5, 0.9])
    sizes, transient = np.abs(number_list("amplitudes", amplitudes)), 4 * point.memory
    if frequencies is None:
        cost = len(sizes) * (transient + 500) * (len(model.ensemble.form.values) + 30)
        count = int(np.clip(_SWEEP_OPERATIONS / cost, 8, 40))
        omega, longest = np.geomspace(4 * lowest_frequency(point), 0.97, count), 500
    else:
        omega, longest = dt * require_frequencies(frequencies, model.dt, MOST_CURVES), 5000
        if not ((omega > 1e-5) & (omega < 3.14)).all():
            raise ValueError(f"A sine's frequency must lie between {1e-5 / dt:.3g} and {3.14 / dt:.4g}.")
    cycles = [Fraction(f).limit_denominator(max(longest, int(2 / f))) for f in omega / (2 * np.pi)]
    harmonics, thd = np.empty((len(sizes), len(cycles), HARMONICS + 1)), np.empty((len(sizes), len(cycles)))
    for column, cycle in enumerate(cycles):
        period = cycle.denominator
        sine = np.sin(2 * np.pi * float(cycle) * np.arange(transient + period))
        for row, size in enumerate(sizes):
            spectrum = _spectrum(point, size * sine, period)
            harmonics[row, column] = 2 * np.abs(spectrum[cycle.numerator * np.arange(HARMONICS + 1) % period])
            harmonics[row, column, 0] = spectrum[0].real
            others = np.linalg.norm(np.delete(spectrum, [0, cycle.numerator, -cycle.numerator]))
            thd[row, column] = others / max(harmonics[row, column, 1] / np.sqrt(2), 1e-12 * others, 1e-300)
    return Distortion(point, sizes, 2 * np.pi * np.array(cycles, dtype=float) / dt, harmonics, thd)


def _spectrum(point: OperatingPoint, deviation: Array, period: int) -> np.ndarray:
    """Of the response's last period. An integrator's drift would leak into every line, so it goes by the rate."""
    spectrum = np.fft.fft(point.settling_response(deviation)[-period:]) / period
    omega = 2 * np.pi * np.arange(1, period) / period
    spectrum[1:] *= (point.model.dt or 1.0) ** point.integrators / difference_gain(omega, point.integrators)
    return spectrum


def distortion_panels(result: Distortion) -> go.Figure:
    """Total harmonic distortion at each amplitude, and the first harmonics at the largest.

    Parameters
    ----------
    result : Distortion

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.distortion_panels(vk.analysis.distortion(model, frequencies=[5, 10, 20]))
    """
    from plotly.colors import sample_colorscale

    from ..drawing.panels import Panels
    from ..drawing.style import GREY, INK, RED, text

    largest, unit = int(result.amplitudes.argmax()), frequency_unit(result.point.model.dt)
    headings = ["total harmonic distortion", f"harmonics at amplitude {result.amplitudes[largest]:.3g}"]
    panels = Panels(headings, gap=0.14)
    colours = sample_colorscale("Viridis", list(np.linspace(0.8, 0.1, len(result.amplitudes))))
    for amplitude, thd, colour in zip(result.amplitudes, result.thd, colours, strict=True):
        panels.line(0, result.frequencies, (100 * thd).clip(1e-4, 1e5), f"amplitude {amplitude:.3g}", colour)
    harmonics = result.harmonics[largest, :, 1:4].T
    styles = [("fundamental", INK, "solid"), ("2nd harmonic", RED, "dash"), ("3rd harmonic", GREY, "dot")]
    floor = 1e-7 * harmonics.max()
    for harmonic, style in zip(harmonics, styles, strict=True):
        if harmonic.max() > floor:
            panels.line(1, result.frequencies, harmonic.clip(floor), *style)
    for panel, title in enumerate(["THD (%)", f"amplitude in {text(result.point.model.output_name)}"]):
        panels.axes(panel, f"frequency of the sine ({unit})", title, "xy")
    return panels.done(text(f"Harmonic distortion {result.point.route()}, about {result.point.described()}"))
