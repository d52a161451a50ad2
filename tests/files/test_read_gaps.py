"""Samples that a file lacks are never closed up in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vkbench as vk

T = np.arange(600) * 0.02
STEPS = np.repeat(np.random.default_rng(0).uniform(-1, 1, 60), 10)


@pytest.fixture
def frame():
    return pd.DataFrame({"u": STEPS, "y": np.sin(T)})


def lengths(data):
    return [len(record.y) for record in data.records]


def on_change(values):
    return np.where(np.diff(values, prepend=np.inf) != 0, values, np.nan)


def test_rows_dropped_from_a_dataframe_split_the_record(frame, tmp_path):
    thinned = frame.drop(index=[100, *range(300, 350)])
    thinned.to_csv(tmp_path / "run.csv")
    for source in (thinned, tmp_path / "run.csv"):
        with pytest.warns(UserWarning, match="jump in 2 places, first from 99 to 101"):
            assert lengths(vk.read(source)) == [100, 199, 250]
    assert lengths(vk.read(thinned, time=False)) == [549]
    assert lengths(vk.read(frame[50::5])) == [110]


@pytest.mark.parametrize("timed", [False, True])
def test_empty_rows_are_lost_samples(frame, tmp_path, timed):
    frame = frame.assign(time=T) if timed else frame
    frame.loc[[100, *range(300, 350)]] = np.nan
    frame.to_csv(tmp_path / "run.csv", index=False)
    frame.to_excel(tmp_path / "run.xlsx", index=False)
    for source in (frame, tmp_path / "run.csv", tmp_path / "run.xlsx"):
        assert lengths(vk.read(source)) == [100, 199, 250]


def test_times_show_that_an_empty_row_is_only_spacing(tmp_path):
    (tmp_path / "run.csv").write_text("t,u,y\n0,1,2\n1,1,2\n,,\n2,1,2\n3,1,2\n")
    assert lengths(vk.read(tmp_path / "run.csv")) == [4]
    (tmp_path / "run.csv").write_text("t,u,y\n0,1,2\n1,1,2\n,,\n2,1,2\n3,x,2\n4,1,2\n")
    with pytest.raises(ValueError, match="line 6, column 'u'"):
        vk.read(tmp_path / "run.csv")


def test_signals_logged_on_change_are_held():
    level = np.round(20 * np.sin(T / 4)) / 10
    log = pd.DataFrame({"time": T, "u": on_change(STEPS), "y": on_change(level)})
    data = vk.read(log, resample=True)
    assert_allclose([data.u, data.y], [STEPS, level], atol=1e-9)
    for table in (log, log[["u", "y"]]):
        with pytest.raises(ValueError, match="'u': 540 of its 600 cells are empty.*resample=True"):
            vk.read(table)


def test_signals_on_alternate_rows():
    t = np.arange(1200) * 0.01
    log = pd.DataFrame({"time": t, "u": 2.0, "y": np.sin(t)})
    log.loc[1::2, "u"] = log.loc[::2, "y"] = np.nan
    every_row, paired = vk.read(log, resample=True), vk.read(log, resample=0.02)
    assert lengths(every_row) + lengths(paired) == [1200, 600]
    assert np.allclose(every_row.u, 2) and np.allclose(paired.u, 2)
    assert_allclose(every_row.y, log.y, atol=1e-9)
    assert_allclose(paired.y[1:], np.sin(t[2::2]), atol=1e-4)  # y starts a row later


def test_an_output_that_is_measured_now_and_then_is_not_made_up(frame):
    frame.loc[np.arange(600) % 25 > 0, "y"] = np.nan
    assert_allclose(vk.read(frame.assign(time=T), resample=True).y, frame.y, atol=1e-9)
    assert_array_equal(vk.read(frame).y, frame.y)
