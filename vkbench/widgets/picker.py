"""`choose_data`: a data set, a file or an upload, with its columns and the options for reading it."""

from __future__ import annotations

import html
import os
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets
from IPython.display import display

from .. import datasets, files
from ..checks import as_list
from ..figures.time_series import signals, signals_within
from .controls import Quiet, labelled, row
from .live import Status
from .memory import Memory
from .reading_controls import ReadingControls
from .source import Source, file_names, is_data_set, preview_of, with_other_columns
from .time_plot import TimePlot
from .upload import UPLOADS, Upload


def choose_data(
    data: Any = "simulated-drive",
    *,
    inputs: Any = None,
    output: Any = None,
    read_options: Mapping[str, Any] | None = None,
    interactive: bool = True,
    plot: bool = True,
    all_inputs: bool = False,
) -> Source:
    """Load a data set or a file, and show a picker that can replace it.

    What is chosen in the picker outlives a rerun and a restart of the kernel, until `data` is edited.

    Parameters
    ----------
    data : a data set's name, a path, a list of paths, a DataFrame or a Data
    inputs, output : a file's columns, by name or number
    read_options : dict, optional
        Those of `vk.read`; "holdout", the share that is held out, where 0 holds out nothing; and "records",
        the numbers of the records to use.
    interactive : bool
        If False there is no picker, and bad data raises.
    plot : bool
        Whether to draw the signals.
    all_inputs : bool
        Where no inputs are named, take every column of a file but the output.

    Returns
    -------
    Source
        Its `train`, `test`, `warmup` and `continued` follow the picker, and `code()` loads them again.

    Examples
    --------
    >>> source = vk.widgets.choose_data("simulated-drive", interactive=False, plot=False)
    >>> len(source.train), len(source.test)
    (400, 100)
    """
    options = dict(read_options or {})
    options |= {name: value for name, value in [("inputs", inputs), ("output", output)] if value is not None}
    if not interactive:
        if all_inputs:
            options = with_other_columns(preview_of(data, options), options)
        source = Source(data, **options)
        if plot:
            display(signals(source.train, source.test))
        return source
    picker = Picker(data, options, plot, all_inputs)
    display(picker)
    return picker.source


class Picker(ipywidgets.VBox):
    """The controls of `choose_data`. Its source holds what they name, or else nothing."""

    def __init__(self, data: Any, options: dict[str, Any], plot: bool = True, all_inputs: bool = False):
        self.source, self._all_inputs, self._quietly = Source(), all_inputs, Quiet()
        self._memory = Memory("picker", {"data": data, **options}, subject="data")
        # Options belong to the data that they were set for.
        self._options_for: dict[str, dict[str, Any]] = {repr(data): options}
        self.menu = ipywidgets.Dropdown(**labelled("Data", "230px"))
        self.path = ipywidgets.Text(
            placeholder="path, then Enter", continuous_update=False, **labelled("or file", "210px")
        )
        self.status, self.lines, self.view = Status(), ipywidgets.HTML(), TimePlot()
        self.upload = Upload(self.status, lambda path: self._on_choice(path.as_posix()), self._on_refusal)
        self.unfold = ipywidgets.ToggleButton(description="Columns", icon="table", layout={"width": "100px"})
        self.plot = ipywidgets.Checkbox(plot, indent=False, **labelled("Show signals"))
        self.reading = reading = ReadingControls(self._on_edit)
        bar = row(self.menu, self.path, self.upload, self.unfold, reading.holdout, reading.fields["records"])
        bar.children += (self.plot,)
        super().__init__([bar, reading.panel, self.status, self.lines.add_class("vk-lines"), self.view])

        self.menu.observe(lambda change: self._on_choice(change.new), "value")
        self.path.observe(lambda change: self._on_choice(change.new.strip().strip('"')), "value")
        self.plot.observe(lambda _: self._draw(), "value")
        self.unfold.observe(lambda _: self._lay_out(), "value")
        self.source.choose = self.choose
        remembered = dict(self._memory.values)
        self.choose(remembered.pop("data"), remembered)

    def choose(self, data: Any, options: dict[str, Any]) -> None:
        """Load `data`, show it in the controls, and remember it."""
        self._data, self._options = data, {name: v for name, v in options.items() if v is not None}
        self._options_for[repr(data)] = self._options
        preview, options = None, self._options
        try:
            # A warning from a widget's callback would show nowhere.
            with warnings.catch_warnings(record=True, action="always") as doubts:
                preview = preview_of(data, options)
                options = with_other_columns(preview, options) if self._all_inputs else options
                self._load(options, preview)
            for doubt in dict.fromkeys(
                str(doubt.message) for doubt in doubts if issubclass(doubt.category, UserWarning)
            ):
                self.status.add(doubt, "warning")
        except (ValueError, OSError) as error:
            self.source.clear(str(error))
            self.status.say(str(error), "error")
        if self.source.data is None:
            self.unfold.value = True
        else:
            train = self.source.train
            found = {"inputs": train.input_names, "output": train.output_names}
            options = options | {role: [*as_list(options.get(role)), *found[role]] for role in found}
        self._show_name()
        self.reading.show(options, preview, official=is_data_set(data))
        self._outputs_shown = self.reading.output.value
        self._lay_out()
        self._draw()
        with self.status.catching():
            self._memory.keep({"data": data, **self._options})

    def _load(self, options: dict[str, Any], preview: files.Preview | None) -> None:
        named = [as_list(options.get(role)) for role in ("inputs", "output")]
        emptied = [] in (options.get("inputs"), options.get("output"))
        if preview and not all(named) and (emptied or not self._columns_are_clear(preview, any(named))):
            prompt = "Choose the inputs and the output in the picker (Ctrl-click for several)."
            self.source.clear(prompt)
            self.status.say(prompt, "prompt")
            return
        self.source.load(self._data, options)
        train, test = self.source.train, self.source.test
        self.status.say(
            f"{train.label}: {', '.join(train.input_names)} → {train.output_name}; {len(train):,} training and "
            f"{f'{len(test):,}' if test else 'no'} held-out samples. After a change, run the cells below again."
        )

    @staticmethod
    def _columns_are_clear(preview: files.Preview, one_side_named: bool) -> bool:
        return bool(preview.inputs) or (one_side_named and len(preview.signals) == 2)

    def _on_choice(self, name: str | None) -> None:
        if name and not self._quietly.active:
            self.unfold.value = True
            self.choose(name, self._options_for.get(repr(name), {}))

    def _on_edit(self, edit: Callable[[], dict[str, Any]]) -> None:
        try:
            edited = edit()
            # Until the user narrows them down, the inputs are whatever is not an output.
            unnarrowed = self._all_inputs and not self._options.get("inputs")
            if unnarrowed and as_list(edited.get("output")) != list(self._outputs_shown):
                edited.pop("inputs", None)
            self.choose(self._data, self._options | edited)
        except ValueError as error:
            self._on_refusal(str(error))

    def _on_refusal(self, why: str) -> None:
        self.source.clear(why)
        self.status.say(why, "error")
        self._lay_out()
        self._draw()

    def _show_name(self) -> None:
        name = os.fspath(self._data) if isinstance(self._data, str | os.PathLike) else None
        # `vkbench lab` keeps the notebooks one folder below the user's data.
        nearby = [
            path.as_posix() for folder in (".", UPLOADS, "..") for path in sorted(Path(folder).glob("*"))
        ]
        found = [path for path in nearby if path.lower().endswith(files.SUFFIXES)]
        with self._quietly():
            self.menu.options = list(dict.fromkeys([*datasets.NAMES, *found, *([name] if name else [])]))
            self.menu.value, self.path.value = name, name if name and not is_data_set(name) else ""

    def _lay_out(self) -> None:
        is_file, source = bool(file_names(self._data)), self.source
        records = self.reading.fields["records"]
        records.placeholder = f"all {source.n_records}"
        reproduced = source.data is not None and (is_file or bool(source.options))
        self.lines.value = f"<pre>{html.escape(source.code())}</pre>" if reproduced else ""
        for part, visible in [
            (self.unfold, is_file),
            (self.reading.panel, is_file and self.unfold.value),
            (records, source.n_records > 1 or bool(records.value)),
            (self.lines, reproduced),
        ]:
            part.layout.display = None if visible else "none"

    def _draw(self) -> None:
        shown = self.plot.value and self.source.data is not None
        self.view.layout.display = None if shown else "none"
        if shown:
            self.view.plot(self.source.train, partial(signals_within, self.source.train, self.source.test))
