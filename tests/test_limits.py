"""Requests past the limits are refused cheaply, and the caller's process is left as it was found."""

import pickle
import random
import subprocess
import sys
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import known_systems as known
import numpy as np
import pytest
from known_systems import FITS, KAUTZ, measurements
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import vkbench as vk
from vkbench import limits
from vkbench.compiled import one_blas_thread

DATA = measurements(known.quadratic)
MANY = vk.Data(np.random.default_rng(0).standard_normal((100, 40)), DATA.y[:100])
LARGE, AXIS = KAUTZ.resized(50), np.linspace(-0.9, 0.9, 1000)


@pytest.mark.parametrize(
    "call",
    [
        lambda: vk.fit(DATA, LARGE, 6),
        lambda: vk.fit(DATA, LARGE, 6, plain=True),
        lambda: vk.fit(DATA, LARGE, 6, prior="learned"),
        lambda: vk.fit(DATA, KAUTZ, 6, orders={6: 50}),
        lambda: vk.fit(DATA, LARGE, 6, rank=40),
        lambda: vk.fit(DATA, KAUTZ, 6, feedback=LARGE),
        lambda: vk.fit(DATA, LARGE, 6, output_basis=KAUTZ),
        lambda: vk.fit(DATA, LARGE, 2, output_basis=LARGE),
        lambda: vk.fit(MANY, KAUTZ.resized(500), rank=1),
        lambda: vk.fit(DATA, KAUTZ.resized(500), rank=100),
        lambda: vk.fit(DATA, KAUTZ, 10**9),
        lambda: vk.fit(DATA, KAUTZ, spline=10**9),
        lambda: vk.fit(DATA, KAUTZ, delay=10**9),
        lambda: vk.surface(DATA, 50, 6),
        lambda: vk.surface(DATA, 2, b=AXIS, c=np.append(AXIS, 0)),
        lambda: vk.surface(DATA, 500, 1, AXIS, AXIS, "mse"),
        lambda: vk.search(DATA, 50, 6),
        lambda: vk.Kautz(0.5, -0.5, 10**9),
        lambda: KAUTZ.impulse_response(10**12),
        lambda: vk.Data(*[np.broadcast_to(0.0, limits.MAX_SAMPLES + 1)] * 2),
        lambda: vk.Data(np.zeros((2, limits.MAX_INPUTS + 1)), [0, 1]),
        lambda: vk.Data([0, 1], np.zeros((2, limits.MAX_OUTPUTS + 1))),
    ],
)
def test_a_request_past_a_limit_is_refused_before_allocating(call):
    assert vk.fit and vk.surface and vk.search  # importing them allocates too
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="past the limit.*Reduce"):
            call()
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's RLIMIT_AS")
def test_under_a_memory_cap_a_long_record_fits_and_a_huge_model_is_refused():
    script = """
import resource
import numpy as np
import vkbench as vk

u = np.random.default_rng(0).standard_normal(300_000)
basis = vk.Kautz(0.5, -0.5, 20)
data = vk.Data(u, basis.resized(1).filter(u) ** 2 + 0.01 * u[::-1, None])
vk.fit(data[:20_000], basis)  # loads the compiled code and starts the threads
with open("/proc/self/statm") as pages:
    cap = int(pages.read().split()[0]) * resource.getpagesize() + 300_000_000  # the regressors take 550 MB
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(round(vk.fit(data, basis).findings.held_out_rmse, 3))
vk.fit(data, basis.resized(50), 6)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "0.01\n", run.stderr
    assert "ValueError: 50 basis functions at degree 6 make 32,468,435 terms" in run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's RLIMIT_AS")
def test_under_a_memory_cap_too_many_outputs_states_and_steps_are_refused():
    script = """
import resource
import numpy as np
import vkbench as vk
from vkbench.limits import MAX_OUTPUTS, MAX_STATES, MAX_STEPS

u = np.random.default_rng(0).standard_normal(100_000)
basis = vk.Kautz(0.5, -0.5, 2)
data = vk.Data(u, basis.filter(u)[:, 0] + 0.01 * u[::-1])
model, identify = vk.fit(data[:300], basis), vk.identify
with open("/proc/self/statm") as pages:
    cap = int(pages.read().split()[0]) * resource.getpagesize() + 200_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in [
    lambda: vk.Data(u, np.broadcast_to(0.0, (len(u), MAX_OUTPUTS + 1))),
    lambda: identify(data, structure="state-space", size=MAX_STATES + 1),
    lambda: model.predict(data, steps=MAX_STEPS + 1),
    lambda: model.score(data, steps=10**12),
]:
    try:
        call()
    except ValueError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    expected = [limits.MAX_OUTPUTS, limits.MAX_STATES, limits.MAX_STEPS, limits.MAX_STEPS]
    for message, limit in zip(run.stdout.splitlines(), expected, strict=True):
        assert f" {limit:,}. Reduce" in message


def work(name):
    plant, options = FITS[name]
    data = measurements(plant, [300])
    model = vk.fit(data, **options, loss="entropy" if name == "wiener" else "squares")
    return np.append(
        model.simulate(data.u, data.y[:5]), vk.surface(data, 2, 2, AXIS[::50], AXIS[::50]).values
    )


def settings():
    threads = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    return (
        threads,
        list(warnings.filters),
        np.geterr(),
        random.getstate(),
        pickle.dumps(np.random.get_state()),  # noqa: NPY002
    )


def test_calls_from_two_threads_agree_with_calls_in_turn_and_change_no_settings():
    expected = [work(name) for name in FITS]
    with threadpool_limits(3, "blas"):
        before = settings()
        with ThreadPoolExecutor(2) as threads:
            found = list(threads.map(work, FITS))
        with pytest.raises(ValueError, match="Too few"):
            vk.fit(DATA[:5], KAUTZ)
        assert settings() == before
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-9)


def test_two_threads_can_share_one_model():
    model, chunks = vk.fit(DATA, KAUTZ, rank=1), [np.tile(np.roll(DATA.u, k), 30) for k in range(8)]
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(model.simulate, chunks))
    np.testing.assert_array_equal(found, [model.simulate(chunk) for chunk in chunks])


@pytest.fixture
def three_blas_threads():
    """As a process starts on three cores. Within `threadpool_limits`, no other thread could change the number."""
    libraries = {
        own: own.num_threads for own in ThreadpoolController().select(user_api="blas").lib_controllers
    }
    for library in libraries:
        library.set_num_threads(3)
    yield
    for library, threads in libraries.items():
        library.set_num_threads(threads)


def test_blas_is_held_and_restored_whichever_thread_comes_first_or_last(three_blas_threads):
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    before, entered, may_leave, seen = blas_threads(), threading.Event(), threading.Event(), []

    def hold():
        with one_blas_thread():
            seen.append(blas_threads())
            entered.set()
            may_leave.wait()

    with one_blas_thread():
        pass
    other = threading.Thread(target=hold)
    other.start()
    entered.wait()
    with one_blas_thread():
        may_leave.set()
        other.join()
        seen.append(blas_threads())
    assert seen == [{1}, {1}]
    assert blas_threads() == before == {3}
