"""The table that `vkbench simulate` writes."""

from typing import TextIO

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from ..files import Inputs
from ..writing import rows_of, write_table

Columns = list[tuple[str, np.ndarray]]


def simulation_columns(
    inputs: Inputs, measured: Data | None, names: tuple[str, ...], results: dict[str, list[Array]]
) -> Columns:
    """`results` has each record's values for the outputs in `names`, by the kind of result."""
    lengths = [len(u) for u in inputs.records]
    columns: Columns = [("record", np.repeat(np.arange(len(lengths)), lengths))] if len(lengths) > 1 else []
    times = inputs.times or [np.arange(length) for length in lengths]
    columns.append(("time" if inputs.times else "sample", np.concatenate(times)))
    columns += zip(inputs.names, np.concatenate(inputs.records).T, strict=True)
    if measured:
        columns += zip(measured.output_names, as_columns(measured.y).T, strict=True)
    for kind, records in results.items():
        columns += zip(
            [f"{name} ({kind})" for name in names], as_columns(np.concatenate(records)).T, strict=True
        )
    return columns


def write_csv(columns: Columns, file: TextIO) -> None:
    names, values = zip(*columns, strict=True)
    write_table(file, names, rows_of(values))
