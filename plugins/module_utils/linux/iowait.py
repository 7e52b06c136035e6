"""How long pinned tasks waited for a device. A writer that is throttled for its dirty pages waits too."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from . import descendants, processes

_PAUSE = 0.05


def idle_and_waiting(cpus: Iterable[int], stat: Path = Path("/proc/stat")) -> tuple[float, float]:
    """The idle time and the iowait of these CPUs, in seconds since boot."""
    names = {f"cpu{cpu}" for cpu in cpus}
    rows = [row for row in map(str.split, stat.read_text().splitlines()) if row[0] in names]
    tick = 1 / os.sysconf("SC_CLK_TCK")
    return tick * sum(int(row[4]) for row in rows), tick * sum(int(row[5]) for row in rows)


class Waiting:
    """Begins when made, for one task on each CPU.

    A CPU's iowait stops as soon as anything else runs there, even the writeback that is waited for. So the
    tasks are also looked at. They may be blocked on a lock instead, but that leaves the CPU plainly idle.
    """

    def __init__(self, cpus: Sequence[int]) -> None:
        self._cpus = cpus
        self._looks = self._blocked = 0
        self._started, self._before = time.monotonic(), idle_and_waiting(cpus)

    @contextlib.contextmanager
    def watching(self, pid: int, threads: bool) -> Iterator[None]:
        """The tasks are the children of a process, or its threads but the first."""
        done = threading.Event()

        def watch() -> None:
            tasks: list[int] = []
            while not done.wait(_PAUSE):
                if len(tasks) < len(self._cpus):
                    with contextlib.suppress(OSError):
                        found = descendants.threads(pid) if threads else descendants.recent_children(pid)
                        tasks = [task for task in found if task != pid]
                self._looks += 1
                self._blocked += sum(stat.state == "D" for stat in map(processes.stat, tasks) if stat)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def share(self) -> float:
        """The fraction of the tasks' time so far that they waited for a device."""
        whole = (time.monotonic() - self._started) * len(self._cpus)
        idle, waiting = (
            (now - then) / whole for now, then in zip(idle_and_waiting(self._cpus), self._before)
        )
        blocked = self._blocked / max(1, self._looks) / len(self._cpus)
        # The kernel's counts move in ticks, and may step back.
        return min(1.0, max(0.0, waiting, blocked - idle))
