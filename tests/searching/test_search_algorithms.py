"""The algorithms on plain functions, and the closed-form poles against brute force."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import vkbench as vk
from vkbench.searching import acquisitions, best_c, laguerre_pole
from vkbench.searching.ants import ants
from vkbench.searching.bayes import ACQUISITIONS, KERNELS, BayesianOptimiser
from vkbench.searching.box import minimise
from vkbench.searching.evolution import evolution
from vkbench.searching.swarm import swarm


def branin(x):
    valley = x[1] - 5.1 * x[0] ** 2 / (4 * np.pi**2) + 5 * x[0] / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


KNOWN_MINIMA = {
    "Branin": (branin, [(-5, 10), (0, 15)], 0.397887),
    "Forrester": (lambda x: (6 * x[0] - 2) ** 2 * np.sin(12 * x[0] - 4), [(0, 1)], -6.02074),
    "on a face": (lambda x: x[0] + (x[1] - 0.3) ** 2 + x[2] ** 2, [(-1, 1)] * 3, -1.0),
}


@pytest.mark.parametrize("name", KNOWN_MINIMA)
@pytest.mark.parametrize("algorithm", [swarm, ants, evolution])
def test_populations_reach_known_minima(algorithm, name):
    function, bounds, lowest = KNOWN_MINIMA[name]
    assert minimise(function, algorithm(bounds), 1000)[1] == pytest.approx(lowest, abs=5e-3)


@pytest.mark.parametrize("name", KNOWN_MINIMA)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("acquisition", ACQUISITIONS)
def test_bayesian_optimisation_reaches_known_minima(acquisition, kernel, name):
    function, bounds, lowest = KNOWN_MINIMA[name]
    optimiser = BayesianOptimiser(bounds, acquisition, kernel)
    assert minimise(function, optimiser.proposals(), 35)[1] == pytest.approx(lowest, abs=0.1)


def test_the_posterior_interpolates_and_ask_maximises_expected_improvement():
    optimiser, x = BayesianOptimiser([(0, 6)], initial=4), np.linspace(0, 6, 61)
    for _ in range(6):
        point = optimiser.ask()
        optimiser.tell(point, 5 + np.sin(point[0]))
    mean, deviation = optimiser.posterior(optimiser.points)
    assert mean == pytest.approx(optimiser.values, abs=0.01) and deviation.max() < 0.02
    mean, deviation = optimiser.posterior(x)
    z = (optimiser.values.min() - mean) / deviation
    improvement = deviation * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
    fresh = np.abs(x - optimiser.points).min(axis=0) > 0.01
    assert optimiser.acquisition(x[fresh]) == pytest.approx(improvement[fresh], abs=1e-9)
    assert optimiser.acquisition(optimiser.ask())[0] > 0.99 * improvement.max()
    with pytest.raises(ValueError, match="NaN"):
        optimiser.tell(1.0, np.nan)


@pytest.mark.parametrize("seed", range(3))
def test_bayesian_optimisation_never_repeats_a_point(seed):
    optimiser = BayesianOptimiser([(0, 1)], kernel="squared-exponential", seed=seed, initial=3)
    minimise(lambda x: x[0], optimiser.proposals(), 20)
    assert optimiser.values.min() < 0.002 and np.diff(np.sort(optimiser.values)).min() > 1e-3


def test_max_value_entropy_is_the_entropy_lost_by_truncation():
    lost = stats.norm(1, 2).entropy() - stats.truncnorm(-0.75, 30, loc=1, scale=2).entropy()
    assert acquisitions.max_value_entropy(np.ones(1), np.full(1, 2.0), np.array([-0.5])) == pytest.approx(
        lost
    )


def test_likely_minima_match_sampling():
    mean, deviation = np.array([0.0, 0.5, 1.0]), np.array([0.3, 1.0, 0.5])
    minima = np.random.default_rng(0).normal(mean, deviation, (100_000, 3)).min(axis=1)
    expected = np.quantile(minima[minima < 0.1], (np.arange(16) + 0.5) / 16)
    assert acquisitions.likely_minima(mean, deviation, 0.1) == pytest.approx(expected, abs=0.03)


def test_knowledge_gradient_of_two_equal_means_is_the_half_normal_mean():
    gain = acquisitions.knowledge_gradient(np.zeros((1, 2)), np.array([[1.0, -1.0]]))
    assert gain == pytest.approx(np.sqrt(2 / np.pi), rel=0.02)


def kernels(seed):
    rng, lag = np.random.default_rng(seed), np.arange(40)
    first, second, third = rng.uniform(0.6, 0.8, (3, 1)) ** lag * np.sin(rng.uniform(0.2, 1.5, (3, 1)) * lag)
    return first, np.outer(second, third) + np.outer(first, first)


def bound(basis, h1, h2):
    """Σ n g_n², from the coefficients themselves."""
    functions, n = basis.impulse_response(len(h1)), np.arange(basis.size) // len(basis.sections[0])
    return n @ (h1 @ functions) ** 2 + np.sum((n[:, None] + n) / 2 * (functions.T @ h2 @ functions) ** 2)


@pytest.mark.parametrize("seed", range(3))
def test_closed_forms_minimise_their_bound(seed):
    def brute_force(basis):
        grid = np.linspace(-0.8, 0.8, 9)
        best = min(grid, key=lambda x: bound(basis(x), *h))
        return minimize_scalar(lambda x: bound(basis(x), *h), bounds=(best - 0.19, best + 0.19)).x

    h = kernels(seed)
    assert laguerre_pole(*h) == pytest.approx(brute_force(lambda p: vk.Laguerre(p, 400)), abs=1e-4)
    for b in (-0.3, 0.7):
        assert best_c(b, *h) == pytest.approx(brute_force(lambda c, b=b: vk.Kautz(b, c, 500)), abs=1e-4)


def test_closed_forms_recover_the_poles_of_a_basis_function():
    assert laguerre_pole(vk.Laguerre(-0.7, 1).impulse_response(200)[:, 0]) == pytest.approx(-0.7)
    assert best_c(0.8, vk.Kautz(0.8, -0.6, 2).impulse_response(200) @ [1, 2]) == pytest.approx(-0.6)
    with pytest.raises(ValueError, match="other than zero"):
        laguerre_pole([1.0, 0.0])
