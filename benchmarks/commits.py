"""Running one script on this checkout's vkbench and on an earlier commit's, turn by turn."""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


@contextmanager
def source_of(commit):
    """The folder that holds the package at `commit`, or this checkout for None."""
    if commit is None:
        yield ROOT
        return
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


@contextmanager
def worker(script, commit=None):
    """A function that sends `script` one line, and returns the line of JSON that it answers with."""
    with source_of(commit) as folder:
        environment = os.environ | {"PYTHONPATH": str(folder)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, script], env=environment, **pipes) as process:

            def ask(line):
                print(line, file=process.stdin, flush=True)
                if not (answer := process.stdout.readline()):
                    sys.exit(f"{commit or 'This checkout'} failed on {line}.")
                return json.loads(answer)

            yield ask
