"""What an analysis looks at: one output of a model, and for some analyses only the leader of its committee."""

from __future__ import annotations

from typing import TypeAlias

from ..data import Data, column_of, require_data
from ..estimation.output_error import GROUPS
from ..model import Model
from ..model.leader import output_of
from ..model.matching import matching
from ..names import place_of
from .result import require_model

Input: TypeAlias = str | int | None
Output: TypeAlias = str | int | None


def input_column(model: Model, input: Input) -> int:
    """By name or number; the default is the first input that the model uses."""
    return model.used_columns[0] if input is None else column_of("input", input, model.input_names)


def output_model(model: Model, output: Output) -> Model:
    """The model of one output, by name or number; the default is the first."""
    return output_of(model, 0 if output is None else output)


def output_data(model: Model, data: Data, output: Output) -> Data:
    """`data`, which has all the model's outputs or just the chosen one, matched to `output_model`."""
    own = output_model(model, output)
    if require_data(data).n_outputs >= len(model.output_names):
        return matching(model, data).with_outputs(model.output_names.index(own.output_name))
    present = [name for name in model.output_names if place_of(name, data.output_names) is not None]
    if present and own.output_name not in present:
        raise ValueError(
            f"The analysis is of the output {own.output_name!r}, but the data has {data.output_names}. "
            "Choose another with output=."
        )
    return matching(own, data)


def of_all_outputs(model: Model, data: Data, output: Output) -> tuple[Model, Data]:
    """The model and the data, matched: with all the outputs if the data has them, and else with the chosen one.

    Outputs that share states help to set each other's start, as they do in `Model.score`.
    """
    if require_data(data).n_outputs >= len(require_model(model).output_names):
        return model, matching(model, data)
    return output_model(model, output), output_data(model, data, output)


def leading_member(model: Model) -> Model:
    """That of a one-output model, which may be its only member."""
    return model.members[0][1]


def leader_lines(model: Model, subject: str) -> list[str]:
    """For a committee, a sentence that begins with `subject`, such as "H2 is that"."""
    count = len(model.targets[0].votes)
    return [f"{subject} of the committee's leader ({model.structure}), one of {count} members."] * (count > 1)


def leader_mark(model: Model) -> str:
    """What follows the output's name in a title, where only the leader is shown."""
    return " (the committee's leader)" * (len(model.targets[0].votes) > 1)


def parameter_count(model: Model) -> int:
    """The leader's weights, which are its parameters without the bases' poles and the initial states."""
    return sum(len(places) for group, places in model.system.form.groups.items() if group in GROUPS[2:])
