"""Details that stay out of the way until the reader opens them, in JupyterLab and in reports alike."""

import html
from typing import Any

from IPython.display import HTML, display


def fold(summary: str, content: Any) -> None:
    """Show `summary`, which opens to `content` on a click.

    Parameters
    ----------
    summary : str
    content : text, or anything that a notebook shows as HTML, such as a model or a table

    Returns
    -------
    None

    Examples
    --------
    >>> vk.widgets.fold("The settings", "size = 8")
    <IPython.core.display.HTML object>
    """
    if hasattr(content, "_repr_html_"):
        inside = content._repr_html_()
    else:
        inside = f'<pre style="user-select: all">{html.escape(str(content))}</pre>'
    opener = f'<summary style="cursor: pointer">{html.escape(summary)}</summary>'
    display(HTML(f'<details class="tex2jax_ignore mathjax_ignore">{opener}{inside}</details>'))
