"""Time the explorer: its Python side, and from slider to paint in JupyterLab.

python benchmarks/widgets.py [--no-browser]

Targets, at size 20 and degree 2: on 500 samples a slider move costs at most 20 ms of Python for every basis, and
the first coarse surfaces take 0.3 s; on 1,000,000 samples the first picture takes 1 s, and slider to
paint 150 ms.
Moves are medians, "busy" while the surfaces fill in. In the browser, "first picture" runs from starting the
cell to the drawn output; "cold" is the first time in a kernel, with the imports, the compiled code and
plotly.js to load. The shipped notebooks, each in a new kernel, have targets of 1.5 s for the explorer's first
picture and 1 s for identify's first model. The browser part needs Chromium and Playwright.
"""

import sys
import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from baselines import simulated
from timing import figure, table

from vkbench.report import find_notebook
from vkbench.searching.poles import BASES
from vkbench.widgets.live_explorer import LiveExplorer
from vkbench.widgets.source import Source

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

SIZE, MOVES = 20, 25
CASES = [(samples, plain) for samples in (500, 1_000_000) for plain in (True, False)]

# Resolves when the output plot has been drawn with other values, and the browser has painted that frame.
_PAINTED = """async (act) => {
    const line = () => document.querySelector(".vk-outputs .trace:last-child path")?.getAttribute("d");
    const frame = () => new Promise(requestAnimationFrame);
    const [before, began] = [line(), performance.now()];
    act();
    while (!line() || line() === before) await frame();
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - began;
}"""
_MOVE = f"(b) => ({_PAINTED})(() => document.querySelector('.vk-sliders .slider').noUiSlider.set(b))"
_RUN = f"() => ({_PAINTED})(() => jupyterapp.commands.execute('notebook:run-cell'))"
# Runs every cell, and times `picture` from the start or from the end of the cell that has the words `after`.
_RUN_ALL = """async ([picture, after]) => {
    const cells = [...jupyterapp.shell.currentWidget.content.model.cells];
    const isPoor = (node) => Number(node.textContent.match(/fit of (.*?)%/)?.[1]) < 50;
    const drawn = () => document.querySelector(`${picture} .trace path`)?.closest(picture);
    let began = performance.now();
    if (after) cells.find((cell) => cell.sharedModel.source.includes(after))
        .stateChanged.connect(() => (began = performance.now()));
    const running = jupyterapp.commands.execute("notebook:run-all-cells");
    while (!drawn() || isPoor(drawn())) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => setTimeout(resolve));
    const milliseconds = performance.now() - began;
    return running.then(() => milliseconds);
}"""


def milliseconds_until(condition, began):
    while not condition():
        if time.perf_counter() - began > 120:
            raise TimeoutError("The explorer drew nothing in two minutes.")
        time.sleep(0.002)
    return 1e3 * (time.perf_counter() - began)


def explorer_on(data, plain, basis="kautz", per_order=False):
    start = {"basis": basis, "per_order": per_order, "size": SIZE, "degree": 2, "b": 0.85, "c": -0.8}
    return LiveExplorer(Source(data), start | {"plain": plain, "delay": 0}, "global", "complex", 0)


def preview_is_marked(samples):
    """Whether the first figures on a long record say that they are a preview, until exact ones replace them."""
    explorer = explorer_on(simulated(samples), False)
    try:
        milliseconds_until(lambda: explorer.readout.value, time.perf_counter())
        marked = "preview" in explorer.readout.value.lower()
        explorer.quick.wait(60)
        explorer.exact.wait(60)
        return marked and "preview" not in explorer.readout.value.lower()
    finally:
        explorer.close()
        explorer.wait()


def python_side(samples, plain, basis="kautz", per_order=False):
    """Milliseconds to the first picture, to the first surfaces, and for a move (elapsed and processor)."""
    data, began = simulated(samples), time.perf_counter()
    explorer = explorer_on(data, plain, basis, per_order)
    picture = milliseconds_until(lambda: explorer.readout.value, began)
    surfaces = milliseconds_until(lambda: len(explorer.surfaces.surfaces) == 2, began)
    explorer.wait(120)
    moves = []
    slider = explorer.poles.controls["pole" if basis == "laguerre" else "b"].slider
    for notch in 80 + np.arange(MOVES) % 11:
        began = np.array([time.perf_counter(), time.process_time()])
        slider.value = int(notch)
        explorer.quick.wait()
        moves.append([time.perf_counter(), time.process_time()] - began)
    explorer.close()
    explorer.wait()
    return picture, surfaces, *(1e3 * np.median(moves, axis=0))


def browser_side(lab, samples, plain):
    """Milliseconds to the first picture (cold, then warm), and from slider to paint (busy, then idle)."""
    data = simulated(samples)
    np.save(lab.folder / "data.npy", [data.u, data.y])
    setup = "import numpy, vkbench as vk; data = vk.Data(*numpy.load('data.npy'), simulated=True)"
    notebook = lab.open([f"explorer = vk.widgets.explore(data, {SIZE}, plain={plain})"])
    page = notebook.page
    notebook.evaluate(f"exec({setup!r}, globals())")
    pictures = []
    for _ in range(2):
        notebook.command("notebook:clear-all-cell-outputs")
        pictures.append(page.evaluate(_RUN))
    paints = []
    for start in (30, 60):
        paints.append(np.median([page.evaluate(_MOVE, start + k) for k in range(MOVES)]))
        notebook.evaluate("explorer.wait(120)")
        page.wait_for_timeout(1000)
    lab.close()
    return *pictures, *paints


def first_pictures(lab):
    """Milliseconds in the shipped notebooks, each in a new kernel."""

    notebook = lab.open(find_notebook("explorer").path)
    in_a_new_window = notebook.page.evaluate(_RUN_ALL, [".vk-outputs", None])
    notebook.command("notebook:clear-all-cell-outputs")
    notebook.restart()
    restarted = notebook.page.evaluate(_RUN_ALL, [".vk-outputs", None])
    lab.close()
    first_model = lab.open(find_notebook("identify").path).page.evaluate(
        _RUN_ALL, [".vk-interim", "choose_data"]
    )
    lab.close()
    return {
        "explorer notebook: from Run All to the first picture, in a new window": in_a_new_window,
        "the same after restarting the kernel": restarted,
        "identify notebook: from the loaded data to a model that fits by 50%": first_model,
    }


def has_browser():
    return bool(find_spec("playwright") and import_module("browsing").CHROMIUM)


def running_lab():
    return import_module("browsing").running_lab()


def rows(measure, cases):
    for samples, plain in cases:
        yield f"{samples:,} samples, {'plain' if plain else 'default'}", *map(figure, measure(samples, plain))


def main(browser, in_browser=CASES):
    python_side(500, False)  # loads the compiled code
    columns = "first picture", "first surfaces", "slider move", "its processor time"
    table(("explorer in Python, ms", *columns), rows(python_side, CASES))
    moves = (
        (
            name + ", per order" * per_order,
            *(figure(ms) for plain in (True, False) for ms in python_side(500, plain, name, per_order)[2:]),
        )
        for name in BASES
        for per_order in (False, True)
    )
    table(
        ("slider move on 500 samples, ms", "plain", "its processor time", "default", "its processor time"),
        moves,
    )
    if browser:
        columns = "cold picture", "first picture", "paint, busy", "paint, idle"
        with running_lab() as lab:
            table(("explorer in JupyterLab, ms", *columns), rows(partial(browser_side, lab), in_browser))
            table(("in a new kernel", "ms"), ((name, figure(ms)) for name, ms in first_pictures(lab).items()))


if __name__ == "__main__":
    main(browser="--no-browser" not in sys.argv)
