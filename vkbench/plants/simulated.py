"""The belt drive, and random plants of each kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import scipy  # which loads `signal` on first use; that is slow, and the drive does without it
from numpy.random import Generator

from .. import limits
from ..checks import Array, no_unknown_options, one_of, whole_number
from ..data import Data
from .modes import held_response
from .waveforms import random_phase_sum, step_numbers

KINDS = ("linear", "wiener", "hammerstein", "wiener-hammerstein", "volterra", "duffing", "reactor", "damper")
DYNAMICS = ("ordinary", "slow", "resonant")
EXCITATIONS = ("steps", "binary", "multisine")
NOISES = ("white", "coloured")
CURVES: dict[str, Callable[[Array], Array]] = {  # each bends clearly over a signal of unit variance
    "saturation": lambda x: np.tanh(2.5 * x),
    "polynomial": lambda x: x + 0.5 * x**2 - 0.1 * x**3,
    "dead zone": lambda x: x - np.clip(x, -0.9, 0.9),
    "abs": np.abs,
}
_RUN_IN = 500  # samples dropped from the start of every record, so that none starts at rest

Response = Callable[[Array], Array]


def drive(samples: int = 500, seed: int = 0, noise: float = 0.02) -> Data:
    """A belt drive whose speed sensor cannot tell direction, sampled at 50 Hz from rest.

    y = |α ω² / ((s + α)(s² + 2ζωs + ω²)) u| with α = 6, ω = 24 and ζ = 0.14, then a 12 Hz low-pass,
    plus white noise of standard deviation `noise`.

    Parameters
    ----------
    samples : int
    seed : int
        Sets the input and the noise; the plant is always the same.
    noise : float

    Returns
    -------
    Data
        Labelled as simulated.

    Examples
    --------
    >>> vk.plants.drive(300, seed=1)
    <Data drive (simulated): u -> y, 300 samples, dt = 0.02 s>
    """
    whole_number("samples", samples, 2, limits.MAX_SAMPLES)
    if not isinstance(noise, Real) or not 0 <= float(noise) < np.inf:
        raise ValueError(f"noise must be a standard deviation, zero or more, not {noise!r}.")
    rng = np.random.default_rng(whole_number("seed", seed))
    dt, substeps, alpha, omega, zeta = 0.02, 4, 6.0, 24.0, 0.14
    switches = np.cumsum(rng.random(samples // 5 + 1) < 0.5)
    levels = np.where(switches % 2, -1.5, 2.5) * rng.random(switches[-1] + 1)[switches]
    u = np.repeat(levels, 5)[:samples]

    poles = [-alpha, *np.roots([1, 2 * zeta * omega, omega**2])]
    speed = held_response(poles, u.repeat(substeps), dt / substeps)
    y = held_response([-2 * np.pi * 12], np.abs(speed), dt / substeps)[::substeps]
    return Data(u, y + noise * rng.standard_normal(samples), dt, name="drive", simulated=True)


@dataclass(frozen=True)
class Plant:
    """A simulated plant, its data and its truth.

    `clean` is the test output without noise. Neither record starts at rest, so leave the first `warmup`
    test samples out of a score. The output first answers the input `delay` + 1 samples later. `poles` and
    `output_poles` are those of the discrete linear blocks before and after the nonlinearity, conjugates
    included; for a feedback plant, `poles` are those of its linearisation. `snr` is in dB.
    `response(u)` is the noise-free output from rest.
    """

    kind: str
    seed: int
    train: Data
    test: Data
    clean: Array = field(repr=False)
    warmup: int
    delay: int
    poles: tuple[complex, ...]
    output_poles: tuple[complex, ...]
    dynamics: str | None
    curve: str | None
    excitation: str
    noise: str
    snr: float
    response: Response = field(repr=False)

    @property
    def description(self) -> str:
        parts = [f"{self.kind} plant {self.seed} (simulated)", self.dynamics, self.curve]
        parts += [f"order {len(self.poles) + len(self.output_poles)}", f"delay {self.delay}"]
        parts += [
            f"{len(self.train):,} samples of {self.excitation}",
            f"{self.noise} noise at {self.snr:.0f} dB",
        ]
        return ", ".join(filter(None, parts))


def random_plant(
    kind: str,
    seed: int = 0,
    *,
    samples: int | None = None,
    test_samples: int = 1000,
    order: int | None = None,
    dynamics: str | None = None,
    curve: str | None = None,
    delay: int | None = None,
    excitation: str | None = None,
    noise: str | None = None,
    snr: float | None = None,
    **unknown: Any,
) -> Plant:
    """A simulated plant with training data and fresh test data. What is not fixed is drawn from the seed.

    Parameters
    ----------
    kind : str
        One of `KINDS`. The last three have feedback, and ignore `order`, `dynamics` and `curve`.
    seed : int
    samples, test_samples : int
        The lengths of the two records. `samples` is drawn from 200 to 5,000.
    order : int, optional
        Of the main linear block; drawn from 1 to 4.
    dynamics, curve, excitation, noise : str, optional
        One of `DYNAMICS`, `CURVES`, `EXCITATIONS` and `NOISES`.
    delay : int, optional
        In samples; drawn from 0 to 30.
    snr : float, optional
        The signal-to-noise ratio; drawn from 22 to 40 dB. ``math.inf`` gives no noise.

    Returns
    -------
    Plant
        With `train`, `test`, the noise-free `clean` and `response(u)`, its `poles` and its `delay`.

    Examples
    --------
    >>> plant = vk.plants.random_plant("wiener", seed=1, samples=400, delay=3)
    >>> len(plant.train), plant.delay
    (400, 3)
    """
    known = ("samples", "test_samples", "order", "dynamics", "curve", "delay", "excitation", "noise", "snr")
    no_unknown_options(unknown, known)
    entropy = [whole_number("seed", seed), KINDS.index(one_of("kind", kind, KINDS))]
    # Separate streams, and a draw even for what is fixed: fixing one thing leaves the rest as it was.
    draws, plant_rng, train_rng, test_rng = np.random.default_rng(entropy).spawn(4)

    def choice(name: str, given: str | None, choices: Sequence[str]) -> str:
        drawn = choices[int(draws.integers(len(choices)))]
        return drawn if given is None else one_of(name, given, choices)

    def number(name: str, given: int | None, drawn: Any, least: int, most: int) -> int:
        return int(drawn) if given is None else whole_number(name, given, least, most)

    samples = number("samples", samples, 200 * 25 ** draws.random(), 20, limits.MAX_SAMPLES)
    whole_number("test_samples", test_samples, 20, limits.MAX_SAMPLES)
    order = number("order", order, draws.integers(1, 5), 1, 8)
    lag = number("delay", delay, draws.integers(1, 31) * (draws.random() < 0.6), 0, limits.MAX_DELAY)
    dynamics = choice("dynamics", dynamics, DYNAMICS)
    curve = choice("curve", curve, list(CURVES))
    excitation = choice("excitation", excitation, EXCITATIONS)
    noise = choice("noise", noise, NOISES)
    snr = draws.uniform(22, 40) if snr is None else snr
    if not isinstance(snr, Real) or not snr > -np.inf:
        raise ValueError(f"snr must be a number of decibels, not {snr!r}.")

    if kind in KINDS[:5]:
        poles, output_poles, build = _block_plant(kind, order, dynamics, CURVES[curve], samples, plant_rng)
    else:
        from .differential import feedback_plant

        (poles, build), output_poles = feedback_plant(kind, plant_rng), np.array([])
    rates = np.log(np.concatenate([poles, output_poles]).astype(complex))
    undelayed = build(_excite(excitation, 20_000, rates, plant_rng))

    def response(u: Array) -> Array:
        return undelayed(np.concatenate([np.zeros(lag), u])[: len(u)])

    def run(count: int, rng: Generator) -> tuple[Array, Array, Array]:
        start = _RUN_IN + lag
        u = _excite(excitation, start + count, rates, rng)
        disturbance = rng.standard_normal(len(u))
        if noise == "coloured":
            disturbance = scipy.signal.lfilter([np.sqrt(1 - 0.85**2)], [1, -0.85], disturbance)
        return u[start:], response(u)[start:], disturbance[start:]

    u, y, disturbance = run(samples, train_rng)
    test_u, clean, test_disturbance = run(test_samples, test_rng)
    level = y.std() * 10 ** (-float(snr) / 20)
    train = Data(u, y + level * disturbance, 1.0, name=f"{kind} plant {seed}", simulated=True)
    return Plant(
        kind=kind,
        seed=seed,
        train=train,
        test=train.with_records([(test_u, clean + level * test_disturbance)]),
        clean=clean,
        warmup=min(lag + int(np.clip(3 / -rates.real.max(), 20, 150)), test_samples // 2),
        delay=lag,
        poles=tuple(map(complex, poles)),
        output_poles=tuple(map(complex, output_poles)),
        dynamics=dynamics if kind in KINDS[:5] else None,
        curve=curve if kind in KINDS[1:4] else None,
        excitation=excitation,
        noise=noise,
        snr=float(snr),
        response=response,
    )


def _excite(excitation: str, samples: int, rates: Any, rng: Generator) -> Array:
    """An input of unit variance, paced to a plant whose poles are exp(rates)."""
    speeds = np.abs(rates)
    if excitation == "multisine":
        frequencies = 2 * np.pi * np.fft.rfftfreq(samples)
        band = (frequencies > 0) & (frequencies <= np.clip(3 * speeds.max(), 0.3, 2.5))
        u = random_phase_sum(samples, band, rng)
        return u / u.std()
    longest_hold = int(np.clip(1.5 / speeds.min(), 4, 25))
    steps = step_numbers(samples, 1, longest_hold, rng)
    levels = rng.uniform(-np.sqrt(3), np.sqrt(3), samples)[steps]
    return np.sign(levels) if excitation == "binary" else levels


def _random_poles(order: int, dynamics: str, samples: int, rng: Generator) -> Any:
    slowest = min(40.0, samples / 15)  # a record spans many time constants
    poles: list[complex] = []
    while len(poles) < order:
        ringing = dynamics == "resonant" and not poles
        speed = 1 / (slowest * rng.uniform(0.3, 1)) if dynamics == "slow" else 1 / rng.uniform(1.2, 6)
        if order - len(poles) >= 2 and (ringing or rng.random() < 0.5):
            damping = rng.uniform(0.04, 0.15) if ringing else rng.uniform(0.35, 0.9)
            speed = max(rng.uniform(0.25, 1.2), 1 / (damping * max(slowest, 13))) if ringing else 1.5 * speed
            pole = np.exp(speed * complex(-damping, np.sqrt(1 - damping**2)))
            poles += [pole, pole.conjugate()]
        else:
            poles.append(np.exp(-speed))
    return np.array(poles, dtype=complex)


def _block_plant(
    kind: str, order: int, dynamics: str, curve: Response, samples: int, rng: Generator
) -> tuple[Any, Any, Callable[[Array], Response]]:
    """The poles on each side of the curve, and a maker of the plant, given a typical input to scale it to."""
    poles = _random_poles(max(order, 2) if dynamics == "resonant" else order, dynamics, samples, rng)
    two_filters = kind in ("wiener-hammerstein", "volterra")
    others = _random_poles(int(rng.integers(1, 3)), "ordinary", samples, rng) if two_filters else poles[:0]

    def block(poles: Any, typical: Array, lag: int = 1) -> Response:
        zeros = rng.uniform(-0.7, 0.7, rng.integers(len(poles)))
        b, a = np.concatenate([np.zeros(lag), np.atleast_1d(np.poly(zeros))]), np.poly(poles).real
        b /= scipy.signal.lfilter(b, a, typical).std() or 1.0
        return lambda x: scipy.signal.lfilter(b, a, x)

    def build(typical: Array) -> Response:
        first = block(poles, typical)
        if kind == "linear":
            return first
        if kind == "wiener":
            return lambda u: curve(first(u))
        if kind == "hammerstein":
            # Off centre, or abs would turn a binary input into a constant.
            return lambda u: first(curve(u + 0.3))
        if kind == "wiener-hammerstein":
            second = block(others, curve(first(typical)), lag=0)
            return lambda u: second(curve(first(u)))
        second = block(others, typical)
        cross, square, cube = rng.uniform([0.3, 0.2, 0.05], [0.6, 0.4, 0.12]) * rng.choice([-1, 1])

        def volterra(u: Array) -> Array:
            x, v = first(u), second(u)
            return x + cross * x * v + square * v**2 + cube * x**2 * v

        return volterra

    if kind == "hammerstein":
        return others, poles, build
    return (
        (np.concatenate([poles, others]), poles[:0], build) if kind == "volterra" else (poles, others, build)
    )
