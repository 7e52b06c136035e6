"""A target's storage as a stack of layers: built from the bottom up, journalled, and unwound from the top."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Callable, Iterable, Iterator, Sequence

from .errors import FsrigError, Invalid, refuse
from .files import make_folder, missing_folders
from .filesystems.base import derived_uuid
from .layers import LAYERS
from .layers.base import MountLayer
from .layers.volume import VolumeLayer
from .linux import devdax, usage
from .linux.devices import Device
from .linux.mounts import has_dax, mounted_at
from .linux.processes import boot_id
from .process import run
from .records import LayerRecord
from .safety import content, fstab, inside, rule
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
        for layer in self.layers:
            layer.work_folder = self.records.work_folder(name)
        self.volumes = [layer for layer in self.layers if isinstance(layer, VolumeLayer)]
        self.mounts = [layer for layer in self.layers if isinstance(layer, MountLayer)]

    @classmethod
    def standing(cls, name: str, params: Params) -> Stack:
        """What is up of the stack in the journal."""
        return cls(
            name, params, [it.record for it in inside.standing(Records(params["state_dir"]).get(name))]
        )

    def problems(self) -> list[str]:
        """Why it may not be unwound."""
        for layer in self.volumes:
            layer.resume()
        return rule.cover_problems(self.name, self.mounts) or rule.loss_problems(self.subject, self.layers)

    def erase(self, paths: list[str], uuid: str, trims: bool, unused: Sequence[str] = ()) -> None:
        """Check the target's devices by the safety rule, journal the labels to come, and wipe them.

        `paths` are those that the stack uses, with the log's last. `trims` also discards them. Each of
        the `unused` gets a label.
        """
        release_all(self.name, [*paths, *unused], self.params)
        if Stack.standing(self.name, self.params).layers:  # a tmpfs, or a stack on the target's former device
            unwind(self.name, self.params)
        former = self.records.get(self.name).get("filesystem", {})
        used, spare = [Device.at(it) for it in paths], [Device.at(it) for it in unused]
        edges = {device: content.edges(device) for device in (*used, *spare)}
        stays = [
            it for it in spare if edges[it] in former.get("empty", []) and it.identity in former["labels"]
        ]
        spare = [it for it in spare if it not in stays]

        own = {path: it for layer in self.layers for path, it in layer.record.get("labels", {}).items()}
        labels = {device.identity: own.get(path, uuid) for path, device in zip(paths, used)}
        made: MadeFilesystem = {"uuid": uuid, "labels": labels, "unlabelled": boot_id()}
        if used[1:]:
            made["members"] = list(labels)
            if any("log" in layer.record for layer in self.layers):
                made["log"] = made["members"].pop()
        labels.update({it.identity: former["labels"][it.identity] for it in stays})
        labels.update({it.identity: derived_uuid(uuid, it.identity) for it in spare})
        made["checked"] = [edges[it] for it in (*used, *spare)]
        if stays:
            made["empty"] = [edges[it] for it in stays]
        self.records.update(self.name, filesystem=made, cleared=None)
        for device in used:
            rule.wipe(device)
            # As mkfs does, so that every side starts from the same state of an SSD.
            if trims and not device.is_devdax:
                run(["blkdiscard", device.path], ok=None)
        inside.forget_volumes(self.name, self.records)
        if spare:
            made["empty"] = made.get("empty", []) + [_label(it, labels[it.identity]) for it in spare]
            self.records.update(self.name, filesystem=made)

    def up(self, below: list[str], kind: str, is_new: bool, wants_dax: bool) -> list[LayerRecord]:
        """Journal each layer, then bring it up; unwind after a failure. Returns the journal's `stack`."""
        journal: list[LayerRecord] = []
        under, known = len(self.volumes), self.records.get(self.name).get("volumes", [])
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
                volumes = journal[:under] + known[len(journal[:under]) :]
                self.records.update(self.name, volumes=volumes or None, stack=journal[under:], kind=kind)
                layer.up(is_new or layer.place == "over")
                below, journal[-1] = layer.record["devices"], {**journal[-1], **layer.record}
            if wants_dax and not has_dax(journal[-1]["folder"]):
                lowest = self.mounts[0].record["mount_command"]
                raise FsrigError(
                    f"{self.subject} was mounted as {lowest[2]} without the DAX that "
                    f"was asked for ({','.join(journal[-1]['options'])}), and has been unmounted. Check that "
                    "the device is an fsdax namespace, and that the kernel has CONFIG_FS_DAX."
                )
        except FsrigError:
            with contextlib.suppress(FsrigError):
                unwind(self.name, self.params)
            raise
        return journal[under:]

    def prove(self) -> None:
        for layer in self.layers:
            layer.prove()

    @contextlib.contextmanager
    def around_sample(self, record_step: Callable[..., None]) -> Iterator[None]:
        with contextlib.ExitStack() as entered:
            for layer in self.volumes:
                entered.enter_context(layer.around_sample(record_step))
            yield

    def unmount(self) -> None:
        """For a moment, within a block. The layers under the filesystem stay up."""
        for layer in reversed(self.mounts):
            layer.down()
        lowest = self.mounts[0].record if self.mounts else LayerRecord(devices=[])
        for device in filter(None, [*lowest["devices"], lowest.get("log")]):
            if uses := usage.left_over(Device.at(device)):
                raise Invalid(f"After its unmount, {device} still {' and '.join(uses)}. Release it.")

    def mount(self) -> None:
        for layer in self.mounts:
            if not mounted_at(layer.record["path"]):
                layer.up(is_new=False)


@usage.shared_scans()
def unwind(name: str, params: Params) -> None:
    """Take down what is up of a target's stack, or raise the refusal. A device without a label gets one."""
    stack = Stack.standing(name, params)
    refuse(stack.problems())
    for layer in reversed(stack.layers):
        layer.down()
    fstab.set_line(name, "", stack.records)
    shutil.rmtree(stack.records.work_folder(name), ignore_errors=True)
    made = stack.records.get(name).get("filesystem", {})
    if "unlabelled" in made:
        _label_all(name, made, params)


def _label_all(name: str, made: MadeFilesystem, params: Params) -> None:
    """End a block that leaves no label, or a build that was cut short: label what is still fsrig's."""
    records, labels = Records(params["state_dir"]), made["labels"]
    devices = [it for it in (*Device.all(), *Device.all_devdax()) if it.identity in labels]
    findings = dict(zip(devices, rule.assess_all(name, [it.path for it in devices], params, replay=True)))
    own = [device for device, finding in findings.items() if finding.is_own]
    # The host would adopt a label of md or LVM that stayed.
    has_volumes = "volumes" in records.get(name) and own == devices
    bare = [device for device in own if findings[device].owner or has_volumes]
    for identity in (device.identity for device in bare):
        labels[identity] = derived_uuid(made["uuid"], identity) if len(labels) > 1 else made["uuid"]
    # With the present content in the journal, a kill between two devices costs no token.
    made["checked"] = sorted({*made.get("checked", []), *map(content.edges, bare)})
    records.update(name, filesystem=made)
    empty = [_label(it, labels[it.identity]) if it in bare else content.edges(it) for it in own]
    is_whole = {device.identity for device in devices} == labels.keys()
    if is_whole and all(inside.is_labelled(device, made) for device in devices):
        if bare == devices:
            inside.forget_volumes(name, records)
        parts = {} if bare else {key: it for key, it in made.items() if key in ("members", "log")}
        records.update(name, filesystem={"uuid": made["uuid"], "labels": labels, "empty": empty, **parts})


def _label(device: Device, uuid: str) -> str:
    """Write a label that any host can make, and that the safety rule can look into. Returns its digest."""
    rule.wipe(device)
    if not content.is_zoned(device):
        with devdax.as_file(device, write_back=True) as path:
            run(["mkfs.ext2", "-qF", "-Enodiscard", "-L", "fsrig", "-U", uuid, path, "1m"])
    return content.edges(device)


def leave_label(name: str, paths: list[str], params: Params) -> bool:
    """If the devices hold fsrig's filesystem and no other files, put the label of `unwind` in its place."""
    made, devices = Records(params["state_dir"]).get(name).get("filesystem", {}), map(Device.at, paths)
    in_use = [it for it in devices if content.edges(it) not in made.get("empty", [])]
    if not in_use or not all(inside.is_labelled(device, made) for device in in_use):
        return False
    if not all(finding.is_own for finding in rule.assess_all(name, paths, params, replay=True)):
        return False
    used = [path for path in paths if Device.at(path) in in_use]
    Stack(name, params).erase(used, made["uuid"], False, [path for path in paths if path not in used])
    unwind(name, params)
    return True


def give_up(name: str, paths: list[str], params: Params) -> None:
    """Journal that devices which `release_all` has passed hold nothing to keep, as they are now."""
    devices = [Device.at(path) for path in paths]
    unused = derived_uuid(boot_id(), name)
    labels = {device.identity: unused for device in devices}
    made: MadeFilesystem = {"uuid": unused, "labels": labels, "unlabelled": boot_id()}
    Records(params["state_dir"]).update(
        name, filesystem={**made, "checked": list(map(content.edges, devices))}
    )


def release(name: str, path: str, params: Params) -> None:
    release_all(name, [path], params)


def release_all(name: str, paths: Sequence[str], params: Params) -> None:
    """Call right before destroying the devices' content: raises the refusal, or unwinds fsrig's stack."""
    findings = dict(zip(paths, rule.assess_all(name, paths, params, replay=True)))
    refuse(it.refusal for it in findings.values() if it.refusal)
    for owner in dict.fromkeys(it.owner for it in findings.values() if it.owner):
        unwind(owner, params)
    for path in (path for path, it in findings.items() if it.owner):
        vacate(
            findings[path].subject, path, "volumes" in Records(params["state_dir"]).get(findings[path].owner)
        )
    if any(it.owner and it.token for it in findings.values()):
        # Unmounting has changed the bytes that the token is bound to.
        rule.record_created(name, [path for path, it in findings.items() if it.token], params)
    # A filesystem that is not mounted can have a line too, also under a target's earlier name.
    records = Records(params["state_dir"])
    for owner, state in records.all().items():
        labels = state.get("filesystem", {}).get("labels", {})
        if "fstab" in state and any(Device.at(path).identities & labels.keys() for path in paths):
            fstab.set_line(owner, "", records)


def vacate(subject: str, path: str, was_claimed: bool = False) -> None:
    """See that no copy of a mount is left. A new mount would share its options and its cache.

    A device that `was_claimed` by a layer of fsrig's could not be checked for other uses until now.
    """
    if uses := (usage.users if was_claimed else usage.left_over)(Device.at(path)):
        raise FsrigError(f"{subject} {' and '.join(uses)}. Release it, and run again.")
