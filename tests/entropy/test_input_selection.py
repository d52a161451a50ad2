import json
import subprocess
import sys

import entropy_cases as cases
import numpy as np
import pytest

import vkbench as vk
from vkbench import entropy
from vkbench.widgets.thresholds import threshold_sliders

TRUE = [("u2", 1), ("u6", 2), ("y", 1), ("y", 2)]


@pytest.mark.parametrize("system", cases.SYSTEMS)
def test_forward_selection_recovers_known_systems(system):
    assert all(cases.recovers(system, seed) for seed in range(5))


@pytest.mark.parametrize("system", ["white", "feedback"])
def test_noise_free_data_gives_the_shortest_exact_model(system):
    assert all(cases.recovers(system, seed, noise=0) for seed in range(4))


def test_the_papers_rule_works_on_white_inputs_only():
    outcomes = {system: cases.recovers(system, 0, "paper") for system in cases.SYSTEMS[:-1]}
    assert [system for system, exact in outcomes.items() if exact] == ["white", "Gaussian product"]


@pytest.mark.parametrize("plant", cases.PLANTS)
def test_two_real_inputs_among_eight(plant):
    assert vk.select_inputs(cases.eight_inputs(0, **cases.PLANTS[plant])).inputs == ["u2", "u6"]


@pytest.mark.parametrize("spoilt", [np.nan, 1e12, -1e300])
def test_missing_and_wild_outputs_change_nothing(spoilt):
    data = entropy.two_of_eight()
    y = np.where(np.random.default_rng(0).random(len(data)) < 0.05, spoilt, data.y)
    assert vk.select_inputs(vk.Data(data.u, y)).selected == TRUE


def test_units_offsets_constants_and_copies_change_nothing():
    data = entropy.two_of_eight()
    u = np.column_stack([1e-150 * (data.u + 1e4), np.full(len(data), 0.1)])
    assert vk.select_inputs(vk.Data(u, 1e150 * data.y)).selected == TRUE
    assert len(vk.select_inputs(vk.Data(data.u[:, [1, 1, 5]], data.y)).inputs) == 2
    assert vk.select_inputs(vk.Data(data.u, np.ones(len(data)))).selected == []


def test_an_input_that_is_rarely_active_is_not_mistaken_for_outliers():
    rng = np.random.default_rng(0)
    u = np.column_stack([rng.normal(size=(2000, 2)), rng.random(2000) < 0.005])
    y = u[:, 0] + 20 * cases.lagged(u[:, 2], 2) + 0.1 * rng.normal(size=2000)
    assert vk.select_inputs(vk.Data(u, y)).selected == [("u1", 0), ("u3", 2)]


def test_lags_do_not_cross_records():
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=length) for length in [2, 300] + [12] * 40]
    data = vk.Data.from_records([(u, np.append([50, -50], u[:-2])) for u in inputs])
    selection = vk.select_inputs(data, 2, 0)
    assert selection.selected == [("u", 2)]
    assert selection.table.dependence[2] == 1 and selection.table.p_value[2] == 0.01


def test_long_data_is_sampled_from_end_to_end():
    u = np.random.default_rng(0).normal(size=(60_000, 2))
    u[:45_000, 1] = 0
    assert vk.select_inputs(vk.Data(u, u[:, 0] + u[:, 1] ** 2), 1, 0).selected == [("u1", 0), ("u2", 0)]


def test_table_agrees_with_dependence_and_with_the_rule():
    data = entropy.two_of_eight(600).with_inputs(["u1", "u2", "u6"])
    selection = vk.select_inputs(data, 2, 1)
    table = selection.table.set_index(["signal", "lag"])
    direct = vk.dependence(data.u[:-2, 2], data.y[2:])
    assert tuple(table.loc[("u6", 2), ["dependence", "p_value"]]) == (direct.value, direct.p_value)
    assert table.index[table.selected].tolist() == selection.selected
    assert (
        table.index[table.paper == "keep"].tolist() == vk.select_inputs(data, 2, 1, method="paper").selected
    )
    assert set(table.heterogeneity) == {entropy.heterogeneity(table.dependence)}
    assert len(vk.select_inputs(data, 2, 1, method="paper", eta_max=1).selected) == len(table) == 10


def test_table_with_most_outputs_missing():
    data = entropy.two_of_eight().with_inputs(["u2"])
    table = vk.select_inputs(vk.Data(data.u, np.where(np.arange(2000) < 600, data.y, np.nan)), 1, 1).table
    assert table.dependence[1] > 0.4 and table.dependence[2] > 0.8 and table.p_value[2] <= 0.05


def test_names_stay_text():
    u = np.random.default_rng(0).normal(size=100)
    selection = vk.select_inputs(
        vk.Data(u, u, input_names=["</script><b>x"], name="<i>", simulated=True), 0, 0
    )
    assert "Selected: </script><b>x(t)." in repr(selection) and "(simulated)" in repr(selection)
    for shown in (
        selection._repr_html_(),
        *(
            getattr(vk.figures, name)(selection).to_json(engine="json")
            for name in ("dependence_by_lag", "unit_square")
        ),
    ):
        assert "&lt;b&gt;x" in shown and not any(
            tag in shown for tag in ("<b>", "<i>", r"\u003cb\u003e", r"\u003ci\u003e")
        )


def test_sliders_move_the_rectangle_and_the_verdicts():
    selection = vk.select_inputs(entropy.two_of_eight(500), 2, 1)
    controls, _, view = threshold_sliders(selection).children
    for mu_min, eta_max in ((0.5, 0.3), (0.5, 1.0)):
        controls.children[0].value, controls.children[1].value = mu_min, eta_max
        figure = json.loads(view.figure)
        rectangle = figure["layout"]["shapes"][0]
        kept = [mu for mu in selection.dependences if mu > mu_min or eta_max > selection.heterogeneity]
        assert (rectangle["x1"], rectangle["y0"]) == (mu_min, eta_max) and figure["data"][0]["x"] == kept
    assert threshold_sliders(selection, interactive=False).layout.shapes[0].x1 == 0.2


def test_the_map_rings_the_selected_lags():
    heatmap, _, rings = vk.figures.dependence_by_lag(vk.select_inputs(entropy.two_of_eight(500), 2, 2)).data
    assert list(zip(rings.y, rings.x, strict=True)) == [(1, 1), (5, 2), (8, 1), (8, 2)]
    assert np.isnan(heatmap.z[8, 0]) and np.nanmax(heatmap.z) == heatmap.z[8, 1]


def test_the_selected_pairs_need_no_pandas():
    script = "import sys, vkbench as vk; vk.select_inputs(vk.Data(*[range(99)] * 2)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "vkbench.entropy" in modules and not {"pandas", "plotly"} & set(modules)


def test_measured_winding_data_depends_on_its_own_past_and_on_its_inputs(measured):
    selection = vk.select_inputs(vk.datasets.load("winding")[0])
    assert ("y", 1) in selection.selected and len(selection.inputs) >= 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_lags": -1}, "input_lags"),
        ({"output_lags": 1.5}, "output_lags"),
        ({"input_lags": 5000}, "number of candidates"),
        ({"input_lags": 90}, "Only 10 samples"),
        ({"input_lags": 140}, "Only 0 samples"),
        ({"method": "papers"}, "'paper'"),
        ({"eta_max": np.nan}, "eta_max"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        vk.select_inputs(entropy.two_of_eight(100), **options)


def test_each_of_several_outputs_has_its_own_inputs():
    rng = np.random.default_rng(0)
    u = rng.normal(size=(600, 3))
    y = np.c_[np.roll(u[:, 0], 1), np.roll(u[:, 2], 2) ** 2] + 0.05 * rng.normal(size=(600, 2))
    data = vk.Data(u, y, output_names=["level", "flow"])
    assert vk.select_inputs(data, 3, 1).selected == [("u1", 1)]
    for output in ("flow", 1):
        selection = vk.select_inputs(data, 3, 1, output=output)
        assert selection.selected == [("u3", 2)] and "for flow in" in repr(selection)
    with pytest.raises(ValueError, match="Unknown output 'flux'"):
        vk.select_inputs(data, output="flux")
    with pytest.raises(ValueError, match="takes one output"):
        vk.entropy.fit_function(data, lambda theta, z: theta[0] * z["u1", 1], [1])


def test_inputs_moved_one_after_another_in_long_data_are_all_found():
    rng, turns = np.random.default_rng(0), np.arange(120_000)[:, None] // 15_000 == np.arange(8)
    u = rng.normal(size=turns.shape) * turns
    y = np.roll(u[:, :7].sum(axis=1), 1) + 0.1 * rng.normal(size=len(u))
    assert vk.select_inputs(vk.Data(u, y), 1, 0).inputs == [f"u{k}" for k in range(1, 8)]
