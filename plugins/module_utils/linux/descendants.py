"""Finding the processes and threads under a process, and ending those under this one."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import time
from pathlib import Path
from typing import Iterator

from ..files import read_text
from .processes import Stat, every, stat

_PR_SET_CHILD_SUBREAPER, _PR_GET_CHILD_SUBREAPER = 36, 37


def own_children() -> list[Stat]:
    return [each for each in every() if each.parent == os.getpid()]


def recent_children(pid: int) -> list[int]:
    """The children of a new process. It reads few files, so it is safe while a sample is timed."""
    listing = Path(f"/proc/{pid}/task/{pid}/children")
    if listing.exists():
        return [int(child) for child in listing.read_text().split()]
    # A kernel may be built without that file. The children's ids then are just after their parent's.
    newest = int(read_text("/proc/loadavg").split()[-1])
    later = map(stat, range(pid + 1, min(newest, pid + 512) + 1))
    return [each.pid for each in later if each and each.parent == pid]


def threads(pid: int) -> list[int]:
    return sorted(int(task.name) for task in Path(f"/proc/{pid}/task").iterdir())


def adopt_orphans() -> None:
    """Become a subreaper, so that daemons which a tool starts remain this process's descendants."""
    if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a subreaper")


@contextlib.contextmanager
def not_adopting() -> Iterator[None]:
    """For starting a daemon that `kill_all` is to leave alone."""
    prctl, before = ctypes.CDLL(None).prctl, ctypes.c_int()
    prctl(_PR_GET_CHILD_SUBREAPER, ctypes.byref(before), 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    try:
        yield
    finally:
        prctl(_PR_SET_CHILD_SUBREAPER, before.value, 0, 0, 0)


def kill_all(patience: float = 60) -> list[int]:
    """Kill every descendant. Returns those that survive SIGKILL."""
    deadline = time.monotonic() + patience
    while _reap():
        # The children of a killed process are reparented to this one.
        children = [child.pid for child in own_children()]
        if time.monotonic() > deadline:
            return children
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    return []


def _reap() -> bool:
    """Collect the children that have ended, and tell whether any are left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
