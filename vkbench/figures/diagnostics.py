"""How far to trust a model: residual tests, uncertainty bands and the check of the experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go

from ..analysis.result import frequency_unit
from ..drawing.panels import Panels, decibels, lag_title
from ..drawing.style import BLUE, COLOURS, GREY, INK, RED, SHADE, envelope, text, time_axis

if TYPE_CHECKING:
    from ..analysis import Band, ExperimentCheck, ResidualTests

__all__ = ["correlation_panels", "experiment_panels", "uncertainty_band"]

_MOST_TESTS, _MOST_INPUTS = 15, 5
_BAND = "rgba(0, 114, 178, 0.3)"


def correlation_panels(result: ResidualTests) -> go.Figure:
    """Each test's correlations over the band that passes. Of very many tests, the failed ones come first."""
    tests = result.tests
    if len(tests) > _MOST_TESTS:
        tests = tuple(sorted(tests, key=lambda test: test.passed)[:_MOST_TESTS])
    headings = [f"{text(test.name)}: {'pass' if test.passed else '<b>fail</b>'}" for test in tests]
    panels = Panels(headings, 3, 0.08, 130)
    for panel, test in enumerate(tests):
        edges = np.ravel([test.lags - 0.5, test.lags + 0.5], "F")
        edges, band = np.append(edges, edges[::-1]), np.append(test.bound, -test.bound[::-1]).repeat(2)
        panels.line(panel, edges, band, mode="none", fill="toself", fillcolor=SHADE, hoverinfo="skip")
        colours = np.where(np.abs(test.values) > test.bound, RED, BLUE)
        panels.add(panel, go.Bar(x=test.lags, y=test.values, marker_color=colours, name="", showlegend=False))
        panels.axes(panel, "lag (samples)", "correlation")
    return panels.done(f"Free-run residual e on {text(result.label)}: a bar that leaves the grey band fails")


def uncertainty_band(band: Band) -> go.Figure:
    """The value in its band, and below it the band alone, which is often too thin to see above."""
    time, title = time_axis(len(band.value), band.dt)
    title, name = lag_title(band.dt) if band.axis == "lag" else title, text(band.quantity)
    shown, zero = ~np.isnan(band.deviation), np.zeros(len(time))
    views = {"": band.value, "the same, less the model": zero}
    panels = Panels(list(views), 1, height=160)
    for panel, centre in enumerate(views.values()):
        if band.measured is not None:
            dots: dict[str, Any] = {"mode": "markers", "marker": {"color": GREY, "size": 3}}
            panels.line(panel, time, band.measured - band.value + centre, "data", **dots)
        low, high = (envelope(time[shown], (centre + sign * band.half_width)[shown]) for sign in (-1, 1))
        x, y = (np.append(a, b[::-1]) for a, b in zip(low, high, strict=True))
        look = {
            "mode": "none",
            "fill": "toself",
            "fillcolor": _BAND,
            "hoverinfo": "skip",
            "legendgroup": "band",
        }
        panels.add(
            panel, go.Scatter(x=x, y=y, name=f"{100 * band.level:g}% band", showlegend=not panel, **look)
        )
        panels.line(panel, time, centre, "model", line={"color": BLUE, "width": 1.2})
        panels.axes(panel, title, "difference" if panel else name)
    return panels.done(text(band.title))


def experiment_panels(check: ExperimentCheck) -> go.Figure:
    """Where the inputs' values lie, and the spectra of the inputs and the output."""
    data, panels = check.data, Panels(["amplitude levels", "spectra"], gap=0.1)
    u, several = data.u.reshape(len(data), -1), data.n_inputs > 1
    for column, name in enumerate(data.input_names[:_MOST_INPUTS]):
        counts, edges = np.histogram(u[:, column], 50)
        edges = np.linspace(0, 100, 51) if several else edges
        style = (f"input {text(name)}", COLOURS[column])
        outline = np.pad(100 * counts.repeat(2) / len(u), 1)
        panels.line(0, edges.repeat(2), outline, *style, fill=None if several else "tozeroy")
        panels.line(1, check.frequencies, decibels(np.sqrt(check.spectra[name])), *style)
    spectrum = decibels(np.sqrt(check.spectra[data.output_name]))
    panels.line(1, check.frequencies, spectrum, f"output {text(data.output_name)}", INK)
    across = "place in the input's range (%)" if several else text(data.input_names[0])
    panels.axes(0, across, "share of the samples (%)")
    panels.axes(1, f"frequency ({frequency_unit(data.dt)})", "power (dB below the peak)", "x")
    return panels.done(f"The experiment behind {text(data.label)}")
