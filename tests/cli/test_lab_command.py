import urllib.error
import urllib.request

import browsing
import pytest
from commanding import VKBENCH

from vkbench.cli import lab
from vkbench.report import notebooks, shipped_notebooks


def test_copies_follow_new_versions_unless_edited(tmp_path, monkeypatch):
    shipped, own = tmp_path / "shipped", tmp_path / "own"
    (shipped / "course").mkdir(parents=True)
    for module in (lab, notebooks):
        monkeypatch.setattr(module, "SHIPPED_FOLDER", shipped)
    names = ["start.ipynb", "edited.ipynb", "course/1-bases.ipynb"]

    def release(text):
        for name in names:
            (shipped / name).write_text(text)

    release("first")
    assert lab.copy_notebooks(own) == []
    (own / "edited.ipynb").write_text("mine")
    release("second")
    for _ in range(2):
        assert lab.copy_notebooks(own) == [own / "edited.ipynb"]
        assert [(own / name).read_text() for name in names] == ["second", "mine", "second"]
    for name in ("course/1", "1-bases", "course/1-bases"):
        assert lab.own_copy(name, own) == own / "course/1-bases.ipynb"


def test_lab_opens_the_start_notebook_on_localhost_behind_a_token():
    with browsing.serving([*VKBENCH, "lab"]) as server:
        assert server.info["hostname"] == "localhost" and len(server.token) >= 32
        with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
            urllib.request.urlopen(f"{server.url}api/contents")
        refusal.value.close()
        home = urllib.request.Request(server.url, headers={"Authorization": f"token {server.token}"})
        with urllib.request.urlopen(home) as response:
            assert response.url.rstrip("?").endswith("/lab/tree/vkbench-notebooks/start.ipynb")
        for name in shipped_notebooks():
            assert server.request(f"api/contents/vkbench-notebooks/{name}.ipynb?content=0")["writable"]


def test_an_unknown_notebook_copies_nothing(command, tmp_path):
    result = command("lab", "explorr")
    assert result.status == 1 and "Did you mean 'explorer'" in result.err
    assert not list(tmp_path.iterdir())
