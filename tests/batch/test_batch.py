import csv
import html
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import yaml
from commanding import VKBENCH, background, wait_for, write_notebook
from distributed import Client, LocalCluster

import vkbench as vk
from vkbench.batch import comparison, ledger, read_job, workers
from vkbench.report import Report

# Adds up a file's numbers. It signs in at `desk`, and waits there for as long as its file is on hold.
SUM = """\
import os, time
from pathlib import Path
from vkbench.report import record

name = Path(data).name
Path(desk, f"{name} {os.getpid()} {os.getppid()}").touch()
while Path(desk, f"{name}.hold").exists():
    time.sleep(0.05)
total = gain * sum(map(int, Path(data).read_text().split()))
Path(model_file).write_text(str(total))
record(total=total, read_from=os.path.abspath(data), **{"=1+1": "</script><b>x"})"""


class Study:
    def __init__(self, folder):
        self.folder, self.desk, self.out = folder / "study", folder / "desk", folder / "study/job"
        self.job = self.folder / "job.yml"
        self.folder.mkdir()
        self.desk.mkdir()
        write_notebook(
            self.folder / "sum.ipynb",
            f"data = ''\ngain = 1\nmodel_file = None\ndesk = {str(self.desk)!r}",
            SUM,
        )

    def write(self, files, **settings):
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.job.write_text(yaml.safe_dump({"notebook": "sum.ipynb", "data": "*.txt", **settings}))

    def batch(self, *options):
        return subprocess.run(
            [*VKBENCH, "batch", self.job, *options], capture_output=True, text=True, timeout=300
        )

    def visits(self, name):
        """The process ids of each kernel that started on a file, and of its parent."""
        return [[int(word) for word in path.name.split()[-2:]] for path in self.desk.glob(f"{name} *")]

    def table(self):
        with (self.out / "summary.csv").open() as file:
            return {row["data"]: row for row in csv.DictReader(file)}


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_failure_stops_nothing_and_names_stay_text(study, offline_page):
    study.write({"=1+1.txt": "10 2", "<b>x.txt": "1 2", "bad.txt": "one"}, parameters={"gain": 2})
    result = study.batch()
    assert result.returncode == 1 and "2 done, 0 up to date, 1 failed" in result.stdout
    assert result.stderr.startswith("Failed: bad.txt: ValueError") and result.stderr.count("\n") == 1
    table = study.table()
    assert {name: row["total"] for name, row in table.items()} == {
        "'=1+1.txt": "24",
        "<b>x.txt": "6",
        "bad.txt": "",
    }
    assert table["bad.txt"]["status"] == "failed" and "invalid literal" in table["bad.txt"]["error"]
    assert table["<b>x.txt"]["'=1+1"] == "</script><b>x"
    assert (study.out / table["<b>x.txt"]["model"]).read_text() == "6"

    page = offline_page
    page.goto((study.out / "index.html").as_uri())
    assert page.locator("b").count() == 0 and "</script><b>x" in page.inner_text("tbody")
    page.get_by_role("link", name="traceback").click()
    assert "invalid literal for int()" in page.locator(".jp-OutputArea").last.inner_text()
    page.go_back()
    for order in (["<b>x.txt", "=1+1.txt", "bad.txt"], ["=1+1.txt", "<b>x.txt", "bad.txt"]):
        page.get_by_role("button", name="total").click()
        assert page.locator("tbody td:first-child").all_inner_texts() == order
    page.get_by_role("link", name="report").first.click()
    assert "=1+1.txt" in page.inner_text("#provenance")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_rerun_after_a_kill_does_only_what_is_missing(study, stop):
    study.write({"a.txt": "1", "b.txt": "2"})
    (study.desk / "b.txt.hold").touch()
    with background([*VKBENCH, "batch", study.job, "--jobs", "2"]) as batch:
        [[kernel, _]] = wait_for(lambda: study.visits("b.txt"))
        wait_for(lambda: study.table()["a.txt"]["status"] == "done")
        batch.send_signal(stop)
        assert batch.wait(60) != 0
    wait_for(lambda: has_ended(kernel))
    assert study.table()["b.txt"]["status"] == "waiting"

    (study.desk / "b.txt.hold").unlink()
    assert "1 done, 1 up to date, 0 failed" in study.batch().stdout
    assert [len(study.visits(name)) for name in ("a.txt", "b.txt")] == [1, 2]
    assert [row["total"] for row in study.table().values()] == ["1", "2"]


def test_what_makes_a_run_out_of_date(study):
    def stale():
        """The runs that are out of date, which then count as done."""
        job = read_job(study.job)
        runs = [run for run in job.runs if not ledger.look_up(job, run, ledger.fingerprint(job, run))]
        (job.out / ".finished").mkdir(parents=True, exist_ok=True)
        for run in runs:
            ledger.store(job, run, Report({".html": "page"}), ledger.fingerprint(job, run))
        return [run.label for run in runs]

    study.write({"b.txt": "1"}, grid={"gain": [1, 2]})
    assert stale() == ["b.txt, gain=1", "b.txt, gain=2"]
    study.write({"b.txt": "1"}, grid={"gain": [3, 2, 1]})
    assert stale() == ["b.txt, gain=3"]
    study.write({"a.txt": "1", "b.txt": "1"}, grid={"gain": [1]})
    assert stale() == ["a.txt, gain=1"]
    study.write({"b.txt": "2"}, grid={"gain": [1]})
    assert stale() == ["b.txt, gain=1"]
    next(study.out.glob("a-*.html")).unlink()
    assert stale() == ["a.txt, gain=1"]
    study.write({}, grid={"gain": [1]}, parameters={"desk": "other"})
    assert len(stale()) == 2
    write_notebook(study.folder / "sum.ipynb", "data = gain = desk = 0", "x = 1\nimport helper")
    assert len(stale()) == 2
    (study.folder / "tools").mkdir()
    for files in (
        {"helper.py": "from tools import gains"},
        {"tools/gains.py": "G = 1"},
        {"tools/gains.py": "G = 2"},
    ):
        study.write(files, grid={"gain": [1]}, parameters={"desk": "other"})
        assert len(stale()) == 2
    (study.folder / "unrelated.py").touch()
    assert stale() == []
    assert "0 done, 2 up to date" in study.batch().stdout


@pytest.fixture
def instant_runs(monkeypatch):
    """Runs that need no kernel."""
    monkeypatch.setattr(
        workers, "_execute_here", lambda job, run: Report({".model.json": str(run.parameters["gain"])})
    )


def test_a_second_job_in_one_folder_replaces_nothing(study, command, instant_runs, recwarn):
    study.write({"a.txt": "1"}, parameters={"gain": 1}, out="job")
    other = study.job.with_name("other.yml")
    other.write_text(study.job.read_text().replace("gain: 1", "gain: 2"))
    results = [command("batch", job) for job in (study.job, other, study.job, other)]
    assert [result.out[:6] for result in results] == ["1 done", "1 done", "0 done", "0 done"]
    assert "another job's table" in results[1].err and not results[2].err
    for result, gain in zip(results[2:], "12", strict=True):
        [row] = csv.DictReader(Path(result.out.splitlines()[-1]).read_text().splitlines())
        assert (study.out / row["model"]).read_text() == gain


def test_a_table_that_is_open_in_a_spreadsheet_ends_no_batch(
    study, command, instant_runs, monkeypatch, recwarn
):
    def locked(path, text, write=comparison.writing.write_text):
        if path.name == "summary.csv":
            raise PermissionError(13, "Access is denied")
        write(path, text)

    study.write({"a.txt": "1"}, grid={"gain": [1, 2]})
    monkeypatch.setattr(comparison.writing, "write_text", locked)
    result = command("batch", study.job)
    assert result.status == 0 and "2 done" in result.out and "summary.csv is out of date" in result.err


def test_a_cluster_without_workers_or_with_another_version_says_so(study, command, monkeypatch, recwarn):
    study.write({"a.txt": "1"})
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        arguments = ["batch", study.job, "--scheduler", cluster.scheduler_address]
        result = command(*arguments, "--wait", 0)
        assert result.status == 1 and "has no workers" in result.err and "--wait" in result.err
        cluster.scale(1)
        cluster.wait_for_workers(1)
        monkeypatch.setattr(Client, "run", lambda client, function: {"tcp://127.0.0.1:1": "vkbench 0.0.1"})
        result = command(*arguments)
        assert result.status == 1 and "another version: vkbench 0.0.1" in result.err
        with Client(cluster, set_as_default=False) as client:
            data = vk.datasets.load()[0]
            there, here = (
                vk.surface(data, 2, b=[0.5, 0.9], c=[-0.5], executor=it).values for it in (client, None)
            )
            assert there.tolist() == here.tolist()


def test_a_cluster_finishes_the_job_when_a_worker_is_killed(study, tmp_path):
    study.write({"a.txt": "1 2", "b.txt": "3 4", "c.txt": "5 6", "helper.py": ""})
    notebook = study.folder / "sum.ipynb"
    notebook.write_text(
        notebook.read_text().replace(
            "import os, time", "import os, time, helper; assert 'study' not in helper.__file__"
        )
    )
    (study.desk / "a.txt.hold").touch()
    contact = tmp_path / "scheduler.json"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(role, *options):
            home = tmp_path / f"{role}{len(list(tmp_path.iterdir()))}"
            home.mkdir()
            arguments = [sys.executable, "-m", "dask", role, "--scheduler-file", contact, *quiet, *options]
            return stack.enter_context(
                background(arguments, cwd=home, env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(home)})
            )

        start("scheduler", "--port", "0")
        workers = {it.pid: it for it in (start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2))}
        address = json.loads(wait_for(lambda: contact.exists() and contact.read_text()))["address"]
        batch = stack.enter_context(background([*VKBENCH, "batch", study.job, "--scheduler", address]))
        [[_, worker]] = wait_for(lambda: study.visits("a.txt"))
        workers[worker].kill()
        (study.desk / "a.txt.hold").unlink()
        assert batch.wait(300) == 0
    assert {parent for _, parent in study.visits("a.txt")} == set(workers)
    table = study.table()
    assert [(study.out / row["model"]).read_text() for row in table.values()] == ["3", "7", "11"]
    assert not any(Path(row["read_from"]).is_relative_to(study.folder) for row in table.values())
    assert "data = 'a.txt'" in html.unescape((study.out / table["a.txt"]["report"]).read_text())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"paramters": {}}, "Did you mean 'parameters'"),
        ({"grid": {"gian": [1]}}, "Did you mean 'gain'"),
        ({"grid": {"gain": 1}}, "must be a list"),
        ({"grid": {"gain": [1]}, "parameters": {"gain": 2}}, "both fixes and varies gain"),
        ({"grid": {"gain": list(range(101)), "desk": list(range(101))}}, "past the limit"),
        ({"parameters": {"model_file": "m.json"}}, "Leave model_file out"),
        ({"data": "*.mat"}, "No file matches"),
        ({"data": "*.csv", "out": "."}, "overwrite the input"),
        ({"timeout": "long"}, "whole number"),
    ],
)
def test_a_bad_job_is_refused_before_anything_runs(study, command, settings, cause):
    study.write({"a.txt": "1", "summary.csv": "mine"}, **settings)
    result = command("batch", study.job)
    assert result.status == 1 and cause in result.err and result.err.count("\n") == 1
    assert not study.out.exists() and (study.folder / "summary.csv").read_text() == "mine"


def test_patterns_and_names(study):
    (study.out / ".finished").mkdir(parents=True)
    (study.folder / "more").mkdir()
    files = {"a.csv": "", "more/a.csv": "", "b[1].txt": "", "job/summary.csv": ""}
    study.write(files, data=["**/*.csv", "b[1].txt", ["*.csv", "more/*"], "a.csv"])
    runs = read_job(study.job).runs
    assert [run.varied["data"] for run in runs] == [
        "a.csv",
        "more/a.csv",
        "b[1].txt",
        ["a.csv", "more/a.csv"],
    ]
    assert len({run.name for run in runs}) == 4


@pytest.mark.parametrize("name", ["structures", "sizes"])
def test_example_jobs_fit_their_notebooks_and_need_no_measured_data(name):
    runs = read_job(Path(__file__).parents[2] / f"reports/{name}.yml").runs
    assert len(runs) > 1 and {run.parameters["data"] for run in runs} == {"simulated-drive"}
