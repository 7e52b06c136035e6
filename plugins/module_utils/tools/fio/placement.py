"""Where fio's jobs really run. They set their own affinity, so the parent's proves nothing."""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Iterator

from ...linux import descendants, processes


class Placement:
    """Where the running jobs were seen. Both sets are empty if the jobs ended before the first check."""

    def __init__(self) -> None:
        self.allowed: set[int] = set()
        self.used: set[int] = set()

    def look(self, pid: int, threads: bool) -> None:
        with contextlib.suppress(OSError):
            # The first two threads are fio's main one and its helper.
            for job in descendants.threads(pid)[2:] if threads else descendants.recent_children(pid):
                self.allowed |= os.sched_getaffinity(job)
                if stat := processes.stat(job):
                    self.used.add(stat.cpu)

    @contextlib.contextmanager
    def watching(self, pid: int, threads: bool, pause: float) -> Iterator[None]:
        """Check the jobs' CPUs now and then. The pause doubles once they run, to keep the cost low."""
        done = threading.Event()

        def watch(pause: float) -> None:
            while not done.wait(pause):
                self.look(pid, threads)
                pause *= 2 if self.allowed else 1.1

        watcher = threading.Thread(target=watch, args=(pause,))
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
