"""The analyses of state-space models and integrators, against closed forms and scipy.signal."""

from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import observed, unscaled
from example_models import EXAMPLES, STATE_SPACES, example, inputs
from scipy import signal

import vkbench as vk
from vkbench import analysis
from vkbench.estimation.estimate import Estimate
from vkbench.estimation.experiment import Experiment, scaled_records
from vkbench.estimation.finishing import finished
from vkbench.estimation.output_error import GROUPS
from vkbench.estimation.refinement import refine
from vkbench.systems.channels import Channel
from vkbench.systems.curves import Limit
from vkbench.systems.state_space import StateSpace
from vkbench.systems.weights import Integrator, Weights

DT, INPUT = 0.02, (Channel(0, None, 0, True),)
# A mode of 30 rad/s with damping 0.05, one of 8 rad/s with damping 0.6, and a lag of 0.5 s.
RESONANT = signal.cont2discrete(
    signal.tf2ss([1e4, 115200], np.polymul(np.polymul([1, 3, 900], [1, 9.6, 64]), [1, 2])), DT
)


def linear(a, b, c, d):
    system = StateSpace.linear(INPUT, [a], np.c_[b, np.zeros(len(b))], np.c_[c, d, 0.0])
    return replace(unscaled(system), dt=DT)


def stage(integrators=1, limit=None, bend=0.0):
    """v(t) = x(t) - 0.5 + bend w(u), x(t+1) = 0.8 x(t) + 0.4 u(t); the output is the integral of v over seconds."""
    system = linear(*np.array([0.8, 0.4, 1.0, 0.0]).reshape(4, 1, 1)).system
    system = replace(
        system,
        readout=Weights(np.array([[1.0, 0.0, -0.5]])),
        integrators=(Integrator(integrators, DT**integrators),),
        limits=(limit,),
    )
    if bend:
        system = replace(
            system, projection=Weights(np.array([[0.0, 1, 0]])), bypass=Weights(np.array([[bend]]))
        )
    return replace(unscaled(system), dt=DT)


def stage_filter(integrators):
    return [0, 0.4 * DT**integrators], np.poly([0.8] + [1] * integrators)


def test_modes_are_those_of_the_continuous_plant():
    found = analysis.modes(linear(*RESONANT[:4]))
    np.testing.assert_allclose(found.frequencies, [2, 8, 30])
    np.testing.assert_allclose(found.damping, [1, 0.6, 0.05])
    np.testing.assert_allclose(found.time_constants, [0.5, 1 / 4.8, 1 / 1.5])
    assert found.to_pandas()["count"].tolist() == [1, 1, 1]
    assert f"{30 / (2 * np.pi):.4g}" in repr(found)


def test_modes_move_with_the_operating_point():
    """x(t+1) = 0.5 x + u + 0.3 x / √(1 + x²), whose slope at x is 0.5 + 0.3 (1 + x²)^-1.5."""
    system = linear(*np.array([0.5, 1.0, 1.0, 0.0]).reshape(4, 1, 1)).system
    model = unscaled(replace(system, projection=Weights(np.eye(1, 3)), feedback=Weights(np.array([[0.3]]))))
    for x in (0.0, 2.0):
        level = 0.5 * x - 0.3 * x / np.hypot(1, x)
        assert analysis.modes(model, level).poles == pytest.approx([0.5 + 0.3 * (1 + x * x) ** -1.5])
        assert analysis.static_curve(model, levels=[level]).output == pytest.approx([x], abs=1e-9)


def test_a_basis_gives_its_pole_once_however_often_it_repeats():
    data = vk.plants.drive()
    for basis, count in (vk.Laguerre(0.8, 12), 12), (vk.Kautz.from_pole(0.8 + 0.4j, 12), 6):
        found = analysis.modes(vk.fit(data, basis, 1))
        assert found.poles == pytest.approx([basis.pole]) and found.counts.tolist() == [count]
    for model in example("static"), vk.fit(data, vk.Laguerre(0.0, 4), 1):
        with pytest.raises(analysis.NotApplicable, match="no modes"):
            analysis.modes(model)


def test_a_linear_state_space_model_against_scipy():
    model = linear(*RESONANT[:4])
    np.testing.assert_allclose(
        analysis.kernels(model, lags=200).h1, signal.dimpulse(RESONANT, n=200)[1][0][:, 0], atol=1e-10
    )
    steps = analysis.step_responses(model, amplitudes=[0.5], samples=200)
    np.testing.assert_allclose(steps.outputs[0], 0.5 * signal.dstep(RESONANT, n=200)[1][0][:, 0], atol=1e-10)
    response, (b, a) = analysis.frequency_response(model), signal.ss2tf(*RESONANT[:4])
    np.testing.assert_allclose(response.H1, signal.freqz(b[0], a, response.frequencies * DT)[1], atol=1e-8)
    np.testing.assert_allclose(analysis.static_curve(model, levels=[-1, 0.3]).output, [-1, 0.3])
    assert analysis.distortion(model).thd.max() < 1e-6
    assert not analysis.kernels(model).h2.any() and not response.H2([1], [2]).any()
    assert analysis.order_shares(model, observed(model)).shares == pytest.approx([1])


@pytest.mark.parametrize("integrators", [1, 2])
@pytest.mark.parametrize("limit", [None, Limit(-0.01, 0.02, saturates=True)])
def test_an_integrator_has_a_steady_rate_and_the_pole_at_one(integrators, limit):
    model, transfer = stage(integrators, limit), stage_filter(integrators)
    with pytest.raises(analysis.NotApplicable, match="no static curve: y integrates.*steady_rate"):
        analysis.static_curve(model)
    curve = analysis.steady_rate(model)
    np.testing.assert_allclose(curve.rate, 2 * curve.levels - 0.5, atol=1e-8)
    assert curve.balance == pytest.approx([0.25]) and not curve.has_hysteresis
    assert ("end stop" in repr(curve)) == bool(limit)
    response = analysis.frequency_response(model)
    np.testing.assert_allclose(response.H1, signal.freqz(*transfer, response.frequencies * DT)[1], rtol=1e-8)
    with pytest.raises(ValueError, match="frequency 0 is infinite"):
        analysis.frequency_response(model, frequencies=[0, 1])
    found = analysis.modes(model)
    assert found.poles.tolist() == [1, 0.8] and found.counts.tolist() == [integrators, 1]
    assert found.frequencies[0] == 0 and "integrator" in repr(found)
    h1 = analysis.kernels(analysis.linearised(model), lags=50)
    np.testing.assert_allclose(h1.h1, signal.lfilter(*transfer, np.eye(50)[0]), atol=1e-12)
    assert "does not die away" in repr(h1)
    assert analysis.steady_rate(linear := analysis.linearised(model), levels=[0.5]).rate == pytest.approx([1])
    z = np.exp(0.3j)
    assert linear.to_control()(z) == pytest.approx(signal.freqz(*transfer, [0.3])[1][0])


@pytest.mark.parametrize("integrators", [1, 2])
def test_an_integrator_s_steps_ramp(integrators):
    steps = analysis.step_responses(stage(integrators), about=0.25, amplitudes=[-0.5, 0.2])
    unit = signal.lfilter(*stage_filter(integrators), np.ones(steps.outputs.shape[1]))
    np.testing.assert_allclose(steps.outputs - steps.point.output, np.outer([-0.5, 0.2], unit), atol=1e-9)
    assert "ramp" in repr(steps) and "settl" not in repr(steps)
    # The rate's gain is 2, and 0.8 ** 18 is the first power below 2%.
    assert repr(steps).splitlines()[-1].split() == ["+0.2", "+0.4", "2", "0.36", "s"]


def test_steps_run_into_the_end_stops():
    steps = analysis.step_responses(stage(1, Limit(-0.1, 0.2, True)), about=0.25, amplitudes=[-0.5, 0.5])
    assert steps.outputs[:, -1] == pytest.approx([-0.1, 0.2]) and steps.outputs[:, 0] == pytest.approx([0, 0])


@pytest.mark.parametrize("limit", [None, Limit(-0.01, 0.02, saturates=True)])
def test_an_integrator_s_drift_is_no_distortion(limit):
    assert analysis.distortion(stage(2, limit)).thd.max() < 1e-6
    result = analysis.distortion(
        stage(1, limit, bend=1.0), amplitudes=[2.0], frequencies=[2 * np.pi / (50 * DT)]
    )
    sine, omega = 2 * np.sin(2 * np.pi * np.arange(1000) / 50), 2 * np.pi * np.array([1, 3]) / 50
    v = signal.lfilter([0, 0.4], [1, -0.8], sine) + sine / np.hypot(1, sine)
    lines = np.fft.fft(v[-50:])[[1, 3]] / 25 * signal.freqz([DT], [1, -1], omega)[1]
    np.testing.assert_allclose(result.harmonics[0, 0, [1, 3]], np.abs(lines), rtol=1e-6)
    assert result.harmonics[0, 0, 0] == pytest.approx(-0.5)


def test_only_an_integrator_has_a_steady_rate():
    with pytest.raises(analysis.NotApplicable, match="does not integrate"):
        analysis.steady_rate(example("modal"))


@pytest.mark.parametrize(("name", "cause"), [("units", "saturating units"), ("end stop", "limited")])
def test_a_nonlinear_state_space_model_says_why_it_has_no_kernels(name, cause):
    with pytest.raises(analysis.NotApplicable, match=f"no finite Volterra kernels.*{cause}"):
        analysis.kernels(example(name))


@pytest.mark.parametrize("name", ["modal", "units", "double integrator", "two outputs"])
def test_small_signals_follow_the_linearised_state_space(name):
    model, d = example(name), 1e-4 * inputs(example(name), 50)
    levels = model.input_range.mean(axis=0)
    up, down = (model.simulate(np.vstack([[levels] * 300, levels + sign * d]))[300:] for sign in (1, -1))
    np.testing.assert_allclose(analysis.linearised(model, levels).simulate(d), (up - down) / 2, atol=1e-9)


@pytest.mark.parametrize("name", ["units", "double integrator"])
def test_a_right_state_space_model_rarely_fails_the_residual_tests(name):
    model = example(name)
    results = [
        analysis.residual_tests(model, observed(model, 400, seed), held_out=False) for seed in range(40)
    ]
    assert sum(not result.passed for result in results) <= 4
    data = observed(model, 400)
    wrong = data.with_records([(data.u, data.y + 0.02 * np.roll(data.u[:, 0], 6))])
    assert not analysis.residual_tests(model, wrong, held_out=False).passed


def test_an_integrator_is_not_called_oversampled():
    data = observed(example("double integrator"), 3000)
    assert [check.topic for check in analysis.check_experiment(data).warnings] == ["sampling"]
    assert analysis.check_experiment(data, example("double integrator")).passed


def refitted(truth, train):
    """The model of the right structure that fits `train` best, found from the truth."""
    experiment = Experiment.bare(scaled_records(train, truth.scaling), truth.rest)
    estimate = refine(Estimate.guessed(truth.system, experiment), GROUPS, [10, 20], 1e-8)
    return replace(truth, parts=(finished(estimate, None, GROUPS),))


@pytest.mark.parametrize("name", ["modal", "units", "double integrator", "two outputs"])
def test_the_bands_of_a_state_space_model_cover_the_truth(name):
    truth, covered = example(name), {"started": [], "h1": []}
    for seed in range(12):
        train, test = observed(truth, 600, seed), observed(truth, 150, seed + 100)
        bands = analysis.uncertainty(refitted(truth, train), train, 0.8)
        own = truth.outputs[truth.output_names[0]]
        for key, band, right in (
            ("started", bands.simulation(test, warmup=20), own.simulate(test.u)),
            ("h1", bands.h1(lags=15), analysis.kernels(analysis.linearised(own), lags=15).h1),
        ):
            known = ~np.isnan(band.deviation)
            covered[key].append((np.abs(band.value - right) <= band.half_width)[known].mean())
    for shares in covered.values():
        assert 0.65 < np.mean(shares) < 0.95, covered


@pytest.mark.parametrize("name", ["modal", "units", "two outputs"])
def test_a_warmup_too_short_for_the_state_leaves_a_band_no_wider_than_the_output(name):
    truth = example(name)
    for seed in range(3):
        train, test = observed(truth, 600, seed), observed(truth, 100, seed + 100)
        band = analysis.uncertainty(refitted(truth, train), train).simulation(test, warmup=2)
        assert np.nanmax(band.deviation) < band.measured.std()


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_overview_of_every_example_says_and_draws_something_finite(name):
    model = example(name)
    found = analysis.overview(model, observed(model), observed(model, seed=1))
    kinds = {key.split(" of ")[0].split(" for ")[0] for key in found.results}
    steady = "steady rate" if STATE_SPACES.get(name, {}).get("integrators") else "static curve"
    assert {
        "residuals",
        "simulation band",
        "h1 band",
        "frequency response",
        "step responses",
        steady,
    } <= kinds
    assert ("modes" in kinds) == (name != "static")
    assert not {"nan", "inf"} & set(repr(found).split())
    if name in STATE_SPACES:
        assert all(figure.data for figure in found.plot().values())
