"""Low rank, splines, output filters, feedback, the learned prior and the entropy loss, on known plants."""

import known_systems as known
import numpy as np
import pytest
from known_systems import FITS, KAUTZ, LAGS, LAGUERRE, fresh_error, measurements, records

import vkbench as vk

FILTERED = {"basis": KAUTZ, "degree": 3, "output_basis": LAGUERRE}
TWO = FITS["two inputs"][1]
COMBINATIONS = {
    "even curve": (lambda u: known.linear(u) ** 2, {"basis": KAUTZ, "rank": 1}, "Wiener"),
    "spline": (*FITS["spline"], "Wiener"),
    "rank 2": (known.parallel_wiener, {"basis": KAUTZ, "degree": 3, "rank": 2}, "parallel Wiener"),
    "input spline": (known.hammerstein, {**FITS["hammerstein"][1], "spline": 8}, "Hammerstein"),
    "filtered rank 1": (known.wiener_hammerstein, {**FILTERED, "rank": 1}, "Wiener-Hammerstein"),
    "filtered spline": (known.wiener_hammerstein, {**FILTERED, "spline": 8}, "Wiener-Hammerstein"),
    "filtered dense": (known.wiener_hammerstein, FILTERED, "Wiener-Hammerstein"),
    "filtered rank 2": (known.parallel_wiener_hammerstein, {**FILTERED, "rank": 2}, "Wiener-Hammerstein"),
    "low-rank loop": (known.narx, {"basis": LAGS, "feedback": LAGS, "rank": 2}, "NARX"),
    "linear loop": (known.linear, {"basis": vk.Laguerre(0, 4), "degree": 1, "feedback": vk.Laguerre(0, 4)}, "ARX"),
    "smaller order": (known.quadratic, {"basis": KAUTZ.resized(8), "orders": {2: 4}}, "Volterra"),
    "learned orders": (known.unlike_kernels, {**FITS["orders"][1], "prior": "learned"}, "Volterra"),
    "two inputs, learned": (known.two_inputs, {**TWO, "prior": "learned"}, "Volterra"),
    "two inputs, rank 1": (known.two_inputs, {**TWO, "rank": 1}, "Wiener"),
    "static": (lambda u: u - u**3, {"basis": None, "degree": 3, "feedthrough": True}, "static"),
}  # fmt: skip
ROBUST = {
    **FITS,
    "plain": (known.quadratic, {"basis": KAUTZ, "plain": True}),
    "plain, two inputs": (known.two_inputs, {**TWO, "plain": True}),
}


@pytest.mark.parametrize("name", COMBINATIONS)
def test_each_structure_recovers_its_plant(name):
    plant, options, structure = COMBINATIONS[name]
    for seed in range(3):
        data = measurements(plant, seed=seed)
        model = vk.fit(data, **options)
        assert model.structure == structure
        assert fresh_error(model, plant) < 0.7
        assert model.findings.training_rmse == pytest.approx(known.NOISE * data.y.std(), rel=0.3)


@pytest.mark.parametrize("seed", range(8))
def test_the_learned_prior_s_initial_state_explains_the_very_first_samples(seed):
    data = measurements(known.two_inputs, [300], seed=seed)
    assert vk.fit(data, **TWO, prior="learned").findings.training_rmse < 1.3 * known.NOISE * data.y.std()


def test_the_learned_prior_does_not_mistake_the_constant_for_slow_noise():
    for seed in range(4, 7):
        rng = np.random.default_rng(seed)
        u = np.repeat(rng.uniform(-1, 1, 700), 10)[:700]
        clean = known.unlike_kernels(u)[100:]
        data = vk.Data(u[100:], clean + known.NOISE * clean.std() * rng.standard_normal(600))
        model = vk.fit(data, **FITS["orders"][1], prior="learned")
        assert model.score(data, warmup=20).rmse < 1.2 * known.NOISE * clean.std()


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_wiener_hammerstein_plant_is_recovered_from_steps(seed):
    rng = np.random.default_rng(seed)
    u = np.repeat(rng.uniform(-1, 1, 70), 10)
    clean = known.wiener_hammerstein(u)[100:]
    data = vk.Data(u[100:], clean + known.NOISE * clean.std() * rng.standard_normal(600))
    assert vk.fit(data, **FILTERED, rank=1).findings.training_rmse < 1.15 * known.NOISE * clean.std()


def test_the_learned_prior_beats_the_tuned_one_on_a_low_rank_plant():
    data = measurements(known.wiener, [200])
    learned, tuned = (
        fresh_error(vk.fit(data, KAUTZ, 4, prior=p), known.wiener) for p in ("learned", "tuned")
    )
    assert learned < 0.5 * tuned


def with_outliers(plant, share, seed=0, at_rest=False):
    ((u, y),) = records(plant, [800], seed, at_rest)
    rng = np.random.default_rng(seed)
    return vk.Data(
        u, y + (rng.random(800) < share) * y.std() * rng.uniform(3, 10, 800) * rng.choice([1, 1, -1], 800)
    )


def entropy_and_squares(name, share, seed=0):
    plant, options = ROBUST[name]
    data = with_outliers(plant, share, seed, at_rest="plain" in options)
    return [fresh_error(vk.fit(data, **options, loss=loss), plant) for loss in ("entropy", "squares")]


@pytest.mark.parametrize("name", ROBUST)
def test_entropy_ignores_gross_outliers(name):
    entropy, squares = entropy_and_squares(name, 0.1)
    assert entropy < min(squares / 5, 1.0)


@pytest.mark.parametrize("name", ["default", "plain", "plain, two inputs", "wiener", "narx"])
def test_entropy_costs_little_without_outliers(name):
    entropy, squares = np.mean([entropy_and_squares(name, 0.0, seed) for seed in range(5)], axis=0)
    assert entropy < 1.1 * squares


@pytest.mark.parametrize("criterion", ["validation", "mse"])
def test_a_search_by_entropy_finds_the_poles_among_outliers(criterion):
    data = with_outliers(known.quadratic, 0.1, at_rest=True)
    entropy, squares = (vk.search(data, 4, criterion=criterion, loss=loss) for loss in ("entropy", "squares"))
    assert (entropy.basis.b, entropy.basis.c) == pytest.approx((0.9, -0.7), abs=0.01)
    assert fresh_error(entropy.model, known.quadratic) < fresh_error(squares.model, known.quadratic) / 5
