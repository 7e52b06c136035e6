"""A control group that limits the memory of a sample's commands, with cgroup v2 or v1."""

from __future__ import annotations

import contextlib
import mmap
import os
import re
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from ..errors import FsrigError
from ..files import read_text

ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Group:
    path: Path
    is_v1: bool

    @classmethod
    def for_this_process(cls) -> Group:
        """A new cgroup, not yet made, as close below this process's cgroup as the kernel allows."""
        name = f"fsrig-{os.getpid()}"
        lines = [line.split(":", 2) for line in read_text(MEMBERSHIP).splitlines()]
        for _, controllers, own in lines:
            if "memory" in controllers.split(","):
                # A container may see its own group as the root.
                folder = ROOT / "memory" / own[1:]
                return cls((folder if folder.is_dir() else ROOT / "memory") / name, is_v1=True)
        # In v2, a group that has processes cannot give its children the controller.
        for inner in (Path(own[1:]) for _, controllers, own in lines if not controllers):
            for folder in (ROOT / it for it in (inner, *inner.parents)):
                if "memory" in read_text(folder / "cgroup.subtree_control").split():
                    return cls(folder / name, is_v1=False)
        raise FsrigError(
            "the memory controller is not enabled in cgroup.subtree_control. If cgroup.controllers lists it, "
            f"run: echo +memory > {ROOT}/cgroup.subtree_control"
        )

    @property
    def procs(self) -> Path:
        return self.path / "cgroup.procs"

    @property
    def _limit_file(self) -> str:
        return "memory.limit_in_bytes" if self.is_v1 else "memory.max"

    def make(self, limit: int | None) -> None:
        """Create it with swap disabled: swapping out the commands would leave more room for cache."""
        self.path.mkdir()
        if limit:
            (self.path / self._limit_file).write_text(str(limit))
            swap = self.path / ("memory.memsw.limit_in_bytes" if self.is_v1 else "memory.swap.max")
            if swap.exists():
                swap.write_text(str(limit if self.is_v1 else 0))

    def limit(self) -> int | None:
        """The limit in effect, which may be that of a group further up."""
        texts = (read_text(folder / self._limit_file) for folder in (self.path, *self.path.parents))
        # For "no limit", v1 has the largest number that it can hold.
        return min((int(text) for text in texts if text.isdigit() and int(text) < 2**62), default=None)

    def holds_to(self, limit: int) -> bool:
        return self.limit() == limit - limit % mmap.PAGESIZE

    def peak(self) -> int | None:
        """The peak memory use. cgroup v2 has it since Linux 5.19."""
        text = read_text(self.path / ("memory.max_usage_in_bytes" if self.is_v1 else "memory.peak"))
        return int(text) if text else None

    def kills(self) -> int:
        """How many of its processes the kernel has killed for lack of memory."""
        events = read_text(self.path / ("memory.oom_control" if self.is_v1 else "memory.events"))
        found = re.search(r"^oom_kill (\d+)", events, re.MULTILINE)
        return int(found[1]) if found else 0


def move(pid: int, group: Group | None) -> None:
    """Move a process into a sample's cgroup, or without one, into the cgroup of this process."""
    if group:
        group.procs.write_text(str(pid))
    elif read_text(f"/proc/{pid}/cgroup") != read_text(MEMBERSHIP):
        is_v1 = (ROOT / "memory/tasks").exists()
        own = Group.for_this_process().path.parent if is_v1 else ROOT / read_text(MEMBERSHIP).split("::/")[-1]
        (own / "cgroup.procs").write_text(str(pid))


def remove(group: Path, patience: float = 10) -> None:
    """Kill the processes that a sample left in the cgroup, and remove it."""
    deadline = time.monotonic() + patience
    while (pids := read_text(group / "cgroup.procs").split()) and time.monotonic() < deadline:
        # A process of another PID namespace is listed as 0, which to kill() is the caller's own group.
        for pid in filter(None, map(int, pids)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
    group.rmdir()
