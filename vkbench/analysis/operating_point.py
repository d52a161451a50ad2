"""A model settled under constant inputs, and its Taylor series there."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from ..checks import Array, one_of, real_array, whole_number
from ..estimation.finishing import Part
from ..estimation.prior import Prior, StateSpread
from ..model import Model
from ..model.contents import Target
from ..model.findings import Findings
from ..model.stream import Stream
from ..systems import steady
from ..systems.ensemble import Vote
from ..systems.monomials import Monomials, Term
from ..systems.polynomial import Polynomial
from ..systems.series import Series
from ..systems.steady import settled
from ..systems.system import System
from .result import NotApplicable, require_model

Input = str | int | None
_LONGEST_RUN, _LONGEST_LOOP = 2**16, 2**12  # samples allowed for settling, without and with feedback


def input_column(model: Model, input: Input) -> int:
    """By name or number; the default is the first input that the model uses."""
    if input is None:
        return model.used_columns[0]
    if isinstance(input, str):
        return model.input_names.index(one_of("input", input, model.input_names))
    return whole_number("input", input, 0, len(model.input_names) - 1)


def at_levels(model: Model, levels: Array, start: Array) -> tuple[Array, float]:
    """The state and the output under constant inputs. The output is NaN if a loop does not come to rest."""
    state, outputs = settled(model.ensemble, model.scaling.inputs(levels), start)
    return state, float(model.scaling.unscaled_outputs(outputs)[0])


def settling_samples(y: Array, before: float, share: float) -> int:
    """How long `y` takes to stay within `share` of its largest excursion from its final value."""
    outside = np.flatnonzero(np.abs(y - y[-1]) > share * np.abs(y - before).max() + 1e-12 * abs(before))
    return int(outside[-1]) + 1 if len(outside) else 0


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """The inputs rest at `levels`, and the one in `column` is to be moved."""

    model: Model
    column: int
    levels: Array
    state: Array
    output: float

    @classmethod
    def of(
        cls, model: Model, input: Input = None, about: ArrayLike | None = None, central: bool = False
    ) -> OperatingPoint:
        """By default an input rests at zero if its training range holds zero, and otherwise at its mean.

        With `central`, the moved input rests mid-range unless that default leaves it room on both sides.
        """
        column, (low, high) = input_column(require_model(model), input), model.input_range
        levels = np.where((low <= 0) & (high >= 0), 0.0, model.scaling.u_offset)
        if about is not None:
            given = real_array("about", about)
            if given.shape not in ((), levels.shape):
                raise ValueError(f"about must be one level, or one for each of the {len(levels)} input(s).")
            levels[slice(None) if given.ndim else column] = given
        elif (
            central and abs(levels[column] - (middle := (low + high)[column] / 2)) > (high - low)[column] / 4
        ):
            levels[column] = middle
        return cls(model, column, levels, *at_levels(model, levels, model.rest_state))

    @property
    def name(self) -> str:
        return self.model.input_names[self.column]

    @property
    def level(self) -> float:
        return float(self.levels[self.column])

    def described(self, moved: bool = True) -> str:
        """The resting inputs, such as "u = 0"; without `moved`, only the others."""
        columns = sorted(set(self.model.used_columns) - (set() if moved else {self.column}))
        return ", ".join(f"{self.model.input_names[c]} = {self.levels[c]:.4g}" for c in columns)

    def require_rest(self) -> OperatingPoint:
        if math.isnan(self.output):
            raise NotApplicable(
                f"The model does not come to rest at {self.described()}: it drifts or oscillates there."
            )
        return self

    def inputs(self, deviation: Array) -> Array:
        """The scaled inputs when the moved one deviates from its level."""
        return self.model.scaling.inputs(self._unscaled_inputs(deviation))

    def _unscaled_inputs(self, deviation: Array) -> Array:
        u = np.tile(self.levels, (len(deviation), 1))
        u[:, self.column] += deviation
        return u

    def response(self, deviation: Array) -> Array:
        return Stream(self.model, self.state).advance(self._unscaled_inputs(deviation))

    @cached_property
    def memory(self) -> int:
        """About how many samples the model takes to forget a step of the moved input."""
        system, longest = self.model.ensemble, 0
        delay = max((c.delay for c in system.inputs if c.source == self.column), default=0)
        reach = self.model.input_range[:, self.column] - self.level
        for step in np.outer(reach, [0.5, 0.9]).ravel():
            samples = 256
            while True:
                y = self.response(np.full(delay + samples, step))[delay:]
                needed = settling_samples(y, y[0], 0.003)
                if needed < samples / 2 or samples >= (_LONGEST_LOOP if system.has_loop else _LONGEST_RUN):
                    break
                samples *= 4
            longest = max(longest, needed)
        return delay + max(int(1.1 * longest), 8)

    @property
    def system(self) -> Series:
        """The leader, for the analyses that need a polynomial on bases."""
        if not isinstance(system := self.model.system, Series):
            raise NotApplicable("A state-space model has no polynomial on bases.")
        return system

    @cached_property
    def leader_state(self) -> Array:
        return settled(
            self.model.system, self.model.scaling.inputs(self.levels), self.model.leader.rest_state
        ).state

    @cached_property
    def variables(self) -> Array:
        """z at rest."""
        return self.system.signals("z", self.system.trace(self.inputs(np.zeros(1)), self.leader_state))[0]

    def series(self, highest: int) -> dict[Term, float]:
        """The polynomial in the deviations of z from rest, from order 1 to the order `highest`."""
        system, z = self.system, self.variables
        lower, upper = system.polynomial.bounds
        inside, at = ((lower <= z) & (z <= upper)).tolist(), z.clip(lower, upper).tolist()
        series: dict[Term, float] = defaultdict(float)
        for term, coefficient in zip(system.monomials.terms, system.coefficients.tolist(), strict=False):
            # The binomial expansion of each power. In a product, a clipped variable stands still.
            expansions = [
                [
                    ((v,) * k, math.comb(power, k) * at[v] ** (power - k))
                    for k in range(min(power, highest) + 1 if inside[v] or len(term) == 1 else 1)
                ]
                for v, power in Counter(term).items()
            ]
            for choice in product(*expansions):
                if 0 < len(part := sum((factors for factors, _ in choice), ())) <= highest:
                    series[part] += coefficient * math.prod(value for _, value in choice)
        return series

    def expansion(self, series: dict[Term, float]) -> Model:
        """The model with the static map `series`, from the inputs' deviations to the output's."""
        system = self.system
        polynomial = Polynomial(
            Monomials(series, system.monomials.n_variables), np.array(list(series.values()))
        )
        bare = replace(system, polynomial=polynomial, spline=None, limit=None)
        if system.readout:
            bare = bare.with_readout(np.append(system.readout.values[:-1], 0.0))
        return self._of_deviations(bare, self.model.leader.spread.factor)

    @cached_property
    def linearised(self) -> Model:
        model, ensemble = self.require_rest().model, self.model.ensemble
        system, kept = steady.linearised(ensemble.form, model.scaling.inputs(self.levels), self.state)
        factors = block_diag(*(part.spread.factor for part in model.parts))
        factor = ensemble.joined(np.split(factors, np.cumsum([len(p.rest_state) for p in model.parts])[:-1]))[
            kept
        ]
        return self._of_deviations(system, _independent(factor))

    def _of_deviations(self, system: System, factor: Array) -> Model:
        model, zero, findings = self.model, np.zeros(system.form.state_size), self.model.findings
        prior = Prior(
            np.zeros(len(system.coefficients)),
            noises=(model.leader.prior.noises[model.targets[0].votes[0].row],),
        )
        method = f"expanding a {model.structure} model about {self.described()}"
        findings = Findings(
            findings.data,
            findings.samples,
            method,
            notes=("Its signals are deviations from that operating point.",),
        )
        return replace(
            model,
            input_range=model.input_range - self.levels,
            scaling=replace(model.scaling, u_offset=0 * self.levels, y_offset=np.zeros(1)),
            rest=0 * self.levels,
            targets=(Target(model.output_name, (Vote(0, 0, 1.0),), findings),),
            parts=(Part(system, zero, StateSpread(zero, factor), prior),),
        )


def _independent(factor: Array) -> Array:
    """A factor of the same covariance, with orthogonal columns and none of zeros."""
    directions, sizes, _ = np.linalg.svd(factor, full_matrices=False)
    return (directions * sizes)[:, sizes > 1e-8 * sizes.max(initial=0.0)]


def linearised(model: Model, about: ArrayLike | None = None) -> Model:
    """The linear model of small deviations from the steady state at the input levels `about`."""
    return OperatingPoint.of(model, None, about).linearised
