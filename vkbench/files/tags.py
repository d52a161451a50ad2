"""A historian's long table, with a row for each time, tag and value, as a column for each tag."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..names import folded, matching, without_unit
from .table import Key, Table
from .time_columns import date_column, time_columns, with_dates

_TAG_NAME = re.compile(
    r"_?(?:tag|entity|variable|signal|channel|sensor|metric|point|parameter|topic|field|item|key|name)"
    r"(?:[ _]?(?:name|id|path))?"
)
_VALUE_NAME = re.compile(r"_?(?:value|val|state|reading|wert|valeur|valor)")
_SHARED = 1 / 3  # of the rows repeat a time; two tags that are logged together give a half
_TWICE = 0.05  # of the rows may repeat a time for one tag, as when the clocks change


def by_tag(table: Table, wanted: Sequence[str], time: Key | bool | None) -> Table:
    """Each tag follows its own times, unless they are those of the tag before it. Other tables stay as they are."""
    found = _roles(table, wanted, time if isinstance(time, str) else None)
    if found is None:
        return table
    clock, tag, value = found
    stamps, unit = with_dates(table, clock), "".join(table.units[clock : clock + 1])
    wide = replace(table, names=[], columns=[], units=[], origins={}, row_numbers=None)
    last_times = pd.Series()
    tags = table.columns[tag]
    spellings = {name: folded(str(name)) for name in tags.dropna().unique()}
    for rows in tags.groupby(tags.map(spellings), sort=False, observed=True).indices.values():
        times, values = (it.iloc[rows].reset_index(drop=True) for it in (stamps, table.columns[value]))
        if not times.equals(last_times):
            wide.append(table.names[clock], times, unit, rows)
        wide.append(str(tags.iloc[rows[0]]).strip(), values, "", rows)
        last_times = times
    return wide


def _roles(table: Table, wanted: Sequence[str], time: str | None) -> tuple[int, int, int] | None:
    """The columns of the times, the tags and the values."""
    kinds = {k: kind for k in range(len(table.names)) if (kind := table.kind(k)) != "empty"}
    if "text" not in kinds.values() or not (clocks := time_columns(table, time)):
        return None
    clock = clocks[0]
    others = [k for k in kinds if k not in (*clocks, date_column(table, clock))]
    if any(len(table.columns[k]) != len(table.columns[clock]) for k in others):
        return None
    asked = {k for name in wanted for k in matching(name, table.names)}
    absent = [name for name in wanted if not matching(name, table.names)]
    named_values = [k for k in others if _VALUE_NAME.fullmatch(without_unit(table.names[k]))]
    if len(others) != 2 and not named_values:
        return None
    texts = [k for k in others if kinds[k] == "text" and k not in named_values]
    for tag in sorted(texts, key=lambda k: table.columns[k].nunique()):  # values may be words too
        rest = [k for k in others if k != tag]
        values = rest if len(rest) == 1 else named_values
        if asked & {tag, values[0]}:
            continue
        tags = [str(name).strip() for name in table.columns[tag].dropna().unique()]
        is_named = values[0] in named_values and _TAG_NAME.fullmatch(without_unit(table.names[tag]))
        if any(matching(name, tags) for name in absent) or (
            len(tags) > 1 and (is_named or (len(rest) == 1 and _tags_share_times(table, clock, tag)))
        ):
            return clock, tag, values[0]
    return None


def _tags_share_times(table: Table, clock: int, tag: int) -> bool:
    """Whether times come several times, but only once for each tag."""
    rows = pd.DataFrame({"time": with_dates(table, clock), "tag": table.columns[tag]})
    return bool(rows["time"].duplicated().mean() > _SHARED and rows.duplicated().mean() < _TWICE)
