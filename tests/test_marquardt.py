import numpy as np
import pytest

from vkbench.compiled.cholesky import Cholesky
from vkbench.marquardt import Point, Settings, marquardt_steps, minimise

TIMES = np.linspace(0, 4, 30)


def problem(residuals, jacobian):
    def evaluate(x):
        r = np.asarray(residuals(*x))
        j = np.asarray(jacobian(*x), dtype=float)
        return Point(x, float(r @ r), lambda: (j.T @ j, j.T @ r))

    return evaluate


ROSENBROCK = problem(lambda x, y: [10 * (y - x * x), 1 - x], lambda x, y: [[-20 * x, 10], [-1, 0]])
DECAY = problem(
    lambda a, k: a * np.exp(-k * TIMES) - 3e6 * np.exp(-0.7 * TIMES),
    lambda a, k: (np.exp(-k * TIMES) * [np.ones(30), -a * TIMES]).T,
)
REDUNDANT = problem(lambda x, y, idle: [x + y - 2], lambda x, y, idle: [[1, 1, 0]])


def steps_and_reason(evaluate, start, settings):
    steps, generator = [], marquardt_steps(evaluate, start, settings)
    while True:
        try:
            steps.append(next(generator))
        except StopIteration as end:
            return steps, end.value


@pytest.mark.parametrize("update", ["marquardt", "nielsen"])
@pytest.mark.parametrize(
    "evaluate, start, minimum",
    [(ROSENBROCK, [-1.2, 1], [1, 1]), (DECAY, [1e6, 2], [3e6, 0.7]), (REDUNDANT, [0, 0, 5], [1, 1, 5])],
)
def test_known_minima_are_reached(evaluate, start, minimum, update):
    assert minimise(evaluate, start, Settings(update=update)).x == pytest.approx(minimum, rel=1e-6)


def test_a_bound_holds_one_parameter_while_the_other_goes_on():
    bounds = np.array([-2.0, -2.0]), np.array([0.5, 2.0])
    assert minimise(ROSENBROCK, [-1.2, 1], Settings(), bounds).x == pytest.approx([0.5, 0.25], abs=1e-5)


def test_a_rejected_step_keeps_the_point_and_raises_the_damping():
    steps, _ = steps_and_reason(ROSENBROCK, [-1.2, 1], Settings(increase=4, decrease=3))
    assert {step.accepted for step in steps} == {True, False}
    for before, step, after in zip(steps, steps[1:], steps[2:], strict=False):
        assert step.accepted == (step.trial.cost < before.best.cost)
        assert step.best is (step.trial if step.accepted else before.best)
        assert after.damping == pytest.approx(step.damping * (1 / 3 if step.accepted else 4))


@pytest.mark.parametrize("update", ["marquardt", "nielsen"])
def test_a_trial_that_is_not_a_number_is_rejected(update):
    root = problem(lambda x: [np.sqrt(x) - 0.1 if x > 0 else np.nan], lambda x: [[0.5 / np.sqrt(abs(x))]])
    assert minimise(root, [4.0], Settings(update=update)).x == pytest.approx([0.01])


@pytest.mark.parametrize(
    "settings, reason",
    [
        (Settings(iterations=2), "iterations"),
        (Settings(cost_tolerance=0.1), "cost"),
        (Settings(gradient_tolerance=1e-2), "gradient"),
        (Settings(parameter_tolerance=0.05), "parameters"),
        (Settings(improvement_tolerance=0.5), "improvement"),
        (Settings(smallest_step=1e-3), "step"),
    ],
)
def test_each_tolerance_ends_the_iteration(settings, reason):
    assert steps_and_reason(ROSENBROCK, [-1.2, 1], settings)[1] == reason


def test_the_step_solves_marquardt_s_scaled_equations():
    rng = np.random.default_rng(0)
    jacobian = rng.standard_normal((20, 4)) * [1e-3, 1, 10, 1e3]
    hessian, gradient = jacobian.T @ jacobian, jacobian.T @ rng.standard_normal(20)
    expected = np.linalg.solve(hessian + 0.3 * np.diag(np.diag(hessian)), -gradient)
    assert -Cholesky(hessian, 0.3).solve(gradient) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("options", [{"update": "nielson"}, {"damping": 0}, {"iterations": -1}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Settings(**options)
