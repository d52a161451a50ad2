"""LabVIEW's measurement files: segments of rows, under headers that say when each channel was sampled."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..checks import Array
from ..names import folded
from .lines import Text, lines, rows
from .table import Table
from .text import HEAD_ROWS, text_table
from .time_columns import OWN_TIME

_NAMES = r"[^\t,;|\n]*X_Value[^\t,;|\n]*([\t,;|]).*\n"
# No row of samples starts with a letter or a star.
_HEADER = re.compile(rf'^(?:[\t,;| ]*\n|"?[a-z*].*\n){{0,100}}?{_NAMES}', re.IGNORECASE | re.MULTILINE)
_ROUNDING, _LEAST_FIXED = 5e-7, 1e-4  # seconds; Delta_X has six decimals, and an exponent if it is smaller


class Timing(NamedTuple):
    """What each segment's header says of one channel."""

    samples: Array  # in one call that writes; without further headers, a segment holds many calls
    start: Array
    step: Array


def is_labview(text: Text, skip: int) -> bool:
    head = "".join(text.head(skip + HEAD_ROWS)[skip:]).lower()
    return "***end_of_header***" in head and bool(_HEADER.search(head))


def labview_table(text: Text, wanted: Sequence[str], decimal: str | None) -> Table:
    """The rows are read as any text, with the headers blanked so that errors name the right line."""
    found = list(_HEADER.finditer(text.whole))
    separator, names = found[0][1], _last_line(found[0][0])
    ends = [header.start() for header in found[1:]] + [len(text.whole)]
    bodies = [text.whole[header.end() : end] for header, end in zip(found, ends, strict=True)]
    pieces = ["\n" * (text.whole.count("\n", 0, found[0].end()) - 1), names, "\n", bodies[0]]
    for header, body in zip(found[1:], bodies[1:], strict=True):
        if _last_line(header[0]) != names:
            line = text.whole.count("\n", 0, header.end())
            raise ValueError(
                f"{text.source}, line {line}: the channels change. Put each run in a file of its own."
            )
        pieces += ["\n" * header[0].count("\n"), body]
    table = text_table(Text(text.source, "".join(pieces).encode(), "utf-8"), wanted, separator, decimal, 0)
    headers = [
        {folded(row.cells[0]): row.cells for row in rows(lines(it[0]), separator, text.source)}
        for it in found
    ]
    firsts = np.cumsum([0] + [len(re.findall(r"(?m)^ *[^ \n]", body)) for body in bodies[:-1]])
    _add_times(table, headers, firsts)
    return table


def _last_line(text: str) -> str:
    return text[:-1].rpartition("\n")[2]


def _timings(headers: list[dict[str, list[str]]], channels: list[int]) -> dict[int, Timing]:
    def cells(tag: str) -> pd.Series:
        found = ["".join(header.get(tag, [])[k : k + 1]) for k in channels for header in headers]
        return pd.Series(found).str.replace(",", ".")

    samples, starts, steps = (
        pd.to_numeric(cells(tag), errors="coerce").to_numpy(float).reshape(len(channels), -1)
        for tag in ("samples", "x0", "delta_x")
    )
    starts = np.nan_to_num(starts)
    if not np.ptp(starts):  # then only the clock tells them apart; a channel without one has the year 1904
        written = cells("date").str.replace("/", "-") + " " + cells("time").str[: len("10:00:00.000000")]
        stamps = pd.to_datetime(written, format="ISO8601", errors="coerce")
        stamps = stamps.where(stamps.dt.year > 1904)
        starts += (stamps - stamps[0]).dt.total_seconds().fillna(0).to_numpy().reshape(starts.shape)
    samples = np.nan_to_num(samples, nan=2)  # a header without the row is taken for a waveform's
    return {k: Timing(*own) for k, *own in zip(channels, samples, starts, steps, strict=True)}


def _add_times(table: Table, headers: list[dict[str, list[str]]], firsts: np.ndarray) -> None:
    """X_Value holds the times of the first channel at most. A channel with others gets a column of its own."""
    clocks = [k for k, name in enumerate(table.names) if folded(name) == "x_value"]
    channels = [k for k in range(len(table.names)) if k not in clocks and table.kind(k) == "number"]
    if not clocks or not channels:
        return
    table.units = ["s" if k in clocks else "" for k in range(len(table.names))]
    timings = _timings(headers, channels)
    # Single values have a Delta_X of 1, whatever the pace of the loop that wrote them.
    waveforms = {k: it for k, it in timings.items() if it.samples[0] > 1 and it.step[0] > 0}
    lead = next(iter(waveforms.values()), timings[channels[0]])
    if waveforms or lead.step[0] != 1:
        table.constants |= {"Samples": lead.samples[0], "Delta_X": lead.step[0]}
    others = {
        k: it
        for k, it in waveforms.items()
        if len(clocks) == 1
        and (it.step[0] != lead.step[0] or abs(it.start[0] - lead.start[0]) > lead.step[0] / 2)
    }
    if len(headers) == 1 and not others:
        return
    lengths = np.diff(firsts, append=len(table.columns[0])).clip(min=0)
    segment = np.repeat(np.arange(len(firsts)), lengths)
    tallest = np.max([it.samples for it in timings.values()], axis=0).clip(min=1).astype(int)
    call, within = np.divmod(np.arange(len(segment)) - firsts[segment], tallest[segment])

    def times_of(timing: Timing) -> Array:
        samples, step = timing.samples[segment], timing.step[segment]
        starts = _joined_starts(timing, np.bincount(segment, within < samples, len(firsts)))
        return np.where(within < samples, starts[segment] + (call * samples + within) * step, np.nan)

    stated = times_of(lead)
    if table.kind(0) == "empty":
        table.columns[0] = pd.Series(stated)
    for k in clocks:
        times = table.numbers(k)
        if not np.ptp(times[firsts[lengths > 0]]):  # each segment counts from its own start
            table.columns[k] = pd.Series(times + stated[firsts[segment]] - stated[0])
    # Only the written times show a pause between two calls under one header.
    pauses = (table.numbers(0) - stated)[np.arange(len(segment)) - within]
    for k, timing in others.items():
        table.constants[f"{table.names[k]}.Delta_X"] = timing.step[0]
        table.append(f"{table.names[k]}.{OWN_TIME}", pd.Series(times_of(timing) + pauses))


def _joined_starts(timing: Timing, counts: np.ndarray) -> Array:
    """A segment that goes on from the one before starts just where that ends by the rounded Delta_X."""
    starts, lasts = timing.start.copy(), (counts * timing.step)[:-1]
    slack = timing.step / 2 + counts * _ROUNDING * np.where(timing.step < _LEAST_FIXED, timing.step, 1)
    for k in np.flatnonzero((np.abs(np.diff(timing.start) - lasts) < slack[:-1]) & (timing.samples[:-1] > 1)):
        starts[k + 1] = starts[k] + lasts[k]
    return starts
