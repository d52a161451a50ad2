"""Files that a notebook writes by itself: models and uploads. None takes the place of something else."""

import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..model import Model, load_model

MODELS = Path("models")


def free_path(wanted: Path, replaceable: Callable[[Path], bool]) -> Path:
    """The first of name, name-2, name-3... that is free, or is a file that may be replaced."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    paths = itertools.chain([wanted], numbered)
    return next(path for path in paths if not path.exists() or (path.is_file() and replaceable(path)))


def model_path(model: Model, detail: str = "") -> Path:
    """A path in the folder of models, named after the model's data."""
    MODELS.mkdir(exist_ok=True)
    words = re.findall(r"\w+", re.sub(r"\.\w+\b", "", model.findings.data)[:80] + f" {detail}")
    return MODELS / f"{'-'.join(words) or 'model'}.json"


def save_model(model: Model, path: str | os.PathLike[str] | None = None) -> Path:
    """Save a model without replacing anything but an earlier model of the same data.

    Parameters
    ----------
    model : Model
    path : str or Path, optional
        By default ``models/NAME.json``, after the data's name. If something else is there, the name gets a
        number.

    Returns
    -------
    Path
        Where the model is. `vk.load_model` reads it.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> vk.widgets.save_model(vk.fit(train, vk.Kautz(0.9, -0.6, 4))).name
    'drive-simulated.json'
    """

    def is_of_the_same_data(other: Path) -> bool:
        try:
            return _origin(load_model(other)) == _origin(model)
        except ValueError:
            return False

    target = free_path(Path(path) if path else model_path(model), is_of_the_same_data)
    model.save(target)
    return target


def _origin(model: Model) -> tuple[Any, ...]:
    """What a model remembers of its training data. The output's scale tells two runs of one input apart."""
    signals = model.input_names, model.output_name, model.dt, model.input_range.tolist()
    return model.findings.data, model.findings.samples, *signals, model.scaling.y_scale.tolist()
