"""Which of several inputs to model, and a starting point for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import limits
from ..checks import Array
from ..data import Data
from ..entropy import select_inputs
from ..estimation.estimate import Estimate
from ..estimation.examination import correlations, period_of
from ..estimation.experiment import Experiment
from ..estimation.starts import bridged
from ..systems.channels import Bank, Channel
from ..systems.monomials import Monomials, Term, all_monomials
from ..systems.series import Series
from . import settings
from .candidate import Candidate, best_of
from .criterion import Criterion
from .fitter import Fitter
from .scan import Scan, scan
from .workers import Task


def scan_inputs(
    run: Callable[[Sequence[Task]], list[Any]],
    experiment: Experiment,
    long_delays: Sequence[int | None],
    selects: bool,
) -> list[Scan]:
    """Of the inputs that selection picks, and of any other that lowers an additive model's held-out error.

    `run` gives the results of tasks that may run side by side.
    """

    def scanning(source: int, target: Array) -> Task:
        return partial(
            _scanned, experiment=experiment, source=source, target=target, near=long_delays[source]
        )

    waiting = list(range(experiment.n_inputs))
    first = [scanning(source, experiment.y[:, 0]) for source in waiting]
    if len(waiting) == 1:
        return run(first)
    selected, *latest = (
        run([partial(_selected, experiment=experiment), *first]) if selects else [[], *run(first)]
    )
    scans: dict[int, Scan] = {}
    branches: list[tuple[Channel, int]] = []
    best = None
    while waiting:
        found = dict(zip(waiting, latest, strict=True))
        source = max(waiting, key=lambda s: found[s].explained + (s in selected))
        own = found[source]
        options = [(own.first_order, 1), (own.second_order, 1), (own.wiener, 2), (own.volterra, 2)]
        trials = run(
            [partial(_additive, experiment=experiment, branches=[*branches, own]) for own in options]
        )
        trial = best_of(trials)
        if best is not None and source not in selected and not trial.beats(best):
            break
        degrees = [degree for _, degree in [*branches, options[trials.index(trial)]]]
        branches = list(zip(trial.system.channels, degrees, strict=True))
        best, left, scans[source] = trial, -trial.estimate.residuals()[:, 0], own
        waiting.remove(source)
        # The least promising of many unselected inputs are not scanned again.
        waiting = sorted(waiting, key=lambda s: -found[s].explained - (s in selected))[
            : len(selected) + settings.RESCANNED_INPUTS
        ]
        latest = run([scanning(source, left) for source in waiting])
    assert best
    again = {}
    for index, (channel, _) in enumerate(branches[:-1]):
        # Now that the other inputs are accounted for, this one's delay and poles show more clearly.
        system = best.system
        own_terms = system.monomials.exponents[:, system.bank.outputs_of(index)].any(axis=1)
        others = replace(best.estimate, system=system.with_coefficients(system.coefficients * ~own_terms))
        again[channel.source] = scanning(channel.source, -others.residuals()[:, 0])
    scans |= zip(again, run(list(again.values())), strict=True)
    return [scans[source] for source in sorted(scans)]


def _scanned(fitter: Fitter, experiment: Experiment, source: int, target: Array, near: int | None) -> Scan:
    usual = scan(experiment, source, target, fitter.choices.delays[source])
    late = scan(experiment, source, target, near=near) if near else usual
    return late if 1 - late.explained < settings.LATE_GAIN * (1 - usual.explained) else usual


def long_delays(experiment: Experiment, fixed: Sequence[int | None]) -> list[int | None]:
    """For each input, about how long its delay is if that is past the scan's usual range.

    That is the lag at which the output's changes follow those of the input, or of its square, far beyond chance.
    """
    u, y, _ = experiment.records[0]
    usual, effect = min(len(y) // 5, settings.LONGEST_DELAY), np.diff(bridged(y[:, 0]))
    lags = min(
        int(settings.LONGEST_DELAY_SHARE * len(y)),
        period_of(u) or len(y),
        limits.MAX_DELAY - settings.DELAY_ROOM,
    )
    found: list[int | None] = []
    for column, delay in zip(u.T, fixed, strict=True):
        strength = np.max(
            [np.abs(correlations(np.diff(column**power), effect)[:lags]) for power in (1, 2)], axis=0
        )
        peak = int(strength.argmax())
        is_clear = strength[peak] > max(
            settings.BEYOND_CHANCE * np.median(strength), 1.5 * strength[: usual // 2 + 1].max()
        )
        found.append(peak if delay is None and is_clear and peak > usual // 2 else None)
    return found


def _selected(fitter: Fitter, experiment: Experiment) -> list[int]:
    """The inputs on which the output depends, by Rényi dependence."""
    data = Data.from_records([(u, y) for u, y, _ in experiment.part(settings.SCREENING_SAMPLES).records])
    try:
        return [data.input_index(name) for name in select_inputs(data).inputs]
    except ValueError:  # too few rows for so many lags: held-out error alone decides
        return []


def _additive(fitter: Fitter, experiment: Experiment, branches: list[tuple[Channel, int]]) -> Candidate:
    bank = Bank([channel for channel, _ in branches])
    terms: list[Term] = [()]
    for index, (channel, degree) in enumerate(branches):
        first = bank.outputs_of(index).start
        terms += [tuple(first + v for v in term) for term in all_monomials(channel.size, degree).terms[1:]]
    system = Series.of(bank.channels, Monomials(terms, len(bank.taps)))
    # These models only rank the inputs, so they do not compete. A delay is picked from many, which flatters it.
    aside = replace(fitter, candidates=[], deadline=np.inf)
    candidate = aside.assess(Estimate.at_rest(system, experiment), rounds=(6,))
    parameters = candidate.parameters + settings.CHOICE_PARAMETERS * len(branches)
    return replace(
        candidate,
        criterion=Criterion.of(candidate.estimate, candidate.held_out, parameters, fitter.cost(system)),
    )
