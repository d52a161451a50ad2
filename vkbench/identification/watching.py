"""Telling a caller of better models while the search runs."""

import time
from collections.abc import Callable

from ..systems.system import Structure
from .candidate import Candidate
from .job import Columns, Job

_PAUSE = 5  # times as long as the last report took, so that a long record spends little of its time on them


class Watcher:
    """A call passes on to `report` if the job has new best candidates that are more than the outputs' means."""

    def __init__(self, job: Job, report: Callable[[], object]) -> None:
        self._job, self._report, self._due = job, report, 0.0
        self._reported: list[tuple[Candidate, Columns]] = []

    def __call__(self) -> None:
        began = time.monotonic()
        if began < self._due:
            return
        best = self._job.best_candidates()
        if best != self._reported and any(own.system.structure is not Structure.CONSTANT for own, _ in best):
            self._reported = best
            self._report()
            self._due = time.monotonic() + _PAUSE * (time.monotonic() - began)
