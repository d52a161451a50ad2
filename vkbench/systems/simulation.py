"""The compiled free run of a system, with its forward sensitivities on request.

At each sample:  x = the input and feedback channels' outputs,  z = W x,  v = polynomial(z) + spline(z[0]),
y = v or, with an output channel, offset + weights . (v and its filtered copies). Then every cascade steps.
The sensitivities obey the same recursion, linearised, with one column for each parameter.
"""

import math
from typing import NamedTuple

import numpy as np

from ..checks import Array
from ..compiled import kernel
from .channels import FEEDBACK, STATIC_MAP

# Keeps decaying sensitivities away from denormal numbers, on which many processors crawl.
_NUDGE = 1e-100


class Program(NamedTuple):
    """A system as plain arrays."""

    matrices: Array
    wiring: np.ndarray
    taps: np.ndarray
    projection: Array  # W; no rows where z is x itself
    state_limits: Array  # (2, variables)
    steps: np.ndarray
    n_terms: int
    coefficients: Array  # of the terms, then of the spline
    spline_range: Array
    output_weights: Array  # the output channel's weights, then the offset; empty without one
    output_limits: Array


class Tangent(NamedTuple):
    """Which columns the parameters have, and the sensitivities of the state."""

    slopes: Array  # (sections, 2, 3, 3)
    pole_columns: np.ndarray  # (sections, 2); negative where fixed
    dynamic: int  # columns below this can move the input channels' states
    projection_column: int  # each block's first column; negative where fixed
    coefficient_column: int
    output_column: int
    state: Array  # (state size, columns)


@kernel
def spline_weights(z: float, lower: float, upper: float, count: int, out: Array) -> int:
    """The four active uniform cubic B-splines at z, then their slopes; returns the first one's index.

    Beyond [lower, upper] the curve goes on as a straight line.
    """
    scale = (count - 3) / (upper - lower)
    inside = min(max(z, lower), upper)
    position = (inside - lower) * scale
    index = min(int(position), count - 4) if position > 0 else 0
    f = position - index
    g = 1 - f
    out[4], out[5] = -0.5 * g * g * scale, (1.5 * f - 2) * f * scale
    out[6], out[7] = (2 - 1.5 * g) * g * scale, 0.5 * f * f * scale
    out[0], out[1] = g * g * g / 6, (0.5 * f - 1) * f * f + 2 / 3
    out[2], out[3] = (0.5 * g - 1) * g * g + 2 / 3, f * f * f / 6
    for k in range(4):
        out[k] += out[4 + k] * (z - inside)
    return index


@kernel
def free_run(
    program: Program,
    u: Array,
    start: int,
    state: Array,
    scratch: Array,
    y: Array,
    trace: Array,
    tangent: Tangent,
    jacobian: Array,
) -> None:
    """Simulate len(y) samples of the record `u` from sample `start`, advancing `state`.

    The delay lines in `state` hold the inputs before sample 0 and are left as they are. If `trace` has
    rows, each receives the state; if `jacobian` has columns, each row receives dy/dparameters.
    """
    matrices, wiring, taps, projection = program.matrices, program.wiring, program.taps, program.projection
    steps, coefficients, weights = program.steps, program.coefficients, program.output_weights
    lower, upper = program.state_limits[0], program.state_limits[1]
    n_terms, n_z, n_knots = program.n_terms, len(lower), len(coefficients) - program.n_terms
    n_x = len(taps) - max(len(weights) - 1, 0)
    present, columns, dynamic = 2 * len(matrices), len(tangent.state[0]), tangent.dynamic
    work, adjoint, x, gx, knots, carried = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
    z, clipped = work[n_terms + 2 :], work[n_terms + 2 + n_z :]
    gz, gclipped = adjoint[n_terms + 2 :], adjoint[n_terms + 2 + n_z :]
    moves, slopes, pole_columns = tangent.state, tangent.slopes, tangent.pole_columns
    work[n_terms + 1] = 1.0
    filtered, fed_back, n_inputs, first_knot = -1, -1, 0, 0
    for channel in range(len(wiring)):
        filtered = present + channel if wiring[channel, 0] == STATIC_MAP else filtered
        fed_back = present + channel if wiring[channel, 0] == FEEDBACK else fed_back
        n_inputs += wiring[channel, 0] >= 0
    input_states = 2 * wiring[n_inputs - 1, 2]
    for t in range(len(y)):
        for channel in range(n_inputs):
            earlier, queued = start + t - wiring[channel, 3], wiring[channel, 4] + start + t
            state[present + channel] = u[earlier, wiring[channel, 0]] if earlier >= 0 else state[queued]
            if earlier <= 0 or t == 0:
                for k in range(dynamic):
                    moves[present + channel, k] = moves[queued, k] if earlier < 0 else 0.0
        for i in range(n_x):
            x[i] = state[taps[i]]
        for r in range(n_z):
            value = 0.0 if len(projection) else x[r]
            for i in range(n_x if len(projection) else 0):
                value += projection[r, i] * x[i]
            z[r], clipped[r] = value, min(max(value, lower[r]), upper[r])
        for step in range(len(steps)):
            work[steps[step, 0]] = work[steps[step, 1]] * work[steps[step, 2]]
        value = 0.0
        for k in range(n_terms):
            value += coefficients[k] * work[k]
        if n_knots:
            first_knot = n_terms + spline_weights(
                z[0], program.spline_range[0], program.spline_range[1], n_knots, knots
            )
            for k in range(4):
                value += coefficients[first_knot + k] * knots[k]
        if filtered >= 0:
            state[filtered], value = value, weights[len(weights) - 1]
            for i in range(len(weights) - 1):
                value += weights[i] * state[taps[n_x + i]]
        bounded = min(max(value, program.output_limits[0]), program.output_limits[1])
        y[t] = 0.0 if math.isnan(value) else bounded
        if fed_back >= 0:
            state[fed_back] = y[t]
        if len(trace):
            for i in range(trace.shape[1]):
                trace[t, i] = state[i]

        if columns:
            for k in range(columns):
                carried[k] = _NUDGE
            if dynamic or fed_back >= 0 or tangent.projection_column >= 0:
                for k in range(len(adjoint)):
                    adjoint[k] = 0.0
                for k in range(n_terms):
                    adjoint[k] = coefficients[k]
                for step in range(len(steps) - 1, -1, -1):
                    row, left, right = steps[step, 0], steps[step, 1], steps[step, 2]
                    adjoint[left] += adjoint[row] * work[right]
                    adjoint[right] += adjoint[row] * work[left]
                for k in range(4 if n_knots else 0):
                    gz[0] += coefficients[first_knot + k] * knots[4 + k]
                for r in range(n_z):
                    gz[r] += gclipped[r] if clipped[r] == z[r] else 0.0
                for i in range(n_x):
                    gx[i] = 0.0 if len(projection) else gz[i]
                for r in range(len(projection)):
                    for i in range(n_x):
                        gx[i] += gz[r] * projection[r, i]
                for i in range(n_x):
                    tap, slope = taps[i], gx[i]
                    for k in range(columns if input_states <= tap < present else dynamic):
                        carried[k] += slope * moves[tap, k]
                for r in range(n_z if tangent.projection_column >= 0 else 0):
                    column = np.uint32(tangent.projection_column + r * n_x)
                    for i in range(n_x):
                        carried[column + i] += gz[r] * x[i]
            if tangent.coefficient_column >= 0:
                column = np.uint32(tangent.coefficient_column)
                for k in range(n_terms):
                    carried[column + k] += work[k]
                for k in range(4 if n_knots else 0):
                    carried[column + first_knot + k] += knots[k]
            if filtered >= 0:
                for k in range(columns):
                    moves[np.uint32(filtered), k], carried[k] = carried[k], 0.0
                for i in range(len(weights) - 1):
                    tap, slope = taps[n_x + i], weights[i]
                    for k in range(columns):
                        carried[k] += slope * moves[tap, k]
                for i in range(len(weights) if tangent.output_column >= 0 else 0):
                    carried[tangent.output_column + i] += (
                        state[taps[n_x + i]] if i < len(weights) - 1 else 1.0
                    )
            for k in range(columns):
                jacobian[t, k] = carried[k] if bounded == value else 0.0
            for k in range(columns if fed_back >= 0 else 0):
                moves[np.uint32(fed_back), k] = jacobian[t, k]

        for channel in range(len(wiring)):
            entry = np.uint32(present + channel)
            value, width = state[entry], dynamic if channel < n_inputs else columns
            for k in range(width):
                carried[k] = moves[entry, k] + _NUDGE
            for s in range(np.uint32(wiring[channel, 1]), np.uint32(wiring[channel, 2])):
                m00, m01, m02 = matrices[s, 0, 0], matrices[s, 0, 1], matrices[s, 0, 2]
                m10, m11 = matrices[s, 1, 0], matrices[s, 1, 1]
                m20, m21, m22 = matrices[s, 2, 0], matrices[s, 2, 1], matrices[s, 2, 2]
                a, b = np.uint32(2 * s), np.uint32(2 * s + 1)
                one, two = state[a], state[b]
                for k in range(width):
                    done, dtwo, dvalue = moves[a, k], moves[b, k], carried[k]
                    moves[a, k] = m00 * done + m01 * dtwo + m02 * dvalue
                    moves[b, k] = m10 * done + m11 * dtwo
                    carried[k] = m20 * done + m21 * dtwo + m22 * dvalue
                for p in range(2 if width else 0):
                    k = pole_columns[s, p]
                    if k >= 0:
                        moves[a, k] += (
                            slopes[s, p, 0, 0] * one + slopes[s, p, 0, 1] * two + slopes[s, p, 0, 2] * value
                        )
                        moves[b, k] += slopes[s, p, 1, 0] * one + slopes[s, p, 1, 1] * two
                        carried[k] += (
                            slopes[s, p, 2, 0] * one + slopes[s, p, 2, 1] * two + slopes[s, p, 2, 2] * value
                        )
                state[a], state[b] = m00 * one + m01 * two + m02 * value, m10 * one + m11 * two
                value = m20 * one + m21 * two + m22 * value
