"""Whatever an error of the reader advises gives the right signals when it is followed."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import vkbench as vk
from vkbench.cli.reading import advice_as_flags

K = np.arange(60)
U, Y = np.repeat([1.125, 3.5, 2.25, 1.5, 4.125, 2.5], 10), np.random.default_rng(0).uniform(1, 9, 60).round(3)
ON_CHANGE = np.where(K % 10, np.nan, U)
DAYS, UNTIMED = pd.date_range("2024-03-01", periods=60, freq="4h"), {"time": False, "dt": 0.5}


def table(**columns):
    return pd.DataFrame({"u": U, "y": Y} | columns).to_csv(index=False)


def with_extra_rows(times, y):
    return table(time=np.r_[times, K / 2], u=np.r_[U[(2 * np.array(times)).astype(int)], U], y=np.r_[y, Y])


def sorted_rows(text):
    header, *lines = text.splitlines(keepends=True)
    return header + "".join(sorted(lines, key=lambda line: float(line.split(",")[-1])))


THREE_DIGITS = "u\ty\n" + "".join(f"{u:.3f}\t{y:.3f}\n" for u, y in zip(U, Y, strict=True))
# The text, the options that meet the error, its cause, and each way out with the period that it gives.
CASES = {
    "irregular": (table(time=K / 2 + K % 2 / 5), {"time_unit": "s"}, "irregular", [(UNTIMED, 0.5)]),
    "extra rows": (
        sorted_rows(with_extra_rows([3.1, 8.1, 13.1, 18.1], [np.nan] * 4)),
        {},
        "irregular",
        [({"resample": True}, 0.5)],
    ),
    "coarse stamps": (table(time=K // 2), {"resample": True}, "repeats", [(UNTIMED, 0.5)]),
    "stray repeats": (
        sorted_rows(with_extra_rows([3, 8], [9, 9])),
        {},
        "repeats",
        [({"resample": True}, 0.5)],
    ),
    "clock set back": (table(time=K % 40), {}, "goes back", [(UNTIMED, 0.5)]),
    "time missing": (table(time=np.where(K == 7, np.nan, K)), {}, "missing", [({"time": False}, None)]),
    "word for a time": (table(time=np.where(K == 7, "lost", K)), {}, "'lost'", [({"time": False}, None)]),
    "odd stamps": (
        table(time=DAYS.strftime("%Y_%j_%Hh")),
        {},
        "no known form",
        [({"time_format": "%Y_%j_%Hh"}, 14400), ({"time": False}, None)],
    ),
    "hours or minutes": (
        table(time=[f"10:{k:02}" for k in K]),
        {},
        "hours and minutes",
        [({"time_format": "%H:%M"}, 60), ({"time_format": "%M:%S"}, 1)],
    ),
    "unit": (table(time=1.7e12 + 500 * K), {}, "unit", [({"time_unit": "ms"}, 0.5), ({"time": False}, None)]),
    "dates as numbers": (
        table(time=pd.date_range("2024-03-01", periods=60).strftime("%Y%m%d")),
        {},
        "unit",
        [({"time_format": "%Y%m%d"}, 86400)],
    ),
    "other dt": (
        table(time=500 * K),
        {"dt": 0.5},
        "step",
        [({"time_unit": "ms"}, 0.5), ({"time": False}, 0.5)],
    ),
    "two clocks": (table(time=K / 2, t=K), {}, "several", [({"time": "time"}, 0.5), ({"time": False}, None)]),
    "no clock": (table(n=K / 2), {"resample": True}, "need", [({"time": "n"}, 0.5), ({"dt": 0.5}, 0.5)]),
    "no clock for a unit": (table(n=500 * K), {"time_unit": "ms"}, "need", [({"time": "n"}, 0.5)]),
    "on change": (table(u=np.where(K % 5, np.nan, U), time=K / 2), {}, "empty", [({"resample": True}, 0.5)]),
    "on change, untimed": (table(u=ON_CHANGE), {}, "empty", [({"resample": True, "dt": 0.5}, 0.5)]),
    "either mark": (THREE_DIGITS.replace(".", ","), {}, "decimal mark", [({"decimal": ","}, None)]),
    "wrong mark": (table().replace(",", ";"), {"decimal": ","}, "decimal mark", [({"decimal": "."}, None)]),
    "late start": ("a remark\n" * 500 + table(), {}, "no columns", [({"skip": 500}, None)]),
    "unnamed": (table().replace("u,y", "a,b"), {}, "not clear", [({"inputs": "a", "output": 1}, None)]),
}


@pytest.mark.parametrize("case", CASES)
def test_each_option_that_an_error_names_works(tmp_path, case):
    text, options, cause, remedies = CASES[case]
    (path := tmp_path / "run.csv").write_text(text)
    with pytest.raises(ValueError, match=cause) as error:
        vk.read(path, **options)
    for remedy, dt in remedies:
        assert all(name in str(error.value) for name in remedy)
        data = vk.read(path, **options | remedy)
        assert (data.dt, len(data.records)) == (dt, 1)
        assert_allclose([data.u, data.y], [U, Y], atol=1e-9)
    named = set(re.findall(r"(\w+)=(?!\d)", str(error.value)))
    others = {"irregular": {"resample"}, "extra rows": {*UNTIMED}, "stray repeats": {*UNTIMED}}.get(
        case, set()
    )
    others |= {"unit": {"time_format"}, "dates as numbers": {"time_unit", "time"}}.get(case, set())
    assert named - others <= {name for remedy, _ in remedies for name in remedy}


def test_all_marks_of_lost_values_are_advised_at_once(tmp_path):
    y = np.select([K == 5, K == 9, K == 20], ["unknown", "I/O Timeout", "-999"], Y.astype(str))
    (path := tmp_path / "run.csv").write_text(table(y=y))
    with pytest.raises(ValueError) as error:
        vk.read(path, missing=-999)
    marks = ["-999", "unknown", "I/O Timeout"]
    assert str(error.value).endswith(f"missing={marks}.")
    assert np.flatnonzero(np.isnan(vk.read(path, missing=marks).y)).tolist() == [5, 9, 20]
    flags = shlex.split(advice_as_flags(str(error.value)).rpartition("pass ")[2].removesuffix("."))
    assert flags == [word for mark in marks for word in ("--missing", mark)]


def test_sorting_is_advised_only_where_it_mends():
    frame = pd.DataFrame({"time": K / 2, "u": U, "y": Y})
    for shuffled in (frame.sample(frac=1, random_state=0), frame.iloc[np.r_[30:60, 0:30]]):
        with pytest.raises(ValueError, match="Sort the rows"):
            vk.read(shuffled)
        assert_allclose(vk.read(shuffled.sort_values("time")).y, Y)
    runs = [frame[:40], frame[40:].assign(time=K[:20] / 2 + 0.1)]
    with pytest.raises(ValueError, match="s. If a new run starts here, put each in a file of its own"):
        vk.read(pd.concat(runs))
    assert_allclose(vk.read(runs).y, Y)


def test_files_of_different_periods(tmp_path):
    paths = [tmp_path / name for name in ("fast.csv", "slow.csv", "unknown.csv")]
    for path, title in zip(paths, ("Sample interval: 0.5\n", "Sample interval: 1\n", ""), strict=True):
        path.write_text(title + table())
    with pytest.raises(ValueError, match="Pass resample= with one period"):
        vk.read(paths[:2])
    data = vk.read(paths[:2], resample=0.5)
    assert_allclose(data.u, np.r_[U, np.repeat(U, 2)[:-1]])
    with pytest.raises(ValueError, match="Pass dt="):
        vk.read(paths[::2])
    assert vk.read(paths[::2], dt=0.5).dt == 0.5


def test_files_whose_clocks_differ(tmp_path):
    pd.DataFrame({"time": K / 2, "u": U}).to_csv(tmp_path / "u.csv", index=False)
    pd.DataFrame({"time": 1.7e9 + K / 2, "y": Y}).to_csv(tmp_path / "y.csv", index=False)
    for options in ({}, {"resample": True}):
        with pytest.raises(
            ValueError, match="do not overlap those of u.csv. To pair them row by row, pass time=False"
        ):
            vk.read(tmp_path / "u.csv", output_file=tmp_path / "y.csv", **options)
        assert_allclose(vk.read(tmp_path / "u.csv", output_file=tmp_path / "y.csv", **options | UNTIMED).y, Y)
