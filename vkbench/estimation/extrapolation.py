"""How far beyond the training range a polynomial is trusted.

Products of variables see those variables clipped. Where the polynomial is the plant's true law, clipping
costs accuracy; where it only approximates, not clipping is ruinous. So the largest amplitudes of the training
data are held out, and the limits are wide only if the unclipped polynomial predicts them better.
"""

import math
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..systems.monomials import Monomials
from ..systems.polynomial import Polynomial
from ..systems.series import Series
from ..systems.simulation import Simulation
from ..systems.steady import linearised
from ..systems.system import System
from .estimate import Estimate
from .noise import mean_square
from .refinement import refine

NARROW, _MODEST, LAW_MARGIN = 0.02, 0.1, 0.5  # of each variable's range, on either side
_HELD_OUT_SHARE = 0.15
_TAME_GROWTH = 0.1  # times the drift rate: over a whole record it grows by a third
_EXACT = 1e-10  # of the output's variance: a polynomial that predicts so well needs no limits
_CHUNK = 20_000


def has_products(system: System) -> bool:
    return isinstance(system, Series) and system.monomials.degree > 1


def limited(estimate: Estimate, margin: float, counted: np.ndarray | None = None) -> Estimate:
    """With limits on z: its range in the `counted` samples, or in all, widened by `margin` of it."""
    if not has_products(estimate.system) or margin == math.inf:
        return estimate
    seen = _variable_range(estimate, counted)
    if (
        margin == LAW_MARGIN and not estimate.system.has_loop
    ):  # a law holds wherever inputs in their range can take z
        ends = estimate.experiment.scaling.inputs(estimate.experiment.input_range)
        held = [estimate.system.trace(u[None], estimate.system.steady_state(u))[0] for u in ends]
        reached = np.vstack([seen, estimate.system.signals("z", np.array(held))])
        seen = np.array([reached.min(axis=0), reached.max(axis=0)])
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
    if outer < _EXACT and not system.has_loop:
        return math.inf
    is_the_law = outer < 0.5 * clipped and outer < 4 * mean_square(free[inner])
    return LAW_MARGIN if is_the_law else _MODEST if system.monomials.degree <= 4 else NARROW


def without_needless_limit(estimate: Estimate) -> Estimate:
    """A linear loop needs no guard unless it is clearly unstable, and one that integrates must be free to ramp."""
    system = estimate.system
    if not (isinstance(system, Series) and system.limit and system.is_linear):
        return estimate
    free = replace(system, limit=None)
    poles = linearised(free.form, estimate.experiment.rest, estimate.states[0])[0].poles
    is_tame = np.abs(poles).max(initial=0.0) < 1 + _TAME_GROWTH * estimate.experiment.drift_rate
    return replace(estimate, system=free) if is_tame else estimate
