"""The second-order autoregressive model of coloured residuals."""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..compiled import kernel


@dataclass(frozen=True)
class Noise:
    """e(t) + a1 e(t-1) + a2 e(t-2) is white; `variance` is that of e.

    `drift` is the variance of a level that wanders so slowly that it is a constant of each record.
    """

    variance: float = 1.0
    a1: float = 0.0
    a2: float = 0.0
    drift: float = 0.0

    @classmethod
    def of(cls, residuals: Array) -> "Noise":
        """Fit by Burg's method, which is always stable. NaN marks a missing sample."""
        variance = max(float(np.mean(residuals[~np.isnan(residuals)] ** 2)), 1e-22)
        now, last, before = residuals[2:], residuals[1:-1], residuals[:-2]
        first = _reflection(now, last)
        return cls.from_reflections(variance, first, _reflection(now + first * last, before + first * last))

    @classmethod
    def from_reflections(cls, variance: float, first: float, second: float) -> "Noise":
        return cls(variance, first * (1 + second), second)

    @classmethod
    def with_drift(cls, residuals: Array) -> "Noise":
        """Also the drift: what the means of neighbouring long stretches share, if the AR part cannot explain them."""
        known = ~np.isnan(residuals)
        if known.sum() < 80:
            return cls.of(residuals)
        stretches = np.array_split(residuals[known], 8)
        means, levelled = np.array([part.mean() for part in stretches]), residuals.copy()
        levelled[known] -= np.repeat(means, [len(part) for part in stretches])
        noise = cls.of(levelled)
        by_chance = noise.variance * noise.innovation_share / (1 + noise.a1 + noise.a2) ** 2 * 8 / known.sum()
        # The fit has taken out the record's own level, so a new record's differs by about twice what shows.
        shared = 2 * float(means[1:] @ means[:-1]) / 7
        if means.var() < 2.5 * by_chance or shared <= 0:
            return cls.of(residuals)
        return replace(noise, drift=shared)

    @property
    def correlation(self) -> float:
        """Between neighbouring samples."""
        return -self.a1 / (1 + self.a2)

    @property
    def innovation_share(self) -> float:
        """The share of the variance that the past does not predict."""
        return (1 - self.correlation**2) * (1 - self.a2**2)

    @property
    def memory(self) -> float:
        """About how many samples are worth one independent sample."""
        return max((1 + self.correlation**2) / (1 - self.correlation**2), 1.0)


def _reflection(forward: Array, backward: Array) -> float:
    known = ~np.isnan(forward + backward)
    forward, backward = forward[known], backward[known]
    return float(
        np.clip(-2 * (forward @ backward) / (forward @ forward + backward @ backward + 1e-300), -0.999, 0.999)
    )


@kernel
def whiten(rows: Array, weight: Array, a1: float, a2: float, fresh: float, history: Array, known: int) -> int:
    """Filter `rows` along time and weight them, in place; return how many rows of `history` are valid.

    A row without two known predecessors is only multiplied by `fresh`, the innovation's share of its spread.
    """
    for t in range(len(rows)):
        w = weight[t]
        if w == 0:
            for k in range(rows.shape[1]):
                rows[t, k] = 0.0
        elif a1 != 0 or a2 != 0:
            c0, c1, c2 = (w, w * a1, w * a2) if known == 2 else (w * fresh, 0.0, 0.0)
            for k in range(rows.shape[1]):
                now, last, before = rows[t, k], history[0, k], history[1, k]
                rows[t, k], history[0, k], history[1, k] = c0 * now + c1 * last + c2 * before, now, last
        elif w != 1:
            for k in range(rows.shape[1]):
                rows[t, k] *= w
        known = min(known + 1, 2) if w else 0
    return known
