"""What a workload does, in words, for the plan and the report."""

from collections.abc import Iterable, Sequence

from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.records import Point, Settings
from ...module_utils.tools import TOOLS
from .matrix import record_of
from .model import Filesystem, Study, Workload
from .select import label


def in_words(study: Study, planned: Iterable[tuple[str, Point, Settings]]) -> dict[str, str]:
    """A sentence for each workload whose tool can say. Each of `planned` starts with its workload's name."""
    records = {name: record_of(workload) for name, workload in study.workloads.items()}
    described: dict[str, list[tuple[Point, list[str]]]] = {}
    for name, point, settings in planned:
        phrases = TOOLS[records[name]["tool"]].describe(records[name], settings)
        described.setdefault(name, []).append((point, phrases))
    return {
        name: _sentence(study, study.workloads[name], own)
        for name, own in described.items()
        if any(phrases for _, phrases in own)
    }


def _sentence(study: Study, workload: Workload, described: Sequence[tuple[Point, list[str]]]) -> str:
    having: dict[str, list[Point]] = {}
    # By position, so that phrases on the same subject stay together.
    for position in range(max(len(phrases) for _, phrases in described)):
        for point, phrases in described:
            for phrase in phrases[position : position + 1]:
                having.setdefault(phrase, []).append(point)
    every = [point for point, _ in described]
    said = "; ".join(phrase + _where(workload, some, every) for phrase, some in having.items())
    stacks = {name: study.filesystems.get(name) for name in workload.filesystems or study.filesystems}
    unusual = {name: text for name, recipe in stacks.items() if recipe and (text := _unusual(recipe, said))}
    return f"{said}." + "".join(
        f" On {', '.join(name for name in unusual if unusual[name] == text)}: {text}."
        for text in dict.fromkeys(unusual.values())
    )


def _where(workload: Workload, some: Sequence[Point], every: Sequence[Point]) -> str:
    """The values that select some of the points. Nothing if they are all of them."""
    values = {axis: dict.fromkeys(point[axis] for point in some) for axis in every[0]}
    values = {axis: own for axis, own in values.items() if any(it[axis] not in own for it in every)}
    if sum(all(point[axis] in own for axis, own in values.items()) for point in every) > len(some):
        return " (at some points)"
    named = (f"{axis}={','.join(label(workload, axis, it) for it in own)}" for axis, own in values.items())
    return f" ({' '.join(named)})" if values else ""


def _unusual(recipe: Filesystem, said: str) -> str:
    """Where the stack decides, whatever the tool asks for."""
    if not FILESYSTEMS[recipe.type].has_files:
        return "no filesystem" + ", so a first write may land on written blocks" * ("first writes" in said)
    if not FILESYSTEMS[recipe.type].on_device:
        return "always in memory"
    return "DAX, so no page cache" if {"dax", "dax=always"} & set(recipe.mount.split(",")) else ""
