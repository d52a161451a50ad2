"""From a notebook and its parameters to the files of a report."""

import os
import platform
import re
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from .. import writing
from .inputs import data_hashes, input_files, with_files
from .notebooks import Notebook, find_notebook
from .recording import recorded
from .values import digest

HTML, EXECUTED, MODEL = ".html", ".executed.ipynb", ".model.json"
FAILED, TRACEBACK = ".failed.ipynb", ".failed.html"
_MARK = re.compile(
    rb"vkbench-report-([0-9a-f]{64})"
)  # in each file but the model: which report it belongs to
_LIBRARIES = ("vkbench", "numpy", "scipy", "numba", "pandas", "plotly", "scikit-optimize", "papermill")
_importing = threading.Lock()  # threads that import the same libraries at once can deadlock


def report_paths(folder: Path, name: str) -> dict[str, Path]:
    """Every file that a report of this name may write, by its ending."""
    return {ending: folder / f"{name}{ending}" for ending in (HTML, EXECUTED, MODEL, FAILED, TRACEBACK)}


@dataclass(frozen=True)
class Report:
    """The outcome of a run, held in memory so that it can come back from another machine."""

    files: dict[str, str] = field(default_factory=dict, repr=False)  # text by file ending
    values: dict[str, Any] = field(default_factory=dict)  # what the notebook passed to `record`
    error: str | None = None
    seconds: float | None = None
    identity: str = ""  # the same for a rerun: a hash of the notebook's path and the parameters

    def save(self, folder: str | os.PathLike[str], name: str) -> dict[str, Path]:
        """Write the files and return their paths by ending.

        Only a rerun replaces a report: where `name` is another's, it gets a number, as in ``name-2``.

        Parameters
        ----------
        folder : str or Path
        name : str
            What the files' names begin with.

        Returns
        -------
        dict of Path

        Examples
        --------
        >>> import nbformat
        >>> nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1 + 1")]), "mine.ipynb")
        >>> paths = vk.report.run("mine.ipynb").save("reports", "first")
        """
        folder = writing.user_path(folder)
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        free = next(it for it in names if self._may_take(report_paths(folder, it)))
        return self.write(folder, free)

    def write(self, folder: Path, name: str) -> dict[str, Path]:
        """Like `save`, under a name that is known to be its own. A failure leaves a good report alone."""
        paths = report_paths(folder, name)
        folder.mkdir(parents=True, exist_ok=True)
        # The model has no mark, so it comes after a file that claims the name.
        for ending in sorted(self.files, key=lambda ending: ending == MODEL):
            writing.write_text(paths[ending], self.files[ending])
        for ending in {FAILED, TRACEBACK} - self.files.keys():
            paths[ending].unlink(missing_ok=True)
        return {ending: paths[ending] for ending in self.files}

    def _may_take(self, paths: dict[str, Path]) -> bool:
        owners = {ending: _owner(path) for ending, path in paths.items() if path.exists()}
        if MODEL in owners:
            owners[MODEL] = owners.get(EXECUTED) or owners.get(HTML)
        touched = {*self.files, FAILED, TRACEBACK}
        return all(
            owner == self.identity or not (owner or ending in touched) for ending, owner in owners.items()
        )


def _owner(path: Path) -> str | None:
    mark = _MARK.search(path.read_bytes()) if path.is_file() else None
    return mark[1].decode() if mark else None


def _identity(notebook: Notebook, stated: dict[str, Any], folder: Path) -> str:
    defaults = notebook.defaults()
    changed = {name: value for name, value in stated.items() if repr(value) != repr(defaults[name])}
    files = {name: str(path.resolve()) for name, path in input_files(changed, folder).items()}
    place = notebook.path.name if notebook.is_shipped else str(notebook.path.resolve())
    return digest([place, with_files(changed, lambda name: files.get(name, name))])


def run(
    notebook: Notebook | str | os.PathLike[str] = "identify",
    parameters: Mapping[str, Any] | None = None,
    *,
    folder: Path = Path(),
    copies: Mapping[str, Path] | None = None,
    timeout: int | None = None,
    progress: bool = False,
    helpers: bool = True,
) -> Report:
    """Execute a notebook and render it. A failing cell is not raised, but named in the result's `error`.

    Parameters
    ----------
    notebook : path or short name
        Or the result of `find_notebook`.
    parameters : dict
        Numbers, text, paths, and lists, tuples or dictionaries of them. If the notebook
        has `model_file` and none is given, the model that it saves there becomes one of the report's files.
    folder : Path
        The kernel's working folder.
    copies : dict
        Where the data files that the parameters name really are, on a machine that was sent copies.
    timeout : int, optional
        Seconds that one cell may take.
    progress : bool
        Show a bar.
    helpers : bool
        Whether `identify` may start helper processes. Reports that run side by side have no cores to spare.

    Returns
    -------
    Report
        With `error`, `values` (what the notebook passed to `record`) and ``save(folder, name)``.

    Examples
    --------
    >>> import nbformat
    >>> import nbformat.v4 as nb
    >>> first = nb.new_code_cell("gain = 1", metadata={"tags": ["parameters"]})
    >>> second = nb.new_code_cell("from vkbench.report import record; record(twice=2 * gain)")
    >>> nbformat.write(nb.new_notebook(cells=[first, second]), "mine.ipynb")
    >>> vk.report.run("mine.ipynb", {"gain": 4}).values
    {'twice': 8}
    """
    with _importing:
        import nbformat

        from .. import datasets
        from . import kernel, page

    started, folder = time.monotonic(), writing.user_path(folder)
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
            folder=folder,
            beside=None if notebook.is_shipped else notebook.path.parent,
            timeout=timeout,
            progress=progress,
            helpers=helpers,
        )
        model = {MODEL: model_file.read_text(encoding="utf-8")} if model_file.exists() else {}
    seconds = time.monotonic() - started
    kernel.state_parameters(executed, stated)  # with the user's names for files, not those of copies
    identity = _identity(notebook, stated, folder)
    names = {str(path): name for name, path in places.items()}
    # A notebook may fall back on simulated data where the data set that it names is not to be had.
    absent = {name for name in hashes if name in datasets.NAMES and name not in datasets.available()}
    executed.metadata["vkbench"] = {
        "notebook": notebook.path.name,
        "mark": f"vkbench-report-{identity}",
        "finished": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "seconds": round(seconds, 1),
        "parameters": {name: repr(value) for name, value in settings.items()},
        "data": {names.get(name, name): value for name, value in hashes.items() if name not in absent},
        "recorded": recorded(executed),
        "versions": {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
    }
    if error:
        executed.metadata["show_code"] = True
    as_notebook, as_page = nbformat.writes(executed), page.render(executed, notebook.path.parent)
    if error:
        return Report({FAILED: as_notebook, TRACEBACK: as_page}, {}, error, seconds, identity)
    return Report(
        {**model, EXECUTED: as_notebook, HTML: as_page}, recorded(executed), None, seconds, identity
    )
