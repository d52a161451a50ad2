"""The global search over several sections: for a GOBF basis, or for poles of its own in each kernel order.

It starts from the best poles that all the sections can share, so it ends no worse than those. A descent from
there cannot leave its valley, so each section in turn is also tried across its whole region.
"""

import itertools
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..marquardt import Settings
from .basins import SCOUTING, basins_of, descents_from_basins
from .objective import Descent, Objective, Steps

_GRID = (12, 6)  # coarser than for one section alone, since a descent follows
_BASINS = 2
_MOST_MOVES = 12  # of one section; the gains after these are small beside the time
_WORTHWHILE = 0.99  # a move must take the error below this share, or it counts as none
_APART = 0.05  # in b or c; a basin that is nearer is the one that the section is in


def descents_over_sections(
    objective: Objective, starts: list[Array], polishing: Settings
) -> Steps[list[Descent]]:
    """The ends that are worth ranking on all the data."""
    ends = []
    # The grid over all stable poles is coarser among the complex ones, and may miss their best.
    for region in dict.fromkeys(["complex", objective.region]):
        shared = replace(objective, problem=objective.problem.shared(), region=region)
        best = min((yield from descents_from_basins(shared, [])), key=lambda end: end.cost)
        best = yield from shared.descend(best.x, polishing)
        ends.append(best._replace(x=objective.place_of(shared.poles_at(best.x))))
    for start in [*starts, *(end.x for end in ends)]:
        ends.append((yield from objective.descend(start, SCOUTING)))
    best, count = min(ends, key=lambda end: end.cost), len(objective.problem.poles.sections)
    idle = 0
    for section in itertools.islice(itertools.cycle(reversed(range(count))), _MOST_MOVES):
        moved = yield from _after_moving(objective, best, section)
        idle = 0 if moved.cost < _WORTHWHILE * best.cost else idle + 1
        best = moved
        if idle == count:
            break
    return [best, *ends]


def _after_moving(objective: Objective, best: Descent, section: int) -> Steps[Descent]:
    poles = objective.poles_at(best.x)
    alone = replace(objective, problem=objective.problem.along(poles, section))
    others = [alone.poles_at(x) for x in (yield from basins_of(alone, _GRID, refinements=0))]
    for other in [other for other in others if np.abs(other.parameters - poles.parameters).max() > _APART][
        :_BASINS
    ]:
        end = yield from objective.descend(objective.place_of(other), SCOUTING)
        best = min(best, end, key=lambda end: end.cost)
    return best
