"""Measured signals, in the user's units."""

from .data import Data, column_of, one_output, periods_differ, require_data
from .records import Record, as_columns, unbroken_rows

__all__ = [
    "Data",
    "Record",
    "as_columns",
    "column_of",
    "one_output",
    "periods_differ",
    "require_data",
    "unbroken_rows",
]
