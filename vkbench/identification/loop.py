"""The one loop: at each stage the families offer starting points, and those that lead get more work."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..estimation.arrangement import distinct_part
from ..estimation.excerpts import correlation_lag
from ..estimation.experiment import Experiment
from ..estimation.refinement import refine
from ..systems.series import Series
from ..systems.system import Structure
from . import settings
from .candidate import Candidate, best_of, ranked, slowness
from .families import FAMILIES, family_of
from .families.linear import mean_only
from .family import Known, Stage
from .finalists import is_polynomial
from .fitter import Fitter
from .realisations import realise
from .runner import Runner
from .scan import Scan
from .workers import Line, Task


def screening_part(whole: Experiment, lead_in: int) -> Experiment:
    """The excerpt on which structures are ranked; all that would be confirmed on, if that is hardly more."""
    swings = settings.SAMPLES_A_SWING * correlation_lag(whole.y)
    samples = min(max(settings.SCREENING_SAMPLES, swings), settings.MOST_SCREENING_SAMPLES)
    larger = distinct_part(whole, settings.CONFIRMING_SAMPLES, lead_in)
    is_short = (
        larger.length <= settings.WORTH_CONFIRMING * samples
        and len(larger.records) <= settings.SCREENING_RECORDS
    )
    return larger if is_short else distinct_part(whole, samples, lead_in, settings.SCREENING_RECORDS)


def search(
    runner: Runner,
    whole: Experiment,
    scans: Sequence[Scan],
    found: list[Candidate],
    highest_order: int = settings.ORDERS[-1],
) -> list[Candidate]:
    """The leaders of each kind, with the best linear model and the mean. `found` receives every candidate."""
    lead_in = max(own.longest_delay for own in scans) + settings.DELAY_ROOM
    screening, is_joint = screening_part(whole, lead_in), whole.n_outputs > 1
    earlier = len(found)
    first: list[Task] = [
        partial(
            realise,
            experiment=screening,
            scanned=[own.earliest for own in scans],
            highest_order=highest_order,
        )
    ]
    realisations, *mean = runner.run(
        Stage.SCAN.value, first + [partial(mean_only, experiment=screening)] * (not is_joint), found
    )
    known = Known(screening, runner.choices, scans, realisations)
    families = [family for family in FAMILIES if family.shares_states or not is_joint]
    for stage in Stage:
        starts: list[Task] = [
            partial(start, known=known) for own in families for start in own.starting_points(stage, known)
        ]
        newest = _started_and_improved(runner, stage, starts, known, found)
        if known.baseline:
            known = replace(known, leaders=ranked([*known.leaders, *newest]))
        elif newest:
            known = replace(
                known, baseline=best_of([c for c in newest if isinstance(c.system, Series)] or newest)
            )
        if runner.choices.wants("linear") and any(
            c.system.is_linear and c.error <= settings.EXACT for c in newest
        ):
            break
    leaders = _leaders(runner, found[earlier:])
    larger = distinct_part(whole, settings.CONFIRMING_SAMPLES, lead_in)
    if larger.length > screening.length and leaders:
        best = min(c.score for c in leaders)
        close = [c for c in ranked(leaders) if c.score < best + settings.CONFIRMING_REACH][
            : settings.MOST_CONFIRMED
        ]
        tasks: list[Task] = [
            partial(_confirmed, candidate=c, experiment=larger)
            for c in sorted(close, key=slowness, reverse=True)
        ]
        confirmed = runner.run("confirming on more data", tasks, [], settings.CONFIRMING_WORK)
        found += confirmed
        leaders = [*confirmed, *(c for c in leaders if c not in close)]
    return [*leaders, *mean]


def _started_and_improved(
    runner: Runner, stage: Stage, starts: Sequence[Task], known: Known, found: list[Candidate]
) -> list[Candidate]:
    """Each starting point's candidate, improved if it could still win."""

    improving: dict[Candidate, Line] = {}

    def improve_only(hopeful: Sequence[Candidate]) -> None:
        for candidate in improving.keys() - hopeful:
            improving[candidate].cancel()
        for candidate in sorted((c for c in hopeful if c not in improving), key=slowness, reverse=True):
            improving[candidate] = runner.start(
                partial(_improved, candidate=candidate), found, settings.IMPROVING_WORK
            )

    starting = [runner.start(start, found, settings.START_WORK) for start in starts]
    # A free core need not wait for the slowest start. What it does counts only if that start leaves it hopeful.
    improve_only(_hopeful(runner, ranked(filter(None, runner.early_results(stage.value, starting))), known))
    started = ranked(filter(None, runner.results(stage.value, starting, found)))
    improve_only(hopeful := _hopeful(runner, started, known))
    improved = runner.results(stage.value, [improving[candidate] for candidate in hopeful], found)
    return [*improved, *(c for c in started if c not in hopeful)]


def _hopeful(runner: Runner, started: Sequence[Candidate], known: Known) -> list[Candidate]:
    """The starting points that could still win; of each family, only the best few."""
    if not started or not known.baseline:
        state_spaces = [c for c in started if not isinstance(c.system, Series)]
        return [c for c in started if c not in state_spaces[1:]]
    linear, allowed = known.linear, [c for c in (*started, *known.leaders) if runner.choices.allows(c.system)]
    # Gaps are measured against the leader's gain over the linear model: a start has made only part of its own.
    leader = min(c.score for c in allowed or started)
    reach = leader + max(settings.REACH, settings.UNMADE_GAIN * (linear.score - leader))

    def could_win(candidate: Candidate) -> bool:
        if not runner.choices.wants("linear"):
            return True
        if candidate.system.is_linear:
            return candidate.score < max(reach, linear.score + settings.LINEAR_REACH)
        return candidate.score < reach and candidate.error < settings.NONLINEAR_GAIN * linear.error

    hopeful: list[Candidate] = []
    for candidate in (c for c in started if not c.is_learned and could_win(c)):
        family = family_of(candidate.system)
        if sum(family_of(c.system) is family for c in hopeful) < family.most_improved:
            hopeful.append(candidate)
    return hopeful[: settings.MOST_IMPROVED]


def _leaders(runner: Runner, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best of each kind, of the best few kinds; and of each kind of linear model, which are the baseline."""
    fitted = ranked(c for c in candidates if c.system.structure is not Structure.CONSTANT)
    allowed = _best_of_each_kind([c for c in fitted if runner.choices.allows(c.system)])
    errors = {
        c: c.held_out.log + math.log(settings.POLYNOMIAL_RISK) * is_polynomial(c.system) for c in allowed
    }
    reach = min(errors.values(), default=0.0) + 2 * math.log(settings.FINALIST_REACH)
    allowed = sorted((c for c in allowed if errors[c] < reach), key=errors.__getitem__)
    linear = [
        c for c in fitted if c.system.structure is Structure.LINEAR and c.estimate.experiment.n_outputs == 1
    ]
    return list(dict.fromkeys([*allowed[: settings.FINALISTS], *_best_of_each_kind(linear)[:2]]))


def _best_of_each_kind(ordered: Sequence[Candidate]) -> list[Candidate]:
    kinds: dict[tuple, Candidate] = {}
    for candidate in ordered:
        family = family_of(candidate.system)
        kinds.setdefault((family.name, family.kind(candidate)), candidate)
    return list(kinds.values())


def _improved(fitter: Fitter, candidate: Candidate) -> Candidate:
    return fitter.improve(candidate, family_of(candidate.system).neighbours(fitter, candidate))


def _confirmed(fitter: Fitter, candidate: Candidate, experiment: Experiment) -> Candidate:
    """The candidate on more data, which may support a richer structure."""
    moved = fitter.reassess(
        candidate, refine(candidate.estimate.on(experiment), ["states"], settings.STATE_ROUNDS)
    )
    fitter.allowance *= family_of(moved.system).confirming_share
    return moved if moved.is_learned else _improved(fitter, moved)
