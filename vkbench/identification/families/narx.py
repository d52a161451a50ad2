"""Series that feed their own output back: a few terms picked from many, a small dense loop, or a curve in a loop."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...compiled.cholesky import Cholesky
from ...estimation.estimate import Estimate
from ...estimation.refinement import refine
from ...estimation.reshaping import linear_weights, with_channel, with_spline, with_terms
from ...estimation.starts import filtered, measured_feedback, one_step_target, regress
from ...systems.bases import Laguerre
from ...systems.channels import FEEDBACK, Channel
from ...systems.monomials import Monomials, all_monomials, term_count
from ...systems.polynomial import Polynomial
from ...systems.series import Series
from ...systems.system import Structure, System
from .. import neighbours, settings
from ..candidate import Candidate, Neighbours, best_of
from ..family import Family, Known, Stage, Start
from ..fitter import Fitter
from .narx_terms import FREE, bounded, selected, term_neighbours

_USEFUL_POLE = 0.3  # a faster Laguerre basis is hardly different from plain lags
_SAMPLES_A_LAG = 6
_LOOP_ROUNDS = (4, 8, 8, 12)  # new terms come in gently, since the loop amplifies them
_GENTLE = 1e3  # their first penalty, in noise levels
_LOOP_KNOTS, _LOOP_ROUGHNESS, _LOOP_DIRECTIONS = 9, 100.0, 6


class Narx(Family):
    name = "narx"
    structures = (Structure.NARX, Structure.ARX)

    def starting_points(self, stage: Stage, known: Known) -> Iterator[Start]:
        if stage is Stage.LINEAR and known.choices.wants(self.name):
            yield from (
                _small_loop,
                partial(_picked_terms, on_basis=False),
                partial(_picked_terms, on_basis=True),
            )
            yield from [_curve_in_loop] * (not known.choices.degree)

    def neighbours(self, fitter: Fitter, candidate: Candidate) -> Sequence[Neighbours]:
        common = (
            _more_lags,
            neighbours.shift(-1),
            neighbours.shift(1),
            neighbours.saturate,
            neighbours.recolour,
        )
        if candidate.system.spline:
            return neighbours.more_knots, *common, neighbours.drop_input
        if candidate.selected:
            return *term_neighbours(fitter), *common, neighbours.drop_input
        return (
            *common,
            *(() if fitter.choices.degree else [neighbours.change_degree(1)]),
            neighbours.drop_input,
        )

    def cost(self, system: System) -> float:
        excess = max(system.degree - settings.SAFE_LOOP_DEGREE, 0)
        return 1 if system.is_linear else 3 + excess * settings.LOOP_DEGREE_COST

    def kind(self, candidate: Candidate) -> Hashable:
        system = candidate.system
        return system.structure, candidate.selected, bool(system.spline), bool(system.poles.any())


def _picked_terms(fitter: Fitter, known: Known, on_basis: bool) -> Candidate | None:
    """On plain lags, or on a Laguerre basis."""
    pole = _typical_pole(known.linear)
    shapes = (
        [(4, 3, pole)] * (pole > _USEFUL_POLE) if on_basis else [(*lags, 0.0) for lags in settings.NARX_LAGS]
    )
    wirings = dict.fromkeys(
        (
            *(_lags(fitter, source, delay, inputs, p) for source, delay in delays.items()),
            _feedback(outputs, p),
        )
        for delays in _delays(known)
        for inputs, outputs, p in shapes
    )
    affordable = [w for w in wirings if _SAMPLES_A_LAG * sum(c.size for c in w) < known.experiment.samples]
    return selected(fitter, known.experiment, affordable, settings.NARX_TRIES)


def _small_loop(fitter: Fitter, known: Known) -> Candidate | None:
    """Few states with every product, grown from a linear loop; the prior stands in for the choice of terms."""
    tried: list[Candidate] = []
    fixed, most = (
        fitter.choices.degree,
        min(neighbours.most_terms(known.experiment), settings.MOST_START_TERMS),
    )
    for start in _linear_loops(fitter, known):
        n, own = start.system.n_functions, list[Candidate]()
        if len(start.system.inputs) > 1 and not fixed:  # shared poles save parameters
            tried.append(fitter.assess(start, FREE, [6]))
        free = FREE + ("poles",) * bool(start.system.poles.any())
        for degree in [fixed] if fixed else settings.LOOP_DEGREES:
            is_gaining = not own or (
                own[-1] is best_of(own) and own[-1].score < best_of(tried + own).score + 0.7
            )
            if term_count([n] * degree) > most or (degree > settings.SAFE_LOOP_DEGREE and not is_gaining):
                break
            start = start.changed(with_terms(start.system, all_monomials(n, degree)))
            gentle = _GENTLE * start.prior.level * (start.system.monomials.degrees == degree)
            start = replace(
                start, prior=replace(start.prior, penalties=np.maximum(start.prior.penalties, gentle))
            )
            own.append(fitter.assess(start, free, _LOOP_ROUNDS))
            start = own[-1].estimate
        tried += own
    return best_of(tried) if tried else None


def _curve_in_loop(fitter: Fitter, known: Known) -> Candidate | None:
    """A linear loop and one static curve of a combination of its states, as with friction or a stiffening spring."""
    options = []
    for start in _linear_loops(fitter, known):
        system = start.system
        branch = Polynomial(Monomials([(), (1,)], 2), np.array([system.coefficients[0], 1.0]))
        for direction in system.mixing[:_LOOP_DIRECTIONS]:
            branched = replace(system, polynomial=branch).with_projection(
                np.array([direction, linear_weights(system)])
            )
            changed = start.changed(with_spline(start.changed(branched), _LOOP_KNOTS))
            roughness = _LOOP_ROUGHNESS * start.prior.level
            options.append(replace(changed, prior=replace(changed.prior, roughness=roughness)))
    free = (*FREE, "projection")
    tried = [
        fitter.assess(estimate, free, (6, 10, 10)) for estimate in fitter.most_promising(options, free, 2)
    ]
    return fitter.improve(best_of(tried), [neighbours.more_knots]) if tried else None


def _lags(fitter: Fitter, source: int, delay: int, count: int, pole: float) -> Channel:
    """`count` samples of an input, from the one before the delay's end."""
    direct = delay == 0
    return fitter.choices.conformed(
        Channel(source, Laguerre(pole, max(count - direct, 1)), max(delay - 1, 0), direct)
    )


def _feedback(count: int, pole: float = 0.0) -> Channel:
    """Plain lags of the output stay plain lags."""
    return Channel(FEEDBACK, Laguerre(pole, count), pinned=pole == 0)


def _delays(known: Known) -> list[dict[int, int]]:
    """Distinct guesses at each input's delay. The last has none, and offers every input if there are few."""
    chosen, count = (
        (known.linear.system.inputs, [own.volterra for own in known.scans]),
        known.experiment.n_inputs,
    )
    found = [{c.source: c.delay for c in channels} for channels in chosen]
    found.append(dict.fromkeys(range(count) if count <= settings.FEW_INPUTS else found[1], 0))

    def alike(one: dict[int, int], other: dict[int, int]) -> bool:
        return one.keys() == other.keys() and all(abs(one[source] - other[source]) <= 1 for source in one)

    return [
        delays for k, delays in enumerate(found) if not any(alike(delays, earlier) for earlier in found[:k])
    ]


def _typical_pole(linear: Candidate) -> float:
    """Three times as fast as the linear model's poles, since feedback supplies the slow ones."""
    poles = np.abs(linear.system.poles)
    return min(round(float(np.median(poles)) ** 3, 2), 0.98) if len(poles) else 0.0


def _linear_loops(fitter: Fitter, known: Known) -> Iterator[Estimate]:
    """Low-order linear loops, in coordinates that are uncorrelated: the last output, its change, and so on."""
    experiment, y = known.experiment, measured_feedback(known.experiment)
    options, pole = _delays(known), _typical_pole(known.linear)
    shapes = [(delays, *lags, 0.0) for delays in options for lags in settings.LOOP_LAGS]
    shapes += [(options[0], 4, 3, 0.0)] + [(options[-1], 3, 1, pole)] * (pole > _USEFUL_POLE)
    for delays, count, order, p in shapes:
        inputs = [
            _lags(fitter, source, delay, count - (len(delays) > 2), p) for source, delay in delays.items()
        ]
        channels = (*inputs, _feedback(order))
        x = filtered(experiment, channels, y)
        ordering = np.roll(np.eye(len(x)), order, axis=0)
        covariance = ordering @ (x @ x.T) @ ordering.T / x.shape[1]
        projection = Cholesky(covariance + 1e-5 * np.eye(len(x))).whitened(ordering)
        coefficients = regress(
            np.vstack([np.ones(len(y)), projection @ x]), one_step_target(experiment, channels)
        )
        estimate = bounded(
            experiment, Series.of(channels, all_monomials(len(x), 1), coefficients, projection)
        )
        fitter.charge(estimate, 15)
        yield refine(estimate, FREE, [15])


def _more_lags(candidate: Candidate) -> Iterator[Estimate]:
    """One or two more lags of one signal, entering linearly."""
    system, n = candidate.system, candidate.system.n_functions
    for index, channel in enumerate(system.channels):
        for more in (1, 2) if channel.basis and channel.size < settings.MOST_LAGS else ():
            lengthened = replace(channel, basis=channel.basis.resized(channel.basis.size + more))
            longer = with_channel(system, index, lengthened, full=False)
            if system.projection and not system.is_low_rank:
                fresh = np.eye(n + more)[~longer.mixing.any(axis=0)]
                terms = [*system.monomials.terms, *((v,) for v in range(n, n + len(fresh)))]
                longer = with_terms(longer, terms, n + len(fresh)).with_projection(
                    np.vstack([longer.mixing, fresh])
                )
            yield candidate.estimate.changed(longer)
