"""A model settled under constant inputs, and its Taylor series there."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, one_of, real_array, whole_number
from ..estimation.estimate import Prior, StateSpread
from ..model import Model
from ..model.findings import Findings
from ..systems.cascade import settle
from ..systems.monomials import Monomials, Term
from ..systems.simulation import spline_weights
from .result import NotApplicable, require_model

Input = str | int | None
_LONGEST_RUN, _LONGEST_LOOP = 2**16, 2**14  # samples allowed for settling, without and with feedback


def input_column(model: Model, input: Input) -> int:
    """By name or number; the default is the first input that the model uses."""
    if input is None:
        return model.system.inputs[0].source
    if isinstance(input, str):
        return model.input_names.index(one_of("input", input, model.input_names))
    return whole_number("input", input, 0, len(model.input_names) - 1)


def settled(model: Model, levels: Array, start: Array) -> tuple[Array, float]:
    """The state and the output under constant inputs. The output is NaN if a loop does not come to rest."""
    system, scaling = model.system, model.scaling
    u = scaling.inputs(levels[None])
    if not system.feedback:
        bank = system.bank
        state = bank.steady_state(u[0])
        if system.output:
            entering = system.run(u, state)[1][bank.present + len(bank.channels) - 1]
            settle(bank.matrices, int(bank.wiring[-1, 1]), int(bank.wiring[-1, 2]), entering, state)
        return state, float(scaling.unscaled_output(system.run(u, state)[0])[0])
    state, samples, delay = start, 128, max(channel.delay for channel in system.channels)
    while True:
        y, state = system.run(u.repeat(delay + (samples := 2 * samples), axis=0), state)
        moving = np.ptp(y[-samples // 2 :])
        if moving < 1e-11 or samples >= _LONGEST_LOOP:
            break
    diverged = abs(y[-1]) > 1e9 or (y[-1] in system.output_limits and not system.saturates)
    return state, float(scaling.unscaled_output(y)[-1]) if moving < 1e-4 and not diverged else math.nan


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
        return cls(model, column, levels, *settled(model, levels, model.rest_state))

    @property
    def name(self) -> str:
        return self.model.input_names[self.column]

    @property
    def level(self) -> float:
        return float(self.levels[self.column])

    def described(self, moved: bool = True) -> str:
        """The resting inputs, such as "u = 0"; without `moved`, only the others."""
        columns = sorted({c.source for c in self.model.system.inputs} - (set() if moved else {self.column}))
        return ", ".join(f"{self.model.input_names[c]} = {self.levels[c]:.4g}" for c in columns)

    def require_rest(self) -> OperatingPoint:
        if math.isnan(self.output):
            raise NotApplicable(
                f"The model does not come to rest at {self.described()}: it drifts or oscillates there."
            )
        return self

    def inputs(self, deviation: Array) -> Array:
        """The scaled inputs when the moved one deviates from its level."""
        u = np.tile(self.levels, (len(deviation), 1))
        u[:, self.column] += deviation
        return self.model.scaling.inputs(u)

    def response(self, deviation: Array) -> Array:
        return self.model.scaling.unscaled_output(
            self.model.system.run(self.inputs(deviation), self.state)[0]
        )

    @cached_property
    def memory(self) -> int:
        """About how many samples the model takes to forget a step of the moved input."""
        system, longest = self.model.system, 0
        delay = max((c.delay for c in system.inputs if c.source == self.column), default=0)
        reach = self.model.input_range[:, self.column] - self.level
        for step in np.outer(reach, [0.5, 0.9]).ravel():
            samples = 256
            while True:
                y = self.response(np.full(delay + samples, step))[delay:]
                needed = settling_samples(y, y[0], 0.003)
                if needed < samples / 2 or samples >= (
                    _LONGEST_LOOP // 4 if system.feedback else _LONGEST_RUN
                ):
                    break
                samples *= 4
            longest = max(longest, needed)
        return delay + max(int(1.1 * longest), 8)

    @cached_property
    def variables(self) -> Array:
        """z at rest."""
        system = self.model.system
        return system.variables(system.trace(self.inputs(np.zeros(1)), self.state)[1])[0]

    def series(self, highest: int) -> dict[Term, float]:
        """The polynomial in the deviations of z from rest, from order 1 to the order `highest`."""
        system, z = self.model.system, self.variables
        lower, upper = system.program.state_limits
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

    def deviations(self, series: dict[Term, float]) -> Model:
        """The model with the static map `series`, from the inputs' deviations to the output's."""
        model, system = self.model, self.model.system
        zero, weights = np.zeros(system.bank.state_size), system.output_weights
        bare = replace(
            system,
            monomials=Monomials(series, system.monomials.n_variables),
            coefficients=np.array(list(series.values())),
            output_weights=np.append(weights[:-1], 0.0) if system.output else weights,
            state_limits=None,
            output_limits=(-np.inf, np.inf),
            saturates=False,
        )
        return replace(
            model,
            system=bare,
            scaling=replace(model.scaling, u_offset=0 * self.levels, y_offset=0.0),
            rest_state=zero,
            spread=StateSpread(zero, model.spread.factor),
            prior=Prior(np.zeros(len(series)), noise=model.prior.noise),
            input_range=model.input_range - self.levels,
            findings=Findings(
                model.findings.data,
                model.findings.samples,
                f"expanding a {model.structure} model about {self.described()}",
                notes=("Its signals are deviations from that operating point.",),
            ),
        )

    @cached_property
    def linearised(self) -> Model:
        system, slopes = self.require_rest().model.system, self.series(1)
        if system.n_knots:
            active = np.empty(8)
            first = spline_weights(self.variables[0], *system.spline_range, system.n_knots, active)
            slopes[(0,)] += float(system.coefficients[len(system.monomials) + first :][:4] @ active[4:])
        saturated = system.run(self.inputs(np.zeros(1)), self.state)[0][0] in system.output_limits
        return self.deviations({(v,): slopes[(v,)] * (not saturated) for v in range(len(self.variables))})


def linearised(model: Model, about: ArrayLike | None = None) -> Model:
    """The linear model of small deviations from the steady state at the input levels `about`."""
    return OperatingPoint.of(model, None, about).linearised
