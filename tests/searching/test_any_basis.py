"""Surfaces and searches on Laguerre and generalised bases, and with poles for each kernel order."""

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.searching import METHODS, compare, descents
from vkbench.searching.linear_starts import linear_starts
from vkbench.searching.objective import Objective
from vkbench.searching.pole_problem import PoleProblem
from vkbench.searching.poles import Poles

U, NOISE = np.random.default_rng(0).standard_normal((2, 800)) * [[1], [0.005]]
CRITERIA = ["mse", "validation"]
SHARP, DAMPED = 0.93 * np.exp(0.4j), 0.8 * np.exp(1.7j)


def filtered(*poles):
    poles = [*poles, *(np.conj(pole) for pole in poles if np.imag(pole))]
    x = lfilter([0, 1], np.poly(poles).real, U)
    return x / x.std()


def wiener(x):
    return vk.Data(U, x + 0.3 * x**2 + NOISE, simulated=True)


def error_of(data, basis, criterion, **options):
    model = vk.fit(data, basis, plain=criterion == "mse", **options)
    return model.score(data, 0).mse if criterion == "mse" else model.findings.held_out_rmse**2


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_laguerre_pole(method, criterion):
    result = vk.search(wiener(filtered(0.8, 0.8)), 2, method=method, criterion=criterion, basis="laguerre")
    assert isinstance(result.basis, vk.Laguerre) and result.model.basis == result.basis
    assert result.basis.pole == pytest.approx(0.8, abs=0.002 if method in ("global", "lm") else 0.02)
    assert result.trace.pole[result.trace.value.argmin()] == result.basis.pole


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("poles", [(SHARP, DAMPED), (SHARP, -0.6, 0.9), (DAMPED, SHARP, 0.5)])
def test_the_global_search_finds_every_pole_of_a_generalised_basis(poles, criterion):
    truth = vk.GOBF(poles)
    result = vk.search(wiener(sum(map(filtered, poles))), truth.size, criterion=criterion, basis="gobf")
    assert isinstance(result.basis, vk.GOBF)
    assert np.sort(result.basis.poles) == pytest.approx(np.sort(truth.poles), abs=0.01)
    assert list(result.trace.to_pandas())[:4] == ["b0", "c0", "b1", "c1"]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("basis", "poles"), [("kautz", (SHARP, DAMPED)), ("laguerre", (0.9, -0.4))])
def test_each_kernel_order_finds_its_own_poles(basis, poles, criterion):
    data = vk.Data(U, filtered(poles[0]) + 0.5 * filtered(poles[1]) ** 2 + NOISE, simulated=True)
    result = vk.search(data, 2 if basis == "kautz" else 1, criterion=criterion, basis=basis, per_order=True)
    assert [result.basis.pole, result.orders[2].pole] == pytest.approx(poles, abs=0.005)
    assert result.value == pytest.approx(
        error_of(data, result.basis, criterion, orders=result.orders), rel=1e-4
    )
    assert result.model.score(data).rmse < 0.01


@pytest.mark.parametrize("size", [2, 4, 6, 8])
def test_on_the_measured_drive_gobf_is_no_worse_than_kautz(measured, size):
    drive = vk.datasets.load_whole("ced").record(0)
    kautz, gobf = (vk.search(drive, size, criterion="mse", basis=basis).value for basis in ("kautz", "gobf"))
    assert gobf <= kautz * (1 + 1e-6)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_surface_moves_one_section_and_its_cells_equal_single_fits(criterion):
    data, held = wiener(filtered(SHARP)), (0.7, -0.5)
    curve = vk.surface(data, 3, criterion=criterion, basis="laguerre", pole=[-0.3, 0.6])
    expected = [error_of(data, vk.Laguerre(pole, 3), criterion) for pole in curve.pole]
    assert curve.values == pytest.approx(expected, rel=1e-6) and curve.best == vk.Laguerre(0.6, 3)
    assert curve.at(2).values[0] == pytest.approx(error_of(data, vk.Laguerre(-0.3, 2), criterion), rel=1e-6)

    basis = vk.GOBF.from_sections([held, (0.1,)])
    curve = vk.surface(data, 3, criterion=criterion, basis=basis, section=1, pole=[0.4])
    assert curve.best == vk.GOBF.from_sections([held, (0.4,)])
    assert curve.values.item() == pytest.approx(error_of(data, curve.best, criterion), rel=1e-6)

    bases, options = [vk.Kautz(*held, 3)] * 2, {"delay": 2, "feedthrough": True}
    cell = vk.surface(data, 3, 2, [0.2], [-0.3], criterion, basis=bases, section=1, **options)
    expected = error_of(data, bases[0], criterion, orders={2: vk.Kautz(0.2, -0.3, 3)}, **options)
    assert cell.values.item() == pytest.approx(expected, rel=1e-6)


def test_a_subspace_fit_offers_the_poles_of_a_linear_plant_as_a_start():
    data, truth = vk.Data(U, filtered(SHARP) + filtered(0.5) + NOISE), vk.GOBF([SHARP, 0.5])
    objective = Objective(PoleProblem(data, 3, poles=Poles.of("gobf", 3, [vk.Kautz(0, 0, 2)])), "stable")
    assert objective.poles_at(linear_starts(objective)[0]).basis.poles == pytest.approx(truth.poles, abs=0.01)


def test_a_surface_by_name_holds_the_other_sections_at_their_best():
    surface = vk.surface(wiener(filtered(SHARP) + filtered(0.5)), 3, basis="gobf", section=1)
    assert np.sort(surface.best.poles) == pytest.approx(np.sort(vk.GOBF([SHARP, 0.5]).poles), abs=0.02)
    curve = vk.figures.error_surface(surface, mark=surface.best)
    assert curve.data[0].x[np.argmin(curve.data[0].y)] == curve.layout.shapes[0].x0


def test_the_gradient_in_several_sections_is_that_of_the_error():
    bases = [vk.GOBF([SHARP, 0.3]), vk.GOBF([DAMPED, -0.2])]
    problem = PoleProblem(wiener(filtered(0.7, DAMPED)), 3, 2, "mse", poles=Poles.of("gobf", 3, bases))
    x, steps = problem.poles.parameters, 1e-6 * np.eye(6)
    differences = (problem.values(*(x + steps).T) - problem.values(*(x - steps).T)) / 2e-6
    assert 2 * problem.point(*x).normal_equations()[1] == pytest.approx(differences, rel=1e-3, abs=1e-7)


def test_no_descent_ends_in_a_valley_that_only_the_jitter_makes():
    train = vk.datasets.load()[0]
    ends = descents(train, 10, across=8, criterion="mse")
    assert sum("exact" in end.trace.stage for end in ends) > 3
    # Near the origin the plain model's error falls steadily with b, so no minimum lies there.
    assert (
        np.diff([error_of(train, vk.Kautz(b, -0.06, 10), "mse") for b in (-0.3, -0.1, 0.1, 0.3)]) < 0
    ).all()
    assert [end.basis for end in ends if end.basis.c > -0.2] == []


def test_polishing_goes_on_from_the_best_point_and_the_race_gives_advice():
    contenders = {
        name: {"method": "bayes", "evaluations": 6, "polish": name == "both"} for name in ("both", "one")
    }
    race = compare(wiener(filtered(SHARP)), 2, contenders=contenders, runs=2, criterion="mse")
    polished, rough = (race.runs[name][0] for name in contenders)
    assert polished.trace.value[6] == pytest.approx(rough.trace.value.min())
    assert polished.basis.pole == pytest.approx(SHARP, abs=0.002)
    assert "Use 'both'" in race.advice() and "Do not rely on one run of 'one'" in race.advice()


@pytest.mark.parametrize(
    ("call", "options", "cause"),
    [
        (vk.search, {"basis": "laguere"}, "Did you mean 'laguerre'"),
        (vk.search, {"start": vk.Laguerre(0.5, 2)}, "basis='laguerre'"),
        (vk.search, {"basis": "laguerre", "start": (0.5, -0.5)}, "a pole"),
        (vk.search, {"per_order": "yes"}, "True or False"),
        (vk.search, {"start": [vk.Kautz(0.5, -0.5, 2)] * 2}, "per_order=True"),
        (vk.surface, {"basis": "laguerre", "b": [0.5]}, "b does not apply"),
        (vk.surface, {"section": 1}, "no section 1"),
        (vk.surface, {"basis": 3}, "basis must be"),
    ],
)
def test_bad_requests_name_the_cause(call, options, cause):
    with pytest.raises(ValueError, match=cause):
        call(wiener(U), 2, **options)


def test_one_of_several_outputs_is_chosen():
    data = vk.Data(U, np.column_stack([filtered(0.2), filtered(0.8)]), output_names=["T1", "T2"])
    assert vk.search(data, 1, 1, basis="laguerre", output="T2").basis.pole == pytest.approx(0.8, abs=0.01)
    assert vk.surface(data, 1, 1, basis="laguerre", output="T1").best.pole == pytest.approx(0.2, abs=0.01)
    with pytest.raises(ValueError, match="T1, T2"):
        vk.search(data, 2)
