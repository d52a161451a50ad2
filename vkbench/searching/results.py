"""What a search gives back: its trace, its status and the best basis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..checks import Array
from ..model import Model
from ..systems.bases import Basis
from .pole_problem import PoleProblem
from .poles import Poles

if TYPE_CHECKING:
    import pandas as pd


class Status(StrEnum):
    """How a search stands. It compares equal to its name in lower case."""

    RUNNING = "running"
    STOPPED = "stopped"
    CONVERGED = "converged"
    BUDGET = "budget"
    EDGE = "edge"
    CIRCLE = "circle"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Status.RUNNING: "The search has not finished; this is the best point so far.",
    Status.STOPPED: "The search was stopped; this is the best point so far. Pass it as `start` to go on.",
    Status.CONVERGED: "No nearby poles are better. From one start, 'lm' may miss a lower minimum elsewhere.",
    Status.BUDGET: "The evaluations allowed are spent. Allow more, or polish this point with method='lm'.",
    Status.EDGE: "The best poles lie on the edge of the complex region. Try region='stable' for real poles.",
    Status.CIRCLE: (
        "A pole outlasts the record. It fits a drift, an offset, a periodic disturbance or noise. "
        "data.detrend() takes off the first two."
    ),
}


class Trial(NamedTuple):
    """One evaluation. A `preview` used only part of a long record."""

    parameters: Array
    value: float
    stage: str
    preview: bool
    damping: float = math.nan
    accepted: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Every evaluation in order, as arrays of one length.

    Attributes
    ----------
    parameters, value : the point tried, a row with an entry for each of `names`, and its error.
    b, c, pole : the first section's columns of `parameters`.
    best : the lowest error so far. It starts afresh when the previews end.
    evaluations : 1, 2, 3... The derivatives that Levenberg-Marquardt also takes are not counted.
    time : seconds spent searching, without pauses between steps.
    damping, accepted : Levenberg-Marquardt's λ, and whether it moved there; NaN and False for other rows.
    stage : "grid", "lm", "exact" (the error without the jitter), or the method's name.
    preview : True where the value comes from part of a long record.
    """

    names: tuple[str, ...]
    parameters: Array
    value: Array
    best: Array
    evaluations: np.ndarray
    time: Array
    damping: Array
    accepted: np.ndarray
    stage: np.ndarray
    preview: np.ndarray

    @classmethod
    def of(cls, names: tuple[str, ...], rows: Sequence[tuple[Trial, float]]) -> Trace:
        """From trials, each with its time."""
        columns = {
            name: np.array([trial[k] for trial, _ in rows], dtype=kind)
            for k, (name, kind) in enumerate(zip(Trial._fields, "ddU?d?", strict=True))
        }
        columns["parameters"] = columns["parameters"].reshape(-1, len(names))
        stretches = np.split(columns["value"], [columns["preview"].sum()])
        columns["best"] = np.concatenate([np.fmin.accumulate(values) for values in stretches])
        columns["evaluations"] = np.arange(1, len(rows) + 1)
        columns["time"] = np.array([time for _, time in rows], dtype=float)
        for column in columns.values():
            column.flags.writeable = False
        return cls(names, **columns)

    @property
    def b(self) -> Array:
        return self._column("b")

    @property
    def c(self) -> Array:
        return self._column("c")

    @property
    def pole(self) -> Array:
        return self._column("pole")

    def _column(self, name: str) -> Array:
        if not (own := [k for k, other in enumerate(self.names) if other in (name, f"{name}0")]):
            raise AttributeError(f"This search moves {', '.join(self.names)}, and no {name}.")
        return self.parameters[:, own[0]]

    def _columns(self) -> dict[str, np.ndarray]:
        others = {name: column for name, column in vars(self).items() if name not in ("names", "parameters")}
        return dict(zip(self.names, self.parameters.T, strict=True)) | others

    def to_pandas(self) -> pd.DataFrame:
        """The trace as a table.

        Returns
        -------
        DataFrame
            A row for each evaluation.

        Examples
        --------
        >>> table = vk.search(vk.plants.drive(), size=2, method="lm").trace.to_pandas()
        """
        import pandas as pd

        return pd.DataFrame(self._columns())

    def __len__(self) -> int:
        return len(self.value)

    def __repr__(self) -> str:
        return f"<Trace of {len(self):,} evaluations: {', '.join(self._columns())}>"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The best `basis` that a search has found. `model` and `value` are computed on first use."""

    problem: PoleProblem
    method: str
    region: str
    poles: Poles
    status: Status
    trace: Trace

    @property
    def basis(self) -> Basis:
        """With poles for each kernel order, that of the first."""
        return self.poles.basis

    @property
    def orders(self) -> dict[int, Basis]:
        """The bases of the higher kernel orders, where they have their own; `vk.fit` takes this as `orders`."""
        return self.poles.orders

    @cached_property
    def model(self) -> Model:
        """The plain model for criterion="mse", and the default one otherwise."""
        return self.problem.model(*self.poles.parameters)

    @cached_property
    def value(self) -> float:
        """The criterion at `basis`, on all the data.

        For "mse" it is the training error of `model`, which may lie below the trace's values where the
        regressors are nearly dependent.
        """
        if self.problem.criterion == "mse" and self.problem.options["loss"] == "squares":
            return self.model.score(self.problem.data).mse
        if len(self.trace) and not self.trace.preview[-1]:
            return float(self.trace.best[-1])
        return float(self.problem.values(*self.poles.parameters)[0])

    def __repr__(self) -> str:
        kind = (
            "Training MSE of the plain model" if self.problem.criterion == "mse" else "Held-out free-run MSE"
        )
        return (
            f"Search {self.method!r} on {self.problem.data.label}, {len(self.trace):,} evaluations\n"
            f"{self.poles}\n{kind}: {self.value:.4g}\nStatus: {self.status}. {self.status.advice}"
        )
