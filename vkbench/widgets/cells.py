"""The notebook cell that is running, and what is to happen when it ends or runs again."""

from collections.abc import Callable
from typing import Any, NamedTuple

from IPython import get_ipython


class Cell(NamedTuple):
    id: str
    run: str  # differs each time that the cell runs


def running_cell() -> Cell | None:
    """The notebook cell that a browser is running now, if any."""
    request = getattr(get_ipython(), "parent_header", {})
    cell = request.get("metadata", {}).get("cellId")
    return None if cell is None else Cell(cell, request["header"]["msg_id"])


def on_rerun(action: Callable[[], None]) -> None:
    """Call `action` once, just before the notebook cell that is running now runs again."""
    if cell := running_cell():
        _once("pre_run_cell", action, lambda info: info.cell_id == cell.id)


def on_end(action: Callable[[], None]) -> None:
    """Call `action` when the notebook cell that is running now ends, even by an error."""
    if running_cell():
        _once("post_run_cell", action, lambda _: True)


def _once(event: str, action: Callable[[], None], is_due: Callable[[Any], bool]) -> None:
    events = get_ipython().events  # type: ignore[union-attr]

    def listener(details: Any) -> None:
        if is_due(details):
            events.unregister(event, listener)
            action()

    events.register(event, listener)
