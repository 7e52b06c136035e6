"""The space that a sample's data takes on the device, where it may be compressed or shared."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import time
import zlib
from pathlib import Path

from ..files import opened
from ..linux.extents import Extent, read_extents
from ..linux.trees import regular_files
from ..sample.context import Context
from ..units import KIB

_FILES, _EXTENTS, _PROBE = 128, 1024, 128 * KIB
_COMPRESSES = re.compile(r"compress(-force|_algorithm|ion)?(=(?!no|off).*)?")


def used_bytes(folder: Path) -> int:
    """The space in use on a synced filesystem. XFS frees deleted files in the background: wait for that."""
    used = shutil.disk_usage(folder).used
    for _ in range(200):
        time.sleep(0.005)
        if used == (used := shutil.disk_usage(folder).used):
            break
    return used


def _compression(context: Context) -> str:
    """The mount option or ZFS property that asks for compression, if there is one."""
    asked = ",".join(context.mounted["mount_command"][4:-2]).split(",")
    asked += [word for it in context.mounted["commands"] if it[0] == "zpool" for word in it]
    return next(filter(_COMPRESSES.fullmatch, reversed(asked)), "")


def _glance(folder: Path) -> tuple[list[Extent], float]:
    """The first extents of the first files, and what zlib leaves of the start of the largest."""
    found: list[Extent] = []
    sizes = dict(itertools.islice(regular_files(folder), _FILES))
    with contextlib.suppress(OSError):
        for path in sizes:
            with opened(path) as descriptor:
                found += itertools.islice(read_extents(descriptor), _EXTENTS)
        if found:
            with opened(max(sizes, key=sizes.__getitem__), os.O_RDONLY | os.O_NOATIME) as descriptor:
                data = os.read(descriptor, _PROBE)
            return found, len(zlib.compress(data, 1)) / len(data)
    return [], 1.0


def share(context: Context, folder: Path) -> float:
    """A low estimate of the bytes on the device for each byte in the files."""
    if not (_compression(context) or context.filesystem.copies_on_write):
        return 1.0
    extents, ratio = _glance(folder)
    if not extents:
        # The tool has removed its files, or the filesystem shows no extents.
        return 0.0 if _compression(context) else 1.0
    # The filesystem's compressor may do better than zlib. Shared extents have one place, and count once.
    places = {it.physical: it.length * (min(ratio, 1) / 2 if it.encoded else 1) for it in extents}
    return sum(places.values()) / sum(it.length for it in extents)


def prove(context: Context, folder: Path) -> None:
    """Record a compression that was asked for and not done. Data that cannot be compressed is no fault."""
    if not (option := _compression(context)):
        return
    extents, ratio = _glance(folder)
    if ratio < 0.8 and not any(it.encoded for it in extents):
        context.proof.setdefault("no_effect", {})[f"mount {option}"] = (
            f"The mount option {option} had no effect: the data can be compressed, and was not. btrfs does "
            "not compress direct writes, or preallocated files, such as fio's without fallocate=none."
        )
