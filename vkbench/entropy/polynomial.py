"""The cubic polynomial by which forward selection judges a set of variables."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..estimation.error_entropy import huber_weights
from ..systems.monomials import Monomials
from .products import ONE, Products

# Products are limited to the variables chosen first, or the number of terms would grow as their cube.
IN_CUBIC_PRODUCTS, IN_QUADRATIC_PRODUCTS = 6, 16
VARIANCE_FLOOR = 1e-20
_RIDGE = 1e-12
_RESOLVED = (
    1e-6  # the ridge's share of the squared error, below which it moves no BIC by more than hundredths
)
_LEAST_KEPT = (
    0.01  # of a term's energy: subtracting more than the rest would leave rounding as large as the ridge
)


class Polynomial(NamedTuple):
    """A least-squares fit with the first `terms` of its variables' terms."""

    chosen: tuple[int, ...]
    terms: int
    errors: Array
    rank: int

    @property
    def variance(self) -> float:
        return max(float(self.errors @ self.errors) / len(self.errors), VARIANCE_FLOOR)

    @property
    def bic(self) -> float:
        return _bic(self.variance, self.rank, len(self.errors))

    def table(self, z: Array) -> Array:
        return _terms(len(self.chosen)).monomials.workspace(z[list(self.chosen)])[: self.terms]


class _Terms(NamedTuple):
    """A constant, powers of each variable, products of two, and the other products of three."""

    monomials: Monomials
    factors: np.ndarray  # of each term, padded to three
    ends: list[int]  # of those last three groups, which gives three nested models


@cache
def _terms(size: int) -> _Terms:
    pairs = list(combinations(range(min(size, IN_QUADRATIC_PRODUCTS)), 2))
    triples = combinations_with_replacement(range(min(size, IN_CUBIC_PRODUCTS)), 3)
    powers = [(i,) * degree for i in range(size) for degree in (1, 2, 3)]
    terms = [(), *powers, *pairs, *(term for term in triples if term[0] != term[2])]
    return _Terms(
        Monomials(terms, size),
        np.array([(*term, ONE, ONE, ONE)[:3] for term in terms]),
        sorted({1 + len(powers), 1 + len(powers) + len(pairs), len(terms)}),
    )


def best_polynomial(products: Products, chosen: tuple[int, ...]) -> Polynomial:
    """The nested model in the chosen variables that has the lowest BIC. The output has variance 1."""
    y, n, (_, factors, ends) = products.y, len(products.y), _terms(len(chosen))
    ends = [end for end in ends if end <= n // 3] or ends[:1]
    places = products.places(np.array([*chosen, ONE])[factors[: ends[-1]]])
    gram, with_y = products.normal_equations(places)
    factor, is_new = _factor(gram)
    coefficients, ranks = factor.solve(with_y), np.cumsum(is_new).tolist()
    left = y @ y - np.cumsum(factor.whitened(with_y) ** 2)  # the squared error with each number of terms
    if _RIDGE * (gram.diagonal() @ coefficients**2) < _RESOLVED * left[-1]:
        end = min(ends, key=lambda end: _bic(left[end - 1] / n, ranks[end - 1], n))
        if end < len(gram):
            coefficients = _factor(gram[:end, :end])[0].solve(with_y[:end])
        return Polynomial(chosen, end, y - products.combined(places[:end], coefficients), ranks[end - 1])
    # The fit is so nearly exact, or its terms so nearly dependent, that only the samples can tell its error.
    table, fits = products.table(places), []
    for end in ends:
        factor, is_new = _factor(gram[:end, :end])
        fits.append(Polynomial(chosen, end, _errors(table[:end], factor, y), int(is_new.sum())))
    return min(fits, key=lambda fit: fit.bic)


def extensions(table: Array, fit: Polynomial, blocks: Iterable[Array]) -> Iterator[Polynomial]:
    """The fit with the terms in `table`; then that fit with each block of further terms in turn."""
    factor, is_new = _factor(table @ table.T)
    base = fit._replace(errors=_errors(table, factor, fit.errors), rank=int(is_new.sum()))
    yield base
    for block in blocks:
        new = block - factor.solve(table @ block.T).T @ table
        gram, energy = new @ new.T, np.einsum("ij,ij->i", block, block)
        new_factor, is_new = _factor(gram, energy / (gram.diagonal() + 1e-30 * energy + 1e-300))
        yield base._replace(errors=_errors(new, new_factor, base.errors), rank=base.rank + int(is_new.sum()))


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
    gram = table @ table.T
    for _ in range(8):
        weights = huber_weights(errors)
        coefficients = _factor(_weighted_gram(table, gram, weights))[0].solve(table @ (y * weights))
        errors = y - coefficients @ table
    return coefficients


def _weighted_gram(table: Array, gram: Array, weights: Array) -> Array:
    """Most weights are 1, so it is quicker to take from the unweighted `gram` what the other samples lose."""
    lighter = np.flatnonzero(weights < 1)
    lost = table.take(lighter, axis=1)
    lost *= np.sqrt(1 - weights[lighter])
    kept = gram - lost @ lost.T
    if (kept.diagonal() >= _LEAST_KEPT * gram.diagonal()).all():
        return kept
    weighted = table * np.sqrt(weights)
    return weighted @ weighted.T


def _bic(variance: float, rank: int, samples: int) -> float:
    return samples * math.log(variance) + rank * math.log(samples)


def _factor(gram: Array, shrinkage: Array | float = 1.0) -> tuple[Cholesky, np.ndarray]:
    """The factor, and which terms add something to those before them.

    Both are judged beside the energy that each term first had, which is `shrinkage` times what it has in `gram`.
    """
    factor = Cholesky(gram, _RIDGE * shrinkage)
    return factor, factor.pivots > 1e3 * _RIDGE * shrinkage


def _errors(table: Array, factor: Cholesky, y: Array) -> Array:
    for _ in range(2):  # the second pass removes what the ridge and rounding left
        y = y - factor.solve(table @ y) @ table
    return y
