"""The suggested input goes where the first experiment did not. benchmarks/next_experiment.py has the gains."""

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.signals import multisine, prbs, steps, suggest


def measured(u, curve=np.tanh):
    y = lfilter([0, 0.2, 0.1], [1, -0.7], curve(u))
    return vk.Data(u, y + 0.01 * np.random.default_rng(len(u)).standard_normal(len(y)), 0.1)


def fitted(train, degree=3):
    return vk.fit(train, vk.Laguerre(0.5, 4), degree)


@pytest.mark.parametrize("side", [-1, 1])
def test_it_goes_to_untried_amplitudes_and_beats_a_repeat(side):
    first, repeat = (measured(side * steps(400, (-1, 0), seed=seed).u) for seed in (0, 1))
    u = suggest(fitted(first), first, 400, (-1, 1)).u
    assert u.shape == (400,) and np.abs(u).max() == 1 and side * u.mean() > 0.2
    test = measured(np.random.default_rng(2).uniform(-1, 1, 100).repeat(5))
    aimed, again = (
        fitted(first.with_records(first.records + own.records)).score(test).rmse
        for own in (measured(u), repeat)
    )
    assert aimed < again / 2


def test_it_goes_to_the_untried_band():
    tops = []
    for band in [(0, 0.02), (0.2, 0.5)]:
        train = measured(multisine(600, band=band).u, np.positive)
        tops.append(suggest(fitted(train, 1), train).segments[0].band[1])
    assert tops[0] > 1 > tops[1]  # in Hz, of 5


def test_after_a_binary_input_it_tries_the_levels_between():
    train = measured(prbs(400, hold=3).u)
    signal = suggest(fitted(train, 1), train)
    assert signal.segments[0].cause == "amplitudes are untried" and np.mean(np.abs(signal) < 0.5) > 0.3
    assert "amplitudes are untried" in repr(signal) and "band (Hz)" in signal._repr_html_()


def test_several_signals_and_the_defaults():
    u = steps(500, [(0, 1), (10, 30)], inputs=["a", "b"]).u
    y = np.column_stack([measured(u[:, 0]).y, measured(u[:, 1] / 20 - u[:, 0]).y])
    train = vk.Data(u, y, 0.1, input_names=["a", "b"])
    signal = suggest(model := fitted(train, 2), train)
    assert (signal.input_names, signal.dt) == (("a", "b"), 0.1) and 500 <= len(signal) <= 2000
    assert (signal.u >= [0, 10]).all() and (signal.u <= [1, 30]).all()
    assert sum(segment.samples for segment in signal.segments) == len(signal)
    assert np.array_equal(signal, suggest(model, train.with_inputs(["b", "a"])))


def test_bad_requests_name_their_cause():
    model = fitted(train := measured(steps(200).u), 1)
    for arguments, message in [
        ((train, train), "Expected a model"),
        ((model, train.u), "Expected a vk.Data"),
        ((model, train, 20), "at least 36"),
        ((model, train, 10**12), "past the limit"),
        ((model, train, 100, (1, 0)), "below its high"),
    ]:
        with pytest.raises(ValueError, match=message):
            suggest(*arguments)
