"""The table that `vkbench simulate` writes."""

import csv
from typing import TextIO

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from ..files import Inputs
from ..writing import spreadsheet_cell

Columns = list[tuple[str, np.ndarray]]

_ROWS_AT_ONCE = 10_000  # as Python objects, which take four times the memory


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
    """With an empty cell for NaN. pandas writes the same text, but takes a third longer."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(spreadsheet_cell(title) for title, _ in columns)
    for start in range(0, len(columns[0][1]), _ROWS_AT_ONCE):
        parts = (values[start : start + _ROWS_AT_ONCE] for _, values in columns)
        writer.writerows(
            zip(*(np.where(np.isnan(part), "", part.astype(object)) for part in parts), strict=True)
        )
