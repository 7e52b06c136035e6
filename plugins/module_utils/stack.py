"""A target's storage as a stack of layers: built from the bottom up, journalled, and unwound from the top."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Iterable

from .errors import FsrigError, Invalid, refuse
from .files import make_folder, missing_folders
from .layers import LAYERS
from .layers.base import MountLayer
from .linux import devdax, usage
from .linux.devices import Device
from .linux.mounts import has_dax, mounted_at
from .linux.processes import boot_id
from .process import run
from .records import LayerRecord
from .safety import content, foreign, fstab, rule
from .safety.rule import Params
from .safety.state import MadeFilesystem, Records


class Stack:
    """`params` has `state_dir`, and may have `erase`."""

    def __init__(
        self, name: str, params: Params, layers: Iterable[LayerRecord] = (), subject: str = ""
    ) -> None:
        self.name, self.params, self.records = name, params, Records(params["state_dir"])
        self.subject = subject or f'target "{name}"'
        self.layers = [LAYERS[record["layer"]](record, self.subject) for record in layers]
        self.mounts = [layer for layer in self.layers if isinstance(layer, MountLayer)]

    @classmethod
    def standing(cls, name: str, params: Params) -> Stack:
        """What is up of the stack in the journal."""
        return cls(name, params, [it.record for it in rule.standing(Records(params["state_dir"]).get(name))])

    def problems(self) -> list[str]:
        """Why it may not be unwound."""
        found = rule.cover_problems(self.name, self.mounts)
        for path in (layer.record["path"] for layer in self.mounts if layer.in_memory and not found):
            if (files := foreign.in_folder(Path(path))).names:
                found.append(
                    f"{self.subject} has fsrig's tmpfs on {path}, with files that fsrig did not write: "
                    f"{files}. Unmounting would lose them. Nothing was changed. Move or remove them, and "
                    "run again."
                )
        return found

    def erase(self, paths: list[str], uuid: str, has_label: bool) -> None:
        """Check the bottom devices by the safety rule, journal the label to come, and wipe them."""
        for path in paths:
            release(self.name, path, self.params)
        devices = [Device.at(path) for path in paths]
        made: MadeFilesystem = {"uuid": uuid, "labels": {device.identity: uuid for device in devices}}
        if not has_label:
            made["unlabelled"] = boot_id()
        self.records.update(self.name, filesystem=made, cleared=None)
        for device in devices:
            rule.wipe(device)
            # As mkfs does, so that every side starts from the same state of an SSD.
            if not has_label and not device.is_devdax:
                run(["blkdiscard", device.path], ok=None)

    def up(self, below: list[str], kind: str, is_new: bool, wants_dax: bool) -> list[LayerRecord]:
        """Journal each layer, then bring it up; unwind after a failure. Returns the journal's entries."""
        journal: list[LayerRecord] = []
        if self.mounts:
            folder, earlier = (
                Path(self.mounts[0].record["path"]),
                self.records.get(self.name).get("mount_folders", []),
            )
            folders = sorted({*earlier, *missing_folders(folder)})
            self.records.update(self.name, mount=str(folder), mount_folders=folders)
            make_folder(folder)
        try:
            for layer in self.layers:
                journal.append({**layer.record, "below": [Device.at(path).identity for path in below]})
                self.records.update(self.name, stack=journal, kind=kind)
                layer.up(is_new or layer.place == "over")
                below, journal[-1] = layer.record["devices"], {**journal[-1], **layer.record}
            if wants_dax and not has_dax(journal[-1]["folder"]):
                raise FsrigError(
                    f"{self.subject} was mounted as {journal[-1]['mount_command'][2]} without the DAX that "
                    f"was asked for ({','.join(journal[-1]['options'])}), and has been unmounted. Check that "
                    "the device is an fsdax namespace, and that the kernel has CONFIG_FS_DAX."
                )
        except FsrigError:
            with contextlib.suppress(FsrigError):
                unwind(self.name, self.params)
            raise
        return journal

    def prove(self) -> None:
        for layer in self.layers:
            layer.prove()

    def unmount(self) -> None:
        """For a moment, within a block. The layers under the filesystem stay up."""
        for layer in reversed(self.mounts):
            layer.down()
        for device in self.mounts[0].record["devices"] if self.mounts else ():
            if uses := usage.left_over(Device.at(device)):
                raise Invalid(f"After its unmount, {device} still {' and '.join(uses)}. Release it.")

    def mount(self) -> None:
        for layer in self.mounts:
            if not mounted_at(layer.record["path"]):
                layer.up(is_new=False)


def unwind(name: str, params: Params) -> None:
    """Take down what is up of a target's stack, or raise the refusal. A device without a label gets one."""
    stack = Stack.standing(name, params)
    refuse(stack.problems())
    for layer in reversed(stack.layers):
        layer.down()
    fstab.set_line(name, "", stack.records)
    shutil.rmtree(stack.records.work_folder(name), ignore_errors=True)
    made = stack.records.get(name).get("filesystem", {})
    candidates = [*Device.all(), *Device.all_devdax()] if "unlabelled" in made else []
    devices = [it for it in candidates if it.identity in made["labels"]]
    for device in devices:
        if (finding := rule.assess(name, device.path, params)).owner and finding.is_own:
            # A label that any host can write, and that the safety rule can look into.
            with devdax.as_file(device, write_back=True) as path:
                run(["mkfs.ext2", "-qF", "-L", "fsrig", "-U", made["uuid"], path, "1m"])
    if devices and all(rule.is_labelled(device, made) for device in devices):
        empty = [content.edges(device) for device in devices]
        stack.records.update(
            name, filesystem={"uuid": made["uuid"], "labels": made["labels"], "empty": empty}
        )


def leave_label(name: str, path: str, params: Params) -> bool:
    """If the device holds fsrig's filesystem and no other files, put the label of `unwind` in its place."""
    records, device = Records(params["state_dir"]), Device.at(path)
    made = records.get(name).get("filesystem", {})
    if "empty" in made or not rule.is_labelled(device, made):
        return False
    if not rule.assess(name, path, params, replay=True).is_own:
        return False
    release(name, path, params)
    label = {"uuid": made["uuid"], "labels": made["labels"], "unlabelled": boot_id()}
    records.update(name, filesystem=label, cleared=None)
    rule.wipe(device)
    unwind(name, params)
    return True


def release(name: str, path: str, params: Params) -> None:
    """Call right before destroying a device's content: raises the refusal, or unwinds fsrig's stack on it."""
    finding = rule.assess(name, path, params, replay=True).require()
    if finding.owner:
        unwind(finding.owner, params)
        vacate(finding.subject, path)
        if finding.token:
            # Unmounting has changed the bytes that the token is bound to.
            rule.record_created(name, path, params)
    # A filesystem that is not mounted can have a line too, also under a target's earlier name.
    records = Records(params["state_dir"])
    for owner, state in records.all().items():
        labels = state.get("filesystem", {}).get("labels", {})
        if "fstab" in state and Device.at(path).identities & labels.keys():
            fstab.set_line(owner, "", records)


def vacate(subject: str, path: str) -> None:
    """See that no copy of a mount is left. A new mount would share its options and its cache."""
    if uses := usage.left_over(Device.at(path)):
        raise FsrigError(f"{subject} {' and '.join(uses)}. Release it, and run again.")
