"""Looking inside a model and checking it. Each call gives a result that prints itself and has `plot()`.

A result's picture stands beside it, and imports `drawing` when it is called, so that plotly loads only then.
"""

from .band import Band
from .bands import Uncertainty, uncertainty
from .everything import Overview, overview
from .excitation import ExperimentCheck, check_experiment
from .frequency import FrequencyResponse, frequency_response
from .harmonics import Distortion, distortion
from .modal import Modes, modes
from .operating_point import linearised, operating_point
from .orders import OrderShares, order_shares
from .residuals import ResidualTests, residual_tests
from .result import NotApplicable
from .series import Kernels, kernels
from .static import StaticCurve, SteadyRate, static_curve, steady_rate
from .steps import StepResponses, step_responses

__all__ = [
    "Band",
    "Distortion",
    "ExperimentCheck",
    "FrequencyResponse",
    "Kernels",
    "Modes",
    "NotApplicable",
    "OrderShares",
    "Overview",
    "ResidualTests",
    "StaticCurve",
    "SteadyRate",
    "StepResponses",
    "Uncertainty",
    "check_experiment",
    "distortion",
    "frequency_response",
    "kernels",
    "linearised",
    "modes",
    "operating_point",
    "order_shares",
    "overview",
    "residual_tests",
    "static_curve",
    "steady_rate",
    "step_responses",
    "uncertainty",
]
