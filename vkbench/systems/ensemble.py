"""Several systems side by side in one form, for several outputs and for a committee."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .blend import wire_blend
from .channels import Channel
from .form import Form, Signals, Wiring
from .simulation import run
from .system import Structure, System
from .weights import Weights


class Vote(NamedTuple):
    """Output `row` of system number `part` has a say of `weight` in one of the ensemble's outputs."""

    part: int
    row: int
    weight: float


@dataclass(frozen=True, eq=False)
class Ensemble(System):
    """`votes` has those for each output, the leader's first.

    A part that `drifts` has one more state for each of its outputs: a constant level that is added to it.
    """

    parts: tuple[System, ...]
    drifts: tuple[bool, ...]
    votes: tuple[tuple[Vote, ...], ...]

    @classmethod
    def of(
        cls, parts: Sequence[System], drifts: Sequence[bool], votes: Sequence[tuple[Vote, ...]]
    ) -> Ensemble:
        channels = tuple(channel for part in parts for channel in part.inputs)
        return cls(channels, tuple(parts), tuple(drifts), tuple(votes))

    def wire(self, wiring: Wiring) -> Signals:
        outputs = []
        for part, drifts in zip(self.parts, self.drifts, strict=True):
            y = part.wire(wiring)
            if drifts:
                y = Weights(np.tile(np.eye(len(y)), 2)).wire(wiring, [*y, *wiring.new_states(len(y))], None)
            outputs.append(y)
        if not self.is_committee:
            return [outputs[leader.part][leader.row] for (leader,) in self.votes]
        blends = [
            wire_blend(wiring, [outputs[v.part][v.row] for v in own], [v.weight for v in own])
            for own in self.votes
        ]
        wiring.name(blend=[own[0] for own in blends], disagreement=[own[1] for own in blends])
        return wiring.named["blend"]

    @property
    def is_committee(self) -> bool:
        return any(len(votes) > 1 for votes in self.votes)

    @cached_property
    def watched(self) -> Form:
        """The form with the disagreement of a committee's members on each output, after the outputs."""
        return self.form.observing("blend", "disagreement") if self.is_committee else self.form

    def joined(self, states: Sequence[Array], levels: Sequence[Array] | None = None) -> Array:
        """The ensemble's state from its parts' states and levels. Matrices are joined by their rows."""
        dynamic, delayed = [], []
        for index, (part, state) in enumerate(zip(self.parts, states, strict=True)):
            count, still = len(part.form.states), np.zeros((len(part.form.outputs), *state.shape[1:]))
            dynamic += [state[:count]] + [still if levels is None else levels[index]] * self.drifts[index]
            delayed.append(state[count:])
        return np.concatenate(dynamic + delayed)

    def without_levels(self, state: Array) -> Array:
        places = self.joined([np.ones(part.form.state_size) for part in self.parts])
        return state * places

    def steady_state(self, inputs: Array, outputs: Array | None = None) -> Array:
        return self.joined([part.steady_state(inputs) for part in self.parts])

    @property
    def leader(self) -> System:
        return self.parts[self.votes[0][0].part]

    @property
    def structure(self) -> Structure:
        return self.leader.structure

    @property
    def degree(self) -> int:
        return self.leader.degree

    @property
    def is_linear(self) -> bool:
        return not self.is_committee and all(part.is_linear for part in self.parts)

    @property
    def has_loop(self) -> bool:
        return any(part.has_loop for part in self.parts)

    @property
    def poles(self) -> np.ndarray:
        return np.concatenate([part.poles for part in self.parts])


def blended(members: Array, weights: Sequence[float]) -> Array:
    """The blend of signals, or of residuals, given as a column each; NaN where any of them is."""
    wiring = Wiring()
    signals = [Channel(column, None).wire_input(wiring) for column in range(len(weights))]
    form = wiring.form(wire_blend(wiring, signals, weights)[:1])
    return np.where(
        np.isnan(members).any(axis=1), np.nan, run(form, np.ascontiguousarray(members), np.empty(0))[0][:, 0]
    )
