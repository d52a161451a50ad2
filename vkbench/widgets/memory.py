"""What a user has set in a widget, kept in a file beside the notebook so that it outlives the kernel."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..writing import write_text
from .cells import running_cell

FOLDER = ".vkbench"

_made: Counter[tuple[str, str]] = Counter()  # by cell run and kind: a cell may hold several widgets


class Memory:
    """The changes that the user made to the `arguments` of one widget in the running cell.

    `values` are the arguments with the changes from earlier runs. An argument that has been edited in the
    notebook since then wins over its change, and editing the one named `subject` drops all the changes.
    Outside a notebook nothing is kept.
    """

    def __init__(self, kind: str, arguments: Mapping[str, Any], subject: str = "") -> None:
        self._arguments = {name: repr(value) for name, value in arguments.items() if value is not None}
        self._path = _path(kind)
        earlier, changes = _read(self._path)
        edited = {
            name for name in {*earlier, *self._arguments} if earlier.get(name) != self._arguments.get(name)
        }
        self.edited = edited if earlier else set()
        self.changes = {} if subject in edited else {k: v for k, v in changes.items() if k not in edited}
        self.values = {**arguments, **self.changes}
        self._written = changes
        if changes:
            self._write(self.changes)

    def keep(self, values: Mapping[str, Any]) -> None:
        """Remember `values`. Those that differ from the arguments must be plain enough for JSON."""
        changes = {
            name: values.get(name)
            for name in {*values, *self._arguments}
            if repr(values.get(name)) != self._arguments.get(name, "None")
        }
        if changes != self._written:
            self._write(changes)

    def _write(self, changes: dict[str, Any]) -> None:
        if self._path is not None:
            self._path.parent.mkdir(exist_ok=True)
            write_text(self._path, json.dumps([self._arguments, changes], default=str))
        self._written = changes


def _path(kind: str) -> Path | None:
    cell = running_cell()
    if cell is None:
        return None
    _made[cell.run, kind] += 1
    notebook = Path(os.environ.get("JPY_SESSION_NAME", "notebook")).absolute()
    ending = f".{kind}-{hashlib.sha256(f'{cell.id} {_made[cell.run, kind]}'.encode()).hexdigest()[:12]}.json"
    path = notebook.parent / FOLDER / f"{notebook.name}{ending}"
    # A notebook that has been renamed takes over what was kept under its old name.
    for other in path.parent.glob(f"*{ending}"):
        if not path.exists() and not (notebook.parent / other.name.removesuffix(ending)).exists():
            other.rename(path)
    return path


def _read(path: Path | None) -> tuple[dict[str, str], dict[str, Any]]:
    if path is None or not path.exists():
        return {}, {}
    try:
        arguments, changes = json.loads(path.read_text(encoding="utf-8"))
        return dict(arguments), dict(changes)
    except (ValueError, TypeError):
        raise ValueError(f"{path} holds a widget's settings, but is damaged. Delete it.") from None
