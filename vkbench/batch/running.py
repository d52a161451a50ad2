"""Doing the runs of a job that are missing or have changed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import TimeoutError as NotYet
from multiprocessing.pool import IMapIterator, ThreadPool

from tqdm import tqdm

from ..checks import warn
from ..compiled import WAKE_SECONDS
from . import ledger
from .comparison import tables_of, write_comparison
from .job import INDEX, Job, Run
from .ledger import Outcome
from .workers import WAIT_SECONDS, workers


def run_job(
    job: Job,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = WAIT_SECONDS,
    force: bool = False,
    progress: bool = False,
) -> list[Outcome]:
    """Bring the job's folder up to date, `jobs` runs at a time, and return the outcome of every run."""
    outcomes = {run.name: (None if force else _earlier(job, run)) or Outcome(run) for run in job.runs}
    waiting = [outcome.run for outcome in outcomes.values() if not outcome.kept]
    tables = tables_of(job)
    if tables.page.name != INDEX:
        warn(f"{job.out} holds another job's table, which is kept. This job's is {tables.summary.name}.")
    write_comparison(job, list(outcomes.values()), tables, last=not waiting)
    if not waiting:
        return list(outcomes.values())

    def attempt(run: Run) -> Outcome:
        try:
            made_with = ledger.fingerprint(job, run)
            return ledger.store(job, run, team.execute(job, run), made_with)
        except Exception as error:  # whatever befalls one run, the others go on
            return Outcome(run, error=f"{type(error).__name__}: {error}")

    # Threads only wait for kernels. These are daemons, so Ctrl-C ends the command, and the kernels with it.
    with workers(scheduler, wait) as team, ThreadPool(min(jobs or team.capacity, len(waiting))) as pool:
        finished = _as_they_end(pool.imap_unordered(attempt, waiting), team.watch)
        for outcome in tqdm(finished, total=len(waiting), unit="run", disable=not progress, leave=False):
            outcomes[outcome.run.name] = outcome
            write_comparison(job, list(outcomes.values()), tables)
    write_comparison(job, list(outcomes.values()), tables, last=True)
    return list(outcomes.values())


def _as_they_end(results: IMapIterator, watch: Callable[[], object]) -> Iterator[Outcome]:
    """Wait in short spells, since on Windows Ctrl-C does not end a wait without a timeout."""
    while True:
        try:
            yield results.next(WAKE_SECONDS)
        except NotYet:
            watch()
        except StopIteration:
            return


def _earlier(job: Job, run: Run) -> Outcome | None:
    with suppress(OSError):  # an unreadable data file fails in its own run
        return ledger.look_up(job, run, ledger.fingerprint(job, run))
    return None
