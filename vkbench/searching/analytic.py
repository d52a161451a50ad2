"""Poles in closed form, for kernels that are already known.

Both minimise a bound on the truncation error, not the error itself. If g_n are a kernel's coefficients in
the sections n = 0, 1, ... of a basis, the energy left out by N sections is at most J / N, with J = Σ n g_n².
For a Laguerre pole p, and with E = Σ h_k², M = Σ k h_k² and C = 2 Σ (k + 1) h_k h_(k+1),

    J = (M - pC + p²(M + E)) / (1 - p²),   least at   p = C / (S + sqrt(S² - C²)),   S = 2M + E.

Kautz's all-pass is (G - c) / (1 - cG), where G is its value at c = 0: a Laguerre section, with G as delay.
So the best c for a fixed b is the same formula on the kernel's coefficients in Kautz(b, 0).
"""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array, whole_number
from ..systems.bases import Kautz

MAX_LAGS = 5_000


def laguerre_pole(*kernels: ArrayLike) -> float:
    """The Laguerre pole that minimises J, summed over `kernels` and averaged over the axes of each.

    Parameters
    ----------
    kernels : arrays of any order
        Each is indexed by lag from 0. Lag 0 is ignored, as the bases are strictly proper.

    Returns
    -------
    float

    Examples
    --------
    >>> round(vk.searching.laguerre_pole(0.8 ** np.arange(200)), 3)
    0.8
    """
    return _least_bound(_along_each_axis(kernels))


def best_c(b: float, *kernels: ArrayLike) -> float:
    """The Kautz c that minimises J for this `b` (da Rosa, 2005).

    Parameters
    ----------
    b : float
    kernels : arrays of any order
        As in `laguerre_pole`.

    Returns
    -------
    float

    Examples
    --------
    >>> h = vk.Kautz(0.8, -0.6, 2).impulse_response(200)[:, 0]
    >>> round(vk.searching.best_c(0.8, h), 3)
    -0.6
    """
    from scipy.signal import lfilter  # slow to import, and no search needs it

    basis, expansions = Kautz(b, 0.0, 2), []
    for sequences in _along_each_axis(kernels):
        lags = whole_number("the kernel's length", len(sequences), 1, MAX_LAGS)
        pair, coefficients = basis.impulse_response(lags + 1)[1:].T, []
        for _ in range(lags):  # each section delays by at least one sample, so later ones miss the kernel
            coefficients.append((pair @ sequences).ravel())
            pair = lfilter([0.0, -b, 1.0], [1.0, -b], pair)
        expansions.append(np.array(coefficients))
    return _least_bound(expansions)


def _along_each_axis(kernels: tuple[ArrayLike, ...]) -> list[Array]:
    """Each kernel from lag 1, once for each axis, with that axis down the rows."""
    arrays = [np.atleast_1d(real_array("kernel", kernel)) for kernel in kernels]
    arrays = [array[(slice(1, None),) * array.ndim] for array in arrays]
    if not any(array.any() for array in arrays):
        raise ValueError("Give a kernel with a value other than zero after lag 0.")
    peak = max(np.abs(array).max(initial=0.0) for array in arrays)
    return [
        np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1) / (peak * np.sqrt(array.ndim))
        for array in arrays
        if array.size
        for axis in range(array.ndim)
    ]


def _least_bound(sequences: list[Array]) -> float:
    spread = sum(np.arange(1, 2 * len(h), 2) @ (h * h).sum(axis=1) for h in sequences)
    coupling = sum(np.arange(2, 2 * len(h), 2) @ (h[:-1] * h[1:]).sum(axis=1) for h in sequences)
    return float(coupling / (spread + np.sqrt(spread**2 - coupling**2)))
