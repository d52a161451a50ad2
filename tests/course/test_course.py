"""The lessons' exercises, and the claims in their text."""

import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from cells import cells_of, run_cells

import vkbench as vk
from vkbench import report
from vkbench.course.exercises import EXERCISES

LESSONS = [f"course/{number}" for number in range(1, 8)]

# What a student who has missed the point would answer.
MISTAKES = {
    "1a": [(1.6 / 1.8, 0.8), (-0.8, 1.6 / 1.8), (0.8, -0.8)],
    "1b": [21, 54, 56],
    "2a": [20**3, 1540, 1771],
    "2b": [[[3, 4], [4, -1]], [[3, 4], [0, -1]]],
    "2c": [np.outer([1, 0.5, 0.25], [1, 0.5, 0.25]), np.diag([1, 0.25, 0.0625])],
    "3a": [(0.964, -0.806), (0.94, -0.7), (1.5, -0.6)],
    "3b": [(-0.5, 0.4), (0.5, -0.4)],
    "4a": [0.01, 1, 10],
    "4b": [
        (9, 25, 0.93, 1.3),
        (9, 25, 0.75, 1.3),
        (9, 25, 0, 1),
        (12, 37, 0.6, -2),
        (9, 0, 0.8, 0),
        (9, -1e-3, 0.8, 1.3),
    ],
    "4c": [(0.3, -0.3), (-0.4, -0.8)],
    "5a": [(0.1, 0, 0), (0.0004, 0.1197, 0.8814)],
    "5b": [2.86, 6.0, 10.0],
    "6a": [4e-4, 1.25e-4, 0],
    "6b": [2, 22],
    "7a": [0.1, 0.38, 0.48, 0.154],
    "7b": [1, 0.4, -0.5, -2.5],
}


@cache
def lesson(number):
    return SimpleNamespace(**run_cells(f"course/{number}"))


def worked_solutions(name):
    """The code in each hidden solution, by the exercise checked just before it."""
    text = "\n".join(cell.source for cell in cells_of(name))
    pattern = r'check\("(\w+)", answer\)\n<details><summary>.*?```python\n(.*?)```.*?</details>'
    return dict(re.findall(pattern, text, re.DOTALL))


def trace(figure, name):
    return next(trace for trace in figure.data if (trace.name or "").startswith(name))


def test_every_exercise_is_in_a_lesson_and_unanswered():
    assert [key for name in LESSONS for key in worked_solutions(name)] == list(EXERCISES)
    verdicts = [v for k in range(1, 8) for v in lesson(k).shown if isinstance(v, vk.course.Verdict)]
    assert [verdict.correct for verdict in verdicts] == [None] * len(EXERCISES)


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_worked_solution_passes_and_mistakes_do_not(exercise):
    scope = dict(vars(lesson(int(exercise[0]))))
    exec(worked_solutions(f"course/{exercise[0]}")[exercise], scope)
    assert vk.course.check(exercise, scope["answer"]).correct is True
    for mistake in MISTAKES[exercise]:
        assert vk.course.check(exercise, mistake).correct is False, mistake


@pytest.mark.parametrize("exercise", EXERCISES)
def test_an_answer_of_the_wrong_kind_is_told_so_and_raises_nothing(exercise):
    for answer in ["<b>x", [], np.ones(7), [[1], [2, 3]], float("nan"), 1j, {"b": 1}, len, 10**400]:
        verdict = vk.course.check(exercise, answer)
        assert verdict.correct is False and not verdict
        assert "<b>" not in verdict._repr_html_()
    assert vk.course.check(exercise, (0.5, ...)).correct is None


def test_a_rounded_answer_passes():
    assert vk.course.check("1a", [0.89, -0.8])
    assert vk.course.check("5a", [0.10, 0.12, 0.38])


def test_a_basis_stands_for_its_pair_and_a_pole_is_named_as_one():
    assert vk.course.check("1a", vk.Kautz.from_pole(0.8 + 0.4j, 2))
    assert "Refine the grid" in vk.course.check("3a", vk.Kautz(0.5, -0.5, 6)).message
    for exercise in ("1a", "3a"):
        for pole in (0.8 + 0.4j, (0.8 + 0.4j, 0.8 - 0.4j), vk.Kautz(0.9, -0.7, 2).poles):
            assert "That is a pole" in vk.course.check(exercise, pole).message
        assert vk.course.check(exercise, vk.Laguerre(0.5, 2)).message.endswith("should be a pair (b, c).")


def test_a_descent_that_misses_is_told_where_it_ended():
    end = vk.search(vk.datasets.load()[0], 6, method="lm", start=(-0.4, -0.8), criterion="mse").basis
    assert f"ends at ({end.b:.2f}, {end.c:.2f})" in vk.course.check("4c", (-0.4, -0.8)).message


def test_the_first_lesson_runs_with_the_pole_of_exercise_1b():
    scope = {"interactive": False}
    exec(
        next(c.source for c in cells_of("course/1") if "pole = 0.95" in c.source).replace("0.95", "0.98"),
        scope,
    )
    assert vk.course.check("1b", scope["needed"]["Laguerre, pole 0.6"])


def test_an_unknown_exercise_is_refused():
    with pytest.raises(ValueError, match="7z"):
        vk.course.check("7z", 1)


@pytest.mark.parametrize("name", ["start", *LESSONS])
def test_links_lead_to_shipped_notebooks(name):
    folder = report.find_notebook(name).path.parent
    links = [link for cell in cells_of(name) for link in re.findall(r"\]\((\S+\.ipynb)\)", cell.source)]
    targets, shipped = {(folder / link).resolve() for link in links}, report.shipped_notebooks()
    assert targets and targets <= set(shipped.values())
    if name == "start":
        assert set(shipped.values()) - targets == {shipped["start"]}


def test_a_resonance_needs_many_laguerre_functions_and_few_kautz():
    one = lesson(1)
    delays, laguerre, guessed, exact = one.needed.values()
    assert delays > laguerre > 4 * guessed and exact == 2
    assert one.missed(one.h, one.kautz) < 1e-20
    assert one.a[one.rho.argmin()] == pytest.approx(0.6, abs=0.02)
    assert np.log(0.01) / np.log(one.rho.min() ** 2) == pytest.approx(laguerre, abs=2)
    assert (one.kautz.b, one.kautz.c) == pytest.approx((2 * one.pole.real / 1.9025, -0.9025))
    drawn = trace(one.draw(7), "Laguerre")
    assert drawn.name.endswith(f"{one.missed(one.h, vk.Laguerre(0.6, 7)):.2%}")
    assert trace(one.draw(7), "Plain delays").y[:8] == pytest.approx(one.h[:8])


def test_two_pulses_trace_a_diagonal_of_the_kernel():
    two = lesson(2)
    assert two.plant(two.past[::-1])[-1] == pytest.approx(two.h1 @ two.past + two.past @ two.h2 @ two.past)
    near, far = (trace(two.draw(gap), "difference").y for gap in (3, 25))
    assert near[3:] == pytest.approx(2 * np.diag(two.h2, 3)[:42])
    assert np.abs(far).max() < 0.05 * np.abs(near).max()
    assert two.errors["2 Kautz functions"] < two.errors["30 lags"] / 5
    assert (two.model.n_terms, trace(vk.course.term_growth(), "degree 2").y[29]) == (5, 495)


def test_the_surface_has_local_minima_and_the_constraint_can_be_in_the_way():
    three = lesson(3)
    assert three.valleys > 10 and 0 < three.surface.ill_conditioned.mean() < 0.02
    assert (np.diff(np.log([end.value for end in three.descents])) > 0.1).all()
    held, free = three.found["complex"], three.found["stable"]
    assert held.status == "edge" and abs(held.basis.pole.imag) < 0.01
    assert free.value < held.value / 10 and free.value == pytest.approx(0.05**2, rel=0.1)
    titles = [note.text for note in three.draw(0.97, -0.79).layout.annotations]
    assert f"{three.surface.values.min():.4f}" in titles[-1]


def test_marquardt_finds_the_ripple_only_by_luck():
    four = lesson(4)
    good, bad = four.runs["good"], four.runs["bad"]
    assert good[-1].best.x == pytest.approx([12, 37, 0.6, -2], rel=1e-3)
    assert bad[-1].best.x[:2] == pytest.approx([12, 37], rel=0.05) and bad[-1].best.cost > 10
    assert [end.cost < 1 for end in four.ends.values()].count(True) == 1
    assert not all(step.accepted for step in good)
    for step, following in zip(good[1:], good[2:], strict=False):
        assert following.damping == pytest.approx(step.damping * (0.1 if step.accepted else 10))
    by_hand = np.linalg.solve(four.J.T @ four.J * (1 + np.eye(4)), -four.J.T @ four.r)
    assert good[1].trial.x == pytest.approx(four.x + by_hand)
    differences = [(four.curve(four.x + d) - four.curve(four.x - d)) / 2e-6 for d in 1e-6 * np.eye(4)]
    assert np.transpose(differences) == pytest.approx(four.J, abs=1e-5)
    assert (np.diff(np.log([end.value for end in four.descents.values()])) > 0.1).all()
    assert all(len(end.trace) < 60 for end in four.descents.values())
    assert all(four.draw(step, start).data for step in (0, four.last) for start in four.runs)


def test_the_luck_does_not_hang_on_rounding():
    four, rng = lesson(4), np.random.default_rng(0)
    for start in four.starts["good"] * (1 + 1e-10 * rng.standard_normal((10, 4))):
        assert four.descend(four.y, start)[-1].best.cost < 1e-3


def test_bayesian_optimisation_follows_the_expected_improvement():
    five = lesson(5)
    assert five.best_x == pytest.approx(8, abs=0.05)
    assert five.by_drawing == pytest.approx(five.by_formula, rel=0.02)
    assert five.early.acquisition(five.grid).max() == pytest.approx(five.by_formula, rel=0.01)
    for figure in map(five.draw, range(3, 16)):
        curve, marker = figure.data[-2:]
        assert np.interp(marker.x, curve.x, curve.y) == pytest.approx(marker.y)
        assert ("peak" in marker.name) == (marker.y[0] > curve.y.max() / 2)
    assert len(five.bayes.trace) == 40 and five.bayes.value < 1.15 * five.surface.values.min()
    assert five.polished.value <= five.surface.values.min() and len(five.polished.trace) < 30


def test_the_least_training_error_belongs_to_the_worst_model():
    six = lesson(6)
    training = np.array([model.score(six.train).mse for model in six.plain.values()])
    held_out = np.array([model.score(six.test, after=six.train).mse for model in six.plain.values()])
    assert (np.diff(training) < 0).all() and f"{training[-1]:.0e}" == "2e-04"
    assert training[-1] / six.train.y.var() == pytest.approx(1e-3, rel=0.5)
    assert 0 < held_out.argmin() < 10 and held_out[-1] > 2e6 * six.test.y.var()
    largest = [np.abs(six.plain[size].system.coefficients).max() for size in (12, 22)]
    assert largest[1] > 100 * largest[0]
    remedies = six.table.iloc[1:]
    assert (remedies["training MSE"] > training[-1]).all()
    assert (remedies["test MSE"] < six.test.y.var() / 2).all()


def test_the_expected_error_grows_with_the_true_one_and_feedback_gives_the_controller():
    seven = lesson(7)
    _, expected, found = seven.foresight.to_numpy().T
    assert len(seven.rivals) > 1 and found[0] == pytest.approx(0.03, rel=0.2) and found[-1] > 10 * found[0]
    assert (np.diff(expected) > 0).all() and (np.abs(np.log(expected / found)) < np.log(3)).all()
    near, far = (np.ptp([line.y for line in seven.draw(size).data[1:-2]], axis=0).max() for size in (1, 4))
    assert far > 5 * near
    gains, fits = seven.bias.to_numpy().T
    assert (gains[0], fits[0]) == pytest.approx((-0.5, 100), rel=0.01)
    assert (np.diff(gains) > 0).all() and gains[-1] == pytest.approx(1, abs=0.1)
    assert seven.static_gain(seven.found) == pytest.approx(1, abs=0.15) and gains[2] < 0.8
