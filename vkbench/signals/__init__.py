"""Inputs for experiments: the standard test signals, and the one that a model most needs next."""

from .excitation import Excitation
from .standard import chirp, multisine, prbs, steps
from .suggestion import Suggestion, suggest

__all__ = ["Excitation", "Suggestion", "chirp", "multisine", "prbs", "steps", "suggest"]
