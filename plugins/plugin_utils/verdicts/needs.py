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
        if needs.kinds and target.get("kind") not in needs.kinds:
            return (
                f"The claim needs a {' or '.join(needs.kinds)} target, and this one is {target.get('kind')}."
            )
        if reason := too_few_cores(needs.cores, cores_of(target, workload)):
            return reason
    if workload and cpus.other_cores(target).get("remote") == 0 and _needs_remote(claim, workload):
        return "The claim needs cpus: remote, and this target has no remote socket."
    return None


def too_few_cores(needed: int, cores: int) -> str | None:
    return f"The claim needs {needed} cores, and this target has {cores}." if cores < needed else None


def cores_of(target: PinnedTarget, workload: Workload | None) -> int:
    return cpus.cores_for(workload, len(target.get("cpus") or [0]), cpus.other_cores(target))


def _needs_remote(claim: Claim, workload: Workload) -> bool:
    axis = axis_in(workload.cpus) or ""
    return "remote" in claim.compare.get(axis, ()) or claim.where.get(axis, [workload.cpus]) == ["remote"]
