"""An input for an experiment, and the checks that every kind of it shares."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from ..checks import Array, positive_number, real_array, whole_number
from ..data import as_columns
from ..limits import MAX_INPUTS, MAX_SAMPLES
from ..names import default_names
from ..writing import protect_other_files, replacing, rows_of, write_table

_FEWEST_SAMPLES = 4


@dataclass(frozen=True, eq=False, repr=False)
class Excitation(NDArrayOperatorsMixin):
    """An input that works as its array `u`: (samples,) for one input, else (samples, inputs)."""

    u: Array
    dt: float | None
    input_names: tuple[str, ...]
    description: str

    @property
    def shape(self) -> tuple[int, ...]:
        return self.u.shape

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as CSV, with every digit: the time in seconds if there is a `dt`, then each input.

        Parameters
        ----------
        path : str or Path
            Only a file with the same columns is replaced, so a log of measurements is safe.

        Returns
        -------
        None

        Examples
        --------
        >>> vk.signals.prbs(127, inputs="valve", dt=0.5).save("input.csv")
        >>> vk.files.read_inputs("input.csv").dt
        0.5
        """
        names, header = ["time (s)"] * bool(self.dt) + list(self.input_names), io.StringIO()
        write_table(header, names, [])
        first_line = header.getvalue()
        protect_other_files(
            path,
            f"signal with the columns {', '.join(names)}",
            lambda opening: first_line.encode().startswith(opening[: len(first_line.encode())]),
        )
        rows = rows_of(list(as_columns(self.u).T))
        if dt := self.dt:  # 15 digits give 0.3, not 0.30000000000000004
            rows = ((f"{k * dt:.15g}", *row) for k, row in enumerate(rows))
        with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            write_table(file, names, rows)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.u, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        """Arithmetic gives plain arrays, of which the description would not be true."""
        if "out" in options:
            options["out"] = tuple(map(_plain, options["out"]))
        return getattr(ufunc, method)(*map(_plain, operands), **options)

    def __len__(self) -> int:
        return len(self.u)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.u)

    def __getitem__(self, index: Any) -> Any:
        return self.u[index]

    def __repr__(self) -> str:
        period = f", dt = {self.dt:.6g} s" if self.dt else ""
        return (
            f"<Excitation {', '.join(self.input_names)}: {len(self):,} samples{period}; {self.description}>"
        )


def _plain(operand: Any) -> Any:
    return operand.u if isinstance(operand, Excitation) else operand


class Request(NamedTuple):
    """What any signal is asked for, checked. `limits` has a row (low, high) for each input."""

    samples: int
    limits: Array
    names: tuple[str, ...]
    dt: float | None
    rng: np.random.Generator

    @classmethod
    def checked(
        cls, samples: int, limits: ArrayLike, inputs: int | Sequence[str] | None, dt: float | None, seed: int
    ) -> Request:
        samples = whole_number("samples", samples, _FEWEST_SAMPLES, MAX_SAMPLES)
        ends = real_array("limits", limits)
        if ends.ndim not in (1, 2) or ends.shape[-1] != 2:
            raise ValueError(f"limits must be (low, high), or one such pair for each input, not {limits!r}.")
        ends = np.atleast_2d(ends)
        names = _input_names(len(ends) if inputs is None else inputs)
        if len(ends) not in (1, len(names)):
            raise ValueError(f"There are {len(ends)} pairs of limits for {len(names)} input(s).")
        if not (ends[:, 0] < ends[:, 1]).all():
            raise ValueError(f"In limits, each low must be below its high, unlike in {ends.tolist()}.")
        whole_number("samples × inputs", samples * len(names), maximum=MAX_SAMPLES)
        dt = None if dt is None else positive_number("dt", dt)
        rng = np.random.default_rng(whole_number("seed", seed))
        return cls(samples, np.broadcast_to(ends, (len(names), 2)), names, dt, rng)

    def filled(self, columns: Sequence[Array], description: str) -> Excitation:
        """Each column stretched to reach both of its limits exactly."""
        u, (low, high) = np.column_stack(columns), self.limits.T
        share = (u - u.min(axis=0)) / np.ptp(u, axis=0)
        u = ((1 - share) * low + share * high).clip(low, high)
        return Excitation(u[:, 0] if len(columns) == 1 else u, self.dt, self.names, description)

    def band_text(self, low: float, high: float) -> str:
        """From cycles per sample."""
        scale, unit = (self.dt, "Hz") if self.dt else (1.0, "cycles per sample")
        return f"{low / scale:.3g} to {high / scale:.3g} {unit}"


def _input_names(inputs: int | Sequence[str]) -> tuple[str, ...]:
    if isinstance(inputs, Integral) or not np.iterable(inputs):
        return tuple(default_names("u", whole_number("inputs", inputs, 1, MAX_INPUTS)))
    names = (inputs,) if isinstance(inputs, str) else tuple(map(str, inputs))
    whole_number("the number of inputs", len(names), 1, MAX_INPUTS)
    if len(set(names)) < len(names):
        raise ValueError(f"The names of the inputs must differ: {list(names)}.")
    return names
