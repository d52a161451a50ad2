"""Changing a series' shape while keeping, as far as the new shape allows, what it computes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..checks import Array
from ..systems.bases import GOBF, Basis
from ..systems.channels import STATIC_MAP, Channel
from ..systems.curves import Spline
from ..systems.monomials import Monomials, Term, all_monomials
from ..systems.polynomial import Polynomial
from ..systems.series import Series
from .conditioning import spline_span
from .estimate import Estimate


def untied(basis: Basis) -> GOBF:
    """The same functions, with every section free to move on its own."""
    return GOBF.from_sections(basis.cascade, basis.size)


def with_terms(system: Series, terms: Sequence[Term] | Monomials, n_variables: int | None = None) -> Series:
    """Other monomials; those that remain keep their coefficients."""
    if not isinstance(terms, Monomials):
        terms = Monomials(terms, n_variables or system.monomials.n_variables)
    known = dict(zip(system.monomials.terms, system.polynomial.coefficients.tolist(), strict=True))
    return replace(
        system, polynomial=Polynomial(terms, np.array([known.get(term, 0.0) for term in terms.terms]))
    )


def with_channels(system: Series, channels: Sequence[Channel], full: bool = True) -> Series:
    """Other channels. An output that both have keeps its weight, and a new one starts with none.

    Where z is x, a `full` polynomial takes in the new functions; a sparse one gains only their linear terms.
    """
    old, new = _outputs(system.channels), _outputs(channels)
    transfer = np.array([[before == now for now in new] for before in old], dtype=float)
    count, before = sum(source != STATIC_MAP for source, _ in new), system.n_functions
    changed = replace(system, channels=tuple(channels), readout=None)
    if count < len(new) and system.readout:
        weights = system.readout.values
        changed = changed.with_readout(np.append(weights[:-1] @ transfer[before:, count:], weights[-1]))
    elif count < len(new):
        changed = changed.with_readout(np.eye(len(new) - count + 1)[0])
    if system.projection:
        return changed.with_projection(system.mixing @ transfer[:before, :count])
    place = {old.index(output): index for index, output in enumerate(new[:count]) if output in old}
    known = {
        tuple(sorted(place[v] for v in term)): value
        for term, value in zip(system.monomials.terms, system.polynomial.coefficients.tolist(), strict=True)
        if all(v in place for v in term)
    }
    if full:
        monomials = all_monomials(count, max(system.monomials.degree, 1))
    else:
        monomials = Monomials([*known, *((v,) for v in range(count) if v not in place.values())], count)
    return replace(
        changed, polynomial=Polynomial(monomials, np.array([known.get(t, 0.0) for t in monomials.terms]))
    )


def with_channel(system: Series, index: int, channel: Channel, full: bool = True) -> Series:
    return with_channels(system, [*system.channels[:index], channel, *system.channels[index + 1 :]], full)


def trimmed(system: Series) -> Series:
    """Without the last functions of each basis, and the inputs, that no term uses. The feedback keeps one lag."""
    if system.projection:
        return system
    used = system.monomials.exponents.sum(axis=0) > 0
    channels: list[Channel] = []
    for index, channel in enumerate(system.channels):
        own = np.flatnonzero(used[system.bank.outputs_of(index)])
        if len(own) or channel.source < 0 or (index == len(system.inputs) - 1 and not channels):
            size = max(int(own.max(initial=0)) + 1 - channel.feedthrough, 1)
            keeps_size = not channel.basis or (channel.pinned and channel.source >= 0)
            channels.append(channel if keeps_size else replace(channel, basis=channel.basis.resized(size)))  # type: ignore[union-attr]
    return with_channels(system, channels, full=False)


def with_spline(estimate: Estimate[Series], knots: int) -> Series:
    """The curve along z[0] as a spline; any other z keeps its linear term."""
    system = estimate.system
    if system.spline:
        return replace(system, spline=system.spline.resampled(knots))
    grid = Spline.grid(spline_span(estimate.signals("z")[:, 0]), knots)
    z = np.outer(grid, np.eye(system.monomials.n_variables)[0])
    rest = with_terms(system, [(v,) for v in range(1, z.shape[1])])
    return replace(rest, spline=Spline.through(grid, system.static_map(z)))


def linear_weights(system: Series) -> Array:
    """The derivative of the polynomial by x at the origin."""
    linear = system.monomials.degrees == 1
    return system.polynomial.coefficients[linear] @ system.monomials.exponents[linear] @ system.mixing


def _outputs(channels: Sequence[Channel]) -> list[tuple[int, int]]:
    """(source, place in the basis) of every channel output; a feedthrough has place 0."""
    return [(c.source, k + (not c.feedthrough)) for c in channels for k in range(c.size)]
