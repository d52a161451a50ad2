"""`surface`: the error over a grid of one section's parameters."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, no_unknown_options, one_of, whole_number
from ..data import Data, one_output
from ..estimation.regression import ILL_CONDITIONED
from ..systems.bases import Basis, Kautz
from ..systems.structure import PerInput, require_basis, require_degree, require_flag
from .pole_problem import PoleProblem, stable
from .poles import BASES, Poles, kind_of, parameter_names
from .stepping import Search

_CELLS = (np.arange(32) + 0.5) / 32
_DEFAULT_AXES = {"b": 2 * _CELLS - 1, "c": _CELLS - 1, "pole": (np.arange(200) + 0.5) / 100 - 1}


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    """Errors over the grid `b` × `c`, in arrays of shape (len(c), len(b)); or along one real `pole`."""

    problem: PoleProblem
    axes: tuple[Array, ...]
    errors: Array  # with a last axis for the sizes that one factorisation gave, ending at `size`
    conditions: Array

    @property
    def b(self) -> Array:
        return self._axis("b")

    @property
    def c(self) -> Array:
        return self._axis("c")

    @property
    def pole(self) -> Array:
        return self._axis("pole")

    def _axis(self, name: str) -> Array:
        if name not in (names := parameter_names(self.axes)):
            raise AttributeError(f"This surface is over {' and '.join(names)}, and has no {name}.")
        return self.axes[names.index(name)]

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
    def best(self) -> Basis:
        """The basis that holds the moving section, at the lowest cell."""
        cell = np.unravel_index(self.values.argmin(), self.values.shape)[::-1]
        poles = self.problem.poles_at(*(axis[k] for axis, k in zip(self.axes, cell, strict=True)))
        return poles.bases[poles.owners[self.problem.section]]

    def at(self, size: int) -> Surface:
        """The surface for a smaller basis.

        For "mse" it is already known. For "validation" each size tunes its own prior, so it is computed now.

        Parameters
        ----------
        size : int
            At most this surface's.

        Returns
        -------
        Surface

        Examples
        --------
        >>> vk.surface(vk.plants.drive(), size=4, criterion="mse").at(2).size
        2
        """
        if whole_number("size", size, 1) > self.size:
            raise ValueError(f"This surface has sizes up to {self.size}, not {size}.")
        problem, kept = self.problem.resized(size), self.errors.shape[-1] - (self.size - size)
        if kept < 1:
            return surface_of(problem, self.axes)
        return Surface(problem, self.axes, self.errors[..., :kept], self.conditions[..., :kept])

    def __repr__(self) -> str:
        kind = "training MSE of the plain model" if self.criterion == "mse" else "held-out free-run MSE"
        named = zip(self.axes, parameter_names(self.axes), strict=True)
        shape = " × ".join(f"{len(axis)} {name}" for axis, name in named)
        return f"<Surface of the {kind}, {shape}; lowest {self.values.min():.4g} at {self.best}>"


def surface(
    data: Data,
    size: int,
    degree: int = 2,
    b: ArrayLike | None = None,
    c: ArrayLike | None = None,
    criterion: str = "validation",
    *,
    basis: str | Basis | Sequence[Basis] = "kautz",
    per_order: bool = False,
    section: int = 0,
    pole: ArrayLike | None = None,
    output: str | int | None = None,
    delay: PerInput[int] = 0,
    feedthrough: PerInput[bool] = False,
    fixed: Mapping[str, Basis] | None = None,
    executor: Executor | None = None,
    **unknown: Any,
) -> Surface:
    """The error of a Volterra model as one pair of poles moves over `b` and `c`, or one real pole along a line.

    Parameters
    ----------
    data : Data
    size, degree : int
        The number of basis functions and the degree of the Volterra series.
    b, c : values in (-1, 1), optional
        By default 32 of each, over -1 < b < 1 and -1 < c < 0.
    criterion : "validation" or "mse"
        The default model's free-run error on held-out blocks, or the plain model's training error.
    basis : "kautz", "laguerre", "gobf", a basis, or a list with a basis for each kernel order
        Of several sections one moves. The others stay as given or, for a name, where `vk.search` puts them.
    per_order : bool
        Give each kernel order poles of its own.
    section : int
        The section that moves, counted from 0 through the bases of all orders.
    pole : values in (-1, 1), optional
        In place of `b` and `c`, for a real pole. By default 200.
    output : str or int, optional
        Which output, of data that has several.
    delay, feedthrough
        As in `fit`.
    fixed : dict from input name to basis, optional
        Inputs that keep a basis of their own while the others' poles move.
    executor : concurrent.futures.Executor, optional
        Where the cells are computed; by default on a thread for each core.
    unknown
        Refused, with the nearest name.

    Returns
    -------
    Surface, with `values`, `b` and `c` or `pole`, `best`, `ill_conditioned` and `at(size)`.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> vk.surface(train, size=4).values.shape, vk.surface(train, size=4, basis="laguerre").values.shape
    ((32, 32), (200,))
    """
    no_unknown_options(unknown, list(signature(surface).parameters)[:-1])
    data = one_output(data, output, "A surface")
    options: dict[str, Any] = {"delay": delay, "feedthrough": feedthrough, "fixed": fixed}
    if not isinstance(basis, str):
        given = list(basis) if isinstance(basis, list | tuple) else [basis]
        count = require_degree(degree) if require_flag("per_order", per_order) or len(given) > 1 else 1
        kind = kind_of(require_basis("basis", given[0] if given else basis))
        poles = Poles.given(kind, size, count, given if len(given) > 1 else given[0])
    elif one_of("basis", basis, BASES) == "gobf" or require_flag("per_order", per_order):
        poles = (
            Search(data, size, degree, criterion=criterion, basis=basis, per_order=per_order, **options)
            .finish()
            .poles
        )
    else:
        poles = Poles.of(basis, size, [Kautz(0.0, 0.0, 2)])
    if whole_number("section", section) >= len(poles.sections):
        raise ValueError(
            f"There is no section {section}: the poles have {len(poles.sections)}, counted from 0."
        )
    problem = PoleProblem(data, size, degree, criterion, poles=poles, **options).along(poles, section)
    axes = {name: values for name, values in {"b": b, "c": c, "pole": pole}.items() if values is not None}
    names = parameter_names(poles.sections[section])
    if stray := [name for name in axes if name not in names]:
        raise ValueError(f"This section moves over {' and '.join(names)}, so {stray[0]} does not apply.")
    return surface_of(problem, [axes.get(name, _DEFAULT_AXES[name]) for name in names], executor)


def surface_of(
    problem: PoleProblem, values: Sequence[ArrayLike], executor: Executor | None = None
) -> Surface:
    count = whole_number(
        "the number of grid points", math.prod(map(np.size, values)), 0, limits.MAX_GRID_POINTS
    )
    axes = tuple(map(stable, parameter_names(values), values))
    if problem.criterion == "mse":  # every smaller size is kept too
        whole_number("grid points × size", count * problem.size, 0, 20 * limits.MAX_GRID_POINTS)
    mesh = np.meshgrid(*axes)
    errors, conditions = problem.cells(*(part.ravel() for part in mesh), executor=executor)
    return Surface(problem, axes, errors.reshape(*mesh[0].shape, -1), conditions.reshape(*mesh[0].shape, -1))
