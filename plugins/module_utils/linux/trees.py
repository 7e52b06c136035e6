"""Walking and deleting what a workload leaves behind: trees of any depth, and files that resist deletion.

os.walk, rglob and rmtree recurse, so they fail at a depth of about 1,000.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import stat
import struct
from pathlib import Path
from typing import BinaryIO, Iterator

from ..files import opened
from ..process import run

# The kernel takes a path of under 4096 bytes. This leaves room for a prefix and one more name.
LONG_PATH = 3500
# From linux/fs.h and linux/btrfs.h.
_GET_FLAGS, _SET_FLAGS, _IMMUTABLE, _APPEND_ONLY = 0x80086601, 0x40086602, 0x10, 0x20
_SET_SUBVOLUME_FLAGS, _SUBVOLUME_INODE = 0x4008941A, 256


@contextlib.contextmanager
def shortened(path: Path) -> Iterator[Path]:
    """A name that the kernel accepts, for a path of any length."""
    rest = os.fsencode(path)
    with contextlib.ExitStack() as stack:
        while len(rest) > LONG_PATH:
            cut = rest.rindex(b"/", 0, LONG_PATH)
            rest = b"/proc/self/fd/%d" % stack.enter_context(opened(os.fsdecode(rest[:cut]))) + rest[cut:]
        yield Path(os.fsdecode(rest))


def open_file(path: Path) -> BinaryIO:
    with shortened(path) as short:
        return short.open("rb", buffering=0)


def walk(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Everything under a folder. Links are not followed, and whatever vanishes meanwhile is left out."""
    pending = [folder]
    while pending:
        parent = pending.pop()
        gone = contextlib.suppress(FileNotFoundError, NotADirectoryError)
        with gone, shortened(parent) as short, os.scandir(short) as entries:
            for entry in entries:
                with gone:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        pending.append(parent / entry.name)
                    yield parent / entry.name, status


def regular_files(folder: Path) -> Iterator[tuple[Path, int]]:
    """Each regular file under a folder, with its size."""
    return ((path, status.st_size) for path, status in walk(folder) if stat.S_ISREG(status.st_mode))


def remove(folder: Path) -> None:
    """Delete a tree. The caller must have checked that nothing is mounted in it."""
    argv = ["rm", "-rf", "--", folder]
    if run(argv, ok=None).returncode:
        _unprotect(folder, folder.lstat())
        for path, status in walk(folder):
            _unprotect(path, status)
        run(argv)


def _unprotect(path: Path, status: os.stat_result) -> None:
    """Make a btrfs snapshot writable, and do `chattr -ia`. If that fails, rm will name the file."""
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        with shortened(path) as short, opened(short, os.O_RDONLY | os.O_NOFOLLOW) as descriptor:
            with contextlib.suppress(OSError):
                if status.st_ino == _SUBVOLUME_INODE:
                    fcntl.ioctl(descriptor, _SET_SUBVOLUME_FLAGS, bytes(8))
            with contextlib.suppress(OSError):
                (flags,) = struct.unpack("I", fcntl.ioctl(descriptor, _GET_FLAGS, bytes(4)))
                fcntl.ioctl(descriptor, _SET_FLAGS, struct.pack("I", flags & ~(_IMMUTABLE | _APPEND_ONLY)))
