"""Which of several inputs to model, and a starting point for each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .. import limits
from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..data import Data
from ..entropy import select_inputs
from ..estimation.examination import correlations, period_of
from ..estimation.experiment import LEAD_IN, Experiment
from ..estimation.noise import Noise
from ..estimation.starts import bridged, filtered
from ..systems.channels import Channel
from ..systems.monomials import all_monomials
from . import settings
from .criterion import parameter_price
from .fitter import Fitter
from .scan import Scan, scan
from .workers import Task

_RIDGE = 1e-6  # an input's branches overlap


def scan_inputs(
    run: Callable[[Sequence[Task]], list[Any]],
    experiment: Experiment,
    long_delays: Sequence[int | None],
    selects: bool,
) -> list[Scan]:
    """Of the inputs that earn their place in an additive model, or that selection picks. `run` runs tasks.

    An input's delay and poles show clearly only once the others are accounted for, so the scans are repeated on what
    those leave.
    """

    def scanned(targets: dict[int, Array]) -> dict[int, Scan]:
        tasks: list[Task] = [
            partial(_scanned, experiment=experiment, source=source, target=target, near=long_delays[source])
            for source, target in targets.items()
        ]
        return dict(zip(targets, run(tasks), strict=True))

    sources, y = range(experiment.n_inputs), experiment.y[:, 0]
    scans = scanned(dict.fromkeys(sources, y))
    if len(scans) == 1:
        return [scans[0]]
    for _ in range(settings.RESCANS):
        shares = _additive_shares(experiment, scans)
        left = y - sum(shares.values())
        scans = scanned({source: left + shares.get(source, 0.0) for source in sources})
    useful = set(_additive_shares(experiment, scans))
    if selects and len(useful) < len(scans):
        useful |= set(run([partial(_selected, experiment=experiment)])[0])
    return [scans[source] for source in sorted(useful)]


def _selected(fitter: Fitter, experiment: Experiment) -> list[int]:
    """The inputs on which the output depends, by Rényi dependence. That also sees one that only scales another."""
    data = Data.from_records([(u, y) for u, y, _ in experiment.part(settings.SCREENING_SAMPLES).records])
    try:
        return [data.input_index(name) for name in select_inputs(data).inputs]
    except ValueError:  # too few rows for so many lags
        return []


def _additive_shares(experiment: Experiment, scans: dict[int, Scan]) -> dict[int, Array]:
    """Each useful input's part of the output, by a regression from which useless branches are dropped in turn."""
    branches = [
        (source, _terms(experiment, channel, degree))
        for source, own in scans.items()
        for channel, degree in ((own.first_order, 1), (own.fourth_order, 1), (own.wiener, 2))
    ]
    known = ~np.isnan(experiment.y[:, 0]) & (experiment.folds != LEAD_IN)
    terms = np.vstack([*(own for _, own in branches), experiment.y[:, 0]])
    centred = terms[:, known] - terms[:, known].mean(axis=1, keepdims=True)
    gram, owners = centred @ centred.T, np.repeat(range(len(branches)), [len(own) for _, own in branches])
    kept = list(range(len(branches)))
    while True:
        used = np.flatnonzero(np.isin(owners, kept))
        covariance = Cholesky(gram[np.ix_(used, used)], _RIDGE).inverse()
        weights = covariance @ gram[used, -1]
        residuals = centred[-1] - weights @ centred[used]
        price = parameter_price(Noise.of(residuals), experiment) * (residuals @ residuals)
        worths = [
            weights[own] @ np.linalg.solve(covariance[np.ix_(own, own)], weights[own])
            - price * (own.sum() + settings.CHOICE_PARAMETERS)
            for own in (owners[used] == branch for branch in kept)
        ]
        if len(kept) == 1 or min(worths) > 0:
            break
        del kept[int(np.argmin(worths))]
    sources = np.array([source for source, _ in branches])[owners[used]]
    return {s: weights[sources == s] @ terms[used[sources == s]] for s in sorted(set(sources.tolist()))}


def _terms(experiment: Experiment, channel: Channel, degree: int) -> Array:
    monomials = all_monomials(channel.size, degree)
    return monomials.workspace(np.ascontiguousarray(filtered(experiment, [channel])))[1 : len(monomials)]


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
