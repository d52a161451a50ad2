import hashlib
import tempfile
from pathlib import Path

import nbformat
import numpy as np
import pytest
from commanding import write_notebook

import vkbench as vk
from vkbench import report
from vkbench.cli.options import join_pairs, parameter_values
from vkbench.report.formulas import markdown_to_html
from vkbench.report.recording import MIME_TYPE

HOSTILE = "</script><b>x"
PARAMETERS = "data = None\noutput = None\nseed = 0\ngain: float = 1.0\ninteractive = True\nmodel_file = None"
FIGURE = """\
import numpy as np
import plotly.graph_objects as go
from vkbench.drawing.style import styled, text
from vkbench.report import record

assert not interactive
record(gain=np.float32(gain), count=np.int64(3), lost=np.nan)
open(model_file, "w").write("{}")
print(output)
styled(go.Figure(go.Scatter(y=gain * np.arange(3), meta=output)), text(output))"""


def test_report_shows_plots_formulas_and_provenance_offline(command, offline_page):
    Path("<b>run.csv").write_text("u,y\n1,2\n")
    write_notebook("study.ipynb", PARAMETERS, r"# Study of $\frac{a}{b}$", FIGURE)
    arguments = [
        "--data",
        "<b>run.csv",
        "--output",
        HOSTILE,
        "-p",
        "gain",
        "-2.5",
        "--seed",
        7,
        "--out",
        "a/b",
    ]
    result = command("report", "study.ipynb", *arguments)
    assert (result.status, result.err) == (0, "")
    model, executed, html = map(Path, result.out.splitlines())
    assert html == Path("a/b/study-<b>run.html") and html.stat().st_size < 10e6
    assert model.read_text() == "{}"
    notebook = nbformat.read(executed, as_version=4)
    nbformat.validate(notebook)
    assert report.recording.recorded(notebook) == {"gain": -2.5, "count": 3, "lost": "nan"}

    page = offline_page
    page.goto(html.resolve().as_uri())
    page.locator(".scatterlayer .point").first.wait_for()
    assert page.locator(".scatterlayer .point").count() == 3
    assert page.locator(".gtitle").text_content() == HOSTILE
    assert page.locator("b").count() == 0
    numerator, denominator = (part.bounding_box() for part in page.locator("h1 mfrac > *").all())
    assert numerator["y"] + numerator["height"] <= denominator["y"]
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(button => button.dataset.title)")
    assert "Zoom" in buttons and not any(word in str(buttons).lower() for word in ("cloud", "share"))
    provenance = page.locator("#provenance").inner_text()
    digest = hashlib.sha256(b"u,y\n1,2\n").hexdigest()
    for fact in (
        "seed = 7",
        "gain = -2.5",
        "count = 3",
        HOSTILE,
        "<b>run.csv",
        digest,
        f"numpy {np.__version__}",
    ):
        assert fact in provenance
    assert "import numpy" not in page.inner_text("main")
    page.get_by_label("Show the code").check()
    assert "import numpy" in page.inner_text("main")


@pytest.mark.parametrize(
    ("cell", "options", "cause"),
    [
        ("raise ValueError('no such\\ncolumn')", [], "ValueError: no such column"),
        ("a = 1\n%no_such_magic", [], "`%no_such_magic` not found (in cell [2], `%no_such_magic`)"),
        ("def f():\n    return 1 / 0\nb = f()\nc = 2", [], "division by zero (in cell [2], `b = f()`)"),
        ("import os; os._exit(1)", [], "kernel died"),
        ("import time; time.sleep(60)", ["--timeout", 1], "timeout of 1 s"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_good_report(command, cell, options, cause):
    write_notebook("study.ipynb", "seed = 0", cell)
    Path("study.html").write_text("good")
    source = Path("study.ipynb").read_bytes()
    result = command("report", "study.ipynb", "--out", ".", *options)
    assert result.status == 1 and cause in result.err and result.err.count("\n") == 1
    assert Path("study.html").read_text() == "good" and Path("study.ipynb").read_bytes() == source
    assert nbformat.read("study.failed.ipynb", as_version=4).cells[-1].source == cell
    assert "See study.failed.html" in result.err and Path("study.failed.html").read_text().startswith(
        "<!DOCTYPE"
    )


def test_only_a_rerun_replaces_a_report(command):
    write_notebook("study.ipynb", PARAMETERS, "open(model_file, 'w').write(f'{open(data).read()} {gain}')")
    for day in ("monday", "tuesday"):
        Path(day).mkdir()
        Path(day, "run.csv").write_text(day)
    for arguments in (["monday/run.csv"], ["tues*/run.csv"], ["monday/run.csv", "-p", "gain", 2]):
        assert command("report", "study.ipynb", "--data", *arguments).status == 0
    Path("tuesday/run.csv").write_text("mended")
    rerun = command("report", "study.ipynb", "--data", Path("tuesday/run.csv").resolve(), "-p", "gain", "1.0")
    assert "study-run-2.html" in rerun.out
    assert {path.name: path.read_text() for path in Path("reports").glob("*.json")} == {
        "study-run.model.json": "monday 1.0",
        "study-run-2.model.json": "mended 1.0",
        "study-run-3.model.json": "monday 2",
    }


def test_a_report_replaces_no_file_of_unknown_origin(tmp_path):
    (tmp_path / "study.html").write_text("mine")
    assert (
        report.Report({".html": "page"}, identity="a").save(tmp_path, "study")[".html"].name == "study-2.html"
    )
    assert (tmp_path / "study.html").read_text() == "mine"


def test_a_kernel_s_last_words_are_shown_only_if_it_died(tmp_path, capfd):
    write_notebook(tmp_path / "done.ipynb", "import atexit, os", "atexit.register(os.write, 2, b'at exit')")
    write_notebook(tmp_path / "dead.ipynb", "import os", "os.write(2, b'no memory'); os._exit(1)")
    assert report.run(tmp_path / "done.ipynb").error is None
    assert "kernel died" in report.run(tmp_path / "dead.ipynb").error
    printed = capfd.readouterr().err
    assert "no memory" in printed and "at exit" not in printed


def test_a_report_can_be_denied_helper_processes(tmp_path, monkeypatch):
    monkeypatch.delenv("VKBENCH_HELPERS")
    records = "vkbench.report.record(helpers=os.getenv('VKBENCH_HELPERS'))"
    write_notebook(path := tmp_path / "study.ipynb", "import os, vkbench", records)
    assert report.run(path, helpers=False).values == {"helpers": "0"}


def test_parameters_arrive_as_given_and_modules_beside_the_notebook_are_found(tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 100)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))  # too long for a socket's path
    (tmp_path / "helper.py").write_text("show = repr")
    write_notebook(
        path := tmp_path / "study.ipynb",
        "a = 1",
        "import helper, vkbench\nvkbench.report.record(a=helper.show(a))",
    )
    given = [(0.9,), {2: (4, -np.inf), "k": None}, np.int64(3), np.arange(2.0), Path("x.csv"), "it's \\ \n"]
    expected = [(0.9,), {2: (4, -np.inf), "k": None}, 3, [0.0, 1.0], "x.csv", "it's \\ \n"]
    assert report.run(path, {"a": given}).values == {"a": repr(expected)}
    with pytest.raises(ValueError, match="cannot be given a Data, as in the parameter a"):
        report.run(path, {"a": [vk.Data([1], [2])]})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["study.ipynb", "-p", "gian", "2"], "Did you mean 'gain'"),
        (["study.ipynb", "-p", "gain"], "has no value"),
        (["study.ipynb", "-p", "interactive", "true"], "cannot be interactive"),
        (["study.ipynb", "--data", "run.csv", "-p", "model_file", "./run.csv"], "overwrite the input"),
        (["study.ipynb", "-p", "model_file", "study.ipynb"], "overwrite the input"),
        (["missing.ipynb"], "no notebook at"),
        (["identfy"], "Unknown notebook"),
        (["broken.ipynb"], "not a Jupyter notebook"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(command, arguments, cause):
    write_notebook("study.ipynb", PARAMETERS)
    Path("run.csv").write_text("u,y\n")
    Path("broken.ipynb").write_text("[1]")
    result = command("report", *arguments)
    assert result.status == 1 and cause in result.err
    assert not Path("reports").exists()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("-4", -4),
        ("true", True),
        ("TRUE", True),
        ("[FALSE, NULL]", [False, None]),
        ("{2: 4}", {2: 4}),
        ("None", None),
        ("(0.9, -0.6)", [0.9, -0.6]),
        ("[valve, on, 2, 1e3]", ["valve", "on", 2, 1000.0]),
        ("{decimate: 2}", {"decimate": 2}),
        ("'12'", "12"),
        *[(text, text) for text in ("no", "007", "=1+1", "*/ x", "a: b", "[", "1j", "", HOSTILE)],
    ],
)
def test_parameter_values(text, value):
    _, pair = join_pairs(["-p", "name", text])
    parsed = parameter_values([pair])["name"]
    assert parsed == value and type(parsed) is type(value)


def test_markdown_keeps_code_hidden_solutions_and_text_in_formulas():
    html = markdown_to_html("<details><summary>Hint</summary>\n\n`$x$` and $\\text{<b>}$\n\n</details>")
    assert html.index("<code>$x$</code>") < html.index("<math") < html.index("</details>")
    assert "<b>" not in html
    assert markdown_to_html(r"$$\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}$$").count("<mtr>") == 2


def test_record_shows_nothing_in_lab_or_in_a_script(lab, capsys):
    report.record(rmse=0.5)
    assert capsys.readouterr().out == ""
    notebook = lab.open(["from vkbench.report import record\nrecord(rmse=0.5)"])
    notebook.run_all()
    assert MIME_TYPE in notebook.page.evaluate("jupyterapp.shell.currentWidget.content.model.toString()")
    assert notebook.page.locator(".jp-OutputArea").inner_text().strip() == ""


def test_a_data_set_that_was_not_there_gets_no_hash(tmp_path, monkeypatch):
    for name in ("VKBENCH_DATA", "VKBENCH_CACHE"):
        monkeypatch.setenv(name, str(tmp_path))
    write_notebook(tmp_path / "study.ipynb", "data = ['winding', 'emps', 'simulated-drive']")
    executed = nbformat.reads(report.run(tmp_path / "study.ipynb").files[".executed.ipynb"], as_version=4)
    assert executed.metadata.vkbench.data == {"simulated-drive": vk.datasets.load_whole().digest()}
