"""A system under constant inputs: its steady states, stable or not, and its linearisation there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..checks import Array
from ..compiled import one_blas_thread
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
_NEWTON_STEPS, _HALVINGS = 40, 12  # a start that needs more is a poor one, and callers have others
_SOLVED = 1e-9  # the last Newton step and the residual, in scaled units
SAME_POLE = 1e-7  # rounding splits a double pole by the root of the machine's precision
_ON_THE_CIRCLE = 1e-9  # a pole no further out than this does not grow


class Steady(NamedTuple):
    """An output is NaN where it does not come to rest."""

    state: Array
    outputs: Array


class Root(NamedTuple):
    inputs: Array
    state: Array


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
        if not np.abs(later).max(initial=0.0) < _DIVERGED:
            return Steady(start.copy(), np.full(y.shape[1], np.nan))
        moving = np.abs(later - state).max() if len(held) else np.ptp(y, axis=0)
        state, samples = later, 2 * samples
        if np.max(moving) < _STILL or samples > _LONGEST_RUN:
            break
    return Steady(state, np.where(moving < _NEARLY_STILL, steady_outputs(system, inputs, state), np.nan))


def steady_outputs(system: System, inputs: Array, state: Array) -> Array:
    """Those of a steady `state`; NaN if only a guard against divergence keeps it so."""
    u = np.array([inputs], dtype=float)
    outputs = system.run(u, state)[0][0]
    is_held = held_back(system.form, system.trace(u, state))
    return np.where(is_held | (np.abs(outputs) >= _DIVERGED), np.nan, outputs)


def solved(
    system: System, inputs: Array, start: Array, free: Sequence[int] = (), outputs: Array | None = None
) -> Root | None:
    """A steady state, stable or not, by Newton's method from `start`; None if it finds none.

    Given `outputs`, it also moves the inputs in the columns `free` to reach them. Integrators stay where they are.
    """
    form, n = system.form, len(system.form.states)
    advanced = [op.out + k for op in form.operations() if op.kind > Kind.OUTPUT for k in range(op.outputs)]
    moving = np.setdiff1d(np.flatnonzero(np.isin(form.states, advanced)), system.integrator_states)
    taps = np.equal.outer([op.a for op in form.operations(Kind.INPUT)], np.array(free, dtype=int))
    rows = np.append(moving, n + np.arange(0 if outputs is None else len(outputs)))

    def point(unknowns: Array) -> Root:
        u, state = inputs.copy(), start.copy()
        state[moving], u[list(free)] = np.split(unknowns, [len(moving)])
        state[n:] = system.delay_lines(u)
        return Root(u, state)

    def residual(unknowns: Array) -> Array:
        u, state = point(unknowns)
        y, later = system.run(u[None], state)
        return np.append((later - state)[:n], y[0] - (0 if outputs is None else outputs))[rows]

    unknowns = np.append(start[moving], inputs[list(free)])
    with np.errstate(all="ignore"), one_blas_thread():
        for _ in range(_NEWTON_STEPS):
            a, b, c, d = _slopes(form, *point(unknowns))
            jacobian = np.block([[(a - np.eye(n))[:, moving], b @ taps], [c[:, moving], d @ taps]])[rows]
            errors = residual(unknowns)
            if not (np.isfinite(jacobian).all() and np.isfinite(errors).all()):
                return None
            step = np.linalg.lstsq(jacobian, -errors)[0]
            if np.abs(step).max(initial=0.0) < _SOLVED * (1 + np.abs(unknowns).max(initial=0.0)):
                unknowns = unknowns + step
                return point(unknowns) if np.abs(residual(unknowns)).max(initial=0.0) < _SOLVED else None
            trials = (unknowns + step / 2**k for k in range(_HALVINGS))
            better = next((t for t in trials if np.linalg.norm(residual(t)) < np.linalg.norm(errors)), None)
            if better is None:
                return None
            unknowns = better
    return None


def is_unstable(system: System, inputs: Array, state: Array) -> bool:
    """Whether small deviations from the steady `state` grow faster than an integrator's."""
    poles = eigenvalues(_slopes(system.form, inputs, state)[0]) if system.has_loop else system.poles
    return bool((np.abs(poles) > 1 + _ON_THE_CIRCLE).any())


def eigenvalues(a: Array) -> np.ndarray:
    """Loop by loop. Taken all at once, a pole that a cascade repeats n times is lost to the nth root of rounding."""
    count, loop = connected_components(a != 0, connection="strong")
    blocks = (a[np.ix_(loop == label, loop == label)] for label in range(count))
    return np.concatenate([np.empty(0, dtype=complex), *map(np.linalg.eigvals, blocks)])


def distinct_modes(poles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pole of the upper half plane once, by rising frequency and without pure delays; and how often it repeats."""
    poles = np.where(np.abs(poles.imag) < SAME_POLE, poles.real + 0j, poles)
    poles = poles[(poles.imag >= 0) & (np.abs(poles) > SAME_POLE)]
    count, group = connected_components(np.abs(poles[:, None] - poles) < SAME_POLE)
    distinct = np.array([poles[group == label].mean() for label in range(count)], dtype=complex)
    order = np.argsort(np.abs(np.log(distinct)), kind="stable")
    return distinct[order], np.bincount(group)[order]


def held_back(form: Form, trace: Array) -> np.ndarray:
    """At which samples of a trace only a guard against divergence keeps a loop where it is."""
    guards = (op for op in form.operations(Kind.LIMIT) if not op.a)
    held = [np.isin(trace[:, op.out], form.values[op.value : op.value + 2]) for op in guards]
    return np.logical_or.reduce([np.zeros(len(trace), dtype=bool), *held])


def _slopes(form: Form, inputs: Array, state: Array) -> tuple[Array, Array, Array, Array]:
    """A, B, C and D, from one step of the sensitivities. The inputs are those that leave the delay lines."""
    n, taps = len(form.states), len(form.operations(Kind.INPUT))
    simulation = Simulation(form, state, Tangent.of(form, form.groups["inputs"], np.eye(n)))
    readout = simulation.rows(np.array([inputs], dtype=float), 0, 1)[0, :, :-1]
    step = simulation.machine.moves[form.states, : taps + n]
    (b, a), (d, c) = (np.hsplit(m * (np.abs(m) > _ONLY_NUDGE), [taps]) for m in (step, readout))
    return a, b, c, d


def reached(a: Array, b: Array) -> np.ndarray:
    """Which states an input leads to, through entries that are not zero."""
    kept = newly = np.count_nonzero(b, axis=1) > 0
    while newly.any():
        newly = a[:, newly].any(axis=1) & ~kept
        kept = kept | newly
    return kept


def linearised(form: Form, inputs: Array, state: Array) -> tuple[StateSpace, np.ndarray]:
    """The system of small deviations from `state` under `inputs`, and which entries of `state` it keeps.

    It drops the states that no input moves.
    """
    (a, b, c, d), taps = _slopes(form, inputs, state), form.operations(Kind.INPUT)
    kept = reached(a, b)
    direct = np.abs(d).sum(axis=0) > 0
    channels = tuple(Channel(op.a, None, op.b, bool(own)) for op, own in zip(taps, direct, strict=True))
    system = StateSpace.linear(
        channels,
        [a[np.ix_(kept, kept)]] * int(kept.any()),
        np.column_stack([b[kept], np.zeros(kept.sum())]),
        np.column_stack([c[:, kept], d[:, direct], np.zeros(len(c))]),
    )
    return replace(system, kind=Structure.LINEAR), np.append(kept, np.ones(form.n_delayed, dtype=bool))
