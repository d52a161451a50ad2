"""Uncertainty bands, from the model linearised in all its parameters."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..compiled import one_blas_thread
from ..data import Data, as_columns
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment, WeightedRecord
from ..estimation.feedback import caution_for
from ..estimation.output_error import GROUPS
from ..estimation.refinement import prepared, refine
from ..model import Model
from ..model.equilibrium import About
from ..model.matching import input_array
from ..model.stream import Stream
from ..systems.structure import require_flag
from .band import Band
from .operating_point import OperatingPoint
from .propagation import Propagation
from .result import NotApplicable, Parts, Result, probability
from .sandwich import Sandwich
from .series import MOST_LAGS, Kernels
from .subject import (
    Input,
    Output,
    leader_lines,
    leader_mark,
    leading_member,
    of_all_outputs,
    output_data,
    output_model,
    parameter_count,
)

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_PARAMETERS = 3000
_OPERATIONS, _MOST_ENTRIES = 2e9, 4e6  # of the Jacobian: samples × parameters², and samples × parameters
_NUDGE = 1e-4  # of the input's spread: the impulse that stands for a small signal
_ZERO = 1e-50  # sensitivities are kept just above zero, away from denormal numbers


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty(Result):
    """The bands of `model`, which is the leader for one output of `whole`."""

    whole: Model
    model: Model
    propagation: Propagation
    level: float
    notes: tuple[str, ...]

    def simulation(self, u: ArrayLike | Data, warmup: int | None = None) -> Band:
        """The free run with its band.

        Parameters
        ----------
        u : array or Data
            The input. An array is run from rest.
        warmup : int, optional
            With Data, as in `Model.score`. The band then includes the error of the initial state.

        Returns
        -------
        Band
            With `value`, `lower` and `upper` at each sample; the bounds are NaN in the warmup.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> bands = vk.analysis.uncertainty(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), train)
        >>> bands.simulation(test.u).upper.shape
        (100,)
        """
        model, measured, label = self.model, None, ""
        if isinstance(u, Data):
            measured, label = output_data(self.whole, u, model.output_name).y, f" on {u.label}"
            whole, data = of_all_outputs(self.whole, u, model.output_name)
            seen, warmup = _seen_by_leader(model, whole, data), whole.warmup_for(data, warmup)
        elif warmup := whole_number("warmup", 0 if warmup is None else warmup):
            raise ValueError("A warmup needs measured outputs: pass a vk.Data.")
        else:
            seen = [(input_array(model, u), np.empty((0, len(model.leader.prior.noises))))]
        if all(len(x) <= warmup for x, _ in seen):
            raise ValueError("No sample is left to simulate: the input is empty or inside the warmup.")
        with one_blas_thread():
            value, deviation = np.hstack([self._run(x, y[:warmup]) for x, y in seen])
        return Band(
            f"Free run of {model.output_name}{self._mark}{label}, with its uncertainty",
            model.output_name,
            "time",
            model.dt,
            value,
            deviation,
            self.level,
            self.notes,
            measured,
        )

    def h1(self, input: Input = None, *, about: About = None, lags: int | None = None) -> Band:
        """The first kernel with its band; for a model without kernels, the small-signal impulse response.

        Parameters
        ----------
        input, about, lags
            As in `kernels`.

        Returns
        -------
        Band
            With `value`, `lower` and `upper` at each lag.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> bands = vk.analysis.uncertainty(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), train)
        >>> bands.h1(about=1.0, lags=30).lower.shape
        (30,)
        """
        point = OperatingPoint.of(self.model, input, about).require_rest()
        lags = point.memory if lags is None else whole_number("lags", lags, 1, MOST_LAGS)
        lead, size = 2 * point.memory, _NUDGE * self.model.scaling.u_scale[point.column]
        impulse = size * (np.arange(lead + lags) == lead)
        up, down = (
            self.propagation.from_rest(
                point.inputs(sign * impulse), point.leader_state, lead, end_stops=False
            )
            for sign in (1, -1)
        )
        deviation = self._deviation(a - b for a, b in zip(up, down, strict=True))
        return Band(
            f"h1 {point.route(self._mark)} about {point.described()}, with its uncertainty",
            "h1",
            "lag",
            self.model.dt,
            Kernels(self.model, point, lags).h1,
            deviation / (2 * size),
            self.level,
            self.notes,
        )

    @property
    def _mark(self) -> str:
        return leader_mark(self.whole.outputs[self.model.output_name])

    @cached_property
    def _resting_spell(self) -> Array:
        """Scaled inputs at rest, for as long as the model remembers; none if it does not come to rest."""
        rest = self.model.scaling.u_offset + self.model.scaling.u_scale * self.model.rest
        points = [OperatingPoint.of(self.model, name, rest) for name in self.model.used_inputs]
        samples = 0 if np.isnan(points[0].output) else 2 * max(point.memory for point in points)
        return np.tile(self.model.rest, (samples, 1))

    def _run(self, inputs: Array, y_start: Array) -> tuple[Array, Array]:
        """One record's free run and its standard deviation. `y_start` is as the leader sees it."""
        model, u, warmup = self.model, self.model.scaling.inputs(inputs), len(y_start)
        window = WeightedRecord.of(u[:warmup], y_start)
        state, levels = model.leader.start(Experiment.bare([window], model.rest))
        if window.weight.any():
            deviation = self._deviation(self.propagation.after_warmup(u, state, window.weight))
        else:
            rest = self._resting_spell
            deviation = self._deviation(self.propagation.from_rest(np.vstack([rest, u]), state, len(rest)))
        deviation[:warmup] = np.nan
        return Stream(model, model.ensemble.joined([state], [levels])).advance(inputs), deviation

    def _deviation(self, stretches: Iterable[Array]) -> Array:
        """In the output's units, from the moves of a `Propagation`."""
        row, scale = self.model.targets[0].votes[0].row, self.model.scaling.y_scale[0]
        deviation = np.concatenate([np.linalg.norm(moves[:, row], axis=1) for moves in stretches])
        return scale * deviation * (deviation > _ZERO)

    def plot(self) -> go.Figure:
        return self.h1().plot()

    def _parts(self) -> Parts:
        lines = [*self.notes, f"Ask for a {100 * self.level:g}% band with .simulation(u) or .h1()."]
        return f"Uncertainty of the model of {self.model.output_name}{self._mark}", lines, []


def uncertainty(
    model: Model, train: Data, level: float = 0.95, *, output: Output = None, known_poles: bool | None = None
) -> Uncertainty:
    """How well the training data determines the model; of a committee, its leader. Not for a closed loop.

    Parameters
    ----------
    model : Model
    train : Data
        The data that the model was fitted to.
    level : float
        The probability that a band holds the noise-free truth at a sample.
    output : str or int, optional
        By default the first.
    known_poles : bool, optional
        If true, the bases add no uncertainty. That is the default for a model from `fit`, unless the data rejects its
        poles; the poles from `search` and `identify` count as estimated.

    Returns
    -------
    Uncertainty
        Its `simulation(u)` and `h1()` give the bands.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> bands = vk.analysis.uncertainty(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), train, level=0.9)
    >>> band = bands.simulation(test, warmup=10)
    """
    committee, level = output_model(model, output), probability("level", level)
    if committee.findings.closed_loop:
        raise NotApplicable(
            "Bands assume that the input does not depend on the noise, but the model was fitted to data from a "
            "closed loop. Identify it from separate runs, and see how far those models differ."
        )
    leader = leading_member(committee)
    system, size, row = leader.system, parameter_count(leader), leader.targets[0].votes[0].row
    if size > _MOST_PARAMETERS:
        raise NotApplicable(f"Bands are limited to {_MOST_PARAMETERS:,} parameters; this model has {size:,}.")
    seen, delay = _seen_by_leader(leader, *of_all_outputs(model, train, output)), system.delay
    records = [
        WeightedRecord.of(leader.scaling.inputs(u), y) for u, y in seen if not np.isnan(y[delay:]).all()
    ]
    if sum(np.count_nonzero(record.weight[delay:, row]) for record in records) < 10:
        raise NotApplicable("Bands need at least 10 measured outputs after the model's delay.")
    whole = replace(Experiment.bare(records, leader.rest), shortest_lead_in=delay)
    affordable = min(_OPERATIONS / (size + 50) ** 2, _MOST_ENTRIES / (size + 50))
    part = whole.part(max(int(affordable), 3 * size) // whole.n_outputs, 100)
    with one_blas_thread():
        problem = prepared(
            refine(Estimate.guessed(system, part, leader.leader.prior), ["states"], [8]), GROUPS
        )
        sandwich = Sandwich(problem, whole.samples / part.samples, leader.findings.robust)
        rejected = known_poles is None and sandwich.rejects_poles()
        if known_poles is None:
            known_poles = not (rejected or leader.findings.searched)
        factor = sandwich.factor(require_flag("known_poles", known_poles))
    factor = np.delete(factor, problem.slices["states"], axis=0)
    if row not in sandwich.colours:
        raise NotApplicable(f"The part of the data that bands can afford has no {leader.output_name!r}.")
    noise = sandwich.colours[row]
    colour = f"coloured (autoregressive, order {order})" if (order := len(noise.whitener) - 1) else "white"
    notes = [
        f"The noise is {colour}, with standard deviation {leader.scaling.y_scale[0] * noise.deviation:.3g}."
    ]
    if rejected:
        notes.append(
            "Other poles would fit clearly better, so the band is widened by the change they would make."
        )
    if len(sandwich.colours) < whole.n_outputs:
        notes.append("The data lacks outputs that share the model's states, so the band is too wide.")
    if caution := caution_for(output_data(model, train, output)):
        notes.append(f"{caution} The band leaves that bias out.")
    notes += leader_lines(committee, "The run and the band are those")
    return Uncertainty(model, leader, Propagation(leader.leader, problem, factor), level, tuple(notes))


def _seen_by_leader(leader: Model, model: Model, data: Data) -> list[tuple[Array, Array]]:
    """The records of `data` for `model`, with the scaled outputs that the leader's part has; others are missing."""
    records, count = [], len(leader.leader.prior.noises)
    for u, y in data.records:
        seen = scaled = model.scaling.outputs(as_columns(y))
        if count != data.n_outputs:
            seen = np.full((len(y), count), np.nan)
            seen[:, leader.targets[0].votes[0].row] = scaled[:, model.output_names.index(leader.output_name)]
        records.append((u, seen))
    return records
