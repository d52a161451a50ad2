"""Which runs are finished. An entry is written last, so a kill at any moment leaves no false one."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import writing
from ..report import Report
from ..report.inputs import data_hashes
from ..report.running import report_paths
from ..report.values import digest
from .job import LEDGER, Job, Run
from .sources import build


@dataclass(frozen=True)
class Outcome:
    """Where a run stands. `files` are paths by ending; `kept` means that an earlier batch made them."""

    run: Run
    files: dict[str, Path] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    seconds: float | None = None
    error: str | None = None
    kept: bool = False

    @property
    def status(self) -> str:
        return "failed" if self.error else "done" if self.files else "waiting"


def fingerprint(job: Job, run: Run) -> str:
    """A hash of all that the result depends on."""
    data = data_hashes(job.notebook.defaults() | run.parameters, job.folder)
    code = [hashlib.sha256(content).hexdigest() for content in (job.notebook.content, *job.modules.values())]
    return digest([code, run.parameters, data, build()])


def look_up(job: Job, run: Run, wanted: str) -> Outcome | None:
    """The outcome of an earlier batch, if it has the wanted fingerprint and all its files are there."""
    try:
        entry = json.loads(_entry(job, run).read_text(encoding="utf-8"))
        files = {ending: report_paths(job.out, run.name)[ending] for ending in entry["sizes"]}
        if entry["fingerprint"] == wanted and entry["sizes"] == _sizes(files):
            return Outcome(run, files, entry["values"], entry["seconds"], kept=True)
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return None


def store(job: Job, run: Run, report: Report, made_with: str) -> Outcome:
    if report.error:
        return Outcome(run, report.write(job.out, run.name), seconds=report.seconds, error=report.error)
    _entry(job, run).unlink(missing_ok=True)
    files = report.write(job.out, run.name)
    entry = {
        "fingerprint": made_with,
        "sizes": _sizes(files),
        "values": report.values,
        "seconds": report.seconds,
    }
    writing.write_text(_entry(job, run), json.dumps(entry))
    return Outcome(run, files, report.values, report.seconds)


def _entry(job: Job, run: Run) -> Path:
    return job.out / LEDGER / f"{run.name}.json"


def _sizes(files: dict[str, Path]) -> dict[str, int]:
    return {ending: path.stat().st_size for ending, path in files.items()}
