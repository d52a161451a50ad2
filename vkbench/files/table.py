"""The columns of one file, whatever its format, and how users point at them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..checks import Array, warn
from ..names import matching
from . import cells

Key = str | int

_MOST_MARKS = 10  # more words than this do not all mark lost values


@dataclass
class Table:
    """Columns may differ in length, as the variables of a MAT file do. A nameless one has the name ""."""

    source: str
    names: list[str]
    columns: list[pd.Series]
    units: list[str] = field(default_factory=list)
    constants: dict[str, float] = field(default_factory=dict)
    decimal: str | None = None  # None where the file has not shown its decimal mark
    place: Callable[[int], str] = "row {}".format  # where a row is, in the terms of the file
    note: str = ""  # why an expected column may be absent
    nesting: str = "."  # what stands between the name of a struct or group and those in it
    row_numbers: pd.Series | None = None  # where the rows keep their numbers from a longer table
    origins: dict[int, np.ndarray] = field(
        default_factory=dict
    )  # the file's rows, for a column with only some

    def append(self, name: str, column: pd.Series, unit: str = "", origin: np.ndarray | None = None) -> None:
        if origin is not None:
            self.origins[len(self.names)] = origin
        self.units += [""] * (len(self.names) - len(self.units)) + [unit]
        self.names.append(name)
        self.columns.append(column)

    def origin(self, index: int | None, rows: Any) -> Any:
        """Where these rows of a column are among those of the file."""
        return self.origins[index][rows] if index in self.origins else rows

    def label(self, index: int) -> str:
        return f"column {self.names[index]!r}" if self.names[index] else f"column {index}"

    def error(self, problem: str, index: int | None = None, row: int | None = None) -> ValueError:
        where = [self.source]
        where += [] if row is None else [self.place(int(self.origin(index, row)))]
        where += [] if index is None else [self.label(index)]
        return ValueError(f"{', '.join(where)}: {problem}")

    def warn(self, doubt: str, index: int | None = None) -> None:
        warn(str(self.error(doubt, index)))

    def leaf(self, name: str) -> str:
        """A name without the structs that hold it."""
        return name.rpartition(self.nesting)[2]

    def nearest(self, index: int, names: Sequence[str]) -> list[str]:
        """Those of `names` in the innermost struct around a column that has any, or else all."""
        own = re.sub(r"\[\d+\]$", "", self.names[index]) + self.nesting
        homes = {name: name.removesuffix(self.leaf(name)) for name in names}
        inmost = max((home for home in homes.values() if own.startswith(home)), key=len, default=None)
        return [name for name in names if inmost in (None, homes[name])]

    def only_rows(self, kept: NDArray[np.bool_]) -> Table:
        """The same table with some rows. Errors still name their places in the file."""
        rows = np.flatnonzero(kept)

        def thinned(column: pd.Series) -> pd.Series:
            return column.iloc[rows].reset_index(drop=True) if len(column) == len(kept) else column

        return replace(
            self,
            columns=list(map(thinned, self.columns)),
            row_numbers=None if self.row_numbers is None else thinned(self.row_numbers),
            origins=self.origins
            | {k: self.origin(k, rows) for k, it in enumerate(self.columns) if len(it) == len(kept)},
        )

    def listing(self, most: int = 40) -> str:
        shown = [
            f"{k} {name!r}" if name else f"{k} (starts with {column.iloc[0]})"
            for k, (name, column) in enumerate(zip(self.names[:most], self.columns, strict=False))
        ]
        more = f" and {len(self.names) - most} more" if len(self.names) > most else ""
        return f"The columns are: {', '.join(shown)}{more}. {self.note}".strip()

    def find(self, key: Key) -> list[int]:
        """The column with this name or number, or all columns of the matrix or struct with this name."""
        if isinstance(key, str) and key.strip():
            found = matching(key, self.names, self.nesting)
            matrices = [re.sub(r"(?<=\S)\[\d+\]$", "", name) for name in self.names]
            whole = matching(key, matrices, self.nesting)
            if len({matrices[k] for k in whole}) == 1 and not set(whole) & set(found):
                return whole
            if len(found or whole) > 1:
                raise self.error(f"several columns match {key!r}. Give its number. {self.listing()}")
            structs = [name.rpartition(self.nesting)[0] for name in self.names]
            inside = matching(key, structs, self.nesting)
            if found or len({structs[k] for k in inside}) == 1:
                return found or inside
            if not key.strip().isdecimal():
                nearest = get_close_matches(key, self.names, n=1)
                hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
                raise self.error(f"there is no column {key!r}.{hint} {self.listing()}")
        elif isinstance(key, bool) or not isinstance(key, Integral):
            raise self.error(f"give a column by its name or number, not {key!r}. {self.listing()}")
        index = int(key)
        if not 0 <= index < len(self.names):
            raise self.error(f"there is no column {index}; they count from 0. {self.listing()}")
        if str(index) in self.names and self.names[index] != str(index):
            raise self.error(f"{index} is the number of one column and the name of another. Pass '{index}'.")
        return [index]

    def kind(self, index: int) -> cells.Kind:
        """What most of a column holds."""
        column = self.columns[index]
        if column.dtype.kind in "mM":
            return "time"
        if column.dtype.kind in "biufc":
            return "number" if (len(column) and pd.notna(column.iloc[0])) or column.count() else "empty"
        sample = column.iloc[:20].dropna()
        sample = sample if len(sample) else column.dropna().iloc[:20]
        kinds = [cells.kind(str(cell).strip()) for cell in sample]
        return max(kinds, key=kinds.count, default="empty")

    def holds_states(self, index: int) -> bool:
        """Whether it has both words of a pair such as on and off."""
        return (
            self.kind(index) == "text"
            and len(set(cells.states(self.columns[index].dropna().unique()).values())) == 2
        )

    def numbers(self, index: int, missing: Sequence[float | str] | None = None) -> Array:
        """A column as floats, with NaN for what is missing. None is for times, which have no marks of that."""
        column = self.columns[index]
        if column.dtype.kind == "c":
            advice = "Store its real and imaginary parts, or its magnitude, as signals of their own."
            raise self.error(f"it is complex. {advice}", index)
        if self.kind(index) == "time":
            raise self.error(f"it holds times, not a signal. {self.listing()}", index)
        if column.dtype.kind in "biuf":
            values = column.astype(float).to_numpy()
        else:
            values = self._numbers_in_text(index, None if missing is None else list(map(str, missing)))
        marks = [cells.number(str(mark), ".") for mark in missing or () if cells.kind(str(mark)) == "number"]
        if marks:
            with np.errstate(over="ignore"):  # a logger in single precision has rounded its mark
                values = np.where(np.isin(values, [*marks, *np.array(marks, np.float32)]), np.nan, values)
        if column.dtype.kind not in "biu" and np.isinf(values).any():
            raise self.error("the value is infinite.", index, np.isinf(values).argmax().item())
        if np.isnan(values[:1]).any() and np.isnan(values).all():
            raise self.error(f"it holds no numbers. {self.listing()}", index)
        return values

    def _numbers_in_text(self, index: int, missing: list[str] | None) -> Array:
        codes, distinct = pd.factorize(self.columns[index].astype(object))
        values = np.full(len(distinct) + 1, np.nan)  # the code of an empty cell is -1
        states, texts = cells.states(distinct, missing or ()), {}
        for code, cell in enumerate(distinct):
            if isinstance(cell, int | float):  # pandas reads a long file in parts, some of them as numbers
                values[code] = cell
            elif (text := str(cell).strip()) in states:
                values[code] = states[text]
            elif text not in (missing or ()):
                texts[code] = text
        shown = cells.decimal_marks(texts.values())
        decimal = self.decimal or ("," if shown == {","} else ".")
        problems = {}
        for code, text in texts.items():
            if self.decimal is None and not shown and cells.reads_either_way(text, ","):
                raise self.error(either_way(text), index, np.argmax(codes == code).item())
            try:
                values[code] = cells.number(text, decimal)
            except ValueError:
                problems[code] = text
        if not problems:
            return values[codes]
        code, word = min(problems.items(), key=lambda problem: cells.is_state(problem[1]))
        if cells.kind(word) == "number":
            advice = "Correct it." if decimal in shown else f"Pass decimal={cells.other_mark(decimal)!r}."
            problem = f"{word!r} is not a number with the decimal mark {decimal!r}. {advice}"
        elif missing is None:
            problem = f"{word[:60]!r} is not a number. Correct it, or pass time=False."
        else:
            are_marks = len(problems) <= _MOST_MARKS and not np.isnan(values).all()
            problem = _not_a_number(word[:60], [*missing, *problems.values()] if are_marks else [])
        raise self.error(problem, index, np.argmax(codes == code).item())


def either_way(cell: str) -> str:
    return f"{cell!r} may have a decimal mark or a thousands separator. Pass decimal=',' or decimal='.'."


def _not_a_number(text: str, marks: list[str]) -> str:
    if re.fullmatch(r"\(?[\d.e+\- ]*\d[ij]\)?", text):
        return f"{text!r} is complex. Store the real and imaginary parts as signals of their own."
    if re.search(r"(?<![\w/])\d", text):
        return f"{text!r} is not a number. Write it as a plain one, without a unit or another sign."
    if not marks:
        return f"{text!r} is not a number, nor a state such as on or off. Write the words as numbers."
    option = marks if len(marks) > 1 else marks[0]
    return f"{text!r} is not a number. Correct it or, for lost values, pass missing={option!r}."
