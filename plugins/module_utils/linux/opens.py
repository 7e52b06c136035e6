"""Which files the kernel has opened for any process, as it does to execute one or to load a library."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import struct
from pathlib import Path
from typing import Iterator, Sequence

from ..errors import FsrigError

_IN_OPEN, _IN_ONESHOT = 0x20, 0x80000000
_EVENT = struct.Struct("iIII")


@contextlib.contextmanager
def watching(files: Sequence[Path]) -> Iterator[set[Path]]:
    """The set is filled when the block ends. A file's watch ends at its first open, so it costs no time."""
    opened: set[Path] = set()
    if not files:
        yield opened
        return
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "Files")
    try:
        mask = ctypes.c_uint32(_IN_OPEN | _IN_ONESHOT)
        watches = {_checked(libc.inotify_add_watch(descriptor, bytes(it), mask), it): it for it in files}
        yield opened
        with contextlib.suppress(BlockingIOError):
            # Each watch gives an event for the open and one for its own end. Neither has a name.
            events = _EVENT.iter_unpack(os.read(descriptor, 2 * _EVENT.size * len(watches) + 4096))
            opened.update(watches[watch] for watch, kind, _, _ in events if kind & _IN_OPEN)
    finally:
        os.close(descriptor)


def _checked(result: int, subject: object) -> int:
    if result < 0:
        code = ctypes.get_errno()
        advice = " Raise the limits of the sysctl fs.inotify." * (code in (errno.ENOSPC, errno.EMFILE))
        raise FsrigError(f"{subject} cannot be watched: {os.strerror(code)}.{advice}")
    return result
