"""What a model consists of, and what can be read off that without running it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import limits
from ..checks import Array
from ..data import Data
from ..estimation.experiment import Experiment, Scaling
from ..estimation.finishing import Part
from ..systems.bases import Basis
from ..systems.ensemble import Ensemble, Vote
from ..systems.form import require
from ..systems.system import System
from .findings import Findings

_MOST_VOTES = 100


@dataclass(frozen=True)
class Target:
    """One output: which parts predict it, the leader first, and what training found."""

    name: str
    votes: tuple[Vote, ...]
    findings: Findings


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """These fields are the model file.

    `rest` has the scaled level of each input at rest, and `input_range` the lowest and the highest in training.
    """

    input_names: tuple[str, ...]
    dt: float | None
    input_range: Array
    scaling: Scaling
    rest: Array
    targets: tuple[Target, ...]
    parts: tuple[Part, ...]
    decimation: int | None = None  # that of the training data

    @classmethod
    def of(cls, part: Part, experiment: Experiment, data: Data, *findings: Findings) -> Self:
        """The model that is one part, with the `findings` for each of its outputs."""
        named = zip(data.output_names, findings, strict=True)
        targets = tuple(Target(name, (Vote(0, row, 1.0),), own) for row, (name, own) in enumerate(named))
        signals = data.input_names, data.dt, experiment.input_range, experiment.scaling, experiment.rest
        return cls(*signals, targets, (part,), data.decimation)

    @classmethod
    def joined(cls, models: Sequence[Self]) -> Self:
        """Models of different outputs from the same inputs, as one. A part that several share is kept once."""
        parts = list(dict.fromkeys(part for model in models for part in model.parts))
        targets = tuple(
            replace(
                target, votes=tuple(v._replace(part=parts.index(model.parts[v.part])) for v in target.votes)
            )
            for model in models
            for target in model.targets
        )
        y_offset, y_scale = np.hstack([[model.scaling.y_offset, model.scaling.y_scale] for model in models])
        scaling = replace(models[0].scaling, y_offset=y_offset, y_scale=y_scale)
        return replace(models[0], scaling=scaling, targets=targets, parts=tuple(parts))

    def _voted(self, column: int, votes: Sequence[Vote]) -> Self:
        """The model of one output from some votes."""
        own = tuple(vote._replace(part=index) for index, vote in enumerate(votes))
        return replace(
            self,
            scaling=self.scaling.of_outputs([column]),
            targets=(replace(self.targets[column], votes=own),),
            parts=tuple(self.parts[vote.part] for vote in votes),
        )

    def with_findings(self, **changes: Any) -> Self:
        return replace(
            self, targets=tuple(replace(t, findings=replace(t.findings, **changes)) for t in self.targets)
        )

    @cached_property
    def outputs(self) -> dict[str, Self]:
        """The model of each output on its own, by name."""
        if len(self.targets) == 1:
            return {self.output_name: self}
        return {target.name: self._voted(column, target.votes) for column, target in enumerate(self.targets)}

    @cached_property
    def members(self) -> list[tuple[float, Self]]:
        """A committee's models with their weights, the leader first; one entry for a single model.

        Of several outputs, each has a committee of its own. A member then has the one in that place of each.
        """
        votes = [
            [(vote.weight, self.parts[vote.part], vote.row) for vote in target.votes]
            for target in self.targets
        ]
        if (count := max(map(len, votes))) == 1:
            return [(1.0, self)]
        weights = [sum(own[k][0] for own in votes if k < len(own)) / len(votes) for k in range(count)]
        return [
            (weight, self._alone([own[k * (k < len(own))][1:] for own in votes]))
            for k, weight in enumerate(weights)
        ]

    @cached_property
    def candidates(self) -> list[Self]:
        """The finalists of `identify` as models, in the order of the summary's table."""
        tried = [
            [(own.part, own.row) for own in target.findings.candidates if own.part] for target in self.targets
        ]
        return [
            self._alone([own[min(k, len(own) - 1)] for own in tried])
            for k in range(max(map(len, tried)) * all(tried))
        ]

    def _alone(self, chosen: Sequence[tuple[Part, int]]) -> Self:
        """The model with one row of a part for each output, and with that part's own errors."""
        parts, targets = list(dict.fromkeys(part for part, _ in chosen)), []
        for target, (part, row) in zip(self.targets, chosen, strict=True):
            description = part.system.form.values
            tried = (
                t
                for t in target.findings.candidates
                if t.part and np.array_equal(t.part.system.form.values, description)
            )
            error = next((own.held_out_rmse for own in tried), None)
            findings = replace(
                findings := target.findings,
                training_rmse=None,
                held_out_rmse=error,
                expected_rmse=None,
                candidates=(),
                notes=(),
                predictor=findings.predictor if findings.unstable else None,
            )
            targets.append(Target(target.name, (Vote(parts.index(part), row, 1.0),), findings))
        return replace(self, targets=tuple(targets), parts=tuple(parts))

    @cached_property
    def warmup(self) -> int:
        """How many outputs the model needs to find its state. `score` uses them for that, and scores the rest."""
        return max(
            own.predictor.lags if own.unstable and own.predictor else self.parts[votes[0].part].warmup
            for own, votes in ((target.findings, target.votes) for target in self.targets)
        )

    @property
    def is_unstable(self) -> bool:
        """Whether an output's free run diverges, as that of a plant does which only its controller holds."""
        return any(target.findings.unstable for target in self.targets)

    def shaped(self, signals: Array) -> Array:
        """A column for each output, as users get it: a vector if there is only one."""
        return signals[:, 0] if len(self.targets) == 1 else signals

    @cached_property
    def ensemble(self) -> Ensemble:
        """All the parts as one system, in scaled units."""
        parts, votes = self.parts, [target.votes for target in self.targets]
        return Ensemble.of([part.system for part in parts], [part.drifts for part in parts], votes)

    @cached_property
    def rest_state(self) -> Array:
        """The ensemble's state at rest."""
        return self.ensemble.joined([part.rest_state for part in self.parts])

    @property
    def leader(self) -> Part:
        """The part with the most say in the first output."""
        return self.parts[self.targets[0].votes[0].part]

    @property
    def system(self) -> System:
        """The leader's structure and parameters, in scaled units."""
        return self.leader.system

    @property
    def findings(self) -> Findings:
        """The errors and candidates from training, for the first output."""
        return self.targets[0].findings

    @property
    def output_names(self) -> tuple[str, ...]:
        """The outputs, in the order of `simulate`'s columns."""
        return tuple(target.name for target in self.targets)

    @property
    def output_name(self) -> str:
        """The output's name; of several outputs, their names with commas between."""
        return ", ".join(self.output_names)

    @property
    def structure(self) -> str:
        """The kind of model in the field's words, such as "Wiener-Hammerstein"."""
        return self.system.structure.value

    @property
    def basis(self) -> Basis | None:
        """The first input's basis, if it has one; `system.channels` has them all."""
        return self.system.channels[0].basis

    @property
    def degree(self) -> int:
        """The polynomial's degree. A spline and saturating units count as 3."""
        return self.system.degree

    @property
    def n_terms(self) -> int:
        """The number of the nonlinearity's coefficients."""
        return len(self.system.coefficients)

    @cached_property
    def used_columns(self) -> list[int]:
        """The columns of `used_inputs`."""
        return sorted({channel.source for channel in self.ensemble.channels})

    @property
    def used_inputs(self) -> tuple[str, ...]:
        """The inputs that affect an output. `simulate` takes all of `input_names` and ignores the others."""
        return tuple(self.input_names[column] for column in self.used_columns)

    def check(self) -> None:
        """Refuse contents that do not go together, as in a damaged file. The kernels check no bounds."""
        inputs, outputs, scaling = len(self.input_names), len(self.targets), self.scaling
        require(
            0 < inputs <= limits.MAX_INPUTS and 0 < outputs <= limits.MAX_OUTPUTS,
            "It has too many signals, or none",
        )
        require(
            len(set(self.input_names)) == inputs and len(set(self.output_names)) == outputs,
            "Names must differ",
        )
        require(self.dt is None or 0 < self.dt < np.inf, "dt must be positive")
        shapes = {"input_range": (2, inputs), "rest": (inputs,), "u_offset": (inputs,), "u_scale": (inputs,)}
        for name, shape in (shapes | {"y_offset": (outputs,), "y_scale": (outputs,)}).items():
            values = getattr(scaling if hasattr(scaling, name) else self, name)
            require(values.shape == shape, f"{name} has shape {values.shape}, but must have {shape}")
            require(not name.endswith("scale") or (values > 0).all(), f"{name} must be positive")
        tried = (own.part for target in self.targets for own in target.findings.candidates if own.part)
        for part in (*self.parts, *tried):
            part.check()
            for channel in part.system.inputs:
                require(
                    channel.source < inputs,
                    f"A channel's source is {channel.source}, but must be below {inputs}",
                )
                require(
                    np.diff(self.input_range[:, channel.source]) > 0, "input_range must run from low to high"
                )
        for target in self.targets:
            point = target.findings.working_point
            require(
                point is None or (len(point) == inputs and np.isfinite(point).all()),
                "The working point must have a level for each input",
            )
            dead_times = target.findings.dead_times
            require(
                len(dead_times) in (0, inputs) and all(0 <= own <= limits.MAX_DELAY for own in dead_times),
                "There must be a dead time for each input, or none",
            )
            require(
                len(target.findings.coverage) in (0, inputs),
                "There must be a coverage for each input, or none",
            )
            target.findings.disturbance.check()
            for coverage in target.findings.coverage:
                coverage.check()
            if predictor := target.findings.predictor:
                predictor.check(inputs)
            require(
                not target.findings.unstable or predictor and predictor.lags,
                "An unstable model needs a predictor",
            )
            require(0 < len(target.votes) <= _MOST_VOTES, "Each output must have a few votes")
            require(
                all(
                    own.part is None or 0 <= own.row < len(own.part.prior.noises)
                    for own in target.findings.candidates
                ),
                "A candidate must be an output of its part",
            )
            for index, row, weight in target.votes:
                is_known = 0 <= index < len(self.parts) and 0 <= row < len(self.parts[index].prior.noises)
                require(
                    is_known and 0 < weight <= 1,
                    "A vote must be for an output of a part, with a weight up to 1",
                )
