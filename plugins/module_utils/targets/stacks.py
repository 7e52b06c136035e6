"""The work of the `filesystem` module: building the recipe's stack on each target, and unwinding it."""

from __future__ import annotations

import contextlib
import os
import shlex
import uuid
from pathlib import Path
from typing import Any

from .. import layers, stack
from ..boot.arguments import running_marks
from ..errors import FsrigError, refuse
from ..files import make_folder, remove_empty
from ..layers.base import MountLayer, Unmountable
from ..linux import system
from ..linux.devices import Device
from ..linux.mounts import has_dax, mounted_at
from ..records import LayerRecord, Mounted, Target
from ..safety import foreign, fstab, rule
from ..safety.rule import Params
from ..safety.state import MadeFilesystem, Records
from ..stack import Stack
from ..words import suggest
from . import KINDS, recorded, survey
from .base import await_sync, is_to_be_removed


class Build:
    """One target, and what it takes to give it the stack that a recipe asks for."""

    def __init__(self, target: Target, raw: object, params: Params) -> None:
        self.target, self.params, self.name = target, params, target["name"]
        try:
            self.design = layers.parse(raw, target["dax"])
        except FsrigError as error:
            raise FsrigError(f'target "{self.name}" was not changed: {error}') from None
        self.recipe, self.records = self.design.recipe, Records(params["state_dir"])
        self.devices = [target["device"]] if target["device"] else []
        self.subject = f'target "{self.name}"' + (f" ({', '.join(self.devices)})" if self.devices else "")
        self.folder = survey.mount_folder(self.name, params)
        self.erased = self.devices if self.recipe.on_device else []
        self.is_devdax = target.get("mode") == "devdax"
        self.findings: list[rule.Finding] = []
        self.diff: dict[str, str] = {}  # for --diff, once it is carried out

    def plan(self, new_uuid: str, devices: list[str], path: str) -> list[LayerRecord]:
        """Each layer's record. A layer passes on what it does not replace of the one below."""
        planned: list[LayerRecord] = []
        below = LayerRecord(uuid=new_uuid, devices=devices, path=path, folder=f"{path}/{foreign.SCRATCH}")
        for layer, settings in self.design.layers:
            below = {**below, **layer.plan(settings, below, self.target), "layer": layer.name}
            planned.append(below)
        return planned

    def problems(self, check_mode: bool) -> list[str]:
        self.findings = [rule.assess(self.name, it, self.params, replay=not check_mode) for it in self.erased]
        keeps = self.keeps()
        found = survey.mount_problems(self.name, self.target["device"], self.params, keeps)
        # Files are no reason to refuse a filesystem that is kept. Other use is, if it must be mounted again.
        found += [
            it.refusal
            for it in self.findings
            if it.refusal and not (keeps and it.can_stay and (it.token or self.is_up()))
        ]
        found += self.boot_problems()
        for storage in recorded(self.name, self.params) if self.erased else ():
            found += storage.room_problems()
        if not check_mode and not self.devices:
            found.append(f"{self.subject} has no device yet. Run the storage role first.")
        for program in (it["commands"][0][0] for it in self.plan("", [""], "") if not check_mode):
            if not system.installed(program):
                found.append(f"{self.subject} needs {program}, which is not installed. Install it.")
        # Only a study's block sets claim_others.
        if self.erased and not self.design.has_label and not self.params["claim_others"]:
            found.append(
                f"{self.subject} would be left with no label, so fsrig could not tell later whose data it "
                "holds. Nothing was changed. Use this recipe in a study."
            )
        if not self.recipe.on_device and not self.params["fresh"] and not self.is_up():
            found += [
                f"{self.subject} has a tmpfs with other options on {path}, and mounting again would lose its "
                "files. Nothing was changed. To start afresh, add: -e filesystem_fresh=true"
                for path in (it.record["path"] for it in self._standing().mounts if it.in_memory)
                if any(Path(path, foreign.SCRATCH).glob("*"))
            ]
        return found

    def boot_problems(self) -> list[str]:
        if not self.params.get("persistent"):
            return []
        why = _boot_obstacle(self.target, self.plan("", [""], str(self.folder)), self.records)
        step = "or leave filesystem_persistent off for this target"
        return [f"{self.subject} cannot be mounted at boot: {why}, {step}."] if why else []

    def keeps(self) -> bool:
        """Whether the filesystem is as the recipe says, and so stays with its files."""
        return bool(self._kept()) if self.recipe.on_device else self.is_up()

    def is_up(self) -> bool:
        """Whether the stack is mounted as the recipe says, and nobody has remounted it since."""
        live = [it for it in self._standing().mounts if it.record.get("options") == it.live_options()]
        return not self.params["fresh"] and self._is_mounted_as(live)

    def carry_out(self, check_mode: bool) -> tuple[list[str], list[list[str]], Mounted]:
        """Returns the actions, their commands, and the target's entry in `filesystem_mounted`."""
        made, before = self._kept(), self._standing()
        is_kept = bool(made) if self.recipe.on_device else self.is_up()
        old_line = fstab.current(self.name, self.records)
        old_state = self._described(before, self.records.get(self.name).get("filesystem", {}).get("uuid", ""))
        new_uuid = made.get("uuid") or ("UUID" if check_mode else str(uuid.uuid4()) * self.recipe.on_device)
        planned = self.plan(new_uuid, self.devices or ["DEVICE"], str(self.folder))
        new = Stack(self.name, self.params, planned, self.subject)
        commands = [["wipefs", "--all", it] for it in self.devices or ["DEVICE"] if self.recipe.on_device]
        commands += [["blkdiscard", it] for it in self.erased if not self.design.has_label and _discards(it)]
        commands += [command for layer in planned for command in layer["commands"]]
        if is_kept and self.is_up():
            actions, ran = [], []
            for layer in new.mounts:
                layer.record["options"] = layer.live_options()
        elif is_kept:
            again = " again, with the recipe's options" if before.mounts else ""
            actions = [f"{self.subject}: mount it on {self.folder}{again}."]
            ran = [layer.record["mount_command"] for layer in new.mounts]
            options = [it.live_options() for it in before.mounts if self._is_mounted_as(before.mounts)]
            if not check_mode:
                self._build(new, made, new_uuid)
                actions *= options != [layer.record["options"] for layer in new.mounts]
        else:
            what = f"make {self.recipe.type} and mount it on {self.folder}" if new.mounts else "wipe it"
            actions, ran = [it.erasure for it in self.findings if check_mode], commands
            actions.append(f"{self.subject}: {what}.")
            made = {} if check_mode else self._build(new, {}, new_uuid)

        line = fstab.line_for(planned[0], new_uuid) if self.params.get("persistent") else ""
        actions += _set_boot_line(self.name, old_line, line, self.records, check_mode)
        self.diff = {"before_header": self.subject, "before": old_state + _shown(old_line)}
        self.diff.update(after_header=self.subject, after=self._described(new, new_uuid) + _shown(line))

        work = str(self.records.work_folder(self.name))
        top = planned[-1] if planned else LayerRecord(devices=self.devices)
        base = new.mounts[0].record if new.mounts else LayerRecord(path=work)
        scratch = new.mounts[-1].record["folder"] if new.mounts else work
        if new.mounts and not check_mode:
            # The user may have removed it from a filesystem that is kept.
            make_folder(Path(scratch))
        mounted: Mounted = {
            "device": next(iter(top["devices"]), "") if self.devices or not top["devices"] else None,  # type: ignore[typeddict-item]  # None only in check mode
            "path": base["path"],
            "scratch": scratch,
            "type": self.recipe.type,
            "uuid": new_uuid,
            "options": base.get("options", list(self.recipe.mount)),
            "dax": self.recipe.wants_dax
            or (not check_mode and has_dax(scratch) if new.mounts else self.is_devdax),
            "wants_dax": self.recipe.wants_dax,
            "commands": commands,
            "mount_command": base.get("mount_command", []),
            "mkfs_seconds": made.get("mkfs_seconds"),
            "mkfs_counters": made.get("mkfs_counters"),
            "layers": planned,
        }
        return actions, ran, mounted

    def _build(self, new: Stack, made: MadeFilesystem, new_uuid: str) -> MadeFilesystem:
        """Bring the stack up: on the filesystem that is `made`, or else on wiped devices."""
        is_new, erased = not made, [] if made else self.erased
        for path in erased:
            await_sync(self.subject, Device.at(path))
        if erased:
            new.erase(erased, new_uuid, self.design.has_label)
        was_up = self._standing().layers
        if was_up or not erased:
            stack.unwind(self.name, self.params)
        for path in self.devices if made or any(not it.in_memory for it in was_up) else ():
            stack.vacate(self.subject, path)
        try:
            journal = new.up(self.devices, self.target["kind"], is_new, self.recipe.wants_dax)
        except FsrigError:
            # A mistyped option must not cost the user a token for what fsrig has only just erased.
            for path in erased if not self._standing().layers else ():
                rule.record_created(self.name, path, self.params)
            raise
        changes: dict[str, Any] = {"stack": journal or None}
        if erased:
            made = {**self.records.get(self.name)["filesystem"], "recipe": self._fingerprint()}
            for layer in new.layers:
                made.update(layer.measured)
            changes["filesystem"] = made
        self.records.update(self.name, **changes)
        return made

    def _kept(self) -> MadeFilesystem:
        """The record of what is on the devices, if it was made as asked, however it is mounted."""
        made = self.records.get(self.name).get("filesystem", {})
        is_unreadable = any(it.token and not it.can_stay for it in self.findings)
        if self.params["fresh"] or not self.design.has_label or is_unreadable:
            return {}
        is_own = bool(self.erased and made) and all(
            rule.is_labelled(Device.at(it), made) for it in self.erased
        )
        making = [command for command in made.get("recipe", []) if command[0] != "mount"]
        return made if is_own and making == self._fingerprint() else {}

    def _fingerprint(self) -> list[list[str]]:
        """The commands that decide what is on the devices."""
        lower = (it for it in self.plan("", [""], "") if layers.LAYERS[it["layer"]].place != "over")
        return [command for layer in lower for command in layer["commands"] if command[0] != "mount"]

    def _is_mounted_as(self, mounts: list[MountLayer]) -> bool:
        planned = (it for it in self.plan("", [""], str(self.folder)) if "mount_command" in it)
        found = [(it.record["path"], it.record["mount_command"][:-2]) for it in mounts]
        return found == [(it["path"], it["mount_command"][:-2]) for it in planned]

    def _standing(self) -> Stack:
        return Stack.standing(self.name, self.params)

    def _described(self, shown: Stack, uuid: str) -> str:
        """A stack's mounts and UUID, a line each. The device's name is left out, since it can change."""
        commands = [it.record["mount_command"] for it in shown.mounts if it.record["mount_command"]]
        lines = [f"UUID={uuid}"] if uuid else []
        return "".join(f"{it}\n" for it in [*lines, *(shlex.join([*it[:-2], it[-1]]) for it in commands)])


def _shown(line: str) -> str:
    return f"{fstab.FSTAB}: {line}\n" if line else ""


def _boot_obstacle(target: Target, planned: list[LayerRecord], records: Records) -> str | None:
    if target["backing"] == "ram":
        return "it is in memory, which a reboot erases. Use other storage"
    if not KINDS[target["kind"]].is_up_at_boot:
        return f"a {target['kind']} target has no device until fsrig has brought it up. Use another kind"
    return fstab.obstacle(target["name"], planned, records)


def _set_boot_line(name: str, old: str, new: str, records: Records, check_mode: bool) -> list[str]:
    if not check_mode:
        fstab.set_line(name, new, records)
    what = f"mount it at boot, from {fstab.FSTAB}" if new else f"remove its line from {fstab.FSTAB}"
    return [f'target "{name}": {what}.'] if old != new else []


def _discards(path: str) -> bool:
    return Device.at(path).disk.read("queue/discard_max_bytes", "0") != "0"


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
        obstacle = build.design.obstacle(build.target)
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
        if not _boot_obstacle(target, standing, records):
            line = fstab.line_for(standing[0], records.get(name)["filesystem"]["uuid"])
            actions += _set_boot_line(name, fstab.current(name, records), line, records, check_mode)
    return {"changed": bool(actions), "actions": actions}


def leave_labels(params: Params, check_mode: bool) -> dict[str, Any]:
    """Replace fsrig's filesystems by labels. Another kernel may not mount one, and could not look into it."""
    changed = False
    for name, target in params["devices"].items() if not check_mode else ():
        changed |= bool(target["device"]) and stack.leave_label(name, target["device"], params)
    return {"changed": changed}


def take_down(params: Params, check_mode: bool) -> dict[str, Any]:
    """Unwind the stacks as the journal has them, whatever recipe the inventory gives today."""
    records = Records(params["state_dir"])
    states = {name: state for name, state in records.all().items() if is_to_be_removed(name, params)}
    stacks = {name: Stack.standing(name, params) for name in states}
    refuse(problem for each in stacks.values() for problem in each.problems())
    problems, notes, to_erase = [], [], []
    for name, state in states.items():
        made, is_on_device = (
            state.get("filesystem", {}),
            any(not it.in_memory for it in stacks[name].layers[:1]),
        )
        devices = [
            it for it in Device.all() if is_on_device and it.identities & made.get("labels", {}).keys()
        ]
        if "unlabelled" not in made and not all(rule.is_labelled(device, made) for device in devices):
            del stacks[name]
        # Unmounting loses nothing. But without `keep`, all but permanent devices are about to be removed.
        elif devices and not KINDS[state["kind"]].permanent and not params.get("keep"):
            to_erase += [(name, device.path) for device in devices]
            problems += [
                problem for device in devices for problem in rule.problems(name, device.path, params)
            ]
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

    paths = [(name, it.record["path"]) for name, each in stacks.items() for it in reversed(each.mounts)]
    actions = [f'target "{name}": unmount {path}.' for name, path in paths]
    commands = [shlex.join(["umount", path]) for _, path in paths]
    for name in states:
        actions += _set_boot_line(name, fstab.current(name, records), "", records, check_mode)
    if not check_mode:
        for name, path in to_erase:
            stack.release(name, path, params)
        for name in stacks:
            stack.unwind(name, params)
        remove_empty(folder for state in states.values() for folder in state.get("mount_folders", []))
        for name, state in states.items():
            foreign.end_look(records.look_folder(name))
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
        if is_new and not build.design.obstacle(target) and not build.problems(False):
            with contextlib.suppress(Unmountable):
                build.carry_out(False)
            stack.unwind(name, params)
            step = f"make {kind}" if build.design.has_label else "label it"
            actions.append(f"{build.subject}: {step}, so that fsrig can recognise it later.")
    return actions
