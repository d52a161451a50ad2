"""Which levels and frequencies of an input the training data tried, and how far a new input strays from them.

No model of the data can say what the plant does there, so all finalists may agree and yet be wrong.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from ..checks import Array
from ..systems.form import require

_LEVELS = 16  # equal parts of the training range
_BANDS = np.append(0.0, np.geomspace(1 / 256, 1, 17))  # their edges, as shares of the Nyquist frequency
_BEND = 0.5  # the likely error halfway between two lone levels, as a share of the input's effect
_UNKNOWN_GAIN = 0.23  # the likely error of the gain where there was no power, as a share of the same
_EVIDENCE = 30.0  # the χ² by which a mode must show before a search takes it in
_USUAL_EXCESS = 4.0  # times a band's power in training, which data of the same kind reaches by chance
_SMOOTHING = 9  # frequencies, since one alone may be empty by chance
_TAPERED = 0.05  # of a record at each end, so that the ends put no power in empty bands


@dataclass(frozen=True)
class Coverage:
    """Of one scaled input: the `levels` that it took, and its power in each of the `bands`.

    `effect` is the RMS of what the input does to the scaled output.
    """

    levels: tuple[float, ...]
    bands: tuple[float, ...]
    effect: float

    @classmethod
    def of(cls, u: Array, effect: float) -> Coverage:
        counts, edges = np.histogram(u, _LEVELS)
        sums = np.histogram(u, edges, weights=u)[0]
        levels = u.min(), *(sums[counts > 0] / counts[counts > 0]), u.max()
        return cls(tuple(map(float, levels)), tuple(_powers(u).tolist()), effect)

    def check(self) -> None:
        is_sound = len(self.levels) > 1 and len(self.bands) == len(_BANDS) - 1
        require(
            is_sound and np.isfinite([*self.levels, *self.bands, self.effect]).all(), "A coverage is damaged"
        )

    def variance(self, u: Array, noise: float) -> Array:
        """Of the output's error at each sample of a new input. `noise` is the error's variance over the samples."""
        spread = sum(self.bands) or 1.0
        return self.effect**2 / spread * (self._gaps(u) ** 2 + self._new_frequencies(u, noise * spread) ** 2)

    def _gaps(self, u: Array) -> Array:
        """A smooth curve through two levels is uncertain by the product of the distances to them."""
        levels = np.sort(self.levels)
        span = levels[-1] - levels[0] or 1.0
        if np.diff(levels).max() <= 2 * span / _LEVELS:
            return np.zeros(len(u))
        u = u.clip(levels[0], levels[-1])
        above = np.searchsorted(levels, u).clip(1, len(levels) - 1)
        lower, upper = levels[above - 1], levels[above]
        is_gap = upper - lower > 2 * span / _LEVELS
        return _BEND * is_gap * (u - lower) * (upper - u) * 2 / span

    def _new_frequencies(self, u: Array, noise: float) -> Array:
        """The part of the input whose gain the data left open, as the posterior of a Gaussian prior has it."""
        u, trained = u.clip(self.levels[0], self.levels[-1]), np.array(self.bands)
        is_new = (1 - _USUAL_EXCESS * trained / _powers(u).clip(1e-300)).clip(0)
        variances = is_new / (1 / _UNKNOWN_GAIN**2 + trained * self.effect**2 / (_EVIDENCE * noise + 1e-300))
        if not variances.any():
            return np.zeros(len(u))
        return scipy.fft.idct(scipy.fft.dct(u - u.mean()) * np.sqrt(variances)[_band_numbers(len(u))])


def _band_numbers(count: int) -> np.ndarray:
    return np.arange(len(_BANDS) - 1).repeat(np.diff(np.ceil(_BANDS * count)).astype(int))


def _powers(u: Array) -> Array:
    tapered, count = u - u.mean(), int(_TAPERED * len(u))
    rise = np.sin(np.pi / 2 * (np.arange(count) + 0.5) / max(count, 1)) ** 2
    tapered[:count] *= rise
    tapered[len(u) - count :] *= rise[::-1]
    squares = scipy.fft.dct(tapered, norm="ortho") ** 2
    squares = scipy.ndimage.uniform_filter1d(squares, _SMOOTHING).clip(0)
    return np.bincount(_band_numbers(len(u)), squares, len(_BANDS) - 1) / len(u)
