"""The pole problem: a model's error as a function of its poles. Surfaces and searches both evaluate it."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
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
from ..systems.channels import Bank, Channel
from ..systems.monomials import Monomials, require_term_count, volterra_monomials
from ..systems.simulation import Simulation, Tangent
from ..systems.structure import PerInput, input_channels, per_input, require_degree
from .poles import Poles

CRITERIA = ("validation", "mse")
_HELD = -1  # in place of a variable's number


class PoleProblem:
    """The error of a Volterra model on bases like those of `poles`, in the output's units squared.

    With `criterion="mse"` it is the plain model's training error; with "validation", the default model's
    free-run error on held-out blocks. All inputs share the poles, except those that `fixed` gives a
    basis of their own. With `loss="entropy"`, outliers are left out of the error.

    Its variables are all the parameters of `poles`, which by default are the b and c of a Kautz basis. `along`
    and `shared` give the same problem in fewer variables. `widths` counts them for each section that moves.
    """

    def __init__(
        self,
        data: Data,
        size: int,
        degree: int = 2,
        criterion: str = "validation",
        *,
        poles: Poles | None = None,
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
        self.poles = Poles((Kautz(0.0, 0.0, size),)) if poles is None else poles.resized(size)
        self.widths, self.section = [len(section) for section in self.poles.sections], 0
        self._variables = np.arange(sum(self.widths))  # the variable that sets each parameter
        self._fixed = dict(zip(data.input_names, per_input("fixed", fixed, data), strict=True))
        if all(basis is not None for basis in self._fixed.values()):
            raise ValueError("`fixed` gives every input a basis, so no pole is left to move.")
        channels, self._owners = self._channels()
        bank, plain = Bank(channels), criterion == "mse"
        monomials, levels = self._monomials(bank)
        self._regression = regression_for(data, channels, monomials, plain)
        if loss == "entropy":
            experiment = self._regression.experiment
            counted = experiment.with_output(np.where(_outliers(self), np.nan, experiment.y))
            self._regression = Regression(counted, channels, monomials, plain)
        # A row for each place in the bank's cascades that holds one of the poles' sections, and that section.
        self._places = np.array(
            [
                (first + place, self.poles.owners.index(owner) + section)
                for first, owner in zip(bank.wiring[:, 1], self._owners, strict=True)
                if owner is not None
                for place, section in enumerate(self.poles.bases[owner].order)
            ]
        )
        highest = [max((levels[v] for v in term), default=0) for term in monomials.terms]
        self._counts = np.searchsorted(highest, np.arange(1 if plain else size, size + 1), side="right")
        scale = float(self._regression.experiment.scaling.y_scale[0])
        if not 1e-153 < scale < 1e153:
            raise ValueError(
                f"The output is of the order of {scale:.0e}, so its squared error is not a floating-point "
                "number. Rescale it."
            )
        self._unit = scale**2

    def _bases(self, basis: Basis) -> list[Basis]:
        return [basis if own is None else own for own in self._fixed.values()]

    def _channels(self) -> tuple[list[Channel], list[int | None]]:
        """The channels, and for each the index of its basis among the poles', or None if it is fixed."""
        channels, owners = [], list[int | None]()
        for index, basis in enumerate(self.poles.bases):
            wired = input_channels(
                self.data, self._bases(basis), self.options["delay"], self.options["feedthrough"]
            )
            for channel, own in zip(wired, self._fixed.values(), strict=True):
                if own is None or not index:
                    channels.append(channel)
                    owners.append(index if own is None else None)
        return channels, owners

    def _monomials(self, bank: Bank) -> tuple[Monomials, tuple[int, ...]]:
        """The terms, and the size from which on each variable is there: 0 for those of a fixed basis."""
        owners = [owner for c, owner in zip(bank.channels, self._owners, strict=True) for _ in range(c.size)]
        levels = tuple(level * (owner is not None) for level, owner in zip(bank.levels, owners, strict=True))
        orders = tuple(
            tuple(v for v, owner in enumerate(owners) if owner in (None, order % len(self.poles.bases)))
            for order in range(self.degree)
        )
        self.n_functions = len(orders[0])
        require_term_count([self.n_functions] * self.degree)
        return volterra_monomials(orders, levels, self.criterion != "mse"), levels

    def resized(self, size: int) -> PoleProblem:
        return self._rebuilt(self.data, size)

    def on(self, data: Data) -> PoleProblem:
        return self._rebuilt(data, self.size)

    def _rebuilt(self, data: Data, size: int) -> PoleProblem:
        other = PoleProblem(
            data, size, self.degree, self.criterion, poles=self.poles, fixed=self._fixed, **self.options
        )
        other.widths, other.section, other._variables = self.widths, self.section, self._variables
        return other

    def along(self, poles: Poles, section: int) -> PoleProblem:
        """With one section moving, and the others held where `poles` has them."""
        return self._moving(poles, [section])

    def shared(self) -> PoleProblem:
        """With all the pairs of poles moving as one or, if there are no pairs, all the real poles."""
        widths = [len(section) for section in self.poles.sections]
        return self._moving(self.poles, [k for k, width in enumerate(widths) if width == max(widths)])

    def _moving(self, poles: Poles, sections: Sequence[int]) -> PoleProblem:
        other, columns = copy.copy(self), poles.columns
        other.poles, other.section, other.widths = poles, sections[0], [len(columns[sections[0]])]
        other._variables = np.full(len(poles.parameters), _HELD)
        for section in sections:
            other._variables[columns[section]] = range(other.widths[0])
        return other

    def all_parameters(self, x: Array) -> Array:
        """The poles' parameters for the variables along the last axis of `x`."""
        return np.where(self._variables == _HELD, self.poles.parameters, x[..., self._variables])

    def moving_parameters(self, poles: Poles) -> Array:
        """The inverse of `poles_at`."""
        variables, columns = np.unique(self._variables, return_index=True)
        return poles.parameters[columns[variables != _HELD]]

    def poles_at(self, *x: float) -> Poles:
        return self.poles.moved(self.all_parameters(np.array(x, dtype=float)))

    def model(self, *x: float) -> Model:
        """The model that the criterion measures: plain for "mse", the default one otherwise."""
        poles, plain = self.poles_at(*x), self.criterion == "mse"
        orders = {order: self._bases(basis) for order, basis in poles.orders.items()}
        model = fit(
            self.data, self._bases(poles.basis), self.degree, plain=plain, orders=orders, **self.options
        )
        return model.with_findings(method=f"{model.findings.method}, at poles found by search", searched=True)

    def cells(self, *x: ArrayLike, executor: Executor | None = None) -> tuple[Array, Array]:
        """Errors and condition estimates, a row for each point. Each of `x` has one variable's values.

        "mse" has a column for every size from 1 up; "validation" has one, for the full size.
        """
        if executor is not None and not hasattr(executor, "map"):
            raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}.")
        parameters = self.all_parameters(np.column_stack([stable("A parameter", values) for values in x])).T
        sections = np.array(
            [
                [
                    np.broadcast_arrays(*row, parameters[0])[:3]
                    for row in section_matrix(list(parameters[own]))
                ]
                for own in self.poles.columns
            ]
        ).transpose(3, 0, 1, 2)
        errors, conditions = self._regression.cells(self._places, sections, self._counts, executor)
        return errors * self._unit, conditions

    def values(self, *x: ArrayLike) -> Array:
        """The error at each point. Many points at once share the cores."""
        return self.cells(*x)[0][:, -1]

    def exact_value(self, *x: float) -> float:
        """The plain model's training error without the jitter, which is slow where the jitter matters."""
        with one_blas_thread():
            return self._at(*x).least_squares()[1] * self._unit

    def point(self, *at: float) -> Point:
        """The error with its Gauss-Newton equations in the variables, the coefficients being projected out."""
        with one_blas_thread():
            regression, x = self._at(*at), np.array(at, dtype=float)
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

    def _at(self, *x: float) -> Regression:
        old, bases = self._regression, self.poles_at(*x).bases
        channels = [
            channel if owner is None else replace(channel, basis=bases[owner])
            for channel, owner in zip(old.bank.channels, self._owners, strict=True)
        ]
        return Regression(old.experiment, channels, old.monomials, self.criterion == "mse")

    def _projected(self, regression: Regression, coefficients: Array, x: Array) -> tuple[Array, Array]:
        """Kaufman's form: the output's analytic derivatives, less the part that the coefficients can take up."""
        form, derivatives, own = regression.system(coefficients).form, [], self.poles.columns
        columns = np.full(len(form.values), _HELD)
        for place, section in self._places.tolist():
            end = int(form.sections[place]) + 2  # the form keeps a real pole as the c of a pair
            columns[end - len(own[section]) : end] = self._variables[own[section]]
        for u, y, _ in regression.experiment.records:
            rows = Simulation(form, np.zeros(form.state_size), Tangent(columns, len(x))).rows(u, 0, len(u))[
                :, 0
            ]
            rows[:, -1:] -= y
            derivatives.append(np.where(np.isnan(y), 0.0, rows))
        rows = np.concatenate(derivatives) / np.append(1 - x * x, 1.0)
        slopes, residuals = rows[:, :-1], rows[:, -1]
        cross = np.sum([block[:-1] @ slopes[samples] for samples, _, block in regression.blocks()], axis=0)
        taken_up = regression.whitened(cross)
        return slopes.T @ slopes - taken_up.T @ taken_up, slopes.T @ residuals

    def _differenced(self, regression: Regression, strength: float, x: Array) -> tuple[Array, Array]:
        """Each fold's coefficients move with the poles too, so the held-out residuals are differenced."""
        residuals = regression.held_out_residuals(strength)
        steps = 1e-5 * (1 - x * x)
        moved = (self._at(*(x + step)) for step in np.diag(steps))
        jacobian = (
            np.array([near.held_out_residuals(strength) - residuals for near in moved]) / steps[:, None]
        )
        return jacobian @ jacobian.T, jacobian @ residuals


def _outliers(problem: PoleProblem) -> np.ndarray:
    """Which outputs the entropy fit of a small model rejects, its poles free and started from a coarse grid."""
    options = {**problem.options, "loss": "squares"}
    pilot = PoleProblem(
        problem.data, min(problem.size, 6), min(problem.degree, 3), fixed=problem._fixed, **options
    )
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
