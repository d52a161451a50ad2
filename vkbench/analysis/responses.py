"""Experiments on the model itself, which work for every structure: constant inputs, steps and sines."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array, whole_number
from ..model import Model
from .frequency import lowest_frequency, require_frequencies
from .operating_point import Input, OperatingPoint, at_levels, settling_samples
from .result import NotApplicable, Parts, Result, duration, frequency_unit

HARMONICS = 5
_MOST_CURVES = 1000
_SWEEP_OPERATIONS = 3e8  # samples × terms of a default sweep


def _values(name: str, values: ArrayLike, nonzero: bool = True) -> Array:
    array = np.atleast_1d(real_array(name, values))
    if array.ndim != 1 or not 0 < len(array) <= _MOST_CURVES or (nonzero and not array.all()):
        raise ValueError(f"{name} must be a list of 1 to {_MOST_CURVES:,} numbers{', none zero' * nonzero}.")
    return array


def _others(point: OperatingPoint) -> list[str]:
    return [f"The other inputs rest at {others}."] if (others := point.described(moved=False)) else []


@dataclass(frozen=True, eq=False, repr=False)
class StaticCurve(Result):
    """The steady output at each of `levels`, reached in rising order and, in `falling`, on the way back.

    The two differ only if a loop has several steady states. NaN marks a level with none.
    """

    point: OperatingPoint
    levels: Array
    output: Array
    falling: Array
    picture = "steady_states"

    @property
    def has_hysteresis(self) -> bool:
        return bool((np.abs(self.output - self.falling) > 1e-2 * self.point.model.scaling.y_scale[0]).any())

    def parts(self) -> Parts:
        name, output = self.point.name, self.point.model.output_name
        lines = [
            f"For a constant {name} from {self.levels[0]:.4g} to {self.levels[-1]:.4g}, {output} settles "
            f"between {np.nanmin(self.output):.4g} and {np.nanmax(self.output):.4g}.",
            *_others(self.point),
            "At levels where the training input never lingered, the curve is an extrapolation.",
        ]
        if self.has_hysteresis:
            lines.append("The steady state depends on the direction of approach (hysteresis).")
        if missing := int(np.isnan(self.output).sum()):
            lines.append(f"At {missing} of {len(self.levels)} levels the model does not come to rest.")
        return f"Static curve from {name} to {output}", lines, []


def static_curve(
    model: Model, input: Input = None, *, about: ArrayLike | None = None, levels: ArrayLike | None = None
) -> StaticCurve:
    """The steady output against one constant input, by default over its training range."""
    point = OperatingPoint.of(model, input, about)
    looped = model.ensemble.has_loop
    if levels is None:
        low, high = model.input_range[:, point.column]
        levels = np.linspace(low, high, 41 if looped else 101)
    values, sweeps, state = np.sort(_values("levels", levels, nonzero=False)), [], point.state
    for direction in (1, -1)[: 1 + looped]:
        outputs = []
        for value in values[::direction]:
            held = np.where(np.arange(len(point.levels)) == point.column, value, point.levels)
            reached, output = at_levels(model, held, state)
            state = point.state if np.isnan(output) else reached
            outputs.append(output)
        sweeps.append(np.array(outputs)[::direction])
    if np.isnan(sweeps[0]).all():
        raise NotApplicable("The model has no static curve: it does not come to rest at any constant input.")
    return StaticCurve(point, values, sweeps[0], sweeps[-1])


@dataclass(frozen=True, eq=False, repr=False)
class StepResponses(Result):
    """`outputs[k]` answers a step of `amplitudes[k]` at sample 0."""

    point: OperatingPoint
    amplitudes: Array
    outputs: Array
    picture = "step_panels"

    def parts(self) -> Parts:
        point, rows = self.point, []
        for amplitude, y in zip(self.amplitudes, self.outputs, strict=True):
            change, settling = y[-1] - point.output, settling_samples(y, point.output, 0.02)
            time = duration(settling, point.model.dt) if settling < 0.95 * len(y) else "not settled"
            rows.append([f"{amplitude:+.4g}", f"{change:+.4g}", f"{change / amplitude:.4g}", time])
        lines = [f"From rest at {point.described()}. A linear model has the same gain at every amplitude."]
        table = ("Steps", ["step", "final change", "gain", "settling to 2%"], rows)
        return f"Step responses from {point.name} to {point.model.output_name}", lines, [table]


def step_responses(
    model: Model,
    input: Input = None,
    *,
    about: ArrayLike | None = None,
    amplitudes: ArrayLike | None = None,
    samples: int | None = None,
) -> StepResponses:
    """Steps of one input from rest at `about`; by default three each way, inside the training range."""
    point = OperatingPoint.of(model, input, about, central=True).require_rest()
    if amplitudes is None:
        reach = model.input_range[:, point.column] - point.level
        amplitudes = np.sort(np.outer(reach[reach != 0], [0.2, 0.5, 0.9]), axis=None)
    steps = _values("amplitudes", amplitudes)
    length = point.memory if samples is None else whole_number("samples", samples, 1, 10**8 // len(steps))
    return StepResponses(point, steps, np.array([point.response(np.full(length, step)) for step in steps]))


@dataclass(frozen=True, eq=False, repr=False)
class Distortion(Result):
    """The steady answer to a sine of each amplitude (rows) and frequency (columns).

    `harmonics[..., k]` is the amplitude at k times the frequency; k = 0 gives the mean output. `thd` is the
    root of the power at all other frequencies over that of the fundamental. Harmonics past the Nyquist
    frequency fold back, as they do in the sampled output.
    """

    point: OperatingPoint
    amplitudes: Array
    frequencies: Array
    harmonics: Array
    thd: Array
    picture = "distortion_panels"

    def parts(self) -> Parts:
        unit, rows = frequency_unit(self.point.model.dt), []
        for amplitude, thd in zip(self.amplitudes, 100 * self.thd, strict=True):
            worst = f"{_percent(thd.max())} at {self.frequencies[thd.argmax()]:.3g} {unit}"
            rows.append([f"{amplitude:.4g}", _percent(np.median(thd)), worst])
        lines = [
            f"Sines about {self.point.described()}. Total harmonic distortion (THD) compares all the "
            "harmonics with the fundamental, so it passes 100% where they are the larger."
        ]
        table = ("THD over the frequencies", ["amplitude", "median", "largest"], rows)
        return f"Harmonic distortion from {self.point.name} to {self.point.model.output_name}", lines, [table]


def _percent(value: float) -> str:
    return f"{value:,.0f}%" if 100 <= value < 1e6 else f"{value:.3g}%"


def distortion(
    model: Model,
    input: Input = None,
    *,
    about: ArrayLike | None = None,
    amplitudes: ArrayLike | None = None,
    frequencies: ArrayLike | None = None,
) -> Distortion:
    """Sines of one input. Each frequency moves slightly, so that whole cycles fit whole samples."""
    point, dt = OperatingPoint.of(model, input, about, central=True).require_rest(), model.dt or 1.0
    if amplitudes is None:
        amplitudes = np.abs(model.input_range[:, point.column] - point.level).min() * np.array(
            [0.1, 0.25, 0.5, 0.9]
        )
    sizes, transient = np.abs(_values("amplitudes", amplitudes)), 4 * point.memory
    if frequencies is None:
        cost = len(sizes) * (transient + 500) * (model.n_terms + 30)
        count = int(np.clip(_SWEEP_OPERATIONS / cost, 8, 40))
        omega, longest = np.geomspace(4 * lowest_frequency(point), 0.97, count), 500
    else:
        omega, longest = dt * require_frequencies(frequencies, model.dt, _MOST_CURVES), 5000
        if not ((omega > 1e-5) & (omega < 3.14)).all():
            raise ValueError(f"A sine's frequency must lie between {1e-5 / dt:.3g} and {3.14 / dt:.4g}.")
    cycles = [Fraction(f).limit_denominator(max(longest, int(2 / f))) for f in omega / (2 * np.pi)]
    harmonics, thd = np.empty((len(sizes), len(cycles), HARMONICS + 1)), np.empty((len(sizes), len(cycles)))
    for column, cycle in enumerate(cycles):
        sine, period = (
            np.sin(2 * np.pi * float(cycle) * np.arange(transient + cycle.denominator)),
            cycle.denominator,
        )
        for row, size in enumerate(sizes):
            spectrum = np.fft.fft(point.response(size * sine)[transient:]) / period
            harmonics[row, column] = 2 * np.abs(spectrum[cycle.numerator * np.arange(HARMONICS + 1) % period])
            harmonics[row, column, 0] = spectrum[0].real
            others = np.linalg.norm(np.delete(spectrum, [0, cycle.numerator, -cycle.numerator]))
            thd[row, column] = others / max(harmonics[row, column, 1] / np.sqrt(2), 1e-12 * others, 1e-300)
    return Distortion(point, sizes, 2 * np.pi * np.array(cycles, dtype=float) / dt, harmonics, thd)
