"""`plain_errors`: a refusal as a message, where a notebook would bury it under a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def plain_errors() -> Iterator[None]:
    """Within this block, a notebook shows a ValueError or ImportError as its message alone, and still stops.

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
    except (ValueError, ImportError) as error:
        lines = [str(error)]
        error._render_traceback_ = lambda: lines  # type: ignore[union-attr]  # IPython's hook
        raise
