"""How far beyond the training range a polynomial is trusted.

Products of variables see those variables clipped. Where the polynomial is the plant's true law, clipping
costs accuracy; where it only approximates, not clipping is ruinous. So the largest amplitudes of the training
data are held out, and the limits are wide only if the unclipped polynomial predicts them better.
"""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..systems.monomials import Monomials
from ..systems.polynomial import Polynomial
from ..systems.series import Series
from ..systems.simulation import Simulation
from ..systems.system import System
from .estimate import Estimate
from .initial_state import rest_state
from .noise import mean_square
from .refinement import refine

NARROW, _MODEST, _WIDE = 0.02, 0.1, 0.5  # of each variable's range, on either side
_HELD_OUT_SHARE = 0.15
_CHUNK = 20_000


def has_products(system: System) -> bool:
    return isinstance(system, Series) and system.monomials.degree > 1


def limited(estimate: Estimate, margin: float, counted: np.ndarray | None = None) -> Estimate:
    """With limits on z: its range in the `counted` samples, or in all, widened by `margin` of it."""
    if not has_products(estimate.system):
        return estimate
    seen = _variable_range(estimate, counted)
    limits = seen + margin * (seen[1] - seen[0]) * [[-1], [1]]
    return replace(estimate, system=estimate.system.with_limits(limits if np.isfinite(seen).all() else None))


def _variable_range(estimate: Estimate[Series], counted: np.ndarray | None) -> Array:
    """The lowest and highest value of each z, without holding a long record's states in memory."""
    system, experiment = estimate.system, estimate.experiment
    if not system.has_loop:  # then z does not depend on the polynomial
        system = replace(
            system, polynomial=Polynomial(Monomials([], system.monomials.n_variables), np.empty(0))
        )
    form, masks = system.form.observing("z"), None if counted is None else experiment.split(counted)
    lowest, highest = np.full((2, len(form.outputs)), np.inf) * [[1], [-1]]
    for index, (record, state) in enumerate(zip(experiment.records, estimate.states, strict=True)):
        simulation = Simulation(form, state)
        for start in range(system.delay, len(record.y), _CHUNK):
            z = simulation.outputs(record.u, start, min(start + _CHUNK, len(record.y)))
            z = np.ascontiguousarray((z if masks is None else z[masks[index][start : start + _CHUNK]]).T)
            lowest = np.minimum(lowest, z.min(axis=1, initial=np.inf))
            highest = np.maximum(highest, z.max(axis=1, initial=-np.inf))
    return np.array([lowest, highest])


def trusted_margin(estimate: Estimate) -> float:
    """How far past its training range each z may go, as a share of that range."""
    system, experiment = estimate.system, estimate.experiment
    if not has_products(system):
        return 0.0
    z = np.ascontiguousarray(estimate.signals("z").T)
    multiplied = z[system.monomials.exponents[system.monomials.degrees > 1].any(axis=0)]
    centred = multiplied - np.median(multiplied, axis=1, keepdims=True)
    reach = (np.abs(centred) / (centred.std(axis=1, keepdims=True) + 1e-300)).max(axis=0)
    inside, simulated = reach <= np.quantile(reach, 1 - _HELD_OUT_SHARE), estimate.simulated
    inner = np.ones(experiment.length, dtype=bool)
    inner[simulated] = inside
    if not (inner & simulated & ~np.isnan(experiment.y[:, 0])).any():
        return NARROW
    fitted = refine(replace(estimate, experiment=experiment.weighted(inner)), ["coefficients"], [4])
    limits = np.array([z[:, inside].min(axis=1), z[:, inside].max(axis=1)])
    free = fitted.residuals(experiment)
    clipped = mean_square(
        replace(fitted, system=fitted.system.with_limits(limits)).residuals(experiment)[~inner]
    )
    if not (outer := mean_square(free[~inner])) < clipped:
        return NARROW
    is_the_law = outer < 0.5 * clipped and outer < 4 * mean_square(free[inner])
    return _WIDE if is_the_law else _MODEST if system.monomials.degree <= 4 else NARROW


def runaway(estimate: Estimate, linear: System) -> float:
    """How badly a loop runs away or latches up on inputs like the training ones, as a mean square like an error.

    The inputs are the training inputs backwards, with their pieces swapped, and a little larger. A sample counts if
    it is far beyond the output's range, or much further from a `linear` model than on the training input.
    """
    system, experiment = estimate.system, estimate.experiment
    if not system.has_loop:
        return 0.0
    low, high = experiment.output_range
    rest, squares = rest_state(system, experiment), []
    for record, state in zip(experiment.records, estimate.states, strict=True):
        pieces = np.array_split(record.u, 8)
        swapped = [np.concatenate([pieces[k * stride % 8] for k in range(8)]) for stride in (3, 5)]
        trials = [
            (record.u, state),
            (record.u, rest),
            *((u, state) for u in (record.u[::-1].copy(), *swapped, 1.05 * record.u)),
        ]
        usual = None
        for u, start in trials:
            y, expected = system.run(u, start)[0], linear.run(u, linear.steady_state(experiment.rest))[0]
            gap = np.abs(y - expected)
            usual = gap.max() if usual is None else usual
            beyond = np.maximum(y - np.maximum(high, expected), np.minimum(low, expected) - y)
            lost = (beyond > 0.3 * (high - low)) | (gap > 1.5 * usual + 0.2 * (high - low))
            squares.append(gap**2 * lost)
    return float(np.concatenate(squares).mean())
