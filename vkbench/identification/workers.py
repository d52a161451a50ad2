"""Where lines of search run: on threads, on helper processes, or on the caller's executor."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import numpy as np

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
from .fitter import Fitter, Stopped

Task = Callable[[Fitter], Any]

_POLL = 0.05  # seconds between looks for an interrupt
_interrupted: ContextVar[threading.Event | None] = ContextVar("interrupted", default=None)


class Outcome(NamedTuple):
    result: Any
    candidates: list[Candidate]
    stopped: bool


Line = Future[Outcome]


class Workers:
    """For data with so many `values`. The fits of long data seldom hold the GIL, so they need no helpers.

    `count` lines run at once; of the caller's `executor` that is not known, and it counts as one.
    """

    def __init__(self, executor: Executor | None, values: int) -> None:
        self.interrupted, self._executor = threading.Event(), executor
        is_shared = executor is None and values <= settings.MOST_SHARED_VALUES
        self._team = Team(_load_kernels) if is_shared else None
        self.count = self._team.size if self._team else 1 if executor else cores()
        self._threads = ThreadPoolExecutor(
            self.count, initializer=_interrupted.set, initargs=(self.interrupted,)
        )

    def start(self, task: Task, fitter: Fitter) -> Line:
        line = partial(_follow, task, fitter)
        if self._team:
            return self._threads.submit(self._team.call, line)
        return (self._executor or self._threads).submit(line)

    def wait_for_any(self, lines: Sequence[Line]) -> None:
        """Until one of them has ended, or the user interrupts."""
        while not self.interrupted.is_set() and not any(line.done() for line in lines):
            time.sleep(_POLL / 10) if self._executor else wait(lines, _POLL, FIRST_COMPLETED)

    def stop(self) -> None:
        """This process's lines end at their next checkpoint, with what they have found. The others are abandoned."""
        self.interrupted.set()
        if self._team:
            self._team.dismiss()
        self.close()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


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
