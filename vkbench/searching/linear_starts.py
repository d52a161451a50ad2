"""Starts for the global search from the poles of a linear model, which a subspace fit finds without any search."""

import numpy as np

from ..checks import Array
from ..compiled import one_blas_thread
from ..estimation.experiment import Experiment
from ..estimation.subspace import HIGHEST_ORDER, subspace_poles
from ..systems.bases import Basis, pair_section, section_with
from .objective import Objective
from .poles import Poles


def linear_starts(objective: Objective) -> list[Array]:
    """One for each horizon of the fit, whose order is the number of poles in a basis."""
    bases = objective.problem.poles.bases
    order = min(len(bases[0].poles), HIGHEST_ORDER)
    with one_blas_thread():
        found = subspace_poles(Experiment.of(objective.problem.data), order)
    return [
        objective.place_of(Poles(tuple(_with_poles(basis, poles) for basis in bases)))
        for poles in np.reshape(found, (-1, order))
    ]


def _with_poles(basis: Basis, poles: np.ndarray) -> Basis:
    """Each section takes poles of its own kind while there are any, and otherwise stays."""
    pairs, reals = poles[poles.imag > 0].tolist(), sorted(poles[poles.imag == 0].real.tolist())
    sections = []
    for section in basis.sections:
        if len(section) == 2 and pairs:
            section = pair_section(pairs.pop())
        elif len(reals) >= len(section):
            section = section_with([reals.pop() for _ in section])
        sections.append(section)
    return basis.moved(sections)
