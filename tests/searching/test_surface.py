import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import known_systems as known
import numpy as np
import pytest
from known_systems import LAGUERRE, measurements
from numpy.testing import assert_allclose

import vkbench as vk

DATA = measurements(known.quadratic, at_rest=True)
B, C = [-0.3, 0.5, 0.9], [-0.7, 0.2]
CRITERIA = ["mse", "validation"]


def cell_by_cell(error, b=B, c=C):
    return np.array([[error(one, other) for one in b] for other in c])


def plain_script(data, b, c, size, degree=2):
    return known.least_squares(known.products(known.kautz_functions(data.u, b, c, size), degree), data.y)[1]


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_training_surface_of_every_size_is_the_plain_script_s(degree):
    surface = vk.surface(DATA, 5, degree, B, C, "mse")
    for size in range(1, 6):
        expected = cell_by_cell(lambda b, c, size=size: plain_script(DATA, b, c, size, degree))
        assert_allclose(surface.at(size=size).values, expected, rtol=1e-6)
    assert surface.at(4).at(2).size == 2


def test_the_measured_surface_is_exact_wherever_it_is_not_marked(measured):
    drive, b, c = vk.datasets.load_whole("ced").record(0), [-0.5, 0.6, 0.92, 0.99], [-0.98, -0.69, -0.2]
    surface = vk.surface(drive, 20, 2, b, c, "mse")
    expected, trusted = (
        cell_by_cell(lambda b, c: plain_script(drive, b, c, 20), b, c),
        ~surface.ill_conditioned,
    )
    assert 0 < trusted.sum() < trusted.size
    assert_allclose(surface.values[trusted], expected[trusted], rtol=1e-3)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("fixed", [None, {"u2": LAGUERRE}, {"u1": LAGUERRE}])
def test_cells_equal_single_fits_with_several_inputs_and_records(criterion, fixed):
    pairs = known.records(known.two_inputs, [300, 4, 120])
    pairs[0][1][::5] = np.nan
    data, options = vk.Data.from_records(pairs), {"delay": [0, 20], "feedthrough": [True, False]}

    def error(b, c, size):
        bases = dict.fromkeys(data.input_names, vk.Kautz(b, c, size)) | (fixed or {})
        model = vk.fit(data, bases, plain=criterion == "mse", **options)
        return model.score(data).mse if criterion == "mse" else model.findings.held_out_rmse**2

    surface = vk.surface(data, 3, 2, B[1:], C[:1], criterion, fixed=fixed, **options)
    for size in (3, 1):
        expected = cell_by_cell(lambda b, c, size=size: error(b, c, size), B[1:], C[:1])
        assert_allclose(surface.at(size).values, expected, rtol=1e-6)


def test_validation_is_the_error_on_blocks_that_were_left_out():
    """With so many samples the prior hardly matters, and least squares on the other blocks is the reference."""
    data = measurements(known.quadratic, [4000], at_rest=True)
    design = np.column_stack([np.ones(4000), known.products(known.kautz_functions(data.u), 2)])
    errors = []
    for block in np.split(np.arange(400, 4000), 4):
        y = data.y.copy()
        y[:400] = y[block] = np.nan
        errors.append((known.least_squares(design, y)[0] - data.y)[block])
    assert vk.surface(data, 4, 2, 0.9, -0.7).values.item() == pytest.approx(
        np.mean(np.square(errors)), rel=1e-3
    )


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_lowest_cell_is_at_the_plant_s_poles(criterion):
    surface = pickle.loads(pickle.dumps(vk.surface(DATA, 4, 2, B, C, criterion)))
    assert surface.best == known.KAUTZ and "3 b × 2 c" in repr(surface)
    assert surface.values.min() == pytest.approx(known.NOISE**2 * DATA.y.var(), rel=0.3)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("offset", [0, 50])
def test_the_surface_is_finite_up_to_the_corners_of_the_square(criterion, offset):
    edge = 1 - np.array([1e-16, 1e-12, 1e-9, 1e-6, 1e-3, 0.5])
    axis = np.concatenate([-edge, [0], edge])
    surface = vk.surface(vk.Data(DATA.u[:200] + offset, DATA.y[:200]), 7, 2, axis, axis, criterion)
    assert np.isfinite(surface.errors).all() and (surface.errors > 0).all()
    assert not np.isnan(surface.conditions).any()


def test_nearly_dependent_regressors_are_marked():
    steps = vk.Data(np.repeat(DATA.u[:20], 15), DATA.y[:300])
    b, c = [-0.9, 0.0, 0.9, 0.9999], [-0.999, -0.7, 0.0]

    def condition(b, c):
        design = known.products(known.kautz_functions(steps.u, b, c, 6), 2)
        return np.linalg.cond(design / np.linalg.norm(design, axis=0))

    conditions, marked = cell_by_cell(condition, b, c), vk.surface(steps, 6, 2, b, c, "mse").ill_conditioned
    assert marked.any() and marked[conditions > 1e7].all()
    assert not marked.all() and not marked[conditions < 1e4].any()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_values_are_in_the_output_s_units_squared(criterion, unit):
    scaled = vk.surface(vk.Data(DATA.u / unit, DATA.y * unit), 3, 2, B, C, criterion)
    assert_allclose(scaled.values / unit**2, vk.surface(DATA, 3, 2, B, C, criterion).values, rtol=1e-6)


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_executors_give_the_same_surface(kind):
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) if kind == "threads" else ProcessPoolExecutor(1, spawn) as executor:
        for criterion in CRITERIA:
            surface = vk.surface(DATA, 3, criterion=criterion, executor=executor)
            assert surface.values.shape == (32, 32)
            assert_allclose(surface.values, vk.surface(DATA, 3, criterion=criterion).values, rtol=1e-9)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"b": [0.5, 1.0]}, "b = 1 .*unstable"),
        ({"c": []}, "non-empty"),
        ({"c": [np.nan]}, "NaN"),
        ({"criterion": "MSE"}, "Did you mean 'mse'"),
        ({"critrion": "mse"}, "Did you mean 'criterion'"),
        ({"size": 40, "criterion": "mse"}, "more terms"),
        ({"fixed": {"u": LAGUERRE}}, "no pole is left"),
        ({"executor": 4}, "executor"),
        ({"data": vk.Data(DATA.u, DATA.y * 1e200)}, "Rescale"),
        ({"data": vk.Data(DATA.u, DATA.y * 1e-200)}, "Rescale"),
    ],
)
def test_bad_requests_name_the_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.surface(**{"data": DATA, "size": 2, "b": B, "c": C, **options})


def test_a_larger_size_than_was_computed_is_refused():
    with pytest.raises(ValueError, match="sizes up to 2"):
        vk.surface(DATA, 2, 2, B, C).at(3)
