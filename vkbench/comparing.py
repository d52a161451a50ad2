"""`compare`: several models on several experiments, as one table and one figure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import plotly.graph_objects as go

from .analysis.result import Parts, Result, require_model
from .data import Data, require_data
from .figures.time_series import ScoredRun, overlay_panels
from .model import Model
from .model.score import Score, kind_of
from .writing import spreadsheet_cell

if TYPE_CHECKING:
    import pandas as pd

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Result):
    """`runs[experiment][model]` are free runs, or predictions so many `steps` ahead, after the same `warmups`."""

    runs: dict[str, dict[str, ScoredRun]]
    warmups: dict[str, int]
    steps: int | None
    notes: tuple[str, ...]

    @property
    def kind(self) -> str:
        """That of every error, as in `Score.kind`."""
        return kind_of(self.steps)

    def _rows(self) -> Iterator[tuple[str, str, str, Score]]:
        for (experiment, output), runs in self._by_output().items():
            yield from ((experiment, output, model, run.score) for model, run in runs.items())

    def _by_output(self) -> dict[tuple[str, str], dict[str, ScoredRun]]:
        found: dict[tuple[str, str], dict[str, ScoredRun]] = {}
        for experiment, runs in self.runs.items():
            for model, run in runs.items():
                for output in run.data.output_names:
                    found.setdefault((experiment, output), {})[model] = run.of_output(output)
        return found

    def to_pandas(self) -> pd.DataFrame:
        """The table.

        Returns
        -------
        DataFrame
            A row for each `experiment`, `output` and `model`, with its `kind`, `rmse`, `fit` and `samples`.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> list(vk.compare(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), test, steps=5).to_pandas().kind)
        ['5-step']
        """
        import pandas as pd

        rows = [
            [*map(spreadsheet_cell, (experiment, output, model)), self.kind, own.rmse, own.fit, own.samples]
            for experiment, output, model, own in self._rows()
        ]
        return pd.DataFrame(rows, columns=["experiment", "output", "model", "kind", "rmse", "fit", "samples"])

    def plot(self) -> go.Figure:
        return overlay_panels(self._by_output())

    def _parts(self) -> Parts:
        warmups = " or ".join(map(str, sorted(set(self.warmups.values()))))
        lines = [f"The first {warmups} outputs of each record set every model's state, and are not scored."]
        headings = ["experiment", "output", "model", f"{self.kind} RMSE", f"{self.kind} fit", "samples"]
        rows = [
            [experiment, output, model, f"{own.rmse:.4g}", f"{own.fit:.1f}%", f"{own.samples:,}"]
            for experiment, output, model, own in self._rows()
        ]
        lines = [*lines * any(self.warmups.values()), *self.notes]
        return "Models on the same samples", lines, [("Errors", headings, rows)]


def compare(
    models: Model | Sequence[Model] | Mapping[str, Model],
    data: Data | Sequence[Data] | Mapping[str, Data],
    *,
    steps: int | None = None,
    warmup: int | None = None,
) -> ModelComparison:
    """Score models on experiments, all in the same way and on the same samples.

    Parameters
    ----------
    models : Model, list or dict
        A dict names them; otherwise their structures do.
    data : Data, list or dict
        The experiments, named likewise. For a test, data that did not help to choose the models.
    steps : int, optional
        Score predictions so far ahead. The default is a free run, or one step if any model is unstable.
    warmup : int, optional
        As in `Model.score`. The default is the longest that any of the models needs.

    Returns
    -------
    ModelComparison
        It prints and displays as a table, and has `to_pandas()` and `plot()`.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> models = {f"degree {k}": vk.fit(train, vk.Kautz(0.9, -0.7, 4), k) for k in (1, 2)}
    >>> found = vk.compare(models, {"training": train, "test": test})
    >>> table, figure = found.to_pandas(), found.plot()
    """
    named: dict[str, Model] = _named("models", models, lambda model: require_model(model).structure)
    experiments: dict[str, Data] = _named("data", data, lambda own: require_data(own).label)
    notes = []
    if steps is None and any(model.is_unstable for model in named.values()):
        steps, notes = 1, ["The free run of an unstable model diverges, so all predict one step ahead."]
    in_loop = [model.findings.closed_loop for model in named.values()]
    if any(in_loop) and not (steps == 1 and all(in_loop)):
        notes.append(
            "In closed loop the inputs give the disturbance away, so a model that imitates the controller can score "
            "best. On such data, rank models only with steps=1, and only those fitted in closed loop."
        )
    runs: dict[str, dict[str, ScoredRun]] = {label: {} for label in experiments}
    warmups = {
        label: max(model.warmup_for(own, warmup) for model in named.values())
        for label, own in experiments.items()
    }
    for label, own in experiments.items():
        for name, model in named.items():
            try:
                runs[label][name] = ScoredRun.of(model, own, warmups[label], steps=steps)
            except ValueError as error:
                raise ValueError(f"The model {name!r} on {label}: {error}") from None
    return ModelComparison(runs, warmups, steps, tuple(notes))


def _named(argument: str, given: Any, name_of: Callable[[_Item], str]) -> dict[str, _Item]:
    """One item, a list or a dict as a dict. `name_of` also checks an item. A name that recurs gets a number."""
    is_dict = isinstance(given, Mapping)
    items = list(given.values() if is_dict else given if isinstance(given, list | tuple) else [given])
    if not items:
        raise ValueError(f"{argument} is empty, so there is nothing to compare.")
    defaults, found = list(map(name_of, items)), {}
    for name, item in zip(map(str, given) if is_dict else defaults, items, strict=True):
        choices = (name, *(f"{name} ({number})" for number in range(2, len(items) + 1)))
        found[next(own for own in choices if own not in found)] = item
    return found
