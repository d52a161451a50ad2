"""Run All Cells leaves JupyterLab at a notebook's end. This brings the view back."""

from pathlib import Path

import anywidget
import traitlets
from IPython.display import display


class _Anchor(anywidget.AnyWidget):
    _esm = (Path(__file__).parent / "scrolling.js").read_text(encoding="utf-8")
    top = traitlets.Bool().tag(sync=True)


def return_here(*, top: bool = False, interactive: bool = True) -> None:
    """After Run All Cells, rest the view on this cell's output, unless the user scrolls first.

    Parameters
    ----------
    top : bool
        Rest on the notebook's start instead.
    interactive : bool
        If False, do nothing.

    Returns
    -------
    None

    Examples
    --------
    >>> vk.widgets.return_here(interactive=False)
    """
    if interactive:
        display(_Anchor(top=top, layout={"height": "0"}))
