"""Free-run test RMSE of `vk.identify(train)`, with no other argument, beside published and peer scores.

    python benchmarks/scores.py [benchmarks] [A] [B] [PLANT ...] [--beside COMMIT]

VKBENCH_DATA names the folder with the data sets' files, and with plants/NAME.npz for the 23 plants.
With --beside, that commit runs each plant right after this checkout, so that times compare too.
"""

import argparse
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

from commits import worker
from plant_table import PLANTS
from timing import table

# One figure for each test record of the official split. The published rows are from the results table of
# nonlinearbenchmark.org, April 2026. SysIdentPy 0.9.0 ran FROLS with 2, 5 or 10 lags, degree 1 to 3 and
# 10, 20 or 40 terms, chosen on the last quarter of the training data.
PUBLISHED_COLUMNS = ("record", "GP-NARX", "polynomial NARX", "linear ARX", "SysIdentPy")
PUBLISHED = {
    "ced": ("0.062 / 0.047", "0.087 / 0.070", "0.230 / 0.137", "0.433 / 0.179", ""),
    "silverbox": (
        "0.289 / 0.334 / 0.257",
        "0.345 / 0.721 / 0.286",
        "0.641 / 2.25 / 0.572",
        "6.95 / 14.2 / 6.59",
        "2.91 (multisine)",
    ),
    "wiener-hammerstein": ("0.241", "23.1", "30.7", "43.4", "16.6"),
    "cascaded-tanks": ("0.306", "0.54", "0.416", "0.697", "0.598"),
}
PLANT_COLUMNS = ("0.1.0", "its linear model", "SysIdentPy", "jax-sysid", "mean")
SHORT = 10_000  # samples; a user waits for such a search at the screen
IN_MILLIVOLTS = ("silverbox", "wiener-hammerstein")
GROUPS = {
    "benchmarks": list(PUBLISHED),
    **{half: [name for name, plant in PLANTS.items() if plant.half == half] for half in "AB"},
}


def figures(values, factor=1.0):
    return " / ".join(f"{factor * value:#.3g}" for value in values)


def cells(results, factor=1.0):
    """The error, structure and time of each version."""
    return [
        cell
        for result in results
        for cell in (figures(result["rmse"], factor), result["structure"], f"{result['seconds']:.1f}")
    ]


def benchmark_rows(names, versions):
    for name in names:
        results = [ask(name) for ask in versions]
        label, factor = (f"{name} (mV)", 1e3) if name in IN_MILLIVOLTS else (name, 1.0)
        yield [label, *cells(results, factor), *PUBLISHED[name]]
        if "carried_over" in results[0]:
            carried = [cell for result in results for cell in (figures(result["carried_over"]), "", "")]
            yield [f"{name}, state carried over", *carried, PUBLISHED[name][0]]


def plant_rows(names, versions, found):
    for name in names:
        found[name] = [ask(name) for ask in versions]
        others = ("diverged" if value is None else f"{value:#.3g}" for value in PLANTS[name][1:])
        yield [name, *cells(found[name]), f"{found[name][0]['over_expected']:.2f}", *others]


def print_ratios(title, found, beside):
    """Geometric means. A peer that is worse than the mean is credited with the mean."""
    errors = {name: results[0]["rmse"][0] for name, results in found.items()}

    def over(column):
        return geometric_mean(
            error / min(getattr(PLANTS[name], column) or PLANTS[name].mean, PLANTS[name].mean)
            for name, error in errors.items()
        )

    release = geometric_mean(error / PLANTS[name].release for name, error in errors.items())
    print(
        f"\n{title}: {release:.2f} times the error of 0.1.0, {over('sysidentpy'):.2f} of SysIdentPy's and "
        f"{over('jax_sysid'):.2f} of jax-sysid's."
    )
    over_expected = geometric_mean(results[0]["over_expected"] for results in found.values())
    print(f"The error is {over_expected:.2f} times the RMS of expected_error.")
    if beside:
        error = geometric_mean(own["rmse"][0] / other["rmse"][0] for own, other in found.values())
        time = geometric_mean(own["seconds"] / other["seconds"] for own, other in found.values())
        print(f"Side by side with {beside}: {error:.2f} times its error, in {time:.2f} times its time.")
        if short := [
            own["seconds"] / other["seconds"] for own, other in found.values() if own["samples"] <= SHORT
        ]:
            print(
                f"On the {len(short)} of at most {SHORT:,} samples, {geometric_mean(short):.2f} times its time."
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="groups or plants; by default all")
    parser.add_argument("--beside", metavar="COMMIT", help="also run this commit")
    options = parser.parse_args()
    wanted = {plant for name in options.names or GROUPS for plant in GROUPS.get(name, [name])}
    if unknown := wanted - {*PUBLISHED, *PLANTS}:
        parser.error(f"there is no plant {unknown.pop()!r}")
    commits = [None, options.beside] if options.beside else [None]
    own = [column for commit in commits for column in (commit or "vkbench", "structure", "seconds")]
    with ExitStack() as stack:
        script = Path(__file__).with_name("score_worker.py")
        versions = [stack.enter_context(worker(script, commit)) for commit in commits]
        if names := [name for name in PUBLISHED if name in wanted]:
            table(["plant", *own, *PUBLISHED_COLUMNS], benchmark_rows(names, versions))
        halves = {half: {} for half in "AB" if wanted & set(GROUPS[half])}
        for half, found in halves.items():
            columns = [f"half {half}", *own, "error / expected", *PLANT_COLUMNS]
            table(columns, plant_rows([name for name in GROUPS[half] if name in wanted], versions, found))
            print_ratios(f"Half {half}", found, options.beside)
        if len(halves) == 2:
            print_ratios("Both halves", halves["A"] | halves["B"], options.beside)


if __name__ == "__main__":
    main()
