"""The bytes of a devdax device, which has no read or write and can only be mapped."""

from __future__ import annotations

import contextlib
import mmap
import os
from typing import Iterator

from ..files import opened
from ..units import MIB
from .devices import Device


@contextlib.contextmanager
def mapped(device: Device, writable: bool = False) -> Iterator[mmap.mmap]:
    """The whole device. The kernel refuses a mapping that is not aligned, and its size always is."""
    flags, access = (os.O_RDWR, mmap.ACCESS_WRITE) if writable else (os.O_RDONLY, mmap.ACCESS_READ)
    with opened(device.path, flags) as descriptor, mmap.mmap(descriptor, device.size, access=access) as view:
        yield view


@contextlib.contextmanager
def as_file(device: Device, write_back: bool = False) -> Iterator[str]:
    """A path for tools that read or write signatures. For a block device, that is its own.

    For devdax it is a sparse file of the same size, with copies of the first and last MiB.
    """
    if not device.is_devdax:
        yield device.path
        return
    offsets = (0, device.size - MIB)
    with mapped(device, write_back) as view, os.fdopen(os.memfd_create("devdax"), "r+b") as copy:
        for offset in offsets:
            os.pwrite(copy.fileno(), view[offset : offset + MIB], offset)
        yield f"/proc/{os.getpid()}/fd/{copy.fileno()}"
        for offset in offsets if write_back else ():
            view[offset : offset + MIB] = os.pread(copy.fileno(), MIB, offset)
