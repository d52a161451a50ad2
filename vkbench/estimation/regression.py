"""Linear regression on the monomials of filtered inputs: the plain fit, and the default one with its prior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial

import numpy as np
from scipy.linalg import cho_solve, lstsq, solve_triangular
from scipy.linalg.lapack import dtpqrt

from ..checks import Array
from ..compiled import cores, one_blas_thread, spread
from ..systems.channels import Bank, Channel
from ..systems.monomials import Monomials
from ..systems.series import Series
from . import gram
from .experiment import FOLDS, LEAD_IN, Experiment
from .moments import moments_for

ILL_CONDITIONED = 1e5  # above this estimate the jitter starts to move the error
_CHOLESKY_IS_EXACT = 1e4  # below it, the normal equations lose nothing that matters
_TASK_OPERATIONS = 2e9  # about a tenth of a second: an interrupt waits no longer than one task


class Regression:
    """One structure on one experiment.

    A plain regression uses every sample, from rest. Otherwise each record's lead-in is left out and the
    remaining samples are divided into folds.
    """

    def __init__(
        self, experiment: Experiment, channels: Sequence[Channel], monomials: Monomials, plain: bool
    ) -> None:
        self.experiment, self.monomials, self.bank = experiment, monomials, Bank(channels)
        self.folds = 1 if plain else FOLDS
        self.samples = experiment.samples if plain else experiment.scored_samples
        stretches, origin = [], 0
        for index, record in enumerate(experiment.records):
            for start, stop, fold in [(0, len(record.y), 0)] if plain else experiment.blocks[index]:
                stretches.append((origin, origin + start, origin + stop, fold))
            origin += len(record.y)
        rows = np.full(self.bank.present + len(channels), monomials.rows)
        rows[self.bank.taps] = monomials.variable_row + np.arange(monomials.n_variables)
        self.layout = gram.Layout(
            experiment.u,
            experiment.y[:, 0],
            experiment.rest,
            np.array(stretches, dtype=np.int64),
            self.bank.wiring,
            rows,
            monomials.unclipped_steps,
            moments_for(monomials),
            monomials.rows,
            monomials.one_row,
            monomials.n_variables,
        )

    @cached_property
    def prior(self) -> tuple[Array, np.ndarray, float]:
        """Relative prior variances, which fade along each basis, with the terms' degrees and the sample count."""
        levels = np.array(self.bank.levels)
        fading = max(0.75, 0.003 ** (1 / max(levels.max(), 1)))
        shape = self.monomials.multiplicities * fading ** (
            self.monomials.exponents @ np.maximum(levels - 1, 0)
        )
        return shape, self.monomials.degrees, float(self.samples)

    def scratch(self) -> gram.Scratch:
        return gram.scratch_for(self.layout, self.folds)

    def system(self, coefficients: Array) -> Series:
        return Series.of(self.bank.channels, self.monomials, coefficients)

    def cells(
        self, moving: np.ndarray, sections: Array, counts: np.ndarray, executor: Executor | None = None
    ) -> tuple[Array, Array]:
        """Mean squared error and condition estimate for each cell, with its `sections` put as `gram.place` does.

        A plain regression gives the training error of every prefix of `counts` terms, a column each;
        otherwise the one column is the held-out error.
        """
        operations = (
            len(sections) * (self.experiment.length + 1e3 * self.folds) * (len(self.monomials) + 20) ** 2
        )
        tasks = cores() * -(-operations // (cores() * _TASK_OPERATIONS)) if operations > 3e7 else 1
        parts = np.array_split(sections, min(int(tasks), len(sections)))
        errors, conditions = zip(*spread(partial(self._cells, moving, counts), parts, executor), strict=True)
        return np.concatenate(errors) / self.samples, np.concatenate(conditions)

    def _cells(self, moving: np.ndarray, counts: np.ndarray, sections: Array) -> tuple[Array, Array]:
        errors, conditions = np.empty((2, len(sections), len(counts)))
        shared = (self.layout, self.bank.matrices.copy(), moving, np.array(sections, order="C"))
        with one_blas_thread():
            if self.folds == 1:
                gram.training_cells(*shared, counts, self.scratch(), errors, conditions)
            else:
                penalties = np.empty(len(self.monomials) + 1)
                gram.validation_cells(
                    *shared, self.prior, self.scratch(), penalties, counts, errors, conditions
                )
        return errors, conditions

    @cached_property
    def _grams(self) -> gram.Scratch:
        """The Gram matrices. On long records each core takes a share of every stretch."""
        shares = cores() if self.experiment.length * len(self.monomials) > 1e6 else 1
        first, *others = spread(partial(self._share_of_grams, shares), range(shares))
        for other in others:
            np.add(first.grams, other.grams, out=first.grams)
            first.total[:] = first.grams.sum(axis=0)
        return first

    def _share_of_grams(self, shares: int, share: int) -> gram.Scratch:
        stretches = []
        for origin, start, stop, fold in self.layout.stretches.tolist():
            begin, end = (start + (stop - start) * k // shares for k in (share, share + 1))
            stretches += [(origin, start, begin, gram.SKIPPED), (origin, begin, end, fold)]
            stretches.append((origin, end, stop, gram.SKIPPED))
        scratch = self.scratch()
        gram.accumulate(self.layout._replace(stretches=np.array(stretches[:-1])), self.bank.matrices, scratch)
        return scratch

    def solve(self, penalties: Array | None = None, held_out: int = -1) -> Array:
        """The coefficients from the Cholesky factor, with one fold left out if `held_out` names it."""
        scratch = self._grams
        padded = np.zeros(len(scratch.vector)) if penalties is None else np.append(penalties, 0.0)
        gram.factorise(held_out, padded, 1.0, scratch)
        gram.back_substitute(scratch.factor, scratch.vector)
        return scratch.vector[:-1].copy()

    @property
    def _factor(self) -> Array:
        """Of the last `solve`, without its padding."""
        size = len(self.monomials) + 1
        return self._grams.factor[:size, :size]

    def error(self) -> float:
        """The training mean squared error of the last `solve`, its penalty included."""
        return float(self._factor[-1, -1]) ** 2 / self.samples

    def whitened(self, columns: Array) -> Array:
        """L⁻¹ columns, with L the Cholesky factor of the last `solve`."""
        return solve_triangular(self._factor[:-1, :-1].T, columns, lower=True, check_finite=False)

    @cached_property
    def _penalties(self) -> Array:
        penalties = np.empty(len(self.monomials) + 1)
        gram.unit_penalties(self.prior, self._grams, penalties)
        return penalties

    def penalties(self, strength: float) -> Array:
        """The prior's penalty on the square of each coefficient."""
        return strength * self._penalties[:-1]

    def tuned_strength(self) -> tuple[float, float]:
        """The prior's strength with the least held-out mean squared error, and that error."""
        strength, error = gram.best_strength(self._penalties, self._grams)
        return strength, error / self.samples

    def least_squares(self) -> tuple[Array, float]:
        """The plain coefficients and their mean squared error.

        They come from an orthogonal factorisation, unless the problem is well conditioned.
        """
        coefficients = self.solve()
        terms, (error, condition) = len(coefficients), np.empty((2, 1))
        gram.nested_errors(self._grams, np.array([terms]), error, condition)
        if condition[0] < _CHOLESKY_IS_EXACT:
            # One step of iterative refinement takes the jitter out.
            upper = np.triu(self._factor[:-1, :-1])
            bias = gram.JITTER * np.diag(self._grams.total)[:-1] * coefficients
            error -= bias @ coefficients + gram.JITTER * self._grams.total[-1, -1]
            exact = coefficients + cho_solve((upper, False), bias, check_finite=False)
            return exact, max(float(error[0]), 0.0) / self.samples
        triangle = np.zeros((terms + 1, terms + 1), order="F")
        for _, _, block in self.blocks():
            triangle = dtpqrt(0, min(16, terms + 1), triangle, block.T, overwrite_a=True, overwrite_b=True)[0]
        lengths = np.sqrt(np.diag(self._grams.total)[:-1]) + 1e-300
        cutoff = np.finfo(float).eps * terms
        exact = (
            lstsq(triangle[:-1, :-1] / lengths, triangle[:-1, -1], cutoff, lapack_driver="gelsy")[0] / lengths
        )
        return exact, float(np.sum((triangle @ np.append(exact, -1.0)) ** 2)) / self.samples

    def blocks(self) -> Iterator[tuple[slice, int, Array]]:
        """The samples, the fold, and the regressors with the target as a last row, a block at a time."""
        scratch = self.scratch()
        for origin, first, stop, fold in self.layout.stretches.tolist():
            for start in range(first, stop, gram.BLOCK):
                count = min(gram.BLOCK, stop - start)
                gram.fill_block(
                    self.layout, self.bank.matrices, origin, start, count, fold != LEAD_IN, scratch
                )
                if fold != LEAD_IN:
                    yield slice(start, start + count), fold, scratch.work[: self.layout.one_row, :count]

    def held_out_residuals(self, strength: float) -> Array:
        """Model minus measurement on every fold, each from the fit to the other folds."""
        solutions = [
            np.append(self.solve(self.penalties(strength), fold), -1.0) for fold in range(self.folds)
        ]
        return np.concatenate([solutions[fold] @ block for _, fold, block in self.blocks()])
