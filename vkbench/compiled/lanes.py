"""A few neighbouring columns of a matrix as one number, so that a kernel's arithmetic is vector instructions.

A row of sensitivities is short, and a compiled loop over it spends its time starting and finishing. Kernels walk
along it LANES columns at a time instead. `lanes + lanes` and `number * lanes` are all the arithmetic they need.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..checks import Array

LANES = 8
_CACHE_LINE = 64  # bytes
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Kernels call it without its first argument, which is numba's."""
    return intrinsic(definition)


def zero_matrix(rows: int, columns: int) -> Array:
    """Widened to whole lanes, and starting on a cache line, so that no lanes straddle two."""
    size = rows * -(-columns // LANES) * LANES
    spare = np.zeros(size + _CACHE_LINE // 8)
    first = -spare.ctypes.data % _CACHE_LINE // 8
    return spare[first : first + size].reshape(rows, -1)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2))
    offset = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
    return builder.bitcast(builder.gep(matrix.data, [offset]), _VECTOR.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@_instruction
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _LANES(matrix, row, column), code


@_instruction
def store(typing: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return types.void(matrix, row, column, lanes), code


@_instruction
def filled(typing: Any, number: Any) -> Any:
    return _LANES(types.float64), lambda context, builder, signature, arguments: _repeated(
        builder, *arguments
    )


@type_callable(operator.add)
def _sum_type(context: Any) -> Any:
    return lambda left, right: _LANES if left == right == _LANES else None


@type_callable(operator.mul)
def _product_type(context: Any) -> Any:
    return lambda left, right: _LANES if (left, right) == (types.float64, _LANES) else None


@lower_builtin(operator.add, LanesType, LanesType)
def _sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fadd(*arguments, flags=["contract"])


@lower_builtin(operator.mul, types.float64, LanesType)
def _product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.fmul(_repeated(builder, arguments[0]), arguments[1], flags=["contract"])
