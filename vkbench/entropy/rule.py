"""The paper's rule for excluding inputs: equations (16) and (17)."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import Array, signal

# The paper leaves both thresholds to the user.
MU_MIN, ETA_MAX = 0.2, 0.3


def heterogeneity(dependences: ArrayLike) -> float:
    """How unequal the dependences are: 0 when all are the same, 1 when only one is above zero.

    This is the normalised Gini coefficient. Equation (16) as printed has 2^((k-1)/(N-1)) in place of
    2(k-1)/(N-1), and so lacks the properties that the paper states for it.

    Parameters
    ----------
    dependences : list of float
        Each from 0 to 1.

    Returns
    -------
    float

    Examples
    --------
    >>> vk.entropy.heterogeneity([0.0, 0.0, 0.7])
    1.0
    """
    mu = np.sort(_dependences(dependences))
    if mu[0] == mu[-1]:
        return 0.0
    return float(np.clip(np.linspace(-1, 1, len(mu)) @ mu / mu.sum(), 0, 1))


def excluded(dependences: ArrayLike, mu_min: float = MU_MIN, eta_max: float = ETA_MAX) -> NDArray[np.bool_]:
    """Rule (17): true where a dependence is at most `mu_min`, if the heterogeneity is at least `eta_max`.

    Parameters
    ----------
    dependences : list of float
    mu_min, eta_max : float
        All from 0 to 1.

    Returns
    -------
    array of bool

    Examples
    --------
    >>> vk.entropy.excluded([0.05, 0.1, 0.8]).tolist()
    [True, True, False]
    """
    check_thresholds(mu_min, eta_max)
    mu = _dependences(dependences)
    return (mu <= mu_min) & (heterogeneity(mu) >= eta_max)


def check_thresholds(mu_min: float, eta_max: float) -> None:
    for name, value in (("mu_min", mu_min), ("eta_max", eta_max)):
        if not isinstance(value, Real) or not 0 <= value <= 1:
            raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.")


def _dependences(values: ArrayLike) -> Array:
    mu = signal("dependences", values)
    if not len(mu) or mu.min() < 0 or mu.max() > 1:
        raise ValueError("dependences must be one or more numbers from 0 to 1.")
    return mu
