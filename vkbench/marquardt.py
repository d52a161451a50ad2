"""Levenberg-Marquardt, one step at a time, for every least-squares problem in the package.

With residuals r and their Jacobian J, a step d solves (J'J + λ diag(J'J)) d = -J'r. A step that
lowers the cost is kept and λ falls; otherwise the point stays where it was and λ rises.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .checks import Array, one_of, positive_number, whole_number
from .compiled.cholesky import Cholesky

MAX_DAMPING = 1e12


class Point(NamedTuple):
    """A problem evaluated at `x`, which may differ from the point asked for if the problem projects it.

    `cost` is r'r. `normal_equations` returns (J'J, J'r); it is called only for accepted points.
    """

    x: Array
    cost: float
    normal_equations: Callable[[], tuple[Array, Array]]


class Step(NamedTuple):
    """One trial: the point tried, the best so far and the λ that produced the trial."""

    trial: Point
    best: Point
    damping: float
    accepted: bool


@dataclass(frozen=True)
class Settings:
    """How λ changes and when to stop.

    Parameters
    ----------
    iterations : int
        The most trials.
    damping : float
        The first λ.
    increase, decrease : float
        The factors on λ after a refused and an accepted step.
    update : {"marquardt", "nielsen"}
        Change λ by those factors, or by how well the step's gain was foreseen.
    gradient_tolerance, cost_tolerance : float
        Stop once the largest entry of J'r, or the cost, is no larger.
    parameter_tolerance, improvement_tolerance : float
        Stop once an accepted step moves no parameter by this much, or lowers the cost by no more than this share.
    smallest_step : float
        Stop rather than try a shorter step.

    Examples
    --------
    >>> from vkbench.marquardt import Settings
    >>> settings = Settings(iterations=20, update="nielsen")
    """

    iterations: int = 100
    damping: float = 1e-3
    increase: float = 10.0
    decrease: float = 10.0
    update: str = "marquardt"
    gradient_tolerance: float = 0.0
    parameter_tolerance: float = 0.0
    cost_tolerance: float = 0.0
    improvement_tolerance: float = 1e-8
    smallest_step: float = 1e-10

    def __post_init__(self) -> None:
        one_of("update", self.update, ("marquardt", "nielsen"))
        whole_number("iterations", self.iterations)
        for name in ("damping", "increase", "decrease"):
            positive_number(name, getattr(self, name))


def marquardt_steps(
    evaluate: Callable[[Array], Point],
    start: ArrayLike,
    settings: Settings,
    bounds: tuple[Array, Array] | None = None,
    undamped: slice = slice(0),
) -> Generator[Step, None, str]:
    """Levenberg-Marquardt on any least-squares problem, a step at a time.

    Parameters
    ----------
    evaluate : callable
        Gives the `Point` at a vector of parameters.
    start : array
    settings : Settings
    bounds : (array, array), optional
        The lowest and the highest value of each parameter.
    undamped : slice
        The parameters that the problem solves for exactly (variable projection).

    Returns
    -------
    generator of Step
        The start and then each trial. It returns why the iteration ended: "gradient", "parameters", "cost",
        "improvement", "step" or "iterations".

    Examples
    --------
    >>> from vkbench.marquardt import Point, Settings, marquardt_steps
    >>> def evaluate(x):  # the one residual is x² - 2
    ...     r, jacobian = x**2 - 2, np.diag(2 * x)
    ...     return Point(x, r @ r, lambda: (jacobian.T @ jacobian, jacobian.T @ r))
    >>> *_, last = marquardt_steps(evaluate, [1.0], Settings())
    >>> last.best.x.round(6)
    array([1.414214])
    """
    best = evaluate(np.array(start, dtype=float))
    damping, growth, moved = settings.damping, 2.0, True
    yield Step(best, best, damping, True)
    for _ in range(settings.iterations):
        if best.cost <= settings.cost_tolerance:
            return "cost"
        if moved:
            hessian, gradient = best.normal_equations()
            free = _off_bounds(best.x, gradient, bounds)
            if not np.abs(gradient[free]).max(initial=0.0) > settings.gradient_tolerance:
                return "gradient"
        weights = np.full(len(gradient), damping, dtype=float)
        weights[undamped] = 0.0
        weights[~free] = np.inf
        target = best.x - Cholesky(hessian, weights).solve(gradient)
        if bounds is not None:
            target = np.minimum(np.maximum(target, bounds[0]), bounds[1])
        step = target - best.x
        if not np.abs(step).max() >= settings.smallest_step or damping > MAX_DAMPING:
            return "step"
        trial = evaluate(target)
        before, used = best, damping
        moved = bool(trial.cost < best.cost)
        gain = before.cost - trial.cost
        if settings.update == "marquardt":
            damping = damping / settings.decrease if moved else damping * settings.increase
        elif moved:
            ratio = min(gain / max(-float(step @ (2 * gradient + hessian @ step)), 1e-300), 1.0)
            damping, growth = damping * max(1 / settings.decrease, 1 - (2 * ratio - 1) ** 3), 2.0
        else:
            damping, growth = damping * growth, growth * 2
        best = trial if moved else best
        yield Step(trial, best, used, moved)
        if moved and gain <= settings.improvement_tolerance * before.cost:
            return "improvement"
        if moved and np.abs(best.x - before.x).max() < settings.parameter_tolerance:
            return "parameters"
    return "iterations"


def minimise(
    evaluate: Callable[[Array], Point],
    start: ArrayLike,
    settings: Settings,
    bounds: tuple[Array, Array] | None = None,
    undamped: slice = slice(0),
) -> Point:
    """Run `marquardt_steps` to its end and return the best point."""
    for step in marquardt_steps(evaluate, start, settings, bounds, undamped):
        best = step.best
    return best


def _off_bounds(x: Array, gradient: Array, bounds: tuple[Array, Array] | None) -> np.ndarray:
    """False where a parameter sits on a bound and the cost falls beyond it."""
    if bounds is None:
        return np.ones(len(x), dtype=bool)
    return ~(((x <= bounds[0]) & (gradient > 0)) | ((x >= bounds[1]) & (gradient < 0)))
