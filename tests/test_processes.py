"""Helper processes take a share of the work, and nothing that befalls them loses any of it."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import psutil
import pytest

from vkbench.compiled.processes import Team


@pytest.fixture
def team(monkeypatch):
    monkeypatch.setenv("VKBENCH_HELPERS", "1")
    made = Team(int)
    deadline = time.monotonic() + 120
    while made.call(os.getpid) == os.getpid():  # places take turns, once the helper is ready
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return made


def twice(team, work):
    """Once here and once on the helper."""
    return [team.call(work) for _ in range(2)]


def noisy_pid():
    print("from Python", flush=True)
    os.write(1, b"from a library")
    return os.getpid()


def fails_in_a_helper(parent):
    if os.getpid() != parent:
        os._exit(1)
    return "done here"


def test_a_helper_is_kept_for_the_next_team_and_may_print(team):
    pids = set(twice(team, noisy_pid))
    assert len(pids) == team.size == 2
    assert [helper.process.pid for helper in Team(int)._helpers] == list(pids - {os.getpid()})


def test_the_work_of_a_helper_that_dies_is_done_here(team):
    assert twice(team, partial(fails_in_a_helper, os.getpid())) == ["done here"] * 2


def test_an_error_is_raised_here_whoever_had_the_work(team):
    for _ in range(2):
        with pytest.raises(ValueError, match="invalid literal"):
            team.call(partial(int, "one"))


def sleeps_in_a_helper(parent):
    time.sleep(0 if os.getpid() == parent else 1e6)
    return "done here"


def test_dismissing_ends_a_helper_s_work_and_leaves_no_process(team):
    (helper,) = set(twice(team, os.getpid)) - {os.getpid()}
    threading.Timer(0.1, team.dismiss).start()
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(twice, team, partial(sleeps_in_a_helper, os.getpid()))
        assert found.result(60) == ["done here"] * 2
    team._helpers[0].process.wait(60)
    assert not psutil.pid_exists(helper)


@pytest.mark.parametrize("ending", ["", "os._exit(0)", "os.fork() and os.wait()"])
def test_a_script_needs_no_main_guard_and_its_helper_ends_with_it(tmp_path, ending):
    (script := tmp_path / "script.py").write_text(
        "import os\nfrom vkbench.compiled.processes import Team\nteam = Team(int)\n"
        f"while (pid := team.call(os.getpid)) == os.getpid(): pass\nprint(pid, flush=True)\n{ending}"
    )
    environment = os.environ | {"VKBENCH_HELPERS": "1"}
    ran = subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", "-W", "ignore::DeprecationWarning", script],
        env=environment,
        capture_output=True,
        timeout=120,
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    deadline = time.monotonic() + 60
    while any(
        own.pid == int(ran.stdout) and own.info["status"] != "zombie"
        for own in psutil.process_iter(["status"])
    ):
        assert time.monotonic() < deadline


def helper_count():
    return len(Team(int)._helpers)


def test_a_worker_of_another_pool_starts_none(monkeypatch):
    monkeypatch.delenv("VKBENCH_HELPERS")
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert pool.submit(helper_count).result() == 0


@pytest.mark.parametrize("program", ["/opt/tool/bundled-app", "", None])
def test_a_program_that_embeds_python_is_not_started_again(monkeypatch, program):
    monkeypatch.setenv("VKBENCH_HELPERS", "1")
    monkeypatch.setattr(sys, "executable", program)
    assert helper_count() == 0 and Team(int).call(os.getpid) == os.getpid()


@pytest.mark.parametrize("stated", ["many", "-1", "1.5"])
def test_a_bad_number_of_helpers_is_named(monkeypatch, stated):
    monkeypatch.setenv("VKBENCH_HELPERS", stated)
    with pytest.raises(ValueError, match="VKBENCH_HELPERS must be a whole number"):
        Team(int)
