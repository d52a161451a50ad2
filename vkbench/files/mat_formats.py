"""The variables of a MAT file, in the form that scipy gives them. Only objects need mat-io, which is compiled."""

import struct
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from .packed import check_size, hdf5_members

_HEADER_BYTES, _COMPRESSED = 128, 15  # of the formats v5 to v7
_OBJECTS_AT = slice(116, 124)  # where the header says where the objects are kept; blank or zero without any


def advice_on_objects() -> str:
    return "" if find_spec("matio") else " To read MATLAB's objects, run: pip install mat-io"


def load_mat(path: Path) -> dict[str, Any]:
    import h5py
    from scipy.io import loadmat
    from scipy.io.matlab import MatlabOpaque

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            hdf5_members(path, file)
            decoded = _with_objects(path) if "#subsystem#" in file else None
            return decoded or {name: _value(file[name]) for name in sorted(file) if name[0] != "#"}
    size, has_objects = _survey(path)
    check_size(path, size)
    variables = (_with_objects(path) if has_objects else None) or loadmat(path)
    if isinstance(variables.get("None"), MatlabOpaque):  # before 1.18, scipy keeps an object's name inside it
        unnamed = variables.pop("None")
        variables[unnamed["s0"].item().decode()] = unnamed
    return variables


def _with_objects(path: Path) -> dict[str, Any] | None:
    """None if mat-io is absent or fails. The plain variables can be read all the same."""
    with suppress(Exception):
        import matio

        return matio.load_from_mat(path)
    return None


def _survey(path: Path) -> tuple[int, bool]:
    """The unpacked size, which a compressed variable states in its first bytes, and whether there are objects."""
    size = 0
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        tag = {b"\x00\x01IM": "<II", b"\x01\x00MI": ">II"}.get(header[-4:])
        while tag and len(opening := file.read(8)) == 8:
            kind, length = struct.unpack(tag, opening)
            end = file.tell() + length
            if kind == _COMPRESSED:
                _, length = struct.unpack(
                    tag, zlib.decompressobj().decompress(file.read(min(length, 1024)), 8)
                )
            size += length
            file.seek(end)
    return size, bool(tag and header[_OBJECTS_AT].strip(b" \0"))


def _value(node: Any) -> Any:
    """A variable of version 7.3, which is HDF5 with the axes reversed. None for an object or a sparse matrix."""
    if "MATLAB_sparse" in node.attrs or node.attrs.get("MATLAB_object_decode") in (1, 3):
        return None
    if "MATLAB_empty" in node.attrs:
        return np.empty(0)
    if hasattr(node, "keys"):
        # The fields of an array of structs are cells without a class, with an element for each struct.
        fields = {name: _value(node[name]) for name in node}
        is_array = any(
            "MATLAB_class" not in node[name].attrs and getattr(node[name], "dtype", None) == "O"
            for name in node
        )
        records = (
            list(zip(*(it.ravel() for it in fields.values()), strict=True))
            if is_array
            else [tuple(fields.values())]
        )
        return np.array(records, [(name, object) for name in fields])
    array = node[()].T
    if array.dtype == object:
        cells = np.empty(array.shape, object)
        for place, reference in np.ndenumerate(array):
            cells[place] = _value(node.file[reference])
        return cells
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in array])
    return array["real"] + 1j * array["imag"] if array.dtype.names else array
