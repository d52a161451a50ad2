"""Which of several inputs to model, and a starting point for each."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..systems.channels import Bank, Channel
from ..systems.monomials import Monomials, Term, all_monomials
from ..systems.system import System
from .candidate import Candidate, Trail, best_of
from .scan import Leads, scan

_DELAY_ROOM = 6  # samples by which a delay may still grow after the scan


def find_leads(trail: Trail, experiment: Experiment, selected: Collection[int]) -> list[Leads]:
    """Leads for the `selected` inputs, and for any other that lowers the held-out error of an additive model."""
    delays = trail.choices.delays
    if experiment.n_inputs == 1:
        return [scan(experiment, 0, experiment.y, delays[0])]
    leads: dict[int, Leads] = {}
    branches: list[tuple[Channel, int]] = []
    best, left, waiting = None, experiment.y, list(range(experiment.n_inputs))
    while waiting:
        found = {source: scan(experiment, source, left, delays[source]) for source in waiting}
        source = max(waiting, key=lambda s: found[s].explained + (s in selected))
        own = found[source]
        options = [(own.first_order, 1), (own.second_order, 1), (own.wiener, 2), (own.volterra, 2)]
        trials = [_additive(trail, experiment, [*branches, option]) for option in options]
        trial = best_of(trials)
        if best is not None and source not in selected and not trial.beats(best):
            break
        degrees = [degree for _, degree in [*branches, options[trials.index(trial)]]]
        branches = list(zip(trial.estimate.system.channels, degrees, strict=True))
        best, left, leads[source] = trial, -trial.estimate.residuals(), own
        waiting.remove(source)
        # The least promising of many unselected inputs are not scanned again.
        waiting = sorted(waiting, key=lambda s: -found[s].explained - (s in selected))[: len(selected) + 8]
    assert best
    for index, (channel, _) in enumerate(branches[:-1]):
        # Now that the other inputs are accounted for, this one's delay and poles show more clearly.
        system = best.estimate.system
        own_terms = system.monomials.exponents[:, system.bank.outputs_of(index)].any(axis=1)
        others = replace(best.estimate, system=system.with_coefficients(system.coefficients * ~own_terms))
        leads[channel.source] = scan(experiment, channel.source, -others.residuals(), delays[channel.source])
    return [leads[source] for source in sorted(leads)]


def lead_in(leads: list[Leads]) -> int:
    """Samples at each record's start that are never scored, so that all delays compete on the same ones."""
    return max(channel.delay for own in leads for channel in own[:-1]) + _DELAY_ROOM  # type: ignore[union-attr]


def _additive(trail: Trail, experiment: Experiment, branches: list[tuple[Channel, int]]) -> Candidate:
    bank = Bank([channel for channel, _ in branches])
    terms: list[Term] = [()]
    for index, (channel, degree) in enumerate(branches):
        first = bank.outputs_of(index).start
        terms += [tuple(first + v for v in term) for term in all_monomials(channel.size, degree).terms[1:]]
    system = System(bank.channels, Monomials(terms, len(bank.taps)), np.zeros(len(terms)))
    # These models only rank the inputs, so they stay off the trail. A delay is picked from many, which flatters it.
    aside = replace(trail, candidates=[], deadline=np.inf)
    candidate = aside.assess(Estimate.at_rest(system, experiment), rounds=(6,))
    return replace(candidate, complexity=candidate.parameters + 3 * len(branches))
