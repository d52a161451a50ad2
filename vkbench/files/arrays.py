"""Files of named arrays: MAT, numpy, HDF5, TDMS and WAV. Each reader yields names and values."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .matlab import Variables, mat_variables
from .packed import check_size, check_zipped_size, opening
from .table import Table

_MOST_COLUMNS = 10_000  # of one matrix; a wider one is an image or the like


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


def _hdf5_members(path: Path, file: Any) -> dict[str, Any]:
    """The groups and data sets of an open HDF5 file, if their content is within the limit."""
    members = {"": file}
    file.visititems(members.__setitem__)
    check_size(path, sum(getattr(member, "nbytes", 0) for member in members.values()))
    return members


def _hdf5(path: Path) -> Variables:
    import h5py

    with h5py.File(path, "r") as file:
        for name, member in _hdf5_members(path, file).items():
            if isinstance(member, h5py.Dataset):
                yield from _fields(name, np.asarray(member[()]), "/")
            for key, value in member.attrs.items():
                if np.size(value) == 1 and np.asarray(value).dtype.kind in "iuf":
                    yield f"{name}/{key}".lstrip("/"), value


def _mat(path: Path) -> Variables:
    import h5py

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            _hdf5_members(path, file)
    return mat_variables(path)


def _tdms(path: Path) -> Variables:
    from nptdms import TdmsFile

    groups = TdmsFile.read(path).groups()
    if not groups:
        raise ValueError("it has no channels.")
    for channel in (channel for group in groups for channel in group.channels()):
        name = f"{channel.group_name}/{channel.name}"
        yield name, channel[:]
        yield f"{name}/dt", channel.properties.get("wf_increment", [])


def _wav(path: Path) -> Variables:
    from scipy.io import wavfile

    rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":  # full scale is 1, whatever the number of bits
        half = 2.0 ** (8 * samples.dtype.itemsize - 1)
        samples = samples / half - (samples.dtype.kind == "u")
    yield from [("", samples), ("fs", rate)]


READERS = {
    ".mat": _mat,
    ".npy": _numpy,
    ".npz": _numpy,
    ".h5": _hdf5,
    ".hdf5": _hdf5,
    ".tdms": _tdms,
    ".wav": _wav,
}
