"""The model under constant inputs: where its output settles or, if it integrates, how fast that moves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..model import Model
from ..model.equilibrium import About
from .integrators import has_end_stops, integrator_words, rate_name
from .operating_point import OperatingPoint
from .result import NotApplicable, Parts, Result, number_list
from .subject import Input, Output

if TYPE_CHECKING:
    import plotly.graph_objects as go

_LEVELS, _LOOP_LEVELS = 101, 41  # a loop takes a run to settle at each
_HYSTERESIS = 1e-2  # of the spread of the values


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """A steady value at each of `levels`, reached in rising order and on the way back. NaN marks a level with none."""

    point: OperatingPoint
    levels: Array
    rising: Array
    falling: Array

    @property
    def has_hysteresis(self) -> bool:
        """Whether the two directions differ, as they do if a loop has several steady states."""
        spread = np.nanstd(self.rising) if self.point.integrators else self.point.model.scaling.y_scale[0]
        return bool((np.abs(self.rising - self.falling) > _HYSTERESIS * spread).any())

    def plot(self) -> go.Figure:
        return steady_states(self)

    def _lines(self, quantity: str) -> list[str]:
        lines = [
            f"For a constant {self.point.name} from {self.levels[0]:.4g} to {self.levels[-1]:.4g}, {quantity} "
            f"settles between {np.nanmin(self.rising):.4g} and {np.nanmax(self.rising):.4g}."
        ]
        if others := self.point.described(moved=False):
            lines.append(f"The other inputs rest at {others}.")
        lines.append("At levels where the training input never lingered, the curve is an extrapolation.")
        if self.has_hysteresis:
            lines.append("The steady state depends on the direction of approach (hysteresis).")
        if missing := int(np.isnan(self.rising).sum()):
            lines.append(f"At {missing} of {len(self.levels)} levels the model does not come to rest.")
        return lines


class StaticCurve(Sweep):
    """The steady `output` at each of `levels`, reached in rising order and, in `falling`, on the way back.

    The two differ only if a loop has several steady states. NaN marks a level with none.
    """

    @property
    def output(self) -> Array:
        return self.rising

    def _parts(self) -> Parts:
        return f"Static curve {self.point.route()}", self._lines(self.point.model.output_name), []


class SteadyRate(Sweep):
    """An integrating output's steady `rate` of change at each of `levels`; `falling` has it on the way back.

    It is per second, or per sample without dt. For a double integrator it is the acceleration.
    """

    @property
    def rate(self) -> Array:
        return self.rising

    @property
    def balance(self) -> Array:
        """The levels at which the rate changes sign, by linear interpolation."""
        levels, rate = self.levels, self.rising
        at = np.flatnonzero((rate[:-1] * rate[1:] <= 0) & (rate[1:] != 0))
        return levels[at] - rate[at] * (levels[at + 1] - levels[at]) / (rate[at + 1] - rate[at])

    def _parts(self) -> Parts:
        point, model = self.point, self.point.model
        lines = [
            f"{integrator_words(model)}, so it has no static curve.",
            *self._lines(f"the {rate_name(model)}"),
        ]
        if len(self.balance):
            lines.insert(2, f"That is zero at {point.name} = {', '.join(f'{v:.4g}' for v in self.balance)}.")
        if has_end_stops(model):
            lines.append("This holds until the output reaches an end stop.")
        return f"Steady rate {point.route()}", lines, []


def static_curve(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    levels: ArrayLike | None = None,
) -> StaticCurve:
    """The steady output against one constant input. An output that integrates has a `steady_rate` instead.

    Parameters
    ----------
    model : Model
    input, output : str or int, optional
        The input to move and the output to watch. They default to the first in use.
    about : float, list or dict, optional
        The operating point, as in `operating_point`. One number is the level of the moved input.
    levels : list, optional
        The input's constant values; by default its training range.

    Returns
    -------
    StaticCurve
        With `levels`, `output`, and `falling` for the sweep back down.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.static_curve(model, levels=[0, 1, 2]).output.shape
    (3,)
    """
    point = OperatingPoint.of(model, input, about, output)
    if point.integrators:
        raise NotApplicable(
            f"The model has no static curve: {integrator_words(point.model)}, so under a constant input it keeps "
            "moving. vk.analysis.steady_rate(model) shows how fast."
        )
    return StaticCurve(point, *_sweeps(point, levels, "static curve"))


def steady_rate(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    levels: ArrayLike | None = None,
) -> SteadyRate:
    """How fast an integrating output moves under one constant input, between its end stops if it has any.

    Parameters
    ----------
    model, input, output, about, levels
        As in `static_curve`.

    Returns
    -------
    SteadyRate
        With `levels`, `rate` (for a double integrator, the acceleration) and `balance`, the levels where it is zero.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> try:
    ...     curve = vk.analysis.steady_rate(model)
    ... except vk.analysis.NotApplicable:  # this output does not integrate
    ...     curve = vk.analysis.static_curve(model)
    """
    point = OperatingPoint.of(model, input, about, output)
    if not point.integrators:
        raise NotApplicable(
            f"The model has no steady rate: {point.model.output_name} does not integrate. "
            "vk.analysis.static_curve(model) shows where it settles."
        )
    return SteadyRate(point, *_sweeps(point, levels, "steady rate"))


def _sweeps(point: OperatingPoint, levels: ArrayLike | None, subject: str) -> tuple[Array, Array, Array]:
    """The levels in order, and the steady values up and down them."""
    looped = point.model.ensemble.has_loop
    if levels is None:
        low, high = point.model.input_range[:, point.column]
        levels = np.linspace(low, high, _LOOP_LEVELS if looped else _LEVELS)
    ordered, sweeps, state = np.sort(number_list("levels", levels, nonzero=False)), [], point.state
    for direction in (1, -1)[: 1 + looped]:
        values = []
        for level in ordered[::direction]:
            reached, value = point.steady_value(level, state)
            state = point.state if np.isnan(value) else reached
            values.append(value)
        sweeps.append(np.array(values)[::direction])
    if np.isnan(sweeps[0]).all():
        raise NotApplicable(f"The model has no {subject}: it does not come to rest at any constant input.")
    return ordered, sweeps[0], sweeps[-1]


def steady_states(curve: Sweep) -> go.Figure:
    """The steady output, or its steady rate of change, against the constant input.

    Parameters
    ----------
    curve : StaticCurve or SteadyRate

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.steady_states(vk.analysis.static_curve(model))
    """
    from ..drawing.panels import Panels
    from ..drawing.style import RED, text

    point, panels = curve.point, Panels([""])
    panels.line(0, curve.levels, curve.rising, "input rising" * curve.has_hysteresis)
    if curve.has_hysteresis:
        panels.line(0, curve.levels, curve.falling, "input falling", RED, "dash")
    quantity = rate_name(point.model) if point.integrators else point.model.output_name
    panels.axes(0, f"constant {text(point.name)}", f"steady {text(quantity)}")
    title, others = "Steady rate" if point.integrators else "Static curve", point.described(moved=False)
    return panels.done(text(f"{title} {point.route()}" + f", with {others}" * bool(others)))
