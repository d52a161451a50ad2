"""A plotly figure that can be replaced many times a second, and a line of status text.

plotly's own FigureWidget sends 5 MB of script with every figure, validates every update, and reports a drag
only when it ends.
"""

import html
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import plotly.graph_objects as go
import traitlets
from plotly.io.json import to_json_plotly

from ..drawing.style import CONFIG, TEMPLATE
from .library import send_library


class LiveFigure(anywidget.AnyWidget):
    """Shows whatever `show` was last given.

    Observe `pointed` for the (x, y) of a click or, with `draggable`, of a drag; and `zoomed` for the ranges
    (x0, x1, y0, y1) of a zoom, which are empty after a double click. Both are under the key "at". `pointed` says
    "undo" when its last click proves to be half of a double click. `views` counts where it is on screen.

    Parameters
    ----------
    figure : plotly Figure, optional
    toolbar : bool
        If False, only the button that saves an SVG file.
    traits
        Those of any widget, and `draggable`.

    Returns
    -------
    A widget.

    Examples
    --------
    >>> view = vk.widgets.LiveFigure()
    >>> view.show(vk.figures.unit_circle(vk.Kautz(0.9, -0.7, 2)))
    """

    _esm = (Path(__file__).parent / "live.js").read_text(encoding="utf-8")
    figure = traitlets.Unicode("{}").tag(sync=True)
    # [x, y] of a ring on every panel, or [x] of a line. It lies over the plot, so an SVG file needs it as shapes.
    mark = traitlets.List(traitlets.Float()).tag(sync=True)
    mark_shapes = traitlets.List(traitlets.Dict()).tag(sync=True)
    toolbar = traitlets.Bool().tag(sync=True)
    options = traitlets.Dict().tag(sync=True)
    draggable = traitlets.Bool(False).tag(sync=True)
    pointed = traitlets.Dict().tag(sync=True)
    zoomed = traitlets.Dict().tag(sync=True)
    views = traitlets.Int(0).tag(sync=True)

    def __init__(self, figure: go.Figure | None = None, toolbar: bool = True, **traits: Any) -> None:
        send_library()
        super().__init__(options=CONFIG, toolbar=toolbar, **traits)
        if figure is not None:
            self.show(figure)

    def show(self, figure: go.Figure | Mapping[str, Any], **layout: Any) -> None:
        """Draw a figure, or plain dictionaries with its "data" and "layout", with `layout` overridden.

        Parameters
        ----------
        figure : plotly Figure or dict
        layout
            Entries of a plotly layout.

        Returns
        -------
        None

        Examples
        --------
        >>> vk.widgets.LiveFigure().show(vk.figures.unit_circle(vk.Laguerre(0.5, 2)), height=300)
        """
        parts = figure.to_plotly_json() if isinstance(figure, go.Figure) else figure
        merged = {"template": TEMPLATE, **parts["layout"], **layout}
        self.figure = to_json_plotly({"data": parts["data"], "layout": merged})

    def blank(self) -> None:
        self.show({"data": [], "layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}})


class Status(ipywidgets.HTML):
    """A line of plain text. Errors in callbacks would otherwise show nowhere."""

    def say(self, words: str, kind: str = "note") -> None:
        self.value = _line(words, kind)

    def add(self, words: str, kind: str) -> None:
        self.value += _line(words, kind)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.say(str(error) if isinstance(error, ValueError) else repr(error), "error")


def _line(words: str, kind: str) -> str:
    return f'<div class="vk-status vk-{kind}" role="status">{html.escape(words)}</div>'
