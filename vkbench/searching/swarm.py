"""Particle swarm optimisation.

Each particle keeps part of its velocity and is pulled, by random amounts, towards the best point that
it has seen and the best that its two neighbours on a ring have seen. The ring spreads news slowly, so
several basins are explored at once.
"""

import numpy as np
from numpy.typing import ArrayLike

from .box import Proposals, corners, scattered

INERTIA, PULL = 0.6, 1.5


def swarm(
    bounds: ArrayLike, population: int = 20, seed: int = 0, start: ArrayLike | None = None
) -> Proposals:
    """Particle swarm optimisation of any function on a box.

    Parameters
    ----------
    bounds : a (low, high) pair for each variable
    population : int
        The number of particles.
    seed : int
    start : a point to try first, optional

    Returns
    -------
    A generator that yields points and is sent their values; `box.minimise` drives it.

    Examples
    --------
    >>> from vkbench.searching.swarm import swarm
    >>> next(swarm([(-2, 2), (0, 1)], population=10)).shape
    (10, 2)
    """
    rng, (low, high) = np.random.default_rng(seed), corners(bounds)
    positions = scattered(bounds, population, rng, start)
    velocities = (scattered(bounds, population, rng) - positions) / 2
    own_best, own_values = positions.copy(), np.full(population, np.inf)
    particles = np.arange(population)
    ring = np.column_stack([np.roll(particles, shift) for shift in (-1, 0, 1)])
    while True:
        values = yield positions
        better = values < own_values
        own_best[better], own_values[better] = positions[better], values[better]
        leaders = own_best[ring[particles, own_values[ring].argmin(axis=1)]]
        own_pull, social_pull = PULL * rng.random((2, *positions.shape))
        velocities = (
            INERTIA * velocities + own_pull * (own_best - positions) + social_pull * (leaders - positions)
        )
        unbounded = positions + velocities
        positions = np.clip(unbounded, low, high)
        velocities[positions != unbounded] = 0.0
