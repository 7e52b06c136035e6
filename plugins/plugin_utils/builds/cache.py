"""The control node's cache of downloads and builds, which many hosts' workers use at once."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.files import locked, read_json, sha256_of, write_json
from ...module_utils.process import standard_umask
from ...module_utils.records import InstalledTool

RECORD = "record.json"
# Fills the given folder. Returns the file to cache and its metadata.
Maker = Callable[[Path], tuple[Path, InstalledTool]]


def default_cache() -> Path:
    """The same folder as the default of fsrig_cache_dir."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fsrig"


def key_of(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Entry:
    path: Path
    record: InstalledTool

    @property
    def sha256(self) -> str:
        return self.record["sha256"]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute() / "tools"

    def peek(self, name: str) -> Entry | None:
        """An entry as it was recorded, without reading its file or changing anything."""
        stored = read_json(self.folder / name / RECORD)
        return Entry(self.folder / name / stored["file"], stored["record"]) if stored else None

    def get(self, name: str, make: Maker) -> Entry:
        """A verified entry. If there is none, one worker creates it while the others wait."""
        with locked(self.folder / name):
            entry = self.peek(name)
            if entry and entry.path.is_file() and sha256_of(entry.path) == entry.sha256:
                return entry
            with standard_umask(), tempfile.TemporaryDirectory(prefix=".new-", dir=self.folder) as work:
                made, record = make(Path(work))
                entry = Entry(self.folder / name / made.name, {**record, "sha256": sha256_of(made)})
                entry.path.parent.mkdir(exist_ok=True)
                made.replace(entry.path)
            write_json(self.folder / name / RECORD, {"file": made.name, "record": entry.record})
            return entry
