"""The options that fio accepts and then does not apply, each with a sentence that names it."""

from __future__ import annotations

from typing import Sequence

from .jobfile import JobFile
from .output import Entry
from .queueing import can_queue
from .timing import Phase


def of_job_file(file: JobFile, dax: bool = False) -> dict[str, str]:
    """What can be told before the job runs."""
    for job in file.jobs:
        for name in filter(job.on, ("fsync", "fdatasync") if job.engine == "dev-dax" else ()):
            return {
                name: f"{name} has no effect: the dev-dax engine flushes every write, and ignores a sync."
            }
        if (depth := job.options.get("iodepth", "1")) == "1":
            continue
        if not can_queue(job):
            why = f"the {job.engine} engine does one operation at a time. Use libaio or io_uring"
        elif job.engine in ("aio", "libaio") and job.options.get("io_submit_mode") != "offload":
            if job.direct and not dax:
                continue
            why = "libaio queues only direct I/O to a block device, and does all else one call at a time"
        else:
            continue
        return {"iodepth": f"iodepth={depth} has no effect: {why}."}
    return {}


def of_trims(phases: Sequence[Phase]) -> dict[str, str]:
    """Up to fio 3.33 at least, the asynchronous engines wait for each trim. The report tells."""
    for phase in phases:
        depths = {job.options.get("iodepth", "1") for job in phase.sections if job.only_trims} - {"1"}
        if phase.kind == "trim" and depths and phase.entry["iodepth_level"]["1"] >= 100:
            return {"iodepth": f"iodepth={min(depths)} has no effect: fio waited for each trim. Use numjobs."}
    return {}


def of_report(entries: Sequence[Entry]) -> dict[str, str]:
    for state in (entry["steadystate"] for entry in entries if "steadystate" in entry):
        if not state["attained"]:
            return {
                "steadystate": f"steadystate={state['ss']} was never reached, so the figures are not those "
                "of a steady state. Lengthen runtime, or loosen the limit."
            }
    return {}
