"""`sliders`: controls on any function that returns a figure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import ipywidgets
import plotly.graph_objects as go

from .live import LiveFigure, Status


def sliders(
    draw: Callable[..., go.Figure], /, *, interactive: bool = True, **controls: Any
) -> ipywidgets.Widget | go.Figure:
    """The figure `draw(**values)` under a control for each value.

    Parameters
    ----------
    draw : function from the controls' values to a figure
    interactive : bool
        If False, just the figure at the controls' starting values.
    controls
        Each is ``(start, low, high)`` or ``(start, low, high, step)`` for a slider, which is whole if these
        numbers are; a list for a menu that starts at its first entry; or True or False for a checkbox.

    Returns
    -------
    A widget, or a plotly Figure

    Examples
    --------
    >>> def poles(b, c):
    ...     return vk.figures.unit_circle(vk.Kautz(b, c, 2))
    >>> widget = vk.widgets.sliders(poles, b=(0.9, -0.99, 0.99), c=(-0.7, -0.99, 0.99))
    """
    first = draw(**{name: _start(name, control) for name, control in controls.items()})
    if not interactive:
        return first
    widgets = {name: _widget(name, control) for name, control in controls.items()}
    view, status = LiveFigure(first), Status()

    def redraw(_: object) -> None:
        with status.catching():
            view.show(draw(**{name: widget.value for name, widget in widgets.items()}))
            status.value = ""

    for widget in widgets.values():
        widget.observe(redraw, "value")
    return ipywidgets.VBox([row(*widgets.values()), status, view])


class Quiet:
    """`active` while code sets controls inside ``with quiet():``, so that observers can tell that from a user."""

    active = False

    @contextmanager
    def __call__(self) -> Iterator[None]:
        before, self.active = self.active, True
        try:
            yield
        finally:
            self.active = before


def row(*children: ipywidgets.Widget) -> ipywidgets.Box:
    """Controls side by side, wrapping where the window is narrow."""
    return ipywidgets.Box(children).add_class("vk-row")


def button(label: str, icon: str, tooltip: str = "", **options: Any) -> ipywidgets.Button:
    return ipywidgets.Button(
        description=label, icon=icon, tooltip=tooltip or None, layout={"width": "auto"}, **options
    )


def labelled(description: str, width: str = "auto") -> dict[str, Any]:
    """The options of a control whose label takes just the room it needs."""
    return {"description": description, "style": {"description_width": "initial"}, "layout": {"width": width}}


def _start(name: str, control: Any) -> Any:
    if isinstance(control, bool):
        return control
    if isinstance(control, list) and control:
        return control[0]
    if isinstance(control, tuple) and len(control) in (3, 4) and control[1] <= control[0] <= control[2]:
        return control[0]
    raise ValueError(
        f"The control {name} is {control!r}. Give (start, low, high) with start between the two, "
        "a list of choices, or True or False."
    )


def _widget(name: str, control: Any) -> ipywidgets.ValueWidget:
    label = name.replace("_", " ")
    if isinstance(control, bool):
        return ipywidgets.Checkbox(control, indent=False, **labelled(label))
    if isinstance(control, list):
        return ipywidgets.Dropdown(options=[(str(choice), choice) for choice in control], **labelled(label))
    start, low, high, *step = control
    options = {"min": low, "max": high, **labelled(label, "300px")}
    if all(isinstance(number, Integral) for number in control):
        return ipywidgets.IntSlider(start, step=step[0] if step else 1, **options)
    usual = float(f"{(high - low) / 200:.0e}")
    return ipywidgets.FloatSlider(start, step=step[0] if step else usual, readout_format=".4g", **options)
