"""A workload's points on one target: `cores` and the sizes that follow the host become numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from ...module_utils.records import Environment, Point, Settings, WorkloadRecord
from ...module_utils.tools.conditions import memory_at, value_at
from . import cpus, following, workloads
from .model import Span, Value, Workload
from .select import points

# The time to gather facts on the host that the planner's costs are for, and the least slowdown factor.
USUAL_SECONDS, LEAST_SLOWNESS = {"task": 1.2, "cpu": 0.4}, {"task": 0.5, "cpu": 1.0}


@dataclass(frozen=True)
class TargetCapacity:
    """The figures of a target and its host that points and their costs depend on."""

    name: str
    cores: int
    size: int
    memory: int
    backing: str = "disk"
    other_cores: dict[str, int] = field(default_factory=dict)  # by choice of `cpus`, where it is not `cores`
    slowness: dict[str, float] = field(default_factory=dict)  # of a `task` and the `cpu`, where it was timed
    is_filled: bool = False  # by its precondition

    @classmethod
    def of(cls, name: str, environment: Environment) -> TargetCapacity:
        found = environment["targets"][name]
        size, memory = found.get("size") or 0, environment.get("memory") or 0
        backing = found.get("backing") or "disk"
        seen = environment.get("module_seconds", {}).items()
        slowness = {key: max(round(it / USUAL_SECONDS[key], 1), LEAST_SLOWNESS[key]) for key, it in seen}
        cores, others = len(found["cpus"]), cpus.other_cores(found)
        return cls(name, cores, size, memory, backing, others, slowness, "precondition" in found)

    def cores_for(self, workload: Workload | None) -> int:
        """What `cores` means in a workload's axes."""
        return cpus.cores_for(workload, self.cores, self.other_cores)

    def cores_at(self, workload: Workload, point: Point) -> int:
        """The CPUs of a point's samples: none where the host cannot give them."""
        return self.other_cores.get(str(value_at(workload.cpus, point)), self.cores)


def record_of(workload: Workload) -> WorkloadRecord:
    """A workload as adapters receive it. The content of its files is sent to the host separately."""
    without = {"files": {"__all__": {"content"}}}
    return cast(WorkloadRecord, workload.model_dump(mode="json", exclude=without))


def axis_values(workload: Workload, axis: str, cores: int) -> tuple[list[Value], list[int]]:
    """The values that a target with this many cores measures, and those that need more cores."""
    if axis not in workload.per_core:
        return [value for value in workload.matrix[axis] if not isinstance(value, Span)], []
    numbers: set[int] = set()
    # A share above 100% asks for more threads than cores on purpose.
    shares: set[int] = set()
    for value in workload.matrix[axis]:
        if isinstance(value, Span):
            numbers.update([value.first], range(value.first, cores + 1))
        elif cpus.follows_cores(value):
            shares.add(cpus.counted(value, cores))
        else:
            numbers.add(int(value))
    kept = shares | {n for n in numbers if n <= cores}
    return sorted(kept), sorted(numbers - kept)


def settings_of(workload: Workload, target: TargetCapacity) -> Iterator[tuple[Point, Settings]]:
    """Each point of a workload, with the tool's defaults, then the options, then the point."""
    defaults, cores = workloads.defaults(workload), target.cores_for(workload)
    for point in points({axis: axis_values(workload, axis, cores)[0] for axis in workload.matrix}):
        ram = memory_at(workload.host, point) or target.memory
        host = {"cores": target.cores_at(workload, point) or cores, "ram": ram, "target": target.size}
        fixed = defaults | workload.options
        # Options that are divided come last, because their divisors may follow the host too.
        for name, value in sorted(workload.options.items(), key=lambda it: following.is_divided(it[1])):
            if isinstance(value, dict):
                fixed[name] = following.resolve(workload, name, host, fixed | point)
            elif workloads.is_cores(workload, name):
                fixed[name] = cpus.counted(value, host["cores"])
        yield point, fixed | point
