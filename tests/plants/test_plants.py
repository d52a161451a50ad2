import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import signal

from vkbench import plants


def linear_misfit(plant, lags=200):
    """What the best linear model leaves of the noise-free output, as a share of its standard deviation."""
    y = plant.clean[lags - 1 :]
    X = np.column_stack([sliding_window_view(plant.test.u, lags), np.ones(len(y))])
    return (y - X @ np.linalg.solve(X.T @ X + 1e-7 * np.eye(lags + 1), X.T @ y)).std() / y.std()


def test_drive_follows_its_differential_equation():
    data = plants.drive(noise=0)
    t = np.arange(500 * 20) / 1000
    belt = ([6 * 24**2], np.polymul([1, 6], [1, 2 * 0.14 * 24, 24**2]))
    speed = signal.lsim(belt, data.u.repeat(20), t, interp=False)[1]
    sensed = signal.lsim(([24 * np.pi], [1, 24 * np.pi]), np.abs(speed), t)[1]
    assert_allclose(data.y[1:], sensed[18:-2:20], atol=0.02)  # the sensor's input is held for 5 ms
    assert data.simulated and -1.5 < data.u.min() < 0 < data.u.max() < 2.5


@pytest.mark.parametrize("kind", plants.KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_the_stated_truth_holds(kind, seed):
    plant = plants.random_plant(kind, seed, excitation=("steps", "multisine")[seed % 2], test_samples=3000)
    assert plant.train.simulated and plant.test.simulated and "simulated" in plant.description
    assert 200 <= len(plant.train) <= 5000 and 0 <= plant.delay <= 30
    assert np.abs([*plant.poles, *plant.output_poles]).max() < 1
    answer = plant.response(np.full(60, 1e3 if plant.curve == "dead zone" else 1.0)) - plant.response(
        np.zeros(60)
    )
    assert np.flatnonzero(answer)[0] == plant.delay + 1
    noise = plant.test.y - plant.clean
    assert 20 * np.log10(plant.train.y.std() / noise.std()) == pytest.approx(plant.snr, abs=1.5)
    assert (np.corrcoef(noise[1:], noise[:-1])[0, 1] > 0.5) == (plant.noise == "coloured")
    assert linear_misfit(plant) < 0.02 if kind == "linear" else linear_misfit(plant) > 0.12


@pytest.mark.parametrize("kind", ["linear", "duffing", "reactor"])
def test_poles_annihilate_the_small_signal_response(kind):
    plant = plants.random_plant(kind, 1, delay=0)
    pulse = plant.response(1e-5 * signal.unit_impulse(60)) - plant.response(np.zeros(60))
    rest = signal.lfilter(np.poly(plant.poles).real, 1, pulse)[len(plant.poles) + 1 :]
    assert np.abs(rest).max() < 1e-4 * np.abs(pulse).max()


@pytest.mark.parametrize("seed", range(10, 16))
def test_the_oscillator_forgets_its_start(seed):
    plant = plants.random_plant("duffing", seed)
    assert_allclose(plant.response(plant.test.u)[600:], plant.clean[600:], atol=1e-3)


def test_seeds_repeat_and_fixing_one_thing_leaves_the_rest():
    first, again, other = (plants.random_plant("wiener", seed) for seed in (4, 4, 5))
    assert first.train.digest() == again.train.digest() != other.train.digest()
    fixed = plants.random_plant("wiener", 4, delay=17, snr=np.inf)
    assert (fixed.delay, fixed.poles, fixed.curve) == (17, first.poles, first.curve)
    assert fixed.test.y.tolist() == fixed.clean.tolist()


@pytest.mark.parametrize(
    "options", [{"kind": "weiner"}, {"dealy": 1}, {"curve": "x"}, {"snr": np.nan}, {"samples": 0}]
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        plants.random_plant(**{"kind": "wiener", **options})
