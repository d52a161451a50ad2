import numpy as np

from vkbench.entropy.polynomial import best_polynomial, huber_coefficients
from vkbench.entropy.products import ONE, Products
from vkbench.estimation.error_entropy import huber_weights


def test_kept_products_are_right_as_they_come_and_go():
    rng = np.random.default_rng(0)
    z, y = rng.standard_normal((20, 50)), rng.standard_normal(50)
    products, padded = Products(z, y), np.vstack([z, np.ones(50)])
    for count in (5, 60, 3, 400, 10, 90, 700, 1):
        factors = np.unique(np.sort(rng.integers(ONE, len(z), (count, 3))), axis=0)
        table, places = padded[factors].prod(axis=1), products.places(factors[:, ::-1])
        gram, with_y = products.normal_equations(places)
        np.testing.assert_allclose(gram, table @ table.T, atol=1e-9)
        np.testing.assert_allclose(with_y, table @ y, atol=1e-9)
        np.testing.assert_allclose(products.combined(places, with_y), with_y @ table, atol=1e-9)


def test_the_polynomials_are_least_squares_and_huber_fits():
    rng = np.random.default_rng(0)
    z = rng.standard_normal((4, 400))
    y = z[0] * z[2] + 0.1 * rng.standard_t(2, 400)
    fit = best_polynomial(Products(z, y), (2, 0, 3))
    table, errors = fit.table(z), fit.errors
    np.testing.assert_allclose(errors, y - np.linalg.lstsq(table.T, y, rcond=None)[0] @ table, atol=1e-9)
    for _ in range(8):
        root = np.sqrt(huber_weights(errors))
        coefficients = np.linalg.lstsq((table * root).T, y * root, rcond=None)[0]
        errors = y - coefficients @ table
    np.testing.assert_allclose(huber_coefficients(table, y, fit.errors), coefficients, atol=1e-9)
