"""Models and data that the tests of the analyses share."""

from dataclasses import replace

import numpy as np
from example_models import inputs, model_of, with_leader

import vkbench as vk
from vkbench.estimation.experiment import Scaling


def observed(model, samples=300, seed=0):
    """The model's own outputs, with white noise."""
    u = inputs(model, samples, seed + 1000)
    y = model.stream().advance(u)
    y += 0.05 * np.random.default_rng(seed).standard_normal(y.shape)
    return vk.Data(
        u, y, model.dt, input_names=model.input_names, output_names=model.output_names, simulated=True
    )


def unscaled(system):
    """A model whose scaled units are the user's, trained on inputs from -1 to 1."""
    model = model_of(system, vk.Data(np.linspace(-1, 1, 50), np.linspace(-1, 1, 50)))
    return replace(
        with_leader(model, rest_state=0 * model.rest_state), scaling=Scaling(*np.array([[0.0], [1.0]] * 2))
    )
