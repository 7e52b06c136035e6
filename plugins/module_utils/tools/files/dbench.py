"""dbench 4: clients that each replay a file server's trace."""

from __future__ import annotations

import math
import re
from typing import Mapping

from ...records import WorkloadRecord
from ...units import MIB
from ...words import expand
from ..base import Access, Estimate, Metric, Needs, SampleError, Setting, Settings, Tool, Values

_FLAGS = {"sync": "--sync", "sync_folders": "--sync-dir", "fsync": "--fsync"}
_RESULT = r"^Throughput (\S+) MB/sec.* (\d+) clients +\d+ procs +max_latency=([\d.]+) ms\n"
# It prints whole microseconds, and below this many that is off by over 5%.
_FEWEST_MICROSECONDS = 10
_ROW = re.compile(r"^ (\w+) +(\d+) +([\d.]+) +([\d.]+)$", re.MULTILINE)
_OPERATIONS = """
    ntcreatex close rename unlink deltree rmdir mkdir qpathinfo qfileinfo qfsinfo sfileinfo find writex readx
    lockx unlockx flush
"""
_LATENCIES = [f"{it}.latency_{statistic}" for it in _OPERATIONS.split() for statistic in ("mean", "max")]


def parse(output: str, clients: int) -> dict[str, float | None]:
    """dbench goes on after a failed call or the death of a client, and ends with a figure and exit code 0."""
    if error := re.search(r"^(\[\d+\] |\(\d+\) ERROR|ERROR|FAILED|Child failed).*", output, re.MULTILINE):
        raise SampleError(f"dbench met an error: {error[0]}")
    result = re.search(_RESULT, output, re.MULTILINE)
    if not result or int(result[2]) != clients:
        raise SampleError(f"dbench printed no complete result in version 4's form: {output.strip()[-300:]}")
    if not re.search(r"MB/sec +execute ", output) or not float(result[1]):
        raise SampleError("dbench moved no data after its warm-up. Lengthen runtime.")
    if not re.search(r"^ +0 +cleanup ", output, re.MULTILINE):
        raise SampleError("A client of dbench died before the end.")
    values: dict[str, float | None] = {
        "bandwidth": float(result[1]) * 1e6,
        "latency_max": float(result[3]) / 1e3,
    }
    for operation, _, *figures in _ROW.findall(output):
        for statistic, figure in zip(("mean", "max"), figures):
            is_precise = round(float(figure) * 1e3) >= _FEWEST_MICROSECONDS
            values[f"{operation.lower()}.latency_{statistic}"] = float(figure) / 1e3 if is_precise else None
    if "flush.latency_mean" in values:
        values["sync_latency"] = values["flush.latency_mean"]
    return values


def calls_by_second(output: str) -> list[float]:
    """From the count of the trace's lines. The MB/sec beside it is a rounded mean since the warm-up."""
    counts = [int(it) for it in re.findall(r"^ *\d+ +(\d+) +\S+ MB/sec +execute ", output, re.MULTILINE)]
    return [after - before for before, after in zip(counts, counts[1:])]


def _seconds(settings: Settings) -> int:
    # A budget may have shortened it to any length.
    return max(math.ceil(settings["runtime"]), 2)


class Dbench(Tool):
    """`clients` processes replay the trace that comes with dbench, or the one at the path `trace`, such as
    `$FSRIG_FILES/mine.txt`. `sync` opens files with O_SYNC, `sync_folders` syncs a folder after each change
    to it, and `fsync` syncs a file after each write.

    dbench first warms up for a fifth of `runtime`. `bandwidth` is its Throughput, which counts reads and
    writes, cached or not. `sync_latency` is the mean of the trace's own flushes. Those and `latency_max`
    leave out the warm-up; CPU load and device traffic include it.

    Each row of dbench's table gives two metrics that a claim can name, in lower case, such as
    `rename.latency_mean` and `writex.latency_max`. dbench prints whole microseconds, so a latency under
    10 microseconds is absent.
    """

    name = "dbench"
    does = "clients replay a file server's trace, through the page cache"
    metrics = {
        "bandwidth": Metric("B/s", "higher"),
        "sync_latency": Metric("s", "lower"),
        "latency_max": Metric("s", "lower"),
    }
    requires = Needs(packages=frozenset({"dbench"}))
    operation = "a call in the trace"
    has_intervals = True
    settings = {
        "clients": Setting("int", 1),
        "runtime": Setting("time", 60),
        **dict.fromkeys(_FLAGS, Setting("bool", False)),
        "trace": Setting("word"),
    }
    duration = "runtime"

    @classmethod
    def metrics_of(cls, workload: WorkloadRecord) -> Mapping[str, Metric]:
        return {**cls.metrics, **dict.fromkeys(_LATENCIES, Metric("s", "lower"))}

    @classmethod
    def check(cls, workload: WorkloadRecord, settings: Settings) -> list[str]:
        problems = []
        if isinstance(settings["clients"], int) and settings["clients"] < 1:
            problems.append("clients must be at least 1.")
        if settings["runtime"] != _seconds(settings):
            problems.append("runtime must be whole seconds, and at least 2.")
        return problems

    @classmethod
    def estimate(cls, workload: WorkloadRecord, settings: Settings) -> Estimate:
        seconds = _seconds(settings)
        # A client's files reach about 23 MiB.
        return Estimate(seconds + seconds // 5 + 1, space=settings["clients"] * 32 * MIB)

    @classmethod
    def accesses(cls, workload: WorkloadRecord, settings: Settings) -> list[Access]:
        if "trace" in settings:
            return []
        return [Access(reads=True, cached=True, writes=True, syncs=settings["sync"] or settings["fsync"])]

    def measure(self) -> Values:
        context, settings = self.context, self.context.settings
        argv = ["dbench", "--directory=.", "--skip-cleanup", f"--timelimit={_seconds(settings)}"]
        argv += [flag for name, flag in _FLAGS.items() if settings[name]]
        if "trace" in settings:
            argv.append(f"--loadfile={expand(settings['trace'], context.variables())}")
        with context.timed() as window:
            process = context.start([*argv, settings["clients"]])
            result = context.wait(process, check=False)
        # Check dbench's error messages first: they say more than the exit code.
        values = parse(result.stdout + result.stderr, settings["clients"])
        context.wait(process)
        calls = sum(int(row[1]) for row in _ROW.findall(result.stdout))
        seconds, self._output = _seconds(settings), result.stdout
        window.reported = {"operations": calls, "ramp": seconds // 5, "seconds": seconds}
        absent = context.proof.setdefault("absent", {})
        if "sync_latency" not in values:
            absent["sync_latency"] = "The clients reached no flush in the trace."
        for name in _LATENCIES:
            if name not in values:
                absent[name] = "The clients reached no such call in the trace."
            elif values[name] is None:
                del values[name]
                absent[name] = (
                    f"It is under {_FEWEST_MICROSECONDS} microseconds, too short for dbench to time."
                )
        return values

    def intervals(self) -> list[float]:
        return calls_by_second(self._output)
