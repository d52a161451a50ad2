"""How a caller stops a fit between two evaluations, wherever it was started from."""

from collections.abc import Callable
from contextvars import ContextVar

# Each thread has its own. It raises to stop.
checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)
