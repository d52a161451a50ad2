"""Resampling changes no input that was even or moved in steps, and invents no output."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vkbench as vk

K = np.arange(1500)
NOISE, OTHER = np.random.default_rng(0).standard_normal((2, 1500))
SLOW = np.sin(K / 50)


@pytest.fixture
def read_apart(tmp_path):
    def read(t_u, u, t_y, y, resample=True):
        pd.DataFrame({"time (s)": t_u, "u": u}).to_csv(tmp_path / "u.csv", index=False)
        pd.DataFrame({"time (s)": t_y, "y": y}).to_csv(tmp_path / "y.csv", index=False)
        return vk.read(tmp_path / "u.csv", output_file=tmp_path / "y.csv", resample=resample)

    return read


def read_together(t, u, y, resample=True):
    return vk.read(pd.DataFrame({"time (s)": t, "u": u, "y": y}), resample=resample)


@pytest.mark.parametrize("dt", [86400, 604800, 4 * 3600, 1234, 1 / 1024, 1 / 60, 0.0125])
def test_even_signals_come_back_as_they_are(read_apart, dt):
    data = read_apart(K * dt, NOISE, K[3:] * dt, OTHER[3:])
    assert data.dt == pytest.approx(dt, rel=1e-9)
    assert_allclose([data.u, data.y], [NOISE[3:], OTHER[3:]], atol=1e-6)


def test_a_daily_log_with_jitter_and_lost_days_keeps_its_period():
    kept = (OTHER < 1) | (K == 0)
    data = read_together((86400 * K + 600 * NOISE)[kept], NOISE[kept], SLOW[kept])
    assert data.dt == 86400
    assert_array_equal(data.u[kept[: len(data)]], NOISE[kept][: kept[: len(data)].sum()])


@pytest.mark.parametrize("every", [2, 3, 14])
@pytest.mark.parametrize("late", [0, 0.4])
def test_a_slow_output_has_only_its_readings_in_one_file_or_two(read_apart, every, late):
    measured = np.where(K % every, np.nan, SLOW.round(2))
    apart = read_apart(K, NOISE, K[::every] + late, measured[::every])
    assert len(apart) == K[::every][-1] + 1
    for data in (apart, read_together(K, NOISE, measured)):
        assert_array_equal([data.u, data.y], [NOISE[: len(data)], measured[: len(data)]])


def test_a_finer_grid_holds_the_input_and_gains_no_outputs():
    data = read_together(K, NOISE, OTHER, resample=0.25)
    assert_array_equal(data.u, np.repeat(NOISE, 4)[:-3])
    assert_array_equal(data.y[::4], OTHER)
    assert np.isfinite(data.y).sum() == 1500


def test_a_pause_of_the_output_alone_leaves_the_record_whole(read_apart):
    kept = (K < 500) | (K >= 700)
    data = read_apart(K, NOISE, K[kept], OTHER[kept])
    assert_array_equal([data.u, data.y], [NOISE, np.where(kept, OTHER, np.nan)])


def test_a_pause_of_the_input_splits_the_record(read_apart):
    kept = (K < 500) | (K >= 700)
    data = read_apart(K[kept], NOISE[kept], K, OTHER)
    assert [len(y) for _, y in data.records] == [500, 800]
    assert_array_equal([data.u, data.y], [NOISE[kept], OTHER[kept]])


@pytest.mark.parametrize(("rest", "pulse"), [(10, 10), (10, 100), (30, 60)])
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_a_logger_that_is_faster_in_pulses_keeps_their_edges(rest, pulse, noise):
    t = np.arange(2971)
    current = np.where((t % 300 >= 120) & (t % 300 < 120 + pulse), 1.0 + t // 300, 0)
    logged = (t % rest == 0) | (current != 0)
    measured = (current + noise * np.resize(NOISE, len(t)))[logged]
    data = read_together(t[logged], measured, np.sin(t[logged]))
    assert (data.dt, len(data.records)) == (1, 1)
    assert_allclose(data.u, current, atol=5 * noise)
    assert_array_equal(data.y, np.where(logged, np.sin(t), np.nan))
    assert 10 * read_together(t[logged], measured, 0.0, 10).u.sum() == pytest.approx(current.sum(), rel=1e-3)


def test_an_input_logged_on_change_in_a_file_of_its_own(read_apart):
    changes = np.array([0, 10, 25, 30, 50, 61, 70, 1200, 1215, 1499])
    levels = np.arange(10.0)
    data = read_apart(changes, levels, K, SLOW)
    assert_array_equal([data.u, data.y], [np.repeat(levels, np.diff(changes, append=1500)), SLOW])


def test_a_slow_input_is_interpolated_only_if_it_is_smooth(read_apart):
    assert_allclose(read_apart(K[::10], SLOW[::10], K, OTHER).u, SLOW[:1491], atol=6e-3)
    for levels in (NOISE[:150], np.abs(K[:150] % 20 - 10.0)):  # the second is a staircase, up and down
        assert_array_equal(read_apart(K[::10], levels, K, OTHER).u, np.repeat(levels, 10)[:1491])


def test_signals_on_rows_of_their_own_have_their_own_rate():
    rows = [
        pd.DataFrame({"time (s)": 60 * K + late, name: own})
        for late, name, own in ((0, "u", NOISE), (0.003, "y", OTHER))
    ]
    data = vk.read(pd.concat(rows).sort_values("time (s)"), resample=True)
    assert (data.dt, len(data.records)) == (60, 1)
    assert_allclose([data.u, data.y], [NOISE, OTHER], atol=1e-3)
