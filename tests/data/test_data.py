import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import vkbench as vk

U, Y = np.arange(10.0), np.arange(10.0) ** 2
DATA = vk.Data(U, Y, 0.5, input_names=["valve"], output_name="level", name="tank", simulated=True)


@pytest.mark.parametrize("shape", [(10,), (10, 1), (1, 10)])
@pytest.mark.parametrize("dtype", [float, np.float32, int, np.uint8])
def test_shapes_and_types_give_the_same_data(shape, dtype):
    data = vk.Data(U.astype(dtype).reshape(shape), Y.astype(dtype).reshape(shape), 0.5)
    assert data.u.tolist() == U.tolist() and data.y.tolist() == Y.tolist()
    assert data.digest() == DATA.digest()


def test_data_holds_its_own_read_only_copy():
    u, y = U.copy(), Y.copy()
    data = vk.Data(u, y)
    u[0] = y[0] = 99
    assert data.u[0] == data.y[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        data.y[0] = 1


def test_an_input_gap_splits_the_record_and_a_missing_output_stays_missing():
    u = np.column_stack([U, np.where(np.isin(U, [0, 4, 5]), np.nan, -U)])
    data = vk.Data(u, np.ma.array(Y, mask=U == 7))
    assert [record.u[:, 0].tolist() for record in data.records] == [[1, 2, 3], [6, 7, 8, 9]]
    np.testing.assert_array_equal(data.y, [1, 4, 9, 36, np.nan, 64, 81])
    assert repr(data) == "<Data data: u1, u2 -> y, 7 samples, 2 records, 1 outputs missing>"


def test_parts_keep_the_names_the_period_and_the_simulated_label():
    first, rest = DATA.split(0.7)
    assert (first.y.tolist(), rest.y.tolist()) == (Y[:7].tolist(), Y[7:].tolist())
    for part in (
        first,
        DATA[2:5],
        DATA.record(-1),
        DATA.with_inputs("valve"),
        pickle.loads(pickle.dumps(DATA)),
    ):
        assert (part.input_names, part.output_name, part.dt) == (("valve",), "level", 0.5)
        assert part.label == "tank (simulated)"


def test_slices_and_splits_apply_to_every_record():
    data = vk.Data.from_records([(U, Y), (U[:4], Y[:4])])
    assert data[3:6].u.tolist() == [3, 4, 5, 3]
    assert data[5:].u.tolist() == [5, 6, 7, 8, 9]
    assert data.split(0.5)[1].u.tolist() == [5, 6, 7, 8, 9, 2, 3]


def test_inputs_are_picked_by_name_or_number():
    data = vk.Data(np.column_stack([U, -U, 2 * U]), Y).with_inputs(["u3", 0])
    assert data.input_names == ("u3", "u1") and data.u[1].tolist() == [2, 1]


def test_the_digest_sees_samples_boundaries_and_period():
    halves = vk.Data.from_records([(U[:5], Y[:5]), (U[5:], Y[5:])], 0.5)
    assert len({data.digest() for data in (DATA, halves, vk.Data(U, Y), vk.Data(U, Y + 1e-9, 0.5))}) == 4


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: vk.Data(U, Y[:9]), "differ in length: 10 and 9"),
        (lambda: vk.Data([U, U], Y), r"pass u\.T"),
        (lambda: vk.Data(np.where(U == 3, np.inf, U), Y), "u has an infinite value at sample 3"),
        (lambda: vk.Data(U, np.where(U == 6, -np.inf, Y)[None]), "y has an infinite value at sample 6"),
        (lambda: vk.Data(U, np.vstack([Y, Y])), "each output in a column"),
        (lambda: vk.Data(U, [Y, Y[:-1]]), "outputs in y differ in length"),
        (lambda: vk.Data(U, np.column_stack([Y, Y]), output_name="T"), "1 output names for 2 outputs"),
        (lambda: vk.Data.from_records([(U, Y), (U, np.column_stack([Y, Y]))]), "Record 1 has 2 outputs"),
        (lambda: vk.Data(U * 1j, Y), "complex"),
        (lambda: vk.Data(["a"] * 10, Y), "real numbers"),
        (lambda: vk.Data([10**400] * 10, Y), "real numbers"),
        (lambda: vk.Data(U.astype("datetime64[s]"), Y), "times"),
        (lambda: vk.Data([], []), "empty"),
        (lambda: vk.Data(U * np.nan, Y), "empty"),
        (lambda: vk.Data(U, Y, dt=0), "dt must be a positive"),
        (lambda: vk.Data(U, Y, input_names=["y"]), "names must differ"),
        (lambda: vk.Data(U, Y, input_names=["a", "b"]), "2 input names for 1"),
        (lambda: vk.Data.from_records((U, Y)), r"\(u, y\) pairs"),
        (lambda: vk.Data.from_records(5), r"\(u, y\) pairs"),
        (lambda: vk.Data.from_records([(U, Y), (U, Y[:3])]), "Record 1: .*length"),
        (lambda: vk.Data.from_records([(U, Y), (np.column_stack([U, U]), Y)]), "Record 1 has 2 inputs"),
        (lambda: DATA.split(1), "between 0 and 1"),
        (lambda: DATA.split("half"), "fraction"),
        (lambda: DATA[::2], "consecutive"),
        (lambda: DATA[: 0.8 * len(DATA)], "whole numbers"),
        (lambda: DATA[20:], "no samples"),
        (lambda: DATA.record(1), "no record 1"),
        (lambda: DATA.with_inputs(["valv"]), "Did you mean 'valve'"),
    ],
)
def test_bad_data_names_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_several_outputs_keep_their_names_and_their_own_missing_samples():
    y = np.column_stack([np.arange(10.0), 100 + np.arange(10.0)])
    y[8:, 0] = y[2, 1] = np.nan
    data = vk.Data(np.arange(10.0), y, output_names=["T1", "T2"])
    first, rest = data.split(0.5)
    assert (first.y.shape, rest.output_names, data.n_outputs) == ((5, 2), ("T1", "T2"), 2)
    assert data.with_outputs("T2").output_name == "T2"
    np.testing.assert_array_equal(data.with_outputs("T2").y, y[:, 1])
    np.testing.assert_array_equal(data.with_outputs([1, "T1"]).y, y[:, ::-1])


def test_decimating_keeps_the_slow_part_and_equals_reading_so():
    t = np.arange(1000) / 100
    slow, fast = np.sin(t), np.sin(2 * np.pi * 19 * t)
    frame = pd.DataFrame({"t": t, "u1": slow + fast, "u2": t, "y1": slow - fast, "y2": slow})
    frame.loc[600, "u1"] = frame.loc[200:299, "y2"] = np.nan
    data, read = vk.read(frame).decimate(5), vk.read(frame, decimate=5)
    assert (data.digest(), data.dt, data.decimation, len(data.records)) == (read.digest(), 0.05, 5, 2)
    y = data.record(0).y
    np.testing.assert_allclose(y[10:-10, 0], slow[:600:5][10:-10], atol=5e-3)
    assert np.isnan(y[40:60, 1]).all() and np.isnan(data.y).sum() <= 22
    assert data.decimate(2).decimation == 10 and vk.Data(t, t).decimate(2).dt is None


@pytest.mark.parametrize(("degree", "kind"), [(0, "constant"), (1, "linear")])
def test_detrending_works_on_each_record_and_output(degree, kind):
    walks = np.random.default_rng(0).standard_normal((2, 50, 3)).cumsum(axis=1)
    data = vk.Data.from_records([(walk[:, 0], walk[:, 1:]) for walk in walks], 0.5)
    expected = signal.detrend(walks, axis=1, type=kind).reshape(100, 3)
    np.testing.assert_allclose(data.detrend(degree).y, expected[:, 1:], atol=1e-12)
    np.testing.assert_allclose(data.detrend(degree, inputs=True).u, expected[:, 0], atol=1e-12)
    assert (data.detrend(degree).u == data.u).all() and data.detrend(degree).dt == 0.5


def test_detrending_leaves_missing_outputs_missing():
    y = np.column_stack([np.where(U < 3, np.nan, Y), np.nan * Y])
    np.testing.assert_allclose(vk.Data(U, y).detrend(2).y, 0 * y, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("decimate", 0, "at least 1"),
        ("decimate", 2.5, "whole"),
        ("decimate", 10, "too few"),
        ("detrend", 99, "limit"),
    ],
)
def test_bad_factors_and_degrees(method, argument, message):
    with pytest.raises(ValueError, match=message):
        getattr(DATA, method)(argument)


@pytest.mark.parametrize(("wide", "kind"), [(0, "inputs"), (1, "outputs")])
def test_too_many_columns_are_refused_before_they_are_copied(wide, kind):
    signals = [np.broadcast_to(np.float32(1), (10**7, 10**6 if k == wide else 1)) for k in range(2)]
    with pytest.raises(ValueError, match=f"the number of {kind}"):
        vk.Data(*signals)
