"""One target's stack: what stands in its way, whether it can stay as it is, and building it."""

from __future__ import annotations

import shlex
import uuid
from pathlib import Path
from typing import Any, Mapping, cast

from .. import layers, provided, stack
from ..errors import FsrigError
from ..files import make_folder
from ..layers.base import MountLayer
from ..linux import system
from ..linux.devices import Device
from ..linux.mounts import has_dax
from ..records import LayerRecord, Mounted, Provided, Target
from ..safety import content, drive_state, foreign, fstab, inside, rule
from ..safety.rule import Params
from ..safety.state import MadeFilesystem, Records
from ..stack import Stack
from . import KINDS, recorded, survey
from .base import await_sync

_NOT_PASSED_ON = ("reopen_commands", "settings", "members", "labels", "down_commands", "sample_commands")


class Build:
    """One target, and what it takes to give it the stack that a recipe asks for."""

    def __init__(self, target: Target, raw: object, params: Params) -> None:
        self.target, self.params, self.name = target, params, target["name"]
        try:
            self.design = layers.parse(raw, target["dax"])
        except FsrigError as error:
            raise FsrigError(f'target "{self.name}" was not changed: {error}') from None
        self.recipe, self.records = self.design.recipe, Records(params["state_dir"])
        self.devices = target["devices"]
        # Until the devices are made, placeholders stand for them.
        self.named = self.devices or ["DEVICE", *(f"DEVICE{n + 1}" for n in range(1, target.get("count", 1)))]
        self.data, self.log = self.design.share_out(self.named)
        self.used = [*self.data, *self.log] if self.recipe.on_device else []
        self.subject = f'target "{self.name}"' + (f" ({', '.join(self.devices)})" if self.devices else "")
        self.folder = survey.mount_folder(self.name, params)
        self.erased = self.devices if self.recipe.on_device else []
        self.is_devdax = target.get("mode") == "devdax"
        self.provided: Provided = params.get("provided") or {}
        self.findings: list[rule.Finding] = []
        self.diff: dict[str, str] = {}  # for --diff, once it is carried out

    def plan(self, new_uuid: str, devices: list[str], path: str) -> list[LayerRecord]:
        """Each layer's record, on a target's `devices`. A layer passes on what it does not replace."""
        planned: list[LayerRecord] = []
        data, log = self.design.share_out(devices)
        below = LayerRecord(uuid=new_uuid, devices=data, path=path, folder=f"{path}/{foreign.SCRATCH}")
        below["bottom"] = [*data, *log]
        if env := provided.environment_of(self.provided):
            below["env"] = env
        if log:
            below["log"] = log[0]
        for (layer, settings), target in zip(self.design.layers, self.design.views(self.target)):
            planned.append({**below, **layer.plan(settings, below, target), "layer": layer.name})
            below = cast(
                LayerRecord, {key: it for key, it in planned[-1].items() if key not in _NOT_PASSED_ON}
            )
        return planned

    def outline(self, path: str = "") -> list[LayerRecord]:
        """The plan without the UUID and the devices' names, which change."""
        return self.plan("", [""] * self.recipe.count, path)

    def missing_program(self, packages: Mapping[str, list[str]] | None = None) -> str | None:
        """Why it cannot be built. Preflight gives the `packages` that are yet to be installed, by need."""
        for (layer, settings), record in zip(self.design.layers, self.outline()):
            needs = layer.needs(settings) or [self.recipe.type]
            is_to_come = packages is not None and any(packages.get(need, True) for need in needs)
            if not is_to_come and not system.installed(program := record["commands"][0][0]):
                return f"{program} is not installed. Install it, or name its package in fsrig_packages."
        return None

    def problems(self, check_mode: bool) -> list[str]:
        self.findings = rule.assess_all(self.name, self.erased, self.params, replay=not check_mode)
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
        # Only a study's block sets claim_others.
        if (why := self.design.study_only) and not self.params["claim_others"]:
            found.append(f"{self.subject} {why}. Nothing was changed. Use this recipe in a study.")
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
        why = boot_obstacle(self.target, self.outline(str(self.folder)), self.records)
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
        planned = self.plan(new_uuid, self.named, str(self.folder))
        new = Stack(self.name, self.params, planned, self.subject)
        commands = [["wipefs", "--all", it] for it in self.used]
        if self.devices and self._trims():
            commands += [["blkdiscard", it] for it in self.used if _discards(it)]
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
            with provided.for_whole_block(self.provided):
                made = {} if check_mode else self._build(new, {}, new_uuid)

        line = fstab.line_for(planned[0], new_uuid) if self.params.get("persistent") else ""
        actions += set_boot_line(self.name, old_line, line, self.records, check_mode)
        self.diff = {"before_header": self.subject, "before": old_state + _shown(old_line)}
        self.diff.update(after_header=self.subject, after=self._described(new, new_uuid) + _shown(line))

        work = str(self.records.work_folder(self.name))
        top = planned[-1] if planned else LayerRecord(devices=self.data)
        base = new.mounts[0].record if new.mounts else LayerRecord(path=work)
        scratch = new.mounts[-1].record["folder"] if new.mounts else work
        if new.mounts and not check_mode:
            # The user may have removed it from a filesystem that is kept.
            make_folder(Path(scratch))
        mounted: Mounted = {
            "device": next(iter(top["devices"]), "") if self.devices or not top["devices"] else None,  # type: ignore[typeddict-item]  # None only in check mode
            "devices": self.used if self.devices else [],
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
            "provided": self.provided,
        }
        return actions, ran, mounted

    def _build(self, new: Stack, made: MadeFilesystem, new_uuid: str) -> MadeFilesystem:
        """Bring the stack up: on the filesystem that is `made`, or else on wiped devices."""
        is_new, erased = not made, [] if made else self.erased
        for path in erased:
            await_sync(self.subject, Device.at(path))
        was_up = self._standing().layers
        if erased:
            unused = [path for path in erased if path not in self.used]
            if not self.target.get("precondition") or not all(it.is_own for it in self.findings):
                drive_state.forget(self.target, self.records)
            new.erase(self.used, new_uuid, self._trims(), unused)
        else:
            stack.unwind(self.name, self.params)
        for path in self.devices if not erased and (made or any(not it.in_memory for it in was_up)) else ():
            stack.vacate(self.subject, path)
        journal = new.up(self.data, self.target["kind"], is_new, self.recipe.wants_dax)
        changes: dict[str, Any] = {"stack": journal or None}
        if erased:
            made = {**self.records.get(self.name)["filesystem"], "recipe": self._fingerprint()}
            del made["checked"]
            if self.design.has_label:
                del made["unlabelled"]
            for layer in new.layers:
                made.update(layer.measured)
            changes["filesystem"] = made
        self.records.update(self.name, **changes)
        return made

    def _trims(self) -> bool:
        """Whether fsrig discards the devices itself, because no mkfs on them will."""
        is_left_to_mkfs = self.recipe.nodiscard_option and not self.design.under
        return not is_left_to_mkfs and not self.target.get("precondition")

    def _kept(self) -> MadeFilesystem:
        """The record of what is on the devices, if it was made as asked, however it is mounted."""
        made = self.records.get(self.name).get("filesystem", {})
        is_unreadable = any(it.token and not it.can_stay for it in self.findings)
        if self.params["fresh"] or not self.design.has_label or is_unreadable:
            return {}
        devices = [Device.at(path) for path in self.used if self.erased and made]
        is_own = bool(devices) and all(inside.is_labelled(device, made) for device in devices)
        # A device that the stack leaves unused has a label too.
        parts = [*made.get("members", []), made.get("log")]
        is_own &= all(part in device.identities for part, device in zip(parts, devices) if part)
        is_own &= not any(content.edges(it) in made["empty"] for it in devices if "empty" in made)
        making = [command for command in made.get("recipe", []) if command[0] != "mount"]
        return made if is_own and making == self._fingerprint() else {}

    def _fingerprint(self) -> list[list[str]]:
        """The commands that decide what is on the devices."""
        lower = (it for it in self.outline() if layers.LAYERS[it["layer"]].place != "over")
        return [command for layer in lower for command in layer["commands"] if command[0] != "mount"]

    def _is_mounted_as(self, mounts: list[MountLayer]) -> bool:
        made = self.records.get(self.name).get("filesystem", {}).get("uuid", "")
        planned = (it for it in self.plan(made, self.named, str(self.folder)) if "mount_command" in it)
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


def boot_obstacle(target: Target, planned: list[LayerRecord], records: Records) -> str | None:
    if target["backing"] == "ram":
        return "it is in memory, which a reboot erases. Use other storage"
    if not KINDS[target["kind"]].is_up_at_boot:
        return f"a {target['kind']} target has no device until fsrig has brought it up. Use another kind"
    return fstab.obstacle(target["name"], planned, records)


def set_boot_line(name: str, old: str, new: str, records: Records, check_mode: bool) -> list[str]:
    if not check_mode:
        fstab.set_line(name, new, records)
    what = f"mount it at boot, from {fstab.FSTAB}" if new else f"remove its line from {fstab.FSTAB}"
    return [f'target "{name}": {what}.'] if old != new else []


def _discards(path: str) -> bool:
    return Device.at(path).disk.read("queue/discard_max_bytes", "0") != "0"
