"""The analyses' pictures. Each is written beside its result, whose `plot()` it is."""

from ..analysis.band import uncertainty_band
from ..analysis.excitation import experiment_panels
from ..analysis.frequency import frequency_panels
from ..analysis.harmonics import distortion_panels
from ..analysis.modal import mode_panels
from ..analysis.orders import order_bars
from ..analysis.residuals import correlation_panels
from ..analysis.series import kernel_panels
from ..analysis.static import steady_states
from ..analysis.steps import step_panels

__all__ = [
    "correlation_panels",
    "distortion_panels",
    "experiment_panels",
    "frequency_panels",
    "kernel_panels",
    "mode_panels",
    "order_bars",
    "steady_states",
    "step_panels",
    "uncertainty_band",
]
