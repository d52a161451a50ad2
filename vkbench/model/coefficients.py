"""A model's coefficients as a labelled table, in the user's units."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..estimation.experiment import Scaling
from ..systems.bases import Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.monomials import Term
from ..systems.series import Series
from ..systems.state_space import StateSpace
from ..writing import spreadsheet_cell
from .contents import Contents

Row = tuple[str, str, int | None, float]  # term, part, order, coefficient


def coefficient_table(model: Contents) -> pd.DataFrame:
    """One row a term, with its `part`, `order` and `coefficient`. docs/model-files.md explains the labels."""
    rows: list[Row] = []
    for column, target in enumerate(model.targets):
        scaling = model.scaling.of_outputs([column])
        for place, vote in enumerate(target.votes):
            system, prefix = model.parts[vote.part].system, f"{target.name}: " * (len(model.targets) > 1)
            prefix += f"member {place + 1}: " * (place > 0)
            if isinstance(system, Series):
                own = _series_rows(system, scaling, model.input_names, target.name)
            else:
                assert isinstance(system, StateSpace)
                own = _state_space_rows(system, vote.row, scaling, model.input_names)
            own += [
                (f"subtracted from {model.input_names[k]}", "offset", None, scaling.u_offset[k])
                for k in sorted({c.source for c in system.inputs})
                if scaling.u_offset[k]
            ]
            own += [("weight", "committee", None, vote.weight)] * (len(target.votes) > 1)
            rows += [(prefix + term, *rest) for term, *rest in own]  # type: ignore[misc]
    table = pd.DataFrame(rows, columns=["term", "part", "order", "coefficient"]).astype({"order": "Int64"})
    return table.assign(term=table["term"].map(spreadsheet_cell)).set_index("term")


def _series_rows(system: Series, scaling: Scaling, input_names: Sequence[str], output_name: str) -> list[Row]:
    labels, y_scale, y_offset = (
        function_labels(system, input_names, output_name),
        scaling.y_scale[0],
        scaling.y_offset[0],
    )
    sources = [c.source for c in system.channels if c.source != STATIC_MAP for _ in range(c.size)]
    scales = np.array([y_scale if source == FEEDBACK else scaling.u_scale[source] for source in sources])
    rows: list[Row] = []
    if system.projection:
        for number, weights in enumerate(system.mixing / scales, start=1):
            rows += [(f"z{number}: {x}", "projection", None, w) for x, w in zip(labels, weights, strict=True)]
        labels = [f"z{number + 1}" for number in range(len(system.mixing))]
        scales = np.ones(len(labels))

    gain, offset = (1.0, 0.0) if system.output else (y_scale, y_offset)
    polynomial = {
        term: gain * value / scales[list(term)].prod()
        for term, value in zip(system.monomials.terms, system.polynomial.coefficients, strict=True)
    }
    if offset:
        polynomial[()] = polynomial.get((), 0.0) + offset
    for term in sorted(polynomial, key=lambda term: (len(term), term)):
        rows.append((_product(term, labels), "polynomial", len(term), polynomial[term]))

    if system.spline:
        lower, upper = np.multiply(system.spline.span, scales[0])
        for k, value in enumerate(system.spline.coefficients):
            peak = lower + (k - 1) * (upper - lower) / (system.n_knots - 3)
            rows.append((f"B{k + 1}({labels[0]}), peak at {peak:.10g}", "spline", None, gain * value))

    if system.output and system.readout:
        weights = y_scale * system.readout.values
        weights[-1] += y_offset
        names = [*_channel_labels(system.output, "v"), "output constant"]
        rows += [(name, "output filter", None, w) for name, w in zip(names, weights, strict=True)]
    return rows + [(f"subtracted from {output_name}", "offset", None, y_offset)] * bool(
        system.feedback and y_offset
    )


def _state_space_rows(
    system: StateSpace, output: int, scaling: Scaling, input_names: Sequence[str]
) -> list[Row]:
    """Each entry of the matrices that is not zero, as "row: column"."""
    x, w = (
        [f"{letter}{k + 1}" for k in range(n)] for letter, n in (("x", system.order), ("w", system.n_units))
    )
    u = [_lagged(input_names[channel.source], channel.delay) for channel in system.channels]
    scales = dict(zip(u, (scaling.u_scale[channel.source] for channel in system.channels), strict=True))
    direct = [name for name, channel in zip(u, system.channels, strict=True) if channel.feedthrough]
    integrator, following = system.integrators[output], [f"next {name}" for name in x]
    gain = scaling.y_scale[0] * (integrator.gain if integrator.order else 1.0)
    readout = gain * system.readout.matrix[[output]]
    readout[0, -1] += scaling.y_offset[0] * (not integrator.order)
    result = [("output", "change of output", "second change of output")[integrator.order]]
    matrices = [
        ("dynamics", following, [*x, *u, "constant"], np.hstack([system.a, system.b])),
        ("readout", result, [*x, *direct, "constant"], readout),
    ]
    if system.projection:
        matrices.append(
            ("projection", [f"z{name[1:]}" for name in w], [*x, *u, "constant"], system.projection.matrix)
        )
    if system.feedback:
        matrices.append(("units", following, w, system.feedback.matrix))
    if system.bypass:
        matrices.append(("units", result, w, gain * system.bypass.matrix[[output]]))
    return [
        (f"{rows[i]}: {columns[j]}", part, None, matrix[i, j] / scales.get(columns[j], 1.0))
        for part, rows, columns, matrix in matrices
        for i, j in np.argwhere(matrix)
    ]


def function_labels(system: Series, input_names: Sequence[str], output_name: str) -> list[str]:
    """A name for each filter output. Primes tell apart the bases of one signal."""
    labels, seen = [], Counter[int]()
    for channel in system.channels:
        if channel.source != STATIC_MAP:
            name = output_name if channel.source == FEEDBACK else input_names[channel.source]
            labels += [label + "'" * seen[channel.source] for label in _channel_labels(channel, name)]
            seen[channel.source] += 1
    return labels


def _lagged(name: str, lag: int) -> str:
    return f"{name}(t-{lag})" if lag else f"{name}(t)"


def _channel_labels(channel: Channel, name: str) -> list[str]:
    basis, delay = channel.basis, channel.delay
    lags = isinstance(basis, Laguerre) and basis.pole == 0
    return [_lagged(name, delay)] * channel.feedthrough + [
        _lagged(name, delay + k) if lags else f"psi{k}({_lagged(name, delay) if delay else name})"
        for k in range(1, basis.size + 1 if basis else 0)
    ]


def _product(term: Term, labels: list[str]) -> str:
    powers = (labels[variable] + f"^{power}" * (power > 1) for variable, power in Counter(term).items())
    return " * ".join(powers) or "constant"
