"""Compiled kernels, and the BLAS routines that they call."""

from collections.abc import Callable
from functools import partial
from typing import Any, overload

import llvmlite.binding
import numba
from numba.extending import get_cython_function_address

from .cache import keep_on_disk

Function = Callable[..., Any]

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = True, inline: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, *, allocates: bool = True, inline: bool = False) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    With `allocates=False` the kernel cannot make arrays, and pays for no reference counts on those it is given.
    With `inline=True` it is compiled into its callers, and only kernels can call it: the code that would unpack
    Python's arguments takes longer to compile than most kernels do.
    """
    if function is None:
        return partial(kernel, allocates=allocates, inline=inline)
    # Both options are always set, or numba would take them from whichever caller is compiled first.
    options: dict[str, Any] = {**_OPTIONS, "_nrt": allocates, "forceinline": inline}
    options |= {"no_cpython_wrapper": inline, "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    keep_on_disk(compiled, function)
    return compiled


def fortran_routine(library: str, name: str, arguments: int) -> Any:
    """A routine of scipy's BLAS or LAPACK for kernels to call. Linking by name keeps them cacheable."""
    symbol = f"vkbench_{name}"
    llvmlite.binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return numba.types.ExternalFunction(symbol, numba.types.void(*[numba.types.uintp] * arguments))
