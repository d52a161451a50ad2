"""The one Cholesky factorisation of a Gram matrix that may be singular."""

import numpy as np
from scipy.linalg import solve_triangular

from ..checks import Array
from .kernels import fortran_routine, kernel

LEAST_JITTER = 1e-13  # a little above the rounding error of a unit diagonal
_JITTER_GROWTH = 1000.0
_NOTHING = (
    1e-150  # a column with a smaller squared length holds only what keeps sensitivities from being denormal
)

_potrf = fortran_routine("lapack", "dpotrf", 5)
_potri = fortran_routine("lapack", "dpotri", 5)
_potrs = fortran_routine("lapack", "dpotrs", 8)
_LOWER = np.frombuffer(b"L", dtype=np.uint8).copy()


class Cholesky:
    """Of H + (damping + jitter) diag(H), scaled to a unit diagonal. The jitter grows until it succeeds.

    Rows with nothing on the diagonal, or an infinite `damping`, are left out: their part of a solution is zero.
    """

    def __init__(self, matrix: Array, damping: Array | float = 0.0, jitter: float = LEAST_JITTER) -> None:
        size = len(matrix)
        self._scale, self._factor = np.empty(size), np.empty((size, size))
        self._integers = np.array([size, 0, 1, max(size, 1)], dtype=np.intc)
        whole = np.require(matrix, float, ["C", "W"])
        _factorise(whole, np.full(size, damping), jitter, self._scale, self._factor, self._integers, _LOWER)

    def solve(self, right: Array) -> Array:
        """H⁻¹ right, for a vector or a matrix."""
        solution = np.multiply(right.T, self._scale, order="C")
        self._integers[2] = len(solution) if solution.ndim > 1 else 1
        _substitute(self._factor, solution.reshape(-1), self._integers, _LOWER)
        return (solution * self._scale).T

    def inverse(self) -> Array:
        """Directions that rounding has lost get a very large, finite variance."""
        inverse = self._factor.copy()
        _invert(inverse, self._scale, self._integers, _LOWER)
        return inverse

    @property
    def pivots(self) -> Array:
        """The share of each column's squared length that those before it leave unexplained."""
        return np.diag(self._factor) ** 2 * (self._scale > 0)

    @property
    def lower(self) -> Array:
        """L, with L L' = H."""
        return np.tril(self._factor.T) / np.where(self._scale > 0, self._scale, np.inf)[:, None]

    def whitened(self, columns: Array) -> Array:
        """L⁻¹ columns."""
        return solve_triangular(self._factor.T, (columns.T * self._scale).T, lower=True, check_finite=False)


@kernel(allocates=False)
def _factorise(
    matrix: Array,
    damping: Array,
    jitter: float,
    scale: Array,
    factor: Array,
    integers: np.ndarray,
    lower: np.ndarray,
) -> None:
    """LAPACK takes its arguments by address: `integers` has the size, the status, a count and the stride."""
    size, at = len(matrix), integers.ctypes.data
    for i in range(size):
        scale[i] = (
            1 / np.sqrt(matrix[i, i]) if _NOTHING < matrix[i, i] < np.inf and damping[i] < np.inf else 0.0
        )
    while True:
        for i in range(size):
            for j in range(size):
                unit = matrix[i, j] * scale[i] * scale[j]
                factor[i, j] = unit if abs(unit) < 2 and jitter < 1 else 0.0  # else it is not a Gram matrix
            factor[i, i] = 1 + jitter + (damping[i] if scale[i] else 0.0)
        _potrf(lower.ctypes.data, at, factor.ctypes.data, at + np.uintp(12), at + np.uintp(4))
        if integers[1] == 0:
            return
        jitter *= _JITTER_GROWTH


@kernel(allocates=False)
def _substitute(factor: Array, solution: Array, integers: np.ndarray, lower: np.ndarray) -> None:
    at, stride = integers.ctypes.data, integers.ctypes.data + np.uintp(12)
    _potrs(
        lower.ctypes.data,
        at,
        at + np.uintp(8),
        factor.ctypes.data,
        stride,
        solution.ctypes.data,
        stride,
        at + np.uintp(4),
    )


@kernel(allocates=False)
def _invert(factor: Array, scale: Array, integers: np.ndarray, lower: np.ndarray) -> None:
    at = integers.ctypes.data
    _potri(lower.ctypes.data, at, factor.ctypes.data, at + np.uintp(12), at + np.uintp(4))
    for i in range(len(factor)):
        for j in range(i, len(factor)):
            factor[i, j] = factor[j, i] = factor[i, j] * scale[i] * scale[j]
