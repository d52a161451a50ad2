"""The poles of a Volterra model: one basis for all its kernel orders, or a basis for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

import numpy as np

from ..checks import Array, one_of, real_array
from ..systems.bases import GOBF, Basis, Kautz, Laguerre, section_poles, section_with
from ..systems.cascade import Section

BASES = {"kautz": Kautz, "laguerre": Laguerre, "gobf": GOBF}


@dataclass(frozen=True)
class Poles:
    """`bases` are of one kind and size. Their sections, each (pole,) or (b, c), are numbered through from 0."""

    bases: tuple[Basis, ...]

    @classmethod
    def of(cls, kind: str, size: int, bases: Sequence[Basis]) -> Poles:
        """Bases of this `kind` and `size` with the poles of `bases`, as far as that kind can hold them."""
        return cls(tuple(_converted(basis, one_of("basis", kind, BASES), size) for basis in bases))

    @classmethod
    def given(cls, kind: str, size: int, count: int, start: Any) -> Poles:
        """From a user's `start`: a pole, (b, c) or a basis for all `count` bases, or a list with a basis for each."""
        is_list = isinstance(start, list | tuple) and any(isinstance(part, Basis) for part in start)
        bases = [_basis_from(part, kind) for part in start] if is_list else [_basis_from(start, kind)] * count
        if len(bases) != count:
            raise ValueError(
                f"There are {len(bases)} bases where {count} are needed: one, or with per_order=True one for "
                "each kernel order."
            )
        return cls.of(kind, size, bases)

    @property
    def basis(self) -> Basis:
        return self.bases[0]

    @property
    def orders(self) -> dict[int, Basis]:
        """The argument of `fit` that gives the higher orders their own bases."""
        return dict(enumerate(self.bases[1:], start=2))

    @property
    def kind(self) -> str:
        return kind_of(self.basis)

    @property
    def sections(self) -> list[Section]:
        return [section for basis in self.bases for section in basis.sections]

    @property
    def owners(self) -> list[int]:
        """The index in `bases` of each section."""
        return [index for index, basis in enumerate(self.bases) for _ in basis.sections]

    @property
    def parameters(self) -> Array:
        return np.concatenate(self.sections)

    @property
    def columns(self) -> list[range]:
        """Where each section is in `parameters`."""
        ends = accumulate(map(len, self.sections))
        return [range(end - len(section), end) for section, end in zip(self.sections, ends, strict=True)]

    @property
    def names(self) -> tuple[str, ...]:
        """Those of `parameters`. Several sections are told apart by their number."""
        numbers = range(len(self.sections)) if len(self.sections) > 1 else [""]
        pairs = zip(numbers, self.sections, strict=True)
        return tuple(f"{name}{number}" for number, section in pairs for name in parameter_names(section))

    def moved(self, parameters: Sequence[float] | Array) -> Poles:
        values = map(float, parameters)
        return Poles(
            tuple(
                basis.moved([tuple(islice(values, len(section))) for section in basis.sections])
                for basis in self.bases
            )
        )

    def with_section(self, number: int, section: Sequence[float] | Array) -> Poles:
        parameters = self.parameters
        parameters[self.columns[number]] = section
        return self.moved(parameters)

    def resized(self, size: int) -> Poles:
        return Poles(tuple(basis.resized(size) for basis in self.bases))

    def __str__(self) -> str:
        if len(self.bases) == 1:
            return str(self.basis)
        return "\n".join(f"order {order}: {basis}" for order, basis in enumerate(self.bases, start=1))


def kind_of(basis: Basis) -> str:
    return next((kind for kind, own in BASES.items() if isinstance(basis, own)), "gobf")


def parameter_names(section: Sequence[Any]) -> tuple[str, ...]:
    return ("b", "c") if len(section) == 2 else ("pole",)


def _basis_from(start: Any, kind: str) -> Basis:
    if not isinstance(start, Basis):
        values = real_array("start", start).ravel().tolist()
        if len(values) != (1 if kind == "laguerre" else 2):
            form = "a pole" if kind == "laguerre" else "a pair (b, c)"
            raise ValueError(f"start must be {form} or a basis, not {start!r}.")
        return GOBF.from_sections([values])
    if kind not in ("gobf", kind_of(start)):
        raise ValueError(f"{start} is no {kind} basis. Pass basis={kind_of(start)!r} with it.")
    return start


def _converted(basis: Basis, kind: str, size: int) -> Basis:
    first = basis.sections[0]
    if kind == "laguerre":
        return Laguerre(_real_part(first), size)
    if kind == "kautz":
        b, c = first if len(first) == 2 else section_with([first[0]] * 2)
        return Kautz(b, c, size)
    # Each place in the cascade gets a section of its own. Half a pair becomes a real pole.
    *sections, last = basis.resized(size).cascade
    fits = sum(map(len, sections)) + len(last) == size
    return GOBF.from_sections([*sections, last if fits else (_real_part(last),)], size)


def _real_part(section: Section) -> float:
    return max(section_poles(section), key=abs).real
