"""Simulated cases that show what the entropy methods add to correlation and least squares."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import limits
from ..checks import Array, signal, whole_number
from ..data import Data
from .candidates import Variable
from .two_stage import fit_function


def sarmanov(samples: int, seed: int = 0) -> tuple[Array, Array]:
    """Two standard normal variables that are uncorrelated, yet have a dependence of 0.663.

    Their density is φ(x) φ(y) (1 + G(x) G(y)), with G(x) = 2 exp(-1.5 x²) - 1.

    Parameters
    ----------
    samples, seed : int

    Returns
    -------
    (array, array)

    Examples
    --------
    >>> x, y = vk.entropy.sarmanov(2000)
    >>> vk.dependence(x, y).p_value
    0.01
    """
    whole_number("samples", samples, 1, limits.MAX_SAMPLES)
    rng = np.random.default_rng(whole_number("seed", seed))
    accepted = np.empty((2, 0))
    while (wanted := samples - accepted.shape[1]) > 0:
        pairs = rng.normal(size=(2, wanted + 100))
        chance = (1 + np.prod(2 * np.exp(-1.5 * pairs**2) - 1, axis=0)) / 2
        accepted = np.hstack([accepted, pairs[:, rng.random(len(chance)) < chance]])
    return accepted[0, :samples], accepted[1, :samples]


def two_of_eight(samples: int = 2000, seed: int = 0) -> Data:
    """Eight coloured inputs, of which two matter, one of them only through its square.

    y(t) = 1.2 y(t-1) - 0.5 y(t-2) + 0.4 u2(t-1) + 0.3 u6(t-2)² + noise of 0.05.

    Parameters
    ----------
    samples, seed : int

    Returns
    -------
    Data
        Labelled as simulated.

    Examples
    --------
    >>> vk.entropy.two_of_eight(500).u.shape
    (500, 8)
    """
    from scipy.signal import lfilter  # slow to import

    whole_number("samples", samples, 2, limits.MAX_SAMPLES)
    rng = np.random.default_rng(whole_number("seed", seed))
    u = lfilter([0.8], [1, -0.6], rng.normal(size=(samples, 8)), axis=0)
    drive = lfilter([0, 0.4], [1], u[:, 1]) + lfilter([0, 0, 0.3], [1], u[:, 5] ** 2)
    y = lfilter([1], [1, -1.2, 0.5], drive + 0.05 * rng.normal(size=samples))
    return Data(u, y, name="two inputs of eight", simulated=True)


class OutlierStudy(NamedTuple):
    """For each loss, the RMS error against the noise-free output of new data, at each share of outliers."""

    shares: Array
    errors: dict[str, Array]


def outlier_study(shares: Sequence[float] = (0, 0.02, 0.05, 0.1, 0.2, 0.3), seed: int = 0) -> OutlierStudy:
    """Fit a known quadratic system with both losses as more of its outputs become gross errors.

    Each point is the RMS over five records of 1,000 samples, with noise of 0.1 and outliers of 5.

    Parameters
    ----------
    shares : list of float
        Of the outputs that are gross errors, each from 0 to 1.
    seed : int

    Returns
    -------
    OutlierStudy
        With `shares`, and the held-out `errors` of each loss at each.

    Examples
    --------
    >>> errors = vk.entropy.outlier_study([0.1]).errors
    >>> bool(errors["entropy"][0] < errors["squares"][0])
    True
    """
    fractions = signal("shares", shares)
    if not len(fractions) or fractions.min() < 0 or fractions.max() > 1:
        raise ValueError("shares must be one or more numbers from 0 to 1.")

    def psi(theta: Array, z: Mapping[Variable, Array]) -> Array:
        return theta @ [z["u", 0], z["u", 1], z["u", 0] ** 2, z["u", 0] * z["u", 2]]

    def noise_free() -> Data:
        u = rng.normal(size=1000)
        return Data(u, 0.5 + psi(np.array([1, -0.5, 0.3, 0.2]), {("u", k): np.roll(u, k) for k in range(3)}))

    rng = np.random.default_rng(whole_number("seed", seed))
    test, runs = noise_free(), 5
    squared = {loss: np.zeros(len(fractions)) for loss in ("squares", "entropy")}
    for _ in range(runs):
        clean, (noise, gross), draw = noise_free(), rng.normal(size=(2, 1000)), rng.random(1000)
        for at, share in enumerate(fractions):
            training = Data(clean.u, clean.y + 0.1 * noise + 5 * gross * (draw < share))
            for loss, totals in squared.items():
                fit = fit_function(training, psi, np.zeros(4), loss=loss, select=None)
                totals[at] += np.nanmean((fit.predict(test) - test.y) ** 2)
    return OutlierStudy(fractions, {loss: np.sqrt(totals / runs) for loss, totals in squared.items()})
