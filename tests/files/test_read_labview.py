"""LabVIEW's measurement files, with every row that LabVIEW writes in their headers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vkbench as vk

U, Y = np.random.default_rng(0).standard_normal((2, 12_000)).round(6)
OPENING = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\tTab\nDecimal_Separator\t.\n"
    "Multi_Headings\tYes\nX_Columns\tOne\nTime_Pref\tAbsolute\nOperator\tme\nDate\t2024/03/05\n"
    "Time\t10:00:00.1970510124996275989\n***End_of_Header***\t\n"
)


def header(samples, step=0.001, x0=0.0, clock=0.0, names="X_Value\tValve (V)\tLevel", between="\t"):
    """A setting is one number, or one for each of the two channels."""

    def row(tag, form, setting):
        return f"{tag}\t" + between.join(map(form.format, np.broadcast_to(setting, 2).tolist())) + "\t\n"

    return (
        "\t\nChannels\t2\t\t\n"
        + row("Samples", "{}", samples)
        + row("Date", "{}", "2024/03/05")
        + row("Time", "10:00:{:022.19f}", clock)
        + row("Y_Unit_Label", "{}", "Volts")
        + row("X_Dimension", "{}", "Time")
        + row("X0", "{:.16E}", x0)
        + row("Delta_X", "{:.6f}", step)
        + f"***End_of_Header***\t\t\t\n{names}\tComment\n"
    )


def rows(*columns):
    """NaN leaves a cell empty."""
    cells = np.column_stack(np.broadcast_arrays(*columns))
    return "".join("\t".join(f"{value:.6f}" for value in row) + "\n" for row in cells).replace("nan", "")


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "run.lvm").write_text(text, newline="\r\n")
        return tmp_path / "run.lvm"

    return written


def check(data, lengths, dt):
    assert ([len(y) for _, y in data.records], data.dt) == (lengths, dt)
    assert_array_equal([data.u, data.y], [U[: sum(lengths)], Y[: sum(lengths)]])


T = np.arange(60) / 20
FORMS = {
    "no times": header(20, 0.05) + rows(np.nan, U[:60], Y[:60]),
    "times": header(60, 0.05) + rows(T, U[:60], Y[:60]),
    "times for each": header(60, 0.05, names="X_Value\tValve (V)\tX_Value\tLevel", between="\t\t")
    + rows(T, U[:60], T, Y[:60]),
    "timed by the loop": header(1, 1) + rows(T, U[:60], Y[:60]),
    "comments": header(1, 1) + rows(T, U[:60], Y[:60]).replace("\n", "\tdoor open\n", 5),
    "a header for each value": "".join(
        header(1, 1, clock=t) + rows(np.nan, U[k], Y[k]) for k, t in enumerate(T)
    ),
}


@pytest.mark.parametrize("marks", ["\t.", "\t,", ",."])
@pytest.mark.parametrize("form", FORMS)
def test_by_name_and_by_number(write, form, marks):
    path = write((OPENING + FORMS[form]).translate(str.maketrans("\t.", marks)))
    shown = vk.files.preview(path)
    assert [shown.columns[k] for k in shown.signals] == ["Valve (V)", "Level"]
    for columns in (("valve", "level"), shown.signals):
        check(vk.read(path, *columns), [60], 0.05)


def test_single_values_without_times_have_no_known_period(write):
    check(vk.read(write(OPENING + header(1, 1) + rows(np.nan, U[:60], Y[:60])), 1, 2), [60], None)


def test_long_segments_under_one_header_are_records(write):
    check(vk.read(write(OPENING + header(6000) + rows(np.nan, U, Y)), 1, 2), [6000, 6000], 0.001)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("x_restarts", [False, True])
@pytest.mark.parametrize(("pause", "lengths"), [(0, [300]), (5, [200, 100])])
def test_a_header_before_each_segment(write, timed, x_restarts, pause, lengths):
    text = OPENING
    for k, start in enumerate([0, 0.1, 0.2 + pause]):
        x0, part = 0 if x_restarts else start, slice(100 * k, 100 * k + 100)
        times = x0 + np.arange(100) / 1000 if timed else np.nan
        text += header(100, x0=x0, clock=start) + rows(times, U[part], Y[part])
    check(vk.read(write(text), 1, 2), lengths, 0.001)


def test_a_rounded_period_makes_no_gap_between_segments(write):
    parts = (
        header(4096, 1 / 1024, 4 * k) + rows(np.nan, U[4096 * k :][:4096], Y[4096 * k :][:4096])
        for k in (0, 1)
    )
    check(vk.read(write(OPENING + "".join(parts)), 1, 2), [8192], 0.000977)


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("headers", [1, 3])
def test_channels_of_two_rates_are_paired_by_time(write, timed, headers):
    text = OPENING
    for k in range(3):
        own = np.arange(100 * k, 100 * k + 100)
        text += header((100, 10), (0.001, 0.01), k / 10) if k < headers else ""
        text += rows(own / 1000 if timed else np.nan, U[own], np.r_[Y[own[::10]], [np.nan] * 90])
    with pytest.raises(ValueError, match="resample=True"):
        vk.read(write(text), 1, 2)
    data = vk.read(write(text), "valve", "level", resample=True)
    assert_allclose([data.u, data.y], [U[:291], np.where(np.arange(291) % 10, np.nan, Y[:291])], atol=1e-9)


def test_a_channel_that_starts_later(write):
    path = write(OPENING + header(60, clock=(0, 0.01)) + rows(np.nan, U[:60], Y[10:70]))
    with pytest.raises(ValueError, match="time differs.*resample=True"):
        vk.read(path, 1, 2)
    data = vk.read(path, 1, 2, resample=True)
    assert_allclose([data.u, data.y], [U[10:60], Y[10:60]], atol=1e-9)


def test_flaws_in_a_later_segment_have_their_line(write):
    first = OPENING + header(20) + rows(np.nan, U[:20], Y[:20])
    with pytest.raises(ValueError, match="line 56, column 'Level': 'oops'"):
        vk.read(write(first + header(20, x0=0.02) + "\t1.0\t2.0\n\t1.0\toops\n\t1.0\t2.0\n"), 1, 2)
    with pytest.raises(ValueError, match="line 54: the channels change"):
        vk.read(write(first + header(20, names="X_Value\ta\tb") + rows(np.nan, U[:20], Y[:20])), 1, 2)
