"""Ant colony optimisation for continuous variables.

The pheromone is an archive of the best points so far. Each ant picks one of them, the better ranked
more often, and samples a Gaussian around it whose width is that point's mean distance to the others.
"""

import numpy as np
from numpy.typing import ArrayLike

from .box import Proposals, corners, scattered

LOCALITY = 0.3  # the spread of the ranks that ants pick, as a share of the archive
WIDTH = 0.85  # smaller values converge sooner


def ants(bounds: ArrayLike, population: int = 20, seed: int = 0, start: ArrayLike | None = None) -> Proposals:
    """Ant colony optimisation of any function on a box.

    Parameters
    ----------
    bounds : a (low, high) pair for each variable
    population : int
        The number of points in the archive.
    seed : int
    start : a point to try first, optional

    Returns
    -------
    A generator that yields points and is sent their values; `box.minimise` drives it.

    Examples
    --------
    >>> from vkbench.searching.ants import ants
    >>> next(ants([(-2, 2), (0, 1)], population=10)).shape
    (10, 2)
    """
    rng, (low, high) = np.random.default_rng(seed), corners(bounds)
    weights = np.exp(-0.5 * (np.arange(population) / (LOCALITY * population)) ** 2)
    archive = scattered(bounds, population, rng, start)
    values = yield archive
    while True:
        kept = np.argsort(values, kind="stable")[:population]
        archive, values = archive[kept], values[kept]
        guides = rng.choice(archive, population // 2, p=weights / weights.sum())
        widths = WIDTH * np.abs(guides[:, None] - archive).sum(axis=1) / (population - 1)
        trials = np.clip(rng.normal(guides, widths), low, high)
        archive, values = np.vstack([archive, trials]), np.append(values, (yield trials))
