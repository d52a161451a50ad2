"""The model's output, split by the order of the kernel that makes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..checks import Array
from ..data import Data
from ..model import Model
from ..model.equilibrium import About
from .operating_point import OperatingPoint
from .result import Parts, Result
from .series import require_kernels
from .subject import Output, leader_lines, leader_mark, output_data

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True, eq=False, repr=False)
class OrderShares(Result):
    """`outputs[m - 1]` is the part of the output that kernel order m makes, records end to end."""

    point: OperatingPoint
    label: str
    outputs: Array

    def plot(self) -> go.Figure:
        return order_bars(self)

    @cached_property
    def shares(self) -> Array:
        """Each order's covariance with the whole output, over the whole's variance. They add up to 1."""
        centred = self.outputs - self.outputs.mean(axis=1, keepdims=True)
        whole = centred.sum(axis=0)
        return centred @ whole / (whole @ whole or 1.0)

    def _parts(self) -> Parts:
        lines = leader_lines(self.point.model, "The orders are those")
        lines.append(f"For the input of {self.label}, expanded about {self.point.described()}.")
        if self.shares.min() < -0.005:
            lines.append("An order with a negative share cancels part of what the others make.")
        rows = [
            [str(order), f"{100 * share:.1f}%", f"{output.std():.4g}"]
            for order, (share, output) in enumerate(zip(self.shares, self.outputs, strict=True), start=1)
        ]
        table = ("Orders", ["order", "share of the variance", "standard deviation"], rows)
        return f"Each order's share of {self.point.model.output_name}", lines, [table]


def order_shares(model: Model, data: Data, *, output: Output = None, about: About = None) -> OrderShares:
    """Split the response to an input by kernel order; of a committee, its leader's.

    Parameters
    ----------
    model : Model
    data : Data
        Only its input is used. Each record starts at rest.
    output : str or int, optional
        By default the first.
    about : float, list or dict, optional
        The levels about which the series is expanded, as in `kernels`.

    Returns
    -------
    OrderShares
        With a row of `outputs` for each order, and their `shares` of the variance.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.order_shares(model, vk.plants.drive(seed=1)).shares.shape
    (2,)
    """
    point = OperatingPoint.of(model, None, about, output)
    require_kernels(point.model)
    records, outputs = output_data(model, data, output).records, []
    for part in _orders(point.leader.require_rest()):
        outputs.append(np.concatenate([part.stream().advance(u - point.levels) for u, _ in records]))
    return OrderShares(point, data.label, np.array(outputs))


def _orders(point: OperatingPoint) -> list[Model]:
    """A model of deviations for each order."""
    degree = point.model.degree
    if degree == 1:
        return [point.linearised]
    series = point.series(degree)
    return [
        point.expansion({term: value for term, value in series.items() if len(term) == order})
        for order in range(1, degree + 1)
    ]


def order_bars(result: OrderShares) -> go.Figure:
    """Each order's share of the output's variance.

    Parameters
    ----------
    result : OrderShares

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.order_bars(vk.analysis.order_shares(model, vk.plants.drive()))
    """
    import plotly.graph_objects as go

    from ..drawing.style import BLUE, RED, styled, text

    percent, name = (
        100 * result.shares,
        text(result.point.model.output_name + leader_mark(result.point.model)),
    )
    bars = go.Bar(
        x=np.arange(1, len(percent) + 1),
        y=percent,
        marker_color=[BLUE if share >= 0 else RED for share in percent],
        text=[f"{share:.1f}%" for share in percent],
        textposition="outside",
        cliponaxis=False,
    )
    layout = {"xaxis": {"title": "kernel order", "dtick": 1}, "yaxis_title": "share of the variance (%)"}
    title = f"Each order's share of {name}, for the input of {text(result.label)}"
    return styled(go.Figure(bars, layout), title, 320)
