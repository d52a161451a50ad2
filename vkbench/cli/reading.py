"""The options of `vk.read` as flags, for every command that reads data files."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .options import expanded, given


def _flag(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text)]


_FLAGS = {
    "output_from": _flag(list[str], "FILE", "The file that holds the outputs, if the inputs' file does not."),
    "time": _flag(str, "COLUMN", "The time column, where it is not found by itself."),
    "no_time": Annotated[bool | None, typer.Option("--no-time", help="Ignore any time column.")],
    "time_unit": _flag(str, "UNIT", "The unit of numeric times: s, ms, us, ns, min, h or d."),
    "time_format": _flag(str, "FORMAT", "The format of timestamps, such as '%d/%m/%Y %H:%M:%S'."),
    "dt": _flag(float, "SECONDS", "The file's sampling period."),
    "resample": Annotated[
        bool | None,
        typer.Option("--resample", help="Put the signals on an even grid, and hold those logged on change."),
    ],
    "resample_to": _flag(float, "SECONDS", "The same, with this sampling period."),
    "decimate": _flag(int, "N", "Keep one sample in N, after a low-pass filter."),
    "missing": _flag(list[str], "MARK", "What marks a lost value, such as -999. Repeat for more."),
    "sheet": _flag(str, "NAME", "The sheet of a spreadsheet."),
    "separator": _flag(str, "SIGN", "The separator of a text file, where it is not clear."),
    "decimal": _flag(str, "SIGN", "The decimal mark, where it is not clear."),
    "encoding": _flag(str, "NAME", "The encoding of a text file, where it is not clear."),
    "skip": _flag(int, "N", "Lines to ignore at the top of the file."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the flags in place of the command's argument `read_options`, which receives them."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _FLAGS}
        if flags.pop("no_time"):
            flags["time"] = False
        period = flags.pop("resample_to")
        flags["resample"] = (flags["resample"] or None) if period is None else period
        flags["output_file"] = expanded(flags.pop("output_from")) or None
        flags["missing"] = flags["missing"] or None
        try:
            command(**arguments, read_options=given(**flags))
        except ValueError as error:
            raise ValueError(advice_as_flags(str(error))) from None

    own = [it for it in inspect.signature(command).parameters.values() if it.name != "read_options"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _FLAGS.items()
    ]
    with_flags.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_flags.__annotations__ = {it.name: it.annotation for it in [*own, *added]}
    return with_flags


def advice_as_flags(message: str) -> str:
    """The reader's advice names Python arguments, which someone at a shell cannot pass."""
    for python, shell in {
        "time=False": "--no-time",
        "closed_loop=False": "--open-loop",
        "closed_loop=True": "--closed-loop",
        "resample=True, or a period in seconds,": "--resample, or --resample-to SECONDS,",
        "resample=True": "--resample",
        "resample=": "--resample-to",
        "Give inputs and output by": "Give --input and --output by",
        "Give inputs by": "Give --input by",
        "Give output by": "Give --output by",
    }.items():
        message = message.replace(python, shell)
    message = re.sub(
        r"missing=\[(.*)\]", lambda it: "missing=" + it[1].replace("', '", "' missing='"), message
    )
    arguments = re.compile(rf"\b({'|'.join(_FLAGS)})=(?:(?=['\w])())?")
    return arguments.sub(lambda it: f"--{it[1].replace('_', '-')}{'' if it[2] is None else ' '}", message)
