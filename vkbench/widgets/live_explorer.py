"""The explorer's controls, and what each of them sets going."""

from __future__ import annotations

import html
import math
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import ipywidgets

from ..data import column_of
from ..figures.time_series import ScoredRun, Window, comparison_parts
from ..searching import Result, Search
from ..searching.poles import Poles
from ..searching.stepping import usual_region
from ..systems.bases import GOBF
from ..thesis import printed
from . import starting_points
from .background import Worker
from .cells import on_rerun
from .controls import Quiet, labelled, row
from .exploration import Exploration, Fitted, Split
from .explorer_controls import STRUCTURE, explorer_controls, readout
from .live import Status
from .memory import Memory
from .pin_panel import PinPanel
from .pole_panel import PolePanel, rounded
from .search_panel import SearchPanel
from .setting import Setting
from .source import Source
from .surface_panel import SurfacePanel
from .time_plot import TimePlot

_REST_SECONDS = 0.3  # heavy work waits until the poles have rested so long


class LiveExplorer(Exploration):
    """Callbacks only note the new setting; workers compute it, and skip any that is already out of date.

    `start` holds the notebook's arguments for `Setting.of`.
    """

    def __init__(
        self,
        source: Source,
        start: dict[str, Any],
        method: str,
        region: str,
        seed: int,
        output: str | int | None = None,
    ) -> None:
        self._memory = Memory("explorer", start | {"method": method, "region": region, "output": output})
        kept, self._start = dict(self._memory.values), start
        if self._memory.edited & {"basis", "b", "c"}:
            kept["sections"] = None
        setting = Setting.of(**{name: kept[name] for name in start}, sections=kept.get("sections"))
        super().__init__(source, setting, kept["output"])
        self._seed, self._lock, self._closed = seed, threading.RLock(), threading.Event()
        self._following, self._quietly = False, Quiet()
        self._moved = self._fit_seconds = 0.0
        self._before_click = setting.poles, False
        self._left: dict[str, Any] = {}  # by kind of basis, the sections that it had last
        self.status, self.fault = Status(), Status()
        self.quick, self.exact = Worker(self.fault), Worker(self.fault)
        self.errands, self._keeper = Worker(self.status), Worker(self.status)
        self.poles = PolePanel(self.status, self.move, lambda: self._move(self.setting.poles))
        self.surfaces = SurfacePanel(self.status, self._give_way)
        self.searches = SearchPanel(
            kept["method"], self.status, self._lock, self._begin_search, self._follow_search
        )
        self.pins = PinPanel(self.status, self.go_to, self._remember)
        self.outputs = TimePlot(toolbar=False)
        self.readout, self.listing = ipywidgets.HTML(), ipywidgets.HTML(layout={"display": "none"})
        self.controls = explorer_controls()
        self.controls["region"].value = kept["region"]
        self.starts = ipywidgets.Dropdown(
            options=["choose…", *self._ways_to_start()], **labelled("Start from", "175px")
        )
        self.widget = self._laid_out()
        self.pins.set([Setting.of(**values) for values in kept.get("pins") or []])
        self._connect()
        self.go_to(setting)

    def move(self, *parameters: float) -> None:
        """Put the selected section at (b, c), or its one real pole, as the sliders do."""
        with self._lock:
            poles, section = self.setting.poles, self.poles.section
            if len(parameters) != len(poles.sections[section]):
                raise ValueError(f"The selected section takes {len(poles.sections[section])} value(s).")
            self._following, self._moved = False, time.monotonic()
            self._move(poles.with_section(section, GOBF.from_sections([parameters]).sections[0]))

    def go_to(self, setting: Setting) -> None:
        """Take on another model, with all its controls."""
        with self._lock:
            shown = {name: setting.values[name] for name in STRUCTURE}
            if setting.poles.kind != self.setting.poles.kind:
                shown["region"] = usual_region(setting.poles.kind)
            with self._quietly():
                for name, value in shown.items():
                    self.controls[name].value = value
            self.setting = setting
            self._restructure()

    def pin(self) -> None:
        """Add the current model to those that are compared."""
        self.pins.set([*self.pins.settings, self.setting])
        self.status.say(f"Pinned. The {len(self.pins.settings)} pinned are compared below.")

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
        self.errands.stop()
        self._closed.set()
        self._keeper.wait()
        if self._restructure in self.source.followers:
            self.source.followers.remove(self._restructure)
        waiting = [self.widget]
        while waiting:
            waiting += getattr(widget := waiting.pop(), "children", ())
            widget.unobserve_all()
            widget.close()

    @property
    def _workers(self) -> list[Worker]:
        panels = self.searches.worker, self.surfaces.worker, self.pins.worker
        return [self.errands, self.quick, self.exact, *panels]

    def _ways_to_start(self) -> dict[str, Callable[[], Setting]]:
        table_5 = partial(starting_points.table_5, self.source)
        return {
            "the notebook's settings": lambda: Setting.of(**self._start),
            "identify's poles": lambda: starting_points.identified(self.split.train, self.setting),
            **{f"thesis, Table 5, size {size}": partial(table_5, size) for size in printed.TABLE_5},
        }

    def _laid_out(self) -> ipywidgets.Widget:
        own, searches = self.controls, self.searches
        bar = row(
            *(own[name] for name in (*STRUCTURE, "output")),
            *(self.starts, own["region"], ipywidgets.HBox(searches.controls)),
            ipywidgets.HBox([own[name] for name in ("pin", "save", "code")]),
        )
        places = {
            "circle": self.poles.circle,
            "sliders": self.poles.sliders,
            "readout": ipywidgets.VBox([self.readout, own["whole"], self.fault]),
            "outputs": self.outputs,
            "traces": searches.view,
            "surfaces": self.surfaces.view,
            "listing": self.listing,
            "notes": row(self.status, self.surfaces.note, self.surfaces.exact),
            "pins": self.pins,
        }
        parts = [part.add_class(f"vk-{name}") for name, part in places.items()]
        side = ipywidgets.VBox(parts[:3]).add_class("vk-side")
        main = ipywidgets.VBox([ipywidgets.HBox(parts[3:5]), *parts[5:7]]).add_class("vk-main")
        return ipywidgets.VBox([bar, ipywidgets.HBox([side, main]), *parts[7:]]).add_class("vk-explorer")

    def _connect(self) -> None:
        own = self.controls
        for name in (*STRUCTURE, "region", "output"):
            own[name].observe(self._on_structure, "value")
        own["code"].observe(self._on_code, "value")
        own["whole"].observe(lambda _: self._refit(), "value")
        own["pin"].on_click(lambda _: self.pin())
        own["save"].on_click(lambda _: self.errands.start(self._saving()))
        self.starts.observe(self._on_start, "value")
        self.searches.method.observe(lambda _: self._remember(), "value")
        self.searches.best.on_click(lambda _: self._return_to_the_search())
        self.surfaces.view.observe(lambda change: self._on_surface(change.new), "pointed")
        self.outputs.observe(self._on_views, "views")
        self.source.followers.append(self._restructure)
        on_rerun(self.close)

    def _on_structure(self, change: Any) -> None:
        with self._lock:
            if self._quietly.active:
                return
            now, own = self.setting.values, self.controls
            chosen = {name: own[name].value for name in STRUCTURE}
            if chosen["basis"] != now["basis"]:
                self._left[now["basis"]] = now["sections"]
                now["sections"] = self._left.get(chosen["basis"], now["sections"])
                with self._quietly():
                    own["region"].value = usual_region(chosen["basis"])
            if change.owner is own["output"]:
                self.output = change.new
            self.setting = Setting.of(**now | chosen)
            self._restructure()

    def _on_surface(self, report: dict[str, Any]) -> None:
        """The first half of a double click passes for a click, and is then taken back."""
        with self._lock:
            if report.get("undo"):
                poles, following = self._before_click
                self._return_to_the_search() if following else self._move(poles)
            else:
                self._before_click = self.setting.poles, self._following
                self.move(*map(rounded, report["at"][: len(self.setting.poles.sections[self.poles.section])]))

    def _on_code(self, change: Any) -> None:
        self.listing.layout.display = None if change.new else "none"

    def _on_start(self, change: Any) -> None:
        if change.new in self._ways_to_start():
            self.status.say(f"Starting from {change.new}…")
            self.errands.start(self._starting(change.new))

    def _starting(self, name: str) -> Iterator[None]:
        try:
            setting = self._ways_to_start()[name]()
            yield
            self.go_to(setting)
            self.status.say(f"Started from {name}.")
        finally:
            self.starts.index = 0

    def _saving(self) -> Iterator[None]:
        self.status.say(f"Saved as {self.save().as_posix()}.")
        yield

    def _on_views(self, change: Any) -> None:
        if not change.new:
            self._pause()
        elif not change.old and not self.surfaces.worker.busy and self.source.data is not None:
            self._refit()
            if not self.surfaces.finished:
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

    def _remember(self) -> None:
        self._keeper.start(self._keeping())

    def _keeping(self) -> Iterator[None]:
        self._closed.wait(_REST_SECONDS)
        yield
        values = self._start | self.setting.values | {"pins": [pin.values for pin in self.pins.settings]}
        chosen = {"method": self.searches.method.value, "region": self.controls["region"].value}
        self._memory.keep(values | chosen | {"output": self.output})

    def _restructure(self) -> None:
        """New data, or another kind of model."""
        with self._lock, self.fault.catching():
            self._pause()
            self.searches.clear()
            self.result, self.status.value, self._fit_seconds = None, "", math.inf
            self.controls["region"].disabled = self.setting.poles.kind == "laguerre"
            self.surfaces.clear()
            if self.source.data is None:
                self._blank()
                self.pins.show(None)
                self.controls["output"].layout.display = self.controls["whole"].layout.display = "none"
                self._move(self.setting.poles)
                self.fault.say("Choose the data above.", "prompt")
                return
            with self._quietly():
                self._offer_outputs()
            self._excerpt = self.split.excerpt(self.setting)
            self.controls["whole"].layout.display = "none" if self._excerpt is self.split else None
            self._move(self.setting.poles)
            self.pins.show(self.split)

    def _offer_outputs(self) -> None:
        names, menu = self.source.train.output_names, self.controls["output"]
        try:
            self.output = names[column_of("output", self.output or 0, names)]
        except ValueError:  # it was an output of other data
            self.output = names[0]
        menu.options = names
        menu.value, menu.layout.display = self.output, None if len(names) > 1 else "none"

    def _move(self, poles: Poles) -> None:
        with self._lock:
            self.setting = self.setting.moved(poles)
            self.poles.show(poles)
            self._refit()
            self._remember()
            # A surface holds the other sections still, so it waits while a search moves them all.
            if not (self._following and self.searches.running):
                self._show_surfaces()

    def _show_surfaces(self) -> None:
        if self.source.data is not None:
            region = self.controls["region"].value
            self.surfaces.show(self.split, self._excerpt, self.setting, self.poles.section, region)

    def _refit(self) -> None:
        self.exact.stop()
        if self.source.data is not None:
            self.quick.start(self._fitting(self.split, self._excerpt, self.setting, self.poles.section))

    def _blank(self) -> None:
        self.readout.value = self.listing.value = ""
        self.outputs.blank()

    def _fitting(self, split: Split, excerpt: Split, setting: Setting, section: int) -> Iterator[None]:
        self.poles.draw(setting.poles, section)
        self.surfaces.mark(setting.poles.sections[section])
        if self._fit_seconds > _REST_SECONDS:
            self.fault.say("Fitting…")
        began = time.monotonic()
        try:
            fitted = excerpt.fit(setting, hurried=True)
        except ValueError:
            self._blank()
            raise
        self._fit_seconds = time.monotonic() - began
        with self._lock:
            if self.source.data is not None and split is self.split:
                self._show(fitted, excerpt, preview=excerpt is not split)
        yield
        if excerpt is not split or split.continued:
            self.exact.start(self._fitting_whole(split, excerpt, setting))

    def _fitting_whole(self, split: Split, excerpt: Split, setting: Setting) -> Iterator[None]:
        time.sleep(_REST_SECONDS)
        yield
        fitted = split.fitted(setting)
        with self._lock:
            if setting == self.setting and self.source.data is not None and split is self.split:
                self._show(fitted, split if self.controls["whole"].value else excerpt, preview=False)

    def _show(self, fitted: Fitted, shown: Split, preview: bool) -> None:
        self.readout.value = readout(fitted, self.poles.section, self.split if preview else None)
        self.listing.value = f"<pre>{html.escape(self.code_for(fitted.setting))}</pre>"
        self.fault.value = ""
        if preview and self.controls["whole"].value:
            # The excerpt has another time axis, on which the user's zoom would be lost.
            self.fault.say("The plot follows when the poles rest…")
            return
        runs = fitted.runs if preview or shown.places is None else shown.view_of(fitted)
        remark = (" in an excerpt" + ": <b>preview</b>" * preview) * (shown.places is not None)
        self.outputs.plot(
            shown, partial(_output_parts, runs, remark), margin={"l": 45, "r": 12, "t": 26, "b": 38}
        )

    def _begin_search(self, method: str) -> Search:
        self._following = True
        return self.search(method, self.controls["region"].value, self._seed)

    def _follow_search(self, result: Result) -> None:
        self.result = result
        if self._following and result.poles != self.setting.poles:
            self._move(result.poles)
        if not self.searches.running:
            self._show_surfaces()
        self.surfaces.trace({result.method: result.trace})

    def _return_to_the_search(self) -> None:
        with self._lock:
            self._following = True
            self._move(self._before_click[0] if self.result is None else self.result.poles)


def _output_parts(runs: list[ScoredRun], remark: str, window: Window) -> dict[str, Any]:
    parts = comparison_parts(*runs, errors=False, window=window)
    parts["layout"]["xaxis"]["title"]["text"] += remark
    return parts
