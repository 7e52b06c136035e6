"""A study's variants, and which of them are compared."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from ...module_utils.filesystems import recipes
from .axes import FILESYSTEM, KERNEL, Variant
from .model import Claim, Study, Value
from .select import points

T = TypeVar("T")


def axes(study: Study, workload: str | None = None) -> dict[str, list[Value]]:
    """The values of each axis in the study's order: all of them, or those that a workload runs on."""
    found: dict[str, list[Value]] = {axis.name: [*axis.values] for axis in study.axes}
    if only := workload and study.workloads[workload].filesystems:
        found[FILESYSTEM] = [it for it in study.filesystems if it in only]
    return found


def split(study: Study, by_axis: Mapping[str, T]) -> tuple[dict[str, T], dict[str, T]]:
    """The entries for the variants' axes, and the other entries."""
    rest = dict(by_axis)
    return {axis.name: rest.pop(axis.name) for axis in study.axes}, rest


def among(study: Study, values: Mapping[str, Sequence[Value]]) -> list[Variant]:
    """Every combination of these values that the study allows. A workload's own axes are ignored."""
    ruled_out = excluded(study)
    every = (at(study, point) for point in points(split(study, values)[0]))
    return [it for it in every if (it[FILESYSTEM], it.get(KERNEL)) not in ruled_out]


def excluded(study: Study) -> frozenset[tuple[str, str]]:
    """Each filesystem that is limited to some kernels, with each of the other kernels."""
    return frozenset(
        (name, kernel)
        for name, recipe in study.filesystems.items()
        for kernel in study.kernels
        if recipe.kernels and kernel not in recipe.kernels
    )


def allows(
    ruled_out: Collection[tuple[str, str]],
    values: Mapping[str, Sequence[object]],
    sides: Sequence[Mapping[str, object]],
) -> bool:
    """Whether some filesystem and kernel among these values can run with every side's own values."""
    stacks, kernels = (values.get(axis) or [""] for axis in (FILESYSTEM, KERNEL))
    return not ruled_out or any(
        all((it.get(FILESYSTEM, stack), it.get(KERNEL, kernel)) not in ruled_out for it in sides or [{}])
        for stack, kernel in itertools.product(stacks, kernels)
    )


def at(study: Study, point: Mapping[str, Value]) -> Variant:
    return Variant({axis.name: str(point[axis.name]) for axis in study.axes})


def of(study: Study, workload: str | None = None) -> list[Variant]:
    return among(study, axes(study, workload))


def count(study: Study, workload: str) -> int:
    """How many variants a workload has, without listing them."""
    values = axes(study, workload)
    stacks, kernels = values.pop(FILESYSTEM), values.pop(KERNEL, [""])
    allowed = len(stacks) * len(kernels) - sum(name in stacks for name, _ in excluded(study))
    return allowed * math.prod(map(len, values.values()))


def mkfs_share(study: Study, workload: str) -> float:
    """The largest share of the device that mkfs writes for any of a workload's variants."""
    used = (study.filesystems[variant[FILESYSTEM]] for variant in of(study, workload))
    return max((recipes.parse(each.model_dump()).mkfs_share() for each in used), default=0.0)


def compared(study: Study, ran: Sequence[Variant]) -> list[tuple[Variant, Variant]]:
    """Each variant with its baseline. The two differ on one axis, or as a claim's combinations do."""
    values = {axis: list(dict.fromkeys(it[axis] for it in ran)) for axis in axes(study)}
    combined = [
        (variant, Variant(variant | second))
        for first, second in combinations(study.claims.values())
        for variant in ran
        if first.items() <= variant.items() and variant | second in ran
    ]
    return list(dict.fromkeys(combined)) + [
        (variant, variant.having(axis, baseline))
        for axis in (_claimed(study, values) if combined else compared_axes(study, values))
        for subject, baseline in pairs(study, axis, values[axis])
        for variant in ran
        if variant[axis] == subject and variant.having(axis, baseline) in ran
    ]


def combinations(claims: Iterable[Claim]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """The two sides of each claim that compares several axes at once."""
    for claim in claims:
        if len(claim.compare) > 1:
            first, second = ({axis: pair[side] for axis, pair in claim.compare.items()} for side in (0, 1))
            yield first, second


def compared_axes(study: Study, values: Mapping[str, Sequence[Value]]) -> list[str]:
    """Of the variants' axes with several values, those that claims compare, or else the last."""
    return _claimed(study, values) or [axis for axis in axes(study) if len(values[axis]) > 1][-1:]


def _claimed(study: Study, values: Mapping[str, Sequence[Value]]) -> list[str]:
    alone = (axis for claim in study.claims.values() for axis in claim.compare if len(claim.compare) == 1)
    return [axis for axis in dict.fromkeys(alone) if axis in axes(study) and len(values[axis]) > 1]


def pairs(study: Study, axis: str, values: Sequence[Value]) -> list[tuple[Value, Value]]:
    """Each value of an axis with its baseline. Every table and chart divides the first by the second.

    Two values keep the order of the first claim that compares them. A value that no claim compares is set
    against the claims' first baseline, or else against the first value.
    """
    claimed = [claim.compare[axis] for claim in study.claims.values() if list(claim.compare) == [axis]]
    found: dict[frozenset[Value], tuple[Value, Value]] = {}
    for sides in claimed:
        for first, second in itertools.product(
            *([it for it in values if side in (it, None)] for side in sides)
        ):
            if first != second:
                found.setdefault(frozenset((first, second)), (first, second))
    baseline = next((second for _, second in claimed if second is not None and second in values), values[0])
    unclaimed = [it for it in values if it != baseline and not any(it in pair for pair in found)]
    return [*found.values(), *((it, baseline) for it in unclaimed)]
