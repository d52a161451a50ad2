"""A form as a python-control system whose zero state is its rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checks import Array, whole_number
from ..systems.form import Kind
from ..systems.simulation import run
from . import linear
from .runnable import Runnable

_MOST_DENSE_STATES = 2000


def control_system(model: Runnable, continuous: bool, order: int | None, dead_time_apart: bool) -> Any:
    """A StateSpace where one is exact, and otherwise a NonlinearIOSystem. Signals are in the user's units."""
    import control  # slow to import

    step, count = _Step(model), len(model.input_names)
    # python-control reserves the dot for "system.signal".
    names = [name.replace(".", "_") for name in (*model.input_names, *model.output_names)]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names)]
    signals = {"inputs": names[:count], "outputs": names[count:], "dt": 0 if continuous else model.dt or True}
    period, dead_time = model.dt or 1.0, np.zeros(count, dtype=int)
    if len(step.kept) <= _MOST_DENSE_STATES and _is_proportional(model):
        matrices = step.matrices()
        if dead_time_apart:
            matrices, dead_time = linear.without_dead_time(matrices, model.dead_times)
        if order is not None:
            matrices = linear.reduced(matrices, whole_number("order", order))
        a, b, c, d = linear.continuous(matrices) if continuous else matrices
        rate, u_scale, y_scale = (
            1 / period if continuous else 1,
            model.scaling.u_scale,
            model.scaling.y_scale[:, None],
        )
        system = control.ss(rate * a, rate * b / u_scale, y_scale * c, y_scale * d / u_scale, **signals)
    elif continuous or order is not None or dead_time_apart:
        raise ValueError(
            f"continuous, order and dead_time_apart need a linear model of at most {_MOST_DENSE_STATES:,} states with "
            f"no offset. This one has {len(step.kept):,}; vk.analysis.linearised(model) gives a linear one."
        )
    else:
        system = control.nlsys(step.update, step.output, states=len(step.kept), **signals)
    system.dead_time = dict(zip(names, (period * dead_time).tolist(), strict=False))
    system.input_range = dict(zip(names, map(tuple, model.input_range.T.tolist()), strict=False))
    return system


def _is_proportional(model: Runnable) -> bool:
    """Whether the model is linear and unlimited, and has no offset: zero input keeps the output at zero."""
    form, scaling = model.form, model.scaling
    if not model.is_linear or form.operations(Kind.LIMIT):
        return False
    silence = np.zeros((form.state_size + 2, len(model.input_names)))
    return bool((np.abs(model.outputs(silence)) <= 1e-12 * scaling.y_scale).all())


class _Step:
    """One sample of the model, on the entries of its state that can change."""

    def __init__(self, model: Runnable) -> None:
        form = model.form
        moving = [op.out + k for op in form.operations(Kind.ADVANCE) for k in range(op.outputs)]
        for op in form.operations(Kind.CASCADE):  # a first-order section has b = -1, and no second state
            moving += [
                op.out + k
                for k in range(op.outputs)
                if k % 2 == 0 or form.values[form.sections[op.a + k // 2]] > -1
            ]
        self.model = model
        self.kept = np.flatnonzero(np.append(np.isin(form.states, moving), np.ones(form.n_delayed)))

    def __call__(self, x: Array, u: Array) -> Array:
        """The next state, then the outputs."""
        model, state = self.model, self.model.start_state.copy()
        state[self.kept] += x
        y, state = run(model.form, model.scaling.inputs(np.array(u, dtype=float).reshape(1, -1)), state)
        return np.append((state - model.start_state)[self.kept], model.scaling.unscaled_outputs(y))

    def update(self, t: float, x: Array, u: Array, params: Any) -> Array:
        self.model.watch(np.reshape(u, (1, -1)))
        return self(x, u)[: len(self.kept)]

    def output(self, t: float, x: Array, u: Array, params: Any) -> Array:
        return self(x, u)[len(self.kept) :]

    def matrices(self) -> linear.Linear:
        """A, B, C and D of a linear model, read off from its answers to unit states and inputs. Signals are scaled."""
        n, scales = len(self.kept), np.append(np.ones(len(self.kept)), self.model.scaling.u_scale)
        zero = self(np.zeros(n), np.zeros(len(scales) - n))
        whole = np.array([self(probe[:n], probe[n:]) - zero for probe in np.diag(scales)]).T
        whole[n:] /= self.model.scaling.y_scale[:, None]
        return linear.Linear(whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:])
