"""What the derivative-free algorithms share: they minimise any function on a box.

Each is a generator that yields points, one a row, and is sent their values. Whoever drives it decides
how to evaluate the points and when to stop.
"""

from collections.abc import Callable, Generator

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array, whole_number

Proposals = Generator[Array, Array, None]


def corners(bounds: ArrayLike) -> tuple[Array, Array]:
    """The lowest and the highest corner of a box given as one (low, high) pair for each variable."""
    pairs = np.atleast_2d(real_array("bounds", bounds))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not (pairs[:, 0] < pairs[:, 1]).all():
        raise ValueError(
            f"bounds must hold a (low, high) pair for each variable, low < high, not {bounds!r}."
        )
    return pairs[:, 0], pairs[:, 1]


def scattered(
    bounds: ArrayLike, count: int, rng: np.random.Generator, start: ArrayLike | None = None
) -> Array:
    """A Latin hypercube: one point in each of `count` slices of every axis. `start` replaces the first."""
    low, high = corners(bounds)
    slices = rng.permuted(np.tile(np.arange(count), (len(low), 1)), axis=1).T
    points = low + (high - low) * (slices + rng.random(slices.shape)) / count
    if start is not None:
        points[0] = np.clip(start, low, high)
    return points


def minimise(
    function: Callable[[Array], float], proposals: Proposals, evaluations: int
) -> tuple[Array, float]:
    """Drive an algorithm on a function.

    Parameters
    ----------
    function : from a point to its value
    proposals : the generator of `swarm`, `ants` or `evolution`
    evaluations : int
        It stops after the generation that reaches this count.

    Returns
    -------
    The best point and its value.

    Examples
    --------
    >>> from vkbench.searching import box, swarm
    >>> x, value = box.minimise(lambda x: (x[0] - 1) ** 2, swarm.swarm([(-2, 2)]), evaluations=400)
    >>> x.round(2)
    array([1.])
    """
    tried: list[tuple[Array, float]] = []
    points = next(proposals)
    while True:
        values = [float(function(point)) for point in points]
        tried += zip(points.copy(), values, strict=True)
        if len(tried) >= whole_number("evaluations", evaluations, 1):
            return min(tried, key=lambda pair: pair[1])
        points = proposals.send(np.array(values))
