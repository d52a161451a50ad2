"""Simulated trials with a known truth. A seed draws a plant, an input and nuisances.

Nuisances spoil only the training record. The test has the same noise, at the level where the training record ended.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import butter, lfilter

import vkbench as vk

TEST_SAMPLES, RUN_IN, WINDOW = 800, 300, 50
PLANTS = (*vk.plants.KINDS, "linear", "linear", "slow mode", "integrator")
INPUTS = ("steps", "steps", "long steps", "binary", "smooth", "white")
EXPERIMENTS = (
    *["plain"] * 7,
    "many inputs",
    "rare events",
    "feedback",
    "decimation",
    "hammer hit",
    "new input",
)
NUISANCES = (*["none"] * 5, "jumps", "drift", "random walk", "spikes", "frozen", "missing")


class Trial(NamedTuple):
    """`floor` is the test RMSE of the true plant, which no fit of the true structure can expect to beat."""

    description: str
    train: vk.Data
    test: vk.Data
    window: int
    floor: float


def trial(seed):
    rng = np.random.default_rng([seed, 1])
    experiment, kind, shape, nuisance = (str(rng.choice(c)) for c in (EXPERIMENTS, PLANTS, INPUTS, NUISANCES))
    samples = int(300 * 8 ** rng.random())
    if experiment == "feedback":
        return _under_feedback(seed, samples, rng)
    if experiment == "hammer hit":
        kind, shape, nuisance = "resonant", "hit", "none"
    elif experiment == "rare events":
        kind, shape = str(rng.choice(["linear", "hammerstein", "wiener"])), "pulses"
    elif experiment == "decimation":
        shape = "long steps"
    plant, inputs = _plant(kind, seed, samples, rng), 1
    if experiment == "many inputs":
        inputs = int(rng.integers(3, 15))
        plant = _with_more_inputs(plant, inputs, rng)
    factor = int(rng.integers(2, 6)) if experiment == "decimation" else 1
    level, colour = 10 ** rng.uniform(-2.2, -0.8), rng.choice([0, 0, 0.85])

    def run(shape, count):
        u = np.column_stack([_input(shape, RUN_IN + count * factor, rng) for _ in range(inputs)])
        y = plant(u if inputs > 1 else u[:, 0])
        noise = lfilter([np.sqrt(1 - colour**2)], [1, -colour], rng.standard_normal(len(y)))
        return u[RUN_IN:], y[RUN_IN:], noise[RUN_IN:]

    u, y, noise = run(shape, samples)
    test_u, clean, test_noise = run("steps" if experiment == "new input" else shape, TEST_SAMPLES)
    spread = y.std() or 1.0
    y = _spoilt(y + level * spread * noise, "none" if factor > 1 and nuisance == "missing" else nuisance, rng)
    train, test, truth = (
        vk.Data(*signals, 1.0, simulated=True)
        for signals in ((u, y), (test_u, clean + level * spread * test_noise), (test_u, clean))
    )
    if factor > 1:
        train, test, truth = (data.decimate(factor) for data in (train, test, truth))
    description = f"{experiment}, {kind}, {shape}, {nuisance}, {samples} samples, noise {level:.1%}"
    return Trial(description, train, test, WINDOW, float(np.std((test.y - truth.y)[WINDOW:])))


def _lag(u, samples):
    pole = np.exp(-1 / samples)
    return lfilter([0, 1 - pole], [1, -pole], u)


def _plant(kind, seed, samples, rng):
    delay = int(rng.integers(1, 15) * (rng.random() < 0.4))
    if kind in vk.plants.KINDS:
        return vk.plants.random_plant(kind, seed, samples=samples, delay=delay).response
    dynamics = "resonant" if kind == "resonant" else "ordinary"
    fast = vk.plants.random_plant("linear", seed, samples=samples, delay=delay, dynamics=dynamics).response
    if kind == "slow mode":
        slow, gain, power = samples * rng.uniform(0.05, 0.4), rng.uniform(1, 4), rng.integers(1, 3)
        return lambda u: fast(u) + gain * _lag(u**power, slow)
    return (lambda u: fast(u).cumsum()) if kind == "integrator" else fast


def _with_more_inputs(plant, inputs, rng):
    """Some of the further inputs act through lags, and the rest not at all."""
    gains = rng.uniform(0.2, 1, inputs) * rng.choice([-1, 1], inputs) * (rng.random(inputs) < rng.random())
    lags = rng.uniform(1, 8, inputs)
    return lambda u: plant(u[:, 0]) + sum(gains[k] * _lag(u[:, k], lags[k]) for k in range(1, inputs))


def _input(shape, count, rng):
    """Of about unit variance, unless it is at rest for most of the time."""
    if shape == "pulses":
        return (rng.random(count) < 0.015) * rng.uniform(1, 3, count)
    if shape == "hit":
        u = 0.002 * rng.standard_normal(count)
        u[RUN_IN + 70 :][:4] += rng.uniform(1, 4) * np.sin(np.pi * np.arange(1, 5) / 5)
        return u
    if shape in ("smooth", "white"):
        u = rng.standard_normal(count)
        u = lfilter(*butter(3, 0.15), u) if shape == "smooth" else u
        return (u / u.std()).clip(-2.5, 2.5)
    holds = rng.integers(*((10, 40) if shape == "long steps" else (1, 15)), count)
    levels = rng.uniform(-np.sqrt(3), np.sqrt(3), count).repeat(holds)[:count]
    return np.sign(levels) if shape == "binary" else levels


def _spoilt(y, nuisance, rng):
    count, size, y = len(y), y.std() * 10 ** rng.uniform(-0.7, 0.3), y.copy()
    if nuisance == "jumps":
        for row in rng.integers(count // 10, 9 * count // 10, rng.integers(1, 4)):
            y[:row] += size * rng.choice([-1, 1])
    elif nuisance == "drift":
        drift = np.exp(-np.arange(count) / count / rng.uniform(0.2, 3))
        y += 2 * size * (drift - drift[-1]) / np.ptp(drift)
    elif nuisance == "random walk":
        walk = rng.standard_normal(count).cumsum() / np.sqrt(count)
        y += size * (walk - walk[-1])
    elif nuisance == "spikes":
        y += (rng.random(count) < 10 ** rng.uniform(-2.5, -1.3)) * rng.normal(0, 10 * size, count)
    elif nuisance == "frozen":
        first = int(count * rng.uniform(0.2, 0.9))
        y[first:][: int(count * rng.uniform(0.03, 0.15))] = y[first]
    elif nuisance == "missing":
        y[rng.random(count) < rng.uniform(0.02, 0.5)] = np.nan
        y[int(count * rng.uniform(0.2, 0.8)) :][: count // 12] = np.nan
    return y


def _under_feedback(seed, samples, rng):
    """The test is in open loop, since one under the same controller would flatter its inverse."""
    options = {
        "controller": str(rng.choice(["P", "PI"])),
        "reference": float(rng.choice([1, 3, 10])),
        "set_point": str(rng.choice(["steps", "binary", "smooth"])),
    }
    loop = vk.plants.closed_loop(seed, samples=2 * samples, **options)
    u = loop.data.u.mean() + loop.data.u.std() * _input("steps", TEST_SAMPLES, rng)
    clean = lfilter(loop.numerator, loop.denominator, u)
    noise = 0.05 * clean.std() * rng.standard_normal(TEST_SAMPLES)
    description = f"feedback, linear, {', '.join(map(str, options.values()))}, {2 * samples} samples"
    test = vk.Data(u, clean + noise, 1.0, simulated=True)
    return Trial(description, loop.data, test, WINDOW, float(noise[WINDOW:].std()))
