"""How the searches behave: against each other, from different starts, and as the basis grows."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

from ..drawing.style import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, PURPLE, RED, styled, text
from ..searching import Result
from ..searching.comparison import Comparison
from ..searching.objective import Objective
from ..searching.surfaces import Surface
from ..systems.bases import Kautz
from .poles import error_surface

__all__ = ["error_against_size", "search_race", "start_map", "surrogate"]

_METHOD_COLOURS = {
    "global": INK,
    "lm": RED,
    "bayes": BLUE,
    "swarm": GREEN,
    "ants": ORANGE,
    "evolution": PURPLE,
}
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "cross")
_LOG = {"type": "log", "minorloglabels": "complete", "tickformat": "~g", "dtick": "D2"}


def search_race(comparison: Comparison) -> go.Figure:
    """Each contender's lowest error so far, the median over seeds, against evaluations and against time.

    Parameters
    ----------
    comparison : the result of `vk.searching.compare`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> race = vk.searching.compare(train, 2, contenders={"lm": {"method": "lm"}}, runs=2)
    >>> figure = vk.figures.search_race(race)
    """
    figure = make_subplots(1, 2, shared_yaxes=True, horizontal_spacing=0.04)
    methods = [runs[0].method for runs in comparison.runs.values()]
    for k, (name, runs) in enumerate(comparison.runs.items()):
        line = {
            "color": _METHOD_COLOURS[methods[k]],
            "dash": _DASHES[methods[:k].count(methods[k]) % len(_DASHES)],
        }
        for column, against in enumerate(("evaluations", "time"), 1):
            at = np.unique(np.concatenate([getattr(run.trace, against) for run in runs])).astype(float)
            at = np.geomspace(at[0], at[-1], 120)
            best = comparison.median_best(name, against, at)
            known = np.isfinite(best)
            curve = go.Scatter(x=at[known], y=best[known], mode="lines", line=line, name=text(name))
            figure.add_trace(curve.update(legendgroup=str(k), showlegend=column == 1), 1, column)
    # The first guesses may be far worse, and would squeeze the part where the methods differ.
    finals = [np.median([run.trace.best[-1] for run in runs]) for runs in comparison.runs.values()]
    low = np.log10(max(comparison.lowest, 1e-300))
    span = max(np.log10(max(*finals, 1e-300)) - low, 0.3)
    figure.update_yaxes(_LOG, range=[low - 0.05 * span, low + 1.5 * span])
    figure.update_yaxes(title=f"lowest {_kind(runs[0])} so far", col=1)
    figure.update_xaxes(type="log", dtick=1, title="evaluations", col=1)
    figure.update_xaxes(type="log", dtick=1, title="time (s)", col=2)
    return styled(figure, f"{_subject(runs[0])}, median of {len(runs)} runs", 430)


def start_map(descents: Sequence[Result]) -> go.Figure:
    """Each start, marked by the minimum that it reaches; stars are the minima.

    Parameters
    ----------
    descents : the result of `vk.searching.descents`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> figure = vk.figures.start_map(vk.searching.descents(train, 2, across=4))
    """
    groups: list[list[Result]] = []
    for descent in sorted(descents, key=lambda descent: descent.trace.best[-1]):
        if twins := [group for group in groups if _same_minimum(group[0], descent)]:
            twins[0].append(descent)
        else:
            groups.append([descent])
    commonest = sorted(groups[1:], key=len, reverse=True)[: len(COLOURS) - 1]
    shown = [group for group in groups if group is groups[0] or group in commonest]
    figure = go.Figure()

    def add_starts(group: list[Result], name: str, **marker: object) -> None:
        b, c = [descent.trace.b[0] for descent in group], [descent.trace.c[0] for descent in group]
        name = f"{name} ({len(group) / len(descents):.0%} of starts)"
        figure.add_scatter(x=b, y=c, mode="markers", name=name, marker=marker)

    for group, colour, symbol in zip(shown, COLOURS, _SYMBOLS, strict=False):
        add_starts(group, f"{group[0].trace.best[-1]:.4g}", color=colour, symbol=symbol, size=10)
    if others := [descent for group in groups if group not in shown for descent in group]:
        add_starts(others, "others", color=GREY, symbol="circle-open", size=7)
    star = {
        "symbol": "star",
        "size": 19,
        "color": COLOURS[: len(shown)],
        "line": {"color": INK, "width": 1.5},
    }
    b, c = [_kautz(group[0]).b for group in shown], [_kautz(group[0]).c for group in shown]
    figure.add_scatter(x=b, y=c, mode="markers", name="the minima", marker=star, cliponaxis=False)
    figure.update_layout(xaxis_title="b", yaxis_title="c", legend_title=f"{_kind(descents[0])} reached")
    return styled(figure, f"{_subject(descents[0])}: which start reaches which minimum", 430)


def error_against_size(sizes: ArrayLike, errors: Mapping[str, ArrayLike], title: str = "") -> go.Figure:
    """Named curves of mean squared error. A two-dimensional entry is a family of thin grey curves.

    Parameters
    ----------
    sizes : list of int
    errors : dict from a name to an error for each size
    title : str

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = vk.figures.error_against_size([2, 4, 6], {"training": [0.1, 0.03, 0.02]})
    """
    figure, colours = go.Figure(), iter(COLOURS * len(errors))
    for name, values in errors.items():
        curves, shared = (
            np.asarray(values, dtype=float),
            {"x": sizes, "name": text(name), "legendgroup": name},
        )
        if curves.ndim == 1:
            figure.add_scatter(y=curves, mode="lines+markers", line_color=next(colours), **shared)
        else:
            for k, curve in enumerate(curves):
                figure.add_scatter(
                    y=curve, mode="lines", line={"color": GREY, "width": 0.8}, showlegend=not k, **shared
                )
    figure.update_xaxes(title="Kautz functions", tickvals=sizes).update_yaxes(
        type="log", dtick=1, title="MSE"
    )
    # A held-out error may blow up by many decades, which would flatten the other curves.
    logs = np.log10(np.maximum(np.vstack(list(errors.values())), 1e-300))
    figure.update_yaxes(range=[logs.min() - 0.2, min(logs.max(), logs[:, 0].max() + 1.5) + 0.2])
    return styled(figure, text(title))


def surrogate(result: Result, kernel: str = "matern") -> go.Figure:
    """The mean of a Gaussian process fitted to all that a search evaluated, with those points.

    Parameters
    ----------
    result : the result of `vk.search`, for a Kautz basis
    kernel : "matern" or "squared-exponential"

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> figure = vk.figures.surrogate(vk.search(train, 2, method="lm"))
    """
    from ..searching.bayes import BayesianOptimiser

    _kautz(result)
    objective, trace = Objective(result.problem, result.region), result.trace
    region, process = objective.space, BayesianOptimiser(objective.box, kernel=kernel)
    process.tell(list(map(region.coordinates, trace.b, trace.c)), np.log(np.maximum(trace.value, 1e-300)))
    b = (np.arange(100) + 0.5) / 50 - 1
    c = b[:50] if result.region == "complex" else b
    cells = np.stack(np.meshgrid(b, c), axis=-1)
    points = np.array([region.coordinates(*cell) for cell in cells.reshape(-1, 2)])
    inside = np.isclose(region.parameters(points), cells.reshape(-1, 2)).all(axis=1)
    mean = np.where(inside, np.exp(process.posterior(points)[0]), np.nan).reshape(len(c), len(b), 1)
    surface = Surface(result.problem, (b, c), mean, np.zeros_like(mean))
    figure = error_surface(surface, paths={"points evaluated": (trace.b, trace.c)}, mark=result.basis)
    figure.update_traces(
        mode="markers", marker={"color": RED, "size": 8}, selector={"name": "points evaluated"}
    )
    return figure.update_annotations(text=f"What the Gaussian process expects of the {_kind(result)}")


def _same_minimum(lower: Result, other: Result) -> bool:
    near = np.abs(lower.poles.parameters - other.poles.parameters).sum() < 0.08
    return bool(near and other.trace.best[-1] <= 1.01 * lower.trace.best[-1])


def _kautz(result: Result) -> Kautz:
    if not isinstance(result.basis, Kautz) or result.orders:
        raise ValueError("This figure is for searches of one Kautz basis, which have just b and c.")
    return result.basis


def _kind(result: Result) -> str:
    return "training MSE" if result.problem.criterion == "mse" else "held-out MSE"


def _subject(result: Result) -> str:
    problem = result.problem
    return f"{text(problem.data.label)}, size {problem.size}, degree {problem.degree}"
