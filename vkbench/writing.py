"""Safe writing: never half a file in place of a good one, never over an input, never a formula for a name."""

import csv
import os
import shutil
import socket
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

# A temporary file's name says which process of which machine writes it, as a disk may be shared.
_PART = f".vkbench-{zlib.crc32(socket.gethostname().encode()):08x}"
_ROWS_AT_ONCE = 10_000  # as Python objects, which take four times the memory


def user_path(path: str | os.PathLike[str]) -> Path:
    """With ``~`` expanded, which neither Python nor the shells of Windows do."""
    return Path(os.path.expanduser(path))


def checked_target(path: str | os.PathLike[str]) -> Path:
    """Where writing to `path` really writes. Refuses a place that cannot take a file."""
    target = user_path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(
            f"Cannot write {path}: give a file's name in a folder that exists, not in {target.parent}."
        )
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it over `path` if the block succeeds."""
    target = checked_target(path)
    _remove_abandoned_parts(target.parent)
    temporary = target.with_name(f"{_PART}-{os.getpid()}-{uuid.uuid4().hex[:8]}.part")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or temporary) == str(temporary):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def _remove_abandoned_parts(folder: Path) -> None:
    """A process that is killed cannot remove its temporary file, so the next write in that folder does."""
    import psutil

    for part in folder.glob(f"{_PART}-*.part"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(part.name.split("-")[2])):
                part.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under whatever name or link."""
    sources = {_identity(path): path for path in inputs if path.exists()}
    for path in outputs:
        if path.exists() and (source := sources.get(_identity(path))):
            raise ValueError(f"Writing {path} would overwrite the input {source}. Choose another place.")


def _identity(path: Path) -> tuple[int, int] | str:
    status = path.stat()
    # Network and cloud drives on Windows give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())


def protect_other_files(path: str | os.PathLike[str], kind: str, is_of_kind: Callable[[bytes], bool]) -> None:
    """Refuse to replace a file that holds something else, judged by its first bytes."""
    target = checked_target(path)
    if target.exists():
        with target.open("rb") as file:
            opening = file.read(1000)
        if opening and not is_of_kind(opening):
            raise ValueError(
                f"{path} exists and is no {kind}. Choose another name, or delete that file first."
            )


def spreadsheet_cell(value: Any) -> Any:
    """Mark with an apostrophe the text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def write_table(file: TextIO, names: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """As CSV. pandas writes the same text, but takes a third longer."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(spreadsheet_cell, names))
    writer.writerows(rows)


def rows_of(columns: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """The cells of arrays of numbers, row by row. That of a NaN is empty."""
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        cells = []
        for part in (column[start : start + _ROWS_AT_ONCE] for column in columns):
            cells.append(part.astype(object))
            cells[-1][part != part] = ""
        yield from zip(*cells, strict=True)
