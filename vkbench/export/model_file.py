"""The model file: versioned, strict JSON with a checksum. docs/model-files.md describes every entry.

The compiled kernels do not check bounds, so reading checks every shape and index, whatever the checksum says.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any, Protocol, TypeVar

from ..writing import protect_other_files, user_path, write_text
from .fields import Field, plain
from .migration import from_version_1

FORMAT, VERSION = "vkbench model", 3
_LARGEST_FILE = 200_000_000
_LONGEST_LINE = 200


class Checkable(Protocol):
    def check(self) -> None: ...


Stored = TypeVar("Stored", bound=Checkable)


def check_target(path: str | os.PathLike[str]) -> None:
    """Only a model may be replaced by a model."""
    protect_other_files(path, "vkbench model", lambda opening: f'"{FORMAT}"'.encode() in opening)


def write(path: str | os.PathLike[str], model: Checkable) -> None:
    """Write the dataclass `model` to `path`; a failure leaves an existing file as it was."""
    check_target(path)
    body = plain(model)
    _checked(Field(body, "model"), type(model))  # never write what could not be read back
    document = {"format": FORMAT, "version": VERSION, "sha256": checksum(body), "model": body}
    write_text(path, _laid_out(document) + "\n")


def read(path: str | os.PathLike[str], kind: type[Stored]) -> Stored:
    """A damaged or newer file raises ValueError."""
    try:
        if not user_path(path).is_file():
            raise ValueError(f"There is no model file {path}.")
        if user_path(path).stat().st_size > _LARGEST_FILE:
            raise ValueError(f"{path} is not a vkbench model file: it is over {_LARGEST_FILE:,} bytes long.")
        content = user_path(path).read_bytes()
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
        # Version 2 lacks only entries that have defaults.
        is_old, body = file["version"].whole(1, VERSION) == 1, Field(file["model"].value, "model")
        model = _checked(Field(from_version_1(body), "model") if is_old else body, kind)
        if file["sha256"].of(str) != checksum(document["model"]):
            raise ValueError("its checksum does not match, so it was changed after it was saved.")
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"The model file {path} is damaged: {error}") from None
    return model


def checksum(body: dict[str, Any]) -> str:
    """Of the values alone: white space, the order of entries and the spelling of numbers do not count."""
    values = json.loads(json.dumps(body), parse_int=float, parse_float=lambda digits: float(digits) + 0.0)
    return hashlib.sha256(json.dumps(values, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _checked(body: Field, kind: type[Stored]) -> Stored:
    model = body.record(kind)
    model.check()
    return model


def _laid_out(value: Any, indent: str = "") -> str:
    """JSON with an entry a line, but each array of numbers, and each small record, on one line."""
    inner, flat = indent + "  ", json.dumps(value, allow_nan=False)
    if isinstance(value, dict) and len(flat) > _LONGEST_LINE:
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return flat
