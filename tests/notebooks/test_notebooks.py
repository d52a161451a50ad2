from functools import cache
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import vkbench as vk
from vkbench import report
from vkbench.report.notebooks import shipped_name

NOTEBOOKS = report.shipped_notebooks()
run_once = cache(report.run)


@pytest.fixture(scope="module")
def working_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("notebooks")


def test_every_notebook_is_shipped():
    assert {"start", "explorer", "thesis", "identify", "inputs", "optimisers", "control"} <= NOTEBOOKS.keys()
    assert [name[:8] for name in NOTEBOOKS if "/" in name] == [f"course/{k}" for k in range(1, 8)]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook_is_stored_clean_with_its_parameters_first(name):
    notebook = nbformat.read(NOTEBOOKS[name], as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert all("parameters" in cell.metadata.get("tags", []) for cell in code[:1])


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_notebook_renders_as_a_report(name, working_folder):
    result = run_once(name, folder=working_folder)
    assert result.error is None
    html = result.files[".html"]
    assert len(html.encode()) < 10e6
    faults = {
        "a widget": "to use this widget",
        "a formula that does not convert": '<code class="tex">',
        "a warning": 'data-mime-type="application/vnd.jupyter.stderr" ',
    }
    assert [fault for fault, sign in faults.items() if sign in html] == []
    assert not list(working_folder.iterdir())


def test_the_controller_does_on_the_true_plant_what_its_design_promised(working_folder):
    values = run_once("control", folder=working_folder).values
    assert (
        values["true_peak"] == pytest.approx(values["promised_peak"], rel=0.1) and values["true_peak"] < 1.7
    )


def test_a_shipped_report_shows_its_plots_and_formulas_offline(working_folder, offline_page, tmp_path):
    result = run_once(shipped_name("course/1"), folder=working_folder)
    offline_page.goto(result.save(tmp_path, "lesson")[".html"].as_uri())
    figures, formulas = offline_page.locator(".figure").all(), offline_page.locator("math:visible").all()
    assert figures and formulas
    for figure in figures:
        figure.locator(".trace").first.wait_for(state="attached")
    assert all(formula.bounding_box()["width"] > 0 for formula in formulas)
    assert "\\" not in "".join(offline_page.locator(".jp-MarkdownCell").all_inner_texts())
    assert offline_page.get_by_label("Show the code").is_checked()


def test_the_default_report_takes_a_file_with_hostile_names(command, offline_page):
    u = np.random.default_rng(0).normal(size=600)
    columns = {
        "time (ms)": 20 * np.arange(600),
        "=1+1 */ x": u,
        "</script><b>x": lfilter([0, 1], [1, -0.5], u),
    }
    pd.DataFrame(columns).to_csv("<img src=x>.csv", index=False)
    options = ["--output", "</script><b>x", "--decimate", 2, "-p", "degree", 1]
    result = command("report", "--data", "<img src=x>.csv", *options)
    assert (result.status, result.err) == (0, "")
    model_file, _, html = map(Path, result.out.splitlines())
    model = vk.load_model(model_file)
    assert (model.input_names, model.output_name) == (("=1+1 */ x",), "</script><b>x")
    assert model.dt == pytest.approx(0.04)
    offline_page.goto(html.resolve().as_uri())
    assert offline_page.locator(".figure .trace").count() > 0
    assert offline_page.locator("img[src=x]").count() == 0
    assert not [text for text in offline_page.locator("b").all_inner_texts() if text.startswith("x")]
    assert "</script><b>x" in offline_page.locator(".figure svg text").all_text_contents()
