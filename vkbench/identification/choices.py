"""What the caller of `identify` has fixed, and which systems respect it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import limits
from ..checks import one_of, whole_number
from ..data import Data
from ..estimation.reshaping import untied
from ..systems.bases import GOBF, Basis, Kautz, Laguerre
from ..systems.channels import Channel
from ..systems.monomials import require_term_count
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.structure import per_input, require_degree, require_delay, require_flag
from ..systems.system import Structure, System

_ON_INPUT_BASES = (
    "linear",
    "volterra",
    "wiener",
    "parallel wiener",
)  # whose only memory is the inputs' bases
_KINDS = {"laguerre": Laguerre, "kautz": Kautz, "gobf": GOBF}


@dataclass(frozen=True)
class Choices:
    """Lists have an entry for each input; None leaves the choice open."""

    bases: list[Basis | type | None]
    sizes: list[int | None]
    delays: list[int | None]
    feedthroughs: list[bool | None]
    degree: int | None
    names: tuple[str, ...]  # of the families wanted
    structures: frozenset[Structure]

    @classmethod
    def of(
        cls,
        families: Mapping[str, tuple[Structure, ...]],
        data: Data,
        basis: Any = None,
        size: Any = None,
        degree: Any = None,
        delay: Any = None,
        feedthrough: Any = None,
        structure: Any = None,
    ) -> Choices:
        """`families` has the structures that each name allows."""

        def each(name: str, value: Any, check: Any) -> list[Any]:
            return [None if item is None else check(item) for item in per_input(name, value, data)]

        bases = each("basis", basis, _basis_or_kind)
        sizes = each("size", size, lambda item: whole_number("size", item, 1, limits.MAX_BASIS_SIZE))
        bases = [b.resized(n) if isinstance(b, Basis) and n else b for b, n in zip(bases, sizes, strict=True)]
        sizes = [b.size if isinstance(b, Basis) else n for b, n in zip(bases, sizes, strict=True)]
        feedthroughs = each("feedthrough", feedthrough, lambda item: require_flag("feedthrough", item))
        degree = None if degree is None else require_degree(degree)
        if structure is not None:
            names = [structure] if isinstance(structure, str) or not np.iterable(structure) else structure
            structures = tuple(
                one_of("structure", name.lower() if isinstance(name, str) else name, families)
                for name in names
            )
            if not structures:
                raise ValueError("structure is an empty list. Name at least one, or leave it out.")
        else:
            structures = _ON_INPUT_BASES if any(bases) or any(sizes) else tuple(families)
        if degree is not None:
            structures = tuple(
                name for name in structures if (name in ("linear", "state-space")) == (degree == 1)
            )
        if not structures:
            raise ValueError(
                f"No model of structure {structure!r} has degree {degree}: degree 1 is structure='linear' "
                "or 'state-space', and higher degrees are the other structures'."
            )
        if structures == ("state-space",) and any(bases):
            raise ValueError(
                "A state-space model has no basis. Leave basis out; size sets the number of states."
            )
        if structures == ("hammerstein",) and (any(bases) or any(sizes)):
            raise ValueError(
                "basis and size are those of the inputs' filters, which a Hammerstein model does not have. "
                "To choose its output filter, use vk.fit with output_basis."
            )
        if (
            structures == ("parallel wiener",)
            and all(sizes)
            and (count := sum(sizes)) + sum(map(bool, feedthroughs)) < 3
        ):
            raise ValueError(
                f"A parallel Wiener model mixes three or more basis functions, but size gives "
                f"only {count}. Use a size of at least 3, or structure='volterra'."
            )
        if structures == ("volterra",):
            require_term_count([sum(size or 1 for size in sizes)] * (degree or 2))
        delays = each("delay", delay, lambda item: require_delay(item, data))
        return cls(
            bases,
            sizes,
            delays,
            feedthroughs,
            degree,
            structures,
            frozenset(s for name in structures for s in families[name]),
        )

    @property
    def states(self) -> int | None:
        """The size of a state-space model, if the caller fixed it."""
        return self.sizes[0] if self.wants("state-space") else None

    @property
    def wants_state_space(self) -> bool:
        return (
            self.wants("state-space", "linear")
            and not any(self.bases)
            and (not any(self.sizes) or bool(self.states))
        )

    def under_feedback(self, inputs: list[int]) -> Choices:
        """For only these inputs, and with no direct term."""
        kept: list[Any] = [[own[k] for k in inputs] for own in (self.bases, self.sizes, self.delays)]
        return replace(self, bases=kept[0], sizes=kept[1], delays=kept[2], feedthroughs=[False] * len(inputs))

    def wants(self, *names: str) -> bool:
        return any(name in self.names for name in names)

    def conformed(self, channel: Channel) -> Channel:
        """An input's channel, changed no more than the caller's choices require."""
        source, basis = channel.source, channel.basis
        kind, size, delay, direct = (
            self.bases[source],
            self.sizes[source],
            self.delays[source],
            self.feedthroughs[source],
        )
        if isinstance(kind, Basis):
            basis = kind
        elif basis is not None or kind or size:
            basis = basis or Laguerre(0.0, 1)
            size, pole = size or basis.size, basis.poles[0]
            if kind is Laguerre and not isinstance(basis, Laguerre):
                basis = Laguerre(float(abs(pole)), size)
            elif kind is Kautz and not isinstance(basis, Kautz):
                basis = (
                    Kautz(*basis.sections[0], size)
                    if len(basis.sections[0]) == 2
                    else Kautz.from_pole(pole, size)
                )
            basis = untied(basis.resized(size)) if kind is GOBF else basis.resized(size)
        if basis is None:  # the signal itself, which is direct only when it is not delayed
            lag = channel.delay if delay is None else delay + (not direct and channel.delay > delay)
            return replace(channel, delay=max(lag, (delay or 0) + (direct is False)))
        direct = channel.feedthrough if direct is None else direct
        return Channel(
            source, basis, channel.delay if delay is None else delay, direct, isinstance(kind, Basis)
        )

    def unfiltered(self, channel: Channel) -> Channel:
        """An input's channel in a state-space model."""
        delay, direct = self.delays[channel.source], self.feedthroughs[channel.source]
        return Channel(channel.source, None, channel.delay if delay is None else delay, direct is not False)

    def fits(self, system: System) -> bool:
        """Whether the inputs' channels are as the caller fixed them."""
        if isinstance(system, StateSpace):
            size = system.order + sum(integrator.order for integrator in system.integrators[:1])
            is_open = not any(self.bases) and all(
                own is None or own == size == self.states for own in self.sizes
            )
            return is_open and all(self.unfiltered(channel) == channel for channel in system.inputs)
        return all(_same(self.conformed(channel), channel) for channel in system.inputs)

    def allows(self, system: System) -> bool:
        is_polynomial = system.is_linear or (isinstance(system, Series) and not system.spline)
        has_degree = self.degree is None or (is_polynomial and system.degree == self.degree)
        return system.structure in self.structures and has_degree and self.fits(system)


def _same(one: Channel, other: Channel) -> bool:
    return one == other and type(one.basis) is type(other.basis)


def _basis_or_kind(basis: Any) -> Basis | type:
    if isinstance(basis, Basis) or any(basis is kind for kind in _KINDS.values()):
        return basis
    return _KINDS[one_of("basis", str(basis).lower(), _KINDS)]
