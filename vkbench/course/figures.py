"""The lessons' pictures. They only draw: whatever a student should understand is computed in the lesson."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ..checks import Array
from ..data import Data
from ..drawing.style import BLUE, COLOURS, GREEN, GREY, ORANGE, RED, SHADE, styled, text, time_axis
from ..figures.poles import error_surface
from ..marquardt import Step
from ..model import Model
from ..searching.surfaces import Surface
from ..systems.bases import Basis, Kautz
from ..systems.monomials import term_count

if TYPE_CHECKING:
    from ..searching.bayes import BayesianOptimiser

_LEGEND = {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
_LOG = {"type": "log", "exponentformat": "power", "minorloglabels": "none"}


def _panels(title: str, *axes: tuple[str, str], rows: int = 1, height: int = 400, **grid: Any) -> go.Figure:
    """Subplots with the given (x, y) axis titles, over one legend."""
    figure = make_subplots(rows, -(-len(axes) // rows), horizontal_spacing=0.09, **grid)
    for number, (x, y) in enumerate(axes, start=1):
        figure.layout[f"xaxis{number}"].title, figure.layout[f"yaxis{number}"].title = x, y
    return styled(figure, title, height).update_layout(legend=_LEGEND, margin={"t": 45, "b": 80})


def _line(
    figure: go.Figure,
    panel: int,
    x: Any,
    y: Any,
    colour: str,
    name: str = "",
    dash: str = "solid",
    **more: Any,
) -> None:
    """A trace without a name stays out of the legend."""
    look = {"mode": "lines", "line": {"color": colour, "width": 2, "dash": dash}, "showlegend": bool(name)}
    figure.add_scatter(x=x, y=y, name=text(name), xaxis=f"x{panel}", yaxis=f"y{panel}", **look | more)


def _dots(size: int, symbol: str = "circle") -> dict[str, Any]:
    """The options that make a `_line` into markers."""
    return {"mode": "markers", "marker": {"size": size, "symbol": symbol}}


def _band(figure: go.Figure, x: Array, centre: Array, width: Array, name: str) -> None:
    look = {"mode": "none", "fill": "toself", "fillcolor": "rgba(86, 180, 233, 0.3)", "hoverinfo": "skip"}
    _line(
        figure,
        1,
        np.append(x, x[::-1]),
        np.append(centre + width, (centre - width)[::-1]),
        BLUE,
        name,
        **look,
    )


def approximations(h: Array, bases: Mapping[str, Basis], size: int) -> go.Figure:
    """The impulse response `h` on `size` functions of each basis, and the share that every size misses."""
    figure = _panels(
        f"A simulated resonance on {size} function{'s' * (size != 1)} of each basis",
        ("lag (samples)", "impulse response"),
        ("number of functions", "share of the energy missed"),
        column_widths=[0.6, 0.4],
    )
    shown = np.arange(min(len(h), 80))
    _line(figure, 1, shown, h[shown], GREY, "plant", **_dots(6))
    for (name, basis), colour in zip(bases.items(), COLOURS, strict=False):
        functions = basis.resized(max(basis.size, size)).impulse_response(len(h))
        weights = h @ functions
        missed = np.maximum(1 - np.cumsum(weights**2) / (h @ h), 1e-16)
        label = f"{name}: misses {100 * missed[size - 1]:.2f}%"
        _line(figure, 1, shown, functions[shown, :size] @ weights[:size], colour, label)
        _line(figure, 2, np.arange(len(missed)) + 1, missed, colour)
        _line(figure, 2, [size], [missed[size - 1]], colour, **_dots(11))
    reach = 1.15 * np.abs(h).max()
    return figure.update_layout(yaxis_range=[-reach, reach], yaxis2=_LOG | {"range": [-5, 0.2], "dtick": 1})


def pole_map(basis: Kautz) -> go.Figure:
    """Lines of equal radius and angle in the pole's plane and in that of (b, c), with the basis marked."""
    figure = _panels(
        "The same lines in the plane of the pole and in the plane of (b, c)",
        ("real part of the pole", "imaginary part"),
        ("b", "c"),
        height=380,
    )
    turn, radii = np.exp(1j * np.linspace(0, np.pi, 91)), np.linspace(0, 1, 51)
    families = [
        ("radius 0.4, 0.6, 0.8", BLUE, "solid", [r * turn for r in (0.4, 0.6, 0.8)]),
        ("angle 30°, 60°, ... 150°", GREEN, "dot", [radii * turn[k] for k in range(15, 90, 15)]),
        ("unit circle", ORANGE, "solid", [turn]),
        ("real axis", GREY, "dash", [np.linspace(-1, 1, 101) + 0j]),
    ]
    for name, colour, dash, curves in families:
        p = np.concatenate([np.append(curve, np.nan) for curve in curves])
        _line(figure, 1, p.real, p.imag, colour, name, dash)
        _line(figure, 2, 2 * p.real / (1 + abs(p) ** 2), -(abs(p) ** 2), colour, dash=dash)
    _line(figure, 1, [basis.pole.real], [basis.pole.imag], RED, "the plant's pole", **_dots(13, "x"))
    _line(figure, 2, [basis.b], [basis.c], RED, **_dots(13, "x"))
    return figure.update_layout(yaxis={"scaleanchor": "x", "constrain": "domain"}, xaxis_constrain="domain")


def two_pulses(together: Array, apart: Array, h2: Array, gap: int) -> go.Figure:
    """The response to two pulses against the sum of their own, and the line of `h2` between them."""
    figure = _panels(
        f"A simulated plant's response to pulses at t = 0 and t = {gap}",
        ("t (samples)", "output"),
        ("lag a", "lag b"),
        column_widths=[0.6, 0.4],
    )
    t, last = np.arange(len(together)), len(h2) - 1
    _line(figure, 1, t, together, BLUE, "both pulses together")
    _line(figure, 1, t, apart, GREY, "sum of each alone", "dash")
    _line(figure, 1, t, together - apart, GREEN, "difference: twice h2 along the green line")
    bar = {"title": {"text": "h2(a, b)"}, "thickness": 10, "outlinewidth": 0}
    figure.add_heatmap(z=h2.T, zmid=0, colorscale="RdBu_r", colorbar=bar, name="h2", xaxis="x2", yaxis="y2")
    _line(figure, 2, [gap, last], [0, last - gap], GREEN)
    square = {"range": [-0.5, last + 0.5], "constrain": "domain"}
    return figure.update_layout(xaxis2=square, yaxis2=square | {"scaleanchor": "x2"})


def term_growth(largest: int = 60, degrees: Sequence[int] = (1, 2, 3, 4)) -> go.Figure:
    """The number of coefficients of a Volterra series with symmetric kernels."""
    figure = _panels(
        "The size of a Volterra series", ("lags, or basis functions", "coefficients"), height=340
    )
    sizes = list(range(1, largest + 1))
    for degree, colour in zip(degrees, COLOURS, strict=False):
        _line(figure, 1, sizes, [term_count([n] * degree) for n in sizes], colour, f"degree {degree}")
    return figure.update_yaxes(_LOG, dtick=1)


def pole_fit(surface: Surface, model: Model, data: Data) -> go.Figure:
    """The model's place on the error surface, beside its free run on the training data."""
    figure = error_surface(surface, mark=model.basis if isinstance(model.basis, Kautz) else None)
    t, unit = time_axis(len(data), data.dt)
    _line(figure, 2, t, data.y, GREY, data.label)
    _line(figure, 2, t, model.simulate(data.u), BLUE, "model")
    span = np.ptp(data.y)
    figure.add_annotation(
        figure.layout.annotations[0],
        text=f"At the ring: training free-run MSE <b>{model.score(data).mse:.4f}</b>",
        xref="x2 domain",
    )
    figure.update_traces(colorbar_x=0.42, selector="heatmap")
    return figure.update_layout(
        xaxis_domain=[0, 0.42],
        xaxis2={"domain": [0.55, 1], "anchor": "y2", "title": unit},
        yaxis2={
            "anchor": "x2",
            "title": "output",
            "range": [data.y.min() - span / 4, data.y.max() + span / 4],
        },
        margin_r=20,
    )


def marquardt_step(
    t: Array, y: Array, curve: Callable[[Array], Array], steps: Sequence[Step], step: int
) -> go.Figure:
    """A curve fit after `step` trials, with the error and λ of each. Past the last step it shows the last."""
    step = min(step, len(steps) - 1)
    now, numbers = steps[step], np.arange(step + 1)
    what = f"Step {step}, {'kept' if now.accepted else 'refused'}" if step else "Start"
    figure = _panels(
        f"{what}{' (the last)' * (step == len(steps) - 1)}: training MSE {now.best.cost / len(y):.3g}"
        f" at x = ({', '.join(f'{value:.4g}' for value in now.best.x)})",
        ("t", "y"),
        ("", "training MSE"),
        ("step", "damping λ"),
        rows=2,
        height=440,
        specs=[[{"rowspan": 2}, {}], [None, {}]],
        column_widths=[0.6, 0.4],
        vertical_spacing=0.08,
    )
    _line(figure, 1, t, y, GREY, "simulated data", **_dots(5))
    _line(figure, 1, t, curve(now.best.x), BLUE, "best curve so far")
    errors = np.array([s.best.cost / len(y) for s in steps])
    dampings, kept = np.array([s.damping for s in steps]), np.array([s.accepted for s in steps[: step + 1]])
    _line(figure, 2, numbers, errors[numbers], BLUE, mode="lines+markers")
    _line(figure, 3, numbers[1:], dampings[numbers[1:]], GREY, dash="dot")
    for chosen, colour, name, symbol in [
        (kept, GREEN, "step kept", "circle"),
        (~kept, RED, "step refused", "x"),
    ]:
        trials = numbers[chosen & (numbers > 0)]
        _line(figure, 3, trials, dampings[trials], colour, name, **_dots(8, symbol))
    # Fixed ranges, so that only the data moves with the slider.
    for panel, values in [(2, errors), (3, dampings)]:
        logs = np.log10(np.maximum(values, 1e-30))
        figure.layout[f"yaxis{panel}"].update(_LOG, range=[logs.min() - 0.7, logs.max() + 0.7], nticks=5)
        figure.layout[f"xaxis{panel}"].range = [-0.5, len(steps) - 0.5]
    both = np.concatenate([y, curve(now.best.x)])
    return figure.update_layout(yaxis_range=[both.min() - 2, both.max() + 2])


def bayes_step(optimiser: BayesianOptimiser, x: Array, truth: Array) -> go.Figure:
    """What an optimiser of one variable believes of the function `truth`, and where it looks next."""
    best, following = optimiser.values.argmin(), float(optimiser.ask()[0])
    figure = _panels(
        f"After {len(optimiser.values)} evaluations: lowest MSE {optimiser.values[best]:.3g} "
        f"at x = {optimiser.points[best, 0]:.3f}; next x = {following:.3f}",
        ("", "training MSE (simulated data)"),
        ("x", "acquisition"),
        rows=2,
        height=460,
        row_heights=[0.7, 0.3],
        shared_xaxes=True,
        vertical_spacing=0.05,
    )
    mean, deviation = optimiser.posterior(x)
    _band(figure, x, mean, 2 * deviation, "± 2 standard deviations")
    _line(figure, 1, x, truth, GREY, "true error, hidden from the optimiser", "dash")
    _line(figure, 1, x, mean, BLUE, "posterior mean")
    _line(figure, 1, optimiser.points[:, 0], optimiser.values, RED, "evaluated", **_dots(9))
    x = np.union1d(x, following)  # late on, the acquisition's peak is narrower than the grid's step
    worth, chosen = optimiser.acquisition(x), optimiser.acquisition([following])
    reason = "the acquisition's peak" if chosen[0] > worth.max() / 2 else "the widest gap"
    _line(figure, 2, x, worth, GREEN, fill="tozeroy")
    _line(figure, 2, [following], chosen, ORANGE, f"next: {reason}", **_dots(11, "diamond"), cliponaxis=False)
    margin = np.ptp(truth) / 4
    return figure.update_layout(yaxis_range=[truth.min() - margin, truth.max() + margin])


def overfitting(models: Mapping[int, Model], size: int, train: Data, test: Data) -> go.Figure:
    """One model's free run through `train` and on into `test`, and the errors of the models of every size."""
    training = {n: model.score(train).mse for n, model in models.items()}
    held_out = {n: model.score(test, after=train).mse for n, model in models.items()}
    t, unit = time_axis(len(train) + len(test), train.dt)
    figure = _panels(
        f"Size {size}, {models[size].n_terms} terms: training MSE {training[size]:.2g}, "
        f"test MSE {held_out[size]:.2g}",
        (unit, "output"),
        ("Kautz functions", "free-run MSE"),
        column_widths=[0.62, 0.38],
    )
    y, cut = np.concatenate([train.y, test.y]), len(train)
    _line(figure, 1, t, y, GREY, train.label)
    runs = [
        ("training", BLUE, t[:cut], models[size].simulate_records(train), training),
        ("test (shaded)", RED, t[cut:], models[size].simulate_records(test, after=train), held_out),
    ]
    for name, colour, times, (output,), errors in runs:
        _line(figure, 1, times, output, colour, f"model, {name}")
        _line(figure, 2, list(errors), list(errors.values()), colour)
        _line(figure, 2, [size], [errors[size]], colour, **_dots(11))
    _line(
        figure,
        2,
        [min(models), max(models)],
        [test.y.var()] * 2,
        GREY,
        "variance of the test output",
        "dot",
    )
    figure.add_vrect(t[cut], t[-1], fillcolor=SHADE, line_width=0, row=1, col=1)
    return figure.update_layout(yaxis_range=[y.min() - np.ptp(y) / 2, y.max() + np.ptp(y) / 2], yaxis2=_LOG)


def disagreement(model: Model, rivals: Sequence[Model], test: Data) -> go.Figure:
    """A model's free run on `test`, with those of its rivals and the band of the error that it expects."""
    t, unit = time_axis(len(test), test.dt)
    (y,), expected = model.simulate_records(test, 0), model.expected_error(test.u)
    errors = (
        f"free-run test RMSE {model.score(test, 0).rmse:.2g}, expected {np.sqrt(np.mean(expected**2)):.2g}"
    )
    figure = _panels(f"Inputs up to {np.abs(test.u).max():.2g}: {errors}", (unit, "output"))
    _band(figure, t, y, 2 * expected, "± 2 × the expected error")
    for number, rival in enumerate(rivals):
        name, thin = f"{len(rivals)} rivals" * (not number), {"color": ORANGE, "width": 1}
        _line(figure, 1, t, rival.simulate_records(test, 0)[0], ORANGE, name, line=thin)
    _line(figure, 1, t, test.y, GREY, test.label, **_dots(4))
    _line(figure, 1, t, y, BLUE, "model")
    reach = 3 * np.abs(test.y).max()
    return figure.update_layout(yaxis_range=[-reach, reach])
