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


def test_each_lessons_control_redraws_its_figure(lab):
    """The lessons share a kernel, which saves six starts, so each is used before the next one runs."""
    notebook = lab.open([up_to_the_control(name) for name in CONTROLS])
    for number, (label, key, words) in enumerate(CONTROLS.values()):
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


def test_after_run_all_a_lesson_rests_at_its_start_with_legends_like_their_lines(lab):
    notebook = lab.open(report.find_notebook("course/1").path)
    notebook.run_all()
    expect(notebook.page.get_by_role("heading", level=1)).to_be_in_viewport(timeout=60_000)
    notebook.theme("dark")
    lines, keys = (
        notebook.page.locator(f".vk-live {part}").first for part in (".scatterlayer", ".legend .layers")
    )
    for part in (lines, keys):
        expect(part).to_have_css("filter", "brightness(1.35)", timeout=60_000)

    # A still figure outlives the change of theme, and saves as SVG.
    notebook.theme("light")
    still = notebook.page.locator(".jp-RenderedPlotly").first
    still.hover()
    assert still.bounding_box()["height"] > 300
    with notebook.page.expect_download() as download:
        still.locator(".modebar-btn").first.click()
    assert download.value.suggested_filename.endswith(".svg")
