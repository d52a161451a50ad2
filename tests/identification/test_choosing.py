"""Which model `identify` returns, and what it says of it. All plants are simulated."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal
from scipy.signal import lfilter

import vkbench as vk
from vkbench.estimation.arrangement import Validation
from vkbench.estimation.experiment import Experiment, Folding
from vkbench.identification import settings
from vkbench.identification.committee import committee
from vkbench.identification.criterion import Criterion
from vkbench.identification.finalists import Finalist
from vkbench.systems.system import Structure

pytestmark = pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")


def white(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def steps(samples, seed=0, hold=10):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, samples), hold)[:samples]


def lag(u, samples):
    return lfilter([0, 1 - np.exp(-1 / samples)], [1, -np.exp(-1 / samples)], u, axis=0)


def rms(values):
    return np.sqrt(np.mean(values**2))


def finalist(residuals, answer=0.0, structure=Structure.WIENER, parameters=10, risk=1.0, learned=False):
    candidate = SimpleNamespace(
        is_learned=learned,
        parameters=parameters,
        criterion=Criterion(0.0, 0.0, 0.01, parameters),
        estimate=SimpleNamespace(experiment=SimpleNamespace(folding=Folding.TIMES)),
    )
    part = SimpleNamespace(
        system=SimpleNamespace(structure=structure, is_linear=structure is Structure.LINEAR)
    )
    return Finalist(candidate, (0,), part, 400, residuals[:, None], np.full((50, 1), answer), risk)


def test_members_are_weighted_by_their_errors_and_risks_and_the_most_typical_leads():
    misfit = 0.01 * lag(white(0, 400), 10)
    finalists = [finalist(misfit, -0.1), finalist(-misfit, 0.1, risk=1.5), finalist(-1.1 * misfit)]
    finalists.append(finalist(9 * misfit))
    members = committee(finalists, 0, single=False).members
    assert members[0][1] is finalists[2] and len(members) == 3
    weights = {own: weight for weight, own in members}
    ratios = [weights[finalists[0]] / weights[own] for own in finalists[1:3]]
    assert ratios == pytest.approx(np.array([1.5, 1.21]) ** settings.WEIGHT_POWER, rel=1e-3)
    assert committee(finalists, 0, single=True).members == [(1.0, finalists[2])]


def test_only_a_learned_prior_lets_the_best_finalist_overrule_the_rest():
    misfit = 0.01 * lag(white(0, 400), 10)
    for learned, count in ((True, 1), (False, 3)):
        finalists = [
            finalist(1.4 * misfit, 0.1),
            finalist(misfit, learned=learned),
            finalist(1.5 * misfit, 0.2),
        ]
        assert len(committee(finalists, 0, single=False).members) == count


def test_a_simple_model_that_is_as_good_stands_alone_unless_it_answers_otherwise():
    noise = 0.01 * white(0, 400)
    others = [finalist(noise, parameters=40), finalist(noise, parameters=50)]
    for answer, is_alone in ((0.0, True), (0.2, False)):
        linear = finalist(1.03 * noise, answer, Structure.LINEAR, parameters=3)
        found = committee([*others, linear], 0, single=False)
        assert (found.members == [(1.0, linear)]) == is_alone


def test_samples_that_the_search_used_do_not_judge():
    u = white(0, 30_000)
    whole = Experiment.of(vk.Data(u, np.arange(30_000.0)))
    searched = whole.part(10_000)
    judging = Validation(5000, 20, 10, searched.places).of(whole)
    assert judging.length > 4500 and not set(judging.y[:, 0]) & set(searched.y[:, 0])


def test_many_inputs_that_all_matter_a_little_are_all_kept():
    def plant(u):
        return lag(u @ np.linspace(0.5, 1, 14), 3)

    u, new = (np.column_stack([steps(600, first + k, 5) for k in range(14)]) for first in (0, 50))
    model = vk.identify(vk.Data(u, plant(u) + 0.02 * white(0, 600)), degree=1)
    assert len(model.used_inputs) == 14 and model.score(vk.Data(new, plant(new))).fit > 98


def test_one_hammer_hit_gives_a_linear_model():
    def hit(newtons):
        u = np.zeros(700)
        u[100:104] = newtons * np.sin(np.pi * np.arange(1, 5) / 5)
        y = lfilter([0, 0.01], [1, -1.97, 0.99], u)
        return vk.Data(u + 0.1 * white(0, 700), y + 0.01 * y.std() * white(1, 700))

    model = vk.identify(hit(200))
    assert (
        model.structure == "linear" and model.score(hit(50)).fit > 90 and "only a step, a pulse" in str(model)
    )


def test_an_integrator_whose_input_moves_most_at_the_start_keeps_its_gain():
    numerator, denominator, _ = signal.cont2discrete(([5], [0.2, 1, 0]), 0.02)
    u = np.repeat(np.random.default_rng(1).uniform(-1, 1, 40), 20)
    y = lfilter(numerator[0], denominator, u)
    model = vk.identify(vk.Data(u, y + 5e-4 * white(0, 800)), degree=1)
    assert np.diff(model.simulate(np.ones(200)))[-1] == pytest.approx(5 * 0.02, rel=0.01)


def test_levels_that_were_never_tried_raise_the_expected_error():
    u, new = np.sign(steps(400, 0, 8)), steps(400, 1, 20)
    model = vk.identify(vk.Data(u, lag(u**3, 5) + 0.005 * white(0, 400)))
    assert 1 / 3 < rms(model.expected_error(new)) / rms(model.simulate(new) - lag(new**3, 5)) < 3
    assert rms(model.expected_error(np.sign(steps(400, 2, 8)))) < 0.01


def test_frequencies_that_were_never_tried_raise_the_expected_error_of_a_single_model():
    def plant(u):
        return lag(u, 10) + lfilter([0, 0.1, -0.2, 0.1], [1, -1.05, 0.94], u)

    u, again = (vk.signals.multisine(800, band=(0, 0.02), seed=seed).u for seed in (0, 1))
    model, new = (
        vk.fit(vk.Data(u, plant(u) + 0.005 * white(0, 800)), vk.Laguerre(0.9, 1), 1),
        steps(600, 1, 3),
    )
    assert 1 / 3 < rms(model.expected_error(new)) / rms(model.simulate(new) - plant(new)) < 3
    assert rms(model.expected_error(0.9 * again)) < 1.5 * model.findings.held_out_rmse


@pytest.fixture(scope="module")
def late():
    """A committee for a plant with a dead time of 9 samples."""
    u = steps(400, 3)
    delayed = np.r_[np.zeros(9), u[:-9]]
    y = lfilter([0, 0.1, 0.08], [1, -1.5, 0.68], delayed) + 0.3 * lag(delayed, 6) ** 2
    return vk.identify(vk.Data(u, y + lag(0.3 * white(3, 400), 10)))


def test_a_committee_has_its_leader_s_dead_time_and_its_own_gain(late):
    whole = vk.analysis.linearised(late, about=0)
    apart = whole.to_control(dead_time_apart=True)
    assert len(late.members) > 1 and apart.dead_time["u"] == pytest.approx(9, abs=1)
    assert apart.dcgain() == pytest.approx(whole.to_control().dcgain())


def test_the_summary_fits_on_half_a_screen_and_agrees_with_its_table(late):
    summary = late.summary()
    assert len(str(late).splitlines()) <= 25
    for structure, name in (("linear", "linear_held_out_rmse"), ("constant", "mean_held_out_rmse")):
        errors = [own["held_out_rmse"] for own in summary["candidates"] if own["structure"] == structure]
        assert summary[name] == min(errors)


def test_the_summary_s_modes_are_those_of_the_linearised_model():
    plant = vk.plants.random_plant("duffing", 1, samples=800, excitation="multisine", noise="white", snr=40)
    model = vk.identify(plant.train, structure="state-space")
    modes = np.array([complex(own["real"], own["imag"]) for own in model.summary()["modes"]])
    assert modes == pytest.approx(vk.analysis.modes(model).poles)
    assert np.abs(modes - max(plant.poles, key=np.imag)).min() < 0.02


def test_identify_needs_no_console(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    for progress in (None, True):
        assert vk.identify(vk.plants.drive(100), degree=1, progress=progress).degree == 1
