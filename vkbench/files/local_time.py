"""Stamps in local time, which repeat an hour in autumn and skip one in spring."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..checks import Array
from .sampling import Timed, usual_step
from .times import GAP

_HOUR = 3600.0
# One place for each of the world's common rules on when the clocks change.
_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Mexico_City"),
    *("America/Sao_Paulo", "America/Santiago", "Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem"),
    "Africa/Cairo",
)


def without_clock_changes(parts: list[Timed]) -> list[Timed]:
    """If a zone's rules explain the flaws of one clock, all go by it, so that their signals stay aligned."""
    local = {k: part.clock.seconds for k, part in enumerate(parts) if part.clock.is_local}
    if not any(map(_may_have_changed, local.values())):
        return parts
    candidates = []
    for zone in _ZONES:
        offsets = {k: _offsets(seconds, zone) for k, seconds in local.items()}
        first = next(iter(offsets.values()))[0]
        mended = {k: local[k] - offsets[k] + first for k in local}
        all_exist = not any(np.isnan(seconds).any() for seconds in mended.values())
        if all_exist and any(_is_explained(local[k], mended[k]) for k in local):
            candidates.append(mended)
    if not candidates:
        return parts
    best = min(candidates, key=lambda mended: sum(sum(_flaws(np.sort(it))) for it in mended.values()))
    return [_with_times(part, best[k]) if k in best else part for k, part in enumerate(parts)]


def _may_have_changed(seconds: Array) -> bool:
    steps = np.diff(seconds)
    return bool(steps.min() <= 0 or steps.max() > max(_HOUR, GAP * usual_step(seconds)))


def _offsets(seconds: Array, zone: str) -> Array:
    """How far each stamp is ahead of UTC, and NaN for one that the zone skips."""
    steps = np.diff(seconds, prepend=-np.inf)
    if steps.min() < 0:
        set_back_to = pd.Series(seconds).where(steps < 0).ffill().to_numpy()
        is_second_pass = seconds - set_back_to < _HOUR
    else:  # an hourly log, or one that was sorted
        is_second_pass = steps == 0
    stamps = pd.DatetimeIndex(seconds.astype(np.int64).astype("datetime64[s]"))
    utc = stamps.tz_localize(zone, ambiguous=~is_second_pass, nonexistent="NaT").tz_convert(None)
    return (stamps - utc).total_seconds().to_numpy()


def _flaws(seconds: Array) -> tuple[int, int, int]:
    """How often the time goes back, repeats, and has a gap."""
    steps = np.diff(seconds)
    return int((steps < 0).sum()), int((steps == 0).sum()), int((steps > GAP * usual_step(seconds)).sum())


def _is_explained(written: Array, mended: Array) -> bool:
    backs, repeats, gaps = _flaws(written)
    if backs:
        return _flaws(mended)[0] < backs
    _, repeats_left, gaps_left = _flaws(np.sort(mended))
    if repeats_left < repeats:
        return gaps_left <= gaps
    # In an hourly log that loses rows anyway, one may be lost at just that hour.
    return gaps_left < gaps and (gaps_left == 0 or usual_step(written) < _HOUR)


def _with_times(part: Timed, seconds: Array) -> Timed:
    mended = Timed(part.signals, part.clock._replace(seconds=seconds))
    if (np.diff(part.clock.seconds) < 0).any() or (np.diff(seconds) >= 0).all():
        return mended
    part.clock.table.warn(
        "the hour that comes twice in autumn was sorted. Of two rows with one time, the first is taken as the "
        "earlier. The unsorted log leaves no doubt.",
        part.clock.column,
    )
    return mended.at(np.argsort(seconds, kind="stable"))
