"""Logs of plants and buildings: states as words, tags, local time, and two rows at a step."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vkbench as vk

RNG = np.random.default_rng(0)
ON = np.repeat(np.arange(30) % 3 == 1, 20)
STEPS, ROOM = np.repeat(RNG.uniform(1, 5, 30).round(3), 20), RNG.normal(20, 1, 600).round(2)
MINUTES = pd.date_range("2024-01-01", periods=600, freq="min")
WIDE = pd.DataFrame({"time": MINUTES, "heater": np.where(ON, "on", "off"), "room": ROOM})


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="log.csv", **dialect):
        frame.to_csv(tmp_path / name, index=False, **dialect)
        return tmp_path / name

    return save


def check(data, u=ON, dt=60):
    assert (data.dt, len(data.records)) == (dt, 1)
    assert_allclose([data.u, data.y], [u, ROOM], atol=1e-6)


@pytest.mark.parametrize(
    "words", ["on off", "OPEN Closed", "Yes No", "running stopped", "High Low", "EIN AUS"]
)
def test_states_are_one_and_zero(saved, words):
    frame = WIDE.assign(heater=np.where(ON, *words.split()))
    for source in (saved(frame), frame, frame.astype({"heater": "category"})):
        assert vk.files.preview(source).signals == (1, 2)
        for columns in (("heater", "room"), (1, 2), (None, "room")):
            check(vk.read(source, *columns))
    assert_array_equal(vk.files.read_inputs(saved(frame[["time", "heater"]])).records[0].ravel(), ON)


def test_a_state_among_numbers_is_no_number_and_a_status_is_no_signal(saved):
    frame = WIDE.assign(room=np.where(np.arange(600) == 7, "off", ROOM))
    with pytest.raises(ValueError, match="line 9, column 'room': 'off'"):
        vk.read(saved(frame), "heater", "room")
    data = vk.read(saved(frame), "heater", "room", missing="off")
    assert_array_equal([data.u, np.isnan(data.y)], [ON, np.arange(600) == 7])
    check(vk.read(saved(WIDE.assign(power=STEPS)), output="room"), STEPS)


def test_other_words_are_not_advised_away(saved):
    with pytest.raises(ValueError, match="'heat'.*Write the words as numbers.$"):
        vk.read(saved(WIDE.assign(heater=np.where(ON, "heat", "off"))), "heater", "room")


LONG = WIDE.melt("time", var_name="tag", value_name="value")
LONG_FORMS = {
    "by tag": LONG,
    "by time": LONG.sort_values("time", kind="stable"),
    "newest first": LONG.sort_values("time", kind="stable", ascending=False),
    "time last": LONG.set_axis(["last_changed", "entity_id", "state"], axis=1).iloc[:, [1, 2, 0]],
    "numbers for times": LONG.assign(time=1.7e9 + 60 * (LONG.index % 600))
    .astype({"time": int})
    .iloc[:, [1, 2, 0]],
    "other names": LONG.set_axis(["Zeit", "Messstelle", "Zahl"], axis=1),
    "values first": LONG.set_axis(["Zeit", "Messstelle", "Zahl"], axis=1).iloc[:, ::-1],
    "two spellings": LONG.assign(tag=LONG.tag.mask(LONG.index == 5, "Heater ")),
    "more columns": LONG.assign(unit="-", quality=192),
    "date apart": LONG.assign(date="2024-01-01", time=LONG.time.dt.time)[["date", "time", "tag", "value"]],
    "stamps apart": LONG.assign(time=LONG.time + pd.to_timedelta(LONG.index // 600, "ms")),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_a_long_table_reads_like_a_wide_one(saved, form):
    for source in (saved(LONG_FORMS[form]), LONG_FORMS[form]):
        shown = vk.files.preview(source)
        assert [shown.columns[k] for k in shown.signals] == ["heater", "room"]
        for columns in (("Heater", "room"), shown.signals):
            check(vk.read(source, *columns))


def test_a_tag_that_is_logged_on_change_is_held_to_the_end(saved):
    changes = LONG[(LONG.tag == "room") | (LONG.value != LONG.value.shift())]
    with pytest.raises(ValueError, match="differ in length.*resample=True"):
        vk.read(saved(changes), "heater", "room")
    check(vk.read(saved(changes), "heater", "room", resample=True, time="time"))


def test_errors_in_a_long_table_name_its_lines_and_tags(saved):
    with pytest.raises(ValueError, match="line 702, column 'room': 'Bad'"):
        vk.read(saved(LONG.assign(value=LONG.value.mask(LONG.index == 700, "Bad"))), "heater", "room")
    with pytest.raises(ValueError, match="Did you mean 'heater'"):
        vk.read(saved(LONG), "heatr", "room")


def local(start, zone, step):
    return pd.date_range(start, periods=600, freq=f"{step}s", tz=zone).tz_localize(None)


@pytest.mark.parametrize("resample", [False, True])
@pytest.mark.parametrize("step", [600, 3600])
@pytest.mark.parametrize(
    ("start", "zone"),
    [
        ("2023-10-27", "Europe/Paris"),
        ("2024-03-29", "Europe/Lisbon"),
        ("2023-11-03", "America/Denver"),
        ("2024-04-05", "Australia/Adelaide"),
    ],
)
def test_clock_changes_in_local_time_are_undone(saved, start, zone, step, resample):
    frame = pd.DataFrame({"time": local(start, zone, step), "u": STEPS, "y": ROOM})
    for source in (frame, saved(frame, date_format="%d.%m.%Y %H:%M")):
        check(vk.read(source, resample=resample), STEPS, step)


def test_a_sorted_autumn_is_put_back_with_a_warning():
    frame = pd.DataFrame({"time": local("2023-10-27", "Europe/Berlin", 900), "u": STEPS, "y": ROOM})
    with pytest.warns(UserWarning, match="was sorted"):
        check(vk.read(frame.sort_values("time", kind="stable")), STEPS, 900)


def test_a_signal_that_does_not_show_the_change_follows_one_that_does():
    long = LONG.assign(time=np.tile(local("2023-10-27", "Europe/Berlin", 900), 2))
    check(
        vk.read(long[(long.tag == "room") | (long.value != long.value.shift())], 1, 3, resample=True), ON, 900
    )


def test_an_hour_lost_on_another_night_or_in_utc_is_a_gap():
    for start, zone in (("2024-03-24", None), ("2024-03-31", "UTC")):
        times = pd.date_range(start, periods=606, freq="10min", tz=zone).delete(range(12, 18))
        data = vk.read(pd.DataFrame({"time": times, "u": STEPS, "y": ROOM}))
        assert [len(y) for _, y in data.records] == [12, 588]


@pytest.mark.parametrize("resample", [False, True])
def test_two_rows_at_a_step_and_rows_written_twice(saved, resample):
    even = pd.DataFrame({"time": np.arange(600) / 10, "u": STEPS, "y": ROOM})
    for extra in (even[20::20].assign(u=STEPS[19:-1:20], y=0.0), even[5::50], even):
        check(
            vk.read(saved(pd.concat([extra, even]).sort_values("time", kind="stable")), resample=resample),
            STEPS,
            0.1,
        )


def test_stamps_too_coarse_for_the_rate_never_cost_most_of_the_rows():
    for rows_a_stamp in (2, 10):
        frame = pd.DataFrame({"time": MINUTES[np.arange(600) // rows_a_stamp], "u": STEPS, "y": ROOM})
        with pytest.raises(ValueError, match="too coarse, pass time=False and dt=.$"):
            vk.read(frame, resample=True)
