"""The commands that run notebooks: lab, report and batch."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..writing import protect_inputs, user_path
from . import options
from .options import expanded, given, tell
from .reading import with_read_options

_EMAIL_BYTES = 10_000_000


def lab(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NOTEBOOK",
            help="A short name (start, explorer, thesis, course/1, ...) or a path.  [default: start]",
        ),
    ] = None,
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="Where your copies of the notebooks are kept.")
    ] = Path("vkbench-notebooks"),
) -> None:
    """Open the notebooks in JupyterLab.

    They are copied to a folder of yours first, and a copy that you have changed is never replaced.
    Other options, such as --no-browser and --port 8890, go to JupyterLab.
    """
    from .lab import copy_notebooks, launch, own_copy

    rest, folder = list(arguments or []), user_path(folder)
    notebook = own_copy(rest.pop(0) if rest and not rest[0].startswith("-") else "start", folder)
    for path in copy_notebooks(folder):
        tell(f"Keeping your {path}. Delete it to get the shipped one back.")
    launch(notebook, folder, rest)


@with_read_options
def report(
    notebook: Annotated[
        str,
        typer.Argument(
            metavar="NOTEBOOK", help="A short name (identify, explorer, thesis, course/1, ...) or a path."
        ),
    ] = "identify",
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME_OR_FILE", help="A data set's name, or a file. Repeat for more records."),
    ] = None,
    inputs: options.Inputs = None,
    outputs: options.Outputs = None,
    seed: options.Seed = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option("--parameter", "-p", metavar="NAME VALUE", help="Set one of the notebook's parameters."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("reports"),
    timeout: Annotated[
        int | None, typer.Option(min=1, metavar="SECONDS", help="Give up on a cell that takes longer.")
    ] = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Run a notebook, and write it as one offline HTML file.

    The executed notebook is written beside it, and so is the model if the notebook makes one.
    Only a rerun replaces a report: one on other data or with other parameters gets a number, as in NAME-2.

    \b
      vkbench report --data run.csv --input valve --output level
      vkbench report explorer --data ced -p size 12 --out results
    """
    from ..report import find_notebook, run
    from ..report.inputs import input_files
    from ..report.running import HTML, TRACEBACK, report_paths

    found, data, out = find_notebook(notebook), expanded(data), user_path(out)
    parameters = options.parameter_values(parameter)
    parameters |= given(data=_one_or_all(data), inputs=inputs or None, output=_one_or_all(outputs), seed=seed)
    if read_options:
        parameters["read_options"] = (parameters.get("read_options") or {}) | read_options
    parameters = found.checked(parameters)

    first = data[0] if data else parameters.get("data")
    name = found.path.stem + (f"-{Path(first).stem}" if isinstance(first, str) else "")
    settings = found.defaults() | parameters
    targets = list(report_paths(out, name).values())
    if isinstance(settings.get("model_file"), str):
        targets.append(user_path(settings["model_file"]))
    protect_inputs(targets, [found.path, *input_files(settings).values()])
    out.mkdir(parents=True, exist_ok=True)

    result = run(found, parameters, timeout=timeout, progress=sys.stderr.isatty())
    written = result.save(out, name)
    if result.error:
        raise ValueError(f"{found.path.name} failed. {result.error} See {written[TRACEBACK]}")
    print(*written.values(), sep="\n")
    if (size := written[HTML].stat().st_size) > _EMAIL_BYTES:
        tell(f"Warning: the report takes {size / 1e6:.0f} MB. Plot fewer points to make it smaller.")


def _one_or_all(values: list[str] | None) -> str | list[str] | None:
    return values[0] if values and len(values) == 1 else values or None


def batch(
    job: Annotated[Path, typer.Argument(metavar="JOB.yml", help="The job file.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to write to.  [default: JOB, beside the job file]"),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Runs at a time.  [default: one a core, up to 8; on a cluster, enough to fill it]",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Dask cluster. Its workers need no shared disk."),
    ] = None,
    wait: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="SECONDS", help="How long a cluster may be without workers.  [default: 30]"
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Also redo the runs that are up to date.")] = False,
) -> None:
    """Make a report for every file and parameter set, and compare them.

    Writes a report and a model for each run, index.html and summary.csv. A failed run does not stop the
    rest, and a rerun does only what is missing or changed. A job file, with paths counted from its folder:

    \b
      notebook: identify
      data: [logs/*.csv]
      parameters: {inputs: [valve], output: level}
      grid: {degree: [1, 2, 3]}
    """
    from collections import Counter

    from ..batch import read_job, run_job, tables_of

    plan = read_job(job, out)
    outcomes = run_job(
        plan, jobs=jobs, scheduler=scheduler, force=force, progress=sys.stderr.isatty(), **given(wait=wait)
    )
    for outcome in outcomes:
        if outcome.error:
            tell(f"Failed: {outcome.run.label}: {outcome.error}")
    counts = Counter("failed" if it.error else "kept" if it.kept else "done" for it in outcomes)
    print(f"{counts['done']} done, {counts['kept']} up to date, {counts['failed']} failed")
    print(*tables_of(plan), sep="\n")
    raise typer.Exit(1 if counts["failed"] else 0)
