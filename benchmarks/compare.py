"""Is a change to `identify` a gain, or luck? The paired ratio of two versions' free-run test errors.

    python benchmarks/compare.py HEAD . --on quick
    python benchmarks/compare.py . .+REACH=0.5 .+splines --on plants trials

A version is a commit, or "." for this checkout. After each "+" comes a change: a value for a name in
identification/settings.py (or for MODULE.NAME), a rule of rules.py to switch off, or a Python file to run first.
The others are compared with the first. Results are kept in .vkbench/bench, so a stopped run resumes.
VKBENCH_DATA names the folder with the measured data.
"""

import argparse
import math
import os
from itertools import product

import numpy as np
from cases import GROUPS, group_of
from plant_table import PLANTS
from versions import Version

WORST = 5
SILENT_FLOORS, SILENT_EXPECTED = 5.0, 3.0  # a trial past both is silently wrong


def error(result):
    """A run that diverges counts as ten times the mean's error, so that one case cannot decide a ratio."""
    return min(result["rmse"][0], 10 * result.get("mean", math.inf))


def paired(ratios):
    """The geometric mean, with its standard error."""
    logs = np.log(list(ratios))
    spread = logs.std(ddof=1) / math.sqrt(len(logs)) if len(logs) > 1 else math.nan
    return f"{math.exp(logs.mean()):.3f} ± {math.exp(logs.mean()) * spread:.3f}"


def by_case(results, value):
    """The geometric mean of each case's seeds, which are no independent evidence."""
    logs = {}
    for job, result in results.items():
        logs.setdefault(job[0], []).append(math.log(value(job, result)))
    return {name: math.exp(np.mean(own)) for name, own in logs.items()}


def listed(ratios, count=WORST, reverse=True):
    names = sorted(ratios, key=ratios.get, reverse=reverse)[:count]
    return ", ".join(f"{name} {ratios[name]:.2f}" for name in names)


def print_comparison(first, other):
    ratios = by_case(other, lambda job, own: error(own) / error(first[job]))
    times = by_case(other, lambda job, own: own["seconds"] / first[job]["seconds"])
    for group in dict.fromkeys([*map(group_of, ratios), "all"]):
        own = {name: ratio for name, ratio in ratios.items() if group in (group_of(name), "all")}
        time = paired(times[name] for name in own)
        print(f"  {group} ({len(own)}): error {paired(own.values())}, processor time {time}")
        if group != "all":
            print(f"    worst: {listed(own)}\n    best: {listed(own, reverse=False)}")


def print_standing(results):
    """Against the peers and the truth."""
    for job, own in results.items():
        if "failure" in own:
            print(f"  {job[0]} failed: {own['failure']}")
    if plants := {job: own for job, own in results.items() if job[0] in PLANTS}:
        _print_peers(by_case(plants, lambda _, own: own["rmse"][0]))
    for group in ("plants", "splits", "trials"):
        fitted = {job: own for job, own in results.items() if group_of(job[0]) == group and "expected" in own}
        if ratios := by_case(fitted, lambda _, own: own["rmse"][0] / own["expected"]):
            near = sum(0.5 <= ratio <= 2 for ratio in ratios.values())
            over = {name: ratio for name, ratio in ratios.items() if ratio > 3}
            print(
                f"  {group}: error within twice the expected on {near} of {len(ratios)}, "
                f"over three times it on {len(over)} ({listed(over)})"
            )
    if trials := {job: own for job, own in results.items() if own["floor"]}:
        silent = [
            job[0]
            for job, own in trials.items()
            if own["rmse"][0]
            > max(SILENT_FLOORS * own["floor"], SILENT_EXPECTED * own.get("expected", math.inf))
        ]
        floors = paired(error(own) / own["floor"] for own in trials.values())
        print(
            f"  trials: {floors} of the true plant's error; silently wrong {len(silent)} of {len(trials)}",
            *silent,
        )


def _print_peers(errors):
    for number in sorted({PLANTS[name].set for name in errors}):
        own = {name: value for name, value in errors.items() if PLANTS[name].set == number}
        peer = paired(value / PLANTS[name].better_peer for name, value in own.items())
        arx = paired(value / min(PLANTS[name].arx, PLANTS[name].mean) for name, value in own.items())
        print(f"  set {number} ({len(own)}): {peer} of the better peer's error, {arx} of ARX's")
    for peer, limit in (("mean", 1.0), ("arx", 1.25)):
        ratios = {name: value / getattr(PLANTS[name], peer) for name, value in errors.items()}
        over = {name: ratio for name, ratio in ratios.items() if ratio >= limit}
        print(f"  at or over {limit} times {peer}: {listed(over, len(over)) or 'none'}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("versions", nargs="+", metavar="VERSION")
    parser.add_argument(
        "--on",
        nargs="+",
        default=["plants", "splits", "trials"],
        help=f"cases, or the groups {', '.join(GROUPS)}",
    )
    parser.add_argument(
        "--seeds", type=int, default=1, help="how many of identify's seeds each case runs with"
    )
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--each", action="store_true", help="also print every case")
    options = parser.parse_args()
    names = dict.fromkeys(name for word in options.on for name in GROUPS.get(word, [word]))
    jobs, first = list(product(names, range(options.seeds))), None
    for version in [Version(label) for label in options.versions]:
        results = version.results(jobs, options.cores)
        print(f"{version.label}: {sum(own['seconds'] for own in results.values()):.0f} s of processor time")
        for (name, seed), own in results.items() if options.each else ():
            figures = " / ".join(f"{value:.3g}" for value in own["rmse"])
            print(
                f"  {name}, seed {seed}: {figures}, {own.get('structure')}, {own['seconds']:.1f} s",
                own["description"],
            )
        print_standing(results)
        if first:
            print_comparison(first, results)
        first = first or results
        print(flush=True)


if __name__ == "__main__":
    main()
