"""The C export's number types, and test vectors that show whether a target computes well enough in one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..checks import Array
from ..systems.form import Kind
from .runnable import Runnable


class Precision(NamedTuple):
    name: str
    suffix: str
    type: Any
    wild: float  # scaled signals are clipped here, which leaves room for any gain
    tie: float  # sums of a committee's weights that differ by less are equal
    tolerance: float  # of the self-test, as a share of the output's standard deviation


PRECISIONS = {
    "double": Precision("double", "", np.float64, 1e100, 1e-9, 1e-8),
    "single": Precision("float", "f", np.float32, 1e18, 1e-6, 1e-3),
}
_LEVELS, _HELD = 8, 25  # steps, for the slow modes and the nonlinearity, and the samples of each
_NOISE = 0.2  # of the range, for the fast modes
_HEADROOM = 10  # every operation rounds, and not only the inputs


class Vectors(NamedTuple):
    u: Array
    y: Array
    tolerance: Array


def self_test_vectors(model: Runnable, real: Precision) -> Vectors:
    """Noisy steps inside the training range, and Python's outputs for them.

    They end early where an unstable or chaotic model has blown up rounding errors, since no target could follow.
    """
    rng, (low, high) = np.random.default_rng(0), model.input_range
    steps = rng.random((_LEVELS, len(low))).repeat(_HELD, axis=0)
    delay = max(op.b for op in model.form.operations(Kind.INPUT))
    steps = np.pad(steps, ((0, delay), (0, 0)), "edge")
    shares = (1 - _NOISE) * steps + _NOISE * rng.random(steps.shape)
    u, eps = (low + shares * (high - low)).astype(real.type).astype(float), float(np.finfo(real.type).eps)
    y, rounded = model.outputs(u), model.outputs(u + eps * (high - low) * rng.uniform(-1, 1, u.shape))
    allowed = real.tolerance * model.scaling.y_scale
    is_sure = np.logical_and.accumulate((np.abs(rounded - y) < allowed / _HEADROOM).all(axis=1))
    count = max(int(is_sure.sum()), 1)
    return Vectors(u[:count], y[:count], allowed + _HEADROOM * eps * np.abs(y[:count]).max(axis=0))
