"""Work that goes on behind a widget, and ends with it."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from IPython import get_ipython

from .live import Status


class Worker:
    """Runs one generator at a time on a thread. A newer job, or `stop`, ends it at its next yield."""

    def __init__(self, status: Status) -> None:
        self._status, self._lock = status, threading.Lock()
        self._job: Iterator[object] | None = None
        self._idle = threading.Event()
        self._idle.set()

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    def start(self, job: Iterator[object]) -> None:
        with self._lock:
            self._job = job
            if not self.busy:
                self._idle.clear()
                threading.Thread(target=self._run, name="vkbench-widget", daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._job = None

    def wait(self, seconds: float | None = None) -> bool:
        return self._idle.wait(seconds)

    def _run(self) -> None:
        ended = None
        while True:
            with self._lock:
                job = self._job
                if job is None or job is ended:
                    self._job = None
                    self._idle.set()
                    return
            with self._status.catching():
                ended = job
                for _ in job:
                    if self._job is not job:
                        break


class Cell(NamedTuple):
    id: str
    run: str  # differs each time that the cell runs


def running_cell() -> Cell | None:
    """The notebook cell that is running now, if any."""
    request = getattr(get_ipython(), "parent_header", {})
    cell = request.get("metadata", {}).get("cellId")
    return None if cell is None else Cell(cell, request["header"]["msg_id"])


def on_rerun(action: Callable[[], None]) -> None:
    """Call `action` once, just before the notebook cell that is running now runs again."""
    shell, cell = get_ipython(), running_cell()
    if shell is None or cell is None:
        return

    def before_cell(info: Any) -> None:
        if info.cell_id == cell.id:
            shell.events.unregister("pre_run_cell", before_cell)
            action()

    shell.events.register("pre_run_cell", before_cell)
