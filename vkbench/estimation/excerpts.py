"""The one way to choose a part of long data that stands for the whole."""

from collections.abc import Sequence

import numpy as np

from ..checks import Array
from ..data import Data, as_columns

Place = tuple[int, slice]  # a record's number, and the samples taken from it

_FEWEST_RECORDS = 4  # where there are that many, since one record may be unlike the rest
_FEWEST_STRETCHES = 3  # from a single record: its start, middle and end
_MOSTLY_KEPT = 0.6  # a record of which more than this share is wanted stays in one piece
_PLACES_TRIED = 6


def excerpt(records: Sequence[Sequence[Array]], samples: int, most: int, lead: int = 0) -> list[Place]:
    """About `samples` samples in at most `most` stretches of records, each of which starts with (u, y).

    Each stretch begins `lead` samples early, which a delay uses up.
    """
    lengths = np.array([len(record[1]) for record in records])
    if lengths.sum() <= samples + lead * len(records) and len(records) <= most:
        return [(index, slice(0, length)) for index, length in enumerate(lengths.tolist())]
    chosen = _unlike_records(records, samples, most)
    share = samples / max(int((lengths[chosen] - lead).clip(0).sum()), 1)
    pieces = 1 if share > _MOSTLY_KEPT else max(min(_FEWEST_STRETCHES, most) // len(chosen), 1)
    return [
        (k, part)
        for k in chosen
        for part in _lively_stretches(records[k][0], records[k][1], share, pieces, lead)
    ]


def excerpt_of(data: Data, samples: int, most: int, lead: int = 0) -> Data:
    """The `excerpt` of a data set, which is `data` itself if that is short enough."""
    places = excerpt(data.records, samples, most, lead)
    if sum(part.stop - part.start for _, part in places) == len(data):
        return data
    return data.with_records((data.records[k].u[part], data.records[k].y[part]) for k, part in places)


def correlation_lag(y: Array) -> int:
    """The lag, a power of two, at which an output has lost half its correlation: long if it is oversampled."""
    centred = np.nan_to_num(y - np.nanmean(y, axis=0))
    centred /= np.abs(centred).max() or 1.0
    lag, smooth = 1, np.vdot(centred[1:], centred[:-1])  # starting from lag 1 leaves white noise out
    while 4 * lag < len(y) and np.vdot(centred[lag:], centred[:-lag]) > abs(smooth) / 2:
        lag *= 2
    return lag


def _unlike_records(records: Sequence[Sequence[Array]], samples: int, most: int) -> list[int]:
    """The fullest record, then in turn the one whose range of signals differs most from those chosen.

    That difference is weighed by the record's length. So a few short records at an amplitude of their own have a say.
    """
    if len(records) == 1:
        return [0]
    known = np.array([np.count_nonzero(~np.isnan(record[1])) for record in records])
    ranges = np.array(
        [
            np.hstack([f.reduce(as_columns(s)) for f in (np.fmin, np.fmax) for s in record[:2]])
            for record in records
        ]
    ).reshape(len(records), 2, -1)
    lowest, highest = np.fmin.reduce(ranges[:, 0]), np.fmax.reduce(ranges[:, 1])
    ranges = np.nan_to_num((ranges - lowest) / np.where(highest > lowest, highest - lowest, 1.0)).reshape(
        len(records), -1
    )
    # Rounded, so that the choice does not depend on the units. Ties go to the odder record, whatever their order.
    oddness = np.abs(ranges - ranges.mean(axis=0)).mean(axis=1).round(9)
    distance, chosen, wanted = np.ones(len(records)), list[int](), samples
    while len(chosen) < min(most, len(records)) and (wanted > 0 or len(chosen) < _FEWEST_RECORDS):
        merit = known * (distance + 1e-3) + 1e-6 * oddness
        merit[chosen] = -1
        chosen.append(int(merit.argmax()))
        wanted -= len(records[chosen[-1]][1])
        distance = np.minimum(distance, np.abs(ranges - ranges[chosen[-1]]).max(axis=1).round(6))
    return chosen


def _lively_stretches(u: Array, y: Array, share: float, pieces: int, lead: int) -> list[slice]:
    """The most varied stretch of each of `pieces` equal parts, so that idle times are passed over."""
    if share >= 1 or len(y) <= lead + pieces:
        return [slice(0, len(y))]
    region = (len(y) - lead) // pieces
    length = max(int(share * region), 1)

    def liveliness(start: int) -> float:
        known = np.count_nonzero(~np.isnan(y[start + lead : start + lead + length]))
        return (
            float(np.prod(u[start : start + length].std(axis=0) ** (1 / u.shape[1]))) * known + 1e-300 * known
        )

    starts = (
        max(np.linspace(first, first + region - length, _PLACES_TRIED).astype(int).tolist(), key=liveliness)
        for first in range(0, pieces * region, region)
    )
    return [slice(start, start + lead + length) for start in starts]
