"""The Volterra series of a model about an operating point (u0, y0):

    y(t) = y0 + Σ h1(a) d(t-a) + ΣΣ h2(a, b) d(t-a) d(t-b) + ...,   d = u - u0.

The kernels are symmetric and per sample. With G the impulse responses of z, T the static map's Taylor
coefficients and w the output filter's impulse response, h2(a, b) = Σ w(s) G(a-s) T G(b-s)', and so on.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import Array, whole_number
from ..model import Model
from ..model.equilibrium import About
from ..systems.channels import Channel
from ..systems.monomials import Term
from ..systems.series import Series
from ..systems.state_space import StateSpace
from .integrators import integrator_words
from .operating_point import OperatingPoint
from .result import NotApplicable, Parts, Result, duration
from .subject import Input, Output, input_column, leader_lines, leader_mark

if TYPE_CHECKING:
    import plotly.graph_objects as go

MOST_LAGS, _MOST_MAP_LAGS = 100_000, 5000
MAP_POINTS = 100  # along each side of a drawn map
_MOST_CROSS_KERNELS = 2


def why_no_kernels(model: Model) -> str | None:
    """Of a one-output model's leader."""
    system = model.system
    if isinstance(system, StateSpace):
        causes = {
            "it has saturating units": bool(system.projection),
            "its output is limited": bool(system.limits[model.targets[0].votes[0].row]),
        }
    else:
        assert isinstance(system, Series)
        causes = {
            "its output is fed back through the nonlinearity": bool(system.feedback) and not system.is_linear,
            "its nonlinearity is a spline, not one polynomial": bool(system.spline),
            "its output saturates": system.saturates,
        }
    found = " and ".join(cause for cause, holds in causes.items() if holds)
    return f"This model{leader_mark(model)} has no finite Volterra kernels: {found}." if found else None


def require_kernels(model: Model) -> None:
    if reason := why_no_kernels(model):
        raise NotApplicable(
            f"{reason} Its step responses and distortion come from simulation, and "
            "vk.analysis.linearised(model) has its small-signal h1."
        )


def channel_impulses(channel: Channel, samples: int) -> Array:
    """Shape (samples, the channel's outputs)."""
    impulse = (np.arange(samples) == channel.delay).astype(float)
    filtered = channel.basis.filter(impulse) if channel.basis else np.empty((samples, 0))
    return np.column_stack([impulse] * channel.feedthrough + [filtered])


def output_impulse(system: Series, samples: int) -> Array:
    if not system.output or not system.readout:
        return np.ones(1)
    return channel_impulses(system.output, samples) @ system.readout.values[:-1]


def symmetric_tensor(series: dict[Term, float], order: int) -> tuple[list[int], Array]:
    """The variables in the terms of one order, and those terms' coefficients spread over every ordering."""
    terms = {term: value for term, value in series.items() if len(term) == order}
    variables = sorted({v for term in terms for v in term})
    tensor = np.zeros((len(variables),) * order)
    for term, value in terms.items():
        orderings = set(permutations(map(variables.index, term)))
        tensor[tuple(zip(*orderings, strict=True))] = value / len(orderings)
    return variables, tensor


@dataclass(frozen=True, eq=False, repr=False)
class Kernels(Result):
    """The kernels of one input at the lags 0 to `lags` - 1, in the user's units. They are computed on use.

    `model` is the one that was asked about, and `point` belongs to its leader.
    """

    model: Model
    point: OperatingPoint
    lags: int

    @property
    def h0(self) -> float:
        """The output at rest."""
        return self.point.output

    @cached_property
    def h1(self) -> Array:
        linear = self.point.linearised
        impulse = np.zeros((self.lags, len(linear.input_names)))
        impulse[0, self.point.column] = 1 / linear.scaling.u_scale[self.point.column]
        return linear.scaling.y_scale[0] * linear.ensemble.run(impulse, linear.rest_state)[0][:, 0]

    @cached_property
    def h2(self) -> Array:
        """Shape (lags, lags)."""
        return self._section(self._all_lags())

    def h3(self, lag: int) -> Array:
        """The slice h3(·, ·, lag) of the third kernel.

        Parameters
        ----------
        lag : int
            In samples, below `lags`.

        Returns
        -------
        array, (lags, lags)

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4), degree=3)
        >>> vk.analysis.kernels(model, lags=20).h3(5).shape
        (20, 20)
        """
        return self._section(self._all_lags(), whole_number("lag", lag, 0, self.lags - 1))

    def cross(self, other: Input) -> Array:
        """The second kernel between this input and another.

        Parameters
        ----------
        other : str or int
            The other input.

        Returns
        -------
        array, (lags, lags)
            The weight of this input at the row's lag times the other at the column's lag.

        Examples
        --------
        >>> model = vk.fit(vk.entropy.two_of_eight(300).with_inputs(["u2", "u6"]), vk.Laguerre(0.5, 2))
        >>> vk.analysis.kernels(model, "u2", lags=10).cross("u6").shape
        (10, 10)
        """
        column = input_column(self.point.model, other)
        if column == self.point.column:
            raise ValueError(f"A cross kernel needs an input other than {self.point.name!r}; use h2.")
        return 2 * self._section(self._all_lags(), column=column)

    def _section(self, lags: np.ndarray, third: int | None = None, column: int | None = None) -> Array:
        """h2, or h3 at the `third` lag, at every pair of `lags`; `column` is the second factor's input."""
        total = np.zeros((len(lags), len(lags)))
        if self.point.model.degree == 1:
            return total
        variables, tensor = self._tensors[third is not None]
        left = self._impulses(self.point.column)[:, variables]
        right = left if column is None else self._impulses(column)[:, variables]
        for shift, weight in self._shifts if variables else ():
            rows = (lags - shift).clip(-1)
            middle = tensor if third is None else tensor @ left[max(third - shift, -1)]
            total += left[rows] @ (weight * middle) @ right[rows].T
        return total

    @cached_property
    def h3_diagonal(self) -> Array:
        """h3(a, a, a) for each lag a."""
        if self.point.model.degree == 1:
            return np.zeros(self.lags)
        variables, tensor = self._tensors[1]
        impulses = self._impulses(self.point.column)[:-1, variables]
        static = np.einsum("ijk,ai,aj,ak->a", tensor, impulses, impulses, impulses, optimize=True)
        return np.convolve(static, self._output_impulse)[: self.lags]

    def _all_lags(self) -> np.ndarray:
        return np.arange(whole_number("lags", self.lags, 1, _MOST_MAP_LAGS))

    @cached_property
    def _tensors(self) -> list[tuple[list[int], Array]]:
        series = self.point.series(3)
        return [symmetric_tensor(series, order) for order in (2, 3)]

    @cached_property
    def _output_impulse(self) -> Array:
        return self.point.model.scaling.y_scale[0] * output_impulse(self.point.system, self.lags)

    @property
    def _shifts(self) -> list[tuple[int, float]]:
        weights = self._output_impulse
        return [(int(s), weights[s]) for s in np.flatnonzero(np.abs(weights) > 1e-15 * np.abs(weights).max())]

    def _impulses(self, column: int) -> Array:
        """G, with a last row of zeros that stands for negative lags."""
        model, system = self.point.model, self.point.system
        channels = system.channels[: len(system.channels) - bool(system.output)]
        x = np.hstack([channel_impulses(c, self.lags) * (c.source == column) for c in channels])
        return np.vstack([x, 0 * x[0]]) @ system.mixing.T / model.scaling.u_scale[column]

    def plot(self) -> go.Figure:
        return kernel_panels(self)

    def _parts(self) -> Parts:
        point, model, peak = self.point, self.point.model, int(np.abs(self.h1).argmax())
        if point.integrators:
            lines = [
                f"About {point.described()}. {integrator_words(model)}, so h1 does not die away: "
                f"it is {self.h1[-1]:.4g} after {duration(self.lags - 1, model.dt)}."
            ]
        else:
            lines = [
                f"About {point.described()}.",
                f"h1 peaks at {self.h1[peak]:.4g} after {duration(peak, model.dt)}, and sums to "
                f"{self.h1.sum():.4g} over {duration(self.lags, model.dt)}.",
            ]
        if model.degree == 1:
            lines.append("The model is linear: h1 is all of it.")
        else:
            lines.append(f"The series ends at order {model.degree}.")
            if point.system.polynomial.limits is not None:
                lines.append("It holds over the training range; beyond that the model limits its products.")
        return (
            f"Volterra kernels {point.route()}",
            leader_lines(self.model, "The kernels are those") + lines,
            [],
        )


def kernels(
    model: Model,
    input: Input = None,
    *,
    output: Output = None,
    about: About = None,
    lags: int | None = None,
) -> Kernels:
    """The Volterra kernels of one input; of a committee, its leader's. Raises NotApplicable if there are none.

    Parameters
    ----------
    model : Model
    input, output : str or int, optional
        The input to move and the output to watch. They default to the first in use.
    about : float, list or dict, optional
        The operating point, as in `operating_point`. One number is the level of the moved input.
    lags : int, optional
        How many samples long; by default the model's memory.

    Returns
    -------
    Kernels
        With `h0`, `h1`, `h2`, `h3(lag)` and `cross(other)`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.kernels(model, about=1.0, lags=40).h2.shape
    (40, 40)
    """
    whole = OperatingPoint.of(model, input, about, output)
    require_kernels(whole.model)
    point = whole.leader.require_rest()
    return Kernels(
        whole.model, point, point.memory if lags is None else whole_number("lags", lags, 1, MOST_LAGS)
    )


def kernel_panels(kernels: Kernels) -> go.Figure:
    """h1, h2, and h3 along its diagonal and at the lag where that peaks.

    Parameters
    ----------
    kernels : Kernels

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.kernel_panels(vk.analysis.kernels(model))
    """
    from ..drawing.panels import Panels, lag_title
    from ..drawing.style import text

    point, dt = kernels.point, kernels.point.model.dt
    degree, step = point.model.degree, dt or 1.0
    peak = int(np.abs(kernels.h3_diagonal).argmax()) if degree > 2 else 0
    headings = [
        "h1",
        "h2",
        "h3 with all three lags equal",
        f"h3 with the third lag at {peak * step:.4g}{' s' * bool(dt)}",
    ]
    headings, model = headings[: degree if degree < 3 else 4], point.model
    others = [name for name in model.used_inputs if name != point.name and degree > 1][:_MOST_CROSS_KERNELS]
    panels = Panels(headings + [f"h2, cross kernel with {text(name)}" for name in others])
    first = min((c.delay for c in point.model.system.inputs if c.source == point.column), default=0)
    lags = np.arange(
        min(first, kernels.lags - 1), kernels.lags, -(-max(kernels.lags - first, 1) // MAP_POINTS)
    )
    dots: dict[str, Any] = {"mode": "lines+markers", "marker_size": 5} if kernels.lags <= 60 else {}
    for panel, order in [(0, 1), (2, 3)][: 1 + (degree > 2)]:
        values = kernels.h1 if order == 1 else kernels.h3_diagonal
        panels.line(panel, step * np.arange(kernels.lags), values, **dots)
        panels.axes(panel, lag_title(dt), f"h{order}")
    for panel, third in [(1, None), (3, peak)][: degree - 1]:
        panels.map(panel, step * lags, step * lags, kernels._section(lags, third))
        panels.axes(panel, lag_title(dt, "first lag"), lag_title(dt, "second lag"))
    for panel, name in enumerate(others, start=len(headings)):
        column = model.input_names.index(name)
        span = max(kernels.lags, OperatingPoint.of(model, column, point.levels).memory)
        grid = np.arange(0, span, -(-span // MAP_POINTS))
        cross = 2 * replace(kernels, lags=span)._section(grid, column=column)
        panels.map(panel, step * grid, step * grid, cross.T)
        panels.axes(panel, *(lag_title(dt, f"lag of {text(signal)}") for signal in (point.name, name)))
    return panels.done(
        text(f"Volterra kernels {point.route(leader_mark(kernels.model))}, about {point.described()}")
    )
