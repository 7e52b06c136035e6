"""The records in a host's state folder. Each has a version, and is upgraded here as it is read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .errors import FsrigError
from .files import read_json, write_json

# A record without a version counts as 1.
VERSION = 2


def read(path: Path, default: Any = None) -> Any:
    if (found := read_json(path)) is None:
        return default
    record = dict(found)
    version = record.pop("version") if isinstance(record.get("version"), int) else 1
    if version > VERSION:
        raise FsrigError(
            f"{path} was written by a newer fsrig: it has version {version}, and this fsrig reads up to "
            f"{VERSION}. Nothing was changed. Upgrade fsrig, or run teardown with the newer one first."
        )
    return record if version == VERSION else _from_version_1(path, record)


def write(path: Path, record: Any) -> None:
    write_json(path, {"version": VERSION, **record})


def _from_version_1(path: Path, record: dict[str, Any]) -> dict[str, Any]:
    if path.parent.name != "targets":
        return {"ranges": record} if path.name == "memmap.json" else record
    made, tmpfs, stack = record.get("filesystem"), record.pop("tmpfs", {}), []
    if made:
        made["labels"] = {made.pop("identity"): made["uuid"]}
        stack.append(("filesystem", list(made["labels"]), made.get("recipe", []), made.pop("options", [])))
    if "mount" in record:
        # A tmpfs was recorded only once it was mounted, so either may be there.
        stack.append(("tmpfs", [], tmpfs.get("recipe", []), tmpfs.get("options", [])))
        record["stack"] = [
            {
                "layer": layer,
                "path": record["mount"],
                "below": below,
                "options": options,
                "mount_command": next((command for command in commands if command[0] == "mount"), []),
            }
            for layer, below, commands, options in stack
        ]
    return record
