"""A fitted model, in the user's units."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array, signal, whole_number
from ..compiled import one_blas_thread
from ..data import Data, Record, require_data
from ..estimation.estimate import Estimate, Prior, StateSpread
from ..estimation.experiment import Experiment, Run, Scaling
from ..estimation.initial_state import likeliest_start, rest_state, state_spread
from ..systems.bases import Basis
from ..systems.system import System
from . import summary
from .findings import Findings
from .score import Score, score_of

if TYPE_CHECKING:
    import pandas as pd


_CARRIED_START = 100  # outputs that set the state at the start of the earlier data


class ExtrapolationWarning(UserWarning):
    """The input goes well beyond the range that the model was trained on."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `fit`, `search` and `identify` return. Print it for a summary.

    Attributes
    ----------
    system : the structure and its parameters, in scaled units.
    scaling : from the user's units to the scaled ones.
    rest_state, spread : the state at rest, and the distribution of the states seen in training.
    prior : the penalties that the fit used, and the model of its residuals.
    input_range : the lowest and highest training value of each input, shape (2, inputs).
    findings : errors and candidates from training.
    """

    system: System
    scaling: Scaling
    rest_state: Array
    spread: StateSpread
    prior: Prior
    input_range: Array
    input_names: tuple[str, ...]
    output_name: str
    dt: float | None
    findings: Findings = field(default_factory=Findings)

    @classmethod
    def of(cls, estimate: Estimate, data: Data, findings: Findings) -> Model:
        experiment = estimate.experiment
        rest = rest_state(estimate.system, experiment)
        return cls(
            estimate.system,
            experiment.scaling,
            rest,
            state_spread(estimate, rest),
            estimate.prior,
            experiment.input_range,
            data.input_names,
            data.output_name,
            data.dt,
            findings,
        )

    @property
    def structure(self) -> str:
        """The kind of model in the field's words, such as "Wiener-Hammerstein"."""
        return summary.structure_name(self.system)

    @property
    def basis(self) -> Basis | None:
        """The first input's basis; `system.channels` has them all."""
        return self.system.channels[0].basis

    @property
    def degree(self) -> int:
        """The polynomial's degree; 3 for a spline, which is piecewise cubic."""
        return 3 if self.system.n_knots else max(self.system.monomials.degree, 1)

    @property
    def n_terms(self) -> int:
        return len(self.system.coefficients)

    @property
    def used_inputs(self) -> tuple[str, ...]:
        """The inputs that affect the output. `simulate` takes all of `input_names` and ignores the others."""
        sources = {channel.source for channel in self.system.inputs}
        return tuple(name for column, name in enumerate(self.input_names) if column in sources)

    def simulate(self, u: ArrayLike, y_start: ArrayLike | None = None) -> Array:
        """The free-run output, one value for each sample of `u`.

        The run starts at rest or, given the first measured outputs `y_start`, in the state that explains them
        best. An ExtrapolationWarning says when `u` goes well beyond the training range.
        """
        inputs = self._inputs(u)
        self._warn_if_beyond_range(inputs)
        return self._simulate(inputs, y_start)

    def stream(self, u_start: ArrayLike | None = None, y_start: ArrayLike | None = None) -> Stream:
        """A simulation that takes its input in chunks. `u_start` and `y_start` are its first measured samples."""
        if (u_start is None) != (y_start is None):
            raise ValueError("Give both u_start and y_start, or neither.")
        return self._started(self._inputs([] if u_start is None else u_start), y_start)

    def _started(self, inputs: Array, y_start: ArrayLike | None) -> Stream:
        y = np.empty(0) if y_start is None else signal("y_start", np.atleast_1d(y_start), allow_missing=True)
        if len(y) > len(inputs):
            raise ValueError(f"y_start has {len(y)} samples, but u has only {len(inputs)}.")
        if np.isnan(y).all():
            return Stream(self, self.rest_state.copy())
        with np.errstate(over="ignore"):
            y = self.scaling.output(y).clip(-1e100, 1e100)
        run = Run(self.scaling.inputs(inputs[: len(y)]), y, (~np.isnan(y)).astype(float))
        window = Experiment((run,), self.scaling, np.zeros(len(self.input_names)), self.input_range)
        with one_blas_thread():
            return Stream(
                self, *likeliest_start(self.system, self.prior, self.spread, self.rest_state, window)
            )

    def simulate_records(self, data: Data, warmup: int = 0, after: Data | None = None) -> list[Array]:
        """The free-run output for each record of `data`; the options are those of `score`."""
        data, warmup = self._matching(data), whole_number("warmup", warmup)
        if after is None:
            return [self._simulate(u, y[:warmup]) for u, y in data.records]
        if len(require_data(after).records) != len(data.records):
            raise ValueError(
                f"`after` has {len(after.records)} records, but the data has {len(data.records)}."
            )
        pairs = zip(self._matching(after).records, data.records, strict=True)
        return [self._continued(before, record.u) for before, record in pairs]

    def _continued(self, before: Record, inputs: Array) -> Array:
        states = (self.rest_state, self.spread.mean + self.spread.factor.sum(axis=1))
        y, other = (self._run_through(before.u, inputs, state) for state in states)
        if np.allclose(y, other, rtol=0, atol=1e-6 * self.scaling.y_scale):
            return y
        # The model still remembers how the earlier record began. Its level there says little about the level now.
        return self._run_through(before.u, inputs, self._started(before.u, before.y[:_CARRIED_START]).state)

    def _run_through(self, earlier: Array, inputs: Array, state: Array) -> Array:
        stream = Stream(self, state)
        stream.advance(earlier)
        return stream.advance(inputs)

    def score(self, data: Data, warmup: int = 0, after: Data | None = None) -> Score:
        """The free-run error on `data`, leaving out missing outputs.

        Each record starts at rest. With `warmup`, its first outputs set the initial state and are not scored.
        With `after`, it continues from the end of the matching record of that data.
        """
        simulated = self.simulate_records(data, warmup, after)
        data = self._matching(data)
        return score_of(
            [y[warmup:] for _, y in data.records],
            [y[warmup:] for y in simulated],
            [self.beyond_range(u) for u, _ in data.records],
        )

    def beyond_range(self, u: ArrayLike) -> float:
        """The share of the samples of `u` at which an input that the model uses is outside its training range."""
        return self._excess(self._inputs(u))[0]

    def summary(self) -> dict[str, Any]:
        """Structure, poles, errors and candidates as plain values, ready for JSON."""
        return summary.as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `vk.load_model` reads."""
        from ..export.model_file import save_model

        save_model(self, path)

    def to_c(self, path: str | os.PathLike[str] | None = None, name: str = "model") -> str:
        """One C file with a step function and no dependencies; written to `path` if given."""
        from ..export.c_source import c_source

        return c_source(self, path, name)

    def to_control(self) -> Any:
        """A discrete-time python-control system."""
        from ..export.control_system import control_system

        return control_system(self)

    def to_pandas(self) -> pd.DataFrame:
        """The coefficients, labelled."""
        from ..export.coefficients import coefficient_table

        return coefficient_table(self)

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        return summary.as_html(self)

    def _simulate(self, inputs: Array, y_start: ArrayLike | None) -> Array:
        return self._started(inputs, y_start).advance(inputs)

    def _inputs(self, u: ArrayLike) -> Array:
        count = len(self.input_names)
        if isinstance(u, Data):
            raise ValueError("Pass the input array, such as data.u; model.simulate_records takes a vk.Data.")
        if set(self.input_names) <= set(getattr(u, "columns", ())):
            u = u[list(self.input_names)]  # type: ignore[index,call-overload]
        self._require_in_place(tuple(getattr(u, "columns", ())))
        inputs = real_array("u", u)
        if inputs.shape == (0,) or (count == 1 and (inputs.ndim < 2 or inputs.shape[:-1] == (1,))):
            inputs = inputs.reshape(-1, count)
        if inputs.ndim != 2 or inputs.shape[1] != count:
            raise ValueError(
                f"u has shape {inputs.shape}, but the model takes {count} input(s), one a column: "
                f"{', '.join(self.input_names)}."
            )
        return np.ascontiguousarray(inputs)

    def _matching(self, data: Data) -> Data:
        """`data` with its inputs in the model's order, if it was sampled as the training data was."""
        if require_data(data).dt and self.dt and not np.isclose(data.dt or 0, self.dt, rtol=0.01, atol=0):
            raise ValueError(
                f"The data has dt = {data.dt:g} s, but the model was fitted at dt = {self.dt:g} s."
            )
        if data.input_names != self.input_names and set(self.input_names) <= set(data.input_names):
            return data.with_inputs(self.input_names)
        self._require_in_place(data.input_names)
        return data

    def _require_in_place(self, names: tuple[str, ...]) -> None:
        """Columns of other names are taken in order, unless one bears the name of a different input."""
        own = self.input_names
        if names and (
            len(names) != len(own) or any(a != b and a in own for a, b in zip(names, own, strict=True))
        ):
            raise ValueError(f"The model takes the inputs {own}, but the data has {names}.")

    def _excess(self, inputs: Array) -> tuple[float, float]:
        """The share of samples beyond the range, and the furthest distance as a share of the range."""
        beyond, furthest = np.zeros(len(inputs), dtype=bool), 0.0
        for column in {channel.source for channel in self.system.inputs} if len(inputs) else ():
            values, (low, high) = inputs[:, column], self.input_range[:, column].tolist()
            beyond |= (values < low) | (values > high)
            furthest = max(
                furthest, max(low - float(values.min()), float(values.max()) - high) / (high - low)
            )
        return int(beyond.sum()) / max(len(inputs), 1), furthest

    def _warn_if_beyond_range(self, inputs: Array) -> None:
        share, furthest = self._excess(inputs)
        # Fresh data of the same kind strays a little past the range, which is no cause for alarm.
        if furthest > 0.5 or (share > 0.05 and furthest > 0.1):
            warnings.warn(
                f"{100 * share:.3g}% of the input samples lie beyond the training range, by up to "
                f"{100 * furthest:.3g}% of that range. The output there is an extrapolation.",
                ExtrapolationWarning,
                stacklevel=3,
            )


@dataclass(eq=False)
class Stream:
    """Call it with each chunk of input in turn; the outputs joined equal one whole simulation."""

    model: Model
    state: Array
    level: float = 0.0  # by which this record's output has drifted, in scaled units

    def __call__(self, u: ArrayLike) -> Array:
        inputs = self.model._inputs(u)
        self.model._warn_if_beyond_range(inputs)
        return self.advance(inputs)

    def advance(self, inputs: Array) -> Array:
        """The same for inputs that are known to be finite and of shape (samples, inputs)."""
        y, self.state = self.model.system.run(self.model.scaling.inputs(inputs), self.state)
        return self.model.scaling.unscaled_output(y + self.level if self.level else y)
