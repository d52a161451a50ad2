"""From the caller's choice of bases, delays and degree to channels and monomials."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .. import limits
from ..checks import whole_number
from ..data import Data
from .bases import Basis
from .channels import Bank, Channel
from .monomials import Monomials, volterra_monomials

Value = TypeVar("Value")
PerInput: TypeAlias = Value | Sequence[Value] | Mapping[str, Value]
Orders = Mapping[int, int | PerInput[Basis]]


def per_input(name: str, value: Any, data: Data, default: Any = None) -> list[Any]:
    """One value for each input, from one for all, a list in column order, or a dict by name."""
    if isinstance(value, Mapping):
        given = {data.input_index(key): item for key, item in value.items()}
        return [given.get(column, default) for column in range(data.n_inputs)]
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) != data.n_inputs:
            raise ValueError(f"{name} lists {len(value)} values, but the data has {data.n_inputs} input(s).")
        return list(value)
    return [value] * data.n_inputs


def require_basis(name: str, basis: Any) -> Basis:
    if not isinstance(basis, Basis):
        raise ValueError(f"{name} must be a vk.Kautz, vk.Laguerre or vk.GOBF, not {basis!r}.")
    return basis


def require_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def require_degree(degree: Any) -> int:
    return whole_number("degree", degree, 1, limits.MAX_DEGREE)


def require_delay(delay: Any, data: Data) -> int:
    longest = max(len(record.y) for record in data.records)
    if whole_number("delay", delay, 0, limits.MAX_DELAY) > 0.8 * longest:
        raise ValueError(f"A delay of {delay} samples leaves too little of a record of {longest}.")
    return int(delay)


def input_channels(
    data: Data, basis: PerInput[Basis | None], delay: PerInput[int], feedthrough: PerInput[bool]
) -> list[Channel]:
    """A channel for each input. With feedthrough, the basis may be None."""
    bases, delays = per_input("basis", basis, data), per_input("delay", delay, data, 0)
    direct = [
        require_flag("feedthrough", flag) for flag in per_input("feedthrough", feedthrough, data, False)
    ]
    return [
        Channel(
            column,
            None
            if bases[column] is None and direct[column]
            else require_basis(f"The basis of {name!r}", bases[column]),
            require_delay(delays[column], data),
            direct[column],
        )
        for column, name in enumerate(data.input_names)
    ]


def volterra_structure(
    data: Data, channels: list[Channel], degree: int, constant: bool, orders: Orders | None = None
) -> tuple[list[Channel], Monomials]:
    """All kernels up to `degree`, cross terms included. `orders` gives some a size or basis of their own."""
    orders = orders or {}
    if not isinstance(orders, Mapping):
        raise ValueError("orders must be a dict from a kernel order to its size or basis, such as {2: 4}.")
    for order in orders:
        if not 1 <= whole_number("A key of orders", order) <= require_degree(degree):
            raise ValueError(f"orders has the kernel order {order}, but the degree is {degree}.")
    shared: dict[tuple, Channel] = {}  # orders whose bases differ only in size use one filter
    wanted = []
    for order in range(1, require_degree(degree) + 1):
        wanted.append(
            [
                _for_order(c, item)
                for c, item in zip(channels, per_input("orders", orders.get(order), data), strict=True)
            ]
        )
        for channel in wanted[-1]:
            shared[_filter(channel)] = max(
                shared.get(_filter(channel), channel), channel, key=lambda c: c.size
            )
    bank, place = Bank(list(shared.values())), list(shared)
    variables = tuple(
        tuple(sorted(v for c in own for v in bank.outputs_of(place.index(_filter(c)))[: c.size]))
        for own in wanted
    )
    return list(bank.channels), volterra_monomials(variables, bank.levels, constant)


def _filter(channel: Channel) -> tuple:
    return channel.source, channel.basis and channel.basis.sections


def _for_order(channel: Channel, choice: Any) -> Channel:
    if choice is None:
        return channel
    sized = isinstance(choice, Integral) and channel.basis
    basis = (
        channel.basis.resized(choice)
        if sized and channel.basis
        else require_basis("An order's basis", choice)
    )
    return Channel(channel.source, basis, channel.delay, channel.feedthrough)
