"""Time columns, gaps, resampling and decimation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import vkbench as vk

N = 200
K = np.arange(N)


def frame(times, name="time"):
    steps = np.arange(len(times))
    return pd.DataFrame({name: times, "u": np.sin(steps), "y": np.cos(steps)})


@pytest.fixture
def read_csv(tmp_path):
    def read(table, **options):
        table.to_csv(tmp_path / "run.csv", index=False)
        return vk.read(tmp_path / "run.csv", **options)

    return read


@pytest.mark.parametrize(
    ("name", "dt"),
    [("Time (ms)", 0.02), ("time_ms", 0.02), ("t [µs]", 2e-5), ("Zeit/min", 1200), ("millis", 0.02)]
    + [("sample", None), ("T (°C)", None), ("Uptime (ms)", 0.02), ("time (s)", 20)],
)
def test_names_and_units_of_time(read_csv, name, dt):
    assert read_csv(frame(20 * K, name)).dt == dt


@pytest.mark.parametrize("name", ["time", "t", "T", "elapsed time"])
def test_seconds_are_assumed_aloud_where_the_numbers_may_be_milliseconds(read_csv, name):
    with pytest.warns(UserWarning, match="seconds are assumed.*time_unit="):
        assert read_csv(frame(20 * K, name)).dt == 20
    assert read_csv(frame(20 * K, name), time_unit="ms").dt == 0.02
    assert read_csv(frame(20 * K, name), dt=20).dt == 20


@pytest.mark.parametrize("name", ["Sample Time", "sim_time", "ts", "Uptime", "rosTimestamp"])
def test_a_rising_column_that_speaks_of_time_is_the_time(read_csv, name):
    data = read_csv(frame(np.r_[0:100, 150:250] * 0.02, name)[["u", "y", name]])
    assert (data.dt, len(data.records)) == (0.02, 2)
    assert read_csv(frame(np.sin(K), name)).dt is None


@pytest.mark.parametrize("start", ["10:15", "09:40", "23:58"])
@pytest.mark.parametrize(
    ("dt", "form"), [(60, "%H%M%S"), (60, "%H%M"), (1, "%H%M%S"), (10, "%H%M%S"), (0.5, "%H%M%S.%f")]
)
def test_clock_times_written_as_numbers(read_csv, start, dt, form):
    table = frame(pd.date_range(f"2024-03-01 {start}", periods=600, freq=f"{dt}s").strftime(form))
    for options in [{}, {"resample": True}] + [{"time_format": form}] * (dt >= 1):
        data = read_csv(table, **options)
        assert (data.dt, len(data.records), len(data)) == (dt, 1, 600)


def test_units_row_gives_the_unit(tmp_path):
    (tmp_path / "run.csv").write_text("t;u;y\nms;V;V\n0;1;2\n0,5;2;3\n1,0;3;4\n")
    assert vk.read(tmp_path / "run.csv").dt == 0.0005


def test_a_temperature_is_no_time():
    assert vk.read(frame(20 + np.sin(K), "T"), "u", "y").dt is None


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f"]
    + ["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M:%S.%f %p", "%d-%b-%Y %H:%M:%S.%f", "%H:%M:%S.%f", "%M:%S.%f"]
    + ["%a %b %d %H:%M:%S.%f %Y", "%d %B %Y %H:%M:%S.%f", "%Y-%m-%d_%H:%M:%S.%f", "%d-%b-%y %H:%M:%S.%f"]
    + [
        "%A, %B %d, %Y %I:%M:%S.%f %p",
        "%a %d/%m/%Y %H:%M:%S.%f",
        "%d %m %Y %H:%M:%S.%f",
        "%Y %m %d %H:%M:%S.%f",
    ],
)
def test_timestamps_across_midnight(read_csv, form):
    data = read_csv(
        frame(pd.date_range("2024-03-05 23:59:30", periods=N, freq="500ms").strftime(form), "when")
    )
    assert (data.dt, len(data.records)) == (0.5, 1)


@pytest.mark.parametrize("header", ["Date,Time,u,y", "time u y", "date time u y"])
def test_date_and_time_in_two_columns(tmp_path, header):
    stamps = pd.date_range("2024-03-05", periods=30, freq="6h").strftime("%Y-%m-%d,%H:%M:%S,1.5,2\n")
    body = "".join(stamps.delete(range(10, 14)))
    (tmp_path / "run.txt").write_text(f"{header}\n{body if ',' in header else body.replace(',', ' ')}")
    data = vk.read(tmp_path / "run.txt")
    assert (data.dt, [len(record.y) for record in data.records]) == (21600, [10, 16])


def test_summer_time_with_offsets_is_no_gap(read_csv):
    table = frame(pd.date_range("2024-03-31", periods=N, freq="min", tz="Europe/Berlin"))
    for data in (read_csv(table), vk.read(table), vk.read(table.set_index("time").rename_axis(None))):
        assert (data.dt, len(data.records)) == (60, 1)


@pytest.mark.parametrize(
    ("times", "dt"),
    [
        (np.round(K / 60, 3), 1 / 60),
        (np.round(K / 30, 2), 1 / 30),
        (1.7e9 + K / 1000, 0.001),
        (np.float32(K / 10), 0.1),
        ((K + np.random.default_rng(0).uniform(-0.1, 0.1, N)) / 10, 0.1),
    ],
)
def test_rounding_and_slight_jitter_pass(times, dt):
    data = vk.read(frame(times))
    assert (data.dt, len(data.records)) == (pytest.approx(dt, rel=2e-3), 1)


def test_gaps_split_the_record():
    data = vk.read(frame(K / 10).drop(index=[50, *range(100, 150)]))
    assert (data.dt, [len(record.y) for record in data.records]) == (0.1, [50, 49, 50])


def test_a_few_rows_off_the_grid_split_the_record():
    data = vk.read(frame(np.r_[0:100, 99.03 + K[:100]] / 10))
    assert (data.dt, [len(record.y) for record in data.records]) == (0.1, [100, 100])


def test_newest_row_first():
    assert vk.read(frame(K / 10)[::-1]).digest() == vk.read(frame(K / 10)).digest()


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, N)), "irregular.*resample=True"),
        (np.cumsum(np.where(K < 100, 0.1, 0.12)), "irregular"),
        (np.cumsum(np.where(K < 150, 0.1, 0.5)), "irregular"),
        (np.cumsum(np.where(K % 2, 0.07, 0.13)), "irregular"),
        (K // 2, "line 3.*repeats"),
        (K % 120, "line 122.*goes back by 119 s"),
        (np.where(K == 7, np.nan, K), "line 9.*time is missing"),
        (1.7e12 + 20 * K, "time_unit"),
        (45356 + K / 1440, "time_unit"),
        (45356 + K, "time_unit"),
        ([f"{k:02}/03/2024" for k in range(1, 12)], "day or the month"),
        ([f"10:{k:02}" for k in range(50)], "hours and minutes, or minutes and seconds"),
        (["10:00:01", "10:00:02", "soon", "10:00:04"], "line 4.*'soon'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unclear_times_are_refused(read_csv, times, message):
    with pytest.raises(ValueError, match=message):
        read_csv(frame(times))
    assert read_csv(frame(times), time=False, dt=2).dt == 2


def test_time_options(read_csv):
    assert read_csv(frame(1.7e12 + 20 * K), time_unit="ms").dt == 0.02
    assert read_csv(frame([f"{k:02}/03/2024" for k in range(1, 12)]), time_format="%d/%m/%Y").dt == 86400
    assert read_csv(frame(K / 4, "clock"), time="clock").dt == 0.25
    with pytest.raises(ValueError, match="the step is 1 s, but dt=0.1"):
        read_csv(frame(K), dt=0.1)
    with pytest.raises(ValueError, match="need a time column"):
        read_csv(frame(K, "other"), resample=True)
    with pytest.raises(ValueError, match="past the limit"):
        read_csv(frame(K), resample=1e-12)


def test_resampling_follows_the_signal_and_keeps_long_gaps():
    t = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.015, 1000))
    t = np.concatenate([t - t[0], t + 30])
    data = vk.read(pd.DataFrame({"t": t, "u": t, "y": np.sin(t)}), resample=0.01)
    assert (data.dt, len(data.records)) == (0.01, 2)
    assert_allclose(np.diff(data.record(1).u), 0.01)
    assert_allclose(data.y, np.sin(data.u), atol=1e-4)


@pytest.mark.parametrize("options", [{"decimate": 5}, {"resample": 0.05}])
def test_thinning_removes_what_would_alias_and_shifts_nothing(options):
    t = np.arange(3000) / 100
    slow = 100 + np.sin(t)
    y = np.where((t > 14.995) & (t < 15.995), np.nan, slow)
    data = vk.read(pd.DataFrame({"t": t, "u": slow + np.sin(2 * np.pi * 19 * t), "y": y}), **options)
    assert data.dt == 0.05
    assert_allclose(data.u[10:-10], slow[::5][10:-10], atol=5e-3)
    assert np.isnan(data.y[300:320]).all() and np.isnan(data.y).sum() <= 22
    assert np.nanmax(np.abs(data.y - slow[::5])) < 0.02
