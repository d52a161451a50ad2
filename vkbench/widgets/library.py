"""plotly.js and the styles, which go to the page once for all figures."""

from functools import cache
from pathlib import Path

import anywidget
import traitlets
from plotly.offline import get_plotlyjs

_FOLDER = Path(__file__).parent


class _Library(anywidget.AnyWidget):
    _esm = (_FOLDER / "library.js").read_text(encoding="utf-8")
    _css = (_FOLDER / "widgets.css").read_text(encoding="utf-8")
    script = traitlets.Bytes().tag(sync=True)


@cache
def _library() -> _Library:
    return _Library(script=get_plotlyjs().encode())


def send_library() -> None:
    """As a widget that is never shown."""
    if _library().comm is None:  # after Widget.close_all()
        _library.cache_clear()
        _library()
