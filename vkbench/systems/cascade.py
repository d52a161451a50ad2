"""The one filter: cascades of orthonormal all-pass sections.

A section maps (first state, second state, input) to (next first state, next second state, output)
by an orthogonal 3 x 3 matrix. Its states are the basis functions, and its output feeds the next section.
A first-order section leaves its second state at zero.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..checks import Array
from ..compiled import kernel

Section = tuple[float, ...]  # (pole,) or (b, c)


def section_matrix(section: Sequence[Any]) -> list[list[Any]]:
    """Also for arrays of b and c, when each entry is an array."""
    if len(section) == 1:
        (p,) = section
        s = math.sqrt(1 - p * p)
        return [[p, 0.0, s], [0.0, 0.0, 0.0], [s, 0.0, -p]]
    b, c = section
    sb, sc = (1 - b * b) ** 0.5, (1 - c * c) ** 0.5
    return [[-b * c, c * sb, sc], [sb, b, 0.0 * b], [-sc * b, sc * sb, -c]]


def section_slopes(section: Section) -> list[list[list[float]]]:
    """The derivative of `section_matrix` by the artanh of each of the section's two parameters."""
    if len(section) == 1:
        (p,) = section
        dp, ds = 1 - p * p, -p * math.sqrt(1 - p * p)
        return [[[dp, 0.0, ds], [0.0, 0.0, 0.0], [ds, 0.0, -dp]], [[0.0] * 3] * 3]
    b, c = section
    db, dc = 1 - b * b, 1 - c * c
    sb, sc = math.sqrt(db), math.sqrt(dc)
    dsb, dsc = -b * sb, -c * sc
    return [
        [[-db * c, c * dsb, 0.0], [dsb, db, 0.0], [-sc * db, sc * dsb, 0.0]],
        [[-b * dc, dc * sb, dsc], [0.0, 0.0, 0.0], [-dsc * b, dsc * sb, -dc]],
    ]


@kernel
def settle(matrices: Array, first: int, last: int, level: float, state: Array) -> None:
    """Set sections first..last to their steady state under a constant input. All-pass gain at DC is 1."""
    for s in range(first, last):
        m = matrices[s]
        # det(I - A) in its factors (1 - b)(1 - c): multiplied out, it cancels to zero near b = c = 1.
        state[2 * s] = level * m[0, 2] / (1 + m[2, 2])
        state[2 * s + 1] = state[2 * s] * m[1, 0] / (1 - m[1, 1])


@kernel
def run_sections(
    matrices: Array, first: int, last: int, values: Array, state: Array, rows: np.ndarray, out: Array
) -> None:
    """Pass `values` through sections first..last in place; state i goes to row `rows[i]` of `out`."""
    for s in range(first, last):
        m = matrices[s]
        m00, m01, m02, m10, m11 = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1]
        m20, m21, m22 = m[2, 0], m[2, 1], m[2, 2]
        one, two = state[2 * s], state[2 * s + 1]
        ones, twos = out[rows[2 * s]], out[rows[2 * s + 1]]
        for t in range(len(values)):
            value = values[t]
            ones[t] = one
            twos[t] = two
            values[t] = m20 * one + m21 * two + m22 * value
            one, two = m00 * one + (m01 * two + m02 * value), m10 * one + m11 * two
        state[2 * s], state[2 * s + 1] = one, two
