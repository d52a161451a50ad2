"""Uncertainty bands, from the model linearised in all its parameters."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..checks import Array, whole_number
from ..compiled import one_blas_thread
from ..data import Data
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment, Run, scaled_runs
from ..estimation.noise import whiten
from ..estimation.output_error import GROUPS, OutputError
from ..estimation.refinement import prepared, refine
from ..model import Model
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
            records, label = [(x, y[:warmup]) for x, y in model._matching(u).records], f" on {u.label}"
        elif warmup:
            raise ValueError("A warmup needs measured outputs: pass a vk.Data.")
        else:
            records, label = [(model._inputs(u), np.empty(0))], ""
        if all(len(x) <= warmup for x, _ in records):
            raise ValueError("No sample is left to simulate: the input is empty or inside the warmup.")
        point, values, deviations = OperatingPoint.of(model), [], []
        for x, y_start in records:
            stream = model.stream(x, y_start)
            state, scaled = stream.state.copy(), model.scaling.inputs(x)
            values.append(stream.advance(x))
            if warmup:
                lead, rows = 0, self._rows_after_warmup(scaled, state, y_start)
            else:  # the resting state depends on the parameters too, so the run begins with a spell of rest
                lead = 0 if np.isnan(point.output) else 2 * point.memory
                resting = np.tile(self.problem.estimate.experiment.rest, (lead, 1))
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
        up, down = (self._rows(point.inputs(sign * impulse), point.state) for sign in (1, -1))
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
        fitted, free = self.problem.estimate, {"states"} if of_state else self.problem.free - {"states"}
        run = Run(u, np.zeros(len(u)), np.ones(len(u)))
        estimate = replace(fitted, experiment=replace(fitted.experiment, runs=(run,)), states=(state,))
        problem = OutputError(estimate, free, self.model.spread, start=0)
        for _, rows in problem.rows(estimate, 0, free, [*range(0, len(u), 1024), len(u)], raw=True):
            with np.errstate(all="ignore"):  # a diverging loop has no finite band
                moves = self.model.scaling.y_scale * (
                    rows[:, :-1] if of_state else rows[:, :-1] @ self.factor
                )
            yield np.nan_to_num(moves, nan=1e100).clip(-1e100, 1e100)

    def _rows_after_warmup(self, u: Array, state: Array, y_start: Array) -> Iterator[Array]:
        """The start is fitted to `y_start`: it makes up for part of the parameters' error, and has one of its own."""
        prior, scale = replace(self.model.prior, coloured=True), self.model.scaling.y_scale
        noise = prior.noise

        def blocks(inputs: Array) -> Iterator[tuple[Array, Array]]:
            for start, moves in zip(self._rows(inputs, state, True), self._rows(inputs, state), strict=True):
                yield np.column_stack([start, np.full(len(start), scale * noise.drift**0.5)]), moves

        start, moves = map(np.vstack, zip(*blocks(u[: len(y_start)]), strict=True))
        window, n = np.hstack([start, moves]) / (scale * prior.level**0.5), start.shape[1]
        known, history = (~np.isnan(y_start)).astype(float), np.zeros((2, window.shape[1]))
        whiten(window, known, noise.a1, noise.a2, noise.innovation_share**0.5, history, 0)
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
    size = model.n_terms + (0 if system.projection is None else system.projection.size)
    if size > _MOST_PARAMETERS:
        raise NotApplicable(f"Bands are limited to {_MOST_PARAMETERS:,} parameters; this model has {size:,}.")
    runs, delay = scaled_runs(model._matching(train), model.scaling), max(c.delay for c in system.inputs)
    runs = tuple(run for run in runs if run.weight[delay:].any())
    if sum(np.count_nonzero(run.weight[delay:]) for run in runs) < 10:
        raise NotApplicable("Bands need at least 10 measured outputs after the model's delay.")
    whole = Experiment(runs, model.scaling, _rest_levels(model), model.input_range)
    affordable = min(_OPERATIONS / (size + 50) ** 2, _MOST_ENTRIES / (size + 50))
    part = whole.part(max(int(affordable), 3 * size, 20 * delay * min(len(runs), 100)), 100)
    with one_blas_thread():
        problem = prepared(refine(Estimate.guessed(system, part, model.prior), ["states"], [8]), GROUPS)
        method = model.findings.method
        sandwich = Sandwich(problem, whole.samples / part.samples, "entropy" in method)
        rejected = known_poles is None and sandwich.rejects_poles()
        if known_poles is None:
            known_poles = not (rejected or "search" in method or "identify" in method)
        factor = sandwich.factor(require_flag("known_poles", known_poles))
    colour = f"coloured (autoregressive, order {order})" if (order := len(sandwich.colour) - 1) else "white"
    notes = [
        f"The noise is {colour}, with standard deviation {model.scaling.y_scale * sandwich.deviation:.3g}."
    ]
    notes += [
        "Other poles would fit clearly better, so the band is widened by the change they would make."
    ] * rejected
    return Uncertainty(
        model, problem, np.delete(factor, problem.slices["states"], axis=0), level, tuple(notes)
    )


def _rest_levels(model: Model) -> Array:
    """The scaled inputs behind the model's rest state: each is zero in the user's units, or its mean."""
    bank, zero = model.system.bank, model.scaling.inputs(np.zeros(len(model.input_names)))
    levels, from_zero = np.zeros(len(zero)), bank.steady_state(zero)
    for source, first, last, delay, line in bank.wiring[: len(model.system.inputs)].tolist():
        own = np.r_[2 * first : 2 * last, line : line + delay]
        levels[source] = zero[source] * np.allclose(model.rest_state[own], from_zero[own])
    return levels
