"""What is inside a model: its kernels, and its answers to constants, steps and sines."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from ..analysis.operating_point import OperatingPoint
from ..analysis.result import frequency_unit
from ..drawing.panels import Panels, decibels, lag_title
from ..drawing.style import BLUE, GREY, INK, RED, styled, text, time_axis

if TYPE_CHECKING:
    from ..analysis import Distortion, FrequencyResponse, Kernels, OrderShares, StaticCurve, StepResponses

__all__ = [
    "distortion_panels",
    "frequency_panels",
    "kernel_panels",
    "order_bars",
    "steady_states",
    "step_panels",
]

_MAP_POINTS, _MOST_CROSS_KERNELS = 100, 2


def _route(point: OperatingPoint) -> str:
    return text(f"from {point.name} to {point.model.output_name}, about {point.described()}")


def kernel_panels(kernels: Kernels) -> go.Figure:
    """h1, h2, and h3 along its diagonal and at the lag where that peaks."""
    point, dt = kernels.point, kernels.point.model.dt
    degree, step = point.model.degree, dt or 1.0
    peak = int(np.abs(kernels.h3_diagonal).argmax()) if degree > 2 else 0
    headings = [
        "h1",
        "h2",
        "h3 with all three lags equal",
        f"h3 with the third lag at {peak * step:.4g}{' s' * bool(dt)}",
    ]
    headings, model = headings[: degree if degree < 3 else 4], point.model
    others = [name for name in model.used_inputs if name != point.name and degree > 1][:_MOST_CROSS_KERNELS]
    panels = Panels(headings + [f"h2, cross kernel with {text(name)}" for name in others])
    first = min((c.delay for c in point.model.system.inputs if c.source == point.column), default=0)
    lags = np.arange(
        min(first, kernels.lags - 1), kernels.lags, -(-max(kernels.lags - first, 1) // _MAP_POINTS)
    )
    dots: dict[str, Any] = {"mode": "lines+markers", "marker_size": 5} if kernels.lags <= 60 else {}
    for panel, order in [(0, 1), (2, 3)][: 1 + (degree > 2)]:
        values = kernels.h1 if order == 1 else kernels.h3_diagonal
        panels.line(panel, step * np.arange(kernels.lags), values, **dots)
        panels.axes(panel, lag_title(dt), f"h{order}")
    for panel, third in [(1, None), (3, peak)][: degree - 1]:
        panels.map(panel, step * lags, step * lags, kernels.section(lags, third))
        panels.axes(panel, lag_title(dt, "first lag"), lag_title(dt, "second lag"))
    for panel, name in enumerate(others, start=len(headings)):
        column = model.input_names.index(name)
        span = max(kernels.lags, OperatingPoint.of(model, column, point.levels).memory)
        grid = np.arange(0, span, -(-span // _MAP_POINTS))
        cross = 2 * replace(kernels, lags=span).section(grid, column=column)
        panels.map(panel, step * grid, step * grid, cross.T)
        panels.axes(panel, *(lag_title(dt, f"lag of {text(signal)}") for signal in (point.name, name)))
    return panels.done(f"Volterra kernels {_route(point)}")


def frequency_panels(response: FrequencyResponse) -> go.Figure:
    """H1 as a Bode plot and, where there is one, the gain of H2 as a map."""
    unit = frequency_unit(response.point.model.dt)
    panels = Panels(["H1: gain", "H1: phase", "H2: gain"][: 2 + response.has_H2], 3, 0.09)
    panels.bode([0, 1], response.frequencies, response.H1, unit)
    if response.has_H2:
        # The map ends where its strongest row has fallen by 15 dB.
        probes = np.geomspace(1e-3, 1, 60) * response.frequencies.max()
        rows = decibels(response.H2(probes, np.append(-probes, probes))).max(axis=1)
        axis = np.linspace(-1, 1, _MAP_POINTS + 1) * probes[rows >= rows.max() - 15].max()
        gain = decibels(response.H2(axis, axis), 50)
        panels.map(2, axis, axis, gain, "dB", colorscale="Viridis")
        panels.axes(2, f"first frequency ({unit})", f"second frequency ({unit})")
    return panels.done(f"Small-signal frequency response {_route(response.point)}")


def order_bars(result: OrderShares) -> go.Figure:
    percent, name = 100 * result.shares, text(result.point.model.output_name)
    bars = go.Bar(
        x=np.arange(1, len(percent) + 1),
        y=percent,
        marker_color=[BLUE if share >= 0 else RED for share in percent],
        text=[f"{share:.1f}%" for share in percent],
        textposition="outside",
        cliponaxis=False,
    )
    layout = {"xaxis": {"title": "kernel order", "dtick": 1}, "yaxis_title": "share of the variance (%)"}
    title = f"Each order's share of {name}, for the input of {text(result.label)}"
    return styled(go.Figure(bars, layout), title, 320)


def steady_states(curve: StaticCurve) -> go.Figure:
    point, panels = curve.point, Panels([""])
    panels.line(0, curve.levels, curve.output, "input rising" * curve.has_hysteresis)
    if curve.has_hysteresis:
        panels.line(0, curve.levels, curve.falling, "input falling", RED, "dash")
    panels.axes(0, f"constant {text(point.name)}", f"steady {text(point.model.output_name)}")
    others = point.described(moved=False)
    return panels.done("Static curve of the model" + f", with {text(others)}" * bool(others))


def step_panels(steps: StepResponses) -> go.Figure:
    """The responses, and beside them the same divided by the step: a linear model's would coincide."""
    point, panels = steps.point, Panels(["response", "change per unit of step"], gap=0.1)
    time, title = time_axis(steps.outputs.shape[1], point.model.dt)
    for amplitude, y in zip(steps.amplitudes, steps.outputs, strict=True):
        depth = 0.4 + 0.6 * abs(amplitude) / np.abs(steps.amplitudes[steps.amplitudes * amplitude > 0]).max()
        colour, dash = ("Oranges", "solid") if amplitude > 0 else ("Blues", "dash")
        style = (f"{amplitude:+.3g}", sample_colorscale(colour, min(depth, 1.0))[0], dash)
        panels.line(0, time, y, *style)
        panels.line(1, time, (y - point.output) / amplitude, *style)
    panels.axes(0, title, text(point.model.output_name))
    panels.axes(1, title, text(f"Δ{point.model.output_name} / Δ{point.name}"))
    return panels.done(f"Step responses {_route(point)}", "step")


def distortion_panels(result: Distortion) -> go.Figure:
    """Total harmonic distortion at each amplitude, and the first harmonics at the largest."""
    largest, unit = int(result.amplitudes.argmax()), frequency_unit(result.point.model.dt)
    headings = ["total harmonic distortion", f"harmonics at amplitude {result.amplitudes[largest]:.3g}"]
    panels = Panels(headings, gap=0.1)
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
    return panels.done(f"Harmonic distortion {_route(result.point)}")
