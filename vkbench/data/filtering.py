"""Decimating and detrending one signal, which may miss values (NaN)."""

import numpy as np
from numpy.typing import NDArray

from ..checks import Array


def require_enough_left(factor: int, longest: int) -> None:
    if factor >= longest:
        raise ValueError(f"Keeping one sample in {factor:,} leaves too few. Reduce decimate or resample.")


def thinned(values: Array, factor: int) -> Array:
    """Every `factor`-th sample, as the mean of those around it with the weights of a triangle.

    A sharper low-pass rings, so that an output moves before its input does. The triangle ends short of the
    neighbouring kept samples, and a plant whose input is held from one to the next stays exactly causal.
    """
    from scipy.signal import upfirdn

    # Without a line across short holes, the mean would lean towards the side that has more readings.
    values = _bridged(values, factor)
    present = ~np.isnan(values)
    triangle = factor - np.abs(np.arange(-factor, factor + 1))
    kept = _with_readings(present, factor)
    total, weight = upfirdn(triangle, [np.where(present, values, 0), present], down=factor)[
        :, 1 : len(kept) + 1
    ]
    return np.divide(total, weight, out=np.full(len(kept), np.nan), where=kept)


def _bridged(values: Array, reach: int) -> Array:
    """With straight lines between readings that are less than `reach` rows apart."""
    known, lost = np.flatnonzero(~np.isnan(values)), np.flatnonzero(np.isnan(values))
    spans = np.diff(known, prepend=-np.inf, append=np.inf)
    short = lost[spans[np.searchsorted(known, lost)] < reach]
    if len(short):
        values = values.copy()
        values[short] = np.interp(short, known, values[known])
    return values


def _with_readings(present: NDArray[np.bool_], factor: int) -> NDArray[np.bool_]:
    """Which kept samples have a value. A reading between two that have none goes to the nearer."""
    kept = present[::factor].copy()
    places = np.minimum(np.flatnonzero(present) / factor, len(kept) - 1)
    lone = places[~kept[np.floor(places).astype(int)] & ~kept[np.ceil(places).astype(int)]]
    kept[np.floor(lone + 0.5).astype(int)] = True
    return kept


def without_trend(values: Array, degree: int) -> Array:
    """Less the least-squares polynomial in time, which has no terms at degree -1."""
    known, powers = ~np.isnan(values), np.vander(np.linspace(-1, 1, len(values)), degree + 1)
    return values - powers @ np.linalg.lstsq(powers[known], values[known])[0]
