"""An upload button for files of any size.

ipywidgets' FileUpload sends a file as one message, which Jupyter drops without a word above 10 MB.
"""

from collections.abc import Callable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import anywidget
import traitlets

from .. import files, limits
from ..writing import replacing
from .live import Status
from .saving import free_path

UPLOADS = Path("uploads")


class Upload(anywidget.AnyWidget):
    """Saves the chosen file in `UPLOADS`, and calls `arrived` with its path, or `refused` with the reason."""

    _esm = (Path(__file__).parent / "upload.js").read_text(encoding="utf-8")
    accept = traitlets.Unicode(",".join(files.SUFFIXES)).tag(sync=True)

    def __init__(
        self, status: Status, arrived: Callable[[Path], None], refused: Callable[[str], None]
    ) -> None:
        super().__init__()
        self._status, self._arrived, self._refused, self._content = status, arrived, refused, bytearray()
        self.on_msg(lambda _, piece, buffers: self.receive(piece, buffers))

    def receive(self, piece: dict[str, Any], buffers: Sequence[bytes]) -> None:
        """Take one piece of a file, and ask for the next."""
        name, size = piece["name"], piece["size"]
        if size > limits.MAX_FILE_BYTES:
            return self._refused(f"{name} is past the limit of {limits.MAX_FILE_BYTES:,} bytes. Split it.")
        with self._status.catching():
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
    path = free_path(UPLOADS / own.name, lambda other: other.read_bytes() == content)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path
