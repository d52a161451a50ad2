"""Under pythonw, and in windowed programs, sys.stdout and sys.stderr are None."""

import sys
from contextlib import redirect_stderr, redirect_stdout

import nbformat
import pandas as pd
import pytest

import vkbench as vk
from vkbench.cli import main
from vkbench.report import run
from vkbench.searching.comparison import _counted


def without_console(call, *arguments, **options):
    with redirect_stdout(None), redirect_stderr(None):
        try:
            return call(*arguments, **options)
        finally:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.close()


def status(*arguments):
    with pytest.raises(SystemExit) as exit_:
        without_console(main, arguments)
    return exit_.value.code


def test_commands_work_and_fail_as_usual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = vk.plants.drive(200)
    pd.DataFrame({"u": data.u, "y": data.y}).to_csv("run.csv", index=False)
    assert status("fit", "run.csv", "--structure", "linear", "--save", "model.json") == 0
    assert vk.load_model("model.json").input_names == ("u",)
    assert status("simulate", "model.json", "run.csv") == 0
    assert status("simulate", "model.json", "absent.csv") == 1


def test_progress_bars_are_left_out(tmp_path):
    assert without_console(lambda: list(_counted([1, 2], "Searches", progress=True))) == [1, 2]
    cell = nbformat.v4.new_code_cell("from vkbench.report import record; record(product=6 * 7)")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "own.ipynb")
    assert without_console(run, tmp_path / "own.ipynb", progress=True).values == {"product": 42}
