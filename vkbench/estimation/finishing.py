"""From an estimate to a part of a model, which needs no training data to run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..checks import Array
from ..systems.form import require
from ..systems.system import System
from .estimate import Estimate
from .experiment import Experiment
from .extrapolation import has_products, limited, trusted_margin, without_needless_limit
from .initial_state import DRAWS, likeliest_start, needed_warmup, rest_state, state_spread
from .noise import Noise
from .output_error import GROUPS
from .prior import Prior, StateSpread

_JUMP_EVIDENCE = 16.0  # χ² at four standard errors, for a record's level to have jumped
_LEVEL_WARMUP = 10  # outputs, to find a level that has drifted


@dataclass(frozen=True, eq=False)
class Part:
    """A system with its state at rest, the distribution of the states seen in training, and its prior and noise.

    To validate it, the groups in `refitted` are fitted again, or with None the regression that made it. `margin` is
    how far its limits lie beyond what it saw.
    """

    system: System
    rest_state: Array
    spread: StateSpread
    prior: Prior
    refitted: tuple[str, ...] | None = GROUPS
    margin: float = 0.0

    @classmethod
    def of(cls, estimate: Estimate) -> Part:
        rest = rest_state(estimate.system, estimate.experiment)
        return cls(estimate.system, rest, state_spread(estimate, rest), estimate.prior)

    @property
    def drifts(self) -> bool:
        return any(noise.drift or noise.jump for noise in self.prior.noises)

    def drifting(self, variances: Array) -> Part:
        """Knowing more of each output's level: a row of `variances` has those of its drift and of its jumps."""
        noises = (
            replace(n, drift=n.drift + drift, jump=jump)
            for n, (drift, jump) in zip(self.prior.noises, variances.tolist(), strict=True)
        )
        return replace(self, prior=replace(self.prior, noises=tuple(noises))) if variances.any() else self

    @cached_property
    def warmup(self) -> int:
        return max(needed_warmup(self.system, self.prior, self.spread), _LEVEL_WARMUP * self.drifts)

    def start(self, window: Experiment, draws: int = DRAWS) -> tuple[Array, Array]:
        """The state and the outputs' levels that explain the one record in `window`; rest if it has no outputs."""
        if not window.samples:
            return self.rest_state, np.zeros(window.n_outputs)
        usual = likeliest_start(self.system, self.prior, self.spread, self.rest_state, window, draws)
        if any(noise.jump for noise in self.prior.noises):
            noises = tuple(replace(noise, drift=noise.drift + noise.jump) for noise in self.prior.noises)
            prior = replace(self.prior, noises=noises)
            jumped = likeliest_start(self.system, prior, self.spread, self.rest_state, window, draws)
            if jumped.chi_squared + _JUMP_EVIDENCE < usual.chi_squared:
                return jumped.state, jumped.levels
        return usual.state, usual.levels

    def check(self) -> None:
        """Refuse a part whose pieces do not go together, as in a damaged file."""
        form, factor, prior = self.system.form, self.spread.factor, self.prior
        size, n_knots = form.state_size, len(self.system.coefficients) - prior.penalties.size
        for name, state in (("rest_state", self.rest_state), ("the spread's mean", self.spread.mean)):
            require(state.shape == (size,), f"{name} has shape {state.shape}, but must have {size} entries")
        is_sound = factor.ndim == 2 and len(factor) == size >= factor.shape[1] and factor.any(axis=0).all()
        require(is_sound, "The spread's factor is degenerate")
        require(
            prior.penalties.ndim == 1 and (n_knots == 0 or n_knots >= 4),
            "There must be a penalty for each term",
        )
        require((prior.penalties >= 0).all() and 0 <= prior.roughness < np.inf, "No penalty may be negative")
        require(len(prior.noises) == len(form.outputs), "There must be a noise for each output")
        require(all(0 <= noise.jump < np.inf for noise in prior.noises), "A jump's variance must be finite")
        for variance, a1, a2, drift in ((n.variance, n.a1, n.a2, n.drift) for n in prior.noises):
            is_stable = 0 <= variance < np.inf and 0 <= drift < np.inf and abs(a2) < 1 and abs(a1) < 1 + a2
            require(is_stable, "The noise must be a stable process")


def finished(estimate: Estimate, whole: Experiment | None, refitted: Sequence[str] | None) -> Part:
    """With its residuals' noise model and, given all the training data, limits against wild extrapolation."""
    noises = tuple(Noise.with_drift(column) for column in estimate.residuals().T)
    estimate, margin = replace(estimate, prior=replace(estimate.prior, noises=noises)), 0.0
    estimate = without_needless_limit(estimate)
    if whole is not None and has_products(estimate.system):
        everywhere = estimate if whole.length == estimate.experiment.length else estimate.on(whole)
        margin = trusted_margin(estimate)
        estimate = replace(estimate, system=limited(everywhere, margin).system)
    return replace(Part.of(estimate), refitted=None if refitted is None else tuple(refitted), margin=margin)
