"""The disturbance model: the three disturbances of `kalman`, each Gaussian except at a few samples.

A wide step is a jump of the level, and a wide e a spike. A wide shock dies away, as a model's own misfit does, which
keeps misfit from passing for either. The usual variances are those of the greatest likelihood, and a sample gets a wide
one where the likelihood gains more than it costs to name that sample. The level may also follow a polynomial in time,
as a sensor that warms up does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ..checks import Array
from ..compiled.cholesky import Cholesky
from .kalman import SHOCK, SPIKE, STEP, run_filter, run_smoother, whiten

_PASSES = 12
_EVENT_PRICE = (
    6.0  # χ², beyond that of naming the sample: Gaussian noise then has an event in one record of 100
)
_NOISE_MEMORY = 1 / 30  # of the record; noise that is slower still is the level
_FASTEST = 0.55  # the artanh of a pole of 0.5; under a faster one a shock would look like a spike
_TUNING_SAMPLES = 10_000
_WIDEST = 1e8  # times the usual variance; beyond it the filter loses its digits
_LEAST_VARIANCE = 1e-14  # of a scaled signal: its rounding


@dataclass(frozen=True, eq=False)
class HeavyTails:
    """Of `residuals`, records end to end. `x` has the pole's artanh and the log variances of step and shock.

    Variances are in units of e's usual one. `wide` has a row for each sample, and `opening` marks where records start.
    """

    residuals: Array
    opening: np.ndarray
    x: Array
    wide: Array
    degree: int  # of the level's trend

    @classmethod
    def of(cls, residuals: Array, opening: np.ndarray, degree: int = 0) -> HeavyTails:
        return cls(
            residuals, opening, np.array([1.0, -8.0, -1.0]), np.zeros((len(residuals), 3)), degree
        ).settled()

    def settled(self) -> HeavyTails:
        """With the variances and events that suit the residuals, found from those that it has."""
        found = self._tuned()
        for _ in range(_PASSES):
            before, found = found, found._with_events()
            if np.array_equal(before.wide > 0, found.wide > 0) and found.deviance > before.deviance - 1:
                break
            found = found._tuned()
        return found

    def on(self, residuals: Array) -> HeavyTails:
        return replace(self, residuals=residuals)

    @property
    def pole(self) -> float:
        return math.tanh(self.x[0])

    @cached_property
    def _extra(self) -> Array:
        """Nothing is known of the first level, nor of what is left of a record's transient."""
        extra, usual = self.wide.copy(), _usual(self.x).sum()
        extra[0, STEP] = _WIDEST * usual
        extra[self.opening, SHOCK] += usual / (1 - self.pole**2)
        return extra

    @cached_property
    def _powers(self) -> Array:
        return np.linspace(-1.0, 1.0, len(self.residuals))[:, None] ** np.arange(1.0, self.degree + 1)

    @cached_property
    def _trend(self) -> Array:
        """By generalised least squares."""
        if not self.degree:
            return np.zeros(len(self.residuals))
        rows = np.column_stack([self._powers, np.nan_to_num(self.residuals)])
        passed = np.empty((len(rows), 4))
        run_filter(self.residuals, self.pole, _usual(self.x), self._extra, passed)
        whiten(rows, self.pole, passed)
        return self._powers @ np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]

    def whitened_gram(self, columns: Array) -> Array:
        """Of the columns' innovations, in units of the variance and without what a trend could explain."""
        rows, count = np.hstack([self._powers, columns]), self.degree
        whiten(rows, self.pole, self.passed)
        gram = rows.T @ rows / self.variance
        shared = gram[:count, count:]
        return gram[count:, count:] - (
            shared.T @ Cholesky(gram[:count, :count]).solve(shared) if count else 0.0
        )

    @cached_property
    def _filtered(self) -> tuple[Array, float, float]:
        passed = np.empty((len(self.residuals), 4))
        squares, logs = run_filter(
            self.residuals - self._trend, self.pole, _usual(self.x), self._extra, passed
        )
        return passed, squares, logs

    @property
    def passed(self) -> Array:
        return self._filtered[0]

    @cached_property
    def samples(self) -> int:
        return max(int(np.count_nonzero(~np.isnan(self.residuals))), 1)

    @property
    def variance(self) -> float:
        """The usual one of e."""
        return self._filtered[1] / self.samples + _LEAST_VARIANCE / _usual(self.x).sum()

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood, with the price of the events."""
        events = int(np.count_nonzero(self.wide))
        return self.samples * math.log(self.variance) + self._filtered[2] + events * self._price(events)

    def _price(self, events: int) -> float:
        return 2 * math.log(self.samples / (events + 1)) + _EVENT_PRICE

    @cached_property
    def _smoothed(self) -> tuple[Array, Array]:
        scores, informations = np.empty((2, len(self.residuals), 3))
        run_smoother(self.passed, self.pole, scores, informations)
        return scores, informations

    @property
    def steps(self) -> Array:
        """The level's expected step at each sample."""
        variances = _usual(self.x)[STEP] + self._extra[:, STEP]
        return variances * self._smoothed[0][:, STEP] + np.diff(self._trend, prepend=0.0)

    @property
    def jumps(self) -> np.ndarray:
        return np.flatnonzero(self.wide[:, STEP])

    @property
    def shocks(self) -> list[tuple[int, float]]:
        """The row and the size of each wide one."""
        sizes = self.wide[:, SHOCK] * self._smoothed[0][:, SHOCK]
        return [(int(row), float(sizes[row])) for row in np.flatnonzero(self.wide[:, SHOCK])]

    @property
    def spikes(self) -> np.ndarray:
        return np.flatnonzero(self.wide[:, SPIKE])

    def _tuned(self) -> HeavyTails:
        r, extra = (self.residuals - self._trend)[:_TUNING_SAMPLES], self._extra[:_TUNING_SAMPLES]
        passed, count = np.empty((len(r), 4)), np.count_nonzero(~np.isnan(r))

        def deviance(x: Array) -> float:
            usual = _usual(x)
            squares, logs = run_filter(r, math.tanh(x[0]), usual, extra, passed)
            return count * math.log(squares / max(count, 1) + _LEAST_VARIANCE / usual.sum()) + logs

        slowest = math.atanh(math.exp(-1 / max(_NOISE_MEMORY * len(self.residuals), 3)))
        bounds = np.array([[_FASTEST, -25.0, -8.0], [slowest, 8.0, 8.0]])
        # The likelihood is flat where a disturbance is absent, so a coarse grid comes first.
        grid = [
            (pole, step, shock) for pole in (0.8, slowest) for step in (-12, -5, 0) for shock in (-5, 0, 4)
        ]
        start = min(np.clip([self.x, *grid], *bounds), key=deviance)
        simplex = start + np.vstack([np.zeros(3), np.diag(np.where(start > bounds.mean(axis=0), -1.0, 1.0))])
        options = {"initial_simplex": simplex, "xatol": math.inf, "fatol": 0.3}
        found = scipy.optimize.minimize(
            deviance, start, method="Nelder-Mead", bounds=bounds.T, options=options
        )
        return replace(self, x=found.x)

    def _with_events(self) -> HeavyTails:
        """One round of taking in the events that pay their price, and dropping those that no longer do."""
        scores, informations = self._smoothed
        # As they would be without the sample's own wide variance.
        left = (1 - self.wide * informations).clip(1 / _WIDEST)
        informations = (informations / left).clip(1e-200)
        chi_squared = ((scores / left) ** 2 / informations / self.variance).clip(1.0, 1e200)
        gains, is_wide = chi_squared - 1 - np.log(chi_squared), self.wide > 0
        gains[0, STEP] = 0.0
        pays = gains > self._price(int(is_wide.sum()))
        offered = np.where(pays & ~is_wide, gains, 0.0)
        # An event also shows in its neighbours' scores, and a jump in those of the whole record.
        nearby = scipy.ndimage.maximum_filter1d(offered.max(axis=1), 5)
        is_new = (offered > 0) & (offered == nearby[:, None])
        jump = np.where(is_new[:, STEP], offered[:, STEP], 0.0)
        is_new[:, STEP] &= jump == offered[:, STEP].max()
        variances = np.minimum(chi_squared - 1, _WIDEST) / informations
        return replace(self, wide=np.where(pays & is_wide | is_new, variances, 0.0))


def _usual(x: Array) -> Array:
    return np.array([math.exp(x[1]), math.exp(x[2]), 1.0])
