"""Which of several inputs to model, and a starting point for each."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..systems.channels import Bank, Channel
from ..systems.monomials import Monomials, Term, all_monomials
from ..systems.series import Series
from . import settings
from .candidate import Candidate, best_of
from .criterion import Criterion
from .fitter import Fitter
from .scan import Scan, scan


def scan_inputs(fitter: Fitter, experiment: Experiment, selected: Collection[int]) -> list[Scan]:
    """Scans of the `selected` inputs, and for any other that lowers the held-out error of an additive model."""
    delays = fitter.choices.delays
    if experiment.n_inputs == 1:
        return [scan(experiment, 0, experiment.y[:, 0], delays[0])]
    scans: dict[int, Scan] = {}
    branches: list[tuple[Channel, int]] = []
    best, left, waiting = None, experiment.y[:, 0], list(range(experiment.n_inputs))
    while waiting:
        found = {source: scan(experiment, source, left, delays[source]) for source in waiting}
        source = max(waiting, key=lambda s: found[s].explained + (s in selected))
        own = found[source]
        options = [(own.first_order, 1), (own.second_order, 1), (own.wiener, 2), (own.volterra, 2)]
        trials = [_additive(fitter, experiment, [*branches, option]) for option in options]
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
    assert best
    for index, (channel, _) in enumerate(branches[:-1]):
        # Now that the other inputs are accounted for, this one's delay and poles show more clearly.
        system = best.system
        own_terms = system.monomials.exponents[:, system.bank.outputs_of(index)].any(axis=1)
        others = replace(best.estimate, system=system.with_coefficients(system.coefficients * ~own_terms))
        scans[channel.source] = scan(
            experiment, channel.source, -others.residuals()[:, 0], delays[channel.source]
        )
    return [scans[source] for source in sorted(scans)]


def lead_in(scans: list[Scan]) -> int:
    """Samples at each record's start that are never scored, so that all delays compete on the same ones."""
    return max(channel.delay for own in scans for channel in own[:-1]) + settings.DELAY_ROOM  # type: ignore[union-attr]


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
