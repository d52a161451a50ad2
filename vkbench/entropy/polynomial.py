"""The cubic polynomial by which forward selection judges a set of variables."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..estimation.error_entropy import huber_weights
from ..systems.monomials import Monomials

# Products are limited to the variables chosen first, or the number of terms would grow as their cube.
IN_CUBIC_PRODUCTS, IN_QUADRATIC_PRODUCTS = 6, 16
VARIANCE_FLOOR = 1e-20
_RIDGE = 1e-12


class Polynomial(NamedTuple):
    """A least-squares fit with the first `terms` rows of `monomials`."""

    chosen: tuple[int, ...]
    terms: int
    errors: Array
    rank: int

    @property
    def variance(self) -> float:
        return max(float(self.errors @ self.errors) / len(self.errors), VARIANCE_FLOOR)

    @property
    def bic(self) -> float:
        n = len(self.errors)
        return n * np.log(self.variance) + self.rank * np.log(n)

    def table(self, z: Array) -> Array:
        return monomials(z[list(self.chosen)])[0][: self.terms]


def monomials(z: Array) -> tuple[Array, list[int]]:
    """One row a term: a constant, powers of each variable, products of two, the other products of three.

    Also returns where those last three groups end, which gives three nested models.
    """
    terms, ends = _terms(len(z))
    return terms.workspace(z)[: len(terms)], ends


@cache
def _terms(size: int) -> tuple[Monomials, list[int]]:
    pairs = list(combinations(range(min(size, IN_QUADRATIC_PRODUCTS)), 2))
    triples = combinations_with_replacement(range(min(size, IN_CUBIC_PRODUCTS)), 3)
    powers = [(i,) * degree for i in range(size) for degree in (1, 2, 3)]
    terms = [(), *powers, *pairs, *(term for term in triples if term[0] != term[2])]
    return Monomials(terms, size), sorted({1 + len(powers), 1 + len(powers) + len(pairs), len(terms)})


def best_polynomial(z: Array, y: Array, chosen: tuple[int, ...]) -> Polynomial:
    """The nested model in the chosen rows of `z` that has the lowest BIC. `y` has variance 1."""
    n = len(y)
    table, ends = monomials(z[list(chosen)])
    ends = [end for end in ends if end <= n // 3] or ends[:1]
    gram, fits = table[: ends[-1]] @ table[: ends[-1]].T, []
    for end in ends:
        factor, rank = _factor(gram[:end, :end])
        fits.append(Polynomial(chosen, end, _errors(table[:end], factor, y), rank))
    return min(fits, key=lambda fit: fit.bic)


def extensions(table: Array, fit: Polynomial, blocks: Iterable[Array]) -> Iterator[Polynomial]:
    """The fit with the terms in `table`; then that fit with each block of further terms in turn."""
    factor, rank = _factor(table @ table.T)
    base = fit._replace(errors=_errors(table, factor, fit.errors), rank=rank)
    yield base
    for block in blocks:
        new = block - factor.solve(table @ block.T).T @ table
        new_factor, added = _factor(new @ new.T, np.einsum("ij,ij->i", block, block))
        yield base._replace(errors=_errors(new, new_factor, base.errors), rank=base.rank + added)


def partial_gains(z: Array, fit: Polynomial) -> Array:
    """For each variable, the fall in squared error from adding it, or its square, to the fit."""
    table = fit.table(z)
    factor, _ = _factor(table @ table.T)
    gains = []
    for power in (z, z * z):
        energy = np.einsum("ij,ij->i", power, power)
        explained = (factor.whitened(table @ power.T) ** 2).sum(axis=0)
        gains.append((power @ fit.errors) ** 2 / (np.abs(energy - explained) + 1e-9 * energy + 1e-300))
    return np.maximum(*gains)


def huber_coefficients(table: Array, y: Array, errors: Array) -> Array:
    """Refit, from the least-squares `errors`, so that outliers have little pull."""
    for _ in range(8):
        root = np.sqrt(huber_weights(errors))
        weighted = table * root
        coefficients = _factor(weighted @ weighted.T)[0].solve(weighted @ (y * root))
        errors = y - coefficients @ table
    return coefficients


def _factor(gram: Array, energy: Array | None = None) -> tuple[Cholesky, int]:
    """The factor, and how many terms add something to those before them, beside the `energy` that each first had."""
    energy = gram.diagonal() if energy is None else energy
    ridged = gram + np.diag(_RIDGE * np.where(energy > 0, energy, 1.0))
    factor = Cholesky(ridged)
    return factor, int(
        np.count_nonzero((factor.pivots * ridged.diagonal() > 1e3 * _RIDGE * energy) & (energy > 0))
    )


def _errors(table: Array, factor: Cholesky, y: Array) -> Array:
    for _ in range(2):  # the second pass removes what the ridge and rounding left
        y = y - factor.solve(table @ y) @ table
    return y
