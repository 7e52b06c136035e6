"""The system calls that fio makes for each of its operations, less those for the clock and for waiting."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..linux import tracing
from ..sample.context import Context
from ..tools.base import Metric, Skipped
from .base import Monitor

EVENT = "raw_syscalls/sys_enter"
# Their number follows the host's clock source and speed, and not the work: while its jobs run, fio sleeps and
# looks for a status file a hundred times a second. These are x86-64's numbers.
UNCOUNTED = {
    "stat": 4,
    "poll": 7,
    "select": 23,
    "nanosleep": 35,
    "wait4": 61,
    "gettimeofday": 96,
    "futex": 202,
    "clock_gettime": 228,
    "clock_nanosleep": 230,
    "newfstatat": 262,
    "pselect6": 270,
    "timerfd_settime": 286,
}
_HOST_PID_NAMESPACE = 0xEFFFFFFC


class Syscalls(Monitor):
    """It needs a job without a ramp. The count includes fio's start, which takes several hundred calls."""

    name = "syscalls"
    metrics = {"calls_per_operation": Metric("call/op", "lower", mechanism=True)}

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._calls = 0
        self._undo = contextlib.ExitStack()

    def start(self) -> None:
        if os.uname().machine != "x86_64":
            raise Skipped("System calls are counted on x86-64 only.")
        if Path("/proc/self/ns/pid").stat().st_ino != _HOST_PID_NAMESPACE:
            raise Skipped("Inside a container, the kernel's tracer sees different process ids.")
        settings = {
            # Only the number of events is read, and the kernel also counts those that it overwrites.
            "options/overwrite": 1,
            "options/event-fork": 1,
            "set_event_pid": os.getpid(),
            f"events/{EVENT}/filter": " && ".join(f"id != {number}" for number in UNCOUNTED.values()),
        }
        self._instance = self._undo.enter_context(tracing.recording("fsrig-syscalls", [EVENT], 16, settings))

    def stop(self) -> None:
        self._calls += tracing.count(self._instance)
        self.close()

    def result(self) -> tuple[dict[str, float], dict[str, object]]:
        if not (operations := self.context.proof.get("operations")):
            raise Skipped(
                "This monitor needs the number of all operations, which only fio gives, without a ramp_time."
            )
        details: dict[str, object] = {"calls": self._calls, "operations": operations}
        return {"calls_per_operation": self._calls / operations}, details

    def close(self) -> None:
        self._undo.close()
