"""For each "CASE SEED" on standard input, print the scores of `vk.identify(train)` as a line of JSON.

The arguments are changes to make first; see compare.py. It also runs on earlier commits, so it relies only on names
that the last release has.
"""

import ast
import importlib
import json
import runpy
import sys
import time
import warnings

import numpy as np
from cases import case

import vkbench as vk


def apply(change):
    if change.endswith(".py"):
        runpy.run_path(change)
    elif "=" in change:
        path, value = change.split("=", 1)
        module, _, name = path.rpartition(".")
        owner = importlib.import_module(f"vkbench.{module or 'identification.settings'}")
        getattr(owner, name)  # a misspelt name must not pass for a change that does nothing
        setattr(owner, name, ast.literal_eval(value))
    else:
        importlib.import_module("rules").switch_off(change)


def scores(name, seed):
    description, train, test, window, floor = case(name)
    found = {"description": description, "floor": floor, "samples": len(train)}
    began = time.process_time()
    try:
        model = vk.identify(train, seed=seed, progress=False)
    except ValueError as error:  # a refusal is scored as the mean, and listed
        rmse = float(np.sqrt(np.mean((test.y[window:] - np.nanmean(train.y)) ** 2)))
        return found | {"rmse": [rmse], "failure": repr(error)[:200], "seconds": time.process_time() - began}
    seconds = time.process_time() - began
    errors = [(model.simulate(u, y[:window]) - y)[window:] for u, y in test.records]
    u, y = test.records[0]
    return found | {
        "rmse": [_rms(error) for error in errors],
        "expected": _rms(model.expected_error(u, y[:window])[window:]),
        "mean": _rms(y[window:] - np.nanmean(train.y)),
        "structure": model.structure,
        "members": len(model.members),
        "closed_loop": model.findings.closed_loop,
        "seconds": seconds,
    }


def _rms(values):
    return float(np.sqrt(np.nanmean(values.clip(-1e100, 1e100) ** 2)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", vk.ExtrapolationWarning)
    for argument in sys.argv[1:]:
        apply(argument)
    vk.identify(vk.datasets.load("simulated-drive")[0][:200], progress=False)  # compile before timing
    for line in sys.stdin:
        name, seed = line.split()
        print(json.dumps(scores(name, int(seed))), flush=True)
