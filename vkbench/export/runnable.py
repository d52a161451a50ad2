"""All that an export needs of a model."""

from collections.abc import Callable
from typing import NamedTuple

from ..checks import Array
from ..estimation.experiment import Scaling
from ..systems.form import Form


class Runnable(NamedTuple):
    form: Form
    rest_state: Array
    scaling: Scaling
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    dt: float | None
    input_range: Array
    structure: str
    is_linear: bool
    watch: Callable[[Array], None]  # warns of inputs beyond the range
