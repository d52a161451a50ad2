"""Running lines of search side by side, under a time budget, a progress bar and the user's interrupt."""

from __future__ import annotations

import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
from numba.core import event
from tqdm import tqdm

from ..compiled import one_blas_thread
from . import settings
from .candidate import Candidate
from .choices import Choices
from .families import cost
from .fitter import Fitter, Stopped
from .workers import Line, Outcome, Task, Workers

# How many stages and batches of tasks will follow is not known, so each takes a share of what is left:
_STAGE_SHARE = 0.25  # of the progress bar
_BATCH_SHARE = 0.4  # of the way to its stage's end


class Runner:
    """Use it through `running`. `effort` scales the work that each task may do.

    A `watcher` is called after each batch of tasks that adds to the candidates.
    """

    def __init__(self, choices: Choices, seed: int, workers: Workers, bar: tqdm) -> None:
        self.choices, self.seed, self.workers, self.bar = choices, seed, workers, bar
        self.deadline, self.effort, self.interrupted = math.inf, 1.0, workers.interrupted
        self.watcher: Callable[[], None] | None = None
        self._stage, self._stage_end = "", 0.0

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
        return self.results(stage, [self.start(task, found, allowance) for task in tasks], found)

    def start(self, task: Task, found: list[Candidate] | None, allowance: float) -> Line:
        if self.interrupted.is_set():
            raise Stopped
        options = self.effort * allowance, self.seed, self.deadline, self._is_patient(found)
        return self.workers.start(task, Fitter(self.choices, cost, *options))

    def early_results(self, stage: str, lines: Sequence[Line]) -> list[Any]:
        """By the time that a worker has nothing to do; None for each line that has not ended."""
        self._wait(stage, lines, self.workers.count - 1)
        return [] if self.interrupted.is_set() else [_outcome(line).result for line in lines]

    def results(self, stage: str, lines: Sequence[Line], found: list[Candidate] | None) -> list[Any]:
        """As `run` gives them."""
        self._wait(stage, lines)
        outcomes, patient = list(map(_outcome, lines)), self._is_patient(found)
        if found is not None:
            found += (candidate for outcome in outcomes for candidate in outcome.candidates)
        if (
            self.interrupted.is_set()
            or any(outcome.stopped for outcome in outcomes)
            and not (patient and not any(self.choices.allows(c.system) for c in found or ()))
        ):
            raise Stopped
        if found and self.watcher:
            self.watcher()
        return [outcome.result for outcome in outcomes]

    def _is_patient(self, found: list[Candidate] | None) -> bool:
        return found is not None and not any(
            self.choices.allows(c.system) and c.parameters > 1 for c in found
        )

    def _show(self, stage: str) -> float:
        """Name it on the progress bar, and return how far one batch of its tasks moves the bar."""
        self.bar.set_description_str(stage)
        if stage != self._stage:
            self._stage, self._stage_end = stage, self._stage_end + _STAGE_SHARE * (100 - self._stage_end)
        return _BATCH_SHARE * (self._stage_end - self.bar.n)

    def _wait(self, stage: str, lines: Sequence[Line], unfinished: int = 0) -> None:
        """Until at most so many are `unfinished`. A line's error ends them all, and is raised here."""
        waiting, step = list(lines), self._show(stage) / max(len(lines), 1)
        try:
            while len(waiting) > unfinished and not self.interrupted.is_set():
                self.workers.wait_for_any(waiting)
                for line in [line for line in waiting if line.done()]:
                    line.result()
                    waiting.remove(line)
                    self.bar.update(step)
        except BaseException as error:
            self.interrupted.set()
            if not isinstance(error, KeyboardInterrupt):
                raise
        finally:
            if self.interrupted.is_set():
                for line in waiting:
                    line.cancel()
                self.workers.stop()


def _outcome(line: Line) -> Outcome:
    has_one = line.done() and not line.cancelled() and not line.exception()
    return line.result() if has_one else Outcome(None, [], True)


class _Compiling(event.Listener):
    """Says on the progress bar why the first search after installing is slow to start."""

    def __init__(self, bar: tqdm) -> None:
        self._bar = bar

    def on_start(self, _: event.Event) -> None:
        self._bar.set_description_str("compiling, which is needed once after installing")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def running(choices: Choices, seed: int, progress: bool | None, workers: Workers) -> Iterator[Runner]:
    """Within the block an interrupt only sets a flag, so that a second one cannot lose the best model."""
    notebook = "ipykernel" in sys.modules
    shown = notebook or bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
    shown = shown and (notebook or sys.stderr is not None)  # under pythonw there is no stream to draw on
    look: dict[str, Any] = {
        "file": sys.stdout if notebook else None,
        "bar_format": "{percentage:3.0f}%|{bar:24}| {elapsed} {desc}",
    }
    with (
        tqdm(total=100, disable=not shown, leave=False, **look) as bar,
        event.install_listener("numba:compile", _Compiling(bar)),
        one_blas_thread(),
        np.errstate(all="ignore"),
        closing(workers),
    ):
        runner, is_main = (
            Runner(choices, seed, workers, bar),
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
