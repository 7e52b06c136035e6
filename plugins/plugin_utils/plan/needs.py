"""What a study needs of a host, before any host is known."""

import re
from collections.abc import Iterable

from ...module_utils import layers
from ...module_utils.linux.package_names import BY_NAME
from ...module_utils.monitors import MONITORS
from ...module_utils.records import STEPS
from ...module_utils.targets import KINDS
from ...module_utils.tools import TOOLS
from ...module_utils.tools.base import Needs
from ...module_utils.units import GIB
from ..redaction import Secrets
from ..study.matrix import TargetCapacity, record_of, settings_of
from ..study.model import Span, Study
from ..study.programs import OF_STUDY
from . import costs
from .order import batches_of
from .points import PlannedPoint, points_on

# fsrig runs these on any host, and has no need to install them.
_BASE_PROGRAMS = ("sh", "dd", "tar", "mount", "wipefs")


def study_needs(study: Study) -> dict[str, object]:
    """`space` is a lower bound: a size that depends on the host is taken at its minimum."""
    smallest = points_on(study, TargetCapacity("", cores=1, size=0, memory=0))
    needs: set[Needs] = set()
    widest = TargetCapacity("", cores=cores_named(study) or 2, size=0, memory=0)
    for workload in study.workloads.values():
        record = record_of(workload)
        for _, settings in settings_of(workload, widest):
            needs.add(TOOLS[workload.tool].needs(record, settings))
    needs |= {MONITORS[name].needs for workload in study.workloads.values() for name in workload.monitors}
    types = {need for it in study.filesystems.values() for need in layers.parse(it.model_dump()).needs}
    own = {f"{BY_NAME}{name}" for workload in study.workloads.values() for name in workload.packages}
    return {
        "packages": sorted(types.union(own, *(need.packages for need in needs))),
        "dependencies": any(workload.packages or workload.files for workload in study.workloads.values()),
        "tools": sorted({tool for need in needs for tool in need.tools})
        + [OF_STUDY] * bool(study.programs or study.data),
        "dax": study.needs.dax or any(need.dax for need in needs),
        "filesystems": {name: recipe.model_dump() for name, recipe in study.filesystems.items()},
        "kernels": bool(study.kernels),
        "space": space_for(study, smallest),
    }


def programs(study: Study, kinds: Iterable[str], secrets: Secrets) -> list[str]:
    """The words that may name a program which makes the storage or takes a sample. The host checks them."""
    words = {*_BASE_PROGRAMS, *(name for kind in kinds for name in KINDS[kind].programs)}
    words |= {f"mkfs.{it.type}" for it in study.filesystems.values()}
    for workload in study.workloads.values():
        scripts = [getattr(workload, key) or "" for key in ("run", *STEPS)]
        shipped = (file.read() for file in workload.files.values())
        scripts += [text.decode(errors="replace") for text in shipped if re.match(rb"#!.*sh\b", text)]
        # Comments and the names of variables and options are not programs.
        code = re.sub(r"(?m)(^|\s)#.*", "", secrets.hide("\n".join(scripts)))
        words.update(re.findall(r"(?<![\w$={.+-])[A-Za-z][\w.+-]*+(?![=/])", code, re.ASCII))
    return sorted(words)


def space_for(study: Study, points: list[PlannedPoint]) -> int:
    return max((costs.space(batch.points) for batch in batches_of(study, points)), default=0)


def ample_size(study: Study, target: TargetCapacity) -> int:
    """A size in whole GiB that holds the study's files and the filesystem's metadata."""
    return -(-space_for(study, points_on(study, target)) * 11 // (10 * GIB)) * GIB


def cores_named(study: Study) -> int | None:
    """Enough cores for every thread count in the study and its claims. None if there is only one."""
    named = [study.needs.cores, *(claim.needs.cores for claim in study.claims.values())]
    for workload in study.workloads.values():
        for value in (value for axis in workload.per_core for value in workload.matrix[axis]):
            named.append(value.first if isinstance(value, Span) else value if isinstance(value, int) else 1)
    return max(named) if max(named) > 1 else None
