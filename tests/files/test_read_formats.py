"""MAT, numpy, xlsx and DataFrames; choosing columns; several files."""

import gzip
import struct
import sys
import zipfile

import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from numpy.testing import assert_allclose, assert_array_equal
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from scipy.io import savemat, wavfile

import vkbench as vk
from vkbench import files, limits
from vkbench.files import arrays, suffixes

U, Y, Z = np.random.default_rng(0).standard_normal((3, 50)).round(6)
T = np.arange(50) / 10


def check(data, dt=None):
    assert (data.u.tolist(), data.y.tolist(), data.dt) == (U.tolist(), Y.tolist(), dt)


def csv(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("options", [{"format": "4"}, {"oned_as": "column"}, {"do_compression": True}])
def test_mat_vectors_and_sampling_period(tmp_path, options):
    savemat(tmp_path / "run.mat", {"y": Y, "u": U, "Ts": 0.25, "note": "hello"}, **options)
    check(vk.read((tmp_path / "run.mat").rename(tmp_path / "RUN.MAT")), 0.25)


@pytest.mark.parametrize("order", "<>")
def test_mat_in_either_byte_order(tmp_path, order):
    def variable(name, values):
        head = struct.pack(f"{order}5i", 1000 * (order == ">"), len(values), 1, 0, 2)
        return head + name + b"\0" + values.astype(f"{order}f8").tobytes()

    (tmp_path / "run.mat").write_bytes(variable(b"u", U) + variable(b"y", Y))
    check(vk.read(tmp_path / "run.mat"))


def test_mat_structs_cells_and_matrices(tmp_path):
    path = tmp_path / "run.mat"
    runs = np.array([{"a": Z, "b": Z}, {"a": U, "b": Y}], dtype=object)
    variables = {"rig": {"time": T, "signals": {"valve": U, "level": Y}}, "both": np.array([U, Y])[:, :40]}
    savemat(path, {**variables, "runs": runs})
    check(vk.read(path, "valve", "rig.signals.level"), 0.1)
    check(vk.read(path, "runs{1}.a", "runs{1}.b", time=False))
    assert vk.read(path, "both[0]", "both[1]").y.tolist() == Y[:40].tolist()
    for inputs, output, message in [
        ("valve", "both", "differ in length"),
        ("both", "level", "differ in length"),
        ("a", "level", "several columns match"),
    ]:
        with pytest.raises(ValueError, match=message):
            vk.read(path, inputs, output)


def test_mat_7_3(tmp_path):
    path = tmp_path / "run.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("rig").attrs["MATLAB_class"] = np.bytes_("struct")
        for name, values in {"rig/u": [U, Z], "rig/y": Y[:, None], "fs": [[50.0]]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    data = vk.read(path)
    assert_array_equal(np.column_stack([data.u, data.y]), np.column_stack([U, Z, Y]))
    assert data.dt == 0.02


def test_numpy_files(tmp_path):
    np.save(tmp_path / "columns.npy", np.column_stack([U, Y]).astype(">f8"))
    np.save(tmp_path / "rows.npy", [T, U, Y])
    np.save(tmp_path / "fields.npy", np.rec.fromarrays([U, Y], names="u,y"))
    np.savez(tmp_path / "run.npz", y=Y, u=U, dt=0.5)
    check(vk.read(tmp_path / "columns.npy", 0, 1))
    check(vk.read(tmp_path / "rows.npy", 1, 2), 0.1)
    check(vk.read(tmp_path / "fields.npy"))
    check(vk.read(tmp_path / "run.npz"), 0.5)


def test_pickles_and_complex_signals_are_refused(tmp_path):
    np.savez(tmp_path / "objects.npz", u=np.array([{}, {}]), y=Y)
    savemat(tmp_path / "complex.mat", {"u": U, "y": Y + 1j * Z})
    with pytest.raises(ValueError, match="pickle"):
        vk.read(tmp_path / "objects.npz")
    with pytest.raises(ValueError, match="'y': it is complex.*real and imaginary"):
        vk.read(tmp_path / "complex.mat")


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "run.xlsx"
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Log")
    stamps = pd.date_range("2024-03-05 23:59:00", periods=50, freq="2s")
    for row in [
        ["Tank rig"],
        [],
        ["when", "valve", "level"],
        [None, "%", "m"],
        *zip(stamps, U, Y, strict=True),
    ]:
        sheet.append(row)
    book.save(path)
    check(vk.read(path, "valve", "level"), 2)
    book.copy_worksheet(sheet)["C9"] = "#DIV/0!"
    book.save(path)
    for choice in ("Log", 1):
        check(vk.read(path, 1, 2, sheet=choice), 2)
    for choice, message in [
        (None, "several sheets"),
        ("log", "Did you mean 'Log'"),
        (2, "row 9, column 'level'"),
    ]:
        with pytest.raises(ValueError, match=message):
            vk.read(path, "valve", "level", sheet=choice)


def test_old_and_open_spreadsheets(tmp_path):
    rows = [["time", "u", "y"], *np.column_stack([T, U, Y]).tolist()]
    book = xlwt.Workbook()
    sheet = book.add_sheet("Log")
    for (row, column), cell in np.ndenumerate(np.array(rows, object)):
        sheet.write(row, column, cell)
    book.save(tmp_path / "run.xls")
    check(vk.read(tmp_path / "run.xls"), 0.1)
    check(vk.read(write_ods(tmp_path / "run.ods", rows)), 0.1)
    hours = [rows[0], *([f"PT{k:02}H30M00S", *row[1:]] for k, row in enumerate(rows[1:]))]
    check(vk.read(write_ods(tmp_path / "run.ods", hours)), 3600)


def write_ods(path, rows):
    def cell(value):
        kind = f'value-type="float" office:value="{value}"'
        if isinstance(value, str):
            kind = (
                f'value-type="time" office:time-value="{value}"'
                if value[:2] == "PT"
                else 'value-type="string"'
            )
        return f"<table:table-cell office:{kind}><text:p>{value}</text:p></table:table-cell>"

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="Log">{table}</table:table></office:body>'
        )
    return path


def test_archives_of_text(tmp_path):
    content = csv(tmp_path / "run.csv", time=T, u=U, y=Y).read_text().replace(",", ";").encode("utf-16")
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "run.zip", "w") as archive:
        archive.writestr("logs/run.txt", content)
        archive.writestr("__MACOSX/logs/._run.txt", b"\0")
    for name in ("run.csv.gz", "run.zip"):
        check(vk.read(tmp_path / name), 0.1)
    with zipfile.ZipFile(tmp_path / "run.zip", "a") as archive:
        archive.writestr("more.txt", content)
    with pytest.raises(ValueError, match="one file, not 2"):
        vk.read(tmp_path / "run.zip")


def test_hdf5_groups_have_their_own_periods(tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.update({"fast/u": U[:, None], "fast/y": Y, "fast/fs": [[50]], "slow/u": U, "slow/y": Y})
        file["slow"].attrs["dt"] = 2.0
    check(vk.read(tmp_path / "run.h5", "fast/u", "fast/y"), 0.02)
    check(vk.read(tmp_path / "run.h5", "slow/u", "slow/y"), 2)
    for keys, message in [(("fast/u", "slow/y"), "periods differ"), ((), "not clear")]:
        with pytest.raises(ValueError, match=message):
            vk.read(tmp_path / "run.h5", *keys)


def test_wav_is_scaled_to_full_scale(tmp_path):
    for kind, samples in {
        "i2": [-32768, 16384],
        "u1": [0, 192],
        "i4": [-(2**31), 2**30],
        "f4": [-1, 0.5],
    }.items():
        wavfile.write(tmp_path / "run.wav", 8000, np.array([samples] * 9, kind))
        data = vk.read(tmp_path / "run.wav", 0, 1)
        assert (data.u.tolist(), data.y.tolist(), data.dt) == ([-1] * 9, [0.5] * 9, 1 / 8000)


def test_parquet_says_what_to_install(tmp_path, monkeypatch):
    pd.DataFrame({"u": U, "y": Y}, pd.Index(T, name="time")).to_parquet(tmp_path / "run.parquet")
    check(vk.read(tmp_path / "run.parquet"), 0.1)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match="pip install pyarrow"):
        vk.read(tmp_path / "run.parquet")


def write_tdms(frame, path):
    channels = [
        nptdms.ChannelObject("Rig", name, frame[name].to_numpy(), {"wf_increment": 0.1})
        for name in frame
        if name != "t"
    ]
    with nptdms.TdmsWriter(path) as file:
        file.write_segment(channels)


def write_hdf5(frame, path):
    with h5py.File(path, "w") as file:
        file.update(frame)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "mat": lambda frame, path: savemat(path, frame.to_dict("list")),
    "npz": lambda frame, path: np.savez(path, **frame),
    "h5": write_hdf5,
    "tdms": write_tdms,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_several_outputs_that_miss_different_samples(tmp_path, suffix):
    frame = pd.DataFrame({"t": T, "Q1": U, "Q2": Z, "T1": Y, "T2": -Y})
    frame.loc[[3, 9], "T1"] = frame.loc[[9, 20], "T2"] = np.nan
    WRITERS[suffix](frame, path := tmp_path / f"run.{suffix}")
    data = vk.read(path, inputs=["Q1", "Q2"], output=["T2", "T1"])
    assert ([name[-2:] for name in data.output_names], data.dt, len(data.records)) == (["T2", "T1"], 0.1, 1)
    assert_array_equal(np.column_stack([data.u, data.y]), frame[["Q1", "Q2", "T2", "T1"]])
    train, test = files.training_and_test(path, inputs=["Q1"], output=["T1", "T2"])
    assert (train.y.shape, test.y.shape) == ((40, 2), (10, 2))


@pytest.mark.parametrize("options", [{"decimate": 2}, {"resample": 0.05}, {"resample": 0.2}])
def test_each_of_several_outputs_is_thinned_as_it_would_be_alone(options):
    frame = pd.DataFrame({"t": T, "u": U, "y1": np.where(T == 1, np.nan, Y), "y2": Z})
    alone = [vk.read(frame, "u", name, **options).y for name in ("y1", "y2")]
    assert_array_equal(vk.read(frame, **options).y.T, alone)


def test_outputs_are_chosen_from_data_that_is_no_file():
    data = vk.Data(U, np.column_stack([Y, Z]), output_names=["T1", "T2"])
    for output in ("T2", ["t2"], "1"):
        assert files.training_and_test(data, output=output)[0].y.tolist() == Z[:40].tolist()


@pytest.mark.parametrize("mark", [-999.9, 9.9e37])
def test_marks_of_lost_values_in_single_precision(tmp_path, mark):
    np.savez(tmp_path / "run.npz", u=U, y=np.where(T == 1, mark, Y).astype("f4"))
    assert np.flatnonzero(np.isnan(vk.read(tmp_path / "run.npz", missing=mark).y)).tolist() == [10]


def test_dataframes_are_left_as_found():
    table = pd.DataFrame({"u": pd.array(U, "Float64"), "y": Y.astype(str)}, index=pd.Index(T, name="t"))
    before = table.copy()
    check(vk.read(table), 0.1)
    check(vk.read(pd.DataFrame(np.column_stack([U, Y])), 0, 1))
    assert table.equals(before)
    with pytest.raises(ValueError, match="number of one column and the name of another"):
        vk.read(pd.DataFrame({1: U, 0: Y}), 1, 0)


@pytest.mark.parametrize(
    "suffix", ["mat", "npy", "npz", "xlsx", "xls", "ods", "h5", "tdms", "wav", "parquet", "gz", "zip", "bin"]
)
def test_damaged_files(tmp_path, suffix):
    (tmp_path / f"run.{suffix}").write_bytes(bytes(range(256)) * 2)
    with pytest.raises(ValueError, match=f"run.{suffix} is (damaged|not text)"):
        vk.read(tmp_path / f"run.{suffix}")


def test_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5000)
    np.savez_compressed(tmp_path / "run.npz", u=np.zeros(9000), y=np.zeros(9000))
    savemat(tmp_path / "run.mat", {"rig": {"u": np.zeros(9000)}}, do_compression=True)
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.create_dataset("u", (9000,), "f8")
    zeros = pd.DataFrame({"u": np.zeros(9000)})
    zeros.to_parquet(tmp_path / "run.parquet")
    for name in ("run.csv.gz", "run.zip", "run.csv"):
        zeros.to_csv(tmp_path / name, index=False)
    assert [path.name for path in tmp_path.iterdir() if path.stat().st_size > 5000] == ["run.csv"]
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="past the limit of 5,000"):
            vk.read(path)


def test_columns_that_are_clear():
    check(vk.read(pd.DataFrame({"Output": Y, "other": Z, "Input (V)": U})))
    check(vk.read(pd.DataFrame({"time": T, "a": U, "b": Y}), output="b"), 0.1)
    assert vk.read(pd.DataFrame({"u1": U, "u2": Z, "y": Y})).input_names == ("u1", "u2")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"a": U, "b": Y}, {}, "not clear.*0 'a', 1 'b'"),
        ({0: U, 1: Y}, {}, "not clear"),
        ({"a": U, "b": Y, "c": Z}, {"output": "b"}, "inputs are not clear"),
        ({"n": np.arange(50), "b": Y}, {"output": "b"}, "inputs are not clear"),
        ({"u1": U, "u2": Z, "y1": Y, "y2": Z}, {"output": "y1"}, "inputs are not clear"),
        ({"u": U, "y": Y, "z": Z}, {"inputs": ["u", "z"], "output": ["y", "z"]}, "both"),
        ({"valve": U, "y": Y}, {"inputs": "valv"}, "Did you mean 'valve'"),
        ({"u": U, "y": Y}, {"inputs": "y", "output": "y"}, "both"),
        ({"u": U, "y": Y}, {"inputs": [0, "u"]}, "twice"),
        ({"u": U, "y": Y}, {"inputs": 2}, "count from 0"),
        ({"u": U, "y": Y}, {"inputs": 0.5}, "name or number"),
        ({"u": U, "y": Y}, {"input": "u"}, "Did you mean 'inputs'"),
        ({"u": U, "y": Y}, {"decimate": 0}, "decimate"),
        ({"u": U, "y": Y, "time": T, "t": T}, {}, "several columns hold times"),
    ],
)
def test_columns_are_never_guessed(columns, options, message):
    with pytest.raises(ValueError, match=message):
        vk.read(pd.DataFrame(columns), **options)


def test_bad_sources(tmp_path):
    for source, message in [
        (tmp_path / "x.csv", "does not exist"),
        ("~$run.xlsx", "does not exist"),
        (tmp_path, "regular"),
        (U, "vk.Data"),
        ([], "no files"),
    ]:
        with pytest.raises(ValueError, match=message):
            vk.read(source)


def test_input_and_output_in_separate_files(tmp_path):
    np.savetxt(tmp_path / "in.dat", U)
    np.save(tmp_path / "out.npy", Y)
    check(vk.read(tmp_path / "in.dat", output_file=tmp_path / "out.npy"))
    inputs = csv(tmp_path / "in.csv", time=T, valve=U)
    check(vk.read(inputs, output_file=tmp_path / "out.npy"), 0.1)
    late = csv(tmp_path / "late.csv", time=T + 1, level=Y)
    with pytest.raises(ValueError, match="time differs"):
        vk.read(inputs, output_file=late)
    aligned = vk.read(inputs, output_file=late, resample=True)
    assert_allclose([aligned.u, aligned.y], [U[10:], Y[:40]], atol=1e-12)
    with pytest.raises(ValueError, match="50 rows and short.csv has 49"):
        vk.read(inputs, output_file=csv(tmp_path / "short.csv", level=Y[1:]))


def test_several_files_are_several_records(tmp_path):
    first, swapped = (
        csv(tmp_path / "a.csv", t=T, a=U, b=Y),
        csv(tmp_path / "b.csv", t=T[:9], b=Y[:9], a=U[:9]),
    )
    data = vk.read([first, swapped], "a", "b")
    assert (data.record(1).u.tolist(), data.name, data.dt) == (U[:9].tolist(), "a.csv and 1 more", 0.1)
    with pytest.raises(ValueError, match="signals differ"):
        vk.read([first, swapped], 1, 2)
    with pytest.raises(ValueError, match="0.1 s in a.csv but 0.2 s in slow.csv"):
        vk.read([first, csv(tmp_path / "slow.csv", t=2 * T, a=U, b=Y)], "a", "b")


def test_inputs_alone(tmp_path):
    found = files.read_inputs(csv(tmp_path / "u.csv", time=T, valve=np.where(T == 1, np.nan, U)))
    assert (found.names, found.dt) == (("valve",), 0.1)
    assert_array_equal([found.records[1].ravel(), found.times[1]], [U[11:], T[11:]])


def test_preview(tmp_path):
    shown = files.preview(csv(tmp_path / "run.csv", time=T, state="on", u=U, y=Y), rows=3)
    assert shown._replace(head=None) == (("time", "state", "u", "y"), None, 50, (2, 3), (2,), 3, 0)
    assert shown.head["y"].tolist() == Y[:3].tolist()
    assert files.preview(pd.DataFrame([[1, 2], [0, 5]])).output is None


def test_training_and_test(tmp_path):
    path = csv(tmp_path / "run.csv", u=U, y=Y)
    for source in (path, str(path), [path], pd.read_csv(path), vk.Data(U, Y)):
        train, test = files.training_and_test(source, inputs=[], output="", dt=None)
        assert (train.u.tolist(), test.y.tolist()) == (U[:40].tolist(), Y[40:].tolist())
    assert [len(part) for part in files.training_and_test([path, path], holdout=0.5)] == [50, 50]
    official = files.training_and_test("simulated-drive", holdout=0.5)
    assert [part.digest() for part in official] == [part.digest() for part in vk.datasets.load()]
    for source, options, message in [
        ("silverbx", {}, "Did you mean 'silverbox'"),
        ("simulated-drive", {"decimate": 2}, "do not apply: decimate"),
        (path, {"holdout": 1}, "between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            files.training_and_test(source, **options)


def test_measured_files_agree_with_the_data_sets(measured):
    for name, file, inputs, output in [
        ("ced", "DATAUNIF.csv", "u11", "z11"),
        ("cascaded-tanks", "dataBenchmark.csv", "uEst", "yEst"),
        ("silverbox", "SNLS80mV.mat", "V1", "V2"),
        ("wiener-hammerstein", "WienerHammerBenchMark.mat", "uBenchMark", "yBenchMark"),
        ("dryer", "dryer.dat", 0, 1),
        ("exchanger", "exchanger.dat", 1, 2),
        ("winding", "winding.dat", range(5), 5),
    ]:
        data, truth = vk.read(measured / file, inputs, output), vk.datasets.load_whole(name).record(0)
        assert_allclose(np.column_stack([data.u, data.y]), np.column_stack([truth.u, truth.y]), rtol=1e-4)


def test_the_same_model_from_mat_and_csv(measured):
    basis = vk.Kautz(b=0.921, c=-0.687, size=6)
    exact, rounded = (vk.read(measured / f"DATAUNIF.{suffix}", "u11", "z11") for suffix in ("MAT", "csv"))
    outputs = [vk.fit(data, basis, degree=2).simulate(exact.u) for data in (exact, rounded)]
    assert_allclose(*outputs, atol=1e-3)


def test_every_array_format_that_is_offered_has_a_reader():
    assert sorted(suffixes.ARRAYS) == sorted(arrays.READERS)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize(
    ("form", "start", "dt"), [("h:mm", 0, 7200), ("h:mm:ss", 86380, 1), ("[h]:mm", 0, 7200)]
)
def test_elapsed_times_in_a_sheet_pass_24_hours(tmp_path, epoch, form, start, dt):
    book = openpyxl.Workbook()
    book.epoch, sheet = epoch, book.active
    sheet.append(["time", "u", "y"])
    for k, row in enumerate(zip(U, Y, strict=True)):
        sheet.append([(start + k * dt) / 86400, *row])
        sheet.cell(k + 2, 1).number_format = form
    book.save(tmp_path / "run.xlsx")
    check(vk.read(tmp_path / "run.xlsx"), dt)
