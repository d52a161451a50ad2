"""The next input for a model: trial signals are run through it, and those that it is least sure of are joined."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.bands import uncertainty
from ..analysis.operating_point import OperatingPoint
from ..analysis.result import NotApplicable, Parts, require_model
from ..checks import Array, no_unknown_options, whole_number
from ..data import Data, as_columns
from ..model import Model
from ..model.matching import matching
from ..model.summary import html_of, text_of
from .excitation import Excitation, Request
from .standard import FEWEST_BITS, multisine, prbs, steps

_KINDS = ("steps", "PRBS", "multisine")
_SEGMENTS = 6  # room for each kind at two paces; more would leave a short experiment no slow signal
_PACES = 4  # holds, from one sample to half the model's memory
_SLOWEST_AT_LEAST = 4  # samples; a model from poor data may have missed the plant's slow part
_ALIKE = 0.5  # the share of a trial's doubt that is left once a segment has its kind, and again for its pace
_UNVISITED = 0.3  # of the output's spread: the error of a gap in the amplitudes as wide as the limits
_DIVERGED = 1e3  # times the output's spread
_TRIAL_SAMPLES, _TRIAL_HOLDS = 600, 12  # a trial has at least so many of each
_LONGEST = 4  # times the training data: a model that asks for more is too poor to plan so far with
_LOOKED_AT = 5000  # training samples, to find the least error that the model expects
_CAUSES = ("members disagree, or it extrapolates", "parameters are loose", "amplitudes are untried")


class Trial(NamedTuple):
    """A kind of signal, its pace in samples, and a row (low, high) for each input."""

    kind: str
    hold: int
    limits: Array

    @property
    def top(self) -> float:
        """Where its power has about halved, in cycles per sample."""
        return 0.5 / self.hold

    def likeness(self, other: Trial) -> float:
        """One each for the same kind and pace. The same range counts half, since other ranges overlap it."""
        same_range = np.array_equal(self.limits, other.limits)
        return (self.kind == other.kind) + (self.hold == other.hold) + same_range / 2

    def signal(self, samples: int, seed: int) -> Array:
        if self.kind == "steps":
            holds = max(self.hold // 2, 1), self.hold + self.hold // 2
            return steps(samples, self.limits, hold=holds, seed=seed).u
        if self.kind == "PRBS":
            return prbs(samples, self.limits, hold=self.hold, seed=seed).u
        return multisine(samples, self.limits, band=(0, self.top), seed=seed).u


class Segment(NamedTuple):
    """`band` is in Hz, or in cycles per sample without `dt`, and `limits` has a row for each input.

    `doubt` is the RMS error to expect on such a signal, beyond the noise, as a share of the output's spread.
    """

    samples: int
    kind: str
    band: tuple[float, float]
    limits: Array
    doubt: float
    cause: str


@dataclass(frozen=True, eq=False, repr=False)
class Suggestion(Excitation):
    """An `Excitation` made of `segments`, which begin with the most doubtful. Printing it says why."""

    segments: tuple[Segment, ...]

    def _parts(self) -> Parts:
        rows = [
            [
                f"{own.samples:,}",
                own.kind,
                f"0 to {own.band[1]:.3g}",
                ", ".join(f"{low:.4g} to {high:.4g}" for low, high in own.limits),
                f"{100 * own.doubt:.3g}%" if own.doubt < 1 else "over 100%",
                own.cause,
            ]
            for own in self.segments
        ]
        band = f"band ({'Hz' if self.dt else 'cycles per sample'})"
        lines = [
            f"It has {self.description}.",
            "Doubt is an estimate of the error on such a signal, beyond the noise, in % of the output's spread.",
        ]
        title = f"The next input for {', '.join(self.input_names)}: {len(self):,} samples"
        return (
            title,
            lines,
            [("Segments", ["samples", "signal", band, "amplitudes", "doubt", "main cause"], rows)],
        )

    def __repr__(self) -> str:
        return text_of(*self._parts())

    def _repr_html_(self) -> str:
        return html_of(*self._parts())


def suggest(
    model: Model,
    train: Data,
    samples: int | None = None,
    limits: ArrayLike | None = None,
    *,
    seed: int = 0,
    **unknown: Any,
) -> Suggestion:
    """The input for the next experiment, aimed at the bands and amplitudes where the model is least sure.

    Parameters
    ----------
    model : Model
    train : Data
        The data that the model was fitted to.
    samples : int, optional
        By default as many as `train` has, or up to four times that if the model is too slow for so few.
    limits : (low, high), or such a pair for each input, optional
        By default the training range. They bound the input only: check that the plant can bear the output.
    seed : int

    Returns
    -------
    Suggestion
        Works as an array, and has `save` and `segments`. Print it for the reasons.

    Examples
    --------
    >>> model = vk.fit(train := vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> signal = vk.signals.suggest(model, train, samples=600, limits=(-2, 3))
    >>> len(signal), len(signal.segments)
    (600, 6)
    """
    no_unknown_options(unknown, ("samples", "limits", "seed"))
    train = matching(require_model(model), train)
    if model.is_unstable:
        raise ValueError(
            "The model is unstable, so no input can be applied to the plant without its controller. Keep the loop "
            "closed, and add a signal such as vk.signals.multisine to the set point."
        )
    memory = max(
        OperatingPoint.of(own, name).memory for own in model.outputs.values() for name in own.used_inputs
    )
    # Every segment must have room for a few holds of each input.
    slowest, holds_in_all = max(memory // 2, _SLOWEST_AT_LEAST), _SEGMENTS * FEWEST_BITS * train.n_inputs
    if samples is None:
        samples = max(min(slowest * holds_in_all, _LONGEST * len(train)), len(train), 2 * holds_in_all)
    samples = whole_number("samples", samples, 2 * holds_in_all)
    request = Request.checked(
        samples, model.input_range.T if limits is None else limits, model.input_names, model.dt, seed
    )
    slowest, doubt = min(slowest, samples // holds_in_all), _Doubt(model, train, request.limits)
    holds = np.unique(np.geomspace(1, slowest, _PACES).round().astype(int)).tolist()
    trials = [Trial(*own) for own in product(_KINDS, holds, doubt.ranges())]
    length = max(_TRIAL_SAMPLES, min(_TRIAL_HOLDS * train.n_inputs * slowest, samples // _SEGMENTS))
    variances = np.array([doubt.variances(trial.signal(length, seed)) for trial in trials])
    doubts = np.sqrt(variances.sum(axis=1))

    segments, pieces = [], []
    for place, k in enumerate(_most_doubtful(trials, doubts)):
        trial, count = trials[k], (samples + place) // _SEGMENTS
        band, cause = (0.0, trial.top / (model.dt or 1.0)), _CAUSES[variances[k].argmax()]
        segments.append(Segment(count, trial.kind, band, trial.limits, float(doubts[k]), cause))
        pieces.append(trial.signal(count, int(request.rng.integers(2**32))))
    description = (
        f"the {_SEGMENTS} of {len(trials)} trial signals that the model is least sure of, kept varied"
    )
    return Suggestion(np.concatenate(pieces), model.dt, model.input_names, description, tuple(segments))


def _most_doubtful(trials: list[Trial], doubts: Array) -> list[int]:
    """One at a time, since a segment also teaches about the trials that are like it."""
    chosen = []
    for _ in range(_SEGMENTS):
        chosen.append(int(doubts.argmax()))
        doubts = doubts * _ALIKE ** np.array([own.likeness(trials[chosen[-1]]) for own in trials])
    return chosen


class _Doubt:
    """How unsure a model is of its output, for inputs within `limits`."""

    def __init__(self, model: Model, train: Data, limits: Array) -> None:
        # Untried levels are a cause of their own here, so the expected error must not count them.
        self.model, self.limits = model.with_findings(coverage=()), limits
        self.visited = [np.unique(column) for column in as_columns(train.u).T]
        self.floors = as_columns(self.model.expected_error(train.u[:_LOOKED_AT])).min(axis=0)
        self.bands = {}
        for column in range(train.n_outputs):
            with suppress(NotApplicable):  # the other two causes remain
                self.bands[column] = uncertainty(model, train, output=column)

    def gaps(self, u: Array) -> Array:
        """From each value to the nearest in training, as a share of its input's limits."""
        nearest = [
            seen[np.searchsorted(seen[:-1] / 2 + seen[1:] / 2, column)]
            for seen, column in zip(self.visited, as_columns(u).T, strict=True)
        ]
        return np.abs(as_columns(u) - np.transpose(nearest)) / np.ptp(self.limits, axis=1)

    def ranges(self) -> list[Array]:
        """The whole limits, then each half for the input with the widest gaps. Halving all would correlate them."""
        low, high = self.limits.T
        column = self.gaps(np.linspace(low, high, _TRIAL_SAMPLES)).mean(axis=0).argmax()
        lower, upper = self.limits.copy(), self.limits.copy()
        lower[column, 1] = upper[column, 0] = self.limits[column].mean()
        return [self.limits.copy(), lower, upper]

    def variances(self, u: Array) -> Array:
        """The mean squared error from each of `_CAUSES`, as a share of the outputs' variance."""
        spreads = self.model.scaling.y_scale
        expected = np.sqrt((as_columns(self.model.expected_error(u)) ** 2 - self.floors**2).clip(0))
        loose = np.zeros_like(expected)
        for column, band in self.bands.items():
            loose[:, column] = band.simulation(u).deviation
        # No model can tell what lies between the levels that it saw: after a binary input, it looks linear and sure.
        errors = expected / spreads, loose / spreads, _UNVISITED * self.gaps(u).max(axis=1)
        # The logarithm leaves small errors as they are, and keeps a run that diverges from outweighing all others.
        return np.array([np.mean(np.log1p(np.fmin(error, _DIVERGED) ** 2)) for error in errors])
