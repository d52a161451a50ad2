import entropy_cases as cases
import numpy as np
import pytest

import vkbench as vk
from vkbench.entropy import IdentifiabilityWarning, fit_function, outlier_study, two_of_eight


def saturating(theta, z):
    return theta[0] * np.tanh(theta[1] * z["u1", 1])


def saturated(seed=0, outliers=0.0, noise=0.1):
    rng = np.random.default_rng(seed)
    u, (small, gross) = rng.normal(size=(1000, 2)) + [0, 3], rng.normal(size=(2, 1000))
    y = 1 + 2 * np.tanh(0.8 * cases.lagged(u[:, 0], 1))
    return vk.Data(u, y + noise * small + 5 * gross * (rng.random(1000) < outliers))


def test_minimax_is_least_squares_with_an_intercept():
    fit = cases.contaminated_fits("output, +5", 0)[0]
    (u1, u2, u3), y = fit.data.u.T, fit.data.y
    expected = np.linalg.lstsq(np.column_stack([u1, u2, u1**2, u1 * u3, np.ones(1000)]), y)[0]
    np.testing.assert_allclose([*fit.theta, fit.intercept], expected, atol=1e-7)
    assert fit.predict(fit.data).mean() == pytest.approx(y.mean(), abs=1e-12)
    assert fit.worst_case_entropy == pytest.approx(1.315544579983 + np.log(fit.errors.var()) / 2)
    assert fit.rank == 5 and fit.confounded == []


@pytest.mark.parametrize(
    ("contamination", "expected", "worst"),
    [
        ("none", (0.0057, 0.0059), 0.02),
        ("output, sd 5", (0.0955, 0.0062), 0.02),
        ("output, +5", (0.0914, 0.0061), 0.02),
        ("regressor, sd 5", (0.357, 0.0081), 0.065),
    ],
)
def test_parameter_errors_under_contamination(contamination, expected, worst):
    errors = cases.parameter_errors(contamination, 12)
    np.testing.assert_allclose(np.sqrt(np.mean(errors**2, axis=0)), expected, rtol=0.35)
    assert errors[:, 1].max() < worst


def test_entropy_costs_little_on_clean_data_and_wins_with_outliers():
    squares, entropy = cases.output_errors("none", 30)
    assert entropy <= 1.1 * squares
    study = outlier_study([0.1])
    assert study.errors["entropy"] <= study.errors["squares"] / 5


def test_one_sided_outliers_do_not_move_the_entropy_fits_intercept():
    squares, entropy = cases.contaminated_fits("output, +5", 1)
    assert squares.intercept - 0.5 == pytest.approx(0.506, abs=0.15)
    assert abs(entropy.intercept - 0.5) < 0.015


def test_nonlinear_function_with_outliers():
    fits = [
        [fit_function(saturated(seed, 0.1), saturating, [1, 1], loss=loss) for seed in range(6)]
        for loss in ("squares", "entropy")
    ]
    squares, entropy = np.sqrt(
        np.mean([[np.sum((fit.theta - [2, 0.8]) ** 2) for fit in row] for row in fits], axis=1)
    )
    assert entropy < 0.03 and squares > 5 * entropy


@pytest.mark.parametrize("loss", ["squares", "entropy"])
def test_noise_free_data_is_fitted_exactly(loss):
    fit = fit_function(saturated(noise=0), saturating, [1, 1], loss=loss)
    np.testing.assert_allclose([*fit.theta, fit.intercept], [2, 0.8, 1], atol=1e-7)


def test_a_wild_output_does_not_move_the_entropy_fit():
    data = saturated()
    fit = fit_function(
        vk.Data(data.u, np.where(np.arange(1000) == 7, 1e30, data.y)), saturating, [1, 1], loss="entropy"
    )
    np.testing.assert_allclose([*fit.theta, fit.intercept], [2, 0.8, 1], atol=0.04)


@pytest.mark.parametrize("select", ["forward", "paper"])
def test_an_excluded_variable_becomes_a_constant_that_is_fitted(select):
    fit = fit_function(
        saturated(), lambda theta, z: theta[0] * np.tanh(z["u2", 0] * z["u1", 1]), 1, select=select
    )
    assert fit.variables == [("u1", 1)] and fit.constants == {("u2", 0): pytest.approx(0.8, abs=0.02)}
    assert fit.confounded == []


def test_parameters_that_merge_are_named():
    def psi(theta, z):
        return theta[0] * np.tanh(theta[1] * z["u2", 1] * z["u1", 1]) + theta[2] * z["u2", 0] + 0 * theta[3]

    data = saturated()
    with pytest.warns(IdentifiabilityWarning, match=r"theta\[1\] and u2\(t-1\) cannot be told apart"):
        fit = fit_function(data, psi, [1, 0.5, 1, 1])
    assert fit.confounded == [["theta[1]", "u2(t-1)"], ["theta[2]", "u2(t)", "intercept"], ["theta[3]"]]
    assert fit.rank == 3 and "theta[3] has no effect" in repr(fit)
    assert fit.theta[1] * fit.constants["u2", 1] == pytest.approx(0.8, abs=0.02)
    np.testing.assert_allclose(
        fit.predict(data), fit_function(data, saturating, [1, 1]).predict(data), atol=1e-5
    )


def test_a_parameter_that_only_shifts_the_output_stays_at_its_start():
    with pytest.warns(IdentifiabilityWarning, match="intercept"):
        fit = fit_function(saturated(), lambda theta, z: theta @ [z["u1", 1], z["u2", 0]], [0, 0])
    assert fit.theta[1] == 0 and fit.intercept == pytest.approx(1, abs=0.05)


def test_past_outputs_several_records_and_missing_outputs():
    def psi(theta, z):
        return theta @ [z["y", 1], z["y", 2], z["u2", 1], z["u6", 2] ** 2]

    first, second = two_of_eight(600, 1), two_of_eight(400, 2)
    data = vk.Data.from_records(
        [(first.u, np.where(np.arange(600) == 50, np.nan, first.y)), (second.u, second.y)]
    )
    fit = fit_function(data, psi, np.zeros(4))
    np.testing.assert_allclose(fit.theta, [1.2, -0.5, 0.4, 0.3], atol=0.01)
    assert np.flatnonzero(np.isnan(fit.predict(data))).tolist() == [0, 1, 51, 52, 600, 601]


@pytest.mark.parametrize(
    ("psi", "options", "message"),
    [
        (saturating, {"loss": "entrpy"}, "'entropy'"),
        (saturating, {"start": [1]}, "1 parameters"),
        (saturating, {"start": [1, np.nan]}, "start"),
        (lambda theta, z: z["u3", 0], {}, "Unknown signal"),
        (lambda theta, z: z["y", 0], {}, "lag of y must be at least 1"),
        (lambda theta, z: z["u1"], {}, "a name and a lag"),
        (lambda theta, z: theta, {}, "reads no variable"),
        (lambda theta, z: z["u1", 1].sum(), {}, "one real number for each"),
        (lambda theta, z: np.log(z["u1", 1]), {}, "not finite at the start"),
        ("tanh", {}, "must be a function"),
    ],
)
def test_bad_input_is_named(psi, options, message):
    with pytest.raises(ValueError, match=message):
        fit_function(saturated(), psi, **{"start": [1, 1], **options})
