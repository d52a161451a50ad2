"""The commands that make and use a model: fit, simulate and export."""

import json
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import vkbench as vk

from ..names import place_of, places
from ..writing import checked_target, protect_inputs, user_path
from . import options
from .options import expanded, given, tell
from .reading import with_read_options

if TYPE_CHECKING:
    from ..data import Data
    from ..model import Model

_STRUCTURES = (
    "linear, volterra, wiener, 'parallel wiener', hammerstein, wiener-hammerstein, narx or state-space"
)


def _fixed(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"Fix {what}.")


@with_read_options
def fit(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Records of one plant, or a data set's name.")
    ],
    inputs: options.Inputs = None,
    outputs: options.Outputs = None,
    save: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
    test: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Score the model on a file that it has not seen. Repeat for more."),
    ] = None,
    warmup: options.Warmup = None,
    structure: Annotated[str | None, _fixed("NAME", f"the structure: {_STRUCTURES}")] = None,
    basis: Annotated[str | None, _fixed("NAME", "the kind of basis: laguerre, kautz or gobf")] = None,
    size: Annotated[int | None, _fixed("N", "the number of basis functions")] = None,
    degree: Annotated[int | None, _fixed("N", "the degree; 1 is linear")] = None,
    delay: Annotated[int | None, _fixed("N", "the input delay, in samples")] = None,
    feedthrough: Annotated[bool | None, _fixed("", "whether the output responds within the sample")] = None,
    closed_loop: Annotated[
        bool | None,
        typer.Option(
            "--closed-loop/--open-loop", help="Whether a controller set the inputs.  [default: test the data]"
        ),
    ] = None,
    reference: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="The controller's set point, which helps the fit. Repeat for more."
        ),
    ] = None,
    loss: Annotated[
        str | None, typer.Option(metavar="NAME", help="squares (default), or entropy for outliers.")
    ] = None,
    time_budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop with the best model found in this time.")
    ] = None,
    seed: options.Seed = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Identify a model from data files, and print its summary.

    Whatever is not fixed is chosen by the free-run error on held-out blocks of the data.
    Data from a closed loop is fitted by prediction error.

    \b
      vkbench fit run1.csv run2.csv --input valve --output level --save model.json
    """
    from .. import datasets
    from ..export.model_file import check_target
    from ..files import training_and_test

    files, test = expanded(files), expanded(test)
    if save:
        save = user_path(save)
        _check_apart(save, [*files, *test, *read_options.get("output_file", [])])
        check_target(save)
    unseen: dict[str, Data] = {}
    columns = list(dict.fromkeys([*inputs, *(reference or [])])) if inputs else None
    if len(files) == 1 and files[0] in datasets.NAMES:
        data, official = training_and_test(files[0], inputs=columns, output=outputs, **read_options)
        entry = datasets.describe(files[0])
        unseen = {f"{data.label}, {label}": official.record(k) for k, label in enumerate(entry.test_labels)}
        warmup = entry.window if warmup is None else warmup
    else:
        data = vk.read(files, columns, outputs or None, **read_options)
    set_points = [data.input_names[columns.index(key)] if columns else key for key in reference or []]
    needed = [name for name in data.input_names if name not in set_points]
    for name in test:
        same_layout = {key: value for key, value in read_options.items() if key != "output_file"}
        unseen[name] = vk.read(name, inputs or None, outputs or None, **same_layout)
        _check_period(data.dt, unseen[name].dt, name)
        places("input", unseen[name].input_names, needed)  # refuse other columns before the work
        places("output", unseen[name].output_names, data.output_names)

    choices = given(structure=structure, basis=basis, size=size, degree=degree, delay=delay)
    choices |= given(feedthrough=feedthrough, loss=loss, time_budget=time_budget, seed=seed)
    choices |= given(closed_loop=closed_loop, reference=set_points or None)
    model = vk.identify(data, progress=sys.stderr.isatty(), **choices)
    if save:
        model.save(save)
    scores = [_score(model, part, name, warmup) for name, part in unseen.items()]
    if as_json:
        # A constant output has no fit, and JSON has no NaN.
        scores = json.loads(json.dumps(scores), parse_constant=lambda _: None)
        print(json.dumps(model.summary() | given(test=scores or None), indent=2))
    else:
        print(
            model,
            *(f"Held-out {line}" for score in scores for line in _score_lines(score)),
            sep="\n",
        )


@with_read_options
def simulate(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A saved model.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file that holds the inputs.")],
    inputs: options.Inputs = None,
    outputs: options.Outputs = None,
    warmup: options.Warmup = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Predict K samples ahead from the measured outputs instead."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Where to write.  [default: standard output]")
    ] = None,
    *,
    read_options: dict[str, Any],
) -> None:
    """Simulate a saved model in free run, and write CSV with the error to expect at each sample.

    The inputs are found under the model's names for them, unless --input says otherwise.
    With --output, those measured columns are written beside the simulation, and the error is shown.
    The run starts at rest unless --warmup is given. The error is by default after the model's own warm-up.

    \b
      vkbench simulate model.json new.csv --out simulated.csv
      vkbench simulate model.json new.csv --output level --steps 5
    """
    import numpy as np

    from .. import writing
    from ..data import as_columns
    from ..files import read_inputs
    from ..model.score import run_name
    from .simulation_csv import simulation_columns, write_csv

    output_file, output = read_options.pop("output_file", None), outputs or None
    model_file, file = _one_file(model_file), _one_file(file)
    if out:
        _check_apart(out, [model_file, file, *(output_file or [])])
    if (warmup or steps) and output is None and output_file is None:
        option = "--steps predicts" if steps else "--warmup starts"
        raise ValueError(f"{option} from measured outputs, so give their column with --output.")
    model = vk.load_model(model_file)
    found = read_inputs(file, _input_keys(model, inputs), **read_options)
    measured = None
    if output or output_file:
        measured = vk.read(file, _input_keys(model, inputs), output, output_file=output_file, **read_options)
        shared = tuple(u for u, _ in measured.records)
        if list(map(len, shared)) != list(
            map(len, found.records)
        ):  # resampling keeps the times that both have
            found = found._replace(records=shared, dt=measured.dt, times=None)
    if len(found.names) != len(model.input_names):
        raise ValueError(f"The model takes {list(model.input_names)}, but {file} gives {list(found.names)}.")
    order = places("input", found.names, model.input_names, in_order=True)
    _check_period(model.dt, found.dt, file)
    if not (model.dt and found.dt) and model.decimation not in (None, read_options.get("decimate", 1)):
        raise ValueError(f"The model was fitted with --decimate {model.decimation}. Pass the same.")
    records = [(u[:, order], np.full((len(u), len(model.output_names)), np.nan)) for u in found.records]
    if measured:
        columns = _output_columns(model, measured)
        for (_, y), record in zip(records, measured.records, strict=True):
            y[:, columns] = as_columns(record.y)

    results = {} if steps else _free_runs(model, records, warmup or 0)
    if measured:
        ordered = vk.Data.from_records(
            records, input_names=model.input_names, output_names=model.output_names
        )
        if steps:
            results[run_name(steps)] = [model.predict(ordered, steps)]
        if warmup is None and all(np.isnan(y[model.warmup_for(ordered) :]).all() for _, y in records):
            warmup = 0  # so few outputs are no reason to withhold the simulation
        for line in _score_lines(_score(model, ordered, str(file), warmup, steps)):
            tell(line[0].upper() + line[1:])
    table = simulation_columns(found, measured, model.output_names, results)
    if out:
        with writing.replacing(out) as temporary, temporary.open("w", encoding="utf-8") as written:
            write_csv(table, written)
    else:
        write_csv(table, sys.stdout)


def export(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A saved model.")],
    out: Annotated[Path, typer.Argument(metavar="FILE.c", help="Where to write.")],
    name: Annotated[str, typer.Option(metavar="PREFIX", help="The prefix of every symbol.")] = "model",
    precision: Annotated[str, typer.Option(metavar="NAME", help="double or single.")] = "double",
    about: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SIGNAL=LEVEL", help="Start where an input or output has this level. Repeat for more."
        ),
    ] = None,
    working_point: Annotated[
        bool, typer.Option("--working-point", help="Start where the plant worked, and not at rest.")
    ] = False,
    self_test: Annotated[bool, typer.Option("--self-test", help="Add test vectors and their check.")] = False,
) -> None:
    """Write a saved model as one file for C or C++.

    \b
      vkbench export model.json tank.c --name tank --precision single --about level=2.5 --self-test
    """
    try:
        levels = {signal: float(level) for signal, level in (entry.rsplit("=", 1) for entry in about or [])}
    except ValueError:
        raise ValueError(f"--about takes a signal and a number, such as level=2.5, not {about}.") from None
    model, start = vk.load_model(_one_file(model_file)), levels if levels or working_point else None
    model.to_c(out, name, precision=precision, about=start, self_test=self_test)


def _free_runs(model: "Model", records: list[tuple[Any, Any]], warmup: int) -> dict[str, list[Any]]:
    """Each record's output and expected error, with one warning for all."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", vk.ExtrapolationWarning)
        results = {
            kind: [run(u, y_start=y[:warmup]) for u, y in records]
            for kind, run in {"simulated": model.simulate, "expected error": model.expected_error}.items()
        }
    if caught:
        more = f" Likewise in {len(caught) - 1} more records." if len(caught) > 1 else ""
        tell(f"Warning: {str(caught[0].message).replace('model.predict', '--steps')}{more}")
    return results


def _input_keys(model: "Model", inputs: list[str] | None) -> list[str] | None:
    """An input that had no name is called u, which need not be in the file."""
    return inputs or (None if model.input_names == ("u",) else list(model.input_names))


def _output_columns(model: "Model", measured: "Data") -> list[int]:
    """Which of the model's outputs each measured one is. Some may be left out, if the rest have their names."""
    named = [place_of(name, model.output_names) for name in measured.output_names]
    known = [column for column in named if column is not None]
    if len(set(known)) == len(named):
        return known
    order = places("output", measured.output_names, model.output_names, in_order=True)
    if len(order) != measured.n_outputs:
        raise ValueError(
            f"The model gives {list(model.output_names)}, but the file has {list(measured.output_names)}."
        )
    return order


def _check_apart(path: Path, sources: list[Any]) -> None:
    """Refuse now what could not be written after the work."""
    protect_inputs([user_path(path)], map(user_path, sources))
    checked_target(path)


def _one_file(pattern: Path) -> Path:
    found = expanded([str(pattern)])
    if len(found) > 1:
        raise ValueError(f"{pattern} matches {len(found)} files, where one is needed.")
    return Path(found[0])


def _check_period(wanted: float | None, found: float | None, source: object) -> None:
    from ..data import periods_differ

    if wanted and found and periods_differ(found, wanted):
        raise ValueError(
            f"The model's sampling period is {wanted:.6g} s, but that of {source} is {found:.6g} s. "
            f"Pass --resample-to {wanted:.6g}, or the --decimate that the model was fitted with."
        )


def _score(
    model: "Model", data: "Data", name: str, warmup: int | None, steps: int | None = None
) -> dict[str, Any]:
    """As `model.score` gives it. A free run says little in closed loop, so there "one_step" has that error too."""
    warmup = model.warmup_for(data, warmup)
    score = model.score(data, warmup, steps=steps)
    figures = {
        key: {"mse": it.mse, "rmse": it.rmse, "fit": it.fit}
        for key, it in score.outputs.items()
        if it.samples
    }
    pooled = {"data": name, "warmup": warmup, "mse": score.mse, "rmse": score.rmse, "fit": score.fit}
    pooled |= {"kind": score.kind, "steps": score.steps}
    if model.findings.closed_loop and score.steps is None:
        pooled["one_step"] = _score(model, data, name, warmup, 1)
    return pooled | ({"outputs": figures} if len(score.outputs) > 1 else {})


def _score_lines(score: dict[str, Any]) -> list[str]:
    """One for each output and kind."""
    from ..model.score import run_name

    parts = {f"{name} has ": own for name, own in score.get("outputs", {}).items()} or {"": score}
    opening = f"{run_name(score['steps'])} on {score['data']}, after {score['warmup']} warm-up samples"
    return [
        f"{opening}: {label}RMSE {own['rmse']:.4g}, fit {own['fit']:.1f}%" for label, own in parts.items()
    ] + (_score_lines(score["one_step"]) if "one_step" in score else [])
