"""The files of a fio job: which they are, and writing each once for all the samples of a block."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from ...linux import trees
from ...linux.mapping import allocate_aligned
from ...units import GIB, MIB
from ..base import Settings
from .jobfile import Job, JobFile, Unknowable, split_paths
from .options import DATA_ENGINES, LOGS, MAPPING_ENGINES

# With these, making or removing the files is part of what the job measures.
OWN_LAYOUT = ("create_on_open", "file_append", "fill_device", "unlink", "unlink_each_loop", "create_only")
# With these, fio writes other data than the random bytes that fsrig does.
_CONTENT = ("buffer_compress_percentage", "buffer_pattern", "dedupe_percentage", "zero_buffers")
_LOG = re.compile(r"_(bw|iops|[cs]?lat|clat_hist)(\.\d+)?\.log(\.fz)?$")
# Persistent memory takes writes no faster from more threads.
_MOST_WRITERS = 6
_MOST_FILES = 100_000


@dataclass(frozen=True)
class Layout:
    lengths: dict[str, int]  # by path, relative to the folder that fio runs in
    key: str

    @property
    def size(self) -> int:
        return sum(self.lengths.values())


def layout_for(file: JobFile, settings: Settings) -> Layout | None:
    """The files that fsrig writes beforehand, or None if fio is to make its own for each sample."""
    layout = shared_layout(file, settings)
    if any(job.on("verify") for job in file.jobs) and not any(
        job.writes and not job.on("verify_only") for job in file.jobs
    ):
        # In shared files, it would check what another sample wrote.
        return None
    needed = is_aligned(settings) or any(
        job.engine == "libpmem" or job.options.get("allow_file_create") == "0" for job in file.jobs
    )
    if not layout or settings.get("prewrite") or needed:
        return layout
    return layout if _fio_would_write_first(file) and not reads_own_content(file) else None


def reads_own_content(file: JobFile) -> bool:
    return any(job.reads and any(map(job.on, _CONTENT)) for job in file.jobs)


def fills(job: Job) -> bool:
    """Whether fio writes every byte of a file that it makes for this job, before the job starts."""
    return job.reads or job.on("overwrite") or job.engine in MAPPING_ENGINES


def is_aligned(settings: Settings) -> bool:
    """Whether the files are allocated on 2 MiB ranges."""
    return bool(settings.get("huge_pages") or settings.get("aligned"))


def _fio_would_write_first(file: JobFile) -> bool:
    """Whether fio fills each file before it starts. The first job that needs a length decides."""
    lengths: dict[str, int] = {}
    for job in file.jobs:
        for name, length in files_of(job):
            if length > lengths.get(name, 0):
                if not fills(job) or job.options.get("fallocate", "native") not in ("native", "posix", "1"):
                    return False
                lengths[name] = length
    return True


def spoiled(file: JobFile, copies_on_write: bool) -> set[str]:
    """The shared files that cannot be reused, because the job moves their blocks or changes their data."""
    return {
        name
        for job in file.jobs
        if writes_own_content(job) or (job.writes and copies_on_write)
        for name, _ in files_of(job)
    }


def shared_layout(file: JobFile, settings: Settings) -> Layout | None:
    """The files that samples could share: None if they cannot be foreseen, or making them is the point."""
    asked = settings.get("prewrite")
    if "FSRIG_SHARED" in file.variables:
        # They are the study's own, from its `setup`.
        return None
    if asked is False or (asked is None and any(map(_measures_allocation, file.jobs))):
        return None
    if any(job.engine not in DATA_ENGINES or any(map(job.on, OWN_LAYOUT)) for job in file.jobs):
        return None
    lengths: dict[str, int] = {}
    try:
        for job in file.jobs:
            for name, length in files_of(job):
                lengths[name] = max(length, lengths.get(name, 0))
    except Unknowable:
        return None
    # Points that differ in numjobs alone get the same key, and so the same files. Those with and without
    # huge pages do not: a DAX file keeps the page size of its first mapping.
    traits = (
        sorted(set(lengths.values())),
        [job.name for job in file.jobs],
        min(lengths),
        settings.get("huge_pages"),
        *["aligned"] * bool(settings.get("aligned")),
    )
    return Layout(lengths, "fio-" + hashlib.sha256(repr(traits).encode()).hexdigest()[:12])


def _measures_allocation(job: Job) -> bool:
    return not job.reads and ("fallocate" in job.options or job.options.get("overwrite") == "0")


def space(file: JobFile) -> tuple[int, bool]:
    """The least that the files take when fio makes them, and whether that is all that they take."""
    lengths: dict[str, int] = {}
    known = 0
    for job in filter(_takes_its_size, file.jobs):
        with contextlib.suppress(Unknowable):
            for name, length in files_of(job):
                lengths[name] = max(length, lengths.get(name, 0))
            known += 1
    return sum(lengths.values()), known == len(file.jobs)


def _takes_its_size(job: Job) -> bool:
    """Not if its files stay empty, fill the target, or are not preallocated and may be left part written."""
    if job.on("fill_device") or job.engine in ("filecreate", "ftruncate") or job.engine.startswith("dir"):
        return False
    is_sparse = job.options.get("fallocate") in ("none", "0", "truncate") or job.on("create_on_open")
    return fills(job) or not (is_sparse and any(map(job.on, ("runtime", "io_size", "number_ios"))))


def writes_own_content(job: Job) -> bool:
    return job.writes and any(map(job.on, (*_CONTENT, "verify_pattern")))


def folders(file: JobFile) -> set[str]:
    """The folders to create, since fio makes neither those of `directory` nor those of its logs."""
    named = {part for name, value in file.lines if name == "directory" for part in _split(value)}
    return named | {str(Path(value).parent) for name, value in file.lines if name in LOGS}


def logs(file: JobFile, folder: Path) -> list[Path]:
    """The logs that the job has left in the folder that it ran in."""
    named = {folder / value for name, value in file.lines if name in LOGS}
    beside = {path for parent in {each.parent for each in named} for path in parent.glob("*")}
    traces = {folder / value for name, value in file.lines if name == "write_iolog"}
    return sorted(path for path in beside if path in traces or _LOG.search(path.name))


def _split(paths: str) -> list[str]:
    return [part.replace("\\:", ":") for part in split_paths(paths) if part]


def files_of(job: Job) -> Iterator[tuple[str, int]]:
    """Each file's path and length, by the rules of fio's filesetup.c."""
    directories, listed = _split(job.options.get("directory", ".")), _split(job.options.get("filename", ""))
    copies, count = job.size("numjobs", 1), len(listed) or job.size("nrfiles", 1)
    pattern = job.options.get("filename_format", "$jobname.$jobnum.$filenum")
    # A global filename is joined to the global directory, and a job's own filename is added to it.
    layered = listed and (
        {"directory", "nrfiles"} & set(job.own) if "filename" not in job.own else job.inherits_files
    )
    if layered or "$clientuid" in pattern or not 0 < copies * count <= _MOST_FILES:
        raise Unknowable("files")
    each, spare = (job.size("filesize"), 0) if job.on("filesize") else divmod(job.size("size"), count)
    longer = spare and spare // job.block_size()
    if not each:
        raise Unknowable("size")
    # Copies of a job that lists its files share them, and the last one reaches furthest.
    for copy in range(copies - 1 if listed else 0, copies):
        offset = 0 if job.on("filesize") else job.size("offset") + copy * job.size("offset_increment")
        for number in range(count):
            if listed:
                path = f"{directories[0]}/{listed[number]}"
            else:
                name = re.sub(r"(?i)\$filenum", str(number), re.sub(r"(?i)\$jobnum", str(copy), pattern))
                name = job.name.join(re.split(r"(?i)\$jobname", name))
                path = f"{directories[copy % len(directories)]}/{name}"
            yield os.path.normpath(path), offset + each + (job.block_size() if number < longer else 0)


def identify(folder: Path) -> dict[str, tuple[int, int]]:
    """The inode and length of each data file, which a sample must leave as they are."""
    files = ((path, status) for path, status in trees.walk(folder) if not stat.S_ISDIR(status.st_mode))
    return {str(path.relative_to(folder)): (status.st_ino, status.st_size) for path, status in files}


def write(folder: Path, lengths: dict[str, int], aligned: bool, cpus: Sequence[int], parallel: bool) -> None:
    """Make the files anew, and write every byte. Nothing is left of them if that fails."""
    paths = {folder / name: length for name, length in lengths.items()}
    data, stop = memoryview(os.urandom(min(2 * MIB, max(lengths.values())))), threading.Event()

    def fill(path: Path, start: int, end: int) -> None:
        os.sched_setaffinity(0, cpus)
        with path.open("r+b", buffering=0) as stream:
            while start < end and not stop.is_set():
                start += os.pwrite(stream.fileno(), data[: end - start], start)

    try:
        # One file at a time, as fio does it, so that their extents do not interleave.
        for path, length in paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            (allocate_aligned if aligned else _allocate)(path, length)
        with ThreadPoolExecutor(min(len(cpus), _MOST_WRITERS) if parallel else 1) as pool:
            try:
                pieces = [
                    pool.submit(fill, path, start, min(length, start + 16 * GIB))
                    for path, length in paths.items()
                    for start in range(0, length, 16 * GIB)
                ]
                for piece in pieces:
                    piece.result()
            finally:
                stop.set()
        for path in paths:
            with path.open("rb") as stream:
                os.fsync(stream.fileno())
    except BaseException:
        for path in paths:
            path.unlink(missing_ok=True)
        raise


def _allocate(path: Path, length: int) -> None:
    with path.open("xb") as stream:
        os.posix_fallocate(stream.fileno(), 0, length)
