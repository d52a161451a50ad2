"""Data logged under feedback: whether it was, and each output's linear model by prediction error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data import Data, as_columns
from ..estimation.arrangement import arranged
from ..estimation.experiment import Experiment
from ..estimation.feedback import Feedback, Sign, feedback_in
from . import settings
from .fitter import Fitter
from .orders import Linear, best_linear
from .runner import Runner

_REMEDY = (
    "Add something that the controller does not cause: step the set point up and down, or add a test signal such as "
    "vk.signals.prbs to the input, several times as large as the disturbances. If no loop was closed, pass "
    "closed_loop=False."
)


@dataclass(frozen=True)
class ClosedLoop:
    """`inputs` are the plant's own, without the references. `models` has one for each output."""

    inputs: list[int]
    models: list[Linear]
    note: str

    def notes(self, column: int) -> list[str]:
        integrates = (
            "The data cannot tell the linear model's slowest pole from an integrator. If the plant does settle, its "
            "steady-state gain needs longer or larger changes of set point."
        )
        return [self.note, *[integrates] * self.models[column].model.orders.integrates]


def closed_loop_of(
    runner: Runner, data: Data, stated: bool, references: Sequence[int], deadline: float
) -> ClosedLoop | None:
    """None for an open loop. If the data cannot tell the plant from its controller, it raises ValueError."""
    kept = [column for column in range(data.n_inputs) if column not in references]
    signs = [own._replace(input=kept[own.input]) for own in feedback_in(data.with_inputs(kept))]
    references = [*references, *(kept[own.reference] for own in signs if own.reference is not None)]
    if not (signs or stated or references):
        return None
    inputs = [column for column in kept if column not in references]
    is_sure = bool(stated or references) or any(own.is_sure for own in signs)
    if any(runner.choices.feedthroughs[column] for column in inputs):
        if not is_sure:
            return None
        raise ValueError(
            f"The data was logged in closed loop{_seen(data, signs)}, where a direct term would model the controller. "
            "Leave feedthrough out."
        )
    if len(signs) == len(inputs) and all(own.is_unexcited for own in signs):
        raise ValueError(_refusal(data, signs, "nothing but the controller moves the input"))
    varying = [column for column in references if np.ptp(as_columns(data.u)[:, column])]
    whole = arranged(Experiment.of(data.with_inputs([*inputs, *varying])))
    delays = [runner.choices.delays[column] for column in inputs]
    tasks = [
        partial(_linear, experiment=whole.of_outputs([k]), delays=delays, deadline=deadline)
        for k in range(data.n_outputs)
    ]
    if None in (models := runner.run("fitting by prediction error", tasks)):
        if not is_sure:
            return None
        raise ValueError(_refusal(data, signs, "its records are too short"))
    if not is_sure and not any(_is_confirmed(own, models[own.output]) for own in signs):
        return None
    if not any(own.is_determined for own in models):
        raise ValueError(
            _refusal(data, signs, "so little else moves the input that not even the gain's sign shows")
        )
    used = ", ".join(data.input_names[column] for column in references)
    return ClosedLoop(
        inputs,
        models,
        f"The data was logged in closed loop{_seen(data, signs)}. So the model was fitted by prediction error, with a "
        "noise model and no direct term. Its free run leaves out the disturbances that the controller answered."
        + f" {used} served as the reference, and is no input of the model."
        * bool(used),
    )


def _linear(
    fitter: Fitter, experiment: Experiment, delays: Sequence[int | None], deadline: float
) -> Linear | None:
    return best_linear(experiment, delays, deadline)


def _is_confirmed(feedback: Feedback, linear: Linear) -> bool:
    """A sign that an open loop can also give counts only if the loop would change the model."""
    if linear.model.is_unstable or feedback.sign is Sign.UNSTABLE:
        return feedback.sign is Sign.MIRROR or linear.is_plainly_unstable
    return linear.shrinkage > settings.HARMFUL_BIAS


def _seen(data: Data, signs: Sequence[Feedback]) -> str:
    return f" ({signs[0].described(data)})" if signs else ""


def _refusal(data: Data, signs: Sequence[Feedback], cause: str) -> str:
    return (
        f"The data was logged in closed loop{_seen(data, signs)}, and cannot tell the plant from its controller: "
        f"{cause}. {_REMEDY}"
    )
