"""Figures of several labelled panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..checks import Array
from .labels import within_width
from .style import BLUE, envelope, styled

SIGNED = [[0, "#0B4F8A"], [0.25, "#6FAFD9"], [0.5, "#FFFFFF"], [0.75, "#F0A070"], [1, "#A63A00"]]
_ROW_HEIGHT, _ROW_GAP, _MARGINS = 230, 95, 130


class Panels:
    """A grid whose panels are numbered in reading order. `gap` is the share of the width between columns."""

    def __init__(
        self, headings: Sequence[str], columns: int = 2, gap: float = 0.17, height: int = _ROW_HEIGHT
    ):
        self.columns = min(columns, len(headings))
        rows = -(-len(headings) // self.columns)
        self.height = rows * height + (rows - 1) * _ROW_GAP
        room = (1 - gap * (self.columns - 1)) / self.columns
        self.figure = make_subplots(
            rows,
            self.columns,
            subplot_titles=[within_width(heading, room + gap / 2) for heading in headings],
            horizontal_spacing=gap,
            vertical_spacing=_ROW_GAP / self.height if rows > 1 else 0,
        ).update_annotations(font_size=13)

    def place(self, panel: int) -> dict[str, int]:
        return {"row": panel // self.columns + 1, "col": panel % self.columns + 1}

    def add(self, panel: int, trace: Any) -> None:
        self.figure.add_trace(trace, **self.place(panel))

    def line(
        self,
        panel: int,
        x: np.ndarray,
        y: Array,
        name: str = "",
        colour: str = BLUE,
        dash: str = "solid",
        **more: Any,
    ) -> None:
        """A named line enters the legend, once."""
        x, y = envelope(x, y)
        fresh = bool(name) and all(trace.name != name for trace in self.figure.data)
        style = {"mode": "lines", "line": {"color": colour, "width": 1.8, "dash": dash}, "showlegend": fresh}
        self.add(panel, go.Scatter(x=x, y=y, name=name, legendgroup=name, **(style | more)))

    def map(self, panel: int, x: np.ndarray, y: np.ndarray, z: Array, unit: str = "", **more: Any) -> None:
        """A heat map with its own colour bar; unless told otherwise, white is zero."""
        across, up = self.figure.get_subplot(**self.place(panel))
        bar = {
            "x": across.domain[1],
            "y": np.mean(up.domain),
            "len": np.ptp(up.domain),
            "thickness": 12,
            "xpad": 6,
            "ypad": 0,
            "title": {"text": unit, "side": "right"},
            "exponentformat": "e",
        }
        style = more or {"colorscale": SIGNED, "zmid": 0}
        self.add(panel, go.Heatmap(x=x, y=y, z=z, colorbar=bar, name="", **style))

    def axes(self, panel: int, x: str, y: str, log: str = "") -> None:
        """`log` holds the letters of the logarithmic axes."""
        for letter, title, update in ("x", x, self.figure.update_xaxes), ("y", y, self.figure.update_yaxes):
            update(title=title, **({"type": "log"} if letter in log else {}), **self.place(panel))

    def bode(self, panels: Sequence[int], x: Array, response: np.ndarray, unit: str, **style: Any) -> None:
        """The gain in the first of `panels` and the phase in the second."""
        self.line(panels[0], x, decibels(response), **style)
        self.line(panels[1], x, np.degrees(np.unwrap(np.angle(response))), **style)
        for panel, title in zip(panels, ["gain (dB)", "phase (°)"], strict=True):
            self.axes(panel, f"frequency ({unit})", title, "x")

    def done(self, title: str, legend: str = "") -> go.Figure:
        for letter, axes in ("x", self.figure.select_xaxes()), ("y", self.figure.select_yaxes()):
            for axis in (axis for axis in axes if axis.type == "log"):
                own = self.figure.select_traces({f"{letter}axis": axis.plotly_name.replace("axis", "")})
                axis.update(log_ticks(np.concatenate([[], *(trace[letter] for trace in own)])))
        self.figure.update_layout(legend_title=legend or None, margin_t=75)
        return styled(self.figure, title, self.height + _MARGINS)


def log_ticks(values: Array) -> dict[str, Any]:
    """Ticks for a logarithmic axis over `values`: enough to read it, each with its whole number."""
    positive = values[values > 0]
    decades = np.ptp(np.log10(positive)) if len(positive) else 0.0
    if 0 < decades < 0.8:  # about a single value, plotly shows two decades
        return {"type": "log", "minorloglabels": "complete"}
    return {"type": "log", "minorloglabels": "complete", "dtick": "D2" if decades < 2.1 else 1 + decades // 8}


def decibels(values: np.ndarray, depth: float = 100.0) -> Array:
    """No lower than `depth` under the peak, so that an exact zero does not stretch the axis."""
    level = 20 * np.log10(np.abs(values) + 1e-300)
    return np.maximum(level, level.max() - depth)


def lag_title(dt: float | None, name: str = "lag") -> str:
    return f"{name} ({'s' if dt else 'samples'})"
