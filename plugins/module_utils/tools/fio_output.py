"""Reading what fio reports: its JSON, and the log of its throughput over time."""

from __future__ import annotations

import collections
import json
import math
import os
import re
from typing import Any, Iterable, Mapping, Sequence

from .base import SampleError, Skipped, TooFast

PERCENTILES = {"latency_p50": 50.0, "latency_p99": 99.0, "latency_p999": 99.9}
# fio counts whole milliseconds.
SHORTEST_MS = 10
DRIFT = 0.10

Entry = Mapping[str, Any]


def entries(stdout: str, stderr: str = "", exit_code: int = 0) -> list[Entry]:
    """The jobs, or groups of jobs, of a run that succeeded. One that failed prints JSON too."""
    start = re.search(r"^\{", stdout, re.MULTILINE)
    complaints = (stderr + "\n" + (stdout[: start.start()] if start else stdout)).splitlines()
    said = (
        " ".join(dict.fromkeys(line.strip() for line in complaints if line.strip()))[:600]
        or "It said nothing."
    )
    if re.search(r"engine \S+ not loadable|kernel doesn't support io_uring", said):
        raise Skipped(f"This fio or kernel lacks the engine: {said}")
    if exit_code:
        how = f"exit code {exit_code}" if exit_code > 0 else f"signal {-exit_code}"
        raise SampleError(f"fio ended with {how}: {said}")
    try:
        jobs: list[Entry] = json.JSONDecoder().raw_decode(stdout, start.start() if start else 0)[0]["jobs"]
    except (ValueError, KeyError, TypeError):
        raise SampleError(f"fio's report is missing or cut short. {said}") from None
    if re.search(r"terminating on signal|got signal=", stdout + stderr):
        raise SampleError(f"fio was stopped by a signal: {said}")
    for job in jobs:
        if error := job["error"] or (job.get("total_err") and job["first_error"]):
            raise SampleError(
                f"fio's job {job['jobname']} failed with error {error} ({os.strerror(error)}). {said}"
            )
        if not _sides([job]):
            raise SampleError(f"fio's job {job['jobname']} did no I/O. {said}")
    if not jobs:
        raise SampleError(f"fio ran no job. {said}")
    return jobs


def _sides(jobs: Iterable[Entry], names: Sequence[str] = ("read", "write")) -> list[Entry]:
    """Each direction in which each job moved data. unified_rw_reporting may leave only their sum."""
    return [
        job[name]
        for job in jobs
        for name in (names if "read" in job or len(names) == 1 else ["mixed"])
        if name in job and job[name]["total_ios"]
    ]


def bytes_read(jobs: Sequence[Entry]) -> int:
    return sum(side["io_bytes"] for side in _sides(jobs, ["read"]))


def values(jobs: Sequence[Entry], stage_of_group: Sequence[int] = (0,)) -> dict[str, float]:
    """The metrics. Jobs that run together add up, and successive stages are averaged over time."""
    stages = collections.defaultdict(list)
    for job in jobs:
        stages[stage_of_group[job["groupid"]]].append(job)
    times = [max(side["runtime"] for side in _sides(stage)) for stage in stages.values()]
    if sum(times) < SHORTEST_MS or not all(side["runtime"] for side in _sides(jobs)):
        raise TooFast(f"fio was done in {min(times)} ms. Give it a runtime, or a larger size.")

    def rate(amount: str, names: Sequence[str] = ("read", "write")) -> float:
        return float(sum(side[amount] for side in _sides(jobs, names)) * 1000 / sum(times))

    found = {"bandwidth": rate("io_bytes"), "iops": rate("total_ios")}
    if _sides(jobs, ["read"]) and _sides(jobs, ["write"]):
        found.update(read_bandwidth=rate("io_bytes", ["read"]), write_bandwidth=rate("io_bytes", ["write"]))
    latencies = [side["lat_ns" if "percentile" in side["lat_ns"] else "clat_ns"] for side in _sides(jobs)]
    syncs = [job["sync"]["lat_ns"] for job in jobs if "sync" in job]
    for name, parts in (("latency_mean", latencies), ("sync_latency_mean", syncs)):
        if count := sum(part.get("N", 0) for part in parts):
            found[name] = sum(part["mean"] * part["N"] for part in parts) / count / 1e9
    return {**found, **_percentiles(latencies)}


def _percentiles(latencies: Sequence[Entry]) -> dict[str, float]:
    """Percentiles cannot be averaged, so those of several jobs come from their histograms."""
    if not all(part.get("bins") for part in latencies):
        table = latencies[0].get("percentile", {}) if len(latencies) == 1 else {}
        return {name: table[f"{at:f}"] / 1e9 for name, at in PERCENTILES.items() if table.get(f"{at:f}")}
    counts: collections.Counter[int] = collections.Counter()
    for part in latencies:
        counts.update({int(nanoseconds): count for nanoseconds, count in part["bins"].items()})
    found: dict[str, float] = {}
    total, so_far = sum(counts.values()), 0
    for nanoseconds in sorted(counts):
        so_far += counts[nanoseconds]
        for name, at in PERCENTILES.items():
            if so_far >= total * at / 100:
                found.setdefault(name, nanoseconds / 1e9)
    return found


def drift(logs: Iterable[str]) -> float | None:
    """The last third's throughput over the first third's, less 1, if that is large and more than noise.

    Each log is one job's, with a line for each interval and direction.
    """
    series = collections.defaultdict(list)
    for number, log in enumerate(logs):
        for fields in (line.split(",") for line in log.splitlines()):
            series[number, fields[2]].append(int(fields[1]))
    totals = [sum(rates) for rates in zip(*series.values())]
    third = len(totals) // 3
    if third < 3:
        return None
    ends = totals[:third], totals[-third:]
    first, last = (sum(end) / third for end in ends)
    squares = sum((rate - mean) ** 2 for end, mean in zip(ends, (first, last)) for rate in end)
    error = math.sqrt(squares / (third - 1) / third)
    return last / first - 1 if first and abs(last - first) > max(DRIFT * first, 3 * error) else None
