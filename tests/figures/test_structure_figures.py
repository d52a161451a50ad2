import numpy as np
import pytest
from example_models import EXAMPLES, example, with_leader
from scipy.signal import lfilter

import vkbench as vk


def test_every_figure_is_listed():
    assert {"comparison", "nonlinearity", "unit_square"} <= set(dir(vk.figures))
    assert all(callable(getattr(vk.figures, name)) for name in dir(vk.figures))


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_structure_has_finite_blocks_and_curves(name):
    for draw in (vk.figures.linear_blocks, vk.figures.nonlinearity):
        assert all(np.isfinite(trace.y).all() for trace in draw(example(name)).data)
    last = example(name).output_names[-1]
    assert last in [note.text for note in vk.figures.block_diagram(example(name), last).layout.annotations]


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("curve_first", [False, True])
def test_the_curve_is_the_plant_s_whichever_block_holds_the_sign(curve_first, flipped):
    def curve(level):
        return 20 + 0.01 * (level - 40) ** 2

    def lag(x):
        return x[0] + lfilter([0, 0.4], [1, -0.6], x - x[0])

    u = np.repeat(np.random.default_rng(0).uniform(30, 70, 150), 5)
    y = lag(curve(u)) if curve_first else curve(lag(u))
    data, basis = (
        vk.Data(u, y, input_names=["valve"], output_name="flow", simulated=True),
        vk.Laguerre(0.6, 1),
    )
    if curve_first:
        model = vk.fit(data, None, feedthrough=True, output_basis=basis)
        system = model.system.with_coefficients(-model.system.coefficients)
        system = system.with_readout(system.readout.values * [-1, -1, 1])
    else:
        model = vk.fit(data, basis, rank=1)
        system = model.system.with_projection(-model.system.mixing).with_limits(None)
        system = system.with_coefficients(system.coefficients * (-1.0) ** system.monomials.degrees)
    figure = vk.figures.nonlinearity(with_leader(model, system=system) if flipped else model)
    drawn = figure.data[0]
    inside = (drawn.x > 35) & (drawn.x < 65)
    assert inside.sum() > 100 and drawn.y[inside] == pytest.approx(curve(drawn.x[inside]), abs=0.05)
    assert figure.layout.xaxis.title.text.startswith("valve") and figure.layout.yaxis.title.text.startswith(
        "flow"
    )


@pytest.mark.parametrize("name", ["modal", "double integrator"])
def test_a_state_space_model_s_figures_are_those_of_its_runs(name):
    model, order = example(name), 2 * (name != "modal")
    steady = vk.figures.nonlinearity(model).data[0]
    rest = model.scaling.u_offset + model.scaling.u_scale * model.rest
    held = np.tile(rest, (2000, 1))
    y = model.simulate(held * [0, 1] + [steady.x[-1], 0])
    assert np.diff(y, order)[-1] / model.dt**order == pytest.approx(steady.y[-1], rel=1e-6)
    pulse = np.diff(model.simulate(held + np.eye(2000, 2, -10) * [0, 1]) - model.simulate(held), order)
    gain = vk.figures.linear_blocks(model).data[2]
    omega = gain.x * model.dt
    truth = np.abs(np.exp(-1j * np.outer(omega, np.arange(len(pulse)))) @ pulse) / np.sin(omega / 2) ** order
    assert 10 ** (gain.y / 20) == pytest.approx(truth / truth.max(), abs=1e-4)


def test_the_static_map_is_cut_along_its_bends_with_the_others_at_their_mean():
    rng = np.random.default_rng(0)
    a, b, c, d = rng.uniform(-1, 1, (4, 2000))
    c = np.exp(3 * c)  # its mean is far from the middle of its range
    y = a**2 + 0.5 * b**2 + 0.1 * c + 4 * (c - c.mean()) * d
    data = vk.Data(np.column_stack([a, b, c, d]), y, input_names=list("abcd"), simulated=True)
    model = vk.fit(data, None, feedthrough=True)

    figure = vk.figures.nonlinearity(model)
    assert (figure.layout.xaxis.title.text, figure.layout.xaxis2.title.text) == ("a(t)", "b(t)")
    cut = figure.data[0]
    assert np.allclose(cut.y, cut.x**2 + 0.1 * c.mean(), atol=0.02)
    assert model.summary()["description"].startswith("4 inputs, each no filter")
    assert "damping" not in str(model)
