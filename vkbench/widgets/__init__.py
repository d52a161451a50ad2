"""Interactive views for JupyterLab. With `interactive=False` each gives static figures, as reports need."""

from importlib import import_module
from typing import Any

_HOMES = {
    "choose_data": "picker",
    "explore": "explorer",
    "sliders": "controls",
    "verdict": "conclusion",
    "fold": "folding",
    "return_here": "scrolling",
    "save_model": "saving",
    "LiveFigure": "live",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name == "thresholds":
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
