"""Earlier versions of the model file, rewritten as the present one. What comes out is checked like any other."""

from typing import Any

import numpy as np

from .. import limits
from ..estimation.output_error import GROUPS
from ..systems.bases import Basis, Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from .fields import Field

_SOURCES = {"feedback": FEEDBACK, "static map": STATIC_MAP}


def from_version_1(body: Field) -> dict[str, Any]:
    """Version 1 held one series with one output, and its state had an unused entry for each channel."""
    system, scaling, prior, findings = (body[key] for key in ("system", "scaling", "prior", "findings"))
    channels = system["channels"].items(1, 10 * limits.MAX_INPUTS)
    bases = [None if entry["basis"].value is None else entry["basis"].record(Basis) for entry in channels]
    present = sum(Channel(0, basis).n_states for basis in bases)
    size = len(body["rest_state"].numbers(None))
    kept = np.flatnonzero((np.arange(size) < present) | (np.arange(size) >= present + len(channels)))
    count = len(body["input_names"].of(list))
    offset, scale = scaling["u_offset"].numbers(count), scaling["u_scale"].positive(count)
    method = findings["method"].of(str)
    low, high = body["input_range"].numbers(2, count)
    rest = np.where((low - (high - low) / 4 <= 0) & (high + (high - low) / 4 >= 0), 0.0, offset)
    is_regression = findings["held_out_rmse"].value is not None and "identify" not in method
    part = {
        "refitted": None if is_regression else list(GROUPS["identify" not in method :]),
        "system": _series(system, [_channel(*pair) for pair in zip(channels, bases, strict=True)]),
        "rest_state": body["rest_state"].numbers(size)[kept].tolist(),
        "spread": {
            "mean": body["spread"]["mean"].numbers(size)[kept].tolist(),
            "factor": body["spread"]["directions"].numbers(None, size).T[kept].tolist(),
        },
        "prior": prior.of(dict) | {"noises": [prior["noise"].value]},
    }
    target = {
        "name": body["output_name"].value,
        "votes": [[0, 0, 1.0]],
        # Only the words of `method` said this.
        "findings": findings.of(dict)
        | {
            "searched": "search" in method or "identify" in method,
            "robust": "entropy" in method,
            "plain": scaling["y_offset"].value == 0 and not offset.any(),
        },
    }
    return {key: body[key].value for key in ("input_names", "dt", "input_range")} | {
        "scaling": scaling.of(dict) | {key: [scaling[key].value] for key in ("y_offset", "y_scale")},
        "rest": ((rest - offset) / scale).tolist(),
        "targets": [target],
        "parts": [part],
    }


def _channel(entry: Field, basis: Basis | None) -> dict[str, Any]:
    source = next(
        (code for name, code in _SOURCES.items() if entry["source"].value == name), entry["source"].value
    )
    are_lags = source == FEEDBACK and isinstance(basis, Laguerre) and basis.pole == 0
    return entry.of(dict) | {"source": source, "pinned": are_lags}


def _series(system: Field, channels: list[dict[str, Any]]) -> dict[str, Any]:
    terms, coefficients = system["terms"].of(list), system["coefficients"].of(list)
    projection, readout = system["projection"].value, system["output_weights"].of(list)
    read = Field(channels, "model.system.channels").record(tuple[Channel, ...])
    sizes = [channel.size for channel in read if channel.source != STATIC_MAP]
    lower, upper = system["output_limits"].record(tuple[float, float])
    knots = coefficients[len(terms) :]
    return {
        "type": "Series",
        "channels": channels,
        "polynomial": {
            "monomials": {
                "variables": sum(sizes) if projection is None else len(system["projection"].of(list)),
                "terms": terms,
            },
            "coefficients": coefficients[: len(terms)],
            "limits": system["state_limits"].value,
        },
        "projection": None if projection is None else {"matrix": projection},
        "spline": {"coefficients": knots, "span": system["spline_range"].value} if knots else None,
        "readout": {"matrix": [readout]} if readout else None,
        "limit": None
        if (lower, upper) == (-np.inf, np.inf)
        else {"lower": lower, "upper": upper, "saturates": system["saturates"].value},
    }
