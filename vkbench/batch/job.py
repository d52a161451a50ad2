"""A job file, checked in full and expanded into its runs."""

import glob
import itertools
import math
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..checks import one_of, whole_number
from ..report import Notebook, find_notebook
from ..report.inputs import input_files
from ..report.running import report_paths
from ..report.values import digest, read_yaml
from ..writing import protect_inputs, user_path
from .sources import local_modules

INDEX, SUMMARY, LEDGER = "index.html", "summary.csv", ".finished"
MAX_RUNS = 10_000
_KEYS = ("notebook", "data", "parameters", "grid", "out", "timeout")


@dataclass(frozen=True)
class Run:
    """One execution of the notebook. `varied` is the part of `parameters` that tells it from the others."""

    varied: dict[str, Any]
    parameters: dict[str, Any]
    study: str = ""  # tells its notebook and data folder from those of other jobs with the same `out`

    @property
    def label(self) -> str:
        words = [str(value) if name == "data" else f"{name}={value}" for name, value in self.varied.items()]
        return ", ".join(words) or "run"

    @property
    def name(self) -> str:
        """The stem of its files: safe anywhere, and shared only with a rerun, whatever other runs the job has."""
        words = [
            Path(value).stem if name == "data" and isinstance(value, str) else f"{name}-{value}"
            for name, value in self.varied.items()
        ]
        readable = re.sub(r"[\W_]+", "-", "-".join(words))[:50].strip("-") or "run"
        return f"{readable}-{digest([self.study, self.parameters])[:8]}"


@dataclass(frozen=True)
class Job:
    path: Path
    notebook: Notebook
    runs: tuple[Run, ...]
    out: Path
    timeout: int | None
    modules: dict[str, bytes]  # the user's own, that the notebook imports, by the path they are imported from

    @property
    def folder(self) -> Path:
        """Where the job's relative paths start."""
        return self.path.parent


def read_job(path: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Job:
    """Read a job file. Whatever is wrong with the job as a whole is refused here, before anything runs."""
    path = user_path(path)
    try:
        settings = read_yaml(path.read_text(encoding="utf-8-sig"))
    except (yaml.YAMLError, UnicodeError) as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} must hold keys and values, such as `data: [logs/*.csv]`.")
    for key in settings:
        one_of("key in the job file", key, _KEYS)
    folder = path.parent
    out = user_path(out) if out else folder / user_path(str(settings.get("out") or path.stem))
    notebook = find_notebook(str(settings.get("notebook", "identify")), folder)
    fixed, grid = _mapping(settings, "parameters"), _mapping(settings, "grid")
    for name, values in grid.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"In grid, {name} must be a list of values, not {values!r}.")
    if "data" in settings:
        if "data" in grid:
            raise ValueError("The job gives data twice: on its own and in grid.")
        grid = {"data": _sources(settings["data"], folder, out), **grid}
    if twice := sorted(fixed.keys() & grid.keys()):
        raise ValueError(f"The job both fixes and varies {', '.join(twice)}. Keep one.")
    if "model_file" in fixed | grid:
        raise ValueError("Leave model_file out of the job: each run's model is saved beside its report.")
    whole_number("the number of runs", math.prod(map(len, grid.values())), 1, MAX_RUNS)
    combinations = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    study = f"{seen_from(out, folder)} {notebook.path.name if notebook.is_shipped else seen_from(out, notebook.path)}"
    runs = {run.name: run for run in (Run(it, notebook.checked(fixed | it), study) for it in combinations)}
    timeout = None if settings.get("timeout") is None else whole_number("timeout", settings["timeout"], 1)

    defaults = notebook.defaults()
    data = {file for run in runs.values() for file in input_files(defaults | run.parameters, folder).values()}
    reports = [file for name in runs for file in report_paths(out, name).values()]
    protect_inputs([out / INDEX, out / SUMMARY, *reports], [path, notebook.path, *data])
    return Job(path, notebook, tuple(runs.values()), out, timeout, local_modules(notebook, folder))


def seen_from(folder: Path, path: Path) -> str:
    """A name for `path` that stays the same when both are moved together."""
    start, end = folder.resolve(), path.resolve()
    return Path(os.path.relpath(end, start) if start.anchor == end.anchor else end).as_posix()


def _mapping(settings: dict[str, Any], key: str) -> dict[str, Any]:
    value = settings.get(key) or {}
    if not isinstance(value, dict):
        raise ValueError(f"{key} must hold names and values, not {value!r}.")
    return value


def _sources(entries: Any, folder: Path, out: Path) -> list[Any]:
    """Data sets, files and lists of files (the records of one run), with patterns expanded."""
    sources: list[Any] = []
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, list):
            sources.append([file for part in entry for file in _matches(part, folder, out)])
        else:
            sources += _matches(entry, folder, out)
    return sources


def _matches(entry: Any, folder: Path, out: Path) -> list[str]:
    if not isinstance(entry, str):
        raise ValueError(f"data must list data sets, files or patterns, not {entry!r}.")
    entry = os.path.expanduser(entry)
    if glob.escape(entry) == entry or (folder / entry).is_file():
        return [entry]
    names = sorted(glob.glob(entry, root_dir=folder, recursive=True))
    # The tables from earlier batches are not data.
    tables = {it.resolve() for it in out.glob("summary*.csv")} if (out / LEDGER).is_dir() else set()
    files = [name for name in names if (folder / name).is_file() and (folder / name).resolve() not in tables]
    if not files:
        raise ValueError(f"No file matches {entry!r}, counted from {folder.resolve()}.")
    return files
