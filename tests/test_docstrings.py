"""`help()` on every public call gives its parameters, its result and an example, and the example runs."""

import doctest
import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import vkbench as vk
from vkbench.marquardt import Settings

API = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
# Calls that no package exports.
DEEPER = [
    "marquardt.marquardt_steps",
    "marquardt.Settings",
    "model.stream.Stream.forecast",
    "searching.ants.ants",
    "searching.bayes.BayesianOptimiser",
    "searching.box.minimise",
    "searching.evolution.evolution",
    "searching.swarm.swarm",
    "widgets.thresholds.threshold_sliders",
    "course.check",  # the rest of that package serves the lessons
]
# Methods without an underscore that only the package itself calls.
INTERNAL = {
    "Basis": {"moved"},
    "BayesianOptimiser": {"proposals"},
    "Comparison": {"median_best"},
    "Contents": {"check", "joined", "of", "shaped", "with_findings"},
    "Exploration": {"code_for", "search"},
    "LiveFigure": {"blank"},
    "Notebook": {"checked", "defaults"},
    "Report": {"write"},
    "Source": {"clear", "load"},
    "Trace": {"of"},
}


def is_ours(item):
    return callable(item) and getattr(item, "__module__", "").startswith("vkbench")


def offered(module):
    """A package's `__all__` or `dir`; of a single module, what it defines."""
    members = {
        name: getattr(module, name) for name in getattr(module, "__all__", dir(module)) if name[0] != "_"
    }
    is_package = hasattr(module, "__path__")
    return {
        name: item
        for name, item in members.items()
        if is_ours(item) and (is_package or item.__module__ == module.__name__)
    }


def exported():
    """The functions and classes of `vk` and of its packages, by their dotted names."""
    found = {name: pkgutil.resolve_name(f"vkbench.{name}") for name in DEEPER} | offered(vk)
    for package in dir(vk):
        if inspect.ismodule(module := getattr(vk, package)) and module is not vk.course:
            found |= {f"{package}.{name}": item for name, item in offered(module).items()}
    return found


def is_constructed(cls):
    """Whether users make one themselves. Other classes are results."""
    return bool(re.search(rf"\b{cls.__name__}\(", API)) or cls is Settings


def result_classes(function):
    """The package's classes that its annotation names."""
    function = inspect.unwrap(function)
    named = (
        function.__globals__.get(word) for word in re.findall(r"\w+", str(function.__annotations__["return"]))
    )
    return [item for item in named if inspect.isclass(item) and is_ours(item)]


def public_methods(cls):
    """By the class that defines them, so that an inherited one counts once."""
    return {
        f"{base.__name__}.{name}": method
        for base in filter(is_ours, cls.__mro__)
        for name in vars(base)
        if name[0] != "_" and name not in INTERNAL.get(base.__name__, ())
        if inspect.isfunction(method := getattr(base, name)) or inspect.ismethod(method)
    }


def public_calls():
    """The exported functions, the classes that users make or that `vk` has, and the methods of all results."""
    calls = {}
    for name, item in exported().items():
        is_class = inspect.isclass(item)
        if is_class and issubclass(item, Exception):
            continue
        if not is_class or is_constructed(item) or name in vk.__all__:
            calls[name] = item
        for cls in [item] if is_class else result_classes(item):
            calls |= public_methods(cls)
    return dict(sorted(calls.items()))


def sections(call):
    """The numpydoc sections by heading, and the summary under ""."""
    pieces = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(call) or "", flags=re.MULTILINE)
    return {"": pieces[0], **dict(zip(pieces[1::2], pieces[2::2], strict=True))}


def faults(call):
    found, is_class = sections(call), inspect.isclass(call)
    entries = [
        line.partition(" :")[0] for line in found.get("Parameters", "").splitlines() if line[:1].strip()
    ]
    named = set(re.findall(r"\w+", " ".join(entries)))
    parameters = inspect.signature(call).parameters if not is_class or is_constructed(call) else {}
    wanted = set(parameters) - {"self"}
    # A **unknown parameter only serves to refuse a misspelt option.
    missing = [f"the parameter {name}" for name in sorted(wanted - named - {"unknown"})]
    if not any(own.kind is own.VAR_KEYWORD for own in parameters.values()):
        missing += [f"a parameter for the entry {name}" for name in sorted(named - wanted)]
    missing += ["a summary"] * (not found[""].strip())
    missing += ["Returns"] * (not is_class and not {"Returns", "Yields"} & set(found))
    return missing + ["Examples"] * (">>>" not in found.get("Examples", ""))


CALLS = public_calls()
# A method that inherits its docstring has its example run once.
EXAMPLES = {
    name: doc for doc, name in {inspect.getdoc(call): name for name, call in CALLS.items()}.items() if doc
}


@pytest.mark.parametrize("name", CALLS)
def test_help_gives_the_parameters_the_result_and_an_example(name):
    assert faults(CALLS[name]) == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs_in_an_empty_folder_without_measured_data(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("VKBENCH_DATA", "VKBENCH_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {"vk": vk, "np": np}, name, None, 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)


def test_every_call_on_the_api_page_is_checked():
    listed = {name for code in re.findall(r"`([^`]*)`", API) for name in re.findall(r"(\w+)\(", code)}
    assert listed - {name.rpartition(".")[2] for name in CALLS} - {"help", "slice", "Path"} == set()


def test_every_exported_function_is_on_the_api_page():
    functions = [name for name, item in exported().items() if not inspect.isclass(item)]
    assert [name for name in functions if not re.search(rf"\b{name.rpartition('.')[2]}[`(]", API)] == []


def test_a_thin_docstring_is_caught():
    def call(data, size):
        """Does something.

        Parameters
        ----------
        data, degree : int
            The size is not named here.
        """

    assert faults(call) == ["the parameter size", "a parameter for the entry degree", "Returns", "Examples"]
