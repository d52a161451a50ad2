"""What the block-oriented families share: their neighbours, and starts from a leader's poles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...estimation.estimate import Estimate
from ...systems.bases import GOBF
from ...systems.cascade import Section
from ...systems.channels import Channel
from ...systems.series import Series
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family, Known
from ..fitter import Fitter

_MOST_LOOP_SECTIONS = 4
_CLEARLY_UNSTABLE = 1.002


class BlockFamily(Family):
    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        filtered = [k for k, channel in enumerate(candidate.system.channels) if channel.basis]
        groups = [filtered] if len(filtered) > 2 else [[k] for k in filtered]
        return (
            *finer_curves(fitter),
            *neighbours.of_filters(*map(neighbours.lengthen, groups)),
            *(() if fitter.choices.degree else [neighbours.change_degree(-1)]),
            neighbours.recolour,
            neighbours.drop_input,
        )


def finer_curves(fitter: Fitter) -> tuple[Neighbours, ...]:
    return () if fitter.choices.degree else (neighbours.change_degree(1, 2), neighbours.more_knots)


def best_curve(fitter: Fitter, estimates: Iterable[Estimate]) -> Candidate:
    """The best of some starts, with its curve refined: a coarse one would hide what the family can do."""
    best = best_of(fitter.assess(estimate, rounds=settings.START_ROUNDS) for estimate in estimates)
    return fitter.improve(best, finer_curves(fitter))


def leaders_poles(known: Known) -> list[tuple[Candidate, list[Channel]]]:
    """The best series with and without feedback, each with all its poles gathered in its inputs' channels.

    They may be better poles for a simpler structure than those that its own search found.
    """
    series = [c for c in known.leaders if isinstance(c.system, Series)]
    parents = [*(c for c in series[:1] if c.system.feedback), *known.feedforward[:1]]
    return [(parent, channels) for parent in parents if (channels := _gathered(known, parent.system))]


def _gathered(known: Known, system: Series) -> list[Channel]:
    shared = _loop_sections(system) if system.feedback else []
    shared += system.output.basis.cascade if system.output and system.output.basis else []
    if system.feedback and not 0 < len(shared) <= _MOST_LOOP_SECTIONS:
        return []
    # Closing the loop cancels the poles that an input's basis shares with the feedback's.
    cancelled = system.feedback.basis.sections if system.feedback and system.feedback.basis else ()
    gathered = []
    for channel in system.inputs:
        own = [s for s in (channel.basis.cascade if channel.basis else []) if s not in cancelled]
        basis = GOBF.from_sections(own + shared) if own or shared else None
        direct = not basis or (channel.feedthrough and (not system.output or system.output.feedthrough))
        gathered.append(known.choices.conformed(Channel(channel.source, basis, channel.delay, direct)))
    return gathered


def _loop_sections(system: Series) -> list[Section]:
    """The poles of the loop at a typical amplitude, unless it is clearly unstable."""
    assert system.feedback and system.feedback.basis
    a, b, c = system.feedback.basis.state_space()
    amplitude = 0.3
    nudges = amplitude * system.mixing[:, -len(c) :].T
    slopes = (system.static_map(nudges) - system.static_map(-nudges)) / (2 * amplitude)
    poles = np.linalg.eigvals(a + np.outer(b, slopes @ c))
    inside = poles * np.minimum(1.0, 0.99999 / np.abs(poles).clip(1e-9))
    return GOBF(inside[inside.imag >= 0].tolist()).cascade if np.abs(poles).max() < _CLEARLY_UNSTABLE else []
