from dataclasses import replace

import numpy as np
import pytest
from example_models import example, inputs

import vkbench as vk
from vkbench.estimation.estimate import Estimate
from vkbench.estimation.experiment import Experiment


def test_two_channels_of_one_input_keep_their_own_states():
    data = vk.plants.drive()
    system = vk.fit(data, vk.Kautz(0.9, -0.7, 2), 2, orders={2: vk.Laguerre(0.5, 1)}).system
    estimate = replace(Estimate.at_rest(system, Experiment.of(data)), states=(np.array([1.0, 2, 3, 4]),))
    assert estimate.changed(system).states[0].tolist() == [1, 2, 3, 4]


def test_an_excerpt_keeps_the_few_short_records_that_reach_further():
    rng = np.random.default_rng(0)
    inputs = [0.2 * rng.standard_normal(300) for _ in range(50)] + [
        rng.standard_normal(200) for _ in range(2)
    ]
    whole = Experiment.of(vk.Data.from_records([(u, u) for u in inputs]))
    assert [len(record.y) for record in whole.part(10**6, 6).records].count(200) == 2


@pytest.mark.parametrize("step", [2, 3, 20_000])
@pytest.mark.parametrize("name", ["two inputs", "everything"])
def test_a_thinned_trace_has_the_rows_of_the_whole_one(name, step):
    model = example(name)
    u = inputs(model, 13_001)
    estimate = Estimate.guessed(model.system, Experiment.of(vk.Data(u, np.sin(np.arange(len(u))))))
    np.testing.assert_array_equal(estimate.trace(step), estimate.trace()[::step])
