"""JupyterLab on the user's own copies of the shipped notebooks."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from .. import writing
from ..report.notebooks import SHIPPED_FOLDER, shipped_name, shipped_notebooks


def copy_notebooks(folder: Path) -> list[Path]:
    """Bring `folder` up to date with the shipped notebooks. Returns the edited ones, which are left alone."""
    ledger = folder / ".copied.json"
    copied = json.loads(ledger.read_text(encoding="utf-8")) if ledger.exists() else {}
    edited = []
    for name, source in shipped_notebooks().items():
        target, shipped = folder / source.relative_to(SHIPPED_FOLDER), _hash(source)
        present = _hash(target) if target.exists() else None
        if present not in (None, shipped, copied.get(name)):
            edited.append(target)
            continue
        if present != shipped:
            target.parent.mkdir(parents=True, exist_ok=True)
            with writing.replacing(target) as temporary:
                temporary.write_bytes(source.read_bytes())
        copied[name] = shipped
    writing.write_text(ledger, json.dumps(copied, indent=1))
    return edited


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def own_copy(name: str, folder: Path) -> Path:
    """The notebook that a name means: a file of the user's, or else their copy of a shipped one."""
    if name.endswith(".ipynb") and writing.user_path(name).is_file():
        return writing.user_path(name)
    return folder / f"{shipped_name(name)}.ipynb"


def launch(notebook: Path, folder: Path, jupyter_options: Sequence[str] = ()) -> None:
    """Run JupyterLab until it is stopped. Its token and localhost binding stay as Jupyter sets them."""
    from jupyterlab.labapp import LabApp

    notebook = Path(os.path.abspath(notebook))
    # The working folder if possible, so that the file browser shows the user's data.
    roots = [Path.cwd(), Path(os.path.abspath(folder)), notebook.parent]
    root = next(root for root in roots if notebook.is_relative_to(root))
    address = f"/lab/tree/{quote(notebook.relative_to(root).as_posix())}"
    LabApp.launch_instance(
        argv=[f"--ServerApp.root_dir={root}", f"--LabApp.default_url={address}", *jupyter_options]
    )
