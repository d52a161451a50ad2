"""From the error of a part's parameters to the error of its free run, to first order and in scaled units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..estimation.finishing import Part
from ..estimation.noise import Whitening
from ..estimation.output_error import OutputError
from ..systems.simulation import Simulation, Tangent
from ..systems.system import System
from .integrators import unlimited

_CHUNK_ENTRIES, _FEWEST_ROWS = 2**18, 256  # of the sensitivities at a time
_DIVERGED = 1e100
_OPENING = 300  # samples after a warmup, in which a change of the start can be told from other errors
_NO_EFFECT = 1e-7  # of the strongest direction of the start


@dataclass(frozen=True, eq=False)
class Propagation:
    """The parameters' covariance is `factor @ factor.T`, in the order of `problem` without its states.

    Moves have the shape (samples, outputs, directions), with a direction for each independent source of error.
    """

    part: Part
    problem: OutputError
    factor: Array

    def from_rest(self, u: Array, state: Array, lead: int, end_stops: bool = True) -> Iterator[Array]:
        """The moves, stretch by stretch, after the first `lead` samples of `u`.

        Those are a spell of rest, since the resting state depends on the parameters too.
        """
        system = self.problem.estimate.system
        return self._by_parameters(system if end_stops else unlimited(system), u, state, lead)

    def after_warmup(self, u: Array, state: Array, known: Array) -> Iterator[Array]:
        """The start is fitted to the first outputs, where they are `known`.

        It makes up for part of the parameters' error, and has an error of its own. A state-space model's
        parameters are free to change its coordinates, which looks like a large error of the start and is none. So
        whatever part of the parameters' error a change of the start could imitate is first taken out.
        """
        system, prior = self.problem.estimate.system, replace(self.part.prior, coloured=True)
        drifts = np.diag([noise.drift**0.5 for noise in prior.noises])
        by_state = Tangent.of(system.form, np.empty(0, dtype=int), self.part.spread.factor)

        def stretches(inputs: Array) -> Iterator[tuple[Array, Array]]:
            starts = self._sensitivities(system, by_state, inputs, state, 0)
            for start, moves in zip(starts, self._by_parameters(system, inputs, state, 0), strict=True):
                yield np.dstack([_finite(start), np.tile(drifts, (len(start), 1, 1))]), moves

        start, moves = map(np.vstack, zip(*stretches(u[: len(known) + _OPENING]), strict=True))
        n = start.shape[2]
        imitated = np.linalg.lstsq(start.reshape(-1, n), moves.reshape(-1, moves.shape[2]), _NO_EFFECT)[0]
        window = np.dstack([start, moves - _times(start, imitated)])[: len(known)] / prior.level**0.5
        window = Whitening(prior.filters, window.shape[2])(np.ascontiguousarray(window), 0 * known, known)
        q, r = np.linalg.qr(np.vstack([window[:, :n], np.eye(n)]))
        own = np.linalg.inv(r)
        correction = imitated + own @ q[: len(window)].T @ window[:, n:]
        for start, moves in stretches(u):
            yield np.dstack([moves - _times(start, correction), _times(start, own)])

    def _by_parameters(self, system: System, u: Array, state: Array, lead: int) -> Iterator[Array]:
        estimate, free = replace(self.problem.estimate, system=system), set(self.problem.free) - {"states"}
        problem = OutputError(estimate, free, self.part.spread)
        for rows in self._sensitivities(system, problem.tangent(problem.free), u, state, lead):
            with np.errstate(all="ignore"):
                moves = _times(rows, self.factor)
            yield _finite(moves)

    def _sensitivities(
        self, system: System, tangent: Tangent | None, u: Array, state: Array, lead: int
    ) -> Iterator[Array]:
        """Integrators stand still through the first `lead` samples."""
        simulation, held = Simulation(system.form, state, tangent), system.integrator_states
        step = max(_CHUNK_ENTRIES // (self.factor.shape[1] * len(system.form.outputs)), _FEWEST_ROWS)
        for start in range(0, lead, step):
            simulation.rows(u, start, min(start + step, lead))
        if lead and len(held):
            simulation.machine.signals[system.form.states[held]] = state[held]
            simulation.machine.moves[system.form.states[held]] = 0.0
        for start in range(lead, len(u), step):
            yield simulation.rows(u, start, min(start + step, len(u)))[:, :, :-1]


def _times(moves: Array, matrix: Array) -> Array:
    """As one product; `@` would make one for each sample."""
    return np.tensordot(moves, matrix, 1)


def _finite(moves: Array) -> Array:
    """A diverging loop has no finite band."""
    return np.nan_to_num(moves, nan=_DIVERGED).clip(-_DIVERGED, _DIVERGED)
