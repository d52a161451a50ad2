import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.widgets.source import Source

U, NOISE = np.random.default_rng(0).uniform(-1, 1, (2, 1000))
LATE, BASIS = np.arange(1000) >= 800, vk.Laguerre(0.6, 1)


def plant(u, bend=1.0):
    x = lfilter([0, 0.8], [1, -0.6], u)
    return x + bend * x**2 + 0.05 * NOISE


def verdict(u, y, **names):
    source = Source(vk.Data(u, y, simulated=True, **names))
    return vk.widgets.verdict(vk.fit(source.train, BASIS), source, vk.fit(source.train, BASIS, 1), "m.json")


def test_a_good_model_has_its_error_beside_the_linear_one_s_and_no_warning():
    found = verdict(U, plant(U), output_name="<b>T")
    assert found.score.rmse == pytest.approx(0.05 / np.sqrt(3), rel=0.15) and found.linear_score.rmse > 0.2
    words = repr(found)
    assert (
        words.startswith("A good model of <b>T in data (simulated)") and "Trust: It has seen only u" in words
    )
    assert f"{found.score.rmse:.3g}" in words and f"against {found.linear_score.rmse:.3g}" in words
    assert "m.json" in words and "&lt;b&gt;T" in found._repr_html_()


@pytest.mark.parametrize(
    ("u", "y", "limit", "remedy"),
    [
        (U, plant(U) + 2 * LATE, "times that on held-out blocks", "a drift"),
        (U * (1 + LATE), plant(U * (1 + LATE)), "beyond the training range", "covers all the inputs"),
        (U, plant(U) + 2 * NOISE, "A poor model", "Do not rely on it"),
        (U, plant(U, 0.0), "The linear model does about as well", '"linear"'),
        (np.sign(U), plant(np.sign(U)), "Only 2 amplitude levels", "Mend the experiment"),
    ],
)
def test_what_limits_trust_is_named_with_its_remedy(u, y, limit, remedy):
    before, _, after = repr(verdict(u, y)).partition("Next:")
    assert limit in before and remedy in after


def test_a_constant_output_has_nothing_to_model():
    source = Source(vk.Data(U, np.full(1000, 3.0)))
    found = vk.widgets.verdict(vk.fit(source.train, BASIS, plain=True), source)
    assert repr(found).startswith("There is nothing to model: y is constant")
    assert "nan" not in repr(found) + repr(found.columns)


def test_blank_input_cells_do_not_spoil_the_held_out_error():
    u = 50 + 40 * np.repeat(U[:80], 10)
    y = 50 + lfilter([0, 0.15], [1, -0.85], u - 50) + 0.1 * NOISE[:800]
    u[[301, 303, 329]] = np.nan
    source = Source(vk.Data(u, y))
    assert source.score(vk.fit(source.train, vk.Laguerre(0.85, 1), 1)).fit > 98
