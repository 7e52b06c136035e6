"""The CPUs that a workload runs on, and so what `cores` means in it."""

from collections.abc import Mapping

from ...module_utils.records import PinnedTarget
from ...module_utils.tools.conditions import axis_in
from .model import Workload


def choices_of(workload: Workload) -> list[str]:
    """Includes the values that bench_only removed, so that narrowing does not change other axes."""
    axis = axis_in(workload.cpus)
    return list(map(str, (workload.matrix | workload.before_only)[axis])) if axis else [workload.cpus]


def other_cores(target: PinnedTarget) -> dict[str, int]:
    """The number of CPUs of each choice that has more or fewer than `local`."""
    counts = {choice: len(cpus) for choice, cpus in target.get("other_cpus", {}).items()}
    return {choice: count for choice, count in counts.items() if count != len(target["cpus"])}


def cores_for(workload: Workload | None, local: int, others: Mapping[str, int]) -> int:
    """The smallest CPU count among the available `cpus` choices, so that all have the same points."""
    counts = [others.get(choice, local) for choice in choices_of(workload)] if workload else []
    return min(filter(None, counts), default=local)
