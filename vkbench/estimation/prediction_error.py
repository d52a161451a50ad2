"""A linear model of one output with its noise model, fitted by one-step prediction error.

    F y = Σ Bᵢ uᵢ + c + w,        w = (C / D) e     or, for a disturbance at the output,     w = F* (C / D) e

Unlike a free run, this is unbiased under feedback, and F may be unstable. F* is F with its unstable roots mirrored
into the unit circle, which changes no spectrum's shape and keeps the predictor stable (Forssell and Ljung's device).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..marquardt import Point, Settings, minimise
from . import stopping
from .autoregression import burg
from .experiment import Experiment
from .polynomials import ONE, filtered, is_stable, mirror_slopes, mirrored
from .starts import bridged

ITERATIONS, _NO_GAIN = 40, 0.1  # a step that gains less χ² than this ends a fit
_LONG_LAGS = 12  # of the ARX model whose errors stand in for the innovations at the start
_NOISE_PRICE, _DELAY_PRICE = 4.0, 3.0  # in χ²; a long delay was picked from many
_LEAST_VARIANCE = 1e-14  # below it is the rounding of the scaled signals


class Orders(NamedTuple):
    """The numbers of weights in F (without an integrator), each Bᵢ, C and D, and the lag of each input's first."""

    poles: int
    taps: int
    lags: tuple[int, ...]
    moving: int = 0
    recursive: int = 0
    at_output: bool = True
    integrates: bool = False

    @property
    def plant(self) -> int:
        """How many parameters F, the Bᵢ and c have."""
        return self.poles + self.taps * len(self.lags) + 1

    def price(self, samples: int) -> float:
        """Schwarz's for the plant. A noise model that is too small biases the plant, so its weights cost less."""
        delays = _DELAY_PRICE * sum(math.log(max(lag, 1)) for lag in self.lags)
        return self.plant * math.log(samples) + _NOISE_PRICE * (self.moving + self.recursive) + delays

    @property
    def transients(self) -> int:
        """The order of the filter from w to e."""
        return max(self.recursive, self.moving + (self.poles + self.integrates) * self.at_output)

    @property
    def reach(self) -> int:
        return max(self.poles + self.integrates, max(self.lags) + self.taps - 1)


@dataclass(frozen=True, eq=False)
class Polynomials:
    """A fitted model. `x` holds F, the Bᵢ, c, C and D, without their leading ones."""

    orders: Orders
    x: Array
    variance: float = math.inf
    criterion: float = math.inf

    @cached_property
    def parts(self) -> list[Array]:
        own = self.orders
        edges = (0, own.poles, own.plant - 1, own.plant, own.plant + own.moving, len(self.x))
        return [self.x[first:last] for first, last in pairwise(edges)]

    @property
    def denominator(self) -> Array:
        """F, with its integrator."""
        return self._integrating(self.monic[0])

    @property
    def numerators(self) -> Array:
        """A row for each Bᵢ, from lag 0."""
        rows = np.zeros((len(self.orders.lags), self.orders.reach + 1))
        for row, lag, taps in zip(rows, self.orders.lags, self.parts[1].reshape(len(rows), -1), strict=True):
            row[lag : lag + len(taps)] = taps
        return rows

    @property
    def offset(self) -> float:
        return float(self.parts[2][0])

    @cached_property
    def monic(self) -> list[Array]:
        """F without its integrator, C and D, with their leading ones."""
        return [np.concatenate((ONE, self.parts[k])) for k in (0, 3, 4)]

    @property
    def is_unstable(self) -> bool:
        return not is_stable(self.monic[0])

    @cached_property
    def whitening(self) -> tuple[Array, Array]:
        """The numerator and the denominator of the filter from w to e."""
        f, c, d = self.monic
        return d, np.convolve(c, self._integrating(mirrored(f))) if self.orders.at_output else c

    def _integrating(self, f: Array) -> Array:
        return np.convolve(f, [1.0, -1.0]) if self.orders.integrates else f

    def step_responses(self, samples: int) -> Array:
        return np.array([filtered(row, self.denominator, np.ones(samples)) for row in self.numerators])


class PredictionError:
    """Of the one output of `experiment`, from sample `first` of each record on. Gaps are bridged, and do not count.

    Any columns of u after the plant's `inputs` are references.
    """

    def __init__(self, experiment: Experiment, inputs: int, first: int) -> None:
        records = [record for record in experiment.records if len(record.y) > 2 * first]
        self.experiment, self.inputs, self.first = replace(experiment, records=tuple(records)), inputs, first
        self.signals = [np.column_stack([u, bridged(y[:, 0])]) for u, y, _ in records]
        self.weights = [(weight[first:] * weight[first - 1 : -1] > 0)[:, 0] for _, _, weight in records]
        self.samples = sum(map(np.count_nonzero, self.weights))

    def fitted(self, orders: Orders, starts: Sequence[Array], iterations: int = ITERATIONS) -> Polynomials:
        """The best from some guesses at `x`."""
        evaluate = partial(self._evaluate, orders, [self.equations(orders, own) for own in self.signals])
        settings = Settings(iterations, update="nielsen", improvement_tolerance=_NO_GAIN / self.samples)
        point = min((minimise(evaluate, x, settings) for x in starts), key=lambda own: own.cost)
        variance = point.cost / self.samples + _LEAST_VARIANCE
        # Each free initial condition lowers the cost by one variance on average.
        free = len(self.signals) * orders.transients
        return Polynomials(
            orders, point.x, variance, self.samples * math.log(variance) + free + orders.price(self.samples)
        )

    def equations(self, orders: Orders, signals: Array) -> Array:
        """The columns whose sum, weighted by F, the Bᵢ, c and one, is w."""
        y = np.diff(signals[:, -1], prepend=0.0) if orders.integrates else signals[:, -1]
        inputs = [-self._lags(u, lag, orders.taps) for u, lag in zip(signals.T, orders.lags, strict=False)]
        return np.column_stack(
            [self._lags(y, 1, orders.poles), *inputs, -np.ones(len(y) - self.first), y[self.first :]]
        )

    def _lags(self, signal: Array, lag: int, count: int) -> Array:
        columns = [signal[self.first - own : len(signal) - own] for own in range(lag, lag + count)]
        return np.reshape(columns, (count, len(signal) - self.first)).T

    def starts(
        self,
        orders: Orders,
    ) -> list[Array]:
        """Hannan and Rissanen's regression, on levels and on changes; and with the references as instruments."""
        equations = [self.equations(orders, signals) for signals in self.signals]
        plants = [self.regression(equations, orders, changes)[0] for changes in (False, True)]
        if (references := self.signals[0].shape[1] - 1 - self.inputs) > 0:
            count, rows = min(self.first, _LONG_LAGS + orders.reach), np.vstack(equations)
            past = Orders(0, count, (1,) * references)
            tools = np.vstack([self.equations(past, own[:, self.inputs :])[:, :-1] for own in self.signals])
            plants.append(_solved(tools @ Cholesky(tools.T @ tools).solve(tools.T @ rows)))
        return [self._with_noise(orders, plant, equations) for plant in plants]

    def regression(self, equations: Sequence[Array], orders: Orders, changes: bool) -> tuple[Array, float]:
        """F, the Bᵢ and c from a regression that has past innovations among its regressors; and its misfit."""
        rows = np.vstack(
            [
                np.hstack(
                    [own[:, : orders.poles + 2], np.diff(rows, axis=0, prepend=rows[:1]) if changes else rows]
                )
                for own, rows in zip(self._innovations, equations, strict=True)
            ]
        )
        solution = _solved(rows)
        plant = solution[-orders.plant :]
        if changes:
            plant[-1] = np.mean(np.vstack(equations) @ np.append(plant, 1.0))
        return plant, float(np.mean((rows[:, :-1] @ solution + rows[:, -1]) ** 2))

    @cached_property
    def _innovations(self) -> list[Array]:
        """For each record, the past errors of a long ARX model, a column for each lag."""
        count = max(min(_LONG_LAGS, self.first, self.samples // (10 * (self.inputs + 1))), 1)
        equations = [
            self.equations(Orders(count, count, (1,) * self.inputs), signals) for signals in self.signals
        ]
        weights = np.append(_solved(np.vstack(equations)), 1.0)
        return [
            self._lags(np.append(np.zeros(self.first), own @ weights), 1, min(self.first, _LONG_LAGS))
            for own in equations
        ]

    def _with_noise(self, orders: Orders, plant: Array, equations: Sequence[Array]) -> Array:
        white = Polynomials(orders, np.append(plant, np.zeros(orders.moving + orders.recursive)))
        noise = filtered(*white.whitening, equations[0] @ np.append(plant, 1.0))
        for stage in burg(noise - noise.mean(), orders.recursive, 0.99):
            white.x[len(white.x) - orders.recursive :][: len(stage.polynomial) - 1] = stage.polynomial[1:]
        return white.x

    def _evaluate(self, orders: Orders, equations: Sequence[Array], x: Array) -> Point:
        stopping.checkpoint.get()()
        model = Polynomials(orders, x)
        if not np.isfinite(x).all() or not is_stable(model.monic[1]):
            return Point(x, math.inf, lambda: (np.eye(len(x)), np.zeros(len(x))))
        plant = np.append(x[: orders.plant], 1.0)
        runs = [_Run(model, rows @ plant, known) for rows, known in zip(equations, self.weights, strict=True)]

        def normal_equations() -> tuple[Array, Array]:
            gram = np.sum([run.gram(rows) for run, rows in zip(runs, equations, strict=True)], axis=0)
            return gram[:-1, :-1], gram[:-1, -1]

        return Point(x, sum(float(run.counted @ run.counted) for run in runs), normal_equations)

    def equation_errors(self, model: Polynomials) -> Array:
        """w, with NaN in gaps and between records."""
        pairs = zip(self.signals, self.weights, strict=True)
        return np.concatenate(
            [
                np.append(np.where(known, self._unexplained(model, own), np.nan), np.nan)
                for own, known in pairs
            ]
        )

    def _unexplained(self, model: Polynomials, signals: Array) -> Array:
        return self.equations(model.orders, signals) @ np.append(model.x[: model.orders.plant], 1.0)

    def free_run_errors(self, model: Polynomials) -> Array:
        """From the model's best initial conditions; it must not be unstable."""
        orders = model.orders._replace(moving=0, recursive=0, at_output=True)
        return self.innovations(Polynomials(orders, model.x[: orders.plant]))

    def curvature(self, model: Polynomials) -> float:
        """The share of the innovations' variance that squares and cubes of the latest signals would explain."""
        whitened = []
        for signals, known in zip(self.signals, self.weights, strict=True):
            equations = self.equations(model.orders, signals)
            inputs = [self._lags(u, lag, 1) for u, lag in zip(signals.T, model.orders.lags, strict=False)]
            latest = np.hstack([*inputs, self._lags(signals[:, -1], 1, 1)])
            terms = np.hstack([equations[:, :-1], latest**2, latest**3])
            whitened.append(filtered(*model.whitening, terms)[known])
        rows = np.column_stack([np.vstack(whitened), self.innovations(model)])
        straight = np.delete(rows, np.s_[model.orders.plant : -1], axis=1)
        left = [np.var(own @ np.append(_solved(own), 1.0)) for own in (rows, straight)]
        return float(1 - left[0] / (left[1] or 1.0))

    def innovations(self, model: Polynomials, errors: Sequence[Array] | None = None) -> Array:
        """The model's own or, by its noise model, those of another one with these free-run `errors` in each record."""
        if errors is None:
            w = [self._unexplained(model, signals) for signals in self.signals]
        else:
            w = [np.convolve(model.denominator, bridged(own))[self.first : len(own)] for own in errors]
        runs = (_Run(model, *pair) for pair in zip(w, self.weights, strict=True))
        return np.concatenate([run.counted for run in runs])


class _Run:
    """One record's innovations e, from its w, with the initial conditions of the filter that suit it best."""

    def __init__(self, model: Polynomials, w: Array, known: np.ndarray) -> None:
        self.model, self.known, (d, denominator) = model, known, model.whitening
        self.inner = filtered(ONE, denominator, w)
        self.e = filtered(d, ONE, self.inner)
        self.transients = _delayed(
            filtered(ONE, denominator, np.eye(1, len(w))[0]), 0, model.orders.transients
        )
        if len(self.transients):
            self.solver = Cholesky((weighted := self.transients * known) @ weighted.T)
            self.e -= self.solver.solve(weighted @ self.e) @ self.transients
        self.counted = self.e[known]

    def gram(self, equations: Array) -> Array:
        """[J e]'[J e], without what the initial conditions could explain."""
        orders, (f, c, _), count = self.model.orders, self.model.monic, len(self.transients)
        by_plant = filtered(*self.model.whitening, equations).T[:-1]
        if orders.at_output and orders.poles:
            by_entry = _delayed(filtered(ONE, mirrored(f), self.e), 1, orders.poles)
            by_plant[: orders.poles] -= mirror_slopes(f).T @ by_entry
        by_c, by_d = (
            _delayed(filtered(-ONE, c, self.e), 1, orders.moving),
            _delayed(self.inner, 1, orders.recursive),
        )
        rows = np.vstack([self.transients, by_plant, by_c, by_d, self.e]) * self.known
        gram = rows @ rows.T
        shared = gram[:count, count:]
        return gram[count:, count:] - (shared.T @ self.solver.solve(shared) if count else 0.0)


def _delayed(signal: Array, first: int, count: int) -> Array:
    """A row for each of `count` delays from `first` on."""
    rows = np.zeros((count, len(signal)))
    for row, lag in zip(rows, range(first, len(signal)), strict=False):
        row[lag:] = signal[: len(signal) - lag]
    return rows


def _solved(rows: Array) -> Array:
    """The weights on all columns but the last that cancel it best."""
    gram = rows.T @ rows
    return -Cholesky(gram[:-1, :-1], 1e-11).solve(gram[:-1, -1])
