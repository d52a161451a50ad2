"""Kernels of a small package, loaded as a new process would load them."""

import importlib
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from vkbench.compiled import cache as kernel_cache
from vkbench.compiled import kernel

IMPORT = "from vkbench.compiled import kernel\n"
SOURCES = {
    "__init__.py": "",
    "settings.py": "GAIN = 2\ndef describe(): return 'plain'\n",
    "deep/__init__.py": "",
    "deep/inner.py": IMPORT + "from ..settings import GAIN\n@kernel\ndef scaled(x): return GAIN * x + 0\n",
    "middle.py": IMPORT + "from .deep import inner\n@kernel\ndef relay(x): return inner.scaled(x)\n",
    "outer.py": IMPORT + "from .middle import relay\n@kernel\ndef total(x): return relay(x) + 1\n",
}


class Package:
    def __init__(self, folder):
        self.folder, self.cache = folder / "toy", folder / "cache"
        for name, text in SOURCES.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.cache.mkdir()

    def edit(self, name, old, new):
        (self.folder / name).write_text(SOURCES[name].replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def load(self):
        self.forget()
        return importlib.import_module("toy.outer").total

    def run(self):
        total = self.load()
        return total(10), "cached" if total.stats.cache_hits else "compiled"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    package = Package(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(kernel_cache, "_folder", lambda: str(package.cache))
    yield package
    package.forget()


def test_an_edit_to_a_callee_or_a_constant_recompiles_the_callers_and_other_edits_do_not(toy):
    assert toy.run() == (21, "compiled")
    toy.edit("settings.py", "plain", "edited")
    assert toy.run() == (21, "cached")
    toy.edit("deep/inner.py", "+ 0", "+ 5")
    assert toy.run() == (26, "compiled")
    toy.edit("settings.py", "GAIN = 2", "GAIN = 3")
    assert toy.run() == (36, "compiled")


def test_a_session_that_outlives_a_pull_leaves_no_old_code_behind(toy):
    total = toy.load()
    toy.edit("deep/inner.py", "+ 0", "+ 5")
    assert total(10) == 21
    assert toy.run() == (26, "compiled")


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-400] + bytes(200) + code[-200:]], ids=["empty", "zeros"]
)
def test_a_damaged_cache_costs_one_recompile(toy, pattern, damage):
    toy.run()
    for file in toy.cache.glob(pattern):
        file.write_bytes(damage(file.read_bytes()))
    assert toy.run() == (21, "compiled")
    assert toy.run() == (21, "cached")


def test_a_disk_that_fills_up_after_the_index_is_written_does_not_revive_old_code(toy, monkeypatch):
    def no_room(self, name, data):
        raise OSError(28, "No space left on device")

    toy.run()
    toy.edit("deep/inner.py", "+ 0", "+ 5")
    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "_save_data", no_room)
    assert [toy.run(), toy.run()] == [(26, "compiled")] * 2


def test_options_apply_to_their_own_kernel_only(toy):
    @kernel(allocates=False, inline=True)
    def first(values):
        return values[0]

    @kernel
    def sum_of_ones(count):
        return np.ones(count).sum()

    @kernel(allocates=False)
    def both(values):
        return first(values) + sum_of_ones(3)

    assert both(np.array([4.0])) == 7
    with pytest.raises(numba.errors.NumbaError, match="NRT"):
        kernel(allocates=False)(lambda count: np.ones(count).sum())(3)


def test_every_kernel_of_the_package_uses_this_cache():
    sources = Path(kernel_cache.__file__).parents[1].rglob("*.py")
    assert [source.name for source in sources if "cache=True" in source.read_text(encoding="utf-8")] == []
