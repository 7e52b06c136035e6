"""Processes as /proc describes them, and the boot that they belong to."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..files import read_text

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_PF_KTHREAD = 0x00200000


class Stat(NamedTuple):
    pid: int
    name: str
    state: str  # Z for a zombie
    parent: int
    started: int  # in clock ticks since the boot
    cpu: int  # where it last ran


def boot_id() -> str:
    return read_text(BOOT_ID)


def stat(pid: int) -> Stat | None:
    """/proc's stat for one thread, by default the main thread. None if it has exited."""
    head, _, tail = read_text(f"/proc/{pid}/task/{pid}/stat").rpartition(")")
    if not (fields := tail.split()):
        return None
    return Stat(pid, head.partition("(")[2], fields[0], int(fields[1]), int(fields[19]), int(fields[36]))


def status(pid: int, key: str) -> str:
    """One line of a process's status, such as Cpus_allowed_list."""
    return read_text(f"/proc/{pid}/status").partition(f"\n{key}:")[2].partition("\n")[0].strip()


def pids() -> list[int]:
    return sorted(int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())


def user_pids() -> list[int]:
    """Without the kernel's threads, of which a server has thousands. Those are the children of kthreadd."""
    flags = read_text("/proc/2/stat").rpartition(")")[2].split()[6:7]
    is_kthreadd = bool(flags and int(flags[0]) & _PF_KTHREAD)
    children = set(map(int, read_text("/proc/2/task/2/children").split())) if is_kthreadd else set()
    return [pid for pid in pids() if pid not in children]


def every() -> list[Stat]:
    return [found for found in map(stat, pids()) if found]


class Usage(NamedTuple):
    """The resources used by all threads of a process, and by the children that it has reaped."""

    name: str
    parent: int
    cpu: int  # where its first thread last ran
    is_kernel: bool
    ticks: int
    traffic: int  # bytes that it read from any device, or left to be written to one
    user_ticks: int = 0  # the part of `ticks` outside the kernel
    faults: int = 0
    read: int = 0  # the part of `traffic` that it read


def usages() -> dict[tuple[int, int], Usage]:
    """The usage of each process, by pid and start time."""
    found = {}
    for pid in pids():
        head, _, tail = read_text(f"/proc/{pid}/stat").rpartition(")")
        if fields := tail.split():
            is_kernel = bool(int(fields[6]) & _PF_KTHREAD)
            io = [] if is_kernel else read_text(f"/proc/{pid}/io").split()
            moved = dict(zip(io[::2], io[1::2]))
            read, written = (int(moved.get(key, 0)) for key in ("read_bytes:", "write_bytes:"))
            found[pid, int(fields[19])] = Usage(
                name=head.partition("(")[2],
                parent=int(fields[1]),
                cpu=int(fields[36]),
                is_kernel=is_kernel,
                ticks=sum(map(int, fields[11:15])),
                traffic=read + written,
                user_ticks=int(fields[11]) + int(fields[13]),
                faults=sum(map(int, fields[7:11])),
                read=read,
            )
    return found
