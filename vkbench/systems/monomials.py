"""The one monomial table: which products a polynomial has, and the order in which to form them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement

import numpy as np

from .. import limits
from ..checks import Array
from ..compiled import kernel

Term = tuple[int, ...]  # the variables to multiply, ascending; () is the constant


class Monomials:
    """Products of `n_variables` variables, evaluated in a workspace of `rows` entries.

    The workspace holds the terms, one spare entry for the target, the number one, the variables,
    their clipped copies (which products of two or more use), and any partial products.
    `levels`, where given, rank the variables, and the terms are sorted by their highest level.
    """

    def __init__(self, terms: Iterable[Term], n_variables: int, levels: tuple[int, ...] = ()) -> None:
        self.terms, self.levels = tuple(terms), levels
        self.n_variables = n_variables
        self.degrees = np.array([len(term) for term in self.terms], dtype=int)
        self.degree = int(self.degrees.max(initial=0))
        self.one_row = len(self.terms) + 1
        self.variable_row = self.one_row + 1
        self.clipped_row = self.variable_row + n_variables
        self.steps, self.rows = self._plan()

    def __len__(self) -> int:
        return len(self.terms)

    def _plan(self) -> tuple[np.ndarray, int]:
        """Steps (row, left, right) that each set one entry to the product of two earlier ones."""
        steps = []
        rows = self.clipped_row + self.n_variables
        formed: dict[Term, int] = {(v,): self.clipped_row + v for v in range(self.n_variables)}
        for row in np.argsort(self.degrees, kind="stable").tolist():
            term = self.terms[row]
            if len(term) < 2:
                steps.append((row, self.variable_row + term[0] if term else self.one_row, self.one_row))
                continue
            for length in range(2, len(term) + 1):
                part = term[:length]
                if part not in formed:
                    formed[part], rows = (row, rows) if part == term else (rows, rows + 1)
                    steps.append((formed[part], formed[part[:-1]], formed[part[-1:]]))
        return np.array(steps, dtype=np.uint32).reshape(-1, 3), rows

    @cached_property
    def flat_steps(self) -> list[int]:
        return self.steps.ravel().tolist()

    @cached_property
    def unclipped_steps(self) -> np.ndarray:
        """`steps` for a workspace whose clipped copies are not filled in."""
        clipped = (self.steps >= self.clipped_row) & (self.steps < self.clipped_row + self.n_variables)
        return np.where(clipped, self.steps - np.uint32(self.n_variables), self.steps)

    @cached_property
    def multiplicities(self) -> Array:
        """How many orderings of its variables each term stands for: the multinomial coefficient."""
        return np.array(
            [
                math.factorial(len(term)) / math.prod(map(math.factorial, Counter(term).values()))
                for term in self.terms
            ]
        )

    @cached_property
    def exponents(self) -> Array:
        """The power of each variable in each term: shape (terms, variables)."""
        exponents = np.zeros((len(self), self.n_variables))
        for row, term in enumerate(self.terms):
            for variable in term:
                exponents[row, variable] += 1
        return exponents

    @cached_property
    def is_closed(self) -> bool:
        """Whether every factor of a term is a term too, so that shifting a variable keeps the span."""
        terms = {(), *self.terms}
        return all(term[:k] + term[k + 1 :] in terms for term in self.terms for k in range(len(term)))

    def workspace(self, variables: Array) -> Array:
        """The workspace for `variables` of shape (n_variables, samples); its first rows are the terms."""
        work = np.empty((self.rows, variables.shape[1]))
        work[self.one_row] = 1.0
        work[self.variable_row : self.clipped_row] = variables
        multiply(self.unclipped_steps, work, variables.shape[1])
        return work


@kernel(allocates=False)
def multiply(steps: np.ndarray, work: Array, samples: int) -> None:
    for step in range(len(steps)):
        row, left, right = steps[step, 0], steps[step, 1], steps[step, 2]
        for t in range(samples):
            work[row, t] = work[left, t] * work[right, t]


@kernel(allocates=False)
def multiply_back(steps: np.ndarray, work: Array, adjoint: Array) -> None:
    """Carry derivatives by the terms, in the first rows of `adjoint`, back to its rows for the variables."""
    for step in range(len(steps) - 1, -1, -1):
        row, left, right = steps[step, 0], steps[step, 1], steps[step, 2]
        for t in range(work.shape[1]):
            adjoint[left, t] += adjoint[row, t] * work[right, t]
        for t in range(work.shape[1]):
            adjoint[right, t] += adjoint[row, t] * work[left, t]


@lru_cache(maxsize=256)
def volterra_monomials(
    orders: tuple[tuple[int, ...], ...], levels: tuple[int, ...], constant: bool = True
) -> Monomials:
    """Every product of m variables from `orders[m - 1]`, for each kernel order m.

    Terms are sorted by the highest of their variables' `levels`, so that a smaller basis has a prefix of them.
    """
    require_term_count([len(variables) for variables in orders])
    terms: list[Term] = [()] if constant else []
    for order, variables in enumerate(orders, start=1):
        terms += combinations_with_replacement(variables, order)
    terms.sort(key=lambda term: max((levels[v] for v in term), default=-1))
    return Monomials(terms, len(levels), levels)


def all_monomials(n_variables: int, degree: int) -> Monomials:
    """The full polynomial with a constant, by rising degree."""
    return volterra_monomials((tuple(range(n_variables)),) * degree, (0,) * n_variables)


def term_count(sizes: Sequence[int]) -> int:
    """The number of terms, without the constant, when kernel order m has `sizes[m - 1]` functions."""
    return sum(math.comb(size + order - 1, order) for order, size in enumerate(sizes, start=1))


def require_term_count(sizes: Sequence[int]) -> None:
    if (count := term_count(sizes)) > limits.MAX_TERMS:
        raise ValueError(
            f"{max(sizes)} basis functions at degree {len(sizes)} make {count:,} terms, past the limit of "
            f"{limits.MAX_TERMS:,}. Reduce the size or the degree, or give the high orders fewer functions."
        )
