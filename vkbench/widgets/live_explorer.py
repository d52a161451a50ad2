"""The explorer's controls, and what each of them sets going."""

from __future__ import annotations

import cmath
import html
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets

from ..figures.poles import circle_parts
from ..figures.time_series import comparison_parts
from ..searching import Result, Search
from ..systems.bases import Kautz
from .background import Worker, on_rerun
from .controls import row
from .exploration import Exploration, Fitted, Setting, Split
from .explorer_controls import PoleSlider, explorer_controls, readout, rounded
from .live import LiveFigure, Status
from .search_panel import SearchPanel
from .source import Source
from .surface_panel import SurfacePanel

_REST_SECONDS = 0.3  # heavy work waits until the poles have rested so long


class LiveExplorer(Exploration):
    """Callbacks only note the new setting; workers compute it, and skip any that is already out of date."""

    def __init__(self, source: Source, setting: Setting, method: str, region: str, seed: int) -> None:
        super().__init__(source, setting)
        self._seed, self._following, self._lock = seed, False, threading.RLock()
        self._moved = self._fit_seconds = 0.0
        self.status, self.fault = Status(), Status()
        self.quick, self.exact = Worker(self.fault), Worker(self.fault)
        self.surfaces = SurfacePanel(self.status, self._give_way)
        self.searches = SearchPanel(method, self.status, self._begin_search, self._follow_search)
        self.circle, self.outputs = LiveFigure(toolbar=False, draggable=True), LiveFigure(toolbar=False)
        self.readout, self.listing = ipywidgets.HTML(), ipywidgets.HTML(layout={"display": "none"})
        self.controls = explorer_controls(setting, region)
        self.widget = self._laid_out()
        self._connect()
        self._restructure()

    def move(self, b: float, c: float) -> None:
        """Put the poles at (b, c), as the sliders do."""
        self._following, self._moved = False, time.monotonic()
        self._move(Kautz(b, c, self.setting.size))

    def wait(self, seconds: float = 60.0) -> bool:
        """Wait for the background work. False means that it was not done in time."""
        deadline = time.monotonic() + seconds
        while busy := [worker for worker in self._workers if worker.busy]:
            if not busy[0].wait(deadline - time.monotonic()):
                return False
        return True

    def close(self) -> None:
        """Stop the background work and remove the widget. `model` stays available."""
        self._pause()
        if self._restructure in self.source.followers:
            self.source.followers.remove(self._restructure)
        waiting = [self.widget]
        while waiting:
            waiting += getattr(widget := waiting.pop(), "children", ())
            widget.unobserve_all()
            widget.close()

    @property
    def _workers(self) -> list[Worker]:
        return [self.searches.worker, self.quick, self.exact, self.surfaces.worker]

    def _laid_out(self) -> ipywidgets.Widget:
        own, searches = self.controls, self.searches
        bar = row(
            *(own[name] for name in ("size", "degree", "plain", "region")),
            *(searches.method, searches.run, searches.stop),
        )
        places = {
            "circle": self.circle,
            "sliders": ipywidgets.VBox([own["b"], own["c"]]),
            "readout": ipywidgets.VBox([self.readout, self.fault]),
            "buttons": row(own["code"], searches.slowly, own["whole"]),
            "outputs": self.outputs,
            "traces": searches.view,
            "surfaces": self.surfaces.view,
            "listing": self.listing,
            "notes": row(self.status, self.surfaces.note, self.surfaces.exact),
        }
        parts = [part.add_class(f"vk-{name}") for name, part in places.items()]
        side = ipywidgets.VBox(parts[:4]).add_class("vk-side")
        main = ipywidgets.VBox([ipywidgets.HBox(parts[4:6]), *parts[6:8]]).add_class("vk-main")
        return ipywidgets.VBox([bar, ipywidgets.HBox([side, main]), parts[8]]).add_class("vk-explorer")

    def _connect(self) -> None:
        actions = {"code": self._on_code, "whole": self._on_whole}
        for name, control in self.controls.items():
            if isinstance(control, PoleSlider):
                control.on_move(partial(self._on_slider, name))
            else:
                control.observe(actions.get(name, self._restructure), "value")
        self.circle.observe(lambda change: self._on_drag(complex(*change.new["at"])), "pointed")
        self.surfaces.view.observe(lambda change: self.move(*change.new["at"]), "pointed")
        self.outputs.observe(self._on_views, "views")
        self.source.followers.append(self._restructure)
        on_rerun(self.close)

    def _on_slider(self, name: str, value: float) -> None:
        self.move(**{"b": self.setting.b, "c": self.setting.c, name: value})

    def _on_drag(self, pole: complex) -> None:
        basis = Kautz.from_pole(cmath.rect(min(abs(pole), 0.999), cmath.phase(pole)), 2)
        self.move(rounded(basis.b), rounded(basis.c))

    def _on_code(self, change: Any) -> None:
        self.listing.layout.display = None if change.new else "none"

    def _on_whole(self, _: object) -> None:
        self._refit()

    def _on_views(self, change: Any) -> None:
        if not change.new:
            self._pause()
        elif not change.old and not self.surfaces.worker.busy:
            self._refit()
            if not self.surfaces.finished and self.source.data is not None:
                self.surfaces.restart()

    def _give_way(self) -> None:
        """Hold the surfaces back, though not for ever, while the user moves the poles or a fit is due."""
        time.sleep(_REST_SECONDS if time.monotonic() - self._moved < _REST_SECONDS else 0)
        if not self.searches.worker.busy:
            self.quick.wait(_REST_SECONDS)

    def _pause(self) -> None:
        self._following = False
        self.searches.halt()
        for worker in (self.quick, self.exact, self.surfaces.worker):
            worker.stop()

    def _restructure(self, _: object = None) -> None:
        """New data, or another kind of model."""
        with self._lock, self.fault.catching():
            self.searches.clear()
            self.result, self.status.value, self._fit_seconds = None, "", math.inf
            chosen = {name: self.controls[name].value for name in ("size", "degree", "plain")}
            self.setting = replace(self.setting, **chosen)
            self._excerpt = self.split.excerpt(self.setting)
            self.controls["whole"].layout.display = "none" if self._excerpt is self.split else None
            self._move(self.setting.basis)
            self.surfaces.show(self.split, self._excerpt, self.setting, self.controls["region"].value)

    def _move(self, basis: Kautz) -> None:
        with self._lock:
            self.setting = replace(self.setting, b=basis.b, c=basis.c)
            self._refit()
            self.controls["b"].show(basis.b)
            self.controls["c"].show(basis.c)

    def _refit(self) -> None:
        self.exact.stop()
        if self.source.data is not None:
            self.quick.start(self._fitting(self.split, self._excerpt, self.setting))

    def _fitting(self, split: Split, excerpt: Split, setting: Setting) -> Iterator[None]:
        self.circle.show(
            circle_parts(setting.basis),
            margin={"l": 45, "r": 10, "t": 4, "b": 38},
            dragmode=False,
            hovermode=False,
        )
        self.surfaces.view.mark = [setting.b, setting.c]
        if self._fit_seconds > _REST_SECONDS:
            self.fault.say("Fitting…")
        began = time.monotonic()
        try:
            fitted = excerpt.fitted(setting)
        except ValueError:
            self.readout.value = self.listing.value = ""
            self.outputs.show(
                {"data": [], "layout": {"xaxis": {"visible": False}, "yaxis": {"visible": False}}}
            )
            raise
        self._fit_seconds = time.monotonic() - began
        self._show(fitted, excerpt, preview=excerpt is not split)
        yield
        if excerpt is not split:
            self.exact.start(self._fitting_whole(split, excerpt, setting))

    def _fitting_whole(self, split: Split, excerpt: Split, setting: Setting) -> Iterator[None]:
        time.sleep(_REST_SECONDS)
        yield
        fitted = split.fitted(setting)
        with self._lock:
            if setting == self.setting and split is self.split:
                self._show(fitted, split if self.controls["whole"].value else excerpt, preview=False)

    def _show(self, fitted: Fitted, shown: Split, preview: bool) -> None:
        runs = (
            [fitted.training, fitted.held_out] if preview or shown.places is None else shown.view_of(fitted)
        )
        parts = comparison_parts(*runs, errors=False)
        if shown.places is not None:
            parts["layout"]["xaxis"]["title"]["text"] += " in an excerpt" + ": <b>preview</b>" * preview
        # The user's zoom in time outlives a move of the poles.
        self.outputs.show(parts, margin={"l": 45, "r": 12, "t": 26, "b": 38}, uirevision=str(id(shown)))
        self.readout.value = readout(fitted, self.split if preview else None)
        self.listing.value = f"<pre>{html.escape(self.code_for(fitted.setting))}</pre>"
        self.fault.value = ""

    def _begin_search(self, method: str) -> Search:
        self._following = True
        return self.search(method, self.controls["region"].value, self._seed)

    def _follow_search(self, result: Result) -> None:
        with self._lock:
            if result is not self.searches.result:
                return
            self.result = result
            if self._following and result.basis != self.setting.basis:
                self._move(result.basis)
            self.surfaces.trace({result.method: result.trace})
