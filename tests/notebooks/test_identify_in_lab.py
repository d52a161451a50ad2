"""From one's own file to a saved model, as a new user goes about it."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from scipy.signal import lfilter

import vkbench as vk

PATIENTLY = {"timeout": 60_000}


def test_an_upload_and_its_options_outlive_a_rerun_and_a_restart(lab, tmp_path):
    valve = np.random.default_rng(0).normal(size=300)
    level = lfilter([0, 1], [1, -0.6], valve)
    table = pd.DataFrame({"valve": valve, "spare": valve[::-1], "level": np.where(level > 2, -1e3, level)})
    table.to_csv(tmp_path / "tank.csv", index=False)
    (tmp_path / "broken.mat").write_bytes(b"not a MAT file")
    notebook = lab.open(vk.report.find_notebook("identify").path, structure="linear", model_file="own.json")
    page = notebook.page
    notebook.run_all()
    expect(page.get_by_label("Data", exact=True)).to_be_in_viewport(**PATIENTLY)
    expect(page.locator(".vk-interim")).to_have_count(0, **PATIENTLY)
    demo = (lab.folder / "own.json").read_bytes()

    notebook.upload(tmp_path / "broken.mat")
    page.locator(".vk-error").wait_for()
    assert notebook.evaluate("source.data") is None

    notebook.upload(tmp_path / "tank.csv")
    page.locator(".vk-prompt").wait_for()
    page.get_by_label("Inputs", exact=True).select_option("valve")
    page.get_by_label("Output", exact=True).select_option("level")
    page.get_by_label("Missing marks").fill("-1000")
    page.get_by_label("Missing marks").press("Enter")
    page.get_by_label("Held out").select_option("last 30%")
    expect(page.locator(".vk-lines")).to_contain_text("missing=[-1000], holdout=0.3", **PATIENTLY)

    notebook.restart()
    notebook.run_all()
    expect(page.get_by_text("own-2.json").first).to_be_attached(**PATIENTLY)
    expect(page.get_by_label("Data", exact=True)).to_have_value("uploads/tank.csv")
    assert notebook.evaluate("len(source.train)") == 210
    assert (lab.folder / "own.json").read_bytes() == demo
    np.testing.assert_allclose(vk.load_model(lab.folder / "own-2.json").simulate(valve), level, atol=0.01)

    # The best model so far is on the screen while its cell still runs, here until a file appears.
    cell = notebook.add_cell(
        "import os, time\n"
        "vk.identify(train, structure='linear', callback=vk.widgets.best_so_far(train))\n"
        "while not os.path.exists('seen'): time.sleep(0.02)",
        wait=False,
    )
    expect(cell.locator(".vk-interim .legendtext").last).to_contain_text("free-run MSE", **PATIENTLY)
    expect(cell).to_contain_text("Best so far: linear")
    (lab.folder / "seen").touch()
    expect(cell.locator(".vk-interim")).to_have_count(0, **PATIENTLY)

    # A filter that is far too slow gets a verdict that says so.
    cell = notebook.add_cell("vk.widgets.verdict(vk.fit(train, vk.Laguerre(0.95, 1), degree=1), source)")
    verdict = cell.locator(".vk-verdict")
    expect(verdict.get_by_role("heading")).to_contain_text("A poor model of level", **PATIENTLY)
    expect(verdict).to_contain_text("Much of the output is left unexplained.")
    expect(verdict).to_contain_text("Do not rely on it.")
    expect(verdict).not_to_contain_text("no fault")

    # A plant's +u² is drawn as a valley, on named axes. On the screen, y grows downwards.
    cell = notebook.add_cell(
        "import numpy as np; from scipy.signal import lfilter\n"
        "u = np.random.default_rng(0).uniform(-1, 1, 300)\n"
        "square = vk.Data(u, lfilter([0, 0.4], [1, -0.6], u**2), input_names=['valve'], output_names=['level'])\n"
        "vk.figures.nonlinearity(vk.identify(square, structure='hammerstein', degree=2, progress=False))"
    )
    expect(cell.locator(".xtitle")).to_contain_text("valve", **PATIENTLY)
    expect(cell.locator(".ytitle")).to_contain_text("level")
    left, middle, right = cell.locator(".js-line").evaluate(
        "line => [0, 0.5, 1].map(share => line.getPointAtLength(share * line.getTotalLength()).y)"
    )
    assert middle > max(left, right) + 50
