"""Linear models of every order from one subspace fit (MOESP with past outputs as instruments).

Stack a horizon of future inputs, past inputs and outputs, and future outputs. In the Cholesky factor of their Gram
matrix, one block is what the past says of the future outputs beyond the future inputs. Its leading singular vectors
span the observability matrix [C; CA; CA²; ...] of each order, whose shift gives A. B, D and the initial states then
enter the free run linearly.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import block_diag

from .. import limits
from ..checks import Array
from ..compiled.cholesky import Cholesky
from ..systems.channels import Channel
from ..systems.state_space import StateSpace
from ..systems.weights import Integrator
from .estimate import Estimate
from .experiment import Experiment
from .output_error import OutputError
from .prior import StateSpread
from .starts import bridged

HIGHEST_ORDER = 60
LARGEST_DENSE = (
    8  # above this order A is kept as its modes, so that the work grows as the order and not its square
)
_SHORT_HORIZON = 15
_HORIZON_MARGIN = 1.5  # the long horizon has this many outputs for each state of the highest order
_ROWS_A_COLUMN = 3
_MOST_COLUMNS, _MOST_ROWS = 600, 16_000
_MOSTLY_KNOWN = 0.4  # a window with fewer of its outputs measured is left out; in the others gaps are bridged
_WIDE = 1e3  # the spread of an initial state about which nothing is known


class Subspace:
    """Of the outputs of `experiment` and the inputs in `channels`, with their delays."""

    def __init__(
        self, experiment: Experiment, channels: Sequence[Channel], highest_order: int = HIGHEST_ORDER
    ) -> None:
        self.inputs, self.outputs = len(channels), experiment.n_outputs
        signals, width = list(_signals(experiment, channels)), self.inputs + self.outputs
        wanted = max(int(_HORIZON_MARGIN * highest_order / self.outputs) + 1, _SHORT_HORIZON)
        self.horizon = _longest_horizon([len(own) for own, _ in signals], width, wanted)
        span, step = 2 * self.horizon, experiment.length // _MOST_ROWS + 1
        self._gram = np.zeros((span * width + 1,) * 2)
        for own, known in (pair for pair in signals if len(pair[0]) >= span > 0):
            windows = sliding_window_view(own.ravel(), span * width)[:: width * step]
            windows = windows[sliding_window_view(known, span)[::step].mean(axis=1) > _MOSTLY_KNOWN]
            rows = np.column_stack([windows, np.ones(len(windows))])
            self._gram += rows.T @ rows

    def realisations(self, orders: Sequence[int]) -> Iterator[tuple[Array, Array]]:
        """A and C for each of `orders` that the data can carry, from a short horizon and from the long one."""
        for horizon in sorted({min(_SHORT_HORIZON, self.horizon), self.horizon} - {0, 1}):
            directions, p = self._observability(horizon), self.outputs
            for order in (order for order in orders if 0 < order <= (horizon - 1) * p):
                own = directions[:, :order]
                yield np.linalg.lstsq(own[:-p], own[p:])[0].astype(float), own[:p]

    def _observability(self, horizon: int) -> Array:
        places = np.arange(len(self._gram) - 1).reshape(2 * self.horizon, -1)
        past, future = places[self.horizon - horizon : self.horizon], places[self.horizon :][:horizon]
        known = np.append(future[:, : self.inputs], len(self._gram) - 1)
        order = np.concatenate([known, past.ravel(), future[:, self.inputs :].ravel()])
        lower, explaining = Cholesky(self._gram[np.ix_(order, order)], 1e-12).lower, len(known) + past.size
        return np.linalg.svd(lower[explaining:, len(known) : explaining], full_matrices=False)[0]


def _longest_horizon(lengths: Sequence[int], width: int, wanted: int) -> int:
    horizon = min(wanted, _MOST_COLUMNS // (2 * width))
    while (
        horizon > 1 and sum(max(n - 2 * horizon, 0) for n in lengths) < _ROWS_A_COLUMN * 2 * horizon * width
    ):
        horizon -= 1
    return horizon


def most_states(lengths: Sequence[int], inputs: int, outputs: int) -> int:
    """The highest order that records of these lengths can carry."""
    return min(
        max(_longest_horizon(lengths, inputs + outputs, _MOST_COLUMNS) - 1, 0) * outputs, limits.MAX_STATES
    )


def _signals(experiment: Experiment, channels: Sequence[Channel]) -> Iterator[tuple[Array, Array]]:
    """For each record, the delayed inputs beside the outputs; and the share of the outputs measured at each sample."""
    first = max(channel.delay for channel in channels)
    for u, y, _ in experiment.records:
        if len(y) > first and not np.isnan(y[first:]).all(axis=0).any():
            inputs = [u[first - c.delay : len(u) - c.delay, c.source] for c in channels]
            yield np.column_stack([*inputs, *map(bridged, y[first:].T)]), (~np.isnan(y[first:])).mean(axis=1)


def settling_modes(a: Array, c: Array, rate: float) -> tuple[list[Array], Array]:
    """The diagonal blocks of A in modal form, and C to suit. Each pole is made to decay at `rate` or faster."""
    poles, vectors = np.linalg.eig(a)
    blocks, columns = [], []
    for pole, vector in zip(poles.astype(complex), (c @ vectors).T.astype(complex), strict=True):
        radius, vector = max(abs(pole), 1e-12), vector / max(np.abs(vector).max(), 1e-300)
        pole *= min(radius, 1 / radius, 1 - rate) / radius
        if pole.imag > 0:
            blocks.append(np.array([[pole.real, pole.imag], [-pole.imag, pole.real]]))
            columns += [vector.real, vector.imag]
        elif pole.imag == 0:
            blocks.append(np.array([[pole.real]]))
            columns.append(vector.real)
    return blocks, np.reshape(columns, (-1, len(c))).T


def driven(
    experiment: Experiment,
    channels: Sequence[Channel],
    a: Array,
    c: Array,
    integrator: Integrator | None = None,
) -> Estimate[StateSpace]:
    """The model with this A and C, and the B, D, offsets and initial states of the least free-run error."""
    blocks, c = settling_modes(a, c, min(experiment.drift_rate, 0.1))
    blocks = [block_diag(*blocks)] if 0 < len(a) <= LARGEST_DENSE else blocks
    direct = np.zeros((len(c), sum(channel.feedthrough for channel in channels) + 1))
    system = StateSpace.linear(
        tuple(channels), blocks, np.zeros((len(a), len(channels) + 1)), np.hstack([c, direct])
    )
    if integrator:
        system = replace(system, integrators=(integrator,) * len(c))
    size, start = len(system.form.states), Estimate.at_rest(system, experiment)
    start = replace(
        start, prior=replace(start.prior, noises=tuple(replace(n, variance=1e-3) for n in start.prior.noises))
    )
    problem = OutputError(
        start, ("states", "input", "output"), StateSpread(np.zeros(size), _WIDE * np.eye(size))
    )
    hessian, gradient = problem.evaluate(problem.start).normal_equations()
    return problem.unpack(problem.start - Cholesky(hessian, 1e-10).solve(gradient))


def subspace_poles(experiment: Experiment, order: int) -> np.ndarray:
    """Stable poles, from each horizon, of a linear model of the given order; none if the data is too short."""
    channels = [Channel(source, None, feedthrough=True) for source in range(experiment.n_inputs)]
    found = Subspace(experiment, channels, order).realisations([order])
    blocks = [block for a, c in found for block in settling_modes(a, c, min(experiment.drift_rate, 0.1))[0]]
    return np.array([pole for block in blocks for pole in np.linalg.eigvals(block)], dtype=complex)
