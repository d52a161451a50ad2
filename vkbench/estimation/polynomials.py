"""Polynomials in the delay 1/z, with the constant first, as filters."""

import numpy as np

from ..checks import Array
from ..compiled import kernel

ONE = np.ones(1)
_NEGLIGIBLE = (
    1e-150  # a response that decays below this would become denormal, on which many processors crawl
)


def filtered(numerator: Array, denominator: Array, signals: Array) -> Array:
    """A signal, or each column of several, from rest. The denominator's constant is 1."""
    out = np.empty(signals.shape)
    _filter(
        numerator,
        denominator,
        np.ascontiguousarray(signals).ravel(),
        out.size // max(len(out), 1),
        out.ravel(),
    )
    return out


@kernel(allocates=False)
def _filter(numerator: Array, denominator: Array, signals: Array, width: int, out: Array) -> None:
    for at in range(len(out)):
        total = 0.0
        for k in range(len(numerator)):
            total += numerator[k] * signals[np.uint64(at - k * width)] if at >= k * width else 0.0
        for k in range(len(denominator) - 1, 0, -1):
            total -= denominator[k] * out[np.uint64(at - k * width)] if at >= k * width else 0.0
        out[at] = 0.0 if abs(total) < _NEGLIGIBLE else total


def is_stable(polynomial: Array) -> bool:
    """Whether all its roots lie inside the unit circle, by the Schur-Cohn recursion."""
    weights = polynomial.tolist()
    while len(weights) > 1:
        if not abs(reflection := weights[-1] / weights[0]) < 1:
            return False
        weights = [own - reflection * other for own, other in zip(weights[:-1], weights[:0:-1], strict=True)]
    return True


def mirrored(polynomial: Array) -> Array:
    """With each root outside the unit circle at its mirror image inside."""
    if is_stable(polynomial):
        return polynomial
    roots = np.roots(polynomial)
    return np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real.astype(float)


def mirror_slopes(polynomial: Array, step: float = 1e-7) -> Array:
    """The derivatives of `mirrored` by each weight but the constant, a column each."""
    units = np.eye(len(polynomial))[1:]
    if (own := mirrored(polynomial)) is polynomial:
        return units[:, 1:]
    return np.array([mirrored(polynomial + step * unit) - own for unit in units]).T[1:] / step
