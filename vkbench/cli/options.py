"""Options that several commands share, and the reading of their values."""

import glob
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

Inputs = Annotated[
    list[str] | None,
    typer.Option(
        "--input", "-i", metavar="COLUMN", help="An input's name, or number from 0. Repeat for more."
    ),
]
Outputs = Annotated[
    list[str] | None,
    typer.Option(
        "--output", "-o", metavar="COLUMN", help="An output's name, or number from 0. Repeat for more."
    ),
]
Warmup = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="N", help="Estimate the initial state from N measured outputs, and score the rest."
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Seed of the random choices.  [default: 0]")]


def tell(message: str) -> None:
    """One line on standard error, with no control character that a file's or a column's name might hold."""
    line = " ".join(message.split())
    print("".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in line), file=sys.stderr)


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that defaults live in one place."""
    return {name: value for name, value in options.items() if value is not None}


def expanded(names: Sequence[str] | None) -> list[str]:
    """File names with ``~`` and wildcards expanded, which the shells of Windows leave to the program."""
    found = []
    for name in map(os.path.expanduser, names or []):
        found += [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True)) or [name]
    return found


def join_pairs(arguments: Sequence[str]) -> list[str]:
    """Turn ``-p NAME VALUE`` into ``-p NAME=VALUE``: typer has no repeatable option of two values."""
    joined: list[str] = []
    for argument in arguments:
        if len(joined) >= 2 and joined[-2] in ("-p", "--parameter") and "=" not in joined[-1]:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def parameter_values(pairs: Sequence[str] | None) -> dict[str, Any]:
    from ..report.values import read_value

    values = {}
    for pair in pairs or []:
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"The parameter {name!r} has no value. Write: -p {name} VALUE")
        values[name] = read_value(text)
    return values
