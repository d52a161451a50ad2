"""The signals inside the structs, cells and objects of a MAT file, named as in ``run.u`` and ``runs{0}.u``."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..names import SECONDS_IN
from .mat_formats import load_mat
from .time_columns import OWN_TIME

Variables = Iterator[tuple[str, Any]]

_HANDLE = 0xDD000000  # the first number of a reference to an object


def mat_variables(path: Path) -> Variables:
    for name, value in load_mat(path).items():
        if not name.startswith("__"):
            yield from _leaves(name, value)


def _leaves(name: str, value: Any) -> Variables:
    fields, kind = _fields(value), getattr(value, "classname", None)
    if type(value).__name__ == "MatlabOpaque" and isinstance(value, np.ndarray):  # as scipy leaves an object
        yield name, None
    elif kind == "Simulink.SimulationOutput" and "Data" in fields:
        yield from _leaves(name, fields["Data"])
    elif kind == "Simulink.SimulationData.Dataset":
        yield from _logged_signals(name, fields)
    elif isinstance(value, pd.DataFrame):  # a table or a timetable
        if value.index.dtype.kind in "mM":
            yield f"{name}.time", value.index.to_series()
        yield from ((f"{name}.{title}", column) for title, column in value.items())
    elif {"InputData", "OutputData", "Ts"} <= fields.keys():
        yield from _iddata(name, fields)
    elif {"Data", "TimeInfo"} <= fields.keys():
        yield from _timeseries(name, fields)
    elif "XIndex" in _fields(next(iter(_elements(fields.get("Y"))), None)) and "X" in fields:
        yield from _controldesk(fields)
    elif fields and isinstance(value, np.ndarray):  # other objects' properties are their own affair
        for field, inner in fields.items():
            yield from _leaves(f"{name}.{field}", inner)
    elif isinstance(value, np.ndarray) and (value.dtype.names or value.dtype == object):
        elements = _elements(value)
        if len(elements) == 1:
            yield from _leaves(name, elements[0]) if value.dtype == object else ()
        elif all(type(it) is np.ndarray and it.size == 1 and it.dtype.kind in "biufU" for it in elements):
            yield name, np.array([it.item() for it in elements])
        else:
            for k, inner in enumerate(elements):
                yield from _leaves(f"{name}{{{k}}}", inner)
    else:
        # An object that was not decoded is an array of handles, and must not pass for numbers.
        is_plain = type(value) is np.ndarray and not (value.dtype.kind == "u" and _HANDLE in value.flat[:1])
        yield name, value if is_plain else None


def _fields(value: Any) -> dict[str, Any]:
    """Those of one struct or object. A property that is stored under a hidden name ends in an underscore."""
    if isinstance(properties := getattr(value, "properties", None), Mapping):
        own = {name.rstrip("_"): properties[name] for name in sorted(properties)}
        return own | _fields(own.get("any"))  # what an object that saves itself has saved
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        return {name: value[name].item() for name in value.dtype.names}
    return {}


def _elements(value: Any) -> list[Any]:
    """The contents of a cell array, the structs of a struct array, or anything else on its own."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        return [value.ravel()[k : k + 1] for k in range(value.size)]
    return list(value.ravel()) if isinstance(value, np.ndarray) and value.dtype == object else [value]


def _text(value: Any) -> str:
    return "".join(str(part) for cell in _elements(value) if cell is not None for part in np.ravel(cell))


def _seconds_in(unit: Any) -> float | None:
    return SECONDS_IN.get(_text(unit).lower() or "s")


def _iddata(name: str, fields: dict[str, Any]) -> Variables:
    """The System Identification Toolbox keeps each experiment's signals and period in a cell."""
    scale = _seconds_in(fields.get("TimeUnit"))
    if scale is None or _text(fields.get("Domain")).lower() == "frequency":
        yield name, None
        return
    periods = _elements(fields["Ts"])
    for run, period in enumerate(periods):
        home = f"{name}{{{run}}}" if len(periods) > 1 else name
        for side, letter in (("Input", "u"), ("Output", "y")):
            titles = [_text(title) for title in _elements(fields.get(f"{side}Name"))]
            signals = np.atleast_2d(_elements(fields[f"{side}Data"])[run])
            for k, signal in enumerate(signals.T if len(signals) > 1 else signals):
                yield f"{home}.{side}Data.{''.join(titles[k : k + 1]) or f'{letter}{k + 1}'}", signal
        if np.size(period):
            yield f"{home}.Ts", scale * period
        else:
            yield f"{home}.{OWN_TIME}", scale * _elements(fields["SamplingInstants"])[run]


def _timeseries(name: str, fields: dict[str, Any]) -> Variables:
    """Its times are listed or, if they are even, given by their start and step."""
    about = _fields(fields["TimeInfo"])
    listed = [times for times in (fields.get("Time", []), about.get("Time", [])) if np.size(times) > 1]
    scale, step = _seconds_in(about.get("Units")), np.ravel(about.get("Increment", []))
    if scale is None or type(fields["Data"]) is not np.ndarray or not (listed or np.isfinite(step).any()):
        yield name, None
        return
    yield name, fields["Data"]
    times = (
        listed[0] if listed else np.sum(about.get("Start", 0)) + step * np.arange(max(fields["Data"].shape))
    )
    yield f"{name}.{OWN_TIME}", scale * times


def _logged_signals(name: str, fields: dict[str, Any]) -> Variables:
    """Simulink's logsout and yout list signals, each with a name and a timeseries or a bus of them."""
    listed = _elements(_fields(fields.get("Storage")).get("Elements", fields.get("Elements")))
    titles = [_text(_fields(signal).get("Name")) for signal in listed]
    for k, (title, signal) in enumerate(zip(titles, listed, strict=True)):
        own = f"{name}.{title}" if title and titles.count(title) == 1 else f"{name}{{{k}}}"
        yield from _leaves(own, _fields(signal).get("Values", signal))


def _controldesk(fields: dict[str, Any]) -> Variables:
    """dSPACE lists signals in Y, each with its name and the number of its time axis in X."""
    axes = _elements(fields["X"])
    homes = [f"X{k + 1}." if len(axes) > 1 else "" for k in range(len(axes))]
    for home, axis in zip(homes, axes, strict=True):
        yield home + OWN_TIME, _fields(axis)["Data"]
    for signal in map(_fields, _elements(fields["Y"])):
        yield homes[int(signal["XIndex"].item()) - 1] + _text(signal["Name"]), signal["Data"]
