"""Each function over a grid of problem shapes, beside the plain script or a peer, and the floor."""

from functools import cache, partial
from itertools import product

import numpy as np
from baselines import (
    POLES,
    at_best_threads,
    floor,
    plain_filter,
    plain_regressors,
    plain_script,
    simulated,
    sysidentpy,
)
from speed_cases import IDENTIFY_BUDGETS, WORK, Shape, measured
from timing import Failed, duration, fastest, figure, table

from vkbench.limits import MAX_TERMS

AXES = {"samples": (500, 20_000, 1_000_000), "size": (4, 10, 20), "degree": (2, 3), "inputs": (1, 3)}
USUAL = Shape(20_000, 10, 2, 1)
PARTS = ("filter", "fit", "surface", "search", "identify", "simulate", "select_inputs")
_IGNORED = {
    "filter": ("degree", "inputs"),
    "identify": ("size", "degree"),
    "select_inputs": ("size", "degree"),
}
_MOST_PLAIN_TERMS = 2000
_PAST_LIMIT = Shape(20_000, 20, 3, 3)


def shapes(work, full):
    """All shapes, or those that differ from the usual one in one way at most, and one that is refused."""
    if work.startswith("search") and work != "search global" and not full:
        return [USUAL]  # the methods share their evaluations, so one shows how they all scale
    fixed = {name: getattr(USUAL, name) for name in _IGNORED.get(work, ())}
    every = dict.fromkeys(Shape(*values)._replace(**fixed) for values in product(*AXES.values()))
    near = [shape for shape in every if np.not_equal(shape, USUAL).sum() < 2]
    return (
        list(every)
        if full
        else near + [_PAST_LIMIT] * (work in ("default fit", "surface mse", "search global"))
    )


def _shortened(shape):
    """Data short enough for a baseline to be quick and to fit in memory, and the factor to the whole length."""
    samples = min(shape.samples, max(int(min(5e8 / shape.terms**2, 5e6 / shape.terms)), 4 * shape.terms))
    return simulated(samples, shape.inputs), shape.samples / samples


@cache
def _regression(shape):
    """The plain script's and the floor's seconds for one regression, and the factor by which they are scaled."""
    data, factor = _shortened(shape)
    plain = at_best_threads(partial(plain_script, data, *POLES, shape.size, shape.degree))
    return factor * plain, floor(len(data), shape.terms, factor=factor), factor


def _beside(work, shape, regressions):
    """The peer's name and seconds, the floor's seconds, and the factor by which they are scaled."""
    if work == "filter":
        return (
            "`lfilter`",
            fastest(partial(plain_filter, simulated(shape.samples).u, *POLES, shape.size), 0.2),
            None,
            1,
        )
    if work == "select_inputs":
        return "scikit-learn's mutual information", *mutual_information(shape)
    if work == "identify":
        return *_frols(shape), None, 1
    if shape.terms > _MOST_PLAIN_TERMS:
        return "plain script: skipped, too long", None, None, 1
    if work == "simulate":
        (data, factor), weights = _shortened(shape), np.ones(shape.terms)
        plain = at_best_threads(lambda: plain_regressors(data, *POLES, shape.size, shape.degree) @ weights)
        return "plain script", factor * plain, None, factor
    plain, least, factor = _regression(shape)
    return "plain script", regressions * plain, regressions * least, factor * regressions


def mutual_information(shape):
    """Seconds on the default candidates of `select_inputs`, no floor, and the factor by which they are scaled."""
    from sklearn.feature_selection import mutual_info_regression

    data = simulated(min(shape.samples, 20_000), shape.inputs)
    lagged = [np.roll(u, lag) for u in data.u.reshape(len(data), -1).T for lag in range(9)]
    lagged += [np.roll(data.y, lag) for lag in range(1, 5)]
    factor = shape.samples / len(data)
    call = partial(mutual_info_regression, np.transpose(lagged), data.y, random_state=0)
    return factor * fastest(call, 0.15), None, factor


def _frols(shape):
    if shape.samples > 500:
        return "SysIdentPy: skipped, too long", None
    data = simulated(shape.samples, shape.inputs)
    u = data.u.reshape(len(data), -1)
    answer = sysidentpy("sysidentpy_peer.py", {"plant": [u, data.y, u, data.y, 10]})
    return ("SysIdentPy's FROLS", answer["seconds"]) if answer else ("SysIdentPy: not installed", None)


def _row(work, shape, budget):
    ignored = _IGNORED.get(work, ())
    label = [work, *("" if name in ignored else f"{value:,}" for name, value in shape._asdict().items())]
    regressed = shape._replace(samples=2000) if work == "simulate" else shape
    if not ignored and shape.terms <= MAX_TERMS and regressed.guessed_seconds > budget:
        return *label, *[""] * 6, "skipped: too long"
    try:
        ours = measured(work, shape, budget)
    except Failed as error:
        return *label, *[""] * 6, f"**failed**: {error}"
    against = ["", "", "", ""]
    if ours.regressions:
        peer, theirs, least, factor = _beside(work, shape, ours.regressions)
        about = "≈ " * (factor > 1)
        against[0] = peer
        if theirs:
            against[:2] = f"{peer}: {about}{duration(theirs)}", figure(theirs / ours.seconds)
        if least:
            against[2:] = about + duration(least), figure(ours.seconds / least)
    return *label, duration(ours.seconds), f"{ours.megabytes:.0f}", *against, ours.note


def run(parts, full):
    budget = 20 if full else 2
    print(
        f"\nSimulated data, a process for each row; MB is that whole process's peak. Surfaces are scaled down "
        f"from 32 × 32 to about {budget} s, searches stop after {budget} s, and `identify` after "
        f"{IDENTIFY_BUDGETS * budget} s. Searches use the default criterion. Beside a surface or a search stand one "
        "plain fit and one floor for each point, with no validation. ≈ marks a time scaled up from fewer points "
        "or samples." + " Shapes vary one at a time; `--full` gives all their combinations." * (not full)
    )
    columns = ("work", *AXES, "vkbench", "MB", "beside", "× as fast", "floor", "× floor", "note")
    for part in parts:
        works = [work for work in WORK if part in work.split()]
        table(columns, (_row(work, shape, budget) for work in works for shape in shapes(work, full)))
