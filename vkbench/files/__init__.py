"""Users' own files: delimited text, spreadsheets, the binary formats of instruments, and DataFrames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .splitting import training_and_test
from .suffixes import SUFFIXES

if TYPE_CHECKING:
    from .reading import Inputs, Preview, preview, read, read_inputs

__all__ = ["SUFFIXES", "Inputs", "Preview", "preview", "read", "read_inputs", "training_and_test"]


def __getattr__(name: str) -> Any:
    """The readers load on first use, since pandas takes a quarter of a second."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.reading"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
