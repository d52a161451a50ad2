"""The explorer's menus and buttons, and its table of errors."""

import html
from typing import Any

import ipywidgets

from .. import limits
from .controls import button, labelled
from .exploration import Fitted, Split
from .pole_panel import pole_words

STRUCTURE = ("basis", "size", "degree", "delay", "plain", "per_order")  # the controls that a Setting fills
ERROR_NAMES = {
    "training_mse": "training",
    "validation_mse": "held-out blocks",
    "held_out_mse": "held-out test",
}


def explorer_controls() -> dict[str, Any]:
    bases = [("Kautz", "kautz"), ("Laguerre", "laguerre"), ("GOBF", "gobf")]
    models = [("default", False), ("plain (thesis)", True)]
    regions = [("complex poles", "complex"), ("all stable poles", "stable")]
    return {
        "basis": ipywidgets.Dropdown(options=bases, **labelled("Basis", "135px")),
        "size": ipywidgets.BoundedIntText(min=1, max=limits.MAX_BASIS_SIZE, **labelled("Size", "85px")),
        "degree": ipywidgets.BoundedIntText(min=1, max=limits.MAX_DEGREE, **labelled("Degree", "100px")),
        "delay": ipywidgets.BoundedIntText(min=0, max=limits.MAX_DELAY, **labelled("Delay", "100px")),
        "plain": ipywidgets.Dropdown(options=models, **labelled("Model", "165px")),
        "per_order": ipywidgets.Checkbox(indent=False, **labelled("Poles per order")),
        "output": ipywidgets.Dropdown(**labelled("Explain", "160px")),
        "region": ipywidgets.Dropdown(options=regions, **labelled("Region", "180px")),
        "pin": button("Pin", "thumb-tack", "Keep this model, to compare it with others"),
        "save": button("Save", "save", "Save this model in the folder models"),
        "code": ipywidgets.ToggleButton(description="Python", icon="code", layout={"width": "auto"}),
        "whole": ipywidgets.Checkbox(indent=False, **labelled("Plot all samples")),
    }


def readout(fitted: Fitted, section: int, previewed: Split | None) -> str:
    setting, train = fitted.setting, fitted.runs[0].data
    moving = setting.poles.sections[min(section, len(setting.poles.sections) - 1)]
    samples = f"{len(train):,} samples of {html.escape(train.label)}"
    if previewed is not None:
        samples = f'<b class="vk-preview">Preview</b>: {len(train):,} of {len(previewed.train):,} samples'
    rows = "".join(
        f'<tr><td>{ERROR_NAMES[name]}</td><td data-error="{name}">{value:.4g}</td></tr>'
        for name, value in fitted.errors.items()
    )
    return (
        f"<div>Pole{'s' * (len(moving) > 1)} {pole_words(moving)}</div>"
        f"<div>{'Plain' if setting.plain else 'Default'} model, {fitted.model.n_terms:,} terms</div>"
        f"<div>{samples}</div>"
        f'<table><tr><th colspan="2">Free-run mean squared error</th></tr>{rows}</table>'
    )
