"""What every analysis returns: something that prints itself and draws itself."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

from ..model import Model
from ..model.summary import Table, html_of, text_of

if TYPE_CHECKING:
    import plotly.graph_objects as go

Parts = tuple[str, list[str], list[Table]]  # title, lines, tables


class NotApplicable(ValueError):
    """The analysis does not exist for this model or data; the message says why."""


class Result:
    picture: ClassVar[str]  # its function in vkbench.figures

    def parts(self) -> Parts:
        raise NotImplementedError

    def plot(self) -> go.Figure:
        from .. import figures

        return getattr(figures, self.picture)(self)

    def __repr__(self) -> str:
        return text_of(*self.parts())

    def _repr_html_(self) -> str:
        return html_of(*self.parts())


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        raise ValueError(f"Expected a model from vk.fit or vk.identify, not {type(model).__name__}.")
    if len(model.output_names) > 1:
        raise ValueError(
            f"The model has several outputs. Choose one, as with model.outputs[{model.output_names[0]!r}]."
        )
    return model


def probability(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value!r}.")
    return float(value)


def frequency_unit(dt: float | None) -> str:
    return "rad/s" if dt else "rad/sample"


def duration(samples: float, dt: float | None) -> str:
    return f"{samples * dt:.4g} s" if dt else f"{samples:.0f} sample{'s' * (samples != 1)}"
