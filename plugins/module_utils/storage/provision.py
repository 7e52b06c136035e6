"""From targets to block devices, and back."""

from __future__ import annotations

import os
from typing import Any

from ..errors import FsrigError
from . import loop, raid, safety, survey, targets
from .devices import Device
from .records import Records
from .safety import Params

_BUILDERS = {"loop": loop, "raid": raid}


def bring_up(params: Params, check_mode: bool) -> dict[str, Any]:
    """Check every target, and only then make the loop devices and arrays."""
    wanted = targets.parse(params["targets"])
    if wanted and os.geteuid() != 0:
        raise FsrigError("fsrig needs root to look at devices. Connect as root, or set ansible_become=true.")
    found = {target["name"]: survey.findings(target, params) for target in wanted}
    refusals = [finding.refusal for each in found.values() for finding in each if finding.refusal]
    targets.refuse([*survey.problems(wanted, params), *refusals])

    actions, devices, late_refusals = [], {}, []
    for target in wanted:
        name, builder = target["name"], _BUILDERS.get(target["kind"])
        step = builder.pending(target, params) if builder else None
        if step:
            actions.append(f'target "{name}": {step}.')
            if check_mode and step.startswith(("build", "replace")):
                actions += [finding.erasure for finding in found[name]]
        if builder and not check_mode:
            builder.bring_up(target, params)
        devices[name] = survey.describe(target, params)
        if check_mode:
            continue
        path = devices[name]["device"]
        if path is None:
            role = "memmap and ndctl roles" if target["kind"] == "memmap" else "ndctl role"
            raise FsrigError(f'target "{name}" has no fsdax namespace yet. Run the {role} first.')
        raid.await_sync(f'target "{name}" ({path})', Device.at(path))
        if not all(finding.certain for finding in found[name]):
            late_refusals.append(safety.assess(name, path, params, replay=True).refusal)
    targets.refuse(filter(None, late_refusals))
    return {"changed": bool(actions), "actions": actions, "devices": devices}


def take_down(params: Params, check_mode: bool) -> dict[str, Any]:
    """Remove every recorded loop file and array, whatever the inventory says today."""
    made = {
        name: record
        for name, record in Records(params["state_dir"]).all().items()
        if "loop" in record or "array" in record
    }
    found = [
        finding for name, record in made.items() for finding in _at_stake(name, record, params, check_mode)
    ]
    targets.refuse(finding.refusal for finding in found if finding.refusal)

    actions = [finding.erasure for finding in found if check_mode]
    for name, record in made.items():
        what = f"delete {record['loop']['file']}" if "loop" in record else "take its array apart"
        actions.append(f'target "{name}": {what}.')
        if not check_mode:
            (loop.remove if "loop" in record else raid.remove)(name, params)
    return {"changed": bool(actions), "actions": actions}


def _at_stake(name: str, record: dict[str, Any], params: Params, check_mode: bool) -> list[safety.Finding]:
    if "array" in record:
        return raid.standing(name, params) if check_mode else raid.removal(name, params)
    if check_mode:
        return loop.findings(name, params)
    device = loop.reattach(name, params)
    return [safety.assess(name, device.path, params, replay=True)] if device else []
