"""The explorer's Python side. test_explorer_in_lab.py drives it through a browser."""

import re
import time

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.searching import METHODS
from vkbench.widgets import explorer as explorer_module
from vkbench.widgets import surface_panel
from vkbench.widgets.source import Source

TRAIN, TEST = vk.datasets.load()


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(explorer_module, "display", lambda *things: outputs.extend(things))
    return outputs


@pytest.fixture
def explore(shown, monkeypatch):
    monkeypatch.setattr(surface_panel, "_LEVELS", (3, 8))
    monkeypatch.setattr(surface_panel, "_FINEST_SECONDS", -1)
    opened = []

    def start(*arguments, **options):
        opened.append(vk.widgets.explore(*arguments, **options))
        assert opened[-1].wait()
        return opened[-1]

    yield start
    for explorer in opened:
        explorer.close()
        assert explorer.wait()


def numbers(explorer):
    return {name: float(text) for name, text in re.findall(r'"(\w+_mse)">([^<]+)', explorer.readout.value)}


def long_record(samples=12_000):
    rng = np.random.default_rng(0)
    u = rng.normal(size=samples)
    x = lfilter([0, 0.2], [1, -1.5, 0.7], u)
    return vk.Data(u, x + 0.4 * x**2 + 0.02 * rng.normal(size=samples), simulated=True)


def assert_surfaces_are_those_of(explorer, data, size, degree=2):
    assert list(explorer.surfaces.surfaces) == ["mse", "validation"]
    for criterion, surface in explorer.surfaces.surfaces.items():
        direct = vk.surface(data, size, degree, surface.b, surface.c, criterion)
        np.testing.assert_allclose(surface.values, direct.values, rtol=1e-4)


@pytest.mark.parametrize("plain", [False, True])
def test_the_numbers_and_the_python_lines_are_those_of_the_last_setting(explore, plain):
    explorer = explore(size=6)
    explorer.controls["plain"].value, explorer.controls["degree"].value = plain, 3
    for b in np.linspace(0.1, 0.9, 41):
        explorer.controls["b"].value = round(b, 4)
    assert explorer.wait()
    model = vk.fit(TRAIN, vk.Kautz(0.9, -0.8, 6), 3, plain=plain)
    expected = {"training_mse": model.score(TRAIN).mse, "held_out_mse": model.score(TEST, after=TRAIN).mse}
    if not plain:
        expected["validation_mse"] = vk.surface(TRAIN, 6, 3, [0.9], [-0.8]).values.item()
    assert numbers(explorer) == pytest.approx(expected, rel=1e-3)
    names = {}
    exec(explorer.code, names)
    np.testing.assert_array_equal(names["model"].simulate(TRAIN.u), model.simulate(TRAIN.u))
    assert names["held_out"].mse == explorer.errors["held_out_mse"]


def test_surfaces_follow_the_size_a_zoom_and_the_region(explore):
    explorer = explore(size=6)
    explorer.controls["size"].value = 4
    assert explorer.wait()
    assert_surfaces_are_those_of(explorer, TRAIN, 4)
    explorer.surfaces.view.zoomed = {"at": [0.8, 1.2, -0.6, -0.2]}
    assert explorer.wait()
    assert_surfaces_are_those_of(explorer, TRAIN, 4)
    np.testing.assert_allclose(explorer.surfaces.surfaces["mse"].b[[0, -1]], [0.8125, 0.9875])
    explorer.controls["region"].value = "stable"
    assert explorer.wait()
    np.testing.assert_allclose(explorer.surfaces.surfaces["mse"].c[[0, -1]], [-0.875, 0.875])


@pytest.mark.parametrize("method", METHODS)
def test_run_gives_the_result_of_search(explore, method):
    explorer = explore(size=4, plain=True, method=method, seed=3)
    explorer.searches.run.click()
    assert explorer.wait()
    direct = vk.search(TRAIN, 4, method=method, start=(0.85, -0.8), criterion="mse", seed=3)
    assert explorer.model.basis == explorer.result.basis
    assert explorer.model.basis.sections[0] == pytest.approx(direct.basis.sections[0], abs=1e-9)
    assert numbers(explorer)["training_mse"] == pytest.approx(direct.value, rel=1e-3)
    assert explorer.searches.stop.disabled and not explorer.searches.run.disabled


def test_sliders_do_not_round_the_poles_and_their_ends_are_stable(explore):
    explorer = explore(size=2)
    explorer.move(0.61234567, -0.5)
    explorer.controls["c"].value = -1
    assert explorer.model.basis == vk.Kautz(0.61234567, -0.9999, 2)


def test_a_drag_beyond_the_circle_stays_stable(explore):
    explorer = explore(size=2)
    for point in ([3.0, 0.0], [0.0, 0.0], [-0.9, -0.9]):
        explorer.circle.pointed = {"at": point}
        assert explorer.wait() and not explorer.fault.value
    assert explorer.model.basis.pole == pytest.approx(0.999 * np.exp(0.75j * np.pi), abs=1e-3)


def test_a_model_that_cannot_be_fitted_says_why_and_shows_no_stale_numbers(explore):
    explorer = explore(Source(TRAIN[:50]), size=2, plain=True)
    explorer.controls["size"].value = 10
    assert explorer.wait()
    assert "more terms" in explorer.fault.value and not numbers(explorer)
    assert list(explorer.surfaces.surfaces) == ["validation"]
    explorer.controls["degree"].value = 12
    assert explorer.wait()
    assert "limit" in explorer.fault.value and not explorer.surfaces.surfaces
    explorer.controls["degree"].value = 1
    assert explorer.wait()
    assert numbers(explorer) and not explorer.fault.value


def test_it_follows_the_source_and_the_test_data_chooses_nothing(explore):
    source, whole = Source("simulated-drive"), vk.datasets.load_whole()
    explorer = explore(source, size=4)
    before = numbers(explorer)
    source.load(vk.Data(whole.u, np.append(TRAIN.y, -TEST.y)), {})
    assert explorer.wait()
    after = numbers(explorer)
    assert after.pop("held_out_mse") > 2 * before.pop("held_out_mse") and after == before
    assert_surfaces_are_those_of(explorer, TRAIN, 4)


def test_a_long_record_is_marked_as_a_preview_until_it_is_exact(explore, monkeypatch):
    monkeypatch.setattr(surface_panel, "_EXACT_SECONDS", 0)
    train, test = (data := long_record()).split(0.8)
    explorer, readouts = explore(data, size=4), []
    explorer.readout.observe(lambda change: readouts.append(change.new), "value")
    explorer.move(0.88, -0.7)
    assert explorer.wait()
    assert ["Preview" in readout for readout in readouts] == [True, False]
    exact = vk.fit(train, vk.Kautz(0.88, -0.7, 4)).score(test, after=train).mse
    assert numbers(explorer)["held_out_mse"] == pytest.approx(exact, rel=1e-3)
    assert "Preview" in explorer.surfaces.view.figure
    explorer.surfaces.exact.click()
    assert explorer.wait()
    assert "Preview" not in explorer.surfaces.view.figure
    assert_surfaces_are_those_of(explorer, train, 4)


def test_a_preview_passes_over_an_idle_end(explore):
    data = long_record()
    moving = np.arange(len(data)) < 4000
    explorer = explore(vk.Data(data.u * moving, data.y * moving), size=2)
    excerpt = explorer.split.excerpt(explorer.setting)
    assert len(excerpt.train) == 2000 and excerpt.train.u.std() > 0.9 and not excerpt.continued


@pytest.mark.parametrize("ending", ["closed", "out of view"])
def test_work_stops_with_the_widget(explore, ending):
    explorer = explore(size=4, method="swarm")
    explorer.outputs.views, explorer.searches.slowly.value = 1, True
    explorer.searches.run.click()
    while explorer.result is None:
        time.sleep(0.01)
    explorer.close() if ending == "closed" else setattr(explorer.outputs, "views", 0)
    assert explorer.wait() and len(explorer.result.trace) < 400
    assert explorer.model.basis.size == 4


def test_the_static_report_searches_unless_told_to_keep_the_poles(shown):
    explorer = vk.widgets.explore(size=4, method="lm", interactive=False)
    assert explorer.model.basis == vk.search(TRAIN, 4, method="lm", start=(0.85, -0.8)).basis
    kinds = [{trace.type for trace in figure.data} for figure in shown if hasattr(figure, "layout")]
    assert len(kinds) == 4 and "heatmap" in kinds[1]
    assert vk.widgets.explore(size=4, method=None, interactive=False).model.basis == vk.Kautz(0.85, -0.8, 4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"b": 1.0}, "unstable"),
        ({"method": "bays"}, "bayes"),
        ({"region": "all"}, "region"),
        ({"size": 0}, "size"),
    ],
)
def test_bad_arguments_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.widgets.explore(**options)
