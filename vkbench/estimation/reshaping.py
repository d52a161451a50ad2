"""Changing a system's shape while keeping, as far as the new shape allows, what it computes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..systems.bases import GOBF, Basis
from ..systems.channels import STATIC_MAP, Channel
from ..systems.monomials import Monomials, Term, all_monomials
from ..systems.system import System, spline_design
from .estimate import Estimate
from .refinement import spline_span, with_knots


def untied(basis: Basis) -> GOBF:
    """The same functions, with every section free to move on its own."""
    return GOBF.from_sections(basis.cascade, basis.size)


def with_terms(system: System, terms: Sequence[Term] | Monomials, n_variables: int | None = None) -> System:
    """Other monomials; those that remain keep their coefficients."""
    if not isinstance(terms, Monomials):
        terms = Monomials(terms, n_variables or system.monomials.n_variables)
    known = dict(zip(system.monomials.terms, system.coefficients, strict=False))
    coefficients = [known.get(term, 0.0) for term in terms.terms]
    knots = system.coefficients[len(system.monomials) :]
    return replace(system, monomials=terms, coefficients=np.append(coefficients, knots))


def with_channels(system: System, channels: Sequence[Channel], full: bool = True) -> System:
    """Other channels. An output that both have keeps its weight, and a new one starts with none.

    Where z is x, a `full` polynomial takes in the new states; a sparse one gains only their linear terms.
    """
    old, new = _outputs(system.channels), _outputs(channels)
    transfer = np.array([[before == now for now in new] for before in old], dtype=float)
    states = sum(source != STATIC_MAP for source, _ in new)
    weights = np.append(np.zeros(system.n_states), system.output_weights[:-1]) @ transfer
    if states < len(new) and not system.output:
        weights[states] = 1.0
    offset = system.output_weights[-1] if system.output else 0.0
    output_weights = np.append(weights[states:], offset) if states < len(new) else np.empty(0)
    changed = replace(system, channels=tuple(channels), output_weights=output_weights)
    if system.projection is not None:
        return replace(changed, projection=system.projection @ transfer[: system.n_states, :states])
    place = {old.index(output): index for index, output in enumerate(new[:states]) if output in old}
    kept = [k for k, term in enumerate(system.monomials.terms) if all(v in place for v in term)]
    terms = [tuple(sorted(place[v] for v in system.monomials.terms[k])) for k in kept]
    changed = replace(changed, monomials=Monomials(terms, states), coefficients=system.coefficients[kept])
    if full:
        return with_terms(changed, all_monomials(states, max(system.monomials.degree, 1)))
    return with_terms(changed, terms + [(v,) for v in range(states) if v not in place.values()])


def with_channel(system: System, index: int, channel: Channel, full: bool = True) -> System:
    return with_channels(system, [*system.channels[:index], channel, *system.channels[index + 1 :]], full)


def trimmed(system: System) -> System:
    """Without the last functions of each basis, and the inputs, that no term uses. The feedback keeps one lag."""
    if system.projection is not None:
        return system
    used = system.monomials.exponents.sum(axis=0) > 0
    channels: list[Channel] = []
    for index, channel in enumerate(system.channels):
        own = np.flatnonzero(used[system.bank.outputs_of(index)])
        if len(own) or channel.source < 0 or (index == len(system.inputs) - 1 and not channels):
            size = max(int(own.max(initial=0)) + 1 - channel.feedthrough, 1)
            channels.append(replace(channel, basis=channel.basis and channel.basis.resized(size)))
    return with_channels(system, channels, full=False)


def with_spline(estimate: Estimate, knots: int) -> System:
    """The curve along z[0] as a spline; any other z keeps its linear term."""
    system = estimate.system
    if system.n_knots:
        return with_knots(system, knots)
    span = spline_span(system.variables(estimate.traces()[1]))
    z = np.zeros((2 * knots, system.monomials.n_variables))
    z[:, 0] = np.linspace(*span, len(z))
    curve = np.linalg.lstsq(spline_design(z[:, 0], *span, knots), system.static_map(z))[0]
    rest = with_terms(system, [(v,) for v in range(1, z.shape[1])])
    return replace(rest, coefficients=np.append(rest.coefficients, curve), spline_range=span)


def projected(
    channels: Sequence[Channel], directions: Array, degree: int, output_weights: Array | None = None
) -> System:
    """A polynomial in a few combinations of the states, which starts as the first of them."""
    monomials = all_monomials(len(directions), degree)
    weights = np.empty(0) if output_weights is None else output_weights
    return System(tuple(channels), monomials, np.eye(len(monomials))[1], directions, output_weights=weights)


def linear_weights(system: System) -> Array:
    """The derivative of the polynomial by x at the origin."""
    linear = system.monomials.degrees == 1
    return system.coefficients[: len(linear)][linear] @ system.monomials.exponents[linear] @ system.mixing


def _outputs(channels: Sequence[Channel]) -> list[tuple[int, int]]:
    """(source, place in the basis) of every channel output; a feedthrough has place 0."""
    return [(c.source, k + (not c.feedthrough)) for c in channels for k in range(c.size)]
