"""Executing a notebook with papermill, in a kernel of this very environment."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient.exceptions import DeadKernelError
from papermill.engines import papermill_engines
from papermill.exceptions import PapermillExecutionError
from papermill.execute import raise_for_execution_errors, remove_error_markers
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from traitlets import Bool, Int, Unicode
from traitlets.config import Config

from ..own_process import HELPERS_VARIABLE, STARTUP
from .values import source_of

_LONGEST_SOCKET_FOLDER = 70  # bytes; a socket's whole path may have 103 on macOS and 107 on Linux
_LAUNCH = (  # as `python -m ipykernel_launcher`, which puts the working folder on the path once it has loaded
    f"import sys; sys.path[:] = filter(None, sys.path); {STARTUP}; "
    "from ipykernel import kernelapp; kernelapp.launch_new_instance()"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class OwnKernel(AsyncKernelManager):
    beside = Unicode(help="The notebook's folder, whose modules it can import as in JupyterLab.").tag(
        config=True
    )
    helpers = Bool(True, help="Whether `identify` may start helper processes.").tag(config=True)
    error_log = Int(help="The descriptor of a file for its standard error.").tag(config=True)

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        """ZeroMQ may complain while a kernel shuts down, which is no news for the terminal."""
        await super().start_kernel(stderr=self.error_log, **options)

    # A "python3" that the user has registered may be another Python, one without vkbench.
    @property
    def kernel_spec(self) -> KernelSpec:
        environment = {"PLOTLY_RENDERER": "plotly_mimetype", "PYDEVD_DISABLE_FILE_VALIDATION": "1"}
        environment |= {} if self.helpers else {HELPERS_VARIABLE: "0"}
        command = [sys.executable, "-c", _LAUNCH, "-f", "{connection_file}"]
        # Shutting down starts with an interrupt, which the kernel would log as an error.
        command.append("--IPKernelApp.log_level=CRITICAL")
        if self.beside:  # last on the path, so that no module of the user's hides one that the kernel needs
            command.append(f"--IPKernelApp.code_to_run=__import__('sys').path.append({self.beside!r})")
        return KernelSpec(argv=command, language="python", env=environment)


def execute(
    content: bytes,
    parameters: dict[str, Any],
    *,
    folder: Path,
    beside: Path | None,
    timeout: int | None,
    progress: bool,
    helpers: bool,
) -> tuple[Any, str | None]:
    """The executed notebook, and the cause if it failed.

    These are the steps of `papermill.execute_notebook`, which itself changes the working folder (so threads
    cannot share it) and does not return a notebook that failed.
    """
    notebook = remove_error_markers(load_notebook_node(nbformat.reads(content.decode(), as_version=4)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    if parameters:
        notebook = parameterize_notebook(notebook, dict.fromkeys(parameters))
        state_parameters(notebook, parameters)
    try:
        with _connection() as config, _error_log() as log:
            config[OwnKernel.__name__] = Config(beside=str(beside or ""), helpers=helpers, error_log=log)
            papermill_engines.execute_notebook_with_engine(
                None,
                notebook,
                kernel_name="python3",
                progress_bar={"desc": "Running", "leave": False} if progress and sys.stderr else False,
                execution_timeout=timeout,
                start_timeout=300,
                kernel_manager_class=OwnKernel,
                config=config,
                resources={"metadata": {"path": str(folder)}},
                store_widget_state=False,
            )
        raise_for_execution_errors(notebook, None)
    except PapermillExecutionError as error:
        return notebook, _cause(error, notebook)
    except TimeoutError:
        return notebook, f"A cell ran for more than the timeout of {timeout} s."
    except DeadKernelError:
        return notebook, "The kernel died, which can mean too little memory."
    return notebook, None


@contextmanager
def _error_log() -> Iterator[int]:
    """A file's descriptor. Its text goes to standard error only if the kernel dies or cannot start."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            yield log.fileno()
        except RuntimeError:
            log.seek(0)
            if sys.stderr:  # pythonw has none
                sys.stderr.write(log.read())
            raise


@contextmanager
def _connection() -> Iterator[Config]:
    """Sockets in a private folder: no other user can listen, and parallel kernels cannot race for ports."""
    config = Config()
    short = [it for it in (tempfile.gettempdir(), "/tmp") if len(os.fsencode(it)) <= _LONGEST_SOCKET_FOLDER]
    if os.name != "posix" or not os.access(short[0], os.W_OK):
        yield config
        return
    with tempfile.TemporaryDirectory(dir=short[0]) as folder:
        config.KernelManager.update(transport="ipc", ip=os.path.join(folder, "k"))
        yield config


def _cause(error: PapermillExecutionError, notebook: Any) -> str:
    """The error, and the line of the cell at which it arose."""
    if error.traceback:
        message = f"{error.ename}: {error.evalue}"
        # An arrow marks the line in the first frame. A syntax error has only that line, above a caret.
        trace = _COLOUR.sub("", "\n".join(error.traceback))
        marked = re.search(r"^-*> *\d+ (.*)", trace, re.MULTILINE) or re.search(
            r"^(.*)\n *\^", trace, re.MULTILINE
        )
        lines = [marked[1]] if marked and marked[1].strip() in error.source else []
    else:  # a magic command only prints its error
        cell = next(it for it in notebook.cells if it.get("execution_count") == error.exec_count)
        printed = "".join(output.text for output in cell.outputs if output.get("name") == "stderr")
        message = printed[max(printed.rfind("UsageError"), 0) :].strip().rstrip(".") or "The cell failed"
        lines = [line for line in error.source.splitlines() if line.lstrip().startswith("%")]
        lines = [line for line in lines if f"`{line.split()[0]}`" in message] or lines
    quoted = f", `{lines[0].strip()}`" if len(lines) == 1 else ""
    return f"{_COLOUR.sub('', message)} (in cell [{error.exec_count}]{quoted})."


def state_parameters(notebook: Any, parameters: dict[str, Any]) -> None:
    """Fill the cell that papermill injects. Its own translation turns tuples and whole-number keys into text."""
    as_json = json.dumps(parameters, skipkeys=True)
    notebook.metadata.papermill.parameters = json.loads(as_json, parse_constant=str)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", []):
            cell.source = "# Parameters\n" + "".join(
                f"{name} = {source_of(it)}\n" for name, it in parameters.items()
            )
