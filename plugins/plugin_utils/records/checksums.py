"""The checksum that each record of a run carries as its last key.

It is written with the record, in one step, so no crash and no other writer can part the two. It is taken
over the values, so reformatting a file changes nothing.
"""

import json
import zlib
from pathlib import Path
from typing import Any

from ...module_utils.files import write_json

KEY = "checksum"


class Mismatch(ValueError):
    """A record is not as it was written."""


def _of(record: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(record).encode()):08x}"


def added(content: Any) -> Any:
    """A record with its checksum, or a list of such records."""
    if isinstance(content, list):
        return [added(record) for record in content]
    return {**content, KEY: _of(content)}


def verified(content: Any) -> Any:
    """The reverse of `added`. A record that has no checksum is taken as it is."""
    for record in content if isinstance(content, list) else [content]:
        if isinstance(record, dict) and KEY in record and record.pop(KEY) != _of(record):
            raise Mismatch
    return content


def write(path: Path, content: Any) -> None:
    write_json(path, added(content))
