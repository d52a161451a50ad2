"""Small changes of structure. Each yields estimates that start from what the candidate already computes."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..estimation.estimate import Estimate
from ..estimation.experiment import Experiment
from ..estimation.reshaping import untied, with_channel, with_channels, with_spline, with_terms
from ..systems.bases import GOBF, Basis, Kautz, Laguerre, no_slower_than, section_with
from ..systems.cascade import Section
from ..systems.channels import STATIC_MAP, Channel
from ..systems.curves import Limit
from ..systems.monomials import all_monomials, term_count
from . import settings
from .candidate import Candidate, Neighbours
from .scan import mode, resonances, slowest_frequency

_NEW_POLES, _NEW_DAMPING, _FASTEST_NEW = 5, 0.4, 1.5  # offered to a basis; the last in rad/sample
_MANY_CHANNELS = 4  # then each is offered half as many changes


def most_terms(experiment: Experiment) -> int:
    return min(max(experiment.samples // 2, settings.FEWEST_TERMS), settings.MOST_TERMS)


def of_filters(*longer: Neighbours) -> tuple[Neighbours, ...]:
    """All the changes to poles and delays, with the given ways to lengthen a basis."""
    return shift(-1), shift(1), *longer, delay_to_lag, toggle_feedthrough, untie, shorten


def _changed(candidate: Candidate, index: int, **changes: object) -> Iterator[Estimate]:
    system = candidate.system
    channel = replace(system.channels[index], **changes)
    fits = (
        0 <= channel.delay <= candidate.estimate.experiment.shortest_lead_in
        and 0 < channel.size <= settings.LARGEST_BASIS
    )
    functions = system.n_functions + channel.size - system.channels[index].size
    if fits and (channel.basis or channel.source >= 0) and _affordable(candidate, functions):
        yield candidate.estimate.changed(with_channel(system, index, channel, full=not system.feedback))


def _affordable(candidate: Candidate, functions: int) -> bool:
    system = candidate.system
    if system.projection or system.feedback or functions <= system.n_functions:
        return True
    return term_count([functions] * system.monomials.degree) <= most_terms(candidate.estimate.experiment)


def extended(basis: Basis | None, section: Section) -> Basis:
    if basis is None:
        return Laguerre(section[0], 1) if len(section) == 1 else Kautz(section[0], section[1], 2)
    return GOBF.from_sections([*basis.cascade, section])


def _new_sections(estimate: Estimate) -> list[Section]:
    frequencies = np.geomspace(2 * slowest_frequency(estimate.experiment), _FASTEST_NEW, _NEW_POLES)
    modes = [mode(frequency, _NEW_DAMPING) for frequency in frequencies[1:]]
    sections = [
        (0.0,),
        *((math.exp(-w),) for w in frequencies[:-1]),
        *modes,
        *resonances(estimate.residuals()[:, 0], 2),
    ]
    return [no_slower_than(section, estimate.experiment.drift_rate) for section in sections]


def lengthen(indices: list[int] | None = None) -> Neighbours:
    """One more section on one of the channels: a repeat of its poles, or a new one."""

    def neighbours(candidate: Candidate) -> Iterator[Estimate]:
        channels, sections = candidate.system.channels, _new_sections(candidate.estimate)
        for index in range(len(channels)) if indices is None else (k % len(channels) for k in indices):
            basis = channels[index].basis
            if isinstance(basis, Laguerre | Kautz):
                yield from _changed(
                    candidate, index, basis=basis.resized(basis.size + len(basis.sections[0]))
                )
            for section in sections[:: 1 if len(channels) < _MANY_CHANNELS else 2]:
                yield from _changed(candidate, index, basis=extended(basis, section))

    return neighbours


def shorten(candidate: Candidate) -> Iterator[Estimate]:
    """One section fewer, or a second-order section reduced to one of its real poles."""
    for index, channel in enumerate(candidate.system.channels):
        basis = channel.basis
        if isinstance(basis, Laguerre | Kautz) and basis.size > len(basis.sections[0]):
            yield from _changed(candidate, index, basis=basis.resized(basis.size - len(basis.sections[0])))
        elif basis:
            cascade = basis.cascade
            for k, section in enumerate(cascade):
                slow = float(max(GOBF.from_sections([section]).poles, key=abs).real)
                for kept in ([], [(slow,)])[: len(section)]:
                    rest = [*cascade[:k], *kept, *cascade[k + 1 :]]
                    for estimate in _changed(
                        candidate, index, basis=GOBF.from_sections(rest) if rest else None
                    ):
                        yield _matched(estimate, candidate.estimate)


def untie(candidate: Candidate) -> Iterator[Estimate]:
    """Repeated poles set free, and neighbouring real poles allowed to become a complex pair."""
    for index, channel in enumerate(candidate.system.channels):
        if channel.basis and len(channel.basis.cascade) > len(channel.basis.sections):
            yield from _changed(candidate, index, basis=untied(channel.basis))
        real = sorted(s[0] for s in channel.basis.cascade if len(s) == 1) if channel.basis else []
        if channel.basis and len(real) > 1:
            k = int(np.argmin(np.diff(np.arctanh(real))))
            p, q = real.pop(k), real.pop(k)
            others = [s for s in channel.basis.cascade if len(s) == 2] + [(pole,) for pole in real]
            for estimate in _changed(
                candidate, index, basis=GOBF.from_sections([section_with([p, q]), *others])
            ):
                yield _matched(estimate, candidate.estimate)


def shift(direction: int, steps: tuple[int, ...] = settings.DELAY_STEPS) -> Neighbours:
    """A longer or shorter delay on one input."""

    def neighbours(candidate: Candidate) -> Iterator[Estimate]:
        inputs = candidate.system.inputs
        for index, channel in enumerate(inputs):
            for samples in steps[: None if len(inputs) < 3 else 2]:
                yield from _changed(candidate, index, delay=channel.delay + direction * samples)

    return neighbours


def delay_to_lag(candidate: Candidate) -> Iterator[Estimate]:
    """Part of a delay exchanged for a section that lags as much: a slow plant's high order passes for dead time."""
    for index, channel in enumerate(candidate.system.inputs):
        for samples in (s for s in settings.LAG_EXCHANGES if s <= channel.delay and channel.basis):
            for section in (math.exp(-1 / samples),), mode(1.6 / samples, 0.8):
                basis = extended(
                    channel.basis, no_slower_than(section, candidate.estimate.experiment.drift_rate)
                )
                for estimate in _changed(candidate, index, delay=channel.delay - samples, basis=basis):
                    yield _matched(estimate, candidate.estimate)


def _matched(estimate: Estimate, model: Estimate) -> Estimate:
    """With the W and the readout that make z and the output most like those of `model`."""
    system, common = estimate.system, model.simulated[estimate.simulated]
    if system.projection:
        system = system.with_projection(
            np.linalg.lstsq(estimate.signals("x")[common], model.signals("z"), 1e-6)[0].T
        )
    if system.output and system.output != model.system.output:
        old, new = (e.signals("filtered") for e in (model, replace(estimate, system=system)))
        weights, ones = model.system.readout.values, np.ones(len(old))
        wanted = old @ weights[:-1] + weights[-1]
        system = system.with_readout(np.linalg.lstsq(np.column_stack([new[common], ones]), wanted, 1e-6)[0])
    return replace(estimate, system=system)


def toggle_feedthrough(candidate: Candidate) -> Iterator[Estimate]:
    for index, channel in enumerate(candidate.system.channels):
        if channel.source >= 0 or channel.source == STATIC_MAP:
            yield from _changed(candidate, index, feedthrough=not channel.feedthrough)


def drop_input(candidate: Candidate) -> Iterator[Estimate]:
    system = candidate.system
    square = system.projection and not system.is_low_rank
    for channel in system.inputs if len(system.inputs) > 1 and not square else ():
        others = [other for other in system.channels if other is not channel]
        yield candidate.estimate.changed(with_channels(system, others, full=not system.feedback))


def add_output_filter(candidate: Candidate) -> Iterator[Estimate]:
    system = candidate.system
    for section in () if system.output or system.feedback else _new_sections(candidate.estimate):
        channels = [*system.channels, Channel(STATIC_MAP, extended(None, section), feedthrough=True)]
        yield candidate.estimate.changed(with_channels(system, channels))


def change_degree(*steps: int) -> Neighbours:
    def neighbours(candidate: Candidate) -> Iterator[Estimate]:
        system = candidate.system
        variables = system.monomials.n_variables
        for degree in () if system.n_knots else (system.monomials.degree + step for step in steps):
            if 2 <= degree <= settings.HIGHEST_DEGREE and term_count([variables] * degree) <= most_terms(
                candidate.estimate.experiment
            ):
                yield candidate.estimate.changed(with_terms(system, all_monomials(variables, degree)))

    return neighbours


def more_knots(candidate: Candidate) -> Iterator[Estimate]:
    """A spline in place of a polynomial of one variable, or a finer spline."""
    estimate, system = candidate.estimate, candidate.system
    finer = [knots for knots in settings.KNOTS if max(system.n_knots, system.monomials.degree + 3) < knots]
    # A corner may fall between the knots of the next spline, and show only in the one after it.
    for knots in finer[:2] if system.rank == 1 and system.is_low_rank else ():
        if knots * settings.SAMPLES_A_KNOT < estimate.experiment.samples:
            changed = estimate.changed(with_spline(estimate, knots))
            yield replace(changed, prior=replace(changed.prior, roughness=estimate.prior.level))


def recolour(candidate: Candidate) -> Iterator[Estimate]:
    estimate = recoloured(candidate.estimate)
    if not estimate.prior.coloured or estimate.prior.noise.innovation_share < settings.COLOURED_BELOW:
        yield estimate


def recoloured(estimate: Estimate) -> Estimate:
    """To fit the whitened residuals instead of the raw ones, or the other way round."""
    prior = replace(estimate.prior.with_noise_of(estimate.residuals()), coloured=not estimate.prior.coloured)
    ratio = prior.level / estimate.prior.level
    return replace(
        estimate, prior=replace(prior, penalties=ratio * prior.penalties, roughness=ratio * prior.roughness)
    )


def saturation(limit: Limit | None, y: Array) -> Limit | None:
    """`limit`, moved to those of an output's extremes on which many samples sit exactly; None if that is no change."""
    known, before = y[~np.isnan(y)], (limit.lower, limit.upper) if limit else (-np.inf, np.inf)
    known = known[np.argmax(known != known[0]) :]  # a record that starts at rest sits on an extreme too
    many = max(settings.SATURATED_SAMPLES, settings.SATURATED_SHARE * len(known))
    lower, upper = (
        float(extreme) if np.count_nonzero(known == extreme) >= many else bound
        for extreme, bound in zip((np.nanmin(y), np.nanmax(y)), before, strict=True)
    )
    return Limit(lower, upper, saturates=True) if (lower, upper) != before else None


def saturate(candidate: Candidate) -> Iterator[Estimate]:
    if limit := saturation(candidate.system.limit, candidate.estimate.experiment.y):
        yield replace(candidate.estimate, system=replace(candidate.system, limit=limit))
