"""What each job does to its files: whether a runtime may repeat it, and the words for the plan and report."""

from __future__ import annotations

import contextlib
from typing import Iterator

from ...records import Settings, WorkloadRecord
from ...words import expand
from ..base import Access
from . import datafiles
from .jobfile import Job, JobFile, Unknowable
from .options import DATA_ENGINES, MAPPING_ENGINES

# With these, a job writes to new blocks, whatever its files held before.
_ALLOCATING = ("create_on_open", "file_append", "fill_device", "unlink_each_loop")
# With these, a job does different things at different times.
_PHASED = ("startdelay", "verify", "thinktime", "read_iolog")


def _allocates(job: Job) -> bool:
    return job.writes and any(map(job.on, _ALLOCATING))


def is_repeatable(file: JobFile, settings: Settings) -> bool:
    """Whether a second pass does what the first did. That is so only for reads and overwrites."""
    if any(job.engine not in DATA_ENGINES or _allocates(job) or job.only_trims for job in file.jobs):
        return False
    return all(datafiles.fills(job) or job.trims for job in file.jobs) or _is_prewritten(file, settings)


def _is_prewritten(file: JobFile, settings: Settings) -> bool:
    """A job with no size runs only on a device, where `prewrite` always applies."""
    is_whole = settings.get("prewrite") and not any(job.has_size for job in file.jobs)
    return bool(is_whole or datafiles.layout_for(file, settings))


def _finds_data(file: JobFile) -> Iterator[tuple[Job, bool]]:
    """Each job, and whether fio has written its files by then, as it set up or in an earlier stage."""
    names: list[set[str]] = []
    filled: dict[str, bool] = {}
    for job in file.jobs:
        names.append({f"[{job.name}]"})
        with contextlib.suppress(Unknowable):
            names[-1] = {name for name, _ in datafiles.files_of(job)}
        filled = {**dict.fromkeys(names[-1], datafiles.fills(job)), **filled}
    remaining = iter(names)
    for stage in file.stages():
        jobs = list(zip(stage, remaining))
        for job, own in jobs:
            yield job, all(filled[name] for name in own)
        filled.update((name, True) for job, own in jobs if job.writes for name in own)


def describe(workload: WorkloadRecord, file: JobFile, settings: Settings) -> list[str]:
    """Phrases for the operation, the path of the I/O and the cache. With unlike sections, one for each."""
    prewritten = _is_prewritten(file, settings)
    from_steps = "FSRIG_SHARED" in file.variables or bool(workload.get("before"))
    cache = _asked_cache(workload, settings)
    sections: dict[tuple[str, ...], list[str]] = {}
    for job, has_data in _finds_data(file):
        overwrites = (prewritten or has_data) and not _allocates(job)
        phrases = [_operation(job, overwrites, from_steps)]
        if job.engine in DATA_ENGINES and not job.only_trims:
            phrases.append(_path(job))
            if uses_cache(job) and (job.reads or overwrites):
                phrases.append(_cache(job, cache, from_steps))
        sections.setdefault(tuple(phrases), []).append(f"[{job.name}]")
    if len(sections) == 1:
        return list(*sections)
    return [f"{' '.join(names)} {', '.join(phrases)}" for phrases, names in sections.items()]


def accesses(workload: WorkloadRecord, file: JobFile, settings: Settings) -> list[Access]:
    """An Access with nothing set stands for a job that does more than steady reads and writes."""
    prewritten, cache = _is_prewritten(file, settings), _asked_cache(workload, settings)
    found = [Access() for job in file.jobs if job.engine not in DATA_ENGINES or any(map(job.on, _PHASED))]
    found += [Access() for job in file.jobs if job.trims]
    return found + [
        Access(
            reads=job.reads,
            writes=job.writes,
            direct=not uses_cache(job),
            mapped=job.engine in MAPPING_ENGINES,
            has_data=(prewritten or has_data) and not _allocates(job),
            syncs=job.direct or any(map(job.on, ("sync", "fsync", "fdatasync"))),
            cached=_cache(job, cache, from_steps=False) == "cached",
        )
        for job, has_data in _finds_data(file)
        if job.engine in DATA_ENGINES
    ]


def _asked_cache(workload: WorkloadRecord, settings: Settings) -> str:
    return expand(workload.get("cache") or "", {name: str(value) for name, value in settings.items()})


def _repeats(job: Job) -> bool:
    return (job.on("time_based") and job.on("runtime")) or job.options.get("loops", "1") != "1"


def _operation(job: Job, overwrites: bool, from_steps: bool) -> str:
    if job.engine not in DATA_ENGINES:
        return f"metadata operations ({job.engine})" + ", repeated on the same files" * _repeats(job)
    if job.trims:
        return "trims of written blocks" + ", each followed by a write" * job.writes
    if not job.writes:
        return "reads"
    writes = "overwrites" if overwrites else "appends" if job.on("file_append") else "first writes"
    if not overwrites and not _allocates(job):
        writes += ", unless a step wrote the files" * from_steps
        writes += ", then overwrites if the job repeats" * _repeats(job)
    return f"reads and {writes}" if job.reads else writes


def _path(job: Job) -> str:
    if job.engine == "libpmem":
        return "mapped persistent memory"
    if job.engine == "dev-dax":
        return "mapped devdax"
    if job.engine == "mmap":
        return "mapped" + ", with an msync after each write" * (job.direct and job.writes)
    return "direct" if job.direct else "buffered"


def uses_cache(job: Job) -> bool:
    return job.engine == "mmap" or (job.engine not in MAPPING_ENGINES and not job.direct)


def _cache(job: Job, asked: str, from_steps: bool) -> str:
    """Unless it has invalidate=0, fio drops a file from the page cache as it opens it, and at each pass."""
    keeps = job.options.get("invalidate") == "0"
    if job.on("pre_read") or (keeps and asked == "warm"):
        return "cached"
    if keeps and from_steps and not asked:
        return "cached or cold, as the steps leave the files"
    return "cold, then cached if the job repeats" if keeps and _repeats(job) else "cold"
