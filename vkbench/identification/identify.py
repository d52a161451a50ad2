"""The call itself."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from inspect import signature
from typing import Any

import numpy as np

from .. import limits
from ..checks import (
    no_unknown_options,
    one_of,
    positive_number,
    require_callback,
    require_executor,
    whole_number,
)
from ..compiled import as_executor
from ..data import Data, as_columns
from ..estimation.disturbance import undisturbed
from ..estimation.examination import error_codes
from ..estimation.experiment import Experiment
from ..estimation.subspace import most_states
from ..estimation.wraps import require_unwrapped
from ..fitting import LOSSES
from ..model import Model
from ..systems.bases import Basis
from ..systems.structure import PerInput, require_flag
from . import settings
from .choices import Choices
from .explanations import Request, explained
from .families import FAMILIES
from .runner import running
from .runs import as_one
from .workers import Workers

_STRUCTURES = {family.name: family.structures for family in reversed(FAMILIES)}


def identify(
    data: Data | Sequence[Data],
    *,
    structure: str | Sequence[str] | None = None,
    basis: PerInput[Basis | str | None] = None,
    size: PerInput[int | None] = None,
    degree: int | None = None,
    delay: PerInput[int | None] = None,
    feedthrough: PerInput[bool | None] = None,
    closed_loop: bool | None = None,
    reference: str | int | Sequence[str | int] | None = None,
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
    data : Data or list of Data
        The training data, with any number of inputs, outputs and records; or several runs of the same signals.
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
    closed_loop : bool, optional
        Whether a controller set the inputs from the outputs; by default the data is tested for that.
    reference : str, int or list, optional
        Which of the data's inputs is the controller's set point. It helps the fit, and is no input of the model.
    loss : "squares" or "entropy"
        What the finalists' last fit minimises. Either way, outliers that no model explains are left out.
    seed : int
        The same seed gives the same model, unless the time budget runs out.
    time_budget : float, optional
        Seconds after which the search ends with the best model so far.
    progress : bool, optional
        Whether to show a progress bar; by default in terminals and notebooks.
    callback : function, optional
        Called with the best model so far as the search finds better ones. It does not change the result.
    executor : concurrent.futures.Executor, optional
        Where the families are searched; by default on all cores, with up to three helper processes.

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
    data = as_one(data)
    references = _references(data, reference, closed_loop)
    choices = Choices.of(_STRUCTURES, data, basis, size, degree, delay, feedthrough, structure)
    robust = one_of("loss", loss, LOSSES) == "entropy"
    budget = math.inf if time_budget is None else positive_number("time_budget", time_budget)
    require_callback(callback)
    seed, executor = whole_number("seed", seed), as_executor(require_executor(executor))
    _require_samples(data, choices)
    require_unwrapped(undisturbed(data, disturbances := error_codes(data)))
    with running(choices, seed, progress, Workers(executor, data.u.size + data.y.size)) as runner:
        request = Request(runner, choices, closed_loop, references, robust, began + budget, callback)
        return explained(request, data, disturbances)


def _references(data: Data, reference: Any, closed_loop: bool | None) -> list[int]:
    is_open = closed_loop is not None and not require_flag("closed_loop", closed_loop)
    if reference is None:
        return []
    if is_open:
        raise ValueError("Only a closed loop has a reference. Leave out reference or closed_loop=False.")
    keys = reference if isinstance(reference, list | tuple) else [reference]
    if not all(isinstance(key, str | int | np.integer) for key in keys):
        raise ValueError(
            "reference must name one of the data's inputs. Add the set point to them, as in "
            'vk.read(path, inputs=["valve", "set point"]), and pass reference="set point".'
        )
    if len(columns := sorted({data.input_index(key) for key in keys})) == data.n_inputs:
        raise ValueError("reference names every input. The data must also have the plant's own input.")
    return columns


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
    if choices.states and whole_number(
        "size, as a number of states,", choices.states, 1, limits.MAX_STATES
    ) > (most := most_states([len(y) for y in long], data.n_inputs, data.n_outputs)):
        raise ValueError(
            f"size asks for {choices.states} states, but these {len(data):,} samples can carry at most {most}. "
            "Reduce size, or record for longer."
        )
