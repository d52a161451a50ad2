"""Block-oriented candidates: Wiener, parallel Wiener, Hammerstein and Wiener-Hammerstein."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.refinement import refine
from ..estimation.reshaping import with_terms
from ..estimation.starts import block_start, block_starts
from ..model.summary import structure_name
from ..systems.bases import GOBF, Basis, section_poles
from ..systems.cascade import Section
from ..systems.channels import STATIC_MAP, Channel
from ..systems.monomials import all_monomials, term_count
from ..systems.system import System
from . import moves
from .candidate import Candidate, Move, Trail, best_of
from .dense import dense, starts
from .scan import Leads

_MOST_SPLITS = 30


def curve_moves(trail: Trail) -> tuple[Move, ...]:
    return () if trail.choices.degree else (moves.change_degree((1, 2)), moves.more_knots)


def block_moves(trail: Trail, candidate: Candidate) -> tuple[Move, ...]:
    """The moves that keep a candidate's kind of structure."""
    system = candidate.estimate.system
    lower = () if trail.choices.degree else (moves.change_degree((-1,)),)
    filtered = [k for k, channel in enumerate(system.channels) if channel.basis]
    lengthen = [moves.lengthen(filtered)] if len(filtered) > 2 else [moves.lengthen([k]) for k in filtered]
    shifts = (moves.shift(-1), moves.shift(1))
    return (
        *curve_moves(trail),
        moves.slow_down,
        *shifts,
        *lengthen,
        moves.delay_to_lag,
        moves.toggle_feedthrough,
        moves.untie,
        moves.shorten,
        *lower,
        moves.recolour,
    )


def _opened(trail: Trail, estimates: list[Estimate]) -> Candidate:
    return trail.improve(
        best_of(trail.assess(estimate, rounds=(8, 10)) for estimate in estimates), curve_moves(trail)
    )


def open_wiener(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Candidate:
    experiment, degree = linear.estimate.experiment, trail.choices.degree or 3
    options = [linear.estimate.system.channels, *starts(trail, leads, "wiener", "volterra")]
    return _opened(trail, [block_start(experiment, channels, 1, degree) for channels in options])


def reopen_wiener(trail: Trail, linear: Candidate, others: Sequence[Candidate]) -> Candidate | None:
    """On the filters of a better Volterra model."""
    system = others[0].estimate.system
    if structure_name(system) != "Volterra":
        return None
    return _opened(
        trail, [block_start(linear.estimate.experiment, system.channels, 1, trail.choices.degree or 4)]
    )


def simplified(trail: Trail, candidate: Candidate) -> list[Candidate]:
    """Simpler structures on a candidate's poles, which may be better poles than their own search found."""
    system, experiment = candidate.estimate.system, candidate.estimate.experiment
    shared = _loop_sections(system) if system.feedback else []
    shared += system.output.basis.cascade if system.output and system.output.basis else []
    if system.feedback and not 0 < len(shared) <= 4:
        return []
    # Closing the loop cancels the poles that an input's basis shares with the feedback's.
    cancelled = system.feedback.basis.sections if system.feedback and system.feedback.basis else ()
    joined = []
    for channel in system.inputs:
        own = [s for s in (channel.basis.cascade if channel.basis else []) if s not in cancelled]
        basis = GOBF.from_sections(own + shared) if own or shared else None
        direct = not basis or (channel.feedthrough and (not system.output or system.output.feedthrough))
        joined.append(trail.choices.conformed(Channel(channel.source, basis, channel.delay, direct)))
    found = [trail.assess(dense(experiment, joined, 1))]
    if not joined[0].basis or system.is_linear:
        return found
    if structure_name(system) in ("Wiener-Hammerstein", "NARX") and len(joined) == 1:
        found.append(_opened(trail, [_hammerstein_start(trail, experiment, joined)]))
    if structure_name(system) != "Wiener":
        found.append(_opened(trail, [block_start(experiment, joined, 1, trail.choices.degree or 4)]))
        if not (system.output or system.feedback) and trail.choices.wants("wiener-hammerstein"):
            found += filter(None, [open_wiener_hammerstein(trail, None, found[-1:])])
    return found


def _loop_sections(system: System) -> list[Section]:
    """The poles of the loop's linear part, unless it is clearly unstable."""
    assert system.feedback and system.feedback.basis
    a, b, c = system.feedback.basis.state_space()
    nudges = 0.3 * system.mixing[:, -len(c) :].T
    slopes = (system.static_map(nudges) - system.static_map(-nudges)) / 0.6
    poles = np.linalg.eigvals(a + np.outer(b, slopes @ c))
    inside = poles * np.minimum(1.0, 0.99999 / np.abs(poles).clip(1e-9))
    return GOBF(inside[inside.imag >= 0].tolist()).cascade if np.abs(poles).max() < 1.002 else []


def open_hammerstein(trail: Trail, linear: Candidate, leads: Sequence[Leads]) -> Candidate:
    experiment = linear.estimate.experiment
    options = [linear.estimate.system.channels, [own.hammerstein for own in leads]]
    estimates = [
        _hammerstein_start(trail, experiment, c) for c in options if any(channel.basis for channel in c)
    ]
    best = _opened(trail, estimates)
    if len(leads) > 3:
        return best
    # With no filter at all it is a static curve.
    direct = [
        trail.choices.conformed(Channel(c.source, None, c.delay + (not c.feedthrough), True))
        for c in options[1]
    ]
    static = trail.assess(block_start(experiment, direct, len(direct), trail.choices.degree or 3))
    return best_of([best, trail.improve(static, curve_moves(trail))]) if static.error < linear.error else best


def _hammerstein_start(trail: Trail, experiment: Experiment, channels: Sequence[Channel]) -> Estimate:
    """The inputs share the output filter: that of the one with the longest basis."""
    main = max(channels, key=lambda channel: (channel.basis is not None, channel.size))
    direct = [trail.choices.conformed(Channel(c.source, None, c.delay, True)) for c in channels]
    output = Channel(
        STATIC_MAP, main.basis, feedthrough=main.feedthrough or direct[0].delay > channels[0].delay
    )
    states = sum(channel.size for channel in direct)
    return block_start(experiment, [*direct, output], states, trail.choices.degree or 3 - (states > 3))


def open_wiener_hammerstein(
    trail: Trail, linear: Candidate | None, others: Sequence[Candidate]
) -> Candidate | None:
    """From every division of the best poles so far, and by a second filter on Wiener and Hammerstein models."""
    experiment, tried = others[0].estimate.experiment, []
    sources = [c.estimate.system.inputs for c in (linear, others[0]) if c and not c.estimate.system.output]
    part, quick = experiment.part(2500), []
    for whole, *more in dict.fromkeys(sources):
        for front, back in _divisions(whole.basis, trail.seed) if whole.basis and not more else ():
            if trail.exhausted:
                break
            channel = trail.choices.conformed(replace(whole, basis=front, feedthrough=False))
            estimate = block_start(
                part, [channel, Channel(STATIC_MAP, back, feedthrough=True)], 1, trail.choices.degree or 4
            )
            trail.charge(estimate, 12)
            quick.append(refine(estimate, trail.all_groups, [10]))
    trail.work = 0.0
    quick.sort(key=lambda estimate: np.nanmean(estimate.residuals() ** 2))
    if quick:  # the best division again, from other first guesses at its output filter
        trail.charge(quick[0], 40)
        again = block_starts(part, quick[0].system.channels, 1, trail.choices.degree or 4)[1:]
        quick += [refine(estimate, trail.all_groups, [15]) for estimate in again]
        quick.sort(key=lambda estimate: np.nanmean(estimate.residuals() ** 2))
    tried += [trail.assess(estimate.on(experiment), rounds=(10, 15)) for estimate in quick[:3]]
    for other in (other for other in others if other.estimate.system.is_low_rank):
        options = (
            moves.lengthen([0])(other) if other.estimate.system.output else moves.add_output_filter(other)
        )
        fitting = (estimate for estimate in options if trail.choices.fits(estimate.system))
        tried += [
            trail.assess(estimate, rounds=(10, 15))
            for estimate in trail.most_promising(fitting, other.free, 2)
        ]
    return trail.improve(best_of(tried), curve_moves(trail)) if tried else None


def open_parallel_wiener(trail: Trail, linear: Candidate, others: Sequence[Candidate]) -> Candidate | None:
    experiment, degree = linear.estimate.experiment, trail.choices.degree or 3
    options = dict.fromkeys(
        other.estimate.system.inputs for other in (*others, linear) if not other.estimate.system.output
    )
    wide = [channels for channels in options if sum(channel.size for channel in channels) > 2]
    if not wide and not trail.choices.wants("volterra"):
        wide = [
            tuple(
                replace(c, basis=c.basis and c.basis.resized(c.size + 2))
                for c in linear.estimate.system.inputs
            )
        ]
    if not wide:
        return None
    best = _opened(trail, [block_start(experiment, channels, 2, degree) for channels in wide[:2]])
    return trail.improve(best, [raise_rank])


def raise_rank(candidate: Candidate) -> Iterator[Estimate]:
    system = candidate.estimate.system
    rank, degree = system.monomials.n_variables + 1, system.monomials.degree
    if rank < min(system.n_states, 5) and term_count([rank] * degree) <= moves.most_terms(candidate.estimate):
        for direction in np.linalg.svd(system.mixing)[2][rank - 1 :][:8]:
            wider = with_terms(system, all_monomials(rank, degree))
            yield candidate.estimate.changed(replace(wider, projection=np.vstack([system.mixing, direction])))


def _divisions(basis: Basis, seed: int) -> list[tuple[Basis, Basis]]:
    """Ways to deal the poles between the two sides; a seeded sample of them where there are many."""
    units: list[Section] = []
    for section in basis.cascade:
        poles = section_poles(section)
        units += [section] if poles[0].imag else [(pole.real,) for pole in poles]
    if 2 ** len(units) - 2 > _MOST_SPLITS:
        sides = np.random.default_rng(seed).integers(2, size=(_MOST_SPLITS, len(units))).tolist()
    else:
        sides = list(product((0, 1), repeat=len(units)))
    dealt = (
        tuple(tuple(u for u, s in zip(units, side, strict=True) if s == k) for k in (0, 1)) for side in sides
    )
    return [(GOBF.from_sections(a), GOBF.from_sections(b)) for a, b in dict.fromkeys(dealt) if a and b]
