"""Dataclasses to JSON values and back, by their annotations. Every refusal names the entry at fault."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from .. import limits
from ..checks import Array, Bounds, one_of, whole_number
from ..systems.bases import GOBF, Basis, Kautz, Laguerre
from ..systems.monomials import Monomials
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.system import System

NOT_FINITE = ("inf", "-inf", "nan")  # strict JSON has no such numbers, so they are written as text
_KINDS = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class Field:
    value: Any
    name: str

    def __getitem__(self, key: str) -> Field:
        self.require(key in self.of(dict), f"has no entry {key!r}")
        return Field(self.value[key], f"{self.name}.{key}")

    def require(self, condition: Any, fault: str) -> None:
        if not condition:
            raise ValueError(f"{self.name} {fault}.")

    def of(self, kind: type) -> Any:
        self.require(type(self.value) is kind, f"must be {_KINDS[kind]}")
        return self.value

    def items(self, least: int = 0, most: int | None = None) -> list[Field]:
        whole_number(f"the length of {self.name}", len(self.of(list)), least, most)
        return [Field(item, f"{self.name}[{index}]") for index, item in enumerate(self.value)]

    def whole(self, least: int, most: int) -> int:
        return whole_number(self.name, self.value, least, most)

    def numbers(self, *shape: int | None, finite: bool = True) -> Array:
        """An array of `shape`, in which None stands for any length."""
        cells = np.array(self.value, dtype=object)
        if cells.shape == (0,) and len(shape) == 2:
            cells = cells.reshape(0, shape[1] or 0)
        fits = cells.ndim == len(shape) and all(
            n in (None, m) for n, m in zip(shape, cells.shape, strict=True)
        )
        wanted = " × ".join("any" if n is None else str(n) for n in shape) or "one number"
        self.require(fits, f"has shape {cells.shape}, but must be {wanted}")
        self.require(
            all(type(cell) in (float, int) or cell in NOT_FINITE for cell in cells.flat), "must hold numbers"
        )
        array = cells.astype(float)
        self.require(not finite or np.isfinite(array).all(), "must be finite")
        return array

    def positive(self, *shape: int) -> Array:
        self.require(((array := self.numbers(*shape)) > 0).all(), "must be positive")
        return array

    def record(self, kind: Any) -> Any:
        """A value of an annotated type, as `plain` wrote it."""
        origin, arguments = get_origin(kind), get_args(kind)
        if kind in (Array, Bounds):
            return self.numbers(*[None] * _depth(self.value), finite=kind is not Bounds)
        if origin in (UnionType, Union):
            (other,) = (option for option in arguments if option is not NoneType)
            return None if self.value is None else self.record(other)
        if origin is tuple and arguments[1] is ...:
            return tuple(item.record(arguments[0]) for item in self.items())
        if origin is tuple:
            items = self.items(len(arguments), len(arguments))
            return tuple(item.record(own) for item, own in zip(items, arguments, strict=True))
        if kind in _READERS:
            return _READERS[kind](self)
        if is_dataclass(kind):
            return self._dataclass(kind)
        if issubclass(kind, tuple):
            return kind(*self.record(tuple[*get_type_hints(kind).values()]))  # type: ignore[misc]
        if issubclass(kind, Enum):
            return kind(one_of(self.name, self.value, [member.value for member in kind]))
        return float(self.numbers(finite=False)) if kind is float else self.of(kind)

    def _dataclass(self, kind: Any) -> Any:
        """Entries that are left out take their defaults."""
        hints, given = _hints(kind), self.of(dict)
        names = [f.name for f in fields(kind) if f.name in given or f.default is MISSING]
        return kind(**{name: self[name].record(hints[name]) for name in names})


def plain(value: Any) -> Any:
    """As JSON can hold it. A dataclass is its fields, so a block stores what it declares."""
    if isinstance(value, np.ndarray | np.generic):
        if np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Basis):
        kind = "Kautz" if isinstance(value, Kautz) else "Laguerre" if isinstance(value, Laguerre) else "GOBF"
        return {"kind": kind, "size": value.size, "sections": plain(value.sections)}
    if isinstance(value, Monomials):
        return {"variables": value.n_variables, "terms": plain(value.terms)}
    if is_dataclass(value):
        entries = {field.name: plain(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, **entries} if isinstance(value, System) else entries
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _depth(value: Any) -> int:
    """Of an array, which is a vector or a matrix."""
    return 2 if isinstance(value, list) and value and isinstance(value[0], list) else 1


def _basis(entry: Field) -> Basis:
    sections = [
        section.numbers(None).tolist() for section in entry["sections"].items(1, limits.MAX_BASIS_SIZE)
    ]
    kind, size = entry["kind"].of(str), entry["size"].whole(1, limits.MAX_BASIS_SIZE)
    match kind, sections:
        case "Kautz", [[b, c]]:
            return Kautz(b, c, size)
        case "Laguerre", [[pole]]:
            return Laguerre(pole, size)
    entry.require(
        kind == "GOBF", "must be a Kautz basis with one (b, c), a Laguerre with one pole, or a GOBF"
    )
    return GOBF.from_sections(sections, size)


def _monomials(entry: Field) -> Monomials:
    count = entry["variables"].whole(1, limits.MAX_INPUTS * (limits.MAX_BASIS_SIZE + 1))
    terms = [
        tuple(variable.whole(0, count - 1) for variable in term.items(0, limits.MAX_DEGREE))
        for term in entry["terms"].items(0, 2 * limits.MAX_TERMS)
    ]
    entry["terms"].require(
        len(set(terms)) == len(terms) and all(list(term) == sorted(term) for term in terms),
        "must all differ, each with its variables in rising order",
    )
    return Monomials(terms, count)


def _system(entry: Field) -> System:
    kinds = {kind.__name__: kind for kind in (Series, StateSpace)}
    return entry.record(kinds[one_of(f"{entry.name}.type", entry["type"].value, kinds)])


_READERS: dict[type, Callable[[Field], Any]] = {Basis: _basis, Monomials: _monomials, System: _system}
