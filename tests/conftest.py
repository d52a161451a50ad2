import os
from pathlib import Path
from types import SimpleNamespace

import browsing
import pytest

from vkbench.cli import main
from vkbench.own_process import skip_needless_work

skip_needless_work()
# The suite keeps the cores busy by itself, and idle BLAS threads spin. Tests of helpers or threads ask for them.
os.environ |= {"VKBENCH_HELPERS": "0", "OPENBLAS_NUM_THREADS": "1"}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if a test is skipped")


def pytest_collection_modifyitems(items):
    """The few long tests in a browser go first, so that no core waits for them at the end."""
    items.sort(key=lambda item: not item.path.stem.endswith("_in_lab"))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which --no-skips does not allow.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def measured():
    """The folder of measured data; skips the test where there is none."""
    folder = os.environ.get("VKBENCH_DATA")
    if not folder or not (Path(folder) / "DATAUNIF.MAT").exists():
        pytest.skip("needs the measured data: set VKBENCH_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright occupies the thread's event loop, so it lives no longer than a test file."""
    if browsing.CHROMIUM is None:
        pytest.skip("needs a browser: put chromium on PATH")
    with browsing.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def lab_server():
    with browsing.serving() as server:
        yield server


@pytest.fixture
def lab(browser, request):
    """A real JupyterLab, described in browsing.py. Its windows and kernels end with the test."""
    # Asked for late, so that no server starts where there is no browser.
    opened = browsing.Lab(request.getfixturevalue("lab_server"), browser)
    yield opened
    opened.close()


@pytest.fixture
def offline_page(browser):
    """A window with the network off. A request beyond the opened file, or a script error, fails the test."""
    page = browser.new_page(viewport=browsing.LAPTOP, offline=True)
    faults = []
    page.on(
        "request",
        lambda it: (
            it.is_navigation_request() or it.url.startswith(("data:", "blob:")) or faults.append(it.url)
        ),
    )
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `vkbench ARGUMENTS` in an empty folder, and returns its `status`, `out` and `err`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit_.value.code, out=out, err=err)

    return run
