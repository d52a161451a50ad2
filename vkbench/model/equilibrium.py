"""An operating point: constant inputs, and a state that they keep as it is. It may be unstable."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, one_of, real_array
from ..estimation.finishing import Part
from ..systems.ensemble import Vote
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..systems.steady import Root, Steady, is_unstable, settled, solved, steady_outputs
from .contents import Contents, Target

About: TypeAlias = ArrayLike | Mapping[str, float] | None
M = TypeVar("M", bound=Contents)

# A random signal's mean is never exactly zero. It counts as that within this share of the way to the range's end.
_AROUND_ZERO = 0.1
_USUAL_OUTPUTS = 2.0  # standard deviations, which stand in for a training range that the file does not have
_STARTS = 9  # levels across the inputs' range, from which to look for those that give an output
_SAME_LEVEL = 1e-4  # of an input's range


@dataclass(frozen=True, eq=False, repr=False)
class Equilibrium:
    """The `inputs` and `outputs` by name, and whether the model `is_stable` there. NaN marks an output with none."""

    model: Contents
    levels: Array
    parts: Mapping[Part, Steady]

    @property
    def inputs(self) -> dict[str, float]:
        return dict(zip(self.model.input_names, self.levels.tolist(), strict=True))

    @cached_property
    def outputs(self) -> dict[str, float]:
        model = _steady_members(self, self.model)
        y = model.ensemble.run(model.scaling.inputs(self.levels[None]), state_of(self, model))[0][0]
        for column, (leader, *_) in enumerate(target.votes for target in model.targets):
            if np.isnan(self.parts[model.parts[leader.part]].outputs[leader.row]):
                y[column] = np.nan
        return dict(zip(model.output_names, model.scaling.unscaled_outputs(y).tolist(), strict=True))

    @cached_property
    def _unstable(self) -> set[Part]:
        inputs = self.model.scaling.inputs(self.levels)
        return {
            part
            for part, (state, outputs) in self.parts.items()
            if not np.isnan(outputs).all() and is_unstable(part.system, inputs, state)
        }

    @property
    def is_stable(self) -> bool:
        """An integrator does not count as unstable."""
        return self._unstable.isdisjoint(agreeing(self, self.model).parts)

    def __repr__(self) -> str:
        outputs = {name: level for name, level in self.outputs.items() if not np.isnan(level)}
        remarks = [listed(outputs)] * bool(outputs) + ["unstable"] * (not self.is_stable)
        inputs = listed({name: self.inputs[name] for name in self.model.used_inputs})
        return inputs + f" ({'; '.join(remarks)})" * bool(remarks)


def listed(levels: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {level:.4g}" for name, level in levels.items())


def state_of(point: Equilibrium, model: Contents) -> Array:
    """For a model that is made of the point's parts, such as one output or one member."""
    return model.ensemble.joined([point.parts[part].state for part in model.parts])


def equilibrium(model: Contents, about: About, column: int | None = None) -> Equilibrium:
    """`about` is the level of the input in `column`, a level for each input, or levels by the signals' names.

    Inputs that it leaves out stay where the plant worked, but for as many as it names outputs, which are solved for.
    """
    levels, column = working_levels(model), model.used_columns[0] if column is None else column
    if not isinstance(about, Mapping):
        if about is not None:
            given = real_array("about", about)
            if given.shape not in ((), levels.shape):
                raise ValueError(f"about must be one level, or one for each of the {len(levels)} input(s).")
            levels[slice(None) if given.ndim else column] = given
        return _at_inputs(model, levels)
    outputs = {}
    for name, level in about.items():
        one_of("signal", name, (*model.input_names, *model.output_names))
        if (given := real_array(f"about[{name!r}]", level)).ndim:
            raise ValueError(f"about[{name!r}] must be one level.")
        if name in model.input_names:
            levels[model.input_names.index(name)] = given
        else:
            outputs[name] = float(given)
    if not outputs:
        return _at_inputs(model, levels)
    used = {c for name in outputs for c in model.outputs[name].used_columns}
    free = sorted((c for c in used if model.input_names[c] not in about), key=lambda c: (c != column, c))
    if len(free) < len(outputs):
        raise ValueError(
            f"about sets {len(outputs)} output(s), but leaves {len(free)} of their inputs to solve for. Name fewer."
        )
    return _at_outputs(model, levels, free[: len(outputs)], outputs)


def working_levels(model: Contents) -> Array:
    """Where each input typically was in training; zero for one that varied around zero."""
    low, high = model.input_range
    levels = np.clip(model.findings.working_point or _training_means(model), low, high)
    return np.where(np.abs(levels) <= _AROUND_ZERO * np.minimum(levels - low, high - levels), 0.0, levels)


def _training_means(model: Contents) -> Array:
    """For a version 1 file, which has no working point."""
    means, (low, high), system = model.scaling.u_offset.copy(), model.input_range, model.system
    if isinstance(system, Series) and (model.findings.plain or not system.monomials.is_closed):
        # These are scaled about rest, so only the filters' mean states tell the mean.
        for column in np.flatnonzero(model.rest == 0):
            unit = _filter_states(system, int(column))
            if unit.any():
                means[column] += (
                    model.scaling.u_scale[column] * (unit @ model.leader.spread.mean) / (unit @ unit)
                )
            elif model.findings.plain:
                means[column] = (low[column] + high[column]) / 2
    return means


def _filter_states(system: Series, column: int) -> Array:
    """The state of one input's filters and delay lines when it has long been 1, with zeros elsewhere."""
    inputs = np.eye(1 + max(column, *(channel.source for channel in system.channels)))[column]
    state = system.steady_state(inputs)
    for source, first, last, _ in system.bank.wiring.tolist():
        state[2 * first : 2 * last] *= source == column
    return state


def _order(model: Contents, vote: Vote) -> int:
    system = model.parts[vote.part].system
    return system.integrators[vote.row].order if isinstance(system, StateSpace) else 0


def integrator_order(model: Contents, target: Target) -> int:
    """How many times an output integrates. In the long run, a committee follows its weighted median."""
    orders, weights = [_order(model, vote) for vote in target.votes], [vote.weight for vote in target.votes]
    return int(np.quantile(orders, 0.5, weights=weights, method="inverted_cdf"))


def with_votes(model: M, chosen: Callable[[Target], list[Vote]]) -> M:
    """The committees of only the `chosen` members of each output."""
    votes = [chosen(target) for target in model.targets]
    kept = sorted({vote.part for own in votes for vote in own})
    targets = (
        replace(target, votes=tuple(vote._replace(part=kept.index(vote.part)) for vote in own))
        for target, own in zip(model.targets, votes, strict=True)
    )
    return replace(model, targets=tuple(targets), parts=tuple(model.parts[index] for index in kept))


def _majority(model: M, trait: Callable[[Part, int], bool]) -> M:
    """Of each output, the members with the same `trait` as most of the weight. It is that of a part's row."""

    def chosen(target: Target) -> list[Vote]:
        groups: dict[bool, list[Vote]] = {}
        for vote in target.votes:
            groups.setdefault(trait(model.parts[vote.part], vote.row), []).append(vote)
        return max(groups.values(), key=lambda group: sum(vote.weight for vote in group))

    return with_votes(model, chosen)


def _steady_members(point: Equilibrium, model: M) -> M:
    """Those that integrate as their output does and, if most of them do, have a steady state at the point."""
    alike = with_votes(
        model, lambda t: [v for v in t.votes if _order(model, v) == integrator_order(model, t)]
    )
    return _majority(alike, lambda part, row: bool(np.isnan(point.parts[part].outputs[row])))


def agreeing(point: Equilibrium, model: M) -> M:
    """The steady members that are stable at the point, or unstable if most are. Their blend has a linearisation."""
    return _majority(_steady_members(point, model), lambda part, _: part in point._unstable)


def _mean_state(part: Part, inputs: Array) -> Array:
    """That of training, with the delay lines at `inputs` and the integrators still, at the mean output."""
    system, state = part.system, part.spread.mean.copy()
    state[system.integrator_states], state[len(system.form.states) :] = 0.0, system.delay_lines(inputs)
    return state


def _at_inputs(model: Contents, levels: Array) -> Equilibrium:
    inputs = model.scaling.inputs(levels)
    return Equilibrium(model, levels, {part: _steady(model, part, inputs) for part in model.parts})


def _steady(model: Contents, part: Part, inputs: Array) -> Steady:
    """Where the part comes to rest, unless the plant never went there; then the steady state nearest to its mean."""
    system, start = part.system, _mean_state(part, inputs)
    found = [settled(system, inputs, start)]
    if system.has_loop and (model.is_unstable or not _was_visited(model, part, found[0].outputs)):
        for guess in start, 0 * start:
            if root := solved(system, inputs, guess):
                found.append(Steady(root.state, steady_outputs(system, inputs, root.state)))
    return min(found, key=lambda own: np.nan_to_num(np.abs(own.outputs).max(), nan=np.inf))


def _was_visited(model: Contents, part: Part, outputs: Array) -> bool:
    """Whether the part's scaled `outputs` lie in the training range."""
    for target, offset, scale in zip(
        model.targets, model.scaling.y_offset, model.scaling.y_scale, strict=True
    ):
        low, high = target.findings.output_range or offset + scale * _USUAL_OUTPUTS * np.array([-1, 1])
        rows = [vote.row for vote in target.votes if model.parts[vote.part] is part]
        if not all(low <= level <= high for level in offset + scale * outputs[rows]):
            return False
    return True


def _at_outputs(model: Contents, levels: Array, free: list[int], outputs: dict[str, float]) -> Equilibrium:
    """The one point in the training range at which the inputs in the columns `free` hold the `outputs`."""
    (low, high), points = model.input_range[:, free], list(_roots(model, levels, free, outputs))
    margin = _SAME_LEVEL * (high - low)
    inside = [p for p in points if (np.abs(p.levels[free] - p.levels[free].clip(low, high)) <= margin).all()]
    # A member with several steady states adds solutions at which it alone is unstable.
    inside = [point for point in inside if not point._unstable or not point.is_stable] or inside
    if len(inside) == 1:
        return inside[0]
    names = [model.input_names[column] for column in free]
    options = sorted(point.levels[free].tolist() for point in inside or points)[:_STARTS]
    choices = "; ".join(listed(dict(zip(names, option, strict=True))) for option in options)
    if inside:
        raise ValueError(f"Several inputs hold {listed(outputs)}: {choices}. Give one of those as about.")
    raise ValueError(
        f"No constant {' and '.join(names)} within the training range holds {listed(outputs)}. "
        + (f"By extrapolation it would take {choices}." if points else "The model has no steady state there.")
    )


def _roots(
    model: Contents, levels: Array, free: list[int], outputs: dict[str, float]
) -> Iterator[Equilibrium]:
    """By Newton's method on the states and the `free` inputs together, which also finds unstable points.

    An integrator is put at its output's level, so that it gives that level only if its rate is zero.
    """
    asked = model.joined([model.outputs[name] for name in outputs])
    members, scaling = _steady_members(_at_inputs(model, levels), asked), model.scaling
    system, wanted = members.ensemble, asked.scaling.outputs(np.array(list(outputs.values())))
    low, high = scaling.inputs(model.input_range)[:, free]
    seen: list[Array] = []
    for start in np.linspace(low, high, _STARTS):
        inputs = scaling.inputs(levels)
        inputs[free] = start
        for guess in zip(*(_guesses(members, part, inputs, wanted) for part in members.parts), strict=True):
            root = solved(system, inputs, system.joined(guess), free, wanted)
            if not root or any(
                (np.abs(root.inputs[free] - u) <= _SAME_LEVEL * (high - low)).all() for u in seen
            ):
                continue
            point = _at_root(model, members, root)
            if not np.isnan([point.outputs[name] for name in outputs]).any():
                seen.append(root.inputs[free])
                yield point


def _at_root(model: Contents, members: Contents, root: Root) -> Equilibrium:
    """With the parts of `members` in the root's state, and the others where its inputs take them."""
    point = _at_inputs(model, model.scaling.u_offset + model.scaling.u_scale * root.inputs)
    owners = members.ensemble.joined(
        [np.full(len(part.rest_state), k) for k, part in enumerate(members.parts, 1)]
    )
    states = {part: root.state[owners == k] for k, part in enumerate(members.parts, 1)}
    own = {
        part: Steady(state, steady_outputs(part.system, root.inputs, state)) for part, state in states.items()
    }
    return replace(point, parts={**point.parts, **own})


def _guesses(model: Contents, part: Part, inputs: Array, wanted: Array) -> tuple[Array, Array]:
    """At a state that gives the `wanted` outputs: one that is built on them, and one that the inputs lead to."""
    system, outputs = part.system, np.zeros(len(part.prior.noises))
    for target, level in zip(model.targets, wanted, strict=True):
        outputs[[vote.row for vote in target.votes if model.parts[vote.part] is part]] = level
    built, led = system.steady_state(inputs, outputs), _steady(model, part, inputs).state
    led[system.integrator_states] = built[system.integrator_states]
    return built, led
