"""Delimited text. The first rows give the layout; pandas reads the rest."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from .. import limits
from ..checks import warn
from . import cells
from .layout import Layout, find_layout
from .lines import Row, Text, find_separator, lines, opened, rows, without_comments, without_restarts
from .table import Table, either_way

HEAD_ROWS = 400
_FOOTER_ROWS = 100
_ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+Z?")
_ALIKE_ROWS = 10  # so many numbers in one format show that a shorter last one was cut
# Before 3.1, pandas gets the last digit of a long number wrong unless it is asked not to.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}


class NoNumbers(ValueError):
    """The text holds no table."""


def text_table(
    text: Text, wanted: Sequence[str], separator: str | None, decimal: str | None, skip: int
) -> Table:
    head = text.head(skip + HEAD_ROWS)
    if separator is None:
        separator = find_separator(head[skip:], decimal)
    top = [
        row
        for row in rows(head[skip:], separator, text.source, skip + 1)
        if row.used and not row.cells[0].startswith("sep=")
    ]
    layout = find_layout(top, wanted, spaced=separator == " ")
    if layout is None:
        raise NoNumbers(
            f"{text.source} has no columns of numbers in its first {HEAD_ROWS} {text.line_word}s. "
            "If they start later, pass skip=, the number of lines before the header."
        )
    if not layout.names and layout.width > max(limits.MAX_INPUTS + 2, len(head)) and len(head) < HEAD_ROWS:
        signals = [pd.Series(row.cells[: row.used]) for row in layout.samples]  # each runs along a line
        return Table(text.source, [""] * len(signals), signals, decimal=decimal, place="sample {}".format)
    preamble = head[: layout.samples[0].line - 1]

    @cache
    def body() -> str:
        whole = without_restarts(text.whole[sum(map(len, preamble)) :], preamble)
        return whole[: _end_of_samples(whole, separator, layout, text.source)]

    def samples() -> Iterator[Row]:
        return (
            row for row in rows(lines(body()), separator, text.source, len(preamble) + 1) if not row.comment
        )

    table = Table(text.source, [], [], layout.units, dict(layout.settings), note=layout.note)
    table.place = lambda row: (
        f"{text.line_word} {next(islice(samples(), row, None), layout.samples[-1]).line}"
    )
    if separator == "," and _has_split_decimals(top, layout):
        raise table.error(
            "there are twice as many values as names, so the commas may be decimal marks. "
            "Pass decimal=',' for one column, or skip= if the line above is no header.",
            row=0,
        )
    table.decimal = decimal or _find_decimal(layout, separator, table)
    # pandas reads a path on several cores, so it first gets the file itself. Whatever would have to be cut from
    # the text shows as an error, or as words among the numbers.
    frame = None
    if not isinstance(text.content, str) and _may_be_plain(text, preamble, separator, layout):
        padded = any(f"{separator} " in f"{separator}{row.text}" for row in layout.samples)
        with suppress(ValueError):
            frame = _frame(text.content, len(preamble), separator, samples, layout, table, padded)
    numeric = [k for k, kind in enumerate(layout.kinds) if k == 0 or kind == "number"]
    if frame is None or any(frame[k].dtype.kind == "O" for k in numeric):
        frame = _frame(without_comments(body()).encode(), 0, separator, samples, layout, table, padded=True)
    table.columns = [frame[k] for k in frame.columns[: layout.width]]
    table.names = [
        " ".join(name.split()) for name in (layout.names + [""] * layout.width)[: len(table.columns)]
    ]
    _set_settings_apart(table, layout)
    return table


def _may_be_plain(text: Text, preamble: list[str], separator: str, layout: Layout) -> bool:
    if any(line.count('"') % 2 for line in preamble):  # pandas would skip on to the closing quote
        return False
    if layout.kinds[0] != "number" and not _ISO_STAMP.fullmatch(layout.samples[0].cells[0]):
        return False
    ending = text.ending()
    return bool(ending) and _end_of_samples(ending, separator, layout, text.source) == len(ending)


def _frame(
    content: Path | bytes,
    skip: int,
    separator: str,
    samples: Callable[[], Iterator[Row]],
    layout: Layout,
    table: Table,
    padded: bool,
) -> pd.DataFrame:
    stamps = [k for k, cell in enumerate(layout.samples[0].cells) if _ISO_STAMP.fullmatch(cell)]

    def parse(width: int) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                io.BytesIO(content) if isinstance(content, bytes) else content,
                sep=r"\s+" if separator == " " else separator,
                decimal=table.decimal if table.decimal and table.decimal != separator else ".",
                header=None,
                names=range(width),
                skiprows=skip,
                skipinitialspace=padded,
                parse_dates=stamps,
                date_format="ISO8601" if stamps else None,
                compression=None,
                encoding_errors="replace",  # of the lines that are skipped
                **_EXACT,
            )

    try:
        frame = parse(max(len(row.cells) for row in layout.samples))
    except pd.errors.ParserError:
        try:
            return parse(_check_rows(samples(), layout, table))
        except pd.errors.ParserError as error:
            raise table.error(f"a quotation mark may be left open. {error}".strip()) from None
    # pandas pads a short row, which would put its values under the wrong names.
    if _has_extra_values(frame, layout) or (
        frame[len(layout.kinds) - 1].hasnans
        and (separator == " " or _count(separator, content, skip) != frame.size - len(frame))
    ):
        _check_rows(samples(), layout, table)
    return frame


def _count(sign: str, content: Path | bytes, skip: int) -> int:
    """How often an ASCII character occurs after the first `skip` lines."""
    with opened(content) as file:
        for _ in range(skip):
            file.readline()
        blocks = iter(lambda: file.read(1 << 18), b"")
        return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(sign))) for block in blocks)


def _set_settings_apart(table: Table, layout: Layout) -> None:
    """What stands beside the first rows only is no signal: a lone Ts, or an oscilloscope's settings."""
    for name, column in zip(table.names, table.columns, strict=True):
        lone = len(column) > 2 and pd.isna(column.iloc[1]) and column.last_valid_index() == 0
        if name and lone and column.dtype.kind == "f":
            table.constants[name] = column.iloc[0]
    if not layout.names and layout.kinds[0] == "empty" and table.kind(0) == "text":
        for k in range(next(k for k, kind in enumerate(layout.kinds) if kind != "empty")):
            table.columns[k] = pd.Series(np.nan, table.columns[k].index)


def _has_extra_values(frame: pd.DataFrame, layout: Layout) -> bool:
    return any(frame[k].count() for k in frame.columns[layout.width :])


def _has_split_decimals(top: list[Row], layout: Layout) -> bool:
    above = [row for row in top if row.line < layout.samples[0].line and not row.comment]
    halved = bool(above) and not layout.names and 2 * len(above[-1].cells) == len(layout.kinds)
    return halved and all(re.fullmatch(r"-?\d*", cell) for row in layout.samples for cell in row.cells)


def _find_decimal(layout: Layout, separator: str, table: Table) -> str | None:
    columns = [
        [row.cells[k] for row in layout.samples[:: len(layout.samples) // 50 + 1] if k < len(row.cells)]
        for k, kind in enumerate(layout.kinds)
        if kind == "number"
    ]
    shown = cells.decimal_marks({cell for column in columns for cell in column})
    if shown or separator == ",":
        return shown.pop() if len(shown) == 1 else None
    for column in columns:
        grouped = [cell for cell in column if re.search("[.,]", cell) and cells.kind(cell) == "number"]
        if grouped and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):  # such as 987 beside 1.012
            raise table.error(either_way(grouped[0]))
    only_commas = {mark for column in columns for cell in column for mark in ".," if mark in cell} == {","}
    return "," if only_commas and separator == ";" else None


def _end_of_samples(body: str, separator: str, layout: Layout, source: str) -> int:
    """Where closing remarks, totals, or a last line that was cut off while being written begin."""
    end = len(body)
    for _ in range(_FOOTER_ROWS):
        start = body.rfind("\n", 0, end - 1) + 1
        line = body[start:end]
        for row in rows([line], separator, source):
            labelled = cells.kind(row.cells[0]) == "text" and layout.kinds[0] != "text"
            cut_off = not line.endswith("\n") and (
                len(row.cells) < len(layout.kinds) or _ends_in_cut_number(body, separator, source)
            )
            remark = not any(map(cells.is_value, row.cells)) and "missing" not in map(cells.kind, row.cells)
            if not (row.comment or labelled or cut_off or remark):
                return len(body) if body[end:].isspace() else end
        if start == 0:
            break
        end = start
    return end


def _ends_in_cut_number(body: str, separator: str, source: str) -> bool:
    """Whether the last number is shorter than the format of those above it allows."""
    ending = body[-10_000:].split("\n")[-5 * _ALIKE_ROWS :]
    *above, last = (row.cells[-1].lstrip("+-") for row in rows(ending, separator, source))
    above = [cell for cell in above[1:] if cells.kind(cell) == "number"]
    if len(above) < _ALIKE_ROWS or not last[:1].isdecimal():
        return False
    if all(map(str.isdecimal, above)):
        cut = len(last) < min(map(len, above))
    else:
        # What follows the whole part: the decimals and the exponent.
        lengths, own = {len(cell.lstrip("0123456789")) for cell in above}, len(last.lstrip("0123456789"))
        cut = own < min(lengths) and (len(lengths) == 1 or own <= 1)
    if cut:
        warn(f"{source}: the last line is left out, as its last number looks cut short.")
    return cut


def _check_rows(samples: Iterator[Row], layout: Layout, table: Table) -> int:
    """Refuse a row with too few or too many values. Returns the most cells in a row, empty ones included."""
    needed = max(k + 1 for k, kind in enumerate(layout.kinds) if kind in ("number", "time"))
    widest = 0
    for number, row in enumerate(samples):
        widest = max(widest, len(row.cells))
        if row.used and (len(row.cells) < needed or any(row.cells[layout.width :])):
            count, expected = (row.used, needed) if len(row.cells) < needed else (row.used, layout.width)
            raise table.error(
                f"there are {count} values where other rows have {expected}: {str(row.cells)[:80]}. "
                "Correct the row, or pass separator= if the file was split wrongly.",
                row=number,
            )
    return widest
