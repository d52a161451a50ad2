"""Imports point one way and stay light, and the package runs where it cannot write."""

import ast
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import vkbench as vk

PACKAGE = Path(vk.__file__).parent
# Each part may import only those before it: the rows above, and its own row to the left.
LAYERS = [
    ["limits", "own_process", "checks", "names", "writing", "compiled", "marquardt", "data"],
    ["systems"],
    ["estimation"],
    ["export", "model", "fitting", "searching", "entropy", "identification"],
    ["plants", "datasets", "files", "drawing", "analysis", "signals", "figures", "comparing", "thesis"],
    ["widgets", "course", "report", "batch", "__init__", "cli", "__main__"],
]
ORDER = [name for row in LAYERS for name in row]
CORE = [name for row in LAYERS[:4] for name in row]
HEAVY = {"plotly", "ipywidgets", "anywidget", "papermill", "skopt", "sklearn", "pandas", "IPython"}
MOST_LOOSE_MODULES = 12


def import_graph(package=PACKAGE):
    """The package's modules that each one imports anywhere: in functions and under TYPE_CHECKING too."""
    paths = {".".join(p.relative_to(package.parent).with_suffix("").parts): p for p in package.rglob("*.py")}
    modules, graph = {name.removesuffix(".__init__") for name in paths}, {}
    for name, path in paths.items():
        found = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                found |= {
                    full if (full := f"{base}.{alias.name}") in modules else base for alias in node.names
                }
            elif isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
        graph[name.removesuffix(".__init__")] = found & modules
    return graph


def part(module):
    """The folder or loose module that holds it."""
    return f"{module}.__init__".split(".")[1]


def python(script, **options):
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True, **options
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_every_part_has_a_place_in_the_layers():
    assert sorted(ORDER) == sorted({part(module) for module in import_graph()})


def test_imports_point_one_way():
    """The order is strict, so this also rules out a circle between folders."""
    pairs = [(user, used) for user, uses in import_graph().items() for used in uses]
    assert ("vkbench.fitting", "vkbench.estimation.regression") in pairs
    assert [(a, b) for a, b in pairs if ORDER.index(part(b)) > ORDER.index(part(a))] == []


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(import_graph()).prepare()  # raises, and names the circle


def test_the_graph_sees_hidden_imports(tmp_path):
    (package := tmp_path / "hiding").mkdir()
    (package / "a.py").write_text("def call():\n    from . import b\n")
    (package / "b.py").write_text("if TYPE_CHECKING:\n    from .c import C\n")
    (package / "c.py").write_text("class C:\n    def call(self):\n        import hiding.a\n")
    assert import_graph(package) == {
        "hiding.a": {"hiding.b"},
        "hiding.b": {"hiding.c"},
        "hiding.c": {"hiding.a"},
    }


def test_only_a_package_s_front_imports_by_name():
    """The graph cannot see such an import. A front uses it to load its own modules on first use."""
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    assert {path.name for path, source in sources.items() if "import_module" in source} == {"__init__.py"}


def test_few_modules_lie_loose():
    assert len([path for path in PACKAGE.glob("*.py") if path.name != "__init__.py"]) <= MOST_LOOSE_MODULES


def test_the_package_loads_nothing_until_used_and_the_core_and_the_analyses_nothing_heavy():
    # These are built on scikit-optimize and pandas, and are loaded only when asked for.
    core = sorted(
        {module for module in import_graph() if part(module) in [*CORE, "analysis"]}
        - {"vkbench.searching.bayes", "vkbench.model.coefficients"}
    )
    script = f"import sys, vkbench; print(*sys.modules); import {', '.join(core)}; print(*sys.modules)"
    at_first, with_the_core = (set(line.split()) for line in python(script).splitlines())
    assert not at_first & {"numpy", "scipy", "numba", *HEAVY}
    assert "vkbench.identification" in with_the_core and not with_the_core & HEAVY


def test_the_explorer_s_first_picture_waits_for_no_slow_import_that_it_can_do_without():
    script = (
        "import sys, vkbench as vk; vk.widgets.explore; vk.widgets.choose_data(interactive=False, plot=False);"
        "import gc; assert gc.isenabled(); print(*sys.modules)"
    )
    assert not {"pandas", "scipy.signal", "scipy.stats", "vkbench.identification"} & set(
        python(script).split()
    )


def test_every_public_name_exists():
    assert all(getattr(vk, name) for name in dir(vk))
    with pytest.raises(AttributeError, match="no attribute 'fitt'"):
        _ = vk.fitt


def test_the_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Files stand where the cache folders would go, which stops even a user whom permissions do not."""
    shutil.copytree(PACKAGE, tmp_path / "vkbench", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in ("vkbench/__pycache__", "vkbench/systems/__pycache__", "home"):
        (tmp_path / blocked).touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    script = "import vkbench as vk; vk.fit; print(vk.__file__, vk.Laguerre(0, 1).filter([1, 2, 3]).ravel())"
    assert (
        python(script, cwd=tmp_path, env=environment)
        == f"{tmp_path / 'vkbench' / '__init__.py'} [0. 1. 2.]\n"
    )
    assert not list(tmp_path.rglob("*.nbi"))
