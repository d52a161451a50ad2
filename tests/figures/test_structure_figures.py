import numpy as np
import pytest
from example_models import STRUCTURES, example

import vkbench as vk


def test_every_figure_is_listed():
    assert {"comparison", "nonlinearity", "unit_square"} <= set(dir(vk.figures))
    assert all(callable(getattr(vk.figures, name)) for name in dir(vk.figures))


@pytest.mark.parametrize("name", STRUCTURES)
def test_every_structure_has_finite_blocks_and_curves(name):
    for draw in (vk.figures.linear_blocks, vk.figures.nonlinearity):
        assert all(np.isfinite(trace.y).all() for trace in draw(example(name)).data)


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
