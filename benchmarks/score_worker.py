"""For each plant named on standard input, print the scores of `vk.identify(train)` as a line of JSON.

It also runs on earlier commits, so it relies only on names that every release has.
"""

import json
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from plant_table import PLANTS
from timing import timed

import vkbench as vk


def first_output(name):
    """Training data, test data and the number of test outputs that may set the state."""
    stored = np.load(Path(os.environ["VKBENCH_DATA"], "plants", f"{name}.npz"))
    train, test = (
        vk.Data(stored[u], stored[y].reshape(len(stored[y]), -1)[:, 0])
        for u, y in (("u", "y"), ("u_test", "y_test"))
    )
    return train, test, int(stored["window"])


def scores(name):
    if name in PLANTS:
        train, test, window = first_output(name)
    else:
        (train, test), window = vk.datasets.load(name), vk.datasets.describe(name).window
    model, seconds = timed(vk.identify, train)
    assert not getattr(model, "is_unstable", False), f"{name}: the score of an unstable model is no free run"
    found = {
        "rmse": [record.rmse for record in model.score(test, warmup=window).records],
        "structure": model.structure,
        "seconds": seconds,
        "samples": len(train),
    }
    if name in PLANTS and hasattr(model, "expected_error"):
        expected = model.expected_error(test.u, test.y[:window])[window:]
        found["over_expected"] = found["rmse"][0] / np.sqrt(np.mean(expected**2))
    if name == "ced":  # its published record runs on from the training input
        found["carried_over"] = [record.rmse for record in model.score(test, after=train).records]
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", vk.ExtrapolationWarning)
    vk.identify(vk.datasets.load("simulated-drive")[0][:200])  # compile before timing
    for line in sys.stdin:
        print(json.dumps(scores(line.strip())), flush=True)
