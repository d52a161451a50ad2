"""The free-run error of a system as a least-squares problem in any of its parameters.

Poles enter by their artanh, so every step stays stable. Without feedback the output is linear in the
coefficients, which are then solved for at every point (variable projection, with Kaufman's Jacobian).
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..marquardt import Point, Settings, minimise
from ..systems.form import Form
from ..systems.simulation import Simulation, Tangent
from . import stopping
from .estimate import Estimate
from .noise import Whitening
from .prior import StateSpread

GROUPS = ("poles", "states", "dynamics", "input", "projection", "coefficients", "output")
LARGEST_ARTANH = 8.5  # a pole parameter stays 1e-7 inside the stable interval
_POLE_HOLD = 0.1  # of the noise level: poles that the data does not determine stay where they are
_CHUNK_ENTRIES = 2**16  # of the Jacobian at a time, which then stays in the processor's cache
_FEWEST_ROWS = 512  # below this a Gram product is slow
_DIVERGED = 1e300
_NO_PLACES = np.empty(0, dtype=np.intp)

Admission = Callable[[Array], Array | None]  # the nearest acceptable values of a form, or None to refuse them


class Trial(NamedTuple):
    """A point of the problem, as the kernel takes it."""

    values: Array
    states: Sequence[Array]


class OutputError:
    """The parameter vector holds the `free` groups in the order of GROUPS; states have a set for each record.

    `spread` is the prior of the initial states, and `start` the first sample simulated. `holds` are penalties on
    moving a group from where it starts.
    """

    def __init__(
        self,
        estimate: Estimate,
        free: Collection[str],
        spread: StateSpread,
        holds: Mapping[str, Array] | None = None,
        admission: Admission | None = None,
        start: int | None = None,
    ) -> None:
        self.estimate, self.spread, self.records = estimate, spread, estimate.experiment.records
        self.form, self._admission = estimate.system.form, admission
        self.first_sample = estimate.system.delay if start is None else start
        self.places = {g: self.form.groups.get(g, _NO_PLACES) if g in free else _NO_PLACES for g in GROUPS}
        parts = {group: self.form.values[places] for group, places in self.places.items()}
        parts["poles"] = np.arctanh(parts["poles"])
        if "states" in free:
            parts["states"] = spread.coordinates(
                np.array([s[: len(spread.mean)] for s in estimate.states])
            ).ravel()
        self.counts = {group: len(part) for group, part in parts.items()}
        self.slices, edge = {}, 0
        for group, count in self.counts.items():
            self.slices[group], edge = slice(edge, edge + count), edge + count
        self.free = tuple(group for group in GROUPS if self.counts[group])
        self.start = np.concatenate(list(parts.values()))
        self.bounds = np.full((2, len(self.start)), np.inf)
        self.bounds[:, self.slices["poles"]] = LARGEST_ARTANH
        self.bounds[0] *= -1
        self.anchor = self.start.copy()
        self.anchor[self.slices["states"]] = self.anchor[self.slices["coefficients"]] = 0.0
        self.penalty = self._penalty(holds or {})
        self._projected = "coefficients" in self.free and estimate.system.is_affine_in_coefficients
        self._later = np.concatenate([self.places[group] for group in GROUPS[2:]])
        self._tangents: dict[tuple[str, ...], Tangent | None] = {(): None}

    def _penalty(self, holds: Mapping[str, Array]) -> Array:
        prior, diagonal = self.estimate.prior, np.zeros(len(self.start))
        diagonal[self.slices["poles"]], diagonal[self.slices["states"]] = (
            _POLE_HOLD * prior.level,
            prior.level,
        )
        penalty = np.diag(diagonal)
        for group in self.free:
            if group == "coefficients" or group in holds:
                own = self.slices[group]
                penalty[own, own] = holds[group] if group in holds else prior.matrix(self.counts[group])
        return penalty

    def at(self, x: Array) -> Trial:
        values, states = self.form.values.copy(), self.estimate.states
        values[self.places["poles"]] = np.tanh(x[self.slices["poles"]])
        values[self._later] = x[self.slices["states"].stop :]
        if "states" in self.free:
            found = (
                self.spread.mean + x[self.slices["states"]].reshape(len(states), -1) @ self.spread.factor.T
            )
            states = tuple(
                np.concatenate([new, old[len(new) :]]) for new, old in zip(found, states, strict=True)
            )
        return Trial(values, states)

    def unpack(self, x: Array) -> Estimate:
        (values, states), system = self.at(x), self.estimate.system
        moved = self.free not in ((), ("states",))
        return replace(
            self.estimate, system=system.with_values(values) if moved else system, states=tuple(states)
        )

    def tangent(self, groups: tuple[str, ...]) -> Tangent | None:
        if groups not in self._tangents:
            places = [self.places[group] if group in groups else _NO_PLACES for group in GROUPS]
            directions = self.spread.factor[:, : None if "states" in groups else 0]
            self._tangents[groups] = Tangent.of(self.form, places[0], directions, np.concatenate(places[2:]))
        return self._tangents[groups]

    def columns(self, record: int) -> np.ndarray:
        """The parameter of each of one record's columns, and the place of the residual after them."""
        states, each = self.slices["states"], self.counts["states"] // len(self.records)
        own = states.start + record * each + np.arange(each)
        return np.concatenate([np.arange(states.start), own, np.arange(states.stop, len(self.start) + 1)])

    def derivatives(
        self,
        trial: Trial,
        record: int,
        groups: tuple[str, ...],
        cuts: Collection[int] = (),
        form: Form | None = None,
    ) -> Iterator[tuple[slice, Array]]:
        """Stretch by stretch, `Simulation.rows` for one record. No stretch crosses one of the `cuts`."""
        u, form = self.records[record].u, form or self.form
        simulation = Simulation(form, trial.states[record], self.tangent(groups), trial.values)
        step = max(_CHUNK_ENTRIES // (simulation.columns + 1), _FEWEST_ROWS) // len(form.outputs) + 1
        starts = sorted(
            {*range(self.first_sample, len(u), step), *(c for c in cuts if self.first_sample < c < len(u))}
        )
        for start, stop in zip(starts, [*starts[1:], len(u)], strict=False):
            yield slice(start, stop), simulation.rows(u, start, stop)

    def rows(
        self, trial: Trial, record: int, groups: tuple[str, ...], cuts: Collection[int] = ()
    ) -> Iterator[tuple[slice, Array]]:
        """The same as a weighted and whitened Jacobian, with the residual as a last column."""
        (_, y, weight), whitening = self.records[record], None
        for samples, rows in self.derivatives(trial, record, groups, cuts):
            whitening = whitening or Whitening(self.estimate.prior.filters, rows.shape[2])
            yield samples, whitening(rows, y[samples], weight[samples])

    def gram(self, trial: Trial, groups: tuple[str, ...]) -> Array:
        """[J r]'[J r] for no group, for the coefficients alone, or for all that are free."""
        scattered = "states" in groups and len(self.records) > 1
        size = 1 + sum(self.counts[group] for group in groups)
        total = np.zeros((size, size))
        with np.errstate(all="ignore"):  # a trial step may diverge, and is then rejected
            for record in range(len(self.records)):
                place = np.ix_(*[self.columns(record)] * 2) if scattered else ...
                for _, rows in self.rows(trial, record, groups):
                    total[place] += rows.T @ rows
        return total if total.trace() < _DIVERGED else np.diag(np.full(size, _DIVERGED))

    def jacobian(self, x: Array, form: Form | None = None) -> Array:
        """`Simulation.rows` of every simulated sample, by all parameters. `form` may observe other signals."""
        trial, parts = self.at(x), []
        for record in range(len(self.records)):
            for _, rows in self.derivatives(trial, record, self.free, form=form):
                if len(self.records) > 1:
                    own, rows = rows, np.zeros((*rows.shape[:2], len(self.start) + 1))
                    rows[:, :, self.columns(record)] = own
                parts.append(rows)
        return np.concatenate(parts)

    def evaluate(self, x: Array) -> Point:
        stopping.checkpoint.get()()
        x, trial, error = x.copy(), self.at(x), None
        if self._admission:
            if (values := self._admission(trial.values)) is None:
                return Point(x, np.inf, lambda: (np.eye(len(x)), np.zeros(len(x))))
            if values is not trial.values:
                x[self.slices["poles"]], trial = (
                    np.arctanh(values[self.places["poles"]]),
                    Trial(values, trial.states),
                )
        if self._projected:
            own, gram = self.slices["coefficients"], self.gram(trial, ("coefficients",))
            penalty, step = self.penalty[own, own], np.ones(len(gram))
            step[:-1] = -Cholesky(gram[:-1, :-1] + penalty).solve(gram[:-1, -1] + penalty @ x[own])
            x[own] += step[:-1]
            trial.values[self.places["coefficients"]] = x[own]
            error = step @ gram @ step
            error = (
                error if error > 1e-8 * gram[-1, -1] else None
            )  # below that, the formula is rounding noise
        pull = self.penalty @ (x - self.anchor)

        @cache
        def normal_equations() -> tuple[Array, Array]:
            gram = self.gram(trial, self.free)
            return gram[:-1, :-1] + self.penalty, gram[:-1, -1] + pull

        error = self.gram(trial, ())[0, 0] if error is None else error
        return Point(x, float(error + pull @ (x - self.anchor)), normal_equations)

    def minimise(self, iterations: int, tolerance: float = 1e-4) -> Point:
        x = self.start.clip(*self.bounds)
        if not self.free or (self._projected and self.free == ("coefficients",)):
            return self.evaluate(x)
        settings = Settings(iterations, 1e-4, update="nielsen", improvement_tolerance=tolerance)
        undamped = self.slices["coefficients"] if self._projected else slice(0)
        return minimise(self.evaluate, x, settings, (self.bounds[0], self.bounds[1]), undamped)


def iteration_work(estimate: Estimate) -> float:
    """About how many seconds of a typical core one iteration takes. It is never read from the clock."""
    form, experiment = estimate.system.form, estimate.experiment
    columns = sum(map(len, form.groups.values())) + len(form.states)
    nanoseconds = 100 + (6 + 0.03 * columns) * columns * experiment.n_outputs + 15 * len(form.sections)
    return 2e-4 * (1 + len(experiment.records)) + 1e-9 * (experiment.length * nanoseconds + 0.03 * columns**3)
