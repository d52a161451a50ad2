"""A model's LaTeX is read back as arithmetic, and run."""

import re
from dataclasses import replace

import numpy as np
import pytest
from example_models import EXAMPLES, example, inputs, renamed, unclipped
from latex2mathml.converter import convert
from scipy.interpolate import BSpline
from scipy.signal import lfilter

import vkbench as vk
from vkbench.systems.series import Series

SAMPLES = 300
B = BSpline.basis_element(np.arange(-2, 3), extrapolate=False)


class Ratio:
    """A transfer function, which filters the signal that it is multiplied with."""

    def __init__(self, above, below):
        self.above, self.below = np.poly1d(above), np.poly1d(below)

    def __pow__(self, n):
        return Ratio(self.above**n, self.below**n)

    def __mul__(self, other):
        if isinstance(other, Ratio):
            return Ratio(self.above * other.above, self.below * other.below)
        return lfilter(np.pad(self.above.c, (self.below.order - self.above.order, 0)), self.below.c, other)


def python(latex):
    for pattern, replacement in [
        (r"\^\{(-?\d+)\}", r"**\1"),
        (r"_\{(\d+)\}", r"\1"),
        (r"\\frac\{(.*?)\}\{(.*?)\}", r"Ratio(\1, \2)"),
        (r"\\sqrt\{(.*?)\}", r"(\1)**0.5"),
        (r"\\,|\\times", "*"),
        (r"\\(min|max)", r"np.\1imum"),
        (r"\\infty", "np.inf"),
        (r"\(t - (\d+)\)", r"[np.maximum(t - \1, 0)]"),
        (r"\([tq]\)", ""),
    ]:
        latex = re.sub(pattern, replacement, latex)
    return latex


def output_of(latex, u, y_first):
    """All the equations in turn, over and over: each pass gets one more sample of a loop right."""
    lines = [
        python(line).split(" &= ")
        for line in latex.replace(" \\\\\n&\\quad", "").splitlines()
        if "&=" in line
    ]
    names = {name.removesuffix("(t + 1)"): np.zeros(len(u)) for name, _ in lines}
    names |= {f"u{k + 1}": column for k, column in enumerate(u.T)}
    names |= {"np": np, "Ratio": Ratio, "q": np.poly1d([1, 0]), "t": np.arange(len(u))}
    names["B"] = lambda s: np.nan_to_num(B(s))
    code = [(name, compile(formula.removesuffix(" \\\\"), name, "eval")) for name, formula in lines]
    for _ in range(len(u)):
        for name, formula in code:
            value = eval(formula, names)
            names[name.removesuffix("(t + 1)")] = np.append(0, value[:-1]) if "t + 1" in name else value
        names["y"][0] = y_first
        names.get("r", [0])[0] = 0  # an inner sum
    return names["y"]


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name != "double integrator"])
def test_the_equations_give_the_model_s_output(name):
    *_, (output, model) = example(name).outputs.items()
    model = unclipped(model) if isinstance(model.system, Series) else model
    u = inputs(model, SAMPLES)
    if isinstance(model.system, Series) and model.system.spline:  # within its span
        u = u.mean(axis=0) + (u - u.mean(axis=0)) / 5
    latex, y = vk.thesis.equation(model, output, digits=14), model.simulate(u)
    assert output_of(latex, u, y[0])[-50:] == pytest.approx(y[-50:], rel=1e-6)
    assert convert(vk.thesis.equation(model))


def test_a_double_integrator_sums_its_readout_twice():
    model = example("double integrator")
    u = inputs(model, SAMPLES)
    y = model.simulate(u)
    written = output_of(vk.thesis.equation(model, digits=14), u, y[0])
    assert np.diff(written, 2)[-50:] == pytest.approx(np.diff(y, 2)[-50:], rel=1e-5)


def test_names_stay_text():
    model = replace(renamed(example("static"), "T_out [%]"), input_names=(r"\input{x} & $5",))
    latex = vk.thesis.equation(model)
    assert r"\text{T\_out [\%]}" in latex and r"\text{\textbackslash{}input\{x\} \& \$5}" in latex
