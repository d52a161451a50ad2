"""Figures of merit that a notebook publishes, for a batch to compare."""

from numbers import Integral, Real
from typing import Any

# No front end draws this type, so the output is saved with the notebook and stays invisible.
MIME_TYPE = "application/vnd.vkbench.record+json"


def record(**values: Any) -> None:
    """Publish numbers or text at the foot of a report, and as columns of a batch's table.

    Parameters
    ----------
    **values : number or str
        By the name of their column.

    Returns
    -------
    None
        Nothing shows in the notebook, and outside a notebook nothing happens.

    Examples
    --------
    >>> vk.report.record(test_rmse=0.03, structure="wiener")
    """
    from IPython import get_ipython
    from IPython.display import display

    if get_ipython() is not None:
        # Pairs, because saving a notebook sorts the keys of a dictionary.
        pairs = [[name, _plain(value)] for name, value in values.items()]
        display({MIME_TYPE: {"values": pairs}}, raw=True)


def recorded(executed: Any) -> dict[str, Any]:
    """What an executed notebook recorded, in order. The last value under a name wins."""
    outputs = [output.get("data", {}) for cell in executed.cells for output in cell.get("outputs", [])]
    return {name: value for data in outputs if MIME_TYPE in data for name, value in data[MIME_TYPE]["values"]}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real) and abs(float(value)) < float("inf"):
        return float(value)
    return str(value)
