"""Models of every structure, built by hand with random parameters, and data to go with them."""

from dataclasses import replace
from functools import cache

import numpy as np

import vkbench as vk
from vkbench.estimation.estimate import Estimate
from vkbench.estimation.experiment import Experiment
from vkbench.estimation.finishing import Part
from vkbench.model.findings import Findings, Tried
from vkbench.systems.channels import FEEDBACK, STATIC_MAP, Channel
from vkbench.systems.curves import Limit, Spline
from vkbench.systems.ensemble import Vote
from vkbench.systems.monomials import all_monomials
from vkbench.systems.series import Series
from vkbench.systems.state_space import StateSpace
from vkbench.systems.weights import Integrator, Weights

KAUTZ, LAGUERRE, GOBF = vk.Kautz(0.7, -0.5, 3), vk.Laguerre(0.6, 2), vk.GOBF([0.5, 0.3 + 0.5j], 4)
FED_BACK, FILTERED = Channel(FEEDBACK, vk.Laguerre(0.0, 2)), Channel(STATIC_MAP, LAGUERRE, feedthrough=True)
STRUCTURES = {
    "linear": {"channels": [Channel(0, KAUTZ, 2, True), Channel(1, LAGUERRE)], "degree": 1},
    "linear loop": {"channels": [Channel(0, GOBF, 1), FED_BACK, FILTERED], "degree": 1, "rank": 2},
    "static": {"channels": [Channel(0, None, 0, True)], "degree": 3},
    "volterra": {"channels": [Channel(0, KAUTZ)], "degree": 3, "clipped": True},
    "two inputs": {"channels": [Channel(0, LAGUERRE, 3), Channel(2, KAUTZ, 1, True)], "degree": 2},
    "wiener": {"channels": [Channel(0, GOBF, 0, True)], "degree": 4, "rank": 1, "clipped": True},
    "hammerstein": {"channels": [Channel(0, None, 2, True), Channel(STATIC_MAP, KAUTZ)], "degree": 3},
    "wiener-hammerstein": {"channels": [Channel(0, KAUTZ, 1), FILTERED], "degree": 3, "rank": 2},
    "spline": {"channels": [Channel(0, KAUTZ), FILTERED], "degree": 1, "rank": 2, "knots": 7},
    "narx": {"channels": [Channel(0, vk.Laguerre(0.0, 2)), FED_BACK], "degree": 2, "clipped": True},
    "everything": {
        "channels": [Channel(0, GOBF, 4, True), Channel(1, None, 0, True), FED_BACK, FILTERED],
        "degree": 2,
        "rank": 3,
        "knots": 5,
        "clipped": True,
        "saturates": True,
    },
}
STATE_SPACES = {
    "modal": {"blocks": [2, 1, 2]},
    "units": {"blocks": [3], "units": 3, "sharp": 1},
    "end stop": {"blocks": [1], "units": 1, "integrators": 1, "limit": Limit(-0.05, 0.05, saturates=True)},
    "double integrator": {"blocks": [2], "integrators": 2},
    "two outputs": {"blocks": [2, 2], "outputs": 2, "units": 2},
}
EXAMPLES = [*STRUCTURES, *STATE_SPACES]


def inputs(model, samples=200, seed=1):
    """Inputs inside the training range."""
    return np.random.default_rng(seed).uniform(*model.input_range, (samples, len(model.input_names)))


def model_of(system, data, findings=Findings()):  # noqa: B008
    return vk.Model.of(
        Part.of(Estimate.at_rest(system, experiment := Experiment.of(data))),
        experiment,
        data,
        *[findings] * data.n_outputs,
    )


def with_leader(model, **changes):
    return replace(model, parts=(replace(model.leader, **changes),))


def renamed(model, output_name):
    return replace(model, targets=(replace(model.targets[0], name=output_name), *model.targets[1:]))


def unclipped(model):
    return with_leader(model, system=model.system.with_limits(None))


@cache
def example(name):
    return _built(**STRUCTURES[name]) if name in STRUCTURES else _state_space(**STATE_SPACES[name])


def _state_space(blocks, outputs=1, units=0, sharp=0, integrators=0, limit=None):
    rng, order = np.random.default_rng(0), sum(blocks)
    channels = (Channel(0, None, 0, True), Channel(1, None, 3))
    stable = [0.8 * np.linalg.qr(rng.standard_normal((size, size)))[0] for size in blocks]
    system = StateSpace.linear(
        channels,
        stable,
        0.4 * rng.standard_normal((order, 3)),
        0.5 * rng.standard_normal((outputs, order + 2)),
    )
    if units:
        shapes = {"projection": (units, order + 3), "feedback": (order, units), "bypass": (outputs, units)}
        scales = {"projection": 0.8, "feedback": 0.05, "bypass": 0.3}
        weights = {name: Weights(scales[name] * rng.standard_normal(shape)) for name, shape in shapes.items()}
        system = replace(system, sharp=sharp, **weights)
    system = replace(
        system, integrators=(Integrator(integrators, 0.01),) * outputs, limits=(limit,) * outputs
    )
    y = 7 + 3 * rng.standard_normal((300, outputs)) * 10.0 ** np.arange(outputs)
    return model_of(system, vk.Data(rng.uniform(-2, 5, (300, 2)), y, 0.05, simulated=True))


def _built(channels, degree, rank=None, knots=0, clipped=False, saturates=False):
    rng = np.random.default_rng(0)
    n_states = sum(channel.size for channel in channels if channel.source != STATIC_MAP)
    monomials, looped = all_monomials(rank or n_states, degree), FED_BACK in channels
    gain = 0.15 if looped else 0.6
    coefficients = (
        gain * rng.standard_normal(len(monomials) + knots) / np.append(2.0**monomials.degrees, [1] * knots)
    )
    projection = rank and rng.standard_normal((rank, n_states)) / np.sqrt(n_states)
    system = Series.of(channels, monomials, coefficients[: len(monomials)], projection)
    if knots:
        system = replace(system, spline=Spline(coefficients[len(monomials) :], (-1.0, 1.2)))
    if system.output:
        system = system.with_readout(rng.standard_normal(system.output.size + 1))
    if clipped:
        system = system.with_limits(np.outer([-1.5, 1.7], np.ones(monomials.n_variables)))
    u = rng.uniform(-2, 5, (300, 1 + max(channel.source for channel in channels)))
    data = vk.Data(u, 7 + 3 * rng.standard_normal(300), 0.05, simulated=True)
    if saturates:
        y = model_of(system, data).scaling.outputs(model_of(system, data).simulate(u))
        system = replace(system, limit=Limit(*np.quantile(y, [0.1, 0.9]).tolist(), saturates=True))
    tried = (Tried("Wiener", "rank 1", 9, 0.5, True, True), Tried("NARX", "diverged", 20, np.inf))
    findings = Findings(data.label, 300, "hand", 0.4, 0.5, 0.9, 3.0, tried, ("A note.",))
    return model_of(system, data, findings)


def committee_of(*members):
    """From (weight, model) pairs of models with the same signals."""
    first = members[0][1]
    votes = tuple(Vote(index, 0, weight) for index, (weight, _) in enumerate(members))
    parts = tuple(model.leader for _, model in members)
    return replace(first, targets=(replace(first.targets[0], votes=votes),), parts=parts)


@cache
def committee():
    """Members that differ in kind and in delay, one of which has a level of its own."""
    names = ("volterra", "narx", "spline", "hammerstein", "wiener")
    models = [example(name) for name in names]
    models[2] = replace(models[2], parts=(models[2].leader.drifting(np.array([[0.1, 0.0]])),))
    return committee_of(*zip((0.3, 0.25, 0.2, 0.15, 0.1), models, strict=True))
