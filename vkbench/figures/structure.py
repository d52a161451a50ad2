"""A model's structure: its block diagram, and the candidates that it beat."""

from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..drawing.labels import wrapped
from ..drawing.panels import log_ticks
from ..drawing.style import BLUE, GREY, INK, ORANGE, RED, SKY, styled, text
from ..model import Model, summary
from ..model.leader import leader_of, output_of
from ..systems.channels import Channel
from ..systems.series import Series
from ..systems.state_space import StateSpace

__all__ = ["block_diagram", "candidates"]

_LINEAR, _NONLINEAR = "rgba(86, 180, 233, 0.22)", "rgba(230, 159, 0, 0.22)"  # tints, for any theme
_MOST_ROWS, _MOST_CANDIDATES = 6, 25
_NAME_LETTERS, _BOX_LETTERS = 14, 18  # on one line


class _Block(NamedTuple):
    title: str
    lines: list[str]
    colour: str = _LINEAR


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

    def box(self, left: float, right: float, top: float, bottom: float, block: _Block) -> None:
        corners = {"x0": left, "x1": right, "y0": top - 0.42, "y1": bottom + 0.42}
        self.shapes.append(
            {"type": "rect", "fillcolor": block.colour, "line": {"color": GREY, "width": 1}, **corners}
        )
        lines = [wrapped(line, _BOX_LETTERS, most=4) for line in block.lines]
        self.words((left + right) / 2, (top + bottom) / 2, [f"<b>{block.title}</b>", *lines])

    def arrow(self, *points: tuple[float, float]) -> None:
        if len(points) > 2:
            path = "M" + "L".join(f"{x},{y}" for x, y in points[:-1])
            self.shapes.append({"type": "path", "path": path, "line": {"color": INK, "width": 1.3}})
        (ax, ay), (x, y) = points[-2:]
        look = {"axref": "x", "ayref": "y", "arrowhead": 2, "arrowwidth": 1.3, "arrowcolor": INK, "text": ""}
        self.notes.append({"x": x, "y": y, "ax": ax, "ay": ay, **look})


def _series_blocks(system: Series) -> tuple[list[_Block], _Block | None]:
    """The blocks in a row from the inputs' filters to the output, and the one in the loop."""
    static = [summary.describe_static_map(system)]
    if system.is_linear:
        stages = [_Block("weighted sum", static)]
    else:
        stages = [_Block("nonlinearity" if system.n_knots else "polynomial", static, _NONLINEAR)]
    if system.is_low_rank:
        count = system.monomials.n_variables
        stages.insert(0, _Block("weighted sum" + "s" * (count > 1), [f"{system.n_functions} to {count}"]))
    stages += [_Block("output filter", _filter_words(system.output))] if system.output else []
    stages += [_Block("saturation", [], _NONLINEAR)] * system.saturates
    return stages, _Block("feedback filters", _filter_words(system.feedback)) if system.feedback else None


def _state_space_blocks(system: StateSpace, row: int) -> tuple[list[_Block], _Block | None]:
    stages = [_Block("linear dynamics", [f"{system.order} state{'s' * (system.order != 1)}"])]
    if order := system.integrators[row].order:
        stages.append(_Block("double " * (order > 1) + "integrator", []))
    stages += [_Block("saturation", [], _NONLINEAR)] * bool(system.limits[row])
    units = _Block("nonlinearity", [summary.describe_static_map(system)], _NONLINEAR)
    return stages, units if system.n_units else None


def block_diagram(model: Model, output: str | int = 0) -> go.Figure:
    """Linear blocks in blue and static nonlinear ones in orange. Of a committee, those of its leader.

    Parameters
    ----------
    model : Model
    output : str or int
        Which output, of a model that has several.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4), rank=1)
    >>> figure = vk.figures.block_diagram(model)
    """
    model, row, remark = leader_of(model, output)
    system, diagram = model.system, _Diagram()
    if isinstance(system, StateSpace):
        stages, loop = _state_space_blocks(system, row)
    else:
        assert isinstance(system, Series)
        stages, loop = _series_blocks(system)
    rows = [(model.input_names[c.source], c) for c in system.inputs[:_MOST_ROWS]]
    last = len(rows) - 1 + bool(loop)
    width, middle = 84 / (len(stages) + 1), last / 2
    box = min(width - 3.5, 20)
    lefts = (9 + width * (np.arange(len(stages) + 1) + 0.5) - box / 2).tolist()

    for place, (name, channel) in enumerate(rows):
        diagram.words(6, place, [wrapped(text(name), _NAME_LETTERS)], "right")
        if channel.basis or channel.delay:
            diagram.arrow((6.5, place), (lefts[0], place))
            own = (
                _Block("input filters", _filter_words(channel))
                if channel.basis
                else _Block(f"delay {channel.delay}", [])
            )
            diagram.box(lefts[0], lefts[0] + box, place, place, own)
        diagram.arrow((lefts[0] + box if channel.basis or channel.delay else 6.5, place), (lefts[1], place))
    for number, (stage, left) in enumerate(zip(stages, lefts[1:], strict=True), start=1):
        top, bottom = (0, last) if number == 1 else (middle, middle)
        diagram.box(left, left + box, top, bottom, stage)
        diagram.arrow((left + box, middle), (lefts[number + 1] if number < len(stages) else 96, middle))
    diagram.words(96.5, middle, [wrapped(text(model.output_name), _NAME_LETTERS)], "left")
    if loop:
        diagram.box(lefts[0], lefts[0] + box, last, last, loop)
        diagram.arrow((lefts[0] + box, last), (lefts[1], last))
        # A series feeds back its output, and a state-space model its states.
        tap = (lefts[1] + box / 2, last + 0.42) if isinstance(system, StateSpace) else (93.5, middle)
        diagram.arrow(tap, (tap[0], last + 0.65), (7, last + 0.65), (7, last), (lefts[0], last))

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
    return styled(
        go.Figure(layout=layout), f"Structure: {model.structure} model{remark}{hidden}", 180 + 95 * last
    )


def candidates(model: Model, output: str | int = 0) -> go.Figure:
    """The candidates of `identify` by their held-out error, best first.

    Parameters
    ----------
    model : Model
    output : str or int
        Which output, of a model that has several.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4), rank=1)
    >>> figure = vk.figures.candidates(model)
    """
    model = output_of(model, output)
    findings = model.findings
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
        cause = (
            "only a linear model can be unstable" if findings.unstable else "the model's structure was given"
        )
        title = f"No candidates were compared: {cause}"
        figure.update_xaxes(visible=False).update_yaxes(visible=False)
    return styled(figure, title, max(140 + 20 * len(kept), 260) if kept else 100)
