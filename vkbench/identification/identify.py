"""The call itself: arguments, the contest, the last fit on all the data, and the findings."""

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

from ..checks import no_unknown_options, one_of, positive_number, whole_number
from ..compiled import one_blas_thread
from ..data import Data, require_data
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment, Run
from ..estimation.refinement import refine
from ..estimation.robust import minimum_entropy, without_outliers, without_spikes
from ..fitting import LOSSES, finished
from ..model import Model
from ..model.findings import Findings, Tried
from ..model.summary import describe, structure_name
from ..systems.bases import Basis
from ..systems.structure import PerInput
from .candidate import Candidate, Stopped, Trail, best_of, pass_cost
from .choices import Choices
from .contest import Contest
from .tournament import play, winner

FEWEST_SAMPLES = 30
_LAST_FIT_WORK = 0.4  # of one iteration; it bounds the samples that the last fit takes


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
    choices = Choices.of(require_data(data), basis, size, degree, delay, feedthrough, structure)
    one_of("loss", loss, LOSSES)
    budget = None if time_budget is None else positive_number("time_budget", time_budget)
    contest = Contest(choices, whole_number("seed", seed), budget, progress, executor)
    with closing(contest.bar), one_blas_thread():
        measured = _canonical(Experiment.of(data))
        experiment, notes = measured, []
        try:
            if loss == "entropy":
                experiment = _cleaned(contest, measured, data)
            play(contest, experiment, _selected(experiment, data))
            polish = partial(
                _polished, candidate=winner(contest) if contest.allowed else None, experiment=experiment
            )
            (estimate,) = contest.run("fitting to all the data", 100, [polish], 1)
        except (Stopped, KeyboardInterrupt):
            if not contest.allowed:
                raise KeyboardInterrupt from None
            cause = (
                "The time budget ran out" if budget and not contest.interrupted.is_set() else "Interrupted"
            )
            notes.append(f"{cause}: this is the best model found until then.")
            estimate = winner(contest).estimate
        if loss == "entropy":
            part = measured.part(estimate.experiment.length, len(estimate.states))
            estimate = minimum_entropy(estimate.on(part), winner(contest).free)
        final = finished(estimate, experiment)
        if final.prior.noise.drift and len(final.states) == 1 and not final.system.feedback:
            final = _at_latest_level(final)
            notes.append(
                "The output's level drifts during the record; the model takes the level of its last quarter."
            )
        return Model.of(final, data, _findings(contest, estimate, data, loss, notes))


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
    for u, y, weight in experiment.runs:
        # A logger's or a simulation's first few samples are often start-up values that obey no model.
        kept = slice(min(len(y) // 40, 10), None)
        runs.append(Run(_rounded(u[kept]), _rounded(y[kept]), weight[kept]))
    runs.sort(key=lambda run: (-len(run.y), run.u[:1000].tolist(), np.nan_to_num(run.y[:1000]).tolist()))
    longest = sum(int(run.weight.sum()) for run in runs if len(run.y) >= FEWEST_SAMPLES // 2)
    if longest < FEWEST_SAMPLES:
        raise ValueError(
            f"Too few samples: identify needs at least {FEWEST_SAMPLES} outputs in unbroken records of "
            f"{FEWEST_SAMPLES // 2} or more, and the data has {longest}."
        )
    low, high = _rounded(np.array(experiment.output_range)).tolist()
    return replace(experiment, runs=tuple(runs), rest=_rounded(experiment.rest), output_range=(low, high))


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.rint(values * 2.0**24) / 2.0**24 + 0.0


def _selected(experiment: Experiment, data: Data) -> list[int]:
    """The inputs on which the output depends, by Rényi dependence."""
    if data.n_inputs == 1:
        return [0]
    from ..entropy import select_inputs

    part = data.with_records([(run.u, run.y) for run in experiment.part(5000).runs])
    try:
        return [data.input_index(name) for name in select_inputs(part).inputs]
    except ValueError:  # too few rows for so many lags: held-out error alone decides
        return []


def _cleaned(contest: Contest, experiment: Experiment, data: Data) -> Experiment:
    """The experiment without the samples that a first, quick model's minimum-entropy fit finds to be outliers."""
    structures = ("linear", "volterra", "wiener", "hammerstein")
    choices = Choices.of(data, None, None, None, contest.choices.delays, None, structures)
    share_of_budget = (contest.deadline - time.time()) / 3
    pilot, cleaned = (
        Contest(choices, contest.seed, share_of_budget, False, contest.executor),
        without_spikes(experiment),
    )
    contest.bar.set_description_str("finding outliers")
    with suppress(Stopped):
        play(pilot, cleaned, _selected(cleaned, data))
    if pilot.interrupted.is_set():
        raise KeyboardInterrupt
    best = winner(pilot)
    return without_outliers(experiment, minimum_entropy(best.estimate.on(experiment), best.free))


def _polished(trail: Trail, candidate: Candidate | None, experiment: Experiment) -> Estimate:
    if candidate is None:
        raise ValueError(
            "No model with the choices given could be fitted to so few samples. Reduce size or degree."
        )
    estimate = candidate.estimate
    affordable = int(estimate.experiment.length * _LAST_FIT_WORK / pass_cost(estimate))
    larger = experiment.part(max(affordable, estimate.experiment.length), 200)
    trail.checkpoint()
    if larger.length > estimate.experiment.length:
        estimate = refine(estimate.on(larger), ["states"], [3])
    return refine(estimate, candidate.free, [8, 12] if "states" in candidate.free else [0], 1e-4)


def _findings(contest: Contest, estimate: Estimate, data: Data, loss: str, notes: list[str]) -> Findings:
    scale, chosen = estimate.experiment.scaling.y_scale, winner(contest)

    def rmse(candidate: Candidate) -> float:
        return scale * math.sqrt(candidate.error)

    def best(name: str) -> float | None:
        own = [c for c in contest.candidates if structure_name(c.estimate.system) == name]
        return rmse(best_of([c for c in own if c.refitted is not None] or own)) if own else None

    # The finalists, and the two best others of each structure.
    shown: dict[tuple[str, str], Tried] = {}
    ranked = sorted(contest.candidates, key=lambda c: (c is not chosen, c.refitted is None, c.score))
    for candidate in ranked + sorted(contest.screened, key=lambda c: c.score):
        system, finalist = candidate.estimate.system, candidate.refitted is not None
        key = (
            structure_name(system),
            describe(system) + "; learned prior" * candidate.is_learned,
        )
        if key not in shown and (finalist or sum(name == key[0] for name, _ in shown) < 2):
            shown[key] = Tried(
                *key, round(candidate.parameters), rmse(candidate), finalist, candidate is chosen
            )
    used = {channel.source for channel in estimate.system.inputs}
    if structure_name(estimate.system) == "constant":
        notes.append("No candidate beats the mean of the output on held-out data, so the model is that mean.")
    elif rmse(chosen) >= (best("constant") or math.inf):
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
        scale * math.sqrt(np.nanmean(estimate.residuals() ** 2)),
        rmse(chosen),
        best("linear"),
        best("constant"),
        tuple(sorted(shown.values(), key=lambda tried: tried.held_out_rmse)),
        tuple(notes),
    )
