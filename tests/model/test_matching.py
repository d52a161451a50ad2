"""A model takes the right columns at the right rate, and is saved over nothing else."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import vkbench as vk

VALVE, PUMP = np.random.default_rng(0).uniform(-1, 1, (2, 200))
LEVEL = np.convolve(VALVE + 0.3 * PUMP, [0, 1])[:200]


@pytest.fixture(scope="module")
def model():
    data = vk.Data(
        np.column_stack([VALVE, PUMP]), LEVEL, input_names=["valve", "pump (l/s)"], output_name="level"
    )
    return vk.fit(data, vk.Laguerre(0, 1), degree=1)


@pytest.mark.parametrize(
    "names", [("Pump", "Valve"), ("pump (l/s)", "VALVE [%]"), ("rig.pump (l/s)", "Rig/valve")]
)
def test_names_match_as_in_a_file(model, names):
    frame = pd.DataFrame(np.column_stack([PUMP, VALVE]), columns=names)
    assert_allclose(model.simulate(frame)[1:], LEVEL[1:], atol=1e-3)
    assert model.score(vk.Data(frame, LEVEL, input_names=names), warmup=1).fit > 99.9


def test_position_counts_only_without_names(model):
    frame = pd.DataFrame(np.column_stack([VALVE, PUMP]))
    assert_allclose(model.simulate(frame)[1:], LEVEL[1:], atol=1e-3)
    assert model.score(vk.Data(frame, LEVEL), warmup=1).fit > 99.9
    for names in (["a", "b"], ["valve", "b"], ["b", "Valve"]):
        with pytest.raises(ValueError, match="model's names"):
            model.simulate(frame.set_axis(names, axis=1))


def test_without_dt_the_decimation_must_be_that_of_the_fit(tmp_path):
    frame = pd.DataFrame({"u": VALVE, "y": LEVEL})
    train, test = vk.read(frame, decimate=2).split()
    vk.fit(train, vk.Laguerre(0, 1), degree=1).save(tmp_path / "model.json")
    model = vk.load_model(tmp_path / "model.json")
    assert model.score(test) == model.score(vk.Data(test.u, test.y))
    with pytest.raises(ValueError, match="decimate=2"):
        model.score(vk.read(frame))


@pytest.mark.parametrize("method", ["save", "to_c"])
def test_only_a_file_of_the_same_kind_is_replaced(model, tmp_path, monkeypatch, method):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "run.json").write_text('{"u": [1, 2]}')
    with pytest.raises(ValueError, match="run.json exists and is no"):
        getattr(model, method)("~/run.json")
    assert (tmp_path / "run.json").read_text() == '{"u": [1, 2]}'
    for _ in range(2):
        getattr(model, method)("~/mine")
    assert method == "to_c" or vk.load_model("~/mine").input_names == model.input_names
