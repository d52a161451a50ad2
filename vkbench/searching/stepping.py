"""`search` and `Search`: every method, run to its end or a step at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import no_unknown_options, one_of, real_array, whole_number
from ..data import Data
from ..systems.bases import Basis, Kautz
from ..systems.structure import PerInput
from .methods import METHODS
from .objective import Objective
from .pole_problem import PoleProblem
from .regions import REGIONS
from .results import Result, Status, Trace, Trial


class Search:
    """A search for the Kautz poles that moves on only when asked. It takes the arguments of `search`.

    Each turn of a loop over it does one short step and gives the result so far::

        running = vk.Search(data, size=8)
        for so_far in running:
            if so_far.trace.best[-1] < 0.01:
                running.stop()
        running.result.model

    `result` and `stop` may be used from any thread.
    """

    def __init__(
        self,
        data: Data,
        size: int,
        degree: int = 2,
        method: str = "global",
        start: ArrayLike | Kautz | None = None,
        criterion: str = "validation",
        region: str = "complex",
        seed: int = 0,
        *,
        delay: PerInput[int] = 0,
        feedthrough: PerInput[bool] = False,
        fixed: Mapping[str, Basis] | None = None,
        loss: str = "squares",
        callback: Callable[[Result], Any] | None = None,
        **options: Any,
    ) -> None:
        self.method = one_of("method", method, METHODS)
        _require_options(method, options)
        if callback is not None and not callable(callback):
            raise ValueError(f"callback must be a function of the result so far, not {callback!r}.")
        self.region = one_of("region", region, REGIONS)
        space = REGIONS[region]
        x = None if start is None else space.coordinates(*_pair(start))
        self.problem = PoleProblem(
            data, size, degree, criterion, delay=delay, feedthrough=feedthrough, fixed=fixed, loss=loss
        )
        self._objective = Objective(self.problem, space)
        self._steps = METHODS[method](self._objective, x, whole_number("seed", seed), **options)
        self._callback, self._stepping = callback, threading.Lock()
        self._rows: list[tuple[Trial, float]] = []
        self._status, self._elapsed = Status.RUNNING, 0.0
        self._start = space.parameters(self._objective.box.mean(axis=1) if x is None else x).tolist()

    @property
    def done(self) -> bool:
        return self._status != Status.RUNNING

    @property
    def result(self) -> Result:
        """The result so far. Before the first step it holds the start."""
        status, trace, (b, c) = self._status, Trace.of(self._rows[:]), self._start
        if len(trace):
            best = np.lexsort((trace.value, trace.preview))[0]
            b, c = trace.b[best], trace.c[best]
        basis = Kautz(b, c, self.problem.size)
        if status in (Status.CONVERGED, Status.BUDGET):
            if (1 - np.abs(basis.poles).max()) * self._objective.longest_record < 1:
                status = Status.CIRCLE
            elif self._objective.region.on_real_edge(b, c):
                status = Status.EDGE
        return Result(self.problem, self.method, self.region, basis, status, trace)

    def step(self) -> bool:
        """Take one short step. False means that the search had ended."""
        with self._stepping:
            if self.done:
                return False
            began = time.perf_counter()
            try:
                trials = next(self._steps)
            except StopIteration as end:
                self._status = end.value
                return False
            except BaseException:
                self.stop()
                raise
            spent = time.perf_counter() - began
            times = self._elapsed + spent * np.arange(1, len(trials) + 1) / len(trials)
            self._rows += list(zip(trials, times.tolist(), strict=True))
            self._elapsed += spent
        if self._callback is not None and self._callback(self.result):
            self.stop()
        return True

    def stop(self) -> None:
        """End the search after the step in hand, keeping what it has found."""
        if not self.done:
            self._status = Status.STOPPED

    def finish(self) -> Result:
        """Take all the remaining steps. A KeyboardInterrupt passes on, and so ends a loop of searches too."""
        while self.step():
            pass
        return self.result

    def __iter__(self) -> Search:
        return self

    def __next__(self) -> Result:
        if not self.step():
            raise StopIteration
        return self.result

    def __repr__(self) -> str:
        return f"<Search {self.method!r}, {self._status} after {len(self._rows):,} evaluations>"


def search(
    data: Data,
    size: int,
    degree: int = 2,
    method: str = "global",
    start: ArrayLike | Kautz | None = None,
    criterion: str = "validation",
    region: str = "complex",
    seed: int = 0,
    **options: Any,
) -> Result:
    """Find the Kautz poles with the least error. Interrupting it returns the best found so far.

    Parameters
    ----------
    size, degree : int
        The number of Kautz functions and the degree of the Volterra series.
    method : "global", "lm", "bayes", "swarm", "ants" or "evolution"
        "global" descends from the best basins of a grid; "lm" is one Levenberg-Marquardt descent.
    start : (b, c) or Kautz, optional
        Where "lm" begins; the others try it too. If outside the region, it is moved to the edge.
    criterion : "validation" or "mse"
        The default model's free-run error on held-out blocks, or the plain model's training error.
    region : "complex" or "stable"
        Complex poles only, or the whole square -1 < b, c < 1.
    delay, feedthrough, loss, fixed
        As in `fit` and `surface`.
    callback : function, optional
        Called with the result so far after each step. Returning True stops the search.
    settings, update
        For "lm": "default", "thesis" or a `marquardt.Settings`; and "marquardt" or "nielsen".
    evaluations, acquisition, kernel
        For "bayes": 40; "ei", "pi", "mes" or "kg"; and "matern" or "squared-exponential".
    evaluations, population
        For "swarm", "ants" and "evolution": 400 and 20.

    Returns
    -------
    Result, with `basis`, `value`, `model`, `status` and `trace`.
    """
    running = Search(data, size, degree, method, start, criterion, region, seed, **options)
    try:
        return running.finish()
    except KeyboardInterrupt:
        running.stop()
        if not len(running.result.trace):
            raise
        return running.result


def _pair(start: ArrayLike | Kautz) -> tuple[float, float]:
    if not isinstance(start, Kautz):
        values = real_array("start", start)
        if values.shape != (2,):
            raise ValueError(f"start must be a pair (b, c) or a Kautz basis, not {start!r}.")
        start = Kautz(values[0], values[1], 2)
    return start.b, start.c


def _require_options(method: str, options: Mapping[str, Any]) -> None:
    own = {
        name: [p.name for p in signature(steps).parameters.values() if p.kind is Parameter.KEYWORD_ONLY]
        for name, steps in METHODS.items()
    }
    for option in options:
        takers = [name for name in own if option in own[name]]
        if takers and method not in takers:
            raise ValueError(f"The option {option!r} is for {', '.join(map(repr, takers))}, not {method!r}.")
    shared = list(signature(Search).parameters)[:-1]
    no_unknown_options(options.keys() - own[method], shared + own[method])
