"""The one filter: cascades of orthonormal all-pass sections.

A section maps (first state, second state, input) to (next first state, next second state, output)
by an orthogonal 3 x 3 matrix. Its states are the basis functions, and its output feeds the next section.
A first-order section is the case b = -1, c = pole, which leaves the second state at zero.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..checks import Array
from ..compiled import kernel

Section = tuple[float, ...]  # (pole,) or (b, c)


def as_pair(section: Sequence[Any]) -> Sequence[Any]:
    """The section's (b, c)."""
    return (-1.0, section[0]) if len(section) == 1 else section


def section_matrix(section: Sequence[Any]) -> tuple[tuple[Any, ...], ...]:
    """Also for arrays of b and c, when each entry is an array."""
    return pair_matrices(*as_pair(section))[0]


@register_jitable
def pair_matrices(b: Any, c: Any) -> tuple[tuple[tuple[Any, ...], ...], ...]:
    """The section's matrix, and its derivatives by artanh b and by artanh c."""
    db, dc, zero = 1 - b * b, 1 - c * c, 0.0 * b
    sb, sc = db**0.5, dc**0.5
    dsb, dsc = -b * sb, -c * sc
    return (
        ((-b * c, c * sb, sc), (sb, b, zero), (-sc * b, sc * sb, -c)),
        ((-db * c, c * dsb, zero), (dsb, db, zero), (-sc * db, sc * dsb, zero)),
        ((-b * dc, dc * sb, dsc), (zero, zero, zero), (-dsc * b, dsc * sb, -dc)),
    )


@kernel(allocates=False, inline=True)
def entries(matrices: Array, s: int) -> tuple[float, ...]:
    """The entries of a section's matrix that are not always zero, to be held in registers."""
    m = matrices
    return m[s, 0, 0], m[s, 0, 1], m[s, 0, 2], m[s, 1, 0], m[s, 1, 1], m[s, 2, 0], m[s, 2, 1], m[s, 2, 2]


@kernel(allocates=False, inline=True)
def section_step(m: tuple[float, ...], one: Any, two: Any, entering: Any) -> tuple[Any, Any, Any]:
    """The next two states and the output. Sensitivities take the same step as signals."""
    return (
        m[0] * one + (m[1] * two + m[2] * entering),
        m[3] * one + m[4] * two,
        m[5] * one + m[6] * two + m[7] * entering,
    )


@kernel(allocates=False)
def settle(matrices: Array, first: int, last: int, level: float, state: Array) -> None:
    """Set sections first..last to their steady state under a constant input. All-pass gain at DC is 1."""
    for s in range(first, last):
        # det(I - A) in its factors (1 - b)(1 - c): multiplied out, it cancels to zero near b = c = 1.
        state[2 * s] = level * matrices[s, 0, 2] / (1 + matrices[s, 2, 2])
        state[2 * s + 1] = state[2 * s] * matrices[s, 1, 0] / (1 - matrices[s, 1, 1])


@kernel(allocates=False)
def run_sections(
    matrices: Array, first: int, last: int, values: Array, state: Array, rows: np.ndarray, out: Array
) -> None:
    """Pass `values` through sections first..last in place; state i goes to row `rows[i]` of `out`."""
    for s in range(first, last):
        m, one, two = entries(matrices, s), state[2 * s], state[2 * s + 1]
        ones, twos = out[rows[2 * s]], out[rows[2 * s + 1]]
        for t in range(len(values)):
            ones[t] = one
            twos[t] = two
            one, two, values[t] = section_step(m, one, two, values[t])
        state[2 * s], state[2 * s + 1] = one, two
