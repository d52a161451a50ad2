import numpy as np
import pytest

import vkbench as vk
from vkbench.fitting import regression_for
from vkbench.systems.structure import input_channels, volterra_structure


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize(
    ("sizes", "degree", "feedthrough"),
    [([15], 2, False), ([8], 3, True), ([5, 2, 3], 3, True), ([3], 9, False)],
)
def test_the_distinct_moments_give_the_whole_gram_matrix(sizes, degree, feedthrough, plain):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(1300) < 0.05, np.nan, rng.standard_normal(1300))
    data = vk.Data(rng.standard_normal((1300, len(sizes))), y)
    channels = input_channels(data, [vk.Kautz(0.5, -0.4, size) for size in sizes], 0, feedthrough)
    regression = regression_for(data, *volterra_structure(data, channels, degree, not plain), plain)
    assert len(regression.layout.moments.tiles) > 2
    whole = sum(block @ block.T for _, _, block in regression.blocks())
    lengths = np.sqrt(np.outer(np.diag(whole), np.diag(whole)))
    np.testing.assert_allclose(
        np.triu(regression._grams.total) / lengths, np.triu(whole) / lengths, atol=1e-12
    )
