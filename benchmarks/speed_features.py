"""Each kind of model, basis and file format, beside the usual one or its library."""

from functools import cache, partial
from itertools import starmap
from typing import NamedTuple

import numpy as np
import reading
from baselines import drive, simulated
from timing import duration, fastest, figure, table, timed

import vkbench as vk

_TRAINING_SAMPLES = 1000
_SIZE = 6  # a GOBF search has a pole to find for each function


class Found(NamedTuple):
    model: vk.Model
    train: vk.Data
    seconds: float

    def long_data(self):
        """The training data over and over, to 1,000,000 samples, so that no input is out of range."""
        samples = np.arange(1_000_000) % len(self.train)
        return vk.Data(self.train.u[samples], self.train.y[samples])


def _found(train, **options):
    model, seconds = timed(vk.identify, train, progress=False, **options)
    return Found(model, train, seconds)


@cache
def models():
    """A model of each kind, by its description."""
    one, three = (simulated(_TRAINING_SAMPLES, outputs=outputs) for outputs in (1, 3))
    _found(one[:200])  # loads the compiled code
    committee = _found(
        vk.datasets.load("simulated-drive")[0][:200]
    )  # too few samples to settle on one structure
    return {
        "Volterra": _found(one, structure="volterra"),
        "state-space": _found(one, structure="state-space"),
        f"a committee of {len(committee.model.members)}": committee,
        "three outputs": _found(three),
    }


def kinds(full):
    def row(name, found):
        simulating = fastest(partial(found.model.simulate, found.long_data().u), 0.2)
        return name, f"{len(found.train):,}", duration(found.seconds), duration(simulating)

    table(
        ("model", "training samples", "`identify`", "`simulate`, 1,000,000 samples"),
        starmap(row, models().items()),
    )


def _basis_row(data, basis, criterion):
    vk.search(data, 2, criterion=criterion, basis=basis)  # loads the compiled code
    result, searching = timed(vk.search, data, _SIZE, criterion=criterion, basis=basis)
    # Given only its name, a GOBF surface would first repeat the search.
    surface = partial(vk.surface, data, _SIZE, criterion=criterion, basis=result.basis)
    cells, evaluations = surface().values.size, int(result.trace.evaluations[-1])
    return (
        basis,
        criterion,
        duration(fastest(surface, 0.2)),
        f"{cells:,}",
        duration(searching),
        f"{evaluations:,}",
    )


def bases(full):
    data = drive()
    print(f"\nSize {_SIZE} and degree 2, on {data.label}, {len(data):,} samples.")
    rows = (
        _basis_row(data, basis, criterion)
        for basis in ("kautz", "laguerre", "gobf")
        for criterion in ("mse", "validation")
    )
    table(("basis", "criterion", "`surface`", "cells", "`search`", "evaluations"), rows)


def files(full):
    print(
        f"\n{reading.ROWS:,} rows unless stated. Where no library is named, the file is CSV and it is pandas."
    )
    rows = (
        (label, duration(ours), duration(theirs), figure(ours / theirs))
        for label, theirs, ours in reading.timings(runs=5 if full else 2)
    )
    table(("file", "`vk.read`", "library", "× as long"), rows)


PARTS = {"models": kinds, "bases": bases, "files": files}


def run(parts, full):
    for part in parts:
        PARTS[part](full)
