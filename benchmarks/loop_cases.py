"""Seeded simulated records, with and without feedback."""

import numpy as np
from scipy import signal

import vkbench as vk

REFERENCES = (0.0, 0.3, 1.0, 3.0, 30.0)
INPUTS = ("own", "own", "periodic", "prbs", "chirp", "filtered", "white", "drifting", "square", "measured")


def closed(seed):
    """The settings of a closed loop, and the loop. Any 40 seeds in a row have every main combination twice."""
    rng = np.random.default_rng(seed)
    settings = {
        "reference": REFERENCES[seed % 5],
        "controller": ("P", "PI")[seed // 5 % 2],
        "plant": ("stable", "unstable")[seed // 10 % 2],
        "set_point": str(rng.choice(["steps", "binary", "smooth"])),
        "samples": int(rng.choice([600, 1500, 4000])),
    }
    return settings, vk.plants.closed_loop(seed, **settings)


def open_record(seed):
    """A description, and an open-loop record: any kind of plant, input, noise and drift, some with a direct term."""
    rng = np.random.default_rng(seed)
    kind, shape = vk.plants.KINDS[rng.integers(len(vk.plants.KINDS))], INPUTS[seed % len(INPUTS)]
    count = int(rng.choice([300, 1000, 4000]))
    plant, t = vk.plants.random_plant(kind, seed, samples=count), np.arange(count)
    u, period = plant.train.u, int(rng.integers(30, count // 3))
    inputs = {
        "periodic": np.resize(u[:period], count),
        "prbs": np.resize(
            2.0 * signal.max_len_seq(int(rng.integers(5, 10)))[0].repeat(rng.integers(1, 6)) - 1, count
        ),
        "chirp": np.sin(rng.uniform(0.2, 1) * t**2 / count / 2),
        "filtered": signal.lfilter(
            *signal.butter(rng.integers(1, 5), rng.uniform(0.05, 0.4)), rng.standard_normal(count)
        ),
        "white": rng.standard_normal(count),
        "drifting": 0.5 * u + rng.choice([t / count * 3, rng.standard_normal(count).cumsum() / count**0.5]),
        "square": np.sign(np.sin(2 * np.pi * t / period + 0.1)),
    }
    u = inputs.get(shape, u)
    u = u / max(u.std(), np.abs(u).max() / 2.5)
    y = plant.response(u)
    y = y / (y.std() or 1) + (direct := rng.choice([0, 0, 0, 0.5, -0.3])) * u
    colour, level = rng.choice([0, 0.85, 0.98]), rng.choice([0, 0.003, 0.03, 0.1, 0.3])
    y += level * signal.lfilter([np.sqrt(1 - colour**2)], [1, -colour], rng.standard_normal(count))
    drift = ("none", "none", "ramp", "walk")[rng.integers(4)]
    y += {"none": 0, "ramp": t / count, "walk": rng.standard_normal(count).cumsum() / count**0.5}[drift]
    logged = u + 0.02 * rng.standard_normal(count) * (shape == "measured")
    label = (
        f"{kind}, {shape} input, {count} samples, noise {level} ({colour}), direct {direct}, drift {drift}"
    )
    return label, vk.Data(logged, y, simulated=True)
