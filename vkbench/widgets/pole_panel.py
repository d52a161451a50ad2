"""The explorer's unit circle and sliders, which move one section of the poles at a time."""

import cmath
import math
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets

from ..figures.poles import circle_parts
from ..searching.poles import Poles, parameter_names
from ..systems.bases import Basis, pair_section, section_poles, section_with
from ..systems.cascade import Section
from .controls import Quiet, labelled
from .live import LiveFigure, Status

_DIGITS = 4
_REACH = 1 - 10.0**-_DIGITS
_NOTCHES = 100  # from 0 to 1: an arrow key moves by one, and a pixel of the slider is about two
_LARGEST_RADIUS = 0.999
_ON_THE_AXIS = 0.06  # a real pole that is dragged stays real this near to the real axis


def rounded(value: float) -> float:
    """The nearest stable value that a control can display."""
    return min(max(round(value, _DIGITS), -_REACH), _REACH)


def named_bases(poles: Poles) -> Basis | Mapping[str, Basis]:
    if not poles.orders:
        return poles.basis
    return {f"order {order}": basis for order, basis in enumerate(poles.bases, start=1)}


def pole_words(section: Section) -> str:
    first, *others = section_poles(section)
    if first.imag:
        return f"{first.real:.3f} ± {first.imag:.3f}j"
    return " and ".join(f"{pole.real:.3f}" for pole in (first, *others))


def dragged(section: Section, to: complex) -> Section:
    """The section after the user has pulled its nearest pole to a place."""
    pole, poles = cmath.rect(min(abs(to), _LARGEST_RADIUS), cmath.phase(to)), section_poles(section)
    if len(poles) == 1:
        moved: Section = (pole.real,)
    elif not poles[0].imag and abs(pole.imag) < _ON_THE_AXIS:
        moved = section_with([pole.real, max(poles, key=lambda other: abs(other - pole))])
    else:
        moved = pair_section(pole)
    return tuple(map(rounded, moved))


class PoleControl(ipywidgets.HBox):
    """A slider beside a box to type in. `moved` hears of the user's values, and not of those that it must `show`.

    The slider counts in whole notches, so that the browser never sends a value back with a rounding error.
    """

    def __init__(self, name: str, moved: Callable[[float], None], status: Status) -> None:
        self.slider = ipywidgets.IntSlider(min=-_NOTCHES, max=_NOTCHES, readout=False, **labelled(name))
        self.box = ipywidgets.Text(continuous_update=False, tooltip=f"Type {name}, then Enter")
        super().__init__([self.slider, self.box.add_class(f"vk-{name}-box")])
        self._name, self._moved, self._status = name, moved, status
        self.show(0.0)
        self.slider.observe(self._on_slide, "value")
        self.box.observe(self._on_typing, "value")

    def show(self, value: float) -> None:
        self._value, self._notch, self._text = value, round(value * _NOTCHES), f"{rounded(value):.{_DIGITS}f}"
        self.slider.value, self.box.value = self._notch, self._text

    def _on_slide(self, change: Any) -> None:
        if change.new != self._notch:
            self._moved(rounded(change.new / _NOTCHES))

    def _on_typing(self, change: Any) -> None:
        if change.new == self._text:
            return
        try:
            value = float(change.new.replace("−", "-").replace(",", "."))
        except ValueError:
            value = math.nan
        if abs(value) < 1:
            self._moved(value)
        else:
            self._status.say(
                f"{self._name} must be a number strictly between -1 and 1, not {change.new!r}.", "error"
            )
            self.show(self._value)


class PolePanel:
    """`moved` gets the selected `section`'s new parameters, and `selected` hears when another is selected."""

    def __init__(self, status: Status, moved: Callable[..., None], selected: Callable[[], None]) -> None:
        self.circle = LiveFigure(toolbar=False, draggable=True)
        self.menu = ipywidgets.Dropdown(**labelled("Move", "228px"))
        self.controls = {
            name: PoleControl(name, lambda value, name=name: self._on_control(name, value), status)  # type: ignore[misc]
            for name in ("b", "c", "pole")
        }
        self.sliders = ipywidgets.VBox([self.menu, *self.controls.values()])
        self.section, self._drag, self._quietly = 0, None, Quiet()
        self._moved, self._selected = moved, selected
        self.menu.observe(self._on_menu, "index")
        self.circle.observe(lambda change: self._on_drag(change.new), "pointed")

    def show(self, poles: Poles) -> None:
        """Set the controls. `draw` is slower, and is left to a worker."""
        self._poles, self.section = poles, min(self.section, len(poles.sections) - 1)
        labels = tuple(
            f"order {owner + 1}: " * bool(poles.orders)
            + f"section {number}, {'pair' if len(section) == 2 else 'real'}"
            for number, (owner, section) in enumerate(zip(poles.owners, poles.sections, strict=True))
        )
        if self.menu.options != labels:
            with self._quietly():
                self.menu.options = labels
        self.menu.index = self.section
        self.menu.layout.display = None if len(labels) > 1 else "none"
        values = self._values()
        for name, control in self.controls.items():
            control.layout.display = None if name in values else "none"
            if name in values:
                control.show(values[name])

    def draw(self, poles: Poles, section: int) -> None:
        ringed = section_poles(poles.sections[section]) if len(poles.sections) > 1 else []
        margin = {"l": 45, "r": 10, "t": 4, "b": 38}
        parts = circle_parts(named_bases(poles), ringed)
        self.circle.show(parts, margin=margin, dragmode=False, hovermode=False, showlegend=False)

    def _values(self) -> dict[str, float]:
        section = self._poles.sections[self.section]
        return dict(zip(parameter_names(section), section, strict=True))

    def _select(self, section: int) -> None:
        if section != self.section:
            self.section = section
            self._selected()

    def _on_menu(self, change: Any) -> None:
        if not self._quietly.active:
            self._select(change.new)

    def _on_control(self, name: str, value: float) -> None:
        if name in (values := self._values()):
            self._moved(*(values | {name: value}).values())

    def _on_drag(self, report: dict[str, Any]) -> None:
        sections = self._poles.sections
        if report.get("origin") != self._drag:
            self._drag = report["origin"]
            grabbed = complex(*report["origin"]["at"])
            distances = [min(abs(pole - grabbed) for pole in section_poles(section)) for section in sections]
            # Of poles that lie on each other, the selected one is taken.
            self._select(min([self.section, *range(len(sections))], key=distances.__getitem__))
        self._moved(*dragged(sections[self.section], complex(*report["at"])))
