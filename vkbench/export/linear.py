"""What a controller's designer does to a discrete linear system: take off its dead time, reduce it, make it continuous.

Time is in samples, and the signals are scaled to similar sizes.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..checks import Array
from ..systems.steady import eigenvalues, reached

_LASTING = (
    1 - 1e-7
)  # a pole this far out does not decay: rounding moves a double integrator's by nearly as much
_ROUNDING = 1e-7  # of the largest Hankel value: the Gramians hold its square, to the machine's precision
_VANISHING = 1e-4  # a pole this near to zero or to the negative axis has no logarithm to rely on
_COMPARED = np.geomspace(0.01, 1.0, 15)  # rad/sample, up to the bandwidth of the fastest usual loop
_HALF_A_SAMPLE = 0.5  # at 1 rad/sample: how far a plant's response can lie from that of its samples


class Linear(NamedTuple):
    a: Array
    b: Array
    c: Array
    d: Array


def without_dead_time(system: Linear, least: Sequence[int]) -> tuple[Linear, np.ndarray]:
    """And each input's dead time: the samples for which no output answers it, less the one that sampling takes.

    What answers within the `least` dead time is put off until its end, which keeps the static gain.
    """
    a, b, c, d = system
    b, d, dead_time = b.copy(), d.copy(), np.array(least)
    for column, samples in enumerate(least):
        for _ in range(samples):
            b[:, column], d[:, column] = a @ b[:, column], d[:, column] + c @ b[:, column]
    for column in np.flatnonzero(~d.any(axis=0)).tolist():
        moved = b[:, column]
        for samples in range(len(a)):
            if (c @ moved).any():
                b[:, column] = moved
                dead_time[column] += samples
                break
            moved = a @ moved
    kept = reached(a, b)
    return Linear(a[np.ix_(kept, kept)], b[kept], c[:, kept], d), dead_time


def reduced(system: Linear, order: int) -> Linear:
    """With at most `order` states. Integrators and unstable modes stay exact, and the others keep their static gain."""
    decaying, lasting = _split(system, lambda pole: abs(pole) < _LASTING)
    if order < len(lasting.a):
        raise ValueError(
            f"order is {order}, but the model has {len(lasting.a)} unstable or integrating states, which must stay."
        )
    a, b, c, d = _balanced(decaying)
    n = min(order - len(lasting.a), len(a))
    # The weak states settle at once, which is balanced residualisation.
    settled = np.linalg.solve(np.eye(len(a) - n) - a[n:, n:], np.hstack([a[n:, :n], b[n:]]))
    whole = np.block([[a[:n, :n], b[:n]], [c[:, :n], d]]) + np.vstack([a[:n, n:], c[:, n:]]) @ settled
    return _parallel(Linear(whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:]), lasting)


def _balanced(system: Linear) -> Linear:
    """A minimal realisation of a stable system, its states in the order of their Hankel values."""
    a, b, c, d = system
    if not len(a):
        return system
    gramians = (linalg.solve_discrete_lyapunov(m, n @ n.T, "bilinear") for m, n in ((a, b), (a.T, c.T)))
    driven, seen = (axes * np.sqrt(sizes.clip(0)) for sizes, axes in map(np.linalg.eigh, gramians))
    left, hankel, right = np.linalg.svd(seen.T @ driven)
    kept = hankel > _ROUNDING * hankel[0]
    forward, back = (
        (seen @ left[:, kept] / hankel[kept] ** 0.5).T,
        driven @ right[kept].T / hankel[kept] ** 0.5,
    )
    return Linear(forward @ a @ back, forward @ b, c @ back, d)


def continuous(system: Linear) -> Linear:
    """The system that gives this one when it is sampled behind a zero-order hold.

    Poles at zero or on the negative axis come from no such system, so the trapezoidal rule stands in for them. Many
    poles near zero have partial fractions that all but cancel, and then the rule does better for the whole.
    """
    if not len(system.a):
        return system
    if (np.abs(eigenvalues(system.a) + 1) < _VANISHING).any():
        raise ValueError("The model has a pole at -1, which has no counterpart in continuous time.")
    approximate = _trapezoidal(system)
    with warnings.catch_warnings(action="ignore"):  # of poor conditioning, which the comparison judges
        try:
            regular, other = _split(system, lambda pole: abs(pole - min(pole.real, 0)) > _VANISHING)
            exact = _parallel(_unsampled(regular), _trapezoidal(other))
            tolerated = max(_mismatch(approximate, system), 0 if len(other.a) else _HALF_A_SAMPLE)
            return exact if _mismatch(exact, system) <= tolerated else approximate
        except ValueError:  # also a LinAlgError: the poles lie too close together to part
            return approximate


def _unsampled(system: Linear) -> Linear:
    """Sampling takes the exponential of [A B; 0 0]."""
    (n, inputs), (a, b, c, d) = system.b.shape, system
    rates = linalg.logm(np.vstack([np.hstack([a, b]), np.eye(inputs, n + inputs, n)])).real
    return Linear(rates[:n, :n], rates[:n, n:], c, d)


def _trapezoidal(system: Linear) -> Linear:
    """Tustin's poles, without the hold's half sample of delay: a delay of one sample becomes 1 / (1 + s/2)."""
    (a, b, c, d), one = system, np.eye(len(system.a))
    return Linear(2 * np.linalg.solve(a + one, a - one), 2 * np.linalg.solve(a + one, b), c, d)


def _mismatch(candidate: Linear, sampled: Linear) -> float:
    """Between the frequency responses, as a share of the largest gain at each frequency or above it."""
    omega = np.append(_COMPARED, np.linspace(_COMPARED[-1], np.pi, len(_COMPARED)))[:, None, None]
    wanted, hold = _response(sampled, np.exp(1j * omega)), (1 - np.exp(-1j * omega)) / (1j * omega)
    errors = np.linalg.norm(hold * _response(candidate, 1j * omega) - wanted, axis=(1, 2))
    gains = np.maximum.accumulate(np.linalg.norm(wanted, axis=(1, 2))[::-1])[::-1]
    return float((errors / gains)[: len(_COMPARED)].max())


def _response(system: Linear, points: np.ndarray) -> np.ndarray:
    """Without D, which no hold delays."""
    a, b, c, _ = system
    return np.array([c @ np.linalg.solve(point * np.eye(len(a)) - a, b) for point in points])


def _split(system: Linear, is_first: Callable[[complex], bool]) -> tuple[Linear, Linear]:
    """As the sum of two systems, of which the first has the poles that `is_first` picks, and D."""
    a, axes, n = linalg.schur(system.a, sort=lambda real, imaginary: is_first(complex(real, imaginary)))
    b, c, d = axes.T @ system.b, system.c @ axes, system.d
    coupling = linalg.solve_sylvester(a[:n, :n], -a[n:, n:], -a[:n, n:]) if 0 < n < len(a) else a[:n, n:]
    return (
        Linear(a[:n, :n], b[:n] - coupling @ b[n:], c[:, :n], d),
        Linear(a[n:, n:], b[n:], c[:, n:] + c[:, :n] @ coupling, 0 * d),
    )


def _parallel(one: Linear, two: Linear) -> Linear:
    return Linear(
        linalg.block_diag(one.a, two.a), np.vstack([one.b, two.b]), np.hstack([one.c, two.c]), one.d + two.d
    )
