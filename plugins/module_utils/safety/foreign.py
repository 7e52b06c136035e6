"""Files that someone else has saved on a filesystem that fsrig made."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from ..errors import FsrigError
from ..filesystems import FILESYSTEMS
from ..filesystems.base import Recipe
from ..linux import loops, trees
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


def on_devices(
    devices: Sequence[Device], log: Device | None, kind: str, folder: Path, replay: bool
) -> Files | None:
    """Like `in_folder`, for an unmounted filesystem. None if its log must be replayed to list the files.

    A read-only mount still writes, so it is first mounted on read-only loop devices. That fails where
    the log needs replaying, and skipping the replay would hide files that were synced before a crash.
    Some types skip the replay silently, so for those an empty listing proves nothing.
    """
    traits = FILESYSTEMS.get(kind, Recipe)
    paths = [device.path for device in (*devices, log) if device]

    def look(mode: str, on: list[str], must_mount: bool) -> Files | None:
        options = [mode, *traits.show_all, *traits.device_options(on[: len(devices)], on[-1] if log else "")]
        folder.mkdir(parents=True, exist_ok=True)
        try:
            command = ["mount", "-t", kind, "-o", ",".join(options), on[0], str(folder)]
            return None if run(command, ok=(0,) if must_mount else None).returncode else in_folder(folder)
        finally:
            end_look(folder)
            if devices[1:]:
                run([*traits.forget_command, *on], ok=None)

    # A kernel may have no loop devices.
    with contextlib.suppress(OSError), contextlib.ExitStack() as attached:
        files = look("ro", [attached.enter_context(loops.read_only(path)) for path in paths], False)
        if files and (files.names or not traits.skips_replay):
            return files
    return look("noatime", paths, True) if replay else None


def end_look(folder: Path) -> None:
    """Unmount and remove the folder that `on_devices` uses, also after that was killed."""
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
