"""Which column holds the time, and what sampling period a file states."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from ..names import SECONDS_IN, folded, matching, name_and_unit
from . import cells
from .table import Key, Table

_TIME_NAME = re.compile(
    r"(?:(?:elapsed|rel|relative|run|test|unix|epoch)[ _.]?)?time(?:[ _]?stamp)?"
    r"|elapsed|epoch|tout|zeit|temps|tiempo|tempo|tijd|tid|seconds|millis|micros|x_value"
)
_PERHAPS_TIME = re.compile(
    r"time|zeit|stamp|clock|elapsed|^(?:ts|secs?|t_(?:sim|rel|abs))$"
)  # if it also rises
_RISING = 0.9  # the share of its steps that go one way; a clock may stall or be set back
_EVEN_PACE = 1.2  # the upper quartile of the steps over the lower
_PERIOD_NAME = re.compile(r"ts|dt|delta_[xt]|x?increment|sampl(?:e|ing)[ _]?(?:interval|period|time)")
_RATE_NAME = re.compile(r"fs|sampl(?:e|ing)[ _]?(?:rate|frequency)")
_HERTZ_IN = {"": 1.0, "hz": 1.0, "khz": 1e3, "mhz": 1e6}
OWN_TIME = "time (s)"  # a reader puts a signal's own times under this name, inside that of the signal
SAME_PERIOD = 0.01  # two sampling periods agree within this fraction


def time_columns(table: Table, time: Key | bool | None, signals: Collection[int] = ()) -> list[int]:
    """The column given as `time`, or else those that most plainly hold times."""
    if time is False:
        return []
    if time is not None:
        # Several signals may each have times under this name.
        namesakes = matching(time, table.names) if isinstance(time, str) else []
        if len(namesakes) > 1 and len({table.names[k] for k in namesakes}) == 1:
            return namesakes
        found = table.find(time)
        if len(found) > 1 or found[0] in signals:
            raise table.error(f"time={time!r} must be one column that is no input or output.")
        return found
    lengths = {len(table.columns[k]) for k in signals}
    free = [
        k
        for k, column in enumerate(table.columns)
        if k not in signals and (not lengths or len(column) in lengths)
    ]
    kinds = {k: table.kind(k) for k in free}
    filled = [k for k in free if kinds[k] != "empty"]
    named = [
        k for k in filled if _is_named_time(table, k, first=k == filled[0] and k <= min(signals, default=k))
    ]
    found = (
        [k for k in named if kinds[k] == "number"]
        or named
        or [k for k in filled if kinds[k] == "time"]
        or [k for k in filled if kinds[k] == "number" and _is_perhaps_time(table, k)]
    )
    return found[1:] if len(found) == 2 and found[0] == date_column(table, found[1]) else found


def time_of(table: Table, signal: int, clocks: list[int]) -> int | None:
    """Which of `clocks` belongs to a signal: that in its struct or, of several alike, the last before it."""
    clocks = [k for k in clocks if len(table.columns[k]) == len(table.columns[signal])] or clocks
    names = table.nearest(signal, [table.names[k] for k in clocks])
    if len(set(names)) > 1:
        raise table.error(f"several columns hold times. Pass time=, or time=False. {table.listing()}")
    own = [k for k in clocks if table.names[k] in names]
    return max((k for k in own if k < signal), default=own[0] if own else None)


def time_name_and_unit(table: Table, index: int) -> tuple[str, str]:
    """The unit comes from the name, or else from the row of units."""
    if table.leaf(table.names[index]) == OWN_TIME:  # the signal's name before it may have a unit too
        return "time", "s"
    name, unit = name_and_unit(table.names[index])
    unit = "" if unit.isdecimal() else unit  # the brackets of data[0] hold none
    return table.leaf(name), unit or (folded(table.units[index]) if index < len(table.units) else "")


def _is_named_time(table: Table, index: int, first: bool) -> bool:
    name, unit = time_name_and_unit(table, index)
    if _TIME_NAME.fullmatch(name):
        return True
    if first and _is_one_matrix(table) and table.columns[index].dtype.kind == "f":
        values = _real_values(table.columns[index])
        return bool(
            (np.diff(values) > 0).all() and (values % 1).any()
        )  # whole numbers may just count the rows
    if not (name == "t" or (index == 0 and unit in SECONDS_IN)):
        return False
    if table.kind(index) != "number" or unit not in ("", *SECONDS_IN):
        return False
    values = _real_values(table.columns[index])  # T may be a temperature
    return len(values) > 0 and (bool(unit) or table.names[index] == "t" or _rises(values) or _rises(-values))


def _is_one_matrix(table: Table) -> bool:
    """Its columns have no names of their own, as in a text without a header or from Simulink's To File."""
    matrix = table.names[0].removesuffix("[0]")
    return not any(table.names) or all(name == f"{matrix}[{k}]" for k, name in enumerate(table.names))


def _is_perhaps_time(table: Table, index: int) -> bool:
    name, unit = time_name_and_unit(table, index)
    if unit not in ("", *SECONDS_IN) or not _PERHAPS_TIME.search(name):
        return False
    values = _real_values(table.columns[index])
    if not _rises(values):
        return False
    # Ts may be a temperature, which does not rise at one pace.
    quartiles = np.percentile(np.diff(values), [25, 75])
    return name != "ts" or bool(quartiles[1] < _EVEN_PACE * quartiles[0])


def _real_values(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "c":
        return np.empty(0)
    return pd.to_numeric(column, errors="coerce").dropna().to_numpy(dtype=float)


def _rises(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).sum() > _RISING * max(len(values) - 1, 0))


def date_column(table: Table, index: int) -> int | None:
    """The column of dates that belongs to a column of clock times."""

    def first(k: int) -> str:
        return str(table.columns[k].iloc[0]).strip()

    def holds_dates(k: int) -> bool:
        date = first(k).removesuffix(" 00:00:00")
        return cells.kind(date) == "time" and ":" not in date

    if not re.fullmatch(cells.CLOCK, first(index), re.IGNORECASE):
        return None
    return next((k for k in (index - 1, index + 1) if 0 <= k < len(table.columns) and holds_dates(k)), None)


def with_dates(table: Table, index: int) -> pd.Series:
    """A column of times, with the dates that stand beside it."""
    column, dates = table.columns[index], date_column(table, index)
    if dates is None:
        return column
    days = table.columns[dates].astype("str").str.removesuffix(" 00:00:00")
    return (days + " " + column.astype("str").str.strip()).where(column.notna())


def stated_period(table: Table, signals: list[int]) -> float | None:
    """The sampling period, where a lone number such as Ts, fs or Delta_X gives it for these signals."""
    periods = {}
    for setting, value in table.constants.items():
        name, unit = name_and_unit(table.leaf(setting))
        if 0 < value < np.inf and _PERIOD_NAME.fullmatch(name) and unit in ("", *SECONDS_IN):
            periods[setting] = float(value * SECONDS_IN.get(unit, 1))
            if value > 1 and not unit and name not in ("ts", "dt", "delta_x"):  # those are seconds by custom
                table.warn(
                    f"{setting!r} has no unit, so {value:g} seconds are assumed. Pass dt= to settle it."
                )
        elif 0 < value < np.inf and _RATE_NAME.fullmatch(name) and unit in _HERTZ_IN:
            periods[setting] = float(1 / (value * _HERTZ_IN[unit]))
    found = {}
    for index in signals:
        own = [periods[setting] for setting in table.nearest(index, list(periods))]
        if own and np.allclose(own, own[0], rtol=SAME_PERIOD, atol=0):
            found[table.label(index)] = own[0]
    if found and max(found.values()) > (1 + SAME_PERIOD) * min(found.values()):
        listing = ", ".join(f"{period:.6g} s for {label}" for label, period in found.items())
        raise table.error(f"the sampling periods differ: {listing}. Choose signals of one rate.")
    return next(iter(found.values()), None)
