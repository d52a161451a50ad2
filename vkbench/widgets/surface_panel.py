"""The explorer's two error surfaces, filled in from coarse to fine."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import ipywidgets
import numpy as np

from ..checks import Array
from ..compiled import cores
from ..figures.poles import Paths, mark_shapes, surface_parts
from ..searching.pole_problem import PoleProblem
from ..searching.surfaces import Surface
from ..systems.cascade import Section
from .background import Worker
from .exploration import Split
from .live import LiveFigure, Status
from .setting import Setting

Window = tuple[tuple[float, float], ...]  # from and to, for b and for c or for one real pole

_PANELS = 2
_LEVELS = (6, 16, 32)
_FINEST, _FINEST_SECONDS = 64, 5.0  # one more level, where it is quick
_EXACT_SECONDS = 45.0  # on long records, surfaces that would take longer wait to be asked for
_STEP_SECONDS, _PAINT_SECONDS = 0.04, 0.3
_NARROWEST = 1e-7
_FINER_ON_A_LINE = 4


def whole_window(section: Section, region: str) -> Window:
    return ((-1, 1), (-1, 0 if region == "complex" else 1))[: len(section)]


def centres(window: Window, cells: int) -> tuple[Array, ...]:
    """The axes of a grid of equal cells."""
    count = cells * (_FINER_ON_A_LINE if len(window) == 1 else 1)
    return tuple(low + (np.arange(count) + 0.5) / count * (high - low) for low, high in window)


def filling(problem: PoleProblem, window: Window, cells: int, coarser: Surface | None) -> Iterator[Surface]:
    """The surface after each short step. Cells to come hold the coarser values; the lowest are done first."""
    axes = centres(window, cells)
    mesh, count = np.meshgrid(*axes), len(axes[0])
    if coarser is None:
        sizes = problem.size if problem.criterion == "mse" else 1
        errors, conditions = np.full((2, *mesh[0].shape, sizes), np.nan)
    else:
        parents = np.ix_(*[np.arange(count) * len(coarser.axes[0]) // count] * len(axes))
        errors, conditions = coarser.errors[parents], coarser.conditions[parents]
    waiting, batch = np.argsort(errors[..., -1], axis=None, kind="stable"), cores()
    while len(waiting):
        began, now, waiting = (
            time.perf_counter(),
            np.unravel_index(waiting[:batch], mesh[0].shape),
            waiting[batch:],
        )
        errors[now], conditions[now] = problem.cells(*(part[now] for part in mesh))
        batch = cores() * max(int(batch / cores() * min(_STEP_SECONDS / (time.perf_counter() - began), 8)), 1)
        yield Surface(problem, axes, errors, conditions)


class SurfacePanel:
    """`view` shows `surfaces`, by criterion. `give_way` lets the sliders go first between steps."""

    def __init__(self, status: Status, give_way: Callable[[], object]) -> None:
        self.view, self.worker, self.note = LiveFigure(toolbar=False), Worker(status), Status()
        self.exact = ipywidgets.Button(description="Make exact", layout={"display": "none", "width": "100px"})
        self.surfaces: dict[str, Surface] = {}
        self.finished = False
        self._paths: Paths = {}
        self._give_way, self._painting, self._painted = give_way, threading.Lock(), 0.0
        self._largest: tuple[object, Surface] | None = (
            None  # a finished training surface holds all smaller sizes
        )
        self._preview, self._remark = False, ""
        self._subject: tuple[Any, ...] = ()
        self._frame: tuple[Split, Window] | None = None
        self.view.observe(lambda change: self._on_zoom(change.new["at"]), "zoomed")
        self.exact.on_click(lambda _: self.worker.start(self._exactly()))

    def show(self, whole: Split, excerpt: Split, setting: Setting, section: int, region: str) -> None:
        """Start on the surfaces of one section, unless they are shown already.

        A zoom stays while the data and the region do.
        """
        moving, others = setting.poles.sections[section], setting.poles.sections
        del others[section]
        frame = whole, whole_window(moving, region)
        # All that the errors depend on, but for the size.
        family = setting.poles.kind, setting.degree, setting.delay, section, others
        if frame != self._frame:
            self._frame, self.window = frame, frame[1]
        if (subject := (*frame, family, setting.size)) != self._subject:
            self._subject, self._excerpt, self._setting, self._section = subject, excerpt, setting, section
            self.restart()

    def clear(self) -> None:
        self.worker.stop()
        self._subject, self._paths, self.note.value = (), {}, ""
        self._replace({}, False)
        self.view.mark, self.view.mark_shapes = [], []

    def mark(self, section: Section) -> None:
        with self.view.hold_sync():
            self.view.mark, self.view.mark_shapes = list(section), mark_shapes(section, _PANELS)

    def restart(self) -> None:
        self.finished, self.exact.layout.display = False, "none"
        self.worker.start(
            self._refining(self._subject, self._excerpt, self._setting, self._section, self.window)
        )

    def trace(self, paths: Paths) -> None:
        self._paths = paths
        self._paint()

    def _on_zoom(self, ranges: list[float]) -> None:
        if not self._subject:
            return
        window = self._subject[1]
        if ranges:
            ends = np.sort(np.clip(ranges, -1, 1).reshape(2, 2))[: len(window)]
            window = (
                tuple(map(tuple, ends.tolist())) if np.ptp(ends, axis=1).min() > _NARROWEST else self.window
            )
        if ranges or window != self.window:
            self.window = window
            self.restart()

    def _refining(
        self, subject: tuple[Any, ...], data: Split, setting: Setting, section: int, window: Window
    ) -> Iterator[None]:
        self._give_way()
        whole, _, family, _ = subject
        problems, self._remark = data.problems(setting, section)
        found: dict[str, Surface] = {}
        key = (whole, len(data.train), family, window)
        if (
            self._largest
            and self._largest[0] == key
            and self._largest[1].size >= setting.size
            and "mse" in problems
        ):
            found["mse"] = self._largest[1].at(setting.size)
            problems.pop("mse")
        seconds_a_cell = 0.0
        for cells in (*_LEVELS, _FINEST):
            if cells == _FINEST and seconds_a_cell * cells**2 > _FINEST_SECONDS:
                break
            self._say(
                f"Computing the surfaces at {' × '.join(str(len(axis)) for axis in centres(window, cells))} poles…"
            )
            spent, self._painted = 0.0, time.perf_counter()
            for criterion, problem in problems.items():
                began = time.perf_counter()
                for surface in filling(problem, window, cells, found.get(criterion)):
                    found[criterion] = surface
                    spent += time.perf_counter() - began
                    yield
                    if time.perf_counter() - self._painted > _PAINT_SECONDS:
                        self._replace(found, data is not whole)
                    self._give_way()
                    began = time.perf_counter()
            seconds_a_cell = spent / cells**2
            self._replace(found, data is not whole)
        if "mse" in problems:
            self._largest = key, found["mse"]
        seconds = seconds_a_cell * _LEVELS[-1] ** 2 * len(whole.train) / len(data.train)
        if data is whole or not found:
            self._finish()
        elif seconds < _EXACT_SECONDS:
            yield from self._exactly()
        else:
            self.finished, self.exact.layout.display = True, None
            self._say(f"Exact surfaces would take about {max(seconds / 60, 1):.0f} min.")

    def _exactly(self) -> Iterator[None]:
        """The previews stay until both surfaces are done: the two kinds of value would not mix."""
        self.finished, self.exact.layout.display = False, "none"
        whole, found, previews = self._subject[0].train, {}, dict(self.surfaces)
        for criterion, preview in previews.items():
            problem = preview.problem.on(whole)
            for surface in filling(problem, self.window, _LEVELS[-1], None):
                found[criterion] = surface
                yield
                done = sum(np.isfinite(part.values).mean() for part in found.values()) / len(previews)
                self._say(f"Computing the surfaces on all {len(whole):,} samples: {done:.0%}…")
                self._give_way()
        self._replace(found, False)
        self._finish()

    def _finish(self) -> None:
        self.finished = True
        self._say("Click a surface to move the poles; drag to zoom; double-click to reset.")

    def _say(self, words: str) -> None:
        self.note.say(self._remark or words)

    def _replace(self, found: dict[str, Surface], preview: bool) -> None:
        # A copy, because a search may repaint while the next cells are being written.
        self.surfaces = {
            name: replace(found[name], errors=found[name].errors.copy()) for name in sorted(found)
        }
        self._preview = preview
        self._paint()

    def _paint(self) -> None:
        with self._painting:
            if not self.surfaces:
                return self.view.blank()
            parts = surface_parts(list(self.surfaces.values()), self._paths, self._preview)
            self.view.show(parts, margin={"l": 45, "r": 50, "t": 24, "b": 60})
            self._painted = time.perf_counter()
