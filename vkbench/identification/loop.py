"""The one loop: at each stage the families offer starting points, and those that lead get more work."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ..estimation.excerpts import correlation_lag
from ..estimation.experiment import Experiment
from ..estimation.extrapolation import limited, runaway, trusted_margin
from ..estimation.refinement import refine
from ..systems.series import Series
from ..systems.system import Structure
from . import settings
from .candidate import Candidate, best_of, ranked
from .criterion import Error, verified
from .families import FAMILIES, family_of
from .families.linear import mean_only
from .family import Known, Stage
from .fitter import Fitter
from .inputs import lead_in, scan_inputs
from .runner import Runner, Task


def search(runner: Runner, whole: Experiment, selected: Collection[int]) -> None:
    """Fill the runner with candidates, ending with the verified finalists."""
    swings = settings.SAMPLES_A_SWING * correlation_lag(whole.y)
    screening = whole.part(max(settings.SCREENING_SAMPLES, min(swings, settings.CONFIRMING_SAMPLES)))
    (scans,) = runner.run(
        "scanning poles and delays", [partial(scan_inputs, experiment=screening, selected=selected)]
    )
    screening, whole = (replace(part, shortest_lead_in=lead_in(scans)) for part in (screening, whole))
    (mean,) = runner.run(Stage.SCAN.value, [partial(mean_only, experiment=screening)])
    known = Known(screening, runner.choices, scans)
    for stage in Stage:
        starts = [
            partial(start, known=known)
            for family in FAMILIES
            for start in family.starting_points(stage, known)
        ]
        started = ranked(filter(None, runner.run(stage.value, starts, settings.START_WORK)))
        hopeful = _hopeful(runner, started, known.baseline)
        improved = runner.run(
            stage.value, [partial(_improved, candidate=c) for c in hopeful], settings.IMPROVING_WORK
        )
        newest = [*improved, *(c for c in started if c not in hopeful)]
        if known.baseline:
            known = replace(known, leaders=ranked([*known.leaders, *newest]), newest=newest)
        else:
            known = replace(known, baseline=best_of(newest))
        if known.linear.error <= settings.EXACT and runner.choices.wants("linear"):
            break
    *leaders, linear = _finalists(runner)
    if whole.length > settings.WORTH_CONFIRMING * screening.length:
        larger = whole.part(
            max(settings.CONFIRMING_SAMPLES, 2 * screening.length), settings.CONFIRMING_RECORDS
        )
        moved = (*leaders[: settings.MOST_CONFIRMED], linear)
        tasks: list[Task] = [partial(_confirmed, candidate=c, experiment=larger) for c in moved]
        tasks.append(partial(mean_only, experiment=larger))
        *leaders, linear, mean = runner.run(
            "confirming on more data", tasks, settings.CONFIRMING_WORK, fresh=True
        )
    runner.run(
        "checking the finalists",
        [partial(_verified, candidate=c, linear=linear) for c in (*leaders, linear, mean)],
    )


def _hopeful(runner: Runner, started: Sequence[Candidate], linear: Candidate | None) -> list[Candidate]:
    """The starting points that could still win."""
    if not started or not linear:
        return list(started)
    # Gaps are measured against the leader's gain over the linear model: a start has made only part of its own.
    leader = best_of(runner.allowed or started).score
    reach = leader + max(settings.REACH, settings.UNMADE_GAIN * (linear.score - leader))

    def could_win(candidate: Candidate) -> bool:
        if candidate.system.is_linear:
            return candidate.score < max(reach, linear.score + settings.LINEAR_REACH)
        return candidate.score < reach and candidate.error < settings.NONLINEAR_GAIN * linear.error

    hopeful = [
        c for c in started if not c.is_learned and (could_win(c) or not runner.choices.wants("linear"))
    ]
    return hopeful[: settings.MOST_IMPROVED]


def _finalists(runner: Runner) -> list[Candidate]:
    """The best candidate of each leading kind, then the best linear one."""
    linear = best_of(c for c in runner.candidates if c.system.structure is Structure.LINEAR)
    rival = linear.score + settings.FINALIST_REACH if runner.choices.wants("linear") else math.inf
    kinds: dict[tuple, Candidate] = {}
    for candidate in ranked(c for c in runner.allowed if c.score < rival):
        system = candidate.system
        loop = (
            isinstance(system, Series) and system.has_loop and (system.projection is None, system.poles.any())
        )
        if system.structure not in (Structure.LINEAR, Structure.CONSTANT):
            kinds.setdefault(
                (system.structure, frozenset(candidate.free), candidate.selected, loop), candidate
            )
    return [*list(kinds.values())[: settings.MOST_FINALISTS], linear]


def _improved(fitter: Fitter, candidate: Candidate) -> Candidate:
    return fitter.improve(candidate, family_of(candidate.system).neighbours(fitter, candidate))


def _confirmed(fitter: Fitter, candidate: Candidate, experiment: Experiment) -> Candidate:
    """The candidate on more data, which may support a richer structure."""
    moved = fitter.reassess(
        candidate, refine(candidate.estimate.on(experiment), ["states"], settings.STATE_ROUNDS)
    )
    if moved.system.is_linear and fitter.choices.names != ("linear",):
        fitter.allowance *= settings.LINEAR_CONFIRMING_SHARE
    return moved if moved.is_learned else _improved(fitter, moved)


def _verified(fitter: Fitter, candidate: Candidate, linear: Candidate) -> None:
    """Fit again without each block in turn and run freely through it; and see whether a loop runs away."""
    fitter.checkpoint()
    error = Error.of(family_of(candidate.system).refitted_residuals(fitter, candidate))
    lost = runaway(limited(candidate.estimate, trusted_margin(candidate.estimate)), linear.system)
    criterion = verified(candidate.criterion, error, lost, candidate.selected)
    fitter.candidates.append(replace(candidate, held_out=error, criterion=criterion, is_finalist=True))


def winner(runner: Runner) -> Candidate:
    """The best finalist or, if the search was cut short, the best candidate so far."""
    finalists = [c for c in runner.allowed if c.is_finalist]
    complete = any(c.system.structure is Structure.CONSTANT and c.is_finalist for c in runner.candidates)
    return best_of(finalists if complete and finalists else runner.allowed)
