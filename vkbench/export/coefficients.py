"""A model's coefficients as a labelled table, in the user's units."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from ..model import Model
from ..systems.bases import Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.monomials import Term
from ..writing import spreadsheet_cell

Row = tuple[str, str, int | None, float]  # term, part, order, coefficient


def coefficient_table(model: Model) -> pd.DataFrame:
    """One row a term, with its `part`, `order` and `coefficient`. docs/model-files.md explains the labels."""
    system, scaling = model.system, model.scaling
    labels = state_labels(model)
    scales = np.array(
        [
            scaling.y_scale if channel.source == FEEDBACK else scaling.u_scale[channel.source]
            for channel in system.channels
            if channel.source != STATIC_MAP
            for _ in range(channel.size)
        ]
    )
    rows: list[Row] = []
    if system.projection is not None:
        for number, weights in enumerate(system.projection / scales, start=1):
            rows += [(f"z{number}: {x}", "projection", None, w) for x, w in zip(labels, weights, strict=True)]
        labels = [f"z{number + 1}" for number in range(len(system.projection))]
        scales = np.ones(len(labels))

    gain, offset = (1.0, 0.0) if system.output else (scaling.y_scale, scaling.y_offset)
    polynomial = {
        term: gain * value / scales[list(term)].prod()
        for term, value in zip(system.monomials.terms, system.coefficients, strict=False)
    }
    if offset:
        polynomial[()] = polynomial.get((), 0.0) + offset
    for term in sorted(polynomial, key=lambda term: (len(term), term)):
        rows.append((_product(term, labels), "polynomial", len(term), polynomial[term]))

    lower, upper = np.multiply(system.spline_range, scales[0])
    for k, value in enumerate(system.coefficients[len(system.monomials) :]):
        peak = lower + (k - 1) * (upper - lower) / (system.n_knots - 3)
        rows.append((f"B{k + 1}({labels[0]}), peak at {peak:.10g}", "spline", None, gain * value))

    if system.output:
        weights = scaling.y_scale * system.output_weights
        weights[-1] += scaling.y_offset
        names = [*_channel_labels(system.output, "v"), "output constant"]
        rows += [(name, "output filter", None, w) for name, w in zip(names, weights, strict=True)]

    offsets = {model.input_names[c.source]: scaling.u_offset[c.source] for c in system.inputs}
    offsets |= {model.output_name: scaling.y_offset} if system.feedback else {}
    rows += [(f"subtracted from {name}", "offset", None, value) for name, value in offsets.items() if value]

    table = pd.DataFrame(rows, columns=["term", "part", "order", "coefficient"]).astype({"order": "Int64"})
    return table.assign(term=table["term"].map(spreadsheet_cell)).set_index("term")


def state_labels(model: Model) -> list[str]:
    """A name for each filter output. Primes tell apart the bases of one signal."""
    labels, seen = [], Counter[int]()
    for channel in model.system.channels:
        if channel.source != STATIC_MAP:
            name = model.output_name if channel.source == FEEDBACK else model.input_names[channel.source]
            labels += [label + "'" * seen[channel.source] for label in _channel_labels(channel, name)]
            seen[channel.source] += 1
    return labels


def _channel_labels(channel: Channel, name: str) -> list[str]:
    def earlier(lag: int) -> str:
        return f"{name}(t-{lag})" if lag else f"{name}(t)"

    basis, delay = channel.basis, channel.delay
    lags = isinstance(basis, Laguerre) and basis.pole == 0
    return [earlier(delay + (channel.source == FEEDBACK))] * channel.feedthrough + [
        earlier(delay + k) if lags else f"psi{k}({earlier(delay) if delay else name})"
        for k in range(1, basis.size + 1 if basis else 0)
    ]


def _product(term: Term, labels: list[str]) -> str:
    powers = (labels[variable] + f"^{power}" * (power > 1) for variable, power in Counter(term).items())
    return " * ".join(powers) or "constant"
