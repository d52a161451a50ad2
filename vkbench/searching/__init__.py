"""Searches for the poles, all behind one step-by-step interface."""

from .analytic import best_c, laguerre_pole
from .comparison import compare, descents
from .methods import METHODS
from .regions import REGIONS
from .results import Result, Status, Trace
from .stepping import Search, search

__all__ = [
    "METHODS",
    "REGIONS",
    "Result",
    "Search",
    "Status",
    "Trace",
    "best_c",
    "compare",
    "descents",
    "laguerre_pole",
    "search",
]
