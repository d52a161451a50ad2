"""The threads that run kernels, with BLAS held to one thread each."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the thread controller looks)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

WAKE_SECONDS = 0.2  # the longest that a wait may keep Ctrl-C from being noticed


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
