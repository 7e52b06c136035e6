"""Keeping other processes off some CPUs, by narrowing the cpuset of each top-level cgroup (v2).

A cpuset partition would be less work, but it also moves kernel threads such as the filesystem's own, and
so changes what is measured. They are in the root cgroup, which is left alone here.
"""

from __future__ import annotations

import contextlib
import os
import re
import time
from pathlib import Path
from typing import Iterator

from ..errors import FsrigError
from ..files import read_text
from . import cgroups, topology, tuning

STAT = Path("/proc/stat")
# Other processes keep at least this share of the CPUs.
LEAST_SPARE = 0.25
# Before this version of Linux, any change to a cpuset discards the affinity that its tasks had set.
KEEPS_AFFINITY = (6, 2)
# For how many seconds the spare CPUs may be overloaded before that counts.
PATIENCE = 3
_LIMITS = ("memory.max", "memory.high", "cpu.max", "io.max")


def spare_cpus(used: set[int]) -> set[int]:
    """The CPUs of the cores that `used` does not touch. Raises FsrigError if they are too few."""
    cpus = topology.read_cpus()
    cores = {it["core"] for it in cpus if it["cpu"] in used}
    spare = {it["cpu"] for it in cpus if it["core"] not in cores}
    if any(it.get("isolated") for it in cpus):
        raise FsrigError("The host has isolcpus, and restoring a cpuset would let processes onto those CPUs.")
    if len(spare) < LEAST_SPARE * len(cpus):
        raise FsrigError(
            f"The samples use {len(cpus) - len(spare)} of the {len(cpus)} CPUs, and other processes must "
            "keep a quarter. To use fewer, set cpu_list."
        )
    return spare


def require_possible(spare: set[int], release: str) -> None:
    """Raise FsrigError if a cpuset cannot be had, or would undo something that the host's owner has set."""
    root, online = cgroups.ROOT, {it["cpu"] for it in topology.read_cpus()}
    # Only the true root lacks cgroup.type.
    if "cpuset" not in read_text(root / "cgroup.controllers").split() or (root / "cgroup.type").exists():
        raise FsrigError("That needs the cpuset controller of cgroup v2, outside a container.")
    own = Path(read_text(cgroups.MEMBERSHIP).rpartition("::/")[2])
    for path in (root / folder / name for folder in (own, *own.parents) for name in _LIMITS):
        if read_text(path).split()[:1] not in ([], ["max"]):
            raise FsrigError(f"The samples would have to leave the limit in {path}.")
    keeps_affinity = tuple(map(int, re.findall(r"\d+", release)[:2])) >= KEEPS_AFFINITY
    for thread, allowed in others():
        if allowed != online and not (keeps_affinity and allowed <= spare):
            raise FsrigError(f"{name_of(thread)} is pinned to CPUs, and a cpuset would change that.")


def require_room(spare: set[int]) -> None:
    """Raise FsrigError if the spare CPUs cannot carry the other processes."""
    deadline = time.monotonic() + PATIENCE
    # One runnable thread is this one, and one may be the control node's poll.
    while (running := int(read_text(STAT).partition("procs_running")[2].split()[0]) - 2) > len(spare):
        if time.monotonic() > deadline:
            raise FsrigError(f"Other processes need {running} CPUs, and would have had {len(spare)}.")
        time.sleep(0.1)


def confine_others(state_dir: Path, spare: set[int]) -> None:
    """`tuning.restore` puts the cpusets back."""
    for group in _other_groups():
        effective = set(topology.parse_list(read_text(group / "cpuset.cpus.effective")))
        if effective & spare and not effective <= spare:
            # The kernel refuses to empty the cpuset of a cgroup with tasks. All CPUs mean the same.
            tuning.note(state_dir, [group / "cpuset.cpus"], read_text(topology.SYSTEM / "cpu/possible"))
            tuning.put(group / "cpuset.cpus", ",".join(map(str, sorted(effective & spare))))


def files() -> list[Path]:
    """Those that `confine_others` may have changed."""
    return list(cgroups.ROOT.glob("*/cpuset.cpus"))


def others() -> Iterator[tuple[int, set[int]]]:
    """Each thread of other processes, with the CPUs that the scheduler allows it."""
    for folder, _, _ in (found for group in _other_groups() for found in os.walk(group)):
        for thread in map(int, read_text(Path(folder, "cgroup.threads")).split()):
            if thread != os.getpid():
                with contextlib.suppress(ProcessLookupError):
                    yield thread, os.sched_getaffinity(thread)


def name_of(thread: int) -> str:
    return f"{read_text(f'/proc/{thread}/comm')} (pid {thread})"


def _other_groups() -> list[Path]:
    """The top-level cgroups, without this process's scope and its samples' memory cgroup."""
    own = re.compile(rf"fsrig-(\w+-)?{os.getpid()}(\.scope)?")
    return [it for it in sorted(cgroups.ROOT.iterdir()) if it.is_dir() and not own.fullmatch(it.name)]
