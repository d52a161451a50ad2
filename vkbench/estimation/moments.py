"""The distinct moments behind a Gram matrix of monomials.

Pad every term with ones to the full degree M. An entry of the Gram matrix is then the sum over time of a product
of 2M factors, and entries with the same factors are equal. Sorted, those factors split into a lower and an upper
half, each a term. So it is enough to multiply each term by the terms whose lowest factor is at least its highest.
With the terms sorted by highest factor on the left and by lowest on the right, those pairs form a staircase: about
half of the whole matrix at degree 2, and less at higher degrees. Its steps are too small for BLAS, so it is covered
with tiles whose sums stay in the processor's registers.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled import kernel
from ..compiled.lanes import LANES
from ..systems.monomials import Monomials, term_count

_LEFT, _RIGHT = 4, 3  # a tile's rows: with its 12 sums, they fit the 16 vector registers of AVX2
_PANEL = 32  # tiles side by side, whose right rows stay in the second-level cache while the left ones pass


class Moments(NamedTuple):
    """How to form the moments, and where each Gram entry finds its own. No tiles: form the matrix whole."""

    tiles: np.ndarray  # the workspace rows of each tile: the left ones, then the right
    places: np.ndarray  # (terms + 1, terms + 1), the upper triangle

    @property
    def size(self) -> int:
        return len(self.tiles) * _LEFT * _RIGHT


@lru_cache(maxsize=8)
def moments_for(monomials: Monomials) -> Moments:
    terms, n, degree = len(monomials), monomials.n_variables, monomials.degree
    if degree < 2 or np.count_nonzero(monomials.degrees) != term_count([n] * degree):
        return Moments(np.empty((0, _LEFT + _RIGHT), np.uint32), np.empty((0, 0), np.uint32))
    # Factors are numbered from 1, and 0 is the padding. The target, which follows the terms, counts as having the
    # lowest factors on the left, so that it meets every term and itself. The row of ones is the empty product.
    target, one = terms, monomials.one_row
    factors = np.zeros((one + 1, degree), dtype=int)
    factors[:terms] = [[0] * (degree - len(term)) + [v + 1 for v in term] for term in monomials.terms]
    left, right = (np.argsort(factors[:, end], kind="stable") for end in (-1, 0))
    first_needed = np.searchsorted(factors[right, 0], factors[left[::_LEFT], -1])
    right = right[::-1]  # so that every step of the staircase begins at the same side
    widths = -(-(len(right) - first_needed) // _RIGHT)
    down, across = np.nonzero(np.arange(widths.max()) < widths[:, None])
    order = np.argsort(across // _PANEL, kind="stable")
    down, across = down[order], across[order]
    tiles = np.hstack([_grouped(left, _LEFT)[down], _grouped(right, _RIGHT)[across]])
    tile_at = np.zeros((len(widths), widths.max()), dtype=int)
    tile_at[down, across] = np.arange(len(tiles))
    (tile_row, row_within), (tile_column, column_within) = (
        np.divmod(np.argsort(left), _LEFT),
        np.divmod(np.argsort(right), _RIGHT),
    )

    def place(lower: np.ndarray | int, upper: np.ndarray) -> np.ndarray:
        tile = tile_at[tile_row[lower], tile_column[upper]]
        return (tile * _LEFT + row_within[lower]) * _RIGHT + column_within[upper]

    digits = (n + 1) ** np.arange(degree)
    codes = factors @ digits
    by_code = np.argsort(codes, kind="stable")
    by_code = by_code[by_code != target]
    places = np.zeros((terms + 1, terms + 1), dtype=np.uint32)
    for row in range(terms):
        merged = np.sort(np.hstack([np.tile(factors[row], (terms - row, 1)), factors[row:terms]]), axis=1)
        halves = by_code[np.searchsorted(codes[by_code], merged.reshape(-1, 2, degree) @ digits)]
        places[row, row:terms] = place(*halves.T)
    places[:, target] = place(target, np.arange(terms + 1))
    return Moments(tiles.astype(np.uint32), places)


def _grouped(rows: np.ndarray, count: int) -> np.ndarray:
    """The last group is filled up with repeats, whose sums nothing reads."""
    return np.resize(rows, (-(-len(rows) // count), count))


@kernel(allocates=False, inline=True)
def add_tiles(tiles: np.ndarray, work: Array, samples: int, moments: Array) -> None:
    """Add each tile's sums over the first `samples` columns of `work` to `moments`.

    The columns up to the next whole lanes are zeroed, which spares every tile a scalar loop over the remainder.
    """
    padded = -(-samples // LANES) * LANES
    for row in range(len(work)):
        for t in range(samples, padded):
            work[row, t] = 0.0
    for k in range(len(tiles)):
        a, b, c, d = tiles[k, 0], tiles[k, 1], tiles[k, 2], tiles[k, 3]
        p, q, r = tiles[k, 4], tiles[k, 5], tiles[k, 6]
        ap = aq = ar = bp = bq = br = cp = cq = cr = dp = dq = dr = 0.0
        for t in range(padded):
            x, y, z = work[p, t], work[q, t], work[r, t]
            w = work[a, t]
            ap, aq, ar = ap + w * x, aq + w * y, ar + w * z
            w = work[b, t]
            bp, bq, br = bp + w * x, bq + w * y, br + w * z
            w = work[c, t]
            cp, cq, cr = cp + w * x, cq + w * y, cr + w * z
            w = work[d, t]
            dp, dq, dr = dp + w * x, dq + w * y, dr + w * z
        sums = (ap, aq, ar, bp, bq, br, cp, cq, cr, dp, dq, dr)
        for i in range(len(sums)):
            moments[len(sums) * k + i] += sums[i]
