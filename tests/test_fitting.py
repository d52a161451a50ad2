"""The plain and the default fit of dense Volterra models."""

import known_systems as known
import numpy as np
import pytest
from known_systems import FITS, KAUTZ, LAGUERRE, fresh_error, measurements, quadratic, records
from numpy.testing import assert_allclose

import vkbench as vk

DATA = measurements(quadratic)
# Size, the b and c of the thesis's Table 5, and the MSE there of lfilter, products and numpy.linalg.lstsq.
PLAIN_SCRIPT = [
    (2, 0.946, -0.369, 5.2253e-2),
    (4, 0.983, -0.744, 2.6204e-2),
    (6, 0.916, -0.505, 1.6478e-2),
    (8, 0.928, -0.681, 8.4088e-3),
    (10, 0.907, -0.584, 6.4443e-3),
    (12, 0.906, -0.568, 4.5407e-3),
    (14, 0.877, -0.578, 2.5391e-3),
    (16, 0.894, -0.432, 2.2239e-3),
    (18, 0.928, -0.397, 1.0271e-3),
    (20, 0.921, -0.687, 2.1682e-4),
]


@pytest.fixture(scope="module")
def drive(measured):
    return vk.datasets.load_whole("ced").record(0)


@pytest.mark.parametrize("size, b, c, mse", PLAIN_SCRIPT)
def test_the_plain_fit_reproduces_the_thesis_s_models(drive, size, b, c, mse):
    model = vk.fit(drive, vk.Kautz(b, c, size), plain=True)
    assert model.score(drive).mse == pytest.approx(mse, rel=1e-3)
    assert model.findings.training_rmse**2 == pytest.approx(mse, rel=1e-3)


def test_the_default_holds_on_new_samples_where_the_plain_fit_explodes(drive):
    plain, default = (vk.fit(drive[:400], vk.Kautz(0.921, -0.687, 20), plain=flag) for flag in (True, False))
    assert np.mean((plain.simulate(drive.u) - drive.y)[400:] ** 2) == pytest.approx(5289, rel=1e-3)
    assert np.mean((default.simulate(drive.u) - drive.y)[400:] ** 2) < 0.05
    assert default.score(drive[400:], after=drive[:400]).mse < 0.05


@pytest.mark.parametrize(
    "size, degree, samples, offset",
    [(1, 1, 40, 0), (3, 2, 300, 0), (5, 3, 1100, 0), (2, 6, 300, 0), (4, 3, 1100, 30), (10, 2, 20_000, 0)],
)
def test_the_plain_fit_is_least_squares(size, degree, samples, offset):
    ((u, y),) = records(known.saturating, [samples])
    fitted, mse = known.least_squares(known.products(known.kautz_functions(u + offset, size=size), degree), y)
    model = vk.fit(vk.Data(u + offset, y), KAUTZ.resized(size), degree, plain=True)
    assert_allclose(model.simulate(u + offset), fitted, atol=1e-6)
    assert model.findings.training_rmse**2 == pytest.approx(mse, rel=1e-6)


def test_the_plain_fit_wires_inputs_delays_orders_and_records():
    def design(u):
        late = known.delayed(u[:, 1], 3)
        first, second = (
            known.kautz_functions(u[:, 0]),
            np.column_stack([late, known.laguerre_functions(late)]),
        )
        smaller = np.hstack([first[:, :2], second[:, :2]])
        return np.hstack([first, second, known.products(smaller, 2)[:, 4:]])

    pairs = records(known.two_inputs, [200, 2, 600])
    pairs[0][1][::7] = np.nan
    data = vk.Data.from_records(pairs)
    model = vk.fit(
        data, [KAUTZ, LAGUERRE], plain=True, delay=[0, 3], feedthrough={"u2": True}, orders={2: [2, 1]}
    )
    fitted, mse = known.least_squares(np.vstack([design(u) for u, _ in pairs]), data.y)
    assert model.n_terms == 17
    assert_allclose(np.concatenate(model.simulate_records(data)), fitted, atol=1e-9)
    assert model.score(data).mse == pytest.approx(mse)


def test_the_plain_fit_copes_with_dependent_regressors():
    twice = vk.Data(np.column_stack([DATA.u, DATA.u]), DATA.y)
    expected = vk.fit(DATA, KAUTZ, plain=True).simulate(DATA.u)
    assert_allclose(vk.fit(twice, KAUTZ, plain=True).simulate(twice.u), expected, atol=1e-8)


def test_without_noise_the_default_fit_is_exact():
    assert fresh_error(vk.fit(measurements(quadratic, noise=0), KAUTZ), quadratic) < 1e-4


def test_the_default_fit_finds_the_constant_and_the_operating_point():
    u = 50 + np.random.default_rng(0).uniform(-1, 1, 1200)
    y = 1000 + quadratic(u)
    model = vk.fit(vk.Data(u[300:900], y[300:900]), KAUTZ)
    assert np.abs(model.simulate(u[700:]) - y[700:])[200:].max() < 1e-3 * y[300:].std()


def test_the_prior_copes_with_more_terms_than_samples():
    model = vk.fit(DATA[:150], KAUTZ.resized(20))
    assert model.n_terms == 231 and fresh_error(model, quadratic) * known.NOISE < 0.4


@pytest.mark.parametrize("lengths", [[600], [1, 2, 600, 3, 19, 20, 21, 22]])
@pytest.mark.parametrize("name", FITS)
def test_records_that_do_not_start_at_rest_give_the_plant(name, lengths):
    plant, options = FITS[name]
    assert fresh_error(vk.fit(measurements(plant, lengths), **options), plant) < 0.6


@pytest.mark.parametrize("name", ["default", "wiener"])
def test_hundreds_of_short_records_give_the_plant(name):
    plant, options = FITS[name]
    model = vk.fit(measurements(plant, [30] * 220), **options)
    assert fresh_error(model, plant) < 0.6 and "used 6,000 of the samples" in repr(model)


def test_of_hundreds_of_records_the_fullest_are_used_in_any_order():
    pairs = records(quadratic, [12] * 330)
    for _, y in pairs[:120]:
        y[1:] = np.nan
    one, other = (vk.fit(vk.Data.from_records(pairs[::k]), KAUTZ, rank=1) for k in (1, -1))
    assert_allclose(one.simulate(0.9 * DATA.u), other.simulate(0.9 * DATA.u), atol=1e-6)
    assert fresh_error(one, quadratic) < 2


def test_a_slow_plant_s_transient_does_not_bias_a_long_record():
    rng = np.random.default_rng(1)
    u = np.repeat(rng.uniform(-1, 1, 100), 500)
    z = known.laguerre_functions(u, 0.999) @ [0.1, 0.05]
    y = (z + 0.3 * z * z)[20_000:]
    noisy = vk.Data(u[20_000:], y + known.NOISE * y.std() * rng.standard_normal(len(y)))
    model = vk.fit(noisy, vk.Laguerre(0.999, 2))
    assert model.score(vk.Data(noisy.u, y), warmup=2000).rmse < 0.2 * known.NOISE * y.std()


def test_a_long_record_is_used_in_full():
    model = vk.fit(measurements(quadratic, [100_000]), KAUTZ)
    assert model.findings.samples == 100_000 and not model.findings.notes
    assert fresh_error(model, quadratic) < 0.03


@pytest.mark.parametrize("name", FITS)
def test_missing_outputs_and_input_gaps_are_left_out(name):
    plant, options = FITS[name]
    ((u, y),) = records(plant, [1000])
    y[np.random.default_rng(0).random(1000) < 0.3] = y[:5] = y[600:700] = u[[300, 302, 303]] = np.nan
    assert fresh_error(vk.fit(vk.Data(u, y), **options), plant) < 0.6


@pytest.mark.parametrize("name", FITS)
def test_an_output_logged_at_half_the_rate_gives_the_plant(name):
    plant, options = FITS[name]
    ((u, y),) = records(plant, [1000])
    y[::2] = np.nan
    assert fresh_error(vk.fit(vk.Data(u, y), **options), plant) < 0.6


@pytest.mark.parametrize("name", FITS)
def test_record_order_units_and_offset_do_not_matter(name):
    plant, options = FITS[name]
    pairs = records(plant, [250, 100, 250])
    probe = pairs[0][0][::-1]
    expected = vk.fit(vk.Data.from_records(pairs), **options).simulate(probe)
    for order, u_unit, y_unit, shift in [
        (-1, 1, 1, 0),
        (1, 1e6, 1, 1000),
        (1, 1e150, 1e-150, 0),
        (1, 1e-150, 1e150, 0),
    ]:
        data = vk.Data.from_records([(u * u_unit, y * y_unit + shift) for u, y in pairs[::order]])
        found = (vk.fit(data, **options).simulate(probe * u_unit) - shift) / y_unit
        assert_allclose(found, expected, atol=(1e-2 if name == "learned" else 1e-3) * expected.std())


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_plain_fit_works_in_any_units(unit):
    expected = vk.fit(DATA, KAUTZ, 3, plain=True).simulate(DATA.u)
    model = vk.fit(vk.Data(DATA.u * unit, DATA.y / unit), KAUTZ, 3, plain=True)
    assert_allclose(model.simulate(DATA.u * unit) * unit, expected, atol=1e-9)


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("level", [0.0, -3.0])
def test_a_constant_output_is_predicted_as_that_constant(name, level):
    plant, options = FITS[name]
    ((u, _),) = records(plant, [150])
    assert_allclose(vk.fit(vk.Data(u, np.full(150, level)), **options).simulate(u), level, atol=1e-9)


@pytest.mark.parametrize("plain", [True, False])
def test_integer_arrays_of_any_shape_give_the_same_model_and_stay_unchanged(plain):
    u, y = np.rint(100 * DATA.u), np.rint(100 * DATA.y)
    expected = vk.fit(vk.Data(u, y), KAUTZ, plain=plain).simulate(u, y[:5])
    for dtype, shape in [(np.int16, (-1,)), (int, (-1, 1)), (float, (1, -1)), (float, (-1, 1))]:
        given_u, given_y = (values.astype(dtype).reshape(shape) for values in (u, y))
        model = vk.fit(vk.Data(given_u, given_y), KAUTZ, plain=plain)
        assert np.array_equal(model.simulate(given_u, given_y.ravel()[:5].reshape(shape)), expected)
        assert np.array_equal(given_u.ravel(), u) and np.array_equal(given_y.ravel(), y)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"data": vk.Data(np.ones(600), DATA.y)}, "input 'u' is constant"),
        ({"data": vk.Data(DATA.u, DATA.y * np.nan)}, "output 'y' is missing"),
        ({"data": DATA[:13], "plain": True}, r"more terms \(14\) than there are samples \(13\)"),
        ({"data": DATA[:6]}, "Too few samples"),
        ({"data": DATA.u}, r"vk\.Data"),
        ({"basis": "kautz"}, r"must be a vk\.Kautz"),
        ({"basis": [KAUTZ, KAUTZ]}, "lists 2 values"),
        ({"degre": 2}, "Did you mean 'degree'"),
        ({"prior": "lerned"}, "Did you mean 'learned'"),
        ({"loss": "Entropy"}, "Did you mean 'entropy'"),
        ({"degree": 0}, "degree must be at least 1"),
        ({"plain": "no"}, "True or False"),
        ({"delay": -1}, "delay must be at least 0"),
        ({"delay": 590}, "leaves too little"),
        ({"delay": {"v": 1}}, "Unknown input 'v'"),
        ({"orders": {3: 2}}, "the degree is 2"),
        ({"plain": True, "rank": 1}, "cannot be combined with rank"),
        ({"plain": True, "prior": "learned"}, "has no prior"),
        ({"rank": 5}, "only 4 functions"),
        ({"rank": 2, "spline": 8}, "needs rank=1"),
        ({"spline": 3}, "at least 4"),
        ({"feedback": LAGUERRE, "output_basis": LAGUERRE}, "feedback or output_basis"),
        ({"feedback": 2}, "feedback must be"),
    ],
)
def test_bad_requests_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.fit(**{"data": DATA, "basis": KAUTZ, **options})


@pytest.mark.parametrize("delay", [1700, 10_000])
def test_a_long_delay_is_fitted_started_and_saved(delay, tmp_path):
    u = np.random.default_rng(0).uniform(-1, 1, 2 * delay + 9000)
    y = np.r_[np.zeros(delay), known.laguerre_functions(u, 0.8)[:-delay] @ [1.0, 0.5]]
    data = vk.Data(u, y + 0.01 * np.random.default_rng(1).standard_normal(len(y)))
    vk.fit(data, vk.Laguerre(0.8, 2), degree=1, delay=delay).save(tmp_path / "model.json")
    model = vk.load_model(tmp_path / "model.json")
    assert_allclose(model.simulate(u)[delay + 100 :], y[delay + 100 :], atol=2e-3)
    assert model.score(data, warmup=10).rmse < 0.02
