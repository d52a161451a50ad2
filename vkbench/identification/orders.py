"""The search for the orders of a linear model and its noise model, by prediction error."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..checks import Array
from ..estimation.experiment import Experiment
from ..estimation.prediction_error import Orders, Polynomials, PredictionError
from ..systems.system import System
from . import settings


@dataclass(frozen=True)
class Linear:
    """The chosen `model` of one output, and all that were `tried` on `problem`, best first."""

    problem: PredictionError
    model: Polynomials
    tried: Sequence[Polynomials]

    def _fitted(self, **changes: object) -> Polynomials:
        orders = self.tried[0].orders._replace(**changes)  # type: ignore[arg-type]
        return self.problem.fitted(orders, self.problem.starts(orders))

    @cached_property
    def is_determined(self) -> bool:
        """Whether the inputs beat a noise model alone, and the close rivals agree on which way one of them acts."""
        reach = self.tried[0].criterion + settings.RIVAL_REACH
        directions = [self._directions(own) for own in self.tried if own.criterion < reach]
        alone = (self._fitted(poles=0, taps=0, moving=n - 1, recursive=n) for n in settings.NOISE_ALONE)
        return bool((np.ptp(directions, axis=0) == 0).any()) and all(own.criterion > reach for own in alone)

    @property
    def misses_a_curve(self) -> bool:
        return self.problem.samples * self.problem.curvature(self.model) > settings.CURVE_EVIDENCE

    @property
    def directions(self) -> Array:
        """Which way each input acts: the sign of the area under the start of its step response."""
        return self._directions(self.model)

    def _directions(self, model: Polynomials) -> Array:
        return np.sign(model.step_responses(2 * self.problem.first).sum(axis=1))

    @property
    def free_run_error(self) -> float:
        """The training RMSE, in scaled units."""
        return math.inf if self.model.is_unstable else float(np.std(self.problem.free_run_errors(self.model)))

    def evidence_for(self, system: System, row: int) -> float:
        """χ² of the gain in one-step error on the way from the model to one output of another `system`.

        If the model is right, its innovations are unrelated to any function of earlier inputs, however well that
        function imitates the controller.
        """
        problem, experiment = self.problem, self.problem.experiment
        runs = [system.run(u, system.steady_state(u[0]))[0][:, row] for u, _, _ in experiment.records]
        other = problem.innovations(
            self.model, [r.y[:, 0] - run for r, run in zip(experiment.records, runs, strict=True)]
        )
        own = problem.innovations(self.model)
        shared = float(own @ (own - other))
        return max(shared, 0.0) ** 2 / (float(np.sum((own - other) ** 2)) * self.model.variance or 1.0)


def best_linear(whole: Experiment, delays: Sequence[int | None], deadline: float) -> Linear | None:
    """None if no record is long enough. Inputs past those that `delays` has an entry for are references."""
    part = whole.part(settings.LOOP_SAMPLES, settings.SCREENING_RECORDS)
    longest = max(len(record.y) for record in part.records)
    first = max(min(longest // settings.LAG_SHARE, settings.LONGEST_LOOP_LAG), settings.SHORTEST_LOOP_LAG)
    first += max(delay or 0 for delay in delays)
    problem = PredictionError(part, len(delays), first)
    if problem.samples < settings.FEWEST_SAMPLES * (len(delays) + 1):
        return None
    tried = _ranked_models(problem, [None if delay is None else delay + 1 for delay in delays], deadline)
    larger = PredictionError(
        whole.part(settings.LOOP_LAST_SAMPLES, settings.SCREENING_RECORDS), len(delays), first
    )
    return Linear(problem, _integrating_if_open(larger, larger.fitted(tried[0].orders, [tried[0].x])), tried)


def _integrating_if_open(problem: PredictionError, model: Polynomials) -> Polynomials:
    """A pole that could lie on either side of 1 leaves even the sign of the gain open, so it becomes an integrator."""
    if not model.orders.poles:
        return model
    pinned = _integrating(problem, model)
    is_as_good = problem.samples * np.log(pinned.variance / model.variance) < settings.SAME_POLE
    return pinned if is_as_good and not pinned.is_unstable else model


def _integrating(problem: PredictionError, model: Polynomials) -> Polynomials:
    """With an exact integrator in place of the pole nearest to 1."""
    orders = model.orders._replace(poles=model.orders.poles - 1, integrates=True)
    return problem.fitted(orders, [_carried_over(model, orders), *problem.starts(orders)])


def _ranked_models(
    problem: PredictionError, lags: Sequence[int | None], deadline: float
) -> list[Polynomials]:
    """Every model fitted on the way, best first. `lags` has each input's first lag, where the caller fixed it."""
    found: dict[Orders, Polynomials] = {}
    most = settings.LOOP_WORK / len(lags) / max(problem.samples, settings.LOOP_OVERHEAD)

    def fit(orders: Orders, near: Polynomials | None = None) -> Polynomials:
        if orders not in found:
            starts = problem.starts(orders) + ([_carried_over(near, orders)] if near else [])
            found[orders] = problem.fitted(orders, starts, settings.LOOP_ITERATIONS)
        return found[orders]

    for poles in settings.FIRST_POLES:
        # A weak experiment suggests long delays by chance, so the short ones are always tried.
        short = (tuple(own or lag for own in lags) for lag in settings.SHORT_LAGS)
        for first in (_likeliest_lags(problem, poles, lags), *short):
            fit(Orders(poles, poles, first, 1, 1))
            fit(Orders(poles, poles, first, poles + 1, 1, at_output=False))
        if time.time() > deadline:
            break
    for best in sorted(found.values(), key=lambda own: own.criterion)[: settings.ORDER_LINES]:
        while len(found) < most and time.time() < deadline:
            best = found[best.orders] = problem.fitted(best.orders, [best.x])
            options = [fit(orders, best) for orders in _neighbours(best.orders, lags, problem.first)]
            if (better := min(options, key=lambda own: own.criterion)).criterion >= best.criterion - 1e-3:
                break
            best = better
    return sorted(found.values(), key=lambda own: own.criterion)


def _likeliest_lags(problem: PredictionError, poles: int, fixed: Sequence[int | None]) -> tuple[int, ...]:
    """Of each input in turn, by a regression."""

    def misfit(lags: tuple[int, ...]) -> float:
        orders = Orders(poles, poles, lags)
        equations = [problem.equations(orders, own) for own in problem.signals]
        return problem.regression(equations, orders, changes=True)[1]

    lags = tuple(lag or 1 for lag in fixed)
    for index in (index for index, lag in enumerate(fixed) if lag is None):
        lags = min((_with(lags, index, lag) for lag in range(1, problem.first - poles + 2)), key=misfit)
    return lags


def _with(lags: tuple[int, ...], index: int, lag: int) -> tuple[int, ...]:
    return *lags[:index], lag, *lags[index + 1 :]


def _neighbours(orders: Orders, fixed: Sequence[int | None], reach: int) -> Iterator[Orders]:
    poles, taps, lags, moving, recursive, at_output, _ = orders
    changes: list[dict] = [
        {"at_output": not at_output, "moving": max(moving + poles * (2 * at_output - 1), 0)}
    ]
    for step in (-1, 1):
        changes += [{name: getattr(orders, name) + step} for name in ("poles", "taps", "moving", "recursive")]
        changes += [
            {"poles": poles + step, "taps": taps + step},
            {"moving": moving + step, "recursive": recursive + step},
        ]
        changes += [{"lags": _with(lags, k, lags[k] + step)} for k, lag in enumerate(fixed) if lag is None]
        if all(lag is None for lag in fixed):
            changes.append({"lags": tuple(lag + step for lag in lags), "taps": taps - step})
    for own in (orders._replace(**change) for change in changes):
        counts = own.poles, own.taps - 1, own.moving, own.recursive
        if (
            min(counts) >= 0
            and max(counts) <= settings.HIGHEST_POLYNOMIAL
            and min(own.lags) > 0
            and own.reach <= reach
        ):
            yield own


def _carried_over(model: Polynomials, orders: Orders) -> Array:
    """A guess at the parameters for other orders: the same polynomials, padded or without their fastest roots."""
    numerators = np.pad(model.numerators, ((0, 0), (0, orders.reach)))
    taps = np.array([row[lag : lag + orders.taps] for row, lag in zip(numerators, orders.lags, strict=True)])
    roots = sorted(np.roots(model.denominator), key=lambda root: abs(root - 1))[orders.integrates :]
    f, _, c, *noise = model.parts
    f, *noise = (
        np.pad(np.atleast_1d(np.poly(own[:count]).real)[1:], (0, max(count - len(own), 0)))
        for own, count in zip(
            (roots, *(sorted(np.roots(np.append(1.0, part)), key=abs, reverse=True) for part in noise)),
            (orders.poles, orders.moving, orders.recursive),
            strict=True,
        )
    )
    return np.concatenate([f, taps.ravel(), c, *noise])
