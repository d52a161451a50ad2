"""Experiments as people really make them: step tests, drifting sensors, long dead times and wild values."""

import _thread
import threading

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.estimation.examination import input_notes, period_of
from vkbench.identification.fitter import Fitter
from vkbench.identification.job import Job

pytestmark = pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")


def plant(u):
    """Of gain 2."""
    return lfilter([0, 0.12, 0.08], [1, -1.55, 0.65], u)


def steps(samples, seed=0, hold=12):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, samples // hold + 1), hold)[:samples]


def measured(y, seed=1, level=0.02):
    return y + level * np.random.default_rng(seed).standard_normal(len(y))


def fit_on_new_steps(model, truth, scale=0.9):
    u = scale * steps(1000, 9)
    return model.score(vk.Data(u, truth(u))).fit


def disturbance(u, y, **options):
    return vk.identify(vk.Data(u, y), **options).findings.disturbance


def notes(u, y):
    return " ".join(input_notes(vk.Data(u, y)))


@pytest.mark.parametrize(("before", "sizes"), [(1, [1.0]), (5, [-0.8]), (2, [0.5, 1.0, -1.0, -0.4, 0.8])])
def test_a_step_in_the_first_samples_shows_the_plant(before, sizes):
    inputs = [np.r_[np.zeros(before), np.full(150, size)] for size in sizes]
    model = vk.identify(vk.Data.from_records([(u, measured(plant(u), k)) for k, u in enumerate(inputs)]))
    assert fit_on_new_steps(model, plant) > 95


def test_ramps_and_steps_show_a_dead_band():
    def motor(u):
        return lfilter([0, 0.15], [1, -0.85], u - u.clip(-2, 2))

    ramp, step = 0.03 * np.arange(330), 9.0 * (np.arange(120) >= 6)
    data = vk.Data.from_records(
        [(u, measured(motor(u), k)) for k, u in enumerate((ramp, -ramp, step, -step))]
    )
    assert fit_on_new_steps(vk.identify(data), motor, 9) > 90


def test_a_drifting_sensor_leaves_the_gain_right_and_is_noted():
    u = steps(900)
    model = vk.identify(vk.Data(u, measured(plant(u)) + 3 * np.exp(-np.arange(900) / 500)))
    gain = (model.simulate(np.full(4000, 0.5)) - model.simulate(np.zeros(4000)))[-1] / 0.5
    assert gain == pytest.approx(2, rel=0.05)
    assert "drifts" in str(model).splitlines()[1]


@pytest.mark.parametrize("seed", range(8))
def test_a_drift_is_told_from_a_slow_plant(seed):
    u = steps(1500, seed)
    ramp = np.linspace(-2, 0, 1500) * (-1) ** seed
    found = disturbance(u, measured(plant(u), seed) + ramp, degree=1)
    assert np.abs(found.level() - ramp).max() < 0.1
    for pole in (0.0, 0.99, 0.998, 1.0):
        slow = lfilter([0, 0.01], [1, -pole], u + 0.3)
        assert not disturbance(u, measured(plant(u) + slow, seed), degree=1)


def test_the_shortest_records_have_a_say():
    def limited(u):
        return plant(u).clip(-0.9, 0.9)

    inputs = [0.25 * steps(80, k) for k in range(28)] + [steps(70, 50 + k) for k in range(3)]
    data = vk.Data.from_records([(u, measured(limited(u), k)) for k, u in enumerate(inputs)])
    assert fit_on_new_steps(vk.identify(data, structure="wiener"), limited, 0.7) > 95


@pytest.mark.parametrize(("delay", "samples"), [(170, 2000), (420, 900), (2500, 9000)])
def test_any_delay_that_the_data_shows_is_found(delay, samples):
    u = steps(samples)
    model = vk.identify(vk.Data(u, measured(plant(np.r_[np.zeros(delay), u][:samples]))), degree=1)
    impulse = model.simulate(np.arange(delay + 60) == 0) - model.simulate(np.zeros(delay + 60))
    assert impulse[delay:] == pytest.approx(plant(np.arange(60) == 0), abs=0.01)
    assert abs(model.system.channels[0].delay - delay) <= 1


@pytest.mark.parametrize(("row", "value"), [(0, -9999.0), (123, 1e300)])
def test_a_wild_output_is_left_out_and_named(row, value):
    u = steps(300)
    y = measured(plant(u))
    y[row] = value
    model = vk.identify(vk.Data(u, y), degree=1)
    assert f"{value:.3g} of y at row {row}" in str(model).splitlines()[1]
    assert fit_on_new_steps(model, plant) > 98


def test_a_wild_input_and_a_wrap_are_refused_by_name():
    u = steps(500)
    with pytest.raises(ValueError, match="wild value 9.9e\\+37 at row 7"):
        vk.identify(vk.Data(np.where(np.arange(500) == 7, 9.9e37, u), plant(u)))
    for period, y in ((2 * np.pi, 0.4 * plant(u)), (4096, 60 * np.cumsum(u + 0.5))):
        with pytest.raises(ValueError, match="wraps"):
            vk.identify(vk.Data(u, y % period))


def test_jumps_and_peaks_that_the_input_causes_are_no_faults():
    u = np.sign(steps(400))
    assert not disturbance(u, measured(lfilter([0, 0.9], [1, -0.1], u)))
    assert not disturbance(steps(400), measured(np.sign(plant(steps(400)))))
    pulse = measured(1.0 * (np.arange(200) == 50), level=1e-3)
    assert not disturbance(pulse, measured(np.roll(pulse, 1), 2, 1e-3))


def test_the_experiment_s_weaknesses_are_named():
    u, t = steps(1200), np.arange(1200)
    assert not notes(u, measured(plant(u)))
    assert "changes only once" in notes(t > 600, plant(t > 600))
    sines = np.sin(0.11 * t) + np.sin(0.37 * t)
    assert "at 2 frequencies" in notes(sines, plant(sines))
    assert "repeats every 300" in notes(np.tile(u[:300], 4), plant(np.tile(u[:300], 4)))
    both = np.column_stack([u, steps(1200, 4), measured(-2 * u)])
    assert "Collinear inputs: u1, u3 move" in notes(both, plant(u))
    assert period_of(lfilter([1], [1, -0.999], measured(0 * u))[:, None]) is None


def test_every_error_in_the_summary_comes_from_a_public_call(tmp_path):
    train = vk.datasets.load("simulated-drive")[0]
    vk.identify(train).save(tmp_path / "model.json")
    model = vk.load_model(tmp_path / "model.json")
    summary = model.summary()
    assert summary["training_rmse"] == model.score(train).rmse
    assert summary["held_out_rmse"] == pytest.approx(model.validate(train).rmse, rel=1e-6)
    errors = [candidate.validate(train).rmse for candidate in model.candidates]
    assert [tried["held_out_rmse"] for tried in summary["candidates"]] == pytest.approx(errors, rel=1e-6)
    weights = [weight for weight, _ in model.members]
    assert (sum(weights), weights[0]) == pytest.approx((1, max(weights)))


def test_a_second_interrupt_does_not_lose_the_best_model(monkeypatch):
    assess, best_so_far, sent = Fitter.assess, Job.best_so_far, threading.Lock()

    def interrupting(fitter, estimate, *arguments, **options):
        if estimate.system.has_loop and not estimate.system.is_linear and sent.acquire(blocking=False):
            _thread.interrupt_main()
        return assess(fitter, estimate, *arguments, **options)

    monkeypatch.setattr(Fitter, "assess", interrupting)
    monkeypatch.setattr(Job, "best_so_far", lambda job: _thread.interrupt_main() or best_so_far(job))
    u = steps(600)
    model = vk.identify(vk.Data(u, measured(plant(u))))
    assert "Interrupted" in str(model)
    assert fit_on_new_steps(model, plant) > 95


def test_the_mean_output_under_a_sweep_is_not_taken_for_a_drift():
    u = vk.signals.chirp(500, (-2, 2), band=(0.002, 0.15)).u
    y = vk.plants.random_plant("wiener", 1, samples=500).response(u)
    y += 0.05 * y.std() * np.random.default_rng(0).standard_normal(500)
    assert not disturbance(u, y)


def test_the_expected_error_is_near_the_true_one_far_beyond_a_saturation():
    def experiment(amplitude, seed):
        rng = np.random.default_rng(seed)
        u = amplitude * rng.uniform(-1, 1, 50).repeat(8)
        return vk.Data(u, np.tanh(lfilter([0, 0.3], [1, -0.7], u)) + 0.03 * rng.standard_normal(400))

    model = vk.identify(experiment(1, seed=0))
    for test in (experiment(amplitude, seed=1) for amplitude in (1, 2, 4, 6)):
        assert 1 / 3 < np.sqrt(np.mean(model.expected_error(test.u) ** 2)) / model.score(test).rmse < 3
