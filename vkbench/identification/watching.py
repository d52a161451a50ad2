"""Telling a caller of better models while the search runs."""

import time
from collections.abc import Callable

from ..systems.system import Structure
from .candidate import Candidate
from .job import Columns, Job

_REPORTING_SHARE = 1 / 6  # of the search's time, so that a long record spends little on reports
_FREE_SECONDS = 0.5  # beyond that share: the first reports load code, and matter most


class Watcher:
    """A call passes on to `report` if the job has new best candidates that are more than the outputs' means."""

    def __init__(self, job: Job, report: Callable[[], object]) -> None:
        self._job, self._report = job, report
        self._created, self._spent = time.monotonic(), 0.0
        self._reported: list[tuple[Candidate, Columns]] = []

    def __call__(self) -> None:
        began = time.monotonic()
        if self._spent > _FREE_SECONDS + _REPORTING_SHARE * (began - self._created):
            return
        best = self._job.best_candidates()
        if best != self._reported and any(own.system.structure is not Structure.CONSTANT for own, _ in best):
            self._reported = best
            self._report()
            self._spent += time.monotonic() - began
