"""Compiled kernels, the BLAS routines they call, and the threads that run them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar, overload

import llvmlite.binding
import numba
import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the thread controller looks)
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController

from .kernel_cache import keep_on_disk

Function = Callable[..., Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

WAKE_SECONDS = 0.2  # the longest that a wait may keep Ctrl-C from being noticed
# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy"}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, allocates: bool = True, inline: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, *, allocates: bool = True, inline: bool = False) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    With `allocates=False` the kernel cannot make arrays, and pays for no reference counts on those it is given.
    With `inline=True` it is compiled into its callers.
    """
    if function is None:
        return partial(kernel, allocates=allocates, inline=inline)
    # Both options are always set, or numba would take them from whichever caller is compiled first.
    options: dict[str, Any] = {**_OPTIONS, "_nrt": allocates, "forceinline": inline}
    compiled = numba.njit(function, **options)
    keep_on_disk(compiled, function)
    return compiled


def fortran_routine(library: str, name: str, arguments: int) -> Any:
    """A routine of scipy's BLAS or LAPACK for kernels to call. Linking by name keeps them cacheable."""
    symbol = f"vkbench_{name}"
    llvmlite.binding.add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return numba.types.ExternalFunction(symbol, numba.types.void(*[numba.types.uintp] * arguments))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_holders = 0
_limit: Any = None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last caller out restores it."""
    global _holders, _limit
    with _lock:
        if _holders == 0:
            _limit = _controller().limit(limits=1, user_api="blas")
            _hand_back()
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.restore_original_limits()
                _hand_back()


def _hand_back() -> None:
    """threadpoolctl ignores other threads' settings until the thread that made one has left a `with` block."""
    with _controller().limit():
        pass


def spread(
    work: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None = None
) -> list[Result]:
    """`work` on each item, in order, on `executor` or else on a thread for each core."""
    items = list(items)
    with one_blas_thread():
        if executor is not None:
            return _results(work, items, as_executor(executor))
        if min(len(items), cores()) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(min(len(items), cores())) as threads:
            return _results(work, items, threads)


def _results(work: Callable[[Item], Result], items: list[Item], executor: Executor) -> list[Result]:
    futures = [executor.submit(work, item) for item in items]
    try:
        return [result_of(future) for future in futures]
    finally:
        for future in futures:
            future.cancel()


def as_executor(executor: Any) -> Executor:
    """A Dask client has the methods of an executor, but with futures of its own kind."""
    return executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor


def result_of(future: Future[Result]) -> Result:
    """Wait in short spells, since on Windows Ctrl-C does not end a wait without a timeout."""
    while not wait([future], WAKE_SECONDS).done:
        pass
    return future.result()
