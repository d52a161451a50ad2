"""Running lines of search side by side, under a time budget, a progress bar and the user's interrupt."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from tqdm import tqdm

from ..compiled import as_executor, cores, one_blas_thread, result_of
from ..systems.system import Structure
from . import settings
from .candidate import Candidate
from .choices import Choices
from .families import cost
from .fitter import Fitter, Stopped

Task = Callable[[Fitter], Any]

_STEP_SHARE = 0.2  # of what is left of the progress bar, for each batch of tasks


class Runner:
    """`candidates` holds all that were fitted to the present experiment; `screened`, those of earlier, smaller ones."""

    def __init__(
        self,
        choices: Choices,
        seed: int,
        time_budget: float | None,
        progress: bool | None,
        executor: Executor | None,
    ) -> None:
        self.choices, self.seed, self.executor = choices, seed, as_executor(executor)
        self.deadline = math.inf if time_budget is None else time.time() + time_budget
        self.candidates: list[Candidate] = []
        self.screened: list[Candidate] = []
        self.interrupted = threading.Event()
        notebook = "ipykernel" in sys.modules
        shown = notebook or sys.stderr.isatty() if progress is None else progress
        self.bar = tqdm(
            total=100,
            disable=not shown,
            leave=False,
            file=sys.stdout if notebook else None,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}",
        )

    @property
    def allowed(self) -> list[Candidate]:
        return [c for c in self.candidates if self.choices.allows(c.system)]

    def run(
        self, stage: str, tasks: Sequence[Task], allowance: float = settings.START_WORK, fresh: bool = False
    ) -> list[Any]:
        """Each task's result. Raises Stopped after keeping what was found.

        With `fresh`, the tasks work on a larger experiment, and earlier candidates no longer compete.
        """
        self.bar.set_description_str(stage)
        local = self.executor is None
        # The budget cannot end the search before there is a model to return.
        patient = all(c.system.structure is Structure.CONSTANT for c in self.allowed)
        fitters = [
            Fitter(
                self.choices,
                cost,
                allowance,
                self.seed,
                self.deadline,
                patient,
                self.interrupted if local else None,
            )
            for _ in tasks
        ]
        step, outcomes = _STEP_SHARE * (100 - self.bar.n) / max(len(tasks), 1), []
        with ThreadPoolExecutor(cores()) as threads:
            futures = [
                (self.executor or threads).submit(_follow, *pair) for pair in zip(tasks, fitters, strict=True)
            ]
            try:
                for future in futures:
                    outcomes.append(result_of(future))
                    self.bar.update(step)
            except BaseException as error:
                self.interrupted.set()
                running = [future for future in futures if not future.cancel()]
                if not isinstance(error, KeyboardInterrupt):
                    raise
                wait(running if local else [])
                outcomes = [(None, fitter.candidates, True) for fitter in fitters] if local else outcomes
        stopped = self.interrupted.is_set() or any(outcome[2] for outcome in outcomes)
        if fresh and stopped:  # a half-finished stage may lack the leader, so the earlier ranking stands
            raise Stopped
        if fresh:
            self.screened, self.candidates = self.screened + self.candidates, []
        self.candidates += [candidate for outcome in outcomes for candidate in outcome[1]]
        if stopped and (self.allowed or self.interrupted.is_set()):
            raise Stopped
        return [outcome[0] for outcome in outcomes]


def _follow(task: Task, fitter: Fitter) -> tuple[Any, list[Candidate], bool]:
    with one_blas_thread(), suppress(Stopped):
        return task(fitter), fitter.candidates, False
    return None, fitter.candidates, True
