"""The case study of H. de S. Serafin's MSc thesis (UTFPR, 2022), recomputed beside its printed values."""

from . import printed
from .equations import equation
from .study import BAYES, LM, SIZES, Study, load
from .tables import latex, shown

__all__ = ["BAYES", "LM", "SIZES", "Study", "equation", "latex", "load", "printed", "shown"]
