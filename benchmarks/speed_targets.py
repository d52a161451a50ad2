"""Each speed target, with what it is measured against."""

import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import searches
import widgets
from baselines import POLES, at_best_threads, drive, floor, plain_script, simulated, sysidentpy, term_count
from speed_cases import Shape, measured
from speed_features import models
from speed_grid import USUAL, mutual_information
from threadpoolctl import threadpool_limits
from timing import Failed, duration, fastest, figure, python, table

import vkbench as vk
from vkbench.compiled import cores

_SAMPLED_CELLS = 32
_FIRST_FIT = "import vkbench as vk; vk.fit(vk.datasets.load('simulated-drive')[0], vk.Kautz(0.9, -0.6, 6))"
_FIRST_IDENTIFY = "import vkbench as vk; vk.identify(vk.datasets.load('simulated-drive')[0])"
_UNHURRIED = 60  # a budget that cuts no search short


def row(work, ours, beside, ratio, target, met):
    return work, ours, beside, ratio, target, "met" if met else "**missed**"


def faster(work, ours, peer, theirs, times):
    ratio = theirs / ours
    beside = f"{peer}: {duration(theirs)}"
    return row(work, duration(ours), beside, f"{figure(ratio)} × as fast", f"{times} ×", ratio >= times)


def no_slower(work, ours, peer, theirs, times):
    ratio = ours / theirs
    beside = f"{peer}: {duration(theirs)}"
    return row(
        work, duration(ours), beside, f"{figure(ratio)} × as long", f"at most {times} ×", ratio <= times
    )


def within(work, ours, limit):
    return row(work, duration(ours), "", "", duration(limit), ours <= limit)


def surfaces():
    data = drive()
    largest = vk.surface(data, 20, criterion="mse")
    cells = np.array([(b, c) for c in largest.c for b in largest.b])
    sample = np.random.default_rng(0).choice(cells, _SAMPLED_CELLS, replace=False)

    def plain_surface(size, points=sample):
        return [plain_script(data, b, c, size) for b, c in points]

    def all_sizes():
        surface = vk.surface(data, 20, criterion="mse")
        return [surface.at(size).values for size in plain]

    plain, ours = {}, {}
    for size in range(2, 21, 2):
        plain[size] = at_best_threads(partial(plain_surface, size), 0.1) * len(cells) / len(sample)
        if size >= 6:
            ours[size] = fastest(partial(vk.surface, data, size, criterion="mse"))
            yield faster(f"`mse` surface, size {size}", ours[size], "plain script", plain[size], 24)

    with threadpool_limits(1, "blas"):
        errors, conditions = np.transpose(plain_surface(20, cells))
    gaps = np.abs(largest.values.ravel() / errors - 1)[conditions < 1e5]
    work = f"its values on the {len(gaps)} cells with a condition number below 1e5"
    yield row(work, f"off by {gaps.max():.1e} at most", "plain script", "", "1e-3", gaps.max() <= 1e-3)
    yield faster(
        "`mse` surfaces, all even sizes to 20", fastest(all_sizes), "plain script", sum(plain.values()), 40
    )

    vk.surface(data, 2)
    for size in (6, 10, 14, 20):
        validation = fastest(partial(vk.surface, data, size))
        yield no_slower(f"`validation` surface, size {size}", validation, "`mse` surface", ours[size], 2.5)


def short_fit():
    data = simulated(500)
    fit, plain = partial(vk.fit, data, vk.Kautz(*POLES, 10)), partial(plain_script, data, *POLES, 10)
    fit()
    yield no_slower(
        "default `fit`, 500 samples, size 10", fastest(fit), "plain script", at_best_threads(plain), 1.5
    )


def selection():
    vk.select_inputs(simulated(300))
    for samples in (500, 20_000):
        ours = fastest(partial(vk.select_inputs, simulated(samples)))
        theirs = mutual_information(USUAL._replace(samples=samples))[0]
        yield faster(
            f"`select_inputs`, {samples:,} samples", ours, "scikit-learn's mutual information", theirs, 1
        )


def prediction():
    for name, found in models().items():
        model, data = found.model, found.long_data()
        calls = {
            "`simulate`": lambda own, model=model: model.simulate(own.u),
            "`predict`": model.predict,
            "`predict`, 10 steps": partial(model.predict, steps=10),
            "`expected_error`": lambda own, model=model: model.expected_error(own.u),
        }
        for call in calls.values():
            call(data[:1000])  # loads the compiled code, and fits the predictor
        times = {work: fastest(partial(call, data), 0.2) for work, call in calls.items()}
        simulate = times.pop("`simulate`")
        for work, ours in times.items():
            yield no_slower(f"{work}, 1,000,000 samples, {name}", ours, "`simulate`", simulate, 5)


def identifying():
    data, found = drive(), []
    vk.identify(data[:200], progress=False)
    began = time.perf_counter()
    vk.identify(data, progress=False, callback=lambda model: found.append((time.perf_counter(), model)))
    first = next(moment for moment, model in found if model.n_terms)  # the output's mean is of no use
    yield within(f"`identify`, {len(data):,} samples: the first model for its callback", first - began, 1)

    for samples in (1000, 10_000):
        work, shape = f"`identify`, {samples:,} samples, on 2 cores", USUAL._replace(samples=samples)
        if not hasattr(os, "sched_setaffinity") or cores() < 2:
            yield work, "needs Linux and 2 cores", "", "", "1.7 ×", "not measured"
            continue
        one, two = (measured("identify", shape, _UNHURRIED, preexec_fn=_on_cores(count)) for count in (1, 2))
        yield faster(work, two.seconds, "1 core", one.seconds, 1.7)

    long = measured("identify", USUAL._replace(samples=1_000_000), _UNHURRIED, outputs=3)
    work = f"`identify`, 1,000,000 samples, three outputs, in {duration(long.seconds)}: whole process"
    yield row(work, f"{long.megabytes:.0f} MB", "", "", "600 MB", long.regressions and long.megabytes < 600)


def _on_cores(count):
    return partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:count])


def long_fits():
    data = simulated(200_000)
    fit = partial(vk.fit, data, vk.Kautz(*POLES, 10), plain=True)
    error, condition = plain_script(data, *POLES, 10)
    np.testing.assert_allclose(fit().score(data).mse, error, rtol=1e-3)
    work, ours = (
        f"plain `fit`, 200,000 samples, size 10, condition number {figure(condition)}",
        fastest(fit, 1),
    )
    yield faster(work, ours, "plain script", at_best_threads(partial(plain_script, data, *POLES, 10), 1), 10)
    yield no_slower("the same", ours, "floor", floor(len(data), term_count(10, 2), 0.5), 1.3)

    for kind in ("default fit", "plain fit"):
        quarter, whole = (measured(kind, Shape(samples, 20, 2, 1), 10) for samples in (250_000, 1_000_000))
        work = f"{kind}, 1,000,000 samples, size 20"
        yield row(
            f"{work}: whole process", f"{whole.megabytes:.0f} MB", "", "", "500 MB", whole.megabytes < 500
        )
        # Linear time is a ratio of 4; a tenth more allows for the clock's scatter.
        yield no_slower(f"{work}: linear time", whole.seconds, "250,000 samples", quarter.seconds, 4.4)


def bayes():
    data = drive()
    searches.searched(data, 4, method="bayes")
    contenders = searches.contenders(data)
    (error, ours), (peer_error, theirs) = (
        searches.medians(contenders[name]) for name in ("vkbench", "gp_minimize, same box")
    )
    yield faster("`bayes`, 40 evaluations, size 20, median of 10 seeds", ours, "`gp_minimize`, EI", theirs, 3)
    beside, ratio = f"`gp_minimize`, EI: {peer_error:.3e}", f"{error / peer_error:.3f}"
    yield row("its median training MSE", f"{error:.3e}", beside, ratio, "no worse", error <= peer_error)


def narx():
    data, lags = simulated(20_000), 2
    model = vk.fit(data[:2000], vk.Laguerre(0, lags), feedback=vk.Laguerre(0, lags))
    u = data.u / 3  # clear of the model's limits against extrapolation, which SysIdentPy lacks
    y, ours = model.simulate(u), fastest(lambda: model.simulate(u))
    variables = [
        signal + lag for signal in (2000, 1000) for lag in range(1, lags + 1)
    ]  # its codes for u and y
    codes = [([variables[v] for v in term] + [0, 0])[:2] for term in model.system.monomials.terms]
    scaled = {"u": model.scaling.inputs(u.reshape(-1, 1)).ravel(), "y": model.scaling.outputs(y)}
    terms = {"lags": lags, "codes": codes, "coefficients": model.system.coefficients}
    work = f"free-run `simulate`, NARX with {model.n_terms} terms, {len(data):,} samples"
    if (peer := sysidentpy("sysidentpy_predict.py", scaled | terms)) is None:
        yield work, duration(ours), "SysIdentPy: not installed", "", "100 ×", "not measured"
        return
    yield faster(work, ours, "SysIdentPy's `predict`", peer["seconds"], 100)
    gap = np.abs(peer["y"] - scaled["y"]).max() / scaled["y"].std()
    yield row(
        "its output, over its spread", f"off by {gap:.1e} at most", "SysIdentPy", "", "1e-9", gap < 1e-9
    )


def explorer():
    widgets.python_side(500, False)
    _, coarse, move, _ = widgets.python_side(500, False)
    yield within("explorer, 500 samples: slider move in Python", move / 1e3, 0.02)
    yield within("explorer, 500 samples: first coarse surfaces", coarse / 1e3, 0.3)
    work, marked = "explorer, 1,000,000 samples", widgets.preview_is_marked(1_000_000)
    yield row(f"{work}: preview marked until exact", "yes" if marked else "no", "", "", "yes", marked)
    if not widgets.has_browser():
        yield f"{work}: first picture and paint", "needs Chromium and Playwright", "", "", "", "not measured"
        return
    with widgets.running_lab() as lab:
        cold, warm, busy, idle = np.divide(widgets.browser_side(lab, 1_000_000, False), 1e3)
        firsts = widgets.first_pictures(lab)
    for (name, milliseconds), target in zip(firsts.items(), (1.5, 1.5, 1), strict=True):
        yield within(name, milliseconds / 1e3, target)
    yield within(f"{work}: first picture in a new kernel, imports included", cold, 1.5)
    yield within(f"{work}: first picture on rerunning the cell", warm, 1)
    yield within(f"{work}: slider to paint while the surfaces fill in", busy, 0.15)
    yield within(f"{work}: slider to paint afterwards", idle, 0.15)


def starting():
    for work, arguments in {
        "`import vkbench`": ("-c", "import vkbench"),
        "`vkbench --help`": ("-m", "vkbench", "--help"),
    }.items():
        yield within(work, min(python(*arguments).seconds for _ in range(3)), 0.7)

    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "cache"

        def first_fit():
            ran = python("-c", _FIRST_FIT, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)})
            return ran.seconds, {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")}

        (cold, written), (warm, afterwards) = first_fit(), first_fit()
        yield within("first `fit` after installing: whole process, compiling included", cold, 10)
        cached = bool(written) and written == afterwards
        yield row("the same in the next process", duration(warm), "", "", "compiles nothing", cached)
        yield _read_only(Path(folder))

        empty = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder) / "another")}
        cold, warm = (python("-c", _FIRST_IDENTIFY, env=empty).seconds for _ in range(2))
        work = f"first `identify` after installing, {duration(cold)} in all: the part spent compiling"
        yield within(work, cold - warm, 6)


def _read_only(folder):
    """Files stand where the cache folders would go, which stops even a user whom permissions do not."""
    copy = shutil.copytree(Path(vk.__file__).parent, folder / "vkbench", ignore=lambda *_: ["__pycache__"])
    (blocked := copy / "__pycache__").touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    work = "the same from a read-only install, with no cache folder"
    try:
        ran = python("-c", f"{_FIRST_FIT}; print(vk.__file__)", cwd=folder, env=os.environ | homes)
    except Failed as error:
        return row(work, error, "", "", "works", False)
    return row(work, duration(ran.seconds), "", "", "works", Path(ran.output.strip()).parent.samefile(copy))


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        surfaces,
        short_fit,
        long_fits,
        selection,
        prediction,
        identifying,
        bayes,
        narx,
        explorer,
        starting,
    )
}


def run(parts, full):
    data = drive()
    print(
        f"\nSurfaces (32 × 32), `bayes` and the first model are on {data.label}, {len(data):,} samples; "
        "the rest is on simulated data. The degree is 2. "
        f"The plain script's surfaces are timed on {_SAMPLED_CELLS} random cells and scaled."
    )
    table(
        ("work", "vkbench", "beside", "ratio", "target", "result"),
        (it for part in parts for it in PARTS[part]()),
    )
