"""Choosing a loop's terms: by one-step least squares at first, then by the free-run error.

The free-run error's Jacobian ranks every absent term at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...checks import Array
from ...compiled.cholesky import Cholesky
from ...estimation.estimate import Estimate
from ...estimation.experiment import Experiment
from ...estimation.refinement import prepared
from ...estimation.reshaping import trimmed, with_terms
from ...estimation.starts import feedback_limit, filtered, measured_feedback, one_step_target, regress
from ...estimation.terms import forward_selection
from ...systems.channels import Channel
from ...systems.monomials import Monomials, all_monomials, term_count
from ...systems.series import Series
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..fitter import Fitter

FREE = ("states", "coefficients")
_ROWS_A_TERM = 8
_MOST_ENTRIES = 4e6  # of the table of terms to pick from
_TERM_PRICE = 10  # samples' worth of error, in ranking one-step fits by their free run


def bounded(experiment: Experiment, system: Series) -> Estimate:
    """A loop with a limit on its output, at a first guess of its initial states."""
    limit = feedback_limit(experiment)
    return Estimate.guessed(
        replace(system, limit=neighbours.saturation(limit, experiment.y) or limit), experiment
    )


def selected(
    fitter: Fitter, experiment: Experiment, wirings: Sequence[Sequence[Channel]], tries: int
) -> Candidate | None:
    """The best sparse polynomial on any of the `wirings`."""
    y, starts = measured_feedback(experiment), []
    for channels in wirings:
        fitter.checkpoint()
        path = _one_step_path(experiment, channels, y, fitter.choices.degree)
        starts += sorted(
            ((_free_run_score(estimate), estimate) for estimate in path), key=lambda pair: pair[0]
        )[:2]
    best = [
        estimate
        for _, estimate in sorted(starts, key=lambda pair: pair[0])
        if fitter.choices.fits(estimate.system)
    ]
    tried = [fitter.assess(estimate, FREE, (6, 10), selected=True) for estimate in best[:tries]]
    return fitter.improve(best_of(tried), term_neighbours(fitter)) if tried else None


def term_neighbours(fitter: Fitter) -> tuple[Neighbours, ...]:
    return _fewer_terms, _more_terms(fitter, 0.5), _more_terms(fitter, 0.0)


def _one_step_path(
    experiment: Experiment, channels: Sequence[Channel], y: Array, degree: int | None
) -> Iterator[Estimate]:
    """Models with more and more terms, picked by forward orthogonal regression on the measured past."""
    x, target = filtered(experiment, channels, y), one_step_target(experiment, channels)
    # A bridged output is made from the next measured one, so it must not help to predict that one.
    target[np.convolve(np.isnan(experiment.y[:, 0]), np.ones(channels[-1].size + 1))[: len(target)] > 0] = (
        np.nan
    )
    rows = np.flatnonzero(~np.isnan(target))[:: max(experiment.length // settings.NARX_ROWS, 1)]
    most = min(settings.NARX_TERM_COUNTS[-1], len(rows) // _ROWS_A_TERM)
    for own in ([degree] if degree else (2, 3)) if most > 1 else ():
        if term_count([len(x)] * own) >= min(_MOST_ENTRIES / len(rows), settings.NARX_ROWS):
            break
        monomials = all_monomials(len(x), own)
        features = monomials.workspace(np.ascontiguousarray(x[:, rows]))[: len(monomials)]
        order = _picked(features, target[rows], most)
        for count in sorted({min(count, len(order)) for count in settings.NARX_TERM_COUNTS}):
            chosen = sorted(order[:count])
            terms = Monomials([monomials.terms[k] for k in chosen], len(x))
            yield bounded(
                experiment,
                trimmed(Series.of(channels, terms, regress(features[chosen], target[rows], 1e-12))),
            )


def _picked(features: Array, y: Array, count: int) -> list[int]:
    """The constant, then `count` more."""
    lengths = np.einsum("kt,kt->k", features, features)
    picks = forward_selection(lambda k: features @ features[k], lengths, features @ y, 1)
    return [0, *(term for term, _ in islice(picks, count))]


def _free_run_score(estimate: Estimate) -> float:
    price = _TERM_PRICE * len(estimate.system.coefficients) / estimate.experiment.samples
    return float(np.log(estimate.error() + 1e-300) + price)


def _coefficient_equations(estimate: Estimate) -> tuple[Array, Array, float]:
    """The free-run error's Gauss-Newton equations in the coefficients, and the noise level."""
    problem = prepared(estimate, ["coefficients"])
    hessian, gradient = problem.evaluate(problem.start).normal_equations()
    return hessian.clip(-1e100, 1e100), gradient.clip(-1e100, 1e100), problem.estimate.prior.level


def _more_terms(fitter: Fitter, growth: float) -> Neighbours:
    """The absent terms that promise to cut the free-run error most: `growth` times as many as there are, or two."""

    def with_more(candidate: Candidate) -> Iterator[Estimate]:
        estimate, system = candidate.estimate, candidate.system
        present, n = list(system.monomials.terms), system.monomials.n_variables
        top = fitter.choices.degree or min(system.monomials.degree + 2, settings.HIGHEST_TERM_DEGREE)
        degree = max(
            d for d in range(1, top + 1) if d == 1 or term_count([n] * d) <= settings.MOST_OFFERED_TERMS
        )
        raised = (
            tuple(sorted(term + (v,) * power))
            for power in (1, 2)
            for term in present
            if len(term) + power <= top
            for v in (range(n) if power == 1 else set(term))
        )
        offered = list(dict.fromkeys([*present, *all_monomials(n, degree).terms, *raised]))
        wide = estimate.changed(with_terms(system, offered[: 2 * settings.MOST_OFFERED_TERMS]))
        fitter.charge(wide, 1)
        hessian, gradient, level = _coefficient_equations(wide)
        picks = forward_selection(hessian.__getitem__, hessian.diagonal(), gradient, len(present))
        added, gained = [], 0.0
        for term, gain in islice(picks, max(int(growth * len(present)), 4 if growth else 2)):
            if gain < max(settings.TERM_ENTERS * level, 0.01 * gained):
                break
            added.append(offered[term])
            gained += gain
        if added and len(present) + len(added) <= neighbours.most_terms(estimate.experiment) // 2:
            yield estimate.changed(with_terms(system, present + added))

    return with_more


def _fewer_terms(candidate: Candidate) -> Iterator[Estimate]:
    """Without the terms that the others can stand in for, which are moved to make up for them."""
    estimate, system = candidate.estimate, candidate.system
    hessian, _, level = _coefficient_equations(estimate)
    covariance, values, kept = (
        Cholesky(hessian).inverse(),
        system.coefficients,
        np.ones(len(hessian), dtype=bool),
    )
    removable = system.monomials.degrees > 0
    while kept.sum() > max(len(kept) // 2, 3):
        loss = np.where(kept & removable, values**2 / covariance.diagonal().clip(1e-200), np.inf)
        if loss[worst := int(loss.argmin())] > settings.TERM_LEAVES * level:
            break
        column = covariance[worst] / max(covariance[worst, worst], 1e-200)
        values, covariance = values - values[worst] * column, covariance - np.outer(column, covariance[worst])
        kept[worst] = False
    if not kept.all():
        terms = [term for term, keep in zip(system.monomials.terms, kept, strict=True) if keep]
        yield estimate.changed(trimmed(with_terms(system.with_coefficients(values), terms)))
