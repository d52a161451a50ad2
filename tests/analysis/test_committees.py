"""Simulation and linearisation see the whole committee; what needs parameters sees the leader, and says so."""

from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import committee, lag, observed
from example_models import example
from scipy import signal

import vkbench as vk
from vkbench import analysis
from vkbench.systems.channels import FEEDBACK, Channel
from vkbench.systems.curves import Limit
from vkbench.systems.monomials import Monomials, all_monomials
from vkbench.systems.series import Series

UNIT_GAIN = np.sqrt(0.4 / 1.6)  # undoes the gain of a Laguerre function with the pole 0.6


def quadratic(linear, square):
    """y = linear x + square x², with x = 0.4 / (z - 0.6) u."""
    coefficients = np.array([0.0, linear * UNIT_GAIN, square * UNIT_GAIN**2])
    return Series.of([Channel(0, vk.Laguerre(0.6, 1))], all_monomials(1, 2), coefficients)


def runaway():
    """y(t) = u(t) + 1.1 y(t-1) + 1, which only its guard holds."""
    channels = (Channel(0, None, 0, True), Channel(FEEDBACK, vk.Laguerre(0.0, 1)))
    system = Series.of(channels, Monomials([(), (0,), (1,)], 2), np.array([1.0, 0.1, 1.1]))
    return replace(system, limit=Limit(-9.0, 9.0))


def three():
    """For u > 0 the members take up 0 to 0.4, 0.4 to 0.7 and 0.7 to 1, so their shares are 0.3, 0.6 and 0.1."""
    return committee((0.4, quadratic(1.0, 0.05)), (0.3, lag(1.1)), (0.3, lag(1.2)))


def test_responses_are_the_whole_committee_s():
    def blend(x):
        return 0.3 * (x + 0.05 * x**2) + (0.6 * 1.1 + 0.1 * 1.2) * x

    model, slope = three(), 0.3 * (1 + 0.05) + 0.66 + 0.12
    curve = analysis.static_curve(model, levels=[0.2, 0.8])
    np.testing.assert_allclose(curve.output, blend(curve.levels))
    steps = analysis.step_responses(model, about=0.2, amplitudes=[0.5], samples=30)
    np.testing.assert_allclose(steps.outputs[0], blend(0.2 + 0.5 * (1 - 0.6 ** np.arange(30))))
    response = analysis.frequency_response(model, about=0.5)
    np.testing.assert_allclose(
        response.H1, slope * signal.freqz([0, 0.4], [1, -0.6], response.frequencies)[1]
    )
    assert analysis.linearised(model, 0.5).to_control().dcgain() == pytest.approx(slope)
    sweep = analysis.distortion(model, about=0.5, amplitudes=[0.2], frequencies=[0.002])
    assert sweep.harmonics[0, 0, 1:3] == pytest.approx([0.2 * slope, 0.3 * 0.05 * 0.2**2 / 2], rel=1e-3)


def test_kernels_orders_and_bands_are_the_leader_s_and_say_so():
    model, g = three(), signal.lfilter([0, 0.4], [1, -0.6], np.eye(20)[0])
    data, leader = observed(model), model.members[0][1]
    kernels, response = (
        analysis.kernels(model, about=0.5, lags=20),
        analysis.frequency_response(model, about=0.5),
    )
    assert kernels.h0 == pytest.approx(0.5 + 0.05 * 0.25)
    np.testing.assert_allclose(kernels.h1, 1.05 * g, atol=1e-12)
    np.testing.assert_allclose(kernels.h2, 0.05 * np.outer(g, g), atol=1e-12)
    assert response.H2([0], [0])[0, 0] == pytest.approx(0.05)
    shares, bands = analysis.order_shares(model, data), analysis.uncertainty(model, data)
    np.testing.assert_allclose(shares.outputs.sum(axis=0), leader.simulate(data.u), atol=1e-12)
    np.testing.assert_allclose(bands.simulation(data.u).value, leader.simulate(data.u))
    np.testing.assert_allclose(bands.h1(about=0.5, lags=20).value, kernels.h1)
    for result in kernels, response, shares, bands, bands.simulation(data):
        assert "committee's leader" in repr(result) and "leader" in result.plot().to_json()
    assert "leader" not in repr(analysis.kernels(leader)) + repr(analysis.static_curve(model))


def test_a_member_that_runs_away_does_not_drag_the_analyses():
    model = committee((0.5, lag(1.0)), (0.3, lag(1.1, 0.8)), (0.2, runaway()))
    assert analysis.static_curve(model, levels=[0.5]).output == pytest.approx([0.5 * 1.05])
    assert analysis.modes(model, 0.5).poles == pytest.approx([0.8, 0.6])
    with pytest.raises(analysis.NotApplicable, match="does not come to rest"):
        analysis.step_responses(committee((0.7, runaway()), (0.3, lag(1.0))))


@pytest.mark.parametrize("orders", [(1, 1, 1), (1, 1, 0), (0, 0, 1)])
def test_a_committee_with_integrators_ends_where_a_long_simulation_does(orders):
    members = (lag(gain, integrators=order) for gain, order in zip([1.0, 1.2, 0.7], orders, strict=True))
    model = committee(*zip([0.4, 0.3, 0.3], members, strict=True))
    y = model.stream().advance(np.full((3000, 1), 0.5))
    if orders[0]:
        assert analysis.steady_rate(model, levels=[0.5]).rate == pytest.approx([y[-1] - y[-2]])
    else:
        assert analysis.static_curve(model, levels=[0.5]).output == pytest.approx([y[-1]])
    assert "nan" not in repr(analysis.overview(model, observed(model))).split()


def test_the_linearised_model_of_a_mixed_committee_claims_no_static_curve():
    linear = analysis.linearised(committee((0.6, lag(1.0, integrators=1)), (0.4, lag(1.0))), 0.1)
    assert np.abs(linear.to_control().poles() - 1).min() < 1e-12
    with pytest.raises(analysis.NotApplicable, match="no static curve"):
        analysis.static_curve(linear)


def test_the_overview_of_a_committee():
    model = three()
    found = analysis.overview(model, observed(model), observed(model, seed=1))
    assert not found.skipped and found["residuals"].passed
    assert {"kernels", "order shares", "modes", "distortion", "simulation band"} <= set(found.plot())


@pytest.mark.parametrize("name", ["volterra", "units", "committee"])
def test_residuals_and_bands_start_as_the_score_does(name):
    model = three() if name == "committee" else example(name)
    train, test = observed(model), observed(model, seed=1)[40:]
    score, residual = model.score(test), analysis.residual_tests(model, test).residual
    assert np.count_nonzero(~np.isnan(residual)) == score.samples == len(test) - model.warmup
    assert np.sqrt(np.nanmean(residual**2)) == pytest.approx(score.rmse)
    band = analysis.uncertainty(model, train).simulation(test)
    assert np.count_nonzero(~np.isnan(band.deviation)) == score.samples
    np.testing.assert_allclose(band.value, model.members[0][1].simulate_records(test)[0])
