"""What a user can do with a model."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, whole_number
from ..data import Data, Record, as_columns, require_data
from ..export import model_file
from ..export.runnable import Runnable
from . import summary
from .contents import Contents
from .matching import input_array, matching, output_array
from .score import Score, score_of
from .stream import Stream, excess, warn_if_beyond_range

if TYPE_CHECKING:
    import pandas as pd

_CARRIED_START = 100  # outputs that set the state at the start of the earlier data


@dataclass(frozen=True, eq=False, repr=False)
class Model(Contents):
    """Simulate it, score it on data, print it, save it or export it.

    `vk.identify`, `vk.fit` and `vk.search` make one, and `vk.load_model` reads one.

    ========================================  ==================================================
    print(model), model.summary()             its structure, poles and errors
    model.simulate(u), model.stream()         its output for an input, at once or chunk by chunk
    model.score(data)                         its free-run error on measurements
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
        warn_if_beyond_range(self, inputs)
        return Stream.started(self, inputs, output_array(self, y_start)).advance(inputs)

    def stream(self, u_start: ArrayLike | None = None, y_start: ArrayLike | None = None) -> Stream:
        """A simulation that takes its input in chunks.

        Parameters
        ----------
        u_start, y_start : array, optional
            The first measured samples, which set the state. The stream starts at the beginning of them.

        Returns
        -------
        Stream
            Call it with each chunk of input; the outputs joined equal one whole simulation.

        Examples
        --------
        >>> train, test = vk.datasets.load("simulated-drive")
        >>> stream = vk.fit(train, vk.Kautz(0.9, -0.7, 6)).stream()
        >>> first, second = stream(test.u[:40]), stream(test.u[40:])
        """
        if (u_start is None) != (y_start is None):
            raise ValueError("Give both u_start and y_start, or neither.")
        inputs = input_array(self, [] if u_start is None else u_start)
        return Stream.started(self, inputs, output_array(self, y_start))

    def simulate_records(self, data: Data, warmup: int = 0, after: Data | None = None) -> list[Array]:
        """The free runs behind `score`.

        Parameters
        ----------
        data, warmup, after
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
        data, warmup = matching(self, data), whole_number("warmup", warmup)
        if after is None:
            return [Stream.started(self, u, as_columns(y)[:warmup]).advance(u) for u, y in data.records]
        if len(require_data(after).records) != len(data.records):
            raise ValueError(
                f"`after` has {len(after.records)} records, but the data has {len(data.records)}."
            )
        pairs = zip(matching(self, after).records, data.records, strict=True)
        return [self._continued(before, record.u) for before, record in pairs]

    def _continued(self, before: Record, inputs: Array) -> Array:
        def run_through(state: Array) -> Array:
            stream = Stream(self, state)
            stream.advance(before.u)
            return stream.advance(inputs)

        elsewhere = self.ensemble.joined([p.spread.mean + p.spread.factor.sum(axis=1) for p in self.parts])
        y, other = run_through(self.rest_state), run_through(elsewhere)
        if np.allclose(y / self.scaling.y_scale, other / self.scaling.y_scale, rtol=0, atol=1e-6):
            return y
        # The model still remembers how the earlier record began. Its level there says little about the level now.
        started = Stream.started(self, before.u, as_columns(before.y)[:_CARRIED_START])
        return run_through(self.ensemble.without_levels(started.state))

    def score(self, data: Data, warmup: int = 0, after: Data | None = None) -> Score:
        """The free-run error on measurements, leaving out missing outputs.

        Parameters
        ----------
        data : Data
            For a test, data that did not help to choose the model.
        warmup : int
            Each record's first outputs set its initial state and are not scored. With 0 it starts at rest.
        after : Data, optional
            Each record goes on from the end of the matching record of this data.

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
        simulated, data = self.simulate_records(data, warmup, after), matching(self, data)
        return score_of(
            self.output_names,
            [y[warmup:] for _, y in data.records],
            [y[warmup:] for y in simulated],
            [excess(self, u)[0] for u, _ in data.records],
        )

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

    def to_c(self, path: str | os.PathLike[str] | None = None, name: str = "model") -> str:
        """One C file with a step function and no dependencies.

        Parameters
        ----------
        path : str or Path, optional
            Where to write it.
        name : str
            The prefix of every symbol, as in `name`_init and `name`_step.

        Returns
        -------
        str
            The source.

        Examples
        --------
        >>> source = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6)).to_c("drive.c", name="drive")
        """
        from ..export.c_source import c_source

        return c_source(self._runnable(), path, name)

    def to_control(self) -> Any:
        """The model as a discrete-time python-control system, whose zero state is the model's rest.

        Returns
        -------
        control.StateSpace or control.NonlinearIOSystem
            The first if the model is linear and has no offset, as from `vk.analysis.linearised`.

        Examples
        --------
        >>> model = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 6))
        >>> vk.analysis.linearised(model, about=1.0).to_control().nstates
        6
        """
        from ..export.control_system import control_system

        return control_system(self._runnable())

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
            self.scaling,
            *signals,
            self.structure,
            self.ensemble.is_linear,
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
