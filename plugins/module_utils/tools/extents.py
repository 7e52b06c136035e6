"""Fragmentation, from the kernel's extent maps. filefrag's summary merges extents, so it is not used."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from .base import Invalid, Metric, Skipped

METRICS = {
    "fragments": Metric("per file", "lower", mechanism=True),
    "extents": Metric("per file", "lower", mechanism=True),
}

_FIEMAP = 0xC020660B
_HEADER = struct.Struct("=QQIII4x")
_EXTENT = struct.Struct("=QQQ16xI12x")
_FLAG_SYNC = 1
_EXTENT_UNKNOWN = 2
_BATCH = 128


class Extent(NamedTuple):
    logical: int
    physical: int
    length: int


def extents_of(path: Path) -> Iterator[Extent]:
    """The extents up to the end of the file, after its delayed allocations have been made."""
    with path.open("rb", buffering=0) as stream:
        start, size = 0, os.fstat(stream.fileno()).st_size
        while start < size:
            request = bytearray(_HEADER.size + _BATCH * _EXTENT.size)
            _HEADER.pack_into(request, 0, start, size - start, _FLAG_SYNC, 0, _BATCH)
            try:
                fcntl.ioctl(stream, _FIEMAP, request)
            except OSError as error:
                if error.errno == errno.EOPNOTSUPP:
                    raise Skipped("This filesystem does not show its extent maps.") from None
                raise
            mapped = _HEADER.unpack_from(request)[3]
            for index in range(mapped):
                *place, flags = _EXTENT.unpack_from(request, _HEADER.size + index * _EXTENT.size)
                if flags & _EXTENT_UNKNOWN:
                    raise Invalid(f"Part of {path} has no place on the device yet, even after a sync.")
                extent = Extent(*place)
                start = extent.logical + extent.length
                yield extent
            if mapped < _BATCH:
                return


def count_fragments(extents: Iterable[Extent]) -> int:
    """The separate runs on the device that a reader passes through from the file's start to its end."""
    fragments, end = 0, None
    for extent in extents:
        fragments += extent.physical != end
        end = extent.physical + extent.length
    return fragments


def regular_files(folder: Path) -> Iterator[tuple[Path, int]]:
    """Each regular file under a folder, with its size. Links are not followed."""
    for parent, _, names in os.walk(folder):
        for name in names:
            path = Path(parent, name)
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                yield path, status.st_size


def fragmentation(folder: Path) -> dict[str, float]:
    """The means over the files that hold data, so 1 is perfect."""
    files = fragments = extents = 0
    for path, _ in regular_files(folder):
        found = list(extents_of(path))
        files += bool(found)
        extents += len(found)
        fragments += count_fragments(found)
    if not files:
        raise Invalid(f"No file in {folder} holds any data.")
    return {"fragments": fragments / files, "extents": extents / files}
