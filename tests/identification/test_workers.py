"""Where a line of search runs, and how far ahead, changes nothing in the model."""

import _thread
import pickle

import numpy as np
import pytest

import vkbench as vk
from vkbench.compiled import processes
from vkbench.estimation.experiment import Experiment
from vkbench.identification import workers


@pytest.fixture(scope="module")
def data():
    plant = vk.plants.random_plant("wiener-hammerstein", 1, samples=300).train
    return vk.Data(np.column_stack([plant.u, np.random.default_rng(0).standard_normal(300)]), plant.y)


@pytest.fixture
def asked(monkeypatch):
    """Calls each of its entries when a helper, which is ready by then, is given a task."""
    monkeypatch.setenv("VKBENCH_HELPERS", "1")
    (helper,) = processes._running_helpers()
    assert helper.answer(pickle.dumps(workers._load_kernels))
    listeners, answer = [], processes._Helper.answer

    def heard(helper, question):
        for listener in listeners:
            listener(question)
        return answer(helper, question)

    monkeypatch.setattr(processes._Helper, "answer", heard)
    return listeners


def test_a_helper_gives_the_model_of_one_core_to_the_last_digit(data, asked, monkeypatch, tmp_path):
    asked.append((questions := []).append)
    vk.identify(data).save(tmp_path / "shared.json")
    assert len(questions) > 10
    monkeypatch.setenv("VKBENCH_HELPERS", "0")
    monkeypatch.setattr(processes, "cores", lambda: 1)
    vk.identify(data).save(tmp_path / "alone.json")
    assert (tmp_path / "shared.json").read_text() == (tmp_path / "alone.json").read_text()


def test_an_interrupt_while_a_helper_works_gives_the_best_model_so_far(data, asked):
    seen = []
    asked.append(lambda _: seen and _thread.interrupt_main())
    model = vk.identify(data, callback=seen.append)
    assert "Interrupted" in str(model)
    assert model.score(data).fit >= seen[0].score(data).fit - 5


def test_an_experiment_comes_back_from_a_pickle_as_itself_and_else_as_a_copy(data):
    experiment = Experiment.of(data)
    sent, y = pickle.dumps(experiment), experiment.y.copy()
    assert pickle.loads(sent) is experiment
    del experiment
    np.testing.assert_array_equal(pickle.loads(sent).y, y)
