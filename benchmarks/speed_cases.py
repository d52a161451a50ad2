"""One piece of work on one shape of problem, in a process of its own so that its peak memory is known."""

import json
import math
import sys
import time
from functools import partial
from typing import NamedTuple

import numpy as np
from baselines import POLES, simulated, term_count
from timing import fastest, python, timed

import vkbench as vk
from vkbench.searching import METHODS

IDENTIFY_BUDGETS = 8  # identify gets this many times the others' time
_OPERATIONS_A_SECOND = 2e10  # a guess, used only to scale down or skip long cases


class Shape(NamedTuple):
    samples: int
    size: int
    degree: int
    inputs: int

    @property
    def terms(self):
        return term_count(self.size * self.inputs, self.degree)

    @property
    def basis(self):
        return vk.Kautz(*POLES, self.size)

    @property
    def guessed_seconds(self):
        """For one regression."""
        return (self.samples + 3 * self.terms) * (self.terms + 30) ** 2 / _OPERATIONS_A_SECOND


class Outcome(NamedTuple):
    seconds: float
    regressions: int = 1  # how many the work is worth; 0 if it cannot be compared with any
    note: str = ""
    megabytes: float = math.nan


def _repeated(call):
    return Outcome(fastest(call, 0.15))


def _filter(data, shape, budget):
    return _repeated(partial(shape.basis.filter, data.u))


def _fit(plain, data, shape, budget):
    return _repeated(partial(vk.fit, data, shape.basis, shape.degree, plain=plain))


def _simulate(data, shape, budget):
    model = vk.fit(data[:2000], shape.basis, shape.degree)
    return _repeated(partial(model.simulate, data.u))


def _surface(criterion, data, shape, budget):
    side = int(np.clip(math.sqrt(budget / shape.guessed_seconds), 2, 32))
    axis = (np.arange(side) + 0.5) / side
    call = partial(vk.surface, data, shape.size, shape.degree, 2 * axis - 1, axis - 1, criterion)
    return Outcome(fastest(call, 0.15), side**2, f"scaled down to {side} × {side}" * (side < 32))


def _search(method, data, shape, budget):
    deadline = time.perf_counter() + budget

    def late(_):
        return time.perf_counter() > deadline

    result, seconds = timed(vk.search, data, shape.size, shape.degree, method, callback=late)
    count, previews = int(result.trace.evaluations[-1]), result.trace.preview.any()
    note = f"{count:,} evaluations" + ", on an excerpt at first" * bool(previews)
    return Outcome(
        seconds, 0 if previews else count, note + "; stopped at the time limit" * (seconds > budget)
    )


def _identify(data, shape, budget):
    budget *= IDENTIFY_BUDGETS
    model, seconds = timed(vk.identify, data, time_budget=budget, progress=False)
    if seconds > 0.95 * budget:
        return Outcome(seconds, 0, f"{model.structure}; stopped at the time limit")
    return Outcome(seconds, 1, model.structure)


def _select_inputs(data, shape, budget):
    return _repeated(partial(vk.select_inputs, data))


WORK = {
    "filter": _filter,
    "plain fit": partial(_fit, True),
    "default fit": partial(_fit, False),
    **{f"surface {criterion}": partial(_surface, criterion) for criterion in ("mse", "validation")},
    **{f"search {method}": partial(_search, method) for method in METHODS},
    "identify": _identify,
    "simulate": _simulate,
    "select_inputs": _select_inputs,
}


def measured(work, shape, budget, outputs=1, **options):
    """The outcome in a new process, which the options are for.

    `budget` is about the seconds that a surface or a search may take.
    """
    ran = python(__file__, json.dumps([work, shape, budget, outputs]), **options)
    return Outcome(*json.loads(ran.output))._replace(megabytes=ran.megabytes)


def _outcome(work, shape, budget, outputs):
    WORK[work](simulated(300), Shape(300, 2, 2, 1), 0.05)  # loads the compiled code
    data, began = simulated(shape.samples, shape.inputs, outputs), time.perf_counter()
    try:
        return WORK[work](data, shape, budget)
    except ValueError as error:
        return Outcome(time.perf_counter() - began, 0, f"refused: {str(error).partition('. ')[0]}")


if __name__ == "__main__":
    work, shape, budget, outputs = json.loads(sys.argv[1])
    print(json.dumps(_outcome(work, Shape(*shape), budget, outputs)))
