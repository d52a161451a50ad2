"""Interactive views for JupyterLab. With `interactive=False` each gives static figures, as reports need."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any

from .cells import running_cell

_HOMES = {
    "choose_data": "picker",
    "explore": "explorer",
    "sliders": "controls",
    "best_so_far": "interim",
    "verdict": "conclusion",
    "plain_errors": "refusals",
    "fold": "folding",
    "return_here": "scrolling",
    "save_model": "saving",
    "LiveFigure": "live",
}

__all__ = sorted(_HOMES)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Imports leave little garbage, but the collector would spend a quarter of their time looking for it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this moves what is new to the oldest generation without looking at it
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        # The browser can then load plotly.js while Python is busy with the imports.
        if running_cell():
            import_module(f"{__name__}.library").send_library()
        home = f"{__name__}.{_HOMES[name]}"
        with nullcontext() if home in sys.modules else _without_collecting():
            return getattr(import_module(home), name)
    if name == "thresholds":
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
