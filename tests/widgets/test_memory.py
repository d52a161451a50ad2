import itertools

import pytest

from vkbench.widgets import memory
from vkbench.widgets.cells import Cell

RUNS = itertools.count()


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Makes a Memory as a cell of a notebook would."""

    def cell(arguments, notebook="a.ipynb", cell="one"):
        (tmp_path / notebook).touch()
        monkeypatch.setenv("JPY_SESSION_NAME", str(tmp_path / notebook))
        monkeypatch.setattr(memory, "running_cell", lambda: Cell(cell, str(next(RUNS))))
        return memory.Memory("picker", arguments, subject="data")

    return cell


def test_changes_stay_until_the_notebook_says_otherwise(run):
    arguments = {"data": "demo", "dt": 1.0, "skip": 2}
    run(arguments).keep({"data": "own.csv", "dt": 3.0})
    assert run(arguments).values == {"data": "own.csv", "dt": 3.0, "skip": None}
    for _ in range(2):
        assert run(arguments | {"dt": 5.0}).values == {"data": "own.csv", "dt": 5.0, "skip": None}
    assert run({"data": "other"}).values == {"data": "other"}
    assert run(arguments).values == arguments


def test_each_notebook_and_cell_has_its_own_and_a_new_name_keeps_it(run, tmp_path):
    demo = {"data": "demo"}
    run(demo).keep({"data": "own.csv"})
    assert run(demo, cell="two").values == run(demo, "copy.ipynb").values == demo
    (tmp_path / "a.ipynb").unlink()
    assert run(demo, "renamed.ipynb").values == {"data": "own.csv"}
