"""The one forward selection of a polynomial's terms, on the normal equations of a least-squares problem."""

from collections.abc import Callable, Iterator

import numpy as np

from ..checks import Array

_DEPENDENT = 1e-10  # a term with less than this share of its length left adds nothing new


def forward_selection(
    gram_row: Callable[[int], Array], lengths: Array, correlations: Array, present: int
) -> Iterator[tuple[int, float]]:
    """After the first `present` terms, each term in turn that explains most of what is left, with what it explains.

    `lengths` is the Gram matrix's diagonal, and `correlations` the terms' products with the target. It is a Cholesky
    factorisation with pivoting, so only the chosen terms' rows are ever formed.
    """
    left, factor = lengths.copy(), np.empty((0, len(lengths)))
    for step in range(len(lengths)):
        is_new = left > _DEPENDENT * lengths
        gains = np.where(is_new, correlations / np.sqrt(np.where(is_new, left, 1.0)), 0.0) ** 2
        best = step if step < present else int(gains.argmax())
        if step >= present:
            if not gains[best] > 0:
                return
            yield best, float(gains[best])
        if is_new[best]:
            row = (gram_row(best) - factor[:, best] @ factor) / np.sqrt(left[best])
            correlations = correlations - row * correlations[best] / np.sqrt(left[best])
            factor, left = np.vstack([factor, row]), left - row * row
