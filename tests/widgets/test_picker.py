import json

import numpy as np
import pandas as pd
import pytest

import vkbench as vk
from vkbench.widgets.picker import Picker
from vkbench.widgets.upload import save_upload

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["valve", "<b>flow", "level"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("log.csv", index=False)
    return tmp_path


def reloaded(source):
    names = {"vk": vk}
    exec(source.code(), names)
    return names["train"].digest(), names["test"].digest()


def test_unclear_columns_are_asked_for_and_the_old_data_stays_until_then():
    picker = Picker("simulated-drive", {})
    picker.menu.value = "log.csv"
    assert "not clear" in picker.status.value and "Still using drive (simulated)" in picker.status.value
    assert "&lt;b&gt;flow" in picker.table.value and "<b>" not in picker.status.value
    picker.inputs.value = ["valve", "<b>flow"]
    assert picker.source.train.simulated
    picker.output.value = "level"
    source = picker.source
    np.testing.assert_allclose(source.train.u, FRAME.values[:80, :2])
    np.testing.assert_allclose(source.test.y, FRAME.level[80:])
    assert reloaded(source) == (source.train.digest(), source.test.digest())


def test_columns_given_by_the_notebook_are_selected_and_do_not_follow_to_other_data():
    picker = Picker("log.csv", {"inputs": [0], "output": "level", "holdout": 0.5, "dt": 2.0})
    assert (picker.inputs.value, picker.output.value) == (("valve",), "level")
    picker.inputs.value = ["<b>flow"]
    assert (len(picker.source.test), picker.source.train.dt) == (50, 2.0)
    picker.menu.value = "simulated-drive"
    assert len(picker.source.train) == 400


def test_a_file_without_a_header_is_chosen_by_column_number():
    np.savetxt("bare.txt", FRAME.values)
    picker = Picker("bare.txt", {"inputs": [2], "output": 0})
    assert (picker.inputs.value, picker.output.value) == ((2,), 0)
    picker.output.value = 1
    np.testing.assert_allclose(picker.source.train.y, FRAME.values[:80, 1])


def test_bad_paths_and_files_go_to_the_status_line(folder):
    picker = Picker("absent.csv", {})
    assert "does not exist" in picker.status.value
    with pytest.raises(ValueError, match="No data is loaded"):
        _ = picker.source.train
    (folder / "broken.mat").write_bytes(b"not a MAT file")
    picker.path.value = "broken.mat"
    assert "vk-error" in picker.status.value and "broken.mat" in picker.status.value


def test_an_upload_is_loaded_and_never_replaces_another_file(folder):
    picker = Picker("simulated-drive", {})
    content = FRAME.set_axis(["u", "note", "y"], axis=1).to_csv(index=False).encode()
    picker.upload.receive({"name": "abandoned.csv", "size": 99, "id": 1, "start": 0}, [b"u,y"])
    for start in range(0, len(content), 1000):
        piece = {"name": "run.csv", "size": len(content), "id": 2, "start": start}
        picker.upload.receive(piece, [content[start : start + 1000]])
    np.testing.assert_allclose(picker.source.train.y, FRAME.level[:80])
    assert save_upload("run.csv", content).name == "run.csv"
    assert save_upload("../run.csv", b"other").as_posix() == "uploads/run-2.csv"
    assert (folder / "uploads/run.csv").read_bytes() == content
    picker.upload.receive({"name": "huge.csv", "size": 10**12, "id": 3, "start": 0}, [b"u,y"])
    assert "limit" in picker.status.value


def test_without_widgets_bad_data_raises():
    with pytest.raises(ValueError, match="not clear"):
        vk.widgets.choose_data("log.csv", interactive=False)


def test_sliders_redraw_and_show_errors():
    def draw(b, size, kind, flag):
        return vk.figures.unit_circle({f"{kind} {size} {flag}": vk.Kautz(b, -0.25, size)})

    controls = {"b": (0.0, -2.0, 2.0), "size": (2, 1, 5), "kind": ["x", "y"], "flag": False}
    assert vk.widgets.sliders(draw, interactive=False, **controls).data[0].name == "x 2 False"
    bar, status, view = vk.widgets.sliders(draw, **controls).children
    for control, value in zip(bar.children, [0.5, 4, "y", True], strict=True):
        control.value = value
    assert json.loads(view.figure)["data"][0]["name"] == "y 4 True"
    bar.children[0].value = 1.5
    assert "unstable" in status.value
    with pytest.raises(ValueError, match="start, low, high"):
        vk.widgets.sliders(draw, b=(0, 1))
