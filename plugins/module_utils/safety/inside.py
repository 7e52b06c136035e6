"""fsrig's own stack on a device: what is up of it, and what others have stored in it."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Iterator, Sequence, cast

from ..errors import FsrigError
from ..layers import LAYERS
from ..layers.base import Layer
from ..layers.volume import VolumeLayer
from ..layers.zfs import Zfs
from ..linux import usage, zfs
from ..linux.devices import Device
from ..linux.mounts import mounted_at
from . import content, foreign, pools
from .state import MadeFilesystem, Records, TargetState


def volumes(record: TargetState) -> list[VolumeLayer]:
    """The layers under the filesystem, up or not."""
    return [cast(VolumeLayer, LAYERS[it["layer"]](it, "")) for it in record.get("volumes", [])]


def standing(record: TargetState) -> list[Layer]:
    """The layers in a target's journal that are up."""
    mounts = (LAYERS[entry["layer"]](entry, "") for entry in record.get("stack", []))
    return [layer for layer in (*volumes(record), *mounts) if layer.is_up()]


def forget_volumes(name: str, records: Records) -> None:
    """Once their labels are gone from the devices."""
    for layer in volumes(records.get(name)):
        layer.forget()
    records.update(name, volumes=None)


def let_go(name: str, records: Records) -> None:
    """At a teardown, forget volumes that fsrig could not remove. One whose devices are missing may return."""
    layers = volumes(records.get(name))
    if layers and _by_identity().keys() >= set(layers[0].record["below"]) and not layers[0].is_up():
        forget_volumes(name, records)


def is_labelled(device: Device, made: MadeFilesystem, found: list[content.Signature] | None = None) -> bool:
    """Whether the device's only signature has the UUID that fsrig recorded for it."""
    uuids = {signature.uuid for signature in (content.signatures(device) if found is None else found)}
    return any(uuids == {uuid} and it in device.identities for it, uuid in made.get("labels", {}).items())


def under(device: Device, record: TargetState) -> list[VolumeLayer]:
    """The layers between this device and the filesystem. A log's device has none."""
    layers = volumes(record)
    return layers if layers and device.identities & set(layers[0].record["below"]) else []


def running(device: Device, record: TargetState) -> list[Device]:
    """The devices that fsrig's layers have put on this one."""
    return [each for layer in under(device, record) for each in layer.running()]


def open_pool(device: Device, record: TargetState) -> Zfs | None:
    """fsrig's ZFS pool, if it is imported and the device is part of it."""
    for layer in (Zfs(it, "") for it in record.get("stack", []) if it["layer"] == Zfs.name):
        is_member = under(device, record) or device.identities & set(layer.record["below"])
        if is_member and zfs.is_imported(layer.pool):
            return layer
    return None


def own_mount(device: Device, record: TargetState) -> str | None:
    """Where the device is mounted, if that is where fsrig mounted it."""
    mount = mounted_at(record["mount"]) if "mount" in record else None
    if not mount:
        return None
    if pool := open_pool(device, record):
        return mount["path"] if pool.is_own(mount) else None
    members = parts(device, record)[0]
    numbers = {it.number for it in (*members, *(running(members[0], record) if members else ()))}
    return mount["path"] if mount["device_number"] in numbers else None


def users(device: Device, own: Sequence[Device], mount: str | None, pool: Zfs | None = None) -> list[str]:
    """Each use of a device, or of fsrig's `own` devices on it, other than by fsrig's stack."""
    # An imported pool claims its devices, mounted or not.
    mounts = [mount] if mount else [pool.record["path"]] if pool else []
    tops = [it for it in own if set(it.holders).isdisjoint(own)] or [device]
    found = [use for it in (device, *own) if it not in tops for use in usage.held([it], own)]
    found += [f"is in a pool that is mounted on {path}" for path in (pool.other_mounts() if pool else ())]
    for top in tops:
        usage.await_namespaces(top, mounts)
        found += usage.users(top, mounts)
    return list(dict.fromkeys(found))


def foreign_files(
    device: Device, owner: str, records: Records, mount: str | None, replay: bool
) -> foreign.Files | None:
    """What fsrig did not write in the stack that the device is part of. None if only `replay` can tell."""
    record = records.get(owner)
    members, log = parts(device, record)
    layers = under(members[0], record) if members else []
    if mount:
        pool = open_pool(device, record)
        seen = pools.files(pool.pool, Path(mount)) if pool else foreign.in_folder(Path(mount))
        return _with_volumes(seen, layers)
    others = [it for it in (*members, log) if it and it != device]
    if not members or not all(is_labelled(it, record["filesystem"]) for it in others):
        raise FsrigError("one of its devices is gone")
    with _opened(layers, replay) as is_open:
        if not is_open:
            return None
        tops = [Device.at(path) for path in layers[-1].record["devices"]] if layers else members
        # Inside a volume, someone may have made a filesystem of their own.
        found = [
            it for it in content.signatures(tops[0]) if not layers or it.uuid == layers[0].record["uuid"]
        ]
        if not found:
            raise FsrigError("it has no filesystem")
        if found[0].type == content.ZFS:
            files = pools.on_devices(found[0].label, tops, records.look_folder(owner), replay)
        else:
            files = foreign.on_devices(tops, log, found[0].type, records.look_folder(owner), replay)
        return _with_volumes(files, layers) if files else None


def _with_volumes(files: foreign.Files, layers: list[VolumeLayer]) -> foreign.Files:
    names = [name for layer in layers for name in layer.foreign()]
    return foreign.Files([*files.names, *names], " ".join([files.digest, *names]))


@contextlib.contextmanager
def _opened(layers: list[VolumeLayer], may_write: bool) -> Iterator[bool]:
    """Have the layers up for a moment. Gives false if that takes a write that is not allowed."""
    if all(it.is_up() and all(Path(path).exists() for path in it.record["devices"]) for it in layers):
        yield True
        return
    if any(layer.loses_data for layer in layers):
        raise FsrigError("its key is gone")
    if not may_write:
        yield False
        return
    # An initramfs may have assembled an array under another name, or only in part.
    _close(layers)
    try:
        for layer in layers:
            present = _by_identity()
            if not present.keys() >= set(layer.record["below"]):
                raise FsrigError("one of its devices is gone")
            layer.record["members"] = [present[it].path for it in layer.record["below"]]
            layer.up(is_new=False)
        yield True
    finally:
        _close(layers)


def _close(layers: list[VolumeLayer]) -> None:
    for layer in reversed(layers):
        if layer.is_up():
            layer.down()


def _by_identity() -> dict[str, Device]:
    found = {}
    for device in (it for it in Device.all() if it.size):
        # Someone else's device may be removed meanwhile.
        with contextlib.suppress(FileNotFoundError):
            found.update(dict.fromkeys(device.identities, device))
    return found


def parts(device: Device, record: TargetState) -> tuple[list[Device], Device | None]:
    """The data devices and the log's device of the stack that this device is part of, if they are there."""
    made = record.get("filesystem", {})
    members = made.get("members", [])
    if device.identities.isdisjoint([*members, made.get("log")]):
        return [device], None
    there = {**_by_identity(), **dict.fromkeys(device.identities, device)}
    return [there[it] for it in members if it in there], there.get(made.get("log", ""))
