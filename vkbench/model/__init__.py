"""A fitted model in the user's units, with its scores and its summary."""

from .model import Model, load_model
from .trust import ExtrapolationWarning

__all__ = ["ExtrapolationWarning", "Model", "load_model"]
