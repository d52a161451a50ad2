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


def test_unclear_columns_are_asked_for_and_no_data_is_used_until_then():
    picker = Picker("simulated-drive", {})
    picker.menu.value = "log.csv"
    assert "vk-prompt" in picker.status.value and "vk-error" not in picker.status.value
    assert "&lt;b&gt;flow" in picker.reading.table.value
    picker.reading.inputs.value = ["valve", "<b>flow"]
    with pytest.raises(ValueError, match="Choose the inputs and the output"):
        _ = picker.source.train
    picker.reading.output.value = ["level"]
    source = picker.source
    np.testing.assert_allclose(source.train.u, FRAME.values[:80, :2])
    np.testing.assert_allclose(source.test.y, FRAME.level[80:])
    assert reloaded(source) == (source.train.digest(), source.test.digest())
    assert "<b>" not in picker.status.value + picker.lines.value and "log.csv" in picker.lines.value


def test_options_belong_to_the_file_that_they_were_given_for():
    FRAME.set_axis(["u", "note", "y"], axis=1).to_excel("book.xlsx", sheet_name="run", index=False)
    FRAME.set_axis(["u", "note", "y"], axis=1).to_csv("plain.csv", index=False)
    picker = Picker("book.xlsx", {"inputs": [1], "sheet": "run", "holdout": 0.5, "dt": 2.0})
    assert (picker.reading.inputs.value, picker.reading.output.value) == (("note",), ("y",))
    for name, expected in [
        ("plain.csv", (20, None)),
        ("simulated-drive", (100, 0.02)),
        ("book.xlsx", (50, 2.0)),
    ]:
        picker.menu.value = name
        assert (len(picker.source.test), picker.source.train.dt) == expected


def test_each_piece_of_advice_has_a_control():
    table = pd.DataFrame({"tick": 20 * np.arange(400), "u": np.sin(np.arange(400) / 9), "y": 5.0})
    table.loc[7, "y"] = -999
    with pd.ExcelWriter("book.xlsx") as book:
        FRAME.to_excel(book, sheet_name="other", index=False)
        table.to_excel(book, sheet_name="run 2", index=False)
    picker = Picker("book.xlsx", {})
    controls, source = picker.reading, picker.source
    assert "sheet" in picker.status.value
    controls.fields["sheet"].value = "run 2"
    controls.fields["missing"].value = "-999; ERR"
    assert np.isnan(source.train.y[7]) and np.nanmin(source.train.y) == 5
    controls.fields["time_unit"].value, controls.time.label = "ms", "tick"
    controls.fields["decimate"].value, controls.holdout.label = "2", "last 50%"
    assert (source.train.dt, len(source.train)) == (pytest.approx(0.04), pytest.approx(100, abs=10))
    controls.more.value = "name='boiler'"
    assert source.train.label == "boiler" and reloaded(source)[1] == source.test.digest()
    controls.more.value = "name="
    assert "vk.read" in picker.status.value and source.data is None
    controls.more.value = ""
    assert source.train.label != "boiler"


def test_records_can_be_picked_and_nothing_held_out():
    runs = [(part.valve, part.level) for part in (FRAME[:20], FRAME[20:50], FRAME[50:])]
    picker = Picker(data := vk.Data.from_records(runs), {})
    picker.reading.fields["records"].value = "1-2"
    assert [len(record.y) for record in picker.source.test.records] == [6, 10]
    picker.reading.holdout.label = "nothing"
    names = {"vk": vk, "data": data}
    exec(picker.source.code(), names)
    np.testing.assert_array_equal(names["train"].y, FRAME.level[20:])
    assert names["test"] is picker.source.test is None
    picker.reading.fields["records"].value = "3"
    assert "no record 3" in picker.status.value


def test_a_doubt_about_a_file_and_several_outputs_show_in_the_picker(folder):
    (folder / "cut.csv").write_text(FRAME.to_csv(index=False, float_format="%.6f")[:-6])
    picker = Picker("cut.csv", {"inputs": "valve"})
    picker.reading.output.value = ["<b>flow", "level"]
    assert picker.source.train.output_names == ("<b>flow", "level") and "cut short" in picker.status.value


def test_all_other_columns_can_be_the_inputs():
    source = vk.widgets.choose_data("log.csv", output="level", all_inputs=True, interactive=False, plot=False)
    assert source.train.input_names == ("valve", "<b>flow")
    picker = Picker("log.csv", {}, all_inputs=True)
    picker.reading.output.value = ["valve"]
    assert picker.source.train.input_names == ("<b>flow", "level")
    picker.reading.output.value = ["level"]
    assert picker.source.train.input_names == ("valve", "<b>flow")


def test_a_file_without_a_header_is_chosen_by_column_number():
    np.savetxt("bare.txt", FRAME.values)
    picker = Picker("bare.txt", {"inputs": [2], "output": 0})
    assert (picker.reading.inputs.value, picker.reading.output.value) == ((2,), (0,))
    picker.reading.output.value = [1]
    np.testing.assert_allclose(picker.source.train.y, FRAME.values[:80, 1])


def test_a_saved_model_replaces_only_one_of_the_same_data(folder):
    u = FRAME.valve
    one, other = (vk.Data(u, y, name="log.csv") for y in (FRAME.level, 2 * FRAME.level))
    small, large, foreign = (
        vk.fit(data, vk.Laguerre(0.5, n)) for data, n in [(one, 1), (one, 2), (other, 1)]
    )
    paths = [vk.widgets.save_model(model).as_posix() for model in (small, large, foreign)]
    assert paths == ["models/log.json", "models/log.json", "models/log-2.json"]
    assert vk.load_model("models/log.json").basis.size == 2
    assert vk.widgets.save_model(small, "log.csv").name == "log-2.csv"


def test_bad_paths_and_files_go_to_the_status_line(folder):
    picker = Picker("absent.csv", {})
    assert "does not exist" in picker.status.value
    with pytest.raises(ValueError, match="No data is loaded"):
        _ = picker.source.train
    (folder / "broken.mat").write_bytes(b"not a MAT file")
    picker.menu.value = "simulated-drive"
    picker.path.value = "broken.mat"
    with pytest.raises(ValueError, match="No data is loaded.*broken.mat"):
        _ = picker.source.train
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


def test_columns_that_share_a_name_are_chosen_apart():
    values = np.random.default_rng(0).standard_normal((50, 3))
    np.savetxt("run.csv", values, delimiter=",", header="probe,probe,level", comments="")
    picker = Picker("run.csv", {}, plot=False)
    assert [label for label, _ in picker.reading.inputs.options] == ["0: probe", "1: probe", "level"]
    picker.reading.inputs.value, picker.reading.output.value = [1], ["level"]
    assert picker.reading.inputs.value == (1,)
    assert picker.source.whole.u.tolist() == values[:, 1].tolist()
