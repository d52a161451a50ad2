"""Choosing inputs by Rényi dependence, and fitting by entropy.

After K. R. Chernyshov, "System identification methods by minimum error entropy criteria" (in Russian).
Equation numbers are his.
"""

from ..estimation.error_entropy import error_entropy
from .divergence import from_divergence
from .examples import outlier_study, sarmanov, two_of_eight
from .measure import Dependence, dependence
from .renyi import renyi_entropy, worst_case_density, worst_case_entropy
from .rule import excluded, heterogeneity
from .selection import Selection, select_inputs
from .two_stage import FunctionFit, IdentifiabilityWarning, fit_function

__all__ = [
    "Dependence",
    "FunctionFit",
    "IdentifiabilityWarning",
    "Selection",
    "dependence",
    "error_entropy",
    "excluded",
    "fit_function",
    "from_divergence",
    "heterogeneity",
    "outlier_study",
    "renyi_entropy",
    "sarmanov",
    "select_inputs",
    "two_of_eight",
    "worst_case_density",
    "worst_case_entropy",
]
