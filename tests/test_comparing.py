import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk

BASIS = vk.Laguerre(0.6, 1)


def experiment(seed, samples=2000, **names):
    """The disturbance has innovations of 0.1 and a pole at 0.8, so the best errors are known."""
    u, noise = np.random.default_rng(seed).normal(size=(2, samples))
    return vk.Data(u, lfilter([0, 0.8], [1, -0.6], u) + lfilter([0.1], [1, -0.8], noise), **names)


@pytest.fixture(scope="module")
def right():
    return vk.fit(experiment(0), BASIS, 1)


@pytest.mark.parametrize(
    ("steps", "kind", "best"), [(None, "free-run", 0.1 / 0.6), (1, "one-step", 0.1), (2, "2-step", 0.128)]
)
def test_every_model_has_its_error_on_the_same_samples_under_its_kind(right, steps, kind, best):
    slow = vk.fit(experiment(0), vk.Laguerre(0.97, 1), 1, delay=9)
    found = vk.compare({"right": right, "slow": slow}, [experiment(1), experiment(2, 1500)], steps=steps)
    table = found.to_pandas()
    assert list(table.model) == ["right", "slow"] * 2 and list(table.experiment[::2]) == ["data", "data (2)"]
    assert slow.warmup > right.warmup and list(table.samples + slow.warmup) == [2000, 2000, 1500, 1500]
    assert list(table.rmse[::2]) == pytest.approx([best] * 2, rel=0.08) and table.rmse[1] > table.rmse[0]
    assert set(table.kind) == {kind} and f"{kind} RMSE" in repr(found)
    assert all(f"{kind} rmse" in note.text.lower() for note in found.plot().layout.annotations)


def test_models_of_some_or_all_outputs_meet_by_name():
    one = experiment(0)
    data = vk.Data(one.u, np.column_stack([one.y, -10 * one.y]), output_names=["a", "b"])
    both = vk.fit(data.with_outputs(["b", "a"]), BASIS, 1)
    found = vk.compare({"both": both, "only a": both.outputs["a"]}, data)
    rmse = found.to_pandas().set_index(["output", "model"]).rmse
    assert rmse["b", "both"] == pytest.approx(10 * rmse["a", "only a"]) and len(rmse) == 3
    assert [trace.name for trace in found.plot().data if trace.showlegend] == ["measured", "both", "only a"]


def test_an_unstable_model_makes_all_predict():
    train, test = vk.plants.closed_loop(1, plant="unstable", samples=800).data.split()
    found = vk.compare([vk.identify(train, progress=False), vk.fit(train, BASIS, 1)], test)
    assert found.kind == "one-step" and "diverges" in repr(found) and "imitates the controller" in repr(found)


def test_names_stay_text_and_long_records_are_thinned(right):
    found = vk.compare({"<i>$x$": right, "=1+1": right}, {"<script>": experiment(1, 100_000)})
    figure = found.plot()
    words = [found._repr_html_(), *(trace.name for trace in figure.data), figure.layout.annotations[0].text]
    assert not [text for text in words if "<i>" in text or "<script>" in text]
    assert found.to_pandas().model[1] == "'=1+1" and max(len(trace.y) for trace in figure.data) < 3000


def test_bad_input_is_named(right):
    data = experiment(1, 100)
    other = vk.Data(np.column_stack([data.u, data.y]), data.y, input_names=["p", "q"])
    for arguments, options, cause in [
        (([], data), {}, "models is empty"),
        (({"a": 3}, data), {}, "Expected a model"),
        ((right, data.u), {}, "Data"),
        (({"a": right}, {"b": other}), {}, "The model 'a' on b: The model takes"),
        ((right, data), {"steps": 0}, "steps"),
        ((right, data), {"warmup": 100}, "No output is left"),
    ]:
        with pytest.raises(ValueError, match=cause):
            vk.compare(*arguments, **options)
