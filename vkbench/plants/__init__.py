"""Seeded simulated plants with a known truth. They share no code with the models that they test."""

from .simulated import CURVES, DYNAMICS, EXCITATIONS, KINDS, NOISES, Plant, drive, random_plant

__all__ = ["CURVES", "DYNAMICS", "EXCITATIONS", "KINDS", "NOISES", "Plant", "drive", "random_plant"]
