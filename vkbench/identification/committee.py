"""From the finalists to a committee.

Each finalist is weighted by the inverse of its held-out error, and the model is their trimmed mean. One finalist is
the model instead if it is simple and as good, or if it is far ahead and the others only dilute it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..estimation.experiment import Folding
from ..estimation.noise import Noise, mean_square
from ..systems.ensemble import blended
from ..systems.system import Structure
from . import settings
from .criterion import Error
from .finalists import Finalist

Members = Sequence[tuple[float, Finalist]]


class Committee(NamedTuple):
    """The weighted `members` make the model, the leader first. All on the `panel` have a say in its expected error."""

    members: Members
    panel: Members = ()


def committee(finalists: Sequence[Finalist], column: int, single: bool) -> Committee:
    """For one output. With `single`, it has one member whatever the errors."""
    errors = np.array([math.exp(own.held_out(column).log) * own.risk for own in finalists])
    places = np.argsort(errors, kind="stable")[: settings.MOST_MEMBERS]
    places = places[errors[places] < settings.MEMBER_REACH**2 * errors.min()]
    weights = (errors.min() / errors[places]) ** settings.WEIGHT_POWER
    weights = (weights / weights.sum()).tolist()
    panel = [(weight, finalists[place]) for weight, place in zip(weights, places, strict=True)]

    def blend(signals: list[Array]) -> Array:
        return blended(np.column_stack(signals), weights)

    residuals = blend([own.residuals_of(column) for _, own in panel])
    together, (weight, best) = mean_square(residuals) + settings.EXACT, panel[0]
    answer = blend([own.answers_of(column) for _, own in panel])

    def distance(finalist: Finalist) -> float:
        return mean_square(finalist.answers_of(column) - answer)

    slack = settings.ALIKE**2 * mean_square(answer)  # an integrator carries the smallest difference far
    if equals := [own for own in finalists if _is_as_good(own, column, together, distance(own) - slack)]:
        # An ARX model says the same as a linear one, but through a loop that may be unstable.
        if any(own.part.system.structure is Structure.LINEAR for own in equals):
            equals = [own for own in equals if own.part.system.structure is not Structure.ARX]
        chosen = min(equals, key=lambda own: own.criterion(column))
        # Where a linear model leaves only noise, the others differ from it by their needless parameters alone.
        is_settled = (
            chosen.part.system.is_linear and _is_white(chosen, column) and not _is_simple_test(chosen)
        )
        return Committee([(1.0, chosen)], () if is_settled else panel)
    if weight > settings.DOMINANT and best.held_out(column).log < Error.of(residuals[:, None]).log:
        return Committee([(1.0, best)], panel)
    members = sorted(panel, key=lambda member: distance(member[1]))
    return Committee([(1.0, members[0][1])] if single else members, panel)


def _is_as_good(finalist: Finalist, column: int, together: float, distance: float) -> bool:
    """As the committee, whose held-out mean square is `together`, and from whose answer it lies at that `distance`."""
    error, structure = finalist.error(column), finalist.part.system.structure
    if _is_simple_test(finalist):
        # Many structures pass through a few steps or one hit, and only the simplest says anything beyond them.
        return structure is Structure.LINEAR and error < settings.SIMPLE_TEST_REACH**2 * together
    # A nonlinear model that leaves more than noise has misfit, of which a committee averages some out.
    is_simple = structure in (Structure.LINEAR, Structure.CONSTANT)
    is_complete = is_simple or _is_white(finalist, column)
    return error < settings.NEARLY_EXACT or (
        is_complete and max(error / settings.AS_GOOD, distance) < together
    )


def _is_white(finalist: Finalist, column: int) -> bool:
    return Noise.of(finalist.residuals_of(column)).correlation < settings.WHITE


def _is_simple_test(finalist: Finalist) -> bool:
    return finalist.candidate.estimate.experiment.folding is Folding.SAMPLES
