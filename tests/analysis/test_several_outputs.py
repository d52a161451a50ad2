"""Every analysis of one output of several equals that of the output's own model."""

from functools import cache

import control
import numpy as np
import pytest
from analysis_cases import observed
from example_models import example
from scipy import signal

import vkbench as vk
from vkbench import analysis

NAMES, BASIS = ["level", "flow"], vk.Laguerre(0.6, 1)
GAINS = np.array([[2.0, -1.0], [300.0, 50.0]])  # a row for each output


@cache
def tank(seed=0):
    """x = 0.4 / (z - 0.6) u; level = 2 x1 - x2 + 0.5 x1², and flow = 300 x1 + 50 x2."""
    rng = np.random.default_rng(seed)
    x = signal.lfilter([0, 0.4], [1, -0.6], u := rng.uniform(-1, 1, (1500, 2)), axis=0)
    y = x @ GAINS.T + np.outer(x[:, 0] ** 2, [0.5, 0]) + [1e-3, 0.1] * rng.standard_normal((1500, 2))
    return vk.Data(u, y, 0.5, output_names=NAMES, simulated=True)


@cache
def model():
    return vk.fit(tank(), BASIS)


@pytest.mark.parametrize(("output", "row"), [(None, 0), ("level", 0), ("flow", 1), (1, 1)])
def test_each_analysis_is_of_the_chosen_output_and_names_it(output, row):
    gain, chosen = GAINS[row, 1], {"output": output}
    results = [
        curve := analysis.static_curve(model(), "u2", levels=[-0.5, 0.5], **chosen),
        steps := analysis.step_responses(model(), "u2", amplitudes=[0.5], samples=50, **chosen),
        kernels := analysis.kernels(model(), "u2", **chosen),
        response := analysis.frequency_response(model(), "u2", frequencies=[0, 1], **chosen),
        sweep := analysis.distortion(model(), "u2", amplitudes=[0.5], frequencies=[0.01], **chosen),
        shares := analysis.order_shares(model(), tank(), **chosen),
        tests := analysis.residual_tests(model(), tank(1), **chosen),
        band := analysis.uncertainty(model(), tank(), **chosen).simulation(tank(1), 10),
        analysis.modes(model(), **chosen),
    ]
    gains = [np.diff(curve.output)[0], 2 * steps.outputs[0, -1], kernels.h1.sum(), response.H1[0].real]
    np.testing.assert_allclose([*gains, 2 * np.sign(gain) * sweep.harmonics[0, 0, 1]], gain, rtol=0.01)
    assert (shares.shares[1] > 1e-3) == (row == 0)
    assert np.nanstd(tests.residual) == pytest.approx([1e-3, 0.1][row], rel=0.1)
    np.testing.assert_array_equal(band.measured, tank(1).y[:, row])
    for result in results:
        for title in repr(result).splitlines()[0], result.plot().layout.title.text:
            assert NAMES[row] in title and NAMES[1 - row] not in title


def test_the_linearised_model_has_every_output():
    linear, z = analysis.linearised(model(), [0.5, 0.0]), np.exp(0.3j)
    system, expected = linear.to_control(), GAINS + [[0.5, 0], [0, 0]]
    assert isinstance(system, control.StateSpace) and system.output_labels == NAMES
    np.testing.assert_allclose(system(z), expected * 0.4 / (z - 0.6), rtol=0.01)
    assert analysis.linearised(model(), output="flow").output_names == ("flow",)


def test_a_linearised_model_of_several_outputs_saves_and_starts(tmp_path):
    linear = analysis.linearised(example("two outputs"))
    linear.save(tmp_path / "linear.json")
    u = 0.1 * np.random.default_rng(0).standard_normal((60, 2))
    y = linear.simulate(u)
    np.testing.assert_array_equal(vk.load_model(tmp_path / "linear.json").simulate(u), y)
    assert linear.simulate(u[20:], y[20:40]).shape == (40, 2)


def test_the_overview_and_the_experiment_check_cover_every_output():
    found = analysis.overview(model(), tank(), tank(1))
    for name in NAMES:
        assert {f"residuals for {name}", f"modes for {name}", f"static curve of u2 for {name}"} <= set(
            found.results
        )
        assert name in repr(found[f"step responses of u1 for {name}"]).splitlines()[0]
    for check in found["experiment"], analysis.check_experiment(tank()):
        assert [own.signal for own in check.checks if own.topic == "sampling"] == NAMES
        assert {f"output {name}" for name in NAMES} <= {trace.name for trace in check.plot().data}
    assert "level" not in repr(analysis.overview(model(), tank(), output="flow")["residuals"])
    assert set(analysis.check_experiment(tank(), model(), output=1).spectra) == {"u1", "u2", "flow"}


def test_the_residual_is_that_of_the_score_when_outputs_share_states():
    joint = example("two outputs")
    data = observed(joint)
    residual = analysis.residual_tests(joint, data, output="y2", warmup=8).residual
    assert np.sqrt(np.nanmean(residual**2)) == pytest.approx(
        joint.score(data, 8).outputs["y2"].rmse, rel=1e-12
    )


def test_data_may_hold_the_outputs_in_any_order_or_only_the_chosen_one():
    expected = analysis.residual_tests(model(), tank(1), output="flow").residual
    for data in tank(1).with_outputs(["flow", "level"]), tank(1).with_outputs("flow"):
        np.testing.assert_allclose(analysis.residual_tests(model(), data, output="flow").residual, expected)
    with pytest.raises(ValueError, match="of the output 'level', but the data has"):
        analysis.residual_tests(model(), tank(1).with_outputs("flow"))


@pytest.mark.parametrize(
    ("output", "message"), [("flwo", "Did you mean 'flow'"), (2, "limit of 1"), (0.5, "whole")]
)
def test_a_wrong_output_is_named(output, message):
    with pytest.raises(ValueError, match=message):
        analysis.step_responses(model(), output=output)


def test_the_band_lies_about_the_run_of_the_score_when_outputs_share_states():
    joint = example("two outputs")
    train, test = observed(joint), observed(joint, 3000, seed=1)
    band = analysis.uncertainty(joint, train, output="y2").simulation(test, warmup=8)
    np.testing.assert_allclose(band.value, joint.simulate_records(test, 8)[0][:, 1])
    assert "too wide" in repr(analysis.uncertainty(joint, train.with_outputs("y2"), output="y2"))
