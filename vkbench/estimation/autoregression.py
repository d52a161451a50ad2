"""Autoregressive models of a signal with gaps, by Burg's method, which is always stable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..checks import Array
from ..compiled import kernel
from ..systems.predictor import raised

_MOST_ROWS, _HIGHEST_ORDER = 50_000, 20


class Stage(NamedTuple):
    """One more order: its reflection coefficient, the pairs of samples behind it, and the filter [1, a1, ...]."""

    reflection: float
    pairs: int
    polynomial: list[float]


def burg(values: Array, highest_order: int, largest_reflection: float = 0.9999) -> Iterator[Stage]:
    """The orders from 1 up. NaN marks a gap."""
    forward, backward, polynomial = np.array(values), np.array(values), [1.0]
    for order in range(1, highest_order + 1):
        reflection, pairs = _reflect(forward[order:], backward[:-order], largest_reflection)
        polynomial = raised(polynomial, reflection)
        yield Stage(reflection, pairs, polynomial)


@kernel(allocates=False)
def _reflect(forward: Array, backward: Array, largest: float) -> tuple[float, int]:
    """The coefficient that best predicts each error from the other; what it leaves replaces them."""
    shared, power, pairs = 0.0, 1e-300, 0
    for t in range(len(forward)):
        ahead, behind = forward[t], backward[t]
        known = ahead + behind == ahead + behind
        shared += ahead * behind if known else 0.0
        power += ahead * ahead + behind * behind if known else 0.0
        pairs += known
    reflection = min(max(-2 * shared / power, -largest), largest)
    for t in range(len(forward)):
        forward[t], backward[t] = forward[t] + reflection * backward[t], backward[t] + reflection * forward[t]
    return reflection, pairs


def chosen_stages(values: Array, floor: float = 1e-12, copies: int = 1) -> tuple[list[Stage], float]:
    """The stages that whiten `values`, and the variance that is left.

    The order is chosen by the Hannan-Quinn criterion, and stops growing once less than `floor` of the variance is
    left. `copies` of one record, end to end, count as evidence only once.
    """
    values = values[:_MOST_ROWS]
    count = int(np.count_nonzero(~np.isnan(values)))
    whole = variance = float(np.nansum(values**2)) / max(count, 1)
    score, stages = 0.0, []
    best = (score, 0, variance)
    for order, stage in enumerate(burg(values, _HIGHEST_ORDER), start=1):
        if stage.pairs < max(count / 3, 10 * copies * order) or variance <= floor * whole:
            break
        stages.append(stage)
        variance *= 1 - stage.reflection**2
        score += stage.pairs / copies * np.log(1 - stage.reflection**2) + 3 * np.log(np.log(count / copies))
        best = min(best, (score, order, variance))
    return stages[: best[1]], best[2]


def autoregression(values: Array, floor: float = 1e-12, copies: int = 1) -> tuple[Array, float]:
    """The filter of the `chosen_stages`, and the variance that is left."""
    stages, variance = chosen_stages(values, floor, copies)
    return np.array(stages[-1].polynomial if stages else [1.0]), variance


def whitened(values: Array, floor: float = 1e-12) -> Array:
    """The innovations of `values` about their mean; NaN where a sample that they need is missing."""
    centred = values - np.nanmean(values)
    polynomial = autoregression(centred, floor=floor)[0]
    padded = np.append(np.full(len(polynomial) - 1, np.nan), centred)
    return sliding_window_view(padded, len(polynomial)) @ polynomial[::-1]
