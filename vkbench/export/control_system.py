"""A model as a discrete-time python-control system whose zero state is the model's rest."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..checks import Array
from ..model import Model
from ..systems.channels import FEEDBACK

_MOST_DENSE_STATES = 2000


def control_system(model: Model) -> Any:
    """A StateSpace where one is exact, and otherwise a NonlinearIOSystem. Signals are in the user's units."""
    try:
        import control
    except ImportError:
        raise ImportError("to_control needs python-control: pip install control") from None
    step = _Step(model)
    # python-control reserves the dot for "system.signal".
    names = [name.replace(".", "_") for name in (*model.input_names, model.output_name)]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names)]
    signals = {"inputs": names[:-1], "outputs": names[-1:], "dt": model.dt or True}
    if len(step.kept) <= _MOST_DENSE_STATES and _is_proportional(model):
        return control.ss(*step.matrices(), **signals)
    return control.nlsys(step.update, step.output, states=len(step.kept), **signals)


def _is_proportional(model: Model) -> bool:
    """Whether the model is linear and unlimited, and has no offset: zero input keeps the output at zero."""
    system, scaling = model.system, model.scaling
    if not system.is_linear or np.isfinite(system.output_limits).any():
        return False
    silence = np.zeros((system.bank.state_size + 2, len(model.input_names)))
    y = scaling.unscaled_output(system.run(scaling.inputs(silence), model.rest_state)[0])
    return bool(np.abs(y).max() <= 1e-12 * scaling.y_scale)


class _Step:
    """One sample of the model, on the entries of its state that carry over to the next sample."""

    def __init__(self, model: Model) -> None:
        self.model, bank = model, model.system.bank
        sections = [section for cascade in bank.cascades for section in cascade]
        self.kept = [2 * s + k for s, section in enumerate(sections) for k in range(len(section))]
        self.kept += [
            bank.present + c for c, channel in enumerate(bank.channels)
            if channel.source == FEEDBACK and channel.feedthrough
        ]  # fmt: skip
        self.kept += range(bank.present + len(bank.channels), bank.state_size)

    def __call__(self, x: Array, u: Array) -> Array:
        """The next state, then the output."""
        model, state = self.model, self.model.rest_state.copy()
        state[self.kept] += x
        y, state = model.system.run(model.scaling.inputs(np.array(u, dtype=float).reshape(1, -1)), state)
        return np.append((state - model.rest_state)[self.kept], model.scaling.unscaled_output(y))

    def update(self, t: float, x: Array, u: Array, params: Any) -> Array:
        return self(x, u)[:-1]

    def output(self, t: float, x: Array, u: Array, params: Any) -> Array:
        return self(x, u)[-1:]

    def matrices(self) -> tuple[Array, Array, Array, Array]:
        """A, B, C and D of a linear model, read off from its answers to unit states and inputs."""
        n, scales = len(self.kept), np.append(np.ones(len(self.kept)), self.model.scaling.u_scale)
        zero = self(np.zeros(n), np.zeros(len(scales) - n))
        whole = np.array([self(probe[:n], probe[n:]) - zero for probe in np.diag(scales)]).T / scales
        return whole[:n, :n], whole[:n, n:], whole[n:, :n], whole[n:, n:]
