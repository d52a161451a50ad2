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
# Whatever is not named here is the core, layer 0.
LAYERS = {
    **dict.fromkeys(["analysis", "files", "datasets", "thesis"], 1),
    **dict.fromkeys(["drawing", "figures", "course"], 2),
    **dict.fromkeys(["widgets", "report", "batch", "cli", "lab", "__main__"], 3),
}
HEAVY = {"plotly", "ipywidgets", "anywidget", "papermill", "skopt", "sklearn", "pandas", "IPython"}


def import_graph():
    """The package's modules that each one imports at its top level."""
    paths = {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}
    modules, graph = {name.removesuffix(".__init__") for name in paths}, {}
    for name, path in paths.items():
        found = set()
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                found |= {
                    full if (full := f"{base}.{alias.name}") in modules else base for alias in node.names
                }
            elif isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
        graph[name.removesuffix(".__init__")] = found & modules
    return graph


def layer(module):
    return LAYERS.get(f"{module}.".split(".")[1], 0)


def python(script, **options):
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", script], capture_output=True, text=True, **options
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_imports_point_one_way():
    graph = import_graph()
    assert "vkbench.estimation.regression" in graph["vkbench.fitting"]
    assert [(user, used) for user in graph for used in graph[user] if layer(used) > layer(user)] == []
    TopologicalSorter(graph).prepare()  # raises on a cycle


def test_the_package_loads_nothing_until_used_and_the_core_nothing_heavy():
    # These are built on scikit-optimize and pandas, and are loaded only when asked for.
    core = sorted(
        {module for module in import_graph() if layer(module) == 0}
        - {"vkbench.searching.bayes", "vkbench.model.coefficients"}
    )
    script = f"import sys, vkbench; print(*sys.modules); import {', '.join(core)}; print(*sys.modules)"
    at_first, with_the_core = (set(line.split()) for line in python(script).splitlines())
    assert not at_first & {"numpy", "scipy", "numba", *HEAVY}
    assert "vkbench.identification" in with_the_core and not with_the_core & HEAVY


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
