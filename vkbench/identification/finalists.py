"""The leaders of the search, judged as the user will run them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import FOLDS, Experiment
from ..estimation.extrapolation import has_products
from ..estimation.finishing import Part, finished
from ..estimation.noise import mean_square
from ..estimation.output_error import iteration_work
from ..estimation.refinement import refine
from ..estimation.robust import minimum_entropy
from ..estimation.validation import validated
from ..systems.steady import held_back, linearised
from ..systems.system import Structure, System
from . import settings
from .candidate import Candidate
from .criterion import Error
from .fitter import Fitter

_POLYNOMIALS = Structure.NARX, Structure.VOLTERRA, Structure.PARALLEL_WIENER


@dataclass(frozen=True, eq=False)
class Finalist:
    """A candidate, finished. It predicts the data's output `columns`, and has held-out `residuals` once validated."""

    candidate: Candidate
    columns: tuple[int, ...]
    part: Part
    samples: int  # of its last fit
    residuals: Array | None = None
    answers: Array | None = None  # to the probe input
    risk: float = 1.0  # a factor on the squared error, for what held-out blocks cannot show

    def residuals_of(self, column: int) -> Array:
        assert self.residuals is not None
        return self.residuals[:, self.columns.index(column)]

    def answers_of(self, column: int) -> Array:
        assert self.answers is not None
        return self.answers[:, self.columns.index(column)]

    def error(self, column: int) -> float:
        """The held-out mean square."""
        return mean_square(self.residuals_of(column)) + settings.EXACT

    def held_out(self, column: int) -> Error:
        return Error.of(self.residuals_of(column)[:, None])

    def criterion(self, column: int) -> float:
        """The search's, with the validated error. Among equals the structure's cost counts twice."""
        searched = self.candidate.criterion
        log_error = math.log(max(self.error(column), settings.NEARLY_EXACT))
        return searched._replace(log_error=log_error, risk=2 * searched.risk + math.log(self.risk)).value


def finalised(
    fitter: Fitter,
    candidate: Candidate,
    columns: tuple[int, ...],
    whole: Experiment,
    robust: bool,
    work: float | None,
    drifts: Array,
) -> Finalist:
    """Fitted a last time, to as much of `whole` as `work` allows, and by minimum entropy if `robust`.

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
    if robust:
        estimate = minimum_entropy(estimate, candidate.free)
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
    runs_away = held_back(part.system.form, trace).mean() > settings.RUNAWAY_SHARE
    return replace(
        finalist,
        residuals=validated(part, experiment, window, robust),
        answers=np.nan_to_num(trace[:, part.system.form.outputs]),
        risk=settings.RUNAWAY_RISK ** (int(runs_away) + _imitates_integrator(finalist.candidate.estimate))
        * settings.POLYNOMIAL_RISK ** is_polynomial(part.system),
    )


def is_polynomial(system: System) -> bool:
    """In several signals. Unlike a curve or a saturating unit, that grows wild where they combine in a new way."""
    return has_products(system) and system.structure in _POLYNOMIALS


def _imitates_integrator(estimate: Estimate) -> bool:
    """Whether, with no exact integrator, it typically has a real mode that outlasts the record."""
    system, (record, *_) = estimate.system, estimate.experiment.records
    if len(system.integrator_states):
        return False
    if not system.has_loop:
        return bool(estimate.slow_poles(settings.UNSETTLED_POLE))
    trace, gaps = system.trace(record.u, estimate.states[0], system.delay), []
    for t in np.linspace(0, len(trace) - 1, settings.LINEARISATIONS).astype(int):
        u = record.u[system.delay + t]
        state = np.append(trace[t, system.form.states], system.delay_lines(u))
        poles = linearised(system.form, u, state)[0].poles if np.isfinite(state).all() else np.empty(0)
        gaps.append(np.abs(1 - poles).min(initial=1.0))
    return bool(np.median(gaps) < settings.UNSETTLED_POLE * estimate.experiment.drift_rate)


def _probe(experiment: Experiment) -> Array:
    """The training input backwards, and at half and at twice its speed: new, but of the same amplitudes."""
    u = experiment.u.T[: settings.SCREENING_SAMPLES]
    return np.vstack([u[::-1], u[: len(u) // 2].repeat(2, axis=0), u[::2]])
