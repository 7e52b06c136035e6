"""All that fsrig knows of earlier run formats. Records are upgraded as they are read, never on disk.

To change a record: raise `FORMAT`, add a step to `UPGRADES`, and keep a real run in tests/data/runs.
"""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

from ...module_utils.errors import FsrigError
from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.linux.mapping import PAGE
from ...module_utils.records import Point, Settings, WorkloadRecord
from ...module_utils.tools.fio import (
    counting,
    datafiles,
    figures,
    ineffective,
    operation,
    queueing,
    rules,
    timing,
)
from ...module_utils.tools.fio.composition import compose
from ...module_utils.tools.fio.jobfile import Job, JobFile
from ...module_utils.tools.fio.options import MAPPING_ENGINES
from ..study import variants
from ..study.matrix import record_of
from ..study.model import CORES, Span, Study, Value, Workload
from ..study.select import points
from .model import FORMAT, FixedLook, LookRule, Plan, Request, Sample, Stop, key_of

Record = dict[str, Any]
_LATENCY = re.compile(r"((?:(.*)\.)?(read_|write_)?)(latency_[a-z0-9]+)")


def _add_mkfs_share(plan: Record) -> None:
    for target in plan["targets"].values():
        for point in target["points"]:
            point.setdefault("mkfs_share", 1 / 64)


def _add_typed_format(request: Record) -> None:
    request.setdefault("typed_format", request["format"])


def _add_completion_latencies(study: Record) -> None:
    for metrics in (it["metrics"] for it in study["workloads"].values() if it["tool"] == "fio"):
        for name in filter(None, map(_LATENCY.fullmatch, list(metrics))):
            metrics.setdefault(f"{name[1]}completion_{name[4]}", metrics[name[0]])


# The last format that needs the step, its file (run.json, study.json or plan.json), and the step, which
# changes the record in place. A resumed run keeps its format, so a step may be given its own result.
UPGRADES: list[tuple[int, str, Callable[[Record], None]]] = [
    (1, "plan.json", _add_mkfs_share),
    (2, "run.json", _add_typed_format),
    (2, "study.json", _add_completion_latencies),
]


def upgrade(file: str, record: Record, written_as: int) -> Record:
    for last, name, step in UPGRADES:
        if name == file and written_as <= last:
            step(record)
    return record


def study_of(record: Record, written_as: int | None = None) -> Study:
    """A study.json. Without its run, one that does not state its format is of format 2 or earlier."""
    written_as = written_as or (FORMAT if "format" in record else 2)
    return keep_meaning(Study.model_validate(upgrade("study.json", record, written_as)), written_as)


def keep_meaning(study: Study, written_as: int) -> Study:
    """Spell out what formats 1 and 2 added to fio's `options`, where that keeps every point as it was."""
    for workload in study.workloads.values() if written_as < 3 else ():
        if not _has_fio_options(record := record_of(workload)):
            continue
        # The checks that follow loading say what is wrong with a job.
        with contextlib.suppress(FsrigError):
            for name, is_lost, is_harmed in _IMPLIED:
                every = list(_settings_of(workload))
                if any(is_lost(record, it) for it in every) and not any(
                    is_harmed(record, it) for it in every
                ):
                    workload.options[name], workload.kinds[name] = True, "bool"
    return study


def complete(stored: Settings, study: Study, workload: str, request: Request) -> None:
    """Add what `keep_meaning` spelt out to the stored settings of a point or a task."""
    if request.format < 3 and stored and workload in study.workloads:
        options = study.workloads[workload].options
        for name in (name for name, *_ in _IMPLIED if name in options):
            cast(Record, stored).setdefault(name, options[name])


def upgrade_samples(samples: Iterable[Sample], study: Study, request: Request) -> None:
    """Bring the fio samples of formats 1 and 2 up to date. Those that a resumed run added have `queues`."""
    files: dict[object, JobFile] = {}
    for sample in samples if request.format < 3 else ():
        workload = study.workloads.get(sample.workload)
        if workload and workload.tool == "fio" and sample.status == "ok" and "queues" not in sample.proof:
            with contextlib.suppress(FsrigError):
                if sample.key not in files:
                    files[sample.key] = compose(record_of(workload), workload.options | sample.point)
                _rename_async_latencies(sample, files[sample.key])
                _derive_for_laws(sample, files[sample.key])


def _rename_async_latencies(sample: Sample, file: JobFile) -> None:
    for name in filter(None, map(_LATENCY.fullmatch, list(sample.metrics))):
        jobs = [
            job
            for job in file.jobs
            if name[2] in (None, job.name)
            and {"read_": job.reads or timing.reads_back(job), "write_": job.writes}.get(name[3], True)
        ]
        if any(map(queueing.is_async, jobs)) and not figures.asks_for_total(jobs):
            sample.metrics[renamed := f"{name[1]}completion_{name[4]}"] = sample.metrics.pop(name[0])
            reason = f"An earlier fsrig left out the submission latency. That figure is now {renamed}."
            sample.proof.setdefault("absent", {})[name[0]] = reason


def _derive_for_laws(sample: Sample, file: JobFile) -> None:
    proof, tool = sample.proof, sample.phases[0]["tool"] if sample.phases else {}
    proof["queues"] = queueing.queues(file, sample.metrics)
    if unapplied := ineffective.of_job_file(file, bool(proof.get("dax"))):
        proof["no_effect"] = unapplied
    if (iops := sample.metrics.get("iops")) and "operations" in tool:
        tool.setdefault("seconds", tool["operations"] / iops)
    # These formats do not record what was compressed.
    is_plain = not any(it.startswith("compress") for it in proof.get("mount_options", ()))
    is_direct = all(job.direct and job.engine not in MAPPING_ENGINES for job in file.jobs)
    if "written" in tool and is_plain and is_direct:
        proof["direct_read"] = int(tool["moved"] - tool["written"])
    if counting.only_creates(file) and proof.get("operations"):
        exist = sum(job.size("nrfiles", 1) * job.size("numjobs", 1) for job in file.jobs)
        proof["created"] = (proof["operations"], exist)


def _has_fio_options(workload: WorkloadRecord) -> bool:
    return workload["tool"] == "fio" and not workload.get("job")


def _settings_of(workload: Workload) -> Iterator[Settings]:
    """Also of the points that bench_only left out, so that all runs of a study are upgraded alike."""
    options = {name: 1 if it == CORES else it for name, it in workload.options.items()}
    axes: dict[str, list[Value]] = {}
    for name, values in (workload.matrix | workload.before_only).items():
        # The number of jobs does not decide how files are made.
        values = values[:1] if name == "numjobs" else values
        axes[name] = [it.first if isinstance(it, Span) else 1 if it == CORES else it for it in values]
    return (options | point for point in points(axes))


def _was_prewritten(workload: WorkloadRecord, settings: Settings) -> bool:
    file = compose(workload, settings)
    if datafiles.layout_for(file, settings):
        return True
    if datafiles.reads_own_content(file) or not datafiles.shared_layout(file, settings):
        return False
    return bool(datafiles.layout_for(file, {**settings, "prewrite": True}))


def _lost_prewriting(workload: WorkloadRecord, settings: Settings) -> bool:
    file = compose(workload, settings)
    return not datafiles.layout_for(file, settings) and _was_prewritten(workload, settings)


def _would_gain_prewriting(workload: WorkloadRecord, settings: Settings) -> bool:
    asked = {"prewrite": True, **settings}
    return not _was_prewritten(workload, settings) and _was_prewritten(workload, asked)


def _lost_loop(workload: WorkloadRecord, settings: Settings) -> bool:
    (job,) = compose(workload, settings).jobs
    return job.on("runtime") and "time_based" not in job.options


def _would_miscount(workload: WorkloadRecord, settings: Settings) -> bool:
    return any(map(timing.is_metadata, compose(workload, settings).jobs))


# Each option that was implied, whether a point is different without it, and whether a point is wrong with it.
_IMPLIED = (
    ("prewrite", _lost_prewriting, _would_gain_prewriting),
    ("time_based", _lost_loop, _would_miscount),
)


def format_of(plan: Plan) -> int:
    return plan.get("format", 1)


def has_checksums(request: Request) -> bool:
    return request.format >= 3


def stores_decisions(request: Request) -> bool:
    """Before format 3 there is no decisions.json, and the decisions are inferred from the blocks."""
    return request.format >= 3


def is_from_earlier_release(request: Request, version: str) -> bool:
    return request.format < FORMAT or request.fsrig != version


def stores_selection(request: Request) -> bool:
    """Whether run.json has bench_only and bench_monitors."""
    return request.format >= 2


def add_stopping_rule(plan: Plan, request: Request) -> None:
    """Formats 1 and 2 had one rule for budgets and one for extensions. Their levels become fixed looks."""
    if not plan or "looks" in plan:
        return
    old, rounds = cast(Record, plan), plan.get("asked_rounds", request.rounds)
    checkpoints, confidence = old.pop("checkpoints") or [rounds], old.pop("confidence")
    by_group, settles = old.pop("by_group", False), checkpoints[0] if checkpoints[1:] else None
    if request.format > 1 and (times := sum(3 <= it < rounds for it in request.earlier_rounds)):
        confidence = 1 - 0.02 / 2**times
    caution = 1.5 if by_group else 1
    plan["looks"] = LookRule(
        first=checkpoints[0] if by_group else checkpoints[-1] if settles else min(max(rounds, 4), 20),
        alpha=0.007 if by_group else 0.004,
        fixed=[FixedLook(round=it, confidence=confidence, caution=caution) for it in checkpoints],
        by_group=by_group or not settles,
    )
    plan["stop"] = Stop(rounds=checkpoints[-1], seconds=request.budget, least=0, settles=settles)


def corrected(
    request: Request, study: Study, planned: Iterable[tuple[str, Point, Settings]]
) -> dict[tuple[object, ...], str]:
    """Why the run measured something else than fsrig does now, by variant and the key of the point.

    Each of `planned` starts with its workload's name.
    """
    if request.format > 2:
        return {}
    records = {name: record_of(workload) for name, workload in study.workloads.items()}
    sharing = Counter(each["tool"] for each in records.values() if each["block"] == "shared")
    for each in records.values():
        # The only workload of its tool in a shared block shares its files with no other workload.
        if each["block"] == "shared" and sharing[each["tool"]] == 1:
            each["block"] = "own"
    found: dict[tuple[object, ...], str] = {}
    for name, point, settings in planned:
        lost = _no_longer_implied(records[name], settings)
        for variant in variants.of(study, name):
            kind = study.filesystems[variant["filesystem"]].type
            if reason := lost or (request.format == 1 and correction(records[name], settings, kind)):
                found[variant, key_of(name, point)] = f"{name}: {reason.rstrip('.')}."
    return found


def _no_longer_implied(workload: WorkloadRecord, settings: Settings) -> str:
    """What formats 1 and 2 added at one point, and `keep_meaning` could not spell out."""
    if not _has_fio_options(workload):
        return ""
    if _lost_prewriting(workload, settings):
        return "The job's files were written beforehand, and fio now makes them as it would by hand."
    if _lost_loop(workload, settings):
        return "The job was repeated on the same files until its runtime was over, and now runs once."
    return ""


def correction(workload: WorkloadRecord, settings: Settings, filesystem: str) -> str:
    """What format 1 measured differently at one point, on one type of filesystem. Empty if nothing."""
    if workload["tool"] == "fio":
        figures = "; ".join(_fio_figures(compose(workload, settings)))
        said = figures and f"In fio's figures, {figures}."
        return f"{_fio_files(workload, settings, filesystem)} {said}".strip()
    has_patterns = any(metric.get("pattern") for metric in workload.get("metrics", {}).values())
    uses_stderr = re.search(r">& ?2|/dev/stderr", workload.get("run") or "")
    if workload["tool"] == "command" and has_patterns and uses_stderr:
        return "A match on standard output counted even where a later one was on standard error."
    return ""


def _fio_files(workload: WorkloadRecord, settings: Settings, filesystem: str) -> str:
    file, kind = compose(workload, settings), FILESYSTEMS[filesystem]
    # Format 1 prewrote every file that samples could share.
    shared = datafiles.shared_layout(file, settings)
    if kind.buffers_partial_blocks and any(rules.misaligned(job, PAGE) for job in file.jobs):
        cause = "as it is not in whole blocks"
        return f"{filesystem} took this job's direct I/O through the page cache, {cause}."
    if shared and not datafiles.layout_for(file, settings):
        return "The job's files were written beforehand, and fio now makes them as it would by hand."
    if not shared or workload.get("block") == "fresh":
        return ""
    if kind.copies_on_write and _may_follow_a_write(workload, settings):
        return f"Samples shared files, which any earlier write had left in fragments on {filesystem}."
    if any(job.options.get("invalidate") == "0" and operation.uses_cache(job) for job in file.jobs):
        return "With invalidate=0, a sample could read what earlier samples had left in the page cache."
    return ""


def _may_follow_a_write(workload: WorkloadRecord, settings: Settings) -> bool:
    """In a shared block, the write may have been another workload's."""
    if workload.get("block") != "own":
        return True
    axes = workload.get("matrix", {})
    others = ({**settings, axis: value} for axis in axes for value in axes[axis] if value != settings[axis])
    return any(job.writes for other in others for job in compose(workload, other).jobs)


def _fio_figures(file: JobFile) -> Iterator[str]:
    jobs = [job for job in file.jobs if job.options.get("stats") != "0"]
    stages = [counted for stage in file.stages() if (counted := [job for job in stage if job in jobs])]
    if any(map(timing.is_metadata, jobs)):
        yield "the I/O that a metadata engine only pretends to do was counted"
    if any(timing.reads_back(job) or timing.pretends(job) for job in jobs):
        yield "verify's phases were timed as if they ran together"
    if (
        any(len(set(map(timing.start_of, stage))) > 1 for stage in stages)
        or any(math.isinf(timing.time_of(job, "startdelay")) for job in jobs if _runs_with_others(job, jobs))
        or not timing.stages_hold(file)
    ):
        yield "jobs that start at different times were added up"
    if (
        any(job.reads for job in jobs)
        and any(job.writes for job in jobs)
        and not all(map(_both_ways, stages))
    ):
        yield "read_bandwidth and write_bandwidth were over the whole job's time"
    if any(job.on("ramp_time") and not (job.on("time_based") and job.on("runtime")) for job in jobs):
        yield "a job that ended inside its ramp had a value"
    if len({(job.on("lat_percentiles"), timing.records_latency(job)) for job in jobs}) > 1:
        yield "latencies that were recorded in different ways were pooled"


def _runs_with_others(job: Job, jobs: Sequence[Job]) -> bool:
    return len(jobs) > 1 or job.options.get("numjobs", "1") != "1"


def _both_ways(stage: Sequence[Job]) -> bool:
    """Whether reads and writes both last for the whole stage."""
    if all(job.reads and job.writes for job in stage):
        return True
    by_clock = all(job.on("time_based") and job.on("runtime") for job in stage)
    longest = max(timing.time_of(job, "runtime") for job in stage)
    lasting = [job for job in stage if timing.time_of(job, "runtime") == longest]
    return by_clock and any(job.reads for job in lasting) and any(job.writes for job in lasting)
