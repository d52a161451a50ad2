"""The order of the search: the linear model, an opening for each family, then more work on those that lead."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..estimation.experiment import Experiment
from ..estimation.refinement import refine
from ..model.summary import structure_name
from . import blocks, dense, feedback, moves
from .candidate import EXACT, Candidate, Move, Trail, best_of
from .contest import Contest, Task
from .inputs import find_leads, lead_in
from .scan import Leads

_SCREENING_SAMPLES, _CONFIRMING_SAMPLES = 5000, 24_000
_STILL_IN = math.log(2.5)  # a family whose opening is further behind the leader than this is dropped
_STILL_IN_AT_THE_END = math.log(1.5)


def play(contest: Contest, whole: Experiment, selected: Collection[int]) -> None:
    """Fill the contest with candidates, ending with the verified finalists."""
    screening = whole.part(max(_SCREENING_SAMPLES, min(60 * _memory(whole), _CONFIRMING_SAMPLES)))
    scanning = partial(find_leads, experiment=screening, selected=selected)
    (leads,) = contest.run("scanning poles and delays", 5, [scanning], 1)
    screening, whole = (replace(part, shortest_lead_in=lead_in(leads)) for part in (screening, whole))
    tasks: list[Task] = [partial(dense.mean_only, experiment=screening)]
    tasks += [
        partial(dense.linear, experiment=screening, leads=leads, kinds=kinds) for kinds in dense.LINEAR_STARTS
    ]
    mean, *linears = contest.run("linear models", 15, tasks, 1.5)
    if best_of(linears).error > EXACT or not contest.choices.wants("linear"):
        _open_families(contest, best_of(linears), leads)
    *leaders, linear = _leaders(contest, _STILL_IN_AT_THE_END, 5)
    if whole.length > 1.5 * screening.length:
        larger = whole.part(max(_CONFIRMING_SAMPLES, 2 * screening.length), 24)
        tasks = [partial(_confirmed, candidate=c, experiment=larger) for c in (*leaders[:3], linear)]
        tasks.append(partial(dense.mean_only, experiment=larger))
        *leaders, linear, mean = contest.run("confirming on more data", 88, tasks, 9.0, fresh=True)
    tasks = [
        partial(feedback.verify_selection if c.selected else Trail.verify, candidate=c, linear=linear)
        for c in (*leaders, linear, mean)
    ]
    contest.run("checking the finalists", 95, tasks, 1)


def _open_families(contest: Contest, linear: Candidate, leads: Sequence[Leads]) -> None:
    """Open every family and improve those that lead; then let the others start again from the best filters found."""
    wants = contest.choices.wants
    openings: list[tuple[Callable[..., Candidate | None], bool]] = [
        (partial(feedback.open_narx, on_basis=False), wants("narx")),
        (partial(feedback.open_narx, on_basis=True), wants("narx")),
        (feedback.open_small_narx, wants("narx")),
        (dense.open_volterra, wants("volterra", "wiener", "parallel wiener", "wiener-hammerstein")),
        (blocks.open_wiener, wants("wiener", "parallel wiener", "wiener-hammerstein")),
        (blocks.open_hammerstein, wants("hammerstein", "wiener-hammerstein")),
        (feedback.open_curve_in_loop, wants("narx")),
    ]
    tasks: list[Task] = [
        partial(opening, linear=linear, leads=leads) for opening, wanted in openings if wanted
    ]
    opened = _ranked(contest.run("trying each family", 30, tasks, 0.7))
    opened = _improve(contest, opened, linear, 50)
    feedforward = [c for c in opened if not c.estimate.system.feedback]
    tasks = [partial(blocks.simplified, candidate=c) for c in opened[:1] if c.estimate.system.feedback]
    if feedforward and (not wants("linear") or feedforward[0].error < 0.99 * linear.error):
        behind = feedforward[0].score - opened[0].score > 2 * _STILL_IN
        learns = wants("volterra") and not behind
        later = [
            (dense.open_learned_prior, learns),
            (blocks.open_wiener_hammerstein, wants("wiener-hammerstein")),
            (blocks.open_parallel_wiener, wants("parallel wiener") and not behind),
            (blocks.reopen_wiener, wants("wiener") and not behind),
        ]
        more = [partial(opening, linear=linear, others=feedforward) for opening, wanted in later if wanted]
        reopened = _improve(contest, _ranked(contest.run("trying more blocks", 62, more, 1.5)), linear, 72)
        best = best_of([*reopened, *feedforward])
        tasks.append(partial(blocks.simplified, candidate=best))
        if learns and best is not feedforward[0] and not best.is_learned:
            tasks.append(partial(dense.open_learned_prior, linear=linear, others=[best]))
    found = contest.run("simplifying", 75, tasks, 1.5)
    simpler = _ranked(c for result in found for c in (result if isinstance(result, list) else [result]))
    _improve(contest, simpler, linear, 78)


def _ranked(candidates: Iterable[Candidate | None]) -> list[Candidate]:
    return sorted(filter(None, candidates), key=lambda candidate: candidate.score)


def _improve(contest: Contest, ranked: list[Candidate], linear: Candidate, done: float) -> list[Candidate]:
    """Work on the candidates that could still win; the rest are passed through."""
    if not ranked:
        return []
    # Gaps are measured against the leader's gain over the linear model: an opening has made only part of its own.
    leader = best_of(contest.allowed or ranked).score
    reach = leader + max(_STILL_IN, 0.8 * (linear.score - leader))

    def could_win(candidate: Candidate) -> bool:
        if candidate.estimate.system.is_linear:
            return candidate.score < max(reach, linear.score + 0.1)
        return candidate.score < reach and candidate.error < 0.995 * linear.error

    hopeful = [
        c for c in ranked if not c.is_learned and (could_win(c) or not contest.choices.wants("linear"))
    ][:6]
    improved = contest.run(
        "improving the leaders", done, [partial(_improved, candidate=c) for c in hopeful], 1.5
    )
    return _ranked([*improved, *(c for c in ranked if c not in hopeful)])


def _leaders(contest: Contest, margin: float, most: int) -> list[Candidate]:
    """The best candidate of each leading kind, then the best linear one."""
    linear = best_of(c for c in contest.candidates if structure_name(c.estimate.system) == "linear")
    rival = linear.score + 0.05 if contest.choices.wants("linear") else math.inf
    kinds: dict[tuple, Candidate] = {}
    for candidate in _ranked(c for c in contest.allowed if c.score < rival):
        system = candidate.estimate.system
        kind = (
            structure_name(system),
            candidate.free,
            candidate.selected,
            system.feedback and (system.projection is None, system.poles.any()),
        )
        if kind[0] not in ("linear", "constant"):
            kinds.setdefault(kind, candidate)
    ranked = list(kinds.values())[:most]
    return [*(c for place, c in enumerate(ranked) if place < 4 or c.score < ranked[0].score + margin), linear]


def _moves(trail: Trail, candidate: Candidate) -> tuple[Move, ...]:
    system = candidate.estimate.system
    if system.feedback:
        return (*feedback.narx_moves(trail, candidate), moves.drop_input)
    if system.is_linear:
        return (*moves.FILTER_MOVES, moves.recolour)
    if structure_name(system) == "Volterra":
        return (*dense.volterra_moves(trail), moves.drop_input)
    return (*blocks.block_moves(trail, candidate), moves.drop_input)


def _improved(trail: Trail, candidate: Candidate) -> Candidate:
    return trail.improve(candidate, _moves(trail, candidate))


def _confirmed(trail: Trail, candidate: Candidate, experiment: Experiment) -> Candidate:
    """The candidate on more data, which may support a richer structure."""
    moved = trail.reassess(candidate, refine(candidate.estimate.on(experiment), ["states"], [3]))
    if moved.estimate.system.is_linear and trail.choices.structures != ("linear",):
        trail.allowance /= 4
    return trail.improve(moved, _moves(trail, moved)) if "states" in moved.free else moved


def _memory(experiment: Experiment) -> int:
    """The lag at which the output has lost half its correlation, to within a factor of two."""
    y, lag = np.nan_to_num(experiment.y[:200_000]), 1
    while 4 * lag < len(y) and y[lag:] @ y[:-lag] > 0.5 * (y @ y):
        lag *= 2
    return lag


def winner(contest: Contest) -> Candidate:
    """The best finalist or, if the search was cut short, the best candidate so far."""
    allowed = contest.allowed
    finalists = [c for c in allowed if c.refitted is not None]
    complete = any(c.estimate.system.is_constant and c.refitted is not None for c in contest.candidates)
    return best_of(finalists if complete and finalists else allowed)
