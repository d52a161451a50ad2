"""A continuous-time linear system's exact response, as the sum of its modes."""

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array

_FORGOTTEN = 1e-17  # of its start, a mode is below rounding


def held_response(poles: ArrayLike, x: Array, step: float) -> Array:
    """From rest, to `x` held over each step. The system has distinct `poles`, no zeros and a static gain of 1."""
    poles = np.asarray(poles, dtype=complex)
    denominator, decays = np.poly(poles), np.exp(poles * step)
    residues = denominator[-1] / np.polyval(np.polyder(denominator), poles)
    remembered = min(int(np.log(_FORGOTTEN) / np.log(np.abs(decays).max())) + 1, len(x))
    impulse = (decays ** np.arange(remembered)[:, None] @ (residues * (decays - 1) / poles)).real
    return np.convolve(x, np.append(0.0, impulse))[: len(x)]
