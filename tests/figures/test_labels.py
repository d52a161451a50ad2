"""Every figure that shows the user's names, with long names and five inputs, as Chromium lays it out."""

from dataclasses import replace

import numpy as np
import pytest
from example_models import example, renamed
from plotly.io import to_json
from plotly.offline import get_plotlyjs
from scipy.signal import lfilter

import vkbench as vk
from vkbench.drawing.labels import wrapped

INPUTS = [
    "Steam valve position [%]",
    "Feed water temperature [°C]",
    "Recirculation pump speed [rpm]",
    "Plant.Boiler2.FuelGas.HeaderPressure_PV",
    "Ambient relative humidity [%]",
]
OUTPUT = "Superheater outlet temperature [°C]"

# The pairs of texts that print over each other, and the texts that leave the figure.
CLASHES = """async ([figure, width]) => {
    const plot = document.querySelector("#plot");
    await Plotly.newPlot(plot, figure.data, {...figure.layout, width});
    const frame = plot.querySelector(".main-svg").getBoundingClientRect();
    const texts = [...plot.querySelectorAll("svg text")].filter((text) => text.textContent.trim());
    const boxes = texts.map((text) => text.getBoundingClientRect());
    const shared = (a, b) => Math.min(
        Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top));
    const beyond = (a) => Math.max(
        frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
    return boxes.flatMap((box, i) => [
        ...(beyond(box) > 3 ? [texts[i].textContent] : []),
        ...texts.filter((_, k) => k < i && shared(box, boxes[k]) > 3)
            .map((other) => `${texts[i].textContent} / ${other.textContent}`),
    ]);
}"""


def boiler():
    rng = np.random.default_rng(0)
    u = rng.normal(size=(900, 5))
    x = lfilter([0, 0.3], [1, -0.7], u @ [1, 0.7, 0.5, 0.4, 0.3])
    y = 480 + x + 0.4 * x**2 + 0.02 * rng.normal(size=len(x))
    name = "2024-03-18 boiler 2 commissioning.csv"
    return vk.Data(50 + 10 * u, y, 2.0, input_names=INPUTS, output_name=OUTPUT, name=name, simulated=True)


def named(model):
    return replace(renamed(model, OUTPUT), input_names=tuple(INPUTS[2:4]))


def figures_with_names():
    train, test = boiler().split(0.8)
    dense, wiener = (vk.fit(train, vk.Laguerre(0.7, 2), rank=rank) for rank in (None, 1))
    selection, found = vk.select_inputs(train, 2, 1), vk.search(train, 1, 1, "lm")
    figures = {
        "signals": vk.figures.signals(train, test),
        "comparison": vk.figures.comparison(dense, train, test),
        "compare": vk.compare({OUTPUT: dense, INPUTS[3]: wiener}, [train, test], steps=5).plot(),
        "dependence": vk.figures.dependence_by_lag(selection),
        "unit square": vk.figures.unit_square(selection),
        "surface": vk.figures.error_surface(vk.surface(train, 1, 1, [0.2, 0.5], [-0.5, -0.2])),
        "start map": vk.figures.start_map([found]),
    }
    for draw in (vk.figures.block_diagram, vk.figures.linear_blocks, vk.figures.nonlinearity):
        figures |= {f"{draw.__name__} {model.structure}": draw(model) for model in (dense, wiener)}
        figures[f"{draw.__name__} state space"] = draw(named(example("end stop")))
    return figures | vk.analysis.overview(dense, train, test).plot()


def test_no_label_prints_over_another_or_leaves_its_figure(offline_page):
    offline_page.set_content('<div id="plot"></div>')
    offline_page.add_script_tag(content=get_plotlyjs())
    clashes = {
        name: offline_page.evaluate(
            f"([json, width]) => ({CLASHES})([JSON.parse(json), width])", [json, 1000]
        )
        for name, json in ((name, to_json(figure)) for name, figure in figures_with_names().items())
    }
    assert {name: found for name, found in clashes.items() if found} == {}


@pytest.mark.parametrize(
    ("label", "lines"),
    [
        ("Steam valve position", ["Steam", "valve", "position"]),
        ("<b>a&lt;b</b> c", ["<b>a&lt;b</b> c"]),
        ("&lt;" * 10, ["&lt;" * 8, "&lt;" * 2]),
        ("x" * 100, ["x" * 8, "x" * 8, "x" * 8 + "…"]),
    ],
)
def test_wrapping_keeps_markup_whole(label, lines):
    assert wrapped(label, 8).split("<br>") == lines
