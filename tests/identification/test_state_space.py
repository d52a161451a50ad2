"""Hidden states, integrators and several outputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from scipy.linalg import block_diag

import vkbench as vk
from vkbench.estimation.experiment import Experiment
from vkbench.estimation.subspace import subspace_poles

POLES = np.array([0.9 + 0.3j, 0.5 + 0.7j])


def white(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def steps(samples, seed=0, hold=8):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, samples // hold), hold)


def coupled(u):
    """Four states, two inputs and two outputs in very different units."""
    a = block_diag(*([[p.real, p.imag], [-p.imag, p.real]] for p in POLES))
    return signal.dlsim((a, white(1, 4, 2), white(2, 2, 4), np.zeros((2, 2)), 1), u)[1] * [1e-3, 50]


def upper(poles):
    return np.sort_complex(poles[poles.imag > 0])


@pytest.fixture(scope="module")
def rig():
    u = white(0, 700, 2)
    y = coupled(u)
    y += 0.02 * y.std(axis=0) * white(3, 700, 2)
    y[100:130, 0] = y[::17, 1] = np.nan
    return vk.Data(u, y, 0.1, output_names=["strain", "speed"])


def test_the_subspace_fit_has_the_poles_of_exact_data():
    u = white(0, 500, 2)
    poles = subspace_poles(Experiment.of(vk.Data(u, coupled(u))), 4)
    assert_allclose(upper(poles), np.sort_complex(POLES), atol=1e-6)


def test_a_known_system_of_two_outputs_is_recovered_with_shared_states(rig, tmp_path):
    vk.identify(rig, structure="state-space", size=4, degree=1).save(tmp_path / "rig.json")
    model = vk.load_model(tmp_path / "rig.json")
    assert (model.structure, len(model.parts)) == ("state-space", 1)
    assert_allclose(upper(model.system.poles), np.sort_complex(POLES), atol=2e-3)
    u = 0.8 * white(5, 300, 2)
    test = vk.Data(u[50:], coupled(u)[50:], output_names=rig.output_names)
    assert model.simulate(test.u, y_start=test.y[:20]).shape == model.expected_error(test.u).shape == (250, 2)
    assert min(model.score(test).outputs[name].fit for name in rig.output_names) > 99
    summary = model.summary()["outputs"]["speed"]
    assert summary["modes"][0]["frequency"] == pytest.approx(abs(np.log(POLES[0])) / 0.1, rel=0.01)
    assert summary["held_out_rmse"] == pytest.approx(model.validate(rig).outputs["speed"].rmse, rel=1e-6)


def test_one_output_of_a_committee_validates_as_it_does_among_the_others(rig):
    model = vk.identify(rig)
    speed = model.outputs["speed"]
    assert speed.validate(rig.with_outputs(["speed"])).rmse == pytest.approx(
        speed.findings.held_out_rmse, rel=0.2
    )


def test_a_basis_for_a_state_space_model_is_refused(rig):
    with pytest.raises(ValueError, match="has no basis"):
        vk.identify(rig, structure="state-space", basis="kautz")


def test_outputs_that_share_nothing_are_kept_apart():
    def plant(u):
        lags = signal.lfilter([0, 0.4], [1, -0.6], u[:, 0]), signal.lfilter([0, 0.2], [1, -0.8], u[:, 1])
        return np.column_stack([lags[0], lags[1] + lags[1] ** 2])

    u, new = white(0, 400, 2), 0.7 * white(1, 200, 2)
    model = vk.identify(vk.Data(u, plant(u) + 0.005 * white(2, 400, 2)))
    assert [own.used_inputs for own in model.outputs.values()] == [("u1",), ("u2",)]
    assert model.score(vk.Data(new, plant(new))).fit > 99


@pytest.mark.parametrize("order", [1, 2])
def test_an_integrator_is_exact(order):
    def plant(u):
        return signal.lfilter([0, 0.03], np.poly([1.0] * order + [0.5]), u)

    u = steps(800)
    u -= np.convolve(u, np.ones(48) / 48, "same") * (order - 1)  # so that the double integral stays in view
    model = vk.identify(vk.Data(u, plant(u) + 0.01 * white(1, 800)))
    assert [integrator.order for integrator in model.system.integrators] == [order]
    held = np.full(600, 0.4)
    assert model.simulate(held, y_start=plant(held)[:40])[-1] == pytest.approx(plant(held)[-1], rel=0.02)


def test_a_hidden_state_that_overflows_is_found():
    def plant(u):
        first, second, y = 0.0, 0.0, []
        for inflow in u:
            y.append(second)
            first, second = min(0.9 * first + 0.2 * inflow, 0.5), 0.8 * second + 0.2 * first
        return np.array(y)

    u, new = steps(1200), 0.95 * steps(600, 1)
    model = vk.identify(vk.Data(u, plant(u) + 0.003 * white(2, 1200)), structure="state-space")
    assert len(model.members) == 1
    assert model.score(vk.Data(new, plant(new))).fit > 97


def test_what_cannot_be_fitted_is_named(rig):
    with pytest.raises(ValueError, match="40 states.*at most"):
        vk.identify(rig[:120], structure="state-space", size=40)
    flat = vk.Data(rig.u, np.column_stack([rig.y[:, 0], np.full(700, 3.0)]), output_names=["a", "b"])
    for call in (vk.identify, lambda data: vk.fit(data, vk.Laguerre(0.5, 2))):
        with pytest.raises(ValueError, match="'b' is constant"):
            call(flat)


@pytest.mark.parametrize(("name", "most"), [("cd_player_arm", 0.085)])
def test_measured_plants(measured, name, most):
    stored = np.load(measured / "plants" / f"{name}.npz")
    model = vk.identify(vk.Data(stored["u"], stored["y"][:, 0]))
    assert model.score(vk.Data(stored["u_test"], stored["y_test"][:, 0]), int(stored["window"])).rmse < most


def test_a_mass_under_dry_friction_stops_without_a_force():
    rng = np.random.default_rng(0)
    force, position, speed = rng.uniform(-1, 1, 30).repeat(50), np.zeros(1500), 0.0
    for t in range(1, 1500):
        free = 0.98 * speed + 0.02 * (force[t - 1] + 0.1)  # a slope, which friction can hold
        speed = np.sign(free) * max(abs(free) - 0.02 * 0.25, 0.0)
        position[t] = position[t - 1] + speed
    data = vk.Data(force, position + 0.01 * rng.standard_normal(1500))
    model = vk.identify(data, structure="state-space")
    pushed = model.simulate(np.append(np.full(100, 0.8), np.zeros(1300)), y_start=data.y[:1])
    assert pushed[300] - pushed[0] == pytest.approx(53.4, rel=0.15)
    assert np.ptp(pushed[400:]) / 1000 < 0.02 * np.diff(position).std()
