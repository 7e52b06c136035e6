"""What a claim needs of a target, whatever its samples say."""

from ...module_utils.records import PinnedTarget
from ...module_utils.tools.conditions import axis_in
from ..study import cpus
from ..study.model import Claim, Study, Workload


def obstacle(study: Study, claim: Claim, target: PinnedTarget) -> str | None:
    """Why this target cannot test the claim, or None if it can."""
    workload = study.workloads.get(claim.workload)
    for needs in (claim.needs, study.needs):
        if needs.dax and not target.get("dax"):
            return "The claim needs persistent memory with DAX, which this target does not have."
        if needs.optane and (target.get("cxl") or target.get("kind") == "cxl"):
            return "It needs Optane, and this target is CXL memory."
        if needs.kinds and target.get("kind") not in needs.kinds:
            return (
                f"The claim needs a {' or '.join(needs.kinds)} target, and this one is {target.get('kind')}."
            )
        if reason := too_few_cores(needs.cores, cores_of(target, workload)):
            return reason
    if target.get("mode") == "devdax" and _needs_filesystem(study, claim):
        return "It needs a filesystem, and a devdax target takes none."
    if workload and cpus.other_cores(target).get("remote") == 0 and _needs_remote(claim, workload):
        return "The claim needs cpus: remote, and this target has no remote socket."
    return None


def too_few_cores(needed: int, cores: int) -> str | None:
    return f"The claim needs {needed} cores, and this target has {cores}." if cores < needed else None


def cores_of(target: PinnedTarget, workload: Workload | None) -> int:
    return cpus.cores_for(workload, len(target.get("cpus") or [0]), cpus.other_cores(target))


def _needs_filesystem(study: Study, claim: Claim) -> bool:
    """Whether it names a stack with a filesystem on the device, or the study has no other."""
    with_one = {name for name, it in study.filesystems.items() if it.type not in ("none", "tmpfs")}
    named = {*claim.compare.get("filesystem", ()), *claim.where.get("filesystem", ())}
    return bool(with_one & named) or with_one == set(study.filesystems)


def _needs_remote(claim: Claim, workload: Workload) -> bool:
    axis = axis_in(workload.cpus) or ""
    return "remote" in claim.compare.get(axis, ()) or claim.where.get(axis, [workload.cpus]) == ["remote"]
