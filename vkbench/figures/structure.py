"""A model's structure: its block diagram, its linear blocks, its nonlinearity and the candidates it beat."""

import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ..analysis.frequency import lowest_frequency, output_response, variable_response
from ..analysis.operating_point import OperatingPoint
from ..analysis.result import NotApplicable, frequency_unit, require_model
from ..checks import Array
from ..drawing.panels import Panels, log_ticks
from ..drawing.style import BLUE, COLOURS, GREY, INK, ORANGE, RED, SKY, styled, text
from ..model import Model, summary
from ..model.coefficients import function_labels
from ..systems.channels import FEEDBACK, Channel
from ..systems.series import Series

__all__ = ["block_diagram", "candidates", "linear_blocks", "nonlinearity"]

_LINEAR, _NONLINEAR = "#DCEEF8", "#FCE9CC"
_MOST_ROWS, _MOST_BRANCHES, _MOST_CURVES, _MOST_CANDIDATES = 6, 3, 6, 25


def _series(model: Model) -> Series:
    if not isinstance(system := require_model(model).system, Series):
        raise NotApplicable("This figure is for models on bases, and this is a state-space model.")
    return system


def _filter_words(channel: Channel) -> list[str]:
    words = [summary.describe_basis(channel.basis)] + [f"delay {channel.delay}"] * (channel.delay > 0)
    return words + ["with feedthrough"] * bool(channel.feedthrough and channel.basis)


class _Diagram:
    """Boxes and arrows on a canvas 100 wide, with one unit of height for each row."""

    def __init__(self) -> None:
        self.shapes: list[dict[str, Any]] = []
        self.notes: list[dict[str, Any]] = []

    def words(self, x: float, y: float, lines: list[str], anchor: str = "center") -> None:
        self.notes.append({"x": x, "y": y, "text": "<br>".join(lines), "showarrow": False, "xanchor": anchor})

    def box(
        self, left: float, right: float, top: float, bottom: float, lines: list[str], colour: str
    ) -> None:
        corners = {"x0": left, "x1": right, "y0": top - 0.42, "y1": bottom + 0.42}
        self.shapes.append(
            {"type": "rect", "fillcolor": colour, "line": {"color": GREY, "width": 1}, **corners}
        )
        self.words((left + right) / 2, (top + bottom) / 2, [f"<b>{lines[0]}</b>", *lines[1:]])

    def arrow(self, *points: tuple[float, float]) -> None:
        if len(points) > 2:
            path = "M" + "L".join(f"{x},{y}" for x, y in points[:-1])
            self.shapes.append({"type": "path", "path": path, "line": {"color": INK, "width": 1.3}})
        (ax, ay), (x, y) = points[-2:]
        look = {"axref": "x", "ayref": "y", "arrowhead": 2, "arrowwidth": 1.3, "arrowcolor": INK, "text": ""}
        self.notes.append({"x": x, "y": y, "ax": ax, "ay": ay, **look})


def block_diagram(model: Model) -> go.Figure:
    """Linear blocks in blue and static nonlinear ones in orange."""
    system, diagram = _series(model), _Diagram()
    rows = [(model.input_names[c.source], c) for c in system.inputs[:_MOST_ROWS]]
    last = len(rows) - 1 + bool(system.feedback)
    static = textwrap.wrap(summary.describe_static_map(system), 18)
    if system.is_linear:
        stages = [(["weighted sum", *static], _LINEAR)]
    else:
        stages = [(["nonlinearity" if system.n_knots else "polynomial", *static], _NONLINEAR)]
    if system.is_low_rank:
        count = system.monomials.n_variables
        stages.insert(
            0,
            (["weighted sums" if count > 1 else "weighted sum", f"{system.n_functions} to {count}"], _LINEAR),
        )
    stages += [(["output filter", *_filter_words(system.output)], _LINEAR)] if system.output else []
    stages += [(["saturation"], _NONLINEAR)] * system.saturates
    width, middle = 84 / (len(stages) + 1), last / 2
    box = min(width - 3.5, 20)
    lefts = (9 + width * (np.arange(len(stages) + 1) + 0.5) - box / 2).tolist()

    for row, (name, channel) in enumerate(rows):
        diagram.words(6, row, [text(line) for line in textwrap.wrap(name, 14)[:3]], "right")
        if channel.basis or channel.delay:
            diagram.arrow((6.5, row), (lefts[0], row))
            diagram.box(
                lefts[0], lefts[0] + box, row, row, ["input filters", *_filter_words(channel)], _LINEAR
            )
        diagram.arrow((lefts[0] + box if channel.basis or channel.delay else 6.5, row), (lefts[1], row))
    for number, ((lines, colour), left) in enumerate(zip(stages, lefts[1:], strict=True), start=1):
        top, bottom = (0, last) if number == 1 else (middle, middle)
        diagram.box(left, left + box, top, bottom, lines, colour)
        diagram.arrow((left + box, middle), (lefts[number + 1] if number < len(stages) else 96, middle))
    diagram.words(96.5, middle, [text(line) for line in textwrap.wrap(model.output_name, 14)[:3]], "left")
    if system.feedback:
        diagram.box(
            lefts[0],
            lefts[0] + box,
            last,
            last,
            ["feedback filters", *_filter_words(system.feedback)],
            _LINEAR,
        )
        diagram.arrow((lefts[0] + box, last), (lefts[1], last))
        diagram.arrow((93.5, middle), (93.5, last + 0.65), (7, last + 0.65), (7, last), (lefts[0], last))

    layout = {
        "shapes": diagram.shapes,
        "annotations": [{"font": {"size": 12}} | note for note in diagram.notes],
        "xaxis": {"range": [-5, 108], "visible": False, "fixedrange": True},
        "yaxis": {"range": [last + 0.8, -0.5], "visible": False, "fixedrange": True},
        "margin": {"l": 10, "r": 10, "t": 50, "b": 10},
    }
    hidden = f" (the first {len(rows)} of {len(system.inputs)} input channels)" * (
        len(system.inputs) > len(rows)
    )
    return styled(go.Figure(layout=layout), f"Structure: {model.structure} model{hidden}", 180 + 95 * last)


def _branches(model: Model) -> tuple[list[str], list[int]]:
    """The name of each z, and the most nonlinear of them in falling order."""
    system, (centre, ranges) = _series(model), _variable_ranges(model)
    weights = np.abs(system.coefficients[: len(system.monomials)]) * (system.monomials.degrees > 1)
    # A variable that bends nothing on its own may still act in products with others.
    strength = 1e-6 * weights @ (system.monomials.exponents > 0)
    for k in np.flatnonzero(strength):
        z = np.tile(centre, (9, 1))
        z[:, k] = np.linspace(ranges[0, k], ranges[1, k], 9)
        cut = system.static_map(z)
        strength[k] += np.abs(cut - np.linspace(cut[0], cut[-1], 9)).max()
    strength[0] += np.inf if system.n_knots else 0.0
    names = (
        function_labels(system, model.input_names, model.output_name)
        if system.projection is None
        else [f"z{k + 1}" for k in range(len(strength))]
    )
    return names, np.argsort(-strength, kind="stable")[:_MOST_BRANCHES].tolist()


def linear_blocks(model: Model) -> go.Figure:
    """Bode plots of the filters before and after the nonlinearity.

    Gain can move freely between blocks, so each is drawn with a peak of 0 dB.
    """
    system = _series(model)
    slowest = min(lowest_frequency(OperatingPoint.of(model, name)) for name in model.used_inputs[:_MOST_ROWS])
    omega, (names, chosen) = np.geomspace(slowest, np.pi, 400), _branches(model)
    sources = {model.input_names[c.source]: c.source for c in system.inputs}
    sources |= {f"past {model.output_name}": FEEDBACK} if system.feedback else {}
    linear = np.zeros(len(names))
    for (variable,), value in OperatingPoint.of(model).series(1).items():
        linear[variable] = value
    curves: dict[str, np.ndarray] = {}
    for name, source in sources.items():
        response = variable_response(system, source, omega)
        if system.is_low_rank or len(names) == 1:
            curves |= {f"{name} to {names[k]}": response[:, k] for k in sorted(chosen)}
        else:  # the many filters of a full polynomial make one block only for small signals
            curves[f"{name}: small-signal path"] = response @ linear
    curves = dict([(name, curve) for name, curve in curves.items() if np.abs(curve).max() > 0][:_MOST_CURVES])
    panels, unit = Panels(["gain, relative to its peak", "phase"], gap=0.1), frequency_unit(model.dt)
    styles = [{"name": text(name), "colour": colour} for name, colour in zip(curves, COLOURS, strict=False)]
    if system.output:
        curves["output filter"] = output_response(system, omega)
        styles.append({"name": "output filter", "colour": INK, "dash": "dash"})
    for response, style in zip(curves.values(), styles, strict=True):
        panels.bode(
            [0, 1], omega / (model.dt or 1.0), response / (np.abs(response).max() or 1.0), unit, **style
        )
    return panels.done(f"Linear blocks of the {model.structure} model")


def nonlinearity(model: Model) -> go.Figure:
    """The static map. Of many variables it takes the two that bend it most, the others at their mean."""
    system, scaling = _series(model), model.scaling
    (names, chosen), (centre, (lower, upper)) = _branches(model), _variable_ranges(model)
    chosen, result = (
        sorted(chosen[:2]),
        "into the output filter" if system.output else text(model.output_name),
    )

    def mapped(columns: list[int], *values: Array) -> Array:
        z = np.tile(centre, (values[0].size, 1))
        z[:, columns] = np.column_stack([np.ravel(value) for value in values])
        v = system.static_map(z).reshape(values[0].shape)
        ends = (system.limit.lower, system.limit.upper) if system.limit else (-np.inf, np.inf)
        return v if system.output else scaling.unscaled_outputs(v.clip(*ends))

    def in_units(k: int, z: Array) -> Array:
        if system.projection is not None:
            return z
        source = [c.source for c in system.channels for _ in range(c.size)][k]
        scale = scaling.y_scale[0] if source == FEEDBACK else scaling.u_scale[source]
        offset = scaling.y_offset[0] if source == FEEDBACK else scaling.u_offset[source]
        return z * scale + offset * (not names[k].startswith("psi"))  # a lag is the signal itself

    grids = [np.linspace(lower[k], upper[k], 200 if len(chosen) == 1 else 60) for k in chosen]
    axes, titles = (
        [in_units(*pair) for pair in zip(chosen, grids, strict=True)],
        [text(names[k]) + " (weighted sum)" * (system.projection is not None) for k in chosen],
    )
    panels = Panels([""] if len(chosen) == 1 else ["along one", "along the other", "over both"], 3, 0.09)
    for panel, k in enumerate(chosen):
        panels.line(panel, axes[panel], mapped([k], grids[panel]), colour=RED)
        panels.axes(panel, titles[panel], result)
    if len(chosen) == 2:
        panels.figure.update_yaxes(matches="y", **panels.place(1))
        panels.map(2, axes[0], axes[1], mapped(chosen, *np.meshgrid(*grids)), result, colorscale="Viridis")
        panels.axes(2, titles[0], titles[1])
    cuts = f", in the 2 of its {len(names)} variables that bend it most (the others at their mean)"
    return panels.done("Static nonlinearity" + cuts * (len(names) > 2))


def _variable_ranges(model: Model) -> tuple[Array, Array]:
    """The mean of each z in training, and the range that it kept to."""
    system, spread = _series(model), model.leader.spread
    bank, taps = system.bank, system.bank.taps[: system.n_functions]
    seen = np.vstack(
        [
            np.column_stack([spread.mean, spread.factor])[: bank.present],
            np.zeros((len(bank.channels), 1 + spread.factor.shape[1])),
        ]
    )[taps]
    mean, middle, factor = seen[:, 0], seen[:, 0].copy(), seen[:, 1:]
    direct, reach = np.zeros((len(taps), len(model.input_names))), model.scaling.inputs(model.input_range)
    for row in np.flatnonzero(taps >= bank.present):  # a feedthrough, which the state's spread leaves out
        if (source := bank.channels[taps[row] - bank.present].source) >= 0:
            low, high = reach[:, source]
            mean[row], middle[row], direct[row, source] = (
                np.clip(0, low, high),
                (low + high) / 2,
                (high - low) / 2,
            )
    radius = np.linalg.norm(system.mixing @ np.hstack([2.5 * factor, direct]), axis=1)
    ranges = (system.mixing @ middle + np.outer([-1, 1], radius)).clip(*system.polynomial.bounds)
    if system.spline:
        ranges[:, 0] = system.spline.span
    return system.mixing @ mean, ranges


def candidates(model: Model) -> go.Figure:
    """The candidates of `identify` by their held-out error, best first."""
    findings = require_model(model).findings
    usable = [c for c in findings.candidates if 0 < c.held_out_rmse < np.inf]
    kept = sorted(usable, key=lambda c: (not c.chosen, not c.finalist, c.held_out_rmse))[:_MOST_CANDIDATES]
    kept.sort(key=lambda c: c.held_out_rmse)
    figure = go.Figure()
    kinds = ["chosen" if c.chosen else "finalist" if c.finalist else "screened" for c in kept]
    for kind, colour, symbol in (
        ("chosen", RED, "star"),
        ("finalist", BLUE, "circle"),
        ("screened", SKY, "circle-open"),
    ):
        if rows := [row for row, own in enumerate(kinds) if own == kind]:
            figure.add_scatter(
                x=[kept[row].held_out_rmse for row in rows],
                y=rows,
                hovertext=[text(kept[row].description) for row in rows],
                hoverinfo="x+text",
                name=kind,
                mode="markers",
                marker={
                    "color": colour,
                    "symbol": symbol,
                    "size": 14 if kind == "chosen" else 9,
                    "line_width": 0,
                },
            )
    references = [
        ("best linear model", findings.linear_held_out_rmse, ORANGE),
        ("the mean", findings.mean_held_out_rmse, GREY),
    ]
    for name, error, colour in references:
        if error and kept:
            line = {"color": colour, "dash": "dash"}
            figure.add_scatter(x=[error] * 2, y=[-0.7, len(kept) - 0.3], name=name, mode="lines", line=line)
    labels = [text(f"{c.structure}, {c.parameters} parameter{'s' * (c.parameters != 1)}") for c in kept]
    figure.update_yaxes(
        tickvals=list(range(len(kept))), ticktext=labels, range=[len(kept) - 0.3, -0.7], zeroline=False
    )
    ticks = log_ticks(np.concatenate([[], *(trace.x for trace in figure.data)]))
    figure.update_xaxes(ticks, title=f"free-run RMSE of {text(model.output_name)} on held-out blocks")
    title = f"The finalists and the best others of each structure: {len(findings.candidates)} candidates"
    title += f" ({len(kept)} shown)" * (len(kept) < len(findings.candidates))
    if not kept:
        title = "No candidates were compared: the model's structure was given"
        figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return styled(figure, title, max(140 + 20 * len(kept), 260) if kept else 100)
