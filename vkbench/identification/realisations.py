"""Linear state-space models of many orders, ranked. They start that family, and lend their poles to the others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.noise import mean_square
from ..estimation.subspace import LARGEST_DENSE, Subspace, driven
from ..systems.channels import Channel
from ..systems.state_space import StateSpace
from ..systems.weights import Integrator
from . import settings
from .criterion import price_for, priced_parameters
from .fitter import Fitter

Ranked = list[tuple[float, Estimate[StateSpace]]]


@dataclass(frozen=True)
class Realisations:
    """The best model of each order with its score, best first: of those that settle, and of those that integrate."""

    settling: Ranked
    integrating: Ranked

    def best(self) -> list[list[Estimate[StateSpace]]]:
        """Groups of models worth a full fit."""
        return [
            *([own] for _, own in self.settling[: settings.LINEAR_ORDERS]),
            [own for _, own in self.integrating[:2]],
        ]

    def for_units(self) -> list[Estimate[StateSpace]]:
        """A hidden state may not show in the linear error, so every low order gets its chance; the slowest first."""
        low = [
            own
            for _, own in self.settling
            if own.system.order in settings.UNIT_ORDERS or len(self.settling) == 1
        ]
        best = [own for _, own in self.settling[:1] if own not in low]
        chosen = [*best, *low, *(own for _, own in self.integrating if own.system.order <= 2)]
        return sorted(chosen, key=lambda own: -own.system.order)

    def best_up_to(self, order: int) -> StateSpace | None:
        return next((own.system for _, own in self.settling if own.system.order <= order), None)


def realise(
    fitter: Fitter, experiment: Experiment, scanned: Sequence[Channel], highest_order: int
) -> Realisations:
    size, settling = fitter.choices.states, dict[int, tuple[float, Estimate[StateSpace]]]()
    orders: Sequence[int] = [size] if size else [order for order in settings.ORDERS if order <= highest_order]
    found: Ranked = []
    for channels in _wirings(fitter, experiment, scanned):
        found += ranked_orders(
            fitter, experiment, channels, Subspace(experiment, channels, size or highest_order), orders
        )
    for score, estimate in sorted(found, key=lambda pair: pair[0]):
        settling.setdefault(estimate.system.order, (score, estimate))
    integrating: Ranked = []
    changes = experiment
    for order in (1, 2):
        y = np.diff(changes.y, axis=0, prepend=np.nan)
        y[experiment.ages == 0] = np.nan
        if changes.correlation < settings.INTEGRATING_CORRELATION or not (gain := math.sqrt(mean_square(y))):
            break
        changes = experiment.with_output(y)
        orders = [size - order] if size else settings.INTEGRATING_ORDERS
        rates = changes.with_output(y / gain)
        # A model that settles takes an integrator's lag for a delay, so these are wired afresh.
        channels = _wirings(fitter, rates, scanned)[-1]
        subspace = Subspace(rates, channels, max(orders))
        integrating += ranked_orders(fitter, experiment, channels, subspace, orders, Integrator(order, gain))
    return Realisations(list(settling.values()), sorted(integrating, key=lambda pair: pair[0]))


def _wirings(fitter: Fitter, experiment: Experiment, scanned: Sequence[Channel]) -> list[tuple[Channel, ...]]:
    """All the inputs without delay; and then the scan's inputs or delays, if they suit low orders better.

    A scan can mistake a slow lag for a delay, and miss an input that hardly moves.
    """
    every = [Channel(source, None) for source in range(experiment.n_inputs)]
    options = every, [replace(channel, delay=0) for channel in scanned], scanned
    distinct = list(dict.fromkeys(tuple(map(fitter.choices.unfiltered, channels)) for channels in options))

    def score(channels: tuple[Channel, ...]) -> float:
        orders = settings.WIRING_ORDERS
        found = ranked_orders(
            fitter, experiment, channels, Subspace(experiment, channels, max(orders)), orders
        )
        return found[0][0] if found else math.inf

    return list(dict.fromkeys([distinct[0], min(distinct, key=score)])) if len(distinct) > 1 else distinct


def ranked_orders(
    fitter: Fitter,
    experiment: Experiment,
    channels: Sequence[Channel],
    subspace: Subspace,
    orders: Sequence[int],
    integrator: Integrator | None = None,
) -> Ranked:
    """By training error with a price on parameters. The orders rise until they have failed twice in a row."""
    options = [(np.empty((0, 0)), np.empty((experiment.n_outputs, 0)))] * (0 in orders) + list(
        subspace.realisations(orders)
    )
    found: Ranked = []
    for order in orders:
        own = []
        for a, c in (pair for pair in options if len(pair[0]) == order):
            fitter.checkpoint()
            estimate = driven(experiment, channels, a, c, integrator)
            estimate = replace(
                estimate,
                prior=estimate.prior.with_noise_of(
                    estimate.residuals()[
                        experiment.ages >= min(experiment.shortest_lead_in, experiment.ages.max() // 2)
                    ]
                ),
            )
            parameters = order * (len(channels) + experiment.n_outputs)
            log_error = np.mean(
                [math.log(noise.variance + settings.EXACT) for noise in estimate.prior.noises]
            )
            own.append(
                (
                    log_error + settings.ORDER_PRICE * price_for(estimate) * priced_parameters(parameters),
                    estimate,
                )
            )
        found += sorted(own, key=lambda pair: pair[0])[:1]
        if (
            order > LARGEST_DENSE
            and min(found, key=lambda pair: pair[0]) not in found[-settings.ORDER_PATIENCE :]
        ):
            break
    return sorted(found, key=lambda pair: pair[0])
