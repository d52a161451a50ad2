"""What every analysis returns: something that prints itself and draws itself."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array
from ..model import Model
from ..model.summary import Table, html_of, text_of

if TYPE_CHECKING:
    import plotly.graph_objects as go

Parts = tuple[str, list[str], list[Table]]  # title, lines, tables
MOST_CURVES = 1000


class NotApplicable(ValueError):
    """The analysis does not exist for this model or data; the message says why."""


class Result:
    def _parts(self) -> Parts:
        raise NotImplementedError

    def plot(self) -> go.Figure:
        """Draw the result.

        Returns
        -------
        plotly.graph_objects.Figure

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
        >>> figure = vk.analysis.static_curve(model).plot()
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return text_of(*self._parts())

    def _repr_html_(self) -> str:
        return html_of(*self._parts())


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise ValueError(f"Expected a model from vk.fit or vk.identify, not {type(model).__name__}.")
    return model


def probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def number_list(name: str, values: ArrayLike, nonzero: bool = True) -> Array:
    array = np.atleast_1d(real_array(name, values))
    if array.ndim != 1 or not 0 < len(array) <= MOST_CURVES or (nonzero and not array.all()):
        raise ValueError(f"{name} must be a list of 1 to {MOST_CURVES:,} numbers{', none zero' * nonzero}.")
    return array


def frequency_unit(dt: float | None) -> str:
    return "rad/s" if dt else "rad/sample"


def duration(samples: float, dt: float | None) -> str:
    return f"{samples * dt:.4g} s" if dt else f"{samples:.0f} sample{'s' * (samples != 1)}"
