"""The analyses against closed forms for y = 5 + 2x + 0.7x² - 0.3x³, x = G u, with a known filter G."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from analysis_cases import unscaled
from example_models import STRUCTURES, example, inputs, unclipped
from scipy import signal

import vkbench as vk
from vkbench import analysis
from vkbench.systems.channels import FEEDBACK, STATIC_MAP, Channel
from vkbench.systems.curves import Limit
from vkbench.systems.monomials import Monomials, all_monomials
from vkbench.systems.series import Series

DT, CURVE = 0.1, np.polynomial.Polynomial([5, 2, 0.7, -0.3])
G = ([0, 0, 0.1, 0.3, 0.2], np.poly([0.6 + 0.4j, 0.6 - 0.4j]).real)  # a delay of two, then feedthrough
GAIN, LAGS = sum(G[0]) / sum(G[1]), 40
g = signal.lfilter(*G, np.arange(LAGS) == 0)
WITH_KERNELS = [name for name in STRUCTURES if name not in ("spline", "narx", "everything")]


def gain(omega):
    return signal.freqz(*G, np.atleast_1d(omega))[1]


@cache
def wiener():
    u = np.random.default_rng(0).uniform(-2, 3, 600)
    data = vk.Data(u, CURVE(signal.lfilter(*G, u)), DT, simulated=True)
    model = vk.fit(data, vk.Kautz.from_pole(0.6 + 0.4j, 2), 3, delay=2, feedthrough=True)
    return unclipped(model)


def loop(*coefficients):
    """y(t) = a u(t) + b y(t-1) + c y(t-1)³."""
    channels = (Channel(0, None, 0, True), Channel(FEEDBACK, vk.Laguerre(0.0, 1)))
    system = Series.of(channels, Monomials([(0,), (1,), (1, 1, 1)], 2), np.array(coefficients))
    return unscaled(replace(system, limit=Limit(-9.0, 9.0)))


@pytest.mark.parametrize("about", [0.0, 0.8])
def test_wiener_kernels(about):
    k, (c0, c1, c2, c3) = analysis.kernels(wiener(), about=about, lags=LAGS), _taylor(about)
    assert k.h0 == pytest.approx(c0, abs=1e-4)
    np.testing.assert_allclose(k.h1, c1 * g, atol=1e-4)
    np.testing.assert_allclose(k.h2, c2 * np.outer(g, g), atol=1e-4)
    np.testing.assert_allclose(k.h3(5), c3 * np.outer(g, g) * g[5], atol=1e-4)
    np.testing.assert_allclose(k.h3_diagonal, c3 * g**3, atol=1e-4)


def _taylor(about):
    return CURVE(np.polynomial.Polynomial([GAIN * about, 1])).coef


def test_wiener_frequency_responses():
    response, omega = analysis.frequency_response(wiener(), about=0.8), np.array([-2.0, 0.3, 1.1])
    _, c1, c2, _ = _taylor(0.8)
    np.testing.assert_allclose(response.H1, c1 * gain(response.frequencies * DT), atol=1e-3)
    np.testing.assert_allclose(
        response.H2(omega / DT, omega / DT), c2 * np.outer(gain(omega), gain(omega)), atol=1e-3
    )


def test_wiener_static_curve_and_steps():
    curve, steps = analysis.static_curve(wiener()), analysis.step_responses(wiener(), about=0)
    np.testing.assert_allclose(curve.output, CURVE(GAIN * curve.levels), atol=2e-3)
    unit = signal.lfilter(*G, np.ones(steps.outputs.shape[1]))
    np.testing.assert_allclose(steps.outputs, CURVE(np.outer(steps.amplitudes, unit)), atol=2e-3)
    assert unit[-1] == pytest.approx(GAIN, rel=0.01)
    assert not curve.has_hysteresis


@pytest.mark.parametrize("frequencies", [None, [0.01, 2.5, 9.0]])
def test_wiener_distortion(frequencies):
    result = analysis.distortion(wiener(), about=0, frequencies=frequencies)
    a = np.outer(result.amplitudes, np.abs(gain(result.frequencies * DT)))
    expected = np.abs([5 + 0.7 * a**2 / 2, 2 * a - 0.3 * 3 * a**3 / 4, 0.7 * a**2 / 2, 0.3 * a**3 / 4])
    np.testing.assert_allclose(result.harmonics[..., :4], expected.transpose(1, 2, 0), atol=1e-3)
    np.testing.assert_allclose(result.thd, np.hypot(*expected[2:]) / expected[1], rtol=5e-3)
    np.testing.assert_allclose(result.frequencies, frequencies or result.frequencies, rtol=1e-3)


def test_wiener_order_shares():
    u = np.random.default_rng(1).standard_normal(500)
    result, x = analysis.order_shares(wiener(), vk.Data(u, 0 * u, DT), about=0), signal.lfilter(*G, u)
    parts = np.array([2 * x, 0.7 * x**2, -0.3 * x**3])
    np.testing.assert_allclose(result.outputs, parts, atol=1e-3)
    np.testing.assert_allclose(result.shares, np.cov(parts).sum(axis=0) / np.cov(parts).sum(), atol=1e-3)


@pytest.mark.parametrize("name", WITH_KERNELS)
def test_the_kernels_reproduce_the_simulation(name):
    model = example(name)
    last, rng = model.system.inputs[-1].source, np.random.default_rng(0)
    k, d = analysis.kernels(model, last, about=0 * model.rest, lags=12), 2e-3 * rng.standard_normal(12)
    u = np.zeros((12, len(model.input_names)))
    u[::-1, last] = d
    third = sum(d @ k.h3(lag) @ d * d[lag] for lag in range(12))
    assert k.h0 + k.h1 @ d + d @ k.h2 @ d + third == pytest.approx(model.simulate(u)[-1], abs=1e-11)


def test_the_cross_kernel_of_two_inputs():
    model, (a, b) = example("two inputs"), np.random.default_rng(0).uniform(-1, 1, (2, 10))

    def output(first, third):
        return model.simulate(np.column_stack([first * a, 0 * a, third * b])[::-1])[-1]

    mixed = output(1, 1) - output(1, 0) - output(0, 1) + output(0, 0)
    assert a @ analysis.kernels(model, "u1", lags=10).cross("u3") @ b == pytest.approx(mixed, abs=1e-12)


@pytest.mark.parametrize("name", ["wiener-hammerstein", "hammerstein", "two inputs"])
def test_h2_transforms_to_its_frequency_response(name):
    model, omega = example(name), np.array([-0.7, 0.2, 2.0])
    waves = np.exp(-1j * np.outer(omega, np.arange(100)))
    expected = waves @ analysis.kernels(model, lags=100).h2 @ waves.T
    np.testing.assert_allclose(
        analysis.frequency_response(model).H2(omega / 0.05, omega / 0.05), expected, atol=1e-9
    )


@pytest.mark.parametrize("name", STRUCTURES)
def test_small_signals_follow_the_linearised_model(name):
    model = example(name)
    levels = model.input_range.mean(axis=0)
    linear, d = analysis.linearised(model, levels), 1e-6 * inputs(model, 50)
    rest = np.tile(levels, (500, 1))
    up, down = (model.simulate(np.vstack([rest, levels + sign * d]))[500:] for sign in (1, -1))
    np.testing.assert_allclose(linear.simulate(d), (up - down) / 2, atol=1e-12)
    response = analysis.frequency_response(model, about=levels, frequencies=[0.0, 3.0, 40.0])
    h1 = analysis.kernels(linear, lags=300).h1
    np.testing.assert_allclose(response.H1, signal.freqz(h1, 1, response.frequencies * 0.05)[1], atol=1e-9)
    assert type(linear.to_control()).__name__ == "StateSpace"


@pytest.mark.parametrize(
    ("name", "cause"), [("narx", "fed back"), ("spline", "spline"), ("everything", "saturates")]
)
def test_a_model_without_kernels_says_so_and_still_responds(name, cause):
    model = example(name)
    with pytest.raises(analysis.NotApplicable, match=f"no finite Volterra kernels.*{cause}"):
        analysis.kernels(model)
    held = np.zeros((600, len(model.input_names)))
    held[:, 0] = 1.5
    final = model.simulate(held)[-1]
    assert analysis.static_curve(model, about=0 * model.rest, levels=[1.5]).output == pytest.approx([final])
    assert analysis.step_responses(model, about=0 * model.rest, amplitudes=1.5, samples=600).outputs[
        0, -1
    ] == pytest.approx(final)
    assert np.isfinite(analysis.distortion(model).thd).all()


def test_a_bistable_loop_shows_hysteresis():
    curve = analysis.static_curve(loop(0.1, 1.2, -0.2))
    assert curve.has_hysteresis and "hysteresis" in repr(curve)
    assert (curve.output[20], curve.falling[20]) == pytest.approx((-1, 1))


def test_a_loop_that_never_rests_says_so():
    with pytest.raises(analysis.NotApplicable, match="does not come to rest"):
        analysis.step_responses(loop(0.1, -1.2, 0.2), about=0.1)
    with pytest.raises(analysis.NotApplicable, match="no static curve"):
        analysis.static_curve(loop(1.0, 1.1, 0.0), levels=[-1, 1])


def test_the_static_curve_is_exact_behind_a_very_slow_filter():
    channels = (Channel(0, None, 0, True), Channel(STATIC_MAP, vk.Laguerre(0.99999, 1)))
    weights = np.array([np.sqrt(0.00001 / 1.99999), 0.0])
    curve = analysis.static_curve(
        unscaled(Series.of(channels, all_monomials(1, 2), np.array([0, 0, 1.0])).with_readout(weights))
    )
    np.testing.assert_allclose(curve.output, curve.levels**2, atol=1e-9)


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (analysis.kernels, {"input": "v"}, "Unknown input"),
        (analysis.kernels, {"lags": 10**9}, "limit"),
        (analysis.kernels, {"about": [1, 2]}, "one level"),
        (analysis.static_curve, {"levels": [np.nan]}, "finite"),
        (analysis.step_responses, {"amplitudes": [0]}, "none zero"),
        (analysis.distortion, {"frequencies": [40]}, "Nyquist"),
        (analysis.distortion, {"frequencies": [0]}, "must lie between"),
    ],
)
def test_bad_options_name_their_cause(call, options, message):
    with pytest.raises(ValueError, match=message):
        call(wiener(), **options)
