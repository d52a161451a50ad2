"""BLAS libraries whose limit is per thread, as MKL's and OpenMP's are, and the count of cores."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from vkbench.compiled import cores, one_blas_thread, spread, threads

USUAL = 4


class PerThreadBlas:
    def __init__(self, internal_api, threading_layer):
        self.internal_api, self.threading_layer = internal_api, threading_layer
        self.limits = threading.local()

    @property
    def num_threads(self):
        return getattr(self.limits, "count", USUAL)

    def set_num_threads(self, count):
        self.limits.count = count


@pytest.fixture(params=[("mkl", "intel"), ("openblas", "openmp")], ids=str)
def blas(request, monkeypatch):
    library = PerThreadBlas(*request.param)
    controller = SimpleNamespace(
        select=lambda user_api: SimpleNamespace(lib_controllers=[library]), limit=nullcontext
    )
    monkeypatch.setattr(threads, "_controller", lambda: controller)
    monkeypatch.setattr(threads, "_blas", threads._blas.__wrapped__)
    monkeypatch.setattr(threads, "cores", lambda: 2)
    return library


def test_workers_are_held_to_one_thread_and_a_users_own_are_restored(blas):
    assert spread(lambda _: blas.num_threads, range(4)) == [1] * 4
    with ThreadPoolExecutor(1) as own:
        assert spread(lambda _: blas.num_threads, range(2), own) == [1] * 2
        assert own.submit(lambda: blas.num_threads).result() == blas.num_threads == USUAL


def test_the_users_thread_is_restored_while_another_still_holds(blas):
    held = one_blas_thread()
    blas.set_num_threads(3)
    with ThreadPoolExecutor(1) as widget:
        with one_blas_thread():
            widget.submit(held.__enter__).result()
            with one_blas_thread():
                pass
            assert blas.num_threads == 1
        seen = blas.num_threads, widget.submit(lambda: blas.num_threads).result()
        widget.submit(held.__exit__, None, None, None).result()
        assert seen == (3, 1) and widget.submit(lambda: blas.num_threads).result() == USUAL


def test_cores_keep_to_the_limits_that_joblib_knows(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # it counts as a container's quota does
    assert cores() == 1
