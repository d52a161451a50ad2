"""A part of a long record that ranks poles much as the whole does, at a fraction of the cost."""

from ..estimation.excerpts import correlation_lag, excerpt_of
from .objective import Objective

_OPERATIONS = 6e7  # for one evaluation
_SAMPLES_A_TERM = 10
_SAMPLES_A_SWING = 60
_MOST_RECORDS = 100


def screened(objective: Objective) -> Objective:
    """The objective on part of its data or, if that would save little, the objective itself."""
    problem, data, terms = objective.problem, objective.problem.data, objective.terms
    samples = int(max(_OPERATIONS / (terms + 30) ** 2, _SAMPLES_A_TERM * terms, 3000))
    if len(data) > 2 * samples:
        samples = max(samples, _SAMPLES_A_SWING * correlation_lag(data.y))
    if len(data) <= 2 * samples:
        return objective
    part = excerpt_of(data, samples, _MOST_RECORDS)
    try:
        smaller = problem.on(part)
    except ValueError:  # an input is constant in the part, or too few outputs are present
        return objective
    return Objective(smaller, objective.region, preview=True)
