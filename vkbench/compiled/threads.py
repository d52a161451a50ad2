"""The threads that run kernels, with BLAS held to one thread each."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the thread controller looks)
from threadpoolctl import LibController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

WAKE_SECONDS = 0.2  # the longest that a wait may keep Ctrl-C from being noticed


def cores() -> int:
    """Those that this process may use, within a container's quota too."""
    from joblib import cpu_count

    return cpu_count()


@cache
def _blas() -> tuple[list[LibController], list[LibController]]:
    """The libraries whose limit holds for the calling thread only, and those with one for the whole process."""
    every = _controller().select(user_api="blas").lib_controllers
    per_thread = [
        it for it in every if it.internal_api == "mkl" or getattr(it, "threading_layer", "") == "openmp"
    ]
    return per_thread, [it for it in every if it not in per_thread]


_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_holders = 0
_shared_limits: dict[LibController, int] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Each caller restores its thread's limit, and the last one out the process's."""
    global _holders, _shared_limits
    with _lock:
        per_thread, shared = _blas()
        own_limits = _hold(per_thread)
        if _holders == 0:
            _shared_limits = _hold(shared)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _set(own_limits)
            _holders -= 1
            if _holders == 0:
                _set(_shared_limits)


def _hold(libraries: list[LibController]) -> dict[LibController, int]:
    """Set them to one thread, and return the limits that this changed."""
    limits = {library: count for library in libraries if (count := library.num_threads) != 1}
    _set(dict.fromkeys(limits, 1))
    return limits


def _set(limits: dict[LibController, int]) -> None:
    for library, count in limits.items():
        library.set_num_threads(count)
    if limits:
        # threadpoolctl ignores other threads' settings until the thread that made one has left a `with` block.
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
    futures = [executor.submit(_with_one_blas_thread, work, item) for item in items]
    try:
        return [result_of(future) for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _with_one_blas_thread(work: Callable[[Item], Result], item: Item) -> Result:
    with one_blas_thread():
        return work(item)


def as_executor(executor: Any) -> Executor:
    """A Dask client has the methods of an executor, but with futures of its own kind."""
    return executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor


def result_of(future: Future[Result]) -> Result:
    """Wait in short spells, since on Windows Ctrl-C does not end a wait without a timeout."""
    while not wait([future], WAKE_SECONDS).done:
        pass
    return future.result()
