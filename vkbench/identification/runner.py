"""Running lines of search side by side, under a time budget, a progress bar and the user's interrupt."""

from __future__ import annotations

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import event
from tqdm import tqdm

from ..compiled import cores, one_blas_thread
from ..estimation import stopping
from . import settings
from .candidate import Candidate
from .choices import Choices
from .families import cost
from .fitter import Fitter, Stopped

Task = Callable[[Fitter], Any]

_STEP_SHARE = 0.15  # of what is left of the progress bar, for each batch of tasks
_POLL = 0.05  # seconds between looks for an interrupt


class Runner:
    """Use it through `running`. `effort` scales the work that each task may do.

    A `watcher` is called after each batch of tasks that adds to the candidates.
    """

    def __init__(self, choices: Choices, seed: int, executor: Executor | None, bar: tqdm) -> None:
        self.choices, self.seed, self.executor, self.bar = choices, seed, executor, bar
        self.deadline, self.effort, self.interrupted = math.inf, 1.0, threading.Event()
        self.watcher: Callable[[], None] | None = None

    def run(
        self,
        stage: str,
        tasks: Sequence[Task],
        found: list[Candidate] | None = None,
        allowance: float = settings.START_WORK,
    ) -> list[Any]:
        """Each task's result. Every candidate fitted on the way joins `found`, also if Stopped is raised.

        While `found` has no model that the caller's choices allow, the budget waits for one.
        """
        self.bar.set_description_str(stage)
        is_local = self.executor is None
        patient = found is not None and not any(
            self.choices.allows(c.system) and c.parameters > 1 for c in found
        )
        options = self.seed, self.deadline, patient, self.interrupted if is_local else None
        fitters = [Fitter(self.choices, cost, self.effort * allowance, *options) for _ in tasks]
        step = _STEP_SHARE * (100 - self.bar.n) / max(len(tasks), 1)
        with ThreadPoolExecutor(cores()) as threads:
            futures = [
                (self.executor or threads).submit(_follow, *pair) for pair in zip(tasks, fitters, strict=True)
            ]
            outcomes = []
            try:
                for future in futures:
                    while not future.done() and (is_local or not self.interrupted.is_set()):
                        wait([future], _POLL) if is_local else time.sleep(_POLL / 10)
                    outcomes.append(future.result() if future.done() else (None, [], True))
                    self.bar.update(step)
            except BaseException as error:
                self.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                for future in futures:
                    future.cancel()
        if found is not None:
            found += (
                c
                for own in ([f.candidates for f in fitters] if is_local else [o[1] for o in outcomes])
                for c in own
            )
        if (
            self.interrupted.is_set()
            or any(stopped for _, _, stopped in outcomes)
            and not (patient and not any(self.choices.allows(c.system) for c in found or ()))
        ):
            raise Stopped
        if found and self.watcher:
            self.watcher()
        return [result for result, _, _ in outcomes]


class _Compiling(event.Listener):
    """Says on the progress bar why the first search after installing is slow to start."""

    def __init__(self, bar: tqdm) -> None:
        self._bar = bar

    def on_start(self, _: event.Event) -> None:
        self._bar.set_description_str("compiling, which is needed once after installing")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def running(
    choices: Choices, seed: int, progress: bool | None, executor: Executor | None
) -> Iterator[Runner]:
    """Within the block an interrupt only sets a flag, so that a second one cannot lose the best model."""
    notebook = "ipykernel" in sys.modules
    shown = notebook or sys.stderr.isatty() if progress is None else progress
    look: dict[str, Any] = {
        "file": sys.stdout if notebook else None,
        "bar_format": "{percentage:3.0f}%|{bar:24}| {elapsed} {desc}",
    }
    with (
        tqdm(total=100, disable=not shown, leave=False, **look) as bar,
        event.install_listener("numba:compile", _Compiling(bar)),
        one_blas_thread(),
        np.errstate(all="ignore"),
    ):
        runner, is_main = (
            Runner(choices, seed, executor, bar),
            threading.current_thread() is threading.main_thread(),
        )
        takes_over = is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if takes_over:
            signal.signal(signal.SIGINT, lambda *_: runner.interrupted.set())
        try:
            yield runner
        finally:
            if takes_over:
                signal.signal(signal.SIGINT, signal.default_int_handler)


def _follow(task: Task, fitter: Fitter) -> tuple[Any, list[Candidate], bool]:
    """The result, the candidates, and whether it was stopped. A trial that diverges needs no warning."""
    token = stopping.checkpoint.set(fitter.checkpoint)
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            fitter.checkpoint()
            return task(fitter), fitter.candidates, False
    except Stopped:
        return None, fitter.candidates, True
    finally:
        stopping.checkpoint.reset(token)
