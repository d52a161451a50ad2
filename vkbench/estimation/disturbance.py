"""What was taken off a measured output because no model explained it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..data import Data, as_columns
from ..systems.form import require

_SAME_LEVEL = 0.5  # of that error
_LISTED = 3  # places that a note names


@dataclass(frozen=True)
class Disturbance:
    """In the output's units. Rows count through the `samples` of all records, end to end.

    The level is linear between the evenly spaced values of `drift`, moves by each of `jumps` at its row, and ends at
    zero. The rows of `spikes` are left out, as are those from the first of a `frozen` pair to before its second.
    """

    samples: int = 0
    drift: tuple[float, ...] = ()
    jumps: tuple[tuple[int, float], ...] = ()
    spikes: tuple[int, ...] = ()
    frozen: tuple[tuple[int, int], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.drift or self.jumps or self.spikes or self.frozen)

    def __add__(self, other: Disturbance) -> Disturbance:
        """With the rows that either leaves out, and the level of `other`."""
        spikes, frozen = tuple(sorted(self.spikes + other.spikes)), tuple(sorted(self.frozen + other.frozen))
        return replace(other, spikes=spikes, frozen=frozen)

    def without_level(self) -> Disturbance:
        return replace(self, drift=(), jumps=())

    def is_like(self, other: Disturbance, error: float) -> bool:
        """Whether it leaves out the same rows, and its level is the same to within a model's RMS `error`."""
        if not (self.spread and other.spread):
            return self == other or not (self or other)
        gap = (self.level() - other.level()) / (error or 1.0)
        return self.without_level() == other.without_level() and bool(np.var(gap) < _SAME_LEVEL**2)

    def check(self) -> None:
        rows = [*self.spikes, *(row for row, _ in self.jumps), *(start for start, _ in self.frozen)]
        require(
            all(0 <= row < self.samples for row in rows), "A disturbance must lie within the training data"
        )

    def level(self) -> Array:
        drift = self.drift or (0.0,)
        level = np.interp(np.arange(self.samples), np.linspace(0, self.samples - 1, len(drift)), drift)
        for row, size in self.jumps:
            level[:row] -= size
        return level

    @property
    def spread(self) -> float:
        """The level's standard deviation."""
        if not (self.drift or self.jumps):
            return 0.0
        peak = float(np.abs(level := self.level()).max()) or 1.0  # so that no square overflows
        return peak * float(np.std(level / peak))

    def taken_off(self, y: Array) -> Array:
        """Other data than that in which it was found stays as it is."""
        if not self or len(y) != self.samples:
            return y
        y = y - self.level()
        y[list(self.spikes)] = np.nan
        for start, stop in self.frozen:
            y[start:stop] = np.nan
        return y

    def notes(self, name: str, y: Array) -> list[str]:
        """For the measured output `y`."""
        notes = []
        if self.spikes:
            places = [f"{y[row]:.3g} of {name} at row {row}" for row in self.spikes[:1]]
            more = f", and {len(self.spikes) - 1} more like it" if len(self.spikes) > 1 else ""
            notes.append(f"Left out as wild, since no model explains it: the value {places[0]}{more}.")
        if self.frozen:
            places = [f"{start} to {stop - 1}" for start, stop in self.frozen]
            notes.append(f"Left out as frozen: {name} keeps one value in rows {_listed(places)}.")
        changes = []
        if self.jumps:
            changes.append(f"jumps by {_listed([f'{size:.3g} at row {row}' for row, size in self.jumps])}")
        if self.drift:
            changes.append(f"drifts by about {np.ptp(self.drift):.3g}")
        if changes:
            notes.append(
                f"The level of {name} {', and '.join(changes)}, which no input explains. That was taken off, and "
                "the model has the level at the end of the data."
            )
        return notes


def undisturbed(data: Data, disturbances: Sequence[Disturbance]) -> Data:
    """With one of `disturbances` taken off each output."""
    if not any(disturbances):  # long data is not held twice
        return data
    pairs = zip(disturbances, as_columns(data.y).T, strict=True)
    y = np.column_stack([disturbance.taken_off(column) for disturbance, column in pairs])
    edges = np.cumsum([len(record.y) for record in data.records])[:-1]
    return data.with_records(zip((record.u for record in data.records), np.split(y, edges), strict=True))


def _listed(places: list[str]) -> str:
    more = f", and {len(places) - _LISTED} more" if len(places) > _LISTED else ""
    return ", ".join(places[:_LISTED]) + more
