"""Residual tests and bands on data that a controller made."""

import pytest

import vkbench as vk


def test_a_right_model_passes_and_one_with_twice_the_gain_fails():
    train = vk.plants.closed_loop(1).data
    model = vk.identify(train, structure="linear", progress=False)
    right = vk.analysis.residual_tests(model, train)
    assert right.passed and right.kind == "one-step" and right.tests[1].lags[0] == 1
    assert vk.analysis.residual_tests(model, train, closed_loop=False).follows_input
    halved = train.with_records([(train.u / 2, train.y)])
    assert vk.analysis.residual_tests(model, halved).follows_input
    with pytest.raises(ValueError, match="closed_loop"):
        vk.analysis.residual_tests(model, train, closed_loop="yes")


def test_a_free_run_fit_to_a_closed_loop_is_not_vouched_for():
    train = vk.plants.closed_loop(1, reference=1).data
    model = vk.fit(train, vk.Laguerre(0.8, 3), degree=1, feedthrough=True)
    assert "imitating the controller" in repr(vk.analysis.residual_tests(model, train))
    assert "leaves that bias out" in repr(vk.analysis.uncertainty(model, train))
