"""Simulating, streaming, scoring and showing a model."""

import json
import pickle
from dataclasses import replace
from functools import cache

import known_systems as known
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from example_models import STRUCTURES, example, inputs
from known_systems import FITS, KAUTZ, measurements, records
from numpy.testing import assert_array_equal

import vkbench as vk

LARGEST = np.finfo(float).max


@cache
def fitted(name):
    plant, options = FITS[name]
    return vk.fit(measurements(plant), **options)


@pytest.mark.parametrize("name", STRUCTURES)
def test_chunks_of_any_length_join_to_the_whole_run(name):
    model = example(name)
    u, stream = inputs(model), model.stream()
    chunks = np.split(u, [0, 1, 2, 2, 4, 7, 7, 8, 60, 61, 200])
    assert_array_equal(np.concatenate([stream(chunk) for chunk in chunks]), model.simulate(u))
    assert stream([]).shape == model.simulate([]).shape == (0,)


@pytest.mark.parametrize("name", FITS)
def test_the_first_outputs_set_the_initial_state(name):
    model, plant = fitted(name), FITS[name][0]
    errors = []
    for u, y in records(plant, [60] * 4, seed=5, noise=0):
        y_start = np.where(np.arange(25) == 3, np.nan, y[:25])
        started, stream = model.simulate(u, y_start), model.stream(u[:25], y_start)
        assert_array_equal(np.concatenate([stream(u[:7]), stream(u[7:])]), started)
        errors.append([started - y, model.simulate(u) - y])
    started, from_rest = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert started < 0.3 * from_rest


@pytest.mark.parametrize("name", FITS)
def test_a_run_without_measured_outputs_starts_at_rest(name):
    model, plant = fitted(name), FITS[name][0]
    ((u, y),) = records(plant, [40], seed=5, at_rest=True, noise=0)
    assert np.abs(model.simulate(u) - y).max() < 0.1 * y.std()
    assert_array_equal(model.simulate(u, [np.nan, np.nan]), model.simulate(u))


def test_states_handed_out_are_the_caller_s_to_change():
    model, u = pickle.loads(pickle.dumps(fitted("default"))), np.zeros(5)
    model.stream().state[:] = 9
    assert_array_equal(model.simulate(u), fitted("default").simulate(u))


@pytest.mark.filterwarnings("ignore::vkbench.ExtrapolationWarning")
@pytest.mark.parametrize("name", [*STRUCTURES, *(f"fitted {name}" for name in FITS)])
def test_a_finite_input_gives_a_finite_output(name):
    model = example(name) if name in STRUCTURES else fitted(name.removeprefix("fitted "))
    signs = np.random.default_rng(0).choice([-1, 1], (60, len(model.input_names)))
    for u in (5e-324 * signs, 1e3 * signs, 1e80 * signs, LARGEST * signs, LARGEST * np.abs(signs)):
        assert np.isfinite(model.simulate(u)).all()
    assert np.isfinite(model.simulate(LARGEST * signs, [0, 1, 2])).all()
    assert np.isfinite(model.simulate(0.5 * signs, [LARGEST, -LARGEST, 1e200])).all()


def test_far_beyond_the_training_range_the_output_grows_no_faster_than_the_input():
    data = measurements(known.saturating)
    with pytest.warns(vk.ExtrapolationWarning):
        assert np.abs(vk.fit(data, KAUTZ, 5).simulate(100 * data.u)).max() < 1000 * np.abs(data.y).max()


def test_the_warning_says_how_much_lies_beyond_the_range_and_points_at_the_caller():
    model, u = fitted("default"), np.append(np.zeros(75), np.full(25, 3.0))
    for run in (model.simulate, model.stream()):
        with pytest.warns(vk.ExtrapolationWarning, match="25% of the input samples") as caught:
            run(u)
        assert [warning.filename for warning in caught] == [__file__]
    assert model.beyond_range(u) == model.score(vk.Data(u, u)).beyond_range == 0.25
    assert len(model.simulate(np.append(np.zeros(99), 1.05))) == 100  # a slight excursion passes in silence


def test_scores_follow_their_definitions():
    model, pairs = fitted("default"), records(known.quadratic, [80, 3, 50], seed=5)
    pairs[0][1][[2, 40]] = np.nan
    score = model.score(vk.Data.from_records(pairs), warmup=10)
    errors = [(model.simulate(u, y[:10]) - y)[10:] for u, y in pairs]
    mse, variance = (
        np.nanmean(np.concatenate(errors) ** 2),
        np.nanvar(np.concatenate([y[10:] for _, y in pairs])),
    )
    assert (score.mse, score.rmse, score.fit) == pytest.approx(
        (mse, mse**0.5, 100 * (1 - (mse / variance) ** 0.5))
    )
    assert [record.samples for record in score.records] == [69, 0, 40]
    assert score.records[2].mse == pytest.approx(np.mean(errors[2] ** 2))


@pytest.mark.parametrize("name", ["default", "narx", "two inputs"])
def test_a_score_can_carry_the_state_over_from_earlier_data(name):
    data = measurements(FITS[name][0], [130, 130], seed=5, noise=0)
    earlier, later = data[:100], data[100:]
    assert (
        fitted(name).score(later, after=earlier).rmse
        < 0.02 * data.y.std()
        < fitted(name).score(later, warmup=0).rmse
    )


def test_named_inputs_are_matched_by_name():
    model, data = fitted("two inputs"), measurements(known.two_inputs, [50], seed=5)
    table = pd.DataFrame({"other": 0.0, "u2": data.u[:, 1], "u1": data.u[:, 0]})
    assert_array_equal(model.simulate(table), model.simulate(data.u))
    assert model.score(vk.Data(table, data.y, input_names=table.columns)) == model.score(data)
    assert model.score(vk.Data(data.u, data.y, input_names=["a", "b"])) == model.score(data)
    misplaced = table[["u2", "other"]]
    with pytest.raises(ValueError, match="takes the inputs"):
        model.score(vk.Data(misplaced, data.y, input_names=misplaced.columns))
    with pytest.raises(ValueError, match="takes the inputs"):
        model.simulate(misplaced)


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_model_and_a_running_stream_survive_pickling(name):
    model = example(name)
    u, stream = inputs(model), model.stream()
    stream(u[:50])
    copy, resumed = pickle.loads(pickle.dumps((model, stream)))
    assert repr(copy) == repr(model)
    assert_array_equal(resumed(u[50:]), model.simulate(u)[50:])


def test_the_summary_gives_poles_in_physical_units():
    pole = np.exp(0.02 * 15 * (-0.3 + 1j * np.sqrt(1 - 0.3**2)))
    ((u, y),) = records(known.quadratic)
    model = vk.fit(vk.Data(u, y, 0.02, simulated=True), vk.Kautz.from_pole(pole, 4), delay=2)
    (channel,) = json.loads(json.dumps(model.summary(), allow_nan=False))["channels"]
    assert (channel["poles"][0]["frequency"], channel["poles"][0]["damping"]) == pytest.approx((15, 0.3))
    assert channel["delay"] == 2
    for words in ("Volterra model of y from u", "(simulated)", "rad/s", "0.300", "held-out"):
        assert words in repr(model) and words in model._repr_html_()


def test_names_stay_text_in_the_summary_s_html():
    names = ["</script><b>x", '"><img src=x>', "&amp; <i>"]
    ((u, y),) = records(known.narx)
    data = vk.Data(u, y, input_names=names[:1], output_name=names[1], name=names[2])
    page = BeautifulSoup(vk.fit(data, **FITS["narx"][1])._repr_html_(), "html.parser")
    assert {tag.name for tag in page.find_all()} <= {"div", "h4", "h5", "table", "tr", "th", "td"}
    assert all(name in page.get_text() for name in names)


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda model, data: model.simulate([0, np.nan]), r"missing \(NaN\) value at sample 1"),
        (lambda model, data: model.simulate([0, 0, np.inf]), "infinite value at sample 2"),
        (lambda model, data: model.simulate(np.zeros((5, 2))), "takes 1 input"),
        (lambda model, data: model.simulate(data), "simulate_records"),
        (lambda model, data: model.simulate([0], [1, 2]), "y_start has 2 samples"),
        (lambda model, data: model.stream(y_start=[1]), "both"),
        (lambda model, data: model.score(data, warmup=len(data)), "No output is left"),
        (lambda model, data: model.score(data, after=data.y), r"vk\.Data"),
        (lambda model, data: model.score(data, after=data.with_records(data.records * 2)), "has 2 records"),
        (lambda model, data: replace(model, dt=1.0).score(vk.Data(data.u, data.y, 2.0)), "dt = 2 s"),
    ],
)
def test_bad_calls_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fitted("default"), measurements(known.quadratic, [20]))
