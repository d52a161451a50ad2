"""From a path or a DataFrame to a Table. The format goes by the suffix; an unknown one means text."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..checks import one_of, whole_number
from . import arrays, packed, sheets, suffixes
from .labview import is_labview, labview_table
from .lines import Text
from .table import Table
from .text import text_table

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def load_table(
    source: Source,
    wanted: Sequence[str] = (),
    *,
    sheet: str | int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int = 0,
) -> Table:
    if isinstance(source, pd.DataFrame):
        return _frame_table(source, "DataFrame", decimal)
    path = _checked_path(source)
    suffix = path.suffix.lower()
    whole_number("skip", skip)
    if decimal is not None:
        one_of("decimal mark", decimal, (".", ","))
    if suffix in suffixes.SHEETS:
        return sheets.sheet_table(path, wanted, sheet, decimal, skip)
    if sheet is not None:
        raise ValueError(f"sheet= is for spreadsheets, and {path.name} is not one.")
    if suffix in suffixes.ARRAYS:
        return arrays.array_table(path)
    if suffix == ".parquet":
        return _frame_table(_parquet_frame(path), path.name, decimal)
    if separator is not None and not (
        isinstance(separator, str)
        and len(separator) == 1
        and separator.isascii()
        and separator not in '"\r\n'
    ):
        raise ValueError(f"separator must be one character, such as ';' or ' ', not {separator!r}.")
    try:
        codecs.lookup(encoding or "utf-8")
    except (LookupError, TypeError):
        raise ValueError(f"Unknown encoding {encoding!r}. Use a name such as 'utf-8' or 'cp1251'.") from None
    content = packed.unpacked_text(path) if suffix in suffixes.PACKED else path
    text = Text(path.name, content, encoding)
    if is_labview(text, skip):
        return labview_table(text, wanted, decimal)
    return text_table(text, wanted, separator, decimal, skip)


def _checked_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"Expected a path or a DataFrame, not {type(source).__name__}. For arrays, use vk.Data(u, y)."
        )
    path = Path(os.path.expanduser(source))
    if not os.path.isfile(path):
        problem = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise ValueError(f"{path} {problem}.")
    if not os.access(path, os.R_OK):
        raise ValueError(f"There is no permission to read {path}.")
    if path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty.")
    packed.check_size(path, path.stat().st_size)
    return path


def _parquet_frame(path: Path) -> pd.DataFrame:
    try:
        from pyarrow import parquet
    except ImportError:
        raise ValueError(f"Reading {path.name} needs pyarrow: pip install pyarrow") from None
    with packed.opening(path), parquet.ParquetFile(path) as file:
        packed.check_size(path, 8 * file.metadata.num_rows * file.metadata.num_columns)
        return file.read(use_pandas_metadata=True).to_pandas()


def _frame_table(frame: pd.DataFrame, source: str, decimal: str | None) -> Table:
    if frame.empty:
        raise ValueError("The DataFrame is empty." if source == "DataFrame" else f"{source} is empty.")
    names = [".".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    names = [""] * len(names) if list(frame.columns) == list(range(len(names))) else names
    columns = [frame.iloc[:, k] for k in range(frame.shape[1])]
    index = frame.index.to_timestamp() if isinstance(frame.index, pd.PeriodIndex) else frame.index
    if (index.name is not None or index.dtype.kind in "mM") and str(index.name) not in names:
        names.append("index" if index.name is None else str(index.name))
        columns.append(index.to_series())
    columns = [column.reset_index(drop=True).infer_objects() for column in columns]
    row_numbers = pd.Series(index) if index.dtype.kind in "iu" else None
    return Table(source, names, columns, decimal=decimal, row_numbers=row_numbers)
