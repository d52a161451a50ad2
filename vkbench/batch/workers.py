"""Where runs execute: in kernels on this machine, or on the workers of a Dask cluster."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .. import report
from ..checks import warn
from ..compiled import cores
from ..report.inputs import input_files
from .job import Job, Run
from .sources import build

WAIT_SECONDS = 30  # for a cluster's first worker, or its next after the last has left
_MOST_KERNELS = 8  # on this machine, by default; each has its own copy of the libraries in memory


class Team(NamedTuple):
    execute: Callable[[Job, Run], report.Report]  # runs one, and waits for it
    capacity: int  # how many calls of it keep the workers busy
    watch: Callable[[], object] = lambda: None  # raises if waiting has become hopeless


@contextmanager
def workers(scheduler: str | None, wait: float) -> Iterator[Team]:
    if scheduler is None:
        yield Team(_execute_here, min(cores(), _MOST_KERNELS))
        return
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise ValueError('A cluster needs Dask: pip install "dask[distributed]"') from None

    def execute_there(job: Job, run: Run) -> report.Report:
        paths = input_files(job.notebook.defaults() | run.parameters, job.folder)
        files = {name: path.read_bytes() for name, path in paths.items()}
        # The files go inside the task: the scheduler keeps those, and can give them to another worker.
        task = _Parcel(job.notebook, run.parameters, files, job.modules, job.timeout, build())
        return client.submit(task.execute, pure=False).result()

    with (
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}),
        Client(scheduler, timeout=10, set_as_default=False) as client,
    ):
        watch = _Watch(client, wait)
        while not watch():
            time.sleep(1)
        _check_workers(client)
        # More than fit, so that workers who join later find work.
        yield Team(execute_there, 2 * max(sum(client.nthreads().values()), 4), watch)


@dataclass
class _Watch:
    """Whether the cluster has a worker. Says when it has none, and gives up after `wait` seconds."""

    client: Any
    wait: float
    empty_since: float | None = None

    def __call__(self) -> bool:
        if self.client.nthreads():
            self.empty_since = None
        elif self.empty_since is None:
            self.empty_since = time.monotonic()
            warn(f"The cluster has no workers. Waiting up to {self.wait:g} s for one.")
        elif time.monotonic() - self.empty_since >= self.wait:
            raise ValueError(
                f"The cluster has had no workers for {self.wait:g} s. Start some, or give --wait more seconds. "
                "Finished runs are kept."
            )
        return self.empty_since is None


def _check_workers(client: Any) -> None:
    try:
        builds = client.run(build)
    except Exception as error:  # whatever importing raised there
        raise ValueError(
            f"A worker has another version of vkbench, or none ({error}). Install {build()} on all."
        ) from None
    for address, theirs in builds.items():
        _require_same(build(), theirs, f"The worker at {address}")


def _require_same(ours: str, theirs: str, worker: str) -> None:
    if theirs != ours:
        raise ValueError(
            f"{worker} has another version: {theirs}, where the batch has {ours}. Install the same on all."
        )


def _execute_here(job: Job, run: Run) -> report.Report:
    return report.run(job.notebook, run.parameters, folder=job.folder, timeout=job.timeout, helpers=False)


@dataclass
class _Parcel:
    """All that a run needs, for a worker that sees none of our files."""

    notebook: report.Notebook
    parameters: dict[str, Any]
    files: dict[str, bytes]
    modules: dict[str, bytes]
    timeout: int | None
    build: str

    def execute(self) -> report.Report:
        _require_same(self.build, build(), "The worker")  # it may have joined after the batch began
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            copies = {name: folder / str(number) / Path(name).name for number, name in enumerate(self.files)}
            contents = {path: self.files[name] for name, path in copies.items()}
            for path, content in (
                contents | {folder / name: it for name, it in self.modules.items()}
            ).items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            return report.run(
                self.notebook,
                self.parameters,
                folder=folder,
                copies=copies,
                timeout=self.timeout,
                helpers=False,
            )
