"""What a fit must know of each kind of system, beyond its form: its spare freedoms, and where it may not go."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ..checks import Array
from ..systems.bases import no_less_damped_than, no_slower_than
from ..systems.cascade import as_pair
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.system import System
from .estimate import Estimate
from .output_error import Admission
from .prior import Prior

STRENGTHS = (1e-14, 1e10)  # the weakest and the strongest penalty
_SCALE_HOLD = 0.01  # for each sample, on a scale that the coefficients could undo
_READOUT_HOLD = 0.1  # of the noise level
_MATRIX_HOLD = 0.1  # of the noise level
_SLOWEST_DECAY = 0.3  # times the drift rate; what is slower still is an integrator's job
_SPAN_QUANTILE = 2e-4  # samples of z beyond it are too few to fix a spline's slope on their own


class Conditioned(NamedTuple):
    """The system in well-scaled parameters, penalties on moving each group, and a check of each trial point."""

    system: System
    holds: dict[str, Array]
    admission: Admission | None


@singledispatch
def conditioned(system: System, estimate: Estimate, free: Collection[str], trace: Array) -> Conditioned:
    """For the `system` of `estimate`, whose signals are in `trace`."""
    return Conditioned(system, {}, None)


@singledispatch
def balanced(system: System, prior: Prior, determined: Array, values: Array) -> Array:
    """Penalties under which each group's coefficients are as large as the number that the data determines."""
    return _balanced_groups(prior, [np.ones(len(values), dtype=bool)], determined, values)


def _balanced_groups(prior: Prior, groups: list[np.ndarray], determined: Array, values: Array) -> Array:
    penalties, sizes = prior.penalties.copy(), values**2 / prior.level + 1e-30
    for group in groups:
        own = np.maximum(penalties[group], STRENGTHS[0])
        penalties[group] = own * (determined[group].sum() / (own @ sizes[group] + 1e-30))
    return penalties


@conditioned.register
def _(system: Series, estimate: Estimate, free: Collection[str], trace: Array) -> Conditioned:
    """The scales of z and of the readout are held, since the coefficients can undo them."""
    level, hold, holds = estimate.prior.level, _SCALE_HOLD * estimate.experiment.samples, {}
    if system.projection and "projection" in free:
        x, n = system.signals("x", trace), system.n_functions
        covariance = x.T @ x / len(x)
        system = _normalised(system, covariance, x)
        holds["projection"] = np.zeros((system.mixing.size,) * 2)
        for row, along in enumerate(system.mixing @ covariance):
            own = slice(row * n, (row + 1) * n)
            holds["projection"][own, own] = level * (covariance + 1e-4 * np.eye(n)) + hold * np.outer(
                along, along
            )
    if system.readout and "output" in free:
        weights = np.append(system.readout.values[:-1], 0.0)
        holds["output"] = np.diag([_READOUT_HOLD * level] * (len(weights) - 1) + [0.0]) + hold * np.outer(
            weights, weights
        )
    # A system that starts with a slower pole is meant to have one, and its poles are not held back.
    held_back = "poles" in free and not estimate.slow_poles()
    return Conditioned(system, holds, settling(system, estimate.experiment.drift_rate) if held_back else None)


def settling(system: Series, rate: float) -> Admission:
    """Keeps every pole at least `rate` from 1, and decaying.

    With its initial state, a slower mode could imitate a constant, a trend or a hum that no new record would share.
    """
    channels = [(c, part) for c, part in system.form.slots if getattr(c, "basis", None) and not c.pinned]  # type: ignore[attr-defined]
    sections = [
        (part.start + 2 * (index + 1), len(section))
        for channel, part in channels
        for index, section in enumerate(channel.basis.sections)  # type: ignore[attr-defined]
    ]

    def admitted(values: Array) -> Array:
        for end, length in sections:
            section = tuple(values[end - length : end].tolist())
            if (
                moved := no_less_damped_than(no_slower_than(section, rate), _SLOWEST_DECAY * rate)
            ) is not section:
                values = values.copy()
                values[end - 2 : end] = as_pair(moved)
        return values

    return admitted


def _normalised(system: Series, covariance: Array, x: Array) -> Series:
    """The same system with each z of unit power and the spline spanning the range of z[0]."""
    scales = np.sqrt(((system.mixing @ covariance) * system.mixing).sum(axis=1).clip(1e-24))
    coefficients = system.polynomial.coefficients * np.exp(system.monomials.exponents @ np.log(scales))
    mixing, spline = system.mixing / scales[:, None], system.spline
    if spline:
        stretched = replace(spline, span=(spline.span[0] / scales[0], spline.span[1] / scales[0]))
        spline = stretched.resampled(system.n_knots, spline_span(x @ mixing[0]))
    return replace(
        system.with_projection(mixing), polynomial=system.polynomial.with_values(coefficients), spline=spline
    )


def spline_span(z: Array) -> tuple[float, float]:
    """The range of `z` without its few most extreme samples."""
    spare = math.floor(_SPAN_QUANTILE * len(z))
    lower, upper = np.partition(z, [spare, len(z) - 1 - spare])[[spare, -1 - spare]].tolist()
    return lower, max(upper, lower + 1e-6)


@balanced.register
def _(system: Series, prior: Prior, determined: Array, values: Array) -> Array:
    """Each degree has a strength of its own. In products, each variable has a relevance too."""
    monomials = system.monomials
    # Shrinking the linear part of a feedback loop would move its poles.
    degrees = range(2 if system.feedback else 1, monomials.degree + 1)
    penalties = _balanced_groups(
        prior, [monomials.degrees == degree for degree in degrees], determined, values
    )
    sizes, products = values**2 / prior.level + 1e-30, monomials.degrees > 1
    if products.sum() > 2 * monomials.n_variables > 2:
        for powers in monomials.exponents.T * products:
            # The half unit on either side keeps a variable about which little is known near the others.
            known = float(powers @ determined)
            ratio = (known + 0.5) / (float(powers @ (penalties * sizes)) + 0.5)
            penalties *= min(max(ratio, 0.1), 10) ** (
                powers / max(powers**2 @ determined / (known + 1e-30), 1)
            )
    return penalties


@conditioned.register
def _(system: StateSpace, estimate: Estimate, free: Collection[str], trace: Array) -> Conditioned:
    """Any change of the states' coordinates gives the same model, so every matrix is held lightly."""
    level, groups = estimate.prior.level, system.form.groups
    holds: dict[str, Array] = {
        g: _MATRIX_HOLD * level * np.eye(len(groups[g]))
        for g in ("dynamics", "input", "output")
        if g in groups
    }
    if system.projection:
        seen = np.column_stack([system.signals("x", trace), system.signals("u", trace), np.ones(len(trace))])
        each = level * (seen.T @ seen / len(seen) + 1e-4 * np.eye(seen.shape[1]))
        holds["projection"] = np.kron(np.eye(system.n_units), each)
    slowest = max(np.abs(system.poles).max(initial=0.0), 1 - _SLOWEST_DECAY * estimate.experiment.drift_rate)
    sizes = {len(mode.matrix) for mode in system.modes}
    places = [
        np.array(
            [
                np.arange(part.start, part.stop)
                for block, part in system.form.slots
                if block in system.modes and len(block.values) == size**2
            ]
        ).reshape(-1, size, size)
        for size in sizes
    ]

    def admitted(values: Array) -> Array | None:
        """The units are bounded, so a stable A keeps every signal bounded."""
        if np.isfinite(values[groups["dynamics"]]).all():
            radius = max(np.abs(np.linalg.eigvals(values[own])).max() for own in places)
            return values if radius <= slowest + 1e-12 else None
        return None

    return Conditioned(system, holds, admitted if places and "dynamics" in free else None)


@balanced.register
def _(system: StateSpace, prior: Prior, determined: Array, values: Array) -> Array:
    """One strength for Bw, and one for Dw."""
    is_fed_back = np.arange(len(values)) < (system.feedback.values.size if system.feedback else 0)
    return _balanced_groups(prior, [is_fed_back, ~is_fed_back], determined, values)


def whitening(x: Array) -> Array:
    """The matrix that makes the columns of `x` uncorrelated and of unit variance, as far as they vary."""
    centred = x - x.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
    return (axes / np.sqrt(variances.clip(1e-8 * variances.max(initial=0.0) + 1e-20))).T


def rebased(estimate: Estimate[StateSpace]) -> Estimate[StateSpace]:
    """A linear model in states that are white within each block of A. One with units keeps the states of its prior."""
    system, n = estimate.system, estimate.system.order
    if system.projection or not n:
        return estimate
    blocks = np.hsplit(estimate.signals("x"), np.cumsum([len(mode.matrix) for mode in system.modes])[:-1])
    forward = block_diag(*map(whitening, blocks))
    states = tuple(np.append(forward @ state[:n], state[n:]) for state in estimate.states)
    return replace(estimate, system=system.transformed(forward), states=states)
