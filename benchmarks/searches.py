"""Time the pole searches on the first record of the measured drive data.

VKBENCH_DATA=FOLDER python benchmarks/searches.py [DATA SET]

The global search must come within 1% of the lowest known training MSE at each size, in under 2 s, and
GOBF must be no worse than Kautz. Bayesian
optimisation must be 3 times as fast as gp_minimize with expected improvement, with a median result no worse
over 10 seeds. gp_minimize gets the same fast objective, the log of the MSE, once over the pole's radius and
angle and once over vkbench's own coordinates.
"""

import sys
import warnings

import numpy as np
from skopt import gp_minimize
from timing import timed

import vkbench as vk
from vkbench.searching import METHODS, REGIONS
from vkbench.searching.pole_problem import PoleProblem
from vkbench.searching.poles import BASES
from vkbench.systems.bases import pair_section

# From a polar grid with local polishing. At size 20 the regressors are nearly dependent, and the goal is set.
KNOWN = (4.594e-2, 2.573e-2, 1.605e-2, 8.164e-3, 4.625e-3, 2.554e-3, 1.598e-3, 7.032e-4, 2.636e-4)
GOALS = {2 * k: 1.01 * error for k, error in enumerate(KNOWN, 1)} | {20: 1.65e-4}


def searched(data, size, **options):
    return vk.search(data, size, criterion="mse", **options).value


def peer(data, size, bounds, parameters, seed):
    problem = PoleProblem(data, size, criterion="mse")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns whenever it proposes a point twice
        found = gp_minimize(
            lambda x: float(np.log(problem.values(*parameters(np.array(x)))[0])),
            bounds,
            acq_func="EI",
            n_calls=40,
            random_state=seed,
        )
    return problem.model(*parameters(np.array(found.x))).score(data).mse


def contenders(data):
    """By name, functions from a seed to the training MSE after 40 evaluations at size 20."""
    region = REGIONS["complex"]
    polar = [(0.01, 0.99), (0.0, np.pi)], lambda x: pair_section(x[0] * np.exp(1j * x[1]))
    own = list(map(tuple, region.box(len(data)).tolist())), region.parameters
    return {
        "vkbench": lambda seed: searched(data, 20, method="bayes", seed=seed),
        "gp_minimize, polar": lambda seed: peer(data, 20, *polar, seed),
        "gp_minimize, same box": lambda seed: peer(data, 20, *own, seed),
    }


def medians(run):
    """The median result and seconds over 10 seeds."""
    return np.median([timed(run, seed) for seed in range(10)], axis=0)


def main(name="ced"):
    data, goals = vk.datasets.load_whole(name).record(0), GOALS if name == "ced" else {}
    for method in METHODS:
        searched(data, 4, method=method)
    print(f"{data.label}, global search\nsize  training MSE  goal       seconds")
    for size in GOALS:
        error, seconds = timed(searched, data, size)
        missed = size in goals and (error > goals[size] or seconds > 2)
        print(f"{size:4}  {error:12.4e}  {goals.get(size, np.nan):.3e}  {seconds:7.2f}{'  MISSED' * missed}")

    print("\nEach basis, training MSE (seconds)\nsize  " + "".join(f"{name:22}" for name in BASES))
    for size in GOALS:
        found = {name: timed(searched, data, size, basis=name) for name in BASES}
        cells = "".join(f"{f'{error:.4e} ({seconds:.1f})':22}" for error, seconds in found.values())
        print(f"{size:4}  {cells}{'MISSED' * (found['gobf'][0] > 1.000001 * found['kautz'][0])}", flush=True)

    print("\nEach method at size 20\nmethod     training MSE  seconds")
    for method in METHODS:
        print("{:9}  {:12.4e}  {:7.2f}".format(method, *timed(searched, data, 20, method=method)))

    print(
        f"\n40 evaluations at size 20, medians of 10 seeds\n{'':21}  training MSE  seconds  times vkbench's"
    )
    times = {}
    for label, run in contenders(data).items():
        error, times[label] = medians(run)
        ratio = times[label] / times["vkbench"]
        print(f"{label:21}  {error:12.4e}  {times[label]:7.2f}  {ratio:5.1f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
