"""Correlation tests of the free-run residual e, with the nonlinear ones of Billings and Voon (1986).

The textbook bound of 1.96 / √N at every lag is crossed by a right model most of the time. Three things keep
the stated false-alarm rate here: signals are whitened before they are correlated, each sum of products is
scaled by its own spread, and the bound is for the largest of all lags and all tests together.

In closed loop the controller answers the residual, so a right model's correlates with the present and later inputs and,
if it is coloured, with earlier ones too. Only what is new in it, the one-step error, is tested, against earlier inputs.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ..checks import Array, whole_number
from ..data import Data, as_columns
from ..data.filtering import without_trend
from ..estimation.autoregression import whitened
from ..estimation.feedback import caution_for
from ..model import Model
from ..model.score import kind_of
from ..systems.structure import require_flag
from ..systems.system import Structure
from .integrators import integrator_count
from .operating_point import OperatingPoint
from .result import NotApplicable, Parts, Result, probability
from .subject import Output, of_all_outputs, output_data, output_model, parameter_count

if TYPE_CHECKING:
    import plotly.graph_objects as go

_FEWEST_SAMPLES, _MOST_LAGS = 30, 1000
_MOST_SKIPPED = 0.2  # of a record
_MOST_DRAWN = 15  # tests
_INPUT_FLOOR = 1e-3  # whitening an input further would only raise the frequencies that it does not excite
_VERDICTS = {  # kind: (heading, passed, failed)
    "autocorrelation": (
        "e with past e",
        "The residual looks like white noise.",
        "The residual is not white: the noise is coloured, or some dynamics are missing.",
    ),
    "input": (
        "e with {0}",
        "No linear effect of {0} is left.",
        "The residual still follows {0}: try more basis functions, other poles or another delay.",
    ),
    "squared input": (
        "e with ({0})²",
        "No even nonlinear effect of {0} is left.",
        "The residual follows the square of {0}: a nonlinearity is missing, so try a higher degree.",
    ),
    "squared output": (
        "e with (model output)²",
        "No bend that follows the output is left.",
        "The residual follows the square of the model's output: a bend after the dynamics is missing.",
    ),
    "size": (
        "size of e with ({0})²",
        "The residual's size does not depend on {0}.",
        "The residual's size changes with {0}: a nonlinearity is missing, or the noise depends on it.",
    ),
    "product": (
        "e with past e × {0}",
        "The noise does not mix with {0}.",
        "Past residuals mix with {0}: noise enters before the nonlinearity, or cross terms are missing.",
    ),
}


@dataclass(frozen=True, eq=False)
class Correlation:
    """One test. It fails if the correlation at any of `lags` lies outside ± `bound` there."""

    kind: str
    input: str | None
    lags: np.ndarray
    values: Array
    bound: Array

    @property
    def passed(self) -> bool:
        return bool((np.abs(self.values) <= self.bound).all())

    @property
    def name(self) -> str:
        return _VERDICTS[self.kind][0].format(self.input)

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.kind][1 if self.passed else 2].format(self.input)


@dataclass(frozen=True, eq=False, repr=False)
class ResidualTests(Result):
    """`residual` is the measured output less the free run, records end to end; NaN where it is left out.

    In a `closed_loop` it is the one-step error instead.
    """

    model: Model
    label: str
    residual: Array
    tests: tuple[Correlation, ...]
    false_alarm: float
    closed_loop: bool = False

    @property
    def kind(self) -> str:
        return kind_of(1 if self.closed_loop else None)

    def plot(self) -> go.Figure:
        return correlation_panels(self)

    @property
    def passed(self) -> bool:
        return all(test.passed for test in self.tests)

    @property
    def follows_input(self) -> bool:
        """Whether a test fails that coloured noise alone would pass."""
        return not all(test.passed for test in self.tests[1:])

    @property
    def verdict(self) -> str:
        if self.passed:
            return "All tests pass: they find nothing left in the residual to model."
        if not self.follows_input:
            return (
                "The residual is coloured, though the tests find no trace of the input in it. Either the "
                "noise is coloured, or the model misses something that they cannot see."
            )
        return "The residual still depends on the input, so the model misses something."

    def _parts(self) -> Parts:
        known = self.residual[~np.isnan(self.residual)]
        lines = [
            self.verdict,
            f"The {self.kind} residual e has mean {known.mean():.3g} and standard deviation {known.std():.3g} "
            f"on {len(known):,} samples. A right model with white noise fails any of these tests at most "
            f"{100 * self.false_alarm:g}% of the time.",
        ]
        if self.closed_loop:
            lines.append(
                "In closed loop the controller answers the residual, so e is only what the model and a noise model "
                "cannot foresee, and only earlier inputs are tested."
            )
            if not self.model.findings.closed_loop:
                lines.append(
                    "A free-run fit to such data can pass by imitating the controller: use vk.identify."
                )
        if integrator_count(self.model):
            lines.append(
                "An integrator never forgets the error of its start, so the tests leave that trend out."
            )
        title = f"Residual tests of {self.model.output_name} on {self.label}"
        rows = [[test.name, "pass" if test.passed else "FAIL", test.verdict] for test in self.tests]
        return title, lines, [("Tests", ["correlation of", "", "verdict"], rows)]


def residual_tests(
    model: Model,
    data: Data,
    *,
    output: Output = None,
    held_out: bool | None = None,
    lags: int | None = None,
    warmup: int | None = None,
    false_alarm: float = 0.05,
    closed_loop: bool | None = None,
) -> ResidualTests:
    """Test whether the residual still holds something that a model could explain.

    Parameters
    ----------
    model : Model
    data : Data
    output : str or int, optional
        By default the first.
    held_out : bool, optional
        Whether the model was fitted without `data`. It labels the result, and False narrows the bounds.
    lags : int, optional
        The longest lag to test; by default from the model's memory and delay.
    warmup : int, optional
        Each record's first outputs set its initial state and are left out. The default is `model.warmup`, as in
        `score`, and the correlations then also skip the model's memory.
    false_alarm : float
        The chance that a right model fails any test.
    closed_loop : bool, optional
        Whether a controller set the inputs of `data`. The residual is then the one-step error, and otherwise that
        of the free run. By default true if the model was fitted in closed loop, or `data` has a sure sign of it.

    Returns
    -------
    ResidualTests
        With `passed`, a `verdict` in words, the single `tests`, and the `residual`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4), degree=1)
    >>> vk.analysis.residual_tests(model, vk.plants.drive(seed=1), held_out=True).passed
    False
    """
    (whole, measured), false_alarm = (
        of_all_outputs(model, data, output),
        probability("false_alarm", false_alarm),
    )
    model, data = output_model(model, output), output_data(model, data, output)
    if closed_loop is None:
        closed_loop = model.findings.closed_loop or caution_for(data) is not None
    closed_loop = require_flag("closed_loop", closed_loop) or whole.is_unstable
    memory = max(OperatingPoint.of(model, name).memory for name in model.used_inputs)
    row = whole.output_names.index(model.output_name)
    # A plain model is scored from rest, but the tests would take that start for missing dynamics.
    start = whole.with_findings(plain=False).warmup_for(measured, warmup)
    runs = zip(data.records, whole.simulate_records(measured, start), strict=True)
    residuals = [_after(start, y - as_columns(run)[:, row]) for (_, y), run in runs]
    residual = np.concatenate(residuals)
    if warmup is None:  # the error of a start from so few outputs would raise false alarms until it has faded
        residuals = [_after(min(memory, int(_MOST_SKIPPED * len(own))), own) for own in residuals]
    if (count := int(np.count_nonzero(~np.isnan(np.concatenate(residuals))))) < _FEWEST_SAMPLES:
        raise NotApplicable(f"Residual tests need {_FEWEST_SAMPLES} samples after the warmup, not {count}.")
    if np.nanmax(np.abs(residual - np.nanmean(residual))) <= 1e-9 * model.scaling.y_scale[0]:
        raise NotApplicable("There is no residual to test: the model reproduces the data up to rounding.")
    default = min(max(min(memory, 50), 20) + model.ensemble.delay, count // 4, _MOST_LAGS)
    reach = default if lags is None else whole_number("lags", lags, 1, min(count // 2, _MOST_LAGS))

    def joined(records: Iterable[Array]) -> Array:
        """With gaps, so that no lag reaches from one record into the next, and at a harmless size."""
        values = np.concatenate([part for record in records for part in (np.full(reach, np.nan), record)])
        values -= np.nanmean(values)
        return values / (np.nanmax(np.abs(values)) or 1.0)

    # Wrong starts of integrators add a polynomial in time, with a term for each.
    e = joined(without_trend(own, integrator_count(model) - 1) for own in residuals)
    innovations = whitened(e)
    if closed_loop and not whole.is_unstable:  # whose residual is one step ahead already
        # Not `model.predict`, which leans on an ARX model wherever this one is wrong.
        e, residual = innovations, whitened(residual)
    sizes = _normal_scores(np.abs(innovations))
    pairs: list[tuple[str, str | None, Array, Array]] = [("autocorrelation", None, e, e)]
    for column, name in enumerate(data.input_names):
        u = joined(record.u[:, column] for record in data.records)
        if np.nanstd(u) < 1e-9:
            continue
        pairs.append(("input", name, innovations, whitened(u, _INPUT_FLOOR)))
        if len(np.unique(u[~np.isnan(u)])) > 2:  # the square of a two-level input is that input again
            square = whitened(u**2, _INPUT_FLOOR)
            pairs += [("squared input", name, innovations, square), ("size", name, sizes, square)]
        pairs.append(("product", name, innovations, innovations * u))
    simulated = joined(y - residual for (_, y), residual in zip(data.records, residuals, strict=True))
    if np.nanstd(simulated) > 1e-9 and model.system.structure is not Structure.CONSTANT:
        pairs.append(("squared output", None, innovations, whitened(simulated**2, _INPUT_FLOOR)))

    # On new data even a right structure leaves the error of its estimated parameters in the residual. That
    # adds to the variance of a correlation with the input, and is about terms / samples of the residual's.
    trained = (held_out is not False and model.findings.samples) or np.inf
    tests = []
    for kind, signal, later, earlier in pairs:
        skips_present = kind in ("autocorrelation", "product") or (closed_loop and signal is not None)
        shifts = np.arange(skips_present, reach + 1)
        values, spread = _correlations(later, earlier, shifts)
        if closed_loop and kind == "input":
            # What is new in the input may be a few set-point steps, too few for a sum to outgrow its own spread.
            spread = np.full(len(shifts), count**-0.5)
        bound = -ndtri(false_alarm / len(pairs) / len(shifts) / 2) * spread
        if kind in ("input", "squared input", "squared output"):
            bound *= np.sqrt(1 + count / trained)
        else:
            bound += min(parameter_count(model) / trained, 0.2)
        tests.append(Correlation(kind, signal, shifts, values, bound))
    role = {None: "", True: ", held out", False: ", training"}[None if held_out is None else bool(held_out)]
    return ResidualTests(model, data.label + role, residual, tuple(tests), false_alarm, closed_loop)


def _after(first: int, residual: Array) -> Array:
    return np.where(np.arange(len(residual)) < first, np.nan, residual)


def _normal_scores(values: Array) -> Array:
    """Normal numbers in the same order. Sums of squares are too skewed for a normal bound."""
    return ndtri(rankdata(values, nan_policy="omit") / (np.count_nonzero(~np.isnan(values)) + 1))


def _correlations(later: Array, earlier: Array, shifts: np.ndarray) -> tuple[Array, Array]:
    """The correlation of later(t) with earlier(t - shift), and its spread if the two are unrelated."""
    a, b = (x / (np.linalg.norm(x) or 1.0) for x in map(np.nan_to_num, (later, earlier)))
    sums, powers = (
        np.array([x[shift:] @ y[: len(y) - shift] for shift in shifts]) for x, y in ((a, b), (a * a, b * b))
    )
    return sums, np.sqrt(powers)


def correlation_panels(result: ResidualTests) -> go.Figure:
    """Each test's correlations over the band that passes. Of very many tests, the failed ones come first.

    Parameters
    ----------
    result : ResidualTests

    Returns
    -------
    plotly.graph_objects.Figure

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> figure = vk.figures.correlation_panels(vk.analysis.residual_tests(model, vk.plants.drive(seed=1)))
    """
    import plotly.graph_objects as go

    from ..drawing.panels import Panels
    from ..drawing.style import BLUE, RED, SHADE, text

    tests = result.tests
    if len(tests) > _MOST_DRAWN:
        tests = tuple(sorted(tests, key=lambda test: test.passed)[:_MOST_DRAWN])
    headings = [f"{text(test.name)}: {'pass' if test.passed else '<b>fail</b>'}" for test in tests]
    panels = Panels(headings, 3, 0.08, 130)
    for panel, test in enumerate(tests):
        edges = np.ravel([test.lags - 0.5, test.lags + 0.5], "F")
        edges, band = np.append(edges, edges[::-1]), np.append(test.bound, -test.bound[::-1]).repeat(2)
        panels.line(panel, edges, band, mode="none", fill="toself", fillcolor=SHADE, hoverinfo="skip")
        colours = np.where(np.abs(test.values) > test.bound, RED, BLUE)
        panels.add(panel, go.Bar(x=test.lags, y=test.values, marker_color=colours, name="", showlegend=False))
        panels.axes(panel, "lag (samples)", "correlation")
    subject = text(f"{result.model.output_name} on {result.label}")
    return panels.done(
        f"{result.kind.capitalize()} residual e of {subject}: a bar that leaves the grey band fails"
    )
