"""What vkbench is timed on and against: simulated data, the plain script, the floor and SysIdentPy."""

import json
import math
import os
import tempfile
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits
from timing import fastest, process

import vkbench as vk

POLES = 0.85, -0.6  # (b, c) wherever they are fixed


def simulated(samples, inputs=1, outputs=1):
    """White noise through a resonance for each input, then a square, with a little output noise.

    Each further output passes the first through one more lag.
    """
    rng = np.random.default_rng(0)
    u = rng.standard_normal((inputs, samples))
    x = sum(lfilter([0, 0.2], [1, -1.5 + 0.4 * k, 0.7], signal) for k, signal in enumerate(u))
    y = [x + 0.4 * x**2]
    while len(y) < outputs:
        y.append(lfilter([0, 0.4], [1, -0.6], y[-1]))
    return vk.Data(u.T, (y + 0.02 * rng.standard_normal((outputs, samples))).T.squeeze(), simulated=True)


def drive():
    """The first record of the measured drive if it is at hand, or else the simulated one."""
    return vk.datasets.load_whole("ced" if "ced" in vk.datasets.available() else "simulated-drive").record(0)


def term_count(variables, degree):
    return math.comb(variables + degree, degree) - 1


def plain_filter(u, b, c, size):
    """An even number of Kautz functions of one signal, by one `lfilter` each."""
    denominator, gain, functions = [1, b * (c - 1), -c], math.sqrt(1 - c * c), []
    for pair in range(size // 2):
        u = lfilter(denominator[::-1], denominator, u) if pair else u
        functions.append(lfilter([0, gain, -gain * b], denominator, u))
        functions.append(lfilter([0, 0, gain * math.sqrt(1 - b * b)], denominator, u))
    return functions


def plain_regressors(data, b, c, size, degree):
    x = [function for u in data.u.reshape(len(data), -1).T for function in plain_filter(u, b, c, size)]
    terms = (term for order in range(1, degree + 1) for term in combinations_with_replacement(x, order))
    return np.column_stack([math.prod(term[1:], start=term[0]) for term in terms])


def plain_script(data, b, c, size, degree=2):
    """The training MSE, and the regressors' condition number, which `lstsq` gives for nothing."""
    regressors = plain_regressors(data, b, c, size, degree)
    coefficients, _, _, singular = np.linalg.lstsq(regressors, data.y, rcond=None)
    return np.mean((regressors @ coefficients - data.y) ** 2), singular[0] / max(singular[-1], 1e-200)


def at_best_threads(call, patience=0.2):
    """Seconds with the better of one and two BLAS threads."""
    times = []
    for threads in (2, 1):  # idle BLAS threads spin for a while, which must not reach the next timing
        with threadpool_limits(threads, "blas"):
            times.append(fastest(call, patience))
    return min(times)


def floor(samples, terms, patience=0.2, factor=1):
    """Seconds for the Gram product of ready-made regressors and target, `factor` times, and one Cholesky factor."""
    columns = np.random.default_rng(0).standard_normal((terms + 1, samples))
    gram = columns @ columns.T + np.eye(terms + 1)  # there may be more terms than samples
    product = at_best_threads(lambda: columns @ columns.T, patience)
    return factor * product + at_best_threads(lambda: np.linalg.cholesky(gram), 0.02)


def sysidentpy(script, request):
    """A script's JSON answer from the interpreter in SYSIDENTPY_PYTHON; None if there is none."""
    if not (interpreter := os.environ.get("SYSIDENTPY_PYTHON")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "request.json"
        path.write_text(json.dumps(request, default=np.ndarray.tolist))
        return json.loads(process(interpreter, Path(__file__).with_name(script), path).output)
