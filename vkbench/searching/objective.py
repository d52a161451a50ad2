"""The pole problem as a function on a box, evaluated in short steps that each report their trials."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from ..checks import Array
from ..compiled import cores
from ..marquardt import Point, Settings, marquardt_steps
from .box import Proposals
from .pole_problem import PoleProblem
from .poles import Poles
from .regions import Product
from .results import Status, Trial

Outcome = TypeVar("Outcome")
Steps: TypeAlias = Generator[list[Trial], None, Outcome]

_STEP_OPERATIONS = 1.5e9  # for each core: some hundredths of a second
_MISLEADING = 0.99  # the jitter misleads a descent where the exact error is below this share of the quick one
_STRIDE = 0.2  # in the chart: longer than the false valleys are wide
_LONGEST_STRIDE = 0.4  # tried next, since rounding makes even the exact error rough
_MOST_PROBES = 80


class Descent(NamedTuple):
    x: Array
    cost: float
    status: Status


@dataclass(frozen=True)
class Objective:
    """Points are in the region's coordinates. A `preview` has only part of the data."""

    problem: PoleProblem
    region: str
    preview: bool = False

    @cached_property
    def space(self) -> Product:
        return Product.of(self.region, self.problem.widths)

    def poles_at(self, x: Array) -> Poles:
        return self.problem.poles_at(*self.space.parameters(x))

    def place_of(self, poles: Poles) -> Array:
        return self.space.coordinates(*self.problem.moving_parameters(poles))

    @property
    def longest_record(self) -> int:
        return max(len(record.y) for record in self.problem.data.records)

    @property
    def box(self) -> Array:
        return self.space.box(self.longest_record)

    @property
    def terms(self) -> int:
        problem = self.problem
        return math.comb(problem.n_functions + problem.degree, problem.degree)

    @property
    def operations(self) -> float:
        """Roughly what one evaluation costs."""
        factorisations = 1 if self.problem.criterion == "mse" else 16
        return (len(self.problem.data) + factorisations * self.terms / 2) * (self.terms + 30) ** 2

    def values(self, points: Array, stage: str) -> Steps[Array]:
        """The error at each of `points`."""
        batch = cores() * max(int(_STEP_OPERATIONS / self.operations), 1)
        found: list[float] = []
        for first in range(0, len(points), batch):
            parameters = self.space.parameters(points[first : first + batch])
            values = self.problem.values(*parameters.T).tolist()
            found += values
            rows = zip(self.problem.all_parameters(parameters), values, strict=True)
            yield [Trial(*row, stage, self.preview) for row in rows]
        return np.array(found)

    def drive(self, proposals: Proposals, evaluations: int, stage: str) -> Steps[Descent]:
        """Spend `evaluations` on an algorithm. It sees the error's logarithm, as errors span decades."""
        points = next(proposals)
        best = Descent(points[0], math.inf, Status.BUDGET)
        while True:
            values = yield from self.values(points[:evaluations], stage)
            if values.min() < best.cost:
                best = best._replace(x=points[values.argmin()].copy(), cost=values.min())
            evaluations -= len(values)
            if not evaluations:
                return best
            points = proposals.send(np.log(np.clip(values, 1e-300, 1e300)))

    def descend(self, start: Array, settings: Settings) -> Steps[Descent]:
        """Levenberg-Marquardt, in the region's chart."""
        space, chart = self.space, self.space.chart
        x = chart.coordinates(*space.parameters(start))
        steps = marquardt_steps(self._point, x, settings, (chart.limits[:, 0], chart.limits[:, 1]))
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                status = Status.BUDGET if end.value == "iterations" else Status.CONVERGED
                return Descent(space.coordinates(*chart.parameters(step.best.x)), step.best.cost, status)
            parameters = self.problem.all_parameters(chart.parameters(step.trial.x))
            yield [Trial(parameters, step.trial.cost, "lm", self.preview, step.damping, step.accepted)]

    def descend_to_a_minimum(self, start: Array, settings: Settings) -> Steps[Descent]:
        """A descent that does not stop in a false valley.

        Where the regressors are nearly dependent, the jitter in the quick error makes valleys that the plain
        model's exact error does not have. Its derivatives are lost to rounding there, so the search strides
        along the axes by exact errors, and descends again once the two agree.
        """
        end = yield from self.descend(start, settings)
        if self.problem.criterion != "mse":
            return end
        space, chart = self.space, self.space.chart
        x = chart.coordinates(*space.parameters(end.x))
        stride, directions = _STRIDE, np.vstack([np.eye(len(x)), -np.eye(len(x))])
        exact, quick = self.problem.exact_value(*chart.parameters(x)), end.cost
        if exact >= _MISLEADING * quick:
            return end
        yield [self._probe(x, exact)]
        for _ in range(_MOST_PROBES // len(directions)):
            around, values = np.clip(x + stride * directions, *chart.limits.T), []
            for near in around:
                values.append(self.problem.exact_value(*chart.parameters(near)))
                yield [self._probe(near, values[-1])]
            if min(values) >= exact and stride < _LONGEST_STRIDE:
                stride = _LONGEST_STRIDE
                continue
            if min(values) >= exact:
                return Descent(space.coordinates(*chart.parameters(x)), exact, end.status)
            x, exact = around[np.argmin(values)], min(values)
            if exact >= _MISLEADING * self.problem.values(*chart.parameters(x))[0]:
                break
        return (yield from self.descend(space.coordinates(*chart.parameters(x)), settings))

    def _probe(self, x: Array, value: float) -> Trial:
        return Trial(
            self.problem.all_parameters(self.space.chart.parameters(x)), value, "exact", self.preview
        )

    def _point(self, x: Array) -> Point:
        chart = self.space.chart
        point = self.problem.point(*chart.parameters(x).tolist())

        def normal_equations() -> tuple[Array, Array]:
            (hessian, gradient), chain = point.normal_equations(), chart.jacobian(x)
            return chain.T @ hessian @ chain, chain.T @ gradient

        return Point(x, float(point.cost), normal_equations)
