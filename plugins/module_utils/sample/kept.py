"""Files that a tool wrote, compressed to be sent back with the sample's raw output."""

from __future__ import annotations

import base64
import gzip
import io
from pathlib import Path

from ..records import RawOutput

# What one sample may send back, once compressed.
LIMIT = 8 * 1024 * 1024


class Kept:
    def __init__(self) -> None:
        self.files: list[RawOutput] = []
        self._room = LIMIT

    def add(self, path: Path) -> bool:
        """Take the whole file, if there is room for it."""
        packed = io.BytesIO()
        with path.open("rb") as source, gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6) as packer:
            while packed.tell() <= self._room and (piece := source.read(1024 * 1024)):
                packer.write(piece)
        if packed.tell() > self._room:
            return False
        self._room -= packed.tell()
        content = base64.b64encode(packed.getbuffer()).decode()
        self.files.append(RawOutput(argv=[], stdout="", stderr="", file=path.name, gzip=content))
        return True
