"""A model's free run, a chunk of input at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..compiled import one_blas_thread
from ..estimation.experiment import Experiment, WeightedRecord
from .contents import Contents
from .matching import input_array
from .trust import Run, warn_if_doubtful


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
        seen = [
            y if len(part.prior.noises) == y.shape[1] else np.full((len(y), len(part.prior.noises)), np.nan)
            for part in model.parts
        ]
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
        return self.watched(input_array(self.model, u), stacklevel=3)

    def watched(self, inputs: Array, stacklevel: int) -> Array:
        """`advance`, with a warning where the output is not to be trusted."""
        run = Run.of(self.model, self.model.scaling.inputs(inputs), self.state)
        warn_if_doubtful(self.model, inputs, run, stacklevel)
        self.state = run.state
        return self.model.shaped(self.model.scaling.unscaled_outputs(run.y))

    def advance(self, inputs: Array) -> Array:
        """The outputs for inputs that are known to be finite and of shape (samples, inputs)."""
        y, self.state = self.model.ensemble.run(self.model.scaling.inputs(inputs), self.state)
        return self.model.shaped(self.model.scaling.unscaled_outputs(y))
