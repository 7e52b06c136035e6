"""A host's part in a run: its plan, its next block, and the job that its runner gets."""

import json
import time
from collections.abc import Mapping
from functools import reduce
from typing import Any, cast

from ...module_utils.filesystems import FILESYSTEMS
from ...module_utils.records import BlockRecord, Environment, HostFacts, InstalledTool, RunnerJob, Target
from ...module_utils.runner.block import count_failures
from ...module_utils.units import format_time
from ...module_utils.words import count
from ..plan import disturbed, planner, retakes, stopping
from ..plan.fio_text import job_texts
from ..plan.points import notes_on_steps, operations, warnings
from ..records.model import FULL_LENGTH, Block, Plan
from ..study.cpus import choices_of
from ..study.matrix import record_of
from ..study.model import Study
from . import consistency, kernels, playbook_id, preconditioning
from .run import HostRun, Run, add_unmeasured


def describe_host(
    study: Study,
    facts: HostFacts,
    targets: Mapping[str, Target],
    cpu: Any,
    tools: dict[str, InstalledTool],
    packages: list[str],
) -> Environment:
    """`cpu` is the result of the cpu role. Of the packages, only those that the study uses are kept."""
    # A study that stays in memory has no use for hours of preconditioning.
    unused = (
        () if any(FILESYSTEMS[it.type].on_device for it in study.filesystems.values()) else ("precondition",)
    )
    environment = {
        **facts,
        "packages": {name: facts["packages"][name] for name in sorted(packages) if name in facts["packages"]},
        "targets": {
            name: {key: value for key, value in target.items() if key not in unused}
            | {"cpus": cpu["pinned"][name], "other_cpus": cpu["others"][name]}
            for name, target in targets.items()
        },
        "tools": tools,
        "tuning": cpu["tuning"],
    }
    return cast(Environment, environment)


def make_plan(run: Run, host: HostRun, environment: Environment) -> Plan:
    """The host's plan. Refuses a host that has changed since its first sample."""
    if run.request.pool and host.plan and run.lead.environment:
        if host.has_measured or host is run.lead:
            consistency.require_same_host(run.request.name, host.environment, environment)
        consistency.require_alike(run.lead.name, run.lead.environment, environment)
        if host.plan.get("playbook") == playbook_id.playbook():
            return host.plan
        plan = planner.make_plan(run.study, run.request, run.lead.environment, host.plan, host.reached)
    elif host.has_measured:
        consistency.require_same_host(run.request.name, host.environment, environment)
        # Use the stored environment: memory differs by a few pages between boots, and sizes depend on it.
        plan = planner.make_plan(run.study, run.request, host.environment, host.plan, host.reached)
    else:
        plan = planner.make_plan(run.study, run.request, environment)
    consistency.require_same_meaning(run.request, run.study, plan)
    again = host.plan.get("retakes", {})
    # Retakes are chosen once for each playbook run, and not when it plans again after a crash.
    has_begun = host.has_measured or (run.request.pool and host.plan)
    if has_begun and host.plan.get("playbook") != playbook_id.playbook():
        again = retakes.choose(host.schedule())
    plan["max_blocks"] += len(again)
    return plan | {"asked_rounds": run.request.rounds, "retakes": again, "playbook": playbook_id.playbook()}


def describe_plan(run: Run, host: HostRun, plan: Plan, environment: Environment) -> str:
    about = "up to about " if plan["stop"]["settles"] else "about " * bool(plan["stop"]["seconds"])
    samples = about + count(plan["samples"], "sample")
    guess = (
        " (a guess, because the time depends on the speed of the storage)" if plan["untimed_samples"] else ""
    )
    notes = [*operations(run.study, plan), *warnings(run.study, plan)]
    notes += [*plan["notes"], *notes_on_steps(run.study), *host.damage()]
    if not host.has_measured:
        notes += [
            preconditioning.announcement(it) for it in environment["targets"].values() if "precondition" in it
        ]
    if plan.get("reboots"):
        notes.insert(0, f"That includes {kernels.describe_reboots(plan)}.")
    if rule := stopping.describe(run.request, plan):
        notes.insert(0, rule)
    if again := sum(len(retake["points"]) for retake in plan["retakes"].values()):
        notes.append(
            f"Retaking {count(again, 'sample')} that failed, got lost, or must be paired with one that did."
        )
    if run.request.pool and host.plan.get("playbook") == plan["playbook"]:
        return "\n  ".join([f"{host.name}: joins the pool", *host.damage()])
    samples += f" for a pool of {len(run.request.hosts)}" * run.request.pool
    return "\n  ".join([f"{host.name}: {samples}, about {format_time(plan['seconds'])}{guess}", *notes])


def block_result(run: Run, block: Block) -> dict[str, object]:
    """The result that the Ansible tasks of a block need."""
    return {
        "finished": False,
        "target": block.target,
        "recipe": run.study.filesystems[block.filesystem].model_dump(),
        # As text, because Ansible would wrap each of its thousands of values in every later task.
        "block": json.dumps(block.stored()),
    }


def skip_block(host: HostRun, block: Block, reason: str) -> None:
    """Skip a block whose filesystem this kernel or device does not support."""
    block.outcome, block.ended = "done", time.time()
    add_unmeasured(host, block, block.tasks, "skipped", reason)
    host.save_block(block)


def job_for(run: Run, host: HostRun, block: Block, max_failures: int, cpuset: bool = False) -> RunnerJob:
    # Consecutive failures are counted across blocks. The count restarts when a stopped run is resumed.
    # Retakes are not counted: a point that always fails would stop the run at every resume.
    # Nor are the blocks of a kernel that failed to boot, which were never mounted.
    retaken = _retaken(host.blocks)
    resets = [n for n, each in enumerate(host.blocks, 1) if each.outcome == "stopped" or each.id in retaken]
    recent = {each.id for each in host.blocks[max(resets, default=0) :] if each.mounted}
    used = {task.workload for task in block.tasks}
    record = cast(BlockRecord, block.stored())
    for task in record["tasks"]:
        # It is no axis, and so must not become a variable of the workload.
        task["point"].pop(FULL_LENGTH, None)
    workloads = {name: record_of(run.study.workloads[name]) for name in used}
    kernel = kernels.essentials(kernels.record_for(host, block))
    return {
        "run": run.request.id,
        "block": record,
        "workloads": workloads,
        "environment": cast(Environment, {**host.environment, **kernel, "kernels": {}}),
        "kernel": kernel,
        "job_texts": job_texts(record, workloads, host.environment),
        "failures": reduce(count_failures, (each.status for each in host.samples if each.block in recent), 0),
        "max_failures": len(block.tasks) + 1 if block.id in retaken else max_failures,
        "watches_others": host.plan.get("disturbed") != "ignore",
        "reserve": _to_reserve(run, host, block.target) if cpuset else [],
        "describes": not any(
            it.surroundings for it in host.blocks if (it.target, it.variant) == (block.target, block.variant)
        ),
    }


def _to_reserve(run: Run, host: HostRun, target: str) -> list[int]:
    """The CPUs of all the study's workloads, so that every sample on a target gets the same."""
    if host.environment["control_node"] or disturbed.has_gone_without_cpuset(host.samples):
        return []
    found = host.environment["targets"][target]
    offered = {"local": found["cpus"], **found.get("other_cpus", {})}
    choices = {choice for workload in run.study.workloads.values() for choice in choices_of(workload)}
    return sorted({cpu for choice in choices for cpu in offered.get(choice, ())})


def _retaken(blocks: list[Block]) -> set[str]:
    """The blocks of which an earlier attempt had already run to its end."""
    first = {each.slot: each.attempt for each in reversed(blocks) if each.outcome == "done"}
    return {each.id for each in blocks if each.attempt > first.get(each.slot, each.attempt)}
