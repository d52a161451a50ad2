import numpy as np
import pytest

from vkbench.estimation.error_entropy import (
    error_centre,
    error_entropy,
    huber_weights,
    kernel_product,
    kernel_width,
    reweighted,
    robust_scale,
)


def exact_kernel(errors, width):
    return np.exp(-0.5 * (np.subtract.outer(errors, errors) / width) ** 2)


def test_entropy_of_three_errors():
    assert error_entropy([0, 1, 3], 1) == pytest.approx(1.610764391767, abs=1e-11)


@pytest.mark.parametrize("width", [1e-4, 0.01, 1.0, 50.0])
def test_entropy_matches_the_double_sum_at_any_width(width):
    errors = np.random.default_rng(0).standard_cauchy(500)
    exact = -np.log(exact_kernel(errors, width).mean() / (width * np.sqrt(2 * np.pi)))
    assert error_entropy(errors, width) == pytest.approx(exact, abs=4e-3)


def test_kernel_product_matches_the_matrix():
    rng = np.random.default_rng(1)
    errors, values = 7 + rng.normal(size=400), rng.uniform(size=(400, 3))
    exact = exact_kernel(errors, 2.0) @ values
    np.testing.assert_allclose(kernel_product(errors, 2.0, values), exact, rtol=4e-3)
    np.testing.assert_allclose(kernel_product(errors, 2.0, values[:, 0]), exact[:, 0], rtol=4e-3)


def test_far_errors_get_no_weight():
    errors = np.append(np.random.default_rng(2).normal(size=99), 1e200)
    weights, local_means = reweighted(errors, kernel_width(errors))
    assert weights[-1] == 0 and weights.max() == 1 and weights[:-1].min() > 0
    assert np.abs(local_means).max() < 1


def test_reweighting_reaches_the_minimum_that_the_exact_matrix_gives():
    rng = np.random.default_rng(3)
    x = 1 + rng.normal(size=(1000, 3))
    y = x @ [1, -0.5, 0.3] + 0.1 * rng.normal(size=1000) + 5 * (rng.random(1000) < 0.1)
    design, width = np.column_stack([x, np.ones(1000)]), 0.3
    theta = np.array([0.95, -0.45, 0.3, 0])
    exact = theta[:3].copy()
    for _ in range(20):
        weights, local_means = reweighted(y - design @ theta, width)
        theta = np.linalg.solve(design.T * weights @ design, design.T * weights @ (y - local_means))
        kernel = exact_kernel(y - x @ exact, width)
        laplacian = np.diag(kernel.sum(axis=1)) - kernel
        exact += np.linalg.solve(x.T @ laplacian @ x, x.T @ laplacian @ (y - x @ exact))
    np.testing.assert_allclose(theta[:3], exact, atol=7e-6)


def test_scale_and_huber_weights():
    assert robust_scale(3 * np.random.default_rng(4).normal(size=100_000)) == pytest.approx(3, rel=0.01)
    weights = huber_weights(np.array([-1.0, 0, 0, 1, 10]))
    np.testing.assert_allclose(weights, [1, 1, 1, 1, 1.345 * 1.4826 / 10])


def test_centre_ignores_one_sided_outliers_and_is_nearly_as_precise_as_the_mean():
    samples = np.random.default_rng(5).normal(size=(200, 200))
    assert np.std([error_centre(errors) for errors in samples]) < 1.04 * samples.mean(axis=1).std()
    errors = 3 + samples.ravel() + 50 * (np.arange(40_000) % 10 == 0)
    assert error_centre(errors) == pytest.approx(3, abs=0.02) and np.median(errors) > 3.1


def test_an_exact_fit_has_zero_width_and_finite_weights():
    errors = np.array([2.0, 2, 2, 9])
    assert kernel_width(errors) == 0 and error_entropy(errors) == -np.inf
    weights, local_means = reweighted(errors, 0.0)
    assert weights.tolist() == huber_weights(errors).tolist() == [1, 1, 1, 0]
    assert local_means.tolist() == [2, 2, 2, 2]
