"""Decimating and detrending one signal, which may miss values (NaN)."""

import numpy as np

from ..checks import Array

_LEAST_SUPPORT = 0.75  # the share of the low-pass filter's weight that must lie on measured samples


def require_enough_left(factor: int, longest: int) -> None:
    if factor >= longest:
        raise ValueError(f"Keeping one sample in {factor:,} leaves too few. Reduce decimate or resample.")


def thinned(values: Array, factor: int) -> Array:
    """Every `factor`-th sample, after a zero-phase low-pass."""
    from scipy.signal import resample_poly

    present = ~np.isnan(values)
    if len(values) <= factor or not present.any():
        return values[::factor]
    # The filter runs across holes, but a kept sample in or near one stays missing.
    rows = np.arange(len(values))
    bridged = np.interp(rows, rows[present], values[present])
    signal, support = resample_poly([bridged, present], 1, factor, axis=1, padtype="edge")
    return np.where(present[::factor] & (support > _LEAST_SUPPORT), signal, np.nan)


def without_trend(values: Array, degree: int) -> Array:
    """Less the least-squares polynomial in time, which has no terms at degree -1."""
    known, powers = ~np.isnan(values), np.vander(np.linspace(-1, 1, len(values)), degree + 1)
    return values - powers @ np.linalg.lstsq(powers[known], values[known])[0]
