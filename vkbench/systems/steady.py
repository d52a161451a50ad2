"""A system under constant inputs: the state that it settles in, and its linearisation there."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..checks import Array
from .channels import Channel
from .form import Form, Kind
from .simulation import Simulation, Tangent
from .state_space import StateSpace
from .system import Structure, System

_FIRST_RUN, _LONGEST_RUN = 256, 2**14  # samples, doubled until the outputs stand still
_STILL, _NEARLY_STILL = (
    1e-11,
    1e-4,
)  # of the output's spread: to stop running, and to count as at rest in the end
_DIVERGED = 1e9
_ONLY_NUDGE = 1e-90  # a sensitivity below this is zero


class Steady(NamedTuple):
    """An output is NaN where it does not come to rest."""

    state: Array
    outputs: Array


def settled(system: System, inputs: Array, start: Array) -> Steady:
    """Under the constant `inputs`. A loop may have several steady states, so it runs there from `start`.

    An integrator has none of its own: it is left where it was, and all that comes before it settles.
    """
    u = np.array([inputs], dtype=float)
    if not system.has_loop:
        state = system.steady_state(inputs)
        return Steady(state, system.run(u, state)[0][0])
    state, samples, held = start, _FIRST_RUN, system.integrator_states
    while True:
        state = system.run(u.repeat(system.delay + samples // 2, axis=0), state)[1]
        state[held] = start[held]
        y, later = system.run(u.repeat(samples // 2, axis=0), state)
        later[held] = start[held]
        moving = np.abs(later - state).max() if len(held) else np.ptp(y, axis=0)
        state, samples = later, 2 * samples
        if np.max(moving) < _STILL or samples > _LONGEST_RUN:
            break
    outputs = system.run(u, state)[0][0]
    at_rest = (moving < _NEARLY_STILL) & (np.abs(outputs) < _DIVERGED)
    return Steady(state, np.where(at_rest & ~held_back(system.form, system.trace(u, state)), outputs, np.nan))


def held_back(form: Form, trace: Array) -> np.ndarray:
    """At which samples of a trace only a guard against divergence keeps a loop where it is."""
    guards = (op for op in form.operations(Kind.LIMIT) if not op.a)
    held = [np.isin(trace[:, op.out], form.values[op.value : op.value + 2]) for op in guards]
    return np.logical_or.reduce([np.zeros(len(trace), dtype=bool), *held])


def linearised(form: Form, inputs: Array, state: Array) -> tuple[StateSpace, np.ndarray]:
    """The system of small deviations from `state` under `inputs`, and which entries of `state` it keeps.

    One step of the sensitivities by the state and the inputs is [A B] and [C D]. It drops the states that no input
    moves.
    """
    n, taps = len(form.states), form.operations(Kind.INPUT)
    simulation = Simulation(form, state, Tangent.of(form, form.groups["inputs"], np.eye(n)))
    readout = simulation.rows(np.array([inputs], dtype=float), 0, 1)[0, :, :-1]
    step = simulation.machine.moves[form.states, : len(taps) + n]
    (b, a), (d, c) = (np.hsplit(m * (np.abs(m) > _ONLY_NUDGE), [len(taps)]) for m in (step, readout))
    kept = newly = b.any(axis=1)
    while newly.any():
        newly = a[:, newly].any(axis=1) & ~kept
        kept = kept | newly
    direct = np.abs(d).sum(axis=0) > 0
    channels = tuple(Channel(op.a, None, op.b, bool(own)) for op, own in zip(taps, direct, strict=True))
    system = StateSpace.linear(
        channels,
        [a[np.ix_(kept, kept)]] * int(kept.any()),
        np.column_stack([b[kept], np.zeros(kept.sum())]),
        np.column_stack([c[:, kept], d[:, direct], np.zeros(len(c))]),
    )
    return replace(system, kind=Structure.LINEAR), np.append(kept, np.ones(form.n_delayed, dtype=bool))
