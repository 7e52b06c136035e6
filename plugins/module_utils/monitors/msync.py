"""The bytes of a DAX file that the kernel flushes for one msync, from its tracepoints."""

from __future__ import annotations

import contextlib
import math
import mmap
import re
import statistics
from collections import Counter

from ..linux import tracing
from ..linux.devices import Device
from ..sample.context import Context
from ..tools.base import Metric, SampleError, Skipped
from ..tools.skipping import require_device
from .base import Monitor

EVENTS = ("syscalls/sys_enter_msync", "syscalls/sys_exit_msync", "fs_dax/dax_writeback_one")
# For each CPU: some thousands of calls, or ten that each flush 512 pages. Later events are dropped.
_BUFFER_KIB = 512

_LINE = re.compile(r"-(\d+) +\[(\d+)\] .*?(\d+\.\d+): (.*)\n")
_FLUSH = re.compile(r"dax_writeback_one: dev (\d+:\d+) .* pglen (0x[0-9a-f]+)")


def pages_per_call(trace: str, device: str, full_cpus: set[int]) -> list[int]:
    """The pages of a device (major:minor) flushed by each msync that the trace shows whole and successful.

    Threads that never flush any are taken to be someone else's.
    """
    events = [(int(pid), int(cpu), float(time), text) for pid, cpu, time, text in _LINE.findall(trace)]
    # Once one CPU's buffer is full, a call that visits that CPU has gaps.
    last = {cpu: time for _, cpu, time, _ in events}
    horizon = min((last[cpu] for cpu in full_cpus if cpu in last), default=math.inf)
    calls: list[tuple[int, int]] = []
    unfinished: dict[int, int] = {}
    for pid, _, time, text in events:
        if time > horizon:
            break
        flushed = _FLUSH.match(text)
        if text.startswith("sys_msync("):
            unfinished[pid] = 0
        elif flushed and flushed[1] == device and pid in unfinished:
            unfinished[pid] += int(flushed[2], 16)
        elif text.startswith("sys_msync ->") and pid in unfinished:
            pages = unfinished.pop(pid)
            if text == "sys_msync -> 0x0":
                calls.append((pid, pages))
    ours = {pid for pid, pages in calls if pages}
    return [pages for pid, pages in calls if pid in ours]


class Msync(Monitor):
    """The metric is the median over a sample's first calls, until the trace buffer is full."""

    name = "msync"
    metrics = {"flushed_per_msync": Metric("B", "lower", mechanism=True)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        require_device(context, "Tracing flushes")
        self._device = Device.at(context.mounted["device"])
        self._calls: list[int] = []
        self._undo = contextlib.ExitStack()

    def start(self) -> None:
        if not self.context.proof["dax"]:
            raise Skipped("Flushes are traced on DAX only, and the filesystem is mounted without it.")
        self._instance = self._undo.enter_context(tracing.recording("fsrig-msync", EVENTS, _BUFFER_KIB))

    def stop(self) -> None:
        trace, full_cpus = tracing.stop(self._instance)
        self.close()
        calls = pages_per_call(trace, self._device.number, full_cpus)
        if full_cpus and not calls:
            raise SampleError("The trace buffer filled up before one whole msync was seen.")
        self._calls += calls

    def result(self) -> tuple[dict[str, float], dict[str, object]]:
        # Where CPU caches are persistent, the kernel walks the dirty pages but skips the flush.
        flushes = self._device.disk.read("dax/write_cache", "1") == "1"
        sizes = [pages * mmap.PAGESIZE if flushes else 0 for pages in self._calls]
        commonest = dict(Counter(sizes).most_common(10))
        details: dict[str, object] = {"calls": len(sizes), "calls_by_bytes": commonest}
        if not flushes:
            details["note"] = "This device's CPU caches are persistent, so the kernel skips the flush."
        # The median, because the kernel's own writeback now and then gets to a page first.
        return ({"flushed_per_msync": statistics.median_low(sizes)} if sizes else {}), details

    def close(self) -> None:
        self._undo.close()
