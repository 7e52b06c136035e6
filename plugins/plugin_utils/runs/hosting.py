"""A host's part in a run: its plan, its next block, and the job that its runner gets."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import asdict
from functools import reduce
from typing import Any

from ...module_utils.runner.block import count_failures
from ...module_utils.units import format_time
from ..plan import planner
from . import changes
from .folder import HostRun, Run
from .following import as_sample
from .records import Block


def describe_host(
    facts: Mapping[str, Any],
    targets: Mapping[str, Any],
    cpu: Mapping[str, Any],
    tools: Any,
    packages: list[str],
) -> dict[str, Any]:
    """The content of environment.json. Of the packages, only those that the study uses."""
    return {
        **facts,
        "packages": {name: facts["packages"][name] for name in sorted(packages) if name in facts["packages"]},
        "targets": {name: {**target, "cpus": cpu["pinned"][name]} for name, target in targets.items()},
        "tools": tools,
        "tuning": cpu["tuning"],
    }


def make_plan(run: Run, host: HostRun, environment: dict[str, Any]) -> dict[str, Any]:
    """The plan for a host that is as it was when it took its first sample."""
    if host.samples:
        changes.require_same_host(run.request.name, host.environment, environment)
        # Sizes that follow the host's memory must not move with the few pages by which boots differ.
        plan = planner.make_plan(run.study, run.request, host.environment, earlier=host.plan)
    else:
        plan = planner.make_plan(run.study, run.request, environment)
    return {**plan, "asked_rounds": run.request.rounds}


def describe_plan(host: HostRun, plan: Mapping[str, Any]) -> str:
    samples = f"{'about ' if plan['checkpoints'] else ''}{plan['samples']} samples"
    guess = " (a guess: some samples last as long as the storage needs)" if plan["untimed_samples"] else ""
    return "\n  ".join(
        [f"{host.name}: {samples}, about {format_time(plan['seconds'])}{guess}", *plan["notes"]]
    )


def next_block(run: Run, host: HostRun) -> Block | None:
    return planner.next_block(run.study, run.request, host.plan, host.blocks, host.samples)


def skip_block(host: HostRun, block: Block, reason: str) -> None:
    """For a filesystem that this kernel or device cannot give."""
    block.outcome, block.ended = "done", time.time()
    kernel = host.environment["kernel"]
    host.add_samples(
        [as_sample(block, task, status="skipped", reason=reason, kernel=kernel) for task in block.tasks]
    )
    host.save_block(block)


def job_for(run: Run, host: HostRun, block: Block, max_failures: int) -> dict[str, Any]:
    # A streak of failures reaches across blocks, but starts anew once the user has resumed after one.
    streak_from = max(
        (index + 1 for index, each in enumerate(host.blocks) if each.outcome == "stopped"), default=0
    )
    recent = {each.id for each in host.blocks[streak_from:]}
    used = {task.workload for task in block.tasks}
    return {
        "run": run.request.id,
        "block": asdict(block),
        "workloads": {name: run.study.workloads[name].model_dump(mode="json") for name in used},
        "environment": host.environment,
        "failures": reduce(count_failures, (each.status for each in host.samples if each.block in recent), 0),
        "max_failures": max_failures,
    }


def with_current(environment: Mapping[str, Any], targets: Mapping[str, Any], tools: Any) -> dict[str, Any]:
    current = {name: {**target, **targets[name]} for name, target in environment["targets"].items()}
    return {**environment, "targets": current, "tools": tools}
