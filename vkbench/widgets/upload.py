"""An upload button for files of any size.

ipywidgets' FileUpload sends a file as one message, which Jupyter drops without a word above 10 MB.
"""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import traitlets

from .. import files, limits
from ..writing import replacing
from .live import Status

UPLOADS = Path("uploads")


class Upload(anywidget.AnyWidget):
    """Saves the chosen file in `UPLOADS`, and calls `arrived` with its path."""

    _esm = (Path(__file__).parent / "upload.js").read_text(encoding="utf-8")
    accept = traitlets.Unicode(",".join(files.SUFFIXES)).tag(sync=True)

    def __init__(self, status: Status, arrived: Callable[[Path], None]) -> None:
        super().__init__()
        self._status, self._arrived, self._content = status, arrived, bytearray()
        self.on_msg(lambda _, piece, buffers: self.receive(piece, buffers))

    def receive(self, piece: dict[str, Any], buffers: Sequence[bytes]) -> None:
        """Take one piece of a file, and ask for the next."""
        name, size = piece["name"], piece["size"]
        with self._status.catching():
            if size > limits.MAX_FILE_BYTES:
                raise ValueError(f"{name} is past the limit of {limits.MAX_FILE_BYTES:,} bytes. Split it.")
            self._content[piece["start"] :] = b"".join(buffers)
            if len(self._content) < size:
                self._status.say(f"Uploading {name}: {len(self._content) / size:.0%}…")
                self.send({"id": piece["id"], "start": len(self._content)})
            else:
                content, self._content = self._content, bytearray()
                self._arrived(save_upload(name, content))


def save_upload(name: str, content: bytes | bytearray) -> Path:
    """Keep an upload as a file, so that a report or a script can read it too. No other file is replaced."""
    UPLOADS.mkdir(exist_ok=True)
    own = PureWindowsPath(name)  # splits at either kind of slash
    for number in itertools.count(1):
        path = UPLOADS / f"{own.stem}{f'-{number}' if number > 1 else ''}{own.suffix}"
        if not path.exists():
            with replacing(path) as temporary:
                temporary.write_bytes(content)
        if path.is_file() and path.read_bytes() == content:
            break
    return path
