import signal

import numpy as np
import pandas as pd
import pytest
from cells import run_cells
from scipy.signal import lfilter

import vkbench as vk


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs the notebook on tables, and returns its variables and what it recorded."""
    recorded = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vk.report, "record", recorded.update)
    monkeypatch.setattr("IPython.display.display", lambda *_: None)

    def on(*tables, **parameters):
        paths = [str(tmp_path / f"run{k}.csv") for k in range(len(tables))]
        for table, path in zip(tables, paths, strict=True):
            table.to_csv(path, index=False)
        columns = {"inputs": list(tables[0])[:-1], "output": "y"}
        scope = run_cells("identify", data=paths, **columns | parameters)
        assert scope["shown"][-1].plot()
        return scope, recorded

    return on


def two_inputs(samples, seed):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.standard_normal((3, samples))
    y = lfilter([0, 1], [1, -0.7], a) + lfilter([0, 0.5], [1, -0.3], b) + 0.1 * noise
    return pd.DataFrame({"a": a, "b": b, "y": np.where(rng.random(samples) < 0.2, np.nan, y)})


def test_several_inputs_and_records_with_missing_outputs(run, tmp_path):
    tables = [two_inputs(500, 0), two_inputs(300, 1)]
    _, recorded = run(*tables, structure="linear", model_file=str(tmp_path / "model.json"))
    model = vk.load_model(tmp_path / "model.json")
    tests, first = [table[len(table) * 4 // 5 :] for table in tables], model.warmup
    errors = [(test.y - model.simulate(test, test.y[:first]))[first:] for test in tests]
    assert recorded["structure"] == "linear"
    assert recorded["test_rmse"] == pytest.approx(np.sqrt((pd.concat(errors) ** 2).mean()), rel=1e-3)
    assert [recorded["training_rmse"], recorded["test_rmse"]] == pytest.approx([0.1, 0.1], rel=0.25)


def test_the_held_out_part_chooses_nothing(run):
    table = two_inputs(200, 2)[["a", "y"]]
    changed = table.assign(y=np.where(table.index < 160, table.y, -table.y))
    one, other = (run(each, structure="linear")[0]["model"] for each in (table, changed))
    assert np.array_equal(one.simulate(table.a), other.simulate(table.a))


@pytest.mark.parametrize("samples", [39, 300])
def test_pure_noise_runs_to_the_end_and_claims_no_fit(run, samples):
    noise = pd.DataFrame(np.random.default_rng(0).standard_normal((samples, 2)), columns=["u", "y"])
    assert run(noise, degree=1)[1]["test_fit_percent"] < 5


def test_several_outputs_each_get_a_verdict_and_the_model_is_saved_unasked(run):
    table = two_inputs(300, 3).assign(z=lambda table: 5 * table.a.shift(1, fill_value=0))
    scope, recorded = run(table, inputs=["a", "b"], output=["y", "z"], structure="linear")
    assert vk.load_model("models/run0.json").output_names == ("y", "z")
    assert [words in repr(scope["verdict"]) for words in ("model of y", "model of z", "models")] == [True] * 3
    assert recorded["test_rmse z"] < 0.01 < recorded["test_rmse y"]


def test_a_constant_output_is_called_so_and_nothing_held_out_is_called_untested(run):
    table = two_inputs(200, 4)
    with pytest.raises(ValueError, match="'y' is constant"):
        run(table.assign(y=3.0), degree=1)
    scope, _ = run(table, structure="linear", read_options={"holdout": 0})
    assert repr(scope["verdict"]).startswith("An untested model")


def loop_table(**options):
    loop = vk.plants.closed_loop(1, samples=1000, **options)
    return pd.DataFrame({"u": loop.data.u, "r": loop.reference, "y": loop.data.y})


def test_a_right_model_s_poor_free_run_in_closed_loop_is_no_fault(run):
    scope, recorded = run(loop_table(reference=1), reference="r", structure="linear")
    words, overview = repr(scope["verdict"]), scope["shown"][-1]
    loop = vk.plants.closed_loop(1, samples=1000, reference=1)
    disturbance = (loop.data.y - lfilter(loop.numerator, loop.denominator, loop.data.u))[800:]
    lagged = np.lib.stride_tricks.sliding_window_view(disturbance, 4)
    unforeseeable = np.sqrt(np.linalg.lstsq(lagged[:, :-1], lagged[:, -1])[1][0] / len(lagged))
    assert recorded["one_step_test_rmse"] == pytest.approx(unforeseeable, rel=0.1)
    assert recorded["test_fit_percent"] < 50
    assert words.startswith("A plausible model") and "One-step RMSE" in words and "Next: Use it" in words
    assert overview["residuals"].passed and overview["experiment"].passed
    assert "closed loop" in overview.skipped["uncertainty bands"] and scope["compared"].kind == "one-step"


def test_no_error_of_an_unstable_model_is_called_free_run(run):
    scope, recorded = run(loop_table(plant="unstable").drop(columns="r"))
    model, train, test, overview = scope["model"], scope["train"], scope["test"], scope["shown"][-1]
    figures = [vk.figures.comparison(model, train, test), scope["compared"].plot(), *overview.plot().values()]
    texts = [repr(scope["verdict"]), repr(overview), *(figure.to_json() for figure in figures)]
    assert model.is_unstable and recorded["error_kind"] == "one-step" and overview["residuals"].passed
    assert not [text for text in texts if "free-run" in text.lower()]
    with pytest.raises(ValueError, match="set point"):
        vk.signals.suggest(model, train)


def test_a_refusal_is_shown_without_a_traceback(run):
    with pytest.raises(ValueError) as refusal:
        run(loop_table(reference=0).drop(columns="r"))
    shown = " ".join(refusal.value._render_traceback_())
    assert shown == str(refusal.value) and "cannot tell the plant from its controller" in shown


def test_no_second_search_follows_an_interrupt(run, monkeypatch):
    monkeypatch.setattr(
        vk.widgets, "best_so_far", lambda *_, **__: lambda _: signal.raise_signal(signal.SIGINT)
    )
    scope, _ = run(two_inputs(300, 5))
    assert scope["linear"] is None and "cut short" in repr(scope["verdict"])
