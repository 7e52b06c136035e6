"""The work of the `filesystem` module: building the recipe's stack on each target, and unwinding it."""

from __future__ import annotations

import contextlib
import os
import shlex
from pathlib import Path
from typing import Any

from .. import host_lock, stack
from ..boot.arguments import running_marks
from ..errors import FsrigError, refuse
from ..files import remove_empty
from ..layers.base import Unmountable, Unsupported
from ..linux import system, usage
from ..linux.devices import Device
from ..linux.mounts import mounted_at
from ..safety import fstab, inside, pools, rule
from ..safety.rule import Params
from ..safety.state import Records
from ..stack import Stack
from ..words import suggest
from . import KINDS
from .base import is_to_be_removed
from .build import Build, boot_obstacle, set_boot_line


@usage.shared_scans()
def bring_up(params: Params, check_mode: bool) -> dict[str, Any]:
    """Check every chosen target, and only then build each one's stack."""
    devices, chosen = params["devices"], params["target"]
    if chosen and chosen not in devices:
        raise FsrigError(
            f'filesystem_target "{chosen}" is not in storage_targets. {suggest(chosen, devices)}'
        )
    if os.geteuid() != 0 and devices:
        raise FsrigError("fsrig needs root to make filesystems. Connect as root, or set ansible_become=true.")
    mounted: dict[str, object] = {}
    notes: list[str] = []
    builds, problems, actions, commands = [], [], [], []
    recipes = {name: params.get("recipes", {}).get(name, params["recipe"]) for name in devices}
    for build in [Build(it, recipes[name], params) for name, it in devices.items() if chosen in ("", name)]:
        # The memory that a mounted tmpfs has taken no longer shows as available.
        obstacle = build.design.obstacle(build.target) or (None if check_mode else build.missing_program())
        if not obstacle or (not build.recipe.on_device and build.is_up()):
            problems += build.problems(check_mode)
            notes += filter(None, [build.recipe.notice(build.target["size"] or None)])
            builds.append(build)
        elif params["skip_unsupported"] or (build.is_devdax and not chosen):
            mounted[build.name] = {"unsupported": obstacle}
            notes.append(f"{build.subject} is left as it is: {obstacle}")
        else:
            problems.append(f"{build.subject} cannot take this filesystem: {obstacle}")
    refuse(problems)

    if params["claim_others"] and builds and builds[0].recipe.on_device and not check_mode:
        actions += _claim_others(builds[0], params)
    for build in builds:
        try:
            done, ran, mounted[build.name] = build.carry_out(check_mode)
        except Unsupported as error:
            if not params["skip_unsupported"]:
                raise
            mounted[build.name], ran = {"unsupported": error.cause}, []
            done = [f"{build.subject} is left unmounted: {error.cause}"]
        except Unmountable as error:
            # On the host's own kernel, any other cause is most likely a typo in the recipe.
            if not (params["skip_unsupported"] and ("feature" in error.cause or running_marks())):
                raise
            reason = (
                f"kernel {system.release()} does not mount it: {error.cause}. If mkfs is newer than the "
                "kernel, turn its new features off in the recipe."
            )
            mounted[build.name], ran = {"unsupported": reason}, []
            done = [f"{build.subject} is left unmounted: {reason}"]
        actions += done
        commands += [shlex.join(command) for command in ran]
    notes += actions if check_mode else []
    return {
        "changed": bool(actions),
        "actions": actions,
        "notes": notes,
        "mounted": mounted,
        "commands": commands,
        "diff": [build.diff for build in builds if build.diff],
    }


def mount_at_boot(params: Params, check_mode: bool) -> dict[str, Any]:
    """Give each filesystem that a study has left mounted its line in fstab, where it can have one."""
    records, actions = Records(params["state_dir"]), []
    for name, target in params["devices"].items():
        standing = [layer.record for layer in Stack.standing(name, params).layers]
        if not boot_obstacle(target, standing, records):
            line = fstab.line_for(standing[0], records.get(name)["filesystem"]["uuid"])
            actions += set_boot_line(name, fstab.current(name, records), line, records, check_mode)
    return {"changed": bool(actions), "actions": actions}


def leave_labels(params: Params, check_mode: bool) -> dict[str, Any]:
    """Replace fsrig's filesystems by labels. Another kernel may not mount one, and could not look into it."""
    changed = False
    for name, target in params["devices"].items() if not check_mode else ():
        changed |= stack.leave_label(name, target["devices"], params)
    return {"changed": changed}


def end_blocks(params: Params, check_mode: bool) -> dict[str, Any]:
    """Unwind the stacks that should have ended with their block, unless a runner is still measuring."""
    states = {} if host_lock.is_measuring(Path(params["state_dir"])) else Records(params["state_dir"]).all()
    names = [
        name
        for name, it in states.items()
        if "unlabelled" in it.get("filesystem", {}) and inside.standing(it)
    ]
    for name in names if not check_mode else ():
        stack.unwind(name, params)
    return {"changed": bool(names)}


@usage.shared_scans()
def take_down(params: Params, check_mode: bool) -> dict[str, Any]:
    """Unwind the stacks as the journal has them, whatever recipe the inventory gives today."""
    records = Records(params["state_dir"])
    states = {name: state for name, state in records.all().items() if is_to_be_removed(name, params)}
    stacks = {name: Stack.standing(name, params) for name in states}
    refuse(problem for each in stacks.values() for problem in each.problems())
    problems: list[str] = []
    notes, to_erase, to_label = [], {}, {}
    for name, state in states.items():
        made, is_on_device = (
            state.get("filesystem", {}),
            "volumes" in state or any(not it.in_memory for it in stacks[name].layers[:1]),
        )
        devices = [
            it for it in Device.all() if is_on_device and it.identities & made.get("labels", {}).keys()
        ]
        if "unlabelled" not in made and not all(inside.is_labelled(device, made) for device in devices):
            del stacks[name]
        # Unmounting loses nothing. But without `keep`, all but permanent devices are about to be removed.
        # Volumes are removed from any device, or the host would adopt them.
        elif devices and not params.get("keep"):
            paths = [device.path for device in devices]
            if "volumes" in state and "unlabelled" not in made:
                to_label[name] = paths
            elif stacks[name].layers and not KINDS[state["kind"]].permanent:
                to_erase[name] = paths
            if name in to_label or name in to_erase:
                problems += filter(None, (it.refusal for it in rule.assess_all(name, paths, params)))
        if (
            "mount" in state
            and (mount := mounted_at(state["mount"]))
            and not (name in stacks and stacks[name].mounts)
        ):
            notes.append(
                f'target "{name}": {mount["source"]} ({mount["type"]}) on {mount["path"]} '
                "is not fsrig's, and stays mounted."
            )
    refuse(problems)

    folders = [(name, it.record["path"]) for name, each in stacks.items() for it in reversed(each.mounts)]
    actions = [f'target "{name}": unmount {path}.' for name, path in folders]
    commands = [shlex.join(["umount", path]) for _, path in folders]
    for name, each in stacks.items():
        commands += [
            shlex.join(it) for layer in reversed(each.volumes) for it in layer.record["down_commands"]
        ]
        if each.volumes or name in to_label:
            actions.append(f'target "{name}": {"remove" if name in to_label else "deactivate"} its volumes.')
    for name in states:
        actions += set_boot_line(name, fstab.current(name, records), "", records, check_mode)
    if not check_mode:
        for name, erased in to_erase.items():
            stack.release_all(name, erased, params)
        for name, paths in to_label.items():
            Stack(name, params).erase(paths, states[name]["filesystem"]["uuid"], trims=False)
        for name in stacks:
            stack.unwind(name, params)
        remove_empty(folder for state in states.values() for folder in state.get("mount_folders", []))
        for name, state in states.items():
            pools.end_look(records.look_folder(name))
            if not params.get("keep"):
                inside.let_go(name, records)
            if "mount" not in state or not mounted_at(state["mount"]):
                records.update(name, stack=None, mount=None, mount_folders=None, kind=None)
    return {"changed": bool(actions), "actions": actions, "notes": notes, "commands": commands}


def _claim_others(chosen: Build, params: Params) -> list[str]:
    """Format the other targets that are just created, to know them as fsrig's days or a reboot later."""
    actions = []
    for name, target in params["devices"].items():
        if params["target"] in ("", name) or "cleared" not in chosen.records.get(name):
            continue
        kind = "none" if target.get("mode") == "devdax" else chosen.recipe.type
        build = Build(target, {"type": kind, "align": False}, params)
        is_new = all(rule.is_just_created(path, params) for path in build.devices)
        if (
            is_new
            and not (build.design.obstacle(target) or build.missing_program())
            and not build.problems(False)
        ):
            with contextlib.suppress(Unmountable):
                build.carry_out(False)
            stack.unwind(name, params)
            step = f"make {kind}" if build.design.has_label else "label it"
            actions.append(f"{build.subject}: {step}, so that fsrig can recognise it later.")
    return actions
