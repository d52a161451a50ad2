"""The files that a notebook's parameters name, and their hashes."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

# The parameters, and the keys of `read_options`, whose values may be paths of data files.
_FILE_KEYS = ("data", "read_options", "output_file")


def with_files(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy of the parameters with `change` applied to every text that may name a data file."""
    if isinstance(value, Mapping):
        return {key: with_files(item, change) if key in _FILE_KEYS else item for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_files(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def _sources(parameters: Mapping[str, Any]) -> list[str]:
    found: list[str] = []
    with_files(parameters, found.append)
    return found


def input_files(parameters: Mapping[str, Any], folder: Path = Path()) -> dict[str, Path]:
    """The data files that exist, under the names that the parameters give them."""
    paths = {name: folder / os.path.expanduser(name) for name in _sources(parameters)}
    return {name: path for name, path in paths.items() if path.is_file()}


def data_hashes(parameters: Mapping[str, Any], folder: Path = Path()) -> dict[str, str]:
    """SHA-256 of each data file's bytes; for a data set without a checksum, of its samples."""
    from .. import datasets

    hashes = {}
    for name in _sources(parameters):
        if name in datasets.NAMES:
            hashes[name] = datasets.describe(name).sha256
            if not hashes[name] and name in datasets.available():
                hashes[name] = datasets.load_whole(name).digest()
    for name, path in input_files(parameters, folder).items():
        with path.open("rb") as file:
            hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashes
