import ctypes
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations_with_replacement

import control
import numpy as np
import pytest
from example_models import (
    EXAMPLES,
    KAUTZ,
    LAGUERRE,
    STRUCTURES,
    committee,
    example,
    inputs,
    renamed,
    unclipped,
)
from scipy.interpolate import BSpline

import vkbench as vk

HOSTILE = ('*/ x "\\', "=1+1", "</script><b>x ??/\n#error é {{ 1 }}")
STEPS = {1: "y[t] = NAME_step(&state, u + t * inputs)", 2: "NAME_step(&state, u + t * inputs, y + 2 * t)"}
DRIVER = """
void NAME_run(const double *u, int inputs, int samples, double *y) {
    NAME_state state;
    NAME_init(&state);
    for (int t = 0; t < samples; t++) STEP;
}
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """Every structure in one library, which also shows that their names do not clash."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    folder = tmp_path_factory.mktemp("c")
    models = {name: example(name) for name in EXAMPLES}
    models["committee"] = committee()
    models["hostile"] = replace(renamed(example("linear"), HOSTILE[2]), input_names=HOSTILE[:2])
    models["plain"] = vk.fit(vk.plants.drive(), vk.Kautz(0.92, -0.69, 8), 2, plain=True)
    for number, model in enumerate(models.values()):
        model.to_c(folder / f"m{number}.c", name=f"m{number}")
    (folder / "all.c").write_text(
        "".join(
            f'#include "m{k}.c"'
            + DRIVER.replace("STEP", STEPS[len(model.output_names)]).replace("NAME", f"m{k}")
            for k, model in enumerate(models.values())
        )
    )
    strict = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-nostdinc", "-O1"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "all.c", "-o", "all.so"], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "all.so"))
    return {name: (model, library, f"m{k}") for k, (name, model) in enumerate(models.items())}


@pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")
@pytest.mark.parametrize("name", [*EXAMPLES, "committee", "hostile", "plain"])
def test_c_matches_the_model_inside_and_beyond_the_training_range(compiled, name):
    model, library, prefix = compiled[name]
    u = np.vstack([inputs(model), 3 * inputs(model, seed=2), 1e300 * inputs(model, 5)])
    y = np.empty_like(model.simulate(u))
    getattr(library, f"{prefix}_run")(u.ctypes, u.shape[1], len(u), y.ctypes)
    np.testing.assert_allclose(y[:400], model.simulate(u)[:400], rtol=1e-12, atol=1e-10)
    assert np.isfinite(y).all()


def test_hostile_names_stay_text_in_c(compiled):
    _, library, prefix = compiled["hostile"]
    names = [*(ctypes.c_char_p * 2).in_dll(library, f"{prefix}_input_names")]
    names.append(ctypes.c_char_p.in_dll(library, f"{prefix}_output_name").value)
    assert tuple(name.decode() for name in names) == HOSTILE


@pytest.mark.parametrize("name", ["*/ x", "1st", "", "é", "a\n", 3])
def test_a_c_name_must_be_an_identifier(name, tmp_path):
    with pytest.raises(ValueError, match="C identifier"):
        example("static").to_c(tmp_path / "m.c", name=name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_control_system_simulates_like_the_model(name):
    model = example(name)
    system, u = model.to_control(), inputs(model, 40)
    assert not isinstance(system, control.StateSpace)  # even the linear ones have an offset
    assert (system.dt, system.input_labels) == (0.05, list(model.input_names))
    response = control.input_output_response(system, 0.05 * np.arange(40), u.T)
    np.testing.assert_allclose(np.ravel(response.outputs.T), model.simulate(u).ravel(), atol=1e-10)


def test_a_linear_model_without_offset_is_a_state_space_system():
    rng = np.random.default_rng(0)
    u = rng.standard_normal((200, 2)) * [1e-3, 50]
    data = vk.Data(u, rng.standard_normal(200), input_names=["a.b", "a_b"])
    model = vk.fit(data, [KAUTZ, LAGUERRE], 1, plain=True, delay=[2, 0], feedthrough=[False, True])
    system = model.to_control()
    assert isinstance(system, control.StateSpace)
    assert (system.nstates, system.dt) == (4 + 2 + 2, True)
    outputs = control.forced_response(system, inputs=u.T).outputs
    np.testing.assert_allclose(np.ravel(outputs), model.simulate(u), atol=1e-12)


def test_plain_coefficients_are_those_of_the_textbook():
    data = vk.plants.drive()
    data, basis = vk.Data(300 * data.u, data.y / 70), vk.Kautz(0.9, -0.7, 4)
    x = basis.filter(data.u) / 300
    terms = [term for order in (1, 2, 3) for term in combinations_with_replacement(range(4), order)]
    design = np.column_stack([x[:, term].prod(axis=1) for term in terms])
    expected = np.linalg.lstsq(design, data.y)[0] / 300.0 ** np.array([len(term) for term in terms])
    table = vk.fit(data, basis, 3, plain=True).to_pandas()
    np.testing.assert_allclose(table["coefficient"], expected, rtol=1e-7)
    assert list(table.index[3:6]) == ["psi4(u)", "psi1(u)^2", "psi1(u) * psi2(u)"]
    assert list(table["order"]) == [len(term) for term in terms]


def test_a_reader_can_rebuild_a_narx_model_from_its_table():
    model = example("narx")
    model = unclipped(model)
    table, u = model.to_pandas()["coefficient"], inputs(model)[:, 0]
    y = model.simulate(u)
    signals = {"u": u - table["subtracted from u"], "y": y - table["subtracted from y"]}
    values = {f"{name}(t-{k})": signal[50 - k] for name, signal in signals.items() for k in (1, 2)}
    values |= {f"{label}^2": value**2 for label, value in values.items()} | {"constant": 1.0}
    terms = table.drop(["subtracted from u", "subtracted from y"])
    rebuilt = sum(c * np.prod([values[factor] for factor in term.split(" * ")]) for term, c in terms.items())
    assert rebuilt == pytest.approx(y[50], abs=1e-12)


def test_a_reader_can_rebuild_a_wiener_hammerstein_spline_model_from_its_table():
    model = example("spline")
    table, u = model.to_pandas(), inputs(model, 400)[:, 0]
    part = {name: rows.to_numpy() for name, rows in table.groupby("part")["coefficient"]}
    z = KAUTZ.filter(u - part["offset"]) @ part["projection"].reshape(2, 3).T
    peaks = [float(term.split()[-1]) for term in table.index[table["part"] == "spline"]]
    spline = BSpline(peaks[0] + (peaks[1] - peaks[0]) * np.arange(-2, len(peaks) + 2), part["spline"], 3)
    inside = z[:, 0].clip(peaks[1], peaks[-2])
    v = spline(inside) + spline(inside, 1) * (z[:, 0] - inside) + np.c_[np.ones(400), z] @ part["polynomial"]
    rebuilt = np.c_[v, LAGUERRE.filter(v), np.ones(400)] @ part["output filter"]
    np.testing.assert_allclose(rebuilt[200:], model.simulate(u)[200:], atol=1e-7)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_row_has_its_own_label_and_none_is_a_formula(name):
    model = example(name)
    table = replace(model, input_names=("=1+1", "@b", "+c")[: len(model.input_names)]).to_pandas()
    assert table.index.is_unique
    assert not table.index.str.match("[=@+]").any()
    assert table["part"].isin(["polynomial", "spline"]).sum() == model.n_terms * (name in STRUCTURES)
