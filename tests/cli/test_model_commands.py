import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import vkbench as vk

HOSTILE = ["=1+1", "</script><b>x"]
QUICK = ["--degree", 1, "--size", 2, "--basis", "laguerre"]


def plant(u):
    return lfilter([0, 0.3], [1, -0.7], u)


def write_run(path, seed, names=("valve", "level"), dt=0.5, scale=1, start=0):
    u = scale * np.random.default_rng(seed).uniform(-1, 1, 200 + start)
    u[:start] = 0.9
    table = pd.DataFrame({"time": dt * np.arange(len(u)), names[0]: u, names[1]: plant(u)})[start:]
    table.to_csv(path, index=False)
    return table


def save_model(names=("valve", "level"), degree=1):
    u = np.random.default_rng(0).uniform(-1, 1, 500)
    data = vk.Data(u, plant(u), 0.5, input_names=names[:1], output_name=names[1])
    vk.fit(data, vk.Laguerre(0.7, 2), degree=degree).save("model.json")


def test_fit_takes_several_records_and_saves_the_plant(command):
    for seed, name in enumerate(["a.csv", "b.csv", "new.csv"]):
        write_run(name, seed)
    arguments = ["a.csv", "b.csv", "--input", "valve", "--output", 2, "--test", "new.csv", *QUICK]
    result = command("fit", *arguments, "--save", "model.json", "--json")
    assert result.status == 0, result.err
    [score] = json.loads(result.out)["test"]
    assert score["data"] == "new.csv" and score["fit"] > 99
    model, u = vk.load_model("model.json"), np.sin(np.arange(100) / 3) / 2
    assert (model.input_names, model.output_name, model.dt) == (("valve",), "level", 0.5)
    np.testing.assert_allclose(model.simulate(u)[20:], plant(u)[20:], atol=5e-3)


def test_fit_scores_a_data_set_on_its_official_test(command):
    result = command("fit", "simulated-drive", *QUICK)
    assert result.status == 0, result.err
    assert "Held-out free run on drive (simulated), test, after 10 warm-up samples" in result.out


def test_simulate_writes_each_record_and_keeps_names_as_text(command):
    save_model(HOSTILE)
    table = write_run("*x.csv", 1, HOSTILE)
    table.drop(index=range(100, 120), columns=HOSTILE[1]).to_csv("*x.csv", index=False)
    result = command("simulate", "model.json", "*x.csv")
    assert result.status == 0, result.err
    written = pd.read_csv(io.StringIO(result.out))
    assert list(written) == [
        "record",
        "time",
        "'=1+1",
        "</script><b>x (simulated)",
        "</script><b>x (expected error)",
    ]
    assert written.groupby("record").time.min().tolist() == [0, 60]
    np.testing.assert_allclose(written.iloc[20:100, -2], table[HOSTILE[1]][20:100], atol=5e-3)


def test_simulate_starts_from_measured_outputs(command):
    save_model()
    table = write_run("run.csv", 1, start=50)
    result = command(
        "simulate", "model.json", "run.csv", "--output", "level", "--warmup", 5, "--out", "y.csv"
    )
    assert (result.status, result.out) == (0, "") and "after 5 warm-up samples" in result.err
    written = pd.read_csv("y.csv")
    np.testing.assert_allclose(written["level"], table["level"])
    np.testing.assert_allclose(written["level (simulated)"][5:], table["level"][5:], atol=0.02)


def test_simulate_writes_from_rest_but_scores_after_the_model_s_warmup(command):
    save_model()
    table, model = write_run("run.csv", 1, start=50), vk.load_model("model.json")
    result = command("simulate", "model.json", "run.csv", "--output", "level")
    assert (
        abs(pd.read_csv(io.StringIO(result.out))["level (simulated)"][0]) < 0.01 < 0.8 < table.level.iloc[0]
    )
    assert f"after {model.warmup} warm-up samples" in result.err and "fit 100.0%" in result.err
    table.assign(level=table.level[:5]).to_csv("few.csv", index=False)
    assert "after 0 warm-up samples" in command("simulate", "model.json", "few.csv", "-o", "level").err


def test_an_unstable_plant_is_fitted_with_its_reference_and_predicted(command):
    loop = vk.plants.closed_loop(1, plant="unstable", samples=900)
    table = pd.DataFrame({"u": loop.data.u, "r": loop.reference, "y": loop.data.y})
    table[:600].to_csv("run.csv", index=False)
    table[600:].drop(columns="r").to_csv("new.csv", index=False)
    options = ["-i", "u", "-o", "y", "--reference", 1, "--closed-loop", "--test", "new.csv", "--json"]
    found = json.loads(command("fit", "run.csv", *options, "--save", "model.json").out)
    assert found["inputs"] == ["u"] and found["test"][0]["kind"] == "one-step"
    assert found["modes"][0]["real"] == pytest.approx(-loop.denominator[1], abs=0.019)  # 3 σ at this length
    result = command("simulate", "model.json", "new.csv", "-o", "y", "--steps", 3)
    written = pd.read_csv(io.StringIO(result.out))[20:]
    assert result.err.startswith("3-step prediction on new.csv") and list(written)[-2] == "y"
    assert (written["y (3-step prediction)"] - written.y).std() < 0.3 * written.y.std()
    warning, score = command("simulate", "model.json", "new.csv", "-o", "y").err.splitlines()
    assert "Use --steps" in warning and score.startswith("One-step prediction on")


def test_fit_gives_the_one_step_error_too_in_closed_loop_and_its_refusal_names_a_flag(command):
    for name, reference in ("run.csv", 2), ("still.csv", 0):
        data = vk.plants.closed_loop(1, reference=reference, samples=600).data
        pd.DataFrame({"u": data.u, "y": data.y}).to_csv(name, index=False)
    out = command("fit", "run.csv", "--test", "run.csv", *QUICK).out
    assert "Held-out free run on" in out and "Held-out one-step prediction on" in out
    assert "pass --open-loop" in command("fit", "still.csv", *QUICK).err
    assert "closed loop" not in command("fit", "run.csv", "--open-loop", *QUICK).out


def test_extrapolation_is_one_line(command):
    save_model(degree=2)
    write_run("run.csv", 1, scale=5)
    result = command("simulate", "model.json", "run.csv", "--output", "level")
    assert result.status == 0 and len(result.out.splitlines()) == 201
    warning, score = result.err.splitlines()
    assert warning.startswith("Warning: ") and score.startswith("Free run")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit run.csv", "Give --input and --output by name or number. The columns are: 0 'time', 1 'valve'"),
        ("fit absent.csv", "does not exist"),
        ("fit uneven.csv -o level", "Pass --resample"),
        ("fit run.csv -o level --degree 0", "degree"),
        ("fit run.csv -o level --loss entrophy", "Did you mean 'entropy'"),
        ("fit run.csv -o level --save run.csv", "overwrite the input"),
        ("fit run.csv -o level --save link.json", "overwrite the input"),
        ("fit run.csv -o level --test fast.csv --save fast.csv", "overwrite the input"),
        ("fit -o level --save fast.csv run.csv", "fast.csv exists and is no vkbench model"),
        ("fit run.csv -o level --save absent/model.json", "folder that exists"),
        ("fit run.csv -o lever --save model.json", "lever"),
        ("simulate model.json run.csv --out run.csv", "overwrite the input"),
        ("simulate model.json run.csv --out ./model.json", "overwrite the input"),
        ("simulate model.json fast.csv --out run.csv", "Pass --resample-to 0.5"),
        ("simulate model.json run.csv -i valve -i level", "The model takes ['valve']"),
        ("simulate model.json run.csv --warmup 5", "--output"),
        ("simulate model.json run.csv --steps 5", "--steps predicts from measured outputs"),
        ("simulate model.json run.csv -o level --steps 100000000", "steps"),
        ("fit run.csv -i valve -o level --reference valve", "reference names every input"),
        ("fit run.csv -o level --reference valve --open-loop", "Leave out reference or --open-loop"),
        ("simulate run.csv model.json", "run.csv"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(command, arguments, cause):
    save_model()
    table = write_run("run.csv", 0)
    table.assign(time=np.cumsum(1.2 + table.valve)).to_csv("uneven.csv", index=False)
    write_run("fast.csv", 0, dt=0.1)
    Path("link.json").symlink_to("run.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = command(*arguments.split())
    assert result.status == 1 and cause in result.err and result.err.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_full_disk_leaves_the_earlier_output(command, monkeypatch):
    def half_written(columns, file):
        file.write("half")
        raise OSError("No space left on device")

    save_model()
    write_run("run.csv", 0)
    Path("y.csv").write_text("good")
    monkeypatch.setattr("vkbench.cli.simulation_csv.write_csv", half_written)
    result = command("simulate", "model.json", "run.csv", "--out", "y.csv")
    assert result.status == 1 and "No space left" in result.err
    assert Path("y.csv").read_text() == "good" and len(list(Path().iterdir())) == 3


def write_two_by_two(path, seed):
    q1, q2 = np.random.default_rng(seed).uniform(-1, 1, (2, 300)) * (1 if seed == 0 else 0.9)
    table = pd.DataFrame({"Q1": q1, "Q2": q2, "T1": plant(q1 + 0.2 * q2), "T2": plant(-3 * q2)})
    table.to_csv(path, index=False)
    return table


def test_fit_takes_and_scores_several_outputs(command):
    write_two_by_two("run.csv", 0)
    write_two_by_two("new.csv", 1)
    arguments = ["run.csv", "-i", 0, "-i", 1, "-o", 2, "-o", 3, "--test", "new.csv", "--warmup", 5, *QUICK]
    result = command("fit", *arguments, "--save", "model.json", "--json")
    assert result.status == 0, result.err
    scores = json.loads(result.out)["test"][0]["outputs"]
    assert list(scores) == ["T1", "T2"] and min(it["fit"] for it in scores.values()) > 99
    assert vk.load_model("model.json").output_names == ("T1", "T2")


def test_simulate_writes_a_column_for_each_output(command):
    data = vk.read(write_two_by_two("run.csv", 0), ["Q1", "Q2"], ["T1", "T2"])
    vk.fit(data, vk.Laguerre(0.7, 2), degree=1).save("model.json")
    truth = write_two_by_two("new.csv", 1)
    for options, scored in [
        ([], 0),
        (["-i", "q2", "-i", "q1", "-o", "T2", "-o", "T1"], 2),
        (["-o", "T2", "--warmup", 5], 1),
    ]:
        result = command("simulate", "model.json", "new.csv", *options)
        assert result.status == 0 and result.err.count(" has RMSE") == scored, result.err
        written = pd.read_csv(io.StringIO(result.out))[20:]
        np.testing.assert_allclose(
            written[["T1 (simulated)", "T2 (simulated)"]], truth[["T1", "T2"]][20:], atol=0.02
        )
    expected = vk.load_model("model.json").expected_error(truth[["Q1", "Q2"]])[20:]
    np.testing.assert_allclose(written[["T1 (expected error)", "T2 (expected error)"]], expected, rtol=1e-3)


def test_a_model_of_decimated_rows_needs_them_decimated(command):
    write_run("run.csv", 0)
    data = vk.read("run.csv", "valve", "level", time=False, decimate=2)
    vk.fit(data, vk.Laguerre(0.5, 2), degree=1).save("model.json")
    assert "--decimate 2" in command("simulate", "model.json", "run.csv", "--no-time").err
    assert command("simulate", "model.json", "run.csv", "--no-time", "--decimate", 2).status == 0


def test_wildcards_and_the_home_folder_need_no_shell(command, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for seed, name in enumerate(["a.csv", "b.csv", "new[1].txt"]):
        write_run(name, seed)
    result = command(
        "fit", "~/*.csv", "-o", "level", "--test", "new[1].txt", "--save", "~/model.json", *QUICK
    )
    assert result.status == 0 and "a.csv and 1 more" in result.out
    assert (
        command("simulate", "~/m*.json", "n*.txt", "--out", "~/y.txt").status == 0 and Path("y.txt").exists()
    )
    assert "matches 2 files" in command("simulate", "model.json", "*.csv").err


def test_redirected_output_is_utf_8_whatever_the_code_page(command):
    save_model(("Δp", "θ"))
    write_run("run.csv", 0, ("Δp", "θ"))
    arguments = [sys.executable, "-m", "vkbench", "simulate", "model.json", "run.csv"]
    result = subprocess.run(arguments, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert result.stdout.decode().startswith("time,Δp,θ (simulated)")


def test_help_loads_no_numerical_library():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "vkbench", "--help"], capture_output=True, text=True
    )
    assert all(name in result.stdout for name in ("lab", "report", "fit", "simulate", "batch"))
    assert "typer" in result.stderr and "numpy" not in result.stderr


def test_export_writes_what_to_c_gives(command):
    save_model()
    model, options = vk.load_model("model.json"), ["--precision", "single", "--name", "tank", "--self-test"]
    for flags, about in ([], None), (["--working-point"], {}), (["--about", "level=0.5"], {"level": 0.5}):
        assert command("export", "model.json", "tank.c", *options, *flags).status == 0
        assert Path("tank.c").read_text() == model.to_c(
            None, "tank", precision="single", about=about, self_test=True
        )
    assert "such as level=2.5" in command("export", "model.json", "tank.c", "--about", "3").err
    assert command("export", "model.json", "model.json").status == 1


def test_simulating_beside_an_output_that_starts_later(command):
    save_model()
    table = write_run("run.csv", 1)
    table[["time", "level"]][20::4].to_csv("level.csv", index=False)
    result = command("simulate", "model.json", "run.csv", "--output-from", "level.csv", "--resample")
    written = pd.read_csv(io.StringIO(result.out))
    np.testing.assert_allclose(written["valve"], table["valve"][20:197])
    np.testing.assert_allclose(written["level"].dropna(), table["level"][20::4])
