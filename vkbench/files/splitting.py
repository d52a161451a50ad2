"""Training and held-out data from whatever a notebook is given. Only a file needs the readers, and so pandas."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import datasets
from ..checks import as_list, one_of, positive_number
from ..data import Data
from ..names import matching

if TYPE_CHECKING:
    from .sources import Source
    from .table import Key


def training_and_test(
    data: Source | Sequence[Source] | Data, *, holdout: float = 0.2, **read_options: Any
) -> tuple[Data, Data]:
    """Training and held-out data from a data set's name, one or more files, a DataFrame or a Data.

    Parameters
    ----------
    data : name, path, list of paths, DataFrame or Data
        A data set has its official split.
    holdout : float
        For anything else, the share at the end of each record that is held out.
    **read_options
        The arguments of `read`. None or an empty one counts as not given, as suits the parameters of a notebook.

    Returns
    -------
    train, test : Data

    Examples
    --------
    >>> np.savez("run.npz", u=np.sin(np.arange(100)), y=np.cos(np.arange(100)))
    >>> train, test = vk.files.training_and_test("run.npz", holdout=0.25)
    >>> len(train), len(test)
    (75, 25)
    """
    if not positive_number("holdout", holdout) < 1:
        raise ValueError(f"holdout must lie between 0 and 1, not {holdout!r}.")
    given = {
        name: value
        for name, value in read_options.items()
        if not (value is None or (isinstance(value, str | list | tuple) and not value))
    }
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if (
        isinstance(data, str)
        and data not in datasets.NAMES
        and not (set(data) & set("./\\") or os.path.exists(data))
    ):
        one_of("data set or file", data, datasets.NAMES)
    if isinstance(data, Data):
        train, test = data.split(1 - holdout)
    elif isinstance(data, str) and data in datasets.NAMES:
        train, test = datasets.load(data)
    else:
        from .reading import read

        return read(data, **given).split(1 - holdout)
    if not given:
        return train, test
    inputs = as_list(given.pop("inputs", None)) or train.input_names
    outputs = as_list(given.pop("output", None)) or train.output_names
    if given:
        from .signals import Options

        if Options.checked(given, also=("inputs", "output", "holdout")) != Options():
            raise ValueError(f"{train.label} is no file, so these options do not apply: {', '.join(given)}.")
    ins, outs = _columns(inputs, train.input_names), _columns(outputs, train.output_names)
    return train.with_inputs(ins).with_outputs(outs), test.with_inputs(ins).with_outputs(outs)


def _columns(keys: Sequence[Key], names: Sequence[str]) -> list[Key]:
    """The keys, with names matched as in a file, and with the digits of a command line as numbers."""
    columns: list[Key] = []
    for key in keys:
        found = matching(key, names) if isinstance(key, str) else []
        columns.append(found[0] if len(found) == 1 else int(key) if str(key).isdecimal() else key)
    return columns
