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
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.core import event
from tqdm import tqdm

from ..compiled import cores, one_blas_thread
from ..compiled.processes import Team
from ..data import Data
from ..estimation import stopping
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.output_error import GROUPS
from ..estimation.refinement import refine
from ..systems.bases import Laguerre
from ..systems.channels import Channel
from ..systems.series import Series
from . import settings
from .candidate import Candidate
from .choices import Choices
from .families import cost
from .fitter import Fitter, Stopped

Task = Callable[[Fitter], Any]

_STEP_SHARE = 0.15  # of what is left of the progress bar, for each batch of tasks
_POLL = 0.05  # seconds between looks for an interrupt
_interrupted: ContextVar[threading.Event | None] = ContextVar(
    "interrupted", default=None
)  # in the runner's threads


class Outcome(NamedTuple):
    result: Any
    candidates: list[Candidate]
    stopped: bool


class Runner:
    """Use it through `running`. `effort` scales the work that each task may do.

    A `watcher` is called after each batch of tasks that adds to the candidates.
    """

    def __init__(self, choices: Choices, seed: int, executor: Executor | None, bar: tqdm) -> None:
        self.choices, self.seed, self.executor, self.bar = choices, seed, executor, bar
        self.team: Team | None = None
        self.deadline, self.effort, self.interrupted = math.inf, 1.0, threading.Event()
        self.watcher: Callable[[], None] | None = None

    def share_work(self, values: int) -> None:
        """With helper processes, unless the data has so many `values` that its fits seldom hold the GIL."""
        if self.executor is None and values <= settings.MOST_SHARED_VALUES:
            self.team = Team(_load_kernels)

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
        patient = found is not None and not any(
            self.choices.allows(c.system) and c.parameters > 1 for c in found
        )
        options = self.choices, cost, self.effort * allowance, self.seed, self.deadline, patient
        outcomes = self._outcomes([partial(_follow, task, Fitter(*options)) for task in tasks])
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

    def _outcomes(self, lines: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
        """An interrupt stops this process's lines at their next checkpoint, and abandons the others."""
        team, step = self.team, _STEP_SHARE * (100 - self.bar.n) / max(len(lines), 1)
        count = team.size if team else cores()
        with ThreadPoolExecutor(count, initializer=_interrupted.set, initargs=(self.interrupted,)) as threads:
            submit = (self.executor or threads).submit
            futures = [submit(team.call, line) if team else submit(line) for line in lines]
            try:
                for future in futures:
                    while not future.done() and not self.interrupted.is_set():
                        time.sleep(_POLL / 10) if self.executor else wait([future], _POLL)
                    if future.done():
                        future.result()
                    self.bar.update(step)
            except BaseException as error:
                self.interrupted.set()
                if not isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                for future in futures:
                    future.cancel()
                if team and self.interrupted.is_set():
                    team.dismiss()
        return [
            own.result()
            if own.done() and not own.cancelled() and not own.exception()
            else Outcome(None, [], True)
            for own in futures
        ]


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


def _follow(task: Task, fitter: Fitter) -> Outcome:
    """A trial that diverges needs no warning."""
    fitter.interrupted, token = _interrupted.get(), stopping.checkpoint.set(fitter.checkpoint)
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            fitter.checkpoint()
            return Outcome(task(fitter), fitter.candidates, False)
    except Stopped:
        return Outcome(None, fitter.candidates, True)
    finally:
        stopping.checkpoint.reset(token)


def _load_kernels() -> None:
    """By a small fit, so that no task waits for a helper to load or compile them."""
    u = np.sin(np.arange(40.0))
    system = Series.dense([Channel(0, Laguerre(0.5, 1))], 1)
    refine(Estimate.at_rest(system, Experiment.of(Data(u, u**3))), GROUPS, (1, 1))
