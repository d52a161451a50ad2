"""Where the names, the units and the numbers are among the first rows of a text file or sheet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from ..names import folded, name_and_unit
from . import cells
from .lines import Row

_USUAL_NAMES = {"u", "y", "input", "output", "t", "time", "timestamp", "x_value"}
_SHORT_FILE = 200  # rows


class Layout(NamedTuple):
    samples: list[Row]  # the rows from the first sample on
    kinds: list[cells.Kind]  # of each column, up to the last one that most rows fill
    names: list[str]
    units: list[str]
    note: str
    width: int  # the number of columns, those that most rows leave empty included
    settings: dict[str, float]  # the numbers with a name above the samples


def find_layout(rows: list[Row], wanted: Sequence[str], spaced: bool) -> Layout | None:
    """None if the rows hold no numbers. Of several rows that could be the header, `wanted` names pick one."""
    plain = [row for row in rows if not row.comment]
    kinds = _column_kinds(plain)
    values = [k for k, kind in enumerate(kinds) if kind in ("number", "time")]

    def is_sample(row: Row) -> bool:
        found = [cells.kind(row.cells[k]) for k in values if k < len(row.cells)]
        matches = sum(kind == kinds[k] for k, kind in zip(values, found, strict=False))
        return "text" not in found and matches >= min(2, len(values)) and len(found) == len(values)

    # Labelled rows of numbers above a header are settings, where the samples leave the first column empty.
    labelled = takewhile(
        lambda row: kinds[:1] == ["empty"] and (_is_text(row.cells[0]) or not is_sample(row)), plain
    )
    top = max((k for k, row in enumerate(labelled) if all(map(_is_text, row.cells[: len(kinds)]))), default=0)
    start = next((k for k in range(top, len(plain)) if is_sample(plain[k])), None)
    has_states = bool(values) and any(cells.is_state(cell) for row in plain[-10:] for cell in row.cells)
    if start is None or not ("number" in kinds or has_states):
        return None
    while start and _is_flawed_sample(plain[start - 1], plain[: start - 1], values):
        start -= 1
    numbered = start == 0 and _numbers_the_columns(plain)
    samples = plain[start + numbered :]
    above = [row for row in rows if row.line < plain[start].line]
    # A banner that is printed again among the samples says nothing of their width.
    widest = max(
        len(row.cells) for row in samples if row is samples[0] or not _is_text(row.cells[0]) or is_sample(row)
    )
    headers = [_regrouped(row, kinds) if spaced else row for row in above if not _is_banner(row)]
    # A separator at the end of every line makes room for no further name.
    room = widest if spaced else max(widest, len(kinds) + 2)
    headers = [row for row in headers if row.used <= room and any(map(_is_text, row.cells))]
    asked = {folded(name) for name in wanted}
    names = max(
        (row for row in headers if _names_the_columns(row, values)),
        # A lone row of letters such as V, A holds names; under another header it holds units.
        key=lambda row: (
            *_matches(row, asked),
            not _is_units_row(row, len(kinds)),
            not row.comment,
            row.line,
        ),
        default=None,
    ) or _split_otherwise(above, len(kinds), asked)
    if names is None:
        unfit = f"Line {above[-1].line} is no header: it does not have {len(kinds)} names." if above else ""
        fewest = min(len(row.cells) for row in samples)
        width = max(row.used for row in samples if len(row.cells) == fewest)
        return Layout(samples, kinds, [], [], unfit, max(len(kinds), width), _settings(above))
    below = [row for row in headers if row.line > names.line]
    units = next((row.cells for row in below if _is_units_row(row, len(kinds))), [])
    # Some oscilloscopes put the names of settings in the header, and their values in the row of units.
    spare = [names._replace(cells=list(pair)) for pair in zip(names.cells, units, strict=False)][len(kinds) :]
    settings = _settings([row for row in above if row.line != names.line] + spare)
    units = [unit.strip("[]() ") for unit in units]
    return Layout(samples, kinds, names.cells[: names.used], units, "", max(len(kinds), names.used), settings)


def _settings(rows: list[Row]) -> dict[str, float]:
    """From rows such as ``Delta_X, 0.001`` or ``Sample rate: 2 kHz``. A unit joins the name."""
    found = {}
    for row in rows:
        setting = re.match(
            r"(\D+?)\s*[:=\t]\s*(\d+[.,]?\d*(?:e[+-]?\d+)?)(?:\s*([^\W\d]+))?(?:\t(?!\d{3}\b)|$)",
            "\t".join(row.cells),
            re.IGNORECASE,
        )
        if setting and not cells.reads_either_way(setting[2], ","):
            name, value, unit = setting.groups()
            name = " ".join(name.strip(":= \t").split())
            found[f"{name} ({unit})" if unit else name] = float(value.replace(",", "."))
    return found


def _is_text(cell: str) -> bool:
    return cells.kind(cell) == "text"


def _is_banner(row: Row) -> bool:
    """Such as "gain: 4 offset: 0.5"."""
    return any(cell.endswith(":") for cell in row.cells) and any(map(cells.is_value, row.cells))


def _column_kinds(rows: list[Row]) -> list[cells.Kind]:
    """Judged by the later rows, which are clear of titles."""
    later = rows[len(rows) // 2 :]
    if len(rows) < _SHORT_FILE:  # its titles may outnumber its samples
        bare = list(takewhile(lambda row: not any(map(_is_text, row.cells)), reversed(later)))
        under_names = len(bare) < len(later) and not any(map(cells.is_value, later[-len(bare) - 1].cells))
        later = bare if len(bare) > 1 and under_names else later
    later = [row for row in later[:: len(later) // 30 + 1] if any(map(cells.is_value, row.cells))]
    if not later:
        return []
    width = Counter(row.used for row in later).most_common(1)[0][0]
    kinds: list[cells.Kind] = []
    for k in range(width):
        found = Counter(cells.kind(row.cells[k]) for row in later if k < len(row.cells))
        del found["empty"], found["missing"]
        kinds.append(found.most_common(1)[0][0] if found else "empty")
    return kinds


def _is_units_row(row: Row, width: int | None = None) -> bool:
    filled = [cell for cell in row.cells[:width] if cell]
    return 2 * sum(map(cells.is_unit, filled)) > len(filled) and not any(
        re.fullmatch(r"\w{2,}.*[\[(].+[\])]", cell) for cell in filled
    )


def _is_flawed_sample(row: Row, above: list[Row], values: list[int]) -> bool:
    """Whether a row just above the samples is one of them, so that its flaw is reported and not skipped."""
    found = [cells.kind(cell) for cell in row.cells]
    under_header = any(
        len(other.cells) > values[-1] and all(map(_is_text, other.cells[: other.used]))
        for other in above[-2:]
    )
    if "text" not in found:
        return not all(cell in ("", "-", "--") for cell in row.cells) and (
            under_header or len(found) > values[-1]
        )
    numbers = [row.cells[k] for k in values if k < len(found) and found[k] in ("number", "time")]
    if _is_banner(row):
        return False
    if not numbers or len(found) <= values[-1] or (_is_units_row(row) and set(numbers) <= {"1", "(1)"}):
        return False
    # Whole numbers beside a name may be the numbers of channels.
    is_named = found[values[0]] == "text" and not cells.is_state(row.cells[values[0]])
    return under_header or not is_named or not all(map(str.isdecimal, numbers))


def _numbers_the_columns(rows: list[Row]) -> bool:
    """Whether the first row is the header 0, 1, 2... that pandas writes for nameless columns."""
    first = rows[0].cells[: rows[0].used]
    labels = first[1:] if first[0] == "" else first
    if len(rows) < 2 or labels != [str(k) for k in range(len(labels))]:
        return False
    return first[0] == "" or not any(row.cells[row.used - 1].lstrip("-").isdecimal() for row in rows[1:])


def _regrouped(row: Row, kinds: list[cells.Kind]) -> Row:
    """Mend a header split at spaces: "flow (l/s)" is one name, and one name may cover date and time."""
    names: list[str] = []
    for cell in filter(None, (cell.rstrip(",;") for cell in row.cells)):
        if len(row.cells) > len(kinds) and names and cell[:1] in "[(" and names[-1][:1] not in "[(":
            names[-1] += f" {cell}"
        else:
            names.append(cell)
    if len(names) == len(kinds) - 1 and kinds[:2] == ["time", "time"]:
        names.insert(0, "date")
    return row._replace(cells=names)


def _names_the_columns(row: Row, values: list[int]) -> bool:
    """A header reaches the last column. It may leave a few nameless, such as the first, a row number."""
    named = sum(bool(cell) for cell in row.cells)
    return len(row.cells) > values[-1] and named >= max(
        len(values) - 1, min(2, len(values) - (not row.cells[0]))
    )


def _matches(row: Row, asked: set[str]) -> tuple[int, int]:
    """How many of the names asked for, and how many usual ones, a row has."""
    names = {form for cell in row.cells for form in (folded(cell), name_and_unit(cell)[0])}
    return len(names & asked), len(names & _USUAL_NAMES)


def _split_otherwise(above: list[Row], count: int, asked: set[str]) -> Row | None:
    """A header typed with another separator than the numbers have. Only known names tell it from a title."""
    for row in reversed(above):
        for separator in (r"\s*[,;\t]\s*", r"\s{2,}", r"\s+"):
            split = row._replace(cells=re.split(separator, row.text.strip()))
            if len(split.cells) == count and any(_matches(split, asked)):
                return split
    return None
