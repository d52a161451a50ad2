"""The call itself: arguments, the runner, the last fit on all the data, and the findings."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from ..checks import no_unknown_options, one_of, positive_number, require_executor, whole_number
from ..compiled import one_blas_thread
from ..data import Data, require_data
from ..entropy import select_inputs
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment, WeightedRecord
from ..estimation.finishing import finished
from ..estimation.refinement import refine
from ..estimation.robust import minimum_entropy, without_outliers, without_spikes
from ..fitting import LOSSES
from ..model import Model
from ..model.findings import Findings, Tried
from ..model.summary import describe
from ..systems.bases import Basis
from ..systems.structure import PerInput
from ..systems.system import Structure
from . import settings
from .candidate import Candidate, best_of
from .choices import Choices
from .families import FAMILIES
from .fitter import Fitter, Stopped, iteration_work
from .loop import search, winner
from .runner import Runner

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
    executor: Executor | None = None,
    **unknown: Any,
) -> Model:
    """Choose a model's structure, poles and coefficients by free-run error on held-out blocks of `data`.

    Whatever is given is fixed, and the rest is chosen. An interrupt returns the best model so far.

    Parameters
    ----------
    structure : str or list of str, optional
        "linear", "volterra", "wiener", "parallel wiener", "hammerstein", "wiener-hammerstein" or "narx".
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
    executor : concurrent.futures.Executor, optional
        Where the families are searched; by default on a thread for each core.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> model = vk.identify(train)
    >>> model.score(test, warmup=10).rmse  # doctest: +SKIP
    """
    no_unknown_options(unknown, list(signature(identify).parameters)[:-1])
    choices = Choices.of(_STRUCTURES, require_data(data), basis, size, degree, delay, feedthrough, structure)
    one_of("loss", loss, LOSSES)
    budget = None if time_budget is None else positive_number("time_budget", time_budget)
    runner = Runner(choices, whole_number("seed", seed), budget, progress, require_executor(executor))
    with closing(runner.bar), one_blas_thread():
        measured = _canonical(Experiment.of(data))
        experiment, notes = measured, []
        try:
            if loss == "entropy":
                experiment = _cleaned(runner, measured, data)
            search(runner, experiment, _selected(experiment, data))
            polish = partial(
                _polished, candidate=winner(runner) if runner.allowed else None, experiment=experiment
            )
            (estimate,) = runner.run("fitting to all the data", [polish])
        except (Stopped, KeyboardInterrupt):
            if not runner.allowed:
                raise KeyboardInterrupt from None
            cause = "The time budget ran out" if budget and not runner.interrupted.is_set() else "Interrupted"
            notes.append(f"{cause}: this is the best model found until then.")
            estimate = winner(runner).estimate
        if loss == "entropy":
            part = measured.part(estimate.experiment.length, len(estimate.states))
            estimate = minimum_entropy(estimate.on(part), winner(runner).free)
        final = finished(estimate, experiment)
        if final.prior.noise.drift and len(final.states) == 1 and not final.system.has_loop:
            final = _at_latest_level(final)
            notes.append(
                "The output's level drifts during the record; the model takes the level of its last quarter."
            )
        return Model.of(final, data, _findings(runner, estimate, data, loss, notes))


def _at_latest_level(estimate: Estimate) -> Estimate:
    """New data comes after the training record, so it is nearest to that record's end."""
    residuals = estimate.residuals()
    known = residuals[~np.isnan(residuals)]
    return replace(estimate, system=estimate.system.shifted(-known[-len(known) // 4 :].mean()))


def _canonical(experiment: Experiment) -> Experiment:
    """Rounded to 2⁻²⁴ of each signal's spread, and the records sorted.

    Units, offsets and the order of records then leave the very same numbers, so the search takes the same path.
    """
    runs = []
    for u, y, weight in experiment.records:
        # A logger's or a simulation's first few samples are often start-up values that obey no model.
        kept = slice(min(len(y) // 40, 10), None)
        runs.append(WeightedRecord(_rounded(u[kept]), _rounded(y[kept]), weight[kept]))
    runs.sort(key=lambda run: (-len(run.y), run.u[:1000].tolist(), np.nan_to_num(run.y[:1000]).tolist()))
    longest = sum(int(run.weight.sum()) for run in runs if len(run.y) >= settings.SHORTEST_RECORD)
    if longest < settings.FEWEST_SAMPLES:
        raise ValueError(
            f"Too few samples: identify needs at least {settings.FEWEST_SAMPLES} outputs in unbroken records of "
            f"{settings.SHORTEST_RECORD} or more, and the data has {longest}."
        )
    return replace(
        experiment,
        records=tuple(runs),
        rest=_rounded(experiment.rest),
        output_range=_rounded(experiment.output_range),
    )


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values / settings.ROUNDING) * settings.ROUNDING + 0.0


def _selected(experiment: Experiment, data: Data) -> list[int]:
    """The inputs on which the output depends, by Rényi dependence."""
    if data.n_inputs == 1:
        return [0]
    part = data.with_records([(run.u, run.y) for run in experiment.part(settings.SCREENING_SAMPLES).records])
    try:
        return [data.input_index(name) for name in select_inputs(part).inputs]
    except ValueError:  # too few rows for so many lags: held-out error alone decides
        return []


def _cleaned(runner: Runner, experiment: Experiment, data: Data) -> Experiment:
    """The experiment without the samples that a first, quick model's minimum-entropy fit finds to be outliers."""
    structures = ("linear", "volterra", "wiener", "hammerstein")
    choices = Choices.of(_STRUCTURES, data, delay=runner.choices.delays, structure=structures)
    share_of_budget = (runner.deadline - time.time()) / 3
    pilot, cleaned = (
        Runner(choices, runner.seed, share_of_budget, False, runner.executor),
        without_spikes(experiment),
    )
    runner.bar.set_description_str("finding outliers")
    with suppress(Stopped):
        search(pilot, cleaned, _selected(cleaned, data))
    if pilot.interrupted.is_set():
        raise KeyboardInterrupt
    best = winner(pilot)
    return without_outliers(experiment, minimum_entropy(best.estimate.on(experiment), best.free))


def _polished(fitter: Fitter, candidate: Candidate | None, experiment: Experiment) -> Estimate:
    if candidate is None:
        raise ValueError(
            "No model with the choices given could be fitted to so few samples. Reduce size or degree."
        )
    estimate = candidate.estimate
    affordable = int(estimate.experiment.length * settings.LAST_FIT_WORK / iteration_work(estimate))
    larger = experiment.part(max(affordable, estimate.experiment.length), settings.LAST_FIT_RECORDS)
    fitter.checkpoint()
    if larger.length > estimate.experiment.length:
        estimate = refine(estimate.on(larger), ["states"], settings.STATE_ROUNDS)
    return refine(
        estimate,
        candidate.free,
        settings.LAST_ROUNDS if "states" in candidate.free else [0],
        settings.LAST_TOLERANCE,
    )


def _findings(runner: Runner, estimate: Estimate, data: Data, loss: str, notes: list[str]) -> Findings:
    scale, chosen = float(estimate.experiment.scaling.y_scale[0]), winner(runner)

    def rmse(candidate: Candidate) -> float:
        return scale * math.sqrt(candidate.error)

    def best(structure: Structure) -> float | None:
        own = [c for c in runner.candidates if c.system.structure is structure]
        return rmse(best_of([c for c in own if c.is_finalist] or own)) if own else None

    # The finalists, and the two best others of each structure.
    shown: dict[tuple[str, str], Tried] = {}
    ranked = sorted(runner.candidates, key=lambda c: (c is not chosen, not c.is_finalist, c.score))
    for candidate in ranked + sorted(runner.screened, key=lambda c: c.score):
        system, finalist = candidate.system, candidate.is_finalist
        key = (
            system.structure.value,
            describe(system) + "; learned prior" * candidate.is_learned,
        )
        if key not in shown and (finalist or sum(name == key[0] for name, _ in shown) < 2):
            shown[key] = Tried(
                *key, round(candidate.parameters), rmse(candidate), finalist, candidate is chosen
            )
    used = {channel.source for channel in estimate.system.inputs}
    if estimate.system.structure is Structure.CONSTANT:
        notes.append("No candidate beats the mean of the output on held-out data, so the model is that mean.")
    elif rmse(chosen) >= (best(Structure.CONSTANT) or math.inf):
        notes.append("No candidate beats the mean of the output on held-out data: do not rely on this model.")
    elif dropped := [name for column, name in enumerate(data.input_names) if column not in used]:
        notes.append(f"Inputs dropped, since held-out error is no worse without them: {', '.join(dropped)}.")
    if estimate.experiment.length < 0.9 * len(data):
        notes.append(f"The last fit used {estimate.experiment.length:,} of the samples.")
    notes.append("The held-out blocks also chose this model, so check it on data of its own.")
    if loss == "entropy":
        notes.append("Outliers are left out of the errors below.")
    return Findings(
        data.label,
        int(np.count_nonzero(~np.isnan(data.y))),
        "identify" + " with minimum error entropy" * (loss == "entropy"),
        scale * math.sqrt(estimate.error()),
        rmse(chosen),
        best(Structure.LINEAR),
        best(Structure.CONSTANT),
        tuple(sorted(shown.values(), key=lambda tried: tried.held_out_rmse)),
        tuple(notes),
        searched=True,
        robust=loss == "entropy",
    )
