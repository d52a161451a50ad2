"""The poles of a model linearised at an operating point, as natural frequencies and dampings.

A pole p stands for s = ln(p) / dt, whose natural frequency is |s| and whose damping ratio is -Re(s) / |s|.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import Array
from ..model import Model
from ..model.equilibrium import About
from ..systems.state_space import StateSpace
from ..systems.steady import distinct_modes, eigenvalues
from .operating_point import OperatingPoint
from .result import NotApplicable, Parts, Result, frequency_unit
from .subject import Output

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

_ROWS_SHOWN = 40
_LOG_SPAN = 30  # dampings further apart than this factor need a logarithmic axis


@dataclass(frozen=True, eq=False, repr=False)
class Modes(Result):
    """`poles` has each mode's pole in the upper half plane, by rising frequency, and `counts` how often it repeats."""

    point: OperatingPoint
    poles: np.ndarray
    counts: np.ndarray

    @property
    def _rates(self) -> np.ndarray:
        return np.log(self.poles) / (self.point.model.dt or 1.0)

    @property
    def frequencies(self) -> Array:
        """The natural frequencies, in rad/s, or rad/sample without dt. An integrator's is 0."""
        return np.abs(self._rates)

    @property
    def damping(self) -> Array:
        """The damping ratios: 1 for a positive real pole, below 0 for an unstable one, NaN for an integrator."""
        return -self._rates.real / np.where(self.poles == 1, np.nan, self.frequencies)

    @property
    def time_constants(self) -> Array:
        """How long each mode takes to fall to 1/e, in seconds, or samples without dt."""
        with np.errstate(divide="ignore"):
            return 1 / (0.0 - self._rates.real)

    def to_pandas(self) -> pd.DataFrame:
        """The modes as a table.

        Returns
        -------
        DataFrame
            A row for each mode, with its `pole`, `frequency`, `damping`, `time_constant` and `count`.

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
        >>> table = vk.analysis.modes(model).to_pandas()
        """
        import pandas as pd

        columns = {"pole": self.poles, "frequency": self.frequencies, "damping": self.damping}
        return pd.DataFrame(columns | {"time_constant": self.time_constants, "count": self.counts})

    def plot(self) -> go.Figure:
        return mode_panels(self)

    def _parts(self) -> Parts:
        model, rows = self.point.model, []
        columns = zip(
            self.poles, self.frequencies, self.damping, self.time_constants, self.counts, strict=True
        )
        for pole, frequency, damping, time, count in columns:
            place = f"{pole.real:.5g}" + f" ± {pole.imag:.5g}j" * bool(pole.imag)
            hertz = [f"{frequency / (2 * np.pi):.4g}"] * bool(model.dt)
            decay = ["integrator", ""] if pole == 1 else [f"{damping:.3g}", f"{time:.4g}"]
            rows.append([place, f"{frequency:.4g}", *hertz, *decay, str(count)])
        headings = ["pole", f"natural frequency ({frequency_unit(model.dt)})", *["(Hz)"] * bool(model.dt)]
        headings += ["damping", f"time constant ({'s' if model.dt else 'samples'})", "count"]
        lines = [f"The poles for small signals about {self.point.described()}, without those of pure delays."]
        if len(model.targets[0].votes) > 1:
            lines.append("They are those of the committee's members that have a say there.")
        if any(channel.basis for part in model.parts for channel in part.system.channels):
            lines.append("A basis repeats its poles to approximate the plant's, which may lie elsewhere.")
        if (self.damping < 0).any():
            lines.append("A negative damping marks a mode that grows.")
        if len(rows) > _ROWS_SHOWN:
            lines.append(f"The slowest {_ROWS_SHOWN} follow; .to_pandas() has all {len(rows)}.")
        return f"Modes of {model.output_name}", lines, [("Modes", headings, rows[:_ROWS_SHOWN])]


def modes(model: Model, about: About = None, *, output: Output = None) -> Modes:
    """The poles of the model linearised at an operating point, with their natural frequencies and dampings.

    Parameters
    ----------
    model : Model
    about : float, list or dict, optional
        The operating point, as in `operating_point`.
    output : str or int, optional
        The output in which the modes show; by default the first.

    Returns
    -------
    Modes
        With `poles`, `frequencies`, `damping`, `time_constants` and `counts`, and those as `to_pandas()`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz.from_pole(0.8 + 0.4j, 4))
    >>> found = vk.analysis.modes(model, about=1.0)
    >>> found.poles.round(3), found.counts
    (array([0.8+0.4j]), array([2]))
    """
    point = OperatingPoint.of(model, None, about, output)
    system = point.linearised.system
    assert isinstance(system, StateSpace)
    poles, counts = distinct_modes(np.append(eigenvalues(system.a), [1.0] * system.integrators[0].order))
    if not len(poles):
        raise NotApplicable(
            f"The model has no modes about {point.described()}: small signals pass it with delays at most, or "
            "not at all."
        )
    return Modes(point, poles, counts)


def mode_panels(result: Modes) -> go.Figure:
    """The poles in the unit circle, and each mode's damping against its natural frequency.

    Parameters
    ----------
    result : Modes

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.mode_panels(vk.analysis.modes(model, about=1.0))
    """
    from ..drawing.panels import Panels
    from ..drawing.style import BLUE, GREY, RED, text

    point, moving = result.point, result.poles != 1
    panels = Panels(["poles", "damping"][: 1 + moving.any()], gap=0.1, height=300)
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 181))
    panels.line(0, circle.real, circle.imag, line={"color": GREY, "width": 1}, hoverinfo="skip")
    for name, colour, own in ("mode", BLUE, moving), ("integrator", RED, ~moving):
        poles, counts = np.append(result.poles[own], result.poles[own].conj()), np.tile(result.counts[own], 2)
        marks: dict[str, Any] = {
            "mode": "markers",
            "marker": {"symbol": "x-thin", "size": 9, "line": {"color": colour, "width": 2}},
        }
        if own.any():
            panels.line(0, poles.real, poles.imag, name, hovertext=[f"count {n}" for n in counts], **marks)
    panels.axes(0, "real part", "imaginary part")
    panels.figure.update_yaxes(scaleanchor="x", **panels.place(0))
    if moving.any():
        frequencies, damping = result.frequencies[moving], result.damping[moving]
        panels.line(1, frequencies, damping, "mode", mode="markers", marker={"color": BLUE, "size": 8})
        is_wide = 0 < _LOG_SPAN * damping.min() < damping.max()
        title = f"natural frequency ({frequency_unit(point.model.dt)})"
        panels.axes(1, title, "damping ratio", "xy" if is_wide else "x")
        panels.figure.update_yaxes(rangemode="tozero", **panels.place(1))
    return panels.done(text(f"Modes of {point.model.output_name}, about {point.described()}"))
