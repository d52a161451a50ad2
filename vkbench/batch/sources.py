"""The code that a run depends on besides its notebook: the user's own modules, and vkbench itself."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ..report import Notebook

_PACKAGE = Path(__file__).parents[1]


def local_modules(notebook: Notebook, folder: Path) -> dict[str, bytes]:
    """The Python files in `folder` or beside the notebook that it names, directly or through one another."""
    homes = [folder] if notebook.is_shipped else [folder, notebook.path.parent]
    found: dict[str, bytes] = {}
    waiting = [notebook.content]
    while waiting:
        text = waiting.pop().decode(errors="replace").replace("\\n", "\n")
        # Any word may be a module, as in `%run helper.py`. A folder must be imported, or it may be the data's.
        words, imported = set(re.findall(r"\w+", text)), set(re.findall(r"(?:import|from) +(\w+)", text))
        for home in homes:
            packages = [home / name for name in imported - {_PACKAGE.name} if (home / name).is_dir()]
            paths = [path for path in home.glob("*.py") if path.stem in words]
            for path in paths + [path for package in packages for path in package.rglob("*.py")]:
                if (name := path.relative_to(home).as_posix()) not in found:
                    found[name] = path.read_bytes()
                    waiting.append(found[name])
    return dict(sorted(found.items()))


@cache
def build() -> str:
    """The version with a hash of the source, as the commits between two releases share one number."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"vkbench {version('vkbench')} ({digest.hexdigest()[:8]})"
