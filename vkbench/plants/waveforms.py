"""The random waveforms that excite the simulated plants, and from which `vk.signals` makes its own."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..checks import Array


def random_phase_sum(samples: int, excited: NDArray[np.bool_], rng: Generator) -> Array:
    """One period of equal sines, at the `excited` lines of its real FFT."""
    return np.fft.irfft(excited * np.exp(2j * np.pi * rng.random(len(excited))), samples)


def step_numbers(samples: int, shortest: int, longest: int, rng: Generator) -> NDArray[np.intp]:
    """The step that each sample belongs to, where each lasts from `shortest` to `longest` samples."""
    ends = np.cumsum(rng.integers(shortest, longest + 1, samples))
    return np.searchsorted(ends, np.arange(samples), side="right")
