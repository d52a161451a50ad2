"""`plain_errors`: a refusal as a message, where a notebook would bury it under a traceback."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

_LETTERS = 100  # a line; JupyterLab would break a longer one in mid-word


@contextmanager
def plain_errors() -> Iterator[None]:
    """Within this block, a notebook shows a ValueError as its message alone, and still stops.

    Returns
    -------
    context manager

    Examples
    --------
    >>> with vk.widgets.plain_errors():
    ...     model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    """
    try:
        yield
    except ValueError as error:
        lines = textwrap.wrap(str(error), _LETTERS, break_on_hyphens=False, break_long_words=False)
        error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]  # IPython's hook
        raise
