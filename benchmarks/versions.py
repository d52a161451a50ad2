"""A version of `identify` on the cases of the accuracy bench. Every result is kept, so that a run resumes."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

ROOT = Path(__file__).parents[1]
KEPT = ROOT / ".vkbench" / "bench"
_HERE = Path(__file__).parent


@contextmanager
def source_of(commit):
    """The folder that holds the package at `commit`, or this checkout for None."""
    if commit is None:
        yield ROOT
        return
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


def _digest(paths, *texts):
    content = b"".join(path.read_bytes() for path in sorted(paths))
    return hashlib.sha256(content + repr(texts).encode()).hexdigest()[:16]


class Version:
    """`label` is a commit, or "." for this checkout, and then any changes, each after a "+"."""

    def __init__(self, label):
        commit, *self.changes = label.split("+")
        self.label = label
        with source_of(None if commit == "." else commit) as folder:
            # A copy, so that the checkout can be edited while the bench runs.
            self.source = KEPT / _digest((folder / "vkbench").rglob("*.py"))
            if not self.source.exists():
                KEPT.mkdir(parents=True, exist_ok=True)
                copy = Path(tempfile.mkdtemp(dir=KEPT))
                shutil.copytree(folder / "vkbench", copy / "vkbench")
                copy.rename(self.source)
        scripts = [Path(change) for change in self.changes if change.endswith(".py")]
        self._path = self.source / f"{_digest(scripts, *self.changes)}.jsonl"

    def results(self, jobs, cores):
        """For each (case, seed). Each of `cores` processes takes one at a time, on one core."""
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        found = {tuple(own["job"]): own for own in map(json.loads, lines)}
        waiting, lock = [job for job in jobs if job not in found][::-1], threading.Lock()
        bar = tqdm(total=len(waiting), desc=self.label, leave=False, disable=None)

        def work(core):
            with self._worker(core) as process:
                while True:
                    with lock:
                        if not waiting:
                            return
                        job = waiting.pop()
                    print(*job, file=process.stdin, flush=True)
                    if not (answer := process.stdout.readline()):
                        raise RuntimeError(f"{self.label} failed on {job[0]}.")
                    with lock, self._path.open("a") as file:
                        found[job] = json.loads(answer) | {"job": job}
                        print(json.dumps(found[job]), file=file)
                        bar.update()

        with bar, ThreadPoolExecutor(cores) as threads:
            try:
                list(threads.map(work, range(min(cores, len(waiting)))))
            finally:
                waiting.clear()
        return {job: found[job] for job in jobs}

    def _worker(self, core):
        environment = os.environ | {"PYTHONPATH": str(self.source), "VKBENCH_HELPERS": "0"}
        environment["OPENBLAS_NUM_THREADS"] = "1"
        command = [sys.executable, _HERE / "score_worker.py", *self.changes]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, env=environment, **pipes)
        if hasattr(os, "sched_setaffinity"):
            allowed = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(process.pid, [allowed[core % len(allowed)]])
        return process
