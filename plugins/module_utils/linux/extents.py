"""Where a file's bytes lie on the device."""

from __future__ import annotations

import fcntl
import os
import struct
from typing import Iterator, NamedTuple

_FIEMAP, _FLAG_SYNC, _EXTENT_UNKNOWN, _EXTENT_ENCODED = 0xC020660B, 1, 2, 8
_HEADER, _EXTENT = struct.Struct("=QQIII4x"), struct.Struct("=QQQ16xI12x")
_BATCH = 128


class Extent(NamedTuple):
    logical: int
    physical: int
    length: int
    placed: bool = True  # false while the filesystem has not chosen its blocks
    encoded: bool = False  # compressed; `length` is that of the data before


def read_extents(descriptor: int, sync: bool = True) -> Iterator[Extent]:
    """The extents up to the end of the file. With `sync`, its delayed allocations are made first."""
    start, size, mapped = 0, os.fstat(descriptor).st_size, _BATCH
    while start < size and mapped == _BATCH:
        request = bytearray(_HEADER.pack(start, size - start, _FLAG_SYNC * sync, 0, _BATCH))
        request += bytes(_BATCH * _EXTENT.size)
        fcntl.ioctl(descriptor, _FIEMAP, request)
        mapped = _HEADER.unpack_from(request)[3]
        for logical, physical, length, flags in list(_EXTENT.iter_unpack(request[_HEADER.size :]))[:mapped]:
            start = logical + length
            yield Extent(
                logical, physical, length, not flags & _EXTENT_UNKNOWN, bool(flags & _EXTENT_ENCODED)
            )
