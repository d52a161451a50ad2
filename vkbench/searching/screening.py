"""A part of a long record that ranks poles much as the whole does, at a fraction of the cost."""

import numpy as np

from ..estimation.experiment import Experiment
from .objective import Objective
from .pole_problem import PoleProblem

_OPERATIONS = 6e7  # for one evaluation
_SAMPLES_A_TERM = 10
_SAMPLES_A_SWING = 60


def screened(objective: Objective) -> Objective:
    """The objective on part of its data or, if that would save little, the objective itself."""
    problem, data, terms = objective.problem, objective.problem.data, objective.terms
    samples = int(max(_OPERATIONS / (terms + 30) ** 2, _SAMPLES_A_TERM * terms, 3000))
    if len(data) > 2 * samples:
        samples = max(samples, _SAMPLES_A_SWING * _swing(data.y))
    if len(data) <= 2 * samples:
        return objective
    experiment = Experiment.of(data, plain=True)
    scaling = experiment.scaling
    part = data.with_records(
        (run.u * scaling.u_scale, run.y * scaling.y_scale) for run in experiment.part(samples, 100).runs
    )
    bases = zip(data.input_names, problem.bases(0.0, 0.0), problem.bases(0.5, 0.0), strict=True)
    fixed = {name: basis for name, basis, moved in bases if basis == moved}
    try:
        smaller = PoleProblem(
            part, problem.size, problem.degree, problem.criterion, fixed=fixed, **problem.options
        )
    except ValueError:  # an input is constant in the part, or too few outputs are present
        return objective
    return Objective(smaller, objective.region, preview=True)


def _swing(y: np.ndarray) -> int:
    """The lag, a power of two, at which the output has lost half its correlation: long if oversampled."""
    centred = np.nan_to_num(y - np.nanmean(y))
    centred /= np.abs(centred).max() or 1.0
    lag, smooth = 1, centred[1:] @ centred[:-1]  # starting from lag 1 leaves white noise out
    while lag < len(y) // 2 and centred[lag:] @ centred[:-lag] > abs(smooth) / 2:
        lag *= 2
    return lag
