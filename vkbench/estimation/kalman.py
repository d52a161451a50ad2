"""The Kalman filter and smoother of a residual that is a wandering level, coloured noise and white noise:

    r(t) = level(t) + c(t) + e(t),      level(t) = level(t - 1) + step(t),      c(t) = pole c(t - 1) + shock(t)

The variances of step, shock and e are `usual`, plus what `extra` has for each sample. NaN marks a missing residual.
"""

import math

import numpy as np

from ..checks import Array
from ..compiled import kernel

STEP, SHOCK, SPIKE = range(3)
_GAIN, _COLOUR_GAIN, _PRECISION, _INNOVATION = range(4)  # the columns of a pass of the filter


@kernel(allocates=False)
def run_filter(r: Array, pole: float, usual: Array, extra: Array, passed: Array) -> tuple[float, float]:
    """Fills `passed`, of shape (samples, 4). Gives the sums of the innovations' χ² and of their log variances."""
    level = colour = p11 = p12 = p22 = squares = logs = 0.0
    product = 1.0
    for t in range(len(r)):
        colour *= pole
        p11 += usual[STEP] + extra[t, STEP]
        p12 *= pole
        p22 = pole * pole * p22 + usual[SHOCK] + extra[t, SHOCK]
        gain = colour_gain = precision = innovation = 0.0
        if r[t] == r[t]:
            with_level, with_colour = p11 + p12, p12 + p22
            variance = max(with_level + with_colour, 0.0) + usual[SPIKE] + extra[t, SPIKE]
            precision, innovation = 1 / variance, r[t] - level - colour
            gain, colour_gain = with_level * precision, with_colour * precision
            level, colour = level + gain * innovation, colour + colour_gain * innovation
            p11, p12, p22 = p11 - gain * with_level, p12 - gain * with_colour, p22 - colour_gain * with_colour
            squares, product = squares + innovation * innovation * precision, product * variance
            if not 1e-100 < product < 1e100:  # a logarithm at every sample would take most of the time
                logs, product = logs + math.log(product), 1.0
        passed[t, _GAIN], passed[t, _COLOUR_GAIN] = gain, colour_gain
        passed[t, _PRECISION], passed[t, _INNOVATION] = precision, innovation
    return squares, logs + math.log(product)


@kernel(allocates=False)
def run_smoother(passed: Array, pole: float, scores: Array, informations: Array) -> None:
    """For a step, a shock and a spike at each sample: the log likelihood's slope and curvature in its size.

    These are de Jong's recursions. Each disturbance's estimate is its variance times its score.
    """
    s1 = s2 = n11 = n12 = n22 = 0.0
    for t in range(len(passed) - 1, -1, -1):
        k1, k2, precision = passed[t, _GAIN], passed[t, _COLOUR_GAIN], passed[t, _PRECISION]
        s2, n12, n22 = pole * s2, pole * n12, pole * pole * n22
        m1, m2 = n11 * k1 + n12 * k2, n12 * k1 + n22 * k2
        score, information = (
            passed[t, _INNOVATION] * precision - k1 * s1 - k2 * s2,
            precision + k1 * m1 + k2 * m2,
        )
        s1, s2 = s1 + score, s2 + score
        n11, n12, n22 = n11 - 2 * m1 + information, n12 - m1 - m2 + information, n22 - 2 * m2 + information
        scores[t, STEP], scores[t, SHOCK], scores[t, SPIKE] = s1, s2, score
        informations[t, STEP], informations[t, SHOCK], informations[t, SPIKE] = n11, n22, information


@kernel
def whiten(rows: Array, pole: float, passed: Array) -> None:
    """Replaces each column of `rows` by its innovations of unit variance, under the gains of a pass of the filter."""
    level, colour = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    for t in range(len(rows)):
        gain, colour_gain, weight = (
            passed[t, _GAIN],
            passed[t, _COLOUR_GAIN],
            math.sqrt(passed[t, _PRECISION]),
        )
        for k in range(rows.shape[1]):
            innovation = rows[t, k] - level[k] - pole * colour[k]
            level[k] += gain * innovation
            colour[k] = pole * colour[k] + colour_gain * innovation
            rows[t, k] = weight * innovation
