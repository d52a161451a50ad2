"""Where a simulation starts: at rest, or in the state that explains its first measured outputs."""

from dataclasses import replace

import numpy as np

from ..checks import Array
from ..marquardt import Point, Settings, minimise
from ..systems.system import System
from .estimate import Estimate, Prior, StateSpread
from .experiment import Experiment
from .noise import whiten
from .output_error import OutputError

_DRAWS, _STARTS = 96, 6


def rest_state(system: System, experiment: Experiment) -> Array:
    """The state after the inputs have long been at their rest level."""
    state = system.bank.steady_state(experiment.rest)
    if system.output or system.feedback:
        y, settled = system.run(np.tile(experiment.rest, (20_000, 1)), state)
        # A loop that integrates or oscillates has no rest; it starts at the training data's mean output.
        if np.ptp(y[-1000:]) < 1e-3 and np.abs(y[-1]) < 2 * np.nanmax(np.abs(experiment.y)):
            return settled
    return state


def state_spread(estimate: Estimate, rest: Array) -> StateSpread:
    """The distribution of the whole state, delay lines included, over the training records."""
    system, first = estimate.system, estimate.first_sample
    longest = (
        first + max(estimate.experiment.length // 50, 2000) + 20_000 * bool(system.output or system.feedback)
    )
    samples = [rest[None]]
    for run, state in list(zip(estimate.experiment.runs, estimate.states, strict=True))[:20]:
        trace = system.trace(run.u[:longest], state, min(first, len(run.y)))[1]
        times = np.arange(0, len(trace), max(len(trace) // 2000, 1))
        lines = [run.u[times[:, None] + first + np.arange(-c.delay, 0), c.source] for c in system.inputs]
        samples.append(np.hstack([trace[times], *lines]))
    states = np.vstack(samples)
    states[:, system.bank.present : system.bank.present + len(system.channels)] = 0.0
    return StateSpread.of(states, states[:1])


def likeliest_start(
    system: System, prior: Prior, spread: StateSpread, rest: Array, window: Experiment
) -> tuple[Array, float]:
    """The most probable state given the outputs in `window`, and the level by which the record has drifted.

    A nonlinear system is tried from several starts. The level enters linearly, so it is projected out.
    """
    prior, run = replace(prior, coloured=True), window.runs[0]
    problem = OutputError(Estimate(system, window, (rest,), prior), ["states"], spread, start=0)
    level = np.ones((len(run.y), 1))
    whiten(
        level,
        run.weight,
        prior.noise.a1,
        prior.noise.a2,
        prior.noise.innovation_share**0.5,
        np.zeros((2, 1)),
        0,
    )
    gain = prior.noise.drift / (prior.noise.drift * float((level**2).sum()) + prior.level)

    def gram(x: Array, groups: list[str]) -> tuple[Array, float]:
        _, rows = next(problem.rows(problem.unpack(x), 0, groups, [0, len(run.y)]))
        shared = (level.T @ rows.clip(-1e100, 1e100, out=rows))[0]
        return rows.T @ rows - gain * np.outer(shared, shared), -gain * shared[-1]

    def evaluate(x: Array) -> Point:
        def normal_equations() -> tuple[Array, Array]:
            products = gram(x, ["states"])[0]
            return products[:-1, :-1] + problem.penalty, products[:-1, -1] + prior.level * x

        return Point(x, float(gram(x, [])[0][0, 0] + prior.level * x @ x), normal_equations)

    starts = [problem.start]
    if not system.is_linear:
        draws = np.random.default_rng(0).standard_normal((_DRAWS, len(problem.start)))
        starts += [
            np.zeros(len(problem.start)),
            *sorted(draws, key=lambda draw: evaluate(draw).cost)[:_STARTS],
        ]
    settings = Settings(25, update="nielsen", improvement_tolerance=1e-5)
    best = min((minimise(evaluate, start, settings) for start in starts), key=lambda point: point.cost)
    return problem.unpack(best.x).states[0], float(gram(best.x, [])[1])
