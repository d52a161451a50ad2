"""Decimation keeps the plant causal, and keeps the readings of an output that has few."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import vkbench as vk

ROWS = np.arange(2000)
SLOW = np.sin(ROWS / 100)
POLE = np.exp(-1 / 30)


def lag(u):
    return lfilter([0, 1 - POLE], [1, -POLE], u)


@pytest.mark.parametrize("factor", [2, 5, 8])
@pytest.mark.parametrize("feedthrough", [0, 1])
def test_a_plant_with_a_held_input_stays_exactly_causal(factor, feedthrough):
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 50), 40)
    data = vk.Data(u, lag(u) + feedthrough * u).decimate(factor)
    # Regress on the past and on the next three inputs. A causal plant needs none of those.
    past = [np.roll(data.y, k) for k in (1, 2)] + [np.roll(data.u, k) for k in (0, 1, 2)]
    terms, y = np.column_stack(past + [np.roll(data.u, -k) for k in (1, 2, 3)])[5:-5], data.y[5:-5]
    weights = np.linalg.lstsq(terms, y)[0]
    assert_allclose(weights[len(past) :], 0, atol=1e-9)
    assert_allclose(terms @ weights, y, atol=1e-9)
    assert np.roots([1, *-weights[:2]]).max() == pytest.approx(POLE**factor)


@pytest.mark.parametrize("row", range(100, 105))
def test_nothing_moves_before_a_step_and_nothing_rings(row):
    u = (row <= ROWS).astype(float)
    data = vk.Data(u, lag(u)).decimate(5)
    assert not data.u[:20].any() and not data.y[:20].any()
    assert (np.diff(data.u) >= 0).all() and (data.u[22:] == 1).all()


def test_the_integral_of_an_input_is_kept():
    u = np.where((ROWS % 37 == 20) & (ROWS < 1990), 3.0, 0)
    assert 5 * vk.Data(u, SLOW).decimate(5).u.sum() == pytest.approx(u.sum())


def test_a_slow_sensor_on_the_kept_rows_keeps_its_very_readings():
    for every in (5, 15):
        y = np.where(ROWS % every == 0, SLOW, np.nan)
        assert_allclose(vk.Data(SLOW, y).decimate(5).y, y[::5], atol=1e-12)


@pytest.mark.parametrize(("every", "first"), [(5, 2), (5, 3), (7, 0), (14, 3), (3, 0)])
def test_a_slow_sensor_on_other_rows_loses_no_reading_and_gains_none(every, first):
    y = np.where((ROWS % every == first) & (ROWS < 1997), SLOW, np.nan)
    found = vk.Data(SLOW, y).decimate(5).y
    assert np.isfinite(found).sum() == min(np.isfinite(y).sum(), 400)
    assert np.nanmax(np.abs(found - SLOW[::5])) < 0.021  # two rows' change


def test_values_missing_at_random_leave_the_rest_true():
    y = np.where(np.random.default_rng(0).random(2000) < 0.3, np.nan, SLOW)
    found = vk.Data(SLOW, y).decimate(5).y
    assert np.isnan(found).mean() < 0.03
    assert np.nanmedian(np.abs(found - SLOW[::5])) < 3e-4


def test_an_output_without_readings_in_a_short_record_stays_missing():
    data = vk.Data.from_records([(SLOW, SLOW), ([1.0, 1.0], [np.nan, np.nan])]).decimate(5)
    assert_array_equal(np.ravel(data.records[1].u), [1])
    assert np.isnan(data.records[1].y).all()
