"""How many operations a job can have under way. Little's law checks its latencies against that."""

from __future__ import annotations

import contextlib
import re
from typing import Collection, Sequence

from .jobfile import Job, JobFile, Unknowable
from .options import DATA_ENGINES, MAPPING_ENGINES

ASYNC_ENGINES = ("aio", "libaio", "io_uring", "posixaio")
# The options with which a job spends time outside its reads and writes.
_PAUSING = re.compile(
    r"rate|think|flow|verify|sync|barrier|buffer_|refill|dedupe|nrfiles|filename|unlink|pre_read|_on_open|lockfile"
)


def is_async(job: Job) -> bool:
    """Whether an operation is submitted first, and completes later."""
    return job.engine in ASYNC_ENGINES or job.options.get("io_submit_mode") == "offload"


def can_queue(job: Job) -> bool:
    """vsync gathers `iodepth` blocks into one call."""
    return is_async(job) or job.engine == "vsync"


def _never_pauses(job: Job) -> bool:
    """Whether it only waits for direct I/O, next to which fio's own work is small."""
    does_calls = job.engine in DATA_ENGINES and job.engine not in MAPPING_ENGINES
    return does_calls and job.direct and not any(_PAUSING.search(it) for it in job.options if job.on(it))


def _depth(jobs: Sequence[Job]) -> int:
    return sum(job.size("numjobs", 1) * (job.size("iodepth", 1) if can_queue(job) else 1) for job in jobs)


def queues(file: JobFile, metrics: Collection[str]) -> dict[str, tuple[str, int, int]]:
    """For each mean latency: the rate of the same operations, and the fewest and most that are under way."""
    found = {}
    for name in metrics:
        if not (parts := re.fullmatch(r"((?:(.*)\.)?(read_|write_|trim_)?)(completion_)?latency_mean", name)):
            continue
        prefix, section, direction, completion = parts.groups()
        jobs = [job for job in file.jobs if section in (None, job.name)]
        is_busy = not direction and not completion and all(map(_never_pauses, jobs))
        with contextlib.suppress(Unknowable):
            found[name] = (f"{prefix}iops", int(is_busy), _depth(jobs))
    return found
