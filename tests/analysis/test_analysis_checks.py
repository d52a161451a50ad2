import importlib.util
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from analysis_cases import observed
from example_models import STRUCTURES, example, inputs, renamed
from scipy import signal

import vkbench as vk
from vkbench import analysis

BASIS = vk.Laguerre(0.6, 2)
HOSTILE = "</script><b>x"


def failed(result):
    return {test.kind for test in result.tests if not test.passed}


@pytest.mark.parametrize("noise", ["white", "coloured", "heavy tails", "gaps"])
def test_a_right_model_rarely_fails(noise):
    model, alarms = example("volterra"), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        u = inputs(model, 100, seed).repeat(4)
        e = rng.standard_t(3, 400) if noise == "heavy tails" else rng.standard_normal(400)
        e = signal.lfilter([1, 0.5], [1, -0.9], e) if noise == "coloured" else e
        e[rng.random(400) < 0.15 * (noise == "gaps")] = np.nan
        result = analysis.residual_tests(
            model, vk.Data(u, model.stream().advance(u.reshape(-1, 1)) + e), held_out=False, warmup=0
        )
        alarms += bool(failed(result) - ({"autocorrelation"} if noise == "coloured" else set()))
    assert alarms <= 8


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (lambda u, e: signal.lfilter([1], [1, -0.7], e), "autocorrelation", "Either the noise is coloured"),
        (lambda u, e: e + 0.4 * np.roll(u, 9), "input", "still follows u"),
        (lambda u, e: e + 0.3 * np.roll(u, 2) ** 2, "squared input", "higher degree"),
        (lambda u, e: e + 0.2 * BASIS.filter(u).sum(axis=1) ** 2, "squared output", "after the dynamics"),
        (lambda u, e: e * (0.3 + np.abs(np.roll(u, 1))), "size", "size changes with u"),
        (lambda u, e: e + 0.5 * np.roll(e * u, 1), "product", "cross terms"),
    ],
)
def test_each_fault_fails_its_own_test(fault, kind, words):
    u, e = np.random.default_rng(0).standard_normal((2, 1500))
    model = vk.fit(vk.Data(u, BASIS.filter(u).sum(axis=1)), BASIS, 1)
    result = analysis.residual_tests(model, vk.Data(u, model.simulate(u) + 0.1 * fault(u, e)), held_out=True)
    assert kind in failed(result) and not result.passed
    assert words in repr(result) and "held out" in repr(result)


def test_nothing_to_test_is_said():
    model = example("volterra")
    exact = vk.Data(u := inputs(model), model.simulate(u))
    with pytest.raises(analysis.NotApplicable, match="rounding"):
        analysis.residual_tests(model, exact, warmup=0)
    with pytest.raises(analysis.NotApplicable, match="30 samples"):
        analysis.residual_tests(model, exact[:20])


@pytest.mark.parametrize("noise", vk.plants.NOISES)
def test_the_bands_cover_the_truth(noise):
    spec = importlib.util.spec_from_file_location(
        "bands", Path(__file__).parents[2] / "benchmarks/band_coverage.py"
    )
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    trials = [benchmark.trial(kind, noise, seed) for kind in benchmark.FITS for seed in range(25)]
    assert 0.90 <= np.mean([trial.simulation for trial in trials]) <= 0.98
    assert 0.90 <= np.mean([trial.h1 for trial in trials]) <= 0.98


def test_the_band_of_a_static_line_is_the_textbook_one():
    u, e = np.random.default_rng(3).standard_normal((2, 2000))
    data = vk.Data(40 * u + 7, 300 * u + 20 * e)
    model = vk.fit(data, None, 1, feedthrough=True)
    bands, new = analysis.uncertainty(model, data, 0.9), np.array([-50.0, 7, 90])
    design, at = np.c_[np.ones(2000), data.u], np.c_[np.ones(3), new]
    covariance = np.var(data.y - model.simulate(data.u)) * np.linalg.inv(design.T @ design)
    expected = 1.645 * np.sqrt(np.diag(at @ covariance @ at.T))
    np.testing.assert_allclose(bands.simulation(new).half_width, expected, rtol=0.03)
    assert bands.h1().deviation[0] == pytest.approx(np.sqrt(covariance[1, 1]), rel=0.01)


def test_wrong_poles_widen_the_band_and_say_so():
    plant = vk.plants.random_plant("linear", 0, samples=1000, order=1, delay=0, noise="white")
    model = vk.fit(plant.train, vk.Laguerre(plant.poles[0].real - 0.1, 2), 1)
    bands, truth = analysis.uncertainty(model, plant.train), plant.response(plant.test.u)
    widened = bands.simulation(plant.test.u)
    narrow = analysis.uncertainty(model, plant.train, known_poles=True).simulation(plant.test.u)
    assert "Other poles would fit clearly better" in repr(widened)
    error = np.abs(widened.value - truth)
    assert (error < widened.half_width).mean() > 0.9 > 0.6 > (error < narrow.half_width).mean()


def test_a_long_record_narrows_the_band_though_only_a_part_is_read(monkeypatch):
    model = example("wiener")
    data = observed(model, 8000)
    whole = analysis.uncertainty(model, data).h1(about=0).deviation
    monkeypatch.setattr(analysis.bands, "_MOST_ENTRIES", 1e5)
    assert analysis.uncertainty(model, data).h1(about=0).deviation.sum() == pytest.approx(
        whole.sum(), rel=0.15
    )


def experiment(u, pole=0.6):
    noise = 0.01 * np.random.default_rng(0).standard_normal(len(u))
    y = signal.lfilter(*signal.zpk2tf([], [pole, pole], 1), u)
    return vk.Data(u, y / y.std() + noise)


def test_the_experiment_check_finds_each_fault_and_no_other():
    rng, t = np.random.default_rng(1), np.arange(6000)
    white = rng.standard_normal(6000)

    def topics(data, model=None, **options):
        return {check.topic for check in analysis.check_experiment(data, model, **options).warnings}

    assert topics(experiment(white), degree=7) == set()
    assert topics(experiment(np.sign(white) + 0.01 * rng.standard_normal(6000))) == {"levels"}
    assert topics(experiment(np.sign(white)), degree=1) == set()
    assert topics(experiment(rng.integers(0, 4, 6000)), degree=3) == set()
    assert topics(experiment(rng.integers(0, 4, 6000)), degree=4) == {"levels"}
    assert topics(experiment(np.sin(0.21 * t) + np.sin(0.9 * t))) == {"band"}
    assert topics(experiment(signal.lfilter(*signal.butter(4, [0.2, 0.25], "band"), white))) == {"band"}
    assert topics(fast := experiment(white[:120].repeat(50), 0.98)) == {"sampling"}
    advised = re.search(r"data\.decimate\((\d+)\)", analysis.check_experiment(fast).warnings[0].verdict)
    assert topics(fast.decimate(int(advised[1]))) == set()
    assert topics(vk.Data(np.c_[white, white + 0.01 * white[::-1]], white)) == {"inputs"}
    slow = experiment(signal.lfilter(*signal.butter(8, 0.06), white))
    assert topics(slow) == set()
    assert topics(slow, vk.fit(experiment(white), BASIS, 1, feedthrough=True)) == {"band"}


@pytest.mark.parametrize("name", ["linear", "static", "volterra", "two inputs", "spline", "everything"])
def test_the_overview_draws_what_applies_and_keeps_names_as_text(name):
    model = example(name)
    names = tuple(f"{HOSTILE}{k}" for k in range(len(model.input_names)))
    model = replace(renamed(model, HOSTILE), input_names=names)
    found = analysis.overview(model, observed(model), observed(model, seed=1))
    assert {"experiment", "residuals", "simulation band"} <= set(found.results)
    assert any("no finite Volterra kernels" in why for why in found.skipped.values()) == (
        model.system.n_knots > 0
    )
    assert all("<b>x" not in result._repr_html_() for result in found.results.values())
    pictures = [getattr(vk.figures, picture)(model) for picture in vk.figures.structure.__all__]
    for figure in [*found.plot().values(), *pictures]:
        drawn = json.loads(figure.to_json())
        assert "<b>x" not in str(drawn) and drawn["layout"]["title"]["text"]
        for axis in (axis for axis in figure.select_xaxes() if axis.visible is not False):
            assert axis.title.text or not any(
                trace.xaxis == axis.plotly_name.replace("axis", "") for trace in figure.data
            )


@pytest.mark.parametrize("name", STRUCTURES)
def test_the_overview_copes_with_short_and_broken_records(name):
    model = example(name)
    data = observed(model, 120)
    y = np.where(np.arange(120) % 7, data.y, np.nan)
    broken = data.with_records([(data.u[:2], y[:2]), (data.u[2:90], y[2:90]), (data.u[90:], np.nan * y[90:])])
    for train, test in (broken, data[:3]), (data[:8], broken):
        found = analysis.overview(model, train, test)
        assert any(key.startswith("step responses") for key in found.results)
        assert "nan" not in repr(found).split()


def test_analysis_leaves_plotly_until_a_figure_is_wanted():
    code = "import sys, vkbench.analysis; assert not {'plotly', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_band_after_a_warmup_covers_the_error_of_the_start():
    inside = []
    for seed in range(30):
        plant = vk.plants.random_plant(
            "linear", seed, samples=1000, test_samples=100, order=2, dynamics="slow", delay=0, noise="white"
        )
        model = vk.fit(plant.train, vk.GOBF(plant.poles), degree=1)
        band = analysis.uncertainty(model, plant.train).simulation(plant.test, warmup=5)
        inside.append(((band.lower <= plant.clean) & (plant.clean <= band.upper))[5:25])
    assert 0.88 < np.mean(inside) < 0.995


def test_the_band_after_a_warmup_lies_about_the_run_at_the_drifted_level():
    drive = vk.plants.drive(1000)
    train, test = vk.Data(drive.u, drive.y + np.linspace(0, 2, 1000), simulated=True).split()
    model = vk.fit(train, vk.Kautz(0.92, -0.69, 4))
    assert model.leader.prior.noise.drift > 0
    band = analysis.uncertainty(model, train).simulation(test, warmup=20)
    np.testing.assert_allclose(band.value, model.simulate_records(test, warmup=20)[0])


def test_a_band_starts_from_the_model_s_own_rest_level():
    rng = np.random.default_rng(2)
    v = rng.uniform(-1, 1, 800)
    y = signal.lfilter([0, 0.2], [1, -0.8], v - 0.4 * v**2) + 0.01 * rng.standard_normal(800)
    widths = []
    for offset in (0.0, 30.0):  # the same plant, whose input's range holds zero or lies far from it
        data = vk.Data(v - v.mean() + offset, y)
        model = vk.fit(data, None, 2, feedthrough=True, output_basis=vk.Laguerre(0.8, 1))
        widths.append(analysis.uncertainty(model, data).simulation(data.u[:50]).half_width)
    np.testing.assert_allclose(widths[1], widths[0], rtol=0.02)
