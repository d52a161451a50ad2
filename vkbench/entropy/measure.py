"""Chernyshov's measure of dependence (18), with a p-value that holds for time series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, one_of, signal, whole_number
from .divergence import BINS_PER_UNIT, MISSING, Bins, bandwidth, binned, from_share, joint_counts, statistic
from .shifts import is_tone, shifted_counts

MIN_SAMPLES = 10


@dataclass(frozen=True)
class Dependence:
    """`value` runs from 0 (independent) to 1. `p_value` is the chance of as much from independent signals."""

    value: float
    p_value: float
    samples: int

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"<Dependence {self.value:.3f}, p = {self.p_value:.2f}, {self.samples:,} samples>"


def dependence(x: ArrayLike, y: ArrayLike, *, baseline: str = "auto") -> Dependence:
    """How strongly two signals depend on each other, in any way, linear or not.

    For jointly Gaussian signals the value is the size of their correlation. It depends on ranks
    alone, so units and outliers do not matter. The p-value assumes stationary signals, which may be
    autocorrelated or periodic; it comes from 199 circular shifts, so it is never below 0.01.

    Parameters
    ----------
    x, y : array, (samples,)
        Finite, and in time order.
    baseline : {"auto", "shifted", "permutation"}
        How to estimate the dependence that chance alone produces, which is taken off the value.
        "shifted" allows for autocorrelation; "permutation" treats the samples as independent. "auto" is
        "shifted" unless a signal is a single tone, whose shifted copies are not independent of it.

    Returns
    -------
    Dependence
        With `value`, from 0 to 1, and `p_value`.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=500)
    >>> vk.dependence(x, x**2).value > 0.8
    True
    """
    one_of("baseline", baseline, ("auto", "shifted", "permutation"))
    for values in (x, y):
        whole_number(
            "the number of samples", max(getattr(values, "shape", ()), default=0), 0, limits.MAX_SAMPLES
        )
    first, second = signal("x", x), signal("y", y)
    if len(first) != len(second):
        raise ValueError(f"x and y differ in length: {len(first)} and {len(second)} samples.")
    whole_number("the number of samples", len(first), MIN_SAMPLES)
    return binned_dependence(binned(first), binned(second), [len(first)], baseline)


def binned_dependence(x: Bins, y: Bins, lengths: Sequence[int], baseline: str = "auto") -> Dependence:
    """The dependence of two binned signals, made of records of the given lengths."""
    # A fixed order of the two signals makes the result symmetric to the last digit.
    differ = np.argmax(x != y)
    x, y = (x, y) if x[differ] < y[differ] else (y, x)
    counts = joint_counts(x, y)
    present = counts[:MISSING, :MISSING]
    n = int(present.sum())
    if min(np.count_nonzero(present.any(axis=axis)) for axis in (0, 1)) < 2:
        return Dependence(0.0, 1.0, n)
    shifted = shifted_counts(x, y, lengths)
    # A narrow kernel sees fine structure; a wide one has more power against smooth trends.
    width = bandwidth(n)
    narrow, wide = (statistic(shifted, h).observed for h in (width, 1.0))
    p_value = min(1.0, 2 * min(_share_as_large(narrow), _share_as_large(wide)))

    whole = statistic(counts[None], width)
    by_permutation = baseline == "permutation" or (baseline == "auto" and (is_tone(x) or is_tone(y)))
    chance = whole.permuted[0] if by_permutation else narrow[1:].mean()
    share = whole.share(chance)[0] if whole.observed[0] > chance else 0.0
    # The factor undoes, for Gaussian signals, the blur of the kernel and of the bins.
    value = from_share(share) * (1 + width**2 + 1 / (12 * BINS_PER_UNIT**2))
    return Dependence(min(1.0, value), p_value, n)


def _share_as_large(statistics: Array) -> float:
    """The share of all shifts that reach the unshifted statistic, counting ties within rounding."""
    return float(np.mean(statistics >= statistics[0] - 1e-13))
