"""The 68 plants, and the free-run test RMSE of others on each one's first output.

Every peer ran on standardised signals, chose its orders on the last quarter of the training data, and was then fitted
to all of it. They are least-squares ARX, SysIdentPy 0.9.0 and jax-sysid 1.1.0; inf marks one that diverged.
"""

import csv
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Plant(NamedTuple):
    set: int  # 1, 2 or 3, in the order in which the plants were gathered
    samples: int
    arx: float
    sysidentpy: float
    jax_sysid: float
    mean: float  # predicting the training mean

    @property
    def better_peer(self):
        """A peer that is worse than the mean is credited with the mean."""
        return min(self.sysidentpy, self.jax_sysid, self.mean)


with Path(__file__).with_name("plants.csv").open(encoding="utf-8") as _file:
    PLANTS = {
        name: Plant(int(number), int(samples), *map(float, errors))
        for name, number, samples, *errors, _ in list(csv.reader(_file))[1:]
    }


def stored(name):
    """The arrays u, y, u_test, y_test and window, from the folder that VKBENCH_DATA names."""
    return np.load(Path(os.environ["VKBENCH_DATA"], "plants", f"{name}.npz"))
