"""The pole problem as a function on a box, evaluated in short steps that each report their trials."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from ..checks import Array
from ..compiled import cores
from ..marquardt import Point, Settings, marquardt_steps
from .box import Proposals
from .pole_problem import PoleProblem
from .regions import Region
from .results import Status, Trial

Outcome = TypeVar("Outcome")
Steps: TypeAlias = Generator[list[Trial], None, Outcome]

_STEP_OPERATIONS = 1.5e9  # for each core: some hundredths of a second


class Descent(NamedTuple):
    x: Array
    cost: float
    status: Status


@dataclass(frozen=True)
class Objective:
    """Points are in the region's coordinates. A `preview` has only part of the data."""

    problem: PoleProblem
    region: Region
    preview: bool = False

    @property
    def longest_record(self) -> int:
        return max(len(record.y) for record in self.problem.data.records)

    @property
    def box(self) -> Array:
        return self.region.box(self.longest_record)

    @property
    def terms(self) -> int:
        problem = self.problem
        return math.comb(
            sum(basis.size for basis in problem.bases(0.0, 0.0)) + problem.degree, problem.degree
        )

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
            b, c = self.region.parameters(points[first : first + batch]).T
            values = self.problem.values(b, c).tolist()
            found += values
            yield [
                Trial(*row, stage, self.preview) for row in zip(b.tolist(), c.tolist(), values, strict=True)
            ]
        return np.array(found)

    def drive(self, proposals: Proposals, evaluations: int, stage: str) -> Steps[Status]:
        """Spend `evaluations` on an algorithm. It sees the error's logarithm, as errors span decades."""
        points = next(proposals)
        while True:
            values = yield from self.values(points[:evaluations], stage)
            evaluations -= len(values)
            if not evaluations:
                return Status.BUDGET
            points = proposals.send(np.log(np.clip(values, 1e-300, 1e300)))

    def descend(self, start: Array, settings: Settings) -> Steps[Descent]:
        """Levenberg-Marquardt, in the region's chart."""
        region, chart = self.region, self.region.chart
        x = chart.coordinates(*region.parameters(start))
        steps = marquardt_steps(self._point, x, settings, (chart.limits[:, 0], chart.limits[:, 1]))
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                status = Status.BUDGET if end.value == "iterations" else Status.CONVERGED
                return Descent(region.coordinates(*chart.parameters(step.best.x)), step.best.cost, status)
            b, c = chart.parameters(step.trial.x).tolist()
            yield [Trial(b, c, step.trial.cost, "lm", self.preview, step.damping, step.accepted)]

    def _point(self, x: Array) -> Point:
        point = self.problem.point(*self.region.chart.parameters(x).tolist())

        def normal_equations() -> tuple[Array, Array]:
            (hessian, gradient), chain = point.normal_equations(), self.region.chart.jacobian(x)
            return chain.T @ hessian @ chain, chain.T @ gradient

        return Point(x, float(point.cost), normal_equations)
