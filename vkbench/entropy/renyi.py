"""Quadratic Rényi entropy, H2 = -ln ∫p², and the density that makes it largest for a given variance."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from ..checks import Array, positive_number, real_array, signal
from ..estimation.error_entropy import error_entropy, robust_scale


def renyi_entropy(samples: ArrayLike) -> float:
    """Estimate H2, in nats, of the density that `samples` were drawn from.

    Parameters
    ----------
    samples : array
        At least 10.

    Returns
    -------
    float
        Minus infinity if the samples have no spread.

    Examples
    --------
    >>> round(vk.entropy.renyi_entropy(np.random.default_rng(0).normal(size=2000)), 1)  # ln(2 √π) = 1.27
    1.3
    """
    values = signal("samples", samples)
    n = len(values)
    if n < 10:
        raise ValueError(f"An estimate of entropy needs at least 10 samples, not {n}.")
    width = 2 * robust_scale(values) * n**-0.4
    if width == 0:
        return -np.inf
    # The kernel estimate pairs each sample with itself too, which a narrow kernel must not count.
    with_self = np.exp(-error_entropy(values, width))
    return float(-np.log((n * with_self - 1 / (width * np.sqrt(2 * np.pi))) / (n - 1)))


def worst_case_entropy(variance: float) -> float:
    """The largest H2 of any density with this variance: equation (12).

    Parameters
    ----------
    variance : float

    Returns
    -------
    float
        In nats.

    Examples
    --------
    >>> round(vk.entropy.worst_case_entropy(1.0), 3)
    1.316
    """
    return float(np.log(5 * np.sqrt(5) / 3) + np.log(positive_number("variance", variance)) / 2)


def worst_case_density(x: ArrayLike, variance: ArrayLike = 1.0, order: float = 2.0) -> Array:
    """The zero-mean density of largest Rényi entropy, at the points `x`: equations (7) to (11).

    At the default order it is the parabola 3 / (4 sqrt(5v)) max(0, 1 - x² / (5v)). `variance` may be
    a covariance matrix; then the last axis of `x` holds the coordinates.

    Parameters
    ----------
    x : array
    variance : float or matrix
    order : float
        Of the entropy; above 1.

    Returns
    -------
    array
        The density at each point.

    Examples
    --------
    >>> vk.entropy.worst_case_density([0.0, 3.0]).round(3)
    array([0.335, 0.   ])
    """
    if positive_number("order", order) <= 1:
        raise ValueError(f"order must be above 1, not {order!r}.")
    points, covariance = real_array("x", x), real_array("variance", variance)
    if covariance.ndim == 0:
        points, covariance = points[..., None], covariance.reshape(1, 1)
    size = len(covariance)
    if covariance.shape != (size, size) or points.shape[-1:] != (size,):
        raise ValueError(f"A covariance of shape {covariance.shape} does not fit x of shape {points.shape}.")
    spreads, axes = np.linalg.eigh(covariance)
    if spreads[0] <= 0 or not np.allclose(covariance, covariance.T, atol=0):
        raise ValueError("variance must be positive, or a symmetric positive definite matrix.")
    curvature = (order - 1) / (2 * order - size * (1 - order))
    shape = order / (order - 1)
    log_peak = gammaln(shape + size / 2) - gammaln(shape) + np.log(curvature / np.pi / spreads).sum() / 2
    distance = ((points @ axes) ** 2 / spreads).sum(axis=-1)
    return np.exp(log_peak) * np.maximum(1 - curvature * distance, 0) ** (1 / (order - 1))
