"""The methods by name. Each checks its own options at once, and returns its steps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .. import limits
from ..checks import Array, one_of, whole_number
from ..marquardt import Settings
from ..systems.structure import require_flag
from .ants import ants
from .basins import descents_from_basins, grid
from .box import Proposals
from .evolution import evolution
from .linear_starts import linear_starts
from .objective import Descent, Objective, Steps
from .results import Status
from .screening import screened
from .sections import descents_over_sections
from .swarm import swarm

MAX_BAYES_EVALUATIONS = 1_000  # the Gaussian process costs their cube

LM_SETTINGS = {
    "default": Settings(iterations=200, improvement_tolerance=1e-7, smallest_step=1e-7),
    "thesis": Settings(  # Serafin (2022), Table 1
        iterations=200,
        gradient_tolerance=1e-4,
        parameter_tolerance=1e-3,
        cost_tolerance=1e-4,
        improvement_tolerance=0.0,
        smallest_step=1e-6,
    ),
}
_POLISHING = Settings(iterations=150, update="nielsen", improvement_tolerance=1e-5, smallest_step=1e-6)


def _global(objective: Objective, start: Array | None, seed: int) -> Steps[Status]:
    screen, given = screened(objective), [] if start is None else [start]
    starts = given + linear_starts(screen)
    if len(objective.problem.widths) == 1:
        ends = yield from descents_from_basins(screen, starts)
    else:
        ends = yield from descents_over_sections(screen, starts, _POLISHING)
    finalists = np.array([end.x for end in sorted(ends, key=lambda end: end.cost)] + given)
    if screen is not objective:
        finalists = finalists[np.argsort((yield from objective.values(finalists, "grid")))]
    return (yield from objective.descend_to_a_minimum(finalists[0], _POLISHING)).status


def _lm(
    objective: Objective,
    start: Array | None,
    seed: int,
    *,
    settings: str | Settings = "default",
    update: str | None = None,
) -> Steps[Status]:
    chosen = (
        settings if isinstance(settings, Settings) else LM_SETTINGS[one_of("settings", settings, LM_SETTINGS)]
    )
    return _descent(objective, start, chosen if update is None else replace(chosen, update=update))


def _descent(objective: Objective, start: Array | None, settings: Settings) -> Steps[Status]:
    if start is None:
        shared = replace(objective, problem=objective.problem.shared())
        points = grid(shared.box, shared.space.grid_shape(9, 6))
        start = objective.place_of(
            shared.poles_at(points[(yield from shared.values(points, "grid")).argmin()])
        )
    return (yield from objective.descend_to_a_minimum(start, settings)).status


def _ended(objective: Objective, steps: Steps[Descent], polish: bool) -> Steps[Status]:
    best = yield from steps
    return (yield from _descent(objective, best.x, LM_SETTINGS["default"])) if polish else best.status


def _bayes(
    objective: Objective,
    start: Array | None,
    seed: int,
    *,
    evaluations: int = 40,
    acquisition: str = "ei",
    kernel: str = "matern",
    polish: bool = False,
) -> Steps[Status]:
    from .bayes import BayesianOptimiser

    evaluations = whole_number("evaluations", evaluations, 1, MAX_BAYES_EVALUATIONS)
    optimiser = BayesianOptimiser(
        objective.box, acquisition, kernel, seed, min(10, -(-evaluations // 2)), start
    )
    steps = objective.drive(optimiser.proposals(), evaluations, "bayes")
    return _ended(objective, steps, require_flag("polish", polish))


def _population(
    algorithm: Callable[..., Proposals],
    objective: Objective,
    start: Array | None,
    seed: int,
    *,
    evaluations: int = 400,
    population: int = 20,
    polish: bool = False,
) -> Steps[Status]:
    evaluations = whole_number("evaluations", evaluations, 1, limits.MAX_GRID_POINTS)
    proposals = algorithm(objective.box, whole_number("population", population, 5, 1_000), seed, start)
    steps = objective.drive(proposals, evaluations, algorithm.__name__)
    return _ended(objective, steps, require_flag("polish", polish))


METHODS: dict[str, Callable[..., Steps[Status]]] = {
    "global": _global,
    "lm": _lm,
    "bayes": _bayes,
    "swarm": partial(_population, swarm),
    "ants": partial(_population, ants),
    "evolution": partial(_population, evolution),
}
