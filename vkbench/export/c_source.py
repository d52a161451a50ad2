"""A form as one C file with a step function."""

from __future__ import annotations

import os
import re
import sys
import textwrap
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import ArrayLike

from ..systems.cascade import section_matrix
from ..systems.form import Kind
from ..writing import protect_other_files, write_text
from .runnable import Runnable


def c_source(model: Runnable, path: str | os.PathLike[str] | None = None, name: str = "model") -> str:
    """The source of `name`_init and `name`_step; also written to `path` if that is given."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"name must be a C identifier: a letter, then letters, digits or _, not {name!r}.")
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(literal=_literal, number=_number)
    form = model.form
    source = templates.get_template("model.c.jinja").render(
        model._asdict(),
        name=name,
        inputs=len(model.input_names),
        outputs=len(model.output_names),
        Kind=Kind,
        kinds={operation.kind for operation in form.operations()},
        taps=form.operations(Kind.INPUT),
        sections=np.ravel(
            [section_matrix(form.values[place : place + 2].tolist()) for place in form.sections]
        ),
        largest=_number(np.inf),
        table=_table,
    )
    if path is not None:
        protect_other_files(path, "C file from vkbench", lambda opening: b"exported by vkbench" in opening)
        write_text(path, source)
    return source


def _literal(words: str) -> str:
    """Users' words reach the file only as string literals, in which nothing ends a literal or a comment."""
    spelt = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?*' else f"\\{byte:03o}" for byte in words.encode()
    )
    return f'"{"".join(spelt)}"'


def _number(value: float) -> str:
    """Digits that read back exactly. Without math.h, the largest double stands for infinity."""
    return repr(float(np.clip(value, -sys.float_info.max, sys.float_info.max)))


def _table(name: str, entries: ArrayLike, qualifiers: str = "static const") -> str:
    values = np.asarray(entries)
    whole = values.dtype.kind in "iu"

    def braced(part: np.ndarray) -> str:
        return "{" + ", ".join(map(braced if part.ndim > 1 else str if whole else _number, part)) + "}"

    shape = "".join(f"[{length}]" for length in values.shape)
    line = f"{qualifiers} {'int' if whole else 'double'} {name}{shape} = {braced(values)};"
    return textwrap.fill(line, 106, subsequent_indent=" " * 8, break_on_hyphens=False)
