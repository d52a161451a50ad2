"""An output that is a running sum never settles, so analyses look at its rate of change."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..model import Model
from ..model.equilibrium import integrator_order
from ..systems.state_space import StateSpace
from ..systems.system import System
from ..systems.weights import Integrator


def _state_spaces(model: Model) -> list[tuple[StateSpace, int]]:
    """The members of a one-output model that could integrate, each with the row of that output."""
    voters = ((model.parts[vote.part].system, vote.row) for vote in model.targets[0].votes)
    return [(system, row) for system, row in voters if isinstance(system, StateSpace)]


def integrator_count(model: Model) -> int:
    """How many times a one-output model integrates."""
    return integrator_order(model, model.targets[0])


def leading_integrator(model: Model) -> Integrator:
    """That of a one-output model's leader."""
    system = model.system
    return (
        system.integrators[model.targets[0].votes[0].row] if isinstance(system, StateSpace) else Integrator(0)
    )


def has_end_stops(model: Model) -> bool:
    limits = (system.limits[row] for system, row in _state_spaces(model) if system.integrators[row].order)
    return any(limit and limit.saturates for limit in limits)


def without_end_stops(model: Model) -> Model:
    """With no limit on any integrator, since a steady rate would run into it. The states stay as they are."""
    if not len(model.ensemble.integrator_states):
        return model
    return replace(model, parts=tuple(replace(part, system=unlimited(part.system)) for part in model.parts))


def unlimited(system: System) -> System:
    """`without_end_stops` for one system."""
    if not isinstance(system, StateSpace):
        return system
    pairs = zip(system.integrators, system.limits, strict=True)
    return replace(system, limits=tuple(None if integrator.order else limit for integrator, limit in pairs))


def difference_gain(omega: Array, times: int) -> Array:
    """The gain of taking differences so many `times`, at `omega` in rad/sample."""
    return np.abs(2 * np.sin(omega / 2)) ** times


def rate_name(model: Model) -> str:
    """What settles in place of the output, with its unit."""
    unit = "s" if model.dt else "sample"
    if integrator_count(model) == 1:
        return f"rate of change of {model.output_name} (per {unit})"
    return f"acceleration of {model.output_name} (per {unit}²)"


def integrator_words(model: Model) -> str:
    """Such as "y integrates twice"."""
    return f"{model.output_name} integrates{' twice' * (integrator_count(model) == 2)}"
