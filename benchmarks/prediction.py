"""One-step test RMSE of `identify`'s model over that of least-squares ARX with 10 lags, on the first 23 plants.

VKBENCH_DATA=path/to/files python benchmarks/prediction.py [PLANT ...]
"""

import sys
from statistics import geometric_mean

import numpy as np
from cases import case
from plant_table import PLANTS
from timing import table

import vkbench as vk

LAGS = 10


def regressors(data, first_lag):
    u, count = data.u.reshape(len(data), -1), len(data)
    outputs = [data.y[LAGS - lag : count - lag] for lag in range(1, LAGS + 1)]
    inputs = [u[LAGS - lag : count - lag] for lag in range(first_lag, first_lag + LAGS)]
    return np.column_stack([np.ones(count - LAGS), *outputs, *inputs])


def rows(names, ratios):
    for name in names:
        _, train, test, _, _ = case(name)
        own = np.linalg.norm((vk.identify(train).predict(test) - test.y)[LAGS:])
        weights = {lag: np.linalg.lstsq(regressors(train, lag), train.y[LAGS:])[0] for lag in (1, 0)}
        ratios.append(
            [own / np.linalg.norm(regressors(test, lag) @ w - test.y[LAGS:]) for lag, w in weights.items()]
        )
        yield [name, *(f"{ratio:.2f}" for ratio in ratios[-1])]


if __name__ == "__main__":
    names = sys.argv[1:] or [name for name in PLANTS if PLANTS[name].set == 1]
    table(
        ["plant", "over ARX", "over ARX with u(t)"],
        rows(names, ratios := []),
    )
    for column in zip(*ratios, strict=True):
        print(f"Geometric mean {geometric_mean(column):.2f}, at worst {max(column):.2f}.")
