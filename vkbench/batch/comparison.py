"""The index page and the CSV table that compare a job's runs."""

import csv
import io
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from .. import writing
from ..checks import warn
from ..report.running import EXECUTED, FAILED, HTML, MODEL, TRACEBACK
from ..report.values import digest
from ..writing import spreadsheet_cell
from .job import INDEX, LEDGER, SUMMARY, Job, seen_from
from .ledger import Outcome

_LINKS = {HTML: "report", MODEL: "model", TRACEBACK: "traceback", EXECUTED: "notebook", FAILED: "notebook"}


class Tables(NamedTuple):
    page: Path
    summary: Path


def tables_of(job: Job) -> Tables:
    """The plain names belong to the first job in a folder. Those of any other job have its name in them."""
    own, note = seen_from(job.out, job.path), job.out / LEDGER / "first-job.txt"
    usual = Tables(job.out / INDEX, job.out / SUMMARY)
    if not note.exists():
        are_foreign = not note.parent.is_dir() and any(path.exists() for path in usual)
        note.parent.mkdir(parents=True, exist_ok=True)
        writing.write_text(note, "" if are_foreign else digest(own))
    if note.read_text(encoding="utf-8") == digest(own):
        return usual
    return Tables(*(path.with_stem(f"{path.stem}-{job.path.stem}-{digest(own)[:4]}") for path in usual))


def write_comparison(job: Job, outcomes: list[Outcome], tables: Tables, last: bool = False) -> None:
    varied = list(job.runs[0].varied)
    recorded = list(dict.fromkeys(name for outcome in outcomes for name in outcome.values))
    taken = {*varied, "status", "seconds", "report", "model", "error"}
    headings = [
        *varied,
        "status",
        *(f"{name} (result)" if name in taken else name for name in recorded),
        "seconds",
    ]
    rows = [
        [
            *(_cell(outcome.run.varied[name]) for name in varied),
            outcome.status,
            *(outcome.values.get(name) for name in recorded),
            outcome.seconds and round(outcome.seconds, 1),
        ]
        for outcome in outcomes
    ]

    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, [*headings, "report", "model", "error"]))
    for row, outcome in zip(rows, outcomes, strict=True):
        files = [outcome.files[ending].name if ending in outcome.files else None for ending in (HTML, MODEL)]
        writer.writerow(map(spreadsheet_cell, [*row, *files, outcome.error]))
    _write(tables.summary, table.getvalue(), last)

    page = _template().render(
        job=job,
        headings=headings,
        rows=zip(rows, outcomes, strict=True),
        counts=Counter(outcome.status for outcome in outcomes),
        fixed={
            name: value
            for name, value in job.runs[0].parameters.items()
            if name not in [*varied, "interactive"]
        },
        links=_LINKS,
        table=tables.summary.name,
    )
    _write(tables.page, page, last)


def _write(path: Path, text: str, last: bool) -> None:
    try:
        # One file whose name is not UTF-8 must not cost the whole table.
        writing.write_text(path, text.encode(errors="replace").decode())
    except PermissionError:  # Windows locks a file that a spreadsheet has open
        if last:
            warn(
                f"{path} is out of date, as it is open. Close it and run the batch again; finished runs are kept."
            )


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return value if isinstance(value, int | float | str) else str(value)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("index.html.j2")
