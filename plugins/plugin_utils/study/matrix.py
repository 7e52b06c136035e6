"""A workload's points on one target: `cores` and the sizes that follow the host become numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from ...module_utils.records import Environment, Point, Settings, WorkloadRecord
from ...module_utils.tools.conditions import memory_at, value_at
from ...module_utils.units import MIB
from . import cpus, workloads
from .model import CORES, Span, Value, Workload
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

    @classmethod
    def of(cls, name: str, environment: Environment) -> TargetCapacity:
        found = environment["targets"][name]
        size, memory = found.get("size") or 0, environment.get("memory") or 0
        backing = found.get("backing") or "disk"
        seen = environment.get("module_seconds", {}).items()
        slowness = {key: max(round(it / USUAL_SECONDS[key], 1), LEAST_SLOWNESS[key]) for key, it in seen}
        return cls(name, len(found["cpus"]), size, memory, backing, cpus.other_cores(found), slowness)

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


def host_size(rule: Mapping[str, Any], target: TargetCapacity, limit: int | None = None) -> int:
    """A size relative to the target or to RAM. A memory limit takes the place of RAM."""
    share = (
        int((target.size if rule["of"] == "target" else limit or target.memory) * rule["times"]) // MIB * MIB
    )
    return int(min(max(share, rule.get("min", MIB)), rule.get("max", 2**63)))


def axis_values(workload: Workload, axis: str, cores: int) -> tuple[list[Value], list[int]]:
    """The values that a target with this many cores measures, and those that need more cores."""
    if axis not in workload.per_core:
        return [value for value in workload.matrix[axis] if not isinstance(value, Span)], []
    numbers: set[int] = set()
    for value in workload.matrix[axis]:
        if isinstance(value, Span):
            numbers.update([value.first], range(value.first, cores + 1))
        else:
            numbers.add(cores if value == CORES else int(value))
    return [n for n in sorted(numbers) if n <= cores], [n for n in sorted(numbers) if n > cores]


def settings_of(workload: Workload, target: TargetCapacity) -> Iterator[tuple[Point, Settings]]:
    """Each point of a workload, with the tool's defaults, then the options, then the point."""
    defaults, cores = workloads.defaults(workload), target.cores_for(workload)
    for point in points({axis: axis_values(workload, axis, cores)[0] for axis in workload.matrix}):
        fixed = dict(defaults)
        for name, value in workload.options.items():
            if isinstance(value, dict):
                fixed[name] = host_size(value, target, memory_at(workload.host, point))
            elif workloads.is_cores(workload, name):
                fixed[name] = target.cores_at(workload, point) or cores
            else:
                fixed[name] = value
        yield point, fixed | point
