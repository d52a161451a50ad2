"""Simulated loops whose plant is known."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.estimation.experiment import Experiment
from vkbench.estimation.feedback import Sign, feedback_in
from vkbench.estimation.polynomials import filtered, is_stable, mirrored
from vkbench.estimation.prediction_error import Orders, PredictionError


def logged(pole, size, seed=0, samples=1200, controller=lambda error, u: 2.5 * error, curve=lambda u: u):
    """The plant 0.2 / (z - pole) behind `curve`, under control and a disturbance; and the set point."""
    rng = np.random.default_rng(seed)
    reference = size * rng.uniform(-1, 1, samples // 15).repeat(15)
    y = lfilter([0.04], [1, -0.9], rng.standard_normal(samples)) + 0.005 * rng.standard_normal(samples)
    u, x = np.zeros(samples), 0.0
    for t in range(samples):
        y[t] += x
        u[t] = controller(reference[t] - y[t], u[t - 1])
        x = pole * x + 0.2 * curve(u[t])
    return vk.Data(u, y), reference


def gain(model):
    return vk.analysis.linearised(model).to_control().dcgain()


@cache
def unstable():
    return vk.identify(logged(1.08, 0.5)[0])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("controller", ["P", "PI"])
def test_the_gain_is_the_plants_where_a_free_run_fit_is_biased(seed, controller):
    loop = vk.plants.closed_loop(seed, controller=controller, reference=1.0, samples=3000)
    model = vk.identify(loop.data, structure="linear")
    assert gain(model) == pytest.approx(loop.numerator.sum() / loop.denominator.sum(), rel=0.25)
    assert "closed loop" in model.summary()["notes"][0] and model.summary()["closed_loop"]
    assert not any(channel.feedthrough for channel in model.system.channels)


def test_the_default_search_returns_no_imitation_of_the_controller():
    data = logged(0.8, 0.1)[0]
    model = vk.identify(data)
    assert gain(model) == pytest.approx(1, rel=0.25)
    assert model.validate(data).rmse == pytest.approx(model.summary()["held_out_rmse"], rel=1e-3)
    assert gain(vk.identify(data, structure="linear", closed_loop=False)) < 0.5


def test_a_curve_is_found_as_well_as_in_open_loop():
    def curve(u):
        return u + 0.5 * np.tanh(u) ** 2

    closed, levels = logged(0.8, 1.0, curve=curve)[0], np.array([-1.0, 0.0, 1.0])
    disturbance = lfilter([0.04], [1, -0.9], np.random.default_rng(0).standard_normal(len(closed)))
    opened = vk.Data(closed.u, lfilter([0, 0.2], [1, -0.8], curve(closed.u)) + disturbance)
    models = [vk.identify(data, structure=["linear", "hammerstein"]) for data in (closed, opened)]
    errors = [np.abs(model.simulate(levels.repeat(60))[59::60] - curve(levels)).max() for model in models]
    assert models[0].structure == "Hammerstein" and models[0].summary()["closed_loop"]
    assert errors[0] < errors[1]


@pytest.mark.parametrize("controller", ["P", "PI"])
@pytest.mark.parametrize("plant", ["stable", "unstable"])
def test_a_loop_with_a_constant_set_point_is_refused(plant, controller):
    data = vk.plants.closed_loop(3, plant=plant, controller=controller, reference=0).data
    for own in (data, vk.Data(data.u.round(4) + 40, data.y.round(4) + 300)):
        with pytest.raises(ValueError, match="cannot tell the plant from its controller.*step the set point"):
            vk.identify(own)


def random_load(seed):
    return 4 * lfilter([0, 0.1], [1, -0.9], np.random.default_rng(seed).standard_normal(800))


@pytest.mark.parametrize("true", [2.0, -2.0])
@pytest.mark.parametrize("seed", range(3))
def test_a_plain_gain_under_slow_noise_is_open_loop_with_a_doubt(seed, true):
    u = random_load(seed)
    y = true * u + lfilter([0, 0.02], [1, -0.98], np.random.default_rng(seed + 10).standard_normal(800))
    model = vk.identify(vk.Data(u, y), degree=1)
    assert not model.findings.closed_loop and gain(model) == pytest.approx(true, rel=0.05)
    assert "may have been closed" in str(model) and model.expected_error(u).min() > 0.3 * y.std()
    assert vk.identify(vk.Data(u, y), degree=1, closed_loop=False).expected_error(u).max() < 0.2 * y.std()


def test_an_exact_relation_is_refused_with_both_causes_unless_it_is_a_plain_gain():
    u = random_load(0)
    assert gain(vk.identify(vk.Data(u, 2 * u), degree=1)) == pytest.approx(2)
    with pytest.raises(
        ValueError, match="two possible causes.*constant set point.*without noise.*closed_loop=False"
    ):
        vk.identify(vk.Data(u, -2 * u))


@pytest.mark.parametrize("hold", [23, 37, 40])
def test_decimation_does_not_close_a_loop(hold):
    rng = np.random.default_rng(hold)
    u = rng.uniform(-1, 1, 100).repeat(hold)[:2000]
    y = lfilter([0, 0.03], [1, -0.97], u) + 0.003 * rng.standard_normal(2000)
    model = vk.identify(vk.Data(u, y, 1.0).decimate(5), degree=1)
    assert not model.findings.closed_loop and gain(model) == pytest.approx(1, rel=0.02)


def test_a_curve_that_an_unstable_model_misses_is_mentioned():
    bent = vk.identify(logged(1.08, 0.5, curve=lambda u: u + 0.2 * np.tanh(u) ** 2)[0])
    assert bent.is_unstable and "nonlinear" in str(bent) and "nonlinear" not in str(unstable())


@pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")
def test_the_expected_error_covers_an_integrator_that_may_be_a_lag():
    model = vk.identify(logged(1.0, 0.5)[0], structure="linear")
    step = np.full(2000, 0.5)
    as_lag = lfilter([0, 0.2], [1, -0.99], step)
    assert 1 / 3 < model.expected_error(step)[-1] / abs(model.simulate(step) - as_lag)[-1] < 3


def test_an_unstable_plant_gets_its_pole_and_is_judged_by_prediction():
    model, test = unstable(), logged(1.08, 0.5, seed=1)[0]
    assert max(vk.analysis.linearised(model).to_control().poles().real) == pytest.approx(1.08, abs=0.01)
    score = model.score(test)
    # The innovations of an unstable plant's best predictor are larger by the size of its pole.
    assert score.steps == 1 and score.rmse == pytest.approx(1.08 * 0.0405, rel=0.06)
    assert model.validate(logged(1.08, 0.5)[0]).rmse == model.summary()["held_out_rmse"]
    assert "One-step error" in repr(model)


def test_the_free_run_of_an_unstable_model_says_why_it_diverges():
    with pytest.warns(vk.ExtrapolationWarning, match="diverges, since the model is unstable"):
        y = unstable().simulate(np.full(20_000, 0.1))
    assert y[30] == pytest.approx(0.02 * (1.08**30 - 1) / 0.08, rel=0.25) and np.isfinite(y).all()
    assert np.all(np.diff(unstable().expected_error(np.zeros(50))) > 0)


def test_an_unstable_model_predicts_several_steps_as_its_stream_does(tmp_path):
    unstable().save(tmp_path / "model.json")
    model, test = vk.load_model(tmp_path / "model.json"), logged(1.08, 0.5, seed=1, samples=150)[0]
    stream = model.stream()
    stream(test.u[:100], test.y[:100])
    assert stream.forecast(test.u[100:107])[-1] == pytest.approx(model.predict(test, 7)[106], abs=1e-9)
    with pytest.raises(ValueError, match="unstable.*Predict at most"):
        model.predict(test, 5000)


def test_an_integrating_plant_gets_an_exact_integrator():
    model = vk.identify(logged(1.0, 0.5)[0], structure="linear")
    assert "integrator" in model.summary()["description"]
    assert np.diff(model.simulate(np.full(40, 0.2)))[-1] == pytest.approx(0.04, rel=0.1)


@pytest.mark.parametrize("named", [True, False])
def test_the_set_point_is_no_input_of_the_model(named):
    data, reference = logged(0.8, 0.3)
    both = vk.Data(np.column_stack([reference, data.u]), data.y, input_names=["set point", "valve"])
    model = vk.identify(both, structure="linear", reference="set point" if named else None)
    assert model.input_names == ("valve",) and gain(model) == pytest.approx(1, rel=0.15)
    assert "set point served as the reference" in model.summary()["notes"][0]
    assert model.score(both, steps=1).rmse < 0.045


def test_an_on_off_loop_is_fitted_rightly_when_the_user_says_so():
    data = logged(0.8, 0.5, controller=lambda error, u: np.sign(error) if abs(error) > 0.1 else u)[0]
    assert gain(vk.identify(data, structure="linear", closed_loop=True)) == pytest.approx(1, rel=0.1)


def test_each_output_of_a_loop_may_be_stable_or_not():
    data = logged(1.08, 0.5)[0]
    second = lfilter([0, 0.5], [1, -0.5], data.u) + 0.01 * np.random.default_rng(5).standard_normal(len(data))
    model = vk.identify(both := vk.Data(data.u, np.column_stack([second, data.y])), structure="linear")
    assert [own.is_unstable for own in model.outputs.values()] == [False, True]
    assert [own.rmse < 0.05 for own in model.score(both).outputs.values()] == [True, True]


def test_a_fit_and_the_checks_name_the_loop():
    data = logged(0.8, 0.3)[0]
    assert "closed loop" in vk.fit(data, vk.Laguerre(0.8, 2), degree=1).summary()["notes"][0]
    assert [check.topic for check in vk.analysis.check_experiment(data).warnings] == ["feedback"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"feedthrough": True}, "direct term would model the controller"),
        ({"structure": "wiener"}, "only a linear model"),
        ({"reference": "u"}, "names every input"),
        ({"reference": np.zeros(3)}, "must name one of the data's inputs"),
        ({"reference": "u", "closed_loop": False}, "Only a closed loop"),
        ({"closed_loop": "yes"}, "True or False"),
    ],
)
def test_choices_that_do_not_suit_a_loop_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.identify(logged(1.08, 0.5)[0], **options)


@pytest.mark.parametrize("kind", vk.plants.KINDS)
def test_an_open_loop_shows_no_feedback(kind):
    for seed, excitation in enumerate(vk.plants.EXCITATIONS):
        data = vk.plants.random_plant(kind, seed, samples=900, excitation=excitation).train
        drifting = vk.Data(data.u, data.y + np.linspace(0, 3 * data.y.std(), 900))
        assert not feedback_in(data) and not feedback_in(drifting)


@pytest.mark.parametrize(("set_point", "sign"), [("steps", Sign.LAW), ("smooth", Sign.FORESEEN)])
def test_feedback_shows_despite_gaps_and_in_any_units(set_point, sign):
    data = vk.plants.closed_loop(2, reference=1.0, set_point=set_point).data
    y = np.where(np.arange(len(data)) % 97 == 5, np.nan, data.y)
    assert [own.sign for own in feedback_in(vk.Data(1e100 * (data.u + 1), 1e-100 * y))] == [sign]


@pytest.mark.parametrize("f", [[-0.7, 0.1], [-1.6, 0.5]], ids=["stable", "unstable"])
@pytest.mark.parametrize("at_output", [True, False])
def test_the_gradient_agrees_with_finite_differences(f, at_output):
    problem = PredictionError(Experiment.of(logged(0.8, 0.5, samples=300)[0]), 1, 8)
    orders, x = Orders(2, 2, (1,), 1, 2, at_output), np.array([*f, 0.3, 0.1, 0.05, 0.4, -0.5, 0.1])
    equations = [problem.equations(orders, problem.signals[0])]
    costs = [
        [problem._evaluate(orders, equations, x + h * unit).cost for h in (1e-6, -1e-6)] for unit in np.eye(8)
    ]
    gradient = problem._evaluate(orders, equations, x).normal_equations()[1]
    np.testing.assert_allclose(2 * gradient, -np.diff(costs)[:, 0] / 2e-6, rtol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_polynomials_as_filters(seed):
    rng = np.random.default_rng(seed)
    a, b, signals = (
        np.append(1, 0.6 * rng.standard_normal(4)),
        rng.standard_normal(3),
        rng.standard_normal((40, 3)),
    )
    np.testing.assert_allclose(filtered(b, a, signals), lfilter(b, a, signals, axis=0), rtol=1e-9)
    assert is_stable(a) == (np.abs(np.roots(a)).max() < 1) and is_stable(mirrored(a))
    ratio = np.abs(np.fft.rfft(a, 32) / np.fft.rfft(mirrored(a), 32))
    np.testing.assert_allclose(ratio, ratio[0])


def test_a_list_of_runs_is_one_data_set():
    u, y = np.random.default_rng(0).standard_normal((2, 300, 2))
    y = lfilter([0, 1], [1, -0.5], u @ [1, -2]) + 0.01 * y[:, 0]
    first = vk.Data(u[:200], y[:200], 0.1, input_names=["a", "b"])
    second = vk.Data(u[200:, ::-1], y[200:], 0.1, input_names=["b", "a"])
    model = vk.identify([first, second], structure="linear")
    assert model.summary()["samples"] == 300 and model.score(second).rmse < 0.015
    with pytest.raises(ValueError, match="different sampling periods"):
        vk.identify([first, vk.Data(u, y, 0.2)])
    with pytest.raises(ValueError, match="same signals, but run 2"):
        vk.identify([first, vk.Data(u, y, input_names=["a", "c"])])


def test_a_right_model_stands_though_the_mean_beats_its_free_run():
    loop = vk.plants.closed_loop(0, reference=1)
    summary = (model := vk.identify(loop.data.split(0.8)[0], structure="linear")).summary()
    assert summary["held_out_rmse"] > summary["mean_held_out_rmse"] and "do not rely" not in str(
        summary["notes"]
    )
    # The gain is 1.59, and a prediction-error fit of the true structure to this log gives 1.86.
    assert gain(model) == pytest.approx(1.86, rel=0.15)


def test_a_controller_that_acts_a_sample_late_is_found_too():
    loop = vk.plants.closed_loop(2001, controller="P", reference=1.0, set_point="smooth", samples=4000)
    late = vk.Data(loop.data.u[:-1], loop.data.y[1:])
    assert loop.numerator[1] == 0 and [own.sign for own in feedback_in(late)] == [Sign.FORESEEN]
    true = loop.numerator.sum() / loop.denominator.sum()
    assert gain(vk.identify(late, structure="linear")) == pytest.approx(true, rel=0.25)
