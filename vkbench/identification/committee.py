"""From the finalists to a committee.

Each finalist is weighted by the inverse of its held-out error, and the model is their trimmed mean. One finalist is
the model instead if it is simple and as good, or if there is more than
luck to show that the others only dilute it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..estimation.experiment import Folding
from ..estimation.extrapolation import LAW_MARGIN
from ..estimation.noise import WILD, Noise, mean_square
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


def committee(finalists: Sequence[Finalist], column: int, single: bool, unseen: bool = False) -> Committee:
    """For one output. With `single` it has one member. `unseen` says that the search never used the judging samples."""
    members = _weighted(finalists, column, settings.WEIGHT_POWER, settings.MEMBER_REACH)[
        : settings.MOST_MEMBERS
    ]
    weights = np.array([weight for weight, _ in members]) / sum(weight for weight, _ in members)
    members = [(float(weight), own) for weight, (_, own) in zip(weights, members, strict=True)]
    residuals = blended(np.column_stack([own.residuals_of(column) for _, own in members]), weights.tolist())
    answer = blended(np.column_stack([own.answers_of(column) for _, own in members]), weights.tolist())
    # The best held-out errors are partly luck, so in what the finalists doubt they count more evenly.
    panel = _weighted(finalists, column, settings.WEIGHT_POWER / 2, settings.FINALIST_REACH)
    together, best = Error.of(residuals[:, None]), members[0][1]
    usual = sum(weight * own.candidate.parameters for weight, own in members)
    simple = (own for own in finalists if own.candidate.parameters < usual + 1 or own.part.system.is_linear)
    if equals := [own for own in simple if _is_as_good(own, column, together.mean + settings.EXACT, answer)]:
        simplest = _simplest(equals, column)
        # Where a linear model leaves only noise, the others differ from it by their needless parameters alone.
        is_settled = simplest.part.system.is_linear and _is_white(simplest, column)
        return Committee([(1.0, simplest)], () if is_settled and not _is_simple_test(simplest) else panel)
    # Any other finalist that seems to beat the committee was picked by these very blocks, and does worse on new data.
    if best.candidate.is_learned and best.held_out(column).log < together.log:
        return Committee([(1.0, best)], panel)
    # Unseen samples flatter no one. A polynomial that wins on them, and extrapolates, is the plant's own law.
    least = min(finalists, key=lambda own: own.error(column))
    if unseen and least.part.margin >= LAW_MARGIN and least.error(column) < settings.AS_GOOD * together.mean:
        return Committee([(1.0, least)], panel)
    members.sort(key=lambda member: mean_square(member[1].answers_of(column) - answer))
    return Committee([(1.0, members[0][1])] if single else members, panel)


def _weighted(finalists: Sequence[Finalist], column: int, power: float, reach: float) -> Members:
    """Those within `reach` of the least RMSE, by a `power` of their inverse squared errors; the heaviest first."""
    errors = np.array([math.exp(own.held_out(column).log) * own.risk for own in finalists])
    shares = errors.min() / errors
    places = np.argsort(errors, kind="stable")
    return [(float(shares[k] ** power), finalists[k]) for k in places if shares[k] > reach**-2]


def _is_as_good(finalist: Finalist, column: int, together: float, answer: Array) -> bool:
    """As the committee, which has the held-out mean square `together` and gives that `answer` to the probe."""
    error, structure = finalist.error(column), finalist.part.system.structure
    if _is_simple_test(finalist):
        # Many structures pass through a few steps or one hit, and only the simplest says anything beyond them.
        return structure is Structure.LINEAR and error < settings.SIMPLE_TEST_REACH**2 * together
    if error < settings.NEARLY_EXACT:
        return True
    distances = (finalist.answers_of(column) - answer).clip(-WILD, WILD) ** 2
    if _is_white(
        finalist, column
    ):  # then it may be the plant's own law, and differ where the others extrapolate
        distance = float(np.quantile(distances, 0.75))
    elif structure in (Structure.LINEAR, Structure.CONSTANT):
        distance = float(distances.mean())
    else:  # it has misfit, of which a committee averages some out
        return False
    return error < settings.AS_GOOD * together and distance < together + settings.ALIKE**2 * mean_square(
        answer
    )


def _simplest(equals: Sequence[Finalist], column: int) -> Finalist:
    # An ARX model says the same as a linear one, but through a loop that may be unstable.
    if any(own.part.system.structure is Structure.LINEAR for own in equals):
        equals = [own for own in equals if own.part.system.structure is not Structure.ARX]
    return min(equals, key=lambda own: own.criterion(column))


def _is_white(finalist: Finalist, column: int) -> bool:
    return Noise.of(finalist.residuals_of(column)).correlation < settings.WHITE


def _is_simple_test(finalist: Finalist) -> bool:
    return finalist.candidate.estimate.experiment.folding is Folding.SAMPLES
