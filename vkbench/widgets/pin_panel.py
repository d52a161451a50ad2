"""The models that the user has pinned in the explorer, side by side in a table and in one plot."""

import html
from collections.abc import Callable, Iterator
from functools import partial

import ipywidgets

from ..drawing.style import COLOURS
from ..figures.time_series import overlay_parts
from .background import Worker
from .controls import button, labelled, row
from .exploration import Fitted, Split
from .explorer_controls import ERROR_NAMES
from .live import Status
from .pole_panel import pole_words
from .setting import Setting
from .time_plot import TimePlot

_MOST_SECTIONS_NAMED = 3


class PinPanel(ipywidgets.VBox):
    """A pin is a setting, so it is fitted again when the data changes. `go` takes the explorer to one."""

    def __init__(self, status: Status, go: Callable[[Setting], None], changed: Callable[[], None]) -> None:
        self.settings: list[Setting] = []
        self.worker, self._changed = Worker(status), changed
        self._split: Split | None = None
        self._fits: dict[tuple[Split, Setting], Fitted | str] = {}
        self.table, self.plot = ipywidgets.HTML().add_class("vk-table"), TimePlot(toolbar=False)
        self.menu = ipywidgets.Dropdown(**labelled("Pinned", "330px"))
        self.go, self.unpin = button("Go there", "arrow-up"), button("Unpin", "times")
        super().__init__([row(self.menu, self.go, self.unpin), self.table, self.plot.add_class("vk-overlay")])
        self.go.on_click(lambda _: go(self.settings[self.menu.index]))
        self.unpin.on_click(
            lambda _: self.set([s for k, s in enumerate(self.settings) if k != self.menu.index])
        )

    def set(self, settings: list[Setting]) -> None:
        self.settings = list(dict.fromkeys(settings))
        self.menu.options = [f"{number}. {setting.label}" for number, setting in enumerate(self.settings, 1)]
        self.menu.index = len(self.settings) - 1 if self.settings else None
        self.show(self._split)
        self._changed()

    def show(self, split: Split | None) -> None:
        self._split = split
        self.layout.display = None if self.settings and split else "none"
        if self.settings and split:
            self.worker.start(self._fitting(split, dict(zip(self.menu.options, self.settings, strict=True))))

    def _fitting(self, split: Split, settings: dict[str, Setting]) -> Iterator[None]:
        fits: dict[str, Fitted | str] = {}
        for name, setting in settings.items():
            try:
                fits[name] = self._fits.get((split, setting)) or split.fit(setting)
            except ValueError as error:
                fits[name] = str(error)
            yield
        self._fits = {(split, settings[name]): fit for name, fit in fits.items()}
        self.table.value = _table(settings, fits)
        runs = {name: fit.runs if isinstance(fit, Fitted) else [] for name, fit in fits.items()}
        draw = partial(overlay_parts, split.train, split.test, runs)
        self.plot.plot(split, draw, margin={"l": 45, "r": 12, "t": 26, "b": 38})


def _table(settings: dict[str, Setting], fits: dict[str, Fitted | str]) -> str:
    rows = []
    for number, (name, fit) in enumerate(fits.items()):
        sections = settings[name].poles.sections
        poles = "; ".join(map(pole_words, sections[:_MOST_SECTIONS_NAMED]))
        cells = [poles + "; …" * (len(sections) > _MOST_SECTIONS_NAMED)]
        if isinstance(fit, Fitted):
            cells += [
                f"{fit.model.n_terms:,}",
                *(f"{fit.errors[k]:.4g}" if k in fit.errors else "" for k in ERROR_NAMES),
            ]
        fault = f'<td colspan="4" class="vk-error">{html.escape(fit)}</td>' if isinstance(fit, str) else ""
        swatch = f'<span style="color: {COLOURS[number % len(COLOURS)]}">■</span>'
        rows.append(
            f"<tr><th>{swatch} {name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}{fault}</tr>"
        )
    headings = "".join(
        f"<th>{heading}</th>" for heading in ["model", "poles", "terms", *ERROR_NAMES.values()]
    )
    above = '<tr><td colspan="3"></td><td colspan="3">Free-run mean squared error</td></tr>'
    return f"<table><thead>{above}<tr>{headings}</tr></thead>{''.join(rows)}</table>"
