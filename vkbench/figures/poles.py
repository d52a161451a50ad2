"""Where the poles are: on the error surface over (b, c), and in the unit circle."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from ..checks import Array
from ..drawing.panels import log_ticks
from ..drawing.style import BLUE, COLOURS, GREEN, GREY, INK, ORANGE, RED, SKY, axis_number, styled, text
from ..searching import Result, Trace
from ..searching.surfaces import Surface
from ..systems.bases import Basis

__all__ = ["error_surface", "search_progress", "unit_circle"]

_MEANINGS = {"mse": "Training MSE, plain model", "validation": "Held-out free-run MSE, default model"}
_PATH_COLOURS = (RED, "#FF7EB6", ORANGE, SKY, "#FFFFFF", INK)
_HATCH = "rgba(185, 185, 185, 0.6)"

Paths = Mapping[str, Trace | tuple[ArrayLike, ArrayLike]]


def error_surface(
    *surfaces: Surface, paths: Paths | None = None, mark: Basis | None = None, preview: bool = False
) -> go.Figure:
    """One or more surfaces side by side, on a log scale. That of a real pole is a curve.

    The poles are complex below the dashed line, and hatched cells are ill conditioned.

    Parameters
    ----------
    surfaces : results of `vk.surface`
    paths : dict, optional
        From a name to a search's trace, or to arrays of b and c.
    mark : basis, optional
        Poles to point out.
    preview : bool
        Say in the titles that only part of the data was used.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> surface = vk.surface(train, size=2)
    >>> figure = vk.figures.error_surface(surface, mark=surface.best)
    """
    if not surfaces or not all(isinstance(surface, Surface) for surface in surfaces):
        raise ValueError("error_surface takes one or more results of vk.surface.")
    parts, problem = surface_parts(surfaces, paths, preview), surfaces[0].problem
    poles = problem.poles
    if mark is not None:
        within = problem.section - poles.owners.index(poles.owners[problem.section])
        parts["layout"]["shapes"] = mark_shapes(mark.sections[within % len(mark.sections)], len(surfaces))
    title = f"{text(problem.data.label)}: {type(poles.basis).__name__} size {problem.size}, degree {problem.degree}"
    title += f", section {problem.section} moving" * (len(poles.sections) > 1)
    return styled(go.Figure(parts), title, 440).update_layout(margin={"t": 65, "r": 75})


def surface_parts(
    surfaces: Sequence[Surface], paths: Paths | None = None, preview: bool = False
) -> dict[str, Any]:
    """The surfaces as plain dictionaries, which are quick enough to redraw at every step of a search."""
    traces: list[dict[str, Any]] = []
    legend = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
    layout: dict[str, Any] = {"annotations": [], "legend": legend, "showlegend": True}
    for k, surface in enumerate(surfaces):
        number = axis_number(k)
        domain = [
            k / len(surfaces) + 0.04 * (k > 0),
            (k + 1) / len(surfaces) - 0.08 * (k + 1 < len(surfaces)),
        ]
        if len(surface.axes) == 1:
            main, overlays = _curve(surface), _curve_overlays(surface, paths or {})
            across, up = _axis("pole", surface.pole), _error_axis(surface, titled=not k)
            layout |= {"hovermode": "x", "hoverdistance": -1}
        else:
            main, overlays = _heatmap(surface, domain[1]), _overlays(surface, paths or {})
            across, up = _axis("b", surface.b), _axis("c", surface.c)
            # By range, since the cells differ while one surface is finer than the other.
            if k and np.allclose(up["range"], layout["yaxis"].get("range", np.nan)):
                up |= {"title": {}, "showticklabels": False}
        # Overlays that could be hovered would take the clicks meant for the cells.
        shared = {"type": "scatter", "hoverinfo": "skip", "showlegend": not k}
        own = [main, *(shared | {"legendgroup": overlay["name"]} | overlay for overlay in overlays)]
        traces += [trace | {"xaxis": f"x{number}", "yaxis": f"y{number}"} for trace in own]
        layout[f"xaxis{number}"] = across | {"domain": domain, "anchor": f"y{number}"}
        layout[f"yaxis{number}"] = up | {"anchor": f"x{number}"}
        place = {"x": 0, "y": 1, "xref": f"x{number} domain", "yref": "paper", "xanchor": "left"}
        layout["annotations"].append(
            {
                "text": "<b>Preview:</b> " * preview + _MEANINGS[surface.criterion],
                "showarrow": False,
                "yanchor": "bottom",
                **place,
            }
        )
    return {"data": traces, "layout": layout}


def mark_shapes(section: Sequence[float], panels: int) -> list[dict[str, Any]]:
    """A ring at (b, c) on each panel, or a line at a real pole, as layout shapes."""
    numbers = [axis_number(k) for k in range(panels)]
    if len(section) == 1:
        line = {"type": "line", "x0": section[0], "x1": section[0], "y0": 0, "y1": 1, "line": {"color": GREY}}
        return [line | {"xref": f"x{number}", "yref": f"y{number} domain"} for number in numbers]
    ring = {
        "type": "circle",
        "xsizemode": "pixel",
        "ysizemode": "pixel",
        "xanchor": section[0],
        "yanchor": section[1],
    }
    ring |= {"x0": -7, "x1": 7, "y0": -7, "y1": 7}
    return [
        ring | {"xref": f"x{number}", "yref": f"y{number}", "line": line}
        for number in numbers
        for line in ({"color": "black", "width": 4.5}, {"color": "white", "width": 2})
    ]


def search_progress(result: Result) -> go.Figure:
    """The error of each evaluation of one search, the lowest so far, and Levenberg-Marquardt's damping λ.

    Parameters
    ----------
    result : the result of `vk.search`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> figure = vk.figures.search_progress(vk.search(train, size=2, method="lm"))
    """
    title = f"Search {text(result.method)}: {_MEANINGS[result.problem.criterion]}"
    return styled(go.Figure(progress_parts(result)), title, 320)


def progress_parts(result: Result) -> dict[str, Any]:
    trace, kind = result.trace, "training" if result.problem.criterion == "mse" else "held-out"
    lines: list[dict[str, Any]] = [
        {
            "name": "tried",
            "showlegend": False,
            "y": trace.value,
            "mode": "markers",
            "marker": {"size": 4, "color": GREY, "opacity": 0.6},
        },
        {"name": "lowest", "y": trace.best, "mode": "lines", "line": {"color": RED, "shape": "hv"}},
    ]
    layout: dict[str, Any] = {
        "xaxis": {"title": {"text": "evaluation"}},
        "yaxis": {"title": {"text": f"{kind} MSE"}, "nticks": 5, **log_ticks(trace.value)},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    if np.isfinite(trace.damping).any():
        lines.append(
            {
                "name": "λ",
                "y": trace.damping,
                "yaxis": "y2",
                "line": {"color": GREEN, "width": 1.5},
                "mode": "lines",
            }
        )
        side = {"overlaying": "y", "side": "right", "showgrid": False, "tickmode": "auto", "nticks": 5}
        layout["yaxis2"] = {"title": {"text": "damping λ"}, "type": "log", **side}
    return {"data": [{"type": "scatter", "x": trace.evaluations, **line} for line in lines], "layout": layout}


def unit_circle(bases: Basis | Mapping[str, Basis]) -> go.Figure:
    """The poles of a basis, or of several named ones, in the complex plane.

    Parameters
    ----------
    bases : a basis, or a dict from a name to a basis

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = vk.figures.unit_circle(vk.Kautz(0.9, -0.7, 4))
    """
    return styled(go.Figure(circle_parts(bases)), "Poles", 380)


def circle_parts(bases: Basis | Mapping[str, Basis], ringed: ArrayLike = ()) -> dict[str, Any]:
    named = bases if isinstance(bases, Mapping) else {"poles": bases}

    def marked(poles: ArrayLike, name: str, **marker: Any) -> dict[str, Any]:
        places = {"x": np.real(poles), "y": np.imag(poles)}
        return {"type": "scatter", "mode": "markers", "name": text(name), "marker": marker, **places}

    traces = [
        marked(basis.poles, name, symbol="x", size=12, color=COLOURS[k % len(COLOURS)])
        for k, (name, basis) in enumerate(named.items())
    ]
    if np.size(ringed):
        traces.append(
            marked(ringed, "selected", symbol="circle-open", size=20, color=GREY, line={"width": 2})
        )
    axis = {"range": [-1.1, 1.1], "constrain": "domain", "tickvals": [-1, -0.5, 0, 0.5, 1]}
    disc = {"type": "circle", "x0": -1, "x1": 1, "y0": -1, "y1": 1, "layer": "between"}
    layout = {
        "xaxis": axis | {"title": {"text": "real part"}},
        "yaxis": axis | {"title": {"text": "imaginary part"}, "scaleanchor": "x"},
        "shapes": [disc | {"line": {"color": GREY, "width": 1.5}, "fillcolor": "rgba(86, 180, 233, 0.1)"}],
        "showlegend": isinstance(bases, Mapping),
    }
    return {"data": traces, "layout": layout}


def _axis(name: str, values: Array) -> dict[str, Any]:
    ordered = np.unique(values)
    first, last = np.diff(ordered)[[0, -1]] if len(ordered) > 1 else (1.0, 1.0)
    reach = [float(ordered[0] - first / 2), float(ordered[-1] + last / 2)]
    return {"title": {"text": name}, "range": reach, "showgrid": False, "zeroline": False}


def _curve(surface: Surface) -> dict[str, Any]:
    order = np.argsort(surface.pole)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": surface.pole[order],
        "y": surface.values[order],
        "line": {"color": BLUE, "width": 2},
        "showlegend": False,
        "hovertemplate": "MSE %{y:.4g}<extra></extra>",
    }


def _error_axis(surface: Surface, titled: bool) -> dict[str, Any]:
    low, high = _log_range(surface.values)
    margin = (high - low) / 10
    return log_ticks(10 ** np.array([low, high])) | {
        "title": {"text": "MSE" * titled},
        "range": [low - margin, high + margin],
        "fixedrange": True,
    }


def _curve_overlays(surface: Surface, paths: Paths) -> list[dict[str, Any]]:
    doubtful = surface.ill_conditioned
    dots = {"ill conditioned": (surface.pole[doubtful], surface.values[doubtful], GREY)}
    order = np.argsort(surface.pole)
    for (name, path), colour in zip(paths.items(), itertools.cycle(_PATH_COLOURS)):
        # A grid's dots would hide the curve.
        poles = (
            _tried(surface, path)[0, path.stage != "grid"] if isinstance(path, Trace) else np.asarray(path[0])
        )
        errors = np.interp(poles, surface.pole[order], surface.values[order], np.nan, np.nan)
        dots[text(name)] = poles, errors, colour
    return [
        {"name": name, "mode": "markers", "x": x, "y": y, "marker": {"size": 5, "color": colour}}
        for name, (x, y, colour) in dots.items()
    ]


def _tried(surface: Surface, trace: Trace) -> Array:
    """The values that a search tried for the surface's own section, a row for each of its parameters."""
    poles = surface.problem.poles
    if trace.names == poles.names:
        return trace.parameters[:, poles.columns[surface.problem.section]].T
    if len(trace.names) != len(surface.axes):
        raise ValueError("The search and the surface are for different kinds of basis.")
    return trace.parameters.T


def _log_range(values: Array) -> tuple[float, float]:
    """A few cells that are far worse than the rest would otherwise take up the scale."""
    logs = np.log10(np.maximum(values, np.finfo(float).tiny))
    low = float(np.nanmin(logs))
    return low, max(float(np.nanquantile(logs, 0.95)), low + 1e-6)


def _heatmap(surface: Surface, right: float) -> dict[str, Any]:
    cells = np.ix_(np.argsort(surface.c), np.argsort(surface.b))
    values = surface.values[cells]
    logs = np.log10(np.maximum(values, np.finfo(float).tiny))
    low, high = _log_range(values)
    ticks = _round_values(low, high)
    bar = {"x": right, "xpad": 4, "ypad": 0, "thickness": 9, "outlinewidth": 0, "tickfont": {"size": 11}}
    return {
        "type": "heatmap",
        "x": np.sort(surface.b),
        "y": np.sort(surface.c),
        "z": logs,
        "zmin": low,
        "zmax": high,
        "customdata": values,
        "colorscale": "Viridis",
        "reversescale": True,
        "colorbar": bar
        | {"tickvals": np.log10(ticks).tolist(), "ticktext": [f"{tick:.7g}" for tick in ticks]},
        "hoverongaps": False,
        "hovertemplate": "b = %{x:.4f}<br>c = %{y:.4f}<br>MSE %{customdata:.4g}<extra></extra>",
    }


def _round_values(low: float, high: float) -> list[float]:
    """A few round numbers between 10**low and 10**high."""
    decades = range(int(np.floor(low)), int(np.ceil(high)) + 1)
    for leading in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = [m * 10.0**d for d in decades for m in leading if low <= np.log10(m) + d <= high]
        if len(ticks) >= 3:
            return ticks[:: -(-len(ticks) // 7)]
    return [
        float(f"{tick:.{1 - min(int(np.log10(high - low)), 0)}e}") for tick in np.logspace(low, high, 5)[1:-1]
    ]


def _hatching(surface: Surface) -> dict[str, Array]:
    """A diagonal stroke across each ill-conditioned cell. As one line it draws far faster than markers."""
    rows, columns = np.nonzero(surface.ill_conditioned)

    def strokes(axis: Array, cells: np.ndarray) -> Array:
        widths = np.abs(np.gradient(axis)) if len(axis) > 1 else np.ones(1)
        return (axis[cells, None] + widths[cells, None] * [-0.5, 0.5, np.nan]).ravel()

    return {"x": strokes(surface.b, columns), "y": strokes(surface.c, rows)}


def _overlays(surface: Surface, paths: Paths) -> list[dict[str, Any]]:
    # With a double pole at p, b = 2p / (1 + p²) and c = -p².
    p = np.linspace(-1, 1, 201)
    boundary = {"name": "poles are complex below", "mode": "lines", "x": 2 * p / (1 + p * p), "y": -p * p}
    overlays: list[dict[str, Any]] = [
        boundary | {"line": {"color": "white", "width": 3}, "showlegend": False},
        boundary | {"line": {"color": "#555555", "width": 1.5, "dash": "dash"}},
        {
            "name": "ill conditioned",
            "mode": "lines",
            "line": {"color": _HATCH, "width": 0.8},
            **_hatching(surface),
        },
    ]
    for k, (name, path) in enumerate(paths.items()):
        colour = _PATH_COLOURS[k % len(_PATH_COLOURS)]
        if isinstance(path, Trace):
            b, c = _tried(surface, path)
            tried = {"name": text(name), "mode": "markers", "x": b, "y": c, "showlegend": False}
            on_grid = path.stage == "grid"
            overlays.append(
                tried
                | {
                    "marker": {
                        "size": np.where(on_grid, 1.6, 3.5),
                        "line": {"width": 0},
                        "color": colour,
                        "opacity": 0.7,
                    }
                }
            )
            improved = path.value == path.best
            improved[np.flatnonzero(improved & on_grid)[:-1]] = False  # a grid has no order worth joining
            path = b[improved], c[improved]
        overlays.append(
            {
                "name": text(name),
                "mode": "lines+markers",
                "x": np.asarray(path[0], dtype=float),
                "y": np.asarray(path[1], dtype=float),
                "line": {"color": colour, "width": 2},
                "marker": {"size": 6, "line": {"color": "white", "width": 1}},
            }
        )
    return overlays
