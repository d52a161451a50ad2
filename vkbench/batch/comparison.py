"""The index page and the CSV table that compare a job's runs."""

import csv
import io
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from .. import writing
from ..report.running import EXECUTED, FAILED, HTML, MODEL
from ..writing import spreadsheet_cell
from .job import INDEX, SUMMARY, Job
from .ledger import Outcome

_LINKS = {HTML: "report", MODEL: "model", EXECUTED: "notebook", FAILED: "traceback"}


def write_comparison(job: Job, outcomes: list[Outcome]) -> None:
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
    _write(job.out / SUMMARY, table.getvalue())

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
        table=SUMMARY,
    )
    _write(job.out / INDEX, page)


def _write(path: Path, text: str) -> None:
    # One file whose name is not UTF-8 must not cost the whole table.
    writing.write_text(path, text.encode(errors="replace").decode())


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return value if isinstance(value, int | float | str) else str(value)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("index.html.j2")
