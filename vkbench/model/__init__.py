"""A fitted model in the user's units, with its scores and its summary."""

from .model import ExtrapolationWarning, Model

__all__ = ["ExtrapolationWarning", "Model"]
