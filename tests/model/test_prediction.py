import pickle
from functools import cache

import numpy as np
import pytest
from example_models import EXAMPLES, example, inputs
from scipy.signal import lfilter

import vkbench as vk

PLANT = vk.Kautz(1.5 / 1.68, -0.68, 2)
INNOVATION = 0.05


def disturbed(seed, samples=4000):
    """A linear plant, and a disturbance with the pole 0.9."""
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, samples // 5).repeat(5)
    noise = lfilter([INNOVATION], [1, -0.9], rng.standard_normal(samples))
    return vk.Data(u, lfilter([0, 0.1, 0.08], [1, -1.5, 0.68], u) + noise)


@cache
def fitted():
    return vk.fit(disturbed(0), PLANT, degree=1)


@pytest.mark.parametrize("steps", [1, 2, 5, 20, 200])
def test_the_error_is_that_of_the_best_predictor(steps):
    best = INNOVATION * np.sqrt(np.sum(0.81 ** np.arange(steps)))
    score = fitted().score(disturbed(1, 20_000), steps=steps)
    assert score.rmse == pytest.approx(best, rel=0.06)
    assert repr(score).startswith("<one-step" if steps == 1 else f"<{steps}-step")


def test_the_score_is_that_of_predict():
    model, test = fitted(), disturbed(1, 300)
    errors = (model.predict(test) - test.y)[model.warmup :]
    assert model.score(test, steps=1).rmse == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_far_ahead_a_prediction_is_the_free_run():
    model, test = fitted(), disturbed(1, 600)
    np.testing.assert_array_equal(model.predict(test, 600), model.simulate(test.u))
    np.testing.assert_allclose(model.predict(test, 300)[310:], model.simulate(test.u)[310:], atol=1e-6)


@pytest.mark.parametrize("name", ["fitted", *EXAMPLES])
def test_a_later_output_changes_no_earlier_prediction(name):
    model, rng = fitted() if name == "fitted" else example(name), np.random.default_rng(0)
    u = inputs(model, 260)
    y = model.shaped(rng.standard_normal((len(u), len(model.output_names))))
    for steps, changed in ((1, 0), (1, 9), (3, 5), (1, 230), (7, 220)):
        other = np.concatenate([y[:changed], y[changed:] + 1])
        one, two = (model.predict(vk.Data(u, own), steps) for own in (y, other))
        assert one.shape == y.shape
        np.testing.assert_array_equal(one[: changed + steps], two[: changed + steps])
    assert name != "fitted" or one[changed + steps] != two[changed + steps]


def test_where_the_model_is_off_a_few_steps_are_still_predicted():
    rng = np.random.default_rng(2)

    def run(amplitude):
        u = amplitude * rng.uniform(-1, 1, 40).repeat(25)
        return vk.Data(u, lfilter([0, 0.02], [1, -0.98], u) + 1e-3 * rng.standard_normal(len(u)))

    model, test = vk.fit(run(0.3), vk.Laguerre(0.98, 1), degree=2), run(0.3)
    shifted = vk.Data(test.u, test.y + np.linspace(0, 0.5, len(test)))
    assert model.score(shifted).rmse > 0.2
    assert model.score(shifted, steps=3).rmse < 0.03


def test_a_stream_predicts_as_the_whole_record_does():
    model, test = fitted(), disturbed(1, 300)
    y = np.where(np.arange(300) % 37 == 20, np.nan, test.y)
    y[150:220] = np.nan
    stream = model.stream(test.u[: model.warmup], y[: model.warmup])
    pieces = [stream(test.u[a:b], y[a:b]) for a, b in ((0, 1), (1, 1), (1, 160), (160, 161), (161, 300))]
    whole = model.predict(vk.Data(test.u, y))
    np.testing.assert_allclose(np.concatenate(pieces)[model.warmup :], whole[model.warmup :], atol=1e-12)


def test_a_forecast_fades_to_the_free_run_and_leaves_the_stream_alone():
    model, test = fitted(), disturbed(1, 400)
    stream = model.stream()
    stream(test.u[:100], test.y[:100] + 1.0)
    forecast, free = stream.forecast(test.u[100:]), model.simulate(test.u)[100:]
    assert forecast[0] - free[0] > 0.5
    np.testing.assert_allclose(forecast[-100:], free[-100:], atol=1e-6)
    np.testing.assert_array_equal(stream(test.u[100:]), forecast)


def test_the_predictor_is_saved_and_pickled(tmp_path):
    model, test = vk.fit(disturbed(3, 500), PLANT, degree=1), disturbed(1, 100)
    model.save(tmp_path / "model.json")
    for copy in (vk.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(test, 2), model.predict(test, 2))


def test_a_prediction_goes_on_after_earlier_data():
    model, data = fitted(), disturbed(1, 400)
    (continued,) = model.simulate_records(data[300:], after=data[:300], steps=4)
    np.testing.assert_allclose(continued, model.predict(data, 4)[300:], atol=1e-3)


@pytest.mark.parametrize("steps", [0, -1, 1.5, "2", None, 10**9])
def test_bad_steps_are_refused(steps):
    with pytest.raises(ValueError, match="steps"):
        fitted().predict(disturbed(1, 100), steps)


def test_a_stream_refuses_measurements_of_another_length():
    with pytest.raises(ValueError, match="y has 2 samples, but u has 3"):
        fitted().stream()([0, 0, 0], [0, 0])
