"""The Volterra series of a model about an operating point (u0, y0):

    y(t) = y0 + Σ h1(a) d(t-a) + ΣΣ h2(a, b) d(t-a) d(t-b) + ...,   d = u - u0.

The kernels are symmetric and per sample. With G the impulse responses of z, T the static map's Taylor
coefficients and w the output filter's impulse response, h2(a, b) = Σ w(s) G(a-s) T G(b-s)', and so on.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..data import Data
from ..model import Model
from ..model.matching import matching
from ..systems.channels import Channel
from ..systems.monomials import Term
from ..systems.series import Series
from .operating_point import Input, OperatingPoint, input_column
from .result import NotApplicable, Parts, Result, duration, require_model

MOST_LAGS, _MOST_MAP_LAGS = 100_000, 5000


def why_no_kernels(model: Model) -> str | None:
    system = require_model(model).system
    if not isinstance(system, Series):
        return (
            None
            if system.is_linear
            else "This model has no finite Volterra kernels: it feeds saturating units back."
        )
    causes = {
        "its output is fed back through the nonlinearity": system.feedback and not system.is_linear,
        "its nonlinearity is a spline, not one polynomial": system.n_knots,
        "its output saturates": system.saturates,
    }
    found = " and ".join(cause for cause, holds in causes.items() if holds)
    return f"This model has no finite Volterra kernels: {found}." if found else None


def require_kernels(model: Model) -> None:
    if reason := why_no_kernels(model):
        raise NotApplicable(
            f"{reason} Its static curve, step responses and distortion come from simulation, and "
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
    """The kernels of one input at the lags 0 to `lags` - 1, in the user's units. They are computed on use."""

    point: OperatingPoint
    lags: int
    picture = "kernel_panels"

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
        return self.section(self._all_lags())

    def h3(self, lag: int) -> Array:
        """The slice h3(·, ·, lag), of shape (lags, lags)."""
        return self.section(self._all_lags(), whole_number("lag", lag, 0, self.lags - 1))

    def cross(self, other: Input) -> Array:
        """The weight of this input at the row's lag times the `other` input at the column's lag."""
        column = input_column(self.point.model, other)
        if column == self.point.column:
            raise ValueError(f"A cross kernel needs an input other than {self.point.name!r}; use h2.")
        return 2 * self.section(self._all_lags(), column=column)

    def section(self, lags: np.ndarray, third: int | None = None, column: int | None = None) -> Array:
        """h2, or h3 at the `third` lag, at every pair of `lags`; `column` is the second factor's input."""
        variables, tensor = self._tensors[third is not None]
        left = self._impulses(self.point.column)[:, variables]
        right = left if column is None else self._impulses(column)[:, variables]
        total = np.zeros((len(lags), len(lags)))
        for shift, weight in self._shifts if variables else ():
            rows = (lags - shift).clip(-1)
            middle = tensor if third is None else tensor @ left[max(third - shift, -1)]
            total += left[rows] @ (weight * middle) @ right[rows].T
        return total

    @cached_property
    def h3_diagonal(self) -> Array:
        """h3(a, a, a) for each lag a."""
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

    def parts(self) -> Parts:
        point, dt, peak = self.point, self.point.model.dt, int(np.abs(self.h1).argmax())
        degree = point.model.degree
        lines = [
            f"About {point.described()}, where {point.model.output_name} rests at {self.h0:.4g}.",
            f"h1 peaks at {self.h1[peak]:.4g} after {duration(peak, dt)}, and sums to {self.h1.sum():.4g} "
            f"over {duration(self.lags, dt)}.",
            f"The series ends at order {degree}." if degree > 1 else "The model is linear: h1 is all of it.",
        ]
        if degree > 1 and point.system.polynomial.limits is not None:
            lines.append("It holds over the training range; beyond that the model limits its products.")
        return f"Volterra kernels from {point.name} to {point.model.output_name}", lines, []


def kernels(
    model: Model, input: Input = None, *, about: ArrayLike | None = None, lags: int | None = None
) -> Kernels:
    """The kernels of one input about the levels `about`. `lags` defaults to the model's memory."""
    require_kernels(model)
    point = OperatingPoint.of(model, input, about).require_rest()
    return Kernels(point, point.memory if lags is None else whole_number("lags", lags, 1, MOST_LAGS))


@dataclass(frozen=True, eq=False, repr=False)
class OrderShares(Result):
    """`outputs[m - 1]` is the part of the output that kernel order m makes, records end to end."""

    point: OperatingPoint
    label: str
    outputs: Array
    picture = "order_bars"

    @cached_property
    def shares(self) -> Array:
        """Each order's covariance with the whole output, over the whole's variance. They add up to 1."""
        centred = self.outputs - self.outputs.mean(axis=1, keepdims=True)
        whole = centred.sum(axis=0)
        return centred @ whole / (whole @ whole or 1.0)

    def parts(self) -> Parts:
        lines = [f"For the input of {self.label}, expanded about {self.point.described()}."]
        if self.shares.min() < -0.005:
            lines.append("An order with a negative share cancels part of what the others make.")
        rows = [
            [str(order), f"{100 * share:.1f}%", f"{output.std():.4g}"]
            for order, (share, output) in enumerate(zip(self.shares, self.outputs, strict=True), start=1)
        ]
        table = ("Orders", ["order", "share of the variance", "standard deviation"], rows)
        return f"Each order's share of {self.point.model.output_name}", lines, [table]


def order_shares(model: Model, data: Data, *, about: ArrayLike | None = None) -> OrderShares:
    """Split the model's response to the input of `data` by kernel order. Each record starts at `about`."""
    require_kernels(model)
    point, records = OperatingPoint.of(model, None, about).require_rest(), matching(model, data).records
    series, outputs = point.series(model.degree), []
    for order in range(1, model.degree + 1):
        part = point.expansion({term: value for term, value in series.items() if len(term) == order})
        outputs.append(np.concatenate([part.stream().advance(u - point.levels) for u, _ in records]))
    return OrderShares(point, data.label, np.array(outputs))
