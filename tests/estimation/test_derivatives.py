"""Every analytic derivative against central differences."""

from dataclasses import replace

import known_systems as known
import numpy as np
import pytest
from example_models import EXAMPLES, example, inputs
from numpy.testing import assert_allclose

import vkbench as vk
from vkbench.estimation.estimate import Estimate
from vkbench.estimation.experiment import Experiment
from vkbench.estimation.learned_prior import MarginalLikelihood
from vkbench.estimation.output_error import GROUPS
from vkbench.estimation.refinement import prepared
from vkbench.searching.pole_problem import PoleProblem
from vkbench.systems.monomials import Monomials, all_monomials


def differences(function, x, step=1e-6):
    return np.array(
        [(function(x + move) - function(x - move)) / (2 * step) for move in step * np.eye(len(x))]
    ).T


def estimate_of(name):
    """A hand-built system on two records, one with missing outputs, that it does not fit."""
    model, rng = example(name), np.random.default_rng(2)
    pairs = [
        (inputs(model, length, seed=length), rng.standard_normal((length, len(model.output_names))))
        for length in (70, 40)
    ]
    pairs[0][1][[9, 30, 31]] = np.nan
    return Estimate.guessed(model.system, Experiment.of(vk.Data.from_records(pairs)))


@pytest.mark.parametrize("free", [GROUPS, ["states"], ["poles"], GROUPS[2:]], ids="+".join)
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_output_s_jacobian(name, free):
    problem = prepared(estimate_of(name), free)
    x = problem.start + 0.01 * np.random.default_rng(0).standard_normal(len(problem.start))

    def output(x):
        estimate = problem.unpack(x)
        runs = zip(estimate.experiment.records, estimate.states, strict=True)
        return np.concatenate(
            [estimate.system.run(run.u, s, estimate.system.delay)[0] for run, s in runs]
        ).ravel()

    rows = problem.jacobian(x).reshape(-1, len(x) + 1)
    assert_allclose(rows[:, -1], output(x), atol=1e-12)
    assert_allclose(rows[:, :-1].ravel(), differences(output, x).ravel(), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("coloured", [False, True])
@pytest.mark.parametrize("name", ["two inputs", "spline", "narx", "everything", "units", "two outputs"])
def test_the_gradient_of_the_penalised_free_run_error(name, coloured):
    estimate = estimate_of(name)
    noises = tuple(replace(noise, a1=-0.5, a2=0.2) for noise in estimate.prior.noises)
    problem = prepared(replace(estimate, prior=replace(estimate.prior, noises=noises, coloured=coloured)))
    point = problem.evaluate(problem.start + 0.01)
    expected = differences(lambda x: problem.evaluate(x).cost, point.x, 1e-5)
    assert_allclose(2 * point.normal_equations()[1], expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["volterra", "two inputs"])
def test_the_marginal_likelihood_s_gradient(name, sparse):
    estimate = estimate_of(name)
    monomials = all_monomials(estimate.system.n_functions, 3 if name == "volterra" else 2)
    monomials = Monomials(monomials.terms[:-2], monomials.n_variables) if sparse else monomials
    likelihood = MarginalLikelihood(estimate, monomials, ["poles", "states"], None, 0.99)
    moves = 0.05 * np.random.default_rng(0).standard_normal(len(likelihood.start))
    # A sparse polynomial keeps W diagonal.
    fixed = np.zeros(len(moves), dtype=bool)
    fixed[slice(*likelihood.edges[:2])] = sparse & (np.eye(monomials.n_variables) == 0).ravel()
    x = likelihood.start + moves * ~fixed
    expected = differences(lambda x: likelihood(x)[0], x) * ~fixed
    assert_allclose(likelihood(x)[1], expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("criterion", ["mse", "validation"])
@pytest.mark.parametrize(
    "plant, options",
    [
        (known.wiener, {}),
        (known.two_inputs, {"delay": [2, 20], "feedthrough": [True, False]}),
        (known.two_inputs, {"fixed": {"u1": known.KAUTZ}}),
    ],
)
def test_the_pole_problem_s_gradient(plant, options, criterion):
    pairs = known.records(plant, [600, 80])
    pairs[0][1][::9] = np.nan
    problem = PoleProblem(vk.Data.from_records(pairs), 3, 2, criterion, **options)
    for x in np.array([[0.8, -0.5], [-0.2, 0.4]]):
        point = problem.point(*x)
        hessian, gradient = point.normal_equations()
        expected = differences(lambda x: problem.values(*x)[0], x, 1e-5)
        assert point.cost == pytest.approx(problem.values(*x)[0], rel=1e-9)
        assert_allclose(2 * gradient, expected, atol=1e-3 * np.abs(expected).max())
        assert np.linalg.eigvalsh(hessian).min() > 0


def test_at_an_exact_fit_the_pole_problem_s_curvature_is_exact():
    problem = PoleProblem(known.measurements(known.quadratic, at_rest=True, noise=0), 4, 2, "mse")
    hessian, centre = problem.point(0.9, -0.7).normal_equations()[0], np.array([0.9, -0.7])
    for move in 2e-4 * np.array([[1, 0], [0, 1], [1, -1]]):
        rise = np.mean([problem.values(*(centre + sign * move))[0] for sign in (1, -1)])
        assert move @ hessian @ move == pytest.approx(rise, rel=0.01)
