"""A read-only view of a device, through a loop device that cannot outlive its user."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import struct
from typing import Iterator

from ..files import opened

_SET_FD, _SET_STATUS64, _CTL_GET_FREE = 0x4C00, 0x4C04, 0x4C82
# struct loop_info64, with only LO_FLAGS_AUTOCLEAR set.
_AUTOCLEAR = struct.pack("=52xI176x", 4)


@contextlib.contextmanager
def read_only(path: str) -> Iterator[str]:
    """The kernel detaches it at its last close, also after a kill. losetup cannot ask for that."""
    with opened(path, os.O_RDONLY) as backing, opened("/dev/loop-control", os.O_RDWR) as control:
        while True:
            loop = f"/dev/loop{fcntl.ioctl(control, _CTL_GET_FREE)}"
            with opened(loop, os.O_RDONLY) as descriptor:
                try:
                    fcntl.ioctl(descriptor, _SET_FD, backing)
                except OSError as error:
                    if error.errno == errno.EBUSY:  # another process has just taken it
                        continue
                    raise
                fcntl.ioctl(descriptor, _SET_STATUS64, _AUTOCLEAR)
                yield loop
                return
