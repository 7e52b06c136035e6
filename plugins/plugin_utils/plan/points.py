"""A study's points on one target: `cores` and the sizes that follow the host become numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import FsrigError
from ...module_utils.tools import TOOLS
from ...module_utils.units import MIB, format_size
from ..study import workloads
from ..study.model import CORES, Span, Study, Value, Workload


@dataclass(frozen=True)
class Target:
    """What a plan needs to know of a target and its host."""

    name: str
    cores: int
    size: int
    memory: int
    backing: str = "disk"

    @classmethod
    def of(cls, name: str, environment: Mapping[str, Any]) -> Target:
        found = environment["targets"][name]
        return cls(
            name=name,
            cores=len(found["cpus"]),
            size=found.get("size") or 0,
            memory=environment.get("memory") or 0,
            backing=found.get("backing") or "disk",
        )


@dataclass
class Point:
    """A point on one target, and what its tool expects one sample to cost."""

    number: int
    workload: str
    point: dict[str, Value]
    settings: dict[str, Any]
    seconds: float | None = None
    timed: float | None = None  # the part of that which the study sets, where it sets one
    space: int = 0
    layout_bytes: int = 0
    layout_key: str = ""


def host_size(rule: Mapping[str, Any], target: Target) -> int:
    share = int((target.size if rule["of"] == "target" else target.memory) * rule["times"]) // MIB * MIB
    return int(min(max(share, rule.get("min", MIB)), rule.get("max", 2**63)))


def axis_values(workload: Workload, axis: str, cores: int) -> tuple[list[Value], list[int]]:
    """The values that a target with so many cores measures, and those that it has too few for."""
    if axis not in workload.per_core:
        return [value for value in workload.matrix[axis] if not isinstance(value, Span)], []
    numbers: set[int] = set()
    for value in workload.matrix[axis]:
        if isinstance(value, Span):
            numbers.update([value.first], range(value.first, cores + 1))
        else:
            numbers.add(cores if value == CORES else int(value))
    return [n for n in sorted(numbers) if n <= cores], [n for n in sorted(numbers) if n > cores]


def settings_of(workload: Workload, target: Target) -> Iterator[tuple[dict[str, Value], dict[str, Any]]]:
    """Each point of a workload, with the tool's defaults, then the options, then the point."""
    fixed = workloads.defaults(workload)
    for name, value in workload.options.items():
        if isinstance(value, dict):
            fixed[name] = host_size(value, target)
        else:
            fixed[name] = target.cores if workloads.is_cores(workload, name) else value
    for values in itertools.product(
        *(axis_values(workload, axis, target.cores)[0] for axis in workload.matrix)
    ):
        point = dict(zip(workload.matrix, values, strict=True))
        yield point, fixed | point


def estimated(workload: Workload, as_dict: Mapping[str, Any], point: Point) -> Point:
    """The point with its tool's estimate. Each monitor repeats the sample."""
    tool = TOOLS[workload.tool]
    estimate = tool.estimate(as_dict, point.settings)
    seconds = workload.estimate if estimate.seconds is None else estimate.seconds
    timed = None
    if tool.duration and estimate.seconds is not None:
        lengths = [point.settings.get(name) or 0 for name in (tool.duration, tool.warm_up or "")]
        timed = sum(lengths) if lengths[0] else estimate.seconds
    return Point(
        point.number,
        point.workload,
        point.point,
        point.settings,
        seconds=None if seconds is None else seconds * (1 + len(workload.monitors)),
        timed=timed,
        space=estimate.space,
        layout_bytes=estimate.layout_bytes,
        layout_key=estimate.layout_key,
    )


def points_on(study: Study, target: Target) -> list[Point]:
    found: list[Point] = []
    for name, workload in study.workloads.items():
        as_dict = workload.model_dump()
        for point, settings in settings_of(workload, target):
            found.append(estimated(workload, as_dict, Point(len(found) + 1, name, point, settings)))
    return found


def check_on(study: Study, target: Target, points: list[Point]) -> None:
    """Ask the tools again, now that what follows the host is known."""
    as_dicts = {name: w.model_dump() for name, w in study.workloads.items() if _follows_host(w)}
    for point in (point for point in points if point.workload in as_dicts):
        workload = study.workloads[point.workload]
        for cause in TOOLS[workload.tool].check(as_dicts[point.workload], point.settings):
            raise FsrigError(
                f'On target "{target.name}" ({format_size(target.size)}, {target.cores} cores), '
                f'workload "{point.workload}" cannot run: {cause}'
            )


def _follows_host(workload: Workload) -> bool:
    values = [*workload.options.values(), *(value for axis in workload.matrix.values() for value in axis)]
    return any(isinstance(value, dict | Span) or value == CORES for value in values)


def notes_on(study: Study, target: Target) -> list[str]:
    """What this target has too few cores for."""
    notes = []
    for name, workload in study.workloads.items():
        for axis in workload.per_core:
            if left_out := axis_values(workload, axis, target.cores)[1]:
                notes.append(
                    f'Target "{target.name}" has {target.cores} core{"s" * (target.cores != 1)}, '
                    f"so {name} leaves out {axis} {in_short(left_out)}."
                )
    return notes


def in_short(numbers: list[int]) -> str:
    """Rising numbers, with runs as ranges: 1, 4..7."""
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda it: it[1] - it[0])]
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
