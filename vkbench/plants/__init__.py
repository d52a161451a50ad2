"""Seeded simulated plants with a known truth. They share no code with the models that they test."""

from .loops import Loop, closed_loop
from .simulated import CURVES, DYNAMICS, EXCITATIONS, KINDS, NOISES, Plant, drive, random_plant

__all__ = [
    "CURVES",
    "DYNAMICS",
    "EXCITATIONS",
    "KINDS",
    "NOISES",
    "Loop",
    "Plant",
    "closed_loop",
    "drive",
    "random_plant",
]
