"""Spreadsheets. A sheet is laid out like a CSV file, so it is read as one."""

import csv
import datetime
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..checks import one_of, whole_number
from .lines import Text
from .packed import check_zipped_size, opening
from .table import Table
from .text import HEAD_ROWS, NoNumbers, text_table

_DURATION = re.compile(r"PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")


def sheet_table(
    path: Path, wanted: Sequence[str], sheet: str | int | None, decimal: str | None, skip: int
) -> Table:
    import python_calamine as calamine

    with opening(path), path.open("rb") as file:
        check_zipped_size(path)
        book = calamine.load_workbook(file)
    pages = [it for it in book.sheets_metadata if it.typ == calamine.SheetTypeEnum.WorkSheet]
    every = [page.name for page in pages]
    titles = [page.name for page in pages if page.visible == calamine.SheetVisibleEnum.Visible]
    if isinstance(sheet, str) and (sheet in every or not sheet.isdecimal()):
        titles = [one_of("sheet", sheet, every)]
    elif sheet is not None:
        number = int(sheet) if isinstance(sheet, str) else whole_number("sheet", sheet)
        titles = every[number : number + 1] or [one_of("sheet", sheet, every)]
    tables, errors = {}, []
    for title in titles:
        with opening(path):
            page = book.get_sheet_by_name(title, load_merged_cells=False)
            rows = page.to_python(skip_empty_area=False, preserve_errors=True)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in _with_durations(rows))
        source = f"{path.name}, sheet {title!r}" if len(every) > 1 else path.name
        try:
            tables[title] = text_table(Text(source, text.getvalue()), wanted, ",", decimal, skip)
        except NoNumbers as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else ValueError(f"{path.name} has no visible sheet.")
    named = [
        table for table in tables.values() if len(tables) == 1 or (wanted and set(wanted) <= set(table.names))
    ]
    if len(named) != 1:
        raise ValueError(f"{path.name} has numbers on several sheets. Pass sheet=, one of {list(tables)}.")
    return named[0]


def _with_durations(rows: list[list[Any]]) -> list[list[Any]]:
    """From 24 hours on, a time comes as a date in the calendar's first years, or as text such as PT25H00M00S."""
    clocks = {k for row in rows[:HEAD_ROWS] for k, cell in enumerate(row) if isinstance(cell, datetime.time)}
    clocks |= {k for k, cell in enumerate(rows[-1] if rows else []) if _DURATION.fullmatch(str(cell))}
    for k in clocks:
        for row in rows:
            cell = row[k]
            if isinstance(cell, str) and (found := _DURATION.fullmatch(cell)):
                row[k] = ":".join(found.groups())
            elif isinstance(cell, datetime.date) and cell.year < 1910:
                # Excel counts a 29 February 1900 that never was, and on old Macs it counts from 1904.
                zero = "1899-12-31" if str(cell) < "1900-03" else "1899-12-30"
                row[k] = pd.Timestamp(cell) - pd.Timestamp("1904-01-01" if cell.year >= 1904 else zero)
    return rows


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return " ".join(str(getattr(cell, "value", cell)).split())  # an error such as #DIV/0! has a value
