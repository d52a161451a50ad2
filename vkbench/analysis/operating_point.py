"""A model settled under constant inputs, and its Taylor series there."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..checks import Array
from ..model import Model
from ..model.equilibrium import About, Equilibrium, equilibrium, listed, state_of
from ..model.stream import Stream
from ..systems.monomials import Monomials, Term
from ..systems.polynomial import Polynomial
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.steady import eigenvalues, settled
from .deviations import linearised_at, of_deviations
from .integrators import integrator_count, without_end_stops
from .result import NotApplicable, require_model
from .subject import Input, Output, input_column, leading_member, output_model

_LONGEST_RUN, _LONGEST_LOOP = 2**16, 2**12  # samples allowed for settling, without and with feedback
_WATCHED, _STILL = 256, 1e-4  # an output is at rest if, in so many samples, it moves by less of its spread
_EXACTLY_ONE = 1e-12
_FORGOTTEN = 0.003  # what is left of a step's transient at the end of the memory


def at_levels(model: Model, levels: Array, start: Array) -> tuple[Array, Array]:
    """The state and the outputs under constant inputs. An output is NaN if a loop does not come to rest."""
    system, inputs = model.ensemble, model.scaling.inputs(levels)
    state, outputs = settled(system, inputs, start)
    if system.is_committee and np.isnan(outputs).any():
        outputs = _despite_restless_members(model, inputs, state)
    if not system.has_loop and (np.abs(system.poles) > 1 - _EXACTLY_ONE).any():
        outputs = np.nan * outputs
    return state, model.scaling.unscaled_outputs(outputs)


def _despite_restless_members(model: Model, inputs: Array, state: Array) -> Array:
    """A committee's scaled outputs, where most of it comes to rest and the others do not move it; else NaN."""
    y, outputs = model.ensemble.run(np.tile(inputs, (_WATCHED, 1)), state)[0], []
    members = [settled(part.system, inputs, part.rest_state).outputs for part in model.parts]
    for target, own, run in zip(model.targets, model.outputs.values(), y.T, strict=True):
        majority = sum(
            vote.weight * (-1 if np.isnan(members[vote.part][vote.row]) else 1) for vote in target.votes
        )
        outputs.append(
            run[0] if majority > 0 and np.ptp(np.diff(run, integrator_count(own))) < _STILL else np.nan
        )
    return np.array(outputs)


def require_steady(point: Equilibrium) -> Equilibrium:
    if np.isnan(list(point.outputs.values())).any():
        raise NotApplicable(
            f"The model does not come to rest at {point}, and has no unstable steady state there."
        )
    return point


def settling_samples(y: Array, before: float, share: float) -> int:
    """How long `y` takes to stay within `share` of its largest excursion from its final value."""
    outside = np.flatnonzero(np.abs(y - y[-1]) > share * np.abs(y - before).max() + 1e-12 * abs(before))
    return int(outside[-1]) + 1 if len(outside) else 0


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """The inputs of a one-output model rest at `levels`, and the one in `column` is to be moved.

    All that comes before an integrator is settled in `state`; the integrator itself may be on the move.
    """

    model: Model
    column: int
    equilibrium: Equilibrium

    @classmethod
    def of(
        cls, model: Model, input: Input = None, about: About = None, output: Output = None
    ) -> OperatingPoint:
        own = output_model(model, output)
        column = input_column(own, input)
        # Names may be those of the other outputs.
        point = equilibrium(model if isinstance(about, Mapping) else own, about, column)
        return cls(own, column, replace(point, model=own))

    @cached_property
    def leader(self) -> OperatingPoint:
        """The same levels for the committee's leader alone."""
        leader = leading_member(self.model)
        if leader is self.model:
            return self
        return OperatingPoint(leader, self.column, replace(self.equilibrium, model=leader))

    @property
    def levels(self) -> Array:
        return self.equilibrium.levels

    @cached_property
    def integrators(self) -> int:
        return integrator_count(self.model)

    @cached_property
    def _unstopped(self) -> Model:
        return without_end_stops(self.model)

    @cached_property
    def _settled(self) -> tuple[Array, Array]:
        state = state_of(self.equilibrium, self.model)
        if not self.equilibrium.is_stable:
            return state, np.array([np.nan])
        return at_levels(self._unstopped, self.levels, state)

    @property
    def state(self) -> Array:
        return self._settled[0]

    @property
    def output(self) -> float:
        """NaN unless the model comes to rest here."""
        return float(self._settled[1][0])

    @property
    def name(self) -> str:
        return self.model.input_names[self.column]

    @property
    def level(self) -> float:
        return float(self.levels[self.column])

    def described(self, moved: bool = True) -> str:
        """Such as "u = 2 (y = 5)"; without `moved`, only the other inputs."""
        others = {name: self.equilibrium.inputs[name] for name in self.model.used_inputs if name != self.name}
        return str(self.equilibrium) if moved else listed(others)

    def route(self, mark: str = "") -> str:
        """For a title. `mark` follows the output's name."""
        return f"from {self.name} to {self.model.output_name}{mark}"

    def require_rest(self) -> OperatingPoint:
        """For an analysis that runs the model from here."""
        if not require_steady(self.equilibrium).is_stable:
            raise NotApplicable(
                f"The model does not come to rest at {self.described()}: any disturbance grows. Its modes, "
                "frequency_response and linearised describe small signals there."
            )
        if math.isnan(self.output):
            raise NotApplicable(
                f"The model does not come to rest at {self.described()}: it drifts or oscillates."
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

    def settling_response(self, deviation: Array) -> Array:
        """The part of the response that settles: all of it, or an integrator's rate of change between its stops."""
        return self._differenced(self._unscaled_inputs(np.pad(deviation, (self.integrators, 0))), self.state)

    def steady_value(self, level: float, start: Array) -> tuple[Array, float]:
        """The state, and where `settling_response` ends, once the moved input has long been at `level`."""
        levels = np.where(np.arange(len(self.levels)) == self.column, level, self.levels)
        state, (output,) = at_levels(self._unstopped, levels, start)
        system = self.model.ensemble
        if (
            (self.integrators or system.is_committee)
            and len(system.integrator_states)
            and not math.isnan(output)
        ):
            # Members that integrate drift apart, which in time changes their say.
            samples = self.integrators + (_LONGEST_LOOP if system.is_committee else 1)
            output = self._differenced(np.tile(levels, (samples, 1)), state)[-1]
        return state, float(output)

    def _differenced(self, u: Array, state: Array) -> Array:
        y = Stream(self._unstopped, state).advance(u)
        return np.diff(y, self.integrators) / (self.model.dt or 1.0) ** self.integrators

    @cached_property
    def memory(self) -> int:
        """About how many samples the model takes to forget a step of the moved input."""
        system, longest = self.model.ensemble, 0
        delay = max((c.delay for c in system.inputs if c.source == self.column), default=0)
        if not self.equilibrium.is_stable:
            # Nothing is forgotten, so this is the time scale of the slowest mode.
            assert isinstance(linear := self.linearised.system, StateSpace)
            poles = eigenvalues(linear.a)
            slowest = np.abs(np.log(poles[poles != 0])).min(initial=np.pi)
            return delay + int(-np.log(_FORGOTTEN) / max(slowest, 1 / _LONGEST_LOOP))
        reach = self.model.input_range[:, self.column] - self.level
        resting = self.settling_response(np.zeros(1))[0]
        for step in np.outer(reach, [0.5, 0.9]).ravel():
            samples = 256
            while True:
                y = self.settling_response(np.full(delay + samples, step))[delay:]
                # A rate that is steady from the start varies only by rounding, so its jump is the measure.
                needed = settling_samples(y, resting if self.integrators else y[0], _FORGOTTEN)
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
        """The state of the leader's own system."""
        leader = self.leader
        places = leader.model.ensemble.joined([np.ones(leader.model.system.form.state_size)])
        return leader.state[places > 0]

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
        return of_deviations(self.model, self.equilibrium, bare, self.model.leader.spread.factor)

    @cached_property
    def linearised(self) -> Model:
        return linearised_at(self.model, require_steady(self.equilibrium))


def operating_point(model: Model, about: About = None, *, output: Output = None) -> Equilibrium:
    """Constant inputs, and the outputs that they hold. The point may be unstable.

    Parameters
    ----------
    model : Model
    about : float, list or dict, optional
        The first input's level, one for each input, or levels by name. Inputs that it leaves out are at their
        working level. For each output that it names, as in ``{"level": 2.0}``, one such input is solved for.
    output : str or int, optional
        Only this output; by default all of them.

    Returns
    -------
    Equilibrium
        With the dictionaries `inputs` and `outputs`, and `is_stable`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.operating_point(model, about=1.0).is_stable
    True
    """
    if output is None:
        return require_steady(equilibrium(require_model(model), about))
    return require_steady(OperatingPoint.of(model, None, about, output).equilibrium)


def linearised(model: Model, about: About = None, *, output: Output = None) -> Model:
    """The linear model of small deviations from an operating point. An integrator is taken between its end stops.

    Parameters
    ----------
    model : Model
    about : float, list or dict, optional
        The operating point, as in `operating_point`; by default where the plant worked in training.
    output : str or int, optional
        Only this output; by default all of them.

    Returns
    -------
    Model
        Its signals are deviations, and its `to_control()` is a `control.StateSpace`.

    Examples
    --------
    >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4))
    >>> vk.analysis.linearised(model, about=1.0).structure
    'linear'
    """
    point = operating_point(model, about, output=output)
    return linearised_at(model if output is None else output_model(model, output), point)
