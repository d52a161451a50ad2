"""What the search's models leave unexplained in an output: jumps, drift, spikes and a frozen sensor.

A few candidates are fitted again beside the disturbance model, and the likeliest says what the disturbance is. That is
taken off only if it is most of what the candidate leaves.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from ..estimation.disturbance import Disturbance
from ..estimation.disturbed_fit import DisturbedFit, carried_over
from ..estimation.experiment import Experiment, Folding, scaled_records
from ..estimation.heavy_tails import HeavyTails
from ..estimation.noise import WILD, Noise, mean_square
from ..systems.series import Series
from . import settings
from .candidate import Candidate, best_of
from .finalists import affordable_samples
from .fitter import Fitter

Runs = Sequence[tuple[int, int]]


class Errors(NamedTuple):
    """The mean squares that the best candidate leaves without a disturbance."""

    training: float
    held_out: float


def witnesses(found: Sequence[Candidate]) -> list[Candidate]:
    """The best of a search's candidates, and then two series that have no loop with which to imitate a level."""

    def one_step_score(candidate: Candidate) -> float:
        """A level hardly counts in it."""
        noise = candidate.estimate.prior.noise
        return math.log(noise.variance * noise.innovation_share) + candidate.score - candidate.held_out.log

    found = [c for c in found if not c.is_learned]
    longest = max(c.estimate.experiment.length for c in found)
    best = best_of(c for c in found if c.estimate.experiment.length == longest)
    series = [c for c in found if isinstance(c.system, Series) and not c.system.has_loop and c.parameters > 1]
    series.sort(key=one_step_score)
    return [best, *dict.fromkeys([*series[:1], *[c for c in series if c.system.is_linear][:1]])]


def unexplained(fitter: Fitter, data: Data, witnesses: Sequence[Candidate]) -> Disturbance:
    """Of the one output of `data`."""
    y, known = as_columns(data.y)[:, 0], witnesses[0].estimate.experiment
    rows = np.flatnonzero(np.concatenate([np.full(len(r.y), not np.isnan(r.y).all()) for r in data.records]))
    measured = replace(known, records=scaled_records(data, known.scaling), folding=Folding.TIMES)
    found, scale = (
        _scaled_disturbance(measured, _frozen_runs(y[rows]), witnesses),
        known.scaling.y_scale.item(),
    )
    return Disturbance(
        len(y),
        tuple(scale * value for value in found.drift),
        tuple((int(rows[row]), scale * size) for row, size in found.jumps),
        tuple(rows[list(found.spikes)].tolist()),
        tuple((int(rows[start]), int(rows[stop - 1]) + 1) for start, stop in found.frozen),
    )


def spikes_in(residuals: Array, data: Data) -> Disturbance:
    """The spikes alone, in a model's scaled residuals on `data`."""
    opening = np.concatenate([np.arange(len(record.y)) == 0 for record in data.records])
    tails = HeavyTails.of(residuals.clip(-WILD, WILD), opening)
    return _material(tails, Errors(mean_square(residuals), 0.0)).without_level()


def _scaled_disturbance(measured: Experiment, runs: Runs, witnesses: Sequence[Candidate]) -> Disturbance:
    best, whole = witnesses[0], measured
    if len(wild := _wild_before_delay(measured, best.system.delay)):
        return Disturbance(measured.length, spikes=tuple(wild.tolist()))
    if runs:
        whole = measured.with_output(
            Disturbance(measured.length, frozen=tuple(runs)).taken_off(measured.y[:, 0])
        )
    samples = min(affordable_samples(best.estimate, settings.EXPLAINING_WORK), settings.SCREENING_SAMPLES)
    part = whole.part(samples, settings.SCREENING_RECORDS)
    fit = DisturbedFit.of(carried_over(best.estimate, part), best.free, best.parameters)
    errors = Errors(fit.estimate.error(), best.error)
    fit = _likeliest(fit, witnesses[1:], errors)
    if part is not whole:
        everywhere = carried_over(fit.estimate, whole)
        is_worse = everywhere.error() > 2 * fit.estimate.error()
        if not (is_worse or runs or _material(fit.tails, errors)):
            return Disturbance(whole.length)
        fit = DisturbedFit.of(everywhere, fit.free, fit.parameters, fit.tails.degree)
    return _material(fit.tails, errors, runs, -fit.estimate.residuals(measured)[:, 0])


def _wild_before_delay(experiment: Experiment, delay: int) -> np.ndarray:
    """No model answers for a record's first rows, so they are only held against the range of the others."""
    y, is_early = experiment.y[:, 0], experiment.ages < delay
    low, high = np.fmin.reduce(y[~is_early]), np.fmax.reduce(y[~is_early])
    return np.flatnonzero(np.abs(y - y.clip(low, high)) > settings.MATERIAL * (high - low))


def _likeliest(chosen: DisturbedFit, rivals: Sequence[Candidate], errors: Errors) -> DisturbedFit:
    experiment = chosen.estimate.experiment
    if chosen.tails.wide.any() or _material(chosen.tails, errors):
        chosen = chosen.converged()
    # A slow mode and its initial state can draw any smooth drift, so it must earn its place against a trend.
    bar = chosen.criterion + settings.SLOW_MODE_EARNS * experiment.samples
    for rival in rivals:
        fit = DisturbedFit.settling(rival.estimate.on(experiment), rival.free, rival.parameters)
        if fit.criterion < bar + settings.EXPLAINING_REACH * experiment.samples:
            fit = fit.converged()
            if fit.criterion < bar and _material(fit.tails, errors):
                chosen, bar = fit, fit.criterion
    return chosen


def _frozen_runs(y: Array) -> Runs:
    """Runs of one value that are too long for how often this sensor repeats itself. An extreme is a saturation."""
    edges = np.flatnonzero(np.diff(y, prepend=np.nan, append=np.nan) != 0)
    starts, repeats = edges[:-1], np.diff(edges) - 1
    rates = (repeats.sum() - repeats + 1) / (np.count_nonzero(~np.isnan(y)) - repeats + 1)
    is_inside = (y[starts] > np.nanmin(y)) & (y[starts] < np.nanmax(y))
    is_long = repeats * np.log(rates) < -3 * math.log(len(y))
    return [(int(edges[k]) + 1, int(edges[k + 1])) for k in np.flatnonzero(is_inside & is_long)]


def _material(
    tails: HeavyTails, errors: Errors, runs: Runs = (), residuals: Array | None = None
) -> Disturbance:
    """What is worth taking off. The `residuals` are those of `tails`, and also of the `runs` that it has not seen."""
    residuals = tails.residuals if residuals is None else residuals
    steps, count = tails.steps, len(residuals)
    wander = np.cumsum(np.where(np.isin(np.arange(count), tails.jumps), 0.0, steps))
    drift = wander[np.linspace(0, count - 1, settings.DRIFT_KNOTS).round().astype(int)]
    jumps = tuple((int(row), float(steps[row])) for row in tails.jumps)
    level = Disturbance(count, tuple((drift - drift[-1]).tolist()), jumps)
    gaps = Disturbance(count, spikes=tuple(tails.spikes.tolist()), frozen=tuple(runs))
    levelled = level.taken_off(residuals)
    levelled = levelled - np.nanmean(gaps.taken_off(levelled))
    noise = Noise.of(gaps.taken_off(levelled))
    rest = noise.variance + settings.EXACT
    frozen = tuple(run for run in runs if mean_square(levelled[slice(*run)]) > settings.MATERIAL**2 * rest)
    # Where the best model has imitated the disturbance, the rival can only do as well, and must leave mere noise.
    is_noise = noise.correlation < settings.WHITE and rest < settings.AS_GOOD * errors.held_out
    if is_noise or settings.MATERIAL * rest < errors.training:
        if np.sum(levelled[tails.spikes] ** 2) > rest * tails.samples:
            return replace(gaps, frozen=frozen)  # they may have hidden the plant, so they go first
        # The scaled output has a spread of 1, so a larger level only cancels a wrong model.
        if settings.MATERIAL * rest < level.spread**2 < 1 and len(jumps) <= settings.MOST_JUMPS:
            if np.var(drift) <= rest / 2:
                level = _only_jumps(tails.jumps, gaps.taken_off(residuals))
            return replace(level, frozen=frozen)
    # A jump can spoil the search, so that every witness is poor and bends to it until it looks like a shock.
    # So a large one of either is proposed, and the next search decides.
    sudden = sorted([*jumps, *tails.shocks])
    large = Disturbance(
        count, jumps=tuple(own for own in sudden if own[1] ** 2 > settings.MATERIAL**2 * rest)
    )
    if large.spread**2 > rest and len(sudden) <= settings.MOST_JUMPS:
        return replace(large, frozen=frozen)
    return Disturbance(count, frozen=frozen)


def _only_jumps(rows: np.ndarray, residuals: Array) -> Disturbance:
    """Without a drift the whole of each stretch tells its level, and no error is left for a slow mode to fit."""
    known = ~np.isnan(residuals)
    after = np.arange(len(residuals))[known, None] >= np.append(rows, 0)
    sizes = np.linalg.lstsq(after.astype(float), residuals[known])[0][:-1]
    return Disturbance(len(residuals), jumps=tuple(zip(rows.tolist(), sizes.tolist(), strict=True)))
