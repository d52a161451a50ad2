"""The simulated plants that are differential equations, with time counted in samples."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from ..checks import Array
from ..compiled import kernel

_DUFFING, _REACTOR, _DAMPER = range(3)
_SUBSTEPS = 16


def feedback_plant(kind: str, rng: Generator) -> tuple[Any, Callable[[Array], Callable[[Array], Array]]]:
    """The linearised plant's poles, and a maker of its response, given a typical input to scale it to."""
    law = ("duffing", "reactor", "damper").index(kind)
    low, high = {
        _DUFFING: ([0.15, 0.18, 0.8], [0.4, 0.28, 1.6]),  # frequency, damping, cubic stiffness
        _REACTOR: ([0.05, 1.5, 0.05], [0.15, 3.0, 0.1]),  # flow, heat of reaction, Damköhler number
        _DAMPER: ([0.25, 0.1, 1.5], [0.6, 0.2, 3.0]),  # frequency, damping, 1 / yield force
    }[law]
    constants = rng.uniform(low, high)
    rest = np.zeros(3)
    _integrate(law, constants, np.zeros(1000), rest)
    nudges = 1e-7 * np.eye(3)[:2]
    slopes = np.array([_slope(law, constants, rest + nudge, 0.0) for nudge in nudges])
    jacobian = (slopes - _slope(law, constants, rest, 0.0))[:, :2].T / 1e-7
    if law == _DAMPER:  # before it yields, the hysteretic force is one more spring
        jacobian[1, 0] = -(constants[0] ** 2)

    def build(typical: Array) -> Callable[[Array], Array]:
        small = _integrate(law, constants, 1e-3 * typical, rest.copy())
        gain = 1.0 if law == _REACTOR else 1e-3 / small.std()
        return lambda u: _integrate(law, constants, gain * np.asarray(u, dtype=float), rest.copy())

    return np.exp(np.linalg.eigvals(jacobian)), build


@kernel
def _slope(law: int, constants: Array, x: Array, u: float) -> tuple[float, float, float]:
    if (
        law == _REACTOR
    ):  # conversion and temperature of an exothermic reaction; u is the coolant's temperature
        flow, heat, damkoehler = constants
        reaction = damkoehler * (1 - x[0]) * np.exp(x[1] / (1 + abs(x[1]) / 20))
        return flow * (reaction - x[0]), flow * (heat * reaction - x[1] + 2 * (1 + 3 * u - x[1])), 0.0
    frequency, damping, strength = constants
    force = u - 2 * damping * x[1] / frequency
    if law == _DUFFING:
        return x[1], frequency**2 * (force - x[0] - strength * x[0] ** 3), 0.0
    bouc_wen = x[1] - strength * (0.7 * abs(x[1]) * x[2] + 0.3 * x[1] * abs(x[2]))
    return x[1], frequency**2 * (force - 0.2 * x[0] - 0.8 * x[2]), bouc_wen


@kernel
def _integrate(law: int, constants: Array, u: Array, x: Array) -> Array:
    """The first state at each sample, by Runge-Kutta with the input held. `x` ends as the last state."""
    y, probe, step = np.empty(len(u)), np.empty(3), np.empty(3)
    for t in range(len(u)):
        y[t] = x[0]
        for _ in range(_SUBSTEPS):
            probe[:], step[:] = x, 0.0
            for weight, reach in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
                slope = _slope(law, constants, probe, u[t])
                for k in range(3):
                    step[k] += weight * slope[k] / _SUBSTEPS
                    probe[k] = x[k] + reach * slope[k] / _SUBSTEPS
            x += step
    return y
