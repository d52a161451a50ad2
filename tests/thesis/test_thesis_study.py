import numpy as np
import pandas as pd
import pytest

import vkbench as vk

LOWEST_KNOWN = (4.594e-2, 2.573e-2, 1.605e-2, 8.164e-3, 4.625e-3, 2.554e-3, 1.598e-3, 7.032e-4, 2.636e-4)
# From lfilter, a column for each product and numpy.linalg.lstsq, at the poles of Table 5.
PLAIN_SCRIPT = [5.2253e-2, 2.6204e-2, 1.6478e-2, 8.4088e-3, 6.4443e-3]
PLAIN_SCRIPT += [4.5407e-3, 2.5391e-3, 2.2239e-3, 1.0271e-3, 2.1682e-4]


@pytest.fixture(scope="module")
def study(measured):
    return vk.thesis.load()


def test_global_search_reaches_the_lowest_known_errors(study):
    goals = [1.01 * error for error in LOWEST_KNOWN] + [1.65e-4]
    for result, goal in zip(study.best.values(), goals, strict=True):
        assert result.value <= goal
        assert result.value == pytest.approx(
            np.mean((result.model.simulate(study.data.u) - study.data.y) ** 2)
        )


def test_table_5_has_the_plain_errors_at_the_printed_poles(study):
    table = study.table_5()
    assert table["ours at those poles", "training"].tolist() == pytest.approx(PLAIN_SCRIPT, rel=1e-3)
    assert table.loc[20, ("ours at those poles", "held-out")] == pytest.approx(5289, rel=1e-3)
    assert (table["our Bayesian optimisation", "training"] < 1.1 * table["printed", "training"]).all()


def test_descents_from_the_printed_starts_mostly_reach_the_lowest_error(study):
    table = study.table_2()
    assert np.isclose(table["our descent", "training"], LOWEST_KNOWN[0], rtol=1e-3).sum() >= 18
    assert np.allclose(table["ours at those poles", "training"], table["printed", "training"], rtol=0.25)


def test_other_data_is_not_set_beside_the_printed_values(monkeypatch, tmp_path):
    monkeypatch.delenv("VKBENCH_DATA", raising=False)
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path))
    study = vk.thesis.load()
    assert "(simulated)" in repr(study) and "do not apply" in repr(study)
    assert "printed" not in study.table_2()


def test_the_thesis_record_is_known_by_its_samples(measured, tmp_path):
    study = vk.thesis.load(measured / "DATAUNIF.MAT", inputs="u11", output="z11")
    assert study.as_printed and "NOT" not in repr(study)
    assert not vk.thesis.load(measured / "DATAUNIF.MAT", inputs="u12", output="z12").as_printed
    np.savetxt(
        tmp_path / "copy.csv", np.c_[study.data.u, study.data.y], "%.4f", ",", header="u,y", comments=""
    )
    assert vk.thesis.load(tmp_path / "copy.csv").as_printed
    assert not vk.thesis.load(study.data[1:]).as_printed


def test_a_table_in_latex_has_the_same_numbers_and_escapes_its_words():
    columns = pd.MultiIndex.from_tuples([("50% & more", "b"), ("50% & more", "training")])
    table = pd.DataFrame([[-0.6871, 2.1682e-4], [np.nan, 5289.0]], ["a_1", "#2"], columns)
    lines = vk.thesis.latex(table).splitlines()
    assert (lines[0], lines[-1]) == (r"\begin{tabular}{lrr}", r"\end{tabular}")
    assert r"\multicolumn{2}{c}{50\% \& more}" in lines[2]
    assert lines[5:7] == [r"a\_1 & $-0.687$ & $2.17 \times 10^{-4}$ \\", r"\#2 &  & $5.29 \times 10^{3}$ \\"]
