"""The standard signals, against their textbook properties."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import hilbert

import vkbench as vk
from vkbench.signals import chirp, multisine, prbs, steps

EACH = pytest.mark.parametrize("make", [multisine, prbs, steps, chirp])


def lines(u):
    spectrum = np.abs(np.fft.rfft(u - u.mean()))
    return np.flatnonzero(spectrum > 1e-9 * spectrum.max()), spectrum


@EACH
def test_inputs_fill_their_own_limits_and_are_seeded_and_uncorrelated(make):
    limits = [(0.1, 0.7), (-5, 3), (1e6, 2e6)]
    u = make(1000, limits, seed=3).u
    assert u.shape == (1000, 3) and np.array_equal(np.c_[u.min(axis=0), u.max(axis=0)], limits)
    assert np.abs(np.corrcoef(u.T) - np.eye(3)).max() < 0.1
    assert np.array_equal(u, make(1000, limits, seed=3)) and not np.allclose(u, make(1000, limits, seed=4))


@EACH
def test_short_signals_fill_their_limits_or_are_refused(make):
    for samples in range(1, 20):
        try:
            assert np.ptp(make(samples, seed=samples)) == 2
        except ValueError:
            assert samples < 5


def test_a_multisine_has_equal_lines_just_where_asked():
    u = multisine(2000, (0, 5), band=(1, 9.8), periods=4, odd=True, dt=0.01).u.reshape(4, 500)
    found, spectrum = lines(u[0])
    assert (u == u[0]).all() and found.tolist() == list(range(5, 50, 2))  # at 0.2 Hz apart
    np.testing.assert_allclose(spectrum[found], spectrum[5])
    one, two = (set(lines(own)[0]) for own in multisine(100, inputs=2).u.T)
    assert not one & two and one | two == set(range(1, 21))


def test_a_low_crest_factor_beats_schroeder_s_phases():
    k, t = np.arange(1, 201)[:, None], np.arange(1000)
    schroeder = np.cos(2 * np.pi * k * t / 1000 - np.pi * k * (k - 1) / 200).sum(axis=0)
    low, known, plain = (
        np.ptp(u) / 2 / np.std(u) for u in (multisine(1000).u, schroeder, multisine(1000, low_crest=False).u)
    )
    assert low < 1.5 < known < 2.5 < plain


@pytest.mark.parametrize("order", [3, 7, 10])
def test_a_prbs_has_the_autocorrelation_of_a_maximum_length_sequence(order):
    length = 2**order - 1
    u = prbs(2 * 3 * length, hold=3, periods=2, seed=order).u.reshape(2, length, 3)
    bits = u[0, :, 0]
    assert (u == bits[:, None]).all()
    assert [bits @ np.roll(bits, lag) for lag in range(length)] == [length] + [-1] * (length - 1)


def test_steps_keep_their_holds_and_visit_each_level_equally():
    levels, counts = np.unique(steps(600, (0, 100), hold=10, levels=5), return_counts=True)
    assert levels.tolist() == [0, 25, 50, 75, 100] and set(counts) == {120}
    assert set(np.diff(np.flatnonzero(np.diff(steps(2000, hold=(3, 6)))))) == {3, 4, 5, 6}


@pytest.mark.parametrize(("sweep", "hertz"), [("linear", np.linspace), ("logarithmic", np.geomspace)])
def test_a_chirp_sweeps_its_band(sweep, hertz):
    phase = np.unwrap(np.angle(hilbert(chirp(5000, band=(2, 20), sweep=sweep, dt=0.01))))
    found = np.gradient(phase, 0.01) / (2 * np.pi)
    np.testing.assert_allclose(found[500:-500], hertz(2, 20, 5000)[500:-500], rtol=0.02)


def test_a_signal_works_as_its_array():
    signal = steps(200)
    data = vk.Data(signal, 2 * signal)
    model = vk.fit(data, vk.Laguerre(0, 1), degree=1, plain=True, feedthrough=True)
    np.testing.assert_allclose(model.simulate(signal), data.y, atol=1e-9)
    assert len(signal) == 200 and np.array_equal(signal[:5], np.asarray(signal)[:5])
    assert np.array_equal(pd.DataFrame({"u": signal}).u, signal.u)


@pytest.mark.parametrize("dt", [None, 0.1, 60.0, 1 / 48_000])
@pytest.mark.parametrize("names", [["u"], ["valve, left", "débit"]])
def test_a_saved_signal_reads_back_exactly(tmp_path, dt, names):
    signal = multisine(300, inputs=names, dt=dt)
    signal.save(tmp_path / "input.csv")
    np.savetxt(tmp_path / "output.csv", np.arange(300) % 7, header="y")
    data = vk.read(tmp_path / "input.csv", names, output_file=tmp_path / "output.csv")
    assert np.array_equal(data.u, signal) and list(data.input_names) == names
    assert data.dt == pytest.approx(dt)


def test_saving_replaces_a_signal_but_no_measurements(tmp_path):
    for samples in (50, 60):
        steps(samples, dt=1).save(path := tmp_path / "run.csv")
    assert len(vk.files.read_inputs(path).records[0]) == 60
    path.write_text(log := "time (s),u,y\n0,1,2\n")
    with pytest.raises(ValueError, match="exists and is no signal"):
        steps(50, dt=1).save(path)
    assert path.read_text() == log


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (multisine, {"samples": 10**12}, "past the limit"),
        (prbs, {"samples": 10**7, "inputs": 100}, "samples × inputs"),
        (steps, {"samples": 100.0}, "whole number"),
        (steps, {"limits": (1, 1)}, "below its high"),
        (steps, {"limits": (0, np.inf)}, "finite"),
        (steps, {"limits": 3}, r"\(low, high\)"),
        (steps, {"limits": [(0, 1)] * 2, "inputs": 3}, "2 pairs of limits for 3"),
        (steps, {"inputs": ["a", "a"]}, "must differ"),
        (steps, {"hold": (9, 3)}, "longest hold"),
        (steps, {"hold": 50, "levels": 3}, "too few for 3 levels"),
        (steps, {"level": 3}, "Did you mean 'levels'"),
        (prbs, {"hold": 60}, "Shorten the hold"),
        (multisine, {"periods": 3}, "whole periods"),
        (multisine, {"band": (1, 10)}, "Nyquist.*pass dt"),
        (multisine, {"band": (0.101, 0.109)}, "0 line"),
        (chirp, {"band": (0.2, 0.1)}, "low < high"),
        (chirp, {"band": (0, 0.1)}, "cannot start at 0"),
        (chirp, {"band": (1e-4, 1e-3)}, "under one cycle"),
        (chirp, {"dt": 0}, "dt must be"),
    ],
)
def test_bad_requests_name_their_cause(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(**{"samples": 100} | options)
