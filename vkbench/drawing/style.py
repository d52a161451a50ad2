"""The look that all figures share."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..checks import Array
from .labels import fit_labels

# The Okabe-Ito colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY)
INK, GREY, GRID, SHADE = "#222222", "#777777", "#E5E5E5", "rgba(120, 120, 120, 0.15)"

# Not "responsive": in JupyterLab, such a figure collapses to no height when the window or the theme changes.
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,  # that button uploads the chart to a third party
    "toImageButtonOptions": {"format": "svg", "filename": "figure"},
}

_AXIS = {
    "gridcolor": GRID,
    "linecolor": GREY,
    "zerolinecolor": GRID,
    "automargin": True,
    "exponentformat": "e",
}

# Figures carry their own white paper, for reports and files. In JupyterLab, widgets.css finds them by their INK.
# It is a plain dictionary, since plotly is slow to check its first object, and live figures need none.
TEMPLATE = {
    "layout": {
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "font": {"color": INK, "size": 12},
        "colorway": COLOURS,
        "title": {"x": 0.01, "font": {"size": 14}},
        "margin": {"l": 60, "r": 20, "t": 60, "b": 50},
        "xaxis": {**_AXIS, "title": {"standoff": 6}},
        "yaxis": {**_AXIS, "title": {"standoff": 6}},
        "annotationdefaults": {"font": {"size": 13}},
        "modebar": {"remove": ["sendChartToCloud", "sendDataToCloud", "lasso2d", "select2d"]},
    }
}


class Figure(go.Figure):
    """A figure that brings its toolbar's settings along, so that the camera button saves an SVG file."""

    def show(self, *arguments: Any, **options: Any) -> None:
        super().show(*arguments, **{"config": CONFIG, **options})

    def _ipython_display_(self) -> None:
        self.show()


def styled(figure: go.Figure, title: str = "", height: int = 380) -> go.Figure:
    """Give a figure the shared look. `title` may hold markup, so pass users' words through `text`."""
    figure = Figure(figure).update_layout(title=title or None, height=height)
    figure.layout.template = TEMPLATE  # an update would merge it with plotly's own
    fit_labels(figure)
    return figure


def axis_number(panel: int) -> str:
    """What plotly puts after "x" or "yaxis" for a panel counted from 0."""
    return str(panel + 1) if panel else ""


def text(words: object) -> str:
    """Users' words, safe from plotly's markup, TeX and hover templates."""
    return html.escape(str(words), quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def time_axis(samples: int, dt: float | None) -> tuple[Array, str]:
    """The time of each sample and the axis title."""
    return np.arange(samples, dtype=float) * (dt or 1.0), "time (s)" if dt else "sample"


def envelope(x: np.ndarray, y: Array, points: int = 2000) -> tuple[Array, Array]:
    """At most about `points` samples that keep each stretch's lowest and highest value."""
    if len(y) <= points:
        return x, y
    width = -(-2 * len(y) // points)
    stretches = np.pad(y, (0, -len(y) % width), mode="edge").reshape(-1, width)
    missing = np.isnan(stretches)
    low = np.where(missing, np.inf, stretches).argmin(axis=1)
    high = np.where(missing, -np.inf, stretches).argmax(axis=1)
    kept = np.sort([low, high], axis=0).T + width * np.arange(len(stretches))[:, None]
    kept = np.minimum(kept.ravel(), len(y) - 1)
    return x[kept], y[kept]
