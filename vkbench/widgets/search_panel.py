"""The explorer's Run and Stop, for every method of `vk.search`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import ipywidgets

from ..figures.poles import progress_parts
from ..searching import METHODS, Result, Search
from .background import Worker
from .controls import button, labelled
from .live import LiveFigure, Status

_PAINT_SECONDS, _SLOW_SECONDS = 0.15, 0.25
_STATES: dict[str, str] = {"budget": "finished", "edge": "ended on the edge", "circle": "ended at the circle"}
_ADVICE: dict[str, str] = {"edge": "Try all stable poles.", "circle": "Look for a drift or an offset."}


class SearchPanel:
    """Runs the search that `begin(method)` makes, and hands the result so far to `progress` as it goes.

    A report and `clear` both hold `lock`, so a search that has been dropped shows nothing more.
    """

    def __init__(
        self,
        method: str,
        status: Status,
        lock: AbstractContextManager[Any],
        begin: Callable[[str], Search],
        progress: Callable[[Result], None],
    ) -> None:
        self.method = ipywidgets.Dropdown(options=list(METHODS), value=method, **labelled("Search", "140px"))
        self.run = button("Run", "play", button_style="primary")
        self.stop = button("Stop", "stop")
        self.best = button("Best", "crosshairs", "Return to the search's best poles")
        self.slowly = ipywidgets.Checkbox(
            indent=False, tooltip="Pause after each step", **labelled("Search slowly")
        )
        self.controls = self.method, self.run, self.stop, self.best, self.slowly
        self.view, self.worker = LiveFigure(toolbar=False), Worker(status)
        self.running = False
        self._search: Search | None = None
        self._status, self._lock, self._begin, self._progress = status, lock, begin, progress
        self.run.on_click(lambda _: self._start())
        self.stop.on_click(lambda _: self.halt())

    def halt(self) -> None:
        """End the search after its step in hand, keeping what it found."""
        if self._search is not None:
            self._search.stop()

    def clear(self) -> None:
        """Drop the search, which belongs to another problem."""
        with self._lock:
            self.worker.stop()
            self.halt()
            self._search = None
            self.view.layout.display, self.best.disabled = "none", True
            self._set_running(False)

    def _start(self) -> None:
        with self._lock, self._status.catching():
            self.halt()
            self._search = self._begin(self.method.value)
            self._set_running(True)
            self._status.say(f"Search {self.method.value!r} is starting…")
            self.worker.start(self._running(self._search))

    def _running(self, search: Search) -> Iterator[None]:
        due = 0.0
        try:
            while search.step():
                yield
                if time.perf_counter() > due or self.slowly.value:
                    self._report(search)
                    time.sleep(_SLOW_SECONDS * self.slowly.value)
                    due = time.perf_counter() + _PAINT_SECONDS
        finally:
            with self._lock:
                if search is self._search:
                    self._set_running(False)
        self._report(search)

    def _report(self, search: Search) -> None:
        result = search.result
        trace = result.trace
        words = f"Search {result.method!r}: {_STATES.get(result.status, result.status)}"
        if len(trace):
            kind = "training" if result.problem.criterion == "mse" else "held-out"
            lowest = trace.best[-1] if result.status in ("running", "stopped") else result.value
            words += f", {len(trace):,} evaluations in {trace.time[-1]:.2f} s; {kind} MSE {lowest:.4g}"
            words += " (preview)" * bool(trace.preview[-1])
        with self._lock:
            if search is not self._search:
                return
            if len(trace):
                self._progress(result)
                self.view.show(progress_parts(result), margin={"l": 55, "r": 10, "t": 26, "b": 38})
                self.view.layout.display, self.best.disabled = None, False
            self._status.say(f"{words}. {_ADVICE.get(result.status, '')}")

    def _set_running(self, running: bool) -> None:
        self.running, self.run.disabled, self.stop.disabled = running, running, not running
