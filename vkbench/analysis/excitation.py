"""Whether an experiment can support a model: its amplitude levels, its band and its sampling rate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from scipy.signal import periodogram, welch

from ..checks import Array
from ..data import Data, as_columns, require_data
from ..estimation.feedback import caution_for
from ..model import Model
from ..model.matching import matching
from ..systems.structure import require_degree
from .frequency import frequency_response
from .integrators import difference_gain, integrator_count
from .result import NotApplicable, Parts, Result, frequency_unit, require_model
from .subject import Output, output_data, output_model

if TYPE_CHECKING:
    import plotly.graph_objects as go

_FEWEST_SAMPLES, _MOST_SAMPLES = 32, 200_000
_FEWEST_TONES = 4
_UNEXCITED = 1e-3  # of the input's typical power density
_MOST_UNEXCITED = 0.2  # of the energy of h1
_OVERSAMPLED = 1 / 40  # of the Nyquist frequency
_ALIKE = 0.98
_LEGEND_WIDTH = 0.25  # of the figure
_LEGEND_ROW = 52  # pixels, for a name on three lines
_MOST_DRAWN = 5  # inputs


@dataclass(frozen=True)
class Check:
    """`topic` is "levels", "band", "sampling", "inputs" or "feedback"."""

    topic: str
    signal: str
    passed: bool
    verdict: str


@dataclass(frozen=True, eq=False, repr=False)
class ExperimentCheck(Result):
    """`spectra` has each signal's power density at `frequencies`, relative to its peak."""

    data: Data
    checks: tuple[Check, ...]
    frequencies: Array
    spectra: dict[str, Array]

    def plot(self) -> go.Figure:
        return experiment_panels(self)

    @property
    def warnings(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.passed)

    @property
    def passed(self) -> bool:
        return not self.warnings

    def _parts(self) -> Parts:
        rows = [[c.topic, c.signal, "ok" if c.passed else "WARNING", c.verdict] for c in self.checks]
        line = "The checks find no fault." if self.passed else "The experiment limits what a model can learn."
        return (
            f"The experiment behind {self.data.label}",
            [line],
            [("Checks", ["", "signal", "", "finding"], rows)],
        )


def check_experiment(
    data: Data, model: Model | None = None, *, output: Output = None, degree: int | None = None
) -> ExperimentCheck:
    """Check that an experiment has enough levels and bandwidth, a fitting rate, distinct inputs and no feedback.

    Parameters
    ----------
    data : Data
    model : Model, optional
        The band of each input is then also compared with the band that the model responds to.
    output : str or int, optional
        Only this output; by default all of them.
    degree : int, optional
        Of the polynomial that the data should support: by default the model's, or else 2.

    Returns
    -------
    ExperimentCheck
        With `passed`, all the `checks`, and the failed ones as `warnings`.

    Examples
    --------
    >>> u = np.random.default_rng(0).choice([-1.0, 1.0], 500)
    >>> [check.topic for check in vk.analysis.check_experiment(vk.Data(u, u), degree=3).warnings]
    ['levels']
    """
    if model is None:
        data = require_data(data) if output is None else require_data(data).with_outputs(output)
    elif output is None:
        data = matching(require_model(model), data)
    else:
        data, model = output_data(model, data, output), output_model(model, output)
    models = list(model.outputs.values()) if model else []
    degree = require_degree(max((own.degree for own in models), default=2) if degree is None else degree)
    records = sorted(data.records, key=lambda record: -len(record.y))[:50]
    if len(records[0].y) < _FEWEST_SAMPLES:
        raise NotApplicable(f"Checking an experiment needs a record of at least {_FEWEST_SAMPLES} samples.")
    segment = int(np.clip(len(records[0].y) // 3, _FEWEST_SAMPLES, 4096))
    records = [record for record in records if len(record.y) >= segment]
    omega, most = 2 * np.pi * np.fft.rfftfreq(segment)[1:], max(_MOST_SAMPLES // len(records), segment)
    u = data.u.reshape(len(data), -1)
    spectra, checks = {}, []
    for column, name in enumerate(data.input_names):
        stretches = [record.u[:most, column] for record in records]
        spectra[name] = _spectrum(stretches, segment)
        checks.append(_levels(name, u[:: -(-len(u) // _MOST_SAMPLES), column], degree))
        if spectra[name].any():
            checks.append(_band(name, stretches[0], omega, spectra[name], data.dt, models))
    for column, name in enumerate(data.output_names):
        stretches = [as_columns(record.y)[:most, column] for record in records]
        spectra[name] = _spectrum(stretches, segment)
        # However it is sampled, an integrator has nearly all its power at the lowest frequencies.
        integrators = integrator_count(models[column]) if models else 0
        rates = [np.diff(y, integrators, prepend=[np.nan] * integrators) for y in stretches]
        if (power := _spectrum(rates, segment) if integrators else spectra[name]).any():
            checks.append(_sampling(name, omega, power))
    units = [_unit(column) for column in u[:: -(-len(u) // 20_000)].T]
    for (one, a), (two, b) in combinations(zip(data.input_names, units, strict=True), 2):
        if abs(alike := a @ b) > _ALIKE:
            verdict = f"They move together (correlation {alike:.3f}), so their effects cannot be told apart."
            checks.append(Check("inputs", f"{one} and {two}", False, verdict))
    # identify has weighed the doubtful signs already.
    is_cleared = model is not None and model.findings.validation is not None
    if model is not None and model.findings.closed_loop:
        verdict = "The loop was closed, and the fit allows for that. Excite it through the set point."
        checks.append(Check("feedback", data.output_name, True, verdict))
    elif caution := caution_for(data, only_sure=is_cleared):
        checks.append(Check("feedback", data.output_name, False, caution))
    return ExperimentCheck(data, tuple(checks), omega / (data.dt or 1.0), spectra)


def _unit(values: Array) -> Array:
    """Centred and of length 1, with missing samples bridged; all zero for a constant."""
    known = np.flatnonzero(~np.isnan(values))
    if not len(known) or not (reach := np.ptp(values[known])):
        return np.zeros(len(values))
    filled = np.interp(np.arange(len(values)), known, values[known] / reach)
    return (filled - filled.mean()) / np.linalg.norm(filled - filled.mean())


def _spectrum(stretches: Sequence[Array], segment: int) -> Array:
    power = np.sum([len(x) ** 2 * welch(_unit(x), nperseg=segment)[1][1:] for x in stretches], axis=0)
    return power / (np.max(power) or 1.0)


def _reach(omega: Array, power: Array, share: float) -> float:
    """The frequency below which `share` of the power lies."""
    return float(omega[np.searchsorted(np.cumsum(power), share * power.sum())])


def _levels(name: str, u: Array, degree: int) -> Check:
    """Values with no gap between them form a cluster, and a narrow cluster is one level with noise on it."""
    low, high = np.quantile(u, [0.002, 0.998])
    values = np.unique(u.clip(low, high) if high > low else u)
    span = values[-1] - values[0]
    clusters = np.split(values, np.flatnonzero(np.diff(values) > 0.03 * span) + 1)
    count = sum(1 if c.std() <= 0.025 * span else min(len(c), int(50 * np.ptp(c) / span)) for c in clusters)
    if count > degree:
        return Check(
            "levels",
            name,
            True,
            f"{'Over 30' if count > 30 else f'About {count}'} levels: enough for degree {degree}.",
        )
    verdict = (
        f"Only {count} amplitude level{'s' * (count > 1)}, and degree {degree} needs {degree + 1}. "
        "What the plant does between the levels is a guess: excite it at more amplitudes."
    )
    return Check("levels", name, False, verdict)


def _band(name: str, u: Array, omega: Array, power: Array, dt: float | None, models: list[Model]) -> Check:
    low, high = (_reach(omega, power, share) / (dt or 1.0) for share in (0.01, 0.99))
    found = f"98% of the power lies from {low:.3g} to {high:.3g} {frequency_unit(dt)}."
    # Under a Hann window one tone fills at most four bins.
    lines = np.sort(periodogram(_unit(u), window="hann")[1])[::-1]
    tones = -(-(np.searchsorted(np.cumsum(lines), 0.995 * lines.sum()) + 1) // 4)
    if tones < _FEWEST_TONES:
        fault = (
            f"It amounts to about {tones} tone{'s' * int(tones > 1)}, too few to trace a frequency response."
        )
    elif high < 2 * low:
        fault = "That is under an octave, so the model is a guess at other frequencies."
    elif (
        unexcited := max((_unexcited(own, name, omega, power) for own in models), default=0)
    ) > _MOST_UNEXCITED:
        fault = f"{100 * unexcited:.0f}% of the model's h1, by energy, lies where it hardly excites."
    else:
        return Check("band", name, True, found)
    return Check("band", name, False, f"{found} {fault} Use an input with a wider band.")


def _unexcited(model: Model, name: str, omega: Array, power: Array) -> float:
    try:
        gain = np.abs(frequency_response(model, name, frequencies=omega / (model.dt or 1.0)).H1)
    except NotApplicable:
        return 0.0
    gain *= difference_gain(omega, integrator_count(model))
    energy = (gain / (gain.max() or 1.0)) ** 2
    return float(energy[power < _UNEXCITED * (power @ power) / power.sum()].sum() / (energy.sum() or 1.0))


def _sampling(name: str, omega: Array, power: Array) -> Check:
    noise = np.median(power[len(power) // 2 :])
    above_noise = np.where(power > 4 * noise, power, 0.0)
    share = _reach(omega, above_noise if above_noise.sum() > 0.5 * power.sum() else power, 0.99) / np.pi
    found = f"99% of the power lies below {100 * share:.3g}% of the Nyquist frequency."
    if share >= _OVERSAMPLED:
        return Check("sampling", name, True, found)
    advice = f"Heavy oversampling pushes poles towards 1 and slows the fit: try data.decimate({int(0.15 / share)})."
    return Check("sampling", name, False, f"{found} {advice}")


def experiment_panels(check: ExperimentCheck) -> go.Figure:
    """Where the inputs' values lie, and the spectra of the inputs and the outputs.

    Parameters
    ----------
    check : ExperimentCheck

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> data = vk.plants.drive()
    >>> figure = vk.figures.experiment_panels(vk.analysis.check_experiment(data))
    """
    from ..drawing.labels import within_width
    from ..drawing.panels import Panels, decibels
    from ..drawing.style import COLOURS, INK, text

    data, dashes = check.data, ("solid", "dash", "dot", "dashdot", "longdash")
    entries = min(data.n_inputs, _MOST_DRAWN) + min(data.n_outputs, len(dashes))
    panels = Panels(["amplitude levels", "spectra"], gap=0.1, height=max(230, _LEGEND_ROW * entries))
    u, several = data.u.reshape(len(data), -1), data.n_inputs > 1
    for column, name in enumerate(data.input_names[:_MOST_DRAWN]):
        counts, edges = np.histogram(u[:, column], 50)
        edges = np.linspace(0, 100, 51) if several else edges
        style = (within_width(f"input {text(name)}", _LEGEND_WIDTH), COLOURS[column])
        outline = np.pad(100 * counts.repeat(2) / len(u), 1)
        panels.line(0, edges.repeat(2), outline, *style, fill=None if several else "tozeroy")
        panels.line(1, check.frequencies, decibels(np.sqrt(check.spectra[name])), *style)
    for name, dash in zip(data.output_names, dashes, strict=False):
        label = within_width(f"output {text(name)}", _LEGEND_WIDTH)
        panels.line(1, check.frequencies, decibels(np.sqrt(check.spectra[name])), label, INK, dash)
    across = "place in the input's range (%)" if several else text(data.input_names[0])
    panels.axes(0, across, "share of the samples (%)")
    panels.axes(1, f"frequency ({frequency_unit(data.dt)})", "power (dB below the peak)", "x")
    return panels.done(f"The experiment behind {text(data.label)}")
