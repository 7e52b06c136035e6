"""How much fio did while the kernel's counters ran, so that one can be divided by the other."""

from __future__ import annotations

import contextlib
import math
from typing import Sequence

from ...records import Reported
from . import timing
from .jobfile import JobFile
from .timing import Phase


def _why_unknown(file: JobFile, phases: Sequence[Phase], has_files: bool) -> str:
    if any(job.options.get("stats") == "0" for job in file.jobs):
        return "fio does not count what a job with stats=0 does."
    if any(job.on("latency_target") and not job.on("latency_run") for job in file.jobs):
        return "With latency_target, fio resets its counts once it has found the queue depth."
    lay_out = (
        job.reads or job.on("overwrite") or job.engine.endswith(("stat", "delete")) for job in file.jobs
    )
    if not has_files and any(lay_out):
        return "fio laid out its own files first, and the counters include that."
    starts = set(map(timing.start_of, file.jobs))
    is_plain = len(starts) == len(file.stages()) == 1 and math.isfinite(sum(min(starts)))
    if any(ramp for _, ramp in starts) and not is_plain:
        return "The jobs' ramps do not end together, and fio counts nothing during a ramp."
    return next((phase.void for phase in phases if phase.void), "")


def reported(file: JobFile, phases: Sequence[Phase], has_files: bool) -> Reported:
    if reason := _why_unknown(file, phases, has_files):
        return {"unknown": reason}
    entries = {id(phase.entry): phase.entry for phase in phases}.values()
    found = Reported(faults=sum(entry["minf"] + entry["majf"] for entry in entries))
    if all(phase.operations for phase in phases):
        found["operations"] = sum(phase.operations or 0 for phase in phases)
    hides_trims = any(job.trims for phase in phases if phase.kind == "mixed" for job in phase.sections)
    if all(phase.kind != "metadata" for phase in phases) and not hides_trims:
        found["moved"] = sum(phase.side["io_bytes"] for phase in phases if phase.kind != "trim")
    if all(phase.kind in ("read", "write", "trim") for phase in phases):
        found["written"] = sum(phase.side["io_bytes"] for phase in phases if phase.kind == "write")
    delay, ramp = timing.start_of(file.jobs[0])
    if ramp:
        found["ramp"], found["seconds"] = delay + ramp, max(it.begin + it.seconds for it in phases)
    else:
        with contextlib.suppress(timing.NoFigure):
            found["seconds"] = timing.seconds_of(phases, file)
    return found


def only_creates(file: JobFile) -> bool:
    """Whether each of the jobs' operations should leave one more file."""
    removes = any(job.on("unlink") or job.on("unlink_each_loop") for job in file.jobs)
    return not removes and all(job.engine == "filecreate" for job in file.jobs)
