"""Looking into a ZFS pool that fsrig made."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Sequence

from ..linux import zfs
from ..linux.devices import Device
from ..process import run
from . import foreign


def files(pool: str, mount: Path) -> foreign.Files:
    """All that is outside the scratch folder, with the datasets and snapshots that someone has made."""
    found, names = foreign.in_folder(mount), zfs.datasets(pool)
    return foreign.Files([*found.names, *names], " ".join([found.digest, *names]))


def on_devices(pool: str, devices: Sequence[Device], folder: Path, replay: bool) -> foreign.Files | None:
    """Like `foreign.on_devices`. A read-only import writes nothing, and does not replay the intent log."""

    def look(*options: str) -> foreign.Files:
        name = pool if zfs.is_imported(pool) else _look_name(folder)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            if name != pool:
                for command in zfs.nodes(name, [device.path for device in devices])[0]:
                    run(command)
                run(zfs.import_command(pool, *options, temporary=name))
            run(["mount", "-t", "zfs", "-o", "ro" if options and name != pool else "noatime", name, folder])
            return files(name, folder)
        finally:
            end_look(folder)

    found = look("-o", "readonly=on")
    if found.names or zfs.is_imported(pool):
        return found
    return look() if replay else None


def end_look(folder: Path) -> None:
    """`foreign.end_look`, and close the pool that was imported for the look."""
    foreign.end_look(folder)
    zfs.close(_look_name(folder))


def _look_name(folder: Path) -> str:
    return f"{zfs.PREFIX}look-{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
