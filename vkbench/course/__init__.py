"""What the lessons in notebooks/course use: their figures, and `check` for their exercises."""

from .checking import Verdict, check
from .exercises import black_box, mystery_curve
from .figures import (
    approximations,
    bayes_step,
    disagreement,
    marquardt_step,
    overfitting,
    pole_fit,
    pole_map,
    term_growth,
    two_pulses,
)

__all__ = [
    "Verdict",
    "approximations",
    "bayes_step",
    "black_box",
    "check",
    "disagreement",
    "marquardt_step",
    "mystery_curve",
    "overfitting",
    "pole_fit",
    "pole_map",
    "term_growth",
    "two_pulses",
]
