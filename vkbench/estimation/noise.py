"""The second-order autoregressive model of coloured residuals."""

from dataclasses import dataclass, replace

import numpy as np

from ..checks import Array
from ..compiled import kernel
from .autoregression import burg

WILD = 1e6  # a scaled residual beyond this comes from a run that diverged, and is cut so that squares stay finite
_BEYOND_CHANCE = 1.5  # low, since a level that is allowed for needlessly costs little
_LARGEST_REFLECTION = 0.999


@dataclass(frozen=True)
class Noise:
    """e(t) + a1 e(t-1) + a2 e(t-2) is white; `variance` is that of e.

    `drift` is the variance of a level that wanders so slowly that it is a constant of each record. `jump` is that
    of a level which is seldom there, so that only clear evidence brings it in.
    """

    variance: float = 1.0
    a1: float = 0.0
    a2: float = 0.0
    drift: float = 0.0
    jump: float = 0.0

    @classmethod
    def of(cls, residuals: Array) -> "Noise":
        """For one output's residuals, in which NaN marks a missing sample."""
        residuals = residuals.clip(-WILD, WILD)
        first, second = burg(residuals, 2, _LARGEST_REFLECTION)
        return cls.from_reflections(max(mean_square(residuals), 1e-22), first.reflection, second.reflection)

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
        if means.var() < _BEYOND_CHANCE * by_chance or shared <= 0:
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


def mean_square(residuals: Array) -> float:
    """Over the samples that are not NaN; a wild one counts as WILD."""
    known = residuals[residuals == residuals].clip(-WILD, WILD)
    return float(known @ known) / max(len(known), 1)


class Whitening:
    """Turns a record's rows of (derivatives, output) into weighted, whitened rows of (derivatives, residual).

    `filters` has a row for each output: a gain, a1, a2, and the innovation's share of the noise's spread. A sample
    without two known predecessors is only multiplied by that share. Call it with each stretch of the record in turn.
    """

    def __init__(self, filters: Array, columns: int) -> None:
        self._filters, self._history = filters, np.zeros((len(filters), 2, columns))
        self._known = np.zeros(len(filters), dtype=np.int64)

    def __call__(self, rows: Array, y: Array, weight: Array) -> Array:
        """`rows`, of shape (samples, outputs, columns), is changed in place and returned as a matrix."""
        _whiten(rows, y, weight, self._filters, self._history, self._known)
        return rows.reshape(-1, rows.shape[2])


@kernel(allocates=False)
def _whiten(rows: Array, y: Array, weight: Array, filters: Array, history: Array, known: np.ndarray) -> None:
    columns = rows.shape[2]
    for i in range(rows.shape[1]):
        gain, a1, a2, fresh, count = filters[i, 0], filters[i, 1], filters[i, 2], filters[i, 3], known[i]
        for t in range(len(rows)):
            w = gain * weight[t, i]
            rows[t, i, columns - 1] -= y[t, i]
            if w == 0:
                for k in range(columns):
                    rows[t, i, k] = 0.0
            elif a1 != 0 or a2 != 0:
                c0, c1, c2 = (w, w * a1, w * a2) if count == 2 else (w * fresh, 0.0, 0.0)
                for k in range(columns):
                    now, last, before = rows[t, i, k], history[i, 0, k], history[i, 1, k]
                    rows[t, i, k] = c0 * now + c1 * last + c2 * before
                    history[i, 0, k], history[i, 1, k] = now, last
            elif w != 1:
                for k in range(columns):
                    rows[t, i, k] *= w
            count = min(count + 1, 2) if w else 0
        known[i] = count
