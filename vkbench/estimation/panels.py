"""Cholesky factors of matrices that fit the processor's cache, in about half of LAPACK's time.

Entry (i, j), i >= j, is `matrix[j, i]`, as in LAPACK's lower triangle.
"""

import math

from ..checks import Array
from ..compiled import kernel
from ..compiled.lanes import LANES, filled, load, store, zero_matrix

LARGEST_BY_PANELS = 500  # beyond it the triangle outgrows a 1 MB cache, and LAPACK's blocking starts to pay
PANEL = 6  # columns at once: their sums take 12 of the 16 vector registers of AVX2
OVERHANG = PANEL + LANES  # whole panels and lanes reach no further above the diagonal


def padded_matrix(size: int) -> Array:
    """With zeros for the last panel and the last lanes to run into.

    Rows are an odd number of cache lines long, so that their starts spread over the whole cache.
    """
    return zero_matrix(size + PANEL, LANES * (-(-(size + PANEL) // LANES) | 1))


@kernel(allocates=False, inline=True)
def factorise_by_panels(matrix: Array, size: int) -> bool:
    """Factorise a `padded_matrix` in place; False if it is not positive definite.

    It leaves rubbish in the `OVERHANG`.
    """
    for first in range(0, size, PANEL):
        top = first - first % LANES
        for i in range(top, size, LANES):
            a = b = c = d = e = f = filled(0.0)
            for k in range(first):
                lanes, along = load(matrix, k, i), matrix[k, first:]
                a, b, c = a + along[0] * lanes, b + along[1] * lanes, c + along[2] * lanes
                d, e, f = d + along[3] * lanes, e + along[4] * lanes, f + along[5] * lanes
            for j, explained in enumerate((a, b, c, d, e, f)):
                store(matrix, first + j, i, load(matrix, first + j, i) + -1.0 * explained)
        for j in range(first, min(first + PANEL, size)):
            if not matrix[j, j] > 0:
                return False
            scale = 1 / math.sqrt(matrix[j, j])
            for i in range(top, size, LANES):
                store(matrix, j, i, scale * load(matrix, j, i))
            for later in range(j + 1, first + PANEL):
                share = -matrix[j, later]
                for i in range(top, size, LANES):
                    store(matrix, later, i, load(matrix, later, i) + share * load(matrix, j, i))
    return True
