"""identify on simulated closed loops and open loops: `python benchmarks/closed_loop.py [closed|open] [FIRST_SEED]`."""

import sys
import warnings

import numpy as np
from loop_cases import closed, open_record
from scipy.optimize import least_squares
from scipy.signal import lfilter

import vkbench as vk

CLOSE = 0.25  # of the true gain


def true_structure_gain(loop):
    """By prediction error with the plant's own orders and delay, started at the truth."""
    u, y = loop.data.u, loop.data.y
    order, lag = len(loop.denominator) - 1, np.flatnonzero(loop.numerator)[0]

    def mirrored(polynomial):
        roots = np.roots(polynomial)
        return np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real

    def innovations(x, at_output):
        a, b, d, c = (
            np.r_[1, x[:order]],
            np.r_[np.zeros(lag), x[order : 2 * order]],
            x[2 * order],
            x[2 * order + 1 :],
        )
        noise = np.convolve(mirrored(np.r_[1, c]), mirrored(a) if at_output else 1)
        return lfilter([1, d], noise, (lfilter(a, 1, y) - lfilter(b, 1, u))[10:])[30:]

    start = np.r_[loop.denominator[1:], loop.numerator[lag:], -0.9]
    fits = (
        least_squares(innovations, np.r_[start, np.zeros(1 if at_output else order + 1)], args=(at_output,))
        for at_output in (True, False)
    )
    x = min(fits, key=lambda fit: fit.cost).x
    return x[order : 2 * order].sum() / (1 + x[:order].sum())


def closed_loops(first):
    wrong = missed = reachable = refused = 0
    for seed in range(first, first + 40):
        settings, loop = closed(seed)
        true = loop.numerator.sum() / loop.denominator.sum()
        peer = true_structure_gain(loop) / true
        try:
            model = vk.identify(loop.data)
        except ValueError as error:
            gain, step, said = np.nan, np.nan, "refused: " + str(error).split(": ")[1][:45]
            refused += 1
        else:
            linear = vk.analysis.linearised(model)
            integrates = len(linear.system.integrator_states)
            gain = np.inf if integrates else linear.to_control().dcgain() / true
            step = (
                linear.simulate(np.full(13, 0.01))[-1]
                / 0.01
                / lfilter(loop.numerator, loop.denominator, np.ones(13))[-1]
            )
            said = model.structure + ", feedback found" * model.findings.closed_loop
        wrong += gain < 0 or step < 0
        is_reachable = abs(peer - 1) < CLOSE
        reachable, missed = reachable + is_reachable, missed + (is_reachable and not abs(gain - 1) < CLOSE)
        print(
            f"{seed:5} gain {gain:5.2f} (true structure {peer:5.2f}) step {step:5.2f} ",
            *settings.values(),
            "|",
            said,
        )
    print(f"Wrong sign: {wrong}. Refused: {refused}.")
    print(f"Outside 25% where the true structure is within: {missed} of {reachable}.")


def open_loops(first):
    found = refused = 0
    for seed in range(first, first + 100):
        label, data = open_record(seed)
        try:
            is_found = vk.identify(data, time_budget=2, structure="linear").findings.closed_loop
        except ValueError as error:
            refused += 1
            print(seed, label, error)
        else:
            found += is_found
            print(f"{seed} {label}: feedback found\n" * is_found, end="")
    print(f"Of 100 open loops, feedback was found in {found}, and {refused} were refused.")


if __name__ == "__main__":
    warnings.simplefilter("ignore", vk.ExtrapolationWarning)
    wanted, first = (sys.argv[1:2] or ["closed", "open"]), int(sys.argv[2]) if sys.argv[2:] else 0
    for name in wanted:
        {"closed": closed_loops, "open": open_loops}[name](first)
