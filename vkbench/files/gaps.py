"""Samples that a file lacks: empty rows, rows that were dropped, and signals that are logged only now and then."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from ..checks import Array
from ..data import unbroken_rows
from ..names import folded
from .sampling import Run
from .table import Table

_LONG_SEGMENT = 5000  # samples; shorter ones are the buffers of one acquisition, and costly to split
_COUNTERS = ("", "unnamed: 0", "index", "sample")  # the names of a first column that may number the rows
# A signal is logged only now and then if it has this many empty cells, they make up this share of it,
# and the stretches between them are on average shorter than this.
_SPARSE_CELLS, _SPARSE_SHARE, _SPARSE_STRETCH = 10, 1 / 3, 10


def without_spacing(table: Table, used: list[int], timed: bool) -> Table:
    """Drop the empty rows that are no lost samples: all if there are times, else one after every sample."""
    if not all(table.columns[k].hasnans for k in used):
        return table
    empty = reduce(np.logical_and, (table.columns[k].isna().to_numpy() for k in used))
    double_spaced = not (~empty[1:] & ~empty[:-1]).any() and all(
        len(column) == len(empty) and column[empty].isna().all() for column in table.columns
    )
    return table.only_rows(~empty) if (timed or double_spaced) and not empty.all() else table


def split_untimed(run: Run, table: Table, signals: list[int]) -> list[Run]:
    """The unbroken parts of rows without times."""
    length = len(run.signals[0])
    starts = _after_dropped_rows(table, signals, length) or _segment_starts(table, length)
    return [run.part(slice(*ends)) for ends in pairwise([0, *starts, None])]


def _segment_starts(table: Table, length: int) -> list[int]:
    """LabVIEW appends segments of so many "Samples", and does not say whether time passed between them."""
    segment = int(table.constants.get("Samples", 0)) if "Delta_X" in table.constants else 0
    return list(range(segment, length, segment)) if segment >= _LONG_SEGMENT else []


def _after_dropped_rows(table: Table, signals: list[int], length: int) -> list[int]:
    """A DataFrame keeps the numbers of its rows through dropna() or a filter, and so does its CSV file."""
    numbers = table.row_numbers
    if 0 not in signals and any(table.names) and folded(table.names[0]) in _COUNTERS:
        numbers = table.columns[0] if table.columns[0].dtype.kind in "iu" else numbers
    if numbers is None or len(numbers) != length or length < 3:
        return []
    steps = np.diff(numbers.to_numpy(dtype=np.int64))
    if (steps == steps[0]).all():
        return []
    jumps = np.flatnonzero(steps != pd.Series(steps).mode()[0]) + 1
    table.warn(
        f"the row numbers jump in {len(jumps):,} places, first from {numbers.iloc[jumps[0] - 1]} to "
        f"{numbers.iloc[jumps[0]]}, and the record is split at each. Keep the rows with missing values instead "
        "of dropping them or, if no sample is lost, pass time=False."
    )
    return jumps.tolist()


def is_sparse(values: Array) -> bool:
    """Whether a signal is logged only when it changes, or only on some of the rows."""
    lost = np.isnan(values)
    count = int(np.count_nonzero(lost))
    if count < max(_SPARSE_CELLS, _SPARSE_SHARE * len(values)):
        return False
    stretches = int((np.diff(lost.astype(np.int8), prepend=1) < 0).sum())
    return len(values) - count < _SPARSE_STRETCH * stretches


def split_at_missing(runs: list[Run], inputs: int) -> list[Run]:
    """The stretches in which the first `inputs` signals are all present."""
    found = []
    for run in runs:
        lost = reduce(np.logical_or, map(np.isnan, run.signals[:inputs]))
        found += [run.part(rows) for rows in unbroken_rows(lost)]
    return found
