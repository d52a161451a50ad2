"""The calls that turn files into Data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..checks import Array, whole_number
from ..data import Data
from .choosing import choose_both, choose_one_side, signal_columns
from .signals import Options, check_alike, signal_names, signals_of
from .sources import Source
from .table import Key
from .time_columns import time_columns

Keys = Key | Sequence[Key] | None


def read(
    source: Source | Sequence[Source],
    inputs: Keys = None,
    output: Keys = None,
    *,
    output_file: Source | Sequence[Source] | None = None,
    name: str | None = None,
    simulated: bool = False,
    **options: Any,
) -> Data:
    """Measurements from text, a spreadsheet, MAT, numpy, HDF5, Parquet, TDMS, WAV or a DataFrame.

    Parameters
    ----------
    source : path or DataFrame, or a list of them
        Each file gives a record, or several if it has gaps.
    inputs, output : names or 0-based column numbers
        One or several of each; in a table of times, tags and values, the tags.
        Not needed for columns named u (u1, u2, ...) and y (y1, y2, ...), nor for the other of just two signals.
    output_file : path, or one for each source
        Holds the outputs, where `source` holds only inputs.
    name, simulated : str, bool
        As for `Data`. The name defaults to that of the file.
    **options
        Any of those below.
    time : name, number or False
        The time column, found by itself if it is named so or holds timestamps. False ignores it.
    time_unit, time_format : str
        The unit of numeric times ("ms", "min", ...), or the strptime format of timestamps.
    dt : float
        The sampling period of the file in seconds.
    resample : True or float
        Put the signals on an even grid, at their fastest rate or at this period in seconds.
        An input that moves in steps is held, and an output stays missing where it was not measured.
    decimate : int
        Keep one sample in so many, after a low-pass filter.
    missing : number, str or list
        Marks of a lost value, such as -999, besides an empty cell and NaN.
    sheet, separator, decimal, encoding, skip : str or int
        For files that leave them unclear. `skip` is a number of lines to ignore at the top.

    Returns
    -------
    Data

    Examples
    --------
    >>> np.savetxt("run.csv", np.eye(4), delimiter=",", header="Q1,Q2,T1,T2")
    >>> vk.read("run.csv", inputs=["Q1", "Q2"], output=["T1", "T2"], dt=0.5)
    <Data run.csv: Q1, Q2 -> T1, T2, 4 samples, dt = 0.5 s>
    """
    settings = Options.checked(options, also=("inputs", "output", "output_file", "name", "simulated"))
    sources = _sources(source)
    partners = [None] * len(sources) if output_file is None else _sources(output_file)
    if len(partners) != len(sources):
        raise ValueError(
            f"Give one output_file for each source: there are {len(partners)} for {len(sources)}."
        )
    files = []
    for own, partner in zip(sources, partners, strict=True):
        if partner is None:
            table = settings.table(own, inputs, output)
            ins, outs = choose_both(table, inputs, output, settings.time)
            parts = [(table, ins + outs)]
        else:
            table, other = settings.table(own, inputs), settings.table(partner, output)
            ins = choose_one_side(table, inputs, "inputs", settings.time)
            outs = choose_one_side(other, output, "output", settings.time)
            parts = [(table, ins), (other, outs)]
        files.append(signals_of(parts, settings, outputs=len(outs)))
    check_alike(files)
    names, count = signal_names(files[0].names, outputs=len(outs)), len(ins)
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    data = Data.from_records(
        [
            (_side_by_side(run.signals[:count]), _side_by_side(run.signals[count:]))
            for file in files
            for run in file.runs
        ],
        files[0].dt,
        input_names=names[:count],
        output_names=names[count:],
        name=files[0].source + more if name is None else name,
        simulated=simulated,
    )
    data.decimation = settings.decimate
    return data


def _side_by_side(signals: list[Array]) -> Array:
    return signals[0] if len(signals) == 1 else np.column_stack(signals)


class Inputs(NamedTuple):
    """Inputs without an output. A gap starts a new record.

    Each of `records` is (samples, inputs). `times` has the file's times of each record in seconds
    (since 1970 for dates), or is None.
    """

    records: tuple[Array, ...]
    names: tuple[str, ...]
    dt: float | None
    times: tuple[Array, ...] | None


def read_inputs(source: Source, inputs: Keys = None, **options: Any) -> Inputs:
    """The inputs of one file, to simulate a model with.

    Parameters
    ----------
    source : path or DataFrame
    inputs : names or 0-based column numbers
        Not needed for columns named u (u1, u2, ...), nor for the only signal.
    **options
        Those of `read`.

    Returns
    -------
    Inputs
        With `records`, `names`, `dt` and `times`.

    Examples
    --------
    >>> np.savetxt("new.csv", [[0, 10], [0.5, 35], [1, 35]], delimiter=",", header="time,valve")
    >>> inputs = vk.files.read_inputs("new.csv")
    >>> inputs.names, inputs.dt, inputs.records[0].shape
    (('valve',), 0.5, (3, 1))
    """
    settings = Options.checked(options, also=("inputs",))
    table = settings.table(source, inputs)
    file = signals_of([(table, choose_one_side(table, inputs, "inputs", settings.time))], settings, outputs=0)
    times = tuple(run.times for run in file.runs if run.times is not None)
    names = tuple(signal_names(file.names, outputs=0))
    return Inputs(tuple(np.column_stack(run.signals) for run in file.runs), names, file.dt, times or None)


class Preview(NamedTuple):
    """What a file holds. Columns are given by number, which `read` always accepts.

    `columns` are their names ("column 0" for a nameless one), `head` their first rows and `rows` the length
    of the longest. `signals` could be an input or an output. `inputs`, `output` and `time` are what `read`
    takes when told nothing: empty or None where that is not clear, and `output` also where there are several.
    """

    columns: tuple[str, ...]
    head: pd.DataFrame
    rows: int
    signals: tuple[int, ...]
    inputs: tuple[int, ...]
    output: int | None
    time: int | None


def preview(source: Source, rows: int = 8, **options: Any) -> Preview:
    """The columns of a file and its first rows.

    Parameters
    ----------
    source : path or DataFrame
    rows : int
        How many rows to show.
    **options
        Those of `read`.

    Returns
    -------
    Preview
        With `columns`, `head`, `rows`, `signals`, `inputs`, `output` and `time`.

    Examples
    --------
    >>> np.savetxt("run.csv", [[0, 10, 1], [0.5, 35, 2]], delimiter=",", header="time,valve,level")
    >>> shown = vk.files.preview("run.csv")
    >>> shown.columns, shown.signals
    (('time', 'valve', 'level'), (1, 2))
    """
    settings = Options.checked(options, also=("rows",))
    table = settings.table(source)
    names = tuple(name or f"column {k}" for k, name in enumerate(table.names))
    head = pd.concat([column.head(whole_number("rows", rows)) for column in table.columns], axis=1)
    inputs: list[int] = []
    outputs: list[int] = []
    with suppress(ValueError):
        inputs, outputs = choose_both(table, None, None, settings.time)
    return Preview(
        names,
        head.set_axis(names, axis=1),
        max(map(len, table.columns)),
        tuple(signal_columns(table, settings.time)),
        tuple(inputs),
        outputs[0] if len(outputs) == 1 else None,
        next(iter(time_columns(table, settings.time)), None),
    )


def _sources(given: Any) -> list[Any]:
    sources = (
        list(given) if isinstance(given, list | tuple | Iterator) and not hasattr(given, "read") else [given]
    )
    if not sources:
        raise ValueError("There are no files to read.")
    return sources
