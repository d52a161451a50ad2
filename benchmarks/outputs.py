"""Several outputs: one model of them all beside a model of each, and the fine steering mirror.

    python benchmarks/outputs.py joint
    python benchmarks/outputs.py mirror [100] [200] [300] [all]

VKBENCH_DATA names the folder with the data, as for scores.py. Every error is a free-run error on test data.
"""

import argparse
import resource
import warnings
from statistics import geometric_mean

import numpy as np
from plant_table import PLANTS, stored
from timing import table, timed

import vkbench as vk

AMPLITUDES = ("100", "200", "300")  # mV, in the order of the data set's records


def errors(model, test, window):
    """The RMSE of each output, on each record."""
    runs = zip(model.simulate_records(test, window), test.records, strict=True)
    return np.array([np.sqrt(np.mean((run - y)[window:] ** 2, axis=0)) for run, (_, y) in runs])


def joint_rows(ratios):
    for name in PLANTS:
        arrays = stored(name)
        if arrays["y"].size == len(arrays["y"]):
            continue
        train, test = vk.Data(arrays["u"], arrays["y"]), vk.Data(arrays["u_test"], arrays["y_test"])
        window, apart, seconds_apart = int(arrays["window"]), [], 0.0
        joint, seconds = timed(vk.identify, train)
        for output in train.output_names:
            model, took = timed(vk.identify, train.with_outputs([output]))
            apart.append(model.score(test.with_outputs([output]), window).rmse)
            seconds_apart += took
        own = errors(joint, test, window)[0] / apart
        ratios.append((geometric_mean(own), seconds / seconds_apart))
        yield [name, " / ".join(f"{ratio:.2f}" for ratio in own), f"{seconds:.1f}", f"{seconds_apart:.1f}"]


def at_amplitude(data, amplitude):
    share = len(data.records) // len(AMPLITUDES)
    first = share * AMPLITUDES.index(amplitude)
    return data.with_records(data.records[first : first + share])


def mirror_percent(model, test, lead_in):
    """As published: RMSE over the output's standard deviation, averaged over outputs and runs."""
    shares = [
        np.sqrt(np.mean((model.simulate(u) - y)[lead_in:] ** 2, axis=0)) / y[lead_in:].std(axis=0)
        for u, y in test.records
    ]
    return f"{100 * np.mean(shares):.2f}%"


def mirror_rows(trained_on):
    (train, test), lead_in = (
        vk.datasets.load("steering-mirror"),
        vk.datasets.describe("steering-mirror").window,
    )
    for choice in trained_on:
        model, seconds = timed(vk.identify, train if choice == "all" else at_amplitude(train, choice))
        cells = [
            mirror_percent(model, at_amplitude(test, amplitude), lead_in)
            if choice in (amplitude, "all")
            else ""
            for amplitude in AMPLITUDES
        ]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        yield [choice, *cells, f"{seconds:.0f}", f"{peak:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["joint", "mirror"])
    parser.add_argument(
        "amplitudes", nargs="*", help="of the mirror's training data; by default each, then all"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", vk.ExtrapolationWarning)
    vk.identify(vk.datasets.load("simulated-drive")[0][:200])  # compile before timing
    if options.what == "mirror":
        columns = ["trained on", *(f"{amplitude} mV" for amplitude in AMPLITUDES), "seconds", "peak MB"]
        table(columns, mirror_rows(options.amplitudes or [*AMPLITUDES, "all"]))
        return
    ratios = []
    table(["plant", "joint / separate error", "seconds, joint", "seconds, separate"], joint_rows(ratios))
    error, time = (geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"\nThe joint model has {error:.2f} times the error, in {time:.2f} times the time.")


if __name__ == "__main__":
    main()
