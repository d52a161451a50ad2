"""Every analysis that applies to a model, in one call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..compiled import one_blas_thread
from ..data import Data
from ..estimation.excerpts import excerpt_of
from ..model import Model
from ..model.matching import matching
from ..model.summary import html_of
from .bands import Uncertainty, uncertainty
from .excitation import check_experiment
from .frequency import frequency_response
from .harmonics import distortion
from .integrators import integrator_count
from .modal import modes
from .orders import order_shares
from .residuals import residual_tests
from .result import NotApplicable, Parts, Result, require_model
from .series import kernels
from .static import static_curve, steady_rate
from .steps import step_responses
from .subject import Output, output_data, output_model, parameter_count

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_INPUTS, _MOST_RECORDS = 3, 20
_TESTED_SAMPLES, _DRAWN_SAMPLES = 20_000, 1000
_MOST_BAND_PARAMETERS = 800


@dataclass(frozen=True, eq=False, repr=False)
class Overview:
    """`results` by name, and in `skipped` why each of the others is missing. Notebooks draw them all."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.results[name]

    def plot(self) -> dict[str, go.Figure]:
        """Draw every result.

        Returns
        -------
        dict
            A plotly figure for each name in `results`.

        Examples
        --------
        >>> train = vk.plants.drive()
        >>> figures = vk.analysis.overview(vk.fit(train, vk.Kautz(0.9, -0.7, 2), degree=1), train).plot()
        """
        return {name: result.plot() for name, result in self.results.items()}

    def _add(self, name: str, analysis: Callable[..., Result], *arguments: Any, **options: Any) -> None:
        try:
            self.results[name] = analysis(*arguments, **options)
        except NotApplicable as reason:
            self.skipped[name] = str(reason)

    def _left_out(self) -> Parts:
        names: dict[str, list[str]] = {}
        for name, reason in self.skipped.items():
            names.setdefault(reason, []).append(name)
        return "Left out", [f"{', '.join(alike)}: {reason}" for reason, alike in names.items()], []

    def __repr__(self) -> str:
        title, lines, _ = self._left_out()
        return "\n\n".join([*map(repr, self.results.values()), *["\n".join([title, *lines])] * bool(lines)])

    def _ipython_display_(self) -> None:
        from IPython.display import HTML, display

        from ..drawing.style import CONFIG

        for result in self.results.values():
            display(result)
            result.plot().show(config=CONFIG)
        if self.skipped:
            display(HTML(html_of(*self._left_out())))


def overview(model: Model, train: Data, test: Data | None = None, *, output: Output = None) -> Overview:
    """Run every analysis that applies. To stay quick it takes an excerpt of long records, and three inputs.

    Parameters
    ----------
    model : Model
    train : Data
        The data that the model was fitted to.
    test : Data, optional
        Held-out data for the residual tests and the simulation band, which otherwise use `train`.
    output : str or int, optional
        Only this output; by default all of them.

    Returns
    -------
    Overview
        Index it by a result's name; with several outputs that ends in "for" and the output. `skipped` says why any is
        left out. As the last line of a notebook cell it shows them all.

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> found = vk.analysis.overview(vk.fit(train, vk.Kautz(0.9, -0.7, 4)), train, test)
    >>> verdict = found["residuals"].verdict
    """
    if output is not None:
        train, test = (
            output_data(model, train, output),
            None if test is None else output_data(model, test, output),
        )
        model = output_model(model, output)
    train, found = matching(require_model(model), train), Overview()
    checked = _excerpt(train if test is None else matching(model, test), _TESTED_SAMPLES)
    with one_blas_thread():
        found._add("experiment", check_experiment, train, model)
        for name in model.output_names:
            own = _of_output(model, name, train, checked, held_out=test is not None)
            ending = f" for {name}" * (len(model.output_names) > 1)
            found.results.update({key + ending: result for key, result in own.results.items()})
            found.skipped.update({key + ending: reason for key, reason in own.skipped.items()})
    return found


def _of_output(whole: Model, output: str, train: Data, checked: Data, held_out: bool) -> Overview:
    model, found, bands = whole.outputs[output], Overview(), None
    found._add("residuals", residual_tests, whole, checked, output=output, held_out=held_out)
    try:
        if parameter_count(model) > _MOST_BAND_PARAMETERS:
            raise NotApplicable("They are slow for this many parameters; call vk.analysis.uncertainty.")
        bands = uncertainty(whole, train, output=output)
    except NotApplicable as reason:
        found.skipped["uncertainty bands"] = str(reason)
    else:
        longest = max(range(len(checked.records)), key=lambda k: len(checked.records[k].y))
        drawn = checked.record(longest)[:_DRAWN_SAMPLES]
        drawn.name = f"{'held-out' if held_out else 'training'} samples of {drawn.name or 'data'}"
        found._add("simulation band", bands.simulation, drawn)
    found._add("modes", modes, model)
    if not model.system.is_linear:
        found._add("order shares", order_shares, whole, _excerpt(train, _TESTED_SAMPLES), output=output)
    for name in model.used_inputs[:_MOST_INPUTS]:
        _add_responses(found, model, name, bands)
    for name in model.used_inputs[_MOST_INPUTS:]:
        found.skipped[f"responses to {name}"] = "Pass the input's name to each analysis."
    return found


def _add_responses(found: Overview, model: Model, input: str, bands: Uncertainty | None) -> None:
    of = f" of {input}" * (len(model.used_inputs) > 1)
    if not (bands and model.system.is_linear):  # the band below shows the same curve
        found._add(f"kernels{of}", kernels, model, input)
    if bands:
        found._add(f"h1 band{of}", bands.h1, input)
    found._add(f"frequency response{of}", frequency_response, model, input)
    found._add(f"static curve{of}", static_curve, model, input)
    if integrator_count(model):
        found._add(f"steady rate{of}", steady_rate, model, input)
    found._add(f"step responses{of}", step_responses, model, input)
    if not model.ensemble.is_linear:
        found._add(f"distortion{of}", distortion, model, input)


def _excerpt(data: Data, samples: int) -> Data:
    if (part := excerpt_of(data, samples, _MOST_RECORDS)) is data:
        return data
    part.name = f"part of {data.name or 'data'}"
    return part
