"""Giving the targets' sockets their goals, and withdrawing those that fsrig has left pending."""

from __future__ import annotations

import time
from dataclasses import asdict
from pathlib import Path

from ... import journal
from ...errors import FsrigError
from ...linux import nvdimm
from ...linux.processes import boot_id
from ...safety.rule import Params
from . import erase, goals, ipmctl, review
from .fsdax import NamespaceResult
from .goals import Goal, GoalRecord, Step
from .specs import NamespaceSpec


class GoalResult(NamespaceResult, total=False):
    needs_tool: bool
    notes: list[str]
    pending: str
    paused: bool


def provide(specs: list[NamespaceSpec], params: Params, check_mode: bool) -> GoalResult:
    """Called again after the reboot, it verifies the layout, and does not make the same goal twice."""
    state_dir = Path(params["state_dir"])
    has_tool = ipmctl.installed()
    needs_tool = not has_tool and any(module.optane for module in nvdimm.modules())
    if not has_tool and not check_mode:
        return {"changed": False, "changes": [], "needs_tool": needs_tool, "pending": "", "notes": []}
    plan = goals.plan(specs, state_dir, params["retry"]) if has_tool else goals.guess(specs)
    to_erase = review.lost_to_goals(specs, plan.replaced)
    found = erase.findings(to_erase, params)
    erase.require(found, plan.problems, plan.cautions)
    changes = [finding.erasure for finding in found] if check_mode else []
    withdrawals = [ipmctl.delete_command(step.goal.socket) for step in plan.steps if step.withdraw]
    changes += [" ".join(command) for command in withdrawals]
    if withdrawals and not check_mode:
        for command in withdrawals:
            ipmctl.apply(command)
        # Only now can ipmctl be asked about the goals that take their place.
        plan = goals.plan(specs, state_dir, params["retry"])
        to_erase = review.lost_to_goals(specs, plan.replaced)
        erase.require(erase.findings(to_erase, params), plan.problems, plan.cautions)
    notes = plan.warnings + plan.cautions
    result = GoalResult(changed=bool(changes), changes=changes, needs_tool=needs_tool, notes=notes)
    if plan.cautions and params.get("pause") and not check_mode:
        return {**result, "pending": "", "paused": True}
    changes += [" ".join(_create_command(step.goal)) for step in plan.steps if step.create]
    if not check_mode:
        for name, region in erase.probe(to_erase, params):
            erase.clear(name, region, params)
            erase.leave_blank(region)
            if region.has_labels:
                changes += [f'target "{name}": removed {one.name}' for one in region.namespaces]
        for step in plan.steps:
            _take(step, state_dir)
    waiting = "; ".join(f"socket {step.goal.socket}: {step.goal}" for step in plan.steps if step.reboot)
    pending = f"A memory allocation goal is pending ({waiting})." if waiting else ""
    return {**result, "changed": bool(changes), "pending": pending}


def withdraw(params: Params, check_mode: bool) -> GoalResult:
    """A layout that has been applied stays: going back would take another goal, and another reboot."""
    state_dir = Path(params["state_dir"])
    own = {key: it for key, it in goals.recorded(state_dir).items() if goals.is_to_be_withdrawn(key, params)}
    records = [record for record in own.values() if record["boot_id"] and record["made"]]
    sockets = ipmctl.sockets() if records else {}
    commands = [
        ipmctl.delete_command(number)
        for number, socket in sockets.items()
        for record in records
        if record["goal"]["socket"] == number and goals.is_recorded(socket, record)
    ]
    if not check_mode:
        for command in commands:
            ipmctl.apply(command)
        for number in own:
            goals.record_path(state_dir, number).unlink()
    return {"changed": bool(commands), "changes": [" ".join(command) for command in commands]}


def _create_command(goal: Goal) -> list[str]:
    return ipmctl.create_command(goal.socket, goal.interleaved, goal.memory_mode)


def _take(step: Step, state_dir: Path) -> None:
    path = goals.record_path(state_dir, step.goal.socket)
    before: GoalRecord = journal.read(path, {})
    record: GoalRecord = {
        "goal": asdict(step.goal),
        "boot_id": boot_id(),
        "made": step.create or bool(before.get("boot_id") and before["made"]),
    }
    if step.create:
        journal.write(path, record)
        ipmctl.apply(_create_command(step.goal))
    if step.reboot:
        accepted = ipmctl.sockets()[step.goal.socket].goal
        if accepted is None:
            raise FsrigError(
                f"ipmctl took the goal for socket {step.goal.socket}, but shows none as pending. "
                "See `ipmctl show -goal` and `ipmctl start -diagnostic config`."
            )
        journal.write(path, {**record, "accepted": asdict(accepted)})
    elif before.get("boot_id"):
        journal.write(path, {**before, "boot_id": None, "applied": time.time()})
