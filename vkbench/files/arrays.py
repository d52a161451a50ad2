"""Files of named arrays: MAT, numpy, HDF5, TDMS and WAV. Each reader yields names and values."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from ..names import SECONDS_IN, folded
from .mat_formats import advice_on_objects
from .matlab import Variables, mat_variables
from .packed import check_zipped_size, hdf5_members, opening
from .table import Table
from .time_columns import OWN_TIME

_MOST_COLUMNS = 10_000  # of one matrix; a wider one is an image or the like
_NO_DATE = np.datetime64("1904-01-02")  # LabVIEW counts a relative time from the first day of its calendar


def array_table(path: Path) -> Table:
    reader = READERS[path.suffix.lower()]
    with opening(path), warnings.catch_warnings(action="ignore"):  # they are about parts that are left out
        variables = list(reader(path))
    nesting = "/" if reader in (_hdf5, _tdms) else "."
    table = Table(path.name, [], [], place="sample {}".format, nesting=nesting)
    skipped = []
    for name, value in variables:
        if isinstance(value, pd.Series):
            table.names.append(name)
            table.columns.append(value.reset_index(drop=True))
            continue
        array = np.asarray(value).squeeze()
        if array.dtype.kind in "biuf" and array.ndim == 0:
            table.constants[name] = float(array)
        elif array.size == 0 or (array.ndim == 0 and array.dtype.kind != "O"):
            continue
        elif (
            array.dtype.kind not in "biufcmMU"
            or array.ndim > 2
            or array.size > _MOST_COLUMNS * max(array.shape)
        ):
            skipped.append(name)
        else:
            array = array.astype(array.dtype.newbyteorder("="), copy=False)
            signals = [array] if array.ndim == 1 else array.T if len(array) >= array.shape[1] else array
            for k, values in enumerate(signals):
                table.names.append(f"{name}[{k}]" if name and array.ndim == 2 else name)
                table.columns.append(pd.Series(values))
    if skipped:
        table.note = (
            f"Left out: {', '.join(skipped[:10])}. These are objects that cannot be read, or are no vectors or "
            "matrices. Save their signals as plain vectors."
        )
        if reader is mat_variables:
            table.note += advice_on_objects()
    if not table.columns:
        raise table.error(f"there are no signals. {table.note}".strip())
    return table


def _fields(name: str, array: np.ndarray, nesting: str) -> Variables:
    """An array, or the fields of an array of records."""
    if not array.dtype.names:
        yield name, array
    for field in array.dtype.names or ():
        yield from _fields(f"{name}{nesting}{field}" if name else field, array[field], nesting)


def _numpy(path: Path) -> Variables:
    check_zipped_size(path)
    with path.open("rb") as file:
        loaded = np.load(file, allow_pickle=False)
        for name, array in {"": loaded}.items() if isinstance(loaded, np.ndarray) else loaded.items():
            yield from _fields(name, array, ".")


def _hdf5(path: Path) -> Variables:
    import h5py

    with h5py.File(path, "r") as file:
        for name, member in hdf5_members(path, file).items():
            if isinstance(member, h5py.Dataset):
                yield from _fields(name, np.asarray(member[()]), "/")
            for key, value in member.attrs.items():
                if np.size(value) == 1 and np.asarray(value).dtype.kind in "iuf":
                    yield f"{name}/{key}".lstrip("/"), value


def _tdms(path: Path) -> Variables:
    from nptdms import TdmsFile

    channels = [channel for group in TdmsFile.read(path).groups() for channel in group.channels()]
    if not channels:
        raise ValueError("it has no channels.")
    stamps = [it.properties.get("wf_start_time", _NO_DATE) for it in channels]
    earliest = min((stamp for stamp in stamps if stamp > _NO_DATE), default=_NO_DATE)
    waveforms = {}
    for channel, stamp in zip(channels, stamps, strict=True):
        name, about = f"{channel.group_name}/{channel.name}", channel.properties
        yield name, channel[:]
        unit = SECONDS_IN.get(folded(about.get("wf_xunit_string", "")) or "s")
        if unit and about.get("wf_increment", 0) > 0:
            start = max((stamp - earliest) / np.timedelta64(1, "s"), 0) + unit * about.get(
                "wf_start_offset", 0
            )
            waveforms[name] = start, unit * about["wf_increment"], len(channel)
            yield f"{name}/dt", waveforms[name][1]
    if len({(start, step) for start, step, _ in waveforms.values()}) > 1:
        for name, (start, step, length) in waveforms.items():
            yield f"{name}/{OWN_TIME}", start + step * np.arange(length)


def _wav(path: Path) -> Variables:
    from scipy.io import wavfile

    rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":  # full scale is 1, whatever the number of bits
        half = 2.0 ** (8 * samples.dtype.itemsize - 1)
        samples = samples / half - (samples.dtype.kind == "u")
    yield from [("", samples), ("fs", rate)]


READERS = {
    ".mat": mat_variables,
    ".npy": _numpy,
    ".npz": _numpy,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".tdms": _tdms,
    ".wav": _wav,
}
