"""Which sections each part of fio's report speaks of, and when they ran.

fio reports how long each direction took, but not when. That follows from the job file, by the rules of
run_threads and thread_main in fio's backend.c.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from dataclasses import dataclass, replace
from typing import Iterable, Iterator, Sequence

from ..base import SampleError
from .jobfile import Job, JobFile, Unknowable
from .options import METADATA_ENGINES
from .output import Entry

# fio counts whole milliseconds.
SHORTEST = 0.01
# fio looks for jobs to start every 0.1 s, and then takes as long again to release them.
START_ERROR = 0.3
TOLERATED = 0.02
UNGROUP = "Remove group_reporting, or give each section new_group."


class NoFigure(Exception):
    """No single figure is true. The message says why."""


@dataclass(frozen=True)
class Phase:
    """One direction of one job, or of a group that fio reports as one. Times are seconds."""

    kind: str  # read, write, trim, mixed (fio was told not to tell them apart) or metadata
    sections: Sequence[Job]
    stage: int
    entry: Entry
    side: Entry
    operations: int | None
    begin: float  # from the end of the job's ramp
    seconds: float
    in_turns: bool  # with the job's other phase, so that only their sum has a place in time
    untimed: str  # why its length is not known
    void: str  # why its counts are not of measured I/O


def label(sections: Sequence[Job]) -> str:
    return ", ".join(dict.fromkeys(f"[{job.name}]" for job in sections))


def time_of(job: Job, option: str) -> float:
    """An option's time in seconds; infinite if it is a range or a formula."""
    with contextlib.suppress(Unknowable):
        return job.seconds(option)
    return math.inf


def start_of(job: Job) -> tuple[float, float]:
    return time_of(job, "startdelay"), time_of(job, "ramp_time")


def verifies(job: Job) -> bool:
    return job.on("verify") if "verify" in job.options else "verify_pattern" in job.options


def reads_back(job: Job) -> bool:
    return job.writes and verifies(job) and job.options.get("do_verify") != "0"


def pretends(job: Job) -> bool:
    """verify_only goes through the job's I/O without doing it, and fio counts that as done."""
    return job.writes and job.on("verify_only")


def is_metadata(job: Job) -> bool:
    return job.engine in METADATA_ENGINES


def works_on_open(job: Job) -> bool:
    """Whether the engine does its one operation on opening a file, and only simulates I/O."""
    return is_metadata(job) and job.engine.startswith(("file", "dir"))


def records_latency(job: Job) -> bool:
    return not any(map(job.on, ("gtod_reduce", "disable_lat" if works_on_open(job) else "disable_clat")))


def _directions(job: Job) -> set[str]:
    does = {"read": job.reads or reads_back(job), "write": job.writes, "trim": job.trims}
    return {name for name in does if does[name]}


def _members(file: JobFile, entries: Sequence[Entry]) -> list[tuple[int, list[Job]]]:
    """The stage and the sections of each entry. A job with group_reporting joins the one before it."""
    found: list[tuple[int, list[Job]]] = []
    for number, stage in enumerate(file.stages()):
        group_has_entry = False
        for job in stage:
            group_has_entry &= not job.on("new_group")
            if job.options.get("stats") == "0":
                continue
            if not job.on("group_reporting"):
                found += [(number, [job]) for _ in range(_copies(job, entries[len(found) :]))]
            elif group_has_entry:
                found[-1][1].append(job)
            else:
                found.append((number, [job]))
            group_has_entry = True
    if len(found) != len(entries):
        raise SampleError(f"fio reported {len(entries)} jobs or groups, but the job file has {len(found)}.")
    return found


def _copies(job: Job, entries: Sequence[Entry]) -> int:
    with contextlib.suppress(Unknowable):
        return job.size("numjobs", 1)
    return len(list(itertools.takewhile(lambda each: each["jobname"] == entries[0]["jobname"], entries)))


def _is_one_job(sections: Sequence[Job]) -> bool:
    first = sections[0]
    return len(sections) == 1 and (
        not first.on("group_reporting") or first.options.get("numjobs", "1") == "1"
    )


def _ended_in_ramp(sections: Sequence[Job], side: Entry, seconds: float) -> bool:
    """Whether the job ended in its ramp. fio then reports the warm-up, without latencies."""
    ramp = max(time_of(job, "ramp_time") for job in sections)
    if not ramp:
        return False
    offloads = any(job.options.get("io_submit_mode") == "offload" for job in sections)
    if all(records_latency(job) and not works_on_open(job) for job in sections) and not offloads:
        return bool(side["clat_ns"]["N"] < max(1, side["total_ios"] * (1 - TOLERATED) - 2))
    limits = [time_of(job, "runtime") * (1 - TOLERATED) for job in sections if job.on("runtime")]
    return seconds < min([ramp, *limits]) and not side["bw_samples"]


def _phases(stage: int, members: Sequence[Job], entry: Entry) -> Iterator[Phase]:
    alone = _is_one_job(members)
    for name in ("read", "write", "trim") if "read" in entry else ("mixed",):
        side = entry[name]
        sections = [job for job in members if name == "mixed" or name in _directions(job)]
        if not side["total_ios"] or (name == "write" and all(map(pretends, sections))):
            continue
        who, directions = label(sections), set().union(*map(_directions, sections))
        kind = directions.pop() if name == "mixed" and len(directions) == 1 else name
        begin, seconds, operations = 0.0, side["runtime"] / 1000, side["total_ios"]
        in_turns, untimed, void = False, "", ""

        checkers = [job for job in sections if reads_back(job) and not pretends(job)]
        repeats = any(job.on("time_based") or job.options.get("loops", "1") != "1" for job in checkers)
        if checkers and (name == "mixed" or entry["read"]["total_ios"]):
            if not alone and (repeats or name != "write"):
                untimed = f"fio does not say when each job of {who} read back. Remove group_reporting."
            elif name == "mixed":
                seconds = entry["job_runtime"] / 1000
            elif name == "read" and checkers[0].reads:
                pass  # fio has added the time of both phases.
            elif name == "read" and checkers[0].on("verify_backlog"):
                # fio times only the reads that are left when the writes end.
                seconds += entry["write"]["runtime"] / 1000
            elif repeats:
                in_turns = True
            elif name == "read":
                begin = entry["write"]["runtime"] / 1000

        if not alone and any(math.isinf(time_of(job, "startdelay")) for job in sections):
            untimed = f"fio chooses a startdelay for each job of {who}, and does not report it."
        if len(set(map(start_of, sections))) > 1:
            untimed = f"fio reports {who} as one, but they start at different times. {UNGROUP}"

        if any(map(is_metadata, sections)):
            kind = "metadata"
        if any(map(works_on_open, sections)):
            operations = side["clat_ns"]["N"] if all(map(records_latency, sections)) else None
        if len({(is_metadata(job), works_on_open(job)) for job in sections}) > 1:
            kind, void = name, f"fio adds up different kinds of operation for {who}. {UNGROUP}"
        if any(pretends(job) and (job.reads or name != "read") for job in sections):
            void = f"fio's counts for {who} include I/O that verify_only does not do."
        if _ended_in_ramp(sections, side, max(entry["job_runtime"] / 1000 if alone else 0, seconds)):
            void = f"{who} may have ended during its ramp_time. Shorten it, or add time_based and a runtime."
        yield Phase(kind, sections, stage, entry, side, operations, begin, seconds, in_turns, untimed, void)


def phases(file: JobFile, entries: Sequence[Entry]) -> list[Phase]:
    return [
        phase
        for (stage, members), entry in zip(_members(file, entries), entries)
        for phase in _phases(stage, members, entry)
    ]


def stages_hold(file: JobFile) -> bool:
    """A startdelay counts from fio's start, and a stonewall neither waits for a delayed job nor, while it is
    itself delayed, holds others back."""
    delays = [{time_of(job, "startdelay") for job in stage} for stage in file.stages()]
    return len(delays) == 1 or all(len(each) == 1 and min(each) >= min(delays[0]) for each in delays)


def _joined(chosen: Sequence[Phase]) -> Iterator[Phase]:
    """Merge phases that alternate, if both are wanted."""
    for _, same in itertools.groupby(chosen, lambda phase: id(phase.entry)):
        first, *rest = same
        if not (rest and (first.in_turns or rest[0].in_turns)):
            yield from (first, *rest)
        elif first.in_turns:
            yield replace(first, seconds=first.seconds + rest[0].seconds, in_turns=False)
        else:
            yield first  # Its reads go on throughout.


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for begin, end in sorted(spans):
        total += max(0, end - max(begin, reached))
        reached = max(reached, end)
    return total


def _stage_seconds(chosen: Sequence[Phase]) -> float:
    if len({id(phase.entry) for phase in chosen}) > 1:
        for phase in chosen:
            if phase.in_turns:
                raise NoFigure(
                    f"{label(phase.sections)} reads back in turns, at times that fio does not report."
                )
            if math.isinf(time_of(phase.sections[0], "startdelay")):
                raise NoFigure(
                    f"fio chooses the startdelay of {label(phase.sections)}, and does not report it."
                )
    spans = [(start_of(each.sections[0]), each.begin, each.begin + each.seconds) for each in chosen]
    starts = sorted({start for start, _, _ in spans})
    if len(starts) == 1:
        return _covered((begin, end) for _, begin, end in spans)
    seconds = _covered((sum(start) + begin, sum(start) + end) for start, begin, end in spans)
    ends = [max(sum(start) + end for other, _, end in spans if other == start) for start in starts]
    close = sum(max(ends[:index]) + START_ERROR > starts[index][0] for index in range(1, len(starts)))
    close += any(math.isinf(ramp) for _, ramp in starts)
    # What one job does in its ramp, while another is measured, is in no count.
    if close and (any(ramp for _, ramp in starts) or close * START_ERROR > TOLERATED * seconds):
        raise NoFigure(
            f"{label([job for each in chosen for job in each.sections])} start at different times and may "
            "overlap in part, which fio does not time. Use each section's own figure, or stonewall."
        )
    return seconds


def too_short(seconds: float) -> str:
    advice = "Raise size or nrfiles, or give reads and overwrites a runtime."
    return f"fio was done in {seconds * 1000:.0f} ms. {advice}"


def seconds_of(chosen: Sequence[Phase], file: JobFile) -> float:
    """The time in which at least one of the phases ran."""
    for phase in chosen:
        if phase.untimed:
            raise NoFigure(phase.untimed)
    places = {(phase.stage, time_of(phase.sections[0], "startdelay")) for phase in chosen}
    if len(places) > 1 and not stages_hold(file):
        raise NoFigure("A startdelay can take a job past a stonewall here. Use each section's own figure.")
    stages = itertools.groupby(_joined(chosen), lambda phase: phase.stage)
    seconds = sum(_stage_seconds(list(stage)) for _, stage in stages)
    if seconds < SHORTEST:
        raise NoFigure(too_short(seconds))
    return seconds
