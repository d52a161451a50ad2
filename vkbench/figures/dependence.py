"""Pictures of dependence, input selection and entropy."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.subplots import make_subplots

from .. import entropy
from ..checks import signal
from ..drawing.style import BLUE, GREY, INK, ORANGE, RED, SHADE, SKY, styled, text
from ..entropy.candidates import variable_name
from ..entropy.examples import OutlierStudy

__all__ = ["dependence_by_lag", "dependence_scatter", "outlier_errors", "unit_square", "worst_case"]

SIGNIFICANCE = 0.05
_LEGEND_BELOW = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}
_MOST_POINTS = 4000


def dependence_by_lag(selection: entropy.Selection) -> go.Figure:
    """The output's dependence on each signal at each lag, with the significant and the selected marked.

    Parameters
    ----------
    selection : the result of `vk.select_inputs`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> selection = vk.select_inputs(vk.entropy.two_of_eight(300), 2, 1)
    >>> figure = vk.figures.dependence_by_lag(selection)
    """
    table = selection.table
    names = list(dict.fromkeys(table.signal))
    values, p_values = (
        table.pivot(index="signal", columns="lag", values=column).loc[names]
        for column in ("dependence", "p_value")
    )
    figure = go.Figure(
        go.Heatmap(
            x=values.columns,
            z=values.to_numpy(),
            customdata=p_values.to_numpy(),
            zmin=0,
            zmax=1,
            colorscale=[[0, "rgba(0, 114, 178, 0.06)"], [1, BLUE]],  # tints, so that a dot shows in any theme
            colorbar={"title": {"text": "dependence", "side": "right"}, "thickness": 14},
            xgap=1,
            ygap=1,
            hoverongaps=False,
            hovertemplate="%{y}, lag %{x}: %{z:.3f}, p = %{customdata:.2f}<extra></extra>",
        )
    )
    ring = {"symbol": "circle-open", "size": 17, "color": RED, "line_width": 2.5}
    for name, rows, marker in (
        (f"p ≤ {SIGNIFICANCE}", table[table.p_value <= SIGNIFICANCE], {"size": 5, "color": INK}),
        ("selected", table[table.selected], ring),
    ):
        places = [names.index(signal) for signal in rows.signal]
        figure.add_scatter(x=rows.lag, y=places, name=name, mode="markers", marker=marker, hoverinfo="skip")
    figure.update_xaxes(title="lag (samples)", showgrid=False, zeroline=False, tickformat="d")
    figure.update_xaxes(dtick=max(1, len(values.columns) // 15))
    figure.update_yaxes(_signal_axis(names), showgrid=False)
    figure.update_layout(showlegend=True, legend=_LEGEND_BELOW)
    title = text(f"Dependence of {selection.data.output_name} by signal and lag: {selection.data.label}")
    return styled(figure, title, 170 + 28 * max(len(names), 4))


def unit_square(
    selection: entropy.Selection, mu_min: float | None = None, eta_max: float | None = None
) -> go.Figure:
    """The paper's unit square: a candidate in the shaded rectangle (17) is excluded.

    All candidates share one heterogeneity, so a second panel spreads them out by signal.

    Parameters
    ----------
    selection : the result of `vk.select_inputs`
    mu_min, eta_max : float, optional
        The rule's thresholds; by default those of the selection.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> selection = vk.select_inputs(vk.entropy.two_of_eight(300), 2, 1)
    >>> figure = vk.figures.unit_square(selection, mu_min=0.3)
    """
    names = list(dict.fromkeys(name for name, _ in selection.candidates))
    figure = make_subplots(cols=2, column_widths=[0.42, 0.58], horizontal_spacing=0.13)
    for column in (1, 2):
        for name, marker in (("kept", {"color": BLUE}), ("excluded", {"color": RED, "symbol": "x-thin"})):
            figure.add_scatter(
                name=name,
                legendgroup=name,
                showlegend=column == 1,
                mode="markers",
                marker={
                    "size": 8,
                    "opacity": 0.8,
                    "line": {"width": 1.5, "color": marker["color"]},
                    **marker,
                },
                hovertemplate="%{text}: %{x:.3f}<extra></extra>",
                cliponaxis=False,
                row=1,
                col=column,
            )
    figure.add_shape(type="rect", x0=0, y1=1, fillcolor=ORANGE, opacity=0.25, line_width=0, layer="below")
    figure.add_shape(
        type="line", xref="x2", yref="y2 domain", y0=0, y1=1, line={"color": GREY, "dash": "dot"}
    )
    figure.update_xaxes(title="dependence μ", range=[0, 1], showline=True, mirror=True)
    figure.update_yaxes(
        title="heterogeneity η", ticks="outside", range=[0, 1], showline=True, mirror=True, col=1
    )
    figure.update_xaxes(range=[-0.03, 1], showgrid=False, zeroline=False, mirror=False, col=2)
    figure.update_yaxes(_signal_axis(names), gridcolor=SHADE, col=2)
    figure.update_layout(legend=_LEGEND_BELOW)
    return show_thresholds(
        styled(figure, height=max(420, 150 + 16 * len(names))),
        selection,
        selection.mu_min if mu_min is None else mu_min,
        selection.eta_max if eta_max is None else eta_max,
    )


def show_thresholds(
    figure: go.Figure, selection: entropy.Selection, mu_min: float, eta_max: float
) -> go.Figure:
    """Move the thresholds of a `unit_square`, in place."""
    mu = selection.dependences
    out = entropy.excluded(mu, mu_min, eta_max)
    names = list(dict.fromkeys(name for name, _ in selection.candidates))
    labels = np.array([text(variable_name(variable)) for variable in selection.candidates])
    heights = (
        np.full(len(mu), selection.heterogeneity),
        np.array([names.index(n) for n, _ in selection.candidates]),
    )
    with figure.batch_update():
        for at, trace in enumerate(figure.data):
            shown = out if trace.name == "excluded" else ~out
            trace.update(
                x=mu[shown].tolist(), y=heights[at // 2][shown].tolist(), text=labels[shown].tolist()
            )
        kept = f"keeps {np.sum(~out)} of {len(out)} candidates"
        figure.layout.title.text = f"The paper's rule {kept}: {text(selection.data.label)}"
        figure.layout.shapes[0].update(x1=mu_min, y0=eta_max)
        figure.layout.shapes[1].update(x0=mu_min, x1=mu_min)
    return figure


def dependence_scatter(x: ArrayLike, y: ArrayLike, label: str = "") -> go.Figure:
    """Two signals against each other, with their correlation and their dependence in the title.

    Parameters
    ----------
    x, y : arrays of one length
    label : str
        Begins the title.

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = vk.figures.dependence_scatter(*vk.entropy.sarmanov(300), "simulated")
    """
    found = entropy.dependence(x, y)
    first, second = signal("x", x), signal("y", y)
    correlation = np.corrcoef(first, second)[0, 1] if np.ptp(first) and np.ptp(second) else 0.0
    shown = slice(None, None, -(-len(first) // _MOST_POINTS))
    marker = {"size": 3, "color": BLUE, "opacity": 0.5}
    figure = go.Figure(go.Scatter(x=first[shown], y=second[shown], mode="markers", marker=marker))
    figure.update_layout(xaxis_title="x", yaxis_title="y")
    numbers = f"correlation {correlation:.3f}, dependence {found.value:.3f} (p = {found.p_value:.2f})"
    return styled(figure, f"{text(label)}: {numbers}" if label else numbers, 440)


def worst_case(fit: entropy.FunctionFit) -> go.Figure:
    """A fit's training errors, and the density of largest entropy that has their variance.

    Parameters
    ----------
    fit : the result of `vk.entropy.fit_function`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> def psi(theta, z):
    ...     return theta @ [z["y", 1], z["u2", 1]]
    >>> figure = vk.figures.worst_case(vk.entropy.fit_function(vk.entropy.two_of_eight(500), psi, np.zeros(2)))
    """
    errors = fit.errors - fit.errors.mean()
    variance = float(errors.var())
    if variance == 0:
        raise ValueError("The fit is exact, so its errors have no density to draw.")
    x = np.linspace(-4, 4, 401) * np.sqrt(variance)
    heights, edges = np.histogram(errors, x[::10], weights=np.full(len(errors), 1 / len(errors)))
    name = f"errors: H₂ ≈ {entropy.renyi_entropy(errors):.3f}"
    figure = go.Figure(go.Bar(x=x[5::10], y=heights / np.diff(edges), name=name, marker_color=SKY))
    name = f"worst case: H₂ = {fit.worst_case_entropy:.3f}"
    figure.add_scatter(x=x, y=entropy.worst_case_density(x, variance), name=name, line_color=RED)
    figure.update_layout(xaxis_title="training error, one step", yaxis_title="density", bargap=0.05)
    return styled(figure, f"The worst-case density of the errors: {text(fit.data.label)}")


def outlier_errors(study: OutlierStudy) -> go.Figure:
    """The error of least squares and of minimum error entropy as outliers are added.

    Parameters
    ----------
    study : the result of `vk.entropy.outlier_study`

    Returns
    -------
    plotly Figure

    Examples
    --------
    >>> figure = vk.figures.outlier_errors(vk.entropy.outlier_study([0.0, 0.1]))
    """
    figure = go.Figure()
    for loss, name, colour in (("squares", "least squares", RED), ("entropy", "minimum error entropy", BLUE)):
        figure.add_scatter(
            x=100 * study.shares, y=study.errors[loss], name=name, mode="lines+markers", line_color=colour
        )
    figure.update_xaxes(title="outliers among the training outputs (%)")
    figure.update_yaxes(title="held-out RMSE, free run", rangemode="tozero")
    return styled(figure, "Error against the noise-free output (simulated)")


def _signal_axis(names: list[str]) -> dict[str, object]:
    return {
        "title": "signal",
        "tickvals": list(range(len(names))),
        "ticktext": [text(name) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "zeroline": False,
    }
