"""From a notebook and its parameters to the files of a report."""

import os
import platform
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .. import writing
from .inputs import data_hashes, with_files
from .notebooks import Notebook, find_notebook
from .recording import recorded

HTML, EXECUTED, MODEL, FAILED = ".html", ".executed.ipynb", ".model.json", ".failed.ipynb"
_LIBRARIES = ("vkbench", "numpy", "scipy", "numba", "pandas", "plotly", "scikit-optimize", "papermill")
_importing = threading.Lock()  # threads that import the same libraries at once can deadlock


def report_paths(folder: Path, name: str) -> dict[str, Path]:
    """Every file that a report of this name may write, by its ending."""
    return {ending: folder / f"{name}{ending}" for ending in (HTML, EXECUTED, MODEL, FAILED)}


@dataclass(frozen=True)
class Report:
    """The outcome of a run, held in memory so that it can come back from another machine."""

    files: dict[str, str] = field(default_factory=dict, repr=False)  # text by file ending
    values: dict[str, Any] = field(default_factory=dict)  # what the notebook passed to `record`
    error: str | None = None
    seconds: float | None = None

    def save(self, folder: str | os.PathLike[str], name: str) -> dict[str, Path]:
        """Write the files and return their paths by ending. A failure leaves an earlier good report alone."""
        paths = report_paths(Path(folder), name)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for ending, text in self.files.items():
            writing.write_text(paths[ending], text)
        if FAILED not in self.files:
            paths[FAILED].unlink(missing_ok=True)
        return {ending: paths[ending] for ending in self.files}


def run(
    notebook: Notebook | str | os.PathLike[str] = "identify",
    parameters: Mapping[str, Any] | None = None,
    *,
    folder: Path = Path(),
    copies: Mapping[str, Path] | None = None,
    timeout: int | None = None,
    progress: bool = False,
) -> Report:
    """Execute a notebook and render it. A failing cell is not raised, but named in the result's `error`.

    Parameters
    ----------
    notebook : path or short name
    parameters : dict
        Plain values for the notebook's parameters. If it has `model_file` and none is given, the model that
        it saves there becomes one of the report's files.
    folder : Path
        The kernel's working folder.
    copies : dict
        Where the data files that the parameters name really are, on a machine that was sent copies.
    timeout : int, optional
        Seconds that one cell may take.
    """
    with _importing:
        import nbformat

        from .. import datasets
        from . import kernel, page

    started = time.monotonic()
    if not isinstance(notebook, Notebook):
        notebook = find_notebook(notebook, folder)
    stated, defaults, places = notebook.checked(parameters or {}), notebook.defaults(), dict(copies or {})
    settings = defaults | stated
    moved = with_files(settings, lambda name: str(places.get(name, name)))
    injected = {name: value for name, value in moved.items() if name in stated or value != settings[name]}
    hashes = data_hashes(moved, folder)
    with tempfile.TemporaryDirectory() as temporary:
        model_file = Path(temporary) / "model.json"
        if "model_file" in defaults and "model_file" not in stated:
            injected["model_file"] = str(model_file)
        executed, error = kernel.execute(
            notebook.content,
            injected,
            scratch=Path(temporary),
            folder=folder,
            timeout=timeout,
            progress=progress,
        )
        model = {MODEL: model_file.read_text(encoding="utf-8")} if model_file.exists() else {}
    seconds = time.monotonic() - started
    kernel.restate_parameters(executed, stated)
    names = {str(path): name for name, path in places.items()}
    # A notebook may fall back on simulated data where the data set that it names is not to be had.
    absent = {name for name in hashes if name in datasets.NAMES and name not in datasets.available()}
    executed.metadata["vkbench"] = {
        "notebook": notebook.path.name,
        "finished": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "seconds": round(seconds, 1),
        "parameters": {name: repr(value) for name, value in settings.items()},
        "data": {names.get(name, name): value for name, value in hashes.items() if name not in absent},
        "recorded": recorded(executed),
        "versions": {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }
    if error:
        return Report({FAILED: nbformat.writes(executed)}, error=error, seconds=seconds)
    files = {**model, EXECUTED: nbformat.writes(executed), HTML: page.render(executed, notebook.path.parent)}
    return Report(files, recorded(executed), seconds=seconds)
