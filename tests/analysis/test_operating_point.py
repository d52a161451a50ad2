"""Operating points against closed forms: by default, by their output, unstable, and of mixed committees."""

from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import committee, lag, pendulum, unscaled
from example_models import example
from scipy import signal, stats

import vkbench as vk
from vkbench import analysis
from vkbench.systems.weights import Integrator, Weights

BASIS = vk.Laguerre(0.6, 1)


def parabola(u, **options):
    """y = x² - 2x with x = 0.4 / (z - 0.6) u, whose gain at u is 2u - 2."""
    x = signal.lfilter([0, 0.4], [1, -0.6], u)
    return vk.fit(vk.Data(u, x**2 - 2 * x), BASIS, 2, **options)


def started_up(seed=0):
    """A log that begins near zero, and then stays about 4."""
    return np.append(np.linspace(-0.5, 4, 20), np.random.default_rng(seed).uniform(3, 5, 980))


def gain(model, about=None):
    return analysis.linearised(model, about).to_control().dcgain()


@pytest.mark.parametrize("plain", [False, True])
def test_the_default_is_where_the_plant_worked_though_the_log_holds_zero(plain, tmp_path):
    parabola(u := started_up(), plain=plain).save(tmp_path / "m.json")
    model = vk.load_model(tmp_path / "m.json")
    point = analysis.operating_point(model)
    assert point.inputs["u"] == pytest.approx(level := stats.trim_mean(u, 0.25)) and point.is_stable
    assert gain(model) == pytest.approx(2 * level - 2, rel=0.01)
    calls = "kernels", "frequency_response", "modes", "step_responses", "distortion", "linearised"
    for call in calls:
        assert f"u = {point.inputs['u']:.4g} (y = {point.outputs['y']:.4g})" in repr(
            getattr(analysis, call)(model)
        )


def test_an_input_that_varied_around_zero_is_taken_at_zero():
    model = parabola(np.random.default_rng(0).standard_normal(500))
    assert analysis.operating_point(model).inputs == {"u": 0.0}


def test_an_output_gives_its_input_or_the_reason_why_not():
    model = parabola(started_up(), plain=True)
    assert analysis.operating_point(model, {"y": 8.0}).inputs["u"] == pytest.approx(4)
    assert gain(model, {"y": 8.0}) == pytest.approx(6)
    assert analysis.kernels(model, about={"y": 3.0}).h0 == pytest.approx(3)
    for about, cause in [
        ({"y": -0.75}, r"Several inputs hold y = -0.75: u = 0.5; u = 1.5\."),
        ({"y": -2}, "no steady state there"),
        ({"y": 48}, "within the training range.*would take u = -6; u = 8"),
        ({"y": 8, "u": 4}, "leaves 0 of their inputs"),
        ({"Y": 8}, "Did you mean 'y'"),
        ({"y": np.nan}, "finite"),
        ({"y": [1, 2]}, "one level"),
    ]:
        with pytest.raises(ValueError, match=cause):
            analysis.linearised(model, about)


@pytest.mark.parametrize("named", [["y1", "y2"], ["u1", "y2"]])
def test_several_outputs_are_reached_together(named):
    model, levels = example("two outputs"), [0.5, 3.0]
    known = dict(zip(["u1", "u2", "y1", "y2"], [*levels, *model.simulate([levels] * 300)[-1]], strict=True))
    about = {name: known[name] for name in named}
    assert list(analysis.operating_point(model, about).inputs.values()) == pytest.approx(levels)
    assert analysis.modes(model, about, output="y1").point.levels == pytest.approx(levels)


def test_an_unstable_linear_model():
    model = unscaled(lag(2.0, pole=1.1))
    point = analysis.operating_point(model, {"y": 0.5})
    assert point.inputs["u"] == pytest.approx(0.25) and repr(point) == "u = 0.25 (y = 0.5; unstable)"
    assert analysis.modes(model).poles == pytest.approx([1.1])
    response = analysis.frequency_response(model)
    np.testing.assert_allclose(response.H1, signal.freqz([0, -0.2], [1, -1.1], response.frequencies)[1])
    for call in analysis.step_responses, analysis.distortion, analysis.kernels, analysis.static_curve:
        with pytest.raises(analysis.NotApplicable, match="does not come to rest"):
            call(model)


@pytest.mark.parametrize("x", [0.0, 0.4, -0.6])
def test_an_unstable_point_of_a_nonlinear_model_by_its_output_and_by_its_input(x):
    model, u, pole = pendulum(), 0.1 * x - 0.5 * x / np.hypot(1, x), 0.9 + 0.5 * (1 + x * x) ** -1.5
    point = analysis.operating_point(model, {"y": x})
    assert point.inputs["u"] == pytest.approx(u) and not point.is_stable
    for about in {"y": x}, u:
        assert analysis.linearised(model, about).to_control().poles() == pytest.approx([pole])


def test_an_integrator_stands_still_at_the_output_that_is_asked_for():
    system = replace(lag(1.0), readout=Weights(np.array([[2.0, -0.5]])), integrators=(Integrator(2, 1e-4),))
    point = analysis.operating_point(unscaled(system), {"y": 0.7})
    assert point.inputs["u"] == pytest.approx(0.25) and point.outputs["y"] == pytest.approx(0.7)
    assert point.is_stable


def test_a_minority_that_integrates_is_left_out():
    model = committee((0.4, lag(1.0)), (0.4, lag(1.2)), (0.2, lag(0.7, integrators=1)))
    linear = analysis.linearised(model, {"y": 0.55})
    assert "u = 0.5 (y = 0.55)" in repr(linear) and "leaves out members" in repr(linear)
    assert analysis.static_curve(linear, levels=[1]).output == pytest.approx([1.1])


def test_a_majority_that_integrates_gives_one_exact_integrator():
    members = (0.2, lag(3.0)), (0.4, lag(1.0, integrators=1)), (0.4, lag(1.2, integrators=1))
    linear = analysis.linearised(committee(*members))
    assert analysis.steady_rate(linear, levels=[1]).rate == pytest.approx([1.1])
    assert np.isclose(linear.to_control().poles(), 1).sum() == 1


def test_an_unstable_committee_has_its_unstable_pole_once():
    model = committee((0.5, lag(1.0, 1.1)), (0.3, lag(1.0, 1.101)), (0.2, lag(1.0)))
    assert analysis.linearised(model).to_control().poles() == pytest.approx([1.1])
