"""What the text of one cell means."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Literal

import pandas as pd

from ..names import SECONDS_IN, folded

Kind = Literal["empty", "missing", "number", "time", "text"]

MISSING = frozenset(
    {"", "nan", "-nan", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "none", "nat", "-", "--"}
)
COMMENT = r"(?:#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|#+[,;\t|])|%|//)"  # but no spreadsheet error
TRUTH = {"true": "1", "false": "0"}
_STATES = [
    dict.fromkeys(ones.split(), 1) | dict.fromkeys(zeros.split(), 0)
    for ones, zeros in {
        "on": "off",
        "open opened": "closed close shut",
        "yes": "no",
        "high hi": "low lo",
        "running run started start": "stopped stop idle",
        "active": "inactive",
        "enabled": "disabled",
        "ein an": "aus",
    }.items()
]

_NUMBER = re.compile(
    r"[+\-−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:[ed][+\-−]?\d+)?(?<!,)|inf(?:inity)?"
    r"|[1-9]\d{0,2}([.,'’\u00a0\u202f ])\d{3}(?:\1\d{3})*(?:[.,]\d+)?)|true|false",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\((\d[^()]*)\)|(\d.*)-")  # as in accounts: (690.0) and 690.0-
CLOCK = (
    r"(?P<hours>\d+):(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?(?:[.,](?P<fraction>\d+))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?(?P<zone>[+-]\d\d:?\d\d)?"
)
STAMP = re.compile(rf"^(?P<before>.*?)(?:t|,? +|_)?{CLOCK}(?P<after> .*)?$", re.IGNORECASE)
_LONGEST_STAMP = 60  # characters, with the names of the day and the month
_EITHER_WAY = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is near one, or past a thousand

_UNIT = re.compile(
    r"[\[(].*[\])]|.*[°%/^].*|[-1]?|[kmμunc]?(?:v|a|w|m|g|n|l|pa|hz|bar|nm|j|ω|ohm)"
    rf"|[kcf]|deg ?[cf]?|rad|rpm|psi|ppm|db|volts?|amps?|percent|units?|{'|'.join(SECONDS_IN)}"
)


def kind(cell: str) -> Kind:
    if not cell:
        return "empty"
    if cell.lower() in MISSING:
        return "missing"
    if _NUMBER.fullmatch(_with_leading_sign(cell)):
        return "number"
    # With ones for digits every date is a valid one, and a column of stamps is judged once.
    return "time" if len(cell) <= _LONGEST_STAMP and _is_time(re.sub(r"\d", "1", cell)) else "text"


def _with_leading_sign(cell: str) -> str:
    negative = _NEGATIVE.fullmatch(cell)
    return f"-{negative[1] or negative[2]}" if negative else cell


@lru_cache(maxsize=1000)
def _is_time(cell: str) -> bool:
    stamp = STAMP.match(cell)
    date = (stamp["before"] + (stamp["after"] or "") if stamp else cell).replace("1111", "2011")
    if stamp and not date:
        return True
    # pandas would also take two or three plain numbers for a date.
    mark = "[-./ ]" if stamp else "[-./]"
    in_digits = re.fullmatch(rf"(?:[^\W\d]+,? )?(?:\d+({mark})\d+\1\d\d+|\d{{4}}({mark})\d+\2\d)", date)
    in_words = re.search(r"[^\W\d]{3}", date) and len(re.findall(r"\d+", date)) == 2
    return bool(in_digits or in_words) and pd.notna(pd.to_datetime(date, format="mixed", errors="coerce"))


def is_value(cell: str) -> bool:
    return kind(cell) in ("number", "time")


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(folded(cell)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that can only be decimal marks in these cells."""
    marks = set()
    for cell in cells:
        found = re.findall("[.,]", cell)
        if found and kind(cell) == "number" and not _EITHER_WAY.fullmatch(_with_leading_sign(cell)):
            marks.add(found[-1] if found.count(found[-1]) == 1 else other_mark(found[-1]))
    return marks


def reads_either_way(cell: str, mark: str) -> bool:
    return mark in cell and bool(_EITHER_WAY.fullmatch(_with_leading_sign(cell)))


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def number(cell: str, decimal: str) -> float:
    """The value of a cell, NaN if it is marked missing. Raises ValueError for anything else."""
    cell = cell.strip().lower()
    if cell in MISSING:
        return float("nan")
    cell = _with_leading_sign(cell)
    if not _NUMBER.fullmatch(cell):
        raise ValueError(cell)
    whole, point, rest = TRUTH.get(cell, cell).replace("−", "-").replace("d", "e").partition(decimal)
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(?:[^\de]\d{3})+", whole):
        whole = re.sub(r"[^\d+-]", "", whole)
    if other_mark(decimal) in whole + rest:
        raise ValueError(cell)
    return float(f"{whole}.{rest}" if point else whole)


def is_state(cell: str) -> bool:
    return any(cell.lower() in pair for pair in _STATES)


def states(distinct: Iterable[object], missing: Collection[str] = ()) -> dict[str, int]:
    """0 or 1 for the words of a column of two states. Among numbers, OPEN or HIGH is a sensor's complaint."""
    words = set()
    for cell in (str(cell).strip() for cell in distinct):
        if is_state(cell) or not (cell in missing or cell.lower() in MISSING):
            if kind(cell) == "number":
                return {}
            words.add(cell)
    for pair in _STATES:
        found = {word: pair[word.lower()] for word in words if word.lower() in pair}
        if len(set(found.values())) == 2 or len(found) == len(words):
            return found
    return {}
