"""The pages that a file is mapped with: which are cached, their size, and getting one size or the other."""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
from pathlib import Path
from typing import Iterator, Sequence

from ..errors import FsrigError
from ..units import MIB, format_size
from . import trees
from .extents import Extent, read_extents

PAGE, HUGE_PAGE = mmap.PAGESIZE, 2 * MIB

_PR_SET_THP_DISABLE, _PR_GET_THP_DISABLE = 41, 42
_FALLOC_FL_COLLAPSE_RANGE = 0x08

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.mincore.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p]
_libc.fallocate.argtypes = [ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64]
_libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def _checked(result: int) -> int:
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextlib.contextmanager
def without_huge_pages() -> Iterator[None]:
    """No huge mappings for this process, nor for those that it starts meanwhile.

    Use it from a file's first mapping on: once DAX has a huge entry for a range, it flushes all of it.
    """
    before = _checked(_libc.prctl(_PR_GET_THP_DISABLE, 0, 0, 0, 0))
    _checked(_libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0))
    try:
        yield
    finally:
        _checked(_libc.prctl(_PR_SET_THP_DISABLE, before & 1, 0, 0, 0))


def cached_pages(path: Path) -> tuple[int, int]:
    """How many of a file's pages are in the page cache, and how many it has. None of them is touched."""
    with trees.open_file(path) as file:
        if not (length := os.fstat(file.fileno()).st_size):
            return 0, 0
        states = ctypes.create_string_buffer(-(-length // PAGE))
        start = _checked(_libc.mmap(None, length, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0))
        try:
            _checked(_libc.mincore(start, length, states))
        finally:
            _libc.munmap(start, length)
    return states.raw.count(1), len(states)


def huge_share(paths: Sequence[Path], looks: int = 256) -> float:
    """The fraction of the files' 2 MiB ranges that have a huge mapping, from evenly spaced probes."""
    each = max(4, looks // max(1, len(paths)))
    seen = [huge for path in paths[:looks] for huge in _look(path, each)]
    return sum(seen) / len(seen) if seen else 0.0


def _look(path: Path, looks: int) -> list[bool]:
    """Read one byte of a range, and ask the page tables whether that brought in all of it.

    smaps would be simpler, but it does not count DAX's huge mappings.
    """
    ranges = path.stat().st_size // HUGE_PAGE
    if not ranges:
        return []
    length, entries, seen = ranges * HUGE_PAGE, HUGE_PAGE // PAGE, []
    with path.open("rb") as file, Path("/proc/self/pagemap").open("rb", buffering=0) as pagemap:
        start = _checked(_libc.mmap(None, length, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0))
        try:
            _libc.madvise(start, length, mmap.MADV_RANDOM)
            for index in sorted({look * ranges // looks for look in range(looks)}):
                address = start + index * HUGE_PAGE
                ctypes.string_at(address, 1)
                table = os.pread(pagemap.fileno(), entries * 8, address // PAGE * 8)
                seen.append(min(memoryview(table).cast("Q")) >> 63 == 1)
        finally:
            _libc.munmap(start, length)
    return seen


def _runs(descriptor: int) -> list[Extent]:
    """The parts of a file that are contiguous on the device."""
    runs: list[Extent] = []
    for extent in read_extents(descriptor):
        last = runs[-1] if runs else None
        if last and (last.logical + last.length, last.physical + last.length) == extent[:2]:
            runs[-1] = last._replace(length=last.length + extent.length)
        elif extent.placed:
            runs.append(extent)
    return runs


def _aligned_ranges(descriptor: int) -> list[int]:
    """The offsets in a file at which an aligned 2 MiB of the device begins."""
    return [
        run.logical + offset
        for run in _runs(descriptor)
        for offset in range(-run.physical % HUGE_PAGE, run.length - HUGE_PAGE + 1, HUGE_PAGE)
    ]


def allocate_aligned(path: Path, size: int) -> None:
    """Make a new file whose every 2 MiB lies on an aligned 2 MiB of the device, as a huge mapping needs.

    It allocates more than it needs, and then cuts out of the file whatever lies between aligned ranges.
    """
    needed = -(-size // HUGE_PAGE)
    with path.open("xb") as file:
        descriptor, more = file.fileno(), needed
        try:
            while True:
                os.posix_fallocate(descriptor, os.fstat(descriptor).st_size, more * HUGE_PAGE)
                good = _aligned_ranges(descriptor)[:needed]
                if len(good) == needed:
                    break
                more = needed - len(good) + 1
            ends = [0, *(start + HUGE_PAGE for start in good)]
            for end, start in reversed(list(zip(ends, good))):
                if start > end:
                    _checked(_libc.fallocate(descriptor, _FALLOC_FL_COLLAPSE_RANGE, end, start - end))
        except OSError as error:
            path.unlink()
            raise FsrigError(
                f"{path} cannot be given {format_size(size)} in aligned ranges of 2 MiB: {error.strerror}."
            ) from None
        file.truncate(size)
