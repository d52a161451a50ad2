import pickle

import numpy as np
import pytest
from known_systems import kautz_functions, laguerre_functions
from numpy.testing import assert_allclose
from scipy.signal import dlsim, lfilter

import vkbench as vk
from vkbench.systems.bases import no_slower_than, section_poles, section_with
from vkbench.systems.channels import Channel
from vkbench.systems.series import Series

U = np.random.default_rng(0).standard_normal(300)
BASES = [
    vk.Kautz(0.921, -0.687, 20),
    vk.Kautz(-0.4, 0.6, 5),
    vk.Kautz(0.3, -0.9, 1),
    vk.Laguerre(0.8, 6),
    vk.Laguerre(-0.5, 3),
    vk.GOBF([0.9, 0.8 + 0.4j]),
    vk.GOBF([0.2 - 0.7j, 0.0, -0.6], 9),
]


@pytest.mark.parametrize("size", [1, 2, 7, 20])
def test_kautz_and_laguerre_match_their_transfer_functions(size):
    for b, c in np.random.default_rng(size).uniform(-0.98, 0.98, (10, 2)):
        assert_allclose(vk.Kautz(b, c, size).filter(U), kautz_functions(U, b, c, size), atol=1e-10)
        assert_allclose(vk.Laguerre(b, size).filter(U), laguerre_functions(U, b, size), atol=1e-10)


def test_gobf_passes_the_input_through_each_earlier_pole_s_all_pass():
    pole, square = 0.8 + 0.4j, 0.8
    passed = lfilter([-0.9, 1], [1, -0.9], U)
    again = lfilter([square, -1.6, 1], [1, -1.6, square], passed)
    expected = [
        laguerre_functions(U, 0.9, 1),
        kautz_functions(passed, 1.6 / (1 + square), -square, 2),
        laguerre_functions(again, 0.9, 1),
    ]
    assert_allclose(vk.GOBF([0.9, pole], 4).filter(U), np.hstack(expected), atol=1e-12)


def test_a_pole_at_zero_gives_plain_delays():
    assert vk.Laguerre(0, 2).filter([1, 2, 3, 4]).tolist() == [[0, 0], [1, 0], [2, 1], [3, 2]]


@pytest.mark.parametrize("basis", BASES, ids=repr)
def test_functions_are_orthonormal_and_all_descriptions_agree(basis):
    impulse, omega = basis.impulse_response(2048), 2 * np.pi * np.arange(1025) / 2048
    assert_allclose(impulse.T @ impulse, np.eye(basis.size), atol=1e-10)
    assert not impulse[0].any()
    assert_allclose(basis.frequency_response(omega), np.fft.rfft(impulse, axis=0), atol=1e-9)
    a, b, c = basis.state_space()
    simulated = dlsim((a, b[:, None], c, np.zeros((basis.size, 1)), 1), U)[1]
    assert_allclose(basis.filter(U), simulated, atol=1e-10)
    assert (
        eval(repr(basis), {name: getattr(vk, name) for name in ("Kautz", "Laguerre", "GOBF")})
        == basis
        == pickle.loads(pickle.dumps(basis))
    )


@pytest.mark.parametrize("basis", BASES, ids=repr)
def test_the_steady_state_is_where_a_constant_input_leads(basis):
    system = Series.dense([Channel(0, basis)], 1)
    settled = basis.filter(np.full(3000, 2.5))[-1]
    assert_allclose(system.steady_state(np.array([2.5]))[system.bank.taps], settled, atol=1e-9)


def test_poles_and_parameters_convert_both_ways():
    basis = vk.Kautz.from_pole(0.6 - 0.5j, 4)
    assert basis.pole == pytest.approx(0.6 + 0.5j)
    assert_allclose(np.poly(basis.poles), [1, basis.b * (basis.c - 1), -basis.c])
    assert section_poles(section_with([0.9, -0.2])) == pytest.approx([0.9, -0.2])
    assert vk.GOBF([0.6 + 0.5j, 0.6 - 0.5j]) == basis.resized(2)
    assert vk.GOBF([0.6 + 0.5j, 0.6 + 0.5j]).size == 4


@pytest.mark.parametrize("poles", [[0.9999], [0.9999, 0.5], [0.999 + 0.001j, 0.999 - 0.001j]])
def test_slow_poles_move_out_to_the_given_rate(poles):
    moved = section_poles(no_slower_than(section_with(poles), 0.01))
    assert min(abs(1 - pole) for pole in moved) == pytest.approx(0.01, rel=0.03)


def test_filter_takes_any_shape_or_type_of_signal_and_leaves_it_alone():
    u = np.arange(9.0)
    expected = kautz_functions(u)
    for given in (u, u.astype(int), u[:, None], u[None], u.tolist()):
        assert_allclose(vk.Kautz(0.9, -0.7, 4).filter(given), expected, atol=1e-12)
    assert u.tolist() == list(range(9))


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: vk.Kautz(1, -0.5, 2), "b = 1 .*unstable"),
        (lambda: vk.Kautz(0.5, -1.2, 2), "c = -1.2 .*unstable"),
        (lambda: vk.Kautz(np.nan, 0, 2), "b = nan"),
        (lambda: vk.Kautz.from_pole(0.8 + 0.7j, 2), "unstable"),
        (lambda: vk.Laguerre(-1.0, 2), "unstable"),
        (lambda: vk.Laguerre(0.5j, 2), "real number"),
        (lambda: vk.GOBF([0.5, 1j]), "unstable"),
        (lambda: vk.GOBF([]), "at least one pole"),
        (lambda: vk.GOBF(0.5), "list of numbers"),
        (lambda: vk.GOBF(np.array(0.5)), "list of numbers"),
        (lambda: vk.GOBF.from_sections([0.5]), "A section is"),
        (lambda: vk.Kautz(0.5, 0, 0), "size must be at least 1"),
        (lambda: vk.Kautz(0.5, 0, 2.5), "whole number"),
        (lambda: BASES[0].filter([1, np.inf]), "infinite value at sample 1"),
    ],
)
def test_bad_bases_name_the_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
