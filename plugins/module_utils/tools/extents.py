"""Fragmentation, from the kernel's extent maps. filefrag's summary merges extents, so it is not used."""

from __future__ import annotations

import contextlib
import errno
import itertools
from pathlib import Path
from typing import Any, Iterable

from ..linux.extents import Extent, read_extents
from ..linux.trees import open_file, regular_files
from .base import Invalid, Metric, Skipped

METRICS = {
    "fragments": Metric("per file", "lower", mechanism=True),
    "extents": Metric("per file", "lower", mechanism=True),
}
_GLANCE_FILES, _GLANCE_EXTENTS = 128, 1024


def extents_of(path: Path) -> list[Extent]:
    with open_file(path) as stream:
        try:
            found = list(read_extents(stream.fileno()))
        except OSError as error:
            if error.errno == errno.EOPNOTSUPP:
                raise Skipped("This filesystem does not show its extent maps.") from None
            raise
    if not all(extent.placed for extent in found):
        raise Invalid(f"Part of {path} has no place on the device yet, even after a sync.")
    return found


def count_fragments(extents: Iterable[Extent]) -> int:
    """The number of contiguous pieces that a file has on the device."""
    fragments, end = 0, None
    for extent in extents:
        fragments += extent.physical != end
        end = extent.physical + extent.length
    return fragments


def fragment_size(folder: Path) -> int | None:
    """The mean length of a contiguous piece, read from the first few files without syncing."""
    fragments = length = 0
    with contextlib.suppress(OSError):
        for path, _ in itertools.islice(regular_files(folder), _GLANCE_FILES):
            with open_file(path) as stream:
                first = itertools.islice(read_extents(stream.fileno(), sync=False), _GLANCE_EXTENTS)
                found = [extent for extent in first if extent.placed]
            fragments += count_fragments(found)
            length += sum(extent.length for extent in found)
    return length // fragments if fragments else None


def fragmentation(folder: Path, proof: dict[str, Any]) -> dict[str, float]:
    """The means over the files that hold data, so 1 is perfect. ZFS, FUSE and NFS give none."""
    files = fragments = extents = 0
    for path, _ in regular_files(folder):
        try:
            found = extents_of(path)
        except Skipped as why:
            proof.setdefault("absent", {}).update(dict.fromkeys(METRICS, str(why)))
            return {}
        files += bool(found)
        extents += len(found)
        fragments += count_fragments(found)
    if not files:
        raise Invalid(f"No file in {folder} holds any data.")
    return {"fragments": fragments / files, "extents": extents / files}
