"""`search` and `Search`: every method, run to its end or a step at a time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import no_unknown_options, one_of, require_callback, whole_number
from ..data import Data, one_output
from ..systems.bases import Basis, Kautz
from ..systems.structure import PerInput, require_degree, require_flag
from .methods import METHODS
from .objective import Objective
from .pole_problem import PoleProblem
from .poles import BASES, Poles
from .regions import REGIONS
from .results import Result, Status, Trace, Trial

Start = ArrayLike | Basis | Sequence[Basis] | None

_ANYWHERE = Kautz(0.5, -0.5, 2)  # without a start, only the bases' form matters


class Search:
    """A search for the poles that moves on only when asked.

    Each turn of a loop over it does one short step and gives the result so far. `result` and `stop` may be used
    from any thread.

    Parameters
    ----------
    data, size, degree, method, start, criterion, region, seed, basis, per_order, output
    delay, feedthrough, fixed, loss, callback, options
        As in `vk.search`.

    Returns
    -------
    Search, with `step()`, `stop()`, `finish()`, `done` and `result`.

    Examples
    --------
    >>> running = vk.Search(vk.datasets.load("simulated-drive")[0], size=4, method="swarm")
    >>> for so_far in running:
    ...     if len(so_far.trace) >= 100:
    ...         running.stop()
    >>> print(running.result.status)
    stopped
    """

    def __init__(
        self,
        data: Data,
        size: int,
        degree: int = 2,
        method: str = "global",
        start: Start = None,
        criterion: str = "validation",
        region: str | None = None,
        seed: int = 0,
        *,
        basis: str = "kautz",
        per_order: bool = False,
        output: str | int | None = None,
        delay: PerInput[int] = 0,
        feedthrough: PerInput[bool] = False,
        fixed: Mapping[str, Basis] | None = None,
        loss: str = "squares",
        callback: Callable[[Result], Any] | None = None,
        **options: Any,
    ) -> None:
        self.method = one_of("method", method, METHODS)
        _require_options(method, options)
        require_callback(callback)
        self.region = one_of("region", usual_region(basis) if region is None else region, REGIONS)
        count = require_degree(degree) if require_flag("per_order", per_order) else 1
        poles = (
            Poles.of(basis, size, [_ANYWHERE] * count)
            if start is None
            else Poles.given(basis, size, count, start)
        )
        self.problem = PoleProblem(
            one_output(data, output, "A search"),
            size,
            degree,
            criterion,
            poles=poles,
            delay=delay,
            feedthrough=feedthrough,
            fixed=fixed,
            loss=loss,
        )
        self._objective = Objective(self.problem, self.region)
        x = None if start is None else self._objective.place_of(poles)
        self._steps = METHODS[method](self._objective, x, whole_number("seed", seed), **options)
        self._callback, self._stepping = callback, threading.Lock()
        self._rows: list[tuple[Trial, float]] = []
        self._status, self._elapsed = Status.RUNNING, 0.0
        self._start = self._objective.poles_at(self._objective.box.mean(axis=1) if x is None else x)

    @property
    def done(self) -> bool:
        return self._status != Status.RUNNING

    @property
    def result(self) -> Result:
        """The result so far. Before the first step it holds the start."""
        status, poles = self._status, self._start
        trace = Trace.of(poles.names, self._rows[:])
        if len(trace):
            poles = poles.moved(trace.parameters[np.lexsort((trace.value, trace.preview))[0]])
        if status in (Status.CONVERGED, Status.BUDGET):
            slowest = max(np.abs(basis.poles).max() for basis in poles.bases)
            if (1 - slowest) * self._objective.longest_record < 1:
                status = Status.CIRCLE
            elif self._objective.space.on_real_edge(*poles.parameters):
                status = Status.EDGE
        return Result(self.problem, self.method, self.region, poles, status, trace)

    def step(self) -> bool:
        """Take one short step. False means that the search had ended.

        Returns
        -------
        bool

        Examples
        --------
        >>> running = vk.Search(vk.plants.drive(), size=2, method="lm")
        >>> running.step()
        True
        """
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
        """End the search after the step in hand, keeping what it has found.

        Returns
        -------
        None

        Examples
        --------
        >>> running = vk.Search(vk.plants.drive(), size=2, method="lm")
        >>> running.stop()
        >>> running.done
        True
        """
        if not self.done:
            self._status = Status.STOPPED

    def finish(self) -> Result:
        """Take all the remaining steps. A KeyboardInterrupt passes on, and so ends a loop of searches too.

        Returns
        -------
        Result
            As from `vk.search`.

        Examples
        --------
        >>> running = vk.Search(vk.plants.drive(), size=2, method="lm")
        >>> running.finish().basis.size
        2
        """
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
    start: Start = None,
    criterion: str = "validation",
    region: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Find the poles with the least error. Interrupting it returns the best found so far.

    Parameters
    ----------
    data : Data
    size, degree : int
        The number of basis functions and the degree of the Volterra series.
    method : "global", "lm", "bayes", "swarm", "ants" or "evolution"
        "global" descends from the best basins of a grid; "lm" is one Levenberg-Marquardt descent.
    start : (b, c), a Laguerre pole, a basis, or a list with a basis for each order; optional
        Where "lm" begins; the others try it too. If outside the region, it is moved to the edge.
    criterion : "validation" or "mse"
        The default model's free-run error on held-out blocks, or the plain model's training error.
    region : "complex" or "stable"
        Complex pairs only, or the whole square -1 < b, c < 1. By default "stable" for GOBF, else "complex".
    seed : int
        Fixes the methods that draw at random.
    options
        The keywords below.
    basis : "kautz", "laguerre" or "gobf"
        One pair of poles, one real pole, or a pole for each function.
    per_order : bool
        Give each kernel order poles of its own.
    output : str or int, optional
        Which output, of data that has several.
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
    polish : bool
        For those four: descend by "lm" from the best point.

    Returns
    -------
    Result, with `basis`, `orders`, `value`, `model`, `status` and `trace`.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> result = vk.search(train, size=4, basis="laguerre")
    >>> type(result.basis).__name__, result.model.n_terms
    ('Laguerre', 15)
    """
    running = Search(data, size, degree, method, start, criterion, region, seed, **options)
    try:
        return running.finish()
    except KeyboardInterrupt:
        running.stop()
        if not len(running.result.trace):
            raise
        return running.result


def usual_region(basis: str) -> str:
    """GOBF is for plants with poles of any kind, while Kautz functions are for a resonance."""
    return "stable" if one_of("basis", basis, BASES) == "gobf" else "complex"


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
