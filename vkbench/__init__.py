"""Nonlinear system identification with Volterra series on orthonormal bases."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that `import vkbench` and `vkbench --help` stay instant.
_HOMES = {
    "Data": "data",
    "Kautz": "systems.bases",
    "Laguerre": "systems.bases",
    "GOBF": "systems.bases",
    "Model": "model",
    "ExtrapolationWarning": "model",
    "fit": "fitting",
    "surface": "searching.surfaces",
    "search": "searching",
    "Search": "searching",
    "identify": "identification",
    "compare": "comparing",
    "read": "files",
    "load_model": "model",
    "dependence": "entropy",
    "select_inputs": "entropy",
}
_SUBMODULES = (
    "analysis",
    "course",
    "datasets",
    "entropy",
    "figures",
    "files",
    "plants",
    "report",
    "searching",
    "signals",
    "thesis",
    "widgets",
)

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
