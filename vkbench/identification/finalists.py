"""The leaders of the search, judged as the user will run them; and the committee that they make."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import FOLDS, Experiment, Folding
from ..estimation.extrapolation import LAW_MARGIN
from ..estimation.finishing import Part, finished
from ..estimation.noise import Noise, mean_square
from ..estimation.output_error import iteration_work
from ..estimation.refinement import refine
from ..estimation.robust import minimum_entropy
from ..estimation.validation import validated
from ..systems.ensemble import blended
from ..systems.steady import held_back, linearised
from ..systems.system import Structure
from . import settings
from .candidate import Candidate
from .criterion import Criterion, Error
from .families import cost
from .fitter import Fitter


@dataclass(frozen=True, eq=False)
class Finalist:
    """A candidate, finished. It predicts the data's output `columns`, and has held-out `residuals` once validated."""

    candidate: Candidate
    columns: tuple[int, ...]
    part: Part
    samples: int  # of its last fit
    residuals: Array | None = None
    answers: Array | None = None  # to the probe input
    runs_away: bool = False  # on that input, into its guard
    imitates_integrator: bool = False

    def own(self, column: int) -> Array:
        assert self.residuals is not None
        return self.residuals[:, self.columns.index(column)]

    def error(self, column: int) -> float:
        """The held-out mean square, and more if it runs away: held-out blocks are too like the rest to show that."""
        return (mean_square(self.own(column)) + settings.EXACT) * (
            settings.RUNAWAY_FACTOR if self.runs_away else 1
        )

    def criterion(self, column: int) -> Criterion:
        """The search's, which is steadier than the held-out error. A part for several outputs shares its price."""
        searched, outputs = self.candidate.criterion, len(self.columns)
        held_out = Error.of(self.own(column)[:, None]).log
        return Criterion(
            max(searched.log_error, held_out - settings.FLATTERY) if outputs == 1 else held_out,
            searched.risk + settings.STRUCTURE_PRICE * self.cost,
            searched.price * outputs,
            searched.parameters / outputs,
        )

    @property
    def cost(self) -> float:
        return cost(self.part.system)


def finalised(
    fitter: Fitter,
    candidate: Candidate,
    columns: tuple[int, ...],
    whole: Experiment,
    measured: Experiment | None,
    work: float | None,
    drifts: Array,
) -> Finalist:
    """Fitted a last time, to as much of `whole` as `work` allows, and by minimum entropy to `measured` if given.

    With no `work` it is only finished.
    """
    estimate = candidate.estimate
    if work is not None:
        length, lead = estimate.experiment.length, estimate.experiment.shortest_lead_in
        larger = (
            replace(whole, shortest_lead_in=lead).part(
                affordable_samples(estimate, work), settings.LAST_FIT_RECORDS
            )
            if work
            else estimate.experiment
        )
        if larger.length > length:
            estimate = refine(estimate.on(larger), ["states"], settings.STATE_ROUNDS)
        rounds = (
            [0]
            if "states" not in candidate.free
            else fitter.affordable(
                estimate, settings.LAST_ROUNDS, settings.LAST_FIT_TOTAL if work else settings.FINISHING_WORK
            )
        )
        estimate = refine(estimate, candidate.free, rounds, settings.LAST_TOLERANCE)
    if measured:
        with_outliers = measured.part(estimate.experiment.length, len(estimate.states))
        estimate = minimum_entropy(estimate.on(with_outliers), candidate.free)
    part = finished(estimate, whole, candidate.free)
    if part.drifts and len(estimate.states) == len(columns) == 1:  # new data is nearest to the record's end
        residuals = estimate.residuals()[:, 0]
        latest = np.array_split(residuals[~np.isnan(residuals)], FOLDS)[-1].mean()
        part = replace(part, system=part.system.shifted(-latest))
    return Finalist(candidate, columns, part.drifting(drifts), estimate.experiment.length)


def affordable_samples(estimate: Estimate, work: float) -> int:
    """On how many one iteration takes so much work."""
    return int(estimate.experiment.length * work / iteration_work(estimate))


def judged(fitter: Fitter, finalist: Finalist, experiment: Experiment, window: int, robust: bool) -> Finalist:
    part = finalist.part
    trace = part.system.trace(_probe(experiment), part.rest_state)
    return replace(
        finalist,
        residuals=validated(part, experiment, window, robust),
        answers=np.nan_to_num(trace[:, part.system.form.outputs]),
        imitates_integrator=_has_unsettled_mode(finalist.candidate.estimate),
        runs_away=held_back(part.system.form, trace).mean() > settings.RUNAWAY_SHARE,
    )


def _has_unsettled_mode(estimate: Estimate) -> bool:
    """Whether, with no exact integrator, it typically has a real mode that outlasts the record."""
    system, (record, *_) = estimate.system, estimate.experiment.records
    if len(system.integrator_states):
        return False
    if not system.has_loop:
        return bool(estimate.slow_poles(settings.UNSETTLED_POLE))
    trace, gaps = system.trace(record.u, estimate.states[0], system.delay), []
    for t in np.linspace(0, len(trace) - 1, settings.TESTED_STRETCHES).astype(int):
        u = record.u[system.delay + t]
        state = np.append(trace[t, system.form.states], system.delay_lines(u))
        poles = linearised(system.form, u, state)[0].poles if np.isfinite(state).all() else np.empty(0)
        gaps.append(np.abs(1 - poles).min(initial=1.0))
    return bool(np.median(gaps) < settings.UNSETTLED_POLE * estimate.experiment.drift_rate)


def committee(finalists: Sequence[Finalist], column: int, single: bool) -> list[tuple[float, Finalist]]:
    """The members for one output with their weights, the leader first; only the leader if that is plainly right."""
    finalists = _without_imitations(finalists, column)
    leader = _leader(finalists, column)
    least = min(own.error(column) for own in finalists)
    rivals = [
        own for own in sorted(finalists, key=lambda own: own.error(column))
        if own is not leader and own.error(column) < settings.MEMBER_REACH**2 * least
        and own.part.system.structure is not Structure.CONSTANT
    ]  # fmt: skip
    members = [leader, *rivals[: settings.MOST_MEMBERS - 1]]
    weights = np.array([1.0, *(least / own.error(column) for own in members[1:])]) ** 2
    weights *= [settings.LAW_WEIGHT if own.part.margin >= LAW_MARGIN else 1.0 for own in members]
    weights[0] = weights.max()
    if leader.candidate.estimate.experiment.folding is Folding.SAMPLES:
        # The held-out errors cannot weigh these, so the leader answers, and the rest only dissent.
        weights[1:] *= settings.DISSENT / max(weights[1:].sum(), 1.0)
    weights /= weights.sum()
    if (
        single
        or leader.part.system.structure is Structure.CONSTANT
        or _is_plainly_right(members, weights.tolist(), column)
    ):
        return [(1.0, leader)]
    return list(zip(weights.tolist(), members, strict=True))


def _without_imitations(finalists: Sequence[Finalist], column: int) -> Sequence[Finalist]:
    """An imitation of an integrator holds only along the path that it was fitted to, which held-out blocks share."""
    others = [own for own in finalists if not own.imitates_integrator]
    exact = min(
        (own.error(column) for own in others if len(own.part.system.integrator_states)), default=math.inf
    )
    is_best_of_others = all(exact <= own.error(column) for own in others)
    reach = settings.IMITATION_REACH if is_best_of_others else settings.MEMBER_REACH
    return others if exact < reach**2 * min(own.error(column) for own in finalists) else finalists


def _leader(finalists: Sequence[Finalist], column: int) -> Finalist:
    """Of those whose held-out error is not clearly above the least, the best by the criterion."""
    best = min(finalists, key=lambda own: own.error(column))
    is_by_samples = best.candidate.estimate.experiment.folding is Folding.SAMPLES
    if best.part.margin >= LAW_MARGIN and not is_by_samples:
        # It also predicted the largest amplitudes from the others, which a nonlinear rival must match.
        finalists = [own for own in finalists if own.part.margin >= LAW_MARGIN or own.part.system.is_linear]
    close = [
        own
        for own in finalists
        if own.error(column) <= settings.LEADER_REACH**2 * best.error(column)
        and not _is_clearly_worse(own.own(column), best.own(column))
    ]
    if is_by_samples:
        # Many structures pass through a few steps or ramps, and only the simplest says anything beyond them.
        close = [own for own in close if own.cost == min(other.cost for other in close)]
    leader, *others = sorted(close, key=lambda own: own.criterion(column).value)
    for other in others:
        leader = other if other.criterion(column).lead_over(leader.criterion(column)) > 0 else leader
    # One block that alone reaches the end of a curve can spoil the held-out error of the right structure.
    simpler = [
        own
        for own in finalists
        if own.cost < leader.cost
        and own.columns == leader.columns
        and own.error(column) < settings.MEMBER_REACH**2 * best.error(column)
        and own.candidate.criterion.lead_over(leader.candidate.criterion) > 0
    ]
    return min(simpler, key=lambda own: own.candidate.criterion.value, default=leader)


def _is_clearly_worse(residuals: Array, best: Array) -> bool:
    """By a paired test on the squared errors of long stretches, which are nearly independent."""
    known = ~np.isnan(residuals + best)
    if known.sum() < settings.TESTED_STRETCHES:
        return False
    own, other = (
        np.array([part.mean() for part in np.array_split(r[known] ** 2, settings.TESTED_STRETCHES)])
        + settings.EXACT
        for r in (residuals, best)
    )
    gaps = np.log(own / other)
    return gaps.mean() > settings.CLEARLY * gaps.std() / math.sqrt(len(gaps)) + settings.SAME_ERROR


def _is_plainly_right(members: Sequence[Finalist], weights: list[float], column: int) -> bool:
    """Whether the committee would neither do better than its leader nor answer a new input differently."""
    leader, error = members[0], members[0].error(column)
    together = mean_square(blended(np.column_stack([own.own(column) for own in members]), weights))
    answers = np.column_stack(
        [own.answers[:, own.columns.index(column)] for own in members if own.answers is not None]
    )
    difference = mean_square(blended(answers, weights) - answers[:, 0])
    is_white = Noise.of(leader.own(column)).innovation_share > settings.WHITE
    alike = settings.ALIKE_IF_WHITE if is_white else settings.ALIKE
    return error < settings.NEARLY_EXACT or (
        error < settings.COMMITTEE_GAIN * together and difference < alike**2 * error
    )


def _probe(experiment: Experiment) -> Array:
    """The training input backwards, and at half and at twice its speed: new, but of the same amplitudes."""
    u = experiment.u.T[: settings.SCREENING_SAMPLES]
    return np.vstack([u[::-1], u[: len(u) // 2].repeat(2, axis=0), u[::2]])
