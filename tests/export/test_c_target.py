"""The C export as on a target: single precision, an operating point, status flags, measurements, C++ and self-test."""

import ctypes
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from analysis_cases import lag, observed, pendulum, unscaled
from example_models import committee, example, inputs

import vkbench as vk
from vkbench.systems.predictor import Predictor

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wdouble-promotion", "-Wfloat-conversion", "-nostdinc"]
BAD_INPUT, BEYOND_RANGE, HELD_BACK, SATURATED, OVERFLOW = 1, 2, 4, 8, 16
DRIVER = """
void NAME_drive(const REAL *u, const REAL *measured, int samples, REAL *y, int *status) {
    NAME_state state;
    NAME_init(&state);
    for (int t = 0; t < samples; t++, u += INPUTS, y += OUTPUTS) {
#if OUTPUTS == 1
        *y = measured ? NAME_predict(&state, u, measured[t]) : NAME_step(&state, u);
#else
        if (measured) NAME_predict(&state, u, measured + t * OUTPUTS, y); else NAME_step(&state, u, y);
#endif
        status[t] = state.status;
    }
}
"""
pytestmark = pytest.mark.skipif(
    not (shutil.which("cc") and shutil.which("c++")), reason="needs C and C++ compilers"
)
SINGLE = ["committee", "everything", "end stop", "two outputs", "fitted", "unstable"]


def exports():
    """Models and the options to export them with, by name."""
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, (600, 2))
    wander = 0.05 * rng.standard_normal((600, 2)).cumsum(axis=0)
    fitted = vk.fit(
        vk.Data(u, np.tanh(2 * vk.Laguerre(0.7, 1).filter(u[:, 0])) + wander), vk.Laguerre(0.5, 2)
    )
    unstable = unscaled(lag(2.0, pole=1.5)).with_findings(
        unstable=True, predictor=Predictor((), (0,), (-1.0, 1.5, 0.0, 0.0))
    )
    special = {"committee": committee(), "fitted": fitted, "unstable": unstable}
    found = {name: (special.get(name) or example(name), {"precision": "single"}) for name in SINGLE}
    return found | {
        "fitted, double": (fitted, {}),
        "committee, double": (committee(), {"about": 2.0}),
        "unstable, double": (unstable, {}),
        "pendulum": (pendulum(), {"about": {"y": 0.4}}),
        "integrator": (example("double integrator"), {"about": {"y": 9.0}}),
    }


class Target:
    def __init__(self, model, library, prefix, real):
        self.model, self.library, self.prefix, self.real = model, library, prefix, real

    def run(self, u, measured=None):
        u, status = np.array(u, self.real), np.empty(len(u), np.intc)
        y = np.empty((len(u), len(self.model.output_names)), self.real)
        known = None if measured is None else np.array(measured, self.real).ctypes
        self.library[f"{self.prefix}_drive"](u.ctypes, known, len(u), y.ctypes, status.ctypes)
        return self.model.shaped(y), status


@pytest.fixture(scope="module")
def targets(tmp_path_factory):
    folder, source, found = tmp_path_factory.mktemp("c"), "", {}
    for k, (name, (model, options)) in enumerate(exports().items()):
        words = {"NAME": f"m{k}", "INPUTS": len(model.input_names), "OUTPUTS": len(model.output_names)}
        driver = DRIVER.replace("REAL", "float" if "precision" in options else "double")
        for word, value in words.items():
            driver = driver.replace(word, str(value))
        source += model.to_c(name=f"m{k}", self_test=True, **options) + driver
        found[name] = model, f"m{k}", np.float32 if "precision" in options else float
    (folder / "all.c").write_text(source)
    subprocess.run(
        ["cc", "-std=c99", *STRICT, "-shared", "-fPIC", "all.c", "-o", "all.so"], cwd=folder, check=True
    )
    library = ctypes.CDLL(str(folder / "all.so"))
    return {name: Target(model, library, *rest) for name, (model, *rest) in found.items()}


@pytest.mark.parametrize("name", SINGLE[:-1])
def test_single_precision_has_no_double_and_follows_the_model(targets, name):
    model = targets[name].model
    assert "double" not in model.to_c(precision="single", self_test=True)
    u = inputs(model)
    assert np.abs((targets[name].run(u)[0] - model.stream().advance(u)) / model.scaling.y_scale).max() < 1e-5


def test_every_self_test_passes(targets):
    assert not any(target.library[f"{target.prefix}_self_test"]() for target in targets.values())


def test_it_starts_at_the_operating_point(targets):
    y = targets["committee, double"].run(np.full(50, 2.0))[0]
    np.testing.assert_allclose(y, committee().stream().advance(np.full((500, 1), 2.0))[-1], rtol=1e-9)
    np.testing.assert_allclose(targets["pendulum"].run([0.04 - 0.2 / np.hypot(1, 0.4)] * 20)[0], 0.4)
    target = targets["integrator"]
    start = (ctypes.c_double * 2).in_dll(target.library, f"{target.prefix}_start_input")
    np.testing.assert_allclose(target.run([list(start)] * 100)[0], 9.0)


@pytest.mark.parametrize("name", ["fitted", "fitted, double"])
def test_bad_input_is_reported_and_leaves_no_trace(targets, name):
    u = np.full((8, 2), 0.1)
    clean, _ = targets[name].run(u)
    u[2, 0], u[3, 1], u[7, 0] = np.nan, -np.inf, 1.5
    y, status = targets[name].run(u)
    assert status.tolist() == [0, 0, BAD_INPUT, BAD_INPUT, 0, 0, 0, BEYOND_RANGE] and (y == clean).all()
    assert targets[name].run(np.full((5, 2), 50))[1][-1] == BEYOND_RANGE | HELD_BACK


def test_an_end_stop_and_an_overflow_are_reported(targets):
    model = targets["end stop"].model
    y, status = targets["end stop"].run(np.tile(model.input_range[1] - 0.1, (300, 1)))
    at_stop = np.isclose(np.abs(model.scaling.outputs(y.astype(float))), 0.05, atol=1e-6)
    assert at_stop.any() and not at_stop.all() and (status == SATURATED * at_stop).all()
    y, status = targets["unstable"].run(np.full(300, 0.5))
    assert (status[0], status[-1]) == (0, OVERFLOW) and np.isfinite(y).all()


@pytest.mark.parametrize("name", [*SINGLE, "fitted, double", "unstable, double"])
def test_predictions_are_those_of_the_stream(targets, name):
    target, rng = targets[name], np.random.default_rng(0)
    model, u = target.model, inputs(target.model, 400)
    y = rng.standard_normal(400) if model.is_unstable else observed(model, 400).y.copy()
    y[:3] = y[5] = y[100:103] = np.nan
    if not model.is_unstable:
        y[150:180] = y[220:290] = np.nan
    found, status = target.run(u, y)
    errors = (found - model.stream()(u, y)) / model.scaling.y_scale
    assert np.abs(errors).max() < (1e-10 if target.real is float else 1e-4)
    assert not (status & (BAD_INPUT | OVERFLOW)).any()
    y[5] = np.inf
    again, status = target.run(u, y)
    assert (again == found).all() and status[5] & BAD_INPUT


def test_cpp_links_to_it_and_compiles_it_and_the_self_test_sees_a_fault(tmp_path):
    def status(*command):
        subprocess.run([*command, *STRICT], cwd=tmp_path, check=True)
        return "-c" in command or subprocess.run([tmp_path / "a.out"]).returncode

    source = committee().to_c(tmp_path / "m.c", "m", precision="single", self_test=True)
    (tmp_path / "user.cpp").write_text(
        '#define m_DECLARATIONS_ONLY\n#include "m.c"\nint main() { return m_self_test() + !m_output_name; }\n'
    )
    status("cc", "-c", "m.c")
    assert status("c++", "user.cpp", "m.o") == 0
    (tmp_path / "m.c").write_text(source.replace("shares[i] = 2 *", "shares[i] = 2.02f *"))
    assert status("c++", "-std=c++11", "-x", "c++", "-Dm_MAIN", "m.c") == 1


def test_what_cannot_be_exported_names_its_cause():
    model = example("static")
    far = replace(model, scaling=replace(model.scaling, u_offset=np.array([1e9])))
    for own, options, cause in [
        (model, {"precision": "half"}, "Unknown precision"),
        (far, {"precision": "single"}, "cannot hold the changes of 'u'"),
        (model, {"about": {"y": 1e6}}, "No constant u"),
    ]:
        with pytest.raises(ValueError, match=cause):
            own.to_c(**options)
