"""Whether a controller set the inputs. A sign of feedback proposes that, and a fit by prediction error decides."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data import Data, as_columns
from ..estimation.arrangement import arranged
from ..estimation.experiment import Experiment
from ..estimation.feedback import Feedback, Sign, feedback_in
from ..model.findings import Findings
from .fitter import Fitter
from .orders import Linear, best_linear
from .runner import Runner

_REMEDY = (
    "Add something that the controller does not cause: step the set point up and down, or add a test signal such as "
    "vk.signals.prbs to the input, several times as large as the disturbances."
)
_PROPORTIONAL = 1 - 1e-6  # a correlation that leaves only the rounding of a log


@dataclass(frozen=True)
class Doubt:
    """What the summary says of a rival explanation, and how far off the model is if that is the true one."""

    note: str
    rmse: float = 0.0


@dataclass(frozen=True)
class ClosedLoop:
    """The closed-loop explanation of the data. Unless it `is_sure`, it is only a rival of the open-loop model.

    `inputs` are the plant's own, without the references. `models` has one for each output.
    """

    data: Data
    inputs: list[int]
    signs: list[Feedback]
    models: list[Linear]
    is_sure: bool

    def notes(self, column: int, is_linear: bool) -> list[str]:
        """On a model of that output."""
        notes = [
            f"The data was logged in closed loop{_seen(self.data, self.signs)}. So the model was fitted by prediction "
            "error, with a noise model and no direct term. Its free run leaves out the disturbances that the "
            "controller answered."
        ]
        if used := [name for k, name in enumerate(self.data.input_names) if k not in self.inputs]:
            notes[0] += f" {', '.join(used)} served as the reference, and is no input of the model."
        if self.models[column].model.orders.integrates:
            notes.append(
                "The data cannot tell the linear model's slowest pole from an integrator. If the plant does settle, "
                "its steady-state gain needs longer or larger changes of set point."
            )
        if is_linear and self.models[column].misses_a_curve:
            notes.append(
                "The plant is nonlinear: a curve would predict it better. This linear model misses that, and is only "
                "an average over the range of the data."
            )
        return notes

    def doubt(self, column: int, findings: Findings) -> Doubt | None:
        """On a model with these `findings`: of its sign if the loop is sure, and otherwise of the loop."""
        linear, spread = self.models[column], float(self.models[column].problem.experiment.scaling.y_scale[0])
        if self.is_sure:
            if linear.is_determined:
                return None
            return Doubt(
                f"So little else moves the input that not even the gain's sign is sure. {_REMEDY}", spread
            )
        signs, error = [own for own in self.signs if own.output == column], findings.held_out_rmse
        if not signs or not error:
            return None
        # The open-loop fit is the nearest linear model to the output, so Pythagoras gives the distance between the two.
        rival, nearest = spread * linear.free_run_error, findings.linear_held_out_rmse or error
        distance = min(math.sqrt(max(rival**2 - nearest**2, 0.0)), spread)
        if distance < error:
            return None
        # A controller's inverse can fit its log closely. Without one, feedback biases a fit by about what it leaves.
        return Doubt(
            f"The loop may have been closed{_seen(self.data, signs)}, and a closed-loop fit gives another model. This "
            "one assumes an open loop, and its expected error allows for both. Pass closed_loop=True or False to "
            "settle it.",
            error if signs[0].sign is Sign.FORETOLD else distance,
        )


def closed_loop_of(
    runner: Runner, data: Data, stated: bool, references: Sequence[int], deadline: float
) -> ClosedLoop | None:
    """None if nothing suggests feedback. An exact relation between the signals raises ValueError."""
    kept = [column for column in range(data.n_inputs) if column not in references]
    signs = [own._replace(input=kept[own.input]) for own in feedback_in(data.with_inputs(kept))]
    references = [*references, *(kept[own.reference] for own in signs if own.reference is not None)]
    inputs = [column for column in kept if column not in references]
    is_sure = bool(stated or references) or any(own.is_sure for own in signs)
    if not (signs or is_sure):
        return None
    if any(runner.choices.feedthroughs[column] for column in inputs):
        if not is_sure:
            return None
        raise ValueError(
            f"The data was logged in closed loop{_seen(data, signs)}, where a direct term would model the controller. "
            "Leave feedthrough out."
        )
    if len(signs) == len(inputs) and all(own.sign is Sign.EXACT for own in signs):
        # A controller works against the output, so an output that only scales its input up is a plain gain.
        if not is_sure and all(_instant_correlation(data, own) > _PROPORTIONAL for own in signs):
            return None
        raise ValueError(
            f"{signs[0].described(data)}, which has two possible causes. Either a controller with a constant set "
            f"point made the input, and the data cannot tell the plant from its controller. {_REMEDY} Or the plant "
            "answers at once and without noise: then pass closed_loop=False."
        )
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
        raise ValueError(
            f"The data was logged in closed loop{_seen(data, signs)}, and its records are too short to tell the plant "
            "from its controller. If no loop was closed, pass closed_loop=False."
        )
    is_sure = is_sure or any(_closes_loop(data, own, models[own.output], inputs) for own in signs)
    return ClosedLoop(data, inputs, signs, models, is_sure)


def _linear(
    fitter: Fitter, experiment: Experiment, delays: Sequence[int | None], deadline: float
) -> Linear | None:
    return best_linear(experiment, delays, deadline)


def _closes_loop(data: Data, feedback: Feedback, linear: Linear, inputs: list[int]) -> bool:
    """Whether behind the mirror there is a plant, which the mirror works against as a controller does."""
    if feedback.sign not in (Sign.MIRROR, Sign.EXACT) or not linear.is_determined:
        return False
    return linear.directions[inputs.index(feedback.input)] * _instant_correlation(data, feedback) < 0


def _instant_correlation(data: Data, feedback: Feedback) -> float:
    signals = as_columns(data.u)[:, feedback.input], as_columns(data.y)[:, feedback.output]
    changes = np.diff([own / np.nanmax(np.abs(own)) for own in signals])
    return float(np.corrcoef(changes[:, ~np.isnan(changes[1])])[0, 1])


def _seen(data: Data, signs: Sequence[Feedback]) -> str:
    return f" ({signs[0].described(data)})" if signs else ""
