"""Random plants under P or PI control."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import scipy
from numpy.random import Generator

from .. import limits
from ..checks import Array, one_of, whole_number
from ..data import Data

LOOP_PLANTS = ("stable", "unstable", "integrating")
CONTROLLERS = ("P", "PI")
SET_POINTS = ("steps", "binary", "smooth")
_SLOWEST_LOOP = 0.97  # the largest closed-loop pole of a controller that someone has tuned
_RUN_IN = 200


@dataclass(frozen=True)
class Loop:
    """A simulated log of a control loop, with the truth behind it.

    The plant is `numerator` / `denominator` and the controller `gains` / `integral`, all in powers of 1/z. `data` has
    the input u and the output y, and `reference` the set point.
    """

    data: Data
    reference: Array = field(repr=False)
    numerator: Array
    denominator: Array
    gains: Array
    integral: Array


def closed_loop(
    seed: int = 0,
    *,
    plant: str = "stable",
    controller: str = "PI",
    reference: float = 3.0,
    set_point: str = "steps",
    samples: int = 2000,
) -> Loop:
    """A random linear plant of order 1 or 2 under control, with a coloured disturbance and a noisy sensor.

    Parameters
    ----------
    seed : int
        Picks the plant, its delay, the controller's tuning and where the disturbance enters.
    plant : "stable", "unstable" or "integrating"
    controller : "P" or "PI"
    reference : float
        The set point's standard deviation over the disturbance's; 0 for a constant set point.
    set_point : "steps", "binary" or "smooth"
    samples : int

    Returns
    -------
    Loop
        With `data`, `reference`, and the plant's `numerator` and `denominator`.

    Examples
    --------
    >>> loop = vk.plants.closed_loop(1, plant="unstable")
    >>> bool(np.abs(np.roots(loop.denominator)).max() > 1)
    True
    """
    one_of("plant", plant, LOOP_PLANTS)
    one_of("set_point", set_point, SET_POINTS)
    if not isinstance(reference, Real) or not 0 <= reference < np.inf:
        raise ValueError(f"reference must be a number from 0 up, not {reference!r}.")
    rng = np.random.default_rng([whole_number("seed", seed), LOOP_PLANTS.index(plant)])
    integral = np.array([1.0, -1.0] if one_of("controller", controller, CONTROLLERS) == "PI" else [1.0])
    b, a, gains, closed = _tuned_loop(plant, integral, rng)
    count = _RUN_IN + whole_number("samples", samples, 1, limits.MAX_SAMPLES)
    pole, sensor = rng.uniform(0.8, 0.98), rng.uniform(0.03, 0.3)
    disturbance = scipy.signal.lfilter([0.1 * np.sqrt(1 - pole**2)], [1, -pole], rng.standard_normal(count))
    entry = b * gains[0] if rng.random() < 0.5 else a  # at the plant's input, or at its output
    r = 0.1 * reference * _set_points(set_point, count, rng)
    paths = ((np.convolve(b, gains), r), (np.convolve(entry, integral), disturbance))
    noise = scipy.signal.lfilter(np.convolve(a, integral), closed, 0.1 * sensor * rng.standard_normal(count))
    y = noise + sum(scipy.signal.lfilter(numerator, closed, signal) for numerator, signal in paths)
    data = Data(
        scipy.signal.lfilter(gains, integral, r - y)[_RUN_IN:],
        y[_RUN_IN:],
        1.0,
        name=f"loop {seed}",
        simulated=True,
    )
    return Loop(data, r[_RUN_IN:], b, a, gains, integral)


def _tuned_loop(plant: str, integral: Array, rng: Generator) -> tuple[Array, Array, Array, Array]:
    """The plant's two polynomials, the controller's gains, and the loop's denominator."""
    while True:
        slow = {"stable": rng.uniform(0.7, 0.96), "unstable": rng.uniform(1.02, 1.15), "integrating": 1.0}[
            plant
        ]
        pair = slow * np.exp(np.array([1j, -1j]) * rng.uniform(0.1, 0.5))
        options = [[slow], [slow, rng.uniform(0.2, 0.8)], *[pair] * (plant == "stable")]
        poles = np.array(options[rng.integers(len(options))])
        a, zeros = np.poly(poles).real.astype(float), np.poly(rng.uniform(-0.8, 0, len(poles) - 1))
        size = rng.uniform(0.5, 2) * np.prod(np.abs(1 - poles).clip(0.05))
        b = np.append(np.zeros(rng.integers(1, 4)), size * zeros / np.sum(zeros))
        gains = rng.uniform(0.5, 4) * np.array([1.0, rng.uniform(0.02, 0.2) - 1])[: len(integral)]
        closed = np.polynomial.polynomial.polyadd(np.convolve(a, integral), np.convolve(b, gains))
        if np.abs(np.roots(closed)).max() < _SLOWEST_LOOP:
            return b, a, gains, closed


def _set_points(kind: str, samples: int, rng: Generator) -> Array:
    """Of unit variance."""
    hold = int(rng.integers(10, 60))
    if kind == "smooth":
        return scipy.signal.lfilter(
            [np.sqrt(1 - (1 - 2 / hold) ** 2)], [1, 2 / hold - 1], rng.standard_normal(samples)
        )
    levels = rng.uniform(-np.sqrt(3), np.sqrt(3), samples // hold + 1).repeat(hold)[:samples]
    return np.sign(levels) if kind == "binary" else levels
