"""The plain values that a notebook's parameters may have, from Python, a command line or a job file."""

import ast
import hashlib
import math
import os
import pprint
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml


class _Loader(yaml.SafeLoader):
    """YAML's core schema. PyYAML's older one reads 1e-3 as text, 010 as 8, and a column `on` as True."""

    yaml_implicit_resolvers: dict = {}


for _tag, _pattern in {
    "null": r"|~|null|Null|NULL|None",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def read_value(text: str) -> Any:
    """A Python literal; a YAML list, mapping or truth value; or else the text itself."""
    with suppress(ValueError, SyntaxError, TypeError):
        return plain("the value", ast.literal_eval(text), tuples=False)
    if text.startswith(("[", "{")) or text in ("true", "TRUE", "false", "FALSE", "null"):
        with suppress(yaml.YAMLError):
            return read_yaml(text)
    return text


def plain(name: str, value: Any, tuples: bool = True) -> Any:
    """`value` made of Python's own numbers, text and containers. Paths become text, and arrays lists."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {plain(name, key): plain(name, item, tuples) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        items = [plain(name, item, tuples) for item in value]
        return tuple(items) if tuples and isinstance(value, tuple) else items
    raise ValueError(
        f"A notebook cannot be given a {type(value).__name__}, as in {name}. Pass numbers, text, paths, and "
        "lists or dictionaries of them; save data to a file and pass its path."
    )


def source_of(value: Any) -> str:
    """Python that gives a plain value back."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{source_of(key)}: {source_of(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(source_of, value))}{',' * (len(value) == 1)})"
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


def digest(value: Any) -> str:
    """A hash of a plain value, whatever the order of its dictionaries."""
    return hashlib.sha256(pprint.pformat(value).encode(errors="backslashreplace")).hexdigest()
