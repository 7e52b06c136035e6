"""The kernel's counters over a timed phase."""

from __future__ import annotations

import mmap
import os
import re
import time
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from ..files import read_text
from ..records import GAUGES, Reported, TimelineRecord
from .stack_devices import SECTOR, StackDevices
from .timeline import Timeline

# The columns of a device's stat, and what turns each into a count, bytes or seconds.
_DEVICE = {
    "reads": (0, 1),
    "read_bytes": (2, SECTOR),
    "read_time": (3, 1e-3),
    "writes": (4, 1),
    "written_bytes": (6, SECTOR),
    "write_time": (7, 1e-3),
    "queue_time": (10, 1e-3),
}
_BUSY = 9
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
    """The counters over one timed phase. It starts when created, and `close` computes the figures.

    `counts` has the sums over the stack's bottom devices. `device_read` and `device_written` are for proofs
    that a tool's I/O reached the devices, so they leave out what a layer or a mirror added.
    """

    def __init__(self, devices: StackDevices | str, dax: bool = False, metrics: Sequence[str] = ()) -> None:
        devices = StackDevices.plain(devices) if isinstance(devices, str) else devices
        # DAX bypasses the block layer: zeros would be false.
        self.stack = StackDevices() if dax else devices
        counting = [each.counted_by for each in self.stack.bottom]
        # For each bottom device, its paths or itself. A sum over only some of the devices would be false.
        self._disks = counting if all(counting) else []
        # Flushes are counted only for a whole disk that queues requests.
        has_flushes = all(each.queues_requests for paths in self._disks for each in paths)
        self._columns = {**_DEVICE, **(_FLUSHES if has_flushes else {})}
        self.metrics = list(metrics)  # the metrics that this phase times; empty means all
        self.reported = Reported()
        self.throughput: TimelineRecord = {}  # the tool's own, if it has one
        self.timeline: Timeline | None = None
        self.seconds = self.cpu_seconds = 0.0
        self.device_read = self.device_written = 0
        self.counts: dict[str, float] = {}
        self._before = self._read()
        self.counts_traffic = self.stack.reached(self._before, "read") is not None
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
        self.cpu_seconds = last["user_time"] + last["system_time"]
        self.device_read = int(self.stack.reached(last, "read") or 0)
        self.device_written = int(self.stack.reached(last, "written") or 0)

    def written_since(self) -> float:
        """The bytes that have reached the devices since the phase ended."""
        return (self.stack.reached(self._so_far(), "written") or 0) - self.device_written

    def _so_far(self) -> dict[str, float]:
        seconds, now = time.monotonic() - self._started, self._read()
        since = {name: value - self._before[name] * (name not in GAUGES) for name, value in now.items()}
        if busy := [since.pop(f"busy {index}") for index in range(len(self._disks))]:
            # Devices work at the same time, so this is the busiest one's. The paths of a disk overlap too.
            since["busy_time"] = min(max(busy), seconds) if max(map(len, self._disks)) > 1 else max(busy)
        return {"seconds": seconds, **since}

    def _read(self) -> Mapping[str, float]:
        found = {**_of_cpus(), **of_memory(Path("/proc/vmstat").read_text()), **_of_pressure()}
        rows = [_sums((each.sysfs / "stat").read_text().split() for each in paths) for paths in self._disks]
        found.update({f"busy {index}": row[_BUSY] / 1000 for index, row in enumerate(rows)})
        sums = _sums(rows)
        found.update({name: sums[at] * unit for name, (at, unit) in self._columns.items() if at < len(sums)})
        return {**found, **self.stack.traffic()}


def _sums(rows: Iterable[Sequence[str | int]]) -> list[int]:
    return [sum(map(int, column)) for column in zip(*rows)]


def totals(windows: list[Window]) -> dict[str, float]:
    """The common metrics. CPU load is the whole host's, and 100% is one busy CPU."""
    if not windows:
        return {}
    load = 100 * sum(each.cpu_seconds for each in windows) / sum(each.seconds for each in windows)
    if not all("read_bytes" in each.counts for each in windows):
        return {"cpu_load": load}
    return {
        "cpu_load": load,
        "device_read": int(sum(each.counts["read_bytes"] for each in windows)),
        "device_written": int(sum(each.counts["written_bytes"] for each in windows)),
    }
