"""A study's variants, and which of them are compared."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...module_utils.filesystems import recipes
from .axes import FILESYSTEM, Variant
from .model import Study, Value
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
    """Every combination of these values. A workload's own axes are ignored."""
    return [at(study, point) for point in points(split(study, values)[0])]


def at(study: Study, point: Mapping[str, Value]) -> Variant:
    return Variant({axis.name: str(point[axis.name]) for axis in study.axes})


def of(study: Study, workload: str | None = None) -> list[Variant]:
    return among(study, axes(study, workload))


def mkfs_share(study: Study, workload: str) -> float:
    """The largest share of the device that mkfs writes for any of a workload's variants."""
    used = (study.filesystems[variant[FILESYSTEM]] for variant in of(study, workload))
    return max((recipes.parse(each.model_dump()).mkfs_share() for each in used), default=0.0)


def compared(study: Study, ran: list[Variant]) -> list[tuple[Variant, ...]]:
    """The reference, then what is set against it: as in the claims, and else against the first variant."""
    pairs: dict[frozenset[Variant], tuple[Variant, ...]] = {}
    for claim in study.claims.values():
        for axis, (first, second) in claim.compare.items():
            for other in ran:
                one = other.having(axis, first)
                if one != other and one in ran and second in (None, other[axis]):
                    pairs.setdefault(frozenset((one, other)), (other, one))
    for variant in ran[1:]:
        if not {variant, ran[0]} <= {it for pair in pairs for it in pair}:
            pairs[frozenset((ran[0], variant))] = (ran[0], variant)
    return list(pairs.values()) or [(ran[0],)]
