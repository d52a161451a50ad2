import tracemalloc

import entropy_cases as cases
import numpy as np
import pytest
from scipy.special import ndtr

import vkbench as vk
from vkbench import entropy

GRID = np.linspace(-8, 8, 801)


def divergence(density, cell):
    """The Cauchy-Schwarz divergence of a gridded density from the product of its marginals."""
    p = density * cell
    q = np.outer(p.sum(axis=1), p.sum(axis=0))
    return -np.log((p * q).sum() / np.sqrt((p * p).sum() * (q * q).sum()))


@pytest.mark.parametrize("variance", [1.0, 0.03, 7.0])
def test_worst_case_density_has_the_stated_variance_and_entropy(variance):
    nodes, weights = np.polynomial.legendre.leggauss(5)
    x, weights = np.sqrt(5 * variance) * np.array([nodes, weights])
    density = entropy.worst_case_density(x, variance)
    assert [weights @ density, weights @ (density * x**2)] == pytest.approx([1, variance], rel=1e-12)
    stated = pytest.approx(1.315544579983 + np.log(variance) / 2, abs=1e-11)
    assert -np.log(weights @ density**2) == stated and entropy.worst_case_entropy(variance) == stated
    assert entropy.worst_case_density(1.01 * np.sqrt(5 * variance), variance) == 0


@pytest.mark.parametrize("order", [1.3, 2, 3])
def test_worst_case_density_in_two_dimensions(order):
    covariance = np.array([[2, 0.6], [0.6, 1]])
    points = np.stack(np.meshgrid(GRID, GRID), axis=-1).reshape(-1, 2)
    mass = entropy.worst_case_density(points, covariance, order) * 0.02**2
    assert mass.sum() == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(points.T * mass @ points, covariance, atol=1e-3)


def test_entropy_of_known_densities_lies_below_the_worst_case():
    rng = np.random.default_rng(0)
    assert entropy.renyi_entropy(rng.normal(size=50_000)) == pytest.approx(1.265512123485, abs=0.01)
    assert entropy.renyi_entropy(rng.uniform(0, 3, 50_000)) == pytest.approx(np.log(3), abs=0.02)
    assert entropy.renyi_entropy(rng.standard_cauchy(50_000)) == pytest.approx(np.log(2 * np.pi), abs=0.02)
    assert max(1.265512123485, np.log(np.sqrt(12))) < entropy.worst_case_entropy(1)


@pytest.mark.parametrize(
    ("mu", "eta"),
    [
        ([0.4] * 3, 0),
        ([0, 0.7, 0], 1),
        ([0.3, 0.1, 0.2, 0.4], 1 / 3),
        ([0.5], 0),
        ([0, 0], 0),
        ([0.02] + [0.8] * 4, 0.78 / 3.22),
    ],
)
def test_heterogeneity(mu, eta):
    assert entropy.heterogeneity(mu) == pytest.approx(eta, abs=1e-12)


def test_the_rule_needs_both_a_low_dependence_and_a_high_heterogeneity():
    assert not entropy.excluded([0.01] * 3).any()
    one_junk = [0.02, 0.8, 0.8, 0.8, 0.8]
    assert entropy.heterogeneity(one_junk) == pytest.approx(0.242236, abs=1e-6)
    assert not entropy.excluded(one_junk).any()
    assert entropy.excluded(one_junk, eta_max=0.2).tolist() == [True, False, False, False, False]
    assert entropy.excluded([0, 0.7], mu_min=0, eta_max=1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (0, 0),
        (0.039651257544, 0.5),
        (0.302046079544, 0.9),
        (0.1, 0.693745115966),
        (200, 1),
        (0.0864403589, 0.6627147043),
    ],
)
def test_equation_18(given, expected):
    assert entropy.from_divergence(given) == pytest.approx(expected, abs=1e-9)


def test_equation_18_on_densities_integrated_numerically():
    x, y = np.meshgrid(GRID, GRID)
    independent = np.exp(-(x**2 + y**2) / 2) / (2 * np.pi)
    gaussian = np.exp(-(x**2 - x * y + y**2) / 1.5) / (2 * np.pi * np.sqrt(0.75))
    sarmanov = independent * (1 + (2 * np.exp(-1.5 * x**2) - 1) * (2 * np.exp(-1.5 * y**2) - 1))
    assert entropy.from_divergence(divergence(gaussian, 0.02**2)) == pytest.approx(0.5, abs=1e-9)
    assert divergence(sarmanov, 0.02**2) == pytest.approx(0.0864403589, abs=1e-9)
    assert entropy.from_divergence(divergence(np.eye(2), 0.5)) == pytest.approx(0.918918, abs=1e-6)
    # With uniform marginals, only the copula's ∫p² differs from 1.
    copula = np.log((gaussian**2 / independent).sum() * 0.02**2) / 2
    assert entropy.from_divergence(copula) == pytest.approx(0.769141, abs=1e-5)


@pytest.mark.parametrize("baseline", ["auto", "permutation"])
def test_exact_values_whatever_the_order_or_the_scale(baseline):
    t = np.arange(1, 1001)
    x, v = np.sin(t), np.sin(np.sqrt(2) * t)
    for y, expected in ((x + v, 0.730559591), (x**2 + v / 2, 0.689776580), (v, 0)):
        for pair in ((x, y), (y, x), (np.exp(x), y**3), (-x, 1e300 * y)):
            assert vk.dependence(*pair, baseline=baseline).value == pytest.approx(expected, abs=1e-8)


def test_value_and_p_value_are_symmetric_and_depend_on_ranks_alone():
    x, y = cases.coloured(np.random.default_rng(0), 0.8, (700, 2)).T
    y += 0.2 * x
    assert vk.dependence(x, y) == vk.dependence(y, x) == vk.dependence(ndtr(x), list(y**3))


@pytest.mark.parametrize("case", cases.DEPENDENCES)
def test_values_of_known_distributions(case):
    for n, (mean, spread) in zip(cases.SIZES, cases.DEPENDENCES[case], strict=True):
        found = vk.dependence(*cases.pair(case, np.random.default_rng(n), n))
        assert found.value == pytest.approx(mean, abs=max(4 * spread, 0.005))


def test_sarmanov_sample_is_normal_and_uncorrelated_but_dependent():
    x, y = entropy.sarmanov(20_000, seed=1)
    np.testing.assert_allclose(np.cov(x, y), np.eye(2), atol=0.03)
    assert np.abs(ndtr(np.sort(x)) - np.linspace(0, 1, 20_000)).max() < 0.012
    assert vk.dependence(x, y).p_value == 0.01


@pytest.mark.parametrize("pole", [0, 0.9, 0.98])
def test_few_false_alarms_on_autocorrelated_signals(pole):
    assert cases.share_significant(lambda rng: cases.coloured(rng, pole, (500, 2)).T, 50) <= 0.1


def test_shifts_remove_most_of_the_dependence_that_autocorrelation_fakes():
    pairs = [cases.coloured(np.random.default_rng(seed), 0.9, (500, 2)).T for seed in range(20)]
    for baseline, mean in (("auto", 0.083), ("permutation", 0.239)):
        assert np.mean([vk.dependence(*pair, baseline=baseline).value for pair in pairs]) == pytest.approx(
            mean, abs=0.06
        )


@pytest.mark.parametrize(("period", "samples", "tones"), [(100, 2000, 10), (256, 1400, 40)])
def test_periodic_signals_give_few_false_alarms_and_keep_their_power(period, samples, tones):
    def unrelated(rng):
        return cases.multisine(rng, period, samples, tones), cases.multisine(rng, period, samples, tones)

    def squared(rng):
        x = cases.multisine(rng, period, samples, tones)
        return x, x**2 + rng.normal(size=samples)

    assert cases.share_significant(unrelated, 40) <= 0.1
    assert cases.share_significant(squared, 8) == 1


@pytest.mark.parametrize("case", cases.POWERS)
def test_power_against_weak_dependence(case):
    power = cases.share_significant(lambda rng: cases.weak_pair(case, rng), 25)
    assert power == pytest.approx(cases.POWERS[case], abs=0.25)


def test_a_constant_depends_on_nothing():
    found = vk.dependence(np.full(50, 3.0), np.arange(50))
    assert (found.value, found.p_value) == (0, 1)


def test_memory_grows_with_the_samples_and_not_their_square():
    x, y = cases.pair(0.5, np.random.default_rng(0), 200_000)
    tracemalloc.start()
    vk.dependence(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * len(x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vk.dependence([np.nan] * 20, range(20)), "missing"),
        (lambda: vk.dependence(range(20), [np.inf] * 20), "infinite"),
        (lambda: vk.dependence(range(20), range(21)), "differ in length"),
        (lambda: vk.dependence([1, 2], [1, 2]), "at least 10"),
        (lambda: vk.dependence(np.ones((20, 2)), range(20)), "one signal"),
        (lambda: vk.dependence(np.broadcast_to(0.0, 10**9), [1]), "past the limit"),
        (lambda: vk.dependence(range(20), range(20), baseline="shift"), "'shifted'"),
        (lambda: entropy.heterogeneity([]), "one or more"),
        (lambda: entropy.excluded([0.1], mu_min=2), "mu_min"),
        (lambda: entropy.from_divergence(-1), "at least 0"),
        (lambda: entropy.worst_case_density(0, -1), "positive"),
        (lambda: entropy.worst_case_density(0, order=1), "above 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
