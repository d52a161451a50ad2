"""Work that goes on behind a widget, and ends with it."""

import threading
from collections.abc import Iterator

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
