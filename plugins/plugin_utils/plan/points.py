"""A study's points on one target, numbered, with what their tools expect them to cost."""

import itertools
from dataclasses import dataclass, replace

from ...module_utils.errors import FsrigError
from ...module_utils.records import STEPS, Point, Settings, WorkloadRecord
from ...module_utils.tools import TOOLS
from ...module_utils.units import format_size
from ...module_utils.words import count
from ..records.model import AtPoint, Plan
from ..study import cpus, variants
from ..study.axes import FILESYSTEM
from ..study.matrix import TargetCapacity, axis_values, record_of, settings_of
from ..study.model import Filesystem, Span, Study, Workload
from ..study.operations import in_words

# Default seconds for a step that has no estimate in the study and has not been measured yet.
_GUESSES = {"setup": 30.0, "before": 2.0, "after": 1.0, "cache": 1.0}


@dataclass
class PlannedPoint(AtPoint):
    """A point on one target, and what its tool expects one sample to cost."""

    number: int
    workload: str
    point: Point
    settings: Settings
    seconds: float | None = None
    timed: float | None = None  # the part of `seconds` that the study sets as a runtime, if any
    space: int = 0
    layout_bytes: int = 0
    layout_key: str = ""
    mkfs_share: float = 1 / 64  # the share of the device that mkfs writes
    step_seconds: float = 0.0  # of `before`, `cache` and `after`, in all passes
    setup_seconds: float = 0.0  # of `setup`, once a block
    stated_seconds: float = 0.0  # the runtimes that the workload states, in all passes
    has_all_space: bool = True
    has_files: bool = True  # false if none of its stacks has a filesystem
    device_bytes: int = 0  # written first on a stack with no filesystem, once a block
    rewritten_bytes: int = 0  # likewise for each sample, since the sample trims them


def estimated(workload: Workload, record: WorkloadRecord, point: PlannedPoint) -> PlannedPoint:
    """The point with its tool's estimate. Each monitor repeats the sample."""
    tool = TOOLS[workload.tool]
    estimate = tool.estimate(record, point.settings)
    seconds = workload.estimate if estimate.seconds is None else estimate.seconds
    timed = None
    if tool.duration and estimate.seconds is not None:
        lengths = [point.settings.get(name) or 0 for name in (tool.duration, tool.warm_up or "")]
        timed = sum(lengths) if lengths[0] else estimate.seconds
    steps = {
        key: guess for key, guess in _GUESSES.items() if getattr(workload, key)
    } | workload.step_estimates
    setup, has_bytes = steps.pop("setup", 0.0), bool(estimate.space or estimate.layout_bytes)
    return replace(
        point,
        seconds=None if seconds is None else seconds * (1 + len(workload.monitors)),
        timed=timed,
        space=estimate.space,
        layout_bytes=estimate.layout_bytes,
        layout_key=estimate.layout_key,
        step_seconds=sum(steps.values(), 0.0) * (1 + len(workload.monitors)),
        setup_seconds=setup,
        stated_seconds=estimate.stated_seconds * (1 + len(workload.monitors)),
        has_all_space=estimate.has_all_space and has_bytes and not (workload.setup or workload.before),
    )


def _on_devices(
    study: Study, record: WorkloadRecord, point: PlannedPoint, target: TargetCapacity
) -> PlannedPoint:
    """The point with what is written first on those of its stacks that have no filesystem."""
    stacks = [study.filesystems[str(it)] for it in variants.axes(study, point.workload)[FILESYSTEM]]
    costs = (
        TOOLS[record["tool"]].prewrites(record, point.settings, _device_sizes(stack, target.size))
        for stack in stacks
        if not stack.has_files and (stack.under or not target.is_filled)
    )
    once, again = max(costs, key=sum, default=(0, 0))
    again *= 1 + len(record["monitors"])
    has_files = any(stack.has_files for stack in stacks)
    return replace(point, has_files=has_files, device_bytes=once, rewritten_bytes=again)


def _device_sizes(stack: Filesystem, size: int) -> list[int]:
    """At most. Of the layers, only crypt keeps the devices apart."""
    joins = any(name != "crypt" for layer in stack.under for name in layer)
    return [size * stack.count] if joins else [size] * stack.count


def points_on(study: Study, target: TargetCapacity) -> list[PlannedPoint]:
    found: list[PlannedPoint] = []
    for name, workload in study.workloads.items():
        record, share = record_of(workload), variants.mkfs_share(study, name)
        for point, settings in settings_of(workload, target):
            planned = PlannedPoint(len(found) + 1, name, point, settings, mkfs_share=share)
            if target.cores_at(workload, point):
                found.append(estimated(workload, record, _on_devices(study, record, planned, target)))
            else:
                found.append(replace(planned, seconds=0))  # it will be skipped
    return found


def check_on(study: Study, target: TargetCapacity, points: list[PlannedPoint]) -> None:
    """Repeat the tools' checks, now that the settings that depend on the host are known."""
    records = {name: record_of(w) for name, w in study.workloads.items() if _follows_host(w)}
    for point in (point for point in points if point.workload in records):
        workload = study.workloads[point.workload]
        for cause in TOOLS[workload.tool].check(records[point.workload], point.settings):
            cores = target.cores_for(workload)
            raise FsrigError(
                f'On target "{target.name}" ({format_size(target.size)}, {count(cores, "core")}), '
                f'workload "{point.workload}" cannot run: {cause}'
            )


def _follows_host(workload: Workload) -> bool:
    values = [*workload.options.values(), *(value for axis in workload.matrix.values() for value in axis)]
    return any(isinstance(value, dict | Span) or cpus.follows_cores(value) for value in values)


def notes_on(study: Study, target: TargetCapacity) -> list[str]:
    """Notes on the points that are left out because the target has too few cores."""
    notes = []
    for name, workload in study.workloads.items():
        cores = target.cores_for(workload)
        if "remote" in cpus.choices_of(workload) and target.other_cores.get("remote") == 0:
            notes.append(f'Target "{target.name}" has no remote socket, so {name} skips cpus: remote.')
        for axis in workload.per_core:
            if left_out := axis_values(workload, axis, cores)[1]:
                notes.append(
                    f'Target "{target.name}" has {count(cores, "core")}, '
                    f"so {name} leaves out {axis} {in_short(left_out)}."
                )
    return notes


def notes_on_steps(study: Study) -> list[str]:
    """Notes to show before a run. They are not about its results, so the plan does not store them."""
    notes = []
    for name, workload in study.workloads.items():
        if unknown := [it for it in STEPS if getattr(workload, it) and it not in workload.step_estimates]:
            guesses = ", ".join(f"{step}: {_GUESSES[step]:g}s" for step in unknown)
            notes.append(
                f"The time of {name}'s steps is a guess. To correct it, adjust estimate: {{{guesses}}}"
            )
        if workload.setup_axes:
            notes.append(f"{name} gets a fresh mkfs and setup for each {' and '.join(workload.setup_axes)}.")
    return notes


def operations(study: Study, plan: Plan) -> list[str]:
    """What each workload does, by the points of the first target."""
    points = next(iter(plan["targets"].values()))["points"]
    said = in_words(study, ((it["workload"], it["point"], it["settings"]) for it in points))
    return [f"{name}: {sentence}" for name, sentence in said.items()]


def warnings(study: Study, plan: Plan) -> list[str]:
    """For each workload, the first setting that will have no effect."""
    records = {name: record_of(workload) for name, workload in study.workloads.items()}
    found: dict[str, str] = {}
    for point in next(iter(plan["targets"].values()))["points"]:
        name, record = point["workload"], records[point["workload"]]
        for said in TOOLS[record["tool"]].unapplied(record, point["settings"]):
            found.setdefault(name, f"In {name}, {said} Its samples will be flagged no-effect.")
    return list(found.values())


def in_short(numbers: list[int]) -> str:
    """Rising numbers, with runs as ranges: 1, 4..7."""
    runs = [[n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda it: it[1] - it[0])]
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
