"""Writing out and emptying the kernel's caches of files."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from ..files import opened

DROP_CACHES = Path("/proc/sys/vm/drop_caches")


def sync_filesystem(folder: Path) -> None:
    with opened(folder) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))


def drop_all() -> None:
    os.sync()
    DROP_CACHES.write_text("3")


def drop_file(path: Path) -> None:
    """Drop a file's clean pages from the page cache. Dirty pages stay."""
    with path.open("rb") as stream:
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
