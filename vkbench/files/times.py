"""A time column as seconds."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..checks import Array, one_of
from ..names import SECONDS_IN
from . import cells
from .table import Table
from .time_columns import time_name_and_unit, with_dates

_DAY = 86400.0
_DAY_NUMBERS = ((36_500, 55_000), (730_000, 749_000), (2e7, 2.05e7))  # 2000-2050: Excel, MATLAB, YYYYMMDD
_SECONDS_SINCE_1970 = (9.4e8, 2.6e9)  # 2000-2050
_LONGEST_RUN = 1e8  # seconds; a later first time is a date
_ZONE = re.compile(r"(?:z|utc|gmt|:.*[+-]\d\d:?\d\d)$", re.IGNORECASE)
GAP = 1.75  # usual steps; a longer step has lost a sample


class Clock(NamedTuple):
    """The time of each row in seconds, and the column that it came from."""

    seconds: Array
    table: Table
    column: int
    unit_is_assumed: bool = False
    is_local: bool = False  # dates without a zone, so that the clocks may have changed

    def place_beside(self, other: Clock) -> str:
        """What to call it in a message about the other."""
        return self.table.label(self.column) if self.table.source == other.table.source else self.table.source

    def at(self, rows: np.ndarray) -> Clock:
        origins = self.table.origins | {self.column: self.table.origin(self.column, rows)}
        return self._replace(seconds=self.seconds[rows], table=replace(self.table, origins=origins))

    def error(self, problem: str, row: int | None = None) -> ValueError:
        return self.table.error(problem, self.column, row)


def read_clock(table: Table, index: int, unit: str | None, time_format: str | None) -> Clock:
    column, assumed = with_dates(table, index), False
    if time_format is None and table.kind(index) == "number":
        seconds, assumed = _from_numbers(table, index, unit)
    elif column.dtype.kind in "mM":
        seconds = _seconds(column)
    else:
        texts = column.astype("str").where(column.notna(), "").str.strip()
        if column.dtype.kind in "iuf":  # 093000 has lost its first digit
            texts = texts.str.removesuffix(".0")
            texts = texts.str.zfill(len(pd.Timestamp(2000, 1, 1).strftime(time_format or "")))
        seconds = _from_texts(texts, time_format, table, index)
    if np.isnan(seconds).any():
        row = int(np.isnan(seconds).argmax())
        problem = "the time is missing. Fill it in"
        if pd.notna(cell := column.iloc[row]):
            problem = f"{cell!r} is no known form of time. Correct it, give time_format= (such as '%d/%m/%Y %H:%M:%S')"
        raise table.error(f"{problem}, or pass time=False.", index, row)
    is_dated = seconds[0] > _LONGEST_RUN and (time_format is not None or table.kind(index) == "time")
    return Clock(seconds, table, index, assumed, is_dated and not _ZONE.search(str(column.iloc[0]).strip()))


def _from_numbers(table: Table, index: int, given_unit: str | None) -> tuple[Array, bool]:
    """The seconds, and whether nothing but custom says that the numbers are seconds."""
    values = table.numbers(index)
    name, unit = time_name_and_unit(table, index)
    unit = unit.strip("-") or (name if name in SECONDS_IN else "")
    if given_unit is not None:
        unit = one_of("time_unit", given_unit, SECONDS_IN)
    if unit in SECONDS_IN:
        return values if SECONDS_IN[unit] == 1 else values * SECONDS_IN[unit], False
    if (clock_times := _from_clock_digits(values)) is not None:
        return clock_times, False
    # These may be milliseconds since 1970, or dates.
    first, step = abs(values[0]), abs(values[-1] - values[0]) / max(len(values) - 1, 1)
    like_days = (np.abs(np.diff(values[:3])) == 1).any() or (
        step < 1 and abs(step - round(step, 3)) > 0.002 * step
    )
    if unit or first > 1e11 or (like_days and any(low < first < high for low, high in _DAY_NUMBERS)):
        raise table.error(
            f"the unit of time is not clear ({unit or f'it starts at {values[0]:.15g}'}). "
            "Pass time_unit= ('s', 'ms', 'us', 'ns', 'min', 'h' or 'd'), time_format= or time=False.",
            index,
        )
    return values, not _SECONDS_SINCE_1970[0] < first < _SECONDS_SINCE_1970[1]


def _from_clock_digits(values: Array) -> Array | None:
    """Seconds from HHMMSS or HHMM, if the numbers skip from 59 to 100 as those do; otherwise None."""

    def breaks(times: Array) -> int:
        steps = np.diff(times) / (np.median(np.diff(times)) or 1)
        return int(((steps < 0) | (steps > GAP)).sum())

    few = values[:: len(values) // 1000 + 1]  # these settle nearly every file
    if len(values) < 3 or not all(
        ((it >= 0) & (it < 240_000) & (it % 100 < 60)).all() for it in (few, values)
    ):
        return None
    digits = values * 100 if values.max() < 2400 and not (values % 1).any() else values
    hours, minutes = digits // 10_000, digits // 100 % 100
    seconds = _unwrapped(3600 * hours + 60 * minutes + digits % 100, _DAY)
    return seconds if minutes.max() < 60 and breaks(seconds) < breaks(values) else None


def _seconds(times: pd.Series) -> Array:
    stamps = (times.dt.tz_convert(None) if times.dtype.kind == "M" and times.dt.tz else times).to_numpy()
    return stamps.view(stamps.dtype.str.replace("M", "m")) / np.timedelta64(1, "s")


def _unwrapped(seconds: Array, period: float) -> Array:
    """Times that go on counting past midnight, or past the hour."""
    return seconds + period * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -0.75 * period)


def _from_texts(texts: pd.Series, time_format: str | None, table: Table, index: int) -> Array:
    """NaN for what cannot be read."""
    if time_format is not None or re.match(r"\d{4}-\d\d-\d\d", texts.iloc[0]):
        seconds = _seconds(pd.to_datetime(texts, format=time_format or "ISO8601", errors="coerce", utc=True))
        if time_format is not None:
            return seconds if re.search("%[djcx]", time_format) else _unwrapped(seconds, _DAY)
        if not np.isnan(seconds).any():
            return seconds
    if re.match(r"\d+ days? ", texts.iloc[0]):
        return _seconds(pd.to_timedelta(texts, errors="coerce"))
    parts = texts.astype("string[python]").str.extract(cells.STAMP)
    dates = (parts["before"] + parts["after"].fillna("")).fillna(texts)
    if dates.iloc[0] == "" and parts["hours"].notna().any():
        return np.where(dates == "", _clock_only(parts, table, index), np.nan)
    readings = [days + np.nan_to_num(_within_day(parts)) for days in _date_readings(dates)]
    complete = [reading for reading in readings if not np.isnan(reading).any()]
    if not complete:
        return min(readings, key=lambda reading: np.isnan(reading).sum())
    if not np.allclose(np.diff(complete[0]), np.diff(complete[-1]), atol=1e-3):
        # A run that passes midnight is unbroken in only one of the orders.
        complete = [reading for reading in complete if np.abs(np.diff(reading)).max() < _DAY / 2]
        if len(complete) != 1:
            raise table.error(
                f"{texts.iloc[0]!r} may start with the day or the month. "
                "Pass time_format=, such as '%d/%m/%Y %H:%M:%S'.",
                index,
                0,
            )
    return complete[0]


def _date_readings(dates: pd.Series) -> list[Array]:
    """The seconds at which each date begins: with the day first, and with the month first, where either may be."""
    codes, found = pd.factorize(dates, use_na_sentinel=False)
    distinct = pd.Series(
        [date if cells.kind(f"{date} 0:00") == "time" else "" for date in found], dtype=object
    )
    leading = distinct.str.extract(r"(?<![\w./-])(\d\d?)[-./ ]\d+[-./ ]\d")[0].astype(float)
    if leading.isna().all():
        return [_seconds(pd.to_datetime(distinct, format="mixed", errors="coerce"))[codes]]
    readings = []
    for field in (
        ("day",) if "." in distinct[0] else ("day", "month")
    ):  # 01.02.2024 always starts with the day
        days = pd.to_datetime(distinct, format="mixed", dayfirst=field == "day", errors="coerce")
        # pandas takes the other order for a date that this one does not fit.
        readings.append(_seconds(days.where(getattr(days.dt, field) == leading))[codes])
    return readings


def _within_day(parts: pd.DataFrame) -> Array:
    hours, minutes, seconds = (parts[name].astype(float) for name in ("hours", "minutes", "seconds"))
    fraction = ("0." + parts["fraction"].fillna("0")).astype(float)
    half = parts["half"].fillna("").str.lower().to_numpy(object)
    hours = hours.where(half == "", hours % 12 + 12 * (half == "pm"))
    zone = parts["zone"].fillna("0").str.replace(":", "").astype(float)
    offset = np.trunc(zone / 100) * 3600 + np.fmod(zone, 100) * 60
    return (hours * 3600 + minutes * 60 + seconds.fillna(0) + fraction - offset).to_numpy(dtype=float)


def _clock_only(parts: pd.DataFrame, table: Table, index: int) -> Array:
    if parts["seconds"].notna().any() or parts["half"].notna().any():
        return _unwrapped(_within_day(parts), _DAY)
    if parts["fraction"].isna().all():
        raise table.error(
            f"{table.columns[index].iloc[0]!r} may be hours and minutes, or minutes and seconds. "
            "Pass time_format='%H:%M' or '%M:%S'.",
            index,
            0,
        )
    return _unwrapped(
        _within_day(parts.assign(hours="0", minutes=parts["hours"], seconds=parts["minutes"])), 3600.0
    )
