"""Choosing a sparse polynomial's terms: by one-step least squares at first, then by the free-run error."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.refinement import prepared
from ..estimation.reshaping import trimmed, with_terms
from ..marquardt import inverse
from ..systems.monomials import all_monomials, term_count
from . import moves
from .candidate import Candidate, Move, Trail

_MOST_OFFERED = 500


def forward_selection(features: Array, y: Array, count: int) -> list[int]:
    """The constant, then in turn the feature that explains most of what is left."""
    lengths = np.einsum("kt,kt->k", features, features)
    left, correlation = lengths.copy(), features @ y
    factor = np.zeros((count + 1, len(features)))
    chosen: list[int] = []
    best = 0
    while len(chosen) <= count and left[best] > 1e-9 * lengths[best]:
        row = (features @ features[best] - factor[:, best] @ factor) / np.sqrt(left[best])
        correlation -= row * correlation[best] / np.sqrt(left[best])
        factor[len(chosen)], left = row, left - row * row
        chosen.append(best)
        best = int(np.argmax(np.where(left > 1e-9 * lengths, correlation**2 / left.clip(1e-300), -1.0)))
    return chosen


def term_moves(trail: Trail) -> tuple[Move, ...]:
    return prune_terms, add_terms(trail, 0.5), add_terms(trail, 0.0)


def _coefficient_equations(estimate: Estimate) -> tuple[Array, Array, float]:
    """The free-run error's scaled Gauss-Newton equations in the coefficients, and the noise level."""
    problem = prepared(estimate, ["coefficients"])
    hessian, gradient = problem.evaluate(problem.start).normal_equations()
    return np.clip(hessian, -1e100, 1e100), np.clip(gradient, -1e100, 1e100), problem.estimate.prior.level


def add_terms(trail: Trail, growth: float) -> Move:
    """The absent terms that promise to cut the free-run error most: `growth` times as many as there are, or two."""

    def move(candidate: Candidate) -> Iterator[Estimate]:
        estimate, system = candidate.estimate, candidate.estimate.system
        present, n = list(system.monomials.terms), system.monomials.n_variables
        top = trail.choices.degree or min(system.monomials.degree + 2, 7)
        degree = max(d for d in range(1, top + 1) if d == 1 or term_count([n] * d) <= _MOST_OFFERED)
        raised = (
            tuple(sorted(term + (v,) * power))
            for power in (1, 2)
            for term in present
            if len(term) + power <= top
            for v in (range(n) if power == 1 else set(term))
        )
        offered = list(dict.fromkeys([*present, *all_monomials(n, degree).terms, *raised]))[
            : 2 * _MOST_OFFERED
        ]
        wide = estimate.changed(with_terms(system, offered))
        trail.charge(wide, 1)
        hessian, gradient, level = _coefficient_equations(wide)
        lengths, added, gained = np.diag(hessian).copy(), [], 0.0
        left, factor = (
            lengths.copy(),
            np.zeros((len(present) + max(int(growth * len(present)), 4 if growth else 2), len(offered))),
        )
        for step in range(len(factor)):
            promise = np.where(left > 1e-10 * lengths, gradient**2 / left.clip(1e-300), 0.0)
            best = step if step < len(present) else int(promise.argmax())
            if step >= len(present):
                if promise[best] < max(8 * level, 0.01 * gained):
                    break
                added.append(offered[best])
                gained += promise[best]
            if left[best] > 1e-12 * lengths[best]:
                factor[step] = (hessian[best] - factor[:, best] @ factor) / np.sqrt(left[best])
                gradient = gradient - factor[step] * gradient[best] / np.sqrt(left[best])
                left = left - factor[step] ** 2
        if added and len(present) + len(added) <= moves.most_terms(estimate) // 2:
            yield estimate.changed(with_terms(system, present + added))

    return move


def prune_terms(candidate: Candidate) -> Iterator[Estimate]:
    """Without the terms that the others can stand in for, which are moved to make up for them."""
    estimate, system = candidate.estimate, candidate.estimate.system
    hessian, _, level = _coefficient_equations(estimate)
    covariance, values, kept = inverse(hessian), system.coefficients, np.ones(len(hessian), dtype=bool)
    removable = system.monomials.degrees > 0
    while kept.sum() > max(len(kept) // 2, 3):
        loss = np.where(kept & removable, values**2 / np.diag(covariance).clip(1e-200), np.inf)
        if loss[worst := int(loss.argmin())] > 7 * level:
            break
        column = covariance[worst] / max(covariance[worst, worst], 1e-200)
        values, covariance = values - values[worst] * column, covariance - np.outer(column, covariance[worst])
        kept[worst] = False
    if not kept.all():
        terms = [term for term, keep in zip(system.monomials.terms, kept, strict=True) if keep]
        yield estimate.changed(trimmed(with_terms(system.with_coefficients(values), terms)))
