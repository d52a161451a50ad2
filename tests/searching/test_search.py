import dataclasses
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench.searching import METHODS, REGIONS, compare, descents
from vkbench.searching.pole_problem import PoleProblem

POLE = 0.85 * np.exp(0.5j)
PAIR = POLE, POLE.conjugate()


def wiener(poles=PAIR, samples=600, noise=0.01, seed=0):
    """A plant that two Kautz functions with these poles describe exactly."""
    rng = np.random.default_rng(seed)
    u = rng.standard_normal(samples)
    x = lfilter([0, 1, 0.4], np.poly(poles).real, u)
    x /= x.std()
    return vk.Data(u, x + 0.3 * x**2 + noise * rng.standard_normal(samples), simulated=True)


DATA = wiener()


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("criterion", ["mse", "validation"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_known_pole(method, criterion, region):
    result = vk.search(DATA, 2, method=method, criterion=criterion, region=region)
    assert abs(result.basis.pole - POLE) < (0.002 if method in ("global", "lm") else 0.06)
    trace = result.trace
    assert np.array_equal(trace.best, np.minimum.accumulate(trace.value))
    assert result.value == pytest.approx(trace.best[-1], rel=1e-5)
    assert (np.diff(trace.time) > 0).all() and trace.evaluations[-1] == len(trace)
    assert region == "stable" or ((trace.b * (1 - trace.c)) ** 2 + 4 * trace.c < 0).all()


@pytest.mark.parametrize("pole", [0.999 * np.exp(1.9j), 0.998 * np.exp(0.004j), -0.9 + 0.05j])
def test_global_search_finds_sharp_slow_and_fast_poles(pole):
    result = vk.search(wiener([pole, pole.conjugate()], 5000), 2, criterion="mse")
    assert abs(result.basis.pole - pole) < 0.02 * (1 - abs(pole))


def test_a_long_record_is_screened_on_a_part_and_judged_on_the_whole():
    pole = 0.99 * np.exp(0.05j)
    data = wiener([pole, pole.conjugate()], 110_000)
    running = vk.Search(data, 2, criterion="mse")
    early = next(running)
    assert early.trace.preview.all()
    assert early.value == pytest.approx(early.model.score(data).mse)
    result = running.finish()
    assert abs(result.basis.pole - pole) < 1e-4
    assert result.trace.preview.mean() > 0.9
    assert result.trace.best[-1] == pytest.approx(result.value, rel=1e-5)


def test_options_reach_the_problem_and_the_model():
    other = np.random.default_rng(1).standard_normal(len(DATA))
    y = np.append([0, 0, 0], DATA.y[:-3]) + lfilter([0, 1], [1, -0.5], other)
    data = vk.Data(np.column_stack([DATA.u, other]), y)
    result = vk.search(data, 2, criterion="mse", delay={"u1": 3}, fixed={"u2": vk.Laguerre(0.5, 1)})
    assert abs(result.basis.pole - POLE) < 0.002
    assert result.model.score(data).mse < 2e-4


def test_the_loss_reaches_the_model():
    y = DATA.y.copy()
    y[7::25] += 3
    data = vk.Data(DATA.u, y)
    result = vk.search(data, 2, method="lm", start=vk.Kautz.from_pole(POLE, 2), loss="entropy")
    expected = vk.fit(data, result.basis, loss="entropy")
    assert np.array_equal(result.model.simulate(data.u), expected.simulate(data.u))


@pytest.mark.parametrize("start", [(-0.6, -0.3), (0.0, -0.1), (0.6, -0.2), (0.9, 0.5)])
@pytest.mark.parametrize("update", ["marquardt", "nielsen"])
def test_descent_slides_along_the_edge_and_through_the_origin(start, update):
    data, p = wiener([0.9, 0.4]), np.linspace(0.3, 0.95, 300)
    along_edge = PoleProblem(data, 2, criterion="mse").values(2 * p / (1 + p * p), -p * p)
    result = vk.search(data, 2, method="lm", start=start, criterion="mse", update=update)
    assert result.value == pytest.approx(along_edge.min(), rel=2e-3)
    assert result.status == "edge" and "stable" in result.status.advice


def test_the_stable_region_reaches_real_poles():
    result = vk.search(wiener([0.9, -0.7]), 2, region="stable")
    assert result.basis.poles == pytest.approx([0.9, -0.7], abs=0.01)
    assert result.status == "converged"


def test_the_thesis_settings_change_damping_tenfold():
    trace = vk.search(DATA, 4, method="lm", start=(0.2, -0.9), criterion="mse", settings="thesis").trace
    assert (trace.b[0], trace.c[0], trace.damping[1]) == pytest.approx((0.2, -0.9, 1e-3))
    assert trace.damping[2:] / trace.damping[1:-1] == pytest.approx(np.where(trace.accepted[1:-1], 0.1, 10))
    assert np.array_equal(trace.accepted[1:], trace.value[1:] < trace.best[:-1])


@pytest.mark.parametrize("name", REGIONS)
def test_coordinates_invert_and_differentiate(name):
    region, rng = REGIONS[name], np.random.default_rng(0)
    for x in rng.uniform(*(0.9 * region.box(1000).T + 0.01), (20, 2)):
        b, c = region.parameters(x)
        assert region.coordinates(b, c) == pytest.approx(x, abs=1e-6)
        chart, at = region.chart, region.chart.coordinates(b, c)
        differences = [chart.parameters(at + step) - chart.parameters(at - step) for step in 1e-6 * np.eye(2)]
        assert chart.jacobian(at) == pytest.approx(np.transpose(differences) / 2e-6, abs=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_a_search_can_be_stepped_and_stopped(method):
    running = vk.Search(DATA, 2, method=method, start=(0.5, -0.5))
    assert (running.result.basis.b, running.result.basis.c) == pytest.approx((0.5, -0.5))
    first = next(running)
    count = len(first.trace)
    for so_far in running:
        assert so_far.status == "running" and so_far.value <= first.value
        running.stop()
    assert running.done and running.result.status == "stopped"
    assert len(first.trace) == count < len(running.result.trace) == len(running.result.trace.to_pandas())
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.basis = None


def test_a_callback_or_an_interrupt_keeps_the_result_so_far():
    def interrupt(result):
        if len(result.trace) == 60:
            raise KeyboardInterrupt

    for callback in (interrupt, lambda result: len(result.trace) == 60):
        result = vk.search(DATA, 2, method="swarm", callback=callback)
        assert (result.status, len(result.trace)) == ("stopped", 60)
        assert result.value == result.trace.value.min()


@pytest.mark.parametrize("method", ["bayes", "swarm", "ants", "evolution"])
def test_the_seed_fixes_the_run_even_across_threads(method):
    def run(seed):
        return vk.search(DATA, 2, method=method, seed=seed, evaluations=23).trace.b

    alone = run(1)
    with ThreadPoolExecutor(2) as threads:
        same, other = threads.map(run, [1, 2])
    assert len(alone) == 23 and np.array_equal(alone, same) and not np.array_equal(alone, other)


@pytest.mark.parametrize("method", METHODS)
def test_an_output_of_zero_gives_a_finite_result(method):
    assert vk.search(vk.Data(DATA.u, 0 * DATA.y), 2, method=method, criterion="mse").value < 1e-20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "bayse"}, "Did you mean 'bayes'"),
        ({"region": "real"}, "Unknown region"),
        ({"critrion": "mse"}, "Did you mean 'criterion'"),
        ({"kernel": "matern"}, "is for 'bayes', not 'global'"),
        ({"method": "bayes", "acquisition": "ucb"}, "Unknown acquisition"),
        ({"method": "bayes", "evaluations": 10**6}, "past the limit"),
        ({"method": "ants", "population": 1}, "at least 5"),
        ({"method": "lm", "update": "nielson"}, "Did you mean 'nielsen'"),
        ({"start": (1.2, -0.5)}, "unstable"),
        ({"start": 0.5}, "pair"),
        ({"seed": -1}, "seed"),
        ({"callback": 3}, "callback"),
    ],
)
def test_bad_options_are_refused_before_the_first_step(options, cause):
    with pytest.raises(ValueError, match=cause):
        vk.Search(DATA, 2, **options)


def test_importing_the_search_leaves_the_heavy_libraries_out():
    code = "import sys, vkbench.searching; print(*{'skopt', 'pandas', 'plotly'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


def test_a_comparison_ranks_by_success_and_draws_the_medians():
    contenders = {"guess": {"method": "swarm", "evaluations": 3}, "<b>grid": {"method": "global"}}
    race = compare(DATA, 2, contenders=contenders, runs=3, criterion="mse")
    assert list(race.to_pandas()["success (%)"].items()) == [("<b>grid", 100), ("guess", 0)]
    assert "The quickest of those: <b>grid" in race.verdict()
    guess, _, grid, _ = vk.figures.search_race(race).data
    assert guess.y[-1] == np.median([run.trace.value.min() for run in race.runs["guess"]])
    assert grid.name == "&lt;b&gt;grid"


def test_the_start_map_shows_every_start_and_the_true_minimum():
    results = descents(DATA, 2, across=6, criterion="mse")
    *starts, minima = vk.figures.start_map(results).data
    assert sum(len(group.x) for group in starts) == len(results) > 10
    assert abs(vk.Kautz(minima.x[0], minima.y[0], 2).pole - POLE) < 0.002


def test_the_surrogate_is_lowest_near_the_true_pole():
    heatmap = vk.figures.surrogate(vk.search(DATA, 2, method="bayes")).data[0]
    row, column = np.unravel_index(np.nanargmin(heatmap.z), np.shape(heatmap.z))
    assert abs(vk.Kautz(heatmap.x[column], heatmap.y[row], 2).pole - POLE) < 0.05
