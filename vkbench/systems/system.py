"""What every structure has in common: blocks, which it wires into the one form."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..checks import Array
from .channels import Channel
from .form import Form, Signals, Wiring
from .simulation import run, traced


class Structure(Enum):
    """The kinds of model, with their names in the field's words."""

    CONSTANT = "constant"
    LINEAR = "linear"
    STATIC = "static"
    WIENER = "Wiener"
    PARALLEL_WIENER = "parallel Wiener"
    HAMMERSTEIN = "Hammerstein"
    WIENER_HAMMERSTEIN = "Wiener-Hammerstein"
    VOLTERRA = "Volterra"
    ARX = "ARX"
    NARX = "NARX"
    STATE_SPACE = "state-space"


@dataclass(frozen=True, eq=False)
class System(ABC):
    """A model in scaled units. `channels` starts with those of the inputs."""

    channels: tuple[Channel, ...]

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which takes longer to pickle than to work out again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @abstractmethod
    def wire(self, wiring: Wiring) -> Signals:
        """Add the blocks to a form, and return the outputs."""

    @abstractmethod
    def steady_state(self, inputs: Array, outputs: Array | None = None) -> Array:
        """The state under constant inputs; for a loop, a first guess at it, which may use the `outputs`."""

    @property
    @abstractmethod
    def structure(self) -> Structure: ...

    @property
    @abstractmethod
    def degree(self) -> int: ...

    @property
    @abstractmethod
    def is_linear(self) -> bool: ...

    @property
    @abstractmethod
    def has_loop(self) -> bool:
        """Whether w or y is fed back, so that its state under constant inputs takes a run to find."""

    @property
    @abstractmethod
    def poles(self) -> np.ndarray:
        """Those of A."""

    def shifted(self, offset: float) -> System:
        """With `offset` added to its one output, where that is a matter of a constant."""
        return self

    @property
    def is_affine_in_coefficients(self) -> bool:
        return False

    @cached_property
    def form(self) -> Form:
        wiring = Wiring()
        return wiring.form(self.wire(wiring))

    @cached_property
    def inputs(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.channels if channel.source >= 0)

    @property
    def delay(self) -> int:
        """The longest of the inputs' delays."""
        return max(channel.delay for channel in self.channels)

    @property
    def coefficients(self) -> Array:
        """The weights of f's outputs, which a prior shrinks."""
        return self.form.values[self.form.groups.get("coefficients", [])]

    def with_coefficients(self, coefficients: Array) -> Self:
        values = self.form.values.copy()
        values[self.form.groups["coefficients"]] = coefficients
        return self.with_values(values)

    def with_values(self, values: Array) -> Self:
        """The same blocks with other `Form.values`."""
        slots = [(block.with_values(values[part]), part) for block, part in self.form.slots]
        changed = {id(old): new for (old, _), (new, _) in zip(self.form.slots, slots, strict=True)}
        system = _with_blocks(self, changed)
        system.__dict__["form"] = replace(self.form, values=values, slots=tuple(slots))  # it is wired alike
        return system

    @property
    def integrator_states(self) -> np.ndarray:
        """Their places in the state."""
        return self.form.states.searchsorted(self.form.named.get("integrators", []))

    def delay_lines(self, inputs: Array) -> Array:
        """Their part of the state under constant inputs."""
        return np.repeat([inputs[c.source] for c in self.inputs], [c.delay for c in self.inputs])

    def run(self, u: Array, state: Array, start: int = 0) -> tuple[Array, Array]:
        return run(self.form, u, state, start)

    def trace(self, u: Array, state: Array, start: int = 0, step: int = 1) -> Array:
        return traced(self.form, u, state, start, step)

    def signals(self, name: str, trace: Array) -> Array:
        """The columns of a trace that the form has under `name`, such as "z"."""
        return trace[:, self.form.named[name]]


def _with_blocks(part: Any, changed: dict[int, Any]) -> Any:
    if isinstance(part, System):
        return type(part)(*(_with_blocks(getattr(part, field.name), changed) for field in fields(part)))
    if isinstance(part, tuple):
        return tuple(_with_blocks(item, changed) for item in part)
    return changed.get(id(part), part)
