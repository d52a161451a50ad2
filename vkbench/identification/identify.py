"""The call itself."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from inspect import signature
from typing import Any

import numpy as np

from ..checks import (
    no_unknown_options,
    one_of,
    positive_number,
    require_callback,
    require_executor,
    whole_number,
)
from ..compiled import as_executor
from ..data import Data, as_columns, require_data
from ..estimation.arrangement import arranged
from ..estimation.examination import examined
from ..estimation.experiment import Experiment
from ..estimation.subspace import most_states
from ..fitting import LOSSES
from ..model import Model
from ..systems.bases import Basis
from ..systems.structure import PerInput
from . import settings
from .assembly import assembled
from .choices import Choices
from .families import FAMILIES
from .fitter import Stopped
from .job import Job
from .runner import running
from .watching import Watcher

_STRUCTURES = {family.name: family.structures for family in reversed(FAMILIES)}


def identify(
    data: Data,
    *,
    structure: str | Sequence[str] | None = None,
    basis: PerInput[Basis | str | None] = None,
    size: PerInput[int | None] = None,
    degree: int | None = None,
    delay: PerInput[int | None] = None,
    feedthrough: PerInput[bool | None] = None,
    loss: str = "squares",
    seed: int = 0,
    time_budget: float | None = None,
    progress: bool | None = None,
    callback: Callable[[Model], Any] | None = None,
    executor: Executor | None = None,
    **unknown: Any,
) -> Model:
    """Choose a model's structure, poles and coefficients by free-run error on held-out parts of `data`.

    Whatever is given is fixed, and the rest is chosen. An interrupt returns the best model so far.

    Parameters
    ----------
    data : Data
        The training data, with any number of inputs, outputs and records.
    structure : str or list of str, optional
        "linear", "volterra", "wiener", "parallel wiener", "hammerstein", "wiener-hammerstein", "narx" or
        "state-space".
    size : int, optional
        The number of basis functions of each input or, of a state-space model, the number of states.
    delay, feedthrough : optional
        As in `fit`.
    basis : "laguerre", "kautz", "gobf" or a Basis, optional
        The inputs' kind of basis; a Basis fixes its poles too. Like `size`, `delay` and `feedthrough`, it may
        be a list or a dict with a value for each input. Unless `structure` says otherwise, fixing `basis` or
        `size` rules out output filters and feedback.
    degree : int, optional
        The polynomial's degree; 1 gives a linear model.
    loss : "squares" or "entropy"
        Minimum error entropy is for outputs with outliers.
    seed : int
        The same seed gives the same model, unless the time budget runs out.
    time_budget : float, optional
        Seconds after which the search ends with the best model so far.
    progress : bool, optional
        Whether to show a progress bar; by default in terminals and notebooks.
    callback : function, optional
        Called with the best model so far as the search finds better ones. It does not change the result.
    executor : concurrent.futures.Executor, optional
        Where the families are searched; by default on a thread for each core.

    Returns
    -------
    Model
        A committee, unless one structure is named or plainly right; see `model.members`.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> model = vk.identify(train, structure="wiener")
    >>> score = model.score(test)
    """
    no_unknown_options(unknown, list(signature(identify).parameters)[:-1])
    began = time.time()
    choices = Choices.of(_STRUCTURES, require_data(data), basis, size, degree, delay, feedthrough, structure)
    robust = one_of("loss", loss, LOSSES) == "entropy"
    budget = math.inf if time_budget is None else positive_number("time_budget", time_budget)
    require_callback(callback)
    with running(
        choices, whole_number("seed", seed), progress, as_executor(require_executor(executor))
    ) as runner:
        _require_samples(data, choices)
        checked = examined(data)
        measured = arranged(Experiment.of(checked.data))
        job = Job(runner, (checked.drifts / measured.scaling.y_scale) ** 2, measured, robust, began + budget)

        def unfinished(cause: str) -> Model:
            note = f"{cause}: this is the best model found until then."
            return assembled(data, checked, measured, [], job.best_so_far(), None, robust, [note])

        if callback:
            runner.watcher = Watcher(job, lambda: callback(unfinished("Taken during the search")))
        try:
            finalists, committees, validation = job.complete()
        except Stopped:
            return unfinished("Interrupted" if runner.interrupted.is_set() else "The time budget ran out")
        return assembled(data, checked, measured, finalists, committees, validation, robust, [])


def _require_samples(data: Data, choices: Choices) -> None:
    long = [as_columns(y) for _, y in data.records if len(y) >= settings.SHORTEST_RECORD]
    usable = min(
        sum((np.count_nonzero(~np.isnan(y), axis=0) for y in long), np.zeros(data.n_outputs, dtype=int))
    )
    if usable < settings.FEWEST_SAMPLES:
        Experiment.of(data)  # which names a missing output or a constant input
        raise ValueError(
            f"Too few samples: identify needs at least {settings.FEWEST_SAMPLES} outputs in unbroken records of "
            f"{settings.SHORTEST_RECORD} or more, and the data has {usable}."
        )
    if choices.states and choices.states > (
        most := most_states([len(y) for y in long], data.n_inputs, data.n_outputs)
    ):
        raise ValueError(
            f"size asks for {choices.states} states, but these {len(data):,} samples can carry at most {most}. "
            "Reduce size, or record for longer."
        )
