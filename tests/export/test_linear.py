"""Continuous time, reduction and dead time, against known continuous plants that scipy samples."""

from dataclasses import replace

import control
import numpy as np
import pytest
from example_models import committee, example, model_of
from scipy import signal

import vkbench as vk
from vkbench.estimation.experiment import Scaling
from vkbench.systems.channels import Channel
from vkbench.systems.state_space import StateSpace

DT, S = 0.05, control.tf("s")
PLANTS = {
    "resonant": 900 * (S + 3) / ((S**2 + 3 * S + 900) * (S + 2)),
    "unstable": 5 / ((S - 2) * (S + 4)),
    "integrating": 3 / (S * (S + 1)),
    "double integrator": (S + 1) / (S**2 * (S + 5)),
    "fast, with feedthrough": (S + 10) / (S + 100),
}
POINTS = 1j * np.array([0.1, 1.0, 5.0])


def model_from(a, b, c, d, delays=(0,), dt=DT):
    """Its scaled units differ from the user's, in which the matrices are."""
    u_scale, y_scale = 2.0 + np.arange(len(delays)), 0.5 + np.arange(len(c))
    channels = tuple(Channel(k, None, delay, True) for k, delay in enumerate(delays))
    readout = np.c_[c, d * u_scale, np.zeros(len(c))] / y_scale[:, None]
    system = StateSpace.linear(channels, [a], np.c_[b * u_scale, np.zeros(len(a))], readout)
    rng = np.random.default_rng(0)
    model = model_of(system, vk.Data(rng.uniform(-1, 1, (30, len(delays))), rng.random((30, len(c))), dt))
    return vk.analysis.linearised(replace(model, scaling=Scaling(0 * u_scale, u_scale, 0 * y_scale, y_scale)))


def sampled(plant, delays=(0,), dt=DT):
    return model_from(*signal.cont2discrete(control.ssdata(plant), DT)[:4], delays, dt)


def from_filter(numerator, denominator):
    return model_from(*signal.tf2ss(numerator, denominator))


@pytest.mark.parametrize("name", PLANTS)
@pytest.mark.parametrize("dt", [DT, None])
def test_a_sampled_plant_comes_back_with_its_dead_time(name, dt):
    plant, unit = PLANTS[name], 1 if dt else DT
    found = sampled(plant, [0 if "feedthrough" in name else 7], dt).to_control(
        continuous=True, dead_time_apart=True
    )
    assert found.isctime(strict=True) and found.nstates == len(plant.poles())
    np.testing.assert_allclose(found(POINTS * unit), plant(POINTS), rtol=1e-6)
    assert found.dead_time["u"] == pytest.approx(0 if "feedthrough" in name else 7 * DT / unit)


@pytest.mark.parametrize("name", ["resonant", "unstable", "integrating", "double integrator"])
def test_reduction_drops_a_weak_mode_and_keeps_the_others(name):
    plant = PLANTS[name]
    whole, order = control.ss(plant) + control.ss(0.01 / (S + 12)), len(plant.poles())
    found = sampled(whole).to_control(continuous=True, order=order)
    np.testing.assert_allclose(np.sort_complex(found.poles()), np.sort_complex(plant.poles()), 0.02, 1e-4)
    np.testing.assert_allclose(found(POINTS), whole(POINTS), atol=0.01 / 12)  # the bound of balancing
    assert sampled(whole).to_control(order=order + 5).nstates == order + 1


def test_reduction_keeps_the_static_gain():
    for order in range(3):
        assert sampled(PLANTS["resonant"], [3]).to_control(order=order).dcgain() == pytest.approx(1.5)


def test_each_of_several_inputs_has_its_own_dead_time():
    plant = control.ss(np.diag([0.5, -1, -3]), [[1, 0], [1, 2], [0, 1]], [[1, 1, 0], [0, 3, 1]], 0)
    found = sampled(plant, [2, 40]).to_control(continuous=True, order=3, dead_time_apart=True)
    np.testing.assert_allclose(found(POINTS), plant(POINTS), rtol=1e-6)
    assert found.dead_time == pytest.approx({"u1": 2 * DT, "u2": 40 * DT})


def test_a_dead_time_among_the_states_is_found():
    found = from_filter([0.4], [1, -0.6, 0, 0, 0]).to_control(continuous=True, order=1, dead_time_apart=True)
    assert found.dead_time["u"] == pytest.approx(3 * DT) and found.poles() == pytest.approx(
        np.log([0.6]) / DT
    )


@pytest.mark.parametrize(
    "poles", [[0.0], [-0.5], [-1.2, 0.9], [0, 0, 0.9], [0] * 30 + [0.5], [1, 0, -0.3], [0.1] * 8]
)
def test_poles_without_a_logarithm_keep_the_response_at_low_frequencies(poles):
    model, omega = from_filter([1, 0.5][: len(poles)], np.poly(poles)), np.array([0.01, 0.1, 0.2])
    found, hold = model.to_control(continuous=True), (1 - np.exp(-1j * omega)) / (1j * omega)
    np.testing.assert_allclose(
        hold * found(1j * omega / DT), model.to_control()(np.exp(1j * omega)), rtol=0.05
    )
    assert (found.poles().real > 1e-9).sum() == (np.abs(poles) > 1).sum()


def test_a_resonance_stays_in_its_place_beside_a_pole_at_zero():
    pole = np.exp(-0.05 + 1.2j)
    found = from_filter([1, 0.5, 0.2], np.poly([pole, pole.conjugate(), 0]).real).to_control(continuous=True)
    assert found.poles()[found.poles().imag.argmax()] == pytest.approx(np.log(pole) / DT)


def test_a_committee_is_reduced_as_one():
    linear, omega = vk.analysis.linearised(committee()), np.array([0.01, 0.1, 0.3])
    found = linear.to_control(continuous=True, order=6)
    whole = linear.to_control()(np.exp(1j * omega)) * np.exp(0.5j * omega)
    assert found.nstates == 6 and np.abs(found(1j * omega / DT) - whole).max() < 0.05 * np.abs(whole).max()


def test_what_cannot_be_done_names_its_cause():
    for model, options, cause in [
        (example("volterra"), {"continuous": True}, "linearised"),
        (sampled(PLANTS["double integrator"]), {"order": 1}, "2 unstable or integrating states"),
        (sampled(PLANTS["unstable"]), {"order": 1.5}, "whole number"),
        (from_filter([1], [1, 1]), {"continuous": True}, "pole at -1"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.to_control(**options)
