"""Models from the inputs' deviations to the outputs', about a steady state."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.csgraph import dijkstra

from ..checks import Array
from ..estimation.finishing import Part
from ..estimation.prior import Prior, StateSpread
from ..model import Model
from ..model.contents import Target
from ..model.equilibrium import Equilibrium, agreeing, state_of, with_votes
from ..model.findings import Findings
from ..systems import steady
from ..systems.ensemble import Vote
from ..systems.state_space import StateSpace
from ..systems.system import System
from ..systems.weights import Integrator, Weights
from .integrators import leading_integrator, without_end_stops

_NEGLIGIBLE_SPREAD = 1e-8  # of the widest direction
_LEFT_OUT = (
    "It leaves out members of the committee that integrate or settle unlike the majority; at an unstable point, all "
    "but one."
)


def linearised_at(model: Model, point: Equilibrium) -> Model:
    """One linear model of all the outputs. An integrator is taken between its end stops."""
    whole, model = model, agreeing(point, model)
    # Two estimates of one unstable pole, side by side, make a system that no controller can hold.
    alone = {name for name, own in whole.outputs.items() if not replace(point, model=own).is_stable}
    model = with_votes(model, lambda target: list(target.votes[: 1 if target.name in alone else None]))
    state, model = state_of(point, model), without_end_stops(model)
    system, kept = steady.linearised(model.ensemble.form, model.scaling.inputs(point.levels), state)
    integrators = tuple(map(leading_integrator, model.outputs.values()))
    sums = np.isin(np.flatnonzero(kept), model.ensemble.integrator_states)[: system.order]
    system, seen = _observed_part(_before_integrators(system, integrators, sums))
    kept[np.flatnonzero(kept)[: len(seen)]] = seen
    factors = block_diag(*(part.spread.factor for part in model.parts))
    rows = model.ensemble.joined(np.split(factors, np.cumsum([len(p.rest_state) for p in model.parts])[:-1]))[
        kept
    ]
    # An integrator's state spreads about as widely as its output, whose scaled spread is 1.
    count = len(system.integrator_states)
    rows = np.insert(rows, [system.order] * count, 0.0, axis=0)
    factor = np.hstack([rows, np.eye(len(rows), count, -system.order)])
    linear = of_deviations(model, point, system, _independent(factor))
    if any(len(a.votes) < len(b.votes) for a, b in zip(model.targets, whole.targets, strict=True)):
        return linear.with_findings(notes=(*linear.findings.notes, _LEFT_OUT))
    return linear


def _before_integrators(
    system: StateSpace, integrators: tuple[Integrator, ...], sums: np.ndarray
) -> StateSpace:
    """The same system, whose outputs go through exact `integrators` and no longer read the states in `sums`."""
    readout = system.readout.matrix.copy()
    for row, integrator in zip(readout, integrators, strict=True):
        if integrator.order:
            row[: system.order][sums] = 0.0
            row /= integrator.gain
    return replace(system, readout=Weights(readout), integrators=integrators)


def of_deviations(model: Model, point: Equilibrium, system: System, factor: Array) -> Model:
    """`system`, which rests at zero, with the signals of `model`. `factor` is that of its states' spread."""
    targets, noises, zero, levels = [], [], np.zeros(system.form.state_size), point.levels
    for row, own in enumerate(model.outputs.values()):
        method = f"expanding a {own.structure} model about {point}"
        notes = ("Its signals are deviations from that operating point.",)
        findings = Findings(own.findings.data, own.findings.samples, method, notes=notes)
        if len(own.targets[0].votes) > 1:
            findings = replace(findings, dead_times=_dead_times(own))
        if own.is_unstable and (predictor := own.findings.predictor):  # it is linear already
            findings = replace(
                findings, unstable=True, predictor=replace(predictor, arx=(*predictor.arx[:-1], 0.0))
            )
        targets.append(Target(own.output_name, (Vote(0, row, 1.0),), findings))
        noises.append(own.leader.prior.noises[own.targets[0].votes[0].row])
    prior = Prior(np.zeros(len(system.coefficients)), noises=tuple(noises))
    return replace(
        model,
        input_range=model.input_range - levels,
        scaling=replace(model.scaling, u_offset=0 * levels, y_offset=np.zeros(len(targets))),
        rest=0 * levels,
        targets=tuple(targets),
        parts=(Part(system, zero, StateSpread(zero, factor), prior),),
    )


def _dead_times(committee: Model) -> tuple[int, ...]:
    """The leader's, of each input. Another member may imitate a dead time by a lag, and answer faintly at once."""
    channels = committee.system.inputs
    return tuple(
        max(min((c.delay - c.feedthrough for c in channels if c.source == source), default=0), 0)
        for source in range(len(committee.input_names))
    )


def _observed_part(system: StateSpace) -> tuple[StateSpace, np.ndarray]:
    """Without the states that no output depends on, such as another output's; and which states are left."""
    c, rest = np.hsplit(system.readout.matrix, [system.order])
    seen = np.count_nonzero(c, axis=0) > 0
    if seen.any():
        seen = np.isfinite(dijkstra(system.a != 0, indices=np.flatnonzero(seen), min_only=True))
    blocks = [system.a[np.ix_(seen, seen)]] * int(seen.any())
    observed = StateSpace.linear(system.channels, blocks, system.b[seen], np.hstack([c[:, seen], rest]))
    return replace(system, modes=observed.modes, drive=observed.drive, readout=observed.readout), seen


def _independent(factor: Array) -> Array:
    """A factor of the same covariance, with orthogonal columns and none of zeros."""
    directions, sizes, _ = np.linalg.svd(factor, full_matrices=False)
    return (directions * sizes)[:, sizes > _NEGLIGIBLE_SPREAD * sizes.max(initial=0.0)]
