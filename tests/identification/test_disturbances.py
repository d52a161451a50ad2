"""Nothing is taken off the data until a model has failed to explain it. All plants are simulated."""

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.estimation.wraps import require_unwrapped

pytestmark = pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")
ROWS = np.arange(500)


def plant(u):
    """Of gain 1."""
    return lfilter([0, 0.1, 0.08], [1, -1.5, 0.68], u)


def steps(seed=0, hold=10):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, 500), hold)[:500]


def measured(y, level=0.01):
    return y + level * np.random.default_rng(1).standard_normal(len(y))


def settled(model, level):
    return model.simulate(np.full(3000, level))[-1]


def test_a_jump_is_taken_off_and_the_summary_s_errors_leave_it_out(tmp_path):
    train = vk.Data(steps(), measured(plant(steps())) + 1.0 * (ROWS >= 250))
    vk.identify(train).save(tmp_path / "model.json")
    model = vk.load_model(tmp_path / "model.json")
    assert (model.structure, len(model.members)) == ("linear", 1)
    assert (settled(model, 0.5), settled(model, -0.5)) == pytest.approx((1.5, 0.5), abs=0.01)
    ((row, size),) = model.findings.disturbance.jumps
    assert (row, size) == (250, pytest.approx(1, abs=0.02)) and "at row 250" in str(model)
    for level in (0.0, 1.0):  # new data may lie on either side of the jump
        assert model.score(vk.Data(steps(5), plant(steps(5)) + level), warmup=30).rmse < 0.005
    assert model.findings.training_rmse == pytest.approx(0.01, rel=0.15)
    assert model.validate(train).rmse == pytest.approx(model.findings.held_out_rmse, rel=1e-6)


def test_each_output_has_a_disturbance_of_its_own_in_the_user_s_rows_and_units():
    y = measured(plant(steps()))
    y = np.column_stack([y, 300 + 40 * (y + 0.5 * (ROWS >= 380))])
    train = vk.Data.from_records([(steps()[:200], y[:200]), (steps()[200:], y[200:])])
    first, second = (own.findings.disturbance for own in vk.identify(train, degree=1).outputs.values())
    assert not first and second.jumps == ((380, pytest.approx(20, rel=0.03)),)


def test_a_jump_is_found_behind_a_spike_and_a_curve():
    def vessel(u):
        x = lfilter([0, 0, 0, 0.04, 0.03], [1, -1.6, 0.67], u)
        return x + 0.48 * x**2

    u = steps(hold=8)
    y = 1013 + measured(vessel(u)) + 0.9 * (ROWS >= 200)
    y[330] = -999
    model = vk.identify(vk.Data(u, y))
    assert model.findings.disturbance.spikes == (330,)
    assert model.score(vk.Data(steps(5), 1013.9 + vessel(steps(5))), warmup=0).fit > 95


def test_a_frozen_sensor_is_left_out():
    y = measured(plant(steps()))
    y[430:] = y[430]
    model = vk.identify(vk.Data(steps(), y), degree=1)
    assert model.findings.disturbance.frozen == ((431, 500),) and "frozen" in str(model)
    assert (settled(model, 0.5), settled(model, -0.5)) == pytest.approx((0.5, -0.5), abs=0.01)


def test_spikes_are_left_out_by_default():
    y, rows = measured(plant(steps())), [40, 41, 170, 333]
    y[rows] += 3, -2, 5, -4
    model = vk.identify(vk.Data(steps(), y), degree=1)
    assert list(model.findings.disturbance.spikes) == rows
    assert model.score(vk.Data(steps(5), plant(steps(5)))).fit > 99


@pytest.mark.parametrize(
    ("u", "respond"),
    [
        (np.isin(ROWS, [70, 190, 260, 420]) * (1 + ROWS / 500), lambda u: lfilter([0, 1, 0.6], [1], u)),
        (steps(hold=3), lambda u: np.r_[0, 1.0 * (u[:-1] > 0.9)]),
        (steps(), lambda u: plant(u) + lfilter([0, 0.02], [1, -0.995], u)),
        (steps(), lambda u: plant(u).clip(-0.4, 0.4)),
    ],
    ids=["rare pulses", "threshold valve", "slow mode", "end stop"],
)
def test_what_the_input_causes_stays(u, respond):
    train = vk.Data(u, measured(respond(u), 0.003).round(2))
    model = vk.identify(train)
    assert not model.findings.disturbance and model.score(train).fit > 85


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_a_swing_across_the_whole_range_is_no_wrap(noise):
    u = np.sign(steps())
    wild = np.where(ROWS == 100, -9999, plant(u))
    for y in (np.roll(u, 1), lfilter([0, 0.9], [1, -0.1], u), np.sign(plant(steps())), wild):
        assert require_unwrapped(vk.Data(u, measured(y, noise))) is None
    with pytest.raises(ValueError, match="wraps"):
        require_unwrapped(vk.Data(u, measured(20 * np.cumsum(u + 0.5), noise) % 360))


def test_a_sparse_output_gives_no_warning():
    y = np.where(ROWS % 7, np.nan, measured(lfilter([0, 0.05], [1, -0.95], steps())))
    assert settled(vk.identify(vk.Data(steps(), y), degree=1), 1.0) == pytest.approx(1, rel=0.05)
