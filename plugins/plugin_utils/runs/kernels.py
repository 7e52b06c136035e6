"""A study's kernels on one host: building them, and recording each boot."""

import math
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypedDict, cast

from ...module_utils.boot.arguments import MARK
from ...module_utils.boot.kernel import KernelParams, Request
from ...module_utils.errors import FsrigError
from ...module_utils.records import BootedKernel, BuiltKernel, Cpu, HostFacts, RunningKernel
from ...module_utils.units import format_time
from ..builds.kernel import build
from ..builds.kernel.sources import Sources
from ..records.model import Block, Plan
from ..study import cpus, variables
from ..study.axes import REBOOT_SECONDS
from ..study.model import Kernel, Study
from ..verdicts.wording import count
from . import consistency, playbook_id
from .run import HostRun, Run, add_unmeasured


class Bootable(TypedDict, total=False):
    """The kernel role's variables for one kernel, with what its build gave."""

    package: str
    file: list[str]
    release: str
    args: str
    args_remove: str
    built: BuiltKernel
    failure: str


class KnownBoot(TypedDict, total=False):
    """The boot in which a bisection last measured, and the host as its first run was planned."""

    boot_id: str
    cpus: list[Cpu]
    memory: int


def identify(study: Study, sources: Sources) -> None:
    """Record each source's identity now: a branch may move, or a folder be edited, during the run."""
    seen: dict[tuple[str, ...], str] = {}
    for name, kernel in study.kernels.items():
        origin = (kernel.source, kernel.ref, *kernel.file)
        with variables.about(f'kernel "{name}"'):
            # A rerun uses the earlier run's sources. Prebuilt files are not cached, so they are hashed again.
            if origin not in seen and (kernel.file or not kernel.identity):
                seen[origin] = sources.identify(kernel)
        kernel.identity = seen.get(origin, kernel.identity)


def bootable(kernel: Kernel) -> Bootable:
    return cast(Bootable, kernel.model_dump(include={"package", "file", "release", "args", "args_remove"}))


def built(name: str, kernel: Kernel, host: HostRun, builder: build.Builder, may_fail: bool) -> Bootable:
    # After a teardown the host may have other modules loaded, and a resumed run still needs the same kernel.
    before = host.environment.get("kernels", {}).get(name, {}).get("built")
    try:
        entry = (before and builder.cached(before["key"])) or builder.build(kernel, f'kernel "{name}"')
    except build.DoesNotBuild as error:
        if not may_fail:
            raise
        return {"failure": str(error)}
    return bootable(kernel) | {"file": [str(entry.path)], "built": build.record_of(entry)}


def may_stay(
    host: HostRun, kernels: Collection[Bootable], facts: HostFacts, known: KnownBoot | None = None
) -> bool:
    """Whether the host can be described and planned as it runs now, with no reboot to its own kernel."""
    if host.has_measured:
        return True
    if known and known["boot_id"] == facts["boot_id"]:
        return _plans_alike(known["cpus"], known["memory"], facts)
    if not known and facts["kernel"] in [it["built"]["version"] for it in kernels if "built" in it]:
        return True
    # The run stopped before its first sample.
    before = host.environment
    asked = (Request.of(cast(KernelParams, {**it, "files": it.get("file")})) for it in kernels)
    if not before or not any(mark in facts["cmdline"].split() for it in asked for mark in it.marks):
        return False
    return _plans_alike(before["cpu"]["cpus"], before["memory"], facts)


def _plans_alike(cpus: list[Cpu], memory: int, facts: HostFacts) -> bool:
    """An argument such as nosmt or mem= would change the plan."""
    return cpus == facts["cpu"]["cpus"] and math.isclose(memory, facts["memory"], rel_tol=0.02)


def begin(host: HostRun, kernels: Mapping[str, Bootable]) -> None:
    """Record how the kernels were built. A kernel that failed is tried again by the next playbook."""
    records = host.environment.get("kernels", {})
    for name, kernel in kernels.items():
        record = records.setdefault(name, {})
        if record.get("playbook") != playbook_id.playbook():
            record["failure"], record["playbook"] = kernel.get("failure", ""), playbook_id.playbook()
        if "built" in kernel and "kernel" not in record:
            record["built"] = kernel["built"]
            host.save_config(name, build.config_of(Path(kernel["file"][0])))
    host.save_environment(host.environment | {"kernels": records})


def record_for(host: HostRun, block: Block) -> BootedKernel:
    """Empty in a study without kernels."""
    return host.environment.get("kernels", {}).get(block.kernel_name, {})


def essentials(record: RunningKernel) -> RunningKernel:
    return cast(
        RunningKernel, {key: it for key, it in record.items() if key in RunningKernel.__annotations__}
    )


def has_fallen_back(kernel: Kernel, facts: HostFacts) -> bool:
    return not kernel.is_hosts_own and MARK not in facts["cmdline"]


def lacking_cpus(run: Run, host: HostRun, facts: HostFacts) -> list[int]:
    """Pinned CPUs that this kernel lacks. SMT siblings may be offline until the runner enables them."""
    used = {it for workload in run.study.workloads.values() for it in cpus.choices_of(workload)}
    pinned = {
        cpu
        for target in host.environment["targets"].values()
        for choice in used - {"all-threads"}
        for cpu in target.get("other_cpus", {}).get(choice, target["cpus"])
    }
    return sorted(pinned - {cpu["cpu"] for cpu in facts["cpu"]["cpus"]})


def note_boot(run: Run, host: HostRun, block: Block, facts: HostFacts) -> None:
    """Record a boot, and check that the name still refers to the same kernel."""
    record, running = record_for(host, block), essentials(cast(RunningKernel, facts))
    by_kexec = facts.get("kexec", False)
    if "kernel" in record:
        before = essentials(record)
        if record.get("kexecs", 0) != record.get("boots", 0) * by_kexec:
            # GRUB and kexec may spell one command line differently.
            before["cmdline"] = running["cmdline"]
        consistency.refuse(run.request.name, f'the kernel "{block.kernel_name}"', before, running)
    for other in run.joined if run.request.pool else ():
        if (release := record_for(other, block).get("kernel", running["kernel"])) != running["kernel"]:
            raise FsrigError(
                f'It cannot share rounds with {other.name}, because the kernel "{block.kernel_name}" is '
                f"{release} there and {running['kernel']} here. Leave it out with --limit."
            )
    record.update(cast(BootedKernel, running))
    record["mitigations"], record["boot_id"] = facts["cpu"]["mitigations"], facts["boot_id"]
    record["boots"], record["kexecs"] = record.get("boots", 0) + 1, record.get("kexecs", 0) + by_kexec
    host.save_environment(host.environment)


def give_up(host: HostRun, block: Block, failure: str) -> None:
    """The block's samples count as failed, so that resuming takes them again."""
    if record_for(host, block).get("failure") != failure:
        record_for(host, block)["failure"] = failure
        host.save_environment(host.environment)
    block.outcome, block.ended = "done", time.time()
    add_unmeasured(host, block, block.tasks, "failed", failure)
    host.save_block(block)


def describe_reboots(plan: Plan) -> str:
    return f"{count(plan['reboots'], 'reboot')}, estimated at {format_time(REBOOT_SECONDS)} each"
