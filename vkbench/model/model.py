"""What a user can do with a model."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..data import Data, as_columns, require_data
from ..export import model_file
from ..export.runnable import Runnable
from . import summary
from .contents import Contents
from .equilibrium import About, equilibrium, state_of
from .matching import input_array, matching, output_array
from .prediction import observers, predictors, require_steps, steps_for
from .score import Score, score_of_runs
from .stream import Stream, continued, panel_of
from .trust import Run, excess, expected_error, warn_if_far_beyond
from .validation import validation_score

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model(Contents):
    """Simulate it, score it on data, print it, save it or export it.

    `vk.identify`, `vk.fit` and `vk.search` make one, and `vk.load_model` reads one.

    ========================================  ==================================================
    print(model), model.summary()             its structure, poles and errors
    model.simulate(u), model.stream()         its output for an input, at once or chunk by chunk
    model.score(data)                         its error on measurements
    model.predict(data, steps=k)              its output from the measurements k samples earlier
    model.expected_error(u)                   how wrong that output is likely to be
    model.members                             the models of a committee, with their weights
    model.outputs["T1"]                       the model of one of several outputs
    model.save(path)                          a JSON file that later versions also read
    model.to_c(), to_control(), to_pandas()   C source, a python-control system, a table
    vk.analysis.overview(model, train)        kernels, responses, residual tests and bands
    ========================================  ==================================================

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> model = vk.fit(train, vk.Kautz(b=0.9, c=-0.7, size=6))
    >>> model.structure, model.simulate(test.u).shape
    ('Volterra', (100,))
    """

    def simulate(self, u: ArrayLike, y_start: ArrayLike | None = None) -> Array:
        """The free-run output for an input. An ExtrapolationWarning says when not to trust it.

        Parameters
        ----------
        u : array or DataFrame
            (samples,) or (samples, inputs), with a column for each of `input_names`.
        y_start : array, optional
            The first measured outputs. The run starts in the state that explains them best, and otherwise at rest.

        Returns
        -------
        array
            (samples,) for one output, else (samples, outputs).

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> model = vk.fit(train, vk.Kautz(0.9, -0.7, 6))
        >>> y = model.simulate(test.u, y_start=test.y[:10])
        """
        inputs = input_array(self, u)
        return Stream.started(self, inputs, output_array(self, y_start)).watched(inputs, stacklevel=3)

    def predict(self, data: Data, steps: int = 1) -> Array:
        """Each output as predicted from the inputs and from the outputs measured `steps` samples earlier or before.

        The further ahead, the nearer this is to `simulate`. `model.score(data, steps=steps)` gives the error.

        Parameters
        ----------
        data : Data
            Outputs may be missing. Each record is predicted on its own.
        steps : int
            How far ahead.

        Returns
        -------
        array
            Shaped like `data.y`.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> vk.fit(train, vk.Kautz(0.9, -0.7, 6)).predict(test, steps=5).shape
        (100,)
        """
        steps, parts = require_steps(steps), []
        for u, y in matching(self, data).records:
            early = self.warmup + steps - 1  # before this, not all the outputs that set the state may be used
            # A run from rest may be far off, so the ARX model speaks first.
            parts.append(
                Stream(self, self.rest_state, observers(self, share=1.0)).predicted(
                    u[:early], y[:early], steps
                )
            )
            if early < len(y):
                parts.append(
                    Stream.started(self, u, as_columns(y)[: self.warmup]).predicted(u, y, steps)[early:]
                )
        return np.concatenate(parts)

    def expected_error(self, u: ArrayLike, y_start: ArrayLike | None = None) -> Array:
        """How wrong `simulate` is likely to be on this input: the RMS error to expect at each sample.

        It is the held-out error where the input is like the training data. It grows where the finalists of `identify`
        disagree, a limit holds the model back, or the input has levels or frequencies that training never tried.

        Parameters
        ----------
        u, y_start
            As in `simulate`.

        Returns
        -------
        array
            In the output's units, shaped like the result of `simulate`.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> model = vk.fit(train, vk.Kautz(0.9, -0.7, 6))
        >>> bool(model.expected_error(3 * test.u).mean() > 2 * model.expected_error(test.u).mean())
        True
        """
        inputs = input_array(self, u)
        start = output_array(self, y_start)
        run = Run.of(self, self.scaling.inputs(inputs), Stream.started(self, inputs, start).state)
        panels = [panel_of(own, inputs, start[:, [k]]) for k, own in enumerate(self.outputs.values())]
        scaled = expected_error(self, run, panels)
        return self.shaped(scaled * self.scaling.y_scale)

    def stream(self, u_start: ArrayLike | None = None, y_start: ArrayLike | None = None) -> Stream:
        """A simulation that takes its input in chunks, and measurements as they come.

        Parameters
        ----------
        u_start, y_start : array, optional
            The first measured samples, which set the state. The stream starts at the beginning of them.

        Returns
        -------
        Stream
            Call it with each chunk of input; the outputs joined equal one whole simulation. `stream(u, y)` gives
            one-step predictions instead, and `stream.forecast(u)` looks further ahead without moving on.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> stream = vk.fit(train, vk.Kautz(0.9, -0.7, 6)).stream()
        >>> first, second = stream(test.u[:40]), stream(test.u[40:], test.y[40:])
        >>> ahead = stream.forecast([1.0] * 20)
        """
        if (u_start is None) != (y_start is None):
            raise ValueError("Give both u_start and y_start, or neither.")
        inputs = input_array(self, [] if u_start is None else u_start)
        return Stream.started(self, inputs, output_array(self, y_start))

    def simulate_records(
        self, data: Data, warmup: int | None = None, after: Data | None = None, steps: int | None = None
    ) -> list[Array]:
        """The free runs or the predictions behind `score`.

        Parameters
        ----------
        data, warmup, after, steps
            As in `score`.

        Returns
        -------
        list of arrays
            For each record, the output at every sample.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> (y,) = vk.fit(train, vk.Kautz(0.9, -0.7, 6)).simulate_records(test, after=train)
        """
        data, warmup = matching(self, data), self.warmup_for(data, warmup, after)
        steps = steps_for(self, steps)
        if after is None:
            return [
                Stream.started(self, u, as_columns(y)[:warmup]).predicted(u, y, steps)
                for u, y in data.records
            ]
        if len(require_data(after).records) != len(data.records):
            raise ValueError(
                f"`after` has {len(after.records)} records, but the data has {len(data.records)}."
            )
        pairs = zip(matching(self, after).records, data.records, strict=True)
        return [continued(self, before, record, steps) for before, record in pairs]

    def score(
        self, data: Data, warmup: int | None = None, after: Data | None = None, steps: int | None = None
    ) -> Score:
        """The error on measurements, leaving out missing outputs.

        Parameters
        ----------
        data : Data
            For a test, data that did not help to choose the model.
        warmup : int, optional
            Each record's first outputs set its initial state and are not scored. With 0 it starts at rest. The
            default is `model.warmup`, or 0 for a plain model and with `after`.
        after : Data, optional
            Each record goes on from the end of the matching record of this data.
        steps : int, optional
            Score predictions so far ahead. The default is a free run, or one step for an unstable model.

        Returns
        -------
        Score
            With `rmse`, `mse`, `fit`, `samples` and `beyond_range`; and those of each of its `records` and `outputs`.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> vk.fit(train, vk.Kautz(0.9, -0.7, 6)).score(test, warmup=10).samples
        90
        """
        warmup = self.warmup_for(data, warmup, after)
        simulated, data = self.simulate_records(data, warmup, after, steps), matching(self, data)
        return score_of_runs(self, data, simulated, warmup, steps_for(self, steps))

    def warmup_for(self, data: Data, warmup: int | None = None, after: Data | None = None) -> int:
        """The warmup that `score` uses with these arguments.

        Parameters
        ----------
        data, warmup, after
            As in `score`.

        Returns
        -------
        int
            The default is at most half of the longest record.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> vk.fit(train, vk.Kautz(0.9, -0.7, 6)).warmup_for(test, after=train)
        0
        """
        if warmup is not None:
            return whole_number("warmup", warmup)
        longest = max(len(record.y) for record in require_data(data).records)
        return 0 if self.findings.plain or after is not None else min(self.warmup, longest // 2)

    def validate(self, train: Data) -> Score:
        """The held-out error, which the summary quotes: each part of the training data from a fit without it.

        Parameters
        ----------
        train : Data
            The data that the model was fitted to.

        Returns
        -------
        Score
            Of the held-out parts together. They helped to choose the model, so it is no independent test.

        Examples
        --------
        >>> model = vk.fit(train := vk.plants.drive(), vk.Kautz(0.9, -0.7, 6))
        >>> bool(np.isclose(model.validate(train).rmse, model.summary()["held_out_rmse"]))
        True
        """
        return validation_score(self, matching(self, train))

    def beyond_range(self, u: ArrayLike) -> float:
        """How much of an input lies outside the training range.

        Parameters
        ----------
        u : array or DataFrame
            As in `simulate`.

        Returns
        -------
        float
            The share of the samples at which an input that the model uses is outside its range.

        Examples
        --------
        >>> vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).beyond_range([0.0, 100.0])
        0.5
        """
        return excess(self, input_array(self, u))[0]

    def summary(self) -> dict[str, Any]:
        """What printing the model shows, as plain values.

        Returns
        -------
        dict
            The structure, poles, errors and candidates, ready for JSON. With several outputs those are the first
            one's, and "outputs" has such a dict for each.

        Examples
        --------
        >>> vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).summary()["terms"]
        28
        """
        return summary.as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `vk.load_model` reads.

        Parameters
        ----------
        path : str or Path
            A failed write leaves an existing file as it was.

        Returns
        -------
        None

        Examples
        --------
        >>> vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).save("drive.json")
        """
        model_file.write(path, self)

    def to_c(
        self,
        path: str | os.PathLike[str] | None = None,
        name: str = "model",
        *,
        precision: str = "double",
        about: About = None,
        self_test: bool = False,
    ) -> str:
        """One file for C or C++, with no dependencies, that simulates or predicts a sample at a time.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it.
        name : str
            The prefix of every symbol, as in `name`_init and `name`_step.
        precision : "double" or "single"
            With "single", every number and operation is a float.
        about : float, list or dict, optional
            The operating point at which `name`_init starts, as in `vk.analysis.operating_point`; ``{}`` is where the
            plant worked. By default it starts at rest, as `simulate` does.
        self_test : bool
            Whether to add test vectors, and `name`_self_test to check them on the target.

        Returns
        -------
        str
            The source.

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6))
        >>> source = model.to_c("drive.c", name="drive", precision="single", about=1.0, self_test=True)
        """
        from ..export.c_source import c_source

        runnable = self._runnable()
        if about is not None:
            point = equilibrium(self, about)
            if np.isnan(list(point.outputs.values())).any():
                raise ValueError(f"The model has no steady state at {point} to start from.")
            runnable = runnable._replace(start_state=state_of(point, self), start_inputs=point.levels)
        return c_source(runnable, path, name, precision, self_test)

    def to_control(
        self, *, continuous: bool = False, order: int | None = None, dead_time_apart: bool = False
    ) -> Any:
        """The model as a python-control system, whose zero state is the model's rest.

        The options need a linear model with no offset, as from `vk.analysis.linearised`.

        Parameters
        ----------
        continuous : bool
            Whether to give the continuous-time system that, sampled behind a zero-order hold, is the model.
        order : int, optional
            The most states to keep. The static gain, integrators and unstable poles stay as they are.
        dead_time_apart : bool
            Whether to leave the inputs' dead times out of the system. Its `dead_time` has them by name, in seconds.

        Returns
        -------
        control.StateSpace or control.NonlinearIOSystem
            The first if the model is linear and has no offset.

        Examples
        --------
        >>> linear = vk.analysis.linearised(vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6), delay=2))
        >>> plant = linear.to_control(continuous=True, order=2, dead_time_apart=True)
        >>> plant.nstates, round(plant.dead_time["u"] / linear.dt)
        (2, 2)
        """
        from ..export.control_system import control_system

        return control_system(self._runnable(), continuous, order, dead_time_apart)

    def to_pandas(self) -> pd.DataFrame:
        """The coefficients, labelled and in the user's units.

        Returns
        -------
        DataFrame
            A row for each term, with its `part`, `order` and `coefficient`.

        Examples
        --------
        >>> vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 2)).to_pandas().index[1]
        'psi1(u)'
        """
        from .coefficients import coefficient_table

        return coefficient_table(self)

    def _runnable(self) -> Runnable:
        signals = self.input_names, self.output_names, self.dt, self.input_range
        return Runnable(
            self.ensemble.form,
            self.rest_state,
            self.scaling.u_offset + self.scaling.u_scale * self.rest,
            self.scaling,
            *signals,
            self.structure,
            self.ensemble.is_linear,
            partial(warn_if_far_beyond, self),
            predictors(self),
            [target.findings.unstable for target in self.targets],
            np.min([t.findings.dead_times or [0] * len(self.input_names) for t in self.targets], axis=0),
        )

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        return summary.as_html(self)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote, in this version of vkbench or an earlier one.

    Parameters
    ----------
    path : str or Path
        A damaged or newer file raises ValueError.

    Returns
    -------
    Model

    Examples
    --------
    >>> vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).save("drive.json")
    >>> vk.load_model("drive.json").structure
    'Volterra'
    """
    return model_file.read(path, Model)
