"""What a workload asks of the host at one point. Each value is fixed, or `$axis`."""

from __future__ import annotations

from typing import Mapping

from ..linux import knobs
from ..linux.topology import CHOICES
from ..records import Environment, PinnedTarget, Point, WorkloadRecord
from ..words import REFERENCE
from .base import Skipped


def axis_in(value: object) -> str | None:
    """The axis that a value such as $place or ${place} stands for."""
    found = REFERENCE.fullmatch(str(value))
    return found[1] or found[2] if found else None


def value_at(value: object, point: Mapping[str, object]) -> object:
    axis = axis_in(value)
    return point[axis] if axis else value


def axes(workload: WorkloadRecord) -> set[str]:
    """The axes that `cpus` or `host` refer to."""
    typed = [workload.get("cpus"), *by_key(workload.get("host", {})).values()]
    return {axis for axis in map(axis_in, typed) if axis}


def by_key(host: Mapping[str, object]) -> dict[str, object]:
    """A workload's `host` by keys such as thp, queue.scheduler and sysctl.vm.dirty_ratio."""
    found: dict[str, object] = {}
    for part, given in host.items():
        if isinstance(given, Mapping):
            found.update({f"{part}.{name}": value for name, value in given.items()})
        else:
            found[part] = given
    return found


def memory_at(host: Mapping[str, object], point: Mapping[str, object]) -> int | None:
    """The limit in bytes. A word in its place stands for none."""
    limit = value_at(host.get("memory"), point)
    return limit if isinstance(limit, int) else None


def is_own(key: str, kind: str) -> bool:
    """Whether a setting is one of fsrig's own cgroup, filesystem or device, on this kind of target."""
    part, _, name = key.partition(".")
    if part == "queue":
        return kind in ("loop", "brd", "null_blk") or (kind == "raid" and not knobs.is_of_requests(name))
    return part in ("memory", "sysfs")


def cpus_at(workload: WorkloadRecord, point: Point, host: Environment, target: PinnedTarget) -> list[int]:
    """The CPUs of a sample. Raises Skipped where the host cannot give them."""
    typed = workload.get("cpus", "local")
    choice, offered = str(value_at(typed, point)), {"local": target["cpus"], **target.get("other_cpus", {})}
    if not offered.get(choice):
        if choice != "remote":
            raise Skipped(f"cpus: {choice} needs the host's threads online as the run starts. Turn SMT on.")
        if len({cpu["socket"] for cpu in host["cpu"]["cpus"]}) < 2:
            raise Skipped(f"cpus: {choice} needs a second socket, and this host has one.")
        raise Skipped(f"cpus: {choice} needs a target that belongs to one socket, and this one does not.")
    # Two names for the same CPUs would be compared as if they differed.
    beside = workload.get("matrix", {}).get(axis_in(typed) or "", [])
    for other in CHOICES[: CHOICES.index(choice)]:
        if other in beside and offered.get(other) == offered[choice]:
            raise Skipped(f"cpus: {choice} would be the same CPUs here as {other}, which is measured.")
    return list(offered[choice])
