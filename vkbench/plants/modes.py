"""A continuous-time linear system's exact response, as the sum of its modes."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..compiled import kernel


def held_response(poles: ArrayLike, x: Array, step: float) -> Array:
    """From rest, to `x` held over each step. The system has distinct `poles`, no zeros and a static gain of 1."""
    poles = np.asarray(poles, dtype=complex)
    denominator, decays = np.poly(poles), np.exp(poles * step)
    residues = denominator[-1] / np.polyval(np.polyder(denominator), poles)
    y = np.zeros(len(x))
    for decay, gain in zip(decays, residues * (decays - 1) / poles, strict=True):
        _add_mode(y, x, decay, gain)
    return y


@kernel(allocates=False)
def _add_mode(y: Array, x: Array, decay: complex, gain: complex) -> None:
    state = 0j
    for t in range(len(x)):
        y[t] += state.real
        state = decay * state + gain * x[t]
