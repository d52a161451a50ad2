"""Which columns are the inputs and the outputs. What is not plain from the file is asked for."""

from __future__ import annotations

import re
from typing import Any

from ..checks import as_list
from ..names import folded, name_and_unit, without_unit
from .table import Key, Table
from .time_columns import time_columns

_INPUT = re.compile(r"(?:u|in|inputs?|inputdata)[ _]?(?:\d+|\[\d+\])?")
_OUTPUT = re.compile(r"(?:y|out|outputs?|outputdata)[ _]?(?:\d+|\[\d+\])?")


def signal_columns(table: Table, time: Key | bool | None) -> list[int]:
    """The columns that could be an input or an output."""
    clocks = time_columns(table, time)
    usable = [k for k in range(len(table.names)) if table.kind(k) == "number" or table.holds_states(k)]
    return [k for k in usable if k not in clocks and table.names[k] not in table.constants]


def given_columns(table: Table, keys: Any) -> list[int]:
    found = [index for key in as_list(keys) for index in table.find(key)]
    for index in found:
        if found.count(index) > 1:
            raise table.error("it is given twice.", index)
    return found


def choose_both(
    table: Table, inputs: Any, output: Any, time: Key | bool | None
) -> tuple[list[int], list[int]]:
    """Columns named u and y need not be given, nor need the other of just two signals."""
    ins, outs = given_columns(table, inputs), given_columns(table, output)
    if not ins or not outs:
        free = [k for k in signal_columns(table, time) if k not in ins + outs]
        last_one = [k for k in _only_one(table, free) if (ins or outs) and not _counts_rows(table, k)]
        outs = outs or _named(table, free, _OUTPUT) or last_one
        if not ins:
            # u1 and u2 beside z1 and z2 may as well be two experiments.
            alone = set(_named(table, [*outs, *free], _OUTPUT)) == set(outs)
            named = [k for k in _named(table, free, _INPUT) if k not in outs]
            ins = named if named and (alone or len(named) == 1) else last_one
    if not ins or not outs:
        which = (
            "input and output columns are" if not ins and not outs else "output is" if ins else "inputs are"
        )
        raise table.error(
            f"the {which} not clear. Give inputs and output by name or number. {table.listing()}"
        )
    for index in set(ins) & set(outs):
        raise table.error("it cannot be both an input and an output.", index)
    return ins, outs


def choose_one_side(table: Table, keys: Any, role: str, time: Key | bool | None) -> list[int]:
    """The inputs, or the outputs, from a file that need not hold the other."""
    found = given_columns(table, keys)
    if not found:
        free = signal_columns(table, time)
        found = _named(table, free, _OUTPUT if role == "output" else _INPUT) or _only_one(table, free)
    if not found:
        raise table.error(
            f"it is not clear which column to take. Give {role} by name or number. {table.listing()}"
        )
    return found


def _only_one(table: Table, columns: list[int]) -> list[int]:
    """States beside one column of numbers are more likely a status than the signal."""
    found = [k for k in columns if table.kind(k) == "number"] or columns
    return found if len(found) == 1 else []


def _named(table: Table, columns: list[int], pattern: re.Pattern[str]) -> list[int]:
    def matches(name: str) -> bool:
        # The signals of an iddata object have names of their own, under InputData and OutputData.
        homes = [part for part in folded(name).split(table.nesting)[-2:-1] if part.endswith("putdata")]
        forms = homes or [table.leaf(form) for form in (folded(name), name_and_unit(name)[0])]
        return any(map(pattern.fullmatch, forms))

    found = [k for k in columns if matches(table.names[k])]
    # In several structs they are those of several runs.
    return (
        found if len({without_unit(table.names[k]).rpartition(table.nesting)[0] for k in found}) == 1 else []
    )


def _counts_rows(table: Table, index: int) -> bool:
    column = table.columns[index]
    return column.dtype.kind in "iuf" and column.is_monotonic_increasing and column.is_unique
