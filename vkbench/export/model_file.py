"""The model file: versioned, strict JSON with a checksum. docs/model-files.md describes every entry.

The compiled kernels do not check bounds, so reading checks every shape and index, whatever the checksum says.
"""

from __future__ import annotations

import hashlib
import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..estimation.estimate import Prior, StateSpread
from ..estimation.experiment import Scaling
from ..estimation.noise import Noise
from ..model import Model
from ..model.findings import Findings
from ..systems.bases import GOBF, Basis, Kautz, Laguerre
from ..systems.channels import FEEDBACK, STATIC_MAP, Channel
from ..systems.monomials import Monomials
from ..systems.system import System
from ..writing import write_text
from .fields import Field

FORMAT, VERSION = "vkbench model", 1
_LARGEST_FILE = 200_000_000
_SOURCES = {FEEDBACK: "feedback", STATIC_MAP: "static map"}


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path`; a failure leaves an existing file as it was."""
    body = _plain(_entries(model))
    _model(Field(body, "model"))  # never write what could not be read back
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(body), "model": body}
    write_text(path, _laid_out(document) + "\n")


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. A damaged or newer file raises ValueError."""
    try:
        if not Path(path).is_file():
            raise ValueError(f"There is no model file {path}.")
        if Path(path).stat().st_size > _LARGEST_FILE:
            raise ValueError(f"{path} is not a vkbench model file: it is over {_LARGEST_FILE:,} bytes long.")
        content = Path(path).read_bytes()
    except (OSError, TypeError) as error:
        raise ValueError(f"Cannot read the model file {path}: {error}.") from None
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged or not a model file: it is not valid JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{path} is not a vkbench model file: it lacks "format": "{FORMAT}".')
    if type(version := document.get("version")) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the version {VERSION} that this "
            "vkbench reads. Upgrade vkbench."
        )
    try:
        file = Field(document, "file")
        file["version"].whole(1, VERSION)
        model = _model(Field(file["model"].value, "model"))
        if file["sha256"].of(str) != checksum(document["model"]):
            raise ValueError("its checksum does not match, so it was changed after it was saved.")
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"The model file {path} is damaged: {error}") from None
    return model


def checksum(body: dict[str, Any]) -> str:
    """Of the values alone: white space, the order of entries and the spelling of numbers do not count."""
    values = json.loads(json.dumps(body), parse_int=float, parse_float=lambda digits: float(digits) + 0.0)
    return hashlib.sha256(json.dumps(values, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _entries(model: Model) -> dict[str, Any]:
    system = model.system
    return {
        "input_names": model.input_names,
        "output_name": model.output_name,
        "dt": model.dt,
        "input_range": model.input_range,
        "scaling": asdict(model.scaling),
        "system": {
            "channels": [
                {
                    "source": _SOURCES.get(channel.source, channel.source),
                    "delay": channel.delay,
                    "feedthrough": bool(channel.feedthrough),
                    "basis": channel.basis and _basis_entries(channel.basis),
                }
                for channel in system.channels
            ],
            "projection": system.projection,
            "terms": system.monomials.terms,
            "coefficients": system.coefficients,
            "spline_range": system.spline_range,
            "state_limits": system.state_limits,
            "output_weights": system.output_weights,
            "output_limits": system.output_limits,
            "saturates": system.saturates,
        },
        "rest_state": model.rest_state,
        "spread": {"mean": model.spread.mean, "directions": model.spread.factor.T},
        "prior": asdict(model.prior),
        "findings": asdict(model.findings),
    }


def _basis_entries(basis: Basis) -> dict[str, Any]:
    kind = "Kautz" if isinstance(basis, Kautz) else "Laguerre" if isinstance(basis, Laguerre) else "GOBF"
    return {"kind": kind, "size": basis.size, "sections": basis.sections}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with an entry a line, but each array of numbers on one line."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value, allow_nan=False)


def _model(body: Field) -> Model:
    names = tuple(name.of(str) for name in body["input_names"].items(1, limits.MAX_INPUTS))
    body["input_names"].require(len(set(names)) == len(names), "must differ")
    system, scaling, spread = _system(body["system"], len(names)), body["scaling"], body["spread"]
    input_range, states = body["input_range"].interval(len(names)), system.bank.state_size
    for channel in system.inputs:
        body["input_range"].require(np.ptp(input_range[:, channel.source]) > 0, "must not be empty")
    directions = spread["directions"].numbers(None, states)
    spread["directions"].require(len(directions) <= states and directions.any(axis=1).all(), "is degenerate")
    return Model(
        system,
        Scaling(
            scaling["u_offset"].numbers(len(names)),
            scaling["u_scale"].positive(len(names)),
            scaling["y_offset"].number(),
            float(scaling["y_scale"].positive()),
        ),
        body["rest_state"].numbers(states),
        StateSpread(spread["mean"].numbers(states), directions.T),
        _prior(body["prior"], len(system.monomials)),
        input_range,
        names,
        body["output_name"].of(str),
        None if body["dt"].value is None else float(body["dt"].positive()),
        body["findings"].record(Findings),
    )


def _system(entry: Field, n_inputs: int) -> System:
    channels = tuple(_channel(item, n_inputs) for item in entry["channels"].items(1, 10 * limits.MAX_INPUTS))
    inputs = sum(channel.source >= 0 for channel in channels)
    entry["channels"].require(
        inputs
        and [c.source for c in channels[inputs:]] in ([], [FEEDBACK], [STATIC_MAP], [FEEDBACK, STATIC_MAP]),
        "must be the inputs, then at most one feedback channel, then at most one static map channel",
    )
    n_states = sum(channel.size for channel in channels if channel.source != STATIC_MAP)
    projection = None if entry["projection"].value is None else entry["projection"].numbers(None, n_states)
    n_variables = n_states if projection is None else len(projection)
    entry["projection"].require(n_variables, "must have a row")
    terms = [
        tuple(variable.whole(0, n_variables - 1) for variable in term.items(0, limits.MAX_DEGREE))
        for term in entry["terms"].items(0, 2 * limits.MAX_TERMS)
    ]
    entry["terms"].require(
        len(set(terms)) == len(terms) and all(list(term) == sorted(term) for term in terms),
        "must all differ, each with its variables in rising order",
    )
    coefficients = entry["coefficients"].numbers(None)
    knots = len(coefficients) - len(terms)
    entry["coefficients"].require(
        knots == 0 or knots >= 4, f"must have one for each of {len(terms)} terms, then none or at least four"
    )
    lower, upper = entry["spline_range"].interval().tolist()
    entry["spline_range"].require(1e-300 < upper - lower < math.inf, "must not be empty")
    state_limits = entry["state_limits"]
    return System(
        channels,
        Monomials(terms, n_variables),
        coefficients,
        projection,
        (lower, upper),
        entry["output_weights"].numbers(channels[-1].size + 1 if channels[-1].source == STATIC_MAP else 0),
        None if state_limits.value is None else state_limits.interval(n_variables, finite=False),
        tuple(entry["output_limits"].interval(finite=False).tolist()),
        entry["saturates"].of(bool),
    )


def _channel(entry: Field, n_inputs: int) -> Channel:
    special = [source for source, name in _SOURCES.items() if entry["source"].value == name]
    channel = Channel(
        special[0] if special else entry["source"].whole(0, n_inputs - 1),
        None if entry["basis"].value is None else _basis(entry["basis"]),
        entry["delay"].whole(0, 0 if special else limits.MAX_DELAY),
        entry["feedthrough"].of(bool),
    )
    entry.require(channel.size, "needs a basis or feedthrough")
    return channel


def _basis(entry: Field) -> Basis:
    sections = [
        section.numbers(None).tolist() for section in entry["sections"].items(1, limits.MAX_BASIS_SIZE)
    ]
    kind, size = entry["kind"].of(str), entry["size"].whole(1, limits.MAX_BASIS_SIZE)
    match kind, sections:
        case "Kautz", [[b, c]]:
            return Kautz(b, c, size)
        case "Laguerre", [[pole]]:
            return Laguerre(pole, size)
    entry.require(
        kind == "GOBF", "must be a Kautz basis with one (b, c), a Laguerre with one pole, or a GOBF"
    )
    return GOBF.from_sections(sections, size)


def _prior(entry: Field, n_terms: int) -> Prior:
    penalties, roughness = entry["penalties"].numbers(n_terms), entry["roughness"].number()
    entry.require((penalties >= 0).all() and roughness >= 0, "must have no negative penalty")
    variance, a1, a2, drift = (entry["noise"][key].number() for key in ("variance", "a1", "a2", "drift"))
    entry["noise"].require(
        min(variance, drift) >= 0 and abs(a2) < 1 and abs(a1) < 1 + a2, "must be a stable process"
    )
    return Prior(penalties, roughness, Noise(variance, a1, a2, drift), entry["coloured"].of(bool))
