"""The compiled free run of a form, with its forward sensitivities on request.

The sensitivities obey the same recursion as the signals, linearised, with one column for each parameter.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array
from ..compiled import kernel
from ..compiled.lanes import zero_matrix
from .blend import run_blend
from .channels import form_sections, run_cascade, run_input
from .curves import run_limit, run_spline, run_units
from .form import KIND, LINK, ONE, OUT, OUTPUTS, SOURCES, VALUE, VALUES, Form, Kind, Machine
from .polynomial import run_polynomial
from .weights import run_advance, run_weights

_NO_ROWS = np.empty((0, 0))
_KEPT_ROWS = 4096  # of a thinned trace, from each stretch of the run
_INPUT, _WEIGHTS, _POLYNOMIAL, _SPLINE, _UNITS, _LIMIT, _BLEND, _OUTPUT, _CASCADE, _ADVANCE = map(int, Kind)


class Tangent(NamedTuple):
    """What to differentiate by: a column for each of some of the form's values, and for directions of the state.

    The directions take the columns from `first_direction` on. Those of the first entries of the state may be given.
    """

    columns: np.ndarray
    width: int
    directions: Array = _NO_ROWS
    first_direction: int = 0

    @classmethod
    def of(
        cls, form: Form, before: np.ndarray, directions: Array = _NO_ROWS, after: np.ndarray | None = None
    ) -> Tangent:
        """By the values at the places `before`, then along `directions`, then by the values at `after`."""
        columns, count = np.full(len(form.values), -1), len(before) + directions.shape[1]
        columns[before] = np.arange(len(before))
        if after is not None:
            columns[after], count = np.arange(count, count + len(after)), count + len(after)
        return cls(columns, count, directions, len(before))


class Simulation:
    """A free run in progress, which takes up each record where the last call left it."""

    def __init__(
        self, form: Form, state: Array, tangent: Tangent | None = None, values: Array | None = None
    ) -> None:
        self.form, self.columns = form, tangent.width if tangent else 0
        signals, dynamic = np.zeros(form.n_signals + form.n_delayed), len(form.states)
        signals[ONE], signals[form.states], signals[form.n_signals :] = 1.0, state[:dynamic], state[dynamic:]
        moves, widths = _NO_ROWS, np.zeros(form.n_signals, dtype=np.uint32)
        if tangent:
            moves = zero_matrix(len(signals) + 1, tangent.width)
            if (directions := tangent.directions).size:
                width = tangent.first_direction + directions.shape[1]
                own, delayed = moves[:, tangent.first_direction : width], directions[dynamic:]
                own[form.states], own[form.n_signals :][: len(delayed)] = directions[:dynamic], delayed
                widths[... if len(delayed) else form.states] = width
        self.machine = Machine(
            form.code,
            form.links,
            form.values if values is None else values,
            form.sections,
            np.empty((3 * len(form.sections), 3, 3)),
            signals,
            form.n_signals,
            np.zeros((2, form.workspace)),
            tangent.columns if tangent else np.empty(0, dtype=int),
            moves,
            np.zeros(1, dtype=bool),
            widths,
        )

    @property
    def hit_limit(self) -> bool:
        return bool(self.machine.hit_limit[0])

    def outputs(self, u: Array, start: int, stop: int) -> Array:
        """y from sample `start` to `stop` of the record `u`: shape (samples, outputs)."""
        return self.rows(u, start, stop).reshape(stop - start, len(self.form.outputs))

    def rows(self, u: Array, start: int, stop: int, trace: Array = _NO_ROWS) -> Array:
        """For each sample and output, its derivatives and then its value. Each row of `trace` receives the signals."""
        rows = np.empty((stop - start, len(self.form.outputs), self.columns + 1))
        u = np.ascontiguousarray(u)  # another layout would compile the kernel again
        free_run(self.machine, u, start, rows, trace)
        return rows

    def state_after(self, u: Array) -> Array:
        """The state once the whole of `u` has been run."""
        signals, form = self.machine.signals, self.form
        lines = signals[form.n_signals :].copy()
        for op in form.operations(Kind.INPUT) if form.n_delayed else ():
            line = lines[op.c : op.c + op.b]
            line[:] = np.append(line, u[max(len(u) - op.b, 0) :, op.a])[min(len(u), op.b) :]
        return np.concatenate([signals[form.states], lines])


def run(form: Form, u: Array, state: Array, start: int = 0) -> tuple[Array, Array]:
    """The outputs for `u`, of shape (samples, inputs), from sample `start` on; and the state after it."""
    simulation = Simulation(form, state)
    return simulation.outputs(u, start, len(u)), simulation.state_after(u)


def traced(form: Form, u: Array, state: Array, start: int = 0, step: int = 1) -> Array:
    """All the signals, a row for every `step`th sample from `start` on."""
    simulation, trace = Simulation(form, state), np.empty((-((start - len(u)) // step), form.n_signals))
    if step == 1:
        simulation.rows(u, start, len(u), trace)
        return trace
    for row in range(0, len(trace), _KEPT_ROWS):
        first, stop = start + step * row, min(start + step * (row + _KEPT_ROWS), len(u))
        simulation.rows(u, first, stop, every := np.empty((stop - first, form.n_signals)))
        trace[row : row + _KEPT_ROWS] = every[::step]
    return trace


@kernel(allocates=False, inline=True)
def _find_widths(machine: Machine) -> None:
    """A signal depends on its operation's parameters and on all that its sources depend on, around loops too."""
    widths, grown = machine.widths, True
    while grown:
        grown = False
        for op in machine.code:
            width: Any = 0
            for k in range(op[VALUES]):
                width = max(width, machine.columns[op[VALUE] + k] + 1)
            for k in range(op[SOURCES]):
                width = max(width, np.int64(widths[machine.links[op[LINK] + k]]))
            for k in range(op[OUTPUTS]):
                if widths[op[OUT] + k] < width:
                    widths[op[OUT] + k], grown = width, True


@kernel(allocates=False)
def free_run(machine: Machine, u: Array, start: int, rows: Array, trace: Array) -> None:
    """Fill `rows`, as `Simulation.rows` describes, from sample `start` of `u` on."""
    columns = rows.shape[2] - 1
    form_sections(machine)
    if columns:
        _find_widths(machine)
    for t in range(len(rows)):
        for index in range(len(machine.code)):
            op = machine.code[index]
            kind = op[KIND]
            if kind == _INPUT:
                run_input(machine, op, u, start + t, t == 0)
            elif kind == _WEIGHTS:
                run_weights(machine, op)
            elif kind == _POLYNOMIAL:
                run_polynomial(machine, op)
            elif kind == _SPLINE:
                run_spline(machine, op)
            elif kind == _UNITS:
                run_units(machine, op)
            elif kind == _LIMIT:
                run_limit(machine, op)
            elif kind == _BLEND:
                run_blend(machine, op)
            elif kind == _CASCADE:
                run_cascade(machine, op)
            elif kind == _ADVANCE:
                run_advance(machine, op)
            else:
                for k in range(op[SOURCES]):
                    output = machine.links[op[LINK] + k]
                    for column in range(columns):
                        rows[t, k, column] = machine.moves[output, column]
                    y = machine.signals[output]
                    rows[t, k, np.uint64(columns)] = 0.0 if math.isnan(y) else y
                for k in range(trace.shape[1]):
                    trace[t, k] = machine.signals[k]
