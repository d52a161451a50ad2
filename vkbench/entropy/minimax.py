"""Fit the parameters of any function, by the minimax criterion or by minimum error entropy.

The worst-case entropy (12) grows with the errors' variance alone, so the minimax fit (13) is least
squares on centred errors. Neither criterion sees a constant offset, which is found afterwards.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..checks import Array
from ..estimation.error_entropy import huber_then_entropy
from ..marquardt import Point, Settings, minimise

Function = Callable[[Array], Array]  # from parameters, scaled to be of order 1, to predictions

_STEP = 6e-6  # the cube root of the rounding error suits central differences
_RANK_TOLERANCE = 1e-6
_FULL = Settings(iterations=300, damping=1e-4, improvement_tolerance=1e-12)
_BRIEF = Settings(iterations=12, damping=1e-6, improvement_tolerance=1e-2)


def minimum_variance(function: Function, start: Array, y: Array) -> Array:
    return _weighted_fit(function, start, y, np.ones(len(y)), _FULL)


def minimum_entropy(function: Function, start: Array, y: Array) -> Array:
    def refit(x: Array, weights: Array, shifts: Array) -> Array:
        return _weighted_fit(function, x, y - shifts, weights, _BRIEF)

    return huber_then_entropy(start, lambda x: y - function(x), refit, steps=100, tolerance=1e-6)


def confounded(function: Function, x: Array) -> tuple[int, list[list[int]]]:
    """How many quantities the data determines, and the groups of parameters that it cannot tell apart.

    The intercept counts as one more parameter, the last. A group of one has no effect at all.
    """
    slopes, noise = _jacobian(function, x)
    slopes = np.vstack([slopes, np.ones(slopes.shape[1])])
    sizes = np.sqrt(np.mean(slopes**2, axis=1))
    varying = slopes - slopes.mean(axis=1, keepdims=True)
    # Rounding must not make a constant slope look as if it varied, or a zero slope look constant.
    flat = np.sqrt(np.mean(varying**2, axis=1)) <= np.append(noise, 0)
    slopes[flat] = (sizes > np.append(noise, 0))[flat, None]
    unit = slopes / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-300)
    _, singular, directions = np.linalg.svd(np.linalg.qr(unit.T, mode="r"))
    rank = int(np.sum(singular > _RANK_TOLERANCE))
    linked = np.abs(directions[rank:].T @ directions[rank:]) > _RANK_TOLERANCE
    count, group = connected_components(linked, directed=False)
    groups = [np.flatnonzero((group == label) & linked.any(axis=1)).tolist() for label in range(count)]
    return rank, [members for members in groups if members]


def _weighted_fit(function: Function, start: Array, y: Array, weights: Array, settings: Settings) -> Array:
    """Minimise the weighted variance of the errors."""
    share = weights / weights.sum()

    def evaluate(x: Array) -> Point:
        errors = y - function(x)
        with np.errstate(over="ignore", invalid="ignore"):
            errors = errors - share @ errors
            cost = (share * errors) @ errors

        def normal_equations() -> tuple[Array, Array]:
            slopes, noise = _jacobian(function, x)
            slopes -= (slopes @ share)[:, None]
            slopes[np.sqrt(slopes**2 @ share) <= noise] = 0.0  # only shifts the output: leave it be
            weighted = slopes * share
            return weighted @ slopes.T, -weighted @ errors

        return Point(x, cost if np.isfinite(cost) else np.inf, normal_equations)

    return minimise(evaluate, start, settings).x if len(start) else start


def _jacobian(function: Function, x: Array) -> tuple[Array, Array]:
    """One row of slopes a parameter, and the size below which a row is only rounding."""
    centre = function(x)
    steps = _STEP * np.maximum(np.abs(x), 1.0)
    slopes = np.empty((len(x), len(centre)))
    for row, step, move in zip(slopes, steps, np.diag(steps), strict=True):
        # At the edge of the function's domain, only one side can be used.
        sides = [sign * (function(x + sign * move) - centre) / step for sign in (1, -1)]
        finite = [side for side in sides if np.isfinite(side).all()]
        row[:] = sum(finite) / max(len(finite), 1)
    sizes = np.sqrt(np.mean(centre**2)) / steps + 100 * np.sqrt(np.mean(slopes**2, axis=1))
    return slopes, 10 * np.finfo(float).eps * sizes
