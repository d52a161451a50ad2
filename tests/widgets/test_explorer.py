"""The explorer's Python side. test_explorer_in_lab.py drives it through a browser."""

import json
import re
import threading
import time

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.figures.poles import surface_parts
from vkbench.searching import METHODS
from vkbench.searching.poles import Poles
from vkbench.searching.surfaces import surface_of
from vkbench.widgets import explorer as explorer_module
from vkbench.widgets import live_explorer, surface_panel
from vkbench.widgets.exploration import Split
from vkbench.widgets.setting import Setting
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
    monkeypatch.setattr(live_explorer, "_REST_SECONDS", 0.02)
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


def drag(explorer, start, end):
    explorer.poles.circle.pointed = {"at": end, "origin": {"at": start}}


def drawn(view):
    return json.loads(view.figure)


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
    for notch in range(10, 91, 2):
        explorer.poles.controls["b"].slider.value = notch
    assert explorer.wait()
    model = vk.fit(TRAIN, vk.Kautz(0.9, -0.8, 6), 3, plain=plain)
    expected = {"training_mse": model.score(TRAIN, 0).mse, "held_out_mse": model.score(TEST, after=TRAIN).mse}
    if not plain:
        expected["validation_mse"] = vk.surface(TRAIN, 6, 3, [0.9], [-0.8]).values.item()
    assert numbers(explorer) == pytest.approx(expected, rel=1e-3)
    names = {}
    exec(explorer.code, names)
    np.testing.assert_array_equal(names["model"].simulate(TRAIN.u), model.simulate(TRAIN.u))
    assert names["held_out"].mse == explorer.errors["held_out_mse"]


def test_at_rest_a_basis_that_outlasts_the_record_has_the_error_of_score(explore):
    explorer = explore(size=6, basis=vk.Laguerre(0.99, 6))
    model = vk.fit(TRAIN, vk.Laguerre(0.99, 6))
    assert numbers(explorer)["held_out_mse"] == pytest.approx(model.score(TEST, after=TRAIN).mse, rel=1e-3)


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
    explorer.poles.controls["c"].slider.value = -100
    assert explorer.model.basis == vk.Kautz(0.61234567, -0.9999, 2)


def test_a_drag_beyond_the_circle_stays_stable(explore):
    explorer = explore(size=2)
    for point in ([3.0, 0.0], [0.0, 0.0], [-0.9, -0.9]):
        drag(explorer, point, point)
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
    assert len(excerpt.train) == 2000 and excerpt.train.u.std() > 0.9
    # Its test stretch does not follow its training stretch, so the run must not go on from there.
    assert explorer.split.continued and not excerpt.continued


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


@pytest.mark.parametrize("basis", ["laguerre", "gobf", "kautz"])
def test_any_basis_has_its_numbers_its_surface_its_search_and_its_lines(explore, basis):
    explorer = explore(size=3, method="lm")
    for name, value in {"basis": basis, "delay": 1, "per_order": True}.items():
        explorer.controls[name].value = value
    explorer.poles.menu.index = section = len(explorer.setting.poles.sections) - 1
    explorer.move(*[0.5, -0.3][: len(explorer.setting.poles.sections[section])])
    assert explorer.wait()
    first, second = explorer.setting.poles.bases
    assert type(first).__name__.lower() == basis and second.sections[-1][0] == 0.5 != first.sections[-1][0]
    model, names = vk.fit(TRAIN, first, delay=1, orders={2: second}), {}
    assert numbers(explorer)["held_out_mse"] == pytest.approx(model.score(TEST, after=TRAIN).mse, rel=1e-3)
    exec(explorer.code, names)
    np.testing.assert_array_equal(names["model"].simulate(TRAIN.u), model.simulate(TRAIN.u))
    shown = explorer.surfaces.surfaces["validation"]
    model = vk.fit(TRAIN, first, delay=1, orders={2: shown.best})
    assert shown.values.min() == pytest.approx(model.findings.held_out_rmse**2, rel=1e-5)
    explorer.searches.run.click()
    assert explorer.wait()
    direct = vk.search(TRAIN, 3, 2, "lm", [first, second], basis=basis, per_order=True, delay=1)
    assert explorer.setting.poles == direct.poles


def test_a_drag_takes_the_nearest_pole_and_keeps_it(explore):
    explorer = explore(size=5, basis=vk.GOBF.from_sections([(0.9, -0.8), (0.5, 0.4), (0.1,)]))
    drag(explorer, [0.12, 0.0], [0.5, 0.2])
    drag(explorer, [0.12, 0.0], [0.79, 0.3])
    drag(explorer, [-0.5, 0.0], [-0.7, 0.02])
    assert explorer.model.basis.poles[2:] == pytest.approx([0.8, -0.7, 0.79], abs=1e-3)
    assert explorer.model.basis.sections[0] == (0.9, -0.8) and explorer.poles.menu.index == 1


@pytest.mark.parametrize(("typed", "value"), [("−0.687", -0.687), ("0,5", 0.5), ("1.5", -0.8), ("c", -0.8)])
def test_a_typed_number_is_taken_or_refused_in_words(explore, typed, value):
    explorer = explore(size=2)
    explorer.poles.controls["c"].box.value = typed
    assert (explorer.setting.c, explorer.poles.controls["c"].box.value) == (value, f"{value:.4f}")
    assert ("between -1 and 1" in explorer.status.value) == (value == -0.8)


def test_a_change_of_size_amid_a_report_leaves_nothing_of_the_search(explore):
    explorer = explore(size=4, method="swarm")
    resizing, report = (
        threading.Thread(target=setattr, args=(explorer.controls["size"], "value", 2)),
        explorer.searches._progress,
    )

    def interrupted(result):
        report(result)
        resizing.start()
        resizing.join(0.1)

    explorer.searches._progress, explorer.searches.slowly.value = interrupted, True
    explorer.searches.run.click()
    assert explorer.searches.worker.wait(60)
    resizing.join()
    assert explorer.wait() and explorer.result is None and not explorer.status.value
    assert explorer.searches.view.layout.display == "none" and not explorer.searches.run.disabled


def test_pins_are_compared_follow_the_data_and_lead_back(explore):
    explorer = explore(size=2)
    explorer.controls["pin"].click()
    explorer.controls["basis"].value = "laguerre"
    explorer.controls["pin"].click()
    explorer.source.load(data := long_record(500), {})
    assert explorer.wait()
    train, test = data.split(0.8)
    for basis in (vk.Kautz(0.85, -0.8, 2), explorer.setting.basis):
        assert f"{vk.fit(train, basis).score(test, after=train).mse:.4g}" in explorer.pins.table.value
    assert len({trace["name"] for trace in drawn(explorer.pins.plot)["data"]}) == 3
    explorer.pins.menu.index = 0
    explorer.pins.go.click()
    explorer.pins.unpin.click()
    assert explorer.model.basis == vk.Kautz(0.85, -0.8, 2) and explorer.controls["basis"].value == "kautz"
    assert [pin.poles.kind for pin in explorer.pins.settings] == ["laguerre"]


def test_save_never_replaces_a_model(explore, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    explorer = explore(size=2)
    for b in (0.3, 0.4):
        explorer.move(b, -0.5)
        explorer.controls["save"].click()
        assert explorer.wait()
    assert sorted(vk.load_model(path).basis.b for path in tmp_path.glob("models/*.json")) == [0.3, 0.4]
    assert "Saved as models/" in explorer.status.value


def test_it_starts_from_the_poles_of_identify(explore):
    explorer = explore(data := long_record(400), size=2, degree=1)
    explorer.starts.label = "identify's poles"
    assert explorer.wait()
    found = vk.identify(data.split(0.8)[0], structure="linear", degree=1).basis
    assert explorer.model.basis.sections[0] == pytest.approx(found.sections[0])


def test_a_row_of_table_5_gives_the_error_of_a_plain_script(explore, measured):
    explorer = explore(size=2)
    explorer.starts.label = "thesis, Table 5, size 20"
    assert explorer.errands.wait(60)
    assert explorer.errors == {"training_mse": pytest.approx(2.1682e-4, rel=1e-3)}
    exec(explorer.code, names := {})
    assert len(names["train"]) == 500 and names["model"].basis == vk.Kautz(0.921, -0.687, 20)


def test_one_of_several_outputs_is_explained(explore):
    one = long_record(500)
    explorer = explore(vk.Data(one.u, np.c_[one.y, 10 * one.y], output_names=["T1", "T2"]), size=2)
    first = numbers(explorer)["training_mse"]
    explorer.controls["output"].value = "T2"
    assert explorer.wait()
    assert numbers(explorer)["training_mse"] == pytest.approx(100 * first, rel=2e-3)
    assert "with_outputs('T2')" in explorer.code


def test_a_zoom_into_all_samples_shows_them_and_outlives_a_move(explore, monkeypatch):
    monkeypatch.setattr(surface_panel, "_EXACT_SECONDS", 0)
    explorer = explore(data := long_record(), size=2)
    explorer.controls["whole"].value = True
    assert explorer.wait()
    explorer.outputs.zoomed = {"at": [5000.0, 5100.0, 0, 1]}
    explorer.move(0.88, -0.7)
    assert explorer.wait()
    figure = drawn(explorer.outputs)
    assert figure["layout"]["xaxis"]["range"] == [5000, 5100]
    assert figure["data"][0]["y"] == pytest.approx(data.y[5000:5102])
    assert figure["data"][2]["y"] == pytest.approx(explorer.model.simulate(data.u)[5000:5102])


def test_surfaces_of_unequal_fineness_share_the_axis_of_c():
    problems = Split(TRAIN, TEST, 0, True).problems(Setting(Poles((vk.Kautz(0, 0, 2),)), 2, False), 0)[0]
    axes = (surface_panel.centres(((-1, 1), (-1, 0)), cells) for cells in (6, 3))
    parts = surface_parts(list(map(surface_of, problems.values(), axes)))
    assert parts["layout"]["yaxis2"]["showticklabels"] is False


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
