"""What each unit of a tool's work cost, from the kernel's counters and the tool's own count."""

from __future__ import annotations

import os
from typing import Literal, Mapping

from ..linux.counters import Window
from ..records import GAUGES, PhaseRecord, WorkloadRecord
from ..sample.context import Context
from . import course
from .base import COMMON_METRICS, Metric, Tool
from .command import picked

METRICS = {
    "write_amplification": Metric("x", "lower", mechanism=True),
    "reads_per_op": Metric("per op", "lower", mechanism=True),
    "read_bytes_per_op": Metric("B", "lower", mechanism=True),
    "flushes_per_op": Metric("per op", "lower", mechanism=True),
    "faults_per_op": Metric("per op", "lower", mechanism=True),
    "cpu_per_op": Metric("s", "lower"),
    "switches_per_op": Metric("per op", "lower"),
}
SPACE = {"space_used": Metric("B", "lower", mechanism=True)}
_COUNTERS = {
    "write_amplification": ("written_bytes",),
    "reads_per_op": ("reads",),
    "read_bytes_per_op": ("read_bytes",),
    "flushes_per_op": ("flushes",),
    "faults_per_op": ("own_faults",),
    "cpu_per_op": ("own_user_time", "own_system_time", "kernel_thread_time", "server_time"),
    "switches_per_op": ("switches",),
}
# The counts that are known only for a whole phase, and the counter whose timeline stands in for theirs.
_FOLLOWS = {
    "own_faults": "faults",
    "own_user_time": "user_time",
    "own_system_time": "system_time",
    "kernel_thread_time": "system_time",
    "server_time": "system_time",
}
_FEWEST_TICKS, _RAMP_ERROR, _UNWRITTEN = 20, 0.02, 0.05


def offered(tool: type[Tool], workload: WorkloadRecord) -> dict[str, Metric]:
    """The cost metrics of a workload. A metric of the adapter or the user with the same name wins."""
    taken, counts = {*tool.metrics, *picked(workload)}, tool.counts(workload)
    found = {**{name: it for name, it in METRICS.items() if _divisor(name) in counts}, **SPACE}
    return {name: it for name, it in found.items() if name not in taken}


def built_in(tool: type[Tool], workload: WorkloadRecord) -> Mapping[str, Metric]:
    """All that a workload measures without being asked."""
    of_course = course.METRICS if tool.has_intervals else {}
    return {**tool.metrics_of(workload), **COMMON_METRICS, **offered(tool, workload), **of_course}


def _divisor(name: str) -> Literal["written", "operations"]:
    return "written" if name == "write_amplification" else "operations"


def _slack(window: Window) -> float:
    """The time of the tool's startup and shutdown. How it divides between the two is unknown."""
    return max(0, window.seconds - window.reported["ramp"] - window.reported["seconds"])


def phase_record(window: Window) -> PhaseRecord:
    """A phase's counters without the tool's ramp, which the tool's own counts also leave out."""
    counts, seconds, reported = dict(window.counts), window.seconds, window.reported
    if reported.get("ramp") and window.timeline:
        early = window.timeline.at(reported["ramp"] + _slack(window) / 2)
        for name, whole in window.counts.items():
            guide = _FOLLOWS.get(name, name)
            if name not in GAUGES and guide in early and window.counts[guide]:
                counts[name] = whole * (1 - early[guide] / window.counts[guide])
        seconds -= early["seconds"]
    if "faults" in reported:
        counts["own_faults"] = reported["faults"]
    rounded = {name: round(value, 3) for name, value in counts.items()}
    return {"metrics": window.metrics, "seconds": round(seconds, 4), "counts": rounded, "tool": reported}


def _why_absent(name: str, window: Window, counts: Mapping[str, float]) -> str:
    reported = window.reported
    if "unknown" in reported:
        return reported["unknown"]
    if not reported.get(_divisor(name)):
        return "The tool wrote nothing." if _divisor(name) == "written" else "The tool counted no operations."
    if _COUNTERS[name][0] not in counts:
        if "reads" in counts:
            return "Flushes are counted only for a whole disk that queues requests, since Linux 5.5."
        return "No device counts this traffic."
    if reported.get("ramp") and _slack(window) / 2 > _RAMP_ERROR * reported["seconds"]:
        return "The sample is too short to subtract the cost of its ramp. Lengthen it, or drop the ramp."
    if name == "write_amplification":
        reached = window.stack.reached(counts, "written") or 0
        # The count of dirty pages cannot tell: it has other processes' pages, and lacks those of ZFS.
        late = window.written_since()
        if reached < (1 - _UNWRITTEN) * reported["written"] and late >= _UNWRITTEN * reached:
            return "Writes were still in the cache when the sample ended. Have the tool sync them."
    ticks = sum(counts.get(each, 0) for each in _COUNTERS["cpu_per_op"]) * os.sysconf("SC_CLK_TCK")
    return (
        "The sample used too little CPU time to measure."
        if name == "cpu_per_op" and ticks < _FEWEST_TICKS
        else ""
    )


def of_sample(context: Context, tool: Tool) -> dict[str, float]:
    """The costs per operation, from the phase for which the adapter gave the tool's counts.

    The target must have been synced since then.
    """
    window = next((each for each in context.windows if each.reported), None)
    if window is None:
        return {}
    counts, values = phase_record(window)["counts"], {}
    for name in filter(METRICS.__contains__, offered(type(tool), context.workload)):
        if why := _why_absent(name, window, counts):
            context.proof.setdefault("absent", {}).setdefault(name, why)
        else:
            done = window.reported[_divisor(name)]
            values[name] = sum(counts.get(each, 0) for each in _COUNTERS[name]) / done
    return values
