"""Searches compared on one problem: the methods over several seeds, and descents from many starts."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import Array, whole_number
from ..data import Data
from .basins import grid
from .results import Result
from .stepping import Search

if TYPE_CHECKING:
    import pandas as pd

TOLERANCE = 0.01  # a run succeeds if it comes this near, relatively, to the lowest error that any run found
_LINE_LETTERS = 110

CONTENDERS: dict[str, dict[str, Any]] = {
    "global": {"method": "global"},
    "lm": {"method": "lm"},
    "lm, Nielsen": {"method": "lm", "update": "nielsen"},
    **{
        f"bayes, {name.upper()}": {"method": "bayes", "acquisition": name}
        for name in ("ei", "pi", "mes", "kg")
    },
    "bayes, then lm": {"method": "bayes", "polish": True},
    **{name: {"method": name} for name in ("swarm", "ants", "evolution")},
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`runs` maps each contender's name to its results, one for each seed. All errors are the traces'."""

    runs: dict[str, list[Result]]

    @property
    def lowest(self) -> float:
        return min(float(run.trace.best[-1]) for runs in self.runs.values() for run in runs)

    def median_best(self, name: str, against: str, at: Array) -> Array:
        """The median over seeds of the lowest error by each "evaluations" or "time" in `at`."""
        curves = []
        for run in self.runs[name]:
            whole = ~run.trace.preview
            done = np.searchsorted(getattr(run.trace, against)[whole], at, side="right")
            curves.append(np.append(np.inf, run.trace.best[whole])[done])
        return np.median(curves, axis=0)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each contender, the most often successful first and, among equals, the quickest.

        Returns
        -------
        DataFrame
            The share of successes, the median and the worst error, and the median evaluations and seconds.

        Examples
        --------
        >>> race = vk.searching.compare(vk.plants.drive(), 2, contenders={"descent": {"method": "lm"}}, runs=2)
        >>> list(race.to_pandas().index)
        ['descent']
        """
        import pandas as pd

        rows, goal = {}, (1 + TOLERANCE) * self.lowest
        for name, runs in self.runs.items():
            errors = np.array([run.trace.best[-1] for run in runs])
            rows[name] = {
                "success (%)": round(100 * np.mean(errors <= goal)),
                "median MSE": np.median(errors),
                "worst MSE": errors.max(),
                "evaluations": round(np.median([len(run.trace) for run in runs])),
                "seconds": np.median([run.trace.time[-1] for run in runs]),
            }
        table = pd.DataFrame.from_dict(rows, orient="index")
        return table.sort_values(["success (%)", "seconds"], ascending=[False, True])

    def verdict(self) -> str:
        """Who wins on reliability, and who on a small budget, in words.

        Returns
        -------
        str

        Examples
        --------
        >>> race = vk.searching.compare(vk.plants.drive(), 2, contenders={"descent": {"method": "lm"}}, runs=2)
        >>> words = race.verdict()
        """
        table = self.to_pandas()
        top = table[table["success (%)"] == table["success (%)"].max()]
        early = {name: self.median_best(name, "evaluations", np.array([40]))[0] for name in self.runs}
        frugal = min(early, key=lambda name: early[name])
        return (
            f"Most often within {TOLERANCE:.0%} of the lowest error, {self.lowest:.4g}: "
            f"{'; '.join(top.index)} ({top['success (%)'].iloc[0]}% of runs).\n"
            f"The quickest of those: {top.index[0]}, {top['seconds'].iloc[0]:.2g} s a run.\n"
            f"Lowest median error after 40 evaluations: {frugal}, {early[frugal]:.4g}."
        )

    def advice(self) -> str:
        """Which contender to use on problems like this one, and which not to rely on.

        Returns
        -------
        str

        Examples
        --------
        >>> race = vk.searching.compare(vk.plants.drive(), 2, contenders={"descent": {"method": "lm"}}, runs=2)
        >>> words = race.advice()
        """
        table = self.to_pandas()
        success = table["success (%)"]
        reliable = table[success == success.max()]
        # Of equals, the default is the one that has no seed to be unlucky with.
        first = next(
            (name for name in reliable.index if self.runs[name][0].method == "global"), table.index[0]
        )
        frugal = reliable["evaluations"].idxmin()
        lines = [f"Use {first!r}: no other found the lowest error more often ({success[first]}% of runs)."]
        if frugal != first:
            lines.append(
                f"{frugal!r} does as well in fewer evaluations: "
                f"{table['evaluations'][frugal]:,}, against {table['evaluations'][first]:,}."
            )
        if len(weak := table[success < min(50, success.max())]):
            worst = weak["worst MSE"].max() / max(self.lowest, np.finfo(float).tiny)
            lines.append(
                f"Do not rely on one run of {', '.join(map(repr, weak.index))}: most runs missed the lowest "
                f"error, and the worst ended at {worst:.3g} times it."
            )
        return "\n".join(textwrap.fill(line, _LINE_LETTERS) for line in lines)

    def __repr__(self) -> str:
        return f"{self.to_pandas().to_string()}\n{self.verdict()}"


def compare(
    data: Data,
    size: int,
    degree: int = 2,
    contenders: Mapping[str, Mapping[str, Any]] = CONTENDERS,
    runs: int = 10,
    seed: int = 0,
    *,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Race several searches on one problem. "lm" starts at a pole drawn evenly over the unit disc.

    Parameters
    ----------
    data, size, degree
        As in `vk.search`.
    contenders : dict from a name to its arguments for `vk.search`
        By default every method.
    runs, seed : int
        Each contender runs on so many seeds, from `seed` up.
    progress : bool
        Show a progress bar.
    options
        Go to every search.

    Returns
    -------
    Comparison, with `runs`, `lowest`, `to_pandas()`, `verdict()` and `advice()`.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> race = vk.searching.compare(train, 2, contenders={"one descent": {"method": "lm"}}, runs=2)
    >>> list(race.to_pandas().index)
    ['one descent']
    """
    seeds = range(whole_number("seed", seed), seed + whole_number("runs", runs, 1, 1000))
    if not contenders:
        raise ValueError("contenders must name at least one search.")

    def searching(own: Mapping[str, Any], seed: int) -> Search:
        square, turn = np.random.default_rng(seed).random(2)
        real = np.sqrt(square) * np.cos(np.pi * turn)
        start = real if {**options, **own}.get("basis") == "laguerre" else (2 * real / (1 + square), -square)
        drawn = {"start": start} if own.get("method") == "lm" else {}
        return Search(data, size, degree, **{**drawn, **options, **own, "seed": seed})

    for own in contenders.values():  # so that no contender's time includes importing or compiling
        warming = searching(own, seed)
        warming.step()
        warming.step()
    results: dict[str, list[Result]] = {name: [] for name in contenders}
    for name, k in _counted([(name, k) for name in contenders for k in seeds], "Searches", progress):
        results[name].append(searching(contenders[name], k).finish())
    return Comparison(results)


def descents(
    data: Data, size: int, degree: int = 2, across: int = 20, *, progress: bool = False, **options: Any
) -> list[Result]:
    """Levenberg-Marquardt from each pair of complex poles on a grid.

    Parameters
    ----------
    data, size, degree, options
        As in `vk.search`.
    across : int
        The grid has so many values of b, and half as many of c.
    progress : bool
        Show a progress bar.

    Returns
    -------
    list of Result, for `vk.figures.start_map`.

    Examples
    --------
    >>> len(vk.searching.descents(vk.datasets.load("simulated-drive")[0], 2, across=4))
    8
    """
    shape = whole_number("across", across, 2, 200), across // 2
    starts = [(b, c) for b, c in grid(np.array([[-1, 1], [-1, 0]]), shape) if (b * (1 - c)) ** 2 + 4 * c < 0]
    return [
        Search(data, size, degree, "lm", start, **options).finish()
        for start in _counted(starts, "Descents", progress)
    ]


def _counted(tasks: list[Any], name: str, progress: bool) -> Iterable[Any]:
    if not progress or sys.stderr is None:  # pythonw has none
        return tasks
    from tqdm.auto import tqdm

    return tqdm(tasks, name, leave=False)
