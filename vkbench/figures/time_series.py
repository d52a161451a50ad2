"""Signals in time: the data itself, and a model's output against it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..checks import Array
from ..data import Data, require_data
from ..model import Model
from ..model.score import Score, score_of
from .style import BLUE, GREEN, GREY, RED, SHADE, envelope, styled, text

__all__ = ["comparison", "signals"]

_MOST_DIVIDERS, _POINTS = 30, 2500


class FreeRun(NamedTuple):
    """A model's output for each record of `data`, and its error."""

    data: Data
    outputs: list[Array]
    score: Score

    @classmethod
    def of(cls, model: Model, data: Data, warmup: int = 0, after: Data | None = None) -> "FreeRun":
        """The options and the error are those of `Model.score`."""
        outputs = model.simulate_records(data, warmup, after)
        measured = [y[warmup:] for _, y in data.records]
        return cls(data, outputs, score_of(measured, [y[warmup:] for y in outputs], [0.0] * len(outputs)))


class _Timeline:
    """Records end to end. Each of a few test records follows its training partner, if it has one."""

    def __init__(self, train: Data, test: Data | None) -> None:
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

    def line(self, part: int, records: Sequence[Array], colour: str, **more: Any) -> dict[str, Any]:
        """One trace, broken between records; long ones are drawn as their envelope."""
        xs, ys, gap = [], [], np.array([np.nan])
        for (start, stop), values in zip(self.spans[part], records, strict=True):
            points = max(_POINTS * (stop - start) // self.length, 4)
            x, y = envelope(np.arange(start, stop, dtype=float), values, points)
            xs += [x * self.step, gap]
            ys += [y, gap]
        x, y = np.concatenate(xs[:-1]), np.concatenate(ys[:-1])
        return {
            "type": "scatter",
            "mode": "lines",
            "x": x,
            "y": y,
            "line": {"color": colour, "width": 1.4},
        } | more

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

    def axis(self) -> dict[str, Any]:
        return {"title": {"text": self.title}, "range": [0, (self.length - 0.5) * self.step]}


def signals(data: Data, test: Data | None = None) -> go.Figure:
    """The output above each input, with the held-out data `test` shaded."""
    timeline, names = _Timeline(data, test), [data.output_name, *data.input_names]
    figure = make_subplots(len(names), 1, shared_xaxes=True, vertical_spacing=0.12 / len(names))
    for row, name in enumerate(names):
        for number, part in enumerate([data] if test is None else [data, test]):
            records = [u[:, row - 1] if row else y for u, y in part.records]
            figure.add_trace(
                timeline.line(number, records, GREEN if row else BLUE, name=text(name)), row + 1, 1
            )
        figure.update_yaxes(title=f"{'input' if row else 'output'} {text(name)}", row=row + 1)
    figure.update_xaxes(timeline.axis(), row=len(names))
    figure.update_layout(shapes=timeline.shapes(), showlegend=False, margin_t=40)
    held_out = "" if test is None else f", and {len(test):,} held out (shaded)"
    return styled(figure, f"{text(data.label)}: {len(data):,} samples{held_out}", 100 + 100 * len(names))


def comparison(
    model: Model, train: Data, test: Data | None = None, warmup: int = 0, *, continued: bool = False
) -> go.Figure:
    """Measured against free-run output, with the held-out data `test` shaded.

    The first `warmup` outputs of each record set its initial state and are not scored. With `continued`,
    each test record instead goes on from the end of its training record.
    """
    runs = [FreeRun.of(model, train, warmup)]
    if test is not None:
        runs.append(FreeRun.of(model, test, after=train) if continued else FreeRun.of(model, test, warmup))
    return comparison_of(*runs)


def comparison_of(train: FreeRun, test: FreeRun | None = None) -> go.Figure:
    """The comparison of runs that are already made."""
    title = f"{text(train.data.label)}: output and the model's free run"
    return styled(go.Figure(comparison_parts(train, test)), title, 360)


def comparison_parts(train: FreeRun, test: FreeRun | None = None, *, errors: bool = True) -> dict[str, Any]:
    """The comparison as plain dictionaries, which are quick enough to follow a slider."""
    timeline = _Timeline(train.data, test.data if test else None)
    measured, simulated = [], []
    kinds = zip([train, test] if test else [train], ["training", "held-out test"], [BLUE, RED], strict=False)
    for part, (run, kind, colour) in enumerate(kinds):
        records = [y for _, y in run.data.records]
        name = "simulated data" if run.data.simulated else "measured"
        measured.append(timeline.line(part, records, GREY, name=name, legendgroup=name, showlegend=not part))
        name = "model, held out" if part else "model"
        if errors:
            name = f"{kind}: free-run MSE {run.score.mse:.3g}, RMSE {run.score.rmse:.3g}"
        simulated.append(timeline.line(part, run.outputs, colour, name=name, hoverinfo="x+y"))
    layout = {
        "xaxis": timeline.axis(),
        "yaxis": {"title": {"text": text(train.data.output_name)}, **_range_around(measured, simulated)},
        "shapes": timeline.shapes(),
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return {"data": measured + simulated, "layout": layout}


def _range_around(measured: list[dict[str, Any]], simulated: list[dict[str, Any]]) -> dict[str, Any]:
    """A range that follows the measurements, so that an output which blows up does not flatten them."""
    y, outputs = (np.concatenate([trace["y"] for trace in traces]) for traces in (measured, simulated))
    low, high = np.nanmin(y), np.nanmax(y)
    span = (high - low) or 1.0
    bottom = np.clip(np.nanmin(outputs), low - span / 2, low - span / 10)
    return {"range": [float(bottom), float(np.clip(np.nanmax(outputs), high + span / 10, high + span / 2))]}
