"""The kernel's counters over a timed phase."""

from __future__ import annotations

import mmap
import os
import re
import time
from pathlib import Path
from typing import Mapping, Sequence

from ..files import read_text
from ..records import GAUGES, Reported, TimelineRecord
from .devices import Device
from .timeline import Timeline

_SECTOR = 512  # the unit of sysfs, whatever the device's own
# The columns of a device's stat, and what turns each into a count, bytes or seconds.
_DEVICE = {
    "reads": (0, 1),
    "read_bytes": (2, _SECTOR),
    "read_time": (3, 1e-3),
    "writes": (4, 1),
    "written_bytes": (6, _SECTOR),
    "write_time": (7, 1e-3),
    "busy_time": (9, 1e-3),
    "queue_time": (10, 1e-3),
}
_FLUSHES = {"flushes": (15, 1), "flush_time": (16, 1e-3)}
_MEMORY = re.compile(
    r"^(pgfault|nr_dirty|nr_writeback|pgsteal_\w+|workingset_refault\w*) (\d+)", re.MULTILINE
)


def _of_cpus() -> dict[str, float]:
    text, hertz = Path("/proc/stat").read_text(), os.sysconf("SC_CLK_TCK")
    user, nice, system, _idle, iowait, irq, softirq, steal = map(int, text.split(None, 9)[1:9])
    return {
        "user_time": (user + nice) / hertz,
        "system_time": (system + irq + softirq) / hertz,
        "wait_time": iowait / hertz,
        "steal_time": steal / hertz,
        "switches": int(text.partition("\nctxt ")[2].partition("\n")[0]),
    }


def of_memory(vmstat: str) -> dict[str, float]:
    found = {name: int(value) for name, value in _MEMORY.findall(vmstat)}
    # Since Linux 5.8 reclaim is counted in two ways. Only the count by page type includes cgroup reclaim.
    stolen = ("pgsteal_anon", "pgsteal_file") if "pgsteal_file" in found else "pgsteal_"
    pages = {
        "reclaimed": sum(count for name, count in found.items() if name.startswith(stolen)),
        "refaulted": sum(count for name, count in found.items() if name.startswith("workingset_")),
        "dirty": found["nr_dirty"],
        "writeback": found["nr_writeback"],
    }
    return {"faults": found["pgfault"], **{name: count * mmap.PAGESIZE for name, count in pages.items()}}


def _of_pressure() -> dict[str, float]:
    """The time in which some task was stalled. A kernel may be built or booted without it."""
    lines = {name: read_text(f"/proc/pressure/{name}").partition("\n")[0] for name in ("cpu", "io", "memory")}
    return {f"{name}_stall": int(line.rpartition("=")[2]) / 1e6 for name, line in lines.items() if line}


class Window:
    """The counters over one timed phase. It starts when created, and `close` computes the figures."""

    def __init__(self, device: str, dax: bool = False, metrics: Sequence[str] = ()) -> None:
        # tmpfs has no device, and DAX bypasses the block layer: zeros would be false.
        self._devices = Device.at(device).counted_by if device and not dax else []
        self.counts_traffic = bool(self._devices)
        # Flushes are counted only for a whole disk that queues requests.
        has_flushes = all(each.queues_requests for each in self._devices)
        self._columns = {**_DEVICE, **(_FLUSHES if has_flushes else {})}
        self.metrics = list(metrics)  # the metrics that this phase times; empty means all
        self.reported = Reported()
        self.throughput: TimelineRecord = {}  # the tool's own, if it has one
        self.timeline: Timeline | None = None
        self.seconds = self.cpu_seconds = 0.0
        self.device_read = self.device_written = 0
        self.counts: dict[str, float] = {}
        self._before = self._read()
        self._started = time.monotonic()

    def follow(self) -> None:
        """Keep a timeline from now on."""
        self.timeline = Timeline(self._so_far)

    def close(self) -> None:
        self.seconds = time.monotonic() - self._started
        last = self._so_far()
        if self.timeline:
            self.timeline.close(last)
        self.counts = {**last, **{name: last[name] - self._before[name] for name in GAUGES}}
        del self.counts["seconds"]
        if len(self._devices) > 1:
            # The paths of one disk can be busy at the same time.
            self.counts["busy_time"] = min(last["busy_time"], self.seconds)
        self.cpu_seconds = last["user_time"] + last["system_time"]
        self.device_read = int(last.get("read_bytes", 0))
        self.device_written = int(last.get("written_bytes", 0))

    def _so_far(self) -> dict[str, float]:
        seconds, now = time.monotonic() - self._started, self._read()
        since = {name: value - self._before[name] * (name not in GAUGES) for name, value in now.items()}
        return {"seconds": seconds, **since}

    def _read(self) -> Mapping[str, float]:
        found = {**_of_cpus(), **of_memory(Path("/proc/vmstat").read_text()), **_of_pressure()}
        rows = [[int(it) for it in (each.sysfs / "stat").read_text().split()] for each in self._devices]
        sums = [sum(column) for column in zip(*rows)]
        found.update({name: sums[at] * unit for name, (at, unit) in self._columns.items() if at < len(sums)})
        return found


def totals(windows: list[Window]) -> dict[str, float]:
    """The common metrics. CPU load is the whole host's, and 100% is one busy CPU."""
    if not windows:
        return {}
    load = 100 * sum(each.cpu_seconds for each in windows) / sum(each.seconds for each in windows)
    if not all(each.counts_traffic for each in windows):
        return {"cpu_load": load}
    return {
        "cpu_load": load,
        "device_read": sum(each.device_read for each in windows),
        "device_written": sum(each.device_written for each in windows),
    }
