"""Uncertainty bands, from the model linearised in all its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..checks import Array, whole_number
from ..compiled import one_blas_thread
from ..data import Data
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment, WeightedRecord, scaled_records
from ..estimation.noise import Whitening
from ..estimation.output_error import GROUPS, OutputError, Trial
from ..estimation.prior import Prior
from ..estimation.refinement import prepared, refine
from ..model import Model
from ..model.matching import input_array, matching
from ..systems.structure import require_flag
from .operating_point import Input, OperatingPoint
from .result import NotApplicable, Parts, Result, probability, require_model
from .sandwich import Sandwich
from .series import MOST_LAGS, Kernels

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_PARAMETERS = 3000
_OPERATIONS, _MOST_ENTRIES = 2e9, 4e6  # of the Jacobian: samples × parameters², and samples × parameters
_NUDGE = 1e-4  # of the input's spread: the impulse that stands for a small signal


@dataclass(frozen=True, eq=False, repr=False)
class Band(Result):
    """At each sample, the noise-free truth lies from `lower` to `upper` with the probability `level`."""

    title: str
    quantity: str
    axis: str
    dt: float | None
    value: Array
    deviation: Array
    level: float
    notes: tuple[str, ...]
    measured: Array | None = None
    picture = "uncertainty_band"

    @property
    def half_width(self) -> Array:
        return ndtri(0.5 + self.level / 2) * self.deviation

    @property
    def lower(self) -> Array:
        return self.value - self.half_width

    @property
    def upper(self) -> Array:
        return self.value + self.half_width

    def parts(self) -> Parts:
        widths = self.half_width[~np.isnan(self.deviation)]
        lines = [
            f"The {100 * self.level:g}% band is typically ± {np.median(widths):.3g}, "
            f"and at most ± {widths.max():.3g}.",
            "It is the uncertainty of the parameters. It leaves out new noise and errors of structure.",
            *self.notes[1:],
        ]
        return self.title, lines, []


@dataclass(frozen=True, eq=False, repr=False)
class Uncertainty(Result):
    """The parameters' covariance is `factor @ factor.T`, in the order of `problem` without its states."""

    model: Model
    problem: OutputError
    factor: Array
    level: float
    notes: tuple[str, ...]

    def simulation(self, u: ArrayLike | Data, warmup: int = 0) -> Band:
        """The free run from rest, with its band. With Data, `warmup` works as in `score`.

        The band then includes the error of the initial state.
        """
        model, warmup = self.model, whole_number("warmup", warmup)
        if isinstance(u, Data):
            records, label = [(x, y[:warmup]) for x, y in matching(model, u).records], f" on {u.label}"
        elif warmup:
            raise ValueError("A warmup needs measured outputs: pass a vk.Data.")
        else:
            records, label = [(input_array(model, u), np.empty(0))], ""
        if all(len(x) <= warmup for x, _ in records):
            raise ValueError("No sample is left to simulate: the input is empty or inside the warmup.")
        point, values, deviations = OperatingPoint.of(model), [], []
        for x, y_start in records:
            scaled = model.scaling.inputs(x)
            values.append(model.stream(x, y_start).advance(x))
            state = model.leader.start(
                _seen_by_leader(
                    model,
                    [WeightedRecord.of(scaled[: len(y_start)], model.scaling.outputs(y_start[:, None]))],
                )
            )[0]
            if warmup:
                lead, rows = 0, self._rows_after_warmup(scaled, state, y_start)
            else:  # the resting state depends on the parameters too, so the run begins with a spell of rest
                lead = 0 if np.isnan(point.output) else 2 * point.memory
                resting = np.tile(model.rest, (lead, 1))
                rows = self._rows(np.vstack([resting, scaled]), state)
            deviations.append(np.concatenate([np.linalg.norm(part, axis=1) for part in rows])[lead:])
            deviations[-1][:warmup] = np.nan
        return Band(
            f"Free run of {model.output_name}{label}, with its uncertainty",
            model.output_name,
            "time",
            model.dt,
            np.concatenate(values),
            np.concatenate(deviations),
            self.level,
            self.notes,
            u.y if isinstance(u, Data) else None,
        )

    def h1(self, input: Input = None, *, about: ArrayLike | None = None, lags: int | None = None) -> Band:
        """The first kernel with its band; for a model without kernels, the small-signal impulse response."""
        point = OperatingPoint.of(self.model, input, about).require_rest()
        lags = point.memory if lags is None else whole_number("lags", lags, 1, MOST_LAGS)
        lead, size = 2 * point.memory, _NUDGE * self.model.scaling.u_scale[point.column]
        impulse = size * (np.arange(lead + lags) == lead)
        up, down = (self._rows(point.inputs(sign * impulse), point.leader_state) for sign in (1, -1))
        deviation = np.concatenate([np.linalg.norm(a - b, axis=1) for a, b in zip(up, down, strict=True)])
        return Band(
            f"h1 from {point.name} to {self.model.output_name} about {point.described()}, "
            "with its uncertainty",
            "h1",
            "lag",
            self.model.dt,
            Kernels(point, lags).h1,
            deviation[lead:] / (2 * size),
            self.level,
            self.notes,
        )

    def _rows(self, u: Array, state: Array, of_state: bool = False) -> Iterator[Array]:
        """How far each output moves along each independent direction of the parameters' error, or of the state."""
        fitted, free = self.problem.estimate, {"states"} if of_state else set(self.problem.free) - {"states"}
        record = WeightedRecord.of(u, np.zeros((len(u), fitted.experiment.n_outputs)))
        estimate = replace(fitted, experiment=replace(fitted.experiment, records=(record,)), states=(state,))
        problem = OutputError(estimate, free, self.model.leader.spread, start=0)
        for _, outputs in problem.derivatives(Trial(problem.form.values, [state]), 0, problem.free):
            rows = outputs[:, self.model.targets[0].votes[0].row]
            with np.errstate(all="ignore"):  # a diverging loop has no finite band
                moves = self.model.scaling.y_scale[0] * (
                    rows[:, :-1] if of_state else rows[:, :-1] @ self.factor
                )
            yield np.nan_to_num(moves, nan=1e100).clip(-1e100, 1e100)

    def _rows_after_warmup(self, u: Array, state: Array, y_start: Array) -> Iterator[Array]:
        """The start is fitted to `y_start`: it makes up for part of the parameters' error, and has one of its own."""
        noise = self.model.leader.prior.noises[self.model.targets[0].votes[0].row]
        prior, scale = Prior(np.empty(0), noises=(noise,), coloured=True), self.model.scaling.y_scale[0]

        def blocks(inputs: Array) -> Iterator[tuple[Array, Array]]:
            for start, moves in zip(self._rows(inputs, state, True), self._rows(inputs, state), strict=True):
                yield np.column_stack([start, np.full(len(start), scale * noise.drift**0.5)]), moves

        start, moves = map(np.vstack, zip(*blocks(u[: len(y_start)]), strict=True))
        window, n = np.hstack([start, moves]) / (scale * prior.level**0.5), start.shape[1]
        known = (~np.isnan(y_start[:, None])).astype(float)
        window = Whitening(prior.filters, window.shape[1])(
            np.ascontiguousarray(window[:, None]), 0 * known, known
        )
        q, r = np.linalg.qr(np.vstack([window[:, :n], np.eye(n)]))
        own = np.linalg.inv(r)
        correction = own @ q[: len(window)].T @ window[:, n:]
        for start, moves in blocks(u):
            yield np.hstack([moves - start @ correction, start @ own])

    def plot(self) -> go.Figure:
        return self.h1().plot()

    def parts(self) -> Parts:
        lines = [*self.notes, f"Ask for a {100 * self.level:g}% band with .simulation(u) or .h1()."]
        return f"Uncertainty of the model of {self.model.output_name}", lines, []


def uncertainty(
    model: Model, train: Data, level: float = 0.95, *, known_poles: bool | None = None
) -> Uncertainty:
    """How well `train`, the data that the model was fitted to, determines it.

    With `known_poles` the bases add no uncertainty. That is the default for a model from `fit`, unless the
    data rejects its poles; the poles from `search` and `identify` count as estimated.
    """
    level, system = probability("level", level), require_model(model).system
    size = sum(len(places) for group, places in system.form.groups.items() if group in GROUPS[2:])
    if size > _MOST_PARAMETERS:
        raise NotApplicable(f"Bands are limited to {_MOST_PARAMETERS:,} parameters; this model has {size:,}.")
    records, delay = scaled_records(matching(model, train), model.scaling), system.delay
    records = tuple(record for record in records if record.weight[delay:].any())
    if sum(np.count_nonzero(record.weight[delay:]) for record in records) < 10:
        raise NotApplicable("Bands need at least 10 measured outputs after the model's delay.")
    whole = replace(_seen_by_leader(model, records), shortest_lead_in=delay)
    affordable = min(_OPERATIONS / (size + 50) ** 2, _MOST_ENTRIES / (size + 50))
    part = whole.part(max(int(affordable), 3 * size), 100)
    with one_blas_thread():
        problem = prepared(
            refine(Estimate.guessed(system, part, model.leader.prior), ["states"], [8]), GROUPS
        )
        sandwich = Sandwich(
            problem, whole.samples / part.samples, model.findings.robust, model.targets[0].votes[0].row
        )
        rejected = known_poles is None and sandwich.rejects_poles()
        if known_poles is None:
            known_poles = not (rejected or model.findings.searched)
        factor = sandwich.factor(require_flag("known_poles", known_poles))
    colour = f"coloured (autoregressive, order {order})" if (order := len(sandwich.colour) - 1) else "white"
    notes = [
        f"The noise is {colour}, with standard deviation {model.scaling.y_scale[0] * sandwich.deviation:.3g}."
    ]
    notes += [
        "Other poles would fit clearly better, so the band is widened by the change they would make."
    ] * rejected
    return Uncertainty(
        model, problem, np.delete(factor, problem.slices["states"], axis=0), level, tuple(notes)
    )


def _seen_by_leader(model: Model, records: Sequence[WeightedRecord]) -> Experiment:
    """Scaled records of the model's output. To a leader that has other outputs too, those are missing."""
    own = np.arange(len(model.leader.prior.noises)) == model.targets[0].votes[0].row
    return Experiment.bare(
        [WeightedRecord.of(u, np.where(own, y, np.nan)) for u, y, _ in records], model.rest
    )
