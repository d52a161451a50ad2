"""The Kautz pole problem: a model's error as a function of (b, c). Surfaces and searches both evaluate it."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, one_of, real_array, whole_number
from ..compiled import one_blas_thread
from ..data import Data, one_output
from ..estimation.estimate import Estimate
from ..estimation.prior import Prior
from ..estimation.regression import Regression
from ..estimation.robust import minimum_entropy, without_spikes
from ..fitting import LOSSES, fit, regression_for
from ..marquardt import Point
from ..model import Model
from ..systems.bases import Basis, Kautz
from ..systems.cascade import section_matrix
from ..systems.channels import Bank
from ..systems.monomials import require_term_count, volterra_monomials
from ..systems.simulation import Simulation, Tangent
from ..systems.structure import PerInput, input_channels, per_input, require_degree

CRITERIA = ("validation", "mse")


class PoleProblem:
    """The error of a Volterra model on `size` Kautz functions, in the output's units squared.

    With `criterion="mse"` it is the plain model's training error; with "validation", the default model's
    free-run error on held-out blocks. All inputs share the moving poles, except those that `fixed` gives a
    basis of their own. With `loss="entropy"`, outliers are left out of the error.
    """

    def __init__(
        self,
        data: Data,
        size: int,
        degree: int = 2,
        criterion: str = "validation",
        *,
        delay: PerInput[int] = 0,
        feedthrough: PerInput[bool] = False,
        fixed: Mapping[str, Basis] | None = None,
        loss: str = "squares",
    ) -> None:
        self.data, self.degree = one_output(data, None, "A search for poles"), require_degree(degree)
        self.size = whole_number("size", size, 1, limits.MAX_BASIS_SIZE)
        self.criterion = one_of("criterion", criterion, CRITERIA)
        self.options: dict[str, Any] = {
            "delay": delay,
            "feedthrough": feedthrough,
            "loss": one_of("loss", loss, LOSSES),
        }
        self._fixed = per_input("fixed", fixed, data)
        self._moving = [column for column, basis in enumerate(self._fixed) if basis is None]
        if not self._moving:
            raise ValueError("`fixed` gives every input a basis, so no pole is left to move.")
        bank = Bank(input_channels(data, self.bases(0.0, 0.0), delay, feedthrough))
        require_term_count([len(bank.taps)] * self.degree)
        moves = [channel.source in self._moving for channel in bank.channels for _ in range(channel.size)]
        levels = tuple(level * moving for level, moving in zip(bank.levels, moves, strict=True))
        plain = criterion == "mse"
        monomials = volterra_monomials((tuple(range(len(levels))),) * self.degree, levels, not plain)
        self._regression = regression_for(data, list(bank.channels), monomials, plain)
        if loss == "entropy":
            counted = np.where(_outliers(self), np.nan, self._regression.experiment.y)
            self._regression = Regression(
                self._regression.experiment.with_output(counted), bank.channels, monomials, plain
            )
        self._sections = np.concatenate([np.arange(*bank.wiring[column, 1:3]) for column in self._moving])
        highest = [max((levels[v] for v in term), default=0) for term in monomials.terms]
        self._counts = np.searchsorted(highest, np.arange(1 if plain else size, size + 1), side="right")
        scale = float(self._regression.experiment.scaling.y_scale[0])
        if not 1e-153 < scale < 1e153:
            raise ValueError(
                f"The output is of the order of {scale:.0e}, so its squared error is not a floating-point "
                "number. Rescale it."
            )
        self._unit = scale**2

    def resized(self, size: int) -> PoleProblem:
        fixed = dict(zip(self.data.input_names, self._fixed, strict=True))
        return PoleProblem(self.data, size, self.degree, self.criterion, fixed=fixed, **self.options)

    def bases(self, b: float, c: float) -> list[Basis]:
        return [Kautz(b, c, self.size) if basis is None else basis for basis in self._fixed]

    def model(self, b: float, c: float) -> Model:
        """The model that the criterion measures: plain for "mse", the default one otherwise."""
        model = fit(self.data, self.bases(b, c), self.degree, plain=self.criterion == "mse", **self.options)
        return model.with_findings(method=f"{model.findings.method}, at poles found by search", searched=True)

    def cells(self, b: ArrayLike, c: ArrayLike, executor: Executor | None = None) -> tuple[Array, Array]:
        """Errors and condition estimates at the points (b[k], c[k]), a row each.

        "mse" has a column for every size from 1 up; "validation" has one, for the full size.
        """
        if executor is not None and not hasattr(executor, "map"):
            raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        b, c = stable("b", b), stable("c", c)
        if len(b) != len(c):
            raise ValueError(f"b and c must pair up, but have {len(b)} and {len(c)} values.")
        sections = np.array(section_matrix((b, c))).transpose(2, 0, 1)
        errors, conditions = self._regression.cells(self._sections, sections, self._counts, executor)
        return errors * self._unit, conditions

    def values(self, b: ArrayLike, c: ArrayLike, executor: Executor | None = None) -> Array:
        """The error at the points (b[k], c[k]). Many points at once share the cores."""
        return self.cells(b, c, executor)[0][:, -1]

    def point(self, b: float, c: float) -> Point:
        """The error at (b, c) with its Gauss-Newton equations in (b, c), the coefficients being projected out."""
        with one_blas_thread():
            regression, x = self._at(b, c), np.array([b, c], dtype=float)
            if self.criterion == "mse":
                equations = partial(self._projected, regression, regression.solve(), x)
                error = regression.error()
            else:
                strength, error = regression.tuned_strength()
                equations = partial(self._differenced, regression, strength, x)

        @cache
        def normal_equations() -> tuple[Array, Array]:
            with one_blas_thread():
                hessian, gradient = equations()
            return hessian * self._unit / regression.samples, gradient * self._unit / regression.samples

        return Point(x, error * self._unit, normal_equations)

    def _at(self, b: float, c: float) -> Regression:
        old = self._regression
        channels = [
            replace(own, basis=basis) for own, basis in zip(old.bank.channels, self.bases(b, c), strict=True)
        ]
        return Regression(old.experiment, channels, old.monomials, self.criterion == "mse")

    def _projected(self, regression: Regression, coefficients: Array, x: Array) -> tuple[Array, Array]:
        """Kaufman's form: the output's analytic derivatives, less the part that the coefficients can take up."""
        system, experiment = regression.system(coefficients), regression.experiment
        form, derivatives = system.form, []
        columns = np.full(len(form.values), -1)
        columns[form.sections[self._sections]], columns[form.sections[self._sections] + 1] = 0, 1
        for u, y, _ in experiment.records:
            rows = Simulation(form, np.zeros(form.state_size), Tangent(columns, 2)).rows(u, 0, len(u))[:, 0]
            rows[:, -1:] -= y
            derivatives.append(np.where(np.isnan(y), 0.0, rows))
        rows = np.concatenate(derivatives) / np.append(1 - x * x, 1.0)
        cross = np.sum([block[:-1] @ rows[samples, :2] for samples, _, block in regression.blocks()], axis=0)
        taken_up = regression.whitened(cross)
        return rows[:, :2].T @ rows[:, :2] - taken_up.T @ taken_up, rows[:, :2].T @ rows[:, 2]

    def _differenced(self, regression: Regression, strength: float, x: Array) -> tuple[Array, Array]:
        """Each fold's coefficients move with the poles too, so the held-out residuals are differenced."""
        residuals = regression.held_out_residuals(strength)
        steps = 1e-5 * (1 - x * x)
        moved = [self._at(*(x + step)) for step in np.diag(steps)]
        jacobian = (
            np.array([near.held_out_residuals(strength) - residuals for near in moved]) / steps[:, None]
        )
        return jacobian @ jacobian.T, jacobian @ residuals


def _outliers(problem: PoleProblem) -> np.ndarray:
    """Which outputs the entropy fit of a small model rejects, its poles free and started from a coarse grid."""
    options = {**problem.options, "loss": "squares"}
    fixed = dict(zip(problem.data.input_names, problem._fixed, strict=True))
    pilot = PoleProblem(problem.data, min(problem.size, 6), min(problem.degree, 3), fixed=fixed, **options)
    whole, old = pilot._regression.experiment, pilot._regression
    pilot._regression = Regression(without_spikes(whole), old.bank.channels, old.monomials, plain=False)
    b, c = (
        grid.ravel()
        for grid in np.meshgrid(np.tanh(np.linspace(-1, 4, 11)), -np.tanh(np.linspace(0, 2.5, 7)))
    )
    best = int(pilot.values(b, c).argmin())
    with one_blas_thread():
        regression = pilot._at(b[best], c[best])
        penalties = regression.penalties(regression.tuned_strength()[0])
        start = Estimate.guessed(regression.system(regression.solve(penalties)), whole, Prior(penalties))
        return np.isnan(minimum_entropy(start, ("poles", "states", "coefficients")).experiment.y)


def stable(name: str, values: ArrayLike) -> Array:
    """Values of b or c as a 1-D array, all inside (-1, 1)."""
    array = np.atleast_1d(real_array(name, values))
    if array.ndim != 1 or not len(array):
        raise ValueError(f"{name} must be a non-empty list of values, not of shape {array.shape}.")
    if (outside := np.abs(array) >= 1).any():
        raise ValueError(
            f"{name} = {array[outside][0]:g} makes the basis unstable: it must lie strictly between -1 and 1."
        )
    return array
