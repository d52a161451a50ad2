"""All that an export needs of a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..checks import Array
from ..estimation.experiment import Scaling
from ..systems.form import Form
from ..systems.predictor import Predictor
from ..systems.simulation import run


class Runnable(NamedTuple):
    form: Form
    start_state: Array
    start_inputs: Array  # that hold it
    scaling: Scaling
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    dt: float | None
    input_range: Array
    structure: str
    is_linear: bool
    watch: Callable[[Array], None]  # warns of inputs beyond the range
    predictors: Sequence[Predictor]
    unstable: Sequence[bool]  # for each output
    dead_times: Sequence[int]  # the least of each input, in samples

    def outputs(self, u: Array) -> Array:
        """A run from the start, in the user's units."""
        return self.scaling.unscaled_outputs(run(self.form, self.scaling.inputs(u), self.start_state)[0])
