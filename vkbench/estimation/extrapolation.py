"""How far beyond the training range a polynomial is trusted.

Products of variables see those variables clipped. Where the polynomial is the plant's true law, clipping
costs accuracy; where it only approximates, not clipping is ruinous. So the largest amplitudes of the training
data are held out, and the limits are wide only if the unclipped polynomial predicts them better.
"""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..systems.monomials import Monomials
from ..systems.system import System
from .estimate import Estimate
from .initial_state import rest_state
from .refinement import refine

NARROW, _MODEST, _WIDE = 0.02, 0.1, 0.5  # of each variable's range, on either side
_HELD_OUT_SHARE = 0.15
_CHUNK = 50_000


def limited(estimate: Estimate, seen: Array, margin: float) -> Estimate:
    """The estimate with limits on z, given the range `seen` of z in all the training data."""
    limits = seen + margin * (seen[1] - seen[0]) * [[-1], [1]]
    return replace(estimate, system=replace(estimate.system, state_limits=limits))


def runaway(estimate: Estimate, linear: System) -> float:
    """How badly a loop runs away or latches up on inputs like the training ones, as a mean square like an error.

    The inputs are the training inputs backwards, with their pieces swapped, and a little larger. A sample counts if
    it is far beyond the output's range, or much further from a `linear` model than on the training input.
    """
    system, experiment = estimate.system, estimate.experiment
    if not system.feedback:
        return 0.0
    low, high = experiment.output_range
    rest, squares = rest_state(system, experiment), []
    for run, state in zip(experiment.runs, estimate.states, strict=True):
        pieces = np.array_split(run.u, 8)
        swapped = [np.concatenate([pieces[k * stride % 8] for k in range(8)]) for stride in (3, 5)]
        trials = [
            (run.u, state),
            (run.u, rest),
            *((u, state) for u in (run.u[::-1].copy(), *swapped, 1.05 * run.u)),
        ]
        usual = None
        for u, start in trials:
            y, expected = system.run(u, start)[0], linear.run(u, linear.bank.steady_state(experiment.rest))[0]
            gap = np.abs(y - expected)
            usual = gap.max() if usual is None else usual
            beyond = np.maximum(y - np.maximum(high, expected), np.minimum(low, expected) - y)
            lost = (beyond > 0.3 * (high - low)) | (gap > 1.5 * usual + 0.2 * (high - low))
            squares.append(gap**2 * lost)
    return float(np.concatenate(squares).mean())


def variable_range(estimate: Estimate) -> Array:
    """The lowest and highest value of each z, without holding a long record's states in memory."""
    system, extremes = estimate.system, []
    if not system.feedback:  # then z does not depend on the polynomial
        system = replace(
            system, monomials=Monomials([], system.monomials.n_variables), coefficients=np.empty(0)
        )
    for run, state in zip(estimate.experiment.runs, estimate.states, strict=True):
        for start in range(estimate.first_sample, len(run.y), _CHUNK):
            u = run.u[: start + _CHUNK]
            z = system.variables(system.trace(u, state, start)[1])
            state = system.run(u, state, start)[1] if len(u) < len(run.y) else state
            extremes += [z.min(axis=0), z.max(axis=0)]
    return np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)])


def trusted_margin(estimate: Estimate) -> float:
    """How far past its training range each z may go, as a share of that range."""
    system, experiment = estimate.system, estimate.experiment
    if system.monomials.degree < 2:
        return 0.0
    z = system.variables(estimate.traces()[1])
    multiplied = system.monomials.exponents[system.monomials.degrees > 1].any(axis=0)
    reach = (np.abs(z - np.median(z, axis=0)) / (z.std(axis=0) + 1e-300))[:, multiplied].max(axis=1)
    inside = reach <= np.quantile(reach, 1 - _HELD_OUT_SHARE)
    simulated = estimate.simulated
    inner = np.ones(experiment.length, dtype=bool)
    inner[simulated] = inside
    if not (inner & simulated & ~np.isnan(experiment.y)).any():
        return NARROW
    fitted = refine(replace(estimate, experiment=experiment.weighted(inner)), ["coefficients"], [4])
    limits = np.array([z[inside].min(axis=0), z[inside].max(axis=0)])
    clipped = replace(fitted, system=replace(fitted.system, state_limits=limits))
    free, held = (np.clip(e.residuals(experiment), -1e6, 1e6) ** 2 for e in (fitted, clipped))
    outer_error, outer_samples = np.nansum(free[~inner]), np.count_nonzero(~np.isnan(free[~inner]))
    if not outer_error < np.nansum(held[~inner]):
        return NARROW
    is_the_law = outer_error < 0.5 * np.nansum(held[~inner]) and outer_error < 4 * outer_samples * np.nanmean(
        free[inner]
    )
    return _WIDE if is_the_law else _MODEST if system.monomials.degree <= 4 else NARROW
