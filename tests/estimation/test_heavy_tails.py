"""The disturbance model, against the dense Gaussian that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from vkbench.estimation.disturbance import Disturbance
from vkbench.estimation.heavy_tails import HeavyTails
from vkbench.estimation.kalman import run_filter, run_smoother, whiten


def fitted(residuals, degree=0):
    return HeavyTails.of(residuals, np.arange(len(residuals)) == 0, degree)


def noise(seed, samples=600, pole=0.0):
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], np.random.default_rng(seed).standard_normal(samples))


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_and_the_smoother_agree_with_dense_algebra(seed):
    rng, count = np.random.default_rng(seed), 40
    pole, usual = rng.uniform(0, 0.95), rng.uniform(0.1, 2, 3)
    extra, r = 30 * (rng.random((count, 3)) < 0.1), rng.standard_normal(count)
    r[rng.integers(count, size=5)] = np.nan
    known, lags = ~np.isnan(r), np.subtract.outer(np.arange(count), np.arange(count))
    shapes = [own[known] for own in (1.0 * (lags >= 0), np.tril(pole ** np.abs(lags)), np.eye(count))]
    covariance = sum(
        shape * variances @ shape.T for shape, variances in zip(shapes, (usual + extra).T, strict=True)
    )
    precision = np.linalg.inv(covariance)

    passed, (scores, informations) = np.empty((count, 4)), np.empty((2, count, 3))
    squares, logs = run_filter(r, pole, usual, 1.0 * extra, passed)
    assert (squares, logs) == pytest.approx(
        (r[known] @ precision @ r[known], np.linalg.slogdet(covariance)[1])
    )
    run_smoother(passed, pole, scores, informations)
    assert_allclose(scores.T, [shape.T @ precision @ r[known] for shape in shapes], atol=1e-10)
    assert_allclose(informations.T, [np.diag(shape.T @ precision @ shape) for shape in shapes], atol=1e-10)
    whitened = (columns := rng.standard_normal((count, 3))).copy()
    whiten(whitened, pole, passed)
    assert_allclose(whitened.T @ whitened, columns[known].T @ precision @ columns[known], atol=1e-10)


@pytest.mark.parametrize("pole", [0.0, 0.85])
@pytest.mark.parametrize("seed", range(4))
def test_jumps_and_spikes_are_found_where_they_are(seed, pole):
    residuals = noise(seed, pole=pole) + 15 * (np.arange(600) >= 200) - 20 * (np.arange(600) >= 431)
    residuals[[50, 300]] += 25, -1e4
    found = fitted(residuals)
    assert (found.jumps.tolist(), found.spikes.tolist()) == ([200, 431], [50, 300])
    assert found.steps[found.jumps] == pytest.approx([15, -20], abs=2)


def test_gaussian_noise_seldom_has_an_event():
    assert sum(fitted(noise(seed, pole=0.8 * (seed % 2))).wide.any() for seed in range(40)) <= 2


def test_a_burst_that_dies_away_is_neither_a_jump_nor_a_spike():
    shocks = np.random.default_rng(0).standard_normal(600)
    shocks[[100, 350]] = 40
    found = fitted(lfilter([1], [1, -0.8], shocks))
    assert not len(found.jumps) and not len(found.spikes)


def test_a_trend_is_recovered():
    level = 30 * np.exp(-np.arange(600) / 300)
    assert np.std(np.cumsum(fitted(level + noise(0), 4).steps) - level) < 0.2


def test_a_disturbance_is_taken_only_off_the_data_that_had_it():
    found = Disturbance(6, drift=(5.0, 0.0), jumps=((3, 2.0),), spikes=(1,), frozen=((4, 5),))
    assert_allclose(found.taken_off(np.zeros(6)), [-3, np.nan, -1, -2, np.nan, 0])
    assert_allclose(found.taken_off(np.zeros(7)), 0)
