import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from vkbench import writing


def test_the_next_write_clears_up_after_a_killed_one_but_not_after_one_under_way(tmp_path):
    script = """import os, sys, vkbench.writing
with vkbench.writing.replacing(sys.argv[1]) as temporary:
    temporary.touch()
    os._exit(9)"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.txt"])
    assert len(list(tmp_path.iterdir())) == 1
    with writing.replacing(tmp_path / "b.txt") as under_way:
        under_way.write_text("b")
        writing.write_text(tmp_path / "c.txt", "c")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b.txt": "b", "c.txt": "c"}


def test_errors_name_the_users_file(tmp_path):
    with pytest.raises(PermissionError) as caught, writing.replacing(tmp_path / "model.json") as temporary:
        raise PermissionError(13, "Permission denied", str(temporary))
    assert "model.json" in str(caught.value) and ".part" not in str(caught.value)


def test_inputs_are_told_apart_on_a_drive_without_file_numbers(tmp_path, monkeypatch):
    def unnumbered(path, **options):
        return SimpleNamespace(st_dev=0, st_ino=0, st_mode=os.stat(path, **options).st_mode)

    for name in "ab":
        (tmp_path / name).touch()
    monkeypatch.setattr(Path, "stat", unnumbered)
    writing.protect_inputs([tmp_path / "a"], [tmp_path / "b"])
    with pytest.raises(ValueError, match="overwrite the input"):
        writing.protect_inputs([tmp_path / "a"], [tmp_path / ".." / tmp_path.name / "a"])
