"""What a study needs of a host, before any host is known."""

from __future__ import annotations

from typing import Any

from ...module_utils.monitors import MONITORS
from ...module_utils.tools import TOOLS
from ...module_utils.tools.base import Needs
from ..study.model import Span, Study
from . import costs
from .order import units_of
from .points import Point, Target, points_on


def study_needs(study: Study) -> dict[str, Any]:
    """`space` is the least that any target needs: what follows the host stands at its smallest."""
    smallest = points_on(study, Target("", cores=1, size=0, memory=0))
    every_kind = points_on(study, Target("", cores=_most_cores(study), size=0, memory=0))
    as_dicts = {name: workload.model_dump() for name, workload in study.workloads.items()}
    needs: set[Needs] = {
        TOOLS[study.workloads[point.workload].tool].needs(as_dicts[point.workload], point.settings)
        for point in (*smallest, *every_kind)
    }
    needs |= {MONITORS[name].needs for workload in study.workloads.values() for name in workload.monitors}
    types = {recipe.type for recipe in study.filesystems.values()}
    return {
        "packages": sorted(types.union(*(need.packages for need in needs))),
        "tools": sorted({tool for need in needs for tool in need.tools}),
        "dax": study.needs.dax or any(need.dax for need in needs),
        "filesystems": {name: recipe.model_dump() for name, recipe in study.filesystems.items()},
        "space": space_for(study, smallest),
    }


def space_for(study: Study, points: list[Point]) -> int:
    return max((costs.space(unit.points) for unit in units_of(study, points)), default=0)


def _most_cores(study: Study) -> int:
    """Enough cores for every count that the study names."""
    named = [v for w in study.workloads.values() for axis in w.per_core for v in w.matrix[axis]]
    return max([2, *(v.first if isinstance(v, Span) else v for v in named if isinstance(v, Span | int))])
