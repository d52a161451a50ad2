"""What a model's blocks do: its filters against frequency, and its nonlinearity in the user's units.

A fit can move any gain, and a sign, from one block to the next. So each filter is drawn with a static gain of +1
or, if it blocks constants, with a peak gain of 1 and an impulse response whose largest swing is upwards.
"""

from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from ..analysis.frequency import output_response, variable_response
from ..analysis.result import frequency_unit
from ..checks import Array
from ..drawing.panels import Panels
from ..drawing.style import COLOURS, INK, RED, styled, text
from ..model import Model
from ..model.coefficients import function_labels
from ..model.leader import leader_of
from ..systems.channels import FEEDBACK
from ..systems.series import Series
from ..systems.state_space import StateSpace

__all__ = ["linear_blocks", "nonlinearity"]

_MOST_BRANCHES = 3
_EVEN_FREQUENCIES = np.linspace(0, np.pi, 2049)
_PASSES_CONSTANTS = 0.05  # a static gain above this share of the peak
_TIME_CONSTANTS_TO_SETTLE, _SETTLING_SAMPLES = 20, (500, 20_000)


class _Gain(NamedTuple):
    value: float
    is_static: bool

    @classmethod
    def of(cls, response: np.ndarray) -> "_Gain":
        """From the response at `_EVEN_FREQUENCIES`."""
        peak = np.abs(response).max()
        if abs(response[0]) > _PASSES_CONSTANTS * peak:
            return cls(float(response[0].real), True)
        impulse = np.fft.irfft(response)
        return cls(float(np.sign(impulse[np.abs(impulse).argmax()]) * peak) or 1.0, False)

    @property
    def words(self) -> str:
        return f"{'static' if self.is_static else 'peak'} gain 1"


def linear_blocks(model: Model, output: str | int = 0) -> go.Figure:
    """Bode plots of the filters before and after the nonlinearity, each with its peak at 0 dB.

    A full polynomial or a state-space model has its path for small signals instead. A committee has its leader's.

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
    >>> figure = vk.figures.linear_blocks(model)
    """
    model, row, remark = leader_of(model, output)
    system = model.system
    slowest = np.abs(1 - system.poles).min(initial=1.0)
    omega = np.geomspace(np.clip(slowest / 10, 1e-6, 0.03), np.pi, 400)
    if isinstance(system, StateSpace):
        curves = _small_signal_paths(model, system, row, omega)
    else:
        assert isinstance(system, Series)
        curves = _filters(model, system, omega)
    curves = {name: curve for name, curve in curves.items() if np.abs(curve).max() > 0}
    drawn = [
        (name, curve, colour, "solid") for (name, curve), colour in zip(curves.items(), COLOURS, strict=False)
    ]
    if isinstance(system, Series) and system.output:
        gain = _Gain.of(output_response(system, _EVEN_FREQUENCIES))
        drawn.append(("output filter", output_response(system, omega) / gain.value, INK, "dash"))
    panels, unit = Panels(["gain, relative to its peak", "phase"], gap=0.1), frequency_unit(model.dt)
    for name, response, colour, dash in drawn:
        relative = response / (np.abs(response).max() or 1.0)
        panels.bode(
            [0, 1], omega / (model.dt or 1.0), relative, unit, name=text(name), colour=colour, dash=dash
        )
    return panels.done(f"Linear blocks of the {model.structure} model of {text(model.output_name)}{remark}")


def _sources(model: Model, system: Series) -> dict[str, int]:
    sources = {model.input_names[channel.source]: channel.source for channel in system.inputs}
    return sources | ({f"past {model.output_name}": FEEDBACK} if system.feedback else {})


def _filters(model: Model, system: Series, omega: Array) -> dict[str, np.ndarray]:
    names, chosen = _branches(model, system)
    responses = {
        name: variable_response(system, source, omega) for name, source in _sources(model, system).items()
    }
    if system.is_low_rank or len(names) == 1:
        gains = {k: _axis(model, system, k, names[k]).gain.value for k in sorted(chosen)}
        return {
            f"{name} to {'the nonlinearity' if len(names) == 1 else names[k]}": response[:, k] / gain
            for name, response in responses.items()
            for k, gain in gains.items()
        }
    # The many filters of a full polynomial make one block only for small signals.
    centre, steps = _variable_ranges(model, system)[0], 1e-6 * np.eye(len(names))
    slopes = system.static_map(centre + steps) - system.static_map(centre - steps)
    return {f"{name}: small-signal path": response @ slopes for name, response in responses.items()}


def _small_signal_paths(model: Model, system: StateSpace, row: int, omega: Array) -> dict[str, np.ndarray]:
    """From each input, with the units replaced by their slopes at the mean training state."""
    order, count = system.order, len(system.channels)
    direct = [order + k for k, channel in enumerate(system.channels) if channel.feedthrough]
    dynamics, readout = np.hstack([system.a, system.b[:, :-1]]), np.zeros(order + count)
    readout[[*range(order), *direct]] = system.readout.matrix[row, :-1]
    if system.projection:
        rest = [model.rest[channel.source] for channel in system.channels]
        z = system.projection.matrix @ [*model.leader.spread.mean[:order], *rest, 1.0]
        is_sharp = np.arange(len(z)) >= len(z) - system.sharp
        units = (
            np.where(is_sharp, np.abs(z) < 1, (1 + z * z) ** -1.5)[:, None] * system.projection.matrix[:, :-1]
        )
        dynamics += system.feedback.matrix @ units if system.feedback else 0.0
        readout += system.bypass.matrix[row] @ units if system.bypass else 0.0
    q = np.exp(1j * omega)
    states = np.linalg.solve(
        q[:, None, None] * np.eye(order) - dynamics[:, :order], dynamics[None, :, order:]
    )
    gains = (readout[:order] @ states + readout[order:]) / (1 - 1 / q[:, None]) ** system.integrators[
        row
    ].order
    return {
        f"{model.input_names[channel.source]}: small-signal path": gains[:, k] / q**channel.delay
        for k, channel in enumerate(system.channels)
    }


class _Axis(NamedTuple):
    """One variable of the static map, in the units of the signal that drives it most."""

    title: str
    gain: _Gain
    scale: float
    offset: float

    def values(self, z: Array) -> Array:
        return z / self.gain.value * self.scale + self.offset


def _axis(model: Model, system: Series, k: int, label: str) -> _Axis:
    sources, scaling = _sources(model, system), model.scaling
    responses = {name: variable_response(system, sources[name], _EVEN_FREQUENCIES)[:, k] for name in sources}
    name = max(responses, key=lambda name: np.abs(responses[name]).max())
    source, gain, size = sources[name], _Gain.of(responses[name]), np.abs(responses[name])
    scale = scaling.y_scale[0] if source == FEEDBACK else scaling.u_scale[source]
    offset = scaling.y_offset[0] if source == FEEDBACK else scaling.u_offset[source]
    mixed = len([response for response in responses.values() if response.any()]) > 1
    if np.ptp(size) < 1e-9 * size.max() and gain.is_static and not mixed:  # no more than a delay
        title = name if system.projection or system.n_functions == 1 else label
    elif system.projection:
        title = f"{label}: " * (len(system.mixing) > 1) + f"{name}, filtered to {gain.words}"
    else:
        title = f"{label}, at {gain.words}"
    return _Axis(text(title + ", with the other signals" * mixed), gain, scale, offset * gain.is_static)


def nonlinearity(model: Model, output: str | int = 0) -> go.Figure:
    """The static map, from the units of the input to those of the output.

    Of many variables it takes the two that bend it most, with the others at their mean. A state-space model's
    nonlinearity is hidden in its loop, so it has its answer to constant inputs instead. A committee has its leader's.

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
    >>> figure = vk.figures.nonlinearity(model)
    """
    model, row, remark = leader_of(model, output)
    system, scaling = model.system, model.scaling
    if model.is_unstable:
        title = (
            f"The model of {text(model.output_name)} has no nonlinearity, and is unstable: it never settles"
        )
        return styled(go.Figure(layout={"xaxis_visible": False, "yaxis_visible": False}), title, 100)
    if isinstance(system, StateSpace):
        return _steady_answers(model, system, row, remark)
    assert isinstance(system, Series)
    (names, chosen), (centre, (lower, upper)) = _branches(model, system), _variable_ranges(model, system)
    chosen, result = sorted(chosen[:2]), text(model.output_name)
    after = _Gain.of(output_response(system, _EVEN_FREQUENCIES))
    if system.output:
        result += f", before a filter of {after.words}"

    def mapped(columns: list[int], *values: Array) -> Array:
        z = np.tile(centre, (values[0].size, 1))
        z[:, columns] = np.column_stack([np.ravel(value) for value in values])
        v = after.value * system.static_map(z).reshape(values[0].shape)
        if not after.is_static:
            return v * scaling.y_scale[0]
        v += system.readout.values[-1] if system.readout else 0.0
        return scaling.unscaled_outputs(v.clip(system.limit.lower, system.limit.upper) if system.limit else v)

    grids = [np.linspace(lower[k], upper[k], 200 if len(chosen) == 1 else 60) for k in chosen]
    axes = [_axis(model, system, k, names[k]) for k in chosen]
    places = [axis.values(grid) for axis, grid in zip(axes, grids, strict=True)]
    panels = Panels([""] if len(chosen) == 1 else ["along one", "along the other", "over both"], 3, 0.11)
    for panel, k in enumerate(chosen):
        panels.line(panel, places[panel], mapped([k], grids[panel]), colour=RED)
        panels.axes(panel, axes[panel].title, result)
    if len(chosen) == 2:
        panels.figure.update_yaxes(matches="y", title="", **panels.place(1))
        panels.map(
            2, places[0], places[1], mapped(chosen, *np.meshgrid(*grids)), result, colorscale="Viridis"
        )
        panels.axes(2, axes[0].title, axes[1].title)
    cuts = f", in the 2 of its {len(names)} variables that bend it most (the others at their mean)"
    return panels.done(f"Static nonlinearity{remark}" + cuts * (len(names) > 2))


def _steady_answers(model: Model, system: StateSpace, row: int, remark: str) -> go.Figure:
    """The settled output, or an integrator's rate, as each input is held at levels across its range."""
    columns = sorted({channel.source for channel in system.channels})[:_MOST_BRANCHES]
    integrator, scaling = system.integrators[row], model.scaling
    slowest = 1 - np.abs(system.poles).max(initial=0.0)
    samples = int(np.clip(_TIME_CONSTANTS_TO_SETTLE / max(slowest, 1e-9), *_SETTLING_SAMPLES)) + system.delay
    rate = ["", "rate of ", "second derivative of "][integrator.order]
    per = f" (per {'s' if model.dt else 'sample'}{'²' * (integrator.order > 1)})" * bool(rate)

    def settled(u: Array) -> float:
        held, state = np.tile(u, (samples, 1)), model.leader.rest_state.copy()
        if not integrator.order:
            return float(scaling.unscaled_outputs(system.run(held, state)[0][-samples // 10 :, [row]]).mean())
        v = system.signals("v", system.trace(held, state))[-samples // 10 :, row].mean()
        return float(v * integrator.gain * scaling.y_scale[0] / (model.dt or 1.0) ** integrator.order)

    panels = Panels([""] * len(columns), 3, 0.11)
    for panel, column in enumerate(columns):
        levels = np.linspace(model.input_range[0], model.input_range[1], 61)
        held = np.where(np.arange(len(model.rest)) == column, scaling.inputs(levels), model.rest)
        panels.line(panel, levels[:, column], np.array([settled(u) for u in held]), colour=RED)
        panels.axes(
            panel,
            f"constant {text(model.input_names[column])}",
            f"steady {rate}{text(model.output_name)}{per}",
        )
    others = ", the others at rest" * (len(system.channels) > 1)
    return panels.done(f"The nonlinearity as it shows under a constant input{others}{remark}")


def _branches(model: Model, system: Series) -> tuple[list[str], list[int]]:
    """The name of each z, and the most nonlinear of them in falling order."""
    centre, ranges = _variable_ranges(model, system)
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


def _variable_ranges(model: Model, system: Series) -> tuple[Array, Array]:
    """The mean of each z in training, and the range that it kept to."""
    spread = model.leader.spread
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
