"""A form as one C file with a step function."""

from __future__ import annotations

import os
import re
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import ArrayLike

from ..checks import one_of
from ..systems.cascade import section_matrix
from ..systems.form import Kind
from ..systems.predictor import ARX_REACH, FORGETTING, WILD_ERROR
from ..writing import protect_other_files, write_text
from .precision import PRECISIONS, Precision, self_test_vectors
from .runnable import Runnable


def c_source(
    model: Runnable, path: str | os.PathLike[str] | None, name: str, precision: str, self_test: bool
) -> str:
    """The source of `name`_init, `name`_step and `name`_predict; also written to `path` if that is given."""
    real = PRECISIONS[one_of("precision", precision, PRECISIONS)]
    _require_fit(model, real)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise ValueError(f"name must be a C identifier: a letter, then letters, digits or _, not {name!r}.")
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(literal=_literal, number=partial(_number, real))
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
        columns=sorted(
            {op.a for op in form.operations(Kind.INPUT)}.union(*(p.inputs for p in model.predictors))
        ),
        forgetting=FORGETTING,
        reach=ARX_REACH,
        wild_error=WILD_ERROR,
        real=real,
        start_outputs=model.outputs(model.start_inputs[None])[0],
        vectors=self_test_vectors(model, real) if self_test else None,
        table=partial(_table, real),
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


def _number(real: Precision, value: float) -> str:
    """Digits that read back exactly. Without math.h, the largest number stands for infinity."""
    largest = float(np.finfo(real.type).max)
    return f"{real.type(np.clip(value, -largest, largest))!s}{real.suffix}"


def _require_fit(model: Runnable, real: Precision) -> None:
    scaling, limits = model.scaling, np.finfo(real.type)
    scales = np.append(scaling.u_scale, scaling.y_scale)
    levels = np.abs(np.append(scaling.u_offset, scaling.y_offset))
    # Below the smallest normal number, or the spacing of numbers at its level, a signal's changes are lost.
    least = np.maximum(float(limits.tiny), float(limits.eps) * levels)
    for name, scale, low in zip(model.input_names + model.output_names, scales, least, strict=True):
        if real.suffix and not low < scale < float(limits.max):
            raise ValueError(
                f"A {real.name} cannot hold the changes of {name!r}, which are about {scale:.3g}. "
                "Export in double precision, or fit the model in other units or about the signal's level."
            )


def _table(real: Precision, name: str, entries: ArrayLike, qualifiers: str = "static const") -> str:
    values = np.asarray(entries)
    whole = values.dtype.kind in "iu"

    def braced(part: np.ndarray) -> str:
        return (
            "{"
            + ", ".join(map(braced if part.ndim > 1 else str if whole else partial(_number, real), part))
            + "}"
        )

    shape = "".join(f"[{length}]" for length in values.shape)
    line = f"{qualifiers} {'int' if whole else real.name} {name}{shape} = {braced(values)};"
    return textwrap.fill(line, 106, subsequent_indent=" " * 8, break_on_hyphens=False)
