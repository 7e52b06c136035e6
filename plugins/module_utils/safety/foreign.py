"""Files that someone else has saved on a filesystem that fsrig made."""

from __future__ import annotations

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from ..errors import FsrigError
from ..filesystems import FILESYSTEMS
from ..filesystems.base import Recipe
from ..linux import trees
from ..linux.devices import Device
from ..linux.mounts import mounted_at
from ..process import run

SCRATCH = "fsrig-scratch"


@dataclass(frozen=True)
class Files:
    names: list[str]  # at the top level
    digest: str  # of every file's path, size and times

    def __str__(self) -> str:
        more = f" and {len(self.names) - 3} more" if len(self.names) > 3 else ""
        shown = (os.fsencode(name).decode(errors="replace") for name in self.names[:3])
        return ", ".join(f'"{name}"' for name in shown) + more


def in_folder(root: Path) -> Files:
    """All that a mounted filesystem holds outside the scratch folder."""
    tops = [entry for entry in sorted(root.iterdir()) if not _is_expected(entry)]
    digest = hashlib.sha256()
    for path, status in _walk(tops):
        facts = (str(path.relative_to(root)), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest.update(ascii(facts).encode())
    return Files([entry.name for entry in tops], digest.hexdigest())


def on_device(device: Device, kind: str, folder: Path, replay: bool) -> Files | None:
    """Like `in_folder`, for an unmounted filesystem. None if its log must be replayed to list the files.

    A read-only mount still writes, so it is first mounted on a read-only loop device. That fails where
    the log needs replaying, and skipping the replay would hide files that were synced before a crash.
    Some types skip the replay silently, so for those an empty listing proves nothing.
    """
    folder.mkdir(parents=True, exist_ok=True)
    traits = FILESYSTEMS.get(kind, Recipe)
    top = "".join(f",{option}" for option in traits.show_all)
    try:
        if run(["mount", "-t", kind, "-o", f"ro,loop{top}", device.path, folder], ok=None).returncode == 0:
            files = in_folder(folder)
            if files.names or not traits.skips_replay:
                return files
            run(["umount", folder])
        if not replay:
            return None
        run(["mount", "-t", kind, "-o", f"noatime{top}", device.path, folder])
        return in_folder(folder)
    finally:
        end_look(folder)


def end_look(folder: Path) -> None:
    """Unmount and remove the folder that `on_device` uses, also after that was killed."""
    if folder.exists():
        if mounted_at(folder):
            run(["umount", folder])
        try:
            folder.rmdir()
        except OSError as error:
            raise FsrigError(f"cannot remove {folder}: {error.strerror}") from None


def _is_expected(entry: Path) -> bool:
    if entry.is_symlink() or not entry.is_dir():
        return False
    return entry.name == SCRATCH or (entry.name == "lost+found" and not any(entry.iterdir()))


def _walk(tops: list[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    """In a fixed order, since an erase token depends on it."""
    pending = list(tops)
    while pending:
        path = pending.pop()
        with trees.shortened(path) as short:
            yield path, (status := short.lstat())
            if stat.S_ISDIR(status.st_mode):
                pending += sorted(path / child.name for child in short.iterdir())
