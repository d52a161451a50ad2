"""The single system that a figure or an equation of a model shows."""

from typing import NamedTuple

from ..data import column_of
from .model import Model


class Leader(NamedTuple):
    model: Model
    row: int  # among the outputs of its system, which several of the model's may share
    remark: str  # for a title


def output_of(model: Model, output: str | int) -> Model:
    if not isinstance(model, Model):
        raise ValueError(f"Expected a model from vk.fit or vk.identify, not {type(model).__name__}.")
    return model.outputs[model.output_names[column_of("output", output, model.output_names)]]


def leader_of(model: Model, output: str | int) -> Leader:
    model = output_of(model, output)
    votes = model.targets[0].votes
    return Leader(model, votes[0].row, f", the leader of a committee of {len(votes)}" * (len(votes) > 1))
