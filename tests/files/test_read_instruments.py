"""Small files in the layouts of instruments and of MATLAB's objects."""

import struct
import sys
import warnings
from contextlib import suppress

import h5py
import nptdms
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.io.matlab import MatlabObject

import vkbench as vk

# On import it sets an option that pandas has deprecated.
with suppress(ImportError), warnings.catch_warnings(action="ignore"):
    import matio
    from matio.utils.matclass import MatlabOpaque

U, Y = np.random.default_rng(0).standard_normal((2, 60)).round(4)
T = np.arange(60) / 1000


def check(data, dt=0.001):
    assert (data.u.tolist(), data.y.tolist(), data.dt, len(data.records)) == (U.tolist(), Y.tolist(), dt, 1)


def lines(form):
    return "".join(
        form.format(k=k, t=t, u=u, y=y) + "\n" for k, (t, u, y) in enumerate(zip(T, U, Y, strict=True))
    )


EXPORTS = {
    "step in the units row": "a,b,Start,Increment,\nVolt,Volt,-3e-03,1.0e-03\n" + lines("{u},{y},"),
    "the same, numbered": "X,a,b,Start,Increment,\nSequence,Volt,Volt,-3e-03,1.0e-03\n"
    + lines("{k},{u},{y},"),
    "rate in a comment": "# Sample rate: 1 kHz\na,b\n" + lines("{u},{y}"),
    "interval above the header": "Model,X1\nSample Interval,1,ms\n\na,b\n" + lines("{u},{y}"),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_exports_keep_their_sampling_period(tmp_path, form):
    (tmp_path / "run.txt").write_text(EXPORTS[form])
    check(vk.read(tmp_path / "run.txt", "a", "b"))
    shown = vk.files.preview(tmp_path / "run.txt")
    check(vk.read(tmp_path / "run.txt", shown.columns.index("a"), shown.columns.index("b")))


def test_a_stated_period_that_reads_two_ways_is_not_taken_in_silence(tmp_path):
    for setting in ("Sample rate,1,000 Hz", '"Sample rate: 1,000 Hz"'):
        (tmp_path / "run.txt").write_text(f"{setting}\nu,y\n" + lines("{u},{y}"))
        check(vk.read(tmp_path / "run.txt"), None)
    (tmp_path / "run.txt").write_text("Sample interval,20\nu,y\n" + lines("{u},{y}"))
    with pytest.warns(UserWarning, match="20 seconds are assumed"):
        check(vk.read(tmp_path / "run.txt"), 20)


def test_times_rounded_until_they_repeat(tmp_path):
    times = np.arange(-1000, 1000) * 2.5e-5
    (tmp_path / "run.csv").write_text(
        "x-axis,1,2\nsecond,Volt,Volt\n" + "".join(f"{t:.2E},1,2\n" for t in times)
    )
    data = vk.read(tmp_path / "run.csv", "1", "2")
    assert (len(data), len(data.records), data.dt) == (2000, 1, 2.5e-5)
    lost = np.delete(times, range(900, 920))
    (tmp_path / "run.csv").write_text("time,u,y\n" + "".join(f"{t:.2E},1,2\n" for t in lost))
    with pytest.raises(ValueError, match="time repeats"):
        vk.read(tmp_path / "run.csv")


def test_settings_beside_the_first_rows_and_a_file_for_each_channel(tmp_path):
    for name in "uy":
        text = lines(f",,,  {{t}},  {{{name}}},").replace(",,,", "Record Length,6e+01,,", 1)
        (tmp_path / f"{name}.CSV").write_text(text.replace("\n,,,", "\nSource,CH1,,", 1))
    for columns in ((4, 4), ()):
        check(vk.read(tmp_path / "u.CSV", *columns, output_file=tmp_path / "y.CSV"))


def test_a_serial_log_has_a_record_for_each_reset(tmp_path):
    run = "Motor version 0.8\nGains: Kp: 0.01 Ki: 0.96\nwanted: 4 limit is: 41.00\n" + lines(
        "{k}.00 {u} 7 {y}"
    )
    (tmp_path / "run.txt").write_text(f"{run}\0{run}{run}\0")
    data = vk.read(tmp_path / "run.txt", 1, 3)
    assert len(data.records) == 3
    assert vk.files.preview(tmp_path / "run.txt").columns == tuple(f"column {k}" for k in range(4))
    for k in range(3):
        check(data.record(k), None)


def cell(*values):
    return np.array([*values, None], object)[:-1]


def structs(*records):
    return np.array([tuple(it.values()) for it in records], [(name, object) for name in records[0]]).reshape(
        1, -1
    )


def save_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, (values, attributes) in variables.items():
            file.create_dataset(name, data=values).attrs.update(attributes)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def test_the_columns_of_a_v73_file_are_in_the_order_of_their_names(tmp_path):
    names = ["y", *(f"u{k}" for k in range(9, 0, -1))]
    save_v73(tmp_path / "run.mat", {name: (U[None], {"MATLAB_class": np.bytes_("double")}) for name in names})
    assert vk.files.preview(tmp_path / "run.mat").columns == tuple(sorted(names))


def test_objects_that_cannot_be_decoded_are_named_and_give_no_signals(tmp_path):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    handle = np.array([0xDD000000, 2, 1, 1, 1, 1], "<u4")
    about = {"MATLAB_class": np.bytes_("timeseries"), "MATLAB_object_decode": np.int32(3)}
    save_v73(tmp_path / "new.mat", dict.fromkeys("uy", (handle[None], about)))
    numbers = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 6, 1)) + element(1, b"")
    names = element(6, struct.pack("<II", 17, 0)) + b"".join(
        element(1, it) for it in (b"log", b"MCOS", b"table")
    )
    opaque = element(14, names + element(14, numbers + element(6, handle.tobytes())))
    (tmp_path / "old.mat").write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM" + opaque)
    for name in ("old.mat", "new.mat"):
        with pytest.raises(ValueError, match="objects that cannot be read"):
            vk.read(tmp_path / name)


@pytest.mark.skipif("matio" not in sys.modules, reason="needs mat-io")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
class TestMatlab:
    @pytest.fixture
    def save(self, tmp_path, version):
        def saved(**variables):
            matio.save_to_mat(tmp_path / "run.mat", variables, version=version)
            return tmp_path / "run.mat"

        return saved

    def test_tables_and_timetables(self, save):
        check(vk.read(save(log=pd.DataFrame({"time": T, "u": U, "y": Y}))))
        stamps = pd.date_range("2024-03-05", periods=60, freq="s", unit="ns")
        check(vk.read(save(log=pd.DataFrame({"valve": U, "level": Y}, stamps)), "valve", "level"), 1)

    def test_timeseries_with_listed_or_even_times(self, save):
        def series(values, **times):
            about = MatlabOpaque({"Units": np.array(["milliseconds"]), **times}, "tsdata.timemetadata")
            return MatlabOpaque({"Data_": values[:, None], "TimeInfo": about}, "timeseries")

        u = series(U, Start_=np.zeros((1, 1)), Increment_=np.ones((1, 1)))
        check(vk.read(save(u=u, y=series(Y, Time_=1000 * T[:, None]))))
        late = save(u=u, y=series(Y, Time_=1000 * T[:, None] + 10))
        with pytest.raises(ValueError, match="time differs"):
            vk.read(late)
        np.testing.assert_allclose(vk.read(late, resample=True).y, Y[:50], atol=1e-9)

    def test_simulinks_output_with_its_logged_signals(self, save):
        def saved_by_itself(kind, **fields):
            return MatlabOpaque({"any": structs(fields)}, f"Simulink.SimulationData.{kind}")

        def series(values, step):
            times = {
                "Units": np.array(["seconds"]),
                "Start_": np.zeros((1, 1)),
                "Increment_": np.array([[step]]),
            }
            about = MatlabOpaque(times, "tsdata.timemetadata")
            return MatlabOpaque({"Data_": values[:, None], "TimeInfo": about}, "timeseries")

        def signal(name, values):
            return MatlabOpaque(
                {"Name": np.array([name]), "Values": values}, "Simulink.SimulationData.Signal"
            )

        bus = structs({"level": series(Y, 0.001), "slow": series(Y[::10], 0.01)})
        listed = cell(
            signal("valve (%)", series(U, 0.001)), signal("tank", bus), signal("", series(-Y, 0.001))
        )
        logsout = saved_by_itself(
            "Dataset", Storage=saved_by_itself("Storage.RamDatasetStorage", Elements=listed[None])
        )
        output = MatlabOpaque(
            {"Data": structs({"logsout": logsout, "tout": T[:, None]})}, "Simulink.SimulationOutput"
        )
        path = save(out=output)
        check(vk.read(path, "valve (%)", "level"))
        shown = vk.files.preview(path)
        names = ["out.logsout.valve (%)", "out.logsout.tank.level", "out.logsout.tank.slow", "out.logsout{2}"]
        assert [shown.columns[k] for k in shown.signals] == names
        check(vk.read(path, *shown.signals[:2]))
        slow = vk.read(path, "valve (%)", "slow", resample=True)
        np.testing.assert_allclose(slow.y, np.where(np.arange(60) % 10, np.nan, Y)[:51])

    def test_only_objects_need_mat_io(self, save, monkeypatch):
        runs = structs(
            {"name": np.array(["ré"]), "u": -U[:, None]}, {"name": np.array([""]), "u": U[:, None]}
        )
        plain = {"runs": runs, "rig": structs({"y": Y[None], "on": Y[None] > 0}), "Ts": np.array([[0.001]])}
        plain |= {"cells": cell(U[None], np.empty((0, 0)))[None], "z": 1j * Y[None]}
        path = save(**plain, log=pd.DataFrame({"a": U, "b": Y}))
        check(vk.read(path, "a", "b"))
        with_it = vk.files.preview(path, 60).head.drop(columns=["log.a", "log.b"])
        monkeypatch.setitem(sys.modules, "matio", None)
        check(vk.read(path, "runs{1}.u", "rig.y"))
        without = vk.files.preview(path, 60).head
        np.testing.assert_array_equal(without[with_it.columns].to_numpy(complex), with_it.to_numpy(complex))
        with pytest.raises(ValueError, match="Left out: log.*pip install mat-io"):
            vk.read(path, "a", "b")

    def test_other_objects_are_left_out(self, save):
        path = save(u=U, y=Y, thing=MatlabOpaque({"u": Y[:, None]}, "Rig"))
        check(vk.read(path), None)
        with pytest.raises(ValueError, match="Left out: thing.*objects"):
            vk.read(path, "thing", "y")

    def test_dspace(self, save):
        signals = [
            {"Name": np.array([name]), "Data": it[None], "XIndex": np.array([[1]])}
            for name, it in {"In1": U, "In2": Y}.items()
        ]
        path = save(
            rec=structs({"X": structs({"Name": np.array([""]), "Data": T[None]}), "Y": structs(*signals)})
        )
        check(vk.read(path, "In1", "In2"))


def test_iddata_has_its_names_roles_and_period(tmp_path):
    fields = {
        "Domain": "Time",
        "OutputData": cell(Y[:, None]),
        "OutputName": cell("level"),
        "TimeUnit": "minutes",
    }
    fields |= {"InputData": cell(U[:, None]), "InputName": cell("valve"), "Ts": cell(0.5)}
    savemat(tmp_path / "run.mat", {"z": MatlabObject(structs(fields), "iddata")})
    for columns in [(), ("valve", "level"), ("InputData", "z.OutputData")]:
        check(vk.read(tmp_path / "run.mat", *columns), 30)


def test_simulinks_to_file_has_the_time_in_its_first_row(tmp_path):
    savemat(tmp_path / "run.mat", {"ans": np.array([T, U, Y])}, format="4")
    check(vk.read(tmp_path / "run.mat", 1, 2))
    check(vk.read(tmp_path / "run.mat", output="ans[2]"))
    savemat(tmp_path / "run.mat", {"ans": np.array([-Y, U, Y])})
    check(vk.read(tmp_path / "run.mat", 1, 2), None)


@pytest.fixture
def tdms(tmp_path):
    def written(of_u, of_y, y=Y):
        with nptdms.TdmsWriter(tmp_path / "run.tdms") as file:
            file.write_segment([nptdms.ChannelObject("g", *own) for own in (("u", U, of_u), ("y", y, of_y))])
        return tmp_path / "run.tdms"

    return written


@pytest.mark.parametrize(("unit", "dt"), [("ms", 0.002), ("s", 2), ("µs", 2e-6), ("min", 120), ("Hz", None)])
def test_tdms_waveforms_state_their_unit(tdms, unit, dt):
    about = {"wf_increment": 2.0, "wf_xunit_string": unit}
    check(vk.read(tdms(about, about)), dt)


@pytest.mark.parametrize(
    "late", [{"wf_start_offset": 10.0}, {"wf_start_time": np.datetime64("2024-03-05T10:00:00.010")}], ids=str
)
def test_tdms_channels_that_start_apart_are_paired_by_time(tdms, late):
    about = {"wf_increment": 1.0, "wf_xunit_string": "ms", "wf_start_time": np.datetime64("2024-03-05T10:00")}
    path = tdms(about, about | late)
    with pytest.raises(ValueError, match="time differs.*resample=True.*time=False and dt="):
        vk.read(path)
    aligned = vk.read(path, 0, 1, resample=True)
    np.testing.assert_allclose(
        [aligned.u, aligned.y], [U[10:], Y[:50]], atol=0.01
    )  # stamps have microseconds
    check(vk.read(path, time=False, dt=0.001))


def test_tdms_channels_of_two_rates(tdms):
    data = vk.read(tdms({"wf_increment": 0.001}, {"wf_increment": 0.004}, Y[::4]), resample=True)
    np.testing.assert_allclose([data.u, data.y], [U[:57], np.where(np.arange(60) % 4, np.nan, Y)[:57]])
