"""The picker's controls for the options of `vk.read`, for the records and for the held-out share."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import ipywidgets

from .. import files
from ..checks import as_list
from .controls import Quiet, labelled, row
from .source import column_keys, columns_named

_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)
_USUAL_SHARE = 0.2
_LONGEST_LABEL = 26  # characters; no more fit in the lists of columns


def _number_or_text(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text.replace(",", "."))
        except ValueError:
            pass
    return text


def _marks(text: str) -> list[Any]:
    return [_number_or_text(mark.strip()) for mark in re.split(r";|, |,(?!\d)", text) if mark.strip()]


def _record_numbers(text: str) -> list[int] | None:
    if text.lower() == "all":
        return None
    spans = [re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part) for part in re.split(r"[,;\s]+", text) if part]
    numbers = [k for span in spans if span for k in range(int(span[1]), int(span[2] or span[1]) + 1)]
    if not all(spans) or not numbers:
        raise ValueError(f"Records is {text!r}. Give their numbers from 0, as in 0, 2-4.")
    return numbers


def _keywords(text: str) -> dict[str, Any]:
    try:
        call: Any = ast.parse(f"read({text})", mode="eval").body
        if not call.args:
            return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, AttributeError):
        pass
    raise ValueError(f'More is {text!r}. Give options of vk.read, as in separator=";", skip=2.')


class _Field(NamedTuple):
    label: str
    width: str
    placeholder: str
    parse: Callable[[str], Any]


_FIELDS = {
    "records": _Field("Records", "130px", "all", _record_numbers),
    "sheet": _Field("Sheet", "130px", "name", str),
    "missing": _Field("Missing marks", "190px", "-999; ERR", _marks),
    "time_unit": _Field("Time unit", "130px", "s, ms...", str),
    "dt": _Field("Period (s)", "130px", "dt", _number_or_text),
    "decimate": _Field("Decimate by", "130px", "1", _number_or_text),
}


class ReadingControls:
    """`show` puts options into the controls, and `changed` hears of each edit as a function that gives it."""

    def __init__(self, changed: Callable[[Callable[[], dict[str, Any]]], None]) -> None:
        self.fields = {
            name: ipywidgets.Text(
                placeholder=field.placeholder, continuous_update=False, **labelled(field.label, field.width)
            )
            for name, field in _FIELDS.items()
        }
        self.more = ipywidgets.Text(
            placeholder='separator=";", skip=2', continuous_update=False, **labelled("More", "220px")
        )
        self.holdout = ipywidgets.Dropdown(**labelled("Held out", "175px"))
        self.time = ipywidgets.Dropdown(**labelled("Time column", "210px"))
        self.inputs = ipywidgets.SelectMultiple(rows=6, **labelled("Inputs", "250px"))
        self.output = ipywidgets.SelectMultiple(rows=6, **labelled("Output", "250px"))
        self.table = ipywidgets.HTML().add_class("vk-table")
        self.columns = row(self.inputs, self.output, self.table)
        _, sheet, missing, *timing = self.fields.values()
        self.panel = ipywidgets.VBox([self.columns, row(sheet, missing, self.time, *timing, self.more)])
        self._others: dict[str, Any] = {}
        self._quietly = Quiet()

        def listen(control: ipywidgets.ValueWidget, edit: Callable[[Any], dict[str, Any]]) -> None:
            def on_change(change: Any) -> None:
                if not self._quietly.active:
                    changed(lambda: edit(change.new))

            control.observe(on_change, "value")

        for name, field in self.fields.items():
            listen(field, lambda text, name=name: self._typed(name, text.strip()))  # type: ignore[misc]
        listen(self.more, lambda text: dict.fromkeys(self._others) | _keywords(text))
        listen(self.holdout, lambda _: {"holdout": self.holdout.value[0]})
        listen(self.time, lambda _: {"time": self.time.value[0]})
        listen(self.inputs, lambda _: self._chosen_columns())
        listen(self.output, lambda _: self._chosen_columns())

    def _typed(self, name: str, text: str) -> dict[str, Any]:
        return {name: _FIELDS[name].parse(text) if text else None}

    def _chosen_columns(self) -> dict[str, Any]:
        outputs = list(self.output.value)
        inputs = [key for key in self.inputs.value if key not in outputs]
        return {"inputs": inputs, "output": outputs[0] if len(outputs) == 1 else outputs}

    def show(self, options: Mapping[str, Any], preview: files.Preview | None, official: bool) -> None:
        """`options` name the columns in use. An `official` split is that of a data set."""
        with self._quietly():
            for name, field in self.fields.items():
                field.value = "; ".join(map(str, as_list(options.get(name))))
            own = (*_FIELDS, "holdout", "time", "inputs", "output")
            self._others = {name: value for name, value in options.items() if name not in own}
            self.more.value = ", ".join(f"{name}={value!r}" for name, value in self._others.items())
            self._show_holdout(options.get("holdout"), official)
            self._show_columns(options, preview)

    def _show_holdout(self, share: Any, official: bool) -> None:
        if official:
            _fill(self.holdout, {"official test": None, "nothing": 0}, 0 if share == 0 else None)
        else:
            share = _USUAL_SHARE if share is None else share
            shares = sorted({*_SHARES, share} - {0}) if isinstance(share, float) else _SHARES
            _fill(self.holdout, {f"last {100 * part:g}%": part for part in shares} | {"nothing": 0}, share)

    def _show_columns(self, options: Mapping[str, Any], preview: files.Preview | None) -> None:
        keys = column_keys(preview) if preview else []
        clocks = {"automatic": None, "none": False} | {repr(key): key for key in keys}
        _fill(self.time, clocks, options.get("time"))
        self.columns.layout.display = None if preview else "none"
        if preview:
            choices = tuple((_label(preview, k), keys[k]) for k in preview.signals)
            for role, control in ("inputs", self.inputs), ("output", self.output):
                if control.options != choices:
                    control.options = choices
                control.value = [keys[k] for k in columns_named(preview, options.get(role))]
            self.table.value = preview.head.to_html(index=False, border=0, max_cols=20, na_rep="")


def _label(preview: files.Preview, index: int) -> str:
    """The lists need labels that differ. Of a long name, the end says most."""
    name = preview.columns[index]
    endings = [other[-_LONGEST_LABEL:] for other in preview.columns]
    label = name if name == endings[index] else f"…{endings[index]}"
    return f"{index}: {label}" if endings.count(endings[index]) > 1 else label


def _fill(menu: ipywidgets.Dropdown, choices: dict[str, Any], chosen: Any) -> None:
    """A value is boxed with its type: a menu takes None for no choice, and False for column 0."""
    if (chosen, type(chosen)) not in [(value, type(value)) for value in choices.values()]:
        choices = {label: value for label, value in choices.items() if value != chosen or value is False}
        choices[str(chosen)] = chosen
    options = tuple((label.strip("'"), (value, type(value))) for label, value in choices.items())
    if menu.options != options:
        menu.options = options
    menu.value = chosen, type(chosen)
