"""Models and data that the tests of the analyses share."""

from dataclasses import replace

import numpy as np
from example_models import inputs, model_of, with_leader

import vkbench as vk
from vkbench.estimation.experiment import Scaling
from vkbench.systems.channels import Channel
from vkbench.systems.ensemble import Vote
from vkbench.systems.state_space import StateSpace
from vkbench.systems.weights import Integrator, Weights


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


def committee(*members):
    """From (weight, system) pairs."""
    models = [unscaled(system) for _, system in members]
    votes = tuple(Vote(index, 0, weight) for index, (weight, _) in enumerate(members))
    target = replace(models[0].targets[0], votes=votes)
    return replace(models[0], parts=tuple(model.leader for model in models), targets=(target,))


def lag(gain, pole=0.6, integrators=0):
    system = StateSpace.linear(
        (Channel(0, None),), [np.array([[pole]])], np.array([[1 - pole, 0]]), np.array([[gain, 0.0]])
    )
    return replace(system, integrators=(Integrator(integrators),))


def pendulum():
    """x(t+1) = 0.9 x + u + 0.5 x / √(1 + x²), which falls from near x = 0 to about ±5."""
    system = StateSpace.linear((Channel(0, None),), [np.array([[0.9]])], np.eye(1, 2), np.eye(1, 2))
    return unscaled(replace(system, projection=Weights(np.eye(1, 3)), feedback=Weights(np.array([[0.5]]))))
