"""From text to rows of cells."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from . import cells

_SEPARATORS = ("\t", ";", "|", ",", " ")  # the first wins a tie; " " stands for any run of blanks
_COMMENT = re.compile(rf"\s*(?:\"(?=[#%/]+ ))?{cells.COMMENT}")  # spreadsheets quote some comments
_BLOCK = 1 << 18  # bytes; they hold the first rows, or the last


def opened(content: Path | bytes) -> BinaryIO:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


class Text:
    """The text of a file or a sheet. A long file is decoded to its end only if need be."""

    def __init__(self, source: str, content: Path | bytes | str, encoding: str | None = None) -> None:
        self.source, self.content, self.encoding = source, content, encoding
        self.line_word = "row" if isinstance(content, str) else "line"

    def head(self, count: int) -> list[str]:
        """The first lines."""
        if not isinstance(self.content, str):
            with opened(self.content) as file:
                start = file.read(_BLOCK)
            start = b"" if b"\0" in start else start[: start.rfind(b"\n") + 1]  # UTF-16 cannot be cut so
            if len(found := list(islice(lines(self._decoded(start)), count + 1))) > count:
                return found[:count]
        return list(islice(lines(self.whole), count))

    def ending(self) -> str:
        """The last lines of a long file whose lines can be told apart in its bytes; otherwise nothing."""
        if isinstance(self.content, str):
            return ""
        with opened(self.content) as file:
            if file.seek(0, os.SEEK_END) < _BLOCK:
                return ""
            file.seek(-_BLOCK // 16, os.SEEK_END)
            end = file.read().partition(b"\n")[2]
        return "" if b"\0" in end else self._decoded(end)

    @cached_property
    def whole(self) -> str:
        content = self.content.read_bytes() if isinstance(self.content, Path) else self.content
        text = content if isinstance(content, str) else self._decoded(content)
        # Loggers leave padding at the end, and a board that is reset sends a NUL.
        text = text.rstrip("\0\x1a").replace("\n\0", "\n")
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise ValueError(
                f"{self.source} is not text: line {line} has a NUL. Save it as CSV, or give it the suffix of "
                "its format, such as .xlsx, .mat, .h5 or .tdms."
            )
        return text

    def _decoded(self, content: bytes) -> str:
        from bs4.dammit import UnicodeDammit

        if not content:  # the library would complain
            return ""
        # Latin-1 takes any byte, so the library never has to guess or to complain.
        given = [self.encoding] if self.encoding else []
        text = (
            UnicodeDammit(content, given, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
        )
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class Row(NamedTuple):
    line: int  # where it starts, counted from 1
    cells: list[str]
    comment: bool
    text: str  # the line before it was split

    @property
    def used(self) -> int:
        """The number of cells, without empty ones at the end."""
        count = len(self.cells)
        while count and not self.cells[count - 1]:
            count -= 1
        return count


def lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def rows(text: Iterable[str], separator: str, source: str, first: int = 1) -> Iterator[Row]:
    """The rows of all lines but the blank ones. A comment loses its mark, since it may be the header."""
    comments, line = set(), ""

    def prepared() -> Iterator[str]:
        nonlocal line
        for number, line in enumerate(text, start=first):
            if mark := _COMMENT.match(line):
                comments.add(number)
                line = line[mark.end() :].lstrip("#% ")
                line = line.replace('"', "") if line.count('"') % 2 else line
            yield " ".join(line.split()) if separator == " " else line

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True)
    start = first
    try:
        for found in reader:
            found = [cell.strip() for cell in found]
            if len(found) > 1 or any(found) or line.strip() == '""':
                yield Row(start, found, start in comments, line)
            start = reader.line_num + first
    except csv.Error as error:
        raise ValueError(f"{source}, line {start}: this is no row of a table ({error}).") from None


def find_separator(head: list[str], decimal: str | None) -> str:
    """The one that leaves most digits in cells that read as numbers or times."""
    sample = [line for line in head if re.search(r"\d", line) and not _COMMENT.match(line)]
    sample = [line[:10_000].rstrip() for line in sample[len(sample) // 2 :: len(sample) // 24 + 1]]

    def merit(separator: str) -> tuple[int, bool]:
        split = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample]
        found = [cell.strip() for row in split if len(row) > 1 or separator == " " for cell in row]
        digits = sum(sum(map(str.isdigit, cell)) for cell in found if cells.is_value(cell))
        return digits, separator != decimal

    best = max(_SEPARATORS, key=merit)
    # With one column there is no separator, and the words of its name belong together.
    return "\x1f" if best == " " and all(len(line.split()) == 1 for line in sample) else best


def without_restarts(body: str, preamble: list[str]) -> str:
    """A logger that is restarted prints its banner again. That becomes empty rows, which end a record."""
    banner = {line for line in preamble if re.search(r"[^\W\d]", line) and not _COMMENT.match(line)}
    if len(banner) < 2 or not any(line in body for line in banner):
        return body
    return "".join('""\n' if line in banner else line for line in lines(body))


def without_comments(body: str) -> str:
    """Blank the lines that hold a comment."""
    return re.sub(rf'\n(?=[^\d-])[ \t]*(?:"(?=[#%/]+ ))?{cells.COMMENT}.*', "\n", body)
