"""The model's answers to steps of several sizes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..model import Model
from ..model.equilibrium import About
from .integrators import has_end_stops, integrator_words, rate_name
from .operating_point import OperatingPoint, settling_samples
from .result import Parts, Result, duration, number_list
from .subject import Input, Output

if TYPE_CHECKING:
    import plotly.graph_objects as go

_RAMP_LENGTH = 2  # times the memory, so that the ramp shows after its rate has settled


@dataclass(frozen=True, eq=False, repr=False)
class StepResponses(Result):
    """`outputs[k]` answers a step of `amplitudes[k]` at sample 0."""

    point: OperatingPoint
    amplitudes: Array
    outputs: Array

    def plot(self) -> go.Figure:
        return step_panels(self)

    def _settling(self) -> tuple[float, Array]:
        """What settles, before the step and after each: the output or, if it integrates, its rate."""
        point, samples = self.point, self.outputs.shape[1]
        if not point.integrators:
            return point.output, self.outputs
        rates = [point.settling_response(np.full(samples, amplitude)) for amplitude in self.amplitudes]
        return float(point.settling_response(np.zeros(1))[0]), np.array(rates)

    def _parts(self) -> Parts:
        point, model, rows, (before, responses) = self.point, self.point.model, [], self._settling()
        for amplitude, y in zip(self.amplitudes, responses, strict=True):
            change, settling = y[-1] - before, settling_samples(y, before, 0.02)
            time = duration(settling, model.dt) if settling < 0.95 * len(y) else "not settled"
            rows.append([f"{amplitude:+.4g}", f"{change:+.4g}", f"{change / amplitude:.4g}", time])
        lines = [f"From rest at {point.described()}. A linear model has the same gain at every amplitude."]
        caption, headings = "Steps", ["step", "final change", "gain", "settling to 2%"]
        if point.integrators:
            caption = f"The {rate_name(model)}" + ", between the end stops" * has_end_stops(model)
            headings[-1] = "steady to 2% after"
            lines.append(
                f"{integrator_words(model)}, so a step makes it ramp. "
                f"Before the step, the {rate_name(model)} is {before:.4g}."
            )
        return f"Step responses {point.route()}", lines, [(caption, headings, rows)]


def step_responses(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    amplitudes: ArrayLike | None = None,
    samples: int | None = None,
) -> StepResponses:
    """Steps of one input from rest.

    Parameters
    ----------
    model : Model
    input, output : str or int, optional
        The input to move and the output to watch. They default to the first in use.
    about : float, list or dict, optional
        The operating point, as in `operating_point`. One number is the level of the moved input.
    amplitudes : list, optional
        The steps' sizes; by default three each way, inside the training range.
    samples : int, optional
        How long to watch; by default until the output, or an integrator's rate of change, has settled.

    Returns
    -------
    StepResponses
        With `amplitudes`, and a row of `outputs` for each.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.step_responses(model, amplitudes=[0.5, 1], samples=60).outputs.shape
    (2, 60)
    """
    point = OperatingPoint.of(model, input, about, output).require_rest()
    if amplitudes is None:
        reach = point.model.input_range[:, point.column] - point.level
        amplitudes = np.sort(np.outer(reach[reach != 0], [0.2, 0.5, 0.9]), axis=None)
    steps = number_list("amplitudes", amplitudes)
    if samples is None:
        length = point.memory * (_RAMP_LENGTH if point.integrators else 1)
    else:
        length = whole_number("samples", samples, 1, 10**8 // len(steps))
    return StepResponses(point, steps, np.array([point.response(np.full(length, step)) for step in steps]))


def step_panels(steps: StepResponses) -> go.Figure:
    """The responses, and beside them the change of what settles over the step: a linear model's would coincide.

    Parameters
    ----------
    steps : StepResponses

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.step_panels(vk.analysis.step_responses(model))
    """
    from plotly.colors import sample_colorscale

    from ..drawing.panels import Panels
    from ..drawing.style import text, time_axis

    point, model, (before, settling) = steps.point, steps.point.model, steps._settling()
    panels = Panels(["response", "change per unit of step"], gap=0.14)
    time, title = time_axis(steps.outputs.shape[1], model.dt)
    for amplitude, y, settles in zip(steps.amplitudes, steps.outputs, settling, strict=True):
        depth = 0.4 + 0.6 * abs(amplitude) / np.abs(steps.amplitudes[steps.amplitudes * amplitude > 0]).max()
        colour, dash = ("Oranges", "solid") if amplitude > 0 else ("Blues", "dash")
        style = (f"{amplitude:+.3g}", sample_colorscale(colour, min(depth, 1.0))[0], dash)
        panels.line(0, time, y, *style)
        panels.line(1, time, (settles - before) / amplitude, *style)
    panels.axes(0, title, text(model.output_name))
    # The title names the signals, whose names can be too long for one axis.
    panels.axes(1, title, f"change of the {('output', 'rate', 'acceleration')[point.integrators]} / step")
    return panels.done(text(f"Step responses {point.route()}, about {point.described()}"), "step")
