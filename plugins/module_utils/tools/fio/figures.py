"""fio's metrics, for the whole job and for each section. docs/reference/fio.md defines them."""

from __future__ import annotations

import bisect
import collections
import contextlib
import itertools
import math
import re
from typing import Iterable, Sequence

from ...records import WorkloadRecord
from ..base import Invalid, Metric, SampleError, TooFast
from . import timing
from .jobfile import Job, JobFile, Unknowable, statements
from .options import MAPPING_ENGINES, METADATA_ENGINES
from .output import Entry
from .queueing import is_async
from .relocation import Relocation
from .timing import UNGROUP, NoFigure, Phase, label

PERCENTILES = {"p50": 50.0, "p99": 99.0, "p999": 99.9}
_DIRECTIONS = ("", "read_", "write_")
METRICS = {
    **{f"{each}bandwidth": Metric("B/s", "higher") for each in _DIRECTIONS},
    **{f"{each}iops": Metric("op/s", "higher") for each in _DIRECTIONS},
    **{
        f"{each}latency_{statistic}": Metric("s", "lower")
        for each in (*_DIRECTIONS, "sync_", *(f"{direction}completion_" for direction in _DIRECTIONS))
        for statistic in ("mean", *PERCENTILES, "max")
    },
}
_OF_TRIMS = {
    name.replace("write_", "trim_"): metric
    for name, metric in METRICS.items()
    if name.startswith("write_") and "completion" not in name
}


def offered(workload: WorkloadRecord) -> dict[str, Metric]:
    """The metrics of trims are only for a workload that names such a pattern somewhere."""
    typed = [workload.get("matrix"), workload.get("options"), workload.get("env")]
    text = f"{typed} {statements(workload.get('job') or '')}"
    return {**METRICS, **_OF_TRIMS} if re.search(r"\b(rand)?trim(write)?\b", text) else METRICS


def sections(workload: WorkloadRecord) -> list[str]:
    """The job file's sections, named as their headers are written, or as `relocate` renames them."""
    text = workload.get("job") or ""
    if workload.get("options", {}).get("relocate"):
        text = Relocation({}).text(text)
    headers = (line[1:-1] for line in statements(text) if line.startswith("["))
    return [name for name in dict.fromkeys(headers) if not name.startswith("global")]


def names_metadata_engine(workload: WorkloadRecord) -> bool:
    """Whether the workload names engines, and none that moves data."""
    engines = re.findall(r"(?m)^\s*ioengine\s*=\s*([^\s;#]+)", workload.get("job") or "")
    engines += workload.get("matrix", {}).get("ioengine", [])
    engines += filter(None, [workload.get("options", {}).get("ioengine")])
    return bool(engines) and all(engine in METADATA_ENGINES for engine in engines)


def figures(
    file: JobFile, phases: Sequence[Phase], names: Sequence[str], metrics: Iterable[str] = METRICS
) -> tuple[dict[str, float], dict[str, str]]:
    """The metrics that have a true value, and a sentence for each of the others."""
    if not phases:
        raise SampleError("fio did no I/O: verify_only needs verify, and do_verify left on.")
    if all(phase.void for phase in phases):
        raise (TooFast if "ramp_time" in phases[0].void else Invalid)(phases[0].void)
    seconds = sum(phase.seconds for phase in phases)
    # Metadata operations cannot be repeated to fill a runtime. Their count and latencies hold without a rate.
    if seconds < timing.SHORTEST and any(phase.kind != "metadata" for phase in phases):
        raise TooFast(timing.too_short(seconds))
    values, absent = {}, {}
    for section, metric in itertools.product((None, *names), metrics):
        name = metric if section is None else f"{section}.{metric}"
        try:
            values[name] = _figure(file, phases, section, metric)
        except NoFigure as why:
            absent[name] = str(why)
    return values, absent


def _figure(file: JobFile, phases: Sequence[Phase], section: str | None, metric: str) -> float:
    kind, _, quantity = (
        metric.partition("_") if metric.startswith(("read", "write", "trim", "sync")) else ("", "", metric)
    )
    chosen = [each for each in phases if section is None or any(job.name == section for job in each.sections)]
    if not chosen:
        raise NoFigure(f"fio reports nothing of [{section}], as with stats=0.")
    if kind in ("read", "write", "trim"):
        if any(each.kind == "mixed" for each in chosen):
            raise NoFigure("unified_rw_reporting adds reads to writes. Set it to both, or remove it.")
        if not (chosen := [each for each in chosen if each.kind == kind]):
            raise NoFigure(f"There were no {kind}s.")
    if quantity == "bandwidth" and not (chosen := [each for each in chosen if each.kind != "metadata"]):
        raise NoFigure("A metadata engine moves no data. Use iops.")
    for phase in chosen:
        if phase.void:
            raise NoFigure(phase.void)
    if kind == "sync":
        return _sync_latency(phases, chosen, section, quantity)
    _require_apart([job for phase in chosen for job in phase.sections], section)
    if quantity == "bandwidth":
        return float(sum(phase.side["io_bytes"] for phase in chosen)) / timing.seconds_of(chosen, file)
    if quantity == "iops":
        if any(phase.operations is None for phase in chosen):
            raise NoFigure("fio counts this engine's operations only with their latencies, which are off.")
        return sum(phase.operations or 0 for phase in chosen) / timing.seconds_of(chosen, file)
    is_completion = quantity.startswith("completion_")
    if is_completion and not any(is_async(job) for phase in chosen for job in phase.sections):
        raise NoFigure("A synchronous call has no separate completion latency.")
    return _latency([_timings(phase, is_completion) for phase in chosen], quantity)


def asks_for_total(jobs: Sequence[Job]) -> bool:
    """Whether the job file itself has fio keep percentiles of `lat`."""
    timed = [job for job in jobs if not timing.works_on_open(job)]
    timed = [job for job in timed if not job.on("disable_lat") and not job.on("gtod_reduce")]
    return len(timed) == len(jobs) and all(job.on("lat_percentiles") for job in jobs)


def _timings(phase: Phase, is_completion: bool) -> Entry:
    """fio's `lat` runs from submission to completion. So does `clat`, but only for a synchronous call."""
    jobs = phase.sections
    if is_completion or not (any(map(is_async, jobs)) or asks_for_total(jobs)):
        _require_latencies(jobs)
        return dict(phase.side["clat_ns"])
    if silent := [job for job in jobs if job.on("disable_lat") or job.on("gtod_reduce")]:
        raise NoFigure(f"Total latencies (lat) are turned off for {label(silent)}.")
    return dict(phase.side["lat_ns"])


def _require_apart(jobs: Sequence[Job], section: str | None) -> None:
    if section is not None and any(job.name != section for job in jobs):
        raise NoFigure(f"fio reports {label(jobs)} as one group. {UNGROUP}")


def _require_latencies(jobs: Sequence[Job]) -> None:
    if silent := [job for job in jobs if not timing.records_latency(job)]:
        raise NoFigure(f"Latencies are turned off for {label(silent)}.")


def _syncs(job: Job) -> bool:
    """verify syncs before it reads back. fio does not time end_fsync or fsync_on_close."""
    options = ("fsync", "fdatasync", "sync_file_range")
    return (job.writes and any(map(job.on, options))) or timing.verifies(job)


def _sync_latency(phases: Sequence[Phase], chosen: Sequence[Phase], section: str | None, name: str) -> float:
    """fio keeps one record of sync calls for an entry, whatever the direction."""
    entries = {id(phase.entry): phase.entry for phase in chosen}
    jobs = [job for each in phases if id(each.entry) in entries for job in each.sections if _syncs(job)]
    if not any(section in (None, job.name) for job in jobs):
        raise NoFigure("There were no sync calls that fio times.")
    _require_apart(jobs, section)
    _require_latencies(jobs)
    if not all("sync" in entry for entry in entries.values()):
        raise NoFigure("unified_rw_reporting leaves out sync calls. Set it to both, or remove it.")
    return _latency([entry["sync"]["lat_ns"] for entry in entries.values()], name)


def _latency(parts: Sequence[Entry], name: str) -> float:
    statistic = name.rpartition("_")[2]
    if not (parts := [part for part in parts if part["N"]]):
        raise NoFigure("fio timed no such call.")
    count = sum(part["N"] for part in parts)
    if statistic == "mean":
        return float(sum(part["mean"] * part["N"] for part in parts) / count / 1e9)
    if statistic == "max":
        return float(max(part["max"] for part in parts) / 1e9)
    at = PERCENTILES[statistic]
    if len(parts) == 1 and "bins" not in parts[0] and f"{at:f}" in parts[0].get("percentile", {}):
        return float(parts[0]["percentile"][f"{at:f}"] / 1e9)
    # Percentiles cannot be averaged, so those of several jobs come from their histograms.
    bins: collections.Counter[int] = collections.Counter()
    for part in parts:
        bins.update({int(nanoseconds): calls for nanoseconds, calls in part.get("bins", {}).items()})
    if sum(bins.values()) != count:
        raise NoFigure("Percentiles are turned off for some or all of these calls.")
    ordered = sorted(bins)
    so_far = list(itertools.accumulate(bins[each] for each in ordered))
    return ordered[bisect.bisect_left(so_far, count * at / 100)] / 1e9


def _read_share(job: Job) -> float:
    if job.reads and job.writes:
        with contextlib.suppress(Unknowable):
            return job.size("rwmixread", 100 - job.size("rwmixwrite", 50)) / 100
    return 0.5 if timing.reads_back(job) or job.reads == job.writes else float(job.reads)


def traffic(phases: Sequence[Phase], kind: str) -> tuple[int, int]:
    """About how many bytes were read or written while the device was watched: direct, and buffered."""
    direct = buffered = 0.0
    for phase in phases:
        amount, jobs = phase.side["io_bytes"], phase.sections
        if phase.kind == "mixed":
            share = sum(map(_read_share, jobs)) / len(jobs)
            amount *= share if kind == "read" else 1 - share
        if phase.kind not in (kind, "mixed") or any(map(timing.is_metadata, jobs)):
            continue
        if kind == "write" and any(map(timing.pretends, jobs)):
            continue
        if phase.kind == "mixed" and any(job.trims for job in jobs):
            continue
        # A share that is only estimated must not be expected of the device in full.
        if all(job.direct and job.engine not in MAPPING_ENGINES for job in jobs) and phase.kind == kind:
            direct += amount
        else:
            # The device's counters include the ramp, and fio's do not.
            ramp = min(timing.time_of(job, "ramp_time") for job in jobs)
            scaled = phase.seconds and not phase.void and math.isfinite(ramp)
            buffered += amount * (1 + ramp / phase.seconds if scaled else 1)
    return int(direct), int(buffered)
