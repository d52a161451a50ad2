"""A user's arrays, tables and data, brought into the order of a model's signals."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, real_array
from ..data import Data, periods_differ, require_data
from ..names import places
from .contents import Contents


def input_array(model: Contents, u: ArrayLike) -> Array:
    """Shape (samples, inputs)."""
    if isinstance(u, Data):
        raise ValueError("Pass the input array, such as data.u; model.simulate_records takes a vk.Data.")
    return _columns("u", "input", u, model.input_names)


def output_array(model: Contents, y: ArrayLike | None, argument: str = "y_start") -> Array:
    """Shape (samples, outputs), with NaN where one is missing."""
    return _columns(argument, "output", [] if y is None else y, model.output_names)


def matching(model: Contents, data: Data) -> Data:
    """`data` with its signals in the model's order, if it was sampled as the training data was."""
    if (dt := require_data(data).dt) and model.dt and periods_differ(dt, model.dt):
        raise ValueError(f"The data has dt = {data.dt:g} s, but the model was fitted at dt = {model.dt:g} s.")
    if not (data.dt and model.dt) and data.decimation and model.decimation not in (None, data.decimation):
        raise ValueError(
            f"The model was fitted to data read with decimate={model.decimation}, but this data has "
            f"decimate={data.decimation}. Read it in the same way or, if it is at that rate already, "
            "make a vk.Data of its arrays."
        )
    if (columns := _places("input", data.input_names, model.input_names)) is not None:
        data = data.with_inputs(columns)
    if (columns := _places("output", data.output_names, model.output_names)) is not None:
        data = data.with_outputs(columns)
    return data


def _places(kind: str, names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int] | None:
    """Where the `wanted` signals are among `names`; None if they are in place."""
    found = places(kind, [str(name) for name in names], wanted)
    return None if found == list(range(len(names))) else found


def _columns(argument: str, kind: str, values: ArrayLike, wanted: tuple[str, ...]) -> Array:
    names, count = tuple(getattr(values, "columns", ())), len(wanted)
    if names and (places := _places(kind, names, wanted)) is not None:
        values = values.iloc[:, places]  # type: ignore[union-attr]
    array = real_array(argument, values, allow_missing=kind == "output")
    if array.shape == (0,) or (count == 1 and (array.ndim < 2 or array.shape[:-1] == (1,))):
        array = array.reshape(-1, count)
    if array.ndim != 2 or array.shape[1] != count:
        raise ValueError(
            f"{argument} has shape {array.shape}, but the model takes {count} {kind}(s), "
            f"one a column: {', '.join(wanted)}."
        )
    return np.ascontiguousarray(array)
