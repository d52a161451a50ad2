"""The explorer notebook as a user meets it. One kernel serves the whole tour."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import vkbench as vk

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "explorer.ipynb"
TRAIN, TEST = vk.datasets.load()
PATIENTLY = {"timeout": 60_000}


class Tour:
    def __init__(self, notebook):
        self.notebook, self.page = notebook, notebook.page
        self.root = self.page.locator(".vk-explorer")

    def settle(self):
        self.page.get_by_text("Click a surface to move").wait_for()
        self.page.locator(".jp-OutputArea:has(.vk-explorer)").evaluate("area => area.scrollIntoView()")
        self.page.wait_for_timeout(300)

    def poles(self):
        return self.notebook.evaluate("[explorer.setting.b, explorer.setting.c]")

    def pixel(self, figure, x, y, panel=0):
        """Where the point (x, y) of a figure's panel is in the window."""
        area = self.root.locator(f".vk-{figure} .nsewdrag").nth(panel).bounding_box()
        (left, right), (bottom, top) = self.ranges(figure)
        return (
            area["x"] + area["width"] * (x - left) / (right - left),
            area["y"] + area["height"] * (top - y) / (top - bottom),
        )

    def ranges(self, figure):
        plot = self.root.locator(f".vk-{figure} .js-plotly-plot")
        return plot.evaluate("plot => [plot.layout.xaxis.range, plot.layout.yaxis.range]")

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=6)

    def eventually(self, condition):
        for _ in range(300):
            if condition():
                return
            self.page.wait_for_timeout(100)
        assert condition()

    def reaches(self, b, c, tolerance):
        self.eventually(lambda: self.poles() == pytest.approx([b, c], abs=tolerance))

    def shows_the_right_numbers(self, train=TRAIN, test=TEST):
        """Compare the page with a fit made here, outside the kernel."""
        self.page.wait_for_timeout(300)
        assert self.notebook.evaluate("explorer.wait()")
        b, c = self.poles()
        model = vk.fit(train, vk.Kautz(b, c, 6))
        errors = {
            "training_mse": model.score(train, 0).mse,
            "held_out_mse": model.score(test, after=train).mse,
        }
        for name, value in errors.items():
            expect(self.root.locator(f"[data-error={name}]")).to_have_text(f"{value:.4g}", **PATIENTLY)
        for name, value in ("b", b), ("c", c):
            expect(self.root.locator(f".vk-{name}-box input")).to_have_value(f"{value:.4f}")
        return model

    def saved_surfaces(self):
        """The shapes in the SVG file that the camera button gives."""
        self.root.locator(".vk-surfaces").hover()
        with self.page.expect_download() as download:
            self.root.locator(".vk-surfaces .modebar-btn").click()
        assert download.value.suggested_filename.endswith(".svg")
        return ElementTree.parse(download.value.path()).findall(".//*[@class='shape-group']")

    def keeps_labels_off_the_colour_bar(self):
        """Hold the moment of refining at which one surface is coarser than the other."""
        assert self.notebook.evaluate("explorer.wait()")
        self.notebook.evaluate(
            "(panel := explorer.surfaces)._replace(panel.surfaces | {'validation': list("
            "__import__('vkbench.widgets.surface_panel', fromlist=['filling'])"
            ".filling(panel.surfaces['validation'].problem, panel.window, 6, None))[-1]}, False)"
        )
        plot = self.root.locator(".vk-surfaces .js-plotly-plot")
        rows = "plot => plot.calcdata.filter(([cell]) => cell.z).map(([cell]) => cell.z.length)"
        self.eventually(lambda: plot.evaluate(rows)[1:] == [6])
        assert plot.evaluate(rows)[0] > 6
        boxes = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
        bar = min(plot.locator(".colorbar").evaluate_all(boxes), key=lambda box: box["left"])
        right = plot.locator(".y2tick text, .y2title, .nsewdrag[data-subplot=x2y2]").evaluate_all(boxes)
        assert bar["width"] > 0 and bar["right"] <= min(box["left"] for box in right)


def test_a_tour_of_the_explorer(lab, tmp_path):
    notebook = lab.open(NOTEBOOK, size=6)
    tour, page, faults = Tour(notebook), notebook.page, []
    page.on("pageerror", lambda error: faults.append(error.message))
    notebook.run_all()
    expect(tour.root).to_be_in_viewport(ratio=1, **PATIENTLY)
    page.keyboard.press("Shift")
    tour.settle()
    tour.shows_the_right_numbers()
    box = tour.root.bounding_box()
    assert box["y"] + box["height"] < page.locator("#jp-main-statusbar").bounding_box()["y"]

    # A slider.
    handle = tour.root.locator(".noUi-handle").first.bounding_box()
    tour.drag((handle["x"] + 8, handle["y"] + 8), (handle["x"] - 30, handle["y"] + 8))
    page.mouse.up()
    tour.eventually(lambda: tour.poles()[0] < 0.5)
    tour.shows_the_right_numbers()

    # Typing, and an arrow key.
    box = tour.root.locator(".vk-c-box input")
    box.fill("−0,6")
    box.press("Enter")
    tour.eventually(lambda: tour.poles()[1] == -0.6)
    tour.root.locator(".noUi-handle").nth(1).press("ArrowLeft")
    tour.eventually(lambda: tour.poles()[1] == -0.61)

    # Poles set from Python stay put, however late the browser's answers are read.
    notebook.evaluate(
        "[(explorer.move(0.3749 + k / 73, -0.038), __import__('time').sleep(0.1)) for k in range(5)]"
    )
    tour.shows_the_right_numbers()
    assert tour.poles() == [0.3749 + 4 / 73, -0.038]

    # The pole follows while the button is still down.
    tour.drag(tour.pixel("circle", 0.2, 0.8), tour.pixel("circle", 0.7, 0.3))
    tour.reaches(1.4 / 1.58, -0.58, 0.03)
    page.mouse.up()
    tour.shows_the_right_numbers()

    # A click on the held-out surface. The ring goes there, and the number is that of the surface.
    page.mouse.click(*tour.pixel("surfaces", 0.5, -0.4, panel=1), delay=50)
    tour.reaches(0.5, -0.4, 0.04)
    tour.shows_the_right_numbers()
    b, c = tour.poles()
    value = vk.surface(TRAIN, 6, b=[b], c=[c]).values.item()
    expect(tour.root.locator("[data-error=validation_mse]")).to_have_text(f"{value:.4g}")
    ring = tour.root.locator(".vk-ring").last.bounding_box()
    centre = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    assert centre == pytest.approx(tour.pixel("surfaces", b, c, panel=1), abs=2)
    assert len(tour.saved_surfaces()) == 4  # a ring and its outline on each surface

    # A zoom recomputes, and a double click goes back.
    def lowest_b():
        return notebook.evaluate("explorer.surfaces.surfaces['validation'].b[0]")

    tour.drag(tour.pixel("surfaces", 0.6, -0.3), tour.pixel("surfaces", 0.95, -0.8))
    page.mouse.up()
    tour.eventually(lambda: lowest_b() == pytest.approx(0.6, abs=0.03))
    tour.settle()
    page.mouse.dblclick(*tour.pixel("surfaces", 0.8, -0.5), delay=30)
    tour.eventually(lambda: lowest_b() < -0.9)
    tour.settle()
    tour.reaches(b, c, 0)
    tour.keeps_labels_off_the_colour_bar()
    notebook.evaluate("explorer.surfaces.restart()")
    assert notebook.evaluate("explorer.wait()")
    tour.settle()

    # A search that is stopped, then one that ends.
    run, stop = (tour.root.get_by_role("button", name=name) for name in ("Run", "Stop"))
    tour.root.get_by_label("Search", exact=True).select_option("bayes")
    tour.root.get_by_label("Search slowly").check()
    run.click()
    tour.root.get_by_text("'bayes': running").wait_for()
    page.mouse.dblclick(*tour.pixel("surfaces", -0.5, -0.5), delay=30)
    tour.eventually(lambda: notebook.evaluate("len(explorer.result.trace)") > 14)
    stop.click()
    tour.root.get_by_text("'bayes': stopped").wait_for()
    best = notebook.evaluate("explorer.result.basis.sections[0]")
    assert tour.poles() == best
    page.mouse.click(*tour.pixel("surfaces", 0.0, -0.5), delay=50)
    tour.reaches(0.0, -0.5, 0.04)
    tour.root.get_by_role("button", name="Best").click()
    tour.reaches(*best, 0)
    assert 0 < notebook.evaluate("len(explorer.result.trace)") < 40
    tour.shows_the_right_numbers()
    direct = vk.search(TRAIN, 6, method="lm", start=tour.poles())
    tour.root.get_by_label("Search slowly").uncheck()
    tour.root.get_by_label("Search", exact=True).select_option("lm")
    run.click()
    tour.root.get_by_text(re.compile(f"'lm': converged.* MSE {direct.value:.4g}\\.")).wait_for()
    tour.reaches(direct.basis.b, direct.basis.c, 1e-6)
    model = tour.shows_the_right_numbers()
    expect(tour.root.locator(".vk-traces .legendtext")).to_have_text(["lowest", "λ"])
    expect(tour.root.locator(".vk-surfaces .legendtext").last).to_have_text("lm")

    # The Python lines.
    tour.root.get_by_role("button", name="Python").click()
    expect(tour.root.locator("pre")).to_be_visible()
    names = {}
    exec(tour.root.locator("pre").inner_text(), names)
    np.testing.assert_array_equal(names["model"].simulate(TRAIN.u), model.simulate(TRAIN.u))

    # An upload past Jupyter's limit on one message, with its columns chosen by hand.
    whole, path = vk.datasets.load_whole(), tmp_path / "log.csv"
    np.savetxt(path, np.c_[whole.u, 3 * whole.y], delimiter=",", header="volts,speed", comments="")
    path.write_text(path.read_text().replace("\n", " " * 24_000 + "\n"))
    notebook.upload(path)
    page.get_by_label("Inputs", exact=True).select_option("volts")
    page.get_by_label("Output", exact=True).select_option("speed")
    tour.root.locator(".vk-readout").get_by_text("log.csv").wait_for()
    tour.shows_the_right_numbers(*vk.read(path, "volts", "speed").split(0.8))

    # A zoom in time outlives a move of the poles.
    tour.settle()
    middle = sum(tour.ranges("outputs")[1]) / 2
    tour.drag(tour.pixel("outputs", 100, middle), tour.pixel("outputs", 200, middle))
    page.mouse.up()
    tour.eventually(lambda: notebook.evaluate("len(explorer.outputs.window)"))
    notebook.evaluate("explorer.move(0.8, -0.5)")
    tour.shows_the_right_numbers(*vk.read(path, "volts", "speed").split(0.8))
    assert tour.ranges("outputs")[0] == pytest.approx([100, 200], abs=2)

    # A change of size ends a search, and leaves nothing of it.
    tour.root.get_by_label("Search", exact=True).select_option("bayes")
    tour.root.get_by_label("Search slowly").check()
    run.click()
    tour.root.get_by_text("'bayes': running").wait_for()
    for size in ("5", "6"):
        tour.root.get_by_label("Size").fill(size)
        tour.root.get_by_label("Size").press("Tab")
    expect(tour.root.get_by_text("'bayes'")).to_have_count(0, **PATIENTLY)
    expect(tour.root.locator(".vk-traces")).to_be_hidden()

    # Running the cell again ends the old explorer's search.
    run.click()
    tour.root.get_by_text("'bayes': running").wait_for()
    notebook.evaluate("globals().update(old=explorer)")
    notebook.run_all()
    assert notebook.evaluate("[old.wait(), old.widget.comm, len(old.result.trace) < 40]") == [
        True,
        None,
        True,
    ]
    tour.settle()

    # Another basis, its curve as an SVG file, a pin, and all of that after a restart.
    tour.root.get_by_label("Basis").select_option("Laguerre")
    expect(tour.root.locator(".vk-surfaces .xtitle")).to_have_text("pole", **PATIENTLY)
    tour.settle()
    page.mouse.click(*tour.pixel("surfaces", 0.5, sum(tour.ranges("surfaces")[1]) / 2), delay=50)
    tour.eventually(lambda: notebook.evaluate("explorer.model.basis.pole") == pytest.approx(0.5, abs=0.02))
    assert len(tour.saved_surfaces()) == 2
    tour.root.get_by_role("button", name=re.compile("Pin$")).click()
    expect(tour.root.locator(".vk-pins table")).to_contain_text("Laguerre 6", **PATIENTLY)
    code = notebook.evaluate("explorer._keeper.wait() and explorer.code")
    notebook.restart()
    notebook.run_all()
    assert notebook.evaluate("explorer.code") == code and "uploads/log.csv" in code
    expect(tour.root.locator(".vk-pins table")).to_contain_text("Laguerre 6", **PATIENTLY)
    tour.settle()

    # With the file browser open and several outputs, the picker gives way to the explorer.
    np.savetxt(path := lab.folder / "two.csv", np.c_[whole.u, whole.y, -whole.y], "%.6f", ",")
    path.write_text(path.read_text()[:-5])
    notebook.evaluate("source.choose('two.csv', {'inputs': 0, 'output': [1, 2]})")
    notebook.evaluate("explorer.pins.set([]) or explorer._keeper.wait()")
    page.evaluate("jupyterapp.shell.expandLeft()")
    notebook.run_all()
    expect(tour.root.get_by_label("Explain")).to_be_visible(**PATIENTLY)
    expect(page.locator(".vk-warning")).to_contain_text("cut short")
    expect(tour.root).to_be_in_viewport(ratio=0.995, **PATIENTLY)
    page.keyboard.press("Shift")
    tour.settle()

    # Clearing the output tells the kernel that nobody is looking.
    assert notebook.evaluate("explorer.outputs.views") == 1
    notebook.command("notebook:clear-all-cell-outputs")
    tour.eventually(lambda: notebook.evaluate("explorer.outputs.views") == 0)
    assert not faults


def test_a_row_of_table_5_shows_the_thesiss_error(lab, measured):
    """Apart from the tour, which must also run where the measured data is not to be had."""
    notebook = lab.open(NOTEBOOK, size=2)
    notebook.run_all()
    root = notebook.page.locator(".vk-explorer")
    root.get_by_label("Start from").select_option("thesis, Table 5, size 20")
    expect(root.locator("[data-error=training_mse]")).to_have_text("0.0002168", **PATIENTLY)
    for name, value in ("b", "0.9210"), ("c", "-0.6870"):
        expect(root.locator(f".vk-{name}-box input")).to_have_value(value)
    expect(root.get_by_label("Size")).to_have_value("20")
