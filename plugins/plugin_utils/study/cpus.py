"""The CPUs that a workload runs on, and so what `cores` means in it."""

import re
from collections.abc import Mapping
from fractions import Fraction

from ...module_utils.records import PinnedTarget
from ...module_utils.tools.conditions import axis_in
from .model import CORES, Workload

_SHARE = re.compile(r"([0-9]{1,5}(?:\.[0-9]{1,3})?) ?% +of +(?:the +)?cores", re.IGNORECASE)


def read_share(typed: str) -> str | None:
    """A value such as "50% of cores", in the one form that is stored. None for any other text."""
    found = _SHARE.fullmatch(typed.strip())
    return f"{float(found[1]):g}% of cores" if found else None


def follows_cores(value: object) -> bool:
    return value == CORES or (isinstance(value, str) and bool(_SHARE.fullmatch(value)))


def counted(value: object, cores: int) -> int:
    """The number for `cores`, or for a share of them, which is rounded down but is at least 1."""
    found = _SHARE.fullmatch(str(value))
    return max(1, cores * Fraction(found[1]) // 100) if found else cores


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
