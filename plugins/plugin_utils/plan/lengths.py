"""Which samples a budget may shorten, and which samples of full length check that."""

import enum
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ...module_utils import layers
from ...module_utils.tools import TOOLS
from ...module_utils.tools.base import Access
from ..records.model import FULL_LENGTH, ClaimPoints
from ..study import variants
from ..study.axes import FILESYSTEM
from ..study.matrix import record_of
from ..study.model import Filesystem, Study
from ..verdicts.full_length import grows_with_length
from .points import PlannedPoint, estimated


class Dependence(enum.IntEnum):
    """Whether a sample's result depends on its length. Of several answers, the highest counts."""

    NO = 0
    UNKNOWN = 1
    YES = 2


def dependence(study: Study, backing: str, point: PlannedPoint) -> Dependence:
    claims = (it for it in study.claims.values() if it.workload == point.workload)
    if any(grows_with_length(it.metric) for it in claims):
        return Dependence.YES
    workload = study.workloads[point.workload]
    accesses = TOOLS[workload.tool].accesses(record_of(workload), point.settings)
    stacks = [study.filesystems[str(name)] for name in variants.axes(study, point.workload)[FILESYSTEM]]
    return max((_of(it, stack, backing) for it in accesses for stack in stacks), default=Dependence.UNKNOWN)


def _of(access: Access, stack: Filesystem, backing: str) -> Dependence:
    """The rule: a result depends on the length where something fills up as the sample runs."""
    recipe = layers.parse(stack.model_dump()).recipe
    if not access.direct and recipe.on_device and not recipe.wants_dax:
        fills_page_cache = (access.writes and not access.syncs) or (access.reads and not access.cached)
        return Dependence.YES if fills_page_cache else Dependence.UNKNOWN
    # A disk may have a write cache, copy-on-write fragments a file, and a mapping fills its page tables.
    may_fill = access.writes and (backing == "disk" or recipe.copies_on_write)
    if may_fill or access.mapped or not access.has_data or stack.under or stack.over:
        return Dependence.UNKNOWN
    return Dependence.NO


def length_of(study: Study, point: PlannedPoint) -> float:
    """The seconds of its timed part. 0 if there are none, or if they are an axis and so under study."""
    duration = TOOLS[study.workloads[point.workload].tool].duration
    is_set = duration and duration not in point.point and point.seconds != 0
    return float(point.settings.get(duration or "") or 0) if is_set else 0.0


def shortened(study: Study, point: PlannedPoint, longest: float) -> PlannedPoint:
    """The point with a timed part of `longest` seconds, and its warm-up in proportion."""
    workload = study.workloads[point.workload]
    tool = TOOLS[workload.tool]
    shorter = {str(tool.duration): longest}
    if tool.warm_up and tool.warm_up not in point.point and (warm_up := point.settings.get(tool.warm_up)):
        shorter[tool.warm_up] = min(warm_up, math.ceil(warm_up * longest / length_of(study, point)))
    return estimated(workload, record_of(workload), replace(point, settings={**point.settings, **shorter}))


def checks(
    study: Study, written: Iterable[PlannedPoint], claims: Mapping[str, ClaimPoints]
) -> list[PlannedPoint]:
    """One of these uncut points for each operation of a workload, and each side that a claim compares.

    It is the last such point, since axes tend to rise and more load fills a cache sooner. Its number
    is negated, and its key differs from the short point's, so that nothing pools the two.
    """
    by_operation: dict[tuple[str, ...], list[PlannedPoint]] = {}
    for point in written:
        workload = study.workloads[point.workload]
        operation = TOOLS[workload.tool].describe(record_of(workload), point.settings)
        by_operation.setdefault((point.workload, *operation), []).append(point)
    chosen = {it.number: it for own in by_operation.values() for it in _one_a_side(study, own, claims)}
    return [replace(it, number=-it.number, point={**it.point, FULL_LENGTH: True}) for it in chosen.values()]


def _one_a_side(
    study: Study, points: Sequence[PlannedPoint], claims: Mapping[str, ClaimPoints]
) -> Sequence[PlannedPoint]:
    by_side = {
        tuple((axis, point.point[axis]) for axis in study.claims[name].compare if axis in point.point): point
        for point in points
        for name, used in claims.items()
        if point.number in used["points"]
    }
    return list(by_side.values()) or points[-1:]
