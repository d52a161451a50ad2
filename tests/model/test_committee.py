"""Committees, expected errors and default warmups."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from example_models import committee, committee_of, example, inputs, with_leader
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import vkbench as vk
from vkbench.systems.blend import REACH
from vkbench.systems.ensemble import blended


def lag(u, pole=0.9):
    return lfilter([0, 1 - pole], [1, -pole], u)


def uniform(samples, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, samples)


@pytest.mark.parametrize("seed", range(5))
def test_the_blend_is_the_mean_of_the_weighted_quantiles_in_the_middle_half(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.uniform(-REACH, REACH, (20, seed + 2)) / 2, rng.dirichlet(np.ones(seed + 2))
    shares = np.linspace(0.25, 0.75, 4001)
    expected = [np.quantile(row, shares, weights=weights, method="inverted_cdf").mean() for row in values]
    assert_allclose(blended(values, weights.tolist()), expected, atol=1e-4)


@pytest.mark.parametrize("weights", [(0.2, 0.4, 0.4), (0.45, 0.3, 0.25), (0.4, 0.6)])
@pytest.mark.parametrize("wild", [1e3, -1e200, np.inf])
def test_a_member_that_runs_away_does_not_drag_the_rest(weights, wild):
    blend = blended(np.array([[wild, *[1.0] * (len(weights) - 1)]]), weights)[0]
    assert abs(blend - 1) <= (1e-12 if weights[0] < 0.25 else REACH / 2)


@pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")
def test_a_committee_is_a_model_like_any_other(tmp_path):
    model = committee()
    u, scaling = inputs(model), model.scaling
    assert (model.structure, model.basis, model.degree) == ("Volterra", example("volterra").basis, 3)
    weights, members = zip(*model.members, strict=True)
    each = np.column_stack([scaling.outputs(member.simulate(u)) for member in members])
    y = model.simulate(u)
    assert_allclose(scaling.outputs(y), blended(each, weights), atol=1e-12)
    stream = model.stream()
    assert_allclose(np.concatenate([stream(part) for part in np.array_split(u, 7)]), y, atol=1e-12)
    model.save(tmp_path / "committee.json")
    for twin in vk.load_model(tmp_path / "committee.json"), pickle.loads(pickle.dumps(model)):
        assert_allclose(twin.simulate(u, y[5:25]), model.simulate(u, y[5:25]), atol=1e-12)
    assert [member["weight"] for member in model.summary()["members"]] == list(weights)
    assert model.to_pandas().loc["member 2: weight", "coefficient"] == weights[1]


def test_the_members_disagreement_joins_the_expected_error():
    one = example("linear")
    other = with_leader(one, system=one.system.shifted(0.1))
    u, gap = inputs(one), 0.1 * one.scaling.y_scale[0]
    assert_allclose(one.expected_error(u), one.findings.held_out_rmse)
    both = committee_of((0.5, one), (0.5, other))
    assert_allclose(both.expected_error(u), np.hypot(one.findings.held_out_rmse, gap / 2))
    sure = both.with_findings(held_out_rmse=gap / 10)
    with pytest.warns(vk.ExtrapolationWarning, match="members disagree"):
        sure.simulate(u)


@pytest.mark.parametrize("noise", [0.0, 0.002])
def test_a_law_holds_for_a_step_inside_the_input_s_range(noise):
    u = uniform(3000)
    data = vk.Data(u, lag(u, 0.85) - 1.5 * lag(u, 0.85) ** 2 + noise * uniform(3000, 1))
    model = vk.fit(data, vk.Laguerre(0.85, 1), degree=2)
    assert model.simulate(np.full(200, -0.99))[-1] == pytest.approx(-0.99 - 1.5 * 0.99**2, abs=0.01)


def test_where_a_limit_holds_the_model_back_the_expected_error_covers_the_miss():
    u = uniform(1500)
    model = vk.fit(vk.Data(u, np.sinh(5 * lag(u)) + 0.05 * uniform(1500, 1)), vk.Laguerre(0.9, 1), degree=5)
    step = np.full(100, 0.7)
    with pytest.warns(vk.ExtrapolationWarning, match="limits"):
        miss = abs(model.simulate(step)[-1] - np.sinh(3.5))
    assert model.beyond_range(step) == 0
    assert 1 < miss < 3 * model.expected_error(step)[-1]
    assert model.expected_error(0.5 * u).max() < 0.05


def test_the_summary_s_errors_come_from_public_calls():
    train = vk.plants.drive()
    model = vk.fit(train, vk.Kautz(0.9, -0.7, 5), degree=3, delay=1)
    summary = pickle.loads(pickle.dumps(model)).summary()
    assert summary["training_rmse"] == model.score(train).rmse
    assert summary["held_out_rmse"] == pytest.approx(model.validate(train).rmse, rel=1e-6)


def test_a_score_starts_each_record_from_the_model_s_own_warmup():
    u = 30 + 20 * np.repeat(uniform(90), 10)
    y = 30 + lag(u - 30, 0.8)
    model = vk.fit(vk.Data(u, y), vk.Laguerre(0.8, 1), degree=1)
    broken = vk.Data(np.where(np.isin(np.arange(900), [400, 402, 433]), np.nan, u), y)[5:]
    score = model.score(broken)
    assert score.fit > 99.9 > model.score(broken, warmup=0).fit
    assert score.samples == sum(max(len(own.y) - model.warmup, 0) for own in broken.records)
    plain = vk.fit(vk.Data(u, y), vk.Laguerre(0.8, 1), degree=1, plain=True)
    assert plain.score(broken).samples == len(broken)


def test_a_delay_lengthens_the_warmup():
    u = uniform(500)
    prompt, late = (vk.fit(vk.Data(u, lag(np.roll(u, k))), vk.Laguerre(0.9, 1), 1, delay=k) for k in (0, 25))
    assert 1 <= prompt.warmup <= 20
    assert 25 < late.warmup <= 45


@pytest.mark.parametrize("held", [35.0, 60.0])
def test_the_rest_level_is_one_that_the_data_saw(held):
    u = np.r_[np.full(8, held), 45 + 40 * np.repeat(uniform(60), 10)]
    model = vk.fit(vk.Data(u, held + lag(u - held)), vk.Laguerre(0.9, 1), degree=1)
    assert_allclose(model.simulate(np.full(3, held)), held, atol=1e-6)


def test_a_linear_loop_that_integrates_goes_on_ramping():
    u = np.repeat(uniform(60), 10)
    model = vk.fit(vk.Data(u, lag(u, 0).cumsum()), vk.Laguerre(0, 1), 1, feedback=vk.Laguerre(0, 1))
    assert model.simulate(np.full(1000, 0.5), y_start=[0.0, 0.5])[-1] == pytest.approx(499.5, rel=0.01)


def test_python_control_warns_beyond_the_range_and_states_it():
    system = replace(example("volterra"), input_names=("valve",)).to_control()
    assert system.input_range["valve"] == pytest.approx((-2, 5), abs=0.05)
    with pytest.warns(vk.ExtrapolationWarning):
        system.dynamics(0, np.zeros(system.nstates), [20.0])
