"""Does a second experiment with the input of `vk.signals.suggest` teach more than a repeat of the first kind?

Usage: python benchmarks/next_experiment.py [--seeds FIRST COUNT]

Each seed is a simulated plant and a kind of first experiment. The second experiments have equal length, limits and
noise, and `identify` fits each together with the first. The error is that of the free run against the noise-free
output, over four test inputs that `vk.signals` did not make. Seeds below 100 served to choose the method.
"""

import argparse

import numpy as np
from scipy.signal import chirp
from scipy.stats import gmean
from timing import table

import vkbench as vk

SAMPLES, TEST_SAMPLES, LIMIT = 500, 1000, 2.0
LIMITS = (-LIMIT, LIMIT)
# For a plant whose poles have these speeds, in rad/sample. The first four are paced as vk.plants paces its own.
FIRST = {
    "steps": lambda speeds: (vk.signals.steps, {"hold": (1, longest_hold(speeds))}),
    "multisine": lambda speeds: (vk.signals.multisine, {"band": (0, top(speeds))}),
    "PRBS": lambda speeds: (vk.signals.prbs, {"hold": longest_hold(speeds) // 2}),
    "chirp": lambda speeds: (vk.signals.chirp, {"band": (1 / SAMPLES, top(speeds))}),
    "slow steps": lambda speeds: (vk.signals.steps, {"hold": (40, 80)}),
    "narrow multisine": lambda speeds: (vk.signals.multisine, {"band": (0, top(speeds) / 6)}),
    "small steps": lambda speeds: FIRST["steps"](speeds),
}
ORDINARY = list(FIRST)[:4]


def longest_hold(speeds):
    return int(np.clip(1.5 / speeds.min(), 4, 25))


def top(speeds):
    return np.clip(3 * speeds.max(), 0.3, 2.5) / (2 * np.pi)


class Rig:
    """A plant, its first experiment and its tests. Seven kinds of experiment meet eight of plant in turn."""

    def __init__(self, seed):
        self.seed, self.first_kind = seed, list(FIRST)[seed % len(FIRST)]
        kind = vk.plants.KINDS[seed % len(vk.plants.KINDS)]
        twins = [
            vk.plants.random_plant(kind, seed, samples=SAMPLES, test_samples=TEST_SAMPLES, excitation=own)
            for own in vk.plants.EXCITATIONS
        ]
        self.plant = plant = twins[0]
        speeds = np.abs(np.log(np.array(plant.poles + plant.output_poles)))
        self.make, self.options = FIRST[self.first_kind](speeds)
        sweep = chirp(np.arange(TEST_SAMPLES), top(speeds), TEST_SAMPLES, 1 / TEST_SAMPLES, "logarithmic")
        inputs = [LIMIT * u / np.abs(u).max() for u in (*(twin.test.u for twin in twins), sweep)]
        self.test = plant.test.with_records([(u, plant.response(u)) for u in inputs])
        self.noises = (plant.test.y - plant.clean).reshape(2, SAMPLES)
        limits = np.divide(LIMITS, 2 if self.first_kind == "small steps" else 1)
        u = self.make(SAMPLES, limits, seed=seed, **self.options).u
        self.first = plant.train.with_records([(u, plant.response(u) + self.noises[0])])

    def repeat(self):
        """With a new seed, and over the whole limits even where the first was small."""
        return self.make(SAMPLES, LIMITS, seed=self.seed + 1000, **self.options)

    def error(self, model):
        return model.score(self.test, self.plant.warmup).rmse

    def error_after(self, second):
        record = second.u, self.plant.response(second.u) + self.noises[1]
        return self.error(vk.identify(self.first.with_records([*self.first.records, record]), progress=False))


def rows(seeds, ratios):
    for seed in seeds:
        rig = Rig(seed)
        model = vk.identify(rig.first, progress=False)
        suggested = vk.signals.suggest(model, rig.first, SAMPLES, LIMITS, seed=seed)
        # Random steps are a good input for most plants, so they show what the aiming adds.
        unaimed = vk.signals.steps(SAMPLES, LIMITS, seed=seed + 2000)
        errors = [rig.error(model), *map(rig.error_after, (rig.repeat(), unaimed, suggested))]
        ratios.append((rig.first_kind in ORDINARY, errors[3] / errors[1], errors[3] / errors[2]))
        shares = [f"{100 * error / rig.test.y.std():.3g}" for error in errors]
        yield [seed, rig.plant.kind, rig.first_kind, *shares, f"{ratios[-1][1]:.2f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs=2, type=int, default=(100, 28), metavar=("FIRST", "COUNT"))
    first, count = parser.parse_args().seeds
    print("Free-run test RMSE, in % of the output's standard deviation (simulated)")
    columns = ["first alone", "+ repeat", "+ default steps", "+ suggested", "suggested / repeat"]
    table(["seed", "plant", "first experiment", *columns], rows(range(first, first + count), ratios := []))
    ordinary, *against = np.transpose(ratios)
    groups = {
        "first ten": np.arange(count) < 10,
        "all": ordinary >= 0,
        "ordinary": ordinary == 1,
        "poor": ordinary == 0,
    }

    def summary(own):
        counts = f"lower on {(own < 1).sum()} of {len(own)}"
        return f"{gmean(own):.2f}, median {np.median(own):.2f}; {counts}; at worst {own.max():.2f}"

    table(
        ["plants", "suggested / repeat, geometric mean", "suggested / default steps"],
        ([name, *(summary(own[among]) for own in against)] for name, among in groups.items() if among.any()),
    )


if __name__ == "__main__":
    main()
