"""Opening packed and binary files: archives of text, the limit on what is unpacked, and damage."""

import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from .. import limits
from . import suffixes

_BLOCK = 1 << 24  # bytes


class Refused(ValueError):
    """The file is sound, but is not read."""


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Name the file in whatever a library raises, since a damaged file fails in many ways."""
    try:
        yield
    except (Refused, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"{path.name} is damaged or is not a {path.suffix} file of numbers: {error}"
        ) from None


def check_size(path: Path, size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise Refused(
            f"{path.name} holds at least {size:,} bytes, past the limit of {limits.MAX_FILE_BYTES:,}. Split it."
        )


def check_zipped_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))


def hdf5_members(path: Path, file: Any) -> dict[str, Any]:
    """The groups and data sets of an open HDF5 file, if their content is within the limit."""
    members = {"": file}
    file.visititems(members.__setitem__)
    check_size(path, sum(getattr(member, "nbytes", 0) for member in members.values()))
    return members


def unpacked_text(path: Path) -> bytes:
    """The one text file in a gzip or zip archive."""

    def require_text(name: str) -> None:
        if name.lower().endswith(suffixes.BINARY + suffixes.PACKED):
            raise Refused(f"{path.name} holds {name}, which is no text file. Unpack it first.")

    with opening(path):
        if path.suffix.lower() == ".zip":
            check_zipped_size(path)
            with zipfile.ZipFile(path) as archive:
                # macOS adds hidden files of its own.
                names = [
                    it for it in archive.namelist() if it[-1] != "/" and PurePosixPath(it).name[0] != "."
                ]
                if len(names) != 1:
                    raise Refused(
                        f"{path.name} must hold one file, not {len(names)}: {names[:10]}. Unpack it first."
                    )
                require_text(names[0])
                return archive.read(names[0])
        require_text(path.stem)
        blocks: list[bytes] = []
        with gzip.open(path) as file:  # it does not state its size
            while block := file.read(_BLOCK):
                blocks.append(block)
                check_size(path, sum(map(len, blocks)))
        return b"".join(blocks)
