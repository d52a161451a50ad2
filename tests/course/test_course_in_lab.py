import re

from cells import cells_of
from playwright.sync_api import expect

from vkbench import report

# Each lesson's main control, the key to press on it, and what its figure then says.
CONTROLS = {
    "course/1": ("size", "End", "on 50 functions"),
    "course/2": ("gap", "ArrowRight", "t = 0 and t = 3"),
    "course/3": ("b", "End", None),
    "course/4": ("step", "End", "(the last)"),
    "course/5": ("evaluations", "ArrowRight", "After 4 evaluations"),
    "course/6": ("size", "Home", "Size 2, 5 terms"),
    "course/7": ("amplitude", "End", "up to 5."),
}


def up_to_the_control(name):
    code = [cell.source for cell in cells_of(name) if cell.cell_type == "code"]
    last = next(k for k, source in enumerate(code) if "vk.widgets.sliders(" in source)
    return "\n".join(code[: last + 1])


def text_with(name, words):
    return next(cell.source for cell in cells_of(name) if words in cell.source)


def the_next_marker_sits_on_the_acquisition_curve(cell):
    cell.get_by_role("slider").press("End")
    expect(cell.locator(".gtitle")).to_contain_text("After 15 evaluations", timeout=60_000)
    panel = cell.locator(".subplot.x2y2")
    marker, curve = (
        panel.locator(part).evaluate(
            "node => { const {y, height} = node.getBoundingClientRect(); return {y, height} }"
        )
        for part in (".point", ".js-line")
    )
    assert curve["height"] > 30
    assert curve["y"] - 3 < marker["y"] + marker["height"] / 2 < curve["y"] + curve["height"] + 3


def answers_get_verdicts_in_the_students_terms(notebook):
    solution = re.search("```python\n(.*?)```", text_with("course/1", "longer = "), re.DOTALL)[1]
    verdicts = {
        '"1b", answer': "✓ Correct.",
        '"1a", 0.8 + 0.4j': "That is a pole.",
        '"1a", vk.Kautz.from_pole(0.8 + 0.4j, 2)': "✓ Correct.",
        '"3a", 0.8 + 0.4j': "That is a pole.",
        '"3a", vk.Kautz(0.1, -0.1, 6)': "not within 2% of the lowest",
        '"4b", [9, 25, 0.93, 1.3]': "leaves more than noise",
        '"4b", [9, 25, 0.8, 1.3]': "✓ Correct.",
        '"4c", (-0.9, -0.05)': "From there the descent ends at (",
    }
    cell = notebook.add_cell(solution + "\n".join(f"display(vk.course.check({call}))" for call in verdicts))
    expect(cell.locator(".jp-OutputArea-output")).to_contain_text(list(verdicts.values()), timeout=60_000)
    assert notebook.evaluate("answer") == 55


def the_start_map_stars_no_stalled_descent(notebook):
    cell = notebook.add_cell(
        'vk.figures.start_map(vk.searching.descents(vk.datasets.load()[0], 10, across=8, criterion="mse"))'
    )
    expect(cell.locator(".legendtext").last).to_have_text("the minima", timeout=60_000)
    c = cell.locator(".js-plotly-plot").evaluate("plot => Array.from(plot._fullData.at(-1).y)")
    expect(cell.locator(".scatterlayer .trace").last.locator(".point")).to_have_count(len(c))
    assert max(c) < -0.2


def test_each_lessons_control_redraws_its_figure(lab):
    """The lessons share a kernel, which saves six starts, so each is used before the next one runs."""
    notebook = lab.open([up_to_the_control(name) for name in CONTROLS])
    for number, (name, (label, key, words)) in enumerate(CONTROLS.items()):
        notebook.page.evaluate(f"jupyterapp.shell.currentWidget.content.activeCellIndex = {number}")
        notebook.command("notebook:run-cell")
        cell = notebook.page.locator(".jp-CodeCell").nth(number)
        figure = cell.locator(".vk-live .infolayer")
        figure.locator(".gtitle").wait_for()
        if words is None:
            mse = notebook.evaluate("vk.fit(train, vk.Kautz(0.99, -0.7, 4), plain=True).score(train).mse")
            words = f"MSE {mse:.4f}"
        assert words not in figure.text_content()
        slider = cell.locator(".widget-slider", has=notebook.page.get_by_text(label, exact=True))
        slider.get_by_role("slider").press(key)
        expect(figure).to_contain_text(words, timeout=60_000)
        if name == "course/5":
            the_next_marker_sits_on_the_acquisition_curve(cell)
        if name == "course/6":  # "held-out" is kept for blocks of the training data
            expect(figure).to_contain_text("test MSE")
            expect(figure).not_to_contain_text(re.compile("held.out", re.IGNORECASE))


def test_after_run_all_a_lesson_rests_at_its_start_with_legends_like_their_lines(lab):
    notebook = lab.open(report.find_notebook("course/1").path)
    notebook.run_all()
    expect(notebook.page.get_by_role("heading", level=1)).to_be_in_viewport(timeout=60_000)
    notebook.theme("dark")
    lines, keys = (
        notebook.page.locator(f".vk-live {part}").first for part in (".scatterlayer", ".legend .layers")
    )
    for part in (lines, keys):
        expect(part).to_have_css("filter", "contrast(0.8) brightness(1.35)", timeout=60_000)

    # A still figure follows the theme, but saves as SVG on white.
    still = notebook.page.locator(".jp-RenderedPlotly").first
    expect(still.locator(".main-svg").first).to_have_css("background-color", "rgba(0, 0, 0, 0)")
    expect(still.locator(".gtitle")).to_have_css("fill", re.compile(r"255, 255, 255"))
    still.hover()
    assert still.bounding_box()["height"] > 300
    with notebook.page.expect_download() as download:
        still.locator(".modebar-btn").first.click()
    assert download.value.suggested_filename.endswith(".svg")
    assert "fill: rgb(255, 255, 255)" in (saved := download.value.path().read_text(encoding="utf-8"))
    assert "fill: rgb(34, 34, 34)" in saved
    notebook.theme("light")
    expect(still.locator(".gtitle")).to_have_css("fill", re.compile(r"0, 0, 0"))
    assert still.bounding_box()["height"] > 300

    answers_get_verdicts_in_the_students_terms(notebook)
    the_start_map_stars_no_stalled_descent(notebook)

    # Lesson 4's curve is typeset.
    cell = notebook.add_cell(text_with("course/4", "## One step"), "markdown")
    formula = cell.locator("mjx-container[display=true] math")
    expect(formula).to_contain_text(re.compile(r"y\(t\)=2x1e.*x3cos"), timeout=60_000)
