"""The distinct moments behind a Gram matrix of monomials.

Pad every term with ones to the full degree M. An entry of the Gram matrix is then the sum over time of a product
of 2M factors, and entries with the same factors are equal. Sorted, those factors split into a lower and an upper
half, each a term. So it is enough to multiply each term by the terms whose lowest factor is at least its highest.
With one copy of the terms sorted by highest factor and one by lowest, those pairs are a few rectangles: about half
the work of the whole matrix at degree 2, and a third or less at degree 3.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..systems.monomials import Monomials, term_count

_FEWEST_TERMS = 120  # below this the rectangles are too thin for BLAS to gain anything


class Moments(NamedTuple):
    """How to form the moments, and where each Gram entry finds its own. No rectangles: form the matrix whole."""

    steps: np.ndarray  # the monomials' steps, and more that copy the terms and the target in the second order
    rows: int  # of the workspace
    rectangles: (
        np.ndarray
    )  # first row and count of the left terms, the same of the right, offset among the moments
    size: int
    places: np.ndarray  # (terms + 1, terms + 1), the upper triangle


@lru_cache(maxsize=8)
def moments_for(monomials: Monomials) -> Moments:
    terms, n, degree, levels = len(monomials), monomials.n_variables, monomials.degree, monomials.levels
    has_every_product = np.count_nonzero(monomials.degrees) == term_count([n] * degree)
    if terms < _FEWEST_TERMS or degree < 2 or not has_every_product or len(set(levels)) < 2:
        return Moments(
            monomials.unclipped_steps, monomials.rows, np.empty((0, 5), int), 0, np.empty((0, 0), np.uint32)
        )
    # Factors are numbered from 1 by level; 0 is the padding.
    number = np.argsort(np.argsort(levels, kind="stable")) + 1
    level = np.append(-1, np.sort(levels))
    factors = np.array([[0] * (degree - len(term)) + sorted(number[list(term)]) for term in monomials.terms])
    second = np.argsort(factors[:, 0], kind="stable")
    highest, lowest = level[factors[:, -1]], level[factors[second, 0]]

    # The first rectangle takes the target and the row of ones, which follow the terms, against everything.
    rectangles, size = [(terms, 2, monomials.rows, terms + 1, 0)], 2 * (terms + 1)
    row_start = np.append(
        np.zeros(terms, dtype=int), terms + 1
    )  # plus a right term's place, gives the moment's
    cuts = np.unique(level[:: 4 if degree == 2 else 2])
    for low, high in zip(cuts, [*cuts[1:], level[-1] + 1], strict=True):
        (first, last), right = np.searchsorted(highest, [low, high]), int(np.searchsorted(lowest, low))
        if last > first:
            rectangles.append((first, last - first, monomials.rows + right, terms - right, size))
            row_start[first:last] = size + np.arange(last - first) * (terms - right) - right
            size += (last - first) * (terms - right)

    digits = (n + 1) ** np.arange(degree)
    codes = np.append(factors @ digits, 0)
    by_code = np.argsort(codes, kind="stable")
    place = np.append(np.argsort(second), 0)
    index = np.zeros((terms + 1, terms + 1), dtype=np.uint32)
    for row in range(terms):
        merged = np.sort(np.hstack([np.tile(factors[row], (terms - row, 1)), factors[row:]]), axis=1)
        lower, upper = by_code[np.searchsorted(codes[by_code], merged.reshape(-1, 2, degree) @ digits)].T
        index[row, row:terms] = row_start[lower] + place[upper]
    index[:, terms] = np.append(place[:terms], terms)
    copies = np.column_stack([monomials.rows + np.arange(terms + 1), np.append(second, terms)])
    copies = np.column_stack([copies, np.full(terms + 1, monomials.one_row)]).astype(np.uint32)
    steps = np.vstack([monomials.unclipped_steps, copies])
    return Moments(steps, monomials.rows + terms + 1, np.array(rectangles), int(size), index)
