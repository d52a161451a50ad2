"""State-space models: linear ones of any order, with or without integrators, and the same with units fed back."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from ...checks import Array
from ...estimation.conditioning import rebased, whitening
from ...estimation.estimate import Estimate
from ...estimation.experiment import Experiment
from ...estimation.output_error import GROUPS, iteration_work
from ...estimation.refinement import refine
from ...estimation.subspace import LARGEST_DENSE, Subspace
from ...systems.channels import Channel
from ...systems.state_space import StateSpace
from ...systems.system import Structure, System
from ...systems.weights import Weights
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family, Known, Stage, Start
from ..fitter import Fitter
from ..realisations import ranked_orders


class StateSpaceFamily(Family):
    name = "state-space"
    structures = (Structure.STATE_SPACE,)
    shares_states, most_improved, confirming_share = True, 3, 0.4

    def holds(self, system: System) -> bool:
        return isinstance(system, StateSpace)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        choices = known.choices
        if stage is Stage.SCAN and choices.wants_state_space:
            yield from (partial(_linear, options=own) for own in known.realisations.best() if own)
        if (
            stage is Stage.LINEAR
            and choices.wants(self.name)
            and choices.wants_state_space
            and choices.degree is None
        ):
            yield from (partial(_with_units, linear=own) for own in known.realisations.for_units())

    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        common = (_saturate, neighbours.recolour, _shift(-1), _shift(1), _drop_input)
        if not candidate.system.n_units:
            return _further, *common[bool(fitter.choices.degree or not fitter.choices.wants(self.name)) :]
        sharp, smooth = (partial(_more_units, seed=fitter.seed, sharp=sharp) for sharp in (True, False))
        return _further, sharp, _further, smooth, *common

    def cost(self, system: System) -> float:
        return 1 if system.is_linear else 6

    def kind(self, candidate: Candidate) -> Hashable:
        system = candidate.system
        return system.is_linear, system.order, system.integrators[0].order


def first_model(fitter: Fitter, experiment: Experiment) -> None:
    """A small linear model in a moment, so that a search which is cut short has something to return."""
    if fitter.choices.wants_state_space:
        channels = [fitter.choices.unfiltered(Channel(source, None)) for source in range(experiment.n_inputs)]
        orders = [fitter.choices.states] if fitter.choices.states else settings.WIRING_ORDERS
        found = ranked_orders(
            fitter, experiment, channels, Subspace(experiment, channels, max(orders)), orders
        )
        if found:
            _linear(fitter, None, [found[0][1]])


def _linear(fitter: Fitter, known: Known | None, options: Sequence[Estimate[StateSpace]]) -> Candidate:
    kind = Structure.LINEAR if fitter.choices.wants("linear") else Structure.STATE_SPACE
    named = (replace(own, system=replace(own.system, kind=kind)) for own in options)
    return best_of(fitter.assess(own, rounds=settings.ROUNDS) for own in named)


def _with_units(fitter: Fitter, known: Known, linear: Estimate[StateSpace]) -> Candidate | None:
    """The units start with no weight, so the start is the linear model."""
    linear = refine(linear, GROUPS, fitter.affordable(linear, settings.ROUNDS)[:1])
    order, rng = linear.system.order, np.random.default_rng([fitter.seed, linear.system.order])
    count = settings.UNITS if order <= LARGEST_DENSE else settings.UNITS // 2
    free: Sequence[str] = GROUPS
    if order and [own.order for own in linear.system.integrators] == [1]:
        linear, free = _with_friction(fitter, linear), tuple(own for own in GROUPS if own != "output")
        count -= linear.system.n_units
    start = _widened(linear, count, False, rng)
    if iteration_work(
        start
    ) * settings.FEWEST_UNIT_ITERATIONS > settings.ASSESSING_WORK and fitter.choices.wants("linear"):
        return None
    if limits := _saturated(start):
        start = replace(start, system=limits)
    return fitter.assess(start, free, settings.UNIT_ROUNDS)


def _with_friction(fitter: Fitter, linear: Estimate[StateSpace]) -> Estimate[StateSpace]:
    """With units that look only at the output's rate, and turn at standstill, as dry friction does.

    The steepest can hold a mass against a small force. Random units are never that steep, and let it creep.
    """
    system, n = linear.system, linear.system.order
    readout = system.readout.matrix.copy()
    readout[:, n:-1] = 0.0  # the rate is a state
    x = linear.signals("x")
    rate = x @ readout[0, :n]
    widths = np.array([np.diff(rate).std(), rate.std()]).clip(1e-12)  # as steep as a sample allows, and wide
    seen = np.r_[readout[0, :n], np.zeros(len(system.channels)), readout[0, -1]]
    system = replace(
        system,
        readout=Weights(readout),
        projection=Weights(np.outer(1 / widths, seen)),
        feedback=Weights(np.zeros((n, len(widths)))),
    )
    strengths = settings.UNIT_PENALTY * linear.prior.level / np.diff(x, axis=0).var(axis=0).clip(1e-12)
    start = replace(
        linear, system=system, prior=replace(linear.prior, penalties=strengths.repeat(len(widths)))
    )
    free = [own for own in GROUPS if own not in ("projection", "output")]
    return refine(start, free, fitter.affordable(start, settings.ROUNDS))


def _widened(estimate: Estimate[StateSpace], count: int, sharp: bool, rng: np.random.Generator) -> Estimate:
    """With `count` more units, which look along random directions of the states and inputs and have no weight yet."""
    estimate = rebased(estimate)
    system, trace = estimate.system, estimate.trace()
    x, u = system.signals("x", trace), system.signals("u", trace)
    white = block_diag(whitening(x), settings.INPUT_REACH * np.eye(u.shape[1]))
    directions, seen = rng.standard_normal((count, len(white))) @ white, np.hstack([x, u])
    z = seen @ directions.T
    if sharp:  # one end of each unit lies inside the range, and the other far beyond it
        scales = 1 / (np.ptp(z, axis=0) + 1e-12)
        offsets = 1 - scales * np.quantile(z, rng.uniform(*settings.SHARP_QUANTILES), axis=0)
    else:
        scales = 1 / (z.std(axis=0) + 1e-12)
        offsets = rng.uniform(-1, 1, count) - scales * z.mean(axis=0)
    place = system.n_units - (not sharp) * system.sharp

    def inserted(old: Weights | None, new: Array, axis: int) -> Weights:
        return Weights(np.insert(old.matrix, [place] * count, new, axis) if old else new)

    # A state that changes slowly must take the units' outputs in small doses.
    rates = np.append(np.diff(x, axis=0).std(axis=0), np.ones(len(system.limits))).clip(1e-6)
    has_bypass = all(channel.feedthrough for channel in system.channels) or not system.order
    has_bypass = bool(system.bypass) if system.n_units else has_bypass
    widened = replace(
        system,
        projection=inserted(system.projection, np.column_stack([directions * scales[:, None], offsets]), 0),
        feedback=inserted(system.feedback, np.zeros((system.order, count)), 1) if system.order else None,
        bypass=inserted(system.bypass, np.zeros((len(system.limits), count)), 1) if has_bypass else None,
        sharp=system.sharp + sharp * count,
    )
    rates, known = rates[: len(widened.coefficients) // widened.n_units], estimate.prior.penalties
    strengths = (
        known[:: system.n_units] if len(known) else settings.UNIT_PENALTY * estimate.prior.level / rates**2
    )
    return replace(
        estimate, system=widened, prior=replace(estimate.prior, penalties=strengths.repeat(widened.n_units))
    )


def _further(candidate: Candidate) -> Iterator[Estimate]:
    """The same model, since such fits go on gaining for many iterations."""
    yield candidate.estimate


def _more_units(candidate: Candidate, seed: int, sharp: bool) -> Iterator[Estimate]:
    rng = np.random.default_rng([seed, candidate.system.n_units, sharp])
    if candidate.system.n_units < settings.MOST_UNITS:
        yield from (
            _widened(candidate.estimate, settings.MORE_UNITS, sharp, rng) for _ in range(settings.UNIT_DRAWS)
        )


def _saturated(estimate: Estimate[StateSpace]) -> StateSpace | None:
    system = estimate.system
    pairs = zip(system.limits, estimate.experiment.y.T, strict=True)
    limits = tuple(neighbours.saturation(limit, y) or limit for limit, y in pairs)
    return replace(system, limits=limits) if limits != system.limits else None


def _saturate(candidate: Candidate) -> Iterator[Estimate]:
    if system := _saturated(candidate.estimate):
        yield replace(candidate.estimate, system=system)


def _shift(samples: int) -> Neighbours:
    """A longer or shorter delay on one input."""

    def shifted(candidate: Candidate) -> Iterator[Estimate]:
        estimate, channels = candidate.estimate, candidate.system.channels
        for index, channel in enumerate(channels):
            if 0 <= channel.delay + samples <= estimate.experiment.shortest_lead_in:
                moved = (
                    *channels[:index],
                    replace(channel, delay=channel.delay + samples),
                    *channels[index + 1 :],
                )
                yield _rewired(estimate, replace(candidate.system, channels=moved))

    return shifted


def _drop_input(candidate: Candidate) -> Iterator[Estimate]:
    system = candidate.system
    for index in range(len(system.channels)) if len(system.channels) > 1 else ():
        yield _rewired(candidate.estimate, system.without_input(index))


def _rewired(estimate: Estimate[StateSpace], system: StateSpace) -> Estimate:
    """With the same states before other delay lines."""
    lines, count = system.delay_lines(estimate.experiment.rest), len(system.form.states)
    return replace(
        estimate, system=system, states=tuple(np.append(state[:count], lines) for state in estimate.states)
    )
