"""A signal with its uncertainty."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from ..checks import Array
from .result import Parts, Result

if TYPE_CHECKING:
    import plotly.graph_objects as go

_SHADE = "rgba(0, 114, 178, 0.3)"


@dataclass(frozen=True, eq=False, repr=False)
class Band(Result):
    """At each sample, the noise-free truth lies from `lower` to `upper` with the probability `level`."""

    title: str
    quantity: str
    axis: str
    dt: float | None
    value: Array
    deviation: Array
    level: float
    notes: tuple[str, ...]
    measured: Array | None = None

    def plot(self) -> go.Figure:
        return uncertainty_band(self)

    @property
    def half_width(self) -> Array:
        return ndtri(0.5 + self.level / 2) * self.deviation

    @property
    def lower(self) -> Array:
        return self.value - self.half_width

    @property
    def upper(self) -> Array:
        return self.value + self.half_width

    def _parts(self) -> Parts:
        widths = self.half_width[~np.isnan(self.deviation)]
        lines = [
            f"The {100 * self.level:g}% band is typically ± {np.median(widths):.3g}, "
            f"and at most ± {widths.max():.3g}.",
            "It is the uncertainty of the parameters. It leaves out new noise and errors of structure.",
            *self.notes[1:],
        ]
        return self.title, lines, []


def uncertainty_band(band: Band) -> go.Figure:
    """The value in its band, and below it the band alone, which is often too thin to see above.

    Parameters
    ----------
    band : Band

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.uncertainty_band(vk.analysis.uncertainty(model, vk.plants.drive()).h1())
    """
    import plotly.graph_objects as go

    from ..drawing.panels import Panels, lag_title
    from ..drawing.style import BLUE, GREY, envelope, text, time_axis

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
            "fillcolor": _SHADE,
            "hoverinfo": "skip",
            "legendgroup": "band",
        }
        panels.add(
            panel, go.Scatter(x=x, y=y, name=f"{100 * band.level:g}% band", showlegend=not panel, **look)
        )
        panels.line(panel, time, centre, "model", line={"color": BLUE, "width": 1.2})
        panels.axes(panel, title, "difference" if panel else name)
    return panels.done(text(band.title))
