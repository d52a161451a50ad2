"""A plot in time that is drawn afresh for the samples in a zoom, and keeps that zoom as its lines change."""

import threading
from collections.abc import Callable
from typing import Any

from ..figures.time_series import Window
from .live import LiveFigure


class TimePlot(LiveFigure):
    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.window: Window = ()
        self._subject: object = None
        self._draw: Callable[[Window], Any] | None = None
        self._drawing = threading.RLock()
        self.observe(self._on_zoom, "zoomed")

    def plot(self, subject: object, draw: Callable[[Window], Any], **layout: Any) -> None:
        """Show the figure `draw(window)`. The zoom stays while `subject`, the data on the time axis, does."""
        with self._drawing:
            if subject is not self._subject:
                self._subject, self.window = subject, ()
            self._draw, self._layout = draw, layout
            self.show(draw(self.window), **layout)

    def blank(self) -> None:
        with self._drawing:
            self._draw = None
            super().blank()

    def _on_zoom(self, change: Any) -> None:
        with self._drawing:
            self.window = change.new["at"][:2]
            if self._draw is not None:
                self.plot(self._subject, self._draw, **self._layout)
