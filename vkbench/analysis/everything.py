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
from .bands import uncertainty
from .excitation import check_experiment
from .frequency import frequency_response
from .residuals import residual_tests
from .responses import distortion, static_curve, step_responses
from .result import NotApplicable, Parts, Result, require_model
from .series import kernels, order_shares

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MOST_INPUTS, _MOST_RECORDS = 3, 20
_TESTED_SAMPLES, _DRAWN_SAMPLES = 20_000, 1000
_MOST_BAND_TERMS = 800


@dataclass(frozen=True, eq=False, repr=False)
class Overview:
    """`results` by name, and in `skipped` why each of the others is missing. Notebooks draw them all."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.results[name]

    def plot(self) -> dict[str, go.Figure]:
        return {name: result.plot() for name, result in self.results.items()}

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


def overview(model: Model, train: Data, test: Data | None = None) -> Overview:
    """Run what applies to `model`, which was fitted to `train`. Residuals are tested on `test` if given.

    To stay quick it looks at an excerpt of long records and at the first three inputs.
    """
    train, found = matching(require_model(model), train), Overview()
    checked = _excerpt(train if test is None else matching(model, test), _TESTED_SAMPLES)

    def add(name: str, analysis: Callable[..., Result], *arguments: Any, **options: Any) -> None:
        try:
            found.results[name] = analysis(*arguments, **options)
        except NotApplicable as reason:
            found.skipped[name] = str(reason)

    with one_blas_thread():
        add("experiment", check_experiment, train, model)
        add("residuals", residual_tests, model, checked, held_out=test is not None)
        bands = None
        try:
            if model.n_terms > _MOST_BAND_TERMS:
                raise NotApplicable("They are slow for this many terms; call vk.analysis.uncertainty.")
            bands = uncertainty(model, train)
        except NotApplicable as reason:
            found.skipped["uncertainty bands"] = str(reason)
        else:
            longest = max(range(len(checked.records)), key=lambda k: len(checked.records[k].y))
            drawn = checked.record(longest)[:_DRAWN_SAMPLES]
            drawn.name = f"{'training' if test is None else 'held-out'} samples of {drawn.name or 'data'}"
            add("simulation band", bands.simulation, drawn, min(len(drawn) // 10, 50))
        if not model.system.is_linear:
            add("order shares", order_shares, model, _excerpt(train, _TESTED_SAMPLES))
        for name in model.used_inputs[:_MOST_INPUTS]:
            of = f" of {name}" * (len(model.used_inputs) > 1)
            if not (bands and model.system.is_linear):  # the band below shows the same curve
                add(f"kernels{of}", kernels, model, name)
            if bands:
                add(f"h1 band{of}", bands.h1, name)
            add(f"frequency response{of}", frequency_response, model, name)
            add(f"static curve{of}", static_curve, model, name)
            add(f"step responses{of}", step_responses, model, name)
            if not model.system.is_linear:
                add(f"distortion{of}", distortion, model, name)
    for name in model.used_inputs[_MOST_INPUTS:]:
        found.skipped[f"responses to {name}"] = "Pass the input's name to each analysis."
    return found


def _excerpt(data: Data, samples: int) -> Data:
    if (part := excerpt_of(data, samples, _MOST_RECORDS)) is data:
        return data
    part.name = f"part of {data.name or 'data'}"
    return part
