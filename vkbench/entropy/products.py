"""The products of variables that recent fits used, kept with their Gram matrix.

Forward selection fits many polynomials that differ by one variable, so most terms of each were formed for the last.
"""

import numpy as np

from ..checks import Array

ONE = -1  # the factor that pads a product of fewer than three variables
_SPARE = 32  # products kept beyond a fit's own: about as many as one variable brings
_FIRST_ROOM = 256  # enough for a dozen variables; rows that are never written take no memory


class Products:
    """Products of up to three rows of `z`, to be regressed on `y`. The least recently used give way to new ones."""

    def __init__(self, z: Array, y: Array) -> None:
        self.y = y
        self._factors = np.vstack([z, np.ones(len(y))])
        self._places: dict[int, int] = {}  # by a product's code, in the order of their last use
        self._rows, self._gram, self._with_y = np.empty((0, len(y))), np.empty((0, 0)), np.empty(0)

    def places(self, factors: np.ndarray) -> np.ndarray:
        """Where the product of each row of `factors` is kept, until the next call."""
        codes = (np.sort(factors) @ len(self._factors) ** np.arange(3)).tolist()
        kept = self._places
        found = [kept.pop(code, -1) for code in codes]
        new = [at for at, place in enumerate(found) if place < 0]
        used = len(kept) + len(codes) - len(new)
        for at in new:
            if len(kept) > _SPARE:
                found[at] = kept.pop(next(iter(kept)))
            else:
                found[at], used = used, used + 1
        kept.update(zip(codes, found, strict=True))
        places = np.array(found)
        if new:
            self._form(factors[new], places[new])
        return places

    def normal_equations(self, places: np.ndarray) -> tuple[Array, Array]:
        return self._gram.take(places, axis=0).take(places, axis=1), self._with_y[places]

    def table(self, places: np.ndarray) -> Array:
        return self._rows[places]

    def combined(self, places: np.ndarray, coefficients: Array) -> Array:
        """`coefficients @ table(places)`, without copying the table."""
        weights = np.bincount(places, coefficients)
        return weights @ self._rows[: len(weights)]

    def _form(self, factors: np.ndarray, places: np.ndarray) -> None:
        used = len(self._places)
        if used > len(self._rows):
            self._make_room(max(2 * used, _FIRST_ROOM))
        rows = self._factors[factors[:, 0]]
        for row, (_, second, third) in zip(rows, factors.tolist(), strict=True):
            for factor in (second, third):
                if factor != ONE:
                    row *= self._factors[factor]
        self._rows[places], self._with_y[places] = rows, rows @ self.y
        products = rows @ self._rows[:used].T
        self._gram[places, :used], self._gram[:used, places] = products, products.T

    def _make_room(self, count: int) -> None:
        old = len(self._rows)
        rows, gram, with_y = np.empty((count, len(self.y))), np.empty((count, count)), np.empty(count)
        rows[:old], gram[:old, :old], with_y[:old] = self._rows, self._gram, self._with_y
        self._rows, self._gram, self._with_y = rows, gram, with_y
