"""Kautz, Laguerre and generalised orthonormal bases, all on one section cascade."""

from __future__ import annotations

import cmath
import copy
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Complex
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..checks import Array, signal, whole_number
from .cascade import Section, run_sections, section_matrix


class Basis:
    """The first `size` functions of a cascade that repeats `sections`, each (pole,) or (b, c).

    All functions are strictly proper, and their impulse responses are orthonormal.
    """

    def __init__(self, sections: Iterable[Sequence[float]], size: int | None = None) -> None:
        self.sections: tuple[Section, ...] = tuple(map(_stable_section, sections))
        if not self.sections:
            raise ValueError("A basis needs at least one pole.")
        size = sum(map(len, self.sections)) if size is None else size
        self.size = whole_number("size", size, 1, limits.MAX_BASIS_SIZE)

    @property
    def order(self) -> list[int]:
        """The index into `sections` of each section along the cascade."""
        return _layout(tuple(map(len, self.sections)), self.size)[0]

    @property
    def cascade(self) -> list[Section]:
        return [self.sections[index] for index in self.order]

    @property
    def slots(self) -> list[int]:
        """Where each function sits in a state vector that has two entries for every section."""
        return _layout(tuple(map(len, self.sections)), self.size)[1]

    @property
    def poles(self) -> np.ndarray:
        """The poles of `sections`, conjugates included."""
        return np.array([pole for section in self.sections for pole in section_poles(section)])

    def filter(self, u: ArrayLike) -> Array:
        """The input filtered by each function, from rest.

        Parameters
        ----------
        u : array, (samples,)

        Returns
        -------
        array, (samples, size)

        Examples
        --------
        >>> vk.Laguerre(0.0, 2).filter([1, 2, 3]).tolist()
        [[0.0, 0.0], [1.0, 0.0], [2.0, 1.0]]
        """
        values = signal("u", u)
        matrices = np.array([section_matrix(section) for section in self.cascade])
        rows = np.full(2 * len(matrices), self.size)
        rows[self.slots] = np.arange(self.size)
        out = np.empty((self.size + 1, len(values)))
        run_sections(matrices, 0, len(matrices), values, np.zeros(len(rows)), rows, out)
        return out[:-1].T

    def impulse_response(self, samples: int) -> Array:
        """The functions in time.

        Parameters
        ----------
        samples : int

        Returns
        -------
        array, (samples, size)

        Examples
        --------
        >>> functions = vk.Kautz(0.9, -0.7, 4).impulse_response(500)
        >>> np.allclose(functions.T @ functions, np.eye(4))
        True
        """
        return self.filter(np.arange(whole_number("samples", samples, 1, limits.MAX_SAMPLES)) == 0)

    def state_space(self) -> tuple[Array, Array, Array]:
        """The filters as one linear system.

        Returns
        -------
        (A, B, C)
            x(t+1) = A x(t) + B u(t), and the functions are C x(t).

        Examples
        --------
        >>> a, b, c = vk.Laguerre(0.6, 3).state_space()
        >>> a.diagonal()
        array([0.6, 0.6, 0.6])
        """
        count = 2 * len(self.order)
        update, entering = np.zeros((count, count + 1)), np.eye(count + 1)[count]
        for s, section in enumerate(self.cascade):
            mapped = np.array(section_matrix(section)) @ np.vstack([np.eye(2, count + 1, 2 * s), entering])
            update[2 * s : 2 * s + 2], entering = mapped[:2], mapped[2]
        used = [2 * s + k for s, section in enumerate(self.cascade) for k in range(len(section))]
        return update[np.ix_(used, used)], update[used, count], np.eye(self.size, len(used))

    def frequency_response(self, omega: ArrayLike) -> np.ndarray:
        """Each function's gain at some frequencies.

        Parameters
        ----------
        omega : array
            In rad/sample.

        Returns
        -------
        complex array, (frequencies, size)

        Examples
        --------
        >>> np.abs(vk.Laguerre(0.6, 2).frequency_response([0.0, np.pi]))
        array([[2. , 2. ],
               [0.5, 0.5]])
        """
        z = np.exp(1j * np.atleast_1d(np.asarray(omega, dtype=float)))
        entering, states = np.ones_like(z), []
        for section in self.cascade:
            m = section_matrix(section)
            common = m[0][2] * entering / ((z - m[0][0]) * (z - m[1][1]) - m[0][1] * m[1][0])
            states += [common * (z - m[1][1]), common * m[1][0]]
            entering = m[2][0] * states[-2] + m[2][1] * states[-1] + m[2][2] * entering
        return np.array(states)[self.slots].T

    def resized(self, size: int) -> Self:
        """The same poles with another number of functions.

        Parameters
        ----------
        size : int

        Returns
        -------
        Basis
            Of the same kind.

        Examples
        --------
        >>> vk.Laguerre(0.6, 2).resized(5)
        Laguerre(pole=0.6, size=5)
        """
        basis = copy.copy(self)
        basis.size = whole_number("size", size, 1, limits.MAX_BASIS_SIZE)
        return basis

    def moved(self, sections: Iterable[Section]) -> Self:
        """The same kind and size of basis with other, stable, section parameters."""
        basis = copy.copy(self)
        basis.sections = tuple(sections)
        return basis

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Basis) and (self.sections, self.size) == (other.sections, other.size)

    def __hash__(self) -> int:
        return hash((self.sections, self.size))


class Kautz(Basis):
    """Kautz functions, whose poles are the roots of z² + b(c - 1)z - c.

    Every (b, c) in the open square (-1, 1)² is stable. The poles are complex where
    b²(1 - c)² + 4c < 0, and real elsewhere.

    Parameters
    ----------
    b, c : float
        Each between -1 and 1. For complex poles, b sets their angle and -c is the square of their radius.
    size : int
        The number of functions.

    Examples
    --------
    >>> np.round(vk.Kautz(b=0.9, c=-0.7, size=6).pole, 3).item()
    (0.765+0.339j)
    """

    def __init__(self, b: float, c: float, size: int) -> None:
        super().__init__([(b, c)], size)

    @classmethod
    def from_pole(cls, p: complex, size: int) -> Kautz:
        """The basis with the poles p and its conjugate.

        Parameters
        ----------
        p : complex
            Inside the unit circle.
        size : int
            The number of functions.

        Returns
        -------
        Kautz

        Examples
        --------
        >>> vk.Kautz.from_pole(0.5j, 4)
        Kautz(b=0.0, c=-0.25, size=4)
        """
        return cls(*pair_section(_stable_pole(p)), size)

    @property
    def b(self) -> float:
        return self.sections[0][0]

    @property
    def c(self) -> float:
        return self.sections[0][1]

    @property
    def pole(self) -> complex:
        """The pole in the upper half plane or, of two real poles, the larger."""
        return section_poles(self.sections[0])[0]

    def __repr__(self) -> str:
        return f"Kautz(b={self.b!r}, c={self.c!r}, size={self.size})"


class Laguerre(Basis):
    """Laguerre functions with one real pole. A pole of 0 gives plain delays.

    Parameters
    ----------
    pole : float
        Between -1 and 1; the nearer to 1, the longer the memory.
    size : int
        The number of functions.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Laguerre(pole=0.7, size=5))
    """

    def __init__(self, pole: float, size: int) -> None:
        super().__init__([(pole,)], size)

    @property
    def pole(self) -> float:
        return self.sections[0][0]

    def __repr__(self) -> str:
        return f"Laguerre(pole={self.pole!r}, size={self.size})"


class GOBF(Basis):
    """Generalised orthonormal basis functions: one for each real pole and two for each complex one.

    Conjugates are implied; one that is listed all the same is not counted twice. A larger `size`
    repeats the poles in turn.

    Parameters
    ----------
    poles : list of complex
        Inside the unit circle.
    size : int, optional
        The number of functions; by default one for each pole, conjugates included.

    Examples
    --------
    >>> vk.GOBF([0.9, 0.7 + 0.4j]).size
    3
    """

    def __init__(self, poles: Iterable[complex], size: int | None = None) -> None:
        if not np.iterable(poles):
            raise ValueError(f"poles must be a list of numbers, not {poles!r}.")
        sections: list[Section] = []
        implied: list[complex] = []
        for pole in map(_stable_pole, poles):
            if twins := [other for other in implied if abs(other - pole) < 1e-12 * abs(pole.imag)]:
                implied.remove(twins[0])
            elif pole.imag:
                sections.append(pair_section(pole))
                implied.append(pole.conjugate())
            else:
                sections.append((pole.real,))
        super().__init__(sections, size)

    @classmethod
    def from_sections(cls, sections: Iterable[Sequence[float]], size: int | None = None) -> GOBF:
        """From sections, each (pole,) or (b, c). A (b, c) section may hold two real poles.

        Parameters
        ----------
        sections : list of tuples
            Every number lies between -1 and 1.
        size : int, optional
            As in `GOBF`.

        Returns
        -------
        GOBF

        Examples
        --------
        >>> vk.GOBF.from_sections([(0.9,), (0.8, -0.6)], size=6).poles.shape
        (3,)
        """
        basis = cls.__new__(cls)
        Basis.__init__(basis, sections, size)
        return basis

    def __repr__(self) -> str:
        return f"GOBF.from_sections({list(self.sections)!r}, size={self.size})"


@lru_cache(maxsize=1024)
def _layout(lengths: tuple[int, ...], size: int) -> tuple[list[int], list[int]]:
    order: list[int] = []
    slots: list[int] = []
    while len(slots) < size:
        index = len(order) % len(lengths)
        slots += range(2 * len(order), 2 * len(order) + lengths[index])
        order.append(index)
    return order, slots[:size]


def pair_section(pole: complex) -> tuple[float, float]:
    """The (b, c) whose poles are `pole` and its conjugate."""
    square = abs(pole) ** 2
    return 2 * pole.real / (1 + square), -square


def section_poles(section: Section) -> list[complex]:
    if len(section) == 1:
        return [complex(section[0])]
    b, c = section
    middle = b * (1 - c) / 2
    root = cmath.sqrt(middle * middle + c)
    return [middle + root, middle - root]


def section_with(poles: Sequence[complex]) -> Section:
    """The section with one real pole, two real poles or a conjugate pair."""
    if len(poles) == 1:
        return (poles[0].real,)
    product = (poles[0] * poles[1]).real
    return (poles[0] + poles[1]).real / (1 + product), -product


def no_slower_than(section: Section, rate: float) -> Section:
    """The section itself, unless a pole is nearer to 1 than `rate`; that pole then moves out to this distance."""
    poles = section_poles(section)
    if min(abs(1 - pole) for pole in poles) >= rate:
        return section
    logs = [cmath.log(pole) if abs(1 - pole) < rate else None for pole in poles]
    return section_with(
        [cmath.exp(1.02 * rate * s / abs(s)) if s else p for s, p in zip(logs, poles, strict=True)]
    )


def no_less_damped_than(section: Section, rate: float) -> Section:
    """The section itself, unless a pole decays by less than `rate` a sample; that pole then moves in."""
    poles = section_poles(section)
    if max(map(abs, poles)) <= 1 - rate:
        return section
    return section_with([pole * min((1 - 1.02 * rate) / (abs(pole) or 1.0), 1.0) for pole in poles])


def _stable_pole(pole: Any) -> complex:
    if not isinstance(pole, Complex):
        raise ValueError(f"A pole must be a number, not {pole!r}.")
    if not abs(complex(pole)) < 1:
        raise ValueError(f"The pole {pole} is unstable: it must lie inside the unit circle, |pole| < 1.")
    return complex(pole)


def _stable_section(section: Sequence[Any]) -> Section:
    if not np.iterable(section) or len(section) not in (1, 2):
        raise ValueError(f"A section is (pole,) or (b, c), not {section!r}.")
    for name, value in zip(("pole",) if len(section) == 1 else ("b", "c"), section, strict=True):
        if not isinstance(value, Complex) or complex(value).imag:
            raise ValueError(
                f"{name} must be a real number, not {value!r}. For a complex pole use Kautz.from_pole."
            )
        if not abs(complex(value)) < 1:
            raise ValueError(
                f"{name} = {value} makes the basis unstable: it must lie strictly between -1 and 1."
            )
    return tuple(complex(value).real for value in section)
