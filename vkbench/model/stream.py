"""A model's free run, a chunk of input at a time."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..compiled import one_blas_thread
from ..estimation.experiment import Experiment, WeightedRecord
from .contents import Contents
from .matching import input_array


class ExtrapolationWarning(UserWarning):
    """The input goes well beyond the range that the model was trained on."""


@dataclass(eq=False)
class Stream:
    """Call it with each chunk of input in turn; the outputs joined equal one whole simulation."""

    model: Contents
    state: Array

    @classmethod
    def started(cls, model: Contents, inputs: Array, y_start: Array) -> Stream:
        """At rest or, given the first outputs for `inputs`, with each part in the state that explains them best."""
        if len(y_start) > len(inputs):
            raise ValueError(f"y_start has {len(y_start)} samples, but u has only {len(inputs)}.")
        if np.isnan(y_start).all():
            return cls(model, model.rest_state.copy())
        u, y = model.scaling.inputs(inputs[: len(y_start)]), model.scaling.outputs(y_start)
        seen = [np.full((len(y), len(part.prior.noises)), np.nan) for part in model.parts]
        for column, target in enumerate(model.targets):
            for vote in target.votes:
                seen[vote.part][:, vote.row] = y[:, column]
        with one_blas_thread():
            starts = [
                part.start(Experiment.bare([WeightedRecord.of(u, own)], model.rest))
                for part, own in zip(model.parts, seen, strict=True)
            ]
        return cls(model, model.ensemble.joined(*zip(*starts, strict=True)))

    def __call__(self, u: ArrayLike) -> Array:
        inputs = input_array(self.model, u)
        warn_if_beyond_range(self.model, inputs)
        return self.advance(inputs)

    def advance(self, inputs: Array) -> Array:
        """The same for inputs that are known to be finite and of shape (samples, inputs)."""
        y, self.state = self.model.ensemble.run(self.model.scaling.inputs(inputs), self.state)
        y = self.model.scaling.unscaled_outputs(y)
        return y[:, 0] if y.shape[1] == 1 else y


def excess(model: Contents, inputs: Array) -> tuple[float, float]:
    """The share of samples beyond the training range, and the furthest distance as a share of that range."""
    beyond, furthest = np.zeros(len(inputs), dtype=bool), 0.0
    for column in model.used_columns if len(inputs) else ():
        values, (low, high) = inputs[:, column], model.input_range[:, column].tolist()
        if (distance := max(low - float(values.min()), float(values.max()) - high)) > 0:
            beyond |= (values < low) | (values > high)
            furthest = max(furthest, distance / (high - low))
    return np.count_nonzero(beyond) / max(len(inputs), 1), furthest


def warn_if_beyond_range(model: Contents, inputs: Array) -> None:
    share, furthest = excess(model, inputs)
    # Fresh data of the same kind strays a little past the range, which is no cause for alarm.
    if furthest > 0.5 or (share > 0.05 and furthest > 0.1):
        warnings.warn(
            f"{100 * share:.3g}% of the input samples lie beyond the training range, by up to "
            f"{100 * furthest:.3g}% of that range. The output there is an extrapolation.",
            ExtrapolationWarning,
            stacklevel=3,
        )
