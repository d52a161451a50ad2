"""The `vkbench` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from ..own_process import skip_needless_work
from . import model_commands, notebook_commands
from .options import join_pairs, tell
from .reading import advice_as_flags

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command(context_settings={"ignore_unknown_options": True})(notebook_commands.lab)
app.command()(notebook_commands.report)
app.command()(model_commands.fit)
app.command()(model_commands.simulate)
app.command()(model_commands.export)
app.command()(notebook_commands.batch)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"vkbench {version('vkbench')}")
        raise typer.Exit


@app.callback()
def _vkbench(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Nonlinear system identification with Volterra series on Kautz, Laguerre and GOBF bases."""


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"Warning: {advice_as_flags(str(message))}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: with 0 on success, 1 after an error, 2 after wrong usage."""
    if arguments is None:
        skip_needless_work()
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # as under pythonw
            setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # it would repeat our errors at length
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Windows would write a redirected stream in its own code page, which lacks most letters.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(join_pairs(sys.argv[1:] if arguments is None else arguments), prog_name="vkbench")
        except (ValueError, OSError, MemoryError) as error:
            tell(f"Error: {str(error) or type(error).__name__}")
            sys.exit(1)
