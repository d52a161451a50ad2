import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from example_models import EXAMPLES, example, inputs, renamed, with_leader

import vkbench as vk
from vkbench.export.model_file import checksum

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
SYSTEM = ("parts", 0, "system")
TERMS = (*SYSTEM, "polynomial", "monomials", "terms")
STARTED = json.loads((FIXTURES / "started.json").read_text())
ELSEWHERE = """
import pathlib, sys, numpy as np, vkbench as vk
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    model, u = vk.load_model(path), np.load(path.with_suffix(".npy"))
    y = model.simulate(u)
    np.save(path.with_suffix(".npy"), [y, model.simulate(u, y_start=y[50:60])])
"""


@pytest.fixture
def saved(tmp_path):
    example("everything").save(tmp_path / "model.json")
    return tmp_path / "model.json"


def rewrite(path, document):
    """With a checksum that matches, as another program might write it."""
    path.write_text(json.dumps({**document, "sha256": checksum(document["model"])}))


def places(value, route=()):
    yield route
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[-2:]:
            yield from places(value[key], (*route, key))


def changed(document, route, value):
    document = copy.deepcopy(document)
    holder = document["model"]
    for key in route[:-1]:
        holder = holder[key]
    if value is ...:
        del holder[route[-1]]
    else:
        holder[route[-1]] = value
    return document


def test_a_new_process_gives_identical_output(tmp_path):
    models = {name: example(name) for name in EXAMPLES}
    models["fitted"] = vk.fit(vk.plants.drive(), vk.Kautz(0.9, -0.7, 4), 3)
    for name, model in models.items():
        model.save(tmp_path / f"{name}.json")
        np.save(tmp_path / f"{name}.npy", inputs(model))
    subprocess.run([sys.executable, "-c", ELSEWHERE, tmp_path], check=True)
    for name, model in models.items():
        y = model.simulate(u := inputs(model))
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), [y, model.simulate(u, y[50:60])])


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_whole_model_survives_a_file_and_a_pickle(name, tmp_path):
    model = renamed(example(name), '</script>"é\n')
    model.save(first := tmp_path / "first.json")
    json.loads(first.read_bytes(), parse_constant=pytest.fail)
    for twin in vk.load_model(first), pickle.loads(pickle.dumps(model)):
        assert (twin.findings, repr(twin), repr(twin.basis)) == (
            model.findings,
            repr(model),
            repr(model.basis),
        )
        np.testing.assert_array_equal(twin.simulate(inputs(model)), model.simulate(inputs(model)))
        twin.save(tmp_path / "second.json")
        assert (tmp_path / "second.json").read_bytes() == first.read_bytes()


def test_reformatting_is_harmless_but_an_altered_number_is_noticed(saved):
    document = json.loads(saved.read_text(), parse_float=lambda s: int(x) if (x := float(s)) % 1 == 0 else x)
    saved.write_text(json.dumps(document, indent=8, sort_keys=True), encoding="utf-8-sig")
    assert vk.load_model(saved).structure == "NARX"
    document["model"]["parts"][0]["system"]["polynomial"]["coefficients"][3] += 1e-12
    saved.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged.*checksum"):
        vk.load_model(saved)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"format": "vkbench model", "vers', "not valid JSON"),
        (pickle.dumps({"format": 1}), "not valid JSON"),
        (b"[1]", "not a vkbench model"),
        (b'{"format": "vkbench model", "version": 4}', "version 4.*newer.*Upgrade"),
        (b'{"format": "vkbench model", "version": "1"}', "damaged.*version"),
        (b'{"format": "vkbench model", "version": 1}', "damaged.*no entry 'model'"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, content, message):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(ValueError, match=f"other.json.*{message}"):
        vk.load_model(tmp_path / "other.json")


def test_a_missing_file_is_refused(tmp_path):
    for path in tmp_path / "absent.json", tmp_path:
        with pytest.raises(ValueError, match="no model file"):
            vk.load_model(path)


@pytest.mark.parametrize(
    ("route", "value", "message"),
    [
        ((*TERMS, 1), [3], r"terms\[1\]\[0\]"),
        ((*TERMS, 1), [], "terms must all differ"),
        ((*SYSTEM, "polynomial", "coefficients"), [0.0] * 12, "coefficients must be one for each"),
        ((*SYSTEM, "polynomial", "coefficients", 0), "nan", "coefficients must be finite"),
        ((*SYSTEM, "channels", 0, "source"), 2, "channel's source is 2"),
        ((*SYSTEM, "channels", 2, "delay"), 1, "delay"),
        ((*SYSTEM, "channels", 1, "source"), -2, "must be the inputs, then"),
        ((*SYSTEM, "channels", 0, "delay"), 5, "rest_state"),
        ((*SYSTEM, "channels", 0, "basis", "size"), 5, "projection weights have shape"),
        ((*SYSTEM, "channels", 0, "basis", "sections", 0), [1.5], "unstable"),
        ((*SYSTEM, "readout", "matrix", 0, 0), ..., "output weights have shape"),
        ((*SYSTEM, "polynomial", "limits"), [[0.0], [1.0]], "limits have shape"),
        ((*SYSTEM, "spline", "span"), [1.0, 1.0], "span"),
        (("parts", 0, "rest_state", 0), ..., "rest_state has shape"),
        (("scaling", "u_scale", 0), 0.0, "u_scale must be positive"),
        (("targets", 0, "votes", 0, 0), 1, "vote must be for an output of a part"),
        (
            ("targets", 0, "findings", "candidates", 0, "parameters"),
            "many",
            "parameters must be a whole number",
        ),
    ],
)
def test_an_inconsistent_file_names_its_fault(saved, route, value, message):
    rewrite(saved, changed(json.loads(saved.read_text()), route, value))
    with pytest.raises(ValueError, match=f"damaged.*({message})"):
        vk.load_model(saved)


@pytest.mark.filterwarnings("ignore::vkbench.model.ExtrapolationWarning")
@pytest.mark.parametrize("name", ["everything", "end stop", "version 1"])
def test_any_one_changed_entry_is_refused_or_gives_a_working_model(name, saved):
    if name == "version 1":
        saved.write_bytes((FIXTURES / "wiener-hammerstein.json").read_bytes())
    else:
        example(name).save(saved)
    document, u, refused = json.loads(saved.read_text()), inputs(vk.load_model(saved), 20), 0
    values, rng = (
        [..., None, -1, 0, 10**6, 10**400, 0.5, True, "x", "inf", [], [[]], {}],
        np.random.default_rng(0),
    )
    for route in list(places(document["model"]))[1:]:
        for choice in rng.choice(len(values), 3, replace=False):
            rewrite(saved, changed(document, route, values[choice]))
            try:
                model = vk.load_model(saved)
            except ValueError:
                refused += 1
            else:
                assert np.isfinite(model.simulate(u)).all() and repr(model)
    assert refused > 200


def test_a_failed_save_keeps_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="rest_state must be finite"):
        with_leader(example("volterra"), rest_state=np.full(4, np.nan)).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("name", EXPECTED)
def test_files_of_version_1_keep_their_outputs(name):
    model, expected = vk.load_model(FIXTURES / f"{name}.json"), EXPECTED[name]
    assert model.structure == expected["structure"]
    np.testing.assert_allclose(model.simulate(expected["u"]), expected["y"], rtol=0, atol=1e-11)
    started = model.simulate(expected["u"], expected["y_start"])
    np.testing.assert_allclose(started, STARTED[name], rtol=0, atol=1e-9)
    # These come from a search for the initial state that stopped at another tolerance.
    np.testing.assert_allclose(started, expected["y_started"], rtol=0, atol=0.01 * model.scaling.y_scale[0])


@pytest.mark.filterwarnings("ignore::vkbench.ExtrapolationWarning")
@pytest.mark.parametrize(
    ("version", "name"),
    [
        (2, "committee"),
        (2, "fitted"),
        (2, "integrator"),
        (2, "two-outputs"),
        (3, "disturbed"),
        (3, "finalists"),
    ],
)
def test_files_of_later_versions_keep_their_outputs(version, name):
    model = vk.load_model(FIXTURES / f"version-{version}" / f"{name}.json")
    expected = json.loads((FIXTURES / f"version-{version}" / "expected.json").read_text())[name]
    np.testing.assert_allclose(model.simulate(expected["u"]), expected["y"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(model.expected_error(expected["u"]), expected["expected_error"], rtol=1e-6)
