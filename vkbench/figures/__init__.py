"""Results as plotly figures, one function a picture; widgets and reports both use them."""

from importlib import import_module
from typing import Any

# Each module lists its pictures in `__all__`.
_TOPICS = (
    "time_series",
    "poles",
    "optimisers",
    "structure",
    "blocks",
    "analyses",
    "dependence",
)


def __getattr__(name: str) -> Any:
    if name in _TOPICS:
        return import_module(f"{__name__}.{name}")
    for topic in () if name.startswith("_") else _TOPICS:
        module = import_module(f"{__name__}.{topic}")
        if name in module.__all__:
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for topic in _TOPICS for name in import_module(f"{__name__}.{topic}").__all__)
