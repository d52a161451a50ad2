"""Kernels of the fast path: Gram matrices of the regressors, and the errors that follow from them.

The regressors of a block of samples are formed in cache and folded into their Gram matrix, with the
target as a last column, so memory does not grow with the record. Matrices are stored as LAPACK's lower
triangle: entry (i, j), i >= j, is `matrix[j, i]`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ..checks import Array
from ..compiled import fortran_routine, kernel
from ..compiled.lanes import zero_matrix
from ..systems.cascade import run_sections, settle
from ..systems.monomials import multiply
from .moments import Moments, add_tiles
from .panels import LARGEST_BY_PANELS, OVERHANG, factorise_by_panels, padded_matrix

BLOCK = 504  # samples; not a power of two, which would map every row to the same cache lines
JITTER = 1e-12  # relative, on the diagonal: without it Cholesky fails on much of the (b, c) square
SKIPPED = -1

# The prior strengths tried, in units of the output's variance, and where the descent starts.
STRENGTHS = 30.0 ** np.arange(2, -9, -1)
FIRST_STRENGTH = 3

_syrk = fortran_routine("blas", "dsyrk", 10)
_potrf = fortran_routine("lapack", "dpotrf", 5)


class Layout(NamedTuple):
    """The samples and the structure of a regression; only the poles are missing."""

    u: Array  # (inputs, samples): all records, end to end
    y: Array  # NaN where missing
    rest: Array  # the inputs' levels before each record
    stretches: np.ndarray  # rows of (record's start, start, stop, fold or SKIPPED), in time order
    wiring: np.ndarray  # Bank.wiring
    rows: np.ndarray  # the workspace row of each state and present value
    steps: np.ndarray  # Monomials.unclipped_steps
    moments: Moments
    spare_row: int  # the last of the workspace, for the states that no term uses
    one_row: int
    n_variables: int


class Scratch(NamedTuple):
    """One thread's working memory."""

    work: Array  # (workspace rows, BLOCK)
    values: Array  # (BLOCK,)
    state: Array
    moments: Array  # (folds, Moments.size)
    grams: Array  # (folds, terms + 1, terms + 1)
    sums: Array  # a flat view of `moments` or, without tiles, of `grams`
    total: Array  # the sum of `grams`
    factor: Array  # a padded matrix
    vector: Array  # (terms + 1,)
    # Fortran takes everything by address: the size, the samples, the stride of `work`, a status, that of `factor`.
    integers: np.ndarray
    letters: np.ndarray
    one: Array


def scratch_for(layout: Layout, folds: int) -> Scratch:
    size = layout.one_row
    grams, factor = np.zeros((folds, size, size)), padded_matrix(size)
    moments = np.zeros((folds, layout.moments.size))
    return Scratch(
        zero_matrix(layout.spare_row + 1, BLOCK),
        np.zeros(BLOCK),
        np.zeros(len(layout.rows)),
        moments,
        grams,
        (moments if moments.size else grams).reshape(-1),
        grams[0] if folds == 1 else np.zeros((size, size)),
        factor,
        np.zeros(size),
        np.array([size, 0, BLOCK, 0, factor.shape[1]], dtype=np.intc),
        np.frombuffer(b"LT", dtype=np.uint8).copy(),
        np.ones(1),
    )


@kernel(allocates=False)
def fill_block(
    layout: Layout, matrices: Array, origin: int, start: int, count: int, wanted: bool, scratch: Scratch
) -> None:
    """Filter `count` samples from `start` and, if `wanted`, form their regressors and target."""
    work, values, wiring = scratch.work, scratch.values[:count], layout.wiring
    for channel in range(len(wiring)):
        source, first, last, delay = (
            wiring[channel, 0],
            wiring[channel, 1],
            wiring[channel, 2],
            wiring[channel, 3],
        )
        if start == origin:
            settle(matrices, first, last, layout.rest[source], scratch.state)
        present = work[layout.rows[2 * len(matrices) + channel]]
        for t in range(count):
            earlier = start + t - delay
            values[t] = layout.u[source, earlier] if earlier >= origin else layout.rest[source]
            present[t] = values[t]
        run_sections(matrices, first, last, values, scratch.state, layout.rows, work)
    if not wanted:
        return
    target, ones, y = work[layout.one_row - 1], work[layout.one_row], layout.y[start:]
    for t in range(count):
        target[t], ones[t] = y[t], 1.0
        if y[t] != y[t]:  # a missing output zeroes its whole column
            for row in range(layout.one_row - 1, layout.one_row + 1 + layout.n_variables):
                work[row, t] = 0.0
    multiply(layout.steps, work, count)


@kernel(allocates=False)
def accumulate(layout: Layout, matrices: Array, scratch: Scratch) -> None:
    """Fill `scratch.grams`, one Gram matrix a fold, and `scratch.total`."""
    stretches, index = layout.stretches, layout.moments.places
    size, lower, one = scratch.integers.ctypes.data, scratch.letters.ctypes.data, scratch.one.ctypes.data
    turned, samples, stride = lower + np.uintp(1), size + np.uintp(4), size + np.uintp(8)
    for i in range(len(scratch.sums)):
        scratch.sums[i] = 0.0
    for stretch in range(len(stretches)):
        origin, stop, fold = stretches[stretch, 0], stretches[stretch, 2], stretches[stretch, 3]
        for start in range(stretches[stretch, 1], stop, BLOCK):
            count = min(BLOCK, stop - start)
            fill_block(layout, matrices, origin, start, count, fold != SKIPPED, scratch)
            if fold != SKIPPED and len(index):
                add_tiles(layout.moments.tiles, scratch.work, count, scratch.moments[fold])
            elif fold != SKIPPED:
                scratch.integers[1], out = count, scratch.grams[fold].ctypes.data
                _syrk(lower, turned, size, samples, one, scratch.work.ctypes.data, stride, one, out, size)
    for fold in range(len(scratch.grams)):
        for j in range(len(index)):
            column, places, moments = scratch.grams[fold, j, j:], index[j, j:], scratch.moments[fold]
            for i in range(len(column)):
                column[i] = moments[places[i]]
    for fold in range(len(scratch.grams) if len(scratch.grams) > 1 else 0):
        for j in range(len(scratch.total)):
            total, part = scratch.total[j, j:], scratch.grams[fold, j, j:]
            for i in range(len(total)):
                total[i] = part[i] + (total[i] if fold else 0.0)


@kernel(allocates=False)
def factorise(held_out: int, penalties: Array, strength: float, scratch: Scratch) -> None:
    """Cholesky factor of the total Gram matrix less one fold (none if negative), plus the prior."""
    total, factor, size = scratch.total, scratch.factor, len(scratch.total)
    share = 1.0 if held_out >= 0 else 0.0
    at = scratch.integers.ctypes.data
    jitter = JITTER
    while jitter < 10.0:
        for j in range(size):
            top = max(j - OVERHANG, 0)  # zeros clear the last factor's rubbish before it can turn denormal
            whole, part, column = total[j, top:], scratch.grams[max(held_out, 0), j, top:], factor[j, top:]
            for i in range(len(whole)):
                column[i] = whole[i] - share * part[i]
            factor[j, j] += jitter * total[j, j] + strength * penalties[j] + 1e-200
        if size > LARGEST_BY_PANELS:
            _potrf(scratch.letters.ctypes.data, at, factor.ctypes.data, at + np.uintp(16), at + np.uintp(12))
            if scratch.integers[3] == 0:
                return
        elif factorise_by_panels(factor, size):
            return
        jitter *= 100.0


@kernel(allocates=False)
def back_substitute(factor: Array, solution: Array) -> None:
    """The coefficients that a factor implies, followed by -1 for the target."""
    size = len(solution)
    solution[size - 1] = -1.0
    for j in range(size - 2, -1, -1):
        column, known = factor[j, j + 1 :], solution[j + 1 :]
        total = 0.0
        for i in range(len(known)):
            total -= column[i] * known[i]
        solution[j] = total / factor[j, j]


@kernel(allocates=False)
def nested_errors(scratch: Scratch, counts: np.ndarray, errors: Array, conditions: Array) -> None:
    """From one factor, the residual sum of squares and condition estimate of each prefix of `counts` terms.

    The estimate is the growth in solving L w = e, with the columns scaled to unit length and each sign
    of e chosen to make w large.
    """
    factor, pending = scratch.factor, scratch.vector
    terms = len(pending) - 1
    for j in range(terms):
        pending[j] = 0.0
    growth, size = 0.0, 0
    for j in range(terms):
        w = (pending[j] + math.copysign(math.sqrt(scratch.total[j, j]), pending[j])) / factor[j, j]
        growth += w * w
        column, later = factor[j, j + 1 :], pending[j + 1 :]
        for i in range(len(later)):
            later[i] -= column[i] * w
        while size < len(counts) and counts[size] == j + 1:
            conditions[size] = math.sqrt(growth)
            size += 1
    residual, j = 0.0, terms
    for size in range(len(counts) - 1, -1, -1):
        while j >= counts[size]:
            residual += factor[j, terms] ** 2
            j -= 1
        errors[size] = residual


@kernel(allocates=False, inline=True)
def place(sections: Array, moving: np.ndarray, matrices: Array) -> None:
    """Each row of `moving` has a place in the cascade, and which of `sections` goes there."""
    for row in range(len(moving)):
        for i in range(9):
            matrices[moving[row, 0], i // 3, i % 3] = sections[moving[row, 1], i // 3, i % 3]


@kernel(allocates=False)
def training_cells(
    layout: Layout,
    matrices: Array,
    moving: np.ndarray,
    sections: Array,
    counts: np.ndarray,
    scratch: Scratch,
    errors: Array,
    conditions: Array,
) -> None:
    """`nested_errors` for each cell, with its `sections` at the `moving` places of the cascade."""
    for cell in range(len(sections)):
        place(sections[cell], moving, matrices)
        accumulate(layout, matrices, scratch)
        factorise(np.int64(-1), scratch.total[0], 0.0, scratch)
        nested_errors(scratch, counts, errors[cell], conditions[cell])


@kernel(allocates=False)
def held_out_error(penalties: Array, strength: float, give_up: float, scratch: Scratch) -> float:
    """The squared error on each fold of the model fitted to the others, summed."""
    solution, size = scratch.vector, len(scratch.vector)
    error = 0.0
    for fold in range(len(scratch.grams)):
        factorise(fold, penalties, strength, scratch)
        back_substitute(scratch.factor, solution)
        for j in range(size):
            column, later = scratch.grams[fold, j, j:], solution[j:]
            product = 0.0
            for i in range(size - j):
                product += column[i] * later[i]
            error += solution[j] * (2 * product - column[0] * solution[j])
        if error > give_up:
            break
    return max(error, 1e-14 * scratch.total[size - 1, size - 1])


@kernel(allocates=False)
def unit_penalties(prior: tuple[Array, np.ndarray, float], scratch: Scratch, penalties: Array) -> None:
    """The penalties at strength 1, from the terms' relative variances, their degrees and the sample count.

    The variances are scaled so that order m is expected to carry 2^(1 - m) of the output.
    """
    shape, degrees, samples = prior
    power = scratch.values
    for j in range(len(shape)):
        power[degrees[j]] = 1e-100
    for j in range(len(shape)):
        power[degrees[j]] += shape[j] * scratch.total[j, j] / samples
    for j in range(len(shape)):
        penalties[j] = power[degrees[j]] * (1 << degrees[j]) / (2 * shape[j]) if degrees[j] else 0.0
    penalties[len(shape)] = 0.0


@register_jitable  # a single fit takes these few steps in Python, which spares it compiling them
def best_strength(penalties: Array, scratch: Scratch) -> tuple[float, float]:
    """Walk along STRENGTHS while the held-out error falls; return the last strength and its error."""
    best = FIRST_STRENGTH
    error = held_out_error(penalties, STRENGTHS[best], np.inf, scratch)
    for direction in (-1, 1):
        while 0 <= best + direction < len(STRENGTHS):
            trial = held_out_error(penalties, STRENGTHS[best + direction], error, scratch)
            if not trial < error:
                break
            best, error, worthwhile = best + direction, trial, trial < 0.99 * error
            if not worthwhile and direction == 1:
                break
        if best != FIRST_STRENGTH:
            break
    return STRENGTHS[best], error


@kernel(allocates=False)
def validation_cells(
    layout: Layout,
    matrices: Array,
    moving: np.ndarray,
    sections: Array,
    prior: tuple[Array, np.ndarray, float],
    scratch: Scratch,
    penalties: Array,
    counts: np.ndarray,
    errors: Array,
    conditions: Array,
) -> None:
    """Like `training_cells`, for the held-out error of the tuned model at the full size."""
    for cell in range(len(sections)):
        place(sections[cell], moving, matrices)
        accumulate(layout, matrices, scratch)
        unit_penalties(prior, scratch, penalties)
        _, error = best_strength(penalties, scratch)
        nested_errors(scratch, counts, errors[cell], conditions[cell])
        errors[cell, 0] = error
