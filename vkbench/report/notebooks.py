"""Finding a notebook, and checking parameters against those it declares."""

from __future__ import annotations

import ast
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..writing import user_path
from .values import plain

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the notebooks inside the package, and a clone beside it.
SHIPPED_FOLDER = (
    _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent / "notebooks"
)


def shipped_notebooks() -> dict[str, Path]:
    """The notebooks that come with vkbench, by short name: ``explorer``, ``course/1-bases``, ...

    Returns
    -------
    dict
        The path of each.

    Examples
    --------
    >>> vk.report.shipped_notebooks()["identify"].name
    'identify.ipynb'
    """
    paths = [*sorted(SHIPPED_FOLDER.glob("*.ipynb")), *sorted(SHIPPED_FOLDER.glob("[!.]*/*.ipynb"))]
    return {path.relative_to(SHIPPED_FOLDER).with_suffix("").as_posix(): path for path in paths}


def shipped_name(name: str) -> str:
    """The full short name. A lesson also answers to its file's name and to ``course/3``."""
    from ..checks import one_of

    names = shipped_notebooks()
    name = name.removesuffix(".ipynb")
    found = [full for full in names if name in (Path(full).name, full.partition("-")[0])]
    return found[0] if len(found) == 1 else one_of("notebook", name, names)


def find_notebook(name: str | os.PathLike[str], folder: Path = Path()) -> Notebook:
    """A notebook to run as a report.

    Parameters
    ----------
    name : str or path
        A path that ends in .ipynb, or a shipped notebook's short name.
    folder : Path
        Where a relative path starts.

    Returns
    -------
    Notebook
        With `path`, `content` and `defaults()`.

    Examples
    --------
    >>> vk.report.find_notebook("identify").defaults()["data"]
    'simulated-drive'
    """
    name = os.fspath(name)
    path = folder / user_path(name) if name.endswith(".ipynb") else shipped_notebooks()[shipped_name(name)]
    if not path.is_file():
        raise ValueError(f"There is no notebook at {path}. Shipped ones go by short name, without .ipynb.")
    return Notebook(path.absolute(), path.read_bytes())


@dataclass(frozen=True)
class Notebook:
    """A notebook as it was when read, so that later edits do not reach a batch that is under way."""

    path: Path
    content: bytes

    @property
    def is_shipped(self) -> bool:
        return self.path.is_relative_to(SHIPPED_FOLDER)

    def defaults(self) -> dict[str, Any]:
        """The names assigned in the cell tagged ``parameters``. A computed value is given as its source."""
        try:
            cells = json.loads(self.content)["cells"]
            tagged = [cell["source"] for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
            lines = "".join(tagged[0]).splitlines() if tagged else []
            statements = ast.parse("\n".join(line for line in lines if not line.startswith(("%", "!")))).body
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{self.path} is not a Jupyter notebook: {error}.") from None
        except SyntaxError as error:
            raise ValueError(f"The parameters cell of {self.path} is not Python: {error}.") from None
        found: dict[str, Any] = {}
        for statement in statements:
            if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                for target in targets:
                    found |= _assigned(target, statement.value)
        return found

    def checked(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """The parameters to inject. Papermill itself lets a misspelt one pass."""
        from ..checks import one_of

        defaults = self.defaults()
        if parameters and not defaults:
            raise ValueError(
                f"{self.path.name} takes no parameters, but got {', '.join(map(str, parameters))}. "
                "Assign them in a cell tagged 'parameters'."
            )
        for name in parameters:
            one_of("parameter", name, defaults)
        if parameters.get("interactive"):
            raise ValueError("A report cannot be interactive. For widgets, use `vkbench lab`.")
        parameters = {name: plain(f"the parameter {name}", value) for name, value in parameters.items()}
        return {**parameters, **({"interactive": False} if "interactive" in defaults else {})}


def _assigned(target: ast.expr, value: ast.expr) -> dict[str, Any]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        pairs = zip(target.elts, value.elts, strict=False)
        return {name: default for pair in pairs for name, default in _assigned(*pair).items()}
    if not isinstance(target, ast.Name):
        return {}
    try:
        return {target.id: ast.literal_eval(value)}
    except ValueError:
        return {target.id: ast.unparse(value)}
