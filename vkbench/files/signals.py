"""From chosen columns to evenly sampled signals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array, as_list, no_unknown_options, positive_number, whole_number
from ..names import default_names, folded
from . import gaps, sampling
from .order import in_order
from .resampling import resampled
from .sampling import Run, Timed
from .sources import Source, load_table
from .table import Key, Table
from .tags import by_tag
from .time_columns import SAME_PERIOD, stated_period, time_columns, time_of
from .times import Clock, read_clock


@dataclass(frozen=True)
class Options:
    """How to read a file; `read` describes each."""

    time: Key | bool | None = None
    time_unit: str | None = None
    time_format: str | None = None
    dt: float | None = None
    resample: bool | float = False
    decimate: int = 1
    missing: Any = None
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip: int = 0

    @classmethod
    def checked(cls, given: dict[str, Any], also: Sequence[str] = ()) -> Options:
        known = [field.name for field in fields(cls)]
        no_unknown_options([name for name in given if name not in known], [*also, *known])
        options = cls(**{name: value for name, value in given.items() if value is not None})
        whole_number("decimate", options.decimate, 1)
        if options.dt is not None:
            positive_number("dt", options.dt)
        if not isinstance(options.resample, bool):
            positive_number("resample", options.resample)
        return options

    def table(self, source: Source, *keys: Any) -> Table:
        wanted = [key for given in (*keys, self.time) for key in as_list(given) if isinstance(key, str)]
        table = load_table(
            source,
            wanted,
            sheet=self.sheet,
            separator=self.separator,
            decimal=self.decimal,
            encoding=self.encoding,
            skip=self.skip,
        )
        return by_tag(table, wanted, self.time)


class Signals(NamedTuple):
    """What one file, or one pair of input and output files, gave."""

    source: str
    names: list[str]
    runs: list[Run]
    dt: float | None


class Block(NamedTuple):
    """Columns of one table that share their rows."""

    table: Table
    columns: list[int]
    signals: list[Array]
    clock: Clock | None


def signals_of(parts: list[tuple[Table, list[int]]], options: Options, outputs: int) -> Signals:
    """The given columns of each table side by side. The last `outputs` of them may have missing values."""
    table = parts[0][0]
    names = [own.names[k] for own, columns in parts for k in columns]
    inputs = len(names) - outputs
    blocks = [block for own, columns in parts for block in _blocks(own, columns, options)]
    clocks = [block.clock for block in blocks if block.clock is not None]
    if clocks:
        runs, dt = _timed_runs(blocks, inputs, options)
    else:
        runs, dt = _untimed_runs(blocks, parts, inputs, options)
    # A step of up to 1 is seconds or counts samples; a longer one may well be in milliseconds.
    if clocks and clocks[0].unit_is_assumed and options.dt is None:
        step = abs(sampling.usual_step(clocks[0].seconds))
        if step > 1 + SAME_PERIOD:
            doubt = f"it has no unit, so seconds are assumed, at a step of {step:.6g} s. Pass time_unit= to settle it."
            clocks[0].table.warn(doubt, clocks[0].column)
    runs = gaps.split_at_missing(runs, inputs)
    if not runs:
        raise table.error("no row has a value for every input.")
    return Signals(
        table.source, names, sampling.decimated(runs, options.decimate), dt and dt * options.decimate
    )


def _blocks(table: Table, columns: list[int], options: Options) -> Iterator[Block]:
    """One for each time column, as signals may have times of their own."""
    clocks = time_columns(table, options.time, columns)
    for time, group in groupby(columns, lambda signal: time_of(table, signal, clocks)):
        own = list(group)
        used = own if time is None else [*own, time]
        if len({len(table.columns[k]) for k in used}) > 1:
            lengths = ", ".join(f"{table.label(k)} has {len(table.columns[k]):,}" for k in used)
            raise table.error(f"the signals differ in length: {lengths} samples.")
        dense = gaps.without_spacing(table, used, timed=time is not None)
        signals = [dense.numbers(k, as_list(options.missing)) for k in own]
        clock = None if time is None else read_clock(dense, time, options.time_unit, options.time_format)
        yield Block(dense, own, signals, clock)


def _require_same_length(first: Block, other: Block) -> None:
    counts = len(first.signals[0]), len(other.signals[0])
    if counts[0] != counts[1]:
        two_files = first.table.source != other.table.source
        one, two = (it.table.source if two_files else it.table.label(it.columns[0]) for it in (first, other))
        advice = (
            "Pass resample=True to align them by time."
            if first.clock and other.clock
            else "Cut them to match."
        )
        raise ValueError(
            f"The {'files' if two_files else f'signals of {first.table.source}'} differ in length: {one} has "
            f"{counts[0]:,} rows and {two} has {counts[1]:,}. {advice}"
        )


def _side_by_side(blocks: list[Block], inputs: int) -> list[Array]:
    """The rows paired up as they stand."""
    for other in blocks[1:]:
        _require_same_length(blocks[0], other)
    signals = [(block, *own) for block in blocks for own in zip(block.columns, block.signals, strict=True)]
    for block, column, values in signals[:inputs]:
        if gaps.is_sparse(values):
            raise block.table.error(
                f"{np.isnan(values).sum():,} of its {len(values):,} cells are empty, as when an input is logged "
                "only when it changes, or on rows of its own. To hold each value until the next, "
                f"pass resample=True{'' if block.clock else ' and dt='}.",
                column,
            )
    return [values for *_, values in signals]


def _timed_runs(blocks: list[Block], inputs: int, options: Options) -> tuple[list[Run], float | None]:
    lead, clock = next((block, block.clock) for block in blocks if block.clock)
    for block in blocks:
        if block.clock is None:
            _require_same_length(lead, block)
    parts = in_order([Timed(it.signals, it.clock or clock) for it in blocks], bool(options.resample))
    if options.resample:
        return resampled(parts, inputs, options.dt if options.resample is True else options.resample)
    ordered = [
        it._replace(signals=part.signals, clock=part.clock) for it, part in zip(blocks, parts, strict=True)
    ]
    clock = parts[0].clock
    runs, dt = sampling.even_runs(_side_by_side(ordered, inputs), clock)
    for _, other in parts[1:]:
        if (apart := np.abs(other.seconds - clock.seconds) > dt / 2).any():
            cause = f"the time differs from that in {clock.place_beside(other)}"
            if abs((step := sampling.usual_step(other.seconds)) / dt - 1) > SAME_PERIOD:
                cause += f", with a step of {step:.6g} s against {dt:.6g} s"
            advice = (
                "Pass resample=True to align them by time, or time=False and dt= to pair them row by row."
            )
            raise other.error(f"{cause}. {advice}", int(apart.argmax()))
    if options.dt is not None and abs(dt / options.dt - 1) > SAME_PERIOD:
        advice = "Leave out dt, or pass time=False to use it."
        advice += " If the times are not seconds, pass time_unit=." if clock.unit_is_assumed else ""
        raise clock.error(f"the step is {dt:.6g} s, but dt={options.dt:.6g}. {advice}")
    return runs, options.dt or dt


def _untimed_runs(
    blocks: list[Block], parts: list[tuple[Table, list[int]]], inputs: int, options: Options
) -> tuple[list[Run], float | None]:
    periods = [stated_period(*part) for part in parts if options.dt is None]
    stated = [period for period in periods if period]
    if stated and abs(stated[-1] / stated[0] - 1) > SAME_PERIOD:
        raise ValueError(
            f"The sampling period is {stated[0]:.6g} s in {parts[0][0].source} but {stated[-1]:.6g} s in "
            f"{parts[-1][0].source}. Choose files of one rate."
        )
    dt, table, columns = stated[0] if stated else options.dt, blocks[0].table, blocks[0].columns
    if options.time is not False and (options.time_unit or options.time_format):
        raise table.error(f"time_unit and time_format need a time column: pass time=. {table.listing()}")
    run = Run(_side_by_side(blocks, 0 if options.resample else inputs), None)
    runs = [run] if options.time is False else gaps.split_untimed(run, table, columns)
    if not options.resample:
        return runs, dt
    if dt is None:
        raise table.error(
            f"to resample, the rows need a time column or a period: pass time= or dt=. {table.listing()}"
        )
    period, found = dt if options.resample is True else options.resample, []
    for signals, _ in runs:
        clock = Clock(np.arange(len(signals[0]), dtype=float) * dt, table, columns[0])
        if clock.seconds[-1] >= period or len(runs) == 1:
            found += resampled([Timed(signals, clock)], inputs, period)[0]
    return [Run(signals, None) for signals, _ in found], period


def check_alike(files: list[Signals]) -> None:
    """Records of one plant share their sampling period and the meaning of each column."""
    first = files[0]
    names = [folded(name) for name in first.names]
    for file in files[1:]:
        own = [folded(name) for name in file.names]
        if len(own) != len(names) or any(a and b and a != b for a, b in zip(own, names, strict=True)):
            raise ValueError(
                f"The signals differ: {first.source} gives {first.names} and {file.source} gives "
                f"{file.names}. Choose the columns by name, or join single reads with Data.from_records."
            )
        if first.dt != file.dt and not (first.dt and file.dt and abs(file.dt / first.dt - 1) <= SAME_PERIOD):
            periods = [
                f"{f'{one.dt:.6g} s' if one.dt else 'unknown'} in {one.source}" for one in (first, file)
            ]
            advice = "resample= with one period for all" if first.dt and file.dt else "dt="
            raise ValueError(f"The sampling period is {periods[0]} but {periods[1]}. Pass {advice}.")


def signal_names(names: list[str], outputs: int) -> list[str]:
    """The file's names where they tell the signals apart, and otherwise u or u1, u2... and y or y1, y2..."""
    plain = default_names("u", len(names) - outputs) + default_names("y", outputs)
    mixed = [name or default for name, default in zip(names, plain, strict=True)]
    return mixed if len(set(mixed)) == len(mixed) else plain
