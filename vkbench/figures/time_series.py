"""Signals in time: the data itself, and a model's output against it."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..checks import Array
from ..data import Data, as_columns, require_data
from ..drawing.labels import within_width
from ..drawing.panels import Panels
from ..drawing.style import BLUE, COLOURS, GREEN, GREY, RED, SHADE, axis_number, envelope, styled, text
from ..model import Model
from ..model.matching import matching
from ..model.prediction import steps_for
from ..model.score import Score, run_name, score_of

__all__ = ["comparison", "signals"]

_MOST_DIVIDERS, _POINTS = 30, 2500
_MOST_PANELS = 20  # all the outputs of one experiment; more would be slow to draw and too long to read
_LEGEND_WIDTH, _LEGEND_ROW = 0.25, 22  # of the figure; pixels
_BAND, _BAND_WIDTH = "rgba(213, 94, 0, 0.2)", 2  # twice the expected error holds about nine samples in ten
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}

Window = Sequence[float]  # from and to, on the time axis; empty for all of it


class ScoredRun(NamedTuple):
    """A model's output for each record of `data`, its error, and perhaps the error `expected` at each sample."""

    data: Data
    outputs: list[Array]
    score: Score
    expected: list[Array] | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        data: Data,
        warmup: int | None = None,
        after: Data | None = None,
        steps: int | None = None,
    ) -> "ScoredRun":
        """The options and the error are those of `Model.score`."""
        warmup, steps = model.warmup_for(data, warmup, after), steps_for(model, steps)
        outputs = model.simulate_records(data, warmup, after, steps)
        return cls.scored(matching(model, data), outputs, warmup, steps)

    @classmethod
    def scored(
        cls, data: Data, outputs: list[Array], warmup: int = 0, steps: int | None = None
    ) -> "ScoredRun":
        measured, simulated = [y[warmup:] for _, y in data.records], [y[warmup:] for y in outputs]
        return cls(
            data, outputs, score_of(data.output_names, measured, simulated, [0.0] * len(outputs), steps)
        )

    def of_output(self, name: str) -> "ScoredRun":
        outputs = [as_columns(y)[:, self.data.output_index(name)] for y in self.outputs]
        return ScoredRun(self.data.with_outputs(name), outputs, self.score.outputs[name])


class _Timeline:
    """Records end to end. Each of a few test records follows its training partner, if it has one."""

    def __init__(self, train: Data, test: Data | None, window: Window = ()) -> None:
        parts = [require_data(train)] if test is None else [require_data(train), require_data(test)]
        order = [(part, k) for part, data in enumerate(parts) for k in range(len(data.records))]
        self.paired = len(parts[0].records) == len(parts[-1].records) <= _MOST_DIVIDERS
        if self.paired:
            order.sort(key=lambda place: place[1])
        self.step, self.title = train.dt or 1.0, "time (s)" if train.dt else "sample"
        if len(train.records) > 1:
            self.title += ", records end to end"
        self.spans: list[list[tuple[int, int]]] = [[] for _ in parts]
        self.length = 0
        for part, k in order:
            self.spans[part].append((self.length, self.length + len(parts[part].records[k].y)))
            self.length = self.spans[part][-1][1]
        self.range = list(window) or [0, (self.length - 0.5) * self.step]
        self.first, self.last = (
            int(np.clip(end / self.step + beyond, 0, self.length))
            for end, beyond in zip(self.range, (0, 2), strict=True)
        )
        if self.last - self.first > _POINTS:
            self.title += ", drawn as an envelope"

    def points(self, part: int, records: Sequence[Array]) -> list[tuple[Array, Array]]:
        """The times and values of each record in the window; of very many samples, their envelope."""
        found = []
        for (start, stop), values in zip(self.spans[part], records, strict=True):
            first, last = max(start, self.first), min(stop, self.last)
            if first < last:
                points = max(_POINTS * (last - first) // (self.last - self.first), 4)
                x, y = envelope(np.arange(first, last), values[first - start : last - start], points)
                found.append((x * self.step, y))
        return found

    def line(self, part: int, records: Sequence[Array], colour: str, **more: Any) -> dict[str, Any]:
        look = {"type": "scatter", "mode": "lines", "line": {"color": colour, "width": 1.4}}
        return look | _broken(self.points(part, records)) | more

    def band(self, part: int, centres: Sequence[Array], widths: Sequence[Array]) -> dict[str, Any]:
        lower, upper = (
            self.points(part, [centre + sign * width for centre, width in zip(centres, widths, strict=True)])
            for sign in (-1, 1)
        )
        outlines = [
            (np.append(low[0], high[0][::-1]), np.append(low[1], high[1][::-1]))
            for low, high in zip(lower, upper, strict=True)
        ]
        name = f"± {_BAND_WIDTH} × the expected error"
        look = {"type": "scatter", "mode": "none", "fill": "toself", "fillcolor": _BAND, "hoverinfo": "skip"}
        return look | {"name": name, "legendgroup": name} | _broken(outlines)

    def shapes(self) -> list[dict[str, Any]]:
        def band(start: int, stop: int, **look: Any) -> dict[str, Any]:
            x0, x1 = (start - 0.5) * self.step, (stop - 0.5) * self.step
            return {"x0": x0, "x1": x1, "y0": 0, "y1": 1, "yref": "paper", **look}

        train, *test = self.spans
        if test and not self.paired:
            test = [[(test[0][0][0], self.length)]]
        shaded = [
            band(*span, type="rect", fillcolor=SHADE, line={"width": 0}) for spans in test for span in spans
        ]
        dotted = {"color": GREY, "width": 1, "dash": "dot"}
        dividers = [band(start, start, type="line", line=dotted) for start, _ in train[1:]]
        return shaded + (dividers if len(dividers) <= _MOST_DIVIDERS else [])

    def layout(self, rows: int, headings: Sequence[str] = ()) -> dict[str, Any]:
        """Panels one above the other, on one time axis."""
        layout: dict[str, Any] = {
            "xaxis": {
                "title": {"text": self.title},
                "range": self.range,
                "exponentformat": "none",
                "anchor": f"y{axis_number(rows - 1)}",
            },
            "shapes": self.shapes(),
        }
        gap = 0.24 / rows if headings else 0.0
        for row in range(rows):
            domain = [1 - (row + 1) / rows, 1 - row / rows - gap]
            layout[f"yaxis{axis_number(row)}"] = {"domain": domain, "fixedrange": True}
        place = {"x": 0, "y": 1, "xref": "paper", "xanchor": "left", "yanchor": "bottom", "showarrow": False}
        layout["annotations"] = [
            {"text": heading, "yref": f"y{axis_number(row)} domain", **place}
            for row, heading in enumerate(headings)
        ]
        return layout


def _broken(pieces: Sequence[tuple[Array, Array]]) -> dict[str, Array]:
    """The x and y of one trace with a gap between its pieces."""
    return {
        name: np.concatenate([[], *(np.append(piece[axis], np.nan) for piece in pieces)])[:-1]
        for axis, name in enumerate("xy")
    }


def signals(data: Data, test: Data | None = None) -> go.Figure:
    """Each output above each input.

    Parameters
    ----------
    data : Data
    test : Data, optional
        Held-out data, which is shaded.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = vk.figures.signals(*vk.datasets.load("simulated-drive"))
    """
    return signals_within(data, test, ())


def signals_within(data: Data, test: Data | None, window: Window) -> go.Figure:
    timeline, traces = _Timeline(data, test, window), []
    rows = [("output", k, name) for k, name in enumerate(data.output_names)]
    rows += [("input", k, name) for k, name in enumerate(data.input_names)]
    for row, (role, column, name) in enumerate(rows):
        for number, part in enumerate([data] if test is None else [data, test]):
            records = [(u if role == "input" else as_columns(y))[:, column] for u, y in part.records]
            colour = GREEN if role == "input" else BLUE
            traces.append(
                timeline.line(number, records, colour, name=text(name), yaxis=f"y{axis_number(row)}")
            )
    layout = timeline.layout(len(rows), [f"{role}: {text(name)}" for role, _, name in rows])
    figure = go.Figure(traces, layout | {"showlegend": False, "margin": {"t": 40}})
    held_out = "" if test is None else f", and {len(test):,} held out (shaded)"
    return styled(figure, f"{text(data.label)}: {len(data):,} samples{held_out}", 100 + 100 * len(rows))


def comparison(
    model: Model, train: Data, test: Data | None = None, warmup: int | None = None, *, continued: bool = False
) -> go.Figure:
    """Measured against free-run output, with the held-out data shaded and in a band of the expected error.

    An unstable model has its one-step prediction instead, and no band.

    Parameters
    ----------
    model : Model
    train, test : Data
        The data that it was fitted to and, optionally, data that it was not.
    warmup : int, optional
        Each record's first outputs set its initial state and are not scored. The default is that of `Model.score`.
    continued : bool
        Each test record instead goes on from the end of its training record.

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> figure = vk.figures.comparison(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), train, test, continued=True)
    """
    training = ScoredRun.of(model, train, warmup)
    if test is None:
        return comparison_of(training)
    run = ScoredRun.of(model, test, after=train) if continued else ScoredRun.of(model, test, warmup)
    if model.is_unstable:  # the expected error is that of a free run
        return comparison_of(training, run)
    if continued:
        pairs = zip(training.data.records, run.data.records, strict=True)
        expected = [
            model.expected_error(np.vstack([before.u, own.u]))[len(before.u) :] for before, own in pairs
        ]
    else:
        first = model.warmup_for(test, warmup)
        expected = [model.expected_error(u, y[:first]) for u, y in run.data.records]
    return comparison_of(training, run._replace(expected=expected))


def comparison_of(train: ScoredRun, test: ScoredRun | None = None) -> go.Figure:
    """The comparison of runs that are already made."""
    title = f"{text(train.data.label)}: output and the model's {run_name(train.score.steps)}"
    below = {"y": 0, "yref": "container"}  # where it has room for a second line
    figure = go.Figure(comparison_parts(train, test)).update_layout(legend=below, margin={"t": 45, "b": 80})
    return styled(figure, title, 170 + 190 * train.data.n_outputs)


def comparison_parts(
    train: ScoredRun, test: ScoredRun | None = None, *, errors: bool = True, window: Window = ()
) -> dict[str, Any]:
    """The comparison as plain dictionaries, which are quick enough to follow a slider.

    With `errors` they are in the legend or, for several outputs, above each one's panel.
    """
    timeline, names = _Timeline(train.data, test.data if test else None, window), train.data.output_names
    runs = list(
        zip([train, test] if test else [train], ["training", "held-out test"], [BLUE, RED], strict=False)
    )
    headings = [
        "; ".join(
            f"{kind}: {run.score.kind} RMSE {run.score.outputs[name].rmse:.3g}" for run, kind, _ in runs
        )
        for name in names
    ]
    several, traces = len(names) > 1, []
    layout = timeline.layout(len(names), headings * (several and errors)) | {"legend": _LEGEND}
    for row, output in enumerate(names):
        bands, measured, simulated = [], [], []
        for part, (run, kind, colour) in enumerate(runs):
            name, own = "model, held out" if part else "model", [as_columns(y)[:, row] for y in run.outputs]
            if errors and not several:
                name = f"{kind}: {run.score.kind} MSE {run.score.mse:.3g}, RMSE {run.score.rmse:.3g}"
            measured.append(_measured(timeline, part, run.data, row))
            simulated.append(timeline.line(part, own, colour, name=name, legendgroup=name, hoverinfo="x+y"))
            if run.expected is not None:
                bands.append(
                    timeline.band(part, own, [_BAND_WIDTH * as_columns(e)[:, row] for e in run.expected])
                )
        place = {"yaxis": f"y{axis_number(row)}"} | ({"showlegend": False} if row else {})
        traces += [trace | place for trace in (*measured, *simulated, *bands)]
        layout[f"yaxis{axis_number(row)}"] |= {
            "title": {"text": text(output)},
            **_range_around(measured, simulated),
        }
    return {"data": traces, "layout": layout}


def overlay_parts(
    train: Data, test: Data | None, runs: Mapping[str, Sequence[ScoredRun]], window: Window = ()
) -> dict[str, Any]:
    """Several models' runs on `train` and `test` in one plot, a colour each."""
    timeline = _Timeline(train, test, window)
    measured = [_measured(timeline, part, data) for part, data in enumerate([train, test]) if data]
    simulated = [
        timeline.line(part, run.outputs, colour, name=text(name), legendgroup=name, showlegend=not part)
        for (name, own), colour in zip(runs.items(), itertools.cycle(COLOURS))
        for part, run in enumerate(own)
    ]
    layout = timeline.layout(1) | {"legend": _LEGEND}
    layout["yaxis"] |= {
        "title": {"text": text(train.output_name)},
        **_range_around(measured, simulated or measured),
    }
    return {"data": measured + simulated, "layout": layout}


def overlay_panels(runs: Mapping[tuple[str, str], Mapping[str, ScoredRun]]) -> go.Figure:
    """A panel for each experiment and output, with the run of each model that has that output."""
    shown = dict(itertools.islice(runs.items(), _MOST_PANELS))
    models = dict.fromkeys(name for own in shown.values() for name in own)
    firsts = [next(iter(own.values())) for own in shown.values()]
    headings = [
        text(f"{experiment}. {first.score.kind.capitalize()} RMSE: ")
        + "; ".join(f"{text(name)} <b>{run.score.rmse:.3g}</b>" for name, run in own.items())
        for ((experiment, _), own), first in zip(shown.items(), firsts, strict=True)
    ]
    panels = Panels(headings, columns=1, height=max(200, _LEGEND_ROW * (len(models) + 1) // len(shown)))
    listed = set()
    for panel, (own, first) in enumerate(zip(shown.values(), firsts, strict=True)):
        parts = overlay_parts(first.data, None, {name: [own[name]] if name in own else [] for name in models})
        for trace in parts["data"]:
            label = within_width(name := trace["name"], _LEGEND_WIDTH)
            panels.add(panel, trace | {"name": label, "showlegend": name not in listed})
            listed.add(name)
        layout, number = parts["layout"], axis_number(panel)
        for axis in "xy":
            wanted = {
                key: value for key, value in layout[f"{axis}axis"].items() if key not in ("anchor", "domain")
            }
            panels.figure.layout[f"{axis}axis{number}"].update(wanted)
        place = {"xref": f"x{number}", "yref": f"y{number} domain"}
        panels.figure.layout.shapes += tuple(shape | place for shape in layout["shapes"])
    cut = f" (the first {len(shown)} of {len(runs)} panels)" * (len(shown) < len(runs))
    return panels.done(f"The output and each model's {run_name(firsts[0].score.steps)}{cut}")


def _measured(timeline: _Timeline, part: int, data: Data, column: int = 0) -> dict[str, Any]:
    name = "simulated data" if data.simulated else "measured"
    records = [as_columns(y)[:, column] for _, y in data.records]
    return timeline.line(part, records, GREY, name=name, legendgroup=name, showlegend=not part)


def _range_around(measured: list[dict[str, Any]], simulated: list[dict[str, Any]]) -> dict[str, Any]:
    """A range that follows the measurements, so that an output which blows up does not flatten them."""
    y, outputs = (np.concatenate([trace["y"] for trace in traces]) for traces in (measured, simulated))
    if np.isnan(y).all():
        return {}
    low, high = np.nanmin(y), np.nanmax(y)
    span = (high - low) or 1.0
    bottom = np.clip(np.nanmin(outputs), low - span / 2, low - span / 10)
    return {"range": [float(bottom), float(np.clip(np.nanmax(outputs), high + span / 10, high + span / 2))]}
