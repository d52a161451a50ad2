"""Free-run test RMSE of `vk.identify(train)`, with no other argument, beside published and peer scores.

    python benchmarks/scores.py [published] [plants] [--seeds COUNT]

VKBENCH_DATA names the folder with the data sets' files, and with plants/NAME.npz. compare.py compares two versions, and
shares its results with this script.
"""

import argparse
import os

import numpy as np
from plant_table import PLANTS
from timing import table
from versions import Version

# One figure for each test record of the official split, from the results table of nonlinearbenchmark.org, April 2026.
RECORDS = {
    "ced": "0.062 / 0.047",
    "silverbox": "0.289 / 0.334 / 0.257",
    "wiener-hammerstein": "0.241",
    "cascaded-tanks": "0.306",
}
IN_MILLIVOLTS = ("silverbox", "wiener-hammerstein")


def figures(values):
    return " / ".join("diverged" if value == np.inf else f"{value:#.3g}" for value in np.atleast_1d(values))


def rows(names, seeds):
    """Each case's mean errors over the seeds, and the other results of its first."""
    results = Version(".").results([(name, seed) for name in names for seed in range(seeds)], os.cpu_count())
    for name in names:
        yield name, np.mean([results[name, seed]["rmse"] for seed in range(seeds)], axis=0), results[name, 0]


def published_rows(seeds):
    for name, errors, first in rows(RECORDS, seeds):
        label, factor = (f"{name} (mV)", 1e3) if name in IN_MILLIVOLTS else (name, 1.0)
        yield label, figures(factor * errors), first["structure"], RECORDS[name]


def plant_rows(seeds):
    for name, errors, first in rows(PLANTS, seeds):
        peers = PLANTS[name].arx, PLANTS[name].sysidentpy, PLANTS[name].jax_sysid, PLANTS[name].mean
        yield name, PLANTS[name].set, *map(figures, (errors, first["expected"], *peers))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", default=["published", "plants"])
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    if "published" in options.tables:
        table(["plant", "vkbench", "leader", "record"], published_rows(options.seeds))
    if "plants" in options.tables:
        columns = ["plant", "set", "vkbench", "expected", "ARX", "SysIdentPy", "jax-sysid", "mean"]
        table(columns, plant_rows(options.seeds))
