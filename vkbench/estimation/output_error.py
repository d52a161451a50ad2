"""The free-run error of a system as a least-squares problem in any of its parameters.

Poles enter by their artanh, so every step stays stable. Without feedback the output is linear in the
coefficients, which are then solved for at every point (variable projection, with Kaufman's Jacobian).
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ..checks import Array
from ..marquardt import Point, Settings, damped_step, minimise
from ..systems.bases import Laguerre, no_slower_than
from ..systems.channels import FEEDBACK, Channel
from ..systems.simulation import Tangent
from ..systems.system import System
from .estimate import Estimate, StateSpread
from .experiment import FOLDS, LEAD_IN, Run
from .noise import whiten

GROUPS = ("poles", "states", "projection", "coefficients", "output")
LARGEST_ARTANH = 8.5  # a parameter stays 1e-7 inside the stable interval
_ROWS = 1024


class OutputError:
    """The parameter vector holds the `free` groups in the order of GROUPS; states have a set for each record.

    `spread` is the prior of the initial states, and `start` the first sample simulated.
    """

    def __init__(
        self,
        estimate: Estimate,
        free: Collection[str],
        spread: StateSpread,
        covariance: Array | None = None,
        start: int | None = None,
    ) -> None:
        system = estimate.system
        self.estimate, self.spread, self.runs = estimate, spread, estimate.experiment.runs
        self.first_sample = estimate.first_sample if start is None else start
        sections = [section for c in system.channels if c.basis for section in c.basis.sections]
        values = {
            "poles": np.arctanh([value for section in sections for value in section]),
            "states": np.concatenate(
                [spread.coordinates(state[: len(spread.mean)]) for state in estimate.states]
            ),
            "projection": np.empty(0) if system.projection is None else system.projection.ravel(),
            "coefficients": system.coefficients,
            "output": system.output_weights,
        }
        parts = [values[group] if group in free else np.empty(0) for group in GROUPS]
        edges = np.cumsum([0, *map(len, parts)]).tolist()
        self.slices = {group: slice(edges[k], edges[k + 1]) for k, group in enumerate(GROUPS)}
        self.counts = dict(zip(GROUPS, map(len, parts), strict=True))
        self.free = {group for group in GROUPS if self.counts[group]}
        self.start = np.concatenate(parts)
        self.bounds = np.full((2, len(self.start)), np.inf) * [[-1], [1]]
        self.bounds[:, self.slices["poles"]] = [[-LARGEST_ARTANH], [LARGEST_ARTANH]]
        if "poles" in self.free and system.channels[-1] == Channel(
            FEEDBACK, Laguerre(0.0, system.channels[-1].size)
        ):
            self.bounds[:, self.slices["poles"].stop - 1] = 0.0  # plain lags of the output stay plain lags
        # A system that starts with a slower pole is meant to have one, and its poles are not held back.
        held_back = "poles" in self.free and not estimate.slow_poles()
        self._section_lengths = [len(section) for section in sections] if held_back else []
        self.anchor = self.start.copy()
        self.anchor[self.slices["states"]] = self.anchor[self.slices["coefficients"]] = 0.0
        self.penalty = self._penalty(covariance)
        self._projected = (
            "coefficients" in self.free and not system.feedback and np.isinf(system.output_limits).all()
        )

    def _penalty(self, covariance: Array | None) -> Array:
        """The prior, and a hold on the scales of z and of the output weights, which the coefficients can undo."""
        system, level = self.estimate.system, self.estimate.prior.level
        penalty = np.zeros((len(self.start),) * 2)
        hold = 0.01 * self.estimate.experiment.samples

        def block(group: str) -> Array:
            return penalty[self.slices[group], self.slices[group]]

        np.fill_diagonal(block("poles"), 0.1 * level)
        np.fill_diagonal(block("states"), level)
        if "coefficients" in self.free:
            block("coefficients")[:] = self.estimate.prior.matrix(system.n_knots)
        if "projection" in self.free and covariance is not None:
            n = system.n_states
            for row, along in enumerate(system.mixing @ covariance):
                own = slice(row * n, (row + 1) * n)
                block("projection")[own, own] = level * (covariance + 1e-4 * np.eye(n)) + hold * np.outer(
                    along, along
                )
        if "output" in self.free:
            weights = system.output_weights[:-1]
            block("output")[:-1, :-1] = 0.1 * level * np.eye(len(weights)) + hold * np.outer(weights, weights)
        return penalty

    def unpack(self, x: Array) -> Estimate:
        system, states = self.estimate.system, self.estimate.states
        changes: dict = {}
        if "poles" in self.free:
            values = iter(np.tanh(x[self.slices["poles"]]).tolist())
            changes["channels"] = tuple(
                replace(c, basis=c.basis.moved([tuple(next(values) for _ in s) for s in c.basis.sections]))
                if c.basis
                else c
                for c in system.channels
            )
        if "projection" in self.free:
            changes["projection"] = x[self.slices["projection"]].reshape(-1, system.n_states)
        if "coefficients" in self.free:
            changes["coefficients"] = x[self.slices["coefficients"]]
        if "output" in self.free:
            changes["output_weights"] = x[self.slices["output"]]
        if "states" in self.free:
            found = (
                self.spread.mean + x[self.slices["states"]].reshape(len(states), -1) @ self.spread.factor.T
            )
            states = tuple(np.append(new, old[len(new) :]) for new, old in zip(found, states, strict=True))
        return replace(self.estimate, system=replace(system, **changes) if changes else system, states=states)

    def _tangent(self, system: System, groups: Collection[str]) -> Tangent:
        counts = {group: self.counts[group] * (group in groups) for group in GROUPS}
        counts["states"] //= len(self.runs)
        first, column = {}, 0
        for group in GROUPS:
            first[group], column = column if counts[group] else -1, column + counts[group]
        tangent = system.fixed_tangent(column)
        dynamic = counts["poles"] + counts["states"]
        if counts["states"]:
            tangent.state[: len(self.spread.mean), counts["poles"] : dynamic] = self.spread.factor
        if counts["poles"]:
            tangent = tangent._replace(slopes=system.slopes, pole_columns=system.bank.pole_columns)
        return Tangent(
            *tangent[:2], dynamic, first["projection"], first["coefficients"], first["output"], tangent.state
        )

    def _columns(self, record: int) -> np.ndarray:
        """The parameter of each of one record's columns, and the place of the residual after them."""
        states, each = self.slices["states"], self.counts["states"] // len(self.runs)
        own = states.start + record * each + np.arange(each)
        return np.concatenate([np.arange(states.start), own, np.arange(states.stop, len(self.start) + 1)])

    def rows(
        self, estimate: Estimate, record: int, groups: Collection[str], edges: list[int], raw: bool = False
    ) -> Iterator[tuple[slice, Array]]:
        """One record's Jacobian with the residual as a last column; weighted and whitened unless `raw`."""
        run, prior = self.runs[record], estimate.prior
        noise = (prior.noise.a1, prior.noise.a2) if prior.coloured else (0.0, 0.0)
        tangent = self._tangent(estimate.system, groups)
        history, known = np.zeros((2, tangent.state.shape[1] + 1)), 0
        for samples, rows in estimate.system.sensitivities(run.u, estimate.states[record], tangent, edges):
            rows[:, -1] -= run.y[samples]
            if not raw:
                known = whiten(
                    rows, run.weight[samples], *noise, prior.noise.innovation_share**0.5, history, known
                )
            yield samples, rows

    def _edges(self, run: Run, by_fold: bool = False, rows: int = _ROWS) -> list[int]:
        stops = [stop for _, stop, _ in self.estimate.experiment.blocks(run)] if by_fold else [len(run.y)]
        return sorted(
            {*range(self.first_sample, len(run.y), rows), *(s for s in stops if s > self.first_sample)}
        )

    def gram(self, estimate: Estimate, groups: Collection[str]) -> Array:
        """[J r]'[J r] for no group, for the coefficients alone, or for all that are free."""
        whole = "states" in groups and len(self.runs) > 1
        size = 1 + sum(self.counts[group] for group in groups)
        total = np.zeros((size, size))
        with np.errstate(all="ignore"):  # a trial step may diverge, and is then rejected
            for record, run in enumerate(self.runs):
                edges = self._edges(run, rows=_ROWS if groups else 64 * _ROWS)
                part = sum(rows.T @ rows for _, rows in self.rows(estimate, record, groups, edges))
                total[np.ix_(*[self._columns(record)] * 2) if whole else ...] += part
        return np.nan_to_num(total, copy=False, nan=1e300, posinf=1e300, neginf=-1e300)

    def jacobian(self, estimate: Estimate) -> Array:
        """The derivatives of every simulated sample by all parameters, with the output as a last column."""
        parts = []
        for record, run in enumerate(self.runs):
            tangent = self._tangent(estimate.system, self.free)
            edges = self._edges(run, rows=len(run.y))
            for _, rows in estimate.system.sensitivities(run.u, estimate.states[record], tangent, edges):
                parts.append(np.zeros((len(rows), len(self.start) + 1)))
                parts[-1][:, self._columns(record)] = rows
        return np.concatenate(parts)

    def _settling(self, x: Array) -> Array:
        """`x` with no pole slower than the drift rate.

        With its initial state, such a mode could imitate a constant or a trend that no new record would share.
        """
        x, at = x.copy(), 0
        for length in self._section_lengths:
            section = tuple(np.tanh(x[at : at + length]).tolist())
            if (moved := no_slower_than(section, self.estimate.experiment.drift_rate)) is not section:
                x[at : at + length] = np.arctanh(moved)
            at += length
        return x

    def evaluate(self, x: Array) -> Point:
        x = self._settling(x)
        estimate = self.unpack(x)
        if self._projected:
            own, gram = self.slices["coefficients"], self.gram(estimate, ["coefficients"])
            penalty = self.penalty[own, own]
            step = np.append(damped_step(gram[:-1, :-1] + penalty, gram[:-1, -1] + penalty @ x[own]), 1.0)
            x = x.copy()
            x[own] += step[:-1]
            estimate = replace(estimate, system=estimate.system.with_coefficients(x[own]))
            error = step @ gram @ step
        if (
            not self._projected or not error > 1e-8 * gram[-1, -1]
        ):  # below that, the formula is rounding noise
            error = self.gram(estimate, [])[0, 0]
        pull = self.penalty @ (x - self.anchor)

        @cache
        def normal_equations() -> tuple[Array, Array]:
            gram = self.gram(estimate, self.free)
            return gram[:-1, :-1] + self.penalty, gram[:-1, -1] + pull

        return Point(x, float(error + pull @ (x - self.anchor)), normal_equations)

    def minimise(self, iterations: int, tolerance: float = 1e-4, start: Array | None = None) -> Point:
        settings = Settings(iterations, 1e-4, update="nielsen", improvement_tolerance=tolerance)
        undamped = self.slices["coefficients"] if self._projected else slice(0)
        x = np.clip(self.start if start is None else start, *self.bounds)
        if self._projected and self.free == {"coefficients"}:
            return self.evaluate(x)
        return minimise(self.evaluate, x, settings, (self.bounds[0], self.bounds[1]), undamped)

    def linearised_held_out(self, x: Array) -> tuple[Array, Array]:
        """Each fold's residuals after one Gauss-Newton step on the other folds; and J'J with the prior."""
        estimate, experiment = self.unpack(x), self.estimate.experiment
        folds = experiment.split(experiment.folds)
        grams = np.zeros((FOLDS + 1, len(x) + 1, len(x) + 1))
        residuals = [np.full(len(run.y), np.nan) for run in self.runs]
        with np.errstate(all="ignore"):
            for record, run in enumerate(self.runs):
                place = np.ix_(*[self._columns(record)] * 2)
                for samples, rows in self.rows(estimate, record, self.free, self._edges(run, by_fold=True)):
                    grams[folds[record][samples.start]][place] += rows.T @ rows
            total, pull = grams.sum(axis=0), self.penalty @ (x - self.anchor)
            others = [total - grams[fold] for fold in range(FOLDS)]
            steps = [
                np.append(damped_step(g[:-1, :-1] + self.penalty, g[:-1, -1] + pull), 1.0) for g in others
            ]
            for record, run in enumerate(self.runs):
                for samples, rows in self.rows(
                    estimate, record, self.free, self._edges(run, by_fold=True), raw=True
                ):
                    if (fold := folds[record][samples.start]) != LEAD_IN:
                        found = np.clip(
                            np.nan_to_num(rows @ steps[fold][self._columns(record)], nan=1e6), -1e6, 1e6
                        )
                        residuals[record][samples] = np.where(run.weight[samples] > 0, found, np.nan)
        return np.concatenate(residuals), total[:-1, :-1] + self.penalty
