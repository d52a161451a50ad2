"""`surface`: the error over a grid of Kautz parameters."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, no_unknown_options, whole_number
from ..data import Data
from ..estimation.regression import ILL_CONDITIONED
from ..systems.bases import Basis, Kautz
from ..systems.structure import PerInput
from .pole_problem import PoleProblem, stable

_DEFAULT_AXIS = (np.arange(32) + 0.5) / 32


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """Errors over the grid `b` × `c`. Every array has shape (len(c), len(b))."""

    problem: PoleProblem
    b: Array
    c: Array
    errors: Array  # with a last axis for the sizes that one factorisation gave, ending at `size`
    conditions: Array

    @property
    def size(self) -> int:
        return self.problem.size

    @property
    def criterion(self) -> str:
        return self.problem.criterion

    @property
    def values(self) -> Array:
        """The mean squared error, finite everywhere."""
        return self.errors[..., -1]

    @property
    def ill_conditioned(self) -> np.ndarray:
        """True where the regressors are so nearly dependent that the value is only approximate."""
        return self.conditions[..., -1] > ILL_CONDITIONED

    @property
    def best(self) -> Kautz:
        """The basis at the lowest cell."""
        row, column = np.unravel_index(self.values.argmin(), self.values.shape)
        return Kautz(float(self.b[column]), float(self.c[row]), self.size)

    def at(self, size: int) -> Surface:
        """The surface for a smaller basis.

        For "mse" it is already known. For "validation" each size tunes its own prior, so it is computed now.
        """
        if whole_number("size", size, 1) > self.size:
            raise ValueError(f"This surface has sizes up to {self.size}, not {size}.")
        problem, kept = self.problem.resized(size), self.errors.shape[-1] - (self.size - size)
        if kept < 1:
            return surface_of(problem, self.b, self.c)
        return Surface(problem, self.b, self.c, self.errors[..., :kept], self.conditions[..., :kept])

    def __repr__(self) -> str:
        kind = "training MSE of the plain model" if self.criterion == "mse" else "held-out free-run MSE"
        lowest = f"lowest {self.values.min():.4g} at {self.best}"
        return f"<Surface of the {kind}, {len(self.b)} b × {len(self.c)} c; {lowest}>"


def surface(
    data: Data,
    size: int,
    degree: int = 2,
    b: ArrayLike | None = None,
    c: ArrayLike | None = None,
    criterion: str = "validation",
    *,
    delay: PerInput[int] = 0,
    feedthrough: PerInput[bool] = False,
    fixed: Mapping[str, Basis] | None = None,
    executor: Executor | None = None,
    **unknown: Any,
) -> Surface:
    """The error of a Volterra-Kautz model at every pair of `b` and `c`.

    Parameters
    ----------
    b, c : values in (-1, 1), optional
        By default 32 of each, over -1 < b < 1 and -1 < c < 0.
    criterion : "validation" or "mse"
        The default model's free-run error on held-out blocks, or the plain model's training error.
    delay, feedthrough
        As in `fit`.
    fixed : dict from input name to basis, optional
        Inputs that keep a basis of their own while the others' poles move.
    executor : concurrent.futures.Executor, optional
        Where the cells are computed; by default on a thread for each core.
    """
    no_unknown_options(unknown, list(signature(surface).parameters)[:-1])
    b, c = 2 * _DEFAULT_AXIS - 1 if b is None else b, _DEFAULT_AXIS - 1 if c is None else c
    problem = PoleProblem(data, size, degree, criterion, delay=delay, feedthrough=feedthrough, fixed=fixed)
    return surface_of(problem, b, c, executor)


def surface_of(problem: PoleProblem, b: ArrayLike, c: ArrayLike, executor: Executor | None = None) -> Surface:
    whole_number("the number of grid points", np.size(b) * np.size(c), 0, limits.MAX_GRID_POINTS)
    b, c = stable("b", b), stable("c", c)
    if problem.criterion == "mse":  # every smaller size is kept too
        whole_number("grid points × size", len(b) * len(c) * problem.size, 0, 20 * limits.MAX_GRID_POINTS)
    errors, conditions = problem.cells(np.tile(b, len(c)), np.repeat(c, len(b)), executor)
    return Surface(problem, b, c, errors.reshape(len(c), len(b), -1), conditions.reshape(len(c), len(b), -1))
