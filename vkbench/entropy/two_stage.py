"""The paper's two stages for a function of your own: choose its variables, then fit its parameters."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, one_of, real_array, signal, whole_number
from ..data import Data, one_output
from ..estimation.error_entropy import error_centre
from .candidates import Candidates, Variable, variable_name
from .minimax import confounded, minimum_entropy, minimum_variance
from .renyi import worst_case_entropy
from .rule import ETA_MAX, MU_MIN
from .selection import Selection

Psi = Callable[[Array, Mapping[Variable, Array]], ArrayLike]

MAX_PARAMETERS = 200


class IdentifiabilityWarning(UserWarning):
    """Some parameters cannot be told apart, so their separate values mean nothing."""


@dataclass(frozen=True, repr=False, eq=False)
class FunctionFit:
    """The model y(t) = psi(theta, Z(t)) + intercept.

    `constants` gives the value that replaces each excluded variable. `confounded` names the groups of
    parameters that cannot be told apart, and `rank` counts the quantities that the data does determine.
    `errors` are the training errors, one step ahead.
    """

    psi: Psi
    theta: Array
    intercept: float
    variables: list[Variable]
    constants: dict[Variable, float]
    confounded: list[list[str]]
    rank: int
    errors: Array
    loss: str
    data: Data
    selection: Selection | None

    @property
    def worst_case_entropy(self) -> float:
        """The minimax criterion (12) on the training data, in nats."""
        variance = float(self.errors.var())
        return worst_case_entropy(variance) if variance else -np.inf

    def predict(self, data: Data) -> Array:
        """The output one step ahead, for each sample of `data`; NaN where the history is incomplete.

        Parameters
        ----------
        data : Data

        Returns
        -------
        array, (samples,)

        Examples
        --------
        >>> data = vk.entropy.two_of_eight(300)
        >>> def psi(theta, z):
        ...     return theta @ [z["y", 1], z["y", 2], z["u2", 1], z["u6", 2] ** 2]
        >>> fit = vk.entropy.fit_function(data, psi, start=[0, 0, 0, 0])
        >>> fit.predict(vk.entropy.two_of_eight(100, seed=1)).shape
        (100,)
        """
        data = one_output(data, None, "predict")
        for name, _ in self.variables:
            one_of("signal", name, (*data.input_names, data.output_name))
        lagged = Candidates(data, self.variables)
        z = {variable: lagged.column(variable, lagged.rows) for variable in self.variables}
        predictions = np.full(len(data), np.nan)
        predictions[lagged.rows] = self.intercept + _evaluate(
            self.psi, self.theta, z, self.constants, len(lagged.rows)
        )
        return predictions

    def __repr__(self) -> str:
        criterion = "Minimax" if self.loss == "squares" else "Minimum error entropy"
        constants = ", ".join(f"{variable_name(key)} = {value:.4g}" for key, value in self.constants.items())
        theta = ", ".join(f"{value:.5g}" for value in self.theta)
        return "\n".join([
            f"{criterion} fit to {self.data.label}",
            f"Variables kept: {', '.join(map(variable_name, self.variables)) or 'none'}",
            f"Replaced by constants: {constants or 'none'}",
            f"theta = [{theta}], intercept = {self.intercept:.5g}",
            f"Training RMSE, one step: {np.sqrt(np.mean(self.errors**2)):.4g}",
            *map(_describe, self.confounded),
        ])  # fmt: skip


def fit_function(
    data: Data,
    psi: Psi,
    start: ArrayLike,
    *,
    loss: str = "squares",
    select: str | None = "forward",
    mu_min: float = MU_MIN,
    eta_max: float = ETA_MAX,
) -> FunctionFit:
    """Fit y(t) = psi(theta, Z(t)) + intercept, after replacing the variables that do not matter by constants.

    Parameters
    ----------
    data : Data
        With one output.
    psi : callable
        ``psi(theta, z)`` gives one prediction a sample. ``z["u", 2]`` is the array of u(t-2), and
        ``z["y", 1]`` that of y(t-1). The variables that it reads are the candidates.
    start : array
        The first guess of theta. The fit is local, so a nonlinear psi needs a sensible one.
    loss : {"squares", "entropy"}
        "squares" is the paper's minimax fit, with matched means. "entropy" is minimum error entropy,
        for data with outliers.
    select : {"forward", "paper", None}
        How to choose among the variables, as in `select_inputs`; None keeps them all.
    mu_min, eta_max : float
        The thresholds of the paper's rule.

    Returns
    -------
    FunctionFit
        With `theta`, `intercept`, the `constants` that replace excluded variables, and `predict(data)`.

    Warns
    -----
    IdentifiabilityWarning
        If some of theta cannot be told apart from other parameters.

    Examples
    --------
    >>> data = vk.entropy.two_of_eight(300)
    >>> def psi(theta, z):
    ...     return theta @ [z["y", 1], z["y", 2], z["u2", 1], z["u6", 2] ** 2]
    >>> fit = vk.entropy.fit_function(data, psi, start=[0, 0, 0, 0])
    >>> fit.theta.round(1)
    array([ 1.2, -0.5,  0.4,  0.3])
    """
    one_of("loss", loss, ("squares", "entropy"))
    theta = signal("start", np.atleast_1d(real_array("start", start)))
    count = whole_number("the number of parameters", len(theta), 1, MAX_PARAMETERS)
    lagged = Candidates(one_output(data, None, "fit_function"), _variables_read(psi, theta, data))
    rows = lagged.require_rows(count + len(lagged.variables) + 2)
    selection = None if select is None else Selection(lagged, select, mu_min, eta_max)
    kept = lagged.variables if selection is None else selection.selected
    dropped = [variable for variable in lagged.variables if variable not in kept]

    # The constants are fitted too, each from the median of the variable that it replaces.
    medians = [np.median(lagged.column(variable, rows)) for variable in dropped]
    spreads = [np.ptp(np.quantile(lagged.column(variable, rows), [0.25, 0.75])) for variable in dropped]
    scale = np.abs(np.append(theta, spreads))
    scale[scale == 0] = 1.0
    lagged = Candidates(data, kept)
    rows = lagged.complete(lagged.rows)
    z, y = {variable: lagged.column(variable, rows) for variable in kept}, lagged.y[rows]

    def unpacked(x: Array) -> tuple[Array, dict[Variable, float]]:
        values = x * scale
        return values[:count], dict(zip(dropped, values[count:].tolist(), strict=True))

    def function(x: Array) -> Array:
        parameters, constants = unpacked(x)
        return _evaluate(psi, parameters, z, constants, len(y))

    x = np.append(theta, medians) / scale
    if not np.isfinite(function(x)).all():
        raise ValueError("psi is not finite at the start. Choose a start inside its domain.")
    x = (minimum_variance if loss == "squares" else minimum_entropy)(function, x, y)
    errors = y - function(x)
    intercept = float(np.mean(errors) if loss == "squares" else error_centre(errors))

    rank, groups = confounded(function, x)
    names = [*(f"theta[{k}]" for k in range(count)), *map(variable_name, dropped), "intercept"]
    named = [[names[member] for member in group] for group in groups]
    if concerning := [_describe(named[at]) for at, group in enumerate(groups) if group[0] < count]:
        warnings.warn(" ".join(concerning), IdentifiabilityWarning, stacklevel=2)
    theta, constants = unpacked(x)
    return FunctionFit(
        psi, theta, intercept, kept, constants, named, rank, errors - intercept, loss, data, selection
    )


def _describe(group: list[str]) -> str:
    if len(group) == 1:
        return f"{group[0]} has no effect on the output."
    return f"{', '.join(group[:-1])} and {group[-1]} cannot be told apart: only their joint effect is known."


def _evaluate(
    psi: Psi, theta: Array, z: dict[Variable, Array], constants: dict[Variable, float], n: int
) -> Array:
    # Copies, so that a psi that works in place spoils nothing.
    variables = {key: values.copy() for key, values in z.items()}
    variables.update({key: np.full(n, value) for key, value in constants.items()})
    with np.errstate(all="ignore"):
        predictions = np.asarray(psi(theta.copy(), variables))
    if predictions.shape != (n,) or predictions.dtype.kind not in "fiub":
        raise ValueError(
            f"psi must return one real number for each of the {n} samples, "
            f"not {predictions.dtype} of shape {predictions.shape}."
        )
    return predictions.astype(float, copy=False)


def _variables_read(psi: Psi, theta: Array, data: Data) -> list[Variable]:
    """Call psi once, on stand-in values, and note what it asks for."""

    class Recorder(dict[Variable, Array]):
        def __missing__(self, key: Variable) -> Array:
            if not isinstance(key, tuple) or len(key) != 2:
                raise ValueError(
                    f"Index z with a name and a lag, as in z[{data.input_names[0]!r}, 1], not {key!r}."
                )
            name = one_of("signal", key[0], (*data.input_names, data.output_name))
            lag = whole_number(f"the lag of {name}", key[1], int(name == data.output_name), limits.MAX_DELAY)
            return self.setdefault((name, lag), np.ones(2))

    if not callable(psi):
        raise ValueError(f"psi must be a function psi(theta, z), not {type(psi).__name__}.")
    asked = Recorder()
    try:
        with np.errstate(all="ignore"):
            psi(theta.copy(), asked)
    except IndexError as error:
        raise ValueError(f"psi failed with the {len(theta)} parameters in start: {error}.") from error
    if not asked:
        raise ValueError(f"psi reads no variable. Use z[{data.input_names[0]!r}, 1] and the like.")
    return sorted(asked)
