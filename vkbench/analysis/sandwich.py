"""The covariance of a fit's parameters under coloured noise.

The fit solved K'e = P (x - anchor), where K is the Jacobian J times the weighting of the residuals e, and P
the prior. So the covariance is H⁻¹ (K' Σ K + prior) H⁻¹, with H = K'J + P and Σ the covariance of the noise.
Σ is an autoregressive model of the residuals, given back the part that the fit absorbed. The innovations of
several outputs may be correlated.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import chdtri

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..estimation.autoregression import autoregression
from ..estimation.output_error import OutputError
from .result import NotApplicable

_GAP = 100  # zero rows before each record, in which the noise that preceded it dies away
_OUTLIER = 6  # median absolute residuals, or four standard deviations
_JITTER = 1e-11
_FALSE_REJECTION = 0.005


class _Output(NamedTuple):
    """J, K and e of one output, records end to end. Where e is missing (NaN), the other two are zero."""

    jacobian: Array
    weighted: Array
    residual: Array


class Colour(NamedTuple):
    """An output's noise: its standard deviation, and the filter that leaves innovations of this `variance`."""

    deviation: float
    whitener: Array
    variance: float


def _outputs(problem: OutputError, robust: bool) -> dict[int, _Output]:
    """Those that were measured, by their row."""
    prior, measured = problem.estimate.prior, [record.y[problem.first_sample :] for record in problem.records]
    gaps = np.repeat(np.cumsum([0, *map(len, measured[:-1])]), _GAP)
    rows = np.insert(problem.jacobian(problem.start), gaps, 0.0, axis=0)
    if not np.abs(rows).max() < 1e50:
        raise NotApplicable("The model's loop is unstable on this data, so it has no uncertainty bands.")
    residuals, found = np.insert(np.concatenate(measured), gaps, np.nan, axis=0) - rows[:, :, -1], {}
    for row in np.flatnonzero(~np.isnan(residuals).all(axis=0)).tolist():
        residual, noise = residuals[:, row], prior.noises[row]
        if robust:
            residual[np.abs(residual) > _OUTLIER * np.nanmedian(np.abs(residual))] = np.nan
        known = ~np.isnan(residual)
        jacobian = weighted = np.where(known[:, None], rows[:, row, :-1], 0.0)
        if prior.coloured:
            whitener = np.array([1, noise.a1, noise.a2])
            follows = (np.convolve(known, [1, 1, 1])[: len(known)] == 3)[:, None]
            innovations = lfilter(whitener, 1, jacobian, axis=0) * follows
            weighted = lfilter(whitener, 1, innovations[::-1], axis=0)[::-1]
            weighted += noise.innovation_share * jacobian * ~follows
        found[row] = _Output(jacobian, prior.filters[row, 0] ** 2 * weighted, residual)
    return found


class Sandwich:
    """For the parameters of `problem`, whose records stand for `repeats` times as many samples.

    For a `robust` fit, gross outliers count as missing. `colours` has each measured output's noise, by its row.
    """

    def __init__(self, problem: OutputError, repeats: float, robust: bool) -> None:
        self.problem, self.repeats, self.outputs = problem, repeats, _outputs(problem, robust)
        outputs = list(self.outputs.values())
        self.information = np.sum([own.weighted.T @ own.jacobian for own in outputs], axis=0)
        self.pull = problem.penalty @ (problem.start - problem.anchor)
        self.gradient = (
            sum(own.weighted.T @ np.nan_to_num(own.residual) for own in outputs) - self.pull / repeats
        )
        self.step = self._solve(1.0, self.gradient)

        # Each round adds to the residuals a few draws of what a fit would absorb from such noise.
        restored = least = np.array([own.residual - own.jacobian @ self.step for own in outputs])
        rng, draws = np.random.default_rng(0), int(np.clip(20_000 // least.shape[1], 1, 16))
        for _ in range(3):
            self._set_noise(restored, restored.size // least.size)
            self.own_factor = self._factor(1.0)
            errors = self.own_factor @ rng.standard_normal((len(self.step), draws))
            absorbed = np.array([(own.jacobian @ errors).T for own in outputs])
            restored = (least[:, None] + absorbed).reshape(len(outputs), -1)
        self._set_noise(restored, draws)

    def factor(self, known_poles: bool) -> Array:
        """A square root of the mean squared error. Known poles have rows of zeros.

        The last two columns are biases: the prior's pull, and the step left to the least-squares optimum.
        On a part of the data that step is mostly the part's own noise, so it counts only if it is more.
        """
        first = self.problem.counts["poles"] * known_poles
        step = self._solve(1.0, self.gradient, first)
        counts = self.repeats == 1 or _exceeds_noise(step, self.own_factor)
        biases = [self._solve(self.repeats, self.pull, first), step * counts]
        return np.column_stack([self._factor(self.repeats, first), *biases])

    def rejects_poles(self) -> bool:
        """Whether a Gauss-Newton step would move the poles by more than noise explains."""
        poles = self.problem.counts["poles"]
        return poles > 0 and _exceeds_noise(self.step[:poles], self.own_factor[:poles])

    def _set_noise(self, residuals: Array, copies: int) -> None:
        """From a row of residuals for each output."""
        self.colours, innovations, coloured = {}, [], []
        for (row, own), residual in zip(self.outputs.items(), residuals, strict=True):
            colour = Colour(float(np.sqrt(np.nanmean(residual**2))), *autoregression(residual, copies=copies))
            self.colours[row] = colour
            white = np.nan_to_num(np.convolve(residual, colour.whitener)[: len(residual)])
            innovations.append(white / (np.linalg.norm(white) or 1.0))
            coloured.append(colour.variance**0.5 * lfilter([1], colour.whitener, own.weighted[::-1], axis=0))
        correlation = np.inner(innovations, innovations)
        np.fill_diagonal(correlation, 1.0)
        mixed = np.tensordot(Cholesky(correlation).lower.T, coloured, 1).reshape(-1, len(self.step))
        self.scatter = mixed.T @ mixed

    def _factor(self, copies: float, first: int = 0) -> Array:
        middle = copies * self.scatter + self.problem.estimate.prior.level * self.problem.penalty
        return self._solve(copies, Cholesky(middle, _JITTER).lower, first)

    def _solve(self, copies: float, right: Array, first: int = 0) -> Array:
        """H⁻¹ right, with the parameters before `first` held fixed."""
        hessian = (copies * self.information + self.problem.penalty)[first:, first:]
        solution = np.zeros_like(right)
        solution[first:] = Cholesky(hessian, _JITTER).solve(right[first:])
        return solution


def _exceeds_noise(step: Array, factor: Array) -> bool:
    return bool(step @ Cholesky(factor @ factor.T, _JITTER).solve(step) > chdtri(len(step), _FALSE_REJECTION))
