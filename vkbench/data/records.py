"""A user's arrays, checked and cut into unbroken records."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import limits
from ..checks import Array, real_array, whole_number


class Record(NamedTuple):
    """One unbroken run: `u` is (samples, inputs) and finite; `y` is shaped as in `Data`, NaN where missing."""

    u: Array
    y: Array


def as_columns(signals: NDArray[Any]) -> NDArray[Any]:
    """A view of shape (samples, signals), also of a single signal."""
    return signals[:, None] if signals.ndim == 1 else signals


def unbroken_rows(lost: NDArray[np.bool_]) -> list[slice]:
    """The stretches of rows in which nothing is lost."""
    if len(lost) and not lost.any():
        return [slice(None)]
    edges = np.flatnonzero(np.diff(as_columns(lost).any(axis=1), prepend=True, append=True))
    return [slice(*ends) for ends in edges.reshape(-1, 2)]


def unbroken_records(u: ArrayLike, y: ArrayLike) -> tuple[Record, ...]:
    for kind, values, most in (("inputs", u, limits.MAX_INPUTS), ("outputs", y, limits.MAX_OUTPUTS)):
        *narrow, long = sorted(getattr(values, "shape", None) or [0])  # before a copy takes up the memory
        whole_number("the number of samples", long, 0, limits.MAX_SAMPLES)
        whole_number(f"the number of {kind}", max([1, *narrow]), 1, most)
    inputs = real_array("u", u, allow_missing=True)
    outputs = _outputs(y, inputs.shape)
    if inputs.ndim == 1 or (inputs.ndim == 2 and len(inputs) == 1 and len(outputs) != 1):
        inputs = inputs.reshape(-1, 1)
    if inputs.ndim != 2:
        raise ValueError(f"u must have shape (samples,) or (samples, inputs), not {inputs.shape}.")
    if len(inputs) != len(outputs):
        hint = " Put each input in a column: pass u.T." if inputs.shape[1] == len(outputs) else ""
        if outputs.ndim == 2 and outputs.shape[1] == len(inputs):
            hint = " Put each output in a column: pass y.T, or np.column_stack(y)."
        raise ValueError(f"u and y differ in length: {len(inputs)} and {len(outputs)} samples.{hint}")
    whole_number("the number of inputs", inputs.shape[1], 1, limits.MAX_INPUTS)
    whole_number("the number of outputs", as_columns(outputs).shape[1], 1, limits.MAX_OUTPUTS)
    inputs, outputs = np.ascontiguousarray(inputs), np.ascontiguousarray(outputs)
    inputs.flags.writeable = outputs.flags.writeable = False
    runs = unbroken_rows(np.isnan(inputs))
    if not runs:
        raise ValueError("The data is empty: no sample has a value for every input.")
    return tuple(Record(inputs[rows], outputs[rows]) for rows in runs)


def _outputs(y: ArrayLike, u_shape: tuple[int, ...]) -> Array:
    """One output as a vector, also from a single row or column; several as a column each."""
    if isinstance(y, list | tuple) and y and all(hasattr(row, "__len__") for row in y):
        lengths = sorted({len(row) for row in y})
        if len(lengths) > 1:
            raise ValueError(
                f"The outputs in y differ in length: {lengths[0]} and {lengths[-1]} samples. "
                "Give each a value for every sample, with NaN where one is missing."
            )
    outputs = real_array("y", y, allow_missing=True)
    if outputs.ndim not in (1, 2):
        raise ValueError(f"y must have shape (samples,) or (samples, outputs), not {outputs.shape}.")
    is_one_row = len(outputs) == 1 and outputs.size in u_shape
    return outputs.ravel() if outputs.shape[-1] == 1 or is_one_row else outputs
