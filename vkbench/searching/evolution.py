"""Differential evolution: each member competes with a trial made from the differences between others."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from .box import Proposals, corners, scattered


def evolution(
    bounds: ArrayLike, population: int = 20, seed: int = 0, start: ArrayLike | None = None
) -> Proposals:
    """Differential evolution of any function on a box.

    Parameters
    ----------
    bounds : a (low, high) pair for each variable
    population : int
        The number of members.
    seed : int
    start : a point to try first, optional

    Returns
    -------
    A generator that yields points and is sent their values; `box.minimise` drives it.

    Examples
    --------
    >>> from vkbench.searching.evolution import evolution
    >>> next(evolution([(-2, 2), (0, 1)], population=10)).shape
    (10, 2)
    """
    rng = np.random.default_rng(seed)
    members = scattered(bounds, population, rng, start)
    values = yield members
    while True:
        trials = _bred(members, values, bounds, rng)
        # scipy moves the best member to the front, and numbers its trials accordingly.
        rivals, best = np.arange(population), int(values.argmin())
        rivals[[0, best]] = best, 0
        members, values = members[rivals], values[rivals]
        tried = yield trials
        members, values = np.where((tried <= values)[:, None], trials, members), np.minimum(tried, values)


def _bred(members: Array, values: Array, bounds: ArrayLike, rng: np.random.Generator) -> Array:
    """The trials of one scipy generation. scipy cannot pause, so they are noted here and evaluated later."""
    from scipy.optimize import differential_evolution

    asked = []

    def note(points: Array) -> Array:
        asked.append(points.T.copy())
        return values.copy()

    low, high = corners(bounds)
    differential_evolution(
        note,
        np.column_stack([low, high]),
        maxiter=1,
        init=members,
        seed=rng,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    return np.clip(asked[-1], low, high)
