import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.identification.fitter import Fitter

RESONANT = [0, 0.3, 0.1], [1, -1.5, 0.75]


def noisy(y, seed=1, level=0.02):
    return y + level * y.std() * np.random.default_rng(seed).standard_normal(len(y))


def white(samples, seed=0, *columns):
    return np.random.default_rng(seed).standard_normal((samples, *columns))


def wiener(u):
    x = lfilter(*RESONANT, u)
    return x + 0.3 * x**2


def relative_error(model, u, y, warmup=0):
    return model.score(vk.Data(u, y), warmup).rmse / y.std()


@pytest.fixture(scope="module")
def data():
    u = white(400)
    return vk.Data(u, noisy(wiener(u)), dt=0.1, simulated=True)


@pytest.fixture(scope="module")
def model(data):
    return vk.identify(data)


def test_a_wiener_plant_gets_a_wiener_model_with_its_poles(model):
    assert model.structure == "Wiener"
    assert np.sort_complex(model.basis.poles) == pytest.approx(
        np.sort_complex(np.roots(RESONANT[1])), abs=0.01
    )
    u = 0.8 * white(500, 5)
    assert relative_error(model, u, wiener(u)) < 0.01


def test_the_summary_has_poles_errors_and_candidates(model):
    s = np.log(np.roots(RESONANT[1])[0]) / 0.1
    summary = model.summary()
    (pole,) = summary["channels"][0]["poles"]
    assert (pole["frequency"], pole["damping"]) == pytest.approx((abs(s), -s.real / abs(s)), rel=0.02)
    assert summary["held_out_rmse"] < 0.1 * summary["linear_held_out_rmse"] < summary["mean_held_out_rmse"]
    assert [tried["structure"] for tried in summary["candidates"] if tried["chosen"]] == ["Wiener"]
    for shown in str(model), model._repr_html_():
        assert all(words in shown for words in ("rad/s", "best linear model", "Candidates", "simulated"))


def test_units_and_offsets_change_nothing_else(data, model):
    moved = vk.identify(vk.Data(1e6 * data.u, data.y + 1000))
    u = 0.8 * white(200, 5)
    assert moved.simulate(1e6 * u) - 1000 == pytest.approx(model.simulate(u), abs=1e-9)


def test_a_process_pool_gives_the_same_model(data, model):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        again = vk.identify(data, executor=pool)
    assert again.simulate(data.u) == pytest.approx(model.simulate(data.u), abs=1e-6)


@pytest.mark.parametrize("delay", [0, 17])
def test_a_linear_plant_gets_a_linear_model_with_its_delay(delay):
    u = white(600)
    y = lfilter([0] * delay + RESONANT[0], RESONANT[1], u)
    model = vk.identify(vk.Data(u, noisy(y, level=0.1)))
    assert (model.structure, model.degree, model.system.channels[0].delay) == ("linear", 1, delay)


def test_feedthrough_is_found():
    u = white(400)
    model = vk.identify(vk.Data(u, noisy(lfilter([1, 0.5], [1, -0.8], u))), degree=1)
    assert model.simulate([1.0, 0, 0]) == pytest.approx([1, 1.3, 1.04], abs=0.02)


@pytest.mark.parametrize(
    ("kind", "structure"),
    [("hammerstein", "Hammerstein"), ("wiener-hammerstein", "Wiener-Hammerstein"), ("duffing", "NARX")],
)
def test_the_structure_is_recovered(kind, structure):
    plant = vk.plants.random_plant(
        kind, 1, samples=800, dynamics="ordinary", excitation="multisine", noise="white", snr=30
    )
    model = vk.identify(plant.train)
    assert model.structure == structure
    assert model.score(plant.test, plant.warmup).rmse < 2 * np.std(plant.test.y - plant.clean)
    assert np.isfinite(model.stream().advance(np.tile([[1e300], [-1e300], [0.0]], (50, 1)))).all()


def test_pure_noise_is_said_to_be_no_better_than_the_mean():
    model = vk.identify(vk.Data(white(300), 5 + white(300, 1)))
    assert "No candidate beats the mean" in str(model)
    assert model.simulate(0.5 * white(20, 2)) == pytest.approx(5, abs=0.2)


def test_a_static_curve_needs_no_dynamics():
    u = np.random.default_rng(0).uniform(-1, 2, 300)
    model = vk.identify(vk.Data(u, noisy(u**2)))
    assert model.structure == "static"
    assert model.simulate([0.0, 1.5, -0.5]) == pytest.approx([0, 2.25, 0.25], abs=0.02)


def test_one_step_is_enough_for_a_first_order_plant():
    u = np.r_[np.zeros(50), np.ones(250)]
    y = lfilter([0, 0.1], [1, -0.9], u)
    assert (
        relative_error(vk.identify(vk.Data(u, noisy(y))), 1 - u, lfilter([0, 0.1], [1, -0.9], 1 - u)) < 0.05
    )


def test_an_integrator_goes_on_integrating():
    u = white(900) + 0.3
    y = np.cumsum(u) + 0.3 * white(900, 1)
    model = vk.identify(vk.Data(u[:600], y[:600]))
    assert relative_error(model, u[600:], y[600:], 20) < 0.1


def test_no_pole_imitates_a_constant():
    train, test = vk.datasets.load("simulated-drive")
    model = vk.identify(train)
    assert model.score(train).fit > 85
    assert model.score(test, after=train).fit > 85


def test_a_level_that_differs_between_records_is_read_from_the_first_outputs():
    def record(seed, level):
        u = white(200, seed)
        return u, noisy(lfilter(*RESONANT, u), seed + 10) + level

    records = vk.Data.from_records([record(0, -0.2), record(1, 0.25), record(2, 0.0)])
    model = vk.identify(records, degree=1, size=2)
    assert model.score(vk.Data(*record(3, 0.3)), warmup=20).rmse < 0.05


def test_records_that_start_anywhere_and_in_any_order():
    records = []
    for seed, samples in enumerate((260, 150, 190)):
        u = white(samples + 50, seed)
        y = noisy(wiener(u), seed + 10)
        y[100:110] = np.nan
        records.append((u[50:], y[50:]))
    one, other = (vk.identify(vk.Data.from_records(r), structure="wiener") for r in (records, records[::-1]))
    u = 0.8 * white(300, 7)
    assert one.simulate(u) == pytest.approx(other.simulate(u), abs=1e-9)
    assert relative_error(one, u, wiener(u)) < 0.01


def test_a_long_record_is_screened_on_a_part_and_confirmed_on_more(capsys):
    u = white(30_000)
    model = vk.identify(vk.Data(u, noisy(wiener(u), level=0.3)), structure="wiener", progress=True)
    assert "confirming on more data" in capsys.readouterr().err
    # Eight parameters leave 0.3 √(8 / samples) of the noise: 0.012 on the screened part, and 0.005 on all.
    fresh = white(2000, 5)
    assert relative_error(model, fresh, wiener(fresh)) < 0.007


def test_inputs_that_do_not_matter_are_dropped_and_named():
    def plant(u):
        return lfilter([0, 0.4], [1, -0.6], u[:, 1]) + lfilter([0, 0, 0.3], [1, -0.5], u[:, 3] ** 2)

    u = white(700, 0, 5)
    model = vk.identify(vk.Data(u, noisy(plant(u), level=0.05)))
    assert model.used_inputs == ("u2", "u4")
    assert "u1, u3, u5" in str(model)
    fresh = 0.8 * white(300, 1, 5)
    assert relative_error(model, fresh, plant(fresh), 10) < 0.05


@pytest.mark.parametrize("loss", ["entropy", "squares"])
def test_gross_outliers_are_ignored(data, loss):
    rng = np.random.default_rng(3)
    spoilt = vk.Data(data.u, data.y + (rng.random(400) < 0.1) * rng.normal(0, 10, 400))
    u = 0.8 * white(500, 5)
    assert relative_error(vk.identify(spoilt, loss=loss), u, wiener(u)) < 0.02


@pytest.mark.parametrize(
    "choices",
    [
        {"basis": "laguerre", "size": 5, "degree": 2},
        {"basis": "kautz", "size": 3, "delay": 2, "feedthrough": True},
        {"basis": "gobf", "size": 3, "degree": 1},
        {"basis": vk.Kautz(0.8, -0.7, 4), "degree": 3},
        {"structure": "narx", "degree": 2, "delay": 0, "feedthrough": False},
        {"structure": "hammerstein", "delay": 1, "feedthrough": True},
        {"structure": "wiener-hammerstein", "degree": 2},
        {"structure": "parallel wiener"},
        {"structure": "volterra", "size": 12, "degree": 2},
    ],
    ids=str,
)
def test_what_the_caller_fixes_stays_fixed(data, choices):
    model = vk.identify(data[:250], **choices)
    channel, kinds = model.system.channels[0], {"laguerre": vk.Laguerre, "kautz": vk.Kautz, "gobf": vk.GOBF}
    found = {
        "structure": model.structure.lower(),
        "basis": next((name for name, kind in kinds.items() if type(model.basis) is kind), None),
        "size": model.basis and model.basis.size,
        "degree": model.degree,
        "delay": channel.delay,
        "feedthrough": channel.feedthrough,
    }
    if isinstance(choices.get("basis"), vk.Kautz):
        found["basis"] = model.basis
    assert {name: found[name] for name in choices} == choices


def test_fixing_one_input_s_basis_leaves_the_other_s_poles_free():
    def plant(u):
        return lfilter([0, 0.3], [1, -0.7], u[:, 0]) + lfilter([0, 0.2, 0.1], [1, -1.2, 0.8], u[:, 1])

    u, basis = white(800, 0, 2), vk.Laguerre(0.7, 1)
    model = vk.identify(
        vk.Data(u, noisy(plant(u), level=0.01)), degree=1, size={"u2": 2}, basis={"u1": basis}
    )
    first, second = (channel.basis for channel in model.system.channels)
    assert first == basis
    assert np.sort_complex(second.poles) == pytest.approx(np.sort_complex(np.roots([1, -1.2, 0.8])), abs=2e-3)


def test_a_spent_budget_gives_the_best_model_so_far(data):
    model = vk.identify(data, time_budget=1e-9)
    assert "time budget ran out" in str(model)
    assert model.score(data).fit > 10


def test_an_interrupt_gives_the_best_model_so_far(data, monkeypatch):
    assess, sent = Fitter.assess, threading.Lock()

    def interrupting(fitter, estimate, *args, **options):
        if estimate.system.has_loop and sent.acquire(blocking=False):
            raise KeyboardInterrupt
        return assess(fitter, estimate, *args, **options)

    monkeypatch.setattr(Fitter, "assess", interrupting)
    model = vk.identify(data)
    assert "Interrupted" in str(model)
    assert model.score(data).fit > 20


def test_a_callback_sees_usable_models_and_changes_nothing(data, model):
    seen = []
    watched = vk.identify(data, callback=seen.append)
    np.testing.assert_array_equal(watched.simulate(data.u), model.simulate(data.u))
    assert seen[0].structure == "linear" and all(own.score(data).fit > 20 for own in seen)


def test_progress_is_shown_on_request(data, capsys):
    vk.identify(data, degree=1, progress=True)
    assert "linear models" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"structure": "weiner"}, "Did you mean 'wiener'"),
        ({"basis": "kauts"}, "Did you mean 'kautz'"),
        ({"degre": 2}, "Did you mean 'degree'"),
        ({"structure": "linear", "degree": 3}, "degree 3"),
        ({"structure": "volterra", "size": 50, "degree": 6}, "terms"),
        ({"delay": 390}, "delay"),
        ({"time_budget": -1}, "time_budget"),
        ({"structure": 3}, "Unknown structure 3"),
        ({"structure": []}, "empty list"),
        ({"callback": 4}, "callback must be"),
        ({"executor": 4}, "executor must be"),
        ({"structure": "parallel wiener", "size": 2}, "three or more basis functions"),
    ],
)
def test_bad_choices_are_named(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.identify(data, **options)


def test_too_few_samples_are_refused(data):
    with pytest.raises(ValueError, match="Too few samples"):
        vk.identify(data[:20])


@pytest.mark.parametrize(("name", "most"), [("dryer", 0.095), ("cascaded-tanks", 0.40)])
def test_measured_plants(measured, name, most):
    train, test = vk.datasets.load(name)
    assert vk.identify(train).score(test, vk.datasets.describe(name).window).rmse <= most


def test_the_drive_beats_its_published_record(measured):
    train, test = vk.datasets.load("ced")
    low, high = vk.identify(train).score(test, after=train).records
    assert low.rmse < 0.062
    assert high.rmse < 0.047
