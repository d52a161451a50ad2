"""Helper processes for work that is mostly Python, which threads cannot share.

A library's pool would make the caller wait a second for its workers to import numba, and again for them to end.
Here the caller's process starts on the work at once, and a helper joins in when it is ready.
"""

import atexit
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from ..own_process import HELPERS_VARIABLE, STARTUP
from .threads import cores

Result = TypeVar("Result")

_MOST_HELPERS = 3  # each holds 200 MB of libraries, and a search seldom has work for more
_IDLE_SECONDS = 300  # after which a helper gives its memory back


class Team:
    """This process and its helpers, each of which first calls `prepare`."""

    def __init__(self, prepare: Callable[[], object]) -> None:
        self._helpers = _running_helpers()
        self._free: SimpleQueue[_Helper | None] = SimpleQueue()  # None stands for this process
        for place in [None] * (1 if self._helpers else cores()):
            self._free.put(place)
        self.size = self._free.qsize() + len(self._helpers)
        for helper in self._helpers:
            threading.Thread(target=self._enlist, args=(helper, pickle.dumps(prepare)), daemon=True).start()

    def _enlist(self, helper: "_Helper", question: bytes) -> None:
        if helper.answer(question):
            self._free.put(helper)

    def call(self, work: Callable[[], Result]) -> Result:
        """On whichever is free. If a helper fails, the work is done here, which also raises any error of its own.

        Work that stays here is pickled too: that can change an array's layout, and so the last digit of a result.
        """
        question, helper = pickle.dumps(work), self._free.get()
        try:
            return pickle.loads((helper and helper.answer(question)) or _answer(question))
        finally:
            self._free.put(helper)

    def dismiss(self) -> None:
        """End the helpers, in the middle of their work."""
        for helper in self._helpers:
            helper.end()


class _Helper:
    def __init__(self) -> None:
        self._lock, self._parent = threading.Lock(), os.getpid()
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", f"{STARTUP}; from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        atexit.register(self.end)
        # Unless someone waits for it, an ended process stays listed, and holds up the shutdown of a notebook's kernel.
        threading.Thread(target=self.process.wait, daemon=True).start()

    def answer(self, question: bytes) -> bytes | None:
        """None if it has ended."""
        with self._lock, suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
            pickle.dump(question, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        self.end()
        return None

    def end(self) -> None:
        if self.is_ours:
            with suppress(OSError, ValueError), self.process:
                self.process.kill()

    @property
    def is_ours(self) -> bool:
        """A fork inherits its parent's helpers, and must leave them alone."""
        return self._parent == os.getpid()


_helpers: list[_Helper] = []
_starting = threading.Lock()


def _running_helpers() -> list[_Helper]:
    """One for each further core. A worker of some other pool gets none, since the cores are in use already."""
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return []  # a program that embeds Python would only start itself again
    usual = 0 if multiprocessing.parent_process() else min(cores() - 1, _MOST_HELPERS)
    stated = os.environ.get(HELPERS_VARIABLE) or str(usual)
    if not stated.isdecimal():
        raise ValueError(
            f"{HELPERS_VARIABLE} must be a whole number of processes, such as 0, not {stated!r}."
        )
    wanted = min(int(stated), cores())
    with _starting, suppress(OSError):
        _helpers[:] = [helper for helper in _helpers if helper.is_ours and helper.process.returncode is None]
        while len(_helpers) < wanted:
            _helpers.append(_Helper())
    return _helpers[:wanted]


def _answer(question: bytes) -> bytes:
    return pickle.dumps(pickle.loads(question)())


def serve() -> None:
    """A helper's life. It ends with the caller's process, or at its first error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the answers
    while True:
        (idle := threading.Timer(_IDLE_SECONDS, os._exit, [0])).daemon = True
        idle.start()
        question = pickle.load(sys.stdin.buffer)
        idle.cancel()
        pickle.dump(_answer(question), answers)
        answers.flush()
