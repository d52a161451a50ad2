"""The standard test signals: multisine, PRBS, multilevel steps and chirp."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, signal

from ..checks import Array, no_unknown_options, one_of, real_array, whole_number
from ..limits import MAX_SAMPLES
from ..plants.waveforms import random_phase_sum, step_numbers
from ..systems.structure import require_flag
from .excitation import Excitation, Request

Inputs = int | Sequence[str] | None

_NYQUIST = 0.5  # cycles per sample
_DEFAULT_TOP = 0.2  # cycles per sample: every second harmonic is still below the Nyquist frequency
_ROUNDING = 1e-9  # a band's edge that is given as a line's frequency includes that line
_CLIP_LEVELS = (1.0, 1.5)  # times the RMS, first and last: hard clipping moves far, and soft settles
_CLIP_ROUNDS = 300
_SHUFFLES = 100  # orders of an input's levels, of which the least correlated with the other inputs is kept
_WORK = 30_000_000  # samples × rounds or shuffles: about a second
FEWEST_BITS = 3  # for each input; the shortest maximum-length sequence


def multisine(
    samples: int,
    limits: ArrayLike = (-1.0, 1.0),
    *,
    band: ArrayLike | None = None,
    periods: int = 1,
    odd: bool = False,
    low_crest: bool = True,
    inputs: Inputs = None,
    dt: float | None = None,
    seed: int = 0,
    **unknown: Any,
) -> Excitation:
    """A periodic sum of sines of equal amplitude and random phase.

    Parameters
    ----------
    samples : int
        In all periods together.
    limits : (low, high), or such a pair for each input
        The signal reaches both, and passes neither.
    band : (low, high), optional
        In Hz, or in cycles per sample without `dt`. By default up to a fifth of the sampling rate.
    periods : int
        Must divide `samples`.
    odd : bool
        Only odd harmonics, so that even distortion falls on the empty lines between them.
    low_crest : bool
        Move the phases to fit more power within the limits. Without it the amplitudes are near Gaussian.
    inputs : int or list of str, optional
        How many, or their names. They take the lines in turn, so they are uncorrelated at every lag.
    dt : float, optional
        Sampling period in seconds.
    seed : int

    Returns
    -------
    Excitation
        Works as an array, and has `save`.

    Examples
    --------
    >>> vk.signals.multisine(1000, (0, 10), band=(1, 20), periods=2, odd=True, dt=0.01)
    <Excitation u: 1,000 samples, dt = 0.01 s; odd multisine of 48 lines from 1 to 19.8 Hz, period 500>
    """
    no_unknown_options(unknown, ("limits", "band", "periods", "odd", "low_crest", "inputs", "dt", "seed"))
    request = Request.checked(samples, limits, inputs, dt, seed)
    period, count = _period(request, periods), len(request.names)
    low, high = _band(request, band, 0.0)
    harmonics = np.arange(period // 2 + 1)
    # A sine at the Nyquist frequency has no phase to choose.
    lines = harmonics[1 : (period + 1) // 2 : 2 if require_flag("odd", odd) else 1]
    lines = lines[(lines >= low * period * (1 - _ROUNDING)) & (lines <= high * period * (1 + _ROUNDING))]
    if len(lines) < count:
        raise ValueError(
            f"The band from {request.band_text(low, high)} holds {len(lines)} line(s) of a period of "
            f"{period:,} samples, too few for {count} input(s). Widen the band, or lengthen the period."
        )
    waves = [random_phase_sum(period, np.isin(harmonics, lines[k::count]), request.rng) for k in range(count)]
    if require_flag("low_crest", low_crest):
        waves = [_with_low_crest(wave, _affordable(_CLIP_ROUNDS, period * count)) for wave in waves]
    reach = request.band_text(lines[0] / period, lines[-1] / period)
    description = f"{'odd ' * odd}multisine of {len(lines):,} lines from {reach}, period {period:,}"
    return request.filled([np.tile(wave, periods) for wave in waves], description)


def _with_low_crest(wave: Array, rounds: int) -> Array:
    """Clip the peaks, restore the amplitude spectrum, and repeat. Returns the round with the least range."""
    amplitudes, best = np.abs(fft.rfft(wave)), wave
    for level in wave.std() * np.linspace(*_CLIP_LEVELS, rounds):
        clipped = fft.rfft(wave.clip(-level, level))
        wave = fft.irfft(amplitudes * clipped / np.abs(clipped).clip(1e-300), len(wave))
        best = min(best, wave, key=np.ptp)
    return best


def prbs(
    samples: int,
    limits: ArrayLike = (-1.0, 1.0),
    *,
    hold: int = 1,
    periods: int = 1,
    inputs: Inputs = None,
    dt: float | None = None,
    seed: int = 0,
    **unknown: Any,
) -> Excitation:
    """A maximum-length binary sequence. Its two levels show a plant's dynamics, but no curve between them.

    Parameters
    ----------
    samples : int
        A period of `hold` × (2ⁿ − 1) samples is one whole sequence. Any other is the start of the next longer one.
    limits : (low, high), or such a pair for each input
        The two levels.
    hold : int
        Samples for each bit. The power halves at 0.44 / `hold` of the sampling rate.
    periods : int
        Must divide `samples`.
    inputs : int or list of str, optional
        How many, or their names. They start evenly apart in the sequence, and are uncorrelated at shorter lags.
    dt : float, optional
        Sampling period in seconds.
    seed : int
        Sets where the sequence starts.

    Returns
    -------
    Excitation
        Works as an array, and has `save`.

    Examples
    --------
    >>> vk.signals.prbs(508, (20, 80), hold=4, inputs=["Q1", "Q2"])
    <Excitation Q1, Q2: 508 samples; PRBS of order 7, each bit held for 4>
    """
    no_unknown_options(unknown, ("limits", "hold", "periods", "inputs", "dt", "seed"))
    request = Request.checked(samples, limits, inputs, dt, seed)
    period, count = _period(request, periods), len(request.names)
    bits = -(-period // whole_number("hold", hold, 1))
    if bits < FEWEST_BITS * count:
        raise ValueError(
            f"A period of {period:,} samples has {bits} bit(s) at hold={hold}, and {count} input(s) need "
            f"{FEWEST_BITS * count}. Shorten the hold, or lengthen the period."
        )
    order = bits.bit_length()
    sequence = signal.max_len_seq(order)[0]
    starts = request.rng.integers(len(sequence)) + np.arange(count) * len(sequence) // count
    waves = [np.tile(np.roll(sequence, -start)[np.arange(period) // hold], periods) for start in starts]
    return request.filled(waves, f"PRBS of order {order}, each bit held for {hold:,}")


def steps(
    samples: int,
    limits: ArrayLike = (-1.0, 1.0),
    *,
    hold: int | tuple[int, int] | None = None,
    levels: int | None = None,
    inputs: Inputs = None,
    dt: float | None = None,
    seed: int = 0,
    **unknown: Any,
) -> Excitation:
    """Steps between evenly spaced levels, in random order. Every level is visited equally often.

    Parameters
    ----------
    samples : int
    limits : (low, high), or such a pair for each input
        The lowest level and the highest.
    hold : int or (shortest, longest), optional
        Samples for each step, drawn evenly between the two. By default from 1 to the square root of `samples`.
    levels : int, optional
        By default each step has a level of its own.
    inputs : int or list of str, optional
        How many, or their names. Each has its own steps, in an order that is chosen for low correlation.
    dt : float, optional
        Sampling period in seconds.
    seed : int

    Returns
    -------
    Excitation
        Works as an array, and has `save`.

    Examples
    --------
    >>> np.unique(vk.signals.steps(600, (0, 100), hold=(5, 30), levels=5)).tolist()
    [0.0, 25.0, 50.0, 75.0, 100.0]
    """
    no_unknown_options(unknown, ("limits", "hold", "levels", "inputs", "dt", "seed"))
    request = Request.checked(samples, limits, inputs, dt, seed)
    shortest, longest = _holds((1, math.isqrt(samples)) if hold is None else hold)
    needed = 2 if levels is None else whole_number("levels", levels, 2)
    waves: list[Array] = []
    for _ in request.names:
        step = step_numbers(samples, shortest, longest, request.rng)
        if (count := step[-1] + 1) < needed:
            raise ValueError(
                f"{samples:,} samples hold {count} step(s), too few for {needed:,} levels. "
                "Shorten the hold, or take more samples."
            )
        values = np.arange(count) % (levels or count)
        shuffles = _affordable(_SHUFFLES, samples * len(request.names) ** 2) if waves else 1
        orders = (request.rng.permutation(values)[step] for _ in range(shuffles))
        waves.append(min(orders, key=lambda own: _likeness(own, waves)))
    held = f"{shortest:,}" + f" to {longest:,}" * (longest > shortest)
    return request.filled(waves, f"steps{f' on {levels} levels' * bool(levels)}, each held for {held}")


def chirp(
    samples: int,
    limits: ArrayLike = (-1.0, 1.0),
    *,
    band: ArrayLike | None = None,
    sweep: str = "logarithmic",
    inputs: Inputs = None,
    dt: float | None = None,
    seed: int = 0,
    **unknown: Any,
) -> Excitation:
    """A sine whose frequency rises through a band.

    Parameters
    ----------
    samples : int
    limits : (low, high), or such a pair for each input
        The signal reaches both, and passes neither.
    band : (low, high), optional
        In Hz, or in cycles per sample without `dt`. By default from one cycle in the whole signal to a fifth of
        the sampling rate.
    sweep : "logarithmic" or "linear"
        The same time for each octave, or for each hertz.
    inputs : int or list of str, optional
        How many, or their names. They start evenly apart in the sweep and wrap round, so their frequencies differ.
    dt : float, optional
        Sampling period in seconds.
    seed : int
        Sets the phase.

    Returns
    -------
    Excitation
        Works as an array, and has `save`.

    Examples
    --------
    >>> vk.signals.chirp(2000, (-5, 5), band=(0.1, 10), dt=0.01)
    <Excitation u: 2,000 samples, dt = 0.01 s; logarithmic chirp from 0.1 to 10 Hz>
    """
    no_unknown_options(unknown, ("limits", "band", "sweep", "inputs", "dt", "seed"))
    request = Request.checked(samples, limits, inputs, dt, seed)
    (low, high), count = _band(request, band, min(1 / samples, _DEFAULT_TOP / 2)), len(request.names)
    if one_of("sweep", sweep, ("logarithmic", "linear")) == "logarithmic" and low == 0:
        raise ValueError(
            "A logarithmic sweep cannot start at 0. Raise the band's low end, or pass sweep='linear'."
        )
    if high * samples < count:
        raise ValueError(
            f"{samples:,} samples hold under one cycle for each input, from {request.band_text(low, high)}. "
            "Raise the band, or take more samples."
        )
    wave = signal.chirp(np.arange(samples), low, samples - 1, high, sweep, request.rng.uniform(0, 360))
    waves = [np.roll(wave, -k * samples // count) for k in range(count)]
    return request.filled(waves, f"{sweep} chirp from {request.band_text(low, high)}")


def _period(request: Request, periods: int) -> int:
    if request.samples % whole_number("periods", periods, 1):
        raise ValueError(f"{request.samples:,} samples do not divide into {periods:,} whole periods.")
    return int(request.samples // periods)


def _band(request: Request, band: ArrayLike | None, default_low: float) -> tuple[float, float]:
    """In cycles per sample."""
    if band is None:
        return default_low, _DEFAULT_TOP
    ends = real_array("band", band) * (request.dt or 1.0)
    if ends.shape != (2,) or not 0 <= ends[0] < ends[1]:
        raise ValueError(f"band must be (low, high) with 0 <= low < high, not {band!r}.")
    if ends[1] > _NYQUIST * (1 + _ROUNDING):
        raise ValueError(
            f"The band {band!r} passes the Nyquist frequency: it must lie within {request.band_text(0, _NYQUIST)}."
            + " For a band in Hz, pass dt." * (request.dt is None)
        )
    return ends[0], ends[1]


def _holds(hold: Any) -> tuple[int, int]:
    ends = tuple(hold) if np.iterable(hold) else (hold, hold)
    if len(ends) != 2:
        raise ValueError(f"hold must be a number of samples or (shortest, longest), not {hold!r}.")
    shortest = whole_number("hold", ends[0], 1, MAX_SAMPLES)
    return shortest, whole_number("the longest hold", ends[1], shortest, MAX_SAMPLES)


def _affordable(most: int, samples: int) -> int:
    """How many passes to make over so many samples."""
    return int(np.clip(_WORK // samples, 1, most))


def _likeness(wave: Array, others: list[Array]) -> float:
    """The largest correlation with any of them."""
    return max((abs(np.corrcoef(wave, other)[0, 1]) for other in others), default=0.0)
