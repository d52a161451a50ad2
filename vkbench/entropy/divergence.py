"""The Cauchy-Schwarz divergence of two signals from independence, estimated on a 64 x 64 table.

With p the joint density and q the product of the marginals, D = -ln(∫pq / sqrt(∫p² ∫q²)). Each signal
is made Gaussian through its ranks and binned; a Gaussian kernel then gives VJ = ∫p², VC = ∫pq and
AB = ∫q². The statistic is T = VJ - VC² / (AB), so that T / VJ = 1 - exp(-2D).
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..checks import Array

Bins = NDArray[np.intp]

BINS, BINS_PER_UNIT = 64, 8
MISSING = BINS  # one more bin, which no statistic counts
CELLS = BINS + 1


class Statistic(NamedTuple):
    """T, VJ and the mean of T over all permutations; one value for each table."""

    observed: Array
    joint: Array
    permuted: Array

    def share(self, baseline: Array | float) -> Array:
        """The estimate of 1 - exp(-2D), given the T to expect from independent signals. Not clipped."""
        return (self.observed - baseline) / (self.joint - baseline)


def binned(values: Array) -> Bins:
    """The bin of each sample's normal score; tied samples share their average rank."""
    present = ~np.isnan(values)
    bins = np.full(len(values), MISSING)
    _, level, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    n = len(level)
    scores = ndtri((np.cumsum(counts) - counts / 2) / n)
    scores -= scores @ counts / n
    scores /= np.sqrt(scores**2 @ counts / n) or 1.0
    bins[present] = np.clip(np.floor(BINS_PER_UNIT * scores + BINS / 2), 0, BINS - 1)[level]
    return bins


def joint_counts(x: Bins, y: Bins) -> NDArray[np.intp]:
    return np.bincount(x * CELLS + y, minlength=CELLS**2).reshape(CELLS, CELLS)


def bandwidth(samples: int) -> float:
    return samples ** (-1 / 6)


def statistic(counts: NDArray[np.intp], width: float) -> Statistic:
    """The statistic of each table in a stack of shape (tables, CELLS, CELLS)."""
    tables = counts[:, :BINS, :BINS].astype(float)
    ones = np.ones(BINS)  # BLAS sums along a short axis several times faster than `sum` does
    rows, columns = tables @ ones, ones @ tables
    n = rows @ ones
    factor = _kernel_factor(width)
    kernel = factor @ factor.T
    f, g = rows / n[:, None], columns / n[:, None]
    a, b = f @ kernel, g @ kernel
    mean_a, mean_b = (f * a).sum(axis=1), (g * b).sum(axis=1)
    smoothed = factor.T @ tables @ factor
    joint = np.einsum("kij,kij->k", smoothed, smoothed) / n**2
    cross = (a[:, None, :] @ tables @ b[:, :, None]).ravel() / n
    spreads = ((f * a**2).sum(axis=1) - mean_a**2) * ((g * b**2).sum(axis=1) - mean_b**2)
    permuted = ((1 - mean_a) * (1 - mean_b) - spreads / (mean_a * mean_b)) / (n - 1)
    return Statistic(joint - cross**2 / (mean_a * mean_b), joint, permuted)


def from_divergence(divergence: float) -> float:
    """Equation (18): the dependence, from 0 to 1, that a Cauchy-Schwarz divergence stands for.

    For jointly Gaussian variables it is the size of their correlation.

    Parameters
    ----------
    divergence : float
        At least 0.

    Returns
    -------
    float

    Examples
    --------
    >>> vk.entropy.from_divergence(0.0), round(vk.entropy.from_divergence(10.0), 6)
    (0.0, 1.0)
    """
    if not divergence >= 0:
        raise ValueError(f"divergence must be at least 0, not {divergence!r}.")
    return from_share(-np.expm1(-2 * divergence))


def from_share(share: float) -> float:
    """Equation (18) in terms of 1 - exp(-2D). The printed form cancels catastrophically for large D."""
    t = share * (2 - share)
    w = np.sqrt(1 + 3 * t)
    return float(2 * np.sqrt(3 * t / ((w + 1) * (w + 2))))


@lru_cache(maxsize=16)
def _kernel_factor(width: float) -> Array:
    """F with F F' = K. A wide kernel has few eigenvalues above rounding, which shortens the products."""
    nodes = np.arange(BINS) / BINS_PER_UNIT
    values, vectors = np.linalg.eigh(np.exp(-((np.subtract.outer(nodes, nodes) / (2 * width)) ** 2)))
    kept = values > 1e-12
    return vectors[:, kept] * np.sqrt(values[kept])
