"""A model's run, a chunk of input at a time, with or without measurements."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array
from ..compiled import one_blas_thread
from ..data import Record, as_columns
from ..estimation.experiment import Experiment, WeightedRecord
from ..systems.predictor import Observer
from .contents import Contents
from .matching import input_array, output_array
from .prediction import corrected, observers
from .trust import Panel, Run, warn_if_doubtful

_CARRIED_START = 100  # outputs that set the state at the start of the earlier data


@dataclass(eq=False)
class Stream:
    """Call it with each chunk of input in turn; the outputs joined equal one whole simulation.

    `stream(u, y)` also takes the chunk's measured outputs, with NaN where there is none. Each output that it returns
    is then predicted from the measurements before it. `stream.forecast(u)` looks ahead without moving on.
    """

    model: Contents
    state: Array
    observers: list[Observer] = field(default_factory=list)  # from the first measurement on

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

    def __call__(self, u: ArrayLike, y: ArrayLike | None = None) -> Array:
        return self._called(u, y)

    def forecast(self, u: ArrayLike) -> Array:
        """The outputs that would follow for these inputs, given the measurements so far. The stream stays as it is.

        Parameters
        ----------
        u : array
            The inputs to come.

        Returns
        -------
        array
            Shaped like the result of `Model.simulate`.

        Examples
        --------
        >>> stream = vk.fit(train := vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).stream()
        >>> _ = stream(train.u, train.y)
        >>> stream.forecast([1.0] * 20).shape
        (20,)
        """
        return replace(self, observers=deepcopy(self.observers))._called(u, None)

    def _called(self, u: ArrayLike, y: ArrayLike | None) -> Array:
        inputs = input_array(self.model, u)
        if y is None and not self.observers:
            return self.watched(inputs, stacklevel=4)
        unknown = np.full((len(inputs), len(self.model.targets)), np.nan)
        measured = unknown if y is None else output_array(self.model, y, "y")
        if len(measured) != len(inputs):
            raise ValueError(f"y has {len(measured)} samples, but u has {len(inputs)}.")
        return self.predicted(inputs, measured, 1)

    def predicted(self, inputs: Array, measured: Array, steps: int | None) -> Array:
        """`advance`, corrected by the outputs measured up to `steps` earlier; by none, with None."""
        if steps is None:
            return self.advance(inputs)
        scaling, self.observers = self.model.scaling, self.observers or observers(self.model)
        run, self.state = self.model.ensemble.run(u := scaling.inputs(inputs), self.state)
        y = corrected(self.observers, u, scaling.outputs(as_columns(measured)), run, steps)
        return self.model.shaped(scaling.unscaled_outputs(y))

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


def panel_of(model: Contents, inputs: Array, y_start: Array) -> Panel | None:
    """The runs of the finalists of a model of one output; None if it has kept none that has a say."""
    pairs = zip(model.findings.candidates, model.candidates, strict=False)
    if not (heard := [(tried.say, finalist) for tried, finalist in pairs if tried.say]):
        return None
    u = model.scaling.inputs(inputs)
    runs = [own.ensemble.run(u, Stream.started(own, inputs, y_start).state)[0] for _, own in heard]
    return Panel(np.array([say for say, _ in heard]), np.hstack(runs))


def continued(model: Contents, before: Record, record: Record, steps: int | None) -> Array:
    """The outputs over `record`, in a run that goes on from the end of `before`."""
    u, measured = (np.concatenate(pair) for pair in zip(before, record, strict=True))

    def run_through(state: Array) -> Array:
        return Stream(model, state).predicted(u, measured, steps)[len(before.y) :]

    elsewhere = model.ensemble.joined([p.spread.mean + p.spread.factor.sum(axis=1) for p in model.parts])
    y, other = run_through(model.rest_state), run_through(elsewhere)
    if np.allclose(y / model.scaling.y_scale, other / model.scaling.y_scale, rtol=0, atol=1e-6):
        return y
    # The model still remembers how the earlier record began. Its level there says little about the level now.
    started = Stream.started(model, before.u, as_columns(before.y)[:_CARRIED_START])
    return run_through(model.ensemble.without_levels(started.state))
